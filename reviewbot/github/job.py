"""The files through which a step talks to its job. Outside GitHub Actions nothing is written."""

from __future__ import annotations

import os
from collections import Counter

from reviewbot.errors import ReviewError
from reviewbot.finding import Report


def set_outputs(**values: object) -> None:
    for name, value in values.items():
        if "\n" in str(value) or "\r" in str(value):
            raise ReviewError(f"the output {name} holds a line break")
    _append("GITHUB_OUTPUT", "".join(f"{name}={value}\n" for name, value in values.items()))


def set_counts(report: Report) -> None:
    severities = Counter(finding.severity for finding in report.findings)
    undecided = sum(claim.verdict == "undecided" for claim in report.claims)
    set_outputs(errors=severities["error"], warnings=severities["warning"], notes=severities["note"])
    set_outputs(claims=len(report.claims), undecided=undecided)


def add_summary(markdown: str) -> None:
    _append("GITHUB_STEP_SUMMARY", markdown)


def _append(variable: str, text: str) -> None:
    if path := os.environ.get(variable):
        with open(path, "a", encoding="utf-8") as file:
            file.write(text)
