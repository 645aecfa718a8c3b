"""What a docstring says of a signature, against the definition that it belongs to."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from reviewbot.analysis.overloads.defaults import UNKNOWN, differ, value_of
from reviewbot.analysis.overloads.model import OpForm
from reviewbot.analysis.overloads.python import form_of, is_plain, is_public
from reviewbot.analysis.overloads.reference import declared_reference
from reviewbot.finding import Finding
from reviewbot.source.docstring import Docstring
from reviewbot.source.python import Definition, Function
from reviewbot.subject import Subject
from reviewbot.text.sections import DocEntry
from reviewbot.text.signatures import Parameter, signature_lines
from reviewbot.text.syntax import names_in
from reviewbot.text.wording import listed_code

CHECK = "signature-drift"
_STATED_DEFAULT = re.compile(
    r"""(?ix) (?<!by\ )(?<!all\ )(?<!each\ )(?-i:(?<!the\ ))
    \bdefaults?(?:\ value)? (?:\s*[:=]|\s+(?:is|to)\b) \s* (?::\w+:)?`*
    ( "[^"\n]*" | '[^'\n]*' | [(\[][^()\[\]\n]*[)\]] | [-+]?[\w.+-]*\w ) `* (?=\.?\)?\.?\s*\Z|\)|\.\s)"""
)


@dataclass(frozen=True)
class Documented:
    """A docstring with the Python function that it describes, if it describes one."""

    subject: Subject
    definition: Definition
    doc: Docstring
    function: Definition | None

    @cached_property
    def form(self) -> OpForm | None:
        return form_of(self.subject.project, self.subject.path, self.function) if self.function else None

    @cached_property
    def lines(self) -> list[tuple[tuple[Parameter, ...], int]]:
        """The parameters of each signature line, without `self`, and where the line stands."""
        found = []
        for line in signature_lines(self.doc.text, self.definition.name):
            parameters = line.parameters
            own = bool(parameters) and parameters[0].name in ("self", "cls") and "." in self.definition.qualname
            found.append((parameters[own:], self.doc.line_at(line.start)))
        return found

    def finding(self, kind: str, line: int, claim: str, message: str, **more: Any) -> Finding:
        fields = {"severity": "warning", "symbol": self.subject.symbol(self.definition), **more}
        return Finding(
            check=CHECK,
            kind=kind,
            path=self.subject.path,
            line=line,
            end_line=line,
            message=message,
            claim=claim,
            **fields,
        )


def documented_in(subject: Subject) -> Iterator[Documented]:
    module = subject.project.python(subject.path)
    for definition in subject.definitions():
        if definition.doc_node is None or not (doc := definition.doc):
            continue
        function = module.find(f"{definition.qualname}.__init__") if definition.kind == "class" else definition
        real = function and isinstance(function.node, Function) and not function.is_overload
        yield Documented(subject, definition, doc, function if real else None)


def agrees_with_definition(parameters: tuple[Parameter, ...], documented: Documented) -> bool:
    """Whether the source alone shows that every call which the line allows is accepted."""
    form = documented.form
    if form is None or not is_plain(documented.subject.project, form.source):
        return False

    def calling(parameter: Parameter) -> object:
        return parameter.name, parameter.default is None, parameter.keyword_only, parameter.stars

    left_out = form.parameters[len(parameters) :]
    same = list(map(calling, parameters)) == list(map(calling, form.parameters[: len(parameters)]))
    return same and all(p.default or p.stars for p in left_out) and not any(p.positional_only for p in form.parameters)


def unknown_in_line(parameters: tuple[Parameter, ...], line: int, documented: Documented) -> Iterator[Finding]:
    """For a line that could not be tried."""
    form = documented.form
    if form and is_plain(documented.subject.project, form.source) and not (form.has_stars(1) or form.has_stars(2)):
        names = [p.name for p in parameters if p.default is not None and not form.parameter(p.name)]
        if names:
            message = f"The signature line shows {listed_code(names)}, which `{form.title}` does not have."
            yield documented.finding("unknown-parameter", line, " ".join(names), message)


def default_drift(documented: Documented) -> Iterator[Finding]:
    """Defaults in signature lines and in parameter descriptions that are not the real ones."""
    stated = [(p.name, p.default, line) for parameters, line in documented.lines for p in parameters if p.default]
    if "efault" in documented.doc.text:
        stated += filter(None, (_stated_default(entry, documented.doc) for entry in _entries(documented)))
    done = set()
    for name, default, line in stated:
        real = _real_defaults(documented, name)
        if name in done or not real or not all(differ(value_of(default), value_of(other)) for other in real):
            continue
        if _is_abbreviation(real[0], default, documented.doc) or (
            documented.form and _is_placeholder(documented.form, name, real[0])
        ):
            continue
        done.add(name)
        file = documented.subject.file
        fix = file.replacing(line, line, f"{name}={default}", f"{name}={real[0]}", safe=False)
        related = (documented.form.related("the definition"),) if documented.form else ()
        message = f"The documented default of `{name}` is `{default}`, but the real one is `{real[0]}`."
        more = {"fix": fix or file.replacing(line, line, default, real[0], safe=False), "related": related}
        yield documented.finding("default-differs", line, f"{name}={default}", message, highlight=default, **more)


def _real_defaults(documented: Documented, name: str) -> list[str]:
    if form := documented.form:
        parameter = form.parameter(name)
        return [_looked_up(parameter.default, documented.subject)] if parameter and parameter.default else []
    symbol = documented.definition.documents or ""
    reference = declared_reference(documented.subject.project, symbol) if symbol.startswith("torch.") else None
    return (
        [p.default for schema in reference.schemas for p in schema if p.name == name and p.default] if reference else []
    )


def _looked_up(default: str, subject: Subject) -> str:
    """The value of a constant that its file, or another of the project, assigns once."""
    project, module = subject.project, subject.project.python(subject.path)
    home, _, name = module.absolute(default).rpartition(".")
    is_constant = re.fullmatch(r"(?:\w+\.)*_*[A-Z][A-Z\d_]+", default)
    owner = project.readable(project.path_of(project.module_of(subject.path)[0], home)) if is_constant else None
    if not owner or name not in owner.constants or len(re.findall(rf"(?m)^\s*{name}\b[^=\n]*=", owner.file.text)) != 1:
        return default
    return ast.unparse(owner.constants[name])


def in_place_of_none(documented: Documented) -> Iterator[tuple[str, str, int]]:
    """Name, documented default and line, where the real default is None. Only a call can tell if it means that."""
    entries = _entries(documented) if "efault" in documented.doc.text else []
    for name, default, line in filter(None, (_stated_default(entry, documented.doc) for entry in entries)):
        if value_of(default) is not None and documented.form and _real_defaults(documented, name) == ["None"]:
            yield name, repr(value_of(default)), line


def _is_abbreviation(real: str, stated: str, doc: Docstring) -> bool:
    """`'low'` for `'lowpass'`, where the docstring does not offer the short word as a choice of its own."""
    short, long = value_of(real), value_of(stated)
    if not (isinstance(short, str) and isinstance(long, str) and short and long.startswith(short)):
        return False
    return not any(
        f"{quote}{short}{quote}" in entry.type + entry.description
        for entry in doc.sections.parameters
        for quote in "'\"`"
    )


def _is_placeholder(form: OpForm, name: str, default: str) -> bool:
    """A body that assigns to the parameter may turn an empty value into what the documentation says."""
    return default in ("0", "-1", "''", "()") and name in names_in(form.source.node, context=ast.Store)


def _entries(documented: Documented) -> list[DocEntry]:
    """The parameter entries, without those under "Inputs", which for a class describe its call."""
    doc = documented.doc
    inputs = [
        part
        for part in doc.sections.sections
        if doc.text[part.start : part.body].strip("#* ").lower().startswith("input")
    ]
    return [entry for entry in doc.sections.parameters if not any(s.start <= entry.start < s.end for s in inputs)]


def _stated_default(entry: DocEntry, doc: Docstring) -> tuple[str, str, int] | None:
    text = doc.text[entry.start : entry.end]
    if "efault" not in text.lower():
        return None
    in_type = _STATED_DEFAULT.search(text.partition("\n")[0]) if "efault" in entry.type else None
    found = [in_type] if in_type and text.count("efault") == 1 else list(_STATED_DEFAULT.finditer(text))
    shared = sum(other.start == entry.start for other in doc.sections.parameters) > 1
    nested = found and re.search(r"\n\s*(?:[-*] |\w+ *(?:\([^\n]*\))?: )", text[: found[0].start()].rstrip())
    if len(found) != 1 or shared or nested or value_of(found[0][1]) is UNKNOWN:
        return None
    return entry.name, found[0][1], doc.line_at(entry.start + found[0].start(1))


def stale_entries(documented: Documented) -> Iterator[Finding]:
    """Described parameters that the function does not have, in a list that otherwise fits it."""
    function, definition = documented.function, documented.definition
    if function is None or not is_public(definition):
        return
    if {entry.name for entry in documented.doc.sections.parameters} <= {*function.parameters}:
        return
    form = documented.form
    if form is None or form.has_stars(1) or form.has_stars(2):
        return
    known = {*form.source.parameters, "self", "cls"}
    if form.role != "function":  # A docstring that was a function's first may describe the object as its input.
        known |= set(documented.subject.project.knowledge["generic-inputs"])
    entries = [
        entry
        for entry in _entries(documented)
        if entry.description and ":" in documented.doc.text[entry.start : entry.end]
    ]
    stale = [entry for entry in entries if entry.name not in known and not _is_prose(entry)]
    fits = len(entries) - len(stale) >= min(len(stale), 3)
    if not stale or not fits or not is_plain(documented.subject.project, form.source):
        return
    if "._" in documented.subject.symbol(definition):
        return
    if definition.kind == "class":
        members = documented.subject.project.python(form.path).members(definition)
        called = {
            name
            for member in members
            if member.name in ("forward", "__call__", "__new__")
            for name in member.parameters
        }
        stale = [entry for entry in stale if entry.name not in called and not definition.decorators]
    if stale:
        names = [entry.name for entry in stale]
        title = replace(form, name=definition.name, owner=definition.qualname.rpartition(".")[0]).title
        message = f"The docstring describes {listed_code(names)}, which `{title}` does not take."
        line = documented.doc.line_at(stale[0].start)
        yield documented.finding("stale-parameter", line, " ".join(names), message, highlight=names[0])


def _is_prose(entry: DocEntry) -> bool:
    """A line such as "Note: ..." or "see: https://..." among the parameters."""
    return entry.name.istitle() or entry.description.startswith("http")
