"""Notes the calls that reach a definition: those that a test makes itself, and the definition's own."""

from __future__ import annotations

import builtins
import contextlib
import inspect
import os
import sys
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from functools import partial
from types import CodeType, FrameType
from typing import Any

from reviewbot.protocol.reasons.calling import Calling
from reviewbot.protocol.shapes import MadeBy
from reviewbot.worker.inputs.api import is_private
from reviewbot.worker.inputs.namespace import Namespace
from reviewbot.worker.inputs.recording.instrument import HOOK
from reviewbot.worker.inputs.recording.record import Record
from reviewbot.worker.inputs.recording.references import References
from reviewbot.worker.inputs.recording.seen import Life, Lives, SeenCall, frozen, is_object
from reviewbot.worker.inputs.recording.shapes import ShapeTracer
from reviewbot.worker.inputs.recording.spelling import Speller, Unspeakable
from reviewbot.worker.libraries import is_module, library_of

_MOST_STEPS = 5
_MOST_OF_A_KIND = {"outer": 4, "inner": 3, "near": 3}
_MOST_REACHING, _MOST_LATE_CALLS = 12, 30
_MOST_WATCHED = 4
_CALLED_AS = {"forward": "__call__"}


class Enough(BaseException):
    """Ends a test that would only repeat itself."""


class Recorder:
    def __init__(self, namespace: Namespace, names: Collection[str] = ()) -> None:
        """Calls of the callables with those `names` count as reaching it, since a native one has no frame to see."""
        self._namespace = namespace
        self._names = {name.rstrip("_") for name in names}
        self._leads = namespace.target.leads
        self._name = namespace.target.qualname.rpartition(".")[2]
        self._file = os.path.join(namespace.session.settings.tree, self._leads.path)
        self._lives = Lives()
        self._references = References(namespace, self._lives, lambda: self.record.calls)
        self._entered: dict[int, SeenCall] = {}
        """The latest call of each module that the project's own code made."""
        self._is_inside = False
        self._hits = 0
        self.takes_literals_as_free = False
        self.start("")

    def start(self, origin: str) -> Record:
        self.record, self.origin, self._reaching, self._late_calls = Record(), origin, 0, 0
        self._kept: dict[str, set[object]] = {kind: set() for kind in _MOST_OF_A_KIND}
        return self.record

    def install(self) -> None:
        """For the rest of the process, which is a fork."""
        setattr(builtins, HOOK, self.noting)

    @contextlib.contextmanager
    def tracing(self) -> Iterator[None]:
        shapes = ShapeTracer(self._namespace.watches, _MOST_WATCHED)
        has_kernels = self._namespace.bench.reach.kernels
        sys.settrace(shapes if self._namespace.watches else self._on_call)
        try:
            with self._references.expressions.following() if has_kernels else contextlib.nullcontext():
                yield
        finally:
            sys.settrace(None)
            seen = ((watch, call) for watch, calls in shapes.calls.items() for call in calls)
            source = f"a call in {self.origin}"
            self.record.watched += [(w, replace(call, made_by=MadeBy.RECORDING, source=source)) for w, call in seen]

    def noting(self, holder: Any, name: str = "") -> Any:
        function = getattr(holder, name) if name else holder
        if self._is_inside or self._namespace.watches or not callable(function):
            return function
        noted = self._noted(function, holder, name)
        if not self._namespace.bench.reach.kernels:
            return noted
        return self._references.watching(function, noted, holder, name or getattr(function, "__name__", ""))

    def _noted(self, function: Any, holder: Any, name: str) -> Any:
        if not name and inspect.ismethod(function):
            holder, name = function.__self__, function.__name__
        elif not name and is_object(function):
            name = "__call__"
        called = name or getattr(function, "__name__", "")
        if name and is_object(holder) and self._is_own(type(holder)):
            is_kept = not self._namespace.is_listed("moving-methods", name) and (
                name == "__call__" or self._is_own(getattr(type(holder), name, None))
            )
            return partial(self._call_method, function, holder, _CALLED_AS.get(name, name)) if is_kept else function
        if self._is_own(holder if name == "apply" else function) or called.rstrip("_") in self._names:
            return partial(self._call_function, function, holder if name else None, called)
        is_free = self._namespace.is_listed("array-makers", called)
        is_free |= self.takes_literals_as_free and called in ("tensor", "array")
        return partial(self._draw, function) if is_free else function

    def _is_own(self, value: Any) -> bool:
        top = self._namespace.target.module.partition(".")[0]
        homes = [getattr(each, "__module__", None) for each in (value.__mro__ if inspect.isclass(value) else [value])]
        return any(isinstance(home, str) and self._lives.is_project(home, top, self._file) for home in homes)

    def _draw(self, function: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
        array = function(*arguments, **keywords)
        self._lives.note_free(array)
        return array

    def _call_function(self, function: Any, holder: Any, name: str, /, *arguments: Any, **keywords: Any) -> Any:
        life = Life(function, SeenCall(name, frozen(arguments), frozen(keywords)), holder=holder)
        result = None
        try:
            with self._inside(life):
                result = function(*arguments, **keywords)
        finally:
            life.reached |= name.rstrip("_") in self._names
            if is_object(result) and not any(result is each for each in [*arguments, *keywords.values()]):
                life.reached |= bool((made := self._lives.of(result)) and made.reached)
                self._lives.note(result, life)
            self._keep_outer(life, [], result)
        return result

    def _call_method(self, function: Any, receiver: Any, name: str, /, *arguments: Any, **keywords: Any) -> Any:
        life = self._lives.of(receiver)
        if life is None or len(life.history) >= _MOST_STEPS:
            self._late_calls += bool(life and life.reached)
            if self._late_calls > _MOST_LATE_CALLS:  # It is a training loop.
                raise Enough
            return function(*arguments, **keywords)
        call = SeenCall(name, frozen(arguments), frozen(keywords))
        try:
            with self._inside(life):
                result = function(*arguments, **keywords)
        except Exception:
            self._keep_outer(life, [*life.history, call], receiver)
            raise
        self._keep_outer(life, [*life.history, call], receiver)
        if name != "__call__" or not life.history or not is_module(receiver):
            life.history.append(call)
        return result

    @contextlib.contextmanager
    def _inside(self, life: Life) -> Iterator[None]:
        hits, self._is_inside = self._hits, True
        try:
            yield
        finally:
            self._is_inside = False
            life.reached |= self._hits > hits

    def _keep_outer(self, life: Life, calls: list[SeenCall], subject: Any) -> None:
        """A call that misses the definition is kept too if it is a near one, since another option may reach it."""
        if life.reached:
            self._keep("outer", life, calls, subject)
            self._reaching += 1
        elif life.made.name in self._leads.words and (calls or not is_module(subject)):
            self._keep("near", life, calls, subject)
        if self._reaching > _MOST_REACHING:
            raise Enough

    def _keep(self, kind: str, life: Life, calls: list[SeenCall], subject: Any, *, is_internal: bool = False) -> None:
        outline = (id(life.callee), life.made.outline, *(call.outline for call in calls))
        is_bare = not calls and is_object(
            subject
        )  # Its later calls are the better cases, so it takes no place of theirs.
        kept = self._kept[kind]
        if outline in kept or len(kept) >= _MOST_OF_A_KIND[kind] * (1 if is_bare else 2):
            return
        kept.add(outline)
        tracer = sys.gettrace()
        sys.settrace(None)
        try:
            speller = Speller(self._namespace, self._lives)
            self.record.calls.append(speller.recording(life, calls, subject, self.origin, kind != "near", is_internal))
        except Unspeakable as unspeakable:
            self.record.obstacles.append(Calling.NO_SOURCE(origin=self.origin, value=unspeakable))
        finally:
            sys.settrace(tracer)

    def _on_call(self, frame: FrameType, event: str, argument: Any) -> None:
        code = frame.f_code
        if code.co_name in ("__init__", "forward") and code.co_argcount:
            self._note_object(frame)
        if self._name == "backward" and code.co_name == "forward" and code.co_filename == self._file:
            self._hits += 1  # A case that runs a custom function's forward pass can be differentiated.
        if code.co_name == self._name and self._is_target(code):
            self._hits += 1
            if len(self._kept["inner"]) < 2 * _MOST_OF_A_KIND["inner"] and self._hits < 200:
                self._note_inner(frame)

    def _is_target(self, code: CodeType) -> bool:
        return code.co_filename == self._file and self._leads.span[0] <= code.co_firstlineno <= self._leads.span[1]

    def _note_object(self, frame: FrameType) -> None:
        subject = frame.f_locals.get(frame.f_code.co_varnames[0])
        life = self._lives.of(subject)
        if frame.f_code.co_name == "__init__":
            if life is None and self._lives.is_worth_noting(type(subject)):
                self._lives.note(subject, Life(type(subject), SeenCall.of(frame, type(subject).__name__, skipped=1)))
        elif life and self._is_own(type(subject)) and is_module(subject):
            call = self._entered[id(subject)] = SeenCall.of(frame, "__call__", skipped=1)
            if life.reached and self._name == "__init__":
                self._keep("inner", life, [call], subject)

    def _note_inner(self, frame: FrameType) -> None:
        code, holder = frame.f_code, self._namespace.holder()
        subject = frame.f_locals.get(code.co_varnames[0]) if code.co_argcount else None
        if inspect.isclass(holder) and isinstance(subject, holder):
            if life := self._lives.of(subject):
                life.reached = True
                is_init, name = self._name in ("__init__", "__post_init__"), _CALLED_AS.get(self._name, self._name)
                calls = [] if is_init else [*life.history, SeenCall.of(frame, name, skipped=1)]
                # A method that a base class declares is a hook, which the framework calls with what it has prepared.
                is_hook = name[-2:] != "__" and any(name in vars(base) for base in holder.__mro__[1:])
                self._keep("inner", life, calls, subject, is_internal=is_private(self._name) or is_hook)
        elif callable(function := getattr(holder, self._name, None)):
            call = SeenCall.of(frame, self._name, skipped=int(subject is holder and inspect.ismethod(function)))
            self._keep("inner", Life(function, call, holder=holder), [], None, is_internal=is_private(self._name))
        self._note_layer_around(frame)

    def _note_layer_around(self, frame: FrameType) -> None:
        """In a large model, the nearest layer is a far cheaper way to the definition."""
        outer = frame.f_back
        while outer and not (outer.f_code.co_name == "forward" and outer.f_code.co_argcount):
            outer = outer.f_back
        layer = outer.f_locals.get(outer.f_code.co_varnames[0]) if outer and self._name != "forward" else None
        life, call = self._lives.of(layer), self._entered.get(id(layer))
        if life and call and not library_of(layer):
            self._keep("inner", life, [call], layer)
