"""Other sizes and ranks. Sizes that are equal in the case stay equal, since they may have to be."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import partial

from reviewbot.worker.inputs.case import Case, Standing
from reviewbot.worker.inputs.hints import Hint
from reviewbot.worker.inputs.likeness import resized, with_axis, without_axis
from reviewbot.worker.inputs.values import Array, Literal, Sample, arrays_in, map_arrays
from reviewbot.worker.oracle.shrink import fits

_MOST_ELEMENTS = 200_000
_WIDTH = re.compile(r"(?:dim|features|channels|hidden_size|normalized_shape)(?:_\d)?$")
_OPEN_SHAPE = re.compile(r"`\([A-Z](?:, ?[A-Z])*, ?\.\.\.?\)`")


def vary(case: Case) -> Iterator[Case]:
    arrays = arrays_in(case.arguments) or case.arrays
    main = max(arrays, key=lambda array: len(array.shape), default=None)
    seen = [case.sample]
    for words, standing, sample in _changes(case, main) if main and main.shape else ():
        changed = case.varying(words, standing, is_visible=True, sample=sample)
        if sample not in seen and changed.size <= max(_MOST_ELEMENTS, case.size) and _is_as_documented(changed):
            seen.append(sample)
            yield changed


def told_apart(case: Case) -> Case | None:
    """With another size for each documented axis that has that of an earlier one."""
    name = max(case.arguments, key=lambda each: len(getattr(case.sample[each], "shape", ())), default="")
    changed, main = case, case.sample.get(name)
    if not isinstance(main, Array) or main.is_structured:
        return None
    named = case.inputs.variables[name].axes(len(main.shape))
    for axis, dim in enumerate(named):
        main = changed.sample[name]
        assert isinstance(main, Array)
        if not dim.isdigit() and dim not in named[:axis] and main.shape[axis] in {*main.shape[:axis]} - {1}:
            changed = changed.having(on_axis(changed, main, axis, max(main.shape) + 1))
    words = "with sizes that differ"
    return (
        case.varying(words, Standing.ALLOWED, is_visible=True, sample=changed.sample) if changed is not case else None
    )


def _changes(case: Case, main: Array) -> Iterator[tuple[str, Standing, Sample]]:
    rank, batch = len(main.shape), main.shape[0]
    hint = _hint_of(case, main)
    named = hint.axes(rank)
    on_batch = partial(on_axis, case, main, 0)
    if rank > 1:
        standing = Standing.ALLOWED if named else Standing.GUESSED
        yield (
            ("on a batch of several", standing, on_batch(3))
            if batch == 1
            else ("on a batch of one", standing, on_batch(1))
        )
    for axis in reversed(range(rank)):
        size, name = main.shape[axis], f"`{named[axis]}`" if named else f"axis {axis}"
        # Nothing shows which axes of a matrix or a box are part of its structure.
        is_fixed = (main.is_structured and not named) or _is_a_width(case, size)
        standing = Standing.EDGE if axis and is_fixed else Standing.GUESSED
        yield f"with a longer {name}", standing, on_axis(case, main, axis, size + 1)
        if size > 1 and axis:
            yield f"with {name} twice as long", standing, on_axis(case, main, axis, size * 2)
        if Literal(str(size)) in case.sample.values() and size > 1:
            yield f"with a larger size for {name}", standing, with_width(case, main, axis, size + 1)
    yield from _ranks(case, main, hint)
    if rank > 1:
        yield "on an empty batch", Standing.UNUSUAL, on_batch(0)


def _is_a_width(case: Case, size: int) -> bool:
    """Whether the object was built for this size. It may still happen to take others."""
    given = (name for name in case.inputs.settings if size > 1 and case.sample.get(name) == Literal(str(size)))
    return any(_WIDTH.search(name) for name in given)


def with_width(case: Case, main: Array, axis: int, size: int) -> Sample:
    """The arguments that gave the axis its size, such as a layer's width, follow it."""
    old = Literal(str(main.shape[axis]))
    tied = {name: Literal(str(size)) if value == old else value for name, value in case.sample.items()}
    return on_axis(case.having(tied), main, axis, size)


def on_axis(case: Case, main: Array, axis: int, size: int) -> Sample:
    """An axis is shared by the arrays that have its size at the same place from either end, or only once."""
    old, from_end = main.shape[axis], axis - len(main.shape)

    def changed(array: Array) -> Array:
        places = [index for index, each in enumerate(array.shape) if each == old]
        ends = [axis, len(array.shape) + from_end][:: 1 if axis < 2 else -1]
        only = places if len(places) == main.shape.count(old) == 1 and old > 1 else []
        index = next((index for index in [*ends[: 1 if old == 1 or axis == 0 else 2], *only] if index in places), None)
        return array if index is None else resized(array, (*array.shape[:index], size, *array.shape[index + 1 :]))

    named = _hint_of(case, main).axes(len(main.shape))
    apart = {name: case.sample[name] for name in case.sample if named and _lacks_axis(case, name, named[axis])}
    return map_arrays(case.sample, changed) | apart


def _hint_of(case: Case, array: Array) -> Hint:
    return next((case.inputs.variables[name] for name, value in case.sample.items() if value is array), Hint())


def _lacks_axis(case: Case, name: str, dim: str) -> bool:
    """Its documented axes are all others, so it has that size only by chance."""
    shapes = case.inputs.variables[name].shapes
    return bool(shapes) and not any(
        each == "*" or dim.lower()[0] == each.lower()[0] for dims in shapes for each in dims
    )


def is_open_ended(case: Case, hint: Hint) -> bool:
    """Whether the docs give a shape such as ``(B, ...)``."""
    if hint.shapes or hint.ranks:
        return any(dims[-1] == "*" and len(dims) > 1 for dims in hint.shapes)
    return case.inputs.api is not None and bool(_OPEN_SHAPE.search(case.inputs.api.doc))


def _ranks(case: Case, main: Array, hint: Hint) -> Iterator[tuple[str, Standing, Sample]]:
    is_documented = bool(hint.shapes or hint.ranks)
    trailing = is_open_ended(case, hint)
    standing = Standing.ALLOWED if is_documented or trailing else Standing.UNUSUAL

    def grown(array: Array, size: int) -> Array:
        return with_axis(array, len(array.shape) if trailing else 0, size)

    once = _of_batched(case, main, partial(grown, size=2))
    yield "with one more dimension", standing, once
    if len(main.shape) == 1:
        yield "with two more dimensions", standing, map_arrays(once, lambda a: grown(a, 3) if len(a.shape) == 2 else a)
    elif is_documented:
        yield "without its first dimension", standing, with_rank(case, main, len(main.shape) - 1)


def with_rank(case: Case, main: Array, rank: int) -> Sample:
    def changed(array: Array) -> Array:
        for _ in range(abs(rank - len(main.shape))):
            array = (
                with_axis(array, 0, 2) if rank > len(main.shape) else without_axis(array, 0) if array.shape else array
            )
        return array

    return _of_batched(case, main, changed)


def _of_batched(case: Case, main: Array, change: Callable[[Array], Array]) -> Sample:
    passed = {name: value for name, value in case.sample.items() if name not in case.inputs.settings}
    return {**case.sample, **map_arrays(passed, lambda a: change(a) if a.shape[:1] == main.shape[:1] else a)}


def _is_as_documented(case: Case) -> bool:
    """Docs that the control itself contradicts were misread."""
    assert case.control
    for name, value in case.sample.items():
        before, hint = case.control.sample[name], case.inputs.variables[name]
        if isinstance(value, Array) and isinstance(before, Array) and value.shape != before.shape:
            is_known = fits(before.shape, hint)
            if not fits(value.shape, hint) if is_known else len(value.shape) != len(before.shape):
                return False
    return True
