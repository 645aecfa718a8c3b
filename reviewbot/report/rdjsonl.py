"""reviewdog's diagnostic format, one finding on each line."""

from __future__ import annotations

from typing import Any

from reviewbot.finding import Finding, Report
from reviewbot.report.evidence import explained
from reviewbot.report.json import dumped

_SEVERITIES = {"error": "ERROR", "warning": "WARNING", "note": "INFO"}


def render(report: Report) -> str:
    return "".join(dumped(_diagnostic(finding)) for finding in report.findings)


def _diagnostic(finding: Finding) -> dict[str, Any]:
    fixes = [finding.fix] if finding.fix and finding.fix.safe else []
    return {
        "message": explained(finding),
        "location": {"path": finding.path, "range": _lines(finding.line, finding.end_line)},
        "severity": _SEVERITIES[finding.severity],
        "source": {"name": "reviewbot"},
        "code": {"value": finding.check},
        "suggestions": [{"range": _lines(fix.line, fix.end_line), "text": fix.replacement} for fix in fixes],
        "related_locations": [
            {"message": other.message, "location": {"path": other.path, "range": _lines(other.line, other.line)}}
            for other in finding.related
        ],
    }


def _lines(first: int, last: int) -> dict[str, Any]:
    return {"start": {"line": first}, "end": {"line": last}}
