"""One module per output format, each with `render(report) -> str`."""

from __future__ import annotations

import importlib
from pathlib import Path

from reviewbot.finding import Report

FORMATS = ("text", "json", "github", "markdown", "sarif", "rdjsonl", "lintrunner")


def render(report: Report, name: str, root: Path = Path()) -> str:
    """`root` is the folder to which the report's paths are relative."""
    module = importlib.import_module(f"{__name__}.{name}")
    text: str = module.render(report, root) if name == "lintrunner" else module.render(report)
    return text
