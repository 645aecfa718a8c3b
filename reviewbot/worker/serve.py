"""The worker's loop: one JSON request per line in, one JSON reply per line out."""

from __future__ import annotations

import contextlib
import gc
import importlib
import json
import os
import sys
import threading
import time
import traceback
import warnings
from collections.abc import Callable
from typing import Any

from reviewbot.experiment import Target
from reviewbot.worker.dependencies import Dependencies
from reviewbot.worker.guard import guarded
from reviewbot.worker.session import DeviceMissing, ImportFailed, Mishap, Session, Settings, Undecided

Send = Callable[[dict[str, Any]], None]


def serve() -> None:
    # The channel moves to descriptors of its own, so reviewed code can print and read without harming it.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")

    def send(message: dict[str, Any]) -> None:
        replies.write(json.dumps(message).encode() + b"\n")
        replies.flush()

    settings = Settings(**json.loads(requests.readline()))
    _limit_resources(settings)
    dependencies = Dependencies(settings.tree)
    session = Session(settings)
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor in (0, 1, 2):
        os.dup2(nowhere, descriptor)
    threading.Thread(target=_exit_with_parent, args=[os.getppid()], daemon=True).start()
    send({"ready": True})
    for line in requests:
        reply = _answer(json.loads(line), session, send)
        session.restore()
        send({**reply, "environment": session.environment(), "files": dependencies.new(), "spent": session.spent})
    os._exit(0)


def _answer(request: dict[str, Any], session: Session, send: Send) -> dict[str, Any]:
    warnings.simplefilter("ignore")
    target = Target(**request["target"]) if request["target"] else None
    try:
        task = importlib.import_module(f"reviewbot.worker.tasks.{request['task']}")
        # Imports make millions of objects and no garbage; collecting during them costs a fifth of their time.
        gc.disable()
        known = len(sys.modules)
        try:
            if target:
                session.load(target)
            if prepare := getattr(task, "prepare", None):
                prepare(session, request["arguments"])
        finally:
            if len(sys.modules) > known:
                gc.freeze()
            gc.enable()
        send({"imported": getattr(task, "TIMEOUTS", 1)})
        # A generated call must not start a download. Scripts and traced commands, which have no target, are the user's.
        with guarded(only_network=True) if target else contextlib.nullcontext():
            data = task.run(session, target, request["arguments"])
        return {"data": data, "volatile": getattr(task, "VOLATILE", False)}
    except ImportFailed as failure:
        return {"undecided": str(failure), "import_failed": True}
    except DeviceMissing as missing:
        return {"fatal": str(missing)}
    except Undecided as undecided:
        return {"data": {}, "undecided": str(undecided), "volatile": isinstance(undecided, Mishap)}
    except MemoryError:
        session.spent = True
        return {"undecided": f"it used more than {session.settings.memory} MiB of memory"}
    except (SystemExit, KeyboardInterrupt) as stop:
        return {"undecided": f"it tried to end the process ({type(stop).__name__})"}
    except BaseException as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        where = f"{os.path.basename(place.filename)}:{place.lineno}"
        return {"undecided": f"internal error at {where}: {type(error).__name__}: {str(error)[:200]}"}


def _limit_resources(settings: Settings) -> None:
    if sys.platform == "win32":
        return
    import resource

    limits = {resource.RLIMIT_CORE: 0, resource.RLIMIT_FSIZE: 2**30}
    if not os.path.exists("/dev/nvidiactl"):  # CUDA maps far more than it uses; the runner watches real use instead.
        limits[resource.RLIMIT_DATA] = settings.memory * 2**20
    for name, limit in limits.items():
        with contextlib.suppress(ValueError, OSError):
            resource.setrlimit(name, (limit, limit))


def _exit_with_parent(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.5)
    if sys.platform != "win32":
        os.killpg(0, 9)
    os._exit(1)
