"""Splits a review between machines, so that the shards' findings together are those of one run."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from reviewbot.registry import Check
from reviewbot.subject import Subject

_TIMES_A_CALLER = 5


class Shard:
    """Files are dealt out by their changed definitions. A check that looks at all files at once goes to one shard."""

    def __init__(self, shard: tuple[int, int], subjects: Sequence[Subject], checks: Sequence[Check]) -> None:
        index, count = shard
        loads, paths = [0] * count, set()
        for subject in sorted(subjects, key=lambda each: (-_weight(each), each.path)):
            lightest = loads.index(min(loads))
            loads[lightest] += _weight(subject)
            paths.update([subject.path] * (lightest == index - 1))
        self.subjects = [subject for subject in subjects if subject.path in paths]
        whole = [check.name for check in checks if check.check_review][count - index :: count]
        self.checks = [check if check.name in whole else replace(check, check_review=None) for check in checks]
        self.complete_checks = [check.name for check in checks if count == 1 or not check.check_review]
        """Those of which this shard sees every finding in its own files."""


def _weight(subject: Subject) -> int:
    return _TIMES_A_CALLER * len(subject.edits or ()) + max(len(subject.touched.ranges), 1)
