"""A tracer that notes the shapes in calls to some functions."""

from __future__ import annotations

import contextlib
import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from types import FrameType
from typing import Any

from reviewbot.protocol.shapes import ArraySizes, Measure, StatementShapes, Watch, WatchedCall, WatchedStatement
from reviewbot.worker.process.tracing import Tracer

_MOST_ITEMS = 8
_MOST_SIZES = 200
_MOST_KEPT = 40


def _measured(value: Any, depth: int = 0) -> Measure:
    if isinstance(value, list | tuple):
        return tuple(_measured(item, depth + 1) for item in value) if depth < 2 and len(value) <= _MOST_ITEMS else None
    with contextlib.suppress(Exception):
        if hasattr(type(value), "shape") and all(type(size) is int for size in value.shape):
            return ArraySizes(tuple(value.shape))
    return None


def _sizes_in(variables: Mapping[str, Any]) -> list[tuple[str, int]]:
    return [(name, value) for name, value in variables.items() if type(value) is int and value > 0][:_MOST_SIZES]


class CallWatch:
    """The tracer of one frame. `finished` gets the record of a call that returns."""

    def __init__(self, frame: FrameType, watch: Watch, finished: Callable[[WatchedCall], None]) -> None:
        self._watch = watch
        self._finished = finished
        self._running: WatchedStatement | None = None
        self._before: dict[str, Measure] = {}
        self._raised = False
        self._steps: dict[int, StatementShapes] = {}
        variables = frame.f_locals
        self._arguments = {name: _measured(value) for name, value in variables.items()}
        self._subject = variables.get("self")
        given = [*_sizes_in(getattr(self._subject, "__dict__", {})), *_sizes_in(variables)]
        self._settings, self._sizes = dict(given), set(given)

    def __call__(self, frame: FrameType, event: str, argument: Any) -> Tracer:
        if event == "exception":
            self._running, self._raised = None, True
            return self
        line = frame.f_lineno
        if self._running and (event == "return" or not self._running.first <= line <= self._running.last):
            self._steps[self._running.first] = StatementShapes(self._before, self._variables(frame))
            self._running = None
        if event == "line":
            self._raised = False
            statement = next((each for each in self._watch.statements if each.first <= line <= each.last), None)
            if statement and not self._running and statement.first not in self._steps:
                self._running, self._before = statement, self._variables(frame)
        elif event == "return" and not self._raised:
            seen = self._arguments, self._steps, _measured(argument), tuple(sorted(self._sizes))
            attributes = {name: _measured(getattr(self._subject, name, None)) for name in self._watch.attributes}
            self._finished(WatchedCall(*seen, settings=self._settings, attributes=attributes))
        return self

    def _variables(self, frame: FrameType) -> dict[str, Measure]:
        variables = frame.f_locals
        self._sizes.update(_sizes_in(variables))
        return {name: _measured(variables[name]) for name in self._watch.names if name in variables}


class ShapeTracer:
    """The tracer of a thread. It keeps the different calls of each function, of which it looks at the first `most`."""

    def __init__(self, watches: Iterable[Watch], most: int) -> None:
        self.calls: dict[Watch, list[WatchedCall]] = defaultdict(list)
        self._most = most
        self._watched: Counter[Watch] = Counter()
        self._watches = defaultdict(list)
        for watch in watches:
            self._watches[watch.function, watch.line].append(watch)

    def __call__(self, frame: FrameType, event: str, argument: Any) -> Tracer | None:
        code = frame.f_code
        for watch in self._watches.get((code.co_name, code.co_firstlineno), ()):
            is_in_file = os.path.abspath(code.co_filename).replace(os.sep, "/").endswith("/" + watch.path)
            if is_in_file and self._watched[watch] < self._most and len(self.calls[watch]) < _MOST_KEPT:
                self._watched[watch] += 1
                return CallWatch(frame, watch, partial(self._keep, watch))
        return None

    def _keep(self, watch: Watch, call: WatchedCall) -> None:
        if call not in self.calls[watch]:
            self.calls[watch].append(call)
