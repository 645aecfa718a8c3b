"""Other elements in the arrays whose values were arbitrary."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from reviewbot.worker.inputs.case import Case, Standing
from reviewbot.worker.inputs.values import RANGES, Array, elements_of, map_arrays, redrawn

_MOST_ELEMENTS = 400


def vary(case: Case) -> Iterator[Case]:
    others = redrawn(case.sample, 1)
    candidates = [
        ("on other values", Standing.ALLOWED, others),
        ("on large values", Standing.GUESSED, map_arrays(others, _widened)),
        ("on values like the constants in its code", Standing.GUESSED, map_arrays(others, partial(_with, case=case))),
    ]
    if case.inputs.namespace.target.leads.changed and case.size <= _MOST_ELEMENTS:  # Only base can vouch for these.
        zeros = map_arrays(case.arguments, _zeroed)
        bright = map_arrays({name: value for name, value in case.arguments.items() if _is_image(case, name)}, _bright)
        candidates.append(("on zeros", Standing.UNUSUAL, case.sample | zeros))
        candidates.append(("on pixels up to 255", Standing.UNUSUAL, case.sample | bright))
    seen = [case.sample]
    for words, standing, sample in candidates:
        if sample not in seen:
            seen.append(sample)
            yield case.varying(words, standing, sample=sample)


def _widened(array: Array) -> Array:
    return replace(array, fill="wide") if array.is_float and array.fill == "normal" and array.data is None else array


def _zeroed(array: Array) -> Array:
    return replace(array, data=(0.0,) * math.prod(array.shape), is_structured=True) if array.is_float else array


def _is_image(case: Case, name: str) -> bool:
    entry = case.inputs.api.sections.parameter(name) if case.inputs.api else None
    return bool(re.search(r"(?i)\bim(?:g|age)", f"{name} {entry.description if entry else ''}"))


def _bright(array: Array) -> Array:
    if array.dtype not in ("uint8", "int32", "int64") or 0 in array.shape:
        return array
    return replace(array, data=(*elements_of(array)[:-1], 255), is_structured=True)


def _with(array: Array, case: Case) -> Array:
    if not array.is_float or array.data is not None or array.fill not in RANGES or case.size > _MOST_ELEMENTS:
        return array
    low, high = RANGES[array.fill]
    constants = [number for number in case.inputs.namespace.target.leads.constants if low <= number <= high]
    elements = elements_of(array)
    return (
        replace(array, data=tuple([*constants, *elements[len(constants) :]][: len(elements)])) if constants else array
    )
