"""What every request to a worker has, and the result that any of them can get."""

from __future__ import annotations

from collections.abc import Generator, Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, Generic, Literal, TypeVar

from reviewbot.protocol.reasons import Reason
from reviewbot.protocol.reasons.running import NotRun
from reviewbot.protocol.verdicts import Frame
from reviewbot.protocol.wire import encode

Revision = Literal["head", "base"]
R = TypeVar("R", covariant=True)
T = TypeVar("T")


@dataclass(frozen=True)
class Place:
    """The module for which something runs. It decides what is importable, and which process may be used."""

    root: str
    """The folder, relative to the reviewed tree, from which `module` is imported."""
    module: str


TOKENS = "input_ids"
"""The first parameter of a language model, which can be called without a test that shows how."""
Span = tuple[int, int]


@dataclass(frozen=True)
class Leads:
    """Where a definition stands, and where valid calls of it may be learnt. The engine finds them."""

    path: str = ""
    span: Span = (0, 0)
    statements: tuple[Span, ...] = ()
    """Those that its cases should reach."""
    changed: tuple[Span, ...] = ()
    constants: tuple[float, ...] = ()
    """The numbers in the changed code."""
    tested: tuple[tuple[str, str], ...] = ()
    """Names, each with the source of a value that the code compares it with, on either revision."""
    callers: tuple[Target, ...] = ()
    """The definitions through which it may be reached, the most promising first."""
    models: tuple[Target, ...] = ()
    """The classes of its file that take `TOKENS`."""
    tests: tuple[str, ...] = ()
    words: tuple[str, ...] = ()
    """The names by which a test may reach it, the nearest first."""
    given: tuple[str, ...] = ()
    """The scripts and pytest ids that the setting `inputs` lists."""
    has_changed_callers: bool = False
    is_singled_out: bool = False
    """The review is about a few definitions, and not about whole files."""
    haste: int = 1
    """The usual effort is divided by this, so that the budget reaches every function of a large change."""

    def holds(self, frame: Frame) -> bool:
        return frame.path == self.path and self.span[0] <= frame.line <= self.span[1]


@dataclass(frozen=True)
class Target:
    """A definition for the worker to import."""

    root: str
    module: str
    qualname: str
    """Its name within the module; empty for a docstring that is attached to an object from elsewhere."""
    symbol: str
    """The public dotted name."""
    doc: str
    """The reviewed docstring, which an installed build may not have."""
    leads: Leads = Leads()


@dataclass(frozen=True)
class ImportFailure:
    module: str
    """The module that was asked for, or its top-level package if that is what fails."""
    exception: str
    message: str
    cause: Literal["code", "package", "ignored-file", "machine"]
    """A fault in the project's code, a package that is not installed, a withheld file, or another lack."""
    needs: str = ""
    """The package or the file."""
    path: str = ""
    line: int = 0
    """The last line of the reviewed tree that ran."""
    is_bare: bool = False
    """The interpreter has no array library at all."""

    @property
    def reason(self) -> Reason:
        if self.cause == "ignored-file":
            return NotRun.IMPORT(module=self.module, cause=NotRun.IGNORED_FILE(path=self.needs))
        lack = f" (it needs {self.needs})" if self.needs not in self.message else ""
        return NotRun.IMPORT(module=self.module, cause=f"{self.exception}: {self.message}{lack}")


@dataclass(frozen=True)
class Undecided:
    reason: Reason
    import_failure: ImportFailure | None = None

    @property
    def ran(self) -> bool:
        """False if it was cut short or never started, so that it says nothing about the code."""
        return not isinstance(self.reason.why, NotRun)


def has_run(answer: object) -> bool:
    return answer.ran if isinstance(answer, Undecided) else True


@dataclass(frozen=True, kw_only=True)
class Request(Generic[R]):
    """A question to which the answer is an `R`, or `Undecided`. Equal requests run once."""

    task: ClassVar[str]
    """The module of `reviewbot.worker.tasks` that serves it."""
    timeouts: ClassVar[int] = 1
    """How long it may take, as a multiple of the setting."""
    explores: ClassVar[bool] = False
    """It may run the project's tests and callers to find its calls, which is slow."""
    is_volatile: ClassVar[bool] = False
    """Its answer rests on more than files, and is not cached."""

    revision: Revision = "head"
    """On a replay, the engine makes it base."""
    place: Place | None = None
    """By default that of the target, or of the file under review."""
    isolated: bool = False
    """Run it in a process in which nothing but imports has run."""

    def __iter__(self) -> Asking[R | Undecided]:
        """So that `answer = yield from request` is typed."""
        answer: R | Undecided = yield self
        return answer

    @cached_property
    def wire(self) -> str:
        return encode(self)

    @property
    def shares_work(self) -> Hashable:
        """Requests with the same value, other than None, are quicker in one worker."""
        return None

    @property
    def peer(self) -> Revision | None:
        """The other revision, if its worker takes part too."""
        return None


@dataclass(frozen=True)
class About(Request[R]):
    """A request about one definition, which is imported before the time limit starts."""

    target: Target
    counterpart: Target | None = field(default=None, kw_only=True)
    """The same definition on the other revision, if that one's worker takes part."""

    @property
    def shares_work(self) -> Hashable:
        return (self.revision, self.target.module, self.target.qualname) if self.explores else None

    @property
    def peer(self) -> Revision | None:
        return None if self.counterpart is None else "base" if self.revision == "head" else "head"


Asking = Generator[Request[Any], Any, T]
"""A conversation with the worker: it yields requests, receives their answers, and returns a `T`."""
