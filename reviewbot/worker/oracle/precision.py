"""How far a result that is rounded in another way, on a GPU or by a kernel, may be from the float64 one."""

from __future__ import annotations

import math
from collections.abc import Iterable

from reviewbot.worker.oracle.compare import Numbers, difference, is_finite, scale_of

_LEAST_ERRORS = {"float16": 0.05, "bfloat16": 0.25, "tf32": 1e-2}
_LEAST_ERROR = 1e-3
"""Relative to the largest element."""
_TIMES_THE_USUAL = 16


def error_of(result: Numbers, truth: Numbers) -> float:
    """The largest distance between two elements."""
    found = difference(result, truth)
    if not (found and found.kind == "values"):
        return 0
    if found.extreme or not is_finite(result):
        return math.inf
    return found.gap * max(scale_of(result.values), scale_of(truth.values))


def least_error(truth: Numbers, formats: Iterable[str]) -> float:
    """What the coarsest of the formats that took part may always cost."""
    coarsest = max((_LEAST_ERRORS.get(each, _LEAST_ERROR) for each in formats), default=_LEAST_ERROR)
    return coarsest * (scale_of(truth.values, least=0) or 1)


def allowed_error(truth: Numbers, usual: Numbers, formats: Iterable[str]) -> float:
    """`usual` is what the trusted code gives in the same formats."""
    return max(least_error(truth, formats), _TIMES_THE_USUAL * error_of(usual, truth))
