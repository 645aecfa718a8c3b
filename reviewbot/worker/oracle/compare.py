"""Snapshots of results, and the first property in which two of them differ."""

from __future__ import annotations

import cmath
import enum
import inspect
import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from reviewbot.worker.libraries import LIBRARIES, Shape, is_module, library_of

RTOL, ATOL = 1e-4, 1e-5
_COARSER = {"float16": (1e-2, 1e-2), "bfloat16": (5e-2, 5e-2)}
_MOST_LISTED = 2048
"""Up to this many elements, Python's own numbers are quicker than arrays."""
_HUGE = 1e10
_CHUNK = 2**20
_MOST_SUSPECTS = 256
_MOST_ITEMS = 200
_DEEPEST = 4


@dataclass(frozen=True, eq=False)
class Bulk(Sequence[Any]):
    """The elements of a large array, as a flat array of its own library."""

    flat: Any

    def __len__(self) -> int:
        return len(self.flat)

    def __getitem__(self, index: Any) -> Any:
        return self.flat[index].tolist()

    def __iter__(self) -> Iterator[Any]:
        return itertools.chain.from_iterable(chunk.tolist() for chunk in self.chunks())

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Bulk) or len(self) != len(other):
            return False
        return all(((a == b) | ((a != a) & (b != b))).all() for a, b in self.beside(other))

    def chunks(self) -> Iterator[Any]:
        """So that the temporaries of a comparison stay small."""
        return (self.flat[start : start + _CHUNK] for start in range(0, len(self), _CHUNK))

    def beside(self, other: Bulk) -> Iterator[tuple[Any, Any]]:
        for a, b in zip(self.chunks(), other.chunks(), strict=True):
            yield (a, b) if type(a) is type(b) else (a.__array__(), b.__array__())


@dataclass(frozen=True)
class Numbers:
    """An array, or a Python number, which has neither dtype nor library."""

    shape: Shape
    values: Sequence[Any]
    dtype: str | None = None
    library: str | None = None


@dataclass(frozen=True)
class Group:
    """A sequence, mapping or object. Each key is a template that reaches the child from source for the group."""

    kind: str
    children: Mapping[str, Snapshot]

    @property
    def is_object(self) -> bool:
        return self.kind not in ("sequence", "mapping", "sparse")


@dataclass(frozen=True)
class Atom:
    text: str
    comparable: bool = True


Snapshot = Numbers | Group | Atom


@dataclass(frozen=True)
class Difference:
    kind: str
    """`structure`, `shape`, `values` or `dtype`; `incomparable` if nothing can be said."""
    path: str
    """A template that reaches the differing part from source for the whole."""
    left: Snapshot
    right: Snapshot
    gap: float = 0.0
    """The largest difference of values, relative to their scale."""
    extreme: bool = False
    """It shows only in elements that are NaN, infinite or on the verge of overflow."""
    right_path: str = ""
    places: tuple[int, ...] = ()
    """The flat indices of the elements that differ, the furthest apart first. Of a large array, only some."""

    @property
    def index(self) -> int:
        return self.places[0] if self.places else 0


def snapshot(value: Any, depth: int = 0) -> Snapshot:
    if library := library_of(value):
        try:
            is_small = math.prod(value.shape) <= _MOST_LISTED or hasattr(value, "mask") or value.dtype == object
            values = library.elements(value) if is_small else Bulk(library.flat(value))
            return Numbers(tuple(map(int, value.shape)), values, library.dtype_of(value), library.name)
        except MemoryError:
            raise
        except Exception:
            return Atom(type(value).__name__, comparable=False)
    if isinstance(value, bool | int | float | complex):
        return Numbers((), [value])
    if (
        value is None
        or isinstance(value, str | bytes | slice | enum.Enum | type)
        or type(value).__name__.lower().endswith(("dtype", "device"))
    ):
        return Atom(repr(value))
    if isinstance(value, set | frozenset):
        return Atom(repr(sorted(value, key=repr)))
    if depth < _DEEPEST and (children := _children(value)):
        return Group(
            children[0], {key: snapshot(child, depth + 1) for key, child in itertools.islice(children[1], _MOST_ITEMS)}
        )
    return Atom(type(value).__name__, comparable=False)


def _children(value: Any) -> tuple[str, Iterator[tuple[str, Any]]] | None:
    if isinstance(value, list | tuple | range):
        return "sequence", ((f"{{}}[{index}]", item) for index, item in enumerate(value))
    if isinstance(value, Mapping) and all(isinstance(key, str | int) and "{" not in str(key) for key in value):
        return "mapping", ((f"{{}}[{key!r}]", item) for key, item in value.items())
    if callable(getattr(value, "toarray", None)):
        return "sparse", iter([("{}.toarray()", value.toarray())])
    if is_module(value) and (saved := value.state_dict()):
        return type(value).__name__, iter([("{}.state_dict()", saved)])
    if inspect.isgenerator(value):
        return "sequence", ((f"list({{}})[{index}]", item) for index, item in enumerate(value))
    if inspect.isroutine(value) or inspect.ismodule(value) or isinstance(value, Iterator):
        return None
    slots = [name for cls in type(value).__mro__ for name in getattr(cls, "__slots__", ()) if not name.startswith("__")]
    state = {**getattr(value, "__dict__", {}), **{name: getattr(value, name, None) for name in slots}}
    return (type(value).__name__, ((f"{{}}.{name}", item) for name, item in state.items())) if state else None


def leaves(result: Snapshot) -> Iterator[Numbers | Atom]:
    if isinstance(result, Group):
        for child in result.children.values():
            yield from leaves(child)
    else:
        yield result


def is_informative(result: Snapshot) -> bool:
    """Whether agreement on this result says anything: two NaNs or two Nones agree for any pair of ops."""
    for leaf in leaves(result):
        if isinstance(leaf, Atom):
            if leaf.comparable and leaf.text != "None":
                return True
        elif any(not isinstance(value, float) or math.isfinite(value) for value in leaf.values):
            return True
    return False


def is_finite(result: Snapshot) -> bool:
    for values in (leaf.values for leaf in leaves(result) if isinstance(leaf, Numbers)):
        parts = (chunk - chunk for chunk in values.chunks()) if isinstance(values, Bulk) else ()
        small = () if isinstance(values, Bulk) else (value for value in values if isinstance(value, float | complex))
        if not all(map(cmath.isfinite, small)) or not all((part == 0).all() for part in parts):
            return False
    return True


def is_all_nan(result: Snapshot | None) -> bool:
    return isinstance(result, Numbers) and bool(result.library and result.values) and all(x != x for x in result.values)


def is_unchanged(before: Snapshot, after: Snapshot) -> bool:
    if isinstance(before, Group) and isinstance(after, Group) and before.is_object and after.kind == before.kind:
        # An object may gain attributes when it is only read: they are caches.
        return all(
            key in after.children and is_unchanged(old, after.children[key]) for key, old in before.children.items()
        )
    return before == after or (
        not any(isinstance(getattr(leaf, "values", None), Bulk) for leaf in leaves(before))
        and repr(before) == repr(after)
    )


def tolerance(*sides: Snapshot) -> tuple[float, float]:
    """Relative, and absolute for results of size 1."""
    return max(_COARSER.get(getattr(side, "dtype", None) or "", (RTOL, ATOL)) for side in sides)


def difference(left: Snapshot, right: Snapshot, *, values: bool = True) -> Difference | None:
    """The weightiest difference. Dtypes count only within one library."""
    order = ["structure", "shape", "values", "dtype", "incomparable"]
    return min(
        _differences(left, right, "{}", "{}", values), key=lambda d: (d.extreme, order.index(d.kind)), default=None
    )


def _differences(left: Snapshot, right: Snapshot, path: str, right_path: str, values: bool) -> Iterator[Difference]:
    def found(kind: str, gap: float = 0.0, extreme: bool = False, places: tuple[int, ...] = ()) -> Difference:
        return Difference(kind, path, left, right, gap, extreme, right_path, places)

    if isinstance(left, Numbers) != isinstance(right, Numbers):
        (left, inner), (right, right_inner) = _as_numbers(left), _as_numbers(right)
        path, right_path = inner.format(path), right_inner.format(right_path)
    if isinstance(left, Numbers) and isinstance(right, Numbers):
        if left.shape != right.shape:
            yield found("shape")
        elif values and left.values != right.values and (gaps := _gaps(left, right)):
            finite = [gap for gap in gaps.values() if math.isfinite(gap)]
            places = sorted(gaps, key=lambda index: -gaps[index] if math.isfinite(gaps[index]) else 0)
            yield found("values", max(finite, default=math.inf), not finite, tuple(places))
        elif left.library == right.library and left.dtype != right.dtype:
            yield found("dtype")
    elif isinstance(left, Group) and isinstance(right, Group) and left.kind == right.kind:
        builtin = left.kind in ("sequence", "mapping")
        if builtin and left.children.keys() != right.children.keys():
            yield found("structure")
        for key in (key for key in left.children if key in right.children):
            for inner_difference in _differences(
                left.children[key], right.children[key], key.format(path), key.format(right_path), values
            ):
                # An object's caches and callbacks come and go without changing what it is.
                if builtin or inner_difference.kind not in ("structure", "incomparable"):
                    yield inner_difference
    elif all(map(_is_plain, (left, right))):
        if left != right:
            yield found("structure")
    else:
        yield found("incomparable")


def _is_plain(result: Snapshot) -> bool:
    return result.kind in ("sequence", "mapping") if isinstance(result, Group) else getattr(result, "comparable", True)


def _as_numbers(result: Snapshot) -> tuple[Snapshot, str]:
    """A list of numbers as an array, and a wrapper as the one array that it holds."""
    if not isinstance(result, Group):
        return result, "{}"
    parts = {key: child for key, child in result.children.items() if isinstance(child, Numbers)}
    if result.kind == "sequence":
        if parts and len(parts) == len(result.children) and all(part.shape == () for part in parts.values()):
            return Numbers((len(parts),), [part.values[0] for part in parts.values()]), "{}"
        return result, "{}"
    arrays = [(part, key) for key, part in parts.items() if part.library]
    return arrays[0] if len(arrays) == 1 and result.kind != "mapping" else (result, "{}")


def _gaps(left: Numbers, right: Numbers) -> dict[int, float]:
    """The relative gap of each pair beyond tolerance, by index; infinite for a pair with an extreme element."""
    (rtol, atol), gaps = tolerance(left, right), {}
    if isinstance(left.values, Bulk) and isinstance(right.values, Bulk):
        scale = max(scale_of(left.values), scale_of(right.values))
        is_whole = type(left.values[0]) is type(right.values[0]) is int
        suspects = _suspects(left.values, right.values, *((0, 0) if is_whole else (rtol, atol * scale)))
        pairs = [(index, left.values[index], right.values[index]) for index in suspects]
    else:
        pairs = list(zip(itertools.count(), left.values, right.values))
        if not all(isinstance(a, int | float | complex) and isinstance(b, int | float | complex) for _, a, b in pairs):
            return {0: 1.0}
        scale = max(scale_of(left.values), scale_of(right.values))
    for index, a, b in pairs:
        if a == b or (cmath.isnan(a) and not cmath.isfinite(b)) or (cmath.isnan(b) and not cmath.isfinite(a)):
            continue  # Whether infinities cancel to NaN depends on the order of operations.
        if not (cmath.isfinite(a) and cmath.isfinite(b)) or max(abs(a), abs(b)) > _HUGE:
            if not cmath.isclose(a, b, rel_tol=rtol):
                gaps[index] = math.inf
        elif not _is_close(a, b, rtol, atol * scale) or type(a) is type(b) is int:
            gaps[index] = abs(a - b) / scale
    return gaps


def _is_close(a: Any, b: Any, rtol: float, atol: float) -> Any:
    """For numbers and for arrays."""
    return abs(a - b) <= atol + rtol * abs(b)


def _suspects(left: Bulk, right: Bulk, rtol: float, atol: float) -> Iterator[int]:
    for number, (a, b) in enumerate(left.beside(right)):
        finite = (a - a == 0) & (b - b == 0)
        for differing in (finite & ~_is_close(a, b, rtol, atol), ~finite & (a != b) & ((a == a) | (b == b))):
            places = differing.nonzero()
            indices = (places[0] if isinstance(places, tuple) else places.reshape(-1))[:_MOST_SUSPECTS].tolist()
            yield from (number * _CHUNK + index for index in indices)
        yield number * _CHUNK + int(abs(a - b).argmax())


def scale_of(values: Sequence[Any], least: float = 1) -> float:
    if isinstance(values, Bulk):
        sizes = (abs(chunk) for chunk in values.chunks())
        return max([least, *(float(usual.max()) for size in sizes if len(usual := size[size <= _HUGE]))])
    return float(max([least, *(abs(value) for value in values if cmath.isfinite(value) and abs(value) <= _HUGE)]))


def assertion(found: Difference, left_name: str, right_name: str) -> str:
    """A statement that fails because of this difference."""
    left, right = found.path.format(left_name), found.right_path.format(right_name)
    if not (isinstance(found.left, Numbers) and isinstance(found.right, Numbers)):
        if isinstance(found.left, Group) and isinstance(found.right, Group) and found.left.kind == found.right.kind:
            measure = "len" if found.left.kind == "sequence" else "set"
            return f"assert {measure}({left}) == {measure}({right})"
        return f"assert type({left}) is type({right}) and {left} == {right}"
    if found.kind == "dtype":
        return f"assert {left}.dtype == {right}.dtype, ({left}.dtype, {right}.dtype)"
    libraries = {found.left.library, found.right.library}
    library = next((library for name, library in LIBRARIES.items() if name in libraries), LIBRARIES["numpy"])
    whole = all(type(value) is int for value in [*found.left.values[:8], *found.right.values[:8]])
    rtol, atol = (0, 0) if whole else tolerance(found.left, found.right)
    if libraries == {None} and found.left.shape == found.right.shape == ():
        return f"assert abs({left} - {right}) <= {atol} + {rtol} * abs({right}), ({left}, {right})"
    sides = [
        name if side.library == library.name else library.as_array(name)
        for name, side in ((left, found.left), (right, found.right))
    ]
    if found.kind == "shape":
        return f"assert {sides[0]}.shape == {sides[1]}.shape, ({sides[0]}.shape, {sides[1]}.shape)"
    return library.assert_close(
        sides[0], sides[1], rtol, atol, same_dtype=found.left.dtype == found.right.dtype is not None
    )


def describe(result: Snapshot, aspect: str = "values", index: int = 0) -> str:
    """Of a long array, the elements from about `index` on."""
    if isinstance(result, Atom):
        return result.text[:80]
    if isinstance(result, Group):
        shown = ", ".join(describe(child) for child in itertools.islice(result.children.values(), 3))
        return f"{result.kind} of {len(result.children)}: {shown}"[:200]
    if aspect == "shape":
        return f"shape {result.shape}"
    start, count = (index, 4) if index >= 8 else (0, 8)
    elements = [f"{v:.6g}" if isinstance(v, float | complex) else repr(v) for v in result.values[start : start + count]]
    text = "..., " * bool(start) + ", ".join(elements) + ", ..." * (len(result.values) > start + count)
    text = f"[{text}]" if result.shape else text
    return text + f" of shape {result.shape}" * (len(result.shape) > 1) + f" as {result.dtype}" * (aspect == "dtype")


def where(found: Difference) -> str:
    """Which part of an array differs, as words to follow "other values"."""
    if not isinstance(found.left, Numbers) or found.kind != "values":
        return ""
    shape, count = found.left.shape, len(found.left.values)
    if isinstance(found.left.values, Bulk):
        return f", as at {[found.index // math.prod(shape[axis + 1 :]) % size for axis, size in enumerate(shape)]}"
    by = _largest_distance(found)
    for axis, size in enumerate(shape):
        indices = {place // math.prod(shape[axis + 1 :]) % size for place in found.places}
        if size > 1 and len(indices) == 1 and count > size:
            return f", only {_slice_named(axis - len(shape), min(indices), size, len(shape))}{by}"
    return f" in {len(found.places)} of {count} elements{by}" if len(found.places) < count else by


def _slice_named(from_end: int, index: int, size: int, rank: int) -> str:
    end = "first" if index == 0 else "last" if index == size - 1 else ""
    line = {-1: "column", -2: "row"}.get(from_end)
    if line:
        return f"in the {end} {line}" if end else f"in {line} {index}"
    return f"at index {index} of axis {rank + from_end}"


def _largest_distance(found: Difference) -> str:
    left, right = (getattr(side, "values", ()) for side in (found.left, found.right))
    distances = [abs(left[place] - right[place]) for place in found.places if len(left) == len(right) > 1]
    return f", by up to {max(distances):.3g}" if distances and all(map(math.isfinite, distances)) else ""
