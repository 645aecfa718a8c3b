"""Reads a JSON report as untrusted input: it may come from a job that ran a stranger's code."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from jsonschema import Draft202012Validator

from reviewbot.errors import ReviewError
from reviewbot.finding import Report, restored
from reviewbot.input_files import read_json

SCHEMAS = Path(__file__).parent.parent / "schemas"
_MOST_FINDINGS = 5000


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
    unread = [{"path": ".", "reason": f"{left_out} findings past the first {_MOST_FINDINGS} were not read"}]
    tidied = {
        "findings": list(map(_in_order, findings)),
        "claims": [{"text": "", **claim} for claim in document["claims"]],
        "skipped": document["skipped"] + unread * bool(left_out),
        # Only a merge may say what each device ran.
        "environment": {name: value for name, value in document["environment"].items() if name != "by_device"},
    }
    return restored(Report, document | tidied)


def _in_order(finding: dict[str, Any]) -> dict[str, Any]:
    """No range of lines runs backwards."""
    fix = finding.get("fix")
    return finding | {
        "end_line": max(finding["line"], finding["end_line"]),
        "fix": fix if fix and fix["line"] <= fix["end_line"] else None,
    }
