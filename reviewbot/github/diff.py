"""The lines of a pull request on which GitHub accepts a comment."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass

from reviewbot.finding import Finding

_HUNK = re.compile(r"^@@ -\d+(?:,\d+)? \+(\d{1,9})(?:,(\d{1,9}))? @@", re.MULTILINE)


@dataclass(frozen=True)
class Anchor:
    first: int
    last: int
    covers_fix: bool


class Diff:
    def __init__(self, patches: Mapping[str, str | None]) -> None:
        """GitHub gives no patch for a large or binary file."""
        self._hunks = {
            path: [range(int(start), int(start) + int(size or 1)) for start, size in _HUNK.findall(patch or "")]
            for path, patch in patches.items()
        }

    def anchor(self, finding: Finding) -> Anchor | None:
        """A range must lie in one hunk, and a suggestion replaces exactly the range of its comment."""
        hunks, fix = self._hunks.get(finding.path, []), finding.fix
        if fix and fix.safe and any(fix.line in hunk and fix.end_line in hunk for hunk in hunks):
            return Anchor(fix.line, fix.end_line, covers_fix=True)
        for hunk in hunks:
            first, last = max(finding.line, hunk.start), min(finding.end_line, hunk.stop - 1)
            if first <= last:
                return Anchor(first, last, covers_fix=False)
        return None
