"""Runs source on a set-up, here or in the other revision's worker."""

from __future__ import annotations

import contextlib
import dis
import json
import linecache
import os
import pickle
import re
import traceback
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from types import CodeType
from typing import Any, Literal

from reviewbot.protocol.comparisons import Code, RunProgram
from reviewbot.protocol.messages import PARCEL
from reviewbot.protocol.request import Undecided
from reviewbot.protocol.verdicts import Frame
from reviewbot.worker.inputs.namespace import Namespace
from reviewbot.worker.kernels.bench import Aid
from reviewbot.worker.libraries import loaded, seed_everything
from reviewbot.worker.oracle.compare import Snapshot, is_unchanged, snapshot
from reviewbot.worker.process.guard import guarded, time_limit
from reviewbot.worker.session import CannotDecide

_FILENAME = "<claim>"
_ELEMENTS = re.compile(r"\[(?:(?<=\.tensor\(\[)|(?<=\.array\(\[))[-+\d.e,\[\] ]*\](?=[,)])")
_CALL_MISMATCH = re.compile(
    r"(?:unexpected|invalid|no) keyword|positional argument|multiple values|required |takes |invalid combination"
)
_LIBRARY_REFUSES = re.compile(
    r"(?i)not implemented for '|not supported for the input types|low precision dtypes|unsupported (?:dtype|Scalar)"
    r"|(?:should|must) be (?:either |an? )*floating point|expected a floating point"
    r"|(?:supported for|dimensions of) (?:half|float), |Can't detach views"
)
_LACK = re.compile(
    r"DefaultCPUAllocator|^(?:InterpreterError|OutOfResources|OutOfMemoryError)|active drivers|init_process_group"
)
Scope = dict[str, Any]


@dataclass(frozen=True)
class Failure:
    type: str
    message: str
    cause: Literal["accident", "refusal", "mismatch", "machine"]
    """Nobody chose it; the input was refused; the call does not fit the signature; or something here is lacking."""
    in_setup: bool = False
    direct: bool = False
    """Raised by the code's own expression or by native code that it calls, not in a Python function below it."""
    raised_in: str = ""
    """The module whose own `raise` or `assert` gave it, if one did."""
    frames: tuple[Frame, ...] = ()
    attribute: tuple[Any, str] | None = None
    """The object and name of a missing attribute."""

    def __str__(self) -> str:
        return f"{self.type}: {self.message}" if self.message else self.type

    @property
    def is_about_arguments(self) -> bool:
        """Whether some call's arguments did not fit its signature, whatever their values."""
        return self.type == "TypeError" and bool(_CALL_MISMATCH.search(self.message))


@dataclass(frozen=True)
class Run:
    result: Snapshot | None = None
    failure: Failure | None = None
    mutated: dict[str, Snapshot] = field(default_factory=dict)
    """What became of the variables that the code changed."""


@dataclass(frozen=True)
class Trial:
    namespace: Namespace
    setup: Sequence[str]
    """One statement each."""
    watched: Sequence[str] = ()
    """The variables to watch for mutation."""
    is_guarded: bool = False
    """A run that is slow, wants too much memory or reaches outside the process only fails, and the task goes on."""
    on_peer: bool = False
    seconds: float = 6
    """For a guarded run."""
    aids: tuple[Aid, ...] | None = None
    """In place of all those that its kernels may need."""

    def run(
        self,
        code: Code,
        seed: int = 0,
        setup_seed: int = 0,
        spy: Callable[[Scope], contextlib.AbstractContextManager[object]] = contextlib.nullcontext,
    ) -> Run:
        """Each run has a set-up of its own. `seed` is for the code alone, so modules get the same weights."""
        if self.on_peer:
            return self._run_on_peer(code, seed, setup_seed)
        scope, in_setup = dict(self.namespace.values), True
        try:
            with self._limits():
                self._set_up(scope, setup_seed)
                inputs = {name: scope[name] for name in self.watched}
                before = {name: snapshot(value) for name, value in inputs.items()}
                in_setup = False
                if seed:
                    seed_everything(seed)
                with spy(scope):
                    if code.body:
                        exec(_compiled(code.body, "exec"), scope)
                    value = eval(_compiled(code.result, "eval"), scope)
                    if value is NotImplemented:
                        raise TypeError("the operands are not supported")
                    result = snapshot(value)
        except CannotDecide as stopped:
            if not self.is_guarded:
                raise
            return Run(failure=Failure("stopped", str(stopped.reason), "machine", in_setup))
        except (Exception, SystemExit) as error:
            is_memory = isinstance(error, MemoryError) or ("DefaultCPUAllocator" in str(error) and not in_setup)
            if not self.is_guarded and (is_memory or isinstance(error, SystemExit)):
                raise MemoryError if is_memory else error from None
            self.namespace.bench.note_refusal(error)
            return Run(failure=_failure(error, in_setup, self.namespace.session.settings.tree))
        finally:
            for library in loaded() if self.is_guarded or any("set_default" in s for s in self.setup) else ():
                library.reset_defaults()
        after = {name: snapshot(value) for name, value in inputs.items()}
        return Run(result, None, {name: now for name, now in after.items() if not is_unchanged(before[name], now)})

    def value_of(self, name: str) -> Any:
        """A variable of the set-up, or None if that fails."""
        scope = dict(self.namespace.values)
        with contextlib.suppress(Exception), self._limits():
            self._set_up(scope, 0)
        return scope.get(name)

    def _set_up(self, scope: Scope, seed: int) -> None:
        seed_everything(seed)
        for statement in self.setup:
            _run_setup(statement, scope)

    @contextlib.contextmanager
    def _limits(self) -> Iterator[None]:
        with self.namespace.bench.running(self.aids):
            if self.is_guarded:
                with guarded(), time_limit(self.seconds):
                    yield
            else:
                yield

    def _run_on_peer(self, code: Code, seed: int, setup_seed: int) -> Run:
        namespace, session = self.namespace, self.namespace.session
        prelude = namespace.import_lines("\n".join([*self.setup, *code.assigning("_")]))
        parts = tuple(prelude), tuple(self.setup), tuple(self.watched), code, (seed, setup_seed), self.seconds
        if isinstance(answer := session.ask_peer(RunProgram(namespace.bare_target, *parts)), Undecided):
            raise CannotDecide(answer.reason)
        with open(os.path.join(session.scratch, PARCEL), "rb") as parcel:
            run: Run = pickle.load(parcel)
        return run


@lru_cache(2048)
def _compiled(source: str, mode: str) -> CodeType:
    compiled: CodeType = compile(source, _FILENAME, mode, dont_inherit=True)
    return compiled


def _run_setup(statement: str, scope: Scope) -> None:
    """An array's elements are read as JSON, which is many times quicker than compiling them."""
    if "\n" not in statement and (found := _ELEMENTS.search(statement)):
        with contextlib.suppress(ValueError):
            scope["_elements"] = json.loads(found[0])
            statement = f"{statement[: found.start()]}_elements{statement[found.end() :]}"
    exec(_compiled(statement, "exec"), scope)


@contextlib.contextmanager
def as_at_a_prompt() -> Iterator[None]:
    """The worker silences warnings, but code that a reader would run may record them and look at them."""
    with warnings.catch_warnings():
        warnings.simplefilter("default")
        yield


def message_of(error: BaseException) -> str:
    """Without addresses, so that it is the same on every run."""
    return re.sub(r"0x[0-9a-f]{6,}", "0x...", str(error).strip())


def one_line(error: BaseException, limit: int = 150) -> str:
    """Its class and the start of its message, for the reason of an undecided claim."""
    return f"{type(error).__name__}: {(message_of(error) or 'no message').splitlines()[0][:limit]}"


def frames_in(tree: str, stack: Sequence[tuple[Any, int]]) -> tuple[Frame, ...]:
    """Those of the reviewed tree, from pairs of a live frame and its line."""
    inside = os.path.join(tree, "")
    places = ((frame.f_code.co_filename, line, frame.f_code.co_name) for frame, line in stack)
    return tuple(
        Frame(file[len(inside) :].replace(os.sep, "/"), line, name)
        for file, line, name in places
        if file.startswith(inside)
    )


def _ends_in_a_raise(error: BaseException) -> bool:
    """Or in a failed `assert`. The line would not tell, since either may span several."""
    last = error.__traceback__
    while last and last.tb_next:
        last = last.tb_next
    # A frame of Cython's may have no bytecode.
    instruction = last.tb_frame.f_code.co_code[last.tb_lasti : last.tb_lasti + 1] if last else b""
    return dis.opmap["RAISE_VARARGS"] in instruction


def _failure(error: BaseException, in_setup: bool, tree: str) -> Failure:
    stack = list(traceback.walk_tb(error.__traceback__))
    frame, line = stack[-1]
    filename, frames = frame.f_code.co_filename, frames_in(tree, stack)
    text = linecache.getline(filename, line).strip()
    explicit = filename != _FILENAME and (
        _ends_in_a_raise(error) or bool(re.search(r"(?:^|: )(?:raise|assert)\b", text))
    )
    message = (
        re.sub(r":\s*\n\s*", ": ", message_of(error), count=1)
        .partition("\n")[0]
        .replace(os.path.join(tree, ""), "")[:300]
    )
    last_own = linecache.getline(os.path.join(tree, frames[-1].path), frames[-1].line) if frames else ""
    is_ours = filename == _FILENAME or (frame.f_code.co_name == "__getattr__" and not frames)
    cause: Literal["accident", "refusal", "mismatch", "machine"] = "accident"
    if isinstance(error, OSError | MemoryError | ModuleNotFoundError | SystemExit) or _LACK.search(repr(error)):
        cause = "machine"
    elif (
        isinstance(error, TypeError)
        and _CALL_MISMATCH.search(message)
        and (not frames or re.search(r"\*\*\w*kw", last_own))
    ) or (is_ours and isinstance(error, AttributeError | ImportError | NameError)):
        cause = "mismatch"
    elif (
        (explicit and filename.startswith(tree))
        or re.search(r"\b_(?:assert|check)\w*\(", last_own)
        or re.match(r"zip\(\) argument \d+ is ", message)  # It was made strict.
        or _LIBRARY_REFUSES.search(message)
    ):
        cause = "refusal"
    missing = (error.obj, error.name) if isinstance(error, AttributeError) and error.name else None
    raised_in = frame.f_globals.get("__name__", "") if explicit else ""
    return Failure(type(error).__name__, message, cause, in_setup, filename == _FILENAME, raised_in, frames, missing)
