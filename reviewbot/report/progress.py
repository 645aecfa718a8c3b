"""Progress on standard error: a bar in a terminal, and now and then a line in a log."""

from __future__ import annotations

import math
import sys
import time

_WIDTH = 30
_REDRAW_SECONDS, _LOG_SECONDS = 0.1, 30
_SECONDS_TO_ESTIMATE = 10


class ProgressBar:
    """Unlike click's bar, its total may grow: outcomes lead to further experiments."""

    def __init__(self) -> None:
        self._is_terminal = sys.stderr is not None and sys.stderr.isatty()
        self._drawn = time.monotonic()
        self._unit, self._started, self._done_at_start = "", self._drawn, 0

    def __enter__(self) -> ProgressBar:
        return self

    def __exit__(self, *_: object) -> None:
        if self._is_terminal:
            self._draw("")

    def __call__(self, unit: str, done: int, total: int, budget_left: float = math.inf) -> None:
        now, is_new = time.monotonic(), unit != self._unit
        if is_new:
            self._unit, self._started, self._done_at_start = unit, now, done
        if self._is_terminal and (is_new or now - self._drawn > _REDRAW_SECONDS):
            bar = f"[{'#' * (_WIDTH * done // max(total, 1)):-<{_WIDTH}}]"
            self._draw(f"{bar} {done}/{total} {unit}{self._time_left(done, total, budget_left)}")
        elif sys.stderr and now - self._drawn > _LOG_SECONDS:
            print(f"reviewbot: {done}/{total} {unit}{self._time_left(done, total, budget_left)}", file=sys.stderr)
            self._drawn = now

    def _time_left(self, done: int, total: int, budget_left: float) -> str:
        spent, finished = time.monotonic() - self._started, done - self._done_at_start
        at_this_rate = spent / finished * (total - done) if finished and spent > _SECONDS_TO_ESTIMATE else math.inf
        seconds, bound = min(at_this_rate, max(budget_left, 0)), "about" if at_this_rate < budget_left else "at most"
        if seconds == math.inf:
            return ""
        return f", {bound} {math.ceil(seconds / 60)} min left" if seconds > 90 else f", {bound} {seconds:.0f} s left"

    def _draw(self, text: str) -> None:
        self._drawn = time.monotonic()
        print(f"\r\x1b[K{text}", end="", file=sys.stderr, flush=True)
