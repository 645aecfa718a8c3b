"""Puts findings in order and gives each its fingerprint and source lines."""

from __future__ import annotations

import hashlib
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from reviewbot.finding import Claim, Finding
from reviewbot.source.project import Project

_SOURCE_LINES = 6
_SOURCE_CHARACTERS = 2000


def identified(findings: Iterable[Finding], project: Project) -> list[Finding]:
    repeats: Counter[str] = Counter()
    result = []
    for finding in sorted(set(findings), key=lambda f: (f.path, f.line, f.check, f.kind, f.claim, f.message)):
        identity = "\0".join(
            [finding.check, finding.path, finding.symbol, finding.kind, " ".join(finding.claim.split())]
        )
        repeats[identity] += 1
        fingerprint = hashlib.sha256(f"{identity}\0{repeats[identity]}".encode(errors="replace")).hexdigest()[:20]
        source = project.file(finding.path).excerpt(
            finding.line, min(finding.end_line, finding.line + _SOURCE_LINES - 1)
        )
        result.append(replace(finding, fingerprint=fingerprint, source=source[:_SOURCE_CHARACTERS]))
    return result


def listed_once(claims: Iterable[Claim]) -> list[Claim]:
    """Two checks can list one claim. If either had to withdraw its finding, the claim is undecided."""
    ordered = sorted(claims, key=lambda c: (c.path, c.line, c.check, c.symbol, c.text, c.verdict == "undecided"))
    return list({(claim.path, claim.line, claim.check, claim.symbol, claim.text): claim for claim in ordered}.values())
