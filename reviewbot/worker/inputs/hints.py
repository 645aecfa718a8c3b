"""What a parameter takes, read from its type, default, name and documentation."""

from __future__ import annotations

import ast
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from reviewbot.text.signatures import Parameter, split_arguments
from reviewbot.worker.inputs.values import Value

_TYPES = [
    ("arrays", r"(?:sequence|list|tuple|iterable)s?(?: of |\[)[^,|]*?(?:tensor|array(?:_like)?)s?\b\]?|tensor\??\[\]"),
    (
        "index",
        r"(?:long|int)tensor|(?:array(?:_like)?|tensor) of int\w*|\b(?:int|integer)\w*\[[\w.]*(?:tensor|array)[^\]]*\]",
    ),
    ("mask", r"booltensor|(?:array(?:_like)?|tensor)(?: of|,) bool\w*|\bbool\[[\w.]*(?:tensor|array)[^\]]*\]"),
    ("array", r"\b\w+\[[\w.]*(?:tensor|array),[^\]]*\]|\w*(?:tensor|array)[\w-]*(?:\[[^|]*\]| of \w+)?"),
    (
        "ints",
        r"(?:sequence|list|tuple|iterable)s?(?: of |\[)(?:sym)?int[^\]|]*\]?"
        r"|int\[\d*\]|int\.\.\.|torch\.size|\btuple\b|shape",
    ),
    ("dtype", r"dtype\w*|data-type|scalartype"),
    ("bool", r"\bbool\w*"),
    ("int", r"\b(?:sym)?int(?:eger)?s?\b"),
    ("float", r"\bfloats?\b|\bscalar\b|\bnumber\b|\breal\b"),
]
_NARROWER = {
    "int": ("dim", "size"),
    "ints": ("dims", "shape"),
    "float": ("fraction", "tiny"),
    "array": ("index", "mask"),
}
_FILLS = [
    ("definite", r"positive[- ](?:semi-?)?definite|symmetric|hermitian|covariance matri"),
    ("invertible", r"invertible|non-?singular|full[- ]rank"),
    ("normalised", r"unit[- ](?:vector|norm|length|quaternion)|(?:l2|unit)[- ]normali[sz]ed"),
    ("simplex", r"sums? (?:up )?to (?:one|1)|probability (?:distribution|vector|simplex)|(?<!log[- ])probabilities"),
    ("signed-unit", r"[\[(]-1(?:\.0?)?, ?1(?:\.0?)?[\])]|between -1 and 1"),
    (
        "unit",
        r"(?:in|range|interval|within)\W{1,10}(?:math\W+)?[\[(]0(?:\.0?)?, ?1(?:\.0?)?[\])]"
        r"|between 0 and 1|(?<!log[- ])probability",
    ),
    ("sorted", r"(?<!un)sorted|monotonic|increasing|ascending"),
    ("positive", r"\bpositive\b(?! (?:or|and|part))|non-?negative|greater than (?:0|zero)|>=? ?0\b|\bcounts\b"),
]
_RANKS = [(1, r"vectors?\b(?! of)|one-dimensional"), (2, r"matrix|two-dimensional"), (3, r"three-dimensional")]
_LIMITS = re.compile(
    r"\b(?:must|should|at (?:least|most)|between|(?:less|greater|smaller|larger|more) than|divisible|multiple of"
    r"|even|odd|power of|assumed?|exceed|range)\b|[<>]"
)
_PROPERTIES = re.compile(
    r"orthogonal|orthonormal|unitary|rotation|triangular|diagonal matri|binary|one-hot|log[- ]prob|(?<!un)normali[sz]ed"
    r"|centred|centered|zero[- ]mean|skew|unique|distinct|permutation|homogeneous|strictly|such that|non-?zero"
)
_SHAPE = re.compile(
    r"(?:shape|size)\W{0,4}(?:of |is |math\W+)?[(\[]([^()\[\]]{1,80})[)\]]"
    r"|^\W*\(([^()]{1,60})\) +(?:nd)?array|[\"']([\w *.#]+)[\"']\]"
)


@dataclass(frozen=True)
class Hint:
    kinds: tuple[str, ...] = ()
    guesses: tuple[str, ...] = ()
    """Kinds to try only if no input of the others works."""
    choices: tuple[str, ...] = ()
    """Source of whole values."""
    default: str | None = None
    ranks: tuple[int, ...] = ()
    shapes: tuple[tuple[str, ...], ...] = ()
    """Alternatives, each of names, numbers and `*`."""
    fill: str | None = None
    dtype: str | None = None
    """`float`, `int` or `complex`, where the documentation says."""
    like_main: bool = False
    """It is documented to have the shape of another argument."""
    limited: bool = False
    """Its documentation bounds it in words that were not modelled, so some drawn values are out of range."""
    unmodelled: str = ""
    """A property that its documentation demands and that drawn values lack."""
    given: Value | None = None
    """The value that an example passes."""
    insisted: bool = False
    """The constraints are a claim's own condition, so they hold even if no input then works."""
    takes_none: bool = False
    """Its annotation allows None, which is not its default."""
    takes_any_sequence: bool = False
    is_declared: bool = False
    """An annotation or a documented type gives its kinds, and not just its name or its default."""
    usual_choices: tuple[str, ...] = ()
    """Those that parameters of its name take elsewhere."""
    callee: str = ""
    """For the kind `object`: its class, whose required arguments are `fields`."""
    fields: tuple[tuple[Parameter, Hint], ...] = ()
    is_toy: bool = False
    """Its `fields` also make a large model small."""
    typed: tuple[Value, ...] = ()
    """For the kind `typed`: values of an annotation that no other kind describes."""

    @property
    def is_typed(self) -> bool:
        return bool(self.kinds or self.choices)

    def axes(self, rank: int) -> tuple[str, ...]:
        """Those of its documented shape that has just so many, if there is one."""
        return next((dims for dims in self.shapes if len(dims) == rank and "*" not in dims), ())

    def unconstrained(self) -> Hint:
        """Without what prose suggested, which may have been misread."""
        return self if self.insisted else replace(self, like_main=False, ranks=(), shapes=(), fill=None, dtype=None)


def hint_for(parameter: Parameter, kind_text: str, description: str, knowledge: Mapping[str, Any]) -> Hint:
    """`kind_text` is the documented type; the annotation, if there is one, comes first."""
    named = _from_name(parameter.name, knowledge)
    default = literal_or_none(parameter.default)
    types = _from_type(parameter.annotation) or _from_type(kind_text) or _from_default(parameter.default)
    is_untyped = not _from_type(f"{parameter.annotation} {kind_text}")
    if types and is_untyped and "float" in named.kinds:
        types = ["float"]  # An integer default does not make a scale factor an integer.
    if "dim" in named.kinds and "ints" in types:
        named = replace(named, kinds=("dim", "dims"))
    if "dims" in named.kinds and "int" in types:
        named = replace(named, kinds=("dim", "dims"))
    kinds = [
        next((kind for kind in named.kinds[:1] + named.kinds[1:] * (t != "array") if kind in _NARROWER.get(t, ())), t)
        for t in types
    ]
    choices = (
        _choices(f"{parameter.annotation} {kind_text}", description, default) if not kinds or "{" in kind_text else ()
    )
    choices = choices or (named.choices if not kinds else ())
    if not kinds and not choices and not isinstance(default, str):
        kinds = list(named.kinds[:1]) or _from_type(description.partition(".")[0])[:1]
    if kinds in ([], ["array"]) and (
        said := re.match(
            r"(?i)(?:an? |the )?(?:(bool\w* (?:tensor|array|mask)|booleans)|(?:integer |class )+(?:indices|labels))",
            description,
        )
    ):
        kinds = ["mask" if said[1] else "index"]
    guesses = [kind for kind in (*named.kinds, *_guesses(kinds, parameter, choices)) if kind not in kinds]
    if parameter.stars:
        kinds = [{"array": "arrays", "int": "ints", "size": "ints"}.get(kind, kind) for kind in kinds]
    hint = Hint(
        tuple(dict.fromkeys(kinds)),
        tuple(dict.fromkeys(guesses)),
        choices,
        parameter.default,
        named.ranks,
        (),
        named.fill,
        unmodelled=named.unmodelled * ("array" in (*kinds, *guesses[:1]) or "index" in kinds),
        usual_choices=named.choices,
        is_declared=not is_untyped or bool(choices and (parameter.annotation or kind_text)),
        takes_none=parameter.default != "None" and bool(re.match(r"Optional\[|.*\| None$", parameter.annotation)),
        takes_any_sequence=bool(re.search(r"Sequence|(?i:tuple.*list|list.*tuple)", parameter.annotation or kind_text)),
    )
    return constrained(hint, f"{kind_text}. {parameter.annotation}. {description}")


def constrained(hint: Hint, text: str) -> Hint:
    """Adds what the text says about shape, values and dtype."""
    lower = text.lower()
    shapes = tuple(filter(None, (_dims(next(filter(None, groups))) for groups in _SHAPE.findall(text))))
    if leading := re.search(r"(?:^|\. )`+\(([^()`]*,[^()`]*)\)`", text):
        shapes = shapes or tuple(filter(None, [_dims(leading[1])]))
    if "shape" in lower:  # The word is not repeated before each alternative.
        shapes = tuple(
            dict.fromkeys([*shapes, *filter(None, map(_dims, re.findall(r"`\(([^()`]*,[^()`]*)\)`", text)))])
        )
    ranks = {int(digit) for digit in re.findall(r"\b([0-5])[- ]?d(?:im\w*)?\b", lower)}
    ranks |= {rank for rank, words in _RANKS if re.search(words, lower)}
    if ranks and re.search(r"at least|or (?:more|higher)|batch|stack of|\bn-d\b", lower):
        ranks = set(range(min(ranks), 5)) or ranks
    if re.search(r"square matri", lower) and not shapes:
        shapes = (("*", "n", "n") if len(ranks) > 1 else ("n", "n"),)
    fill = next((name for name, words in _FILLS if re.search(words, lower)), hint.fill)
    dtype = "float" if re.search(r"float|\breal\b", lower) else "int" if re.search(r"\binteger", lower) else None
    if dtype == "float" and re.search(r"(?:\binteger|\bint\b|\bwhole)[^.]* or |or (?:an? )?(?:int|whole)", lower):
        dtype = None
    if re.fullmatch(r"\W*(?:an? )?complex(?:[- ]\w+){0,2}\W*", lower):
        dtype = "complex"
    demanded = _PROPERTIES.search(lower) if fill != "normalised" and "array" in (hint.kinds or hint.guesses) else None
    hint = replace(
        hint,
        like_main=hint.like_main
        or bool(re.search(r"same (?:shape|size)|(?:shape|size) (?:of|as) \W*[a-z]|shaped like", lower)),
        limited=hint.limited or (bool(_LIMITS.search(lower)) and not {"dim", "dims", "bool"} & set(hint.kinds)),
        unmodelled=demanded[0] if demanded else hint.unmodelled,
    )
    return replace(
        hint,
        ranks=tuple(sorted(ranks)) or hint.ranks,
        shapes=shapes or hint.shapes,
        fill=fill,
        dtype=dtype or hint.dtype,
    )


@lru_cache(1024)
def mentions(doc: str, name: str, *, main_input: bool) -> str:
    """What running text says of a parameter: the words just before it, and a clause that goes on about it."""
    text = " ".join(doc.split())
    code = rf"(?::attr:)?`+{re.escape(name)}`+"
    noun = r"(?:matri(?:x|ces)|vectors?|tensors?|arrays?|values|input|signal|images?|probabilities|samples)"
    found = re.findall(rf"((?:(?!of |to |as |into )[\w-]+ ){{0,3}}{noun}),? {code}", text)
    found += re.findall(
        rf"{code},? ((?:must|should|is assumed|is expected|is an?|an?|of shape|with shape|has shape) .*?)(?:\.\s|\.?$)",
        text,
    )
    found += re.findall(rf"(?:[Aa]ssumes|[Ee]xpects|[Rr]equires) (?:that )?([^.]*{code}[^.]*)", text)
    found += re.findall(rf"\b(?:of|between) two ((?:[\w-]+ ){{0,3}}?{noun})", text.partition(". ")[0])
    if main_input:
        found += re.findall(rf"\bof an? ((?:[\w-]+ ){{0,3}}?{noun})", text.partition(". ")[0])
        found += re.findall(r"- Input: ((?::math:)?`+\([^`]*`+(?: or (?::math:)?`+\([^`]*`+)*)", text)[:1]
    return ". ".join(re.sub(r"(?::math:)?`+\(", "shape (", part) for part in found)


@lru_cache(1024)
def literal_or_none(source: str | None) -> Any:
    """The result is shared, and must not be changed."""
    try:
        return ast.literal_eval(source or "None")
    except (ValueError, SyntaxError, TypeError):
        return None


def _from_name(name: str, knowledge: Mapping[str, Any]) -> Hint:
    words = next(
        (str(value) for pattern, value in knowledge["parameters"].items() if re.fullmatch(pattern, name)), ""
    ).split()
    settings = dict(word.split("=") for word in words if "=" in word)
    return Hint(
        kinds=tuple(word for word in words if word.isalpha()),
        choices=tuple(word for word in words if word[0] == "'"),
        ranks=(int(settings["rank"]),) if "rank" in settings else (),
        fill=settings.get("fill"),
        unmodelled=settings.get("needs", ""),
    )


def _from_type(text: str) -> list[str]:
    text = re.sub(r"callable\[.*|literal\[[^\]]*\]|default.*|, shape.*|\{.*\}", "", text.lower())
    kinds: list[str] = []
    for kind, pattern in _TYPES:
        text, count = re.subn(pattern, " ", text)
        if count and not (kind == "ints" and {"array", "arrays"} & set(kinds)):
            kinds.append(kind)
    return kinds


def _from_default(default: str | None) -> list[str]:
    kind = {bool: "bool", int: "int", float: "float", tuple: "ints", list: "ints"}.get(type(literal_or_none(default)))
    return [kind] if kind else []


def _choices(kind_text: str, description: str, default: object) -> tuple[str, ...]:
    quoted = r"['\"]([\w-]{1,24})['\"]"
    found = re.findall(quoted, " ".join(re.findall(r"Literal\[[^\]]*\]|\{.*\}", kind_text)))
    if not found and (isinstance(default, str) or re.search(r"(?<![Dd]ict\[)(?<!Mapping\[)\bstr", kind_text)):
        found = re.findall(quoted, description) + ([default] if isinstance(default, str) else [])
    return tuple(dict.fromkeys(map(repr, found)))


def _guesses(kinds: list[str], parameter: Parameter, choices: tuple[str, ...]) -> list[str]:
    if "array" in kinds:
        return ["index", "mask"] if parameter.annotation else ["index", "int", "float"]
    if kinds or choices or parameter.annotation or parameter.default not in (None, "None"):
        return ["index"] if "arrays" in kinds else []
    return ["arrays", "shapes"] if parameter.stars else ["array", "float", "int", "ints", "arrays"]


def _dims(text: str) -> tuple[str, ...]:
    parts = split_arguments(text) if "," in text or " " not in text.strip() else text.split()
    dims = [re.sub(r"\\text|[\\{}`#]", "", part).strip() for part in parts]
    dims = ["*" if dim.startswith(("*", "...")) else dim for dim in dims]
    return tuple(dims) if all(re.fullmatch(r"[\w*/+ .-]+", dim) for dim in dims) else ()
