"""Finds the project's Python, and packages in it."""

from __future__ import annotations

import importlib.util
import os
import shutil
import subprocess
import sys
from pathlib import Path

from reviewbot.errors import ReviewError

_LOCATE = """
import sys
sys.path = [entry for entry in sys.path if entry]  # The current folder may hold a stranger's importlib.py.
import importlib.util
spec = importlib.util.find_spec(sys.argv[1])
print(next(iter(spec.submodule_search_locations or [spec.origin])) if spec else "")
"""


def find_python(given: str | None) -> str:
    """An absolute path. Links are not resolved: a virtual environment is known by the link's own place."""
    if given:
        found = _in_environment(given) or shutil.which(given)
        if not found:
            raise ReviewError(f"--python {given}: no such interpreter")
        return os.path.abspath(found)
    if active := _in_environment(os.environ.get("VIRTUAL_ENV")):
        return os.path.abspath(active)
    if any(importlib.util.find_spec(name) for name in ("torch", "numpy")):
        return sys.executable
    return os.path.abspath(shutil.which("python") or shutil.which("python3") or sys.executable)


def _in_environment(folder: str | None) -> str | None:
    inside = [os.path.join(folder, name) for name in ("bin/python", "Scripts/python.exe")] if folder else []
    return next(filter(os.path.isfile, inside), None)


def locate_package(python: str, name: str) -> Path:
    """The folder or file of the top-level package, found without importing it."""
    if not all(part.isidentifier() for part in name.split(".")):
        raise ReviewError(f"--package {name}: not a module name")
    try:
        done = subprocess.run([python, "-c", _LOCATE, name.partition(".")[0]], capture_output=True, text=True)
    except OSError as error:
        raise ReviewError(f"{python} cannot be run: {error.strerror}") from None
    if done.returncode or not done.stdout.strip():
        raise ReviewError(f"--package {name}: not installed for {python}")
    return Path(done.stdout.strip())
