"""One worker process, seen from outside: requests, time and memory limits, and its death."""

from __future__ import annotations

import contextlib
import json
import os
import queue
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from reviewbot.errors import ReviewError
from reviewbot.runner.launch import Workspace, launch

IMPORT_SECONDS = 300
_MAX_MESSAGE_BYTES = 32 * 2**20
_POLL_SECONDS = 0.1


class WorkerLost(Exception):
    """The worker is gone, for the reason given."""


class Worker:
    def __init__(self, workspace: Workspace, give_up: Callable[[], str | None]) -> None:
        """`give_up` is asked while waiting; a reason ends the wait."""
        self._workspace = workspace
        self._give_up = give_up
        self._folder = tempfile.TemporaryDirectory(prefix="reviewbot-", ignore_cleanup_errors=True)
        scratch, self._log = Path(self._folder.name, "scratch"), Path(self._folder.name, "log")
        scratch.mkdir()
        self._process = launch(workspace, scratch, self._log)
        self._messages: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._ready = False
        self.files: set[str] = set()
        """Every file and folder on which its answers so far depend."""
        threading.Thread(target=self._read, daemon=True).start()

    def ask(self, request: str) -> dict[str, Any]:
        if not self._ready:
            self._greet()
        self._send(request)
        # Importing a large library takes far longer than any experiment should.
        reply = self._receive(IMPORT_SECONDS)
        if "imported" in reply:
            reply = self._receive(reply["imported"] * self._workspace.settings["timeout"])
        self.files.update(reply.pop("files", ()))
        return reply

    def close(self) -> None:
        with contextlib.suppress(OSError):
            if sys.platform == "win32":
                self._process.kill()
            else:
                os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        with contextlib.suppress(OSError):
            assert self._process.stdin
            self._process.stdin.close()
        self._folder.cleanup()

    def _greet(self) -> None:
        self._send(json.dumps({**self._workspace.settings, "tree": str(self._workspace.tree)}))
        try:
            self._receive(IMPORT_SECONDS)
        except WorkerLost as lost:
            if self._give_up():
                raise
            printed = self._log.read_text(errors="replace").strip().rpartition("\n")[2]
            raise ReviewError(f"{self._workspace.python} cannot start a worker: {printed or lost}") from None
        self._ready = True

    def _send(self, line: str) -> None:
        assert self._process.stdin
        with contextlib.suppress(OSError):  # The reader notices a dead worker, and can tell why it died.
            self._process.stdin.write(line.encode() + b"\n")
            self._process.stdin.flush()

    def _read(self) -> None:
        assert self._process.stdout
        with self._process.stdout as channel:
            while (line := channel.readline(_MAX_MESSAGE_BYTES)).endswith(b"\n") and self._messages.qsize() < 8:
                self._messages.put(line)
        self._messages.put(b"")

    def _receive(self, seconds: float) -> dict[str, Any]:
        deadline = time.monotonic() + seconds
        limit = self._workspace.settings["memory"]
        while True:
            try:
                line = self._messages.get(timeout=_POLL_SECONDS)
                break
            except queue.Empty:
                if reason := self._give_up():
                    raise WorkerLost(reason) from None
                if time.monotonic() > deadline:
                    raise WorkerLost(f"it timed out after {seconds:g} s") from None
                if self._private_memory() > limit * 2**20:
                    raise WorkerLost(f"it used more than {limit} MiB of memory") from None
                if self._process.poll() is not None and self._messages.empty():
                    raise WorkerLost(self._cause_of_death()) from None
        if not line:
            raise WorkerLost(self._cause_of_death())
        with contextlib.suppress(ValueError, RecursionError):
            if isinstance(message := json.loads(line), dict):
                return message
        raise WorkerLost("it wrote over the worker's channel")

    def _private_memory(self) -> int:
        try:
            _, resident, shared, *_ = map(int, Path(f"/proc/{self._process.pid}/statm").read_text().split())
        except (OSError, ValueError):
            return 0
        return (resident - shared) * os.sysconf("SC_PAGE_SIZE")

    def _cause_of_death(self) -> str:
        for _ in range(20):
            if (status := self._process.poll()) is not None:
                if status < 0:
                    return f"it crashed the worker ({signal.strsignal(-status)})"
                return f"it ended the worker with exit status {status}"
            time.sleep(0.05)
        return "it closed the worker's channel"
