"""Reads a JSON report as untrusted input: it may come from a job that ran a stranger's code."""

from __future__ import annotations

import json
from dataclasses import fields
from pathlib import Path
from typing import Any, TypeVar

from jsonschema import Draft202012Validator

from reviewbot.errors import ReviewError
from reviewbot.finding import Claim, Finding, Fix, Observed, Related, Report, Skipped
from reviewbot.input_files import read_json

SCHEMAS = Path(__file__).parent.parent / "schemas"
_MOST_FINDINGS = 5000
_Record = TypeVar("_Record", Report, Finding, Claim, Skipped, Observed, Related, Fix)


def read_report(path: Path) -> Report:
    if not path.is_file():
        raise ReviewError(f"{path}: no such report")
    document = read_json("report", path)
    validator = Draft202012Validator(json.loads((SCHEMAS / "report.json").read_bytes()))
    try:
        fault = next(validator.iter_errors(document), None)
    except RecursionError:
        raise ReviewError(f"{path} is not a reviewbot report: it is nested too deeply") from None
    if fault:
        raise ReviewError(f"{path} is not a reviewbot report: at {fault.json_path[:100]}, {fault.message[-200:]}")
    findings = sorted(document["findings"], key=lambda f: f["severity"] != "error")[:_MOST_FINDINGS]
    left_out = len(document["findings"]) - len(findings)
    return _built(
        Report,
        document,
        findings=tuple(map(_finding, findings)),
        claims=tuple(_built(Claim, {"text": "", **claim}) for claim in document["claims"]),
        skipped=(
            *(_built(Skipped, skip) for skip in document["skipped"]),
            *([Skipped(".", f"{left_out} findings past the first {_MOST_FINDINGS} were not read")] if left_out else []),
        ),
        # Only a merge may say what each device ran.
        environment={name: value for name, value in document["environment"].items() if name != "by_device"},
    )


def _finding(found: dict[str, Any]) -> Finding:
    fix = found.get("fix")
    return _built(
        Finding,
        found,
        end_line=max(found["line"], found["end_line"]),
        observed=tuple(_built(Observed, seen) for seen in found.get("observed", ())),
        related=tuple(_built(Related, other) for other in found.get("related", ())),
        fix=_built(Fix, fix) if fix and fix["line"] <= fix["end_line"] else None,
    )


def _built(kind: type[_Record], values: dict[str, Any], **parsed: Any) -> _Record:
    """Unknown fields are passed over, so that a newer reviewbot's report can be read."""
    known = {field.name: values[field.name] for field in fields(kind) if field.name in values}
    frozen: dict[str, Any] = {name: tuple(value) if isinstance(value, list) else value for name, value in known.items()}
    return kind(**frozen | parsed)
