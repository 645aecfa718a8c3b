"""The one place where a worker process is started."""

from __future__ import annotations

import os
import site
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from reviewbot.errors import ReviewError

BOOTSTRAP = Path(__file__).parent.parent / "worker" / "bootstrap.py"
_INHERITED = (
    "PATH", "LANG", "LC_ALL", "SYSTEMROOT", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "CUDA_HOME", "CUDA_VISIBLE_DEVICES",
    "NVIDIA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE",
)  # fmt: skip


@dataclass(frozen=True)
class Workspace:
    """One revision, ready to be imported."""

    python: str
    tree: Path
    settings: Mapping[str, Any]
    """The worker's first message; see `reviewbot.worker.session.Settings`. `sandbox` is for the launcher alone."""

    @property
    def sandbox(self) -> str:
        """`auto`, `require` or `off`."""
        return str(self.settings.get("sandbox", "auto"))

    @property
    def is_confined(self) -> bool:
        return self.sandbox != "off" and sys.platform == "linux"


def base_environment() -> dict[str, str]:
    """What every worker sees, whatever its scratch folder."""
    environment = {name: os.environ[name] for name in _INHERITED if name in os.environ}
    if search_path := os.environ.get("PYTHONPATH"):
        environment["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, search_path.split(os.pathsep)))
    # Inputs are tiny and workers run side by side, so thread pools only cost time.
    environment |= dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
    return environment | {
        "PYTHONUSERBASE": site.getuserbase(),
        "PYTHONDONTWRITEBYTECODE": "1",
        "PYTHONHASHSEED": "0",
        "PYTHONUTF8": "1",
        "MPLBACKEND": "Agg",
        "HF_HUB_OFFLINE": "1",
    }


def launch(workspace: Workspace, scratch: Path, log: Path) -> subprocess.Popen[bytes]:
    """Starts a worker in a process group of its own. What it prints before it is ready goes to `log`."""
    environment = base_environment() | dict.fromkeys(("HOME", "USERPROFILE", "TMPDIR", "TEMP", "TMP"), str(scratch))
    command = [workspace.python, str(BOOTSTRAP)]
    if workspace.is_confined:
        roots = (os.path.normpath(workspace.tree / root) for root in workspace.settings["roots"])
        projects = [str(workspace.tree), *(root for root in roots if not Path(root).is_relative_to(workspace.tree))]
        policy = [workspace.sandbox, os.path.realpath(log), os.path.expanduser("~"), *projects]
        command = [workspace.python, "-I", "-S", str(BOOTSTRAP), *policy]
    try:
        with log.open("wb") as early_errors:
            return subprocess.Popen(
                command,
                cwd=scratch,
                env=environment,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=early_errors,
                start_new_session=True,
            )
    except OSError as error:
        raise ReviewError(f"{workspace.python} cannot be run: {error.strerror}") from None


def launch_janitor(worker: int, folder: str) -> subprocess.Popen[bytes] | None:
    """A shell that ends the worker's group and removes its folder if reviewbot is killed, which closes its input.

    The worker watches its parent too, but cannot while native code holds the interpreter's lock.
    """
    script = 'read -r line; kill -9 "-$1"; sleep 1; rm -rf -- "$2"'
    try:
        return subprocess.Popen(
            ["/bin/sh", "-c", script, "reviewbot-janitor", str(worker), folder],
            cwd=os.path.dirname(folder),
            env={"PATH": os.defpath},
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
    except OSError:  # There is no such shell.
        return None
