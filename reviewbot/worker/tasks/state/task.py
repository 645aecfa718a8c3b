"""Whether a method or a round trip keeps a field.

Two instances are built, one with the field set and a plain one without, and both go through the operation. The field
is lost if an accessor tells the instances apart before it, and no longer does afterwards.
"""

from __future__ import annotations

import inspect
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from reviewbot.finding import Observed, Severity
from reviewbot.protocol.comparisons import Code
from reviewbot.protocol.reasons.state import Keeping
from reviewbot.protocol.request import Undecided
from reviewbot.protocol.state import KeepsField, RebuildingCall, RoundTrip, StoredField
from reviewbot.protocol.verdicts import Evidence, Held, Refuted
from reviewbot.worker.inputs.callee import Callee
from reviewbot.worker.inputs.typed import TypedValues, call_with
from reviewbot.worker.inputs.values import Literal, Sample
from reviewbot.worker.oracle.compare import Atom, assertion, difference
from reviewbot.worker.oracle.reproducer import script
from reviewbot.worker.oracle.trial import Run, Trial
from reviewbot.worker.process.tracing import lines_run
from reviewbot.worker.session import Session
from reviewbot.worker.tasks import serves
from reviewbot.worker.tasks.state.operations import accessors, rebuilding_calls, round_trip

_MOST_INSTANCES = 80
_MOST_READINGS = 6
_MOST_PARTS = 3
_LONGEST_TEXT = 120
_ADDED = "added_by_user"


@serves(KeepsField)
def keeps_field(session: Session, request: KeepsField) -> Held | Refuted | Undecided:
    callee = Callee.load(session, request.target)
    if not isinstance(callee.api.value, type):
        return Undecided(Keeping.NOT_A_CLASS(name=request.target.symbol))
    return _FieldSearch(callee, request).verdict()


@dataclass(frozen=True)
class _Access:
    """What an accessor gives on an object that is built afresh."""

    trial: Trial
    source: str
    run: Run

    @classmethod
    def of(cls, trial: Trial, source: str) -> _Access:
        return cls(trial, source, trial.run(Code(source)))

    @property
    def is_blank(self) -> bool:
        return self.run.result in (None, Atom("None"))

    def agrees(self, other: _Access) -> bool:
        mine, theirs = self.run, other.run
        if not (mine.result and theirs.result):
            return bool(mine.failure and theirs.failure and mine.failure.type == theirs.failure.type)
        found = difference(mine.result, theirs.result)
        return found is None or (found.kind == "incomparable" and self.text == other.text)

    @property
    def text(self) -> str:
        text = self.run.failure or _value(self.trial, f"repr({self.source})") or "an object"
        return " ".join(re.sub(r" at 0x[0-9a-f]+", "", str(text)).split())

    @property
    def observed(self) -> Observed:
        text = self.text
        return Observed(self.source, text if len(text) <= _LONGEST_TEXT else f"{text[: _LONGEST_TEXT - 3]}...")


@dataclass(frozen=True)
class _Rebuilt:
    before: Trial
    """It builds `original`."""
    operation: str

    @property
    def after(self) -> Trial:
        return replace(self.before, setup=[*self.before.setup, f"result = {self.operation}"])

    def accessed(self, accessor: str) -> tuple[_Access, _Access]:
        return _Access.of(self.before, f"original{accessor}"), _Access.of(self.after, f"result{accessor}")


def _value(trial: Trial, source: str) -> Any:
    return replace(trial, setup=[*trial.setup, f"_value = {source}"]).value_of("_value")


class _FieldSearch:
    def __init__(self, callee: Callee, request: KeepsField) -> None:
        self._callee = callee
        self._namespace = callee.namespace
        self._cls: type = callee.api.value
        self._name = callee.spelt
        self._operation, self._stored = request.operation, request.stored
        self._values = TypedValues(callee.namespace, callee.library)
        self._obstacle = Keeping.NO_INSTANCE(name=self._cls.__name__)

    def verdict(self) -> Held | Refuted | Undecided:
        stored = self._stored
        for sample in self._values.samples(
            self._cls, _MOST_INSTANCES, always=stored.name if stored and not stored.set_by else ""
        ):
            for parts in self._rebuilds(sample):
                answers = (self._judge_field(stored, sample, p) if stored else self._judge_added(p) for p in parts)
                if answer := max(filter(None, answers), key=lambda each: isinstance(each, Refuted), default=None):
                    return answer
                self._obstacle = Keeping.NO_ACCESSOR(field=stored.name) if stored else Keeping.NOT_PICKLED()
        return Undecided(self._obstacle)

    def _building(self, sample: Sample, *, is_plain: bool = False) -> Trial:
        source = self._as_users_write(sample) or call_with(self._name, self._cls, sample).source("cpu")
        if self._stored and self._stored.set_by and not is_plain:
            built = _value(Trial(self._namespace, ()), source)
            calls = accessors(built, self._stored.set_by, self._values, 1) if built is not None else []
            source += "".join(f"\noriginal{call}" for call in calls)
        return Trial(self._namespace, [f"original = {source}" + f"\noriginal.{_ADDED} = 1" * (not self._stored)])

    def _as_users_write(self, sample: Sample) -> str | None:
        """A private wrapper is reached through a property of the one object that it wraps."""
        if self._cls.__name__[0] != "_" or len(sample) != 1:
            return None
        source, bare = next(iter(sample.values())).source("cpu"), Trial(self._namespace, ())
        members = inspect.getmembers(type(_value(bare, source)), lambda member: isinstance(member, property))
        public = (f"{source}.{name}" for name, _ in members if name[0] != "_")
        return next((each for each in public if type(_value(bare, each)) is self._cls), None)

    def _rebuilds(self, sample: Sample) -> Iterator[list[_Rebuilt]]:
        before, operation = self._building(sample), self._operation
        if (original := before.value_of("original")) is None:
            return
        if isinstance(operation, RoundTrip):
            self._obstacle = Keeping.NO_OBJECT()
            yield from filter(None, [self._parts(before, round_trip(operation, self._namespace))])
            return
        self._obstacle = Keeping.NOT_REACHED(method=operation.name)
        file, (first, last) = os.path.join(self._namespace.session.settings.tree, operation.path), operation.building
        for source in rebuilding_calls(operation, self._callee, original, self._values):
            with lines_run(file, operation.span) as lines:
                parts = self._parts(before, source)
            if parts and any(first <= line <= last for line in lines):
                yield parts

    def _parts(self, before: Trial, operation: str) -> list[_Rebuilt]:
        """The object of the class that the operation gives, or the first few of a sequence of them."""
        result = _value(before, operation)
        parts = {operation: result}
        if not isinstance(result, self._cls) and (isinstance(result, list | tuple) or inspect.isgenerator(result)):
            items = (_value(before, f"list({operation})") or [])[:_MOST_PARTS]
            parts = {f"list({operation})[{index}]": item for index, item in enumerate(items)}
        bases = self._cls.__mro__[:-1] if isinstance(self._operation, RebuildingCall) else ()
        related = (source for source, part in parts.items() if isinstance(part, self._cls) or type(part) in bases)
        return [_Rebuilt(before, source) for source in related]

    def _judge_field(self, field: StoredField, sample: Sample, rebuilt: _Rebuilt) -> Held | Refuted | None:
        rest = {name: value for name, value in sample.items() if name != field.name}
        without = (self._building(each, is_plain=True) for each in (rest, rest | {field.name: Literal("None")}))
        plain = next((part for trial in without for part in self._parts(trial, rebuilt.operation)), None)
        stored = {f".{name}": _is_kept(f".{name}", rebuilt, plain) for name in field.attributes}
        if False not in stored.values():
            return Held() if True in stored.values() else None
        original = rebuilt.before.value_of("original")
        readers = [name for name in field.readers if self._namespace.may_call(name)]
        reading = [each for name in readers for each in accessors(original, name, self._values, _MOST_READINGS)]
        public = {each: _is_kept(each, rebuilt, plain) for each in [*stored, *reading] if each[1] != "_"}
        if witness := next((accessor for accessor in public if public[accessor] is False), None):
            return _refuted(rebuilt, witness, "warning" if field.set_by else "error")
        if True in public.values():
            return Held()
        # A round trip may rebuild private state on first use, so only a public accessor counts against one.
        witness = next(accessor for accessor in stored if stored[accessor] is False)
        return None if isinstance(self._operation, RoundTrip) else _refuted(rebuilt, witness, "warning")

    def _judge_added(self, rebuilt: _Rebuilt) -> Held | Refuted | None:
        if _value(rebuilt.after, f"result.{_ADDED}"):
            return Held()
        pickled = round_trip(RoundTrip("pickle"), self._namespace)
        return _refuted(rebuilt, f".{_ADDED}", "warning") if _value(rebuilt.before, f"{pickled}.{_ADDED}") else None


def _is_kept(accessor: str, rebuilt: _Rebuilt, plain: _Rebuilt | None) -> bool | None:
    """None if the accessor does not show the field."""
    before, after = rebuilt.accessed(accessor)
    plain_before, plain_after = plain.accessed(accessor) if plain else (None, None)
    if before.is_blank or (plain_before and before.agrees(plain_before)):
        return None
    if not before.agrees(_Access.of(before.trial, before.source)):
        return None  # It differs from one instance to the next, as a serial number does.
    is_forgotten = after.is_blank or (plain_after and after.agrees(plain_after))
    return not is_forgotten or after.agrees(before)


def _refuted(rebuilt: _Rebuilt, accessor: str, severity: Severity) -> Refuted:
    before, after = rebuilt.accessed(accessor)
    failure, observed = after.run.failure, (before.observed, after.observed)
    found = before.run.result and after.run.result and difference(before.run.result, after.run.result)
    ending = assertion(found, before.source, after.source) if found and not after.is_blank else None
    effect = f"raises {failure.type}" if failure else f"gives `{observed[1].result}`"
    steps = [("result", rebuilt.before, Code(rebuilt.operation))]
    evidence = Evidence(
        kind="exception" if failure else "values",
        severity=severity,
        message=f"On the result, `{accessor[1:].partition('(')[0]}` {effect}.",
        repro=script(steps, ending or f"assert {after.source} is not None"),
        raises=failure.type if failure else "AssertionError",
        observed=observed,
    )
    return Refuted(evidence)
