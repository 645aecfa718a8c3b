"""Varies the best of some cases, and goes further where a variation opens a branch."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import replace

from reviewbot.protocol.comparisons import Variation
from reviewbot.worker.inputs.case import Case
from reviewbot.worker.inputs.exploration import Exploration, Tried
from reviewbot.worker.inputs.variations import sizes, varied

_MOST_SEEDS = 3
_MOST_VARIATIONS, _MOST_PAIRS = 48, 24
"""Of the first seed. Later ones get half as many."""
_MOST_CASES = 200


def grow(found: Exploration, seeds: list[Tried]) -> None:
    """Each seed's options, sizes and so on in turn, and then pairs of an option and something else."""
    for seed in _best(found, seeds):
        kinds = [kind for kind in Variation if kind is not Variation.BLOCKS] if seed.lines else [Variation.OPTIONS]
        share = 2 if any(each.case.varied and each.is_good for each in found.tried) else 1
        seed = _with_sizes_apart(found, seed)
        by_kind = itertools.zip_longest(*(varied(seed.case, kind) for kind in kinds))
        singles = _try_all(found, (case for turn in by_kind for case in turn if case), _MOST_VARIATIONS // share)
        options = [each for each in singles if each.case.option and (each.is_good or each.lines)]
        options.sort(key=lambda each: each.lines <= seed.lines)
        pairs = (_paired(found, each, seed) for each in options)
        turns = itertools.zip_longest(*pairs)
        _try_all(found, (case for turn in turns for case in turn if case), _MOST_PAIRS // share)
        _try_all(found, varied(seed.case, Variation.BLOCKS), _MOST_VARIATIONS // share)


def _with_sizes_apart(found: Exploration, seed: Tried) -> Tried:
    """Sizes that are equal by chance hide an axis that is taken for another."""
    case = sizes.told_apart(seed.case) if seed.is_good else None
    tried = found.attempt(case) if case else seed
    return tried if tried is not seed and tried.is_good and tried.lines == seed.lines and found.keep(tried) else seed


def _paired(found: Exploration, option: Tried, seed: Tried) -> Iterator[Case]:
    """A branch that only this option opens gets every variation; any other just another size."""
    opens_branch, failure = not option.lines <= seed.lines, option.failure
    if option.is_good and found.callee.namespace.bench.reach.kernels:  # A branch inside a kernel is not seen.
        return itertools.islice(varied(option.case, Variation.BLOCKS), 1)
    if failure and failure.cause == "refusal":  # It may ask for a companion.
        others = varied(replace(option.case, option=""), Variation.OPTIONS)
        return (case for case in others if case.option != option.case.option and case.option in failure.message)
    kinds = [Variation.SIZES, Variation.DTYPES, Variation.OPTIONS] if opens_branch else [Variation.SIZES]
    turns = itertools.zip_longest(*(varied(replace(option.case, option=""), kind) for kind in kinds))
    cases = (case for turn in turns for case in turn if case and case.option != option.case.option)
    ranks = (case for case in varied(option.case, Variation.SIZES) if opens_branch and _rank(case) > _rank(option.case))
    return itertools.chain(itertools.islice(ranks, 1), itertools.islice(cases, None if opens_branch else 2))


def _best(found: Exploration, seeds: list[Tried]) -> list[Tried]:
    """Those that run new lines or go through another callable, small and rich ones first."""
    usable = [s for s in seeds if not s.is_heavy and (s.lines or not (s.failure or found.working))]
    usable.sort(
        key=lambda s: (
            bool(s.failure),
            not s.lines,
            s.case.inputs.is_internal,
            -s.case.standing,
            -_richness(s.case),
        )
    )
    chosen: dict[object, Tried] = {}
    for seed in usable:
        inputs = seed.case.inputs
        chosen.setdefault((seed.lines, inputs.api and inputs.api.name, inputs.owner), seed)
    return list(chosen.values())[: max(_MOST_SEEDS // found.leads.haste, 1)]


def _try_all(found: Exploration, cases: Iterable[Case], most: int) -> list[Tried]:
    tied = (case for case in cases if not case.control or case.control.keeps_ties(case.sample))
    new = (case for case in tied if case.key not in found.keys)
    affordable = itertools.takewhile(
        lambda _: not found.allowance.is_spent(),
        itertools.islice(new, max(min(most, _MOST_CASES // min(found.leads.haste, 4) - len(found.tried)), 0)),
    )
    return [tried for case in affordable if found.keep(tried := found.attempt(case))]


def _rank(case: Case) -> int:
    return max((len(array.shape) for array in case.arrays), default=0)


def _richness(case: Case) -> int:
    """Whether it makes a call on its object, and how many different sizes it has."""
    is_used = bool(case.inputs.call and not case.inputs.call.is_property)
    return 10 * is_used + len({size for array in case.arrays for size in array.shape if size > 1})
