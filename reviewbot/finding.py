"""What a review produces. Field names are those of the JSON report, unless a field says otherwise."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal, TypeVar

Severity = Literal["error", "warning", "note"]
Verdict = Literal["held", "refuted", "broken", "undecided"]

SEVERITY_RANK: dict[Severity, int] = {"note": 0, "warning": 1, "error": 2}
VERDICTS: tuple[Verdict, ...] = ("held", "refuted", "broken", "undecided")


@dataclass(frozen=True)
class Fix:
    """Whole lines, without the last line end, that replace `line` to `end_line`."""

    line: int
    end_line: int
    replacement: str
    safe: bool


@dataclass(frozen=True)
class Related:
    path: str
    line: int
    message: str


@dataclass(frozen=True)
class Observed:
    """What one piece of code gave when it ran."""

    code: str
    result: str

    @property
    def is_label(self) -> bool:
        """Its `code` only names a side or the input."""
        return self.code in ("input", "input shapes", "on base", "on head")


@dataclass(frozen=True, kw_only=True)
class Finding:
    check: str
    kind: str
    severity: Severity
    path: str
    line: int
    end_line: int
    symbol: str
    message: str
    claim: str = ""
    """The text that the finding is about. Part of its identity, so it holds no line number or computed value."""
    highlight: str = ""
    """The part of the source lines to underline."""
    observed: tuple[Observed, ...] = ()
    device: str | None = None
    repro: str | None = None
    """A script that must fail again in a fresh process, or the finding is withdrawn."""
    related: tuple[Related, ...] = ()
    fix: Fix | None = None
    source: str = ""
    """The source lines from `line` on. Set by the engine, as is the fingerprint."""
    fingerprint: str = ""
    # The rest is for the engine, and not reported.
    raises: str = ""
    """The exception that ends `repro`, where the check knows it."""
    is_new: bool = False
    """The same case was seen to pass on base."""
    entry: str | None = None
    """For a claim that no text makes: the callable through which it fails. It gives way to one with the same cause."""

    @property
    def evidence(self) -> Literal["executed", "static"]:
        return "executed" if self.repro else "static"


@dataclass(frozen=True, kw_only=True)
class Claim:
    """A statement about code, and what became of it."""

    check: str
    path: str
    line: int
    symbol: str
    text: str
    """Equal to `Finding.claim` of the finding that refutes it."""
    verdict: Verdict
    reason: str | None = None
    devices: tuple[str, ...] = ()
    """The devices on which it ran."""
    failed_on: tuple[str, ...] = ()
    also_on_base: bool = False
    """It fails on base too, so the change is not to blame."""
    tried: tuple[str, ...] = ()
    """Some of the calls, for `--verbose`. Not reported."""

    def decided(
        self, verdict: Verdict, reason: str | None, devices: tuple[str, ...] = (), failed_on: tuple[str, ...] = ()
    ) -> Claim:
        return replace(self, verdict=verdict, reason=reason, devices=devices, failed_on=failed_on)


@dataclass(frozen=True)
class Skipped:
    path: str
    reason: str


@dataclass(frozen=True, kw_only=True)
class Report:
    base: str | None = None
    head: str | None = None
    compared: str = ""
    """Base and head in the user's terms, such as "the working tree against origin/main (1a2b3c4)"."""
    shard: tuple[int, int] = (1, 1)
    findings: tuple[Finding, ...] = ()
    claims: tuple[Claim, ...] = ()
    skipped: tuple[Skipped, ...] = ()
    excluded: tuple[str, ...] = ()
    """The files that the change touches and that settings or named paths keep out of the review."""
    warnings: tuple[str, ...] = ()
    """About the review itself, such as a module that could not be imported."""
    problems: tuple[str, ...] = ()
    """Why the review could not do its job, each with the remedy. Any gives exit status 2."""
    suppressed: int = 0
    suppressed_fingerprints: tuple[str, ...] = ()
    added_suppressions: tuple[Related, ...] = ()
    """The suppression comments that the change adds. Each message names the checks."""
    added_functions: tuple[Related, ...] = ()
    """Those that base does not have. Each message is the symbol."""
    environment: dict[str, Any] = field(default_factory=dict)

    @property
    def patch_coverage(self) -> list[str]:
        """The figure for a change whose lines were all reached. Otherwise a note gives it."""
        return [c.reason for c in self.claims if c.check == "untested-change" and c.verdict == "held" and c.reason]

    def fails(self, threshold: str) -> bool:
        """Whether a finding reaches `threshold`: `error`, `warning` or `never`."""
        failing = {"error": ("error",), "warning": ("error", "warning"), "never": ()}[threshold]
        return any(finding.severity in failing for finding in self.findings)


_Record = TypeVar("_Record", Report, Finding, Claim, Skipped, Observed, Related, Fix)
_PARTS: dict[str, Any] = {
    "findings": Finding,
    "claims": Claim,
    "skipped": Skipped,
    "observed": Observed,
    "related": Related,
    "added_suppressions": Related,
    "added_functions": Related,
    "fix": Fix,
}


def restored(kind: type[_Record], values: Mapping[str, Any]) -> _Record:
    """A record from its JSON form. Unknown fields are passed over, so that a newer reviewbot's can be read."""

    def part(name: str, value: Any) -> Any:
        if isinstance(value, list):
            return tuple(part(name, item) for item in value)
        return restored(_PARTS[name], value) if name in _PARTS and value is not None else value

    return kind(**{each.name: part(each.name, values[each.name]) for each in fields(kind) if each.name in values})
