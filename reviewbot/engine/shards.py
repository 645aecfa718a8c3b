"""Splits a review between machines, so that the shards' findings together are those of one run."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from reviewbot.registry import Check
from reviewbot.subject import Subject


class Shard:
    """Files are dealt out in turn. A check that looks at all files at once goes to one shard, with all of them."""

    def __init__(self, shard: tuple[int, int], subjects: Sequence[Subject], checks: Sequence[Check]) -> None:
        index, count = shard
        paths = frozenset(sorted(subject.path for subject in subjects)[index - 1 :: count])
        self.subjects = [subject for subject in subjects if subject.path in paths]
        whole = [check.name for check in checks if check.check_review][count - index :: count]
        self.checks = [check if check.name in whole else replace(check, check_review=None) for check in checks]
        self.complete_checks = [check.name for check in checks if count == 1 or not check.check_review]
        """Those of which this shard sees every finding in its own files."""
