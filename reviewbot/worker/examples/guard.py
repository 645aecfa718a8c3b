"""Keeps an example from downloading, starting a process or writing outside the scratch folder by accident.

It is no defence against hostile code, which is the sandbox's job. It also tells why a step failed.
"""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Iterator
from functools import cache
from typing import Any

_NETWORK = ("socket.connect", "socket.bind", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto")
_PROCESSES = ("subprocess.Popen", "os.system", "os.fork", "os.forkpty", "os.exec", "os.posix_spawn", "os.spawn")
_CHANGES = {"os.remove": 1, "os.rmdir": 1, "os.mkdir": 1, "os.rename": 2, "os.truncate": 1, "shutil.rmtree": 1}


class Guard:
    def __init__(self) -> None:
        self._scratch = os.path.join(os.path.realpath(os.getcwd()), "")
        self._refused: list[str] | None = None
        sys.addaudithook(self._on_event)

    @contextlib.contextmanager
    def watching(self) -> Iterator[list[str]]:
        """Gives a list that fills with what the code needed and was refused."""
        self._refused = []
        try:
            yield self._refused
        finally:
            self._refused = None

    def _on_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        if self._refused is not None and (need := self._need(event, arguments)):
            self._refused.append(need)
            raise PermissionError(f"reviewbot does not run code that needs {need}")

    def _need(self, event: str, arguments: tuple[Any, ...]) -> str:
        if event in _NETWORK or event == "urllib.Request":
            return "a download"
        if event in _PROCESSES:
            return "other processes"
        writes = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
        for path in arguments[: 1 if writes else _CHANGES.get(event, 0)]:
            real = os.devnull if isinstance(path, int) else os.path.realpath(os.fsdecode(path))
            if real != os.devnull and not os.path.join(real, "").startswith(self._scratch):
                return "to write outside the scratch folder"
        return ""


guard = cache(Guard)
"""An audit hook cannot be removed, so a process has one."""
