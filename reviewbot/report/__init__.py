"""One module per output format, each with `render(report) -> str`."""

from __future__ import annotations

import importlib

from reviewbot.finding import Report

FORMATS = ("text", "json")


def render(report: Report, name: str) -> str:
    text: str = importlib.import_module(f"{__name__}.{name}").render(report)
    return text
