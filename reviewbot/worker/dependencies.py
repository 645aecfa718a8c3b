"""The files on which the worker's answers depend, so that the runner's cache can tell when they go stale."""

from __future__ import annotations

import contextlib
import os
import sys
from typing import Any


class Dependencies:
    def __init__(self, tree: str) -> None:
        self._tree = os.path.join(tree, "")
        self._scratch = os.getcwd()
        self._opened: set[str] = set()
        self._reported: set[str] = set()
        self._module_count = 0
        sys.addaudithook(self._on_event)

    def _on_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        # Data files, and modules that failed to import, never appear in sys.modules.
        if event == "open" and isinstance(arguments[0], str) and arguments[0].startswith(self._tree):
            self._opened.add(arguments[0])

    def new(self) -> list[str]:
        """Those that were not reported yet."""
        files, self._opened = {path for path in self._opened if not path.endswith(".pyc")}, set()
        if len(sys.modules) != self._module_count:
            self._module_count = len(sys.modules)
            for module in list(sys.modules.values()):
                with contextlib.suppress(AttributeError):  # Not getattr(), which would wake a lazy module.
                    files.add(object.__getattribute__(module, "__dict__").get("__file__"))
            with contextlib.suppress(OSError), open("/proc/self/maps") as maps:
                files.update(line.split(maxsplit=5)[-1].strip() for line in maps if ".so" in line)
            files.update(sys.path)
        files = {path for path in files - self._reported if isinstance(path, str) and os.path.isabs(path)}
        files |= {os.path.dirname(path) for path in files if path.startswith(self._tree) and path.endswith(".py")}
        self._reported |= files
        return sorted(path for path in files if not path.startswith(self._scratch))
