"""Gives each reviewed module a process in which no other module of the project has run, unless it imports that one.

The worker forks a process for a top-level package, which imports it and forks one for a module. Only the innermost
reads requests. When one comes that it cannot serve, it hands it to its parent and ends. So the array libraries and the
package are imported once, and what a module does on import ends with its process.
"""

from __future__ import annotations

import contextlib
import os
import signal
import sys
import tempfile
import threading
from collections.abc import Callable
from typing import Any, NoReturn

from reviewbot.protocol.request import Request
from reviewbot.protocol.wire import decode, encode
from reviewbot.worker.process import shared_imports
from reviewbot.worker.process.forked import can_fork
from reviewbot.worker.process.shared_imports import ARRAY_LIBRARIES, is_shareable
from reviewbot.worker.session import Session

_Asked = Request[Any]


class Isolation:
    def __init__(self, session: Session, receive: Callable[[], _Asked], answer: Callable[[_Asked], None]) -> None:
        self._session = session
        self._receive = receive
        self._answer = answer
        self._imported: list[str] = []
        """The library modules that this process and its children had to import."""

    def serve(self) -> None:
        """Returns at the first request that needs a new worker, which happens only where nothing is forked."""
        request = self._receive()
        # CUDA cannot start in the child of a process that has touched it, and the sandbox may let only this process
        # name its threads, as CUDA does.
        if not hasattr(os, "fork") or self._session.may_use_gpu:
            self._session.enter(request.place)
            self._serve_module(request)
            return
        while True:
            # A library that is itself under review must come through the loader.
            loader = self._session.loader
            is_safe = not any(map(loader.is_in_tree, ARRAY_LIBRARIES))
            shared_imports.load(
                name for name in shared_imports.wanted(self._session.loader) if is_safe or name.startswith("reviewbot.")
            )
            if is_safe and loader.starts_bare(request.place):
                shared_imports.load(loader.libraries_named_in(request.place, ARRAY_LIBRARIES))
            request = self._in_child(self._serve_package, request)

    def _serve_package(self, request: _Asked) -> _Asked:
        place = request.place
        group = self._session.loader.group_of(place)
        self._session.enter(place)
        if not can_fork() or threading.active_count() > 1:  # Threads do not survive a fork.
            return self._serve_module(request)
        while self._session.loader.group_of(place := request.place) == group:
            shared_imports.load(
                [
                    *shared_imports.wanted(self._session.loader),
                    *self._session.loader.libraries_named_in(place, ARRAY_LIBRARIES),
                ]
            )
            request = self._in_child(self._serve_module, request)
        return request

    def _serve_module(self, request: _Asked) -> _Asked:
        loader, inherited = self._session.loader, set(sys.modules)
        place, has_run = request.place, False
        while True:
            self._answer(request)
            has_run |= not request.isolated
            new = [name for name in list(sys.modules) if name not in inherited]
            self._imported = [n for n in new if is_shareable(n) and n not in self._session.reviewed_modules]
            request = self._receive()
            wanted = request.place
            is_untouched = all(n.partition(".")[0] in sys.stdlib_module_names for n in {*new} - {*self._imported})
            fits = wanted == place or (is_untouched and loader.group_of(wanted) == loader.group_of(place))
            if not fits or (request.isolated and has_run):
                return request
            place = wanted

    def _in_child(self, serve: Callable[[_Asked], _Asked], request: _Asked) -> _Asked:
        with tempfile.TemporaryFile("w+") as handed:
            if not (child := os.fork()):
                try:
                    self._imported = []
                    handed.write(encode([serve(request), self._imported]))
                    handed.flush()
                finally:
                    os._exit(0)
            status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
            if not handed.tell():
                _end_likewise(status)
            handed.seek(0)
            handed_back: tuple[_Asked, list[str]] = decode(handed.read())
        unserved, imported = handed_back
        shared_imports.note(imported)
        self._imported = list(dict.fromkeys([*self._imported, *imported]))
        return unserved


def _end_likewise(status: int) -> NoReturn:
    """The runner tells from the worker's status what became of the reviewed code."""
    if status < 0:
        with contextlib.suppress(OSError):
            signal.signal(-status, signal.SIG_DFL)
        os.kill(os.getpid(), -status)
    os._exit(status)
