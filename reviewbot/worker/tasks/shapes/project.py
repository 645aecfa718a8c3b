"""Watches all the functions of a file while the project's examples and a few of its tests run."""

from __future__ import annotations

from collections import defaultdict

from reviewbot.protocol.shapes import ProjectShapes, Watch, WatchedCall, WatchProject
from reviewbot.worker.inputs.namespace import Namespace
from reviewbot.worker.inputs.recording.record import Record
from reviewbot.worker.inputs.sources import callers, examples, tests
from reviewbot.worker.session import Session
from reviewbot.worker.tasks import serves

_MOST_KEPT = 24


def _recorded(session: Session, request: WatchProject) -> Record:
    session.module(request.target.module)
    namespace = Namespace(session, request.target)
    namespace.watches = request.watches
    whole = tests.record_given(namespace)
    for documented in request.target.leads.callers:
        whole.extend(examples.record(namespace, documented))
    for path in request.target.leads.tests:
        if {watch for watch, _ in whole.watched} != set(request.watches):
            whole.extend(tests.record(namespace, path))
    for model in request.target.leads.models:
        if {watch for watch, _ in whole.watched} != set(request.watches):
            whole.extend(callers.record(namespace, model))
    return whole


@serves(WatchProject, _recorded)
def watch_project(session: Session, request: WatchProject) -> ProjectShapes:
    calls: dict[Watch, list[WatchedCall]] = defaultdict(list)
    for watch, call in _recorded(session, request).watched:
        calls[watch] += [call] * (len(calls[watch]) < _MOST_KEPT)
    return ProjectShapes({watch: tuple(seen) for watch, seen in calls.items()})
