"""What becomes of a claim that ran. The fourth verdict, `Undecided`, is open to every request."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from reviewbot.finding import Observed, Severity

OnBase = Literal["holds", "fails", "lacks", "unknown"]
"""What the same case gives on base, which `lacks` a call that it cannot make."""


@dataclass(frozen=True)
class Frame:
    """A line of the reviewed tree that was running."""

    path: str
    line: int
    function: str


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """A failure on a small input, beside a control that passes."""

    kind: str
    """What differs, such as `values`, `shape`, `dtype`, `mutation` or `exception`."""
    severity: Severity
    message: str
    repro: str
    raises: str = "AssertionError"
    """The exception that ends the reproducer."""
    observed: tuple[Observed, ...] = ()
    device: str | None = "cpu"
    variable: str = ""
    """The argument that it is about, if there is one."""
    frames: tuple[Frame, ...] = ()
    """Where it went wrong, outermost first."""
    entry: str = ""
    """The callable whose result the case looks at. Failures of one kind that show through it may have one cause."""
    on_base: OnBase = "unknown"


@dataclass(frozen=True)
class Held:
    devices: tuple[str, ...] = ("cpu",)
    remark: str | None = None
    """What was compared, and what was not."""
    edge: Evidence | None = None
    """A difference that shows only on unusual input."""
    tried: tuple[str, ...] = ()
    """Some of the calls, each with its origin."""
    launched: tuple[str, ...] = ()
    """The kernels that they ran."""


@dataclass(frozen=True)
class Refuted:
    evidence: Evidence
    devices: tuple[str, ...] = ("cpu",)
    failed_on: tuple[str, ...] = ("cpu",)
    remark: str | None = None
    tried: tuple[str, ...] = ()


@dataclass(frozen=True)
class Broken:
    """The claim's own code cannot run."""

    evidence: Evidence
    side: Literal["left", "right"] = "right"
    name: str = ""
    """The name at fault, if there is one."""
    nearest: tuple[str, ...] = ()
    """The names that may have been meant."""


Decided = Held | Refuted | Broken
