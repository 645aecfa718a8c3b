"""Compares one written shape with one array, and words the correction."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, get_args

from reviewbot.shapes.dims import ONE, Dim
from reviewbot.shapes.names import Names, aligned
from reviewbot.shapes.notation import Axis, Written
from reviewbot.shapes.values import Array

Kind = Literal[
    "agrees", "unknown", "name-conflict", "unit-axes", "wrong-name", "wrong-size", "swapped-axes", "wrong-rank"
]
_NEAREST_FIRST = get_args(Kind)
_LONGEST_AXIS = 48


@dataclass(frozen=True)
class Fit:
    kind: Kind
    shape: Written
    array: Array
    confirmed: int = 0
    """How many axes are known to be where the shape puts them."""

    @property
    def is_possible(self) -> bool:
        return self.kind in ("agrees", "unknown", "name-conflict")

    @property
    def distance(self) -> tuple[int, int]:
        return _NEAREST_FIRST.index(self.kind), -self.confirmed

    @property
    def confirms_order(self) -> bool:
        fixed = [dim for _, dim in aligned(self.shape, self.array.dims)]
        sizes = [dim for dim in fixed if dim.number is None or self.array.measured]
        return self.confirmed >= len(fixed) - 1 and (not self.array.measured or len(set(sizes)) == len(sizes))


def fit(shape: Written, array: Array, names: Names, line: int) -> Fit:
    fixed = sum(not axis.many for axis in shape.axes)
    if array.open:
        return _fit_open(shape, array, names, line)
    if shape.fixed_rank and fixed != len(array.dims):
        without_units = sum(axis.expression != "1" for axis in shape.axes) == sum(dim != ONE for dim in array.dims)
        return Fit("unit-axes" if without_units and len(array.dims) > fixed else "wrong-rank", shape, array)
    if fixed > len(array.dims):
        # In `(N, d1, ..., dk)` the names next to the dots may stand for no axis.
        return Fit(
            "unknown" if any("." in a.text or "dots" in a.text for a in shape.axes[1:]) else "wrong-rank", shape, array
        )
    return _fit_axes(shape, array, aligned(shape, array.dims), names, line)


def _fit_open(shape: Written, array: Array, names: Names, line: int) -> Fit:
    tail = shape.axes[1:]
    if shape.axes and shape.axes[0].many and 0 < len(tail) <= len(array.dims) and not any(a.many for a in tail):
        return _fit_axes(shape, array, aligned(shape, array.dims), names, line)
    return Fit("wrong-rank" if shape.fixed_rank and len(shape.axes) < len(array.dims) else "unknown", shape, array)


def _fit_axes(shape: Written, array: Array, pairs: list[tuple[Axis, Dim]], names: Names, line: int) -> Fit:
    readings = [names.readings(axis, line) for axis, _ in pairs]
    dims = [dim for _, dim in pairs]
    right = {i for i, dim in enumerate(dims) if dim in readings[i]}
    doubtful = [i for i, known in enumerate(readings) if known and i not in right]
    # Where each doubtful axis really is. A 1 is everywhere, so it proves nothing.
    moved = {i: j for i in doubtful for j, dim in enumerate(dims) if j not in right and dim in readings[i]}
    moved_names = [i for i in moved if dims[moved[i]] != ONE]
    kind: Kind = "agrees" if shape.fixed_rank or right else "unknown"
    if moved_names and (len(moved) > 1 or not array.measured):
        kind = "swapped-axes" if len(moved) > 1 else "wrong-name"
    elif any(not pairs[i][0].names and dims[i].number not in (None, 1) for i in doubtful):
        kind = "wrong-size"
    elif any(all(names.are_apart(meant, dims[i]) for meant in readings[i]) for i in doubtful):
        kind = "wrong-name"
    elif any(_is_conflict(pairs[i][0], dims[i], array, names, line) for i in doubtful):
        kind = "name-conflict"
    return Fit(kind, shape, array, len(right))


def _is_conflict(axis: Axis, dim: Dim, array: Array, names: Names, line: int) -> bool:
    """Authors let a letter such as `C` follow an axis as it changes, so in the source only two whole words conflict."""
    if not axis.name or dim == ONE or array.measured:
        return bool(axis.name and dim != ONE)
    other = names.name_of(dim, line) or ""
    related = axis.name in other or other in axis.name
    return min(len(axis.name), len(other)) > 3 and not related and names.is_variable(axis.name)


def expectation(found: Fit, names: Names, line: int) -> str:
    """A condition on the tuple `shape` that the written shape promises and a measured array breaks."""
    axes, dims = found.shape.axes, found.array.dims
    fixed = sum(not axis.many for axis in axes)
    if found.kind not in ("wrong-rank", "unit-axes"):
        for index, axis in enumerate(axes):
            position = index - len(axes) if any(earlier.many for earlier in axes[:index]) else index
            if (readings := names.readings(axis, line)) and dims[position] not in readings:
                return f"shape[{position}] == {readings[-1].number}"
    return f"len(shape) {'==' if found.shape.fixed_rank else '>='} {fixed}"


def corrected(found: Fit, names: Names, line: int) -> tuple[str, bool]:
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
    rewritten = shape.rewritten(axes)
    return rewritten or f"({', '.join(axes)})", bool(rewritten and all(texts) and shape.fixed_rank and not array.open)


def _spelled(dim: Dim, array: Array, names: Names, line: int, *, tight: bool) -> str | None:
    if array.measured and dim != ONE:
        return names.name_of(dim, line)
    text = dim.spelled(lambda part: names.name_of(part, line))
    return None if not text or len(text) > _LONGEST_AXIS else text.replace(" ", "") if tight else text
