"""Runs requests on warm workers of both revisions, which start only when there is work for them."""

from __future__ import annotations

import contextlib
import itertools
import math
import os
import queue
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Hashable
from functools import partial
from typing import Any, NamedTuple, TypeVar

from reviewbot.config import Config
from reviewbot.errors import ReviewError
from reviewbot.protocol.messages import Again, Fatal, Reply
from reviewbot.protocol.reasons import Reason
from reviewbot.protocol.reasons.running import NotRun
from reviewbot.protocol.request import Request, Revision, Undecided
from reviewbot.protocol.wire import decode
from reviewbot.runner.cache import OutcomeCache
from reviewbot.runner.crew import Crew
from reviewbot.runner.launch import Workspace
from reviewbot.runner.peer import ask_with_peer, importing_only
from reviewbot.runner.sandbox import NoSandbox

_BACKLOG_PER_WORKER = 12  # Another worker pays for its imports only when this much is waiting.
_WEIGHT_OF_SHARED_WORK = 3
_MOST_DEFAULT_JOBS = 8
_GRACE_TIMEOUTS = 4
R = TypeVar("R")


class _Queued(NamedTuple):
    priority: tuple[float, ...]
    order: int
    request: Request[Any] | None
    deadline: float = 0
    key: str = ""


class Pool:
    """`submit` and `collect` are for one thread. Each submitted request is collected exactly once."""

    def __init__(self, prepare: Callable[[Revision], Workspace], config: Config, deadline: float | None) -> None:
        self._prepare = prepare
        self._config = config
        self._deadline = deadline or math.inf
        self.is_static = config.static
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        self._most_workers = config.jobs or min(cores, _MOST_DEFAULT_JOBS)
        self._crews: dict[Revision, Crew] = {}
        self._waiting: dict[Revision, queue.PriorityQueue[_Queued]] = defaultdict(queue.PriorityQueue)
        self._threads: dict[Revision, list[threading.Thread]] = defaultdict(list)
        self._done: queue.SimpleQueue[tuple[Request[Any], Reply | Exception]] = queue.SimpleQueue()
        self._order = itertools.count()
        self._closed = False
        self._warming: threading.Thread | None = None
        self._lock = threading.Lock()
        self._followers: dict[Hashable, list[_Queued]] = {}
        """The requests that wait for the worker of an earlier one, with which they share work."""
        self.environment: dict[str, Any] = {}
        """That of head."""
        self.no_sandbox: NoSandbox | None = None

    def __enter__(self) -> Pool:
        return self

    def __exit__(self, *_: object) -> None:
        self._closed = True
        threads = [(revision, thread) for revision, started in self._threads.items() for thread in started]
        for revision, _thread in threads:
            self._waiting[revision].put(_Queued((-math.inf,), next(self._order), None))
        for thread in [*(thread for _, thread in threads), *filter(None, [self._warming])]:
            thread.join()
        for crew in self._crews.values():
            for seat in crew.seats:
                seat.retire()

    def submit(self, request: Request[Any], priority: tuple[float, ...] = (), *, settles: bool = False) -> None:
        """Lower priorities run first. One that `settles` a failure that was seen already may overrun the budget."""
        assert not self.is_static
        crews = [self._crew(revision) for revision in (request.revision, request.peer) if revision]
        key = " ".join([request.wire, *(crew.cache.context for crew in crews[1:] if crew.cache)])
        if crews[0].cache and (stored := crews[0].cache.get(key)):
            return self._done.put((request, decode(stored)))
        waiting, threads = self._waiting[request.revision], self._threads[request.revision]
        deadline = self._deadline + settles * _GRACE_TIMEOUTS * self._config.timeout
        job = _Queued(priority, next(self._order), request, deadline, key)
        for crew in crews:
            crew.grow_to(len(threads))
        with self._lock:
            if request.shares_work in self._followers:
                return self._followers[request.shares_work].append(job)
            self._followers |= {request.shares_work: []} if request.shares_work else {}
            backlog = waiting.qsize() + _WEIGHT_OF_SHARED_WORK * len(self._followers)
        is_short_handed = len(threads) < self._most_workers and backlog >= _BACKLOG_PER_WORKER * len(threads)
        for crew in crews:
            crew.grow_to(len(threads) + is_short_handed)
        waiting.put(job)
        if request.peer and self._most_workers > 1 and not self._warming:
            self._warming = threading.Thread(target=self._warm, args=[importing_only(request)], daemon=True)
            self._warming.start()
        if is_short_handed:
            threads.append(threading.Thread(target=self._serve, args=[waiting], daemon=True))
            threads[-1].start()
        return None

    @property
    def seconds_left(self) -> float:
        return self._deadline - time.monotonic()

    def has_answer(self) -> bool:
        return not self._done.empty()

    def collect(self) -> tuple[Request[Any], Any]:
        request, reply = self._done.get()
        if isinstance(reply, Exception):
            raise reply
        if isinstance(reply.answer, Fatal):
            raise ReviewError(str(reply.answer.message))
        for name, value in reply.environment.items() if request.revision == "head" else ():
            known = self.environment.get(name)
            if isinstance(value, tuple):
                value = sorted({*value, *(known or [])})
            self.environment[name] = (
                dict(sorted({**(known or {}), **value}.items())) if isinstance(value, dict) else value
            )
        return request, Undecided(NotRun.SPOILT_CHANNEL()) if reply.answer == Again() else reply.answer

    def run(self, request: Request[R], *, settles: bool = False) -> R | Undecided:
        """For when nothing else is waiting."""
        self.submit(request, settles=settles)
        answer: R | Undecided = self.collect()[1]
        return answer

    def _crew(self, revision: Revision) -> Crew:
        if revision not in self._crews:
            workspace = self._prepare(revision)
            self._crews[revision] = Crew(workspace, OutcomeCache(workspace) if self._config.cache else None)
        return self._crews[revision]

    def _give_up(self, deadline: float) -> Reason | None:
        if time.monotonic() > deadline:
            return NotRun.OUT_OF_BUDGET()
        if self.no_sandbox:
            return NotRun.NO_SANDBOX()
        return NotRun.STOPPED() if self._closed else None

    def _warm(self, request: Request[Any]) -> None:
        """Base imports the project while head does. What goes wrong here does so again when an answer is wanted."""
        with contextlib.suppress(Exception):
            self._reply(request, partial(self._give_up, self._deadline), "")

    def _serve(self, waiting: queue.PriorityQueue[_Queued]) -> None:
        job: _Queued | None = waiting.get()
        while job and (request := job.request):
            reply: Reply | Exception
            try:
                reply = self._reply(request, partial(self._give_up, job.deadline), job.key)
            except NoSandbox as refusal:
                self.no_sandbox, reply = refusal, Reply(Undecided(NotRun.NO_SANDBOX()))
            except Exception as error:
                reply = error
            job = self._follower_of(request)
            self._done.put((request, reply))
            job = job or waiting.get()

    def _follower_of(self, request: Request[Any]) -> _Queued | None:
        with self._lock:
            followers = self._followers.get(request.shares_work, [])
            if not followers:
                self._followers.pop(request.shares_work, None)
                return None
            followers.sort(reverse=True)
            return followers.pop()

    def _reply(self, request: Request[Any], give_up: Callable[[], Reason | None], key: str) -> Reply:
        if reason := give_up():
            return Reply(Undecided(reason))
        with contextlib.ExitStack() as lent:
            # Always in one order, or two threads could each wait for the other's worker.
            revisions = sorted(filter(None, (request.revision, request.peer)), reverse=True)
            seats = {revision: lent.enter_context(self._crews[revision].lend()) for revision in revisions}
            if request.peer:
                return ask_with_peer(seats[request.revision], seats[request.peer], request, give_up, key)
            return seats[request.revision].ask(request, give_up, key)
