"""Gathers the cases of a definition: those that the project shows, then variations until its lines have run."""

from __future__ import annotations

import inspect
import itertools
import os
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache

from reviewbot.protocol.comparisons import Variation
from reviewbot.protocol.reasons import Reason
from reviewbot.protocol.reasons.calling import Calling
from reviewbot.protocol.request import Span, Target
from reviewbot.worker.inputs.allowance import Allowance
from reviewbot.worker.inputs.callee import Callee
from reviewbot.worker.inputs.case import Case, Standing
from reviewbot.worker.inputs.recording.record import Record, Recording
from reviewbot.worker.inputs.small import MANY_WEIGHTS, hollow_model, kept_small, made_small
from reviewbot.worker.inputs.sources import callers, examples, signature, tests
from reviewbot.worker.inputs.sources.recorded import case_of
from reviewbot.worker.inputs.variations import sizes, varied
from reviewbot.worker.libraries import weights_of
from reviewbot.worker.oracle.compare import Atom, is_all_nan
from reviewbot.worker.oracle.gradients import differentiated
from reviewbot.worker.oracle.sides import Program
from reviewbot.worker.oracle.trial import Failure
from reviewbot.worker.process.tracing import lines_run
from reviewbot.worker.session import Session

_MOST_RECORDINGS = 24
_MOST_SEEDS = 3
_MOST_VARIATIONS, _MOST_PAIRS = 48, 24
"""Of the first seed. Later ones get half as many."""
_MOST_CASES = 200
_MOST_CALLERS = 4
_LARGE, _TOO_LARGE = 20_000, 2_000_000
"""Elements and weights: above the first a case is scaled down, and above the second it is not varied."""
_MOST_HEAVY = 2
_MOST_FAILED_GUESSES = 12
_MOST_STOPPED = 3
"""Guesses that want a download or too much time. Each is slow, and the next would want the same."""
_CPU_SECONDS, _LEAST_CPU_SECONDS = 12, 4
_RECORDING_SECONDS = 75
"""After this no further test file or caller is started. Their forks are outside the CPU allowance."""


@dataclass(frozen=True)
class Tried:
    case: Case
    failure: Failure | None
    lines: frozenset[int]
    """Those of the definition that ran."""
    weights: int = 0
    gives_nan: bool = False

    @property
    def is_heavy(self) -> bool:
        return self.weights + self.case.size > _TOO_LARGE

    @property
    def is_good(self) -> bool:
        return bool(self.lines) and not self.failure


@dataclass
class Exploration:
    callee: Callee
    tried: list[Tried] = field(default_factory=list)
    """With those that failed, which may work on another side."""
    record: Record = field(default_factory=Record)
    is_traced: bool = True
    """False if the lines of some case are only assumed."""

    @property
    def working(self) -> list[Case]:
        return [each.case for each in self.tried if each.is_good]

    def unreached(self, statements: Iterable[Span]) -> list[Span]:
        ran = {line for each in self.tried for line in each.lines}
        return [(first, last) for first, last in statements if ran.isdisjoint(range(first, last + 1))]

    @property
    def why_none(self) -> Reason:
        api, namespace = self.callee.api, self.callee.namespace
        hints = {p.name: api.hint(p, namespace) for p in api.forms[0] if p.default is None and not p.stars}
        lacking = [Calling.NO_VALUE(parameter=n) for n, h in hints.items() if not (h.kinds or h.choices or h.guesses)]
        shown = [each for each in self.tried if each.failure and each.case.standing == Standing.SHOWN]
        failed = [Calling.SHOWN_CALL_FAILED(origin=each.case.origin, failure=each.failure) for each in shown[:1]]
        obstacles = list(dict.fromkeys(map(str, [*failed, *self.record.obstacles[:2], *lacking[:1]])))
        return Calling.NO_CALL(obstacles=f" ({'; '.join(obstacles)})" if obstacles else "")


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
        self._file = os.path.join(callee.namespace.session.settings.tree, self._leads.path)
        self._found = Exploration(callee)
        self._keys: set[object] = set()
        self._stopped = 0
        self._deadline = time.monotonic() + _RECORDING_SECONDS
        self._allowance = Allowance(max(_CPU_SECONDS / self._leads.haste, _LEAST_CPU_SECONDS))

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
        return self._callee.api.name[0] == "_" and self._callee.api.name[-2:] != "__"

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
            if self._allowance.is_spent():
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
        self._grow([seed for seed in seeds if self._keep(seed)])

    def _is_needless(self, recording: Recording, seeds: list[Tried]) -> bool:
        if recording.weights <= _TOO_LARGE:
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
                case, weights = made_small(case, lambda smaller: not self._try(smaller).failure), 0
        # Of a model that takes seconds to build, the first smaller one that works sets the standard.
        tried = None if weights > _TOO_LARGE else replace(self._try(case), weights=weights)
        if tried and (case.size + weights <= _LARGE or tried.failure):
            return tried

        def runs_alike(smaller: Case) -> bool:
            nonlocal tried
            if self._allowance.is_spent() or (again := self._try(smaller)).failure:
                return False
            tried = tried or (again if again.lines or not recording.reaches else None)
            return tried is not None and again.lines == tried.lines

        smaller = made_small(case, runs_alike, recording.depths if weights > MANY_WEIGHTS else None)
        if smaller is not case:
            weights = weights_of(hollow_model(smaller)) if weights > _TOO_LARGE else 0
        return replace(tried or self._try(case), case=smaller, weights=weights)

    def _guess(self) -> None:
        if [parameter.name for parameter in self._callee.api.forms[0][:1]] == ["ctx"]:
            return  # Only autograd can call the passes of a custom function.
        cases = signature.cases(self._callee, self._works)
        weights = weights_of(hollow_model(cases[0])) if cases and cases[0].inputs.module else 0
        tried = (replace(self._try(case), weights=weights) for case in cases[: 1 if weights > _TOO_LARGE else None])
        self._grow([seed for each in tried if self._keep(seed := self._completed(each))])

    def _use_shown_objects(self) -> None:
        """The project builds the object, but never calls this method."""
        holder = self._namespace.holder()
        light_last = sorted(self._found.tried, key=lambda each: not each.is_heavy)
        owned = (t.case for t in light_last if not t.failure and t.case.inputs.owner and not t.case.varied)
        for case in [
            case for case in owned if inspect.isclass(holder) and issubclass(case.inputs.owner or object, holder)
        ][-2:]:
            cases = signature.using(case, self._callee.api, self._works)
            self._grow([seed for each in cases if self._keep(seed := self._completed(self._try(each)))])

    def _completed(self, tried: Tried) -> Tried:
        """A case that ends in an object or in None goes on to a call that shows what became of it."""
        case, inputs = tried.case, tried.case.inputs
        if not (tried.is_good and inputs.owner and inputs.call) or inputs.reading or tried.weights > _TOO_LARGE:
            return tried
        if inputs.call.callee == inputs.receiver and inputs.call.is_property and self._needs_more():
            later = signature.using(case, replace(self._callee.api, name="__init__"), self._works)
            tried = self._try(later[0]) if later else tried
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
            if (read := self._try(replace(case, inputs=other))).is_good:
                return read
        return tried

    def _grow(self, seeds: list[Tried]) -> None:
        """Each seed's options, sizes and so on in turn, and then pairs of an option and something else."""
        for seed in self._best(seeds):
            kinds = [kind for kind in Variation if kind is not Variation.BLOCKS] if seed.lines else [Variation.OPTIONS]
            share = 2 if any(each.case.varied and each.is_good for each in self._found.tried) else 1
            seed = self._with_sizes_apart(seed)
            by_kind = itertools.zip_longest(*(varied(seed.case, kind) for kind in kinds))
            singles = self._try_all((case for turn in by_kind for case in turn if case), _MOST_VARIATIONS // share)
            options = [each for each in singles if each.case.option and (each.is_good or each.lines)]
            options.sort(key=lambda each: each.lines <= seed.lines)
            pairs = (self._paired(each, seed) for each in options)
            turns = itertools.zip_longest(*pairs)
            self._try_all((case for turn in turns for case in turn if case), _MOST_PAIRS // share)
            self._try_all(varied(seed.case, Variation.BLOCKS), _MOST_VARIATIONS // share)

    def _with_sizes_apart(self, seed: Tried) -> Tried:
        """Sizes that are equal by chance hide an axis that is taken for another."""
        case = sizes.told_apart(seed.case) if seed.is_good else None
        tried = self._try(case) if case else seed
        return (
            tried if tried is not seed and tried.is_good and tried.lines == seed.lines and self._keep(tried) else seed
        )

    def _paired(self, option: Tried, seed: Tried) -> Iterator[Case]:
        """A branch that only this option opens gets every variation; any other just another size."""
        opens_branch, failure = not option.lines <= seed.lines, option.failure
        if option.is_good and self._namespace.bench.reach.kernels:  # A branch inside a kernel is not seen.
            return itertools.islice(varied(option.case, Variation.BLOCKS), 1)
        if failure and failure.cause == "refusal":  # It may ask for a companion.
            others = varied(replace(option.case, option=""), Variation.OPTIONS)
            return (case for case in others if case.option != option.case.option and case.option in failure.message)
        kinds = [Variation.SIZES, Variation.DTYPES, Variation.OPTIONS] if opens_branch else [Variation.SIZES]
        turns = itertools.zip_longest(*(varied(replace(option.case, option=""), kind) for kind in kinds))
        cases = (case for turn in turns for case in turn if case and case.option != option.case.option)
        ranks = (
            case for case in varied(option.case, Variation.SIZES) if opens_branch and _rank(case) > _rank(option.case)
        )
        return itertools.chain(itertools.islice(ranks, 1), itertools.islice(cases, None if opens_branch else 2))

    def _best(self, seeds: list[Tried]) -> list[Tried]:
        """Those that run new lines or go through another callable, small and rich ones first."""
        usable = [s for s in seeds if not s.is_heavy and (s.lines or not (s.failure or self._found.working))]
        usable.sort(
            key=lambda s: (
                bool(s.failure),
                not s.lines,
                s.case.inputs.is_internal,
                -s.case.standing,
                -_richness(s.case),
            )
        )
        chosen: dict[object, Tried] = {}
        for seed in usable:
            inputs = seed.case.inputs
            chosen.setdefault((seed.lines, inputs.api and inputs.api.name, inputs.owner), seed)
        return list(chosen.values())[: max(_MOST_SEEDS // self._leads.haste, 1)]

    def _try_all(self, cases: Iterable[Case], most: int) -> list[Tried]:
        tied = (case for case in cases if not case.control or case.control.keeps_ties(case.sample))
        new = (case for case in tied if case.key not in self._keys)
        affordable = itertools.takewhile(
            lambda _: not self._allowance.is_spent(),
            itertools.islice(new, max(min(most, _MOST_CASES // min(self._leads.haste, 4) - len(self._found.tried)), 0)),
        )
        return [tried for case in affordable if self._keep(tried := self._try(case))]

    def _keep(self, tried: Tried) -> bool:
        if is_new := tried.case.key not in self._keys:
            self._keys.add(tried.case.key)
            self._found.tried.append(tried)
        return is_new

    def _works(self, case: Case) -> bool:
        if self._allowance.is_spent() or self._stopped >= _MOST_STOPPED:
            return False
        failure = case.trial.run(case.code).failure
        if failure and failure.cause == "machine":
            self._stopped += 1
            self._found.record.obstacles.append(Calling.SHOWN_CALL_FAILED(origin=case.origin, failure=failure.message))
        elif failure and failure.cause == "accident" and any(map(self._leads.holds, failure.frames)):
            # It may be the change's doing, or no input may get past it.
            known = [each.failure.frames for each in self._found.tried if each.failure]
            if known.count(failure.frames) < 2 and len(known) < _MOST_FAILED_GUESSES:
                self._keep(self._try(case))
        return not failure

    def _try(self, case: Case) -> Tried:
        program: Program | None = Program.of(case)
        if program and self._callee.api.name == "backward":
            program = differentiated(program) or program
        assert program
        with lines_run(self._file, self._leads.span) as lines:
            run = program.run()
        failure = run.failure
        function = self._callee.api.value
        is_direct = case.inputs.api and case.inputs.api.value is function and not inspect.iscoroutinefunction(function)
        if is_direct and not (lines or failure):
            self._found.is_traced = False
            lines = set(
                range(self._leads.span[0], self._leads.span[1] + 1)
            )  # It is scripted or cached, and has no frame.
        return Tried(case, failure, frozenset(lines), gives_nan=is_all_nan(run.result))


def _promise(recording: Recording) -> tuple[object, ...]:
    """A large model can be made small only through its arguments, and is of most use if it is also called."""
    is_heavy = recording.weights > _TOO_LARGE
    handles = (not _has_arguments(recording), len(recording.steps) == 1) if is_heavy else ()
    return not recording.reaches, is_heavy, handles, not recording.reference


def _has_arguments(recording: Recording) -> bool:
    return bool(recording.steps[0].positional or recording.steps[0].keywords)


def _is_public(tried: Tried) -> bool:
    return tried.is_good and not tried.case.inputs.is_internal


def _rank(case: Case) -> int:
    return max((len(array.shape) for array in case.arrays), default=0)


def _richness(case: Case) -> int:
    """Whether it makes a call on its object, and how many different sizes it has."""
    is_used = bool(case.inputs.call and not case.inputs.call.is_property)
    return 10 * is_used + len({size for array in case.arrays for size in array.shape if size > 1})
