"""Gathers the cases of a definition, from one source after another, until its lines have run."""

from __future__ import annotations

import inspect
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

from reviewbot.protocol.reasons.calling import Calling
from reviewbot.protocol.request import Target
from reviewbot.worker.inputs.api import is_private
from reviewbot.worker.inputs.callee import Callee
from reviewbot.worker.inputs.case import Case, Standing
from reviewbot.worker.inputs.exploration import TOO_LARGE, Exploration, Tried
from reviewbot.worker.inputs.growth import grow
from reviewbot.worker.inputs.recording.record import Record, Recording
from reviewbot.worker.inputs.small import MANY_WEIGHTS, hollow_model, kept_small, made_small
from reviewbot.worker.inputs.sources import callers, examples, signature, tests
from reviewbot.worker.inputs.sources.recorded import case_of
from reviewbot.worker.libraries import weights_of
from reviewbot.worker.oracle.compare import Atom
from reviewbot.worker.session import Session

_MOST_RECORDINGS = 24
_MOST_CALLERS = 4
_LARGE = 20_000
"""Elements and weights, above which a case is scaled down."""
_MOST_HEAVY = 2
_MOST_FAILED_GUESSES = 12
_MOST_STOPPED = 3
"""Guesses that want a download or too much time. Each is slow, and the next would want the same."""
_RECORDING_SECONDS = 75
"""After this no further test file or caller is started. Their forks are outside the CPU allowance."""


def has_leads(target: Target) -> bool:
    """Whether the project may show calls of it. Every method has its class as a caller, which counts for an edit."""
    leads, owner = target.leads, (target.module, target.qualname.rpartition(".")[0])
    return bool(leads.tests) or any(leads.changed or (each.module, each.qualname) != owner for each in leads.callers)


@lru_cache(16)
def explored(session: Session, target: Target) -> Exploration:
    """All the checks of a definition share its cases."""
    return _Explorer(Callee.load(session, target, is_shown=True)).explore()


class _Explorer:
    def __init__(self, callee: Callee) -> None:
        self._callee = callee
        self._namespace = callee.namespace
        self._leads = callee.namespace.target.leads
        self._found = Exploration(callee)
        self._stopped = 0
        self._deadline = time.monotonic() + _RECORDING_SECONDS

    def explore(self) -> Exploration:
        found, namespace, leads = self._found, self._namespace, self._leads
        self._take(tests.record_given(namespace))
        self._take(examples.record_around(namespace))
        far = [path for path in leads.tests if leads.haste > 1 and not tests.names_it(namespace, path)]
        for path in leads.tests:
            if path not in far and self._needs_more() and time.monotonic() < self._deadline:
                self._take(tests.record(namespace, path))
        if not found.working:
            self._use_shown_objects()
        if not found.working and not self._is_private():
            self._guess()
        for caller in self._callers_to_guess():
            if time.monotonic() < self._deadline:
                self._take(callers.record(namespace, caller))
        for path in far:
            if self._misses_the_change() and time.monotonic() < self._deadline:
                self._take(tests.record(namespace, path))
        if not found.working and self._is_private():
            self._guess()
        return found

    def _is_private(self) -> bool:
        return is_private(self._callee.api.name)

    def _needs_more(self) -> bool:
        if self._namespace.bench.reach.kernels:
            return not any(case.inputs.reference for case in self._found.working)
        is_used = not all(case.is_only_built for case in self._found.working)
        wanted = self._leads.statements if self._leads.haste == 1 else self._leads.changed
        return bool(self._found.unreached(wanted)) or not (is_used or self._callee.api.is_property)

    def _misses_the_change(self) -> bool:
        changed = list(self._leads.changed)
        return not self._found.working or self._found.unreached(changed) == changed != []

    def _callers_to_guess(self) -> Iterator[Target]:
        """Any while nothing reaches it. Of a helper also those that no case goes through: they may not be updated."""
        tried, is_helper = 0, self._leads.has_changed_callers and (self._is_private() or not self._callee.api.owner)
        for caller in self._leads.callers:
            called = {case.inputs.api.name for case in self._found.working if case.inputs.api}
            called |= {api.name for case in self._found.working for api, _ in case.inputs.constructors}
            is_neighbour = is_helper and caller.module == self._namespace.target.module
            if tried < _MOST_CALLERS and (
                self._misses_the_change() or (is_neighbour and called.isdisjoint(caller.qualname.split(".")))
            ):
                tried += 1
                yield caller

    def _take(self, record: Record) -> None:
        self._found.record.extend(record)
        recordings = sorted(record.calls, key=_promise)
        seeds: list[Tried] = []
        for recording in recordings[:_MOST_RECORDINGS]:
            if self._found.allowance.is_spent():
                break
            if self._is_needless(recording, seeds):
                continue
            standing = Standing.GUESSED if recording.is_guessed else Standing.SHOWN
            case = case_of(recording, self._namespace, self._callee.library, standing)
            if (
                self._stopped + sum(bool(seed.failure and seed.failure.cause == "machine") for seed in seeds)
                >= _MOST_STOPPED
            ):
                break
            if case:
                seed = self._completed(self._small(kept_small(case), recording))
                is_meant = recording.may_be_refused and seed.failure and seed.failure.cause == "refusal"
                seeds.append(replace(seed, case=replace(seed.case, standing=Standing.EDGE)) if is_meant else seed)
        grow(self._found, [seed for seed in seeds if self._found.keep(seed)])

    def _is_needless(self, recording: Recording, seeds: list[Tried]) -> bool:
        if recording.weights <= TOO_LARGE:
            return not recording.reaches and any(map(_is_public, seeds))
        known = [*self._found.tried, *seeds]
        if not recording.reaches:  # It would only give an object.
            return any(each.case.inputs.owner and not (each.failure or each.is_heavy) for each in known)
        has_more = bool(self._found.unreached(self._leads.changed)) and _has_arguments(recording)
        is_served = any(map(_is_public, seeds if has_more else known))
        return is_served or sum(each.is_heavy for each in known) >= _MOST_HEAVY

    def _small(self, case: Case, recording: Recording) -> Tried:
        bench, weights = self._namespace.bench, recording.weights
        if bench.reach.kernels and case.size + weights > _LARGE // 10:
            with bench.dry():
                case, weights = made_small(case, lambda smaller: not self._found.attempt(smaller).failure), 0
        # Of a model that takes seconds to build, the first smaller one that works sets the standard.
        tried = None if weights > TOO_LARGE else replace(self._found.attempt(case), weights=weights)
        if tried and (case.size + weights <= _LARGE or tried.failure):
            return tried

        def runs_alike(smaller: Case) -> bool:
            nonlocal tried
            if self._found.allowance.is_spent() or (again := self._found.attempt(smaller)).failure:
                return False
            tried = tried or (again if again.lines or not recording.reaches else None)
            return tried is not None and again.lines == tried.lines

        smaller = made_small(case, runs_alike, recording.depths if weights > MANY_WEIGHTS else None)
        if smaller is not case:
            weights = weights_of(hollow_model(smaller)) if weights > TOO_LARGE else 0
        return replace(tried or self._found.attempt(case), case=smaller, weights=weights)

    def _guess(self) -> None:
        if [parameter.name for parameter in self._callee.api.forms[0][:1]] == ["ctx"]:
            return  # Only autograd can call the passes of a custom function.
        self._start_from(signature.cases(self._callee, self._works))

    def _start_from(self, cases: list[Case]) -> None:
        weights = weights_of(hollow_model(cases[0])) if cases and cases[0].inputs.module else 0
        affordable = cases[:1] if weights > TOO_LARGE else cases
        tried = (replace(self._found.attempt(case), weights=weights) for case in affordable)
        grow(self._found, [seed for each in tried if self._found.keep(seed := self._completed(each))])

    def _use_shown_objects(self) -> None:
        """The project builds the object, but never calls this method."""
        holder = self._namespace.holder()
        light_last = sorted(self._found.tried, key=lambda each: not each.is_heavy)
        owned = (t.case for t in light_last if not t.failure and t.case.inputs.owner and not t.case.varied)
        for case in [
            case for case in owned if inspect.isclass(holder) and issubclass(case.inputs.owner or object, holder)
        ][-2:]:
            self._start_from(signature.using(case, self._callee.api, self._works))

    def _completed(self, tried: Tried) -> Tried:
        """A case that ends in an object or in None goes on to a call that shows what became of it."""
        case, inputs = tried.case, tried.case.inputs
        if not (tried.is_good and inputs.owner and inputs.call) or inputs.reading or tried.weights > TOO_LARGE:
            return tried
        if inputs.call.callee == inputs.receiver and inputs.call.is_property and self._needs_more():
            later = signature.using(case, replace(self._callee.api, name="__init__"), self._works)
            tried = self._found.attempt(later[0]) if later else tried
            case, inputs = tried.case, tried.case.inputs
        if case.trial.run(case.code).result != Atom("None"):
            return tried
        readers = [
            f"{inputs.receiver}.{name}()"
            for name in dir(inputs.owner)
            if self._namespace.is_listed("reading-methods", name)
        ]
        for reading in [*readers, inputs.receiver]:
            other = inputs.copy()
            other.reading = reading
            if (read := self._found.attempt(replace(case, inputs=other))).is_good:
                return read
        return tried

    def _works(self, case: Case) -> bool:
        if self._found.allowance.is_spent() or self._stopped >= _MOST_STOPPED:
            return False
        failure = case.trial.run(case.code).failure
        if failure and failure.cause == "machine":
            self._stopped += 1
            self._found.record.obstacles.append(Calling.SHOWN_CALL_FAILED(origin=case.origin, failure=failure.message))
        elif failure and failure.cause == "accident" and any(map(self._leads.holds, failure.frames)):
            # It may be the change's doing, or no input may get past it.
            known = [each.failure.frames for each in self._found.tried if each.failure]
            if known.count(failure.frames) < 2 and len(known) < _MOST_FAILED_GUESSES:
                self._found.keep(self._found.attempt(case))
        return not failure


def _promise(recording: Recording) -> tuple[object, ...]:
    """A large model can be made small only through its arguments, and is of most use if it is also called."""
    is_heavy = recording.weights > TOO_LARGE
    handles = (not _has_arguments(recording), len(recording.steps) == 1) if is_heavy else ()
    return not recording.reaches, is_heavy, handles, not recording.reference


def _has_arguments(recording: Recording) -> bool:
    return bool(recording.steps[0].positional or recording.steps[0].keywords)


def _is_public(tried: Tried) -> bool:
    return tried.is_good and not tried.case.inputs.is_internal
