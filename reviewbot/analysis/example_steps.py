"""What a look at an example's text can tell: directives, sketches, expected errors, and steps that must not run."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Mapping, Sequence

from reviewbot.protocol.examples import ExampleStep
from reviewbot.protocol.reasons import Reason
from reviewbot.protocol.reasons.calling import Calling
from reviewbot.protocol.reasons.examples import Stepping
from reviewbot.text.examples.find import Example
from reviewbot.text.hedges import hedges
from reviewbot.text.syntax import parsed_or_error

_DIRECTIVE = re.compile(r"#\s*x?doctest\s*:(.*)")
_OPTION = re.compile(r"([+-])\s*([A-Z_]+)(?:\(([^)]*)\))?")
_VARIES = hedges("chance", grammar=r"approx|depend|differ|possible|e\.g")
_MEANT_TO_FAIL = hedges("failure")
_EXCEPTION = re.compile(r"(?m)^[ \t]*(?:[\w.]+\.)?([A-Z]\w*(?:Error|Exception|Warning|Iteration|Exit))\b(?::|$)")
_PLACEHOLDER = re.compile(r"\.\.\.|…|<[\w -]+>|\{\{|\{\w*\}|%\(\w+\)s|^[%!$]|\?$|^\w+ \w+ \w+")
_BRACKETS = re.compile(r"never closed|unmatched|does not match")
_RESULT = re.compile(
    r"\s# *(?:(?:-+>|=+>?|returns|prints|gives|[Oo]utputs?):? *)?"
    r"(True|False|[-\d][-+\d.e]*|\[[-+\d.e,\[\] ]+\]|(?:tensor|array|torch\.Size)\([-+\d.e,\[\] ]+\)) *$"
)
_MOST_CHARACTERS = 20_000


def steps_of(doc: str, examples: Sequence[Example], outside: Mapping[str, str]) -> Iterator[ExampleStep]:
    """One for each example. `outside` maps patterns of source to what such source needs."""
    standing: dict[str, str] = {}
    remarks, position = "", 0
    for example in examples:
        source, shown = example.source, example.output
        tree = parsed_or_error(source) if len(source) <= _MOST_CHARACTERS else "it is too long"
        is_remark = isinstance(tree, ast.Module) and not tree.body
        options = dict(standing)
        for sign, name, argument in _OPTION.findall(" ".join(_DIRECTIVE.findall(source))):
            key = f"{name} {argument}" if name == "REQUIRES" else name
            options = {**options, key: argument} if sign == "+" else {k: v for k, v in options.items() if k != key}
        # Alone on a line, a directive lasts; and the prose just above a step may announce its failure.
        standing = options if is_remark else standing
        remarks += " ".join(re.findall(r"#.*", source)) + doc[position : example.start].strip().rpartition("\n\n")[2]
        position = example.end
        named = _EXCEPTION.findall(shown)
        raises = named[-1] if named else "Exception" if shown.lstrip().startswith("Traceback") else ""
        if raises and not shown.lstrip().startswith("Traceback") and not _EXCEPTION.match(shown):
            raises = ""
        skip = Stepping.SKIPPED() if "SKIP" in options else _why_not_run(source, tree, outside)
        is_slip = isinstance(tree, str) and _BRACKETS.search(tree) and not _PLACEHOLDER.search(source)
        remarked = "" if shown else _remarked_result(source, tree)
        yield ExampleStep(
            source,
            shown or remarked,
            is_remarked=bool(remarked),
            skip=None if is_remark else skip,
            slip=str(tree) if is_slip and not options and not raises else "",
            requires=tuple(
                part.strip() for key in options if key[:8] == "REQUIRES" for part in options[key].split(",")
            ),
            raises=raises,
            may_raise=bool(_MEANT_TO_FAIL.search(f"{remarks} {shown}")) or "IGNORE_EXCEPTION" in options,
            varies=any(map(_VARIES.search, [*re.findall(r"#.*", f"{source}\n{shown}"), remarks * ("#" in remarks)])),
            ignore_output="IGNORE_WANT" in options or "IGNORE_OUTPUT" in options,
        )
        remarks = remarks[-500:] if is_remark else ""


def _remarked_result(source: str, tree: ast.Module | str) -> str:
    """A value that is all of the comment after an expression."""
    is_expression = isinstance(tree, ast.Module) and len(tree.body) == 1 and isinstance(tree.body[0], ast.Expr)
    found = _RESULT.search(source) if is_expression else None
    return found[1] if found else ""


def _why_not_run(source: str, tree: ast.Module | str, outside: Mapping[str, str]) -> Reason | None:
    if isinstance(tree, str) or ("..." in source and _has_gap(tree)):
        return Stepping.SKETCH()
    mentioned = [pattern for pattern in outside if re.search(pattern, source)]
    try:
        code = ast.unparse(tree) if mentioned else ""  # Without its comments.
    except (RecursionError, ValueError):
        return Stepping.TOO_DEEP()
    return next((Calling.NEEDS(need=outside[pattern]) for pattern in mentioned if re.search(pattern, code)), None)


def _has_gap(tree: ast.Module) -> bool:
    """Whether `...` stands for something left out, rather than in an index."""
    indices = {
        id(inner) for node in ast.walk(tree) if isinstance(node, ast.Subscript) for inner in ast.walk(node.slice)
    }
    return any(isinstance(n, ast.Constant) and n.value is ... and id(n) not in indices for n in ast.walk(tree))
