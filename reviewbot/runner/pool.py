"""Runs experiments on warm workers, which start only when there is work for them."""

from __future__ import annotations

import itertools
import os
import queue
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from reviewbot.config import Config
from reviewbot.errors import ReviewError
from reviewbot.experiment import Experiment, Outcome
from reviewbot.runner.cache import OutcomeCache
from reviewbot.runner.launch import Workspace
from reviewbot.runner.process import Worker, WorkerLost

OUT_OF_BUDGET = "the time budget ran out"
_BACKLOG_PER_WORKER = 12  # Another worker pays for its imports only when this much is waiting.
_MOST_DEFAULT_JOBS = 8


@dataclass
class _Lane:
    """Workers that share a queue."""

    most: int
    waiting: queue.PriorityQueue[tuple[float, int, Experiment | None]] = field(default_factory=queue.PriorityQueue)
    threads: list[threading.Thread] = field(default_factory=list)


class Pool:
    """`submit` and `collect` are for one thread. Each submitted experiment is collected exactly once."""

    def __init__(self, prepare: Callable[[], Workspace], config: Config, deadline: float | None) -> None:
        self._prepare = prepare
        self._config = config
        self._deadline = deadline
        self.is_static = config.static
        self._workspace: Workspace | None = None
        self._cache: OutcomeCache | None = None
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        self._lanes = {False: _Lane(config.jobs or min(cores, _MOST_DEFAULT_JOBS)), True: _Lane(1)}
        self._done: queue.SimpleQueue[tuple[Experiment, dict[str, Any] | Exception]] = queue.SimpleQueue()
        self._order = itertools.count()
        self._closed = False
        self.environment: dict[str, Any] = {}
        self.import_failures: dict[str, str] = {}
        self.has_imported = False

    def __enter__(self) -> Pool:
        return self

    def __exit__(self, *_: object) -> None:
        self._closed = True
        threads = [(lane, thread) for lane in self._lanes.values() for thread in lane.threads]
        for lane, _thread in threads:
            lane.waiting.put((float("-inf"), next(self._order), None))
        for _lane, thread in threads:
            thread.join()

    def submit(self, experiment: Experiment, priority: float) -> None:
        """Lower priorities run first."""
        assert not self.is_static
        if self._workspace is None:
            self._open()
        if self._cache and (reply := self._cache.get(experiment.wire)):
            return self._done.put((experiment, reply))
        lane = self._lanes[experiment.isolated]
        lane.waiting.put((priority, next(self._order), experiment))
        if len(lane.threads) < lane.most and lane.waiting.qsize() > _BACKLOG_PER_WORKER * len(lane.threads):
            lane.threads.append(threading.Thread(target=self._serve, args=[lane], daemon=True))
            lane.threads[-1].start()
        return None

    def has_outcome(self) -> bool:
        return not self._done.empty()

    def collect(self) -> tuple[Experiment, Outcome]:
        experiment, reply = self._done.get()
        if isinstance(reply, Exception):
            raise reply
        if "fatal" in reply:
            raise ReviewError(str(reply["fatal"]))
        for name, value in reply.get("environment", {}).items():
            known = self.environment.get(name)
            if isinstance(value, list):
                value = sorted({*value, *(known or [])})
            self.environment[name] = (
                dict(sorted({**(known or {}), **value}.items())) if isinstance(value, dict) else value
            )
        if reply.get("import_failed") and experiment.target:
            self.import_failures[experiment.target.module] = reply["undecided"]
        self.has_imported |= experiment.target is not None and "data" in reply
        return experiment, Outcome(reply.get("data", {}), reply.get("undecided"))

    def _open(self) -> None:
        self._workspace = self._prepare()
        if self._config.cache:
            self._cache = OutcomeCache(self._workspace)

    def _give_up(self) -> str | None:
        if self._deadline is not None and time.monotonic() > self._deadline:
            return OUT_OF_BUDGET
        return "the review was stopped" if self._closed else None

    def _serve(self, lane: _Lane) -> None:
        assert self._workspace
        worker: Worker | None = None
        replies: dict[str, dict[str, Any]] = {}
        while experiment := lane.waiting.get()[2]:
            reply: dict[str, Any] | Exception
            try:
                if reason := self._give_up():
                    raise WorkerLost(reason)
                worker = worker or Worker(self._workspace, self._give_up)
                reply = worker.ask(experiment.wire)
            except WorkerLost as lost:
                reply = {"undecided": str(lost), "spent": True}
            except Exception as error:
                reply = error
            if isinstance(reply, dict) and "data" in reply and not reply.get("volatile"):
                replies[experiment.wire] = reply
            self._done.put((experiment, reply))
            if worker and (isinstance(reply, Exception) or reply.get("spent")):
                self._retire(worker, replies)
                worker, replies = None, {}
        if worker:
            self._retire(worker, replies)

    def _retire(self, worker: Worker, replies: dict[str, dict[str, Any]]) -> None:
        worker.close()
        if self._cache:
            self._cache.put(replies, worker.files)
