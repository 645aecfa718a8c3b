"""LaTeX as tokens, without what only affects its looks."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Collection, Iterator
from typing import NamedTuple

from reviewbot.text.formulas.tree import Unreadable

MAX_LENGTH = 4000


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


OPERATORS = _words(
    "sin cos tan cot sec csc sinh cosh tanh coth arcsin arccos arctan exp log ln lg max min sgn sign erf erfc"
)
"""Functions whose argument needs no brackets."""
GREEK = _words(
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau upsilon phi chi psi "
    "omega Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega ell digamma infty top"
)
_COMMON_WORDS = OPERATORS | _words("in out abs pi eps std var Var inf")
_FONTS = _words("mathbf mathcal mathbb mathscr boldsymbol bm vec mathbin mathop")
_TEXT = _words("text textrm texttt textit textbf textsf mathrm mathtt mathit mathsf operatorname mbox")
_KEYWORDS = {
    **dict.fromkeys(("if", "for", "when"), "if"),
    **dict.fromkeys(("otherwise", "else", "elsewhere"), "otherwise"),
    **dict.fromkeys(("where", "with"), "where"),
    "and": "and",
    "or": "or",
    "is": "=",
}
_SAME = {
    spelling: meaning
    for meaning, spellings in {
        "<=": r"\le \leq \leqslant ≤",
        ">=": r"\ge \geq \geqslant ≥",
        "!=": r"\ne \neq ≠",
        "<": r"\lt",
        ">": r"\gt",
        "=": r"== := \coloneqq \equiv \triangleq \leftarrow \gets",
        "*": r"\times \ast \odot \otimes \circ " + "\N{MULTIPLICATION SIGN} ⊙",
        "-": "\N{MINUS SIGN}",
        "^": "**",
        r"\cdot": "·",
        "/": r"\div",
        "|": r"\vert",
        r"\|": r"\Vert ||",
        "...": r"\dots \ldots \cdots",
        r"\frac": r"\dfrac \tfrac \cfrac",
        r"\quad": r"\qquad",
        "and": r"\land \wedge",
        "or": r"\lor \vee",
        "if": r"\forall",
    }.items()
    for spelling in spellings.split()
}
_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (r"(?<!\\)%.*", ""),
        (r"\\(?:text|mbox)\{((?:[^{}$]*\$[^$]*\$)+[^{}$]*)\}", lambda found: _without_dollars(found[1])),
        (r"\\left\\\{\s*\\begin\{(?:array\}\{\w*|aligned|matrix)\}", r"\\begin{cases}"),
        (r"\\end\{\w+\}\s*\\right\.", r"\\end{cases}"),
        (r"\\(begin|end)\{dcases\}", r"\\\1{cases}"),
        (r"\\begin\{array\}\{\w*\}|\\(?:begin|end)\{(?:align|equation|split|gather|array|eqnarray)\w*\*?\}", " "),
        (r"\\(?:label|tag|hspace|phantom)\{[^{}]*\}|\\\\\[\w+\]", " "),
        (r"\\left\s*(?:\\\||\\Vert)", r"\\lVert "),
        (r"\\right\s*(?:\\\||\\Vert)", r"\\rVert "),
        (r"\\left\s*(?:\||\\vert)", r"\\lvert "),
        (r"\\right\s*(?:\||\\vert)", r"\\rvert "),
        (r"\\(?:left|right|[bB]igg?[lr]?|displaystyle|textstyle|limits|nonumber|mathrlap(?=\{\}))(?![a-zA-Z])", " "),
        (r"\{\\(?:rm|bf|it|tt) ", r"\\text{"),
        (r"\\not\s*=", "!="),
        (r"\\([dt]?frac)\s*(\d)\s*(\d)", r"\\\1{\2}{\3}"),
        (r"(?:\{\}|\\,)?_\{?(\d)\}?\s*F_\{?(\d)\}?", r" \\text{hyp\1f\2}"),
        (r"(?<=\S)\{\}|\\var(?=epsilon|phi|theta|rho)", lambda found: "" if found[0] == "{}" else "\\"),
        (r"\n\s*\n", r" \\\\ "),
    ]
]
# What a docstring without the `r` prefix makes of \alpha, \beta, \frac, \right and \vert.
_ESCAPED = str.maketrans({"\a": r"\a", "\b": r"\b", "\f": r"\f", "\r": r"\r", "\v": r"\v"})
_LITERAL = re.compile(r"[\s}~]*(?:\\text\w*\{)?(?:None|True|False|[-\d`'\"])")
_TOKEN = re.compile(
    r"(?P<space>\s+|~|\\[ ,;:!\n])"
    r"|(?P<number>(?:[0-9]+(?:\.[0-9]+)?|\.[0-9]+)(?:e-?[0-9]{1,2}(?![0-9]))?)"
    r"|(?P<word>[A-Za-z][A-Za-z0-9]*(?:(?:\\?_|\.(?=[a-z]{3}))[A-Za-z0-9]+)*)"
    r"|(?P<string>[`'\"][\w-]+['\"])"
    r"|(?P<sign>\\(?:begin|end)\{\w+\}|\\[A-Za-z]+|\\.|\.\.\.|[<>!=:]=|\*\*|\|\||.)",
    re.DOTALL,
)


class Token(NamedTuple):
    kind: str
    """`number`, `name`, `string`, or `sign` for a command, a keyword or punctuation."""
    text: str
    attached: bool = False
    """No space comes before it."""


def tokenize(latex: str, words: Collection[str] = ()) -> list[Token]:
    """A short run of letters is a product of symbols, unless it is one of `words`."""
    if len(latex) > MAX_LENGTH:
        raise Unreadable("it is too long")
    latex = latex.translate(_ESCAPED).strip()
    for pattern, replacement in _REWRITES:
        latex = pattern.sub(replacement, latex)  # type: ignore[call-overload]
    return list(_scan(latex, _COMMON_WORDS | set(words)))


def _without_dollars(text: str) -> str:
    """Mathematics inside words, as in `\\text{if $x > 0$}`."""
    return " ".join(part if index % 2 else rf"\text{{{part}}}" for index, part in enumerate(text.split("$")))


def _scan(latex: str, words: Collection[str]) -> Iterator[Token]:
    position, attached = 0, False
    braces: list[str] = []  # For each open brace: `text`, `font`, `hidden` (inside text) or `group`.
    opening, previous = "", ""
    while found := _TOKEN.match(latex, position):
        kind, text, position = found.lastgroup or "", found[0], found.end()
        in_text = "text" in braces
        if kind == "space":
            attached = False
            continue
        if text[1:] in _TEXT | _FONTS and text[0] == "\\":
            opening = "text" if text[1:] in _TEXT else "font"
            continue
        if text == "{":
            braces.append(opening or ("hidden" if in_text else "group"))
            if braces[-1] == "group":
                yield Token("sign", text)
        elif text == "}":
            if not braces or braces.pop() == "group":
                yield Token("sign", text)
        elif kind == "word":
            if not in_text:
                text = _leading_name(text, words, scripted=previous in ("^", "_") and not opening)
                position = found.start() + len(text)
            keyword = _KEYWORDS.get(text.lower())
            after_word = in_text and not opening and previous[:1].isalpha() and previous.lower() not in _KEYWORDS
            if (after_word and not keyword) or (text == "is" and not _LITERAL.match(latex, position)):
                keyword = "prose"
            yield Token("sign", keyword) if keyword else Token("name", text.replace("\\", ""))
        elif kind == "string":
            yield Token(kind, text[1:-1])
        elif kind == "number":
            yield Token(kind, text)
        else:
            yield _sign(text, attached)
        opening, previous, attached = "", text, True


def _leading_name(run: str, words: Collection[str], *, scripted: bool) -> str:
    if "\\_" in run or (run in words and run[1:2] != "_"):
        return run
    stem = re.split(r"[_.]", run)[0]
    letters = re.split(r"\d", stem)[0]
    if stem in words or (not scripted and re.fullmatch(r"[A-Za-z]+\d", stem) and len(letters) != 2):
        return stem
    whole = letters in words or letters.lower() in _KEYWORDS or (len(letters) > 3 and not scripted)
    return letters if whole else letters[0]


def _sign(text: str, attached: bool) -> Token:
    if text[0] == "\\" and text[1:] in GREEK | OPERATORS:
        return Token("name", text[1:])
    letter = unicodedata.name(text[0], "").removeprefix("GREEK SMALL LETTER ").lower().replace("lamda", "lambda")
    return Token("name", letter) if letter in GREEK else Token("sign", _SAME.get(text, text), attached)
