"""Joins the reports of shards and devices into one, and tells which are missing."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from reviewbot.errors import ReviewError
from reviewbot.finding import SEVERITY_RANK, Claim, Finding, Report

T = TypeVar("T")
_MOST_NAMED = 10
_LISTS = ("devices", "requested_devices", "checks")


def missing_from(reports: Sequence[Report], expected: int = 0) -> list[str]:
    """A sentence for each gap. A device of which no shard arrived shows only in the `expected` count."""
    present: dict[tuple[str, int], set[int]] = defaultdict(set)
    for report in reports:
        present[_devices(report), report.shard[1]].add(report.shard[0])
    gaps = []
    for (devices, shards), indexes in sorted(present.items()):
        if absent := [f"{index}/{shards}" for index in range(1, shards + 1) if index not in indexes]:
            named = ", ".join(absent[:_MOST_NAMED]) + (" and more" if len(absent) > _MOST_NAMED else "")
            gaps.append(f"the report of shard {named} is missing" + (f" for {devices}" if devices != "auto" else ""))
    if len(reports) < expected:
        gaps.append(f"only {len(reports)} of {expected} reports arrived")
    return gaps


def merged(reports: Sequence[Report]) -> Report:
    for side in ("head", "base"):
        if len(commits := {str(getattr(report, side))[:10] for report in reports}) > 1:
            raise ReviewError(f"the reports are of different changes: their {side}s are {', '.join(sorted(commits))}")
    findings: dict[tuple[str, int], Finding] = {}
    every = (finding for report in reports for finding in report.findings)
    # Of a fault that shows on several devices, the CPU's account is kept: anyone can run its reproducer.
    for finding in sorted(every, key=lambda f: (-SEVERITY_RANK[f.severity], f.device not in (None, "cpu"))):
        findings.setdefault((finding.fingerprint, finding.line), finding)
    claims: dict[tuple[str, int, str, str, str], list[Claim]] = defaultdict(list)
    for claim in (claim for report in reports for claim in report.claims):
        claims[claim.path, claim.line, claim.check, claim.symbol, claim.text].append(claim)
    hidden = sorted({fingerprint for report in reports for fingerprint in report.suppressed_fingerprints})
    return Report(
        base=reports[0].base,
        head=reports[0].head,
        compared=reports[0].compared,
        findings=tuple(sorted(findings.values(), key=lambda f: (f.path, f.line, f.check, f.kind, f.claim, f.message))),
        claims=tuple(_joined(claims[key]) for key in sorted(claims)),
        skipped=_once_each(report.skipped for report in reports),
        excluded=_once_each(report.excluded for report in reports),
        warnings=_once_each(report.warnings for report in reports),
        problems=_once_each(report.problems for report in reports),
        added_suppressions=_once_each(report.added_suppressions for report in reports),
        added_functions=tuple(sorted(_once_each(r.added_functions for r in reports), key=lambda a: (a.path, a.line))),
        suppressed=max(len(hidden), *(report.suppressed for report in reports)),
        suppressed_fingerprints=tuple(hidden),
        environment=_environment([report.environment for report in reports]),
    )


def _once_each(lists: Iterable[Iterable[T]]) -> tuple[T, ...]:
    return tuple(dict.fromkeys(item for items in lists for item in items))


def _devices(report: Report) -> str:
    return ",".join(report.environment.get("requested_devices", ["auto"]))


def _joined(claims: list[Claim]) -> Claim:
    """One claim from the accounts of several devices. A device that could not decide it is left out of `devices`."""
    decided = [claim for claim in claims if claim.verdict != "undecided"]
    if len(decided) < 2:
        return (decided or claims)[0]
    failed = [claim for claim in decided if claim.verdict != "held"]
    return replace(
        (failed or decided)[0],
        devices=tuple(sorted({device for claim in decided for device in claim.devices})),
        failed_on=tuple(sorted({device for claim in failed for device in claim.failed_on or claim.devices})),
    )


def _environment(environments: list[dict[str, Any]]) -> dict[str, Any]:
    def every(name: str) -> list[str]:
        return sorted({value for environment in environments for value in environment.get(name, ())})

    def table(name: str, sources: list[dict[str, Any]]) -> dict[str, str]:
        values = defaultdict(set)
        for key, value in (item for source in sources for item in source.get(name, {}).items()):
            values[key].add(value)
        return {key: " and ".join(sorted(values[key])) for key in sorted(values)}

    def versions(sources: list[dict[str, Any]]) -> dict[str, Any]:
        pythons = sorted({source["python"] for source in sources if source.get("python")})
        return {"python": " and ".join(pythons) or None, "libraries": table("libraries", sources)}

    ran = [environment for environment in environments if environment.get("python")]
    devices = every("devices")[:_MOST_NAMED]
    interpreters = sorted({environment.get("interpreter", "") for environment in environments} - {""})
    return {
        **environments[0],
        **({"interpreter": " and ".join(interpreters)} if interpreters else {}),
        **versions(ran),
        **{name: every(name) for name in _LISTS if any(name in environment for environment in environments)},
        "hardware": table("hardware", environments),
        "sandbox": " and ".join(sorted({environment.get("sandbox", "none") for environment in ran})) or "none",
        "static": all(environment.get("static") for environment in environments),
        "by_device": {device: versions([e for e in ran if device in e.get("devices", ())]) for device in devices},
    }
