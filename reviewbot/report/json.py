"""The JSON report, which docs/report.md describes."""

from __future__ import annotations

import json
from dataclasses import asdict

from reviewbot.finding import Report

SCHEMA_VERSION = 1


def render(report: Report) -> str:
    document = {"schema": SCHEMA_VERSION, **asdict(report)}
    document["findings"] = [{**asdict(finding), "evidence": finding.evidence} for finding in report.findings]
    return json.dumps(document, indent=1) + "\n"
