"""One cause gives one finding: a false claim comes first, then a regression, then a law."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from reviewbot.finding import SEVERITY_RANK, Finding, Related

_CHECK_RANKS = {"false-equivalence": 0, "regression": 1}
_SHOWN_BY_RESULTS = {"values", "shape", "structure", "dtype", "stray-load", "unwritten", "uninitialised"}


def merged(findings: Iterable[Finding]) -> list[Finding]:
    """Only findings about calls are folded into others, with the highest severity of any."""
    kept: list[Finding] = []
    places: dict[object, int] = {}
    for finding in sorted(findings, key=_precedence):
        kind = "result" if finding.kind in _SHOWN_BY_RESULTS else finding.kind.replace("refused-shape", "exception")
        keys: list[object] = [(finding.path, finding.symbol, kind)]
        if finding.entry is not None:
            deepest = next(iter(finding.related), finding)
            keys += [(deepest.path, deepest.line, kind)]
            if kind != "mutation":  # Its line is known, and two methods of one class may each have their own.
                keys += [(finding.path, finding.entry or finding.symbol, kind)]
        is_loud_claim = finding.entry is None and finding.severity != "note"
        on_its_line: list[object] = [(finding.path, finding.line)] * (is_loud_claim or kind == "exception")
        keys += on_its_line
        if (finding.check, finding.kind) == ("regression", "exception"):
            keys += [(finding.path, finding.symbol, "wrong-shape")]
        elif finding.check == "wrong-shape" and is_loud_claim:
            on_its_line += [(finding.path, finding.symbol, "wrong-shape")] * (not finding.repro)
        index = next((places[key] for key in keys if key in places), None)
        if index is None or finding.entry is None:
            places |= dict.fromkeys(keys if finding.repro else on_its_line, len(kept))
            kept.append(finding)
            continue
        first = kept[index]
        severity = max(first.severity, finding.severity, key=SEVERITY_RANK.__getitem__)
        note = Related(finding.path, finding.line, f"{finding.check}: {finding.message}")
        kept[index] = replace(_shown_by(first, finding), severity=severity, related=(*first.related, note))
    return sorted(kept, key=lambda f: (f.path, f.line, f.check, f.kind, f.claim, f.message, f.symbol))


def _shown_by(finding: Finding, run: Finding) -> Finding:
    """One that was only read takes the other's reproducer, and says what that shows."""
    if finding.repro:
        return finding
    message = f"{finding.message} {run.message}"
    return replace(finding, message=message, repro=run.repro, observed=run.observed, device=run.device)


def _precedence(finding: Finding) -> tuple[object, ...]:
    """A constructor takes part in every call of its object, and so is the least likely cause."""
    is_about_calls, is_constructor = finding.entry is not None, finding.symbol.endswith(".__init__")
    rank = -SEVERITY_RANK[finding.severity]
    distance = len(finding.related), any(place.path != finding.path for place in finding.related)
    return is_about_calls, _CHECK_RANKS.get(finding.check, 2), rank, distance, is_constructor
