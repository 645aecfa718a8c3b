"""Splits a review between machines, so that the shards' findings together are those of one run."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

from reviewbot.registry import Check
from reviewbot.subject import Result, Subject


class Shard:
    """Files are dealt out in turn. A check that looks at all files at once goes to one shard, with all of them."""

    def __init__(self, shard: tuple[int, int], subjects: Sequence[Subject], checks: Sequence[Check]) -> None:
        index, count = shard
        self.paths = frozenset(sorted(subject.path for subject in subjects)[index - 1 :: count])
        self._whole = [check.name for check in checks if check.check_review][count - index :: count]
        self.checks = [self._share_of(check) for check in checks]
        self.complete_checks = [check.name for check in checks if count == 1 or not check.check_review]
        """Those of which this shard sees every finding in its own files."""

    def _share_of(self, check: Check) -> Check:
        def check_own_file(subject: Subject) -> Iterable[Result]:
            return check.check_file(subject) if check.check_file and subject.path in self.paths else ()

        return replace(
            check, check_file=check_own_file, check_review=check.check_review if check.name in self._whole else None
        )
