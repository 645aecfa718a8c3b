"""Reads the shapes of a function's arguments and results from its docstring, annotations and names."""

from __future__ import annotations

import ast
import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Literal

from reviewbot.analysis.shapes.notation import ARROW, LONGEST_TEXT, Written, from_axes, shapes_in
from reviewbot.analysis.shapes.stated import HEDGE, Stated, Vicinity
from reviewbot.analysis.shapes.syntax import targets_of
from reviewbot.analysis.shapes.vocabulary import ShapeWords
from reviewbot.source.docstring import Docstring
from reviewbot.source.python import Function
from reviewbot.text.hedges import CONDITION
from reviewbot.text.results import is_single_array
from reviewbot.text.sections import Section, rows_of
from reviewbot.text.syntax import dotted, named_parameters

_ARRAY_TYPE = re.compile(r"tensor|array", re.IGNORECASE)
_CONTAINER = re.compile(r"\b(?:list|tuple|dict|sequence|iterable|mapping|callable)\b", re.IGNORECASE)
_NUMBER_TYPE = re.compile(r"\b(?:int|float|str|bool|Size)\b")
_SIZE_NAME = re.compile(r"(?:\w+_)?(?:size|shape|resolution|stride|padding|dims?|axes|range)s?")
_ENTRY = re.compile(r"(?:[-*] +)?[*`]*(\w+(?:\\_\w+)*)[*`]*(?: *\([^:\n]*\))? ?: ")
_RESULT_ENTRY = re.compile(r"(?m)^ *`*[\w.]*(?:Tensor|array)`*: ")
_SUFFIX = re.compile(r"\w*[a-z\d]_([A-Z]{1,6})")
_OPEN_CHOICE = re.compile(r"\bor\b(?![\s,`*]*(?:of |shape |:math:`)*[(\[]| `*None)")
_OWNED = re.compile(
    r"(?s)\b(?:with|using|given|from|for|by|and|where|each|every)\b.*?(\w+)`* (?:of|has) (?:shape|size)\W*(?:math:`)?$"
)
_BECOMES = re.compile(r"[^.;]{0,60}\b(?:in)?to(?: an?| the)?(?: \w+){0,3}(?: of| with)?(?: shape)?[\s`]*(?::math:`)?")
_TYPE_LINE = re.compile(r"(?:\A|\n) *(?:\w+ : )?[\w.-]*(?:array|Tensor)[\w-]*(?:,| of) shape $")
_COMES_FROM = re.compile(r"`*(?: \w+){1,3} (?:of|from|for|given)(?: an?| the)?(?: \w+){0,3}?(?: of shape)?[\s`]*")
_MAKES = re.compile(r"\s*(?:Compute|Calculate|Return|Build|Make|Create|Get)s? (?:an?|the) `*")
_SCALAR = Written("scalar", ())


def parameters_of(function: Function) -> list[ast.arg]:
    return [a for a in named_parameters(function) if a.arg not in ("self", "cls")]


def stated_in_docstring(doc: Docstring, function: Function, words: ShapeWords) -> list[Stated]:
    parameters = {parameter.arg: parameter for parameter in parameters_of(function)}
    found = stated_in_shape_section(doc, list(parameters), words)
    for entry in doc.sections.parameters:
        if entry.name in parameters and _may_be_array(parameters[entry.name], entry.type):
            found += described(doc, entry.start, entry.end, words, entry.name)
    for section in doc.sections.sections:
        if section.kind == "returns":
            found += described(doc, section.body, section.end, words, "", others=parameters)
    required = [p for p, default in named_parameters(function).items() if p.arg in parameters and not default]
    arrays = list(parameters) if len(parameters) == 1 else [p.arg for p in required if _may_be_array(p, "")]
    found += _in_description(doc, list(parameters), arrays, words)
    return list({(stated.role, stated.name): stated for stated in reversed(found)}.values())[::-1]


def stated_in_shape_section(doc: Docstring, parameters: list[str], words: ShapeWords) -> list[Stated]:
    """Without `parameters`, as for a class that inherits `forward`, arguments keep the section's own labels."""
    entries = [e for section in doc.sections.sections if section.kind == "shape" for e in entries_in(doc.text, section)]
    by_label = {name.lower(): name for name in parameters}
    found, results = [], []
    for position, (written, start, end) in enumerate(entries):
        label = written.lower()
        if re.match(r"out|result|return", label) and label not in by_label:
            results += described(doc, start, end, words, "", in_section=True)
        else:
            by_position = parameters[position : position + 1] if label.startswith("input") else []
            name = by_label.get(label) or next(iter(by_position), "") if parameters else label
            found += described(doc, start, end, words, name, in_section=True) if name else []
    if results:
        shapes = tuple(shape for stated in results for shape in stated.shapes)
        firm = all(stated.firm for stated in results)
        found.append(replace(results[0], shapes=shapes, firm=firm, in_order=False, is_single=False))
    return found


def entries_in(text: str, section: Section) -> list[tuple[str, int, int]]:
    rows = [row for row in rows_of(text, section.body, section.end) if row.text]
    heads = [(row, head) for row in rows if row.indent <= rows[0].indent and (head := _ENTRY.match(row.text + " "))]
    ends = [row.start for row, _ in heads[1:]] + [section.end]
    return [
        (head[1].replace("\\", ""), row.start + row.indent + head.end() - 1, end)
        for (row, head), end in zip(heads, ends, strict=False)
    ]


def _may_be_array(parameter: ast.arg, documented_type: str) -> bool:
    kind = ast.unparse(parameter.annotation) if parameter.annotation else documented_type.partition("shape")[0]
    if _CONTAINER.search(kind):
        return False
    return bool(_ARRAY_TYPE.search(kind)) or not (
        parameter.annotation or _NUMBER_TYPE.search(kind) or _SIZE_NAME.fullmatch(parameter.arg)
    )


def described(
    doc: Docstring,
    start: int,
    end: int,
    words: ShapeWords,
    name: str,
    *,
    in_section: bool = False,
    role: Literal["argument", "attribute"] = "argument",
    others: Collection[str] = (),
) -> list[Stated]:
    """Without a `name` it is the result, whose description may also give the shape of one of the `others`."""
    text = doc.text[start : min(end, start + LONGEST_TEXT)]
    if in_section:  # Formulas for the sizes follow.
        text = re.split(r"\n\n|\bwhere\b(?![^\n]*\bor\b)", text)[0]
    written = shapes_in(text, words)
    shapes = [s for s in written if in_section or s.cued or (len(s.axes) > 1 and s.separator)]
    if shapes:  # Beside a plain shape, `(n,)` is one too: "(n,) or (n, k)".
        shapes = [s for s in written if s in shapes or text[s.start : s.end].endswith(",)")]
    if not name and re.search(r"\bscalar\b", text, re.IGNORECASE) and (shapes or in_section):
        shapes.append(replace(_SCALAR, start=len(text)))
    if not shapes:
        return []
    # A later sentence that gives no other shape cannot take this one back, unless it speaks of shapes.
    stop = re.compile(r"\.\s").search(text, shapes[-1].end)
    rest = text[stop.start() :] if stop else ""
    scope = (
        text
        if re.search(r"shape|dimension|\bdims?\b|axis|axes|\b\d-?[dD]\b|batch", rest)
        else text[: len(text) - len(rest)]
    )
    if stop and CONDITION.search(rest) and not name:
        scope = text
    prose = scope if name else re.sub(r"\b[Tt]uple of\b", "", scope)
    if all(_TYPE_LINE.search(text, 0, shape.start) for shape in shapes):  # What stands below speaks of the contents.
        prose = re.sub(r"\bper\b", "", prose)
    firm = not HEDGE.search(prose) and not _OPEN_CHOICE.search(scope, shapes[0].end) and not ARROW.search(scope)
    firm = firm and (
        in_section or shapes[0].cued or not name or bool(_ARRAY_TYPE.search(text)) or len(shapes[0].axes) > 2
    )
    owner = _OWNED.search(text, 0, shapes[0].start)
    firm = firm and not (owner and (owner[1] in others or owner[1] in ("item", "sample", "element")))
    firm = firm and not re.search(
        r"\beach(?: one)?(?: is| has| having| of| with)+(?: shape| size)?\W*(?:math:`)?$", text[: shapes[0].start]
    )
    line = doc.line_at(start + min(shapes[0].start, len(text.rstrip()) - 1))
    stated = Stated(role=role if name else "result", line=line, shapes=tuple(shapes), firm=firm, name=name)
    is_one_of = re.search(r"\bor\b|\|", text[shapes[0].end : shapes[-1].start])
    is_single = len(shapes) == 1 and is_single_array(text)
    is_later = len(_RESULT_ENTRY.findall(text, 0, shapes[0].start)) > 1
    in_order = len(shapes) > 1 and not is_one_of
    return [stated if name else replace(stated, in_order=in_order, is_single=is_single, is_a_later_result=is_later)]


def _in_description(doc: Docstring, parameters: list[str], arrays: list[str], words: ShapeWords) -> Iterator[Stated]:
    """ "`x`, of shape (B, T)", "returns a tensor of shape (B,)" and "(B, T) -> (B,)" or "into (B,)"."""
    text = doc.text[: min([section.start for section in doc.sections.sections] + [LONGEST_TEXT])].partition(">>>")[0]
    shapes = shapes_in(text, words)
    firm = not HEDGE.search(text) and not re.search(r"\bor\b", text)

    def stated(shape: Written, name: str) -> Stated:
        role = "argument" if name else "result"
        return Stated(role=role, line=doc.line_at(shape.start), shapes=(shape,), firm=firm, name=name)  # type: ignore[arg-type]

    joint = text[shapes[0].end : shapes[1].start] if len(shapes) == 2 else ""
    is_summary = joint and not re.search(r"\.\s|\n\n", text[: shapes[1].start].strip())
    if len(arrays) == 1 and (ARROW.fullmatch(joint.strip(" `")) or (is_summary and _BECOMES.fullmatch(joint))):
        yield from (stated(shapes[0], arrays[0]), stated(shapes[1], ""))
        return
    if len(arrays) == 1 and is_summary and _COMES_FROM.fullmatch(joint) and _MAKES.fullmatch(text, 0, shapes[0].start):
        yield from (stated(shapes[1], arrays[0]), stated(shapes[0], ""))
        return
    kind = r"(?:an? |the )?(?:\w+ )?(?:tensor |array |matrix )?(?:of |with |has )shape[\s:`]*(?:math:`)?$"
    for shape in shapes:
        lead = " ".join(text[max(shape.start - 90, 0) : shape.start].split(" "))
        owner = re.search(rf"`(\w+)`+,?\s(?:is )?{kind}|(?:^|\n)\s*(\w+): *`*$", lead)
        if owner and (owner[1] or owner[2]) in parameters:
            yield stated(shape, owner[1] or owner[2])
        elif re.search(rf"\b[Rr]eturns? {kind}", lead):
            yield stated(shape, "")


def stated_in_code(function: Function, words: ShapeWords) -> Iterator[Stated]:
    """jaxtyping annotations, and suffixes such as `x_BLD`."""
    stores = [
        (node, target)
        for node in ast.walk(function)
        if isinstance(node, ast.Assign | ast.AnnAssign) and node.value
        for target in targets_of(node)
        if isinstance(target, ast.Name)
    ]
    parameters = parameters_of(function)
    # One such name may be an acronym (`img_RGB`); the convention shows in several that share letters.
    suffixes = {
        m[1] for name in [*(p.arg for p in parameters), *(t.id for _, t in stores)] if (m := _SUFFIX.fullmatch(name))
    }
    long = [suffix for suffix in suffixes if len(suffix) > 1]
    in_use = any(len(a) > 2 and a != b and len(set(a) & set(b)) > 1 for a in long for b in long)

    def written(name: str, annotation: ast.expr | None) -> Written | None:
        suffix = _SUFFIX.fullmatch(name) if in_use else None
        shared = suffix and any(set(suffix[1]) & set(other) for other in long if other != suffix[1])
        return _annotated(annotation, words) or (
            from_axes(suffix[1], suffix[1], words, "") if suffix and shared else None
        )

    for parameter in parameters:
        if shape := written(parameter.arg, parameter.annotation):
            yield Stated(role="argument", line=parameter.lineno, shapes=(shape,), firm=True, name=parameter.arg)
    if function.returns and (shape := _annotated(function.returns, words)):
        yield Stated(role="result", line=function.returns.lineno, shapes=(shape,), firm=True)
    assignments = Counter(target.id for _, target in stores)
    for node, target in stores:
        if shape := written(target.id, getattr(node, "annotation", None)):
            place = Vicinity((node.lineno,), trailing=True)
            # A variable that is assigned in steps is named for one of them.
            firm = assignments[target.id] == 1 or isinstance(node, ast.AnnAssign)
            yield Stated(role="comment", line=node.lineno, shapes=(shape,), firm=firm, name=target.id, place=place)


def _annotated(annotation: ast.expr | None, words: ShapeWords) -> Written | None:
    match annotation:
        case ast.Subscript(slice=ast.Tuple(elts=[array, ast.Constant(value=str() as text)])):
            if _ARRAY_TYPE.search(dotted(array)) and "Annotated" not in dotted(annotation.value):
                parts = [part.lstrip("#").rpartition("=")[2].replace("*#", "*") for part in text.split()]
                return from_axes(text, ["?" if part == "_" else part for part in parts], words, " ")
    return None
