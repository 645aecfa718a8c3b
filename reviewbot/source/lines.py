"""Sets of line numbers."""

from __future__ import annotations

import sys
from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Lines:
    """Sorted, disjoint, inclusive ranges."""

    ranges: tuple[tuple[int, int], ...] = ()

    @classmethod
    def of(cls, ranges: Iterable[tuple[int, int]]) -> Lines:
        merged: list[tuple[int, int]] = []
        for first, last in sorted(ranges):
            if merged and first <= merged[-1][1] + 1:
                merged[-1] = (merged[-1][0], max(last, merged[-1][1]))
            else:
                merged.append((first, last))
        return cls(tuple(merged))

    def overlaps(self, first: int, last: int) -> bool:
        index = bisect_right(self.ranges, (last, sys.maxsize))
        return index > 0 and self.ranges[index - 1][1] >= first

    def __contains__(self, line: int) -> bool:
        return self.overlaps(line, line)

    def __or__(self, other: Lines) -> Lines:
        return Lines.of(self.ranges + other.ranges)

    def __bool__(self) -> bool:
        return bool(self.ranges)


EVERY_LINE = Lines(((1, sys.maxsize - 1),))
