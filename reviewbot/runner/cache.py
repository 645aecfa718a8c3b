"""Outcomes of earlier runs. One is used only while every file that its worker read is unchanged."""

from __future__ import annotations

import contextlib
import glob
import os
import time
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from reviewbot.digest import digest
from reviewbot.runner.launch import Workspace, base_environment
from reviewbot.runner.store import Store

_LARGEST_HASHED = 2**20


class OutcomeCache:
    def __init__(self, workspace: Workspace) -> None:
        self._tree = os.path.join(workspace.tree, "")
        self._started = time.time_ns()
        gpus = [*sorted(glob.glob("/dev/nvidia[0-9]*")), state_of("/proc/driver/nvidia/version", by_content=True)]
        self._store = Store("outcomes", [workspace.python, workspace.settings, base_environment(), gpus], self._state)

    def get(self, request: str) -> dict[str, Any] | None:
        reply: dict[str, Any] | None = self._store.get(request)
        return reply

    def put(self, replies: Mapping[str, Mapping[str, Any]], files: Iterable[str]) -> None:
        """Stores the replies of one worker, with the files that it had read by its end."""
        inside: dict[str, str] = {}
        outside: dict[str, str] = {}
        for path in files if replies else ():
            with contextlib.suppress(OSError, ValueError):
                if os.stat(path).st_mtime_ns > self._started:
                    return  # Edited during the run: the worker may have read either version.
            if os.path.join(path, "").startswith(self._tree):
                name = os.path.join(path, "").removeprefix(self._tree).rstrip("/")
                inside[name] = self._store.current(name)
            else:
                outside[path] = self._store.current(path)
        if inside or outside:
            self._store.put(replies, inside, outside)
            self._store.flush()

    def _state(self, name: str) -> str:
        # Files of the reviewed tree go by content, since a revision is exported to a new folder each time.
        return state_of(os.path.join(self._tree, name), by_content=not os.path.isabs(name))


def state_of(path: str, *, by_content: bool = False) -> str:
    try:
        if os.path.isdir(path):  # A new module in it can change what an import finds.
            return digest(*sorted(name for name in os.listdir(path) if name != "__pycache__" and name[0] != "."))
        status = os.stat(path)
        if by_content and status.st_size <= _LARGEST_HASHED and os.path.isfile(path):
            return digest(Path(path).read_bytes())
        return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
    except (OSError, ValueError):
        return "absent"
