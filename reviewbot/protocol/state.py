"""The request to see whether an operation keeps a field of an object."""

from __future__ import annotations

from dataclasses import dataclass

from reviewbot.protocol.request import About, Span
from reviewbot.protocol.verdicts import Held, Refuted


@dataclass(frozen=True)
class StoredField:
    name: str
    """The constructor's parameter."""
    attributes: tuple[str, ...]
    readers: tuple[str, ...]
    """The members that read those attributes."""
    set_by: str = ""
    """The method that sets it, where the constructor does not."""


@dataclass(frozen=True)
class RebuildingCall:
    """A method, or a function that takes objects of the class."""

    name: str
    path: str
    span: Span
    building: Span
    """The lines that build the new object."""
    operands: tuple[str, ...]
    """The parameters that take the objects, if it has no receiver."""
    is_function: bool


@dataclass(frozen=True)
class RoundTrip:
    kind: str
    """`pickle`, `deepcopy`, `copy` or `pytree`."""
    tree_module: str = ""


@dataclass(frozen=True)
class KeepsField(About[Held | Refuted]):
    """About a class. A loss is an error if a public accessor shows it, and otherwise a warning."""

    task = "state.task"

    operation: RebuildingCall | RoundTrip
    stored: StoredField | None
    """None stands for attributes that users add."""
