"""Finds shapes in text: `(B, T, C)`, `[b, t]`, `B x T x C`, `Bx3x3`, `BCHW` and bare `B, N, C`."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from reviewbot.analysis.shapes.vocabulary import ShapeWords
from reviewbot.text.sections import closing_bracket
from reviewbot.text.signatures import split_outside

LONGEST_TEXT = 2000
ARROW = re.compile(r"<?-+>|=+>|→|⟶|\\(?:right|long)\w*arrow|\\to\b")
_LONGEST_AXIS = 90
_MOST_AXES = 12
_MOST_BRACKETS = 100

_ATOM = r"(?:\w[\w.]*['\u2032]*|\((?:[\w.*/+\- ]|\([\w.*/+\- ]+\))+\))"
_TERM = rf"{_ATOM}(?: ?(?:[*+/^]|//|\*\*|-(?!>)) ?{_ATOM})*"
_CROSSED = re.compile(rf"(?<![\w.*/+-])(?:{_TERM}|\.\.\.|\*)(?: [x\u00d7] (?:{_TERM}|\.\.\.))+(?![\w(\[])")
_TIGHT_AXIS = r"(?:(?![A-Z]{2}\d)[A-Z][A-Z\d_]*(?:(?<=_)[a-wyz]+)?['\u2032]?|\d+[A-Z]?|\*|\([\w*/+\- ]+\))"
_TIGHT = re.compile(rf"(?<![\w.*/+-]){_TIGHT_AXIS}(?:[x\u00d7]{_TIGHT_AXIS})+(?![\w(\[*/+])")
_PACKED = re.compile(r"(?<![\w.])(?=[A-Z]*(?:C|HW|[LNT]D|D[LNT]))(?![A-Z]*([A-Z])\1)[BNCHWDTLS]{3,5}(?![\w(\[])")
_SEGMENT_END = re.compile(rf"{ARROW.pattern}|:|\b[Ss]hape\b(?: is\b)?")
_CUE = re.compile(
    r"\b(?:shape[sd]?|size[sd]?|dimensions?)\b(?: of| is| as| be)?[\s:=`*$\"']*(?:math:`|torch.Size\()?$", re.I
)
_TYPE_BEFORE = re.compile(r"(?:Tensor|[Aa]rray|[Ss]hape|Size\()$")
_PROSE = re.compile(
    r"\b(?:the|an?|is|are|as|in|on|to|for|with|and|not|if|see|but|by|from|e\.g|i\.e|we|it|no)\b[ .]"
    r"|\b\w (?:order(?:ing)?|format|layout|indexing)$"
)
_TWO_WORDS = re.compile(r"[a-z]{2} [a-z]{2}")
_NUMBERED = re.compile(r"([A-Za-z])\d+(?:, ?\1\d+)+")  # `B0, B1, B2` are the items along one axis.
_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (r"\\_", "_"),
        (r"\\+(?:text\w*|math\w+|operatorname)\{([^{}]*)\}", r"\1"),
        (r"_\{(\w+)\}", r"_\1"),
        (r"\\frac\{([^{}]*)\}\{([^{}]*)\}", r"(\1)/(\2)"),
        (r"\\times|\\cdot\b|\u00d7|·| x |(?<=[A-Z\d])x(?=[A-Z\d])", "*"),
        (r"\\ast|\\\*", "*"),
        (r"\\[lc]?dots|…", "..."),
        (r"[`$]|\\ |\\,", ""),
        (r"['\u2032]", "_prime"),
        (r"\^", "**"),
        (r"²", "**2"),
        (r"\b(?:[A-Za-z_]\w*\.)+(?=[A-Za-z_])", ""),
        (r"\b(\d+)(?=[A-Za-z])", r"\1*"),
        (r"\b(in|from|lambda)\b", r"\1_"),
    ]
]
_ARITHMETIC = (ast.BinOp, ast.Add, ast.Sub, ast.Mult, ast.Div, ast.FloorDiv, ast.Pow, ast.Name, ast.Load, ast.Constant)


@dataclass(frozen=True)
class Axis:
    text: str
    expression: str = ""
    """Python arithmetic over names; empty if the text is none."""
    names: tuple[str, ...] = ()
    many: bool = False
    """It stands for any number of axes."""
    in_words: bool = False

    @property
    def name(self) -> str | None:
        return self.expression if self.expression.isidentifier() else None


@dataclass(frozen=True)
class Written:
    """One shape, and its place in the text that it was found in."""

    text: str
    axes: tuple[Axis, ...]
    start: int = 0
    separator: str = ", "
    cued: bool = False
    """A word such as "shape" introduces it."""

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def fixed_rank(self) -> bool:
        return not any(axis.many for axis in self.axes)

    def rewritten(self, axes: Sequence[str]) -> str | None:
        """The same notation with other axes, if it can express them."""
        bracketed = "," in self.separator and self.text[0] + self.text[-1] in ("()", "[]")
        if self.separator in ("", "x", "\u00d7") and not all(
            re.fullmatch(r"\w|\d+" if self.separator else r"[A-Z]", a) for a in axes
        ):
            return None
        if not bracketed:
            return self.separator.join(axes) if len(axes) > 1 else None
        return self.text[0] + self.separator.join(axes) + "," * (len(axes) == 1 and self.text[0] == "(") + self.text[-1]


def shapes_in(text: str, words: ShapeWords, *, bare: bool = False) -> list[Written]:
    """In order. `bare` also reads lists without brackets, where they fill the text between arrows and colons."""
    if len(text) > LONGEST_TEXT or text.count("(") + text.count("[") > _MOST_BRACKETS:
        return []
    found: list[Written] = []
    finders = [_bracketed(text, words), _unbracketed(text, words), _bare(text, words) if bare else iter(())]
    for shape in (shape for finder in finders for shape in finder):
        shape = replace(shape, cued=bool(_CUE.search(text[max(shape.start - 30, 0) : shape.start])))
        overlapping = [other for other in found if other.start < shape.end and shape.start < other.end]
        # `(B*H) x T x C` and `BxN, C` hold a smaller shape that is only one of their axes.
        encloses = all(shape.start <= o.start and o.end <= shape.end and o.text != shape.text for o in overlapping)
        if encloses and _is_shape(shape, words):
            found = [other for other in found if other not in overlapping] + [shape]
    return sorted(found, key=lambda shape: shape.start)


def from_axes(text: str, parts: Sequence[str], words: ShapeWords, separator: str, start: int = 0) -> Written | None:
    if len(parts) > _MOST_AXES or any(len(part) > _LONGEST_AXIS for part in parts):
        return None
    axes = []
    for part in parts:
        axis = _axis(" ".join(part.split()))
        if axis is None:
            return None
        axes.append(replace(axis, many=True) if axis.name and words.many_axes.fullmatch(axis.name) else axis)
    return Written(text, tuple(axes), start, separator)


def _bracketed(text: str, words: ShapeWords) -> Iterator[Written]:
    done = 0
    for opener in re.finditer(r"[(\[]", text):
        start = opener.start()
        if start < done or (end := closing_bracket(text, start)) is None:
            continue
        if re.match(r"[\w\])]", text[start - 1 : start]) and not _TYPE_BEFORE.search(text[max(start - 8, 0) : start]):
            done = end
        elif "," not in text[start:end] and text[:start].rstrip().endswith("/"):
            done = end  # A divisor.
        elif text[start] + text[end] in ("()", "[]"):
            inside = text[start + 1 : end]
            parts = split_outside(inside.strip().removesuffix(","), ",") if inside.strip() else []
            if "," not in inside and re.search(
                r" x |\u00d7|[A-Z\d]x[A-Za-z\d(]", inside
            ):  # Several axes, not a product.
                continue
            separator = "," if re.search(r",\S", inside) and ", " not in inside else ", "
            if shape := from_axes(text[start : end + 1], parts, words, separator, start):
                done = end
                yield shape


def _unbracketed(text: str, words: ShapeWords) -> Iterator[Written]:
    for pattern, separator in ((_CROSSED, " x "), (_TIGHT, "x"), (_PACKED, "")):
        for times in ("x", "\u00d7") if separator else ("",):
            used = separator.replace("x", times)
            for match in pattern.finditer(text) if used in text else ():
                parts = split_outside(match[0], used) if used else list(match[0])
                is_cut = separator == " x " and (
                    text.startswith(used, match.end()) or text.endswith(used, 0, match.start())
                )
                if len(parts) > 1 and not is_cut and (shape := from_axes(match[0], parts, words, used, match.start())):
                    yield shape


def _bare(text: str, words: ShapeWords) -> Iterator[Written]:
    start = 0
    for boundary in [*_SEGMENT_END.finditer(text), None]:
        segment = text[start : boundary.start() if boundary else None]
        listed = segment.strip().rstrip(",").removesuffix("." * (not segment.rstrip().endswith("...")))
        parts = split_outside(listed, ",")
        is_list = len(parts) > 1 and not any("(" not in part and _TWO_WORDS.search(part) for part in parts)
        is_list = is_list and not _NUMBERED.fullmatch(listed)
        shape = from_axes(listed, parts, words, ", ", start + segment.find(listed)) if is_list else None
        if shape and all(not axis.in_words or "(" in axis.text for axis in shape.axes):
            likely = sum(not axis.names or any(map(words.axis.fullmatch, axis.names)) for axis in shape.axes)
            if 2 * likely > len(parts):
                yield shape
        start = boundary.end() if boundary else start


@lru_cache(4096)
def _axis(text: str) -> Axis | None:
    plain = text
    for pattern, replacement in _REWRITES:
        plain = pattern.sub(replacement, plain)
    plain = plain.strip()
    if re.fullmatch(r"\*\w*|\w*\.{2,}\w*|\w+\*", plain):
        return Axis(text, many=True)
    if re.fullmatch(r"[a-z]{2,}(?: [a-z]{2,}){1,2}", plain) and not _PROSE.search(text) and " or " not in plain:
        plain = plain.replace(" ", "_")
        return Axis(text, plain, (plain,), in_words=True)
    if not plain or re.search(r"[,;:<>\"]|\.\.|\d\.\d|^-(?!1$)|(?<!\w)\[", plain):
        return None
    try:
        nodes = list(ast.walk(ast.parse(plain, mode="eval").body)) if re.fullmatch(r"[\w*/+\-() ]+", plain) else []
    except (SyntaxError, ValueError):
        nodes = []
    numbers = [node.value for node in nodes if isinstance(node, ast.Constant)]
    if nodes and all(isinstance(node, _ARITHMETIC) for node in nodes) and all(type(n) is int for n in numbers):
        return Axis(text, plain, tuple(dict.fromkeys(node.id for node in nodes if isinstance(node, ast.Name))))
    brief = len(re.findall(r"\w \w", plain)) <= 2 and not _PROSE.search(text)
    return Axis(text, names=tuple(re.findall(r"[^\W\d]\w*", plain)), in_words=True) if brief else None


def _is_shape(shape: Written, words: ShapeWords) -> bool:
    axes = shape.axes
    if any(axis.expression == "0" for axis in axes):
        return False
    if shape.cued:
        return not axes or any(axis.expression or axis.many for axis in axes)
    if any(axis.name and words.component.fullmatch(axis.name) for axis in axes):
        return False
    if len(axes) < 2:
        return not axes or axes[0].many or (not axes[0].in_words and any(map(words.axis.fullmatch, axes[0].names)))
    if all(axis.expression.isdigit() or axis.many for axis in axes):
        return len(axes) > 2 or not shape.fixed_rank
    in_words = sum(axis.in_words for axis in axes)
    return 2 * in_words <= len(axes) and any(words.axis.fullmatch(name) for axis in axes for name in axis.names)
