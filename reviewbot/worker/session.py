"""What a task can use: the reviewed code, the devices, and the run's settings."""

from __future__ import annotations

import os
import platform
import sys
from collections.abc import Collection
from dataclasses import dataclass
from types import ModuleType
from typing import Any

from reviewbot.experiment import Target
from reviewbot.worker.libraries import LIBRARIES, Library
from reviewbot.worker.loader import Loader


class Undecided(Exception):
    """Ends a task without an answer, for the reason given."""


class Mishap(Undecided):
    """A timeout or a killed process, which need not happen again, and so is not cached."""


class ImportFailed(Undecided):
    pass


class DeviceMissing(Exception):
    """A device that the user asked for does not work, which ends the review."""


@dataclass(frozen=True)
class Settings:
    tree: str
    roots: list[str]
    devices: list[str]
    seed: int
    timeout: float
    memory: int
    knowledge: dict[str, Any]
    edited: dict[str, list[str]]
    """The definitions whose code the change edits, by module."""
    native: list[str]
    """The identifiers around the change's edits to native code."""


class Session:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.knowledge = settings.knowledge
        self.loader = Loader(settings.tree, settings.roots, settings.edited, settings.native)
        self.spent = False
        """Set when the process can no longer be trusted; the runner then replaces it."""
        self._failures: dict[str, str] = {}
        self._accelerators: dict[str, str] = {}
        self._used_cpu = False
        self._devices: list[str] | None = None
        self._probed_with_torch = False
        for library in LIBRARIES.values():
            os.environ.update(library.environment)

    def module(self, name: str) -> ModuleType:
        if name not in self._failures:
            try:
                return self.loader.load(name)
            except BaseException as error:
                cause = (str(error).strip() or "no message").splitlines()[0][:200]
                self._failures[name] = f"{name} cannot be imported: {type(error).__name__}: {cause}"
        raise ImportFailed(self._failures[name])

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
            raise Undecided(f"{target.symbol} is not in the code that ran") from None
        return found

    def require_unaltered(self, target: Target, names: Collection[str]) -> None:
        """An installed build cannot speak for these ops if the change edits their native code."""
        if altered := self.loader.altered_natively(target.module, names):
            raise Undecided(f"the change may alter {altered} in native code, which is not built")

    @property
    def devices(self) -> list[str]:
        """The devices to give verdicts for. Inputs are always looked for on the CPU first."""
        # `auto` looks for a GPU only once torch is there, which a later experiment may bring about.
        if self._devices is None or self._probed_with_torch != ("torch" in sys.modules):
            self._devices = self._working_devices()
            self._probed_with_torch = "torch" in sys.modules
        return self._devices

    def devices_for(self, library: Library) -> list[str]:
        if devices := [device for device in self.devices if device == "cpu" or library.accelerated]:
            return devices
        raise Undecided(f"{library.name} runs only on the CPU")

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
        """Undoes what an experiment may have done to the libraries' global state."""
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
