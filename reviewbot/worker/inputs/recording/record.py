"""Recorded calls as plain data, which outlive the process that saw them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import ClassVar

from reviewbot.protocol.reasons import Reason
from reviewbot.protocol.shapes import Watch, WatchedCall
from reviewbot.text.signatures import Parameter
from reviewbot.worker.inputs.api import RECEIVER, Form
from reviewbot.worker.inputs.values import Build, Items, Sample, Value


@dataclass(frozen=True)
class RecordedCall:
    name: str
    positional: tuple[Value, ...]
    keywords: Mapping[str, Value]
    array: Value | None = None
    """The receiver of an array's method."""

    def built_by(self, callee: str) -> Build:
        return Build(callee, (*self.positional, *self.keywords.values()), tuple(self.keywords))

    def bound(self, form: Form) -> Sample | None:
        """The arguments by parameter name."""
        slots = [parameter for parameter in form if not parameter.keyword_only and parameter.stars < 2]
        sample = dict(self.keywords)
        taker = next((p for p in slots if p.name == RECEIVER), slots[0] if slots and self.array else Parameter(""))
        if self.array:
            sample[taker.name] = self.array
        slots = [parameter for parameter in slots if parameter is not taker]
        for index, parameter in enumerate(slots[: len(self.positional)]):
            sample[parameter.name] = Items(self.positional[index:]) if parameter.stars else self.positional[index]
        return sample if len(self.positional) <= len(slots) or any(p.stars for p in slots) else None


@dataclass(frozen=True)
class ComparedWith:
    """A call that gives what the recorded one should."""

    LAYER: ClassVar[str] = "<layer>"

    name: str
    source: str
    """With a `slot` for each argument of the recorded calls, and `LAYER` for their object."""
    own_item: str = ""
    """A subscript, if it gives only a part of the recorded call's result."""

    @staticmethod
    def slot(step: int, key: object) -> str:
        return f"<{step}:{key}>"


@dataclass(frozen=True)
class Recording:
    callee: str
    """Source for the function or class that the first step calls."""
    steps: tuple[RecordedCall, ...]
    """The later ones are methods of what the first gave."""
    origin: str
    prelude: tuple[str, ...]
    """The imports and definitions that give the names in it their meaning."""
    owner: str = ""
    """Source for the class of what the first step gives, if that has methods."""
    training: bool | None = None
    """A module's mode."""
    reaches: bool = True
    """The definition ran in one of the steps."""
    is_internal: bool = False
    weights: int = 0
    depths: frozenset[int] = frozenset()
    is_guessed: bool = False
    """The outermost call was made from a signature."""
    may_be_refused: bool = False
    """Its test expects an exception."""
    reference: ComparedWith | None = None


@dataclass
class Record:
    """All that one run showed."""

    calls: list[Recording] = field(default_factory=list)
    obstacles: list[Reason] = field(default_factory=list)
    uses: set[str] = field(default_factory=set)
    """What the project's tests put it through, such as `compile`, `script` or `gradcheck`."""
    watched: list[tuple[Watch, WatchedCall]] = field(default_factory=list)
    imported: list[str] = field(default_factory=list)
    """The modules that its fork had to import."""

    def extend(self, other: Record) -> None:
        self.calls += other.calls
        self.obstacles += other.obstacles
        self.uses |= other.uses
        self.watched += other.watched
