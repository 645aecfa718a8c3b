"""Prose of a docstring that the definition has left behind: a parameter's old name, and the type of the result."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from reviewbot.analysis.overloads.documented import Documented
from reviewbot.finding import Finding
from reviewbot.text.hedges import hedges
from reviewbot.text.prose import sentences
from reviewbot.text.results import is_single_array, stated_length
from reviewbot.text.syntax import blocks_in, names_in

_KNOWS_OF_IT = hedges("past", "relic", "contrast", grammar=r"renam|remov|replac|no longer")


def old_names(documented: Documented) -> Iterator[Finding]:
    """A sentence that sets a parameter which the change took away."""
    function, doc = documented.function, documented.doc
    edit = next((e for e in documented.subject.edits or () if function and e.qualname == function.qualname), None)
    if not (function and edit and edit.lost_parameters) or function.function.args.kwarg:
        return
    lost = set(edit.lost_parameters) - names_in(function.node)
    for sentence in sentences(doc.text, doc.sections):
        spans = [sentence.spans[int(index)] for index in re.findall(r"⟦(\d+)⟧", sentence.text)]
        for span in spans if not _KNOWS_OF_IT.search(sentence.text) else ():
            if (name := span.code.partition("=")[0].strip()) in lost and span.role != "block":
                lost.remove(name)
                message = (
                    f"The docstring still speaks of `{span.code}`, but `{function.name}` no longer takes `{name}`."
                )
                yield documented.finding("stale-parameter", doc.line_at(span.start), name, message, highlight=name)


def result_drift(documented: Documented) -> Iterator[Finding]:
    """Every `return` gives a tuple of one length, and the docstring gives one array, or another length."""
    function, doc = documented.function, documented.doc
    section = next((each for each in doc.sections.sections if each.kind == "returns"), None)
    if not (section and function is documented.definition and function) or function.decorators:
        return
    entry = doc.text[section.body : section.end]
    # An entry with a shape is for wrong-shape, which also runs the function.
    said = stated_length(entry) or (1 if is_single_array(entry) and "shape" not in entry else None)
    if not said:
        return
    values = [s.value for block in blocks_in(function.node) for s in block if isinstance(s, ast.Return)]
    lengths = {
        len(value.elts) if isinstance(value, ast.Tuple) and "Starred" not in ast.dump(value) else 0 for value in values
    }
    if len(lengths) == 1 and (length := lengths.pop()) not in (0, said):
        stated = "one array" if said == 1 else f"a tuple of {said}"
        message = f"The docstring gives {stated} as the result, but `{function.name}` returns {length} values."
        line = doc.line_at(section.body + len(entry) - len(entry.lstrip()))
        yield documented.finding("result-differs", line, stated, message)
