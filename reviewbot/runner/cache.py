"""Outcomes of earlier runs. One is used only while every file that its worker read is unchanged."""

from __future__ import annotations

import contextlib
import glob
import hashlib
import json
import os
import sqlite3
import time
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from reviewbot.runner.launch import Workspace, base_environment

_KEPT_SECONDS = 14 * 86400
_LARGEST_HASHED = 2**20
_SCHEMA = """
CREATE TABLE IF NOT EXISTS replies (key TEXT, manifest TEXT, reply TEXT, written REAL, PRIMARY KEY (key, manifest));
CREATE TABLE IF NOT EXISTS manifests (id TEXT PRIMARY KEY, files TEXT, written REAL);
"""


def cache_folder() -> Path:
    if given := os.environ.get("REVIEWBOT_CACHE_DIR"):
        return Path(given)
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "reviewbot")


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


class OutcomeCache:
    """A cache that cannot be read or written behaves as an empty one."""

    def __init__(self, workspace: Workspace) -> None:
        self._tree = os.path.join(workspace.tree, "")
        self._started = time.time_ns()
        self._path = cache_folder() / "outcomes.sqlite"
        gpus = [*sorted(glob.glob("/dev/nvidia[0-9]*")), self._state("/proc/driver/nvidia/version", by_content=True)]
        self._context = json.dumps([workspace.python, workspace.settings, base_environment(), gpus], sort_keys=True)
        self._valid: dict[str, bool] = {}
        self._states: dict[str, str] = {}

    def get(self, request: str) -> dict[str, Any] | None:
        with self._database() as database:
            query = "SELECT manifest, reply FROM replies WHERE key = ? ORDER BY written DESC LIMIT 4"
            for manifest, reply in database.execute(query, [self._key(request)]).fetchall() if database else []:
                if manifest not in self._valid:
                    row = database.execute("SELECT files FROM manifests WHERE id = ?", [manifest]).fetchone()
                    files = json.loads(row[0]) if row else {}
                    self._valid[manifest] = bool(files) and all(self._current(name) == files[name] for name in files)
                if self._valid[manifest]:
                    return dict(json.loads(reply))
        return None

    def put(self, replies: Mapping[str, Mapping[str, Any]], files: Iterable[str]) -> None:
        """Stores the replies of one worker, with the files that it had read by its end."""
        states = {}
        for path in files:
            with contextlib.suppress(OSError, ValueError):
                if os.stat(path).st_mtime_ns > self._started:
                    return  # Edited during the run: the worker may have read either version.
            name = os.path.join(path, "").removeprefix(self._tree).rstrip("/") if self._inside(path) else path
            states[name] = self._current(name)
        listing = json.dumps(states, sort_keys=True)
        manifest, now = _digest(listing.encode()), time.time()
        with self._database() as database:
            if database and replies:
                database.execute("REPLACE INTO manifests VALUES (?, ?, ?)", [manifest, listing, now])
                rows = [(self._key(request), manifest, json.dumps(reply), now) for request, reply in replies.items()]
                database.executemany("REPLACE INTO replies VALUES (?, ?, ?, ?)", rows)
                for table in ("replies", "manifests"):
                    database.execute(f"DELETE FROM {table} WHERE written < ?", [now - _KEPT_SECONDS])
                database.commit()

    def _inside(self, path: str) -> bool:
        return os.path.join(path, "").startswith(self._tree)

    def _key(self, request: str) -> str:
        return _digest((self._context + request).encode())

    def _current(self, name: str) -> str:
        if name not in self._states:
            # Files of the reviewed tree go by content, since a revision is exported to a new folder each time.
            self._states[name] = self._state(os.path.join(self._tree, name), by_content=not os.path.isabs(name))
        return self._states[name]

    @staticmethod
    def _state(path: str, *, by_content: bool) -> str:
        try:
            if os.path.isdir(path):  # A new module in it can change what an import finds.
                return _digest(repr(sorted(n for n in os.listdir(path) if n != "__pycache__" and n[0] != ".")).encode())
            status = os.stat(path)
            if by_content and status.st_size <= _LARGEST_HASHED and os.path.isfile(path):
                return _digest(Path(path).read_bytes())
            return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
        except (OSError, ValueError):
            return "absent"

    @contextlib.contextmanager
    def _database(self) -> Iterator[Any]:
        database = None
        try:
            with contextlib.suppress(OSError, sqlite3.OperationalError):
                self._path.parent.mkdir(parents=True, exist_ok=True)
                opened = sqlite3.connect(self._path, timeout=5)
                with contextlib.suppress(sqlite3.DatabaseError):
                    opened.executescript(_SCHEMA)
                database = opened
            yield database
        except sqlite3.OperationalError:
            pass  # Locked, read-only or out of space.
        except (sqlite3.DatabaseError, ValueError, TypeError):
            with contextlib.suppress(OSError):
                self._path.unlink()
        finally:
            if database:
                database.close()
