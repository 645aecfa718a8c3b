"""Compares one written shape with one array, and words the correction."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from reviewbot.analysis.shapes.dims import ONE, Dim
from reviewbot.analysis.shapes.names import AxisNames, aligned
from reviewbot.analysis.shapes.notation import Axis, Written
from reviewbot.analysis.shapes.values import Shaped

Kind = Literal[
    "agrees",
    "unknown",
    "doubtful",
    "name-conflict",
    "unit-axes",
    "wrong-name",
    "wrong-size",
    "swapped-axes",
    "wrong-rank",
]
_NEAREST_FIRST = get_args(Kind)
_POSSIBLE = ("agrees", "unknown", "doubtful", "name-conflict")
_LONGEST_AXIS = 48


@dataclass(frozen=True)
class Fit:
    kind: Kind
    shape: Written
    array: Shaped
    confirmed: int = 0
    """How many axes are known to be where the shape puts them."""
    recognised: int = 0
    """How many are found in the array at all, which tells that the shape is meant for it."""

    @property
    def is_possible(self) -> bool:
        return self.kind in _POSSIBLE

    @property
    def is_near_miss(self) -> bool:
        """The shape is wrong for this array, and too like it to be meant for another."""
        written, actual = len(self.shape.axes), len(self.array.dims)
        enough = max(2, min(written, actual) // 2 + 1)
        return not self.is_possible and abs(written - actual) <= 1 and self.recognised >= enough

    @property
    def distance(self) -> tuple[int, int]:
        return _NEAREST_FIRST.index(self.kind), -max(self.confirmed, self.recognised)

    @property
    def confirms_order(self) -> bool:
        fixed = [dim for _, dim in aligned(self.shape, self.array.dims)]
        sizes = [dim for dim in fixed if dim.number is None or self.array.measured]
        return self.confirmed >= len(fixed) - 1 and (not self.array.measured or len(set(sizes)) == len(sizes))


def fit(shape: Written, array: Shaped, names: AxisNames, line: int) -> Fit:
    fixed = sum(not axis.many for axis in shape.axes)
    if array.open:
        return _fit_open(shape, array, names, line)
    if shape.fixed_rank and fixed != len(array.dims):
        without_units = sum(axis.expression != "1" for axis in shape.axes) == sum(dim != ONE for dim in array.dims)
        kind: Kind = "unit-axes" if without_units and (len(array.dims) > fixed or not array.dims) else "wrong-rank"
        return Fit(kind, shape, array, recognised=_in_order(shape, array, names, line))
    if fixed > len(array.dims):
        # In `(N, d1, ..., dk)` the names next to the dots may stand for no axis.
        return Fit(
            "unknown" if any("." in a.text or "dots" in a.text for a in shape.axes[1:]) else "wrong-rank", shape, array
        )
    return _fit_axes(shape, array, aligned(shape, array.dims), names, line)


def _places(axis: Axis, dims: Sequence[Dim], names: AxisNames, line: int) -> set[int]:
    """The positions that the axis may be at."""
    readings = names.readings(axis, line)
    return {index for index, dim in enumerate(dims) if dim in readings or names.is_akin(axis, dim, line)}


def _in_order(shape: Written, array: Shaped, names: AxisNames, line: int) -> int:
    """The most axes that can be found in the array, one after the other."""
    longest = [0] * (len(array.dims) + 1)
    for axis in shape.axes:
        for place in sorted(_places(axis, array.dims, names, line), reverse=True):
            longest[place + 1] = max(longest[: place + 1]) + 1
    return max(longest)


def _fit_open(shape: Written, array: Shaped, names: AxisNames, line: int) -> Fit:
    tail = shape.axes[1:]
    if shape.axes and shape.axes[0].many and 0 < len(tail) <= len(array.dims) and not any(a.many for a in tail):
        return _fit_axes(shape, array, aligned(shape, array.dims), names, line)
    return Fit("wrong-rank" if shape.fixed_rank and len(shape.axes) < len(array.dims) else "unknown", shape, array)


def _fit_axes(shape: Written, array: Shaped, pairs: list[tuple[Axis, Dim]], names: AxisNames, line: int) -> Fit:
    readings = [names.readings(axis, line) for axis, _ in pairs]
    dims = [dim for _, dim in pairs]
    right = {i for i, dim in enumerate(dims) if dim in readings[i]}
    doubtful = [i for i, known in enumerate(readings) if known and i not in right]
    # Where each doubtful axis really is. A 1 is everywhere, so it proves nothing.
    moved = {i: j for i in doubtful for j, dim in enumerate(dims) if j not in right and dim in readings[i]}
    moved_names = [i for i in moved if dims[moved[i]] != ONE]
    places = [{i} if i in right else _places(axis, dims, names, line) - right for i, (axis, _) in enumerate(pairs)]
    settled = {i for i, found in enumerate(places) if i in found}
    astray = {i: found - settled for i, found in enumerate(places) if i not in settled and found - settled}
    kind: Kind = "agrees" if shape.fixed_rank or right else "unknown"
    if moved_names and (len(moved) > 1 or not array.measured):
        kind = "swapped-axes" if len(moved) > 1 or _have_traded(astray, pairs) else "wrong-name"
    elif any(_is_miscounted(pairs[i][0], dims[i], readings[i], array) for i in doubtful):
        kind = "wrong-size"
    elif any(all(names.are_apart(meant, dims[i]) for meant in readings[i]) for i in doubtful):
        kind = "wrong-name"
    elif _have_traded(astray, pairs) and not array.measured:
        kind = "swapped-axes"
    elif any(_is_conflict(pairs[i][0], dims[i], array, names, line) for i in doubtful):
        kind = "name-conflict"
    elif astray or any(_is_unlike(pairs[i][0], dims[i], names, line) for i in set(doubtful) - settled):
        kind = "doubtful"
    elif not array.measured and any(re.search(r"\w *[-+] *\w", pairs[i][0].expression) for i in doubtful):
        kind = "unknown"  # Only a run can tell whether a sum is off by one.
    confirmed = right | {i for i in settled if not places[i] - settled and len(places[i]) == 1}
    return Fit(kind, shape, array, len(confirmed), len(settled) + len(astray) * (kind not in _POSSIBLE))


def _is_miscounted(axis: Axis, dim: Dim, readings: list[Dim], array: Shaped) -> bool:
    """A number, or a measured sum of sizes that each have one meaning. Authors round a quotient either way."""
    if not axis.names:
        return dim.number not in (None, 1)
    sizes = {reading.number for reading in readings}
    if not array.measured or len(sizes) != 1:
        return False
    if "/" in axis.expression:
        return abs((sizes.pop() or 0) - (dim.number or 0)) == 1
    return bool(re.search(r"[-+]", axis.expression))


def _have_traded(astray: Mapping[int, set[int]], pairs: list[tuple[Axis, Dim]]) -> bool:
    """Whether the axes that belong elsewhere belong in each other's places. One likeness alone can be chance."""
    if len(astray) > 1:
        return sum(bool(places & astray.keys()) for places in astray.values()) > 1
    # A name that is written on an axis of size 1, and the 1 on an axis that is not.
    return any(pairs[i][0].expression == "1" and pairs[j][0].names for i, places in astray.items() for j in places)


def _is_unlike(axis: Axis, dim: Dim, names: AxisNames, line: int) -> bool:
    return _bears_other_word(axis, dim, names, line) if axis.names else dim == ONE


def _bears_other_word(axis: Axis, dim: Dim, names: AxisNames, line: int) -> bool:
    """Authors let a letter such as `C` follow an axis as it changes, so only two whole words can clash."""
    name, other = axis.name or "", names.name_of(dim, line) or ""
    return min(len(name), len(other)) > 3 and name not in other and other not in name


def _is_conflict(axis: Axis, dim: Dim, array: Shaped, names: AxisNames, line: int) -> bool:
    if not axis.name or dim == ONE:
        return False
    return bool(array.measured) or (names.is_variable(axis.name) and _bears_other_word(axis, dim, names, line))


def expectation(found: Fit, names: AxisNames, line: int) -> str:
    """A condition on the tuple `shape` that the written shape promises and a measured array breaks."""
    axes, dims = found.shape.axes, found.array.dims
    fixed = sum(not axis.many for axis in axes)
    if found.kind not in ("wrong-rank", "unit-axes"):
        for index, axis in enumerate(axes):
            position = index - len(axes) if any(earlier.many for earlier in axes[:index]) else index
            if (readings := names.readings(axis, line)) and dims[position] not in readings:
                return f"shape[{position}] == {readings[-1].number}"
    return f"len(shape) {'==' if found.shape.fixed_rank else '>='} {fixed}"


def corrected(found: Fit, names: AxisNames, line: int) -> tuple[str, bool]:
    """The array's shape in the author's notation and words, and whether it can stand in for the written one."""
    shape, array, unused = found.shape, found.array, list(found.shape.axes)
    tight = any(axis.names[1:] and " " not in axis.text for axis in shape.axes) or " " not in shape.text
    unread = [axis for axis in shape.axes if not axis.many and not names.readings(axis, line)]
    texts: list[str | None] = []
    for index, dim in enumerate(array.dims):
        own = next((axis for axis in [*unused, *shape.axes] if dim in names.readings(axis, line)), None)
        unused = [axis for axis in unused if axis is not own]
        if not own and len(shape.axes) == len(array.dims) and shape.axes[index] in unread:
            own = shape.axes[index]
            unread.remove(own)
        texts.append(own.text if own else _spelled(dim, array, names, line, tight=tight))
    if texts.count(None) == len(unread) == 1 and len(shape.axes) == len(texts) and found.kind != "name-conflict":
        texts[texts.index(None)] = unread[0].text
    axes = ["..."] * array.open + [text or str(dim.number or "?") for text, dim in zip(texts, array.dims, strict=True)]
    if set(axes) == {"?"}:
        return counted_axes(len(axes)), False
    rewritten = shape.rewritten(axes)
    return rewritten or f"({', '.join(axes)})", bool(rewritten and all(texts) and shape.fixed_rank and not array.open)


def counted_axes(rank: int) -> str:
    return f"{rank} ax{'i' if rank == 1 else 'e'}s"


def _spelled(dim: Dim, array: Shaped, names: AxisNames, line: int, *, tight: bool) -> str | None:
    if array.measured and dim != ONE:
        return names.name_of(dim, line)
    text = dim.spelled(lambda part: names.name_of(part, line))
    return None if not text or len(text) > _LONGEST_AXIS else text.replace(" ", "") if tight else text
