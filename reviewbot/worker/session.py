"""What a task can use: the reviewed code, the devices, and the run's settings."""

from __future__ import annotations

import contextlib
import gc
import os
import platform
import sys
import warnings
from collections.abc import Callable, Collection, Iterator
from types import ModuleType
from typing import Any

from reviewbot.protocol.reasons import Reason
from reviewbot.protocol.reasons.calling import Calling
from reviewbot.protocol.reasons.running import NotRun
from reviewbot.protocol.request import ImportFailure, Place, Request, Target
from reviewbot.protocol.settings import Settings
from reviewbot.worker.kernels.bench import INTERPRETER, Bench
from reviewbot.worker.kernels.reach import reach_of
from reviewbot.worker.libraries import LIBRARIES, Library
from reviewbot.worker.process.import_failure import failure_of
from reviewbot.worker.process.loader import Loader
from reviewbot.worker.process.withheld import Withheld


class CannotDecide(Exception):
    """Ends a task without an answer."""

    def __init__(self, reason: Reason, import_failure: ImportFailure | None = None) -> None:
        super().__init__(str(reason))
        self.reason = reason
        self.import_failure = import_failure


class ImportFailed(CannotDecide):
    def __init__(self, failure: ImportFailure) -> None:
        super().__init__(failure.reason, failure)


class DeviceMissing(Exception):
    """A device that the user asked for does not work, which ends the review."""


def has_gpu_driver() -> bool:
    return sys.platform == "win32" or any(map(os.path.exists, ("/dev/nvidiactl", "/dev/kfd", "/dev/dxg")))


@contextlib.contextmanager
def importing() -> Iterator[None]:
    """Imports make millions of objects and no garbage; collecting during them costs a fifth of their time."""
    warnings.simplefilter("ignore")
    gc.disable()
    known = len(sys.modules)
    try:
        yield
    finally:
        if len(sys.modules) > known:
            gc.freeze()
        gc.enable()


class Session:
    def __init__(self, settings: Settings, ask_peer: Callable[[Request[Any]], Any]) -> None:
        self.settings = settings
        self.ask_peer = ask_peer
        self.scratch = os.getcwd()
        self.knowledge = settings.knowledge
        self.loader = Loader(settings)
        self.withheld = Withheld(settings.tree, settings.withheld)
        self.reviewed_modules: set[str] = set()
        """The project's own modules that were imported for review."""
        self.spent = False
        """Set when the process can no longer be trusted; the runner then replaces it."""
        self._failures: dict[str, ImportFailure] = {}
        self._accelerators: dict[str, str] = {}
        self._used_cpu = False
        self._devices: list[str] | None = None
        self._probed_with_torch = False
        self._benches: dict[tuple[str, str], Bench] = {}
        for library in LIBRARIES.values():
            os.environ.update(library.environment)
        devices = set(settings.devices)
        self.may_use_gpu = bool(devices - {"cpu", "auto"}) or ("auto" in devices and has_gpu_driver())
        if not self.may_use_gpu:
            os.environ[INTERPRETER] = "1"

    def enter(self, place: Place | None) -> None:
        """Makes the module importable, and imports its top-level package."""
        if group := self.loader.group_of(place):
            self.loader.path.enter(group.root, group.script_folder)
            with importing(), contextlib.suppress(ImportFailed):
                if group.package:
                    self.module(group.package)

    def module(self, name: str) -> ModuleType:
        with self._importing(name):
            return self.loader.load(name)

    def run_imports(self, name: str, path: str, statements: str) -> None:
        """Runs a script's import statements, which stand on their own lines, and none of its work."""
        with self._importing(name):
            code = compile(statements, os.path.join(self.settings.tree, path), "exec", dont_inherit=True)
            exec(code, {"__name__": name, "__package__": name.rpartition(".")[0]})

    @contextlib.contextmanager
    def _importing(self, name: str) -> Iterator[None]:
        top = name.partition(".")[0]
        if failure := self._failures.get(top) or self._failures.get(name):
            raise ImportFailed(failure)
        known = set(sys.modules)
        self.withheld.take()
        try:
            yield
        except BaseException as error:
            self._failures[name] = failure_of(name, error, self.settings.tree, self.withheld.take(str(error)))
            raise ImportFailed(self._failures[name]) from None
        finally:
            if len(sys.modules) != len(known) and self.loader.is_in_tree(top):
                self.reviewed_modules.update(n for n in sys.modules.keys() - known if n.partition(".")[0] == top)

    def load(self, target: Target) -> Any:
        """The object that the target names."""
        self._used_cpu = True
        top, *rest = target.symbol.split(".")
        # A module that only attaches docstrings may be a build script, or new in an unbuilt tree.
        found = self.module(target.module if target.qualname else top)
        if target.qualname:
            self.loader.lay_over(target.module, target.qualname)
        try:
            for name in target.qualname.split(".") if target.qualname else rest:
                found = self.loader.member(found, name)
        except AttributeError:
            raise CannotDecide(Calling.NOT_IN_CODE(name=target.symbol)) from None
        except Exception:
            self.module(target.module)  # The way leads through it, and this tells why it cannot be imported.
            raise
        return found

    def bench(self, target: Target) -> Bench:
        """A method has that of its whole class."""
        key = target.module, target.qualname or target.symbol
        if key not in self._benches:
            top = getattr(sys.modules.get(target.module), "__dict__", {}).get(target.qualname.partition(".")[0])
            gpus = [device for device in self.devices if device != "cpu"] if self.may_use_gpu else []
            self._benches[key] = Bench(reach_of(top, target.module.partition(".")[0]), "".join(gpus[:1]))
        return self._benches[key]

    def require_unaltered(self, target: Target, names: Collection[str]) -> None:
        """An installed build cannot speak for these ops if the change edits their native code."""
        if altered := self.loader.altered_natively(target.module, names):
            raise CannotDecide(NotRun.NOT_BUILT(name=altered))

    @property
    def devices(self) -> list[str]:
        """The devices to give verdicts for. Inputs are always looked for on the CPU first."""
        # `auto` looks for a GPU only once torch is there, which a later request may bring about.
        if self._devices is None or self._probed_with_torch != ("torch" in sys.modules):
            self._devices = self._working_devices()
            self._probed_with_torch = "torch" in sys.modules
        return self._devices

    def devices_for(self, library: Library) -> list[str]:
        if devices := [device for device in self.devices if device == "cpu" or library.accelerated]:
            return devices
        raise CannotDecide(Calling.CPU_ONLY(library=library.name))

    def _working_devices(self) -> list[str]:
        wanted = self.settings.devices
        devices = ["cpu"] if "cpu" in wanted or "auto" in wanted else []
        for device in sorted({"cuda" if name == "auto" else name for name in wanted} - {"cpu"}):
            try:
                self._accelerators[device] = LIBRARIES["torch"].probe(device, insist=device in wanted)
                devices.append(device)
            except Exception as error:
                if device in wanted:
                    raise DeviceMissing(
                        f"--device {device} does not work: {str(error).strip().splitlines()[0]}"
                    ) from None
        return devices

    def restore(self) -> None:
        """Undoes what a task may have done to the libraries' global state."""
        for library in LIBRARIES.values():
            if library.name in sys.modules and not library.restore():
                self.spent = True

    def environment(self) -> dict[str, Any]:
        names = {*LIBRARIES, "scipy", *self.loader.origins}
        loaded = {name: vars(sys.modules[name]) for name in names if name in sys.modules}
        return {
            "python": platform.python_version(),
            "libraries": {name: str(found["__version__"]) for name, found in loaded.items() if "__version__" in found},
            "devices": self._devices or (["cpu"] if self._used_cpu else []),
            "hardware": self._accelerators,
            "code": self.loader.origins,
        }
