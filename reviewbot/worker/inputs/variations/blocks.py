"""Input that breaks kernels: sizes around each block, extreme values, views, half precision and each tuning."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from dataclasses import replace

from reviewbot.worker.inputs.case import Case, Standing
from reviewbot.worker.inputs.likeness import range_of
from reviewbot.worker.inputs.values import Array, arrays_in, map_arrays, with_float_dtype
from reviewbot.worker.inputs.variations import layout
from reviewbot.worker.inputs.variations.sizes import on_axis, with_width
from reviewbot.worker.kernels import aids

_MOST_ELEMENTS = 600_000
_MOST_BLOCKS = 3
_MOST_CONFIGURATIONS = 16
_MOST_PROGRAMS = 24


def vary(case: Case) -> Iterator[Case]:
    namespace = case.inputs.namespace
    reach = namespace.bench.reach
    main = max(arrays_in(case.arguments), key=lambda array: len(array.shape), default=None)
    if not (reach.kernels and main and main.shape) or case.within:
        return
    every = reversed(range(len(main.shape)))
    if not (axes := [axis for axis in every if case.keeps_ties(_grown(case, main, axis, 37).sample)]):
        return
    tails = [t if _is_quick(t := _grown(case, main, axis, 37)) else _grown(case, main, axis, 7) for axis in axes]
    for tail in tails:
        yield tail
        yield from _filled(tail, "negative", "on negative values")
    yield from _filled(tails[0], "huge", "on large values")
    for view in ("sliced", "broadcast") if any(layout.vary(case)) else ():
        viewed = map_arrays(case.arguments, lambda a, view=view: replace(a, view=view))  # type: ignore[misc]
        yield case.varying(f"on {view} input", Standing.UNUSUAL, sample={**case.sample, **viewed})
    blocks = sorted(reach.blocks or [16])
    blocks = sorted({*blocks[:1], *blocks[1 - _MOST_BLOCKS :]})
    sizes = sorted({size for block in blocks for size in (block - 1, block + 1, 2 * block + 3)})
    by_axis = [list(itertools.takewhile(_is_quick, (_grown(case, main, a, size) for size in sizes))) for a in axes]
    yield from (each for turn in itertools.zip_longest(*by_axis) for each in turn if each)
    longest = [each for each in by_axis[0] if each.size <= _MOST_ELEMENTS // 20][-1:]
    for each in [*tails[:1], *longest]:
        half = with_float_dtype(each.sample, "float16")
        yield each.varying("in float16", Standing.GUESSED, sample=half, dtype="float16")
    for index in range(1, min(reach.configurations, _MOST_CONFIGURATIONS)):
        within = f"{namespace.helper(aids.autotuned_to)}({index})"
        for each in [*tails, *longest]:
            yield each.varying(f"with autotune configuration {index}", Standing.ALLOWED, within=within)


def _is_quick(case: Case) -> bool:
    """An axis with a program for each item has no blocks, and the interpreter runs programs one by one."""
    bench = case.inputs.namespace.bench
    if case.size > _MOST_ELEMENTS or not bench.is_interpreted:
        return case.size <= _MOST_ELEMENTS

    def programs(each: Case) -> int:
        before = bench.programs
        with bench.dry():
            each.trial.run(each.inputs.code(each.sample))
        return bench.programs - before

    assert case.control
    return (count := programs(case)) <= _MOST_PROGRAMS or count <= 4 * programs(case.control)


def _grown(case: Case, main: Array, axis: int, size: int) -> Case:
    is_width = main.shape[axis] > 1 and (main.shape[axis] not in main.shape[axis + 1 :])
    resized = (with_width if is_width else on_axis)(case.having(map_arrays(case.sample, _redrawable)), main, axis, size)
    return case.varying(f"with {size} along axis {axis}", Standing.GUESSED, is_visible=True, sample=resized)


def _redrawable(array: Array) -> Array:
    """Repeating its numbers would make ties, and would spoil a distribution."""
    if not (array.is_float and array.data and array.shape):
        return array
    row = array.data[: array.shape[-1]]
    is_log = max(row) <= 0 and abs(sum(map(math.exp, row)) - 1) < 1e-2
    is_simplex = min(row) >= 0 and abs(sum(row) - 1) < 1e-2
    fill = "log-simplex" if is_log else "simplex" if is_simplex else range_of(min(array.data), max(array.data))
    return replace(array, data=None, is_structured=False, fill=fill, digits=3)


def _filled(case: Case, fill: str, words: str) -> Iterator[Case]:
    def changed(array: Array) -> Array:
        return replace(array, fill=fill) if array.is_float and array.fill in ("normal", "wide") else array

    if (others := map_arrays(case.arguments, changed)) != case.arguments:
        yield case.varying(words, Standing.GUESSED, sample={**case.sample, **others})
