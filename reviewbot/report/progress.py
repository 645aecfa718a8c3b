"""A progress bar on standard error, when that is a terminal."""

from __future__ import annotations

import sys
import time

_WIDTH = 30
_REDRAW_SECONDS = 0.1


class ProgressBar:
    """Unlike click's bar, its total may grow: outcomes lead to further experiments."""

    def __init__(self) -> None:
        self._visible = sys.stderr is not None and sys.stderr.isatty()
        self._drawn = ("", 0.0)

    def __enter__(self) -> ProgressBar:
        return self

    def __exit__(self, *_: object) -> None:
        self._draw("")

    def __call__(self, unit: str, done: int, total: int) -> None:
        if unit != self._drawn[0] or time.monotonic() - self._drawn[1] > _REDRAW_SECONDS:
            self._drawn = (unit, time.monotonic())
            self._draw(f"[{'#' * (_WIDTH * done // max(total, 1)):-<{_WIDTH}}] {done}/{total} {unit}")

    def _draw(self, text: str) -> None:
        if self._visible:
            print(f"\r\x1b[K{text}", end="", file=sys.stderr, flush=True)
