"""Requests that run source or a command, and call nothing of their own accord."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeVar

from reviewbot.protocol.request import Request


@dataclass(frozen=True)
class Imported:
    pass


@dataclass(frozen=True)
class Import(Request[Imported]):
    task = "scripts"

    module: str
    path: str = ""
    statements: str = ""
    """For a script that does its work on import: its import statements, which run in its place."""


@dataclass(frozen=True)
class Ended:
    raised: str | None
    """The name of the exception that ended the script."""
    roots: tuple[str, ...]
    """The folders of the tree from which it imported."""


@dataclass(frozen=True)
class RunScript(Request[Ended]):
    task = "scripts"

    source: str
    device: str | None = None


@dataclass(frozen=True)
class Gpus:
    present: bool
    named: bool
    """The user asked for one by name."""


@dataclass(frozen=True)
class FindGpus(Request[Gpus]):
    """Ends the review if a device that the user named does not work."""

    task = "hardware"

    reviews_torch: bool = False


@dataclass(frozen=True)
class RequireDevices(FindGpus):
    is_volatile = True


@dataclass(frozen=True)
class Traced:
    status: int


_Traced = TypeVar("_Traced", bound=Traced, covariant=True)


@dataclass(frozen=True)
class Trace(Request[_Traced]):
    """Runs the command given to `--trace`."""

    timeouts = 60
    is_volatile = True

    command: str


@dataclass(frozen=True)
class Covered(Traced):
    lines: Mapping[str, Mapping[int, bool]]
    """For each path, whether each statement inside a function ran."""


@dataclass(frozen=True)
class TraceLines(Trace[Covered]):
    task = "coverage"

    modules: Mapping[str, str]
    """The module's name for each path."""


@dataclass(frozen=True)
class Collected:
    tests: int
    failures: Mapping[str, str]
    """The cause, for each file that could not be collected."""
    missing: tuple[str, ...]
    """The packages that those lack."""


@dataclass(frozen=True)
class CollectTests(Request[Collected]):
    task = "collect"
    timeouts = 4

    paths: tuple[str, ...]
