"""Runs the project's tests and examples in forks, so that one that hangs, exits or leaks costs only its own calls."""

from __future__ import annotations

import contextlib
import os
import pickle
import sys
from collections.abc import Callable
from pathlib import Path

from reviewbot.digest import digest
from reviewbot.protocol.reasons.calling import Calling
from reviewbot.worker.inputs.namespace import Namespace
from reviewbot.worker.inputs.recording.record import Record
from reviewbot.worker.inputs.recording.recorder import Enough, Recorder
from reviewbot.worker.oracle.trial import one_line
from reviewbot.worker.process import shared_imports
from reviewbot.worker.process.forked import in_child
from reviewbot.worker.process.guard import Interrupted, guarded, time_limit
from reviewbot.worker.session import CannotDecide

STEP_SECONDS = 5


def recorded_apart(namespace: Namespace, key: tuple[str, ...], run: Callable[[], Record], seconds: float) -> Record:
    """Kept in the scratch folder, since the process for a module may end between two requests about it."""
    stored = Path(namespace.session.scratch, ".recordings", digest(repr((namespace.target, namespace.watches)), *key))
    if not stored.exists():
        stored.parent.mkdir(exist_ok=True)
        shared_imports.load(shared_imports.wanted(namespace.session.loader))
        made = in_fork(namespace, key[1], run, seconds)
        shared_imports.note(made.imported)
        stored.write_bytes(pickle.dumps(made))
    record: Record = pickle.loads(stored.read_bytes())
    return record


def in_fork(namespace: Namespace, name: str, run: Callable[[], Record], seconds: float) -> Record:
    if not hasattr(os, "fork"):
        return Record(obstacles=[Calling.TEST_FAILED(test=name, cause="recording needs a system that can fork")])
    session = namespace.session

    def dry() -> Record:
        known = set(sys.modules)
        with namespace.bench.dry():
            record = run()
        record.imported = [name for name in list(sys.modules) if name not in known]
        return record

    try:
        return in_child(dry, seconds, memory=session.settings.memory // 2)
    except CannotDecide as lost:
        return Record(obstacles=[Calling.TEST_FAILED(test=name, cause=lost.reason)])
    finally:
        session.withheld.take()  # A test that lacks its data has no bearing on the cases that others give.


def attempt(run: Callable[[], object], recorder: Recorder, seconds: float = STEP_SECONDS) -> None:
    try:
        with guarded(), time_limit(seconds), recorder.tracing():
            run()
    except Enough:
        raise
    except BaseException as error:
        with contextlib.suppress(Exception):
            recorder.record.obstacles.append(Calling.TEST_FAILED(test=recorder.origin, cause=cause_of(error)))


def cause_of(error: BaseException) -> str:
    return str(error.reason) if isinstance(error, CannotDecide | Interrupted) else one_line(error)
