"""Collects some of the project's test files under its own pytest, and runs none of their tests."""

from __future__ import annotations

import importlib
import importlib.util
import os
import sys
from typing import Any

from reviewbot.protocol.reasons.running import Tracing
from reviewbot.protocol.request import Undecided
from reviewbot.protocol.scripts import Collected, CollectTests
from reviewbot.worker.inputs.recording.apart import cause_of
from reviewbot.worker.inputs.sources.tests import run_pytest
from reviewbot.worker.session import Session
from reviewbot.worker.tasks import serves


class _Collector:
    def __init__(self) -> None:
        self.tests = 0
        self.failures: dict[str, str] = {}
        self.missing: set[str] = set()

    def note(self, path: str, error: BaseException) -> None:
        error = getattr(error, "cause", None) or error.__cause__ or error
        self.failures[path] = cause_of(error)
        if isinstance(error, ModuleNotFoundError) and error.name:
            self.missing.add(error.name.partition(".")[0])

    def pytest_exception_interact(self, node: Any, call: Any) -> None:
        self.note(node.nodeid, call.excinfo.value)

    def pytest_load_initial_conftests(self) -> Any:
        outcome = yield
        if outcome.excinfo:
            self.note("conftest.py", outcome.excinfo[1])

    vars(pytest_load_initial_conftests).update(pytest_impl={"hookwrapper": True})

    def pytest_runtestloop(self, session: Any) -> bool:
        self.tests = len(session.items)
        return True


@serves(CollectTests)
def collect_tests(session: Session, request: CollectTests) -> Collected | Undecided:
    if not importlib.util.find_spec("pytest"):
        return Undecided(Tracing.NO_PYTEST())
    session.spent, collector = True, _Collector()
    sys.path.append(tree := session.settings.tree)
    run_pytest(tree, [os.path.join(tree, path) for path in request.paths], collector)
    return Collected(collector.tests, collector.failures, tuple(sorted(collector.missing)))
