"""What the entry for a function's result says of its type."""

from __future__ import annotations

import re
from typing import Literal

from reviewbot.text.hedges import hedges
from reviewbot.text.signatures import split_outside

TypeFamily = Literal["number", "tensor", "ndarray"]
_ARRAY = r"`*(?::class:`~?)?(?:\w+\.)*(?:\w*Tensor|ndarray|Array)`*"
_SINGLE = re.compile(
    rf"\s*(?:{_ARRAY}:|(?:\w+ : |\w+ \(){_ARRAY}\)?:?\s|(?i:an? )?(?i:tensor|array) (?:of|with) shape)"
)
_TYPE = r"`*(?:\w+\.)?(float|int|Tensor|ndarray)`*"
_PLAIN_TYPE = re.compile(rf"\A\s*(?:\w+ : )?{_TYPE}(?::|\n)|:rtype: *{_TYPE} *(?:\n|\Z)")
_ALTERNATIVE = hedges("condition", grammar=r"\bor\b|\|")
_SEVERAL = re.compile(r"\s*`*[Tt]uple\[(.*)\]`*:")
_MORE = hedges("condition", "plurality", grammar=r"\b(?:tuple|pair|both|and|or|optional\w*)\b|\n\S.*:|\n\s*[-*] ")


def is_single_array(entry: str) -> bool:
    return bool(_SINGLE.match(entry)) and not _MORE.search(_dedented(entry))


def stated_family(entry: str) -> TypeFamily | None:
    """Of an entry that gives one plain type and no alternative."""
    found = None if _ALTERNATIVE.search(entry) or "\n\n" in entry.strip() else _PLAIN_TYPE.search(entry)
    name = found and next(filter(None, found.groups()))
    is_one = len(re.findall(r"(?m)^(?!\s*:r)\s*\w+(?: \(.*\))? ?:", entry)) < 2
    return (
        None
        if not (name and is_one)
        else "tensor"
        if name == "Tensor"
        else "ndarray"
        if name == "ndarray"
        else "number"
    )


def stated_length(entry: str) -> int | None:
    """That of the tuple which it gives as the type."""
    found = _SEVERAL.match(entry)
    return len(split_outside(found[1], ",")) if found and "..." not in found[1] and "] or" not in entry else None


def _dedented(entry: str) -> str:
    first, *rest = entry.strip("\n").split("\n")
    return "\n".join(line.removeprefix(first[: len(first) - len(first.lstrip())]) for line in [first, *rest])
