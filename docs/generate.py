"""Writes docs/checks.md from the checks' own docstrings. A test fails when the page is out of date."""

import re
from pathlib import Path

from reviewbot import registry

PAGE = Path(__file__).with_name("checks.md")


def reference() -> str:
    checks = [registry.load(name) for name in registry.names()]
    lines = ["# Checks", "", "Generated from the checks by `python docs/generate.py`. The tests run every example.", ""]
    lines += ["| Check | Defect |", "|---|---|"]
    lines += [f"| [{check.name}](#{check.name}) | {check.doc.splitlines()[0]} |" for check in checks]
    for check in checks:
        lines += ["", f"## {check.name}", "", re.sub(r"(?<!`)``([^`\n]+)``(?![^\n]*\"\"\")", r"`\1`", check.doc)]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(reference())
