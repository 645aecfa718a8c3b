"""The request to run a docstring's examples, and what became of their steps."""

from __future__ import annotations

from dataclasses import dataclass

from reviewbot.protocol.reasons import Reason
from reviewbot.protocol.request import About
from reviewbot.protocol.verdicts import Evidence


@dataclass(frozen=True)
class ExampleStep:
    """One statement of an example."""

    source: str
    shown: str = ""
    skip: Reason | None = None
    """Why it does not run."""
    slip: str = ""
    """What is wrong with its syntax, if it was plainly meant to be Python."""
    requires: tuple[str, ...] = ()
    """The conditions of xdoctest's REQUIRES."""
    raises: str = ""
    """The name of the exception that it shows; `Exception` for a traceback without one."""
    may_raise: bool = False
    varies: bool = False
    """Its author says that the values are not always those shown."""
    ignore_output: bool = False
    is_remarked: bool = False
    """What it shows stands in a comment, which may as well be about something else."""


@dataclass(frozen=True)
class FailedStep:
    index: int
    evidence: Evidence
    has_raised: bool
    steady_output: str = ""
    """What it prints, if that is the same on every run."""


@dataclass(frozen=True)
class ExamplesRan:
    failed: tuple[FailedStep, ...] = ()
    gap: Reason | None = None
    """Why the first step that was not decided was not."""
    ignored_values: bool = False
    """Some output is random, so that only its shapes and dtypes were compared."""


@dataclass(frozen=True)
class LooksWrong:
    """A step failed, perhaps through what an earlier example left behind in the worker."""


@dataclass(frozen=True)
class RunExamples(About[ExamplesRan | LooksWrong]):
    """Only an isolated run repeats each failure and gives it a reproducer. Any other is a first look."""

    task = "examples.task"
    timeouts = 3

    steps: tuple[ExampleStep, ...]
