"""Plain data that passes between checks and the worker."""

from __future__ import annotations

import json
from collections.abc import Generator, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from reviewbot.finding import Claim, Finding


@dataclass(frozen=True)
class Target:
    """A definition for the worker to import."""

    root: str
    """The folder, relative to the reviewed tree, from which `module` is imported."""
    module: str
    qualname: str
    """Its name within the module; empty for a docstring that is attached to an object from elsewhere."""
    symbol: str
    """The public dotted name."""
    doc: str
    """The reviewed docstring, which an installed build may not have."""


@dataclass(frozen=True)
class Experiment:
    """A request to call `reviewbot.worker.tasks.<task>.run`. Equal experiments run once."""

    task: str
    target: Target | None = None
    arguments: Mapping[str, Any] = field(default_factory=dict)
    isolated: bool = False
    """Run it in a process in which nothing but imports has run."""

    @cached_property
    def wire(self) -> str:
        return json.dumps(self, default=vars, sort_keys=True)


@dataclass(frozen=True)
class Outcome:
    """What the task returned, or the reason why it gave no answer."""

    data: Mapping[str, Any] = field(default_factory=dict)
    undecided: str | None = None


Probe = Generator[Experiment, Outcome, Iterable[Finding | Claim]]
"""A check's conversation with the worker: it yields experiments, receives outcomes and returns its results."""
