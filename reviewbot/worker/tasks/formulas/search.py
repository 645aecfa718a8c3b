"""Looks for a reading and a call under which a formula about values holds. It is refuted only if there is none."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial

from reviewbot.protocol.reasons import Reason
from reviewbot.protocol.reasons.calling import Calling, Comparing
from reviewbot.protocol.reasons.formulas import Evaluating, Excusing
from reviewbot.protocol.request import Undecided
from reviewbot.protocol.verdicts import Held, Refuted
from reviewbot.text.formulas.tree import Node, Unreadable
from reviewbot.worker.inputs.allowance import Allowance
from reviewbot.worker.inputs.calls import Inputs
from reviewbot.worker.inputs.case import Case
from reviewbot.worker.oracle.judge import Comparison, Oracle
from reviewbot.worker.oracle.tally import Tally
from reviewbot.worker.oracle.trial import Run
from reviewbot.worker.tasks.formulas.calls import COLUMNS, NUMBERS, ROWS, VECTOR, layouts, settings
from reviewbot.worker.tasks.formulas.choices import explore
from reviewbot.worker.tasks.formulas.read import read_values
from reviewbot.worker.tasks.formulas.reading import Decision, FormulaReading
from reviewbot.worker.tasks.formulas.rule import FormulaRule
from reviewbot.worker.tasks.formulas.samples import DISTRIBUTIONS, DOMAINS, Domain, samples
from reviewbot.worker.tasks.formulas.sheet import Sheet, SheetEntry
from reviewbot.worker.tasks.formulas.sides import FormulaSides, values_of
from reviewbot.worker.tasks.formulas.variables import COUNT

_LEAST_AGREEMENTS, _LEAST_DIFFERENCES = 6, 2
_MOST_CALLS = 1000
_FOR_EITHER_SIGN = re.compile(r"\bif\b|\babs\(|\b(?:max|min)\(| > 0\) - ")
_BOUND = re.compile(r"(?:\b(?:than|least|most|between|range|interval)|[<>]|\\[lg]e)[^\d.]{0,15}\d")
_LIMITED = re.compile(r"(?i)clip|clamp|saturat|truncat|capped|numerical(?:ly)? stab|\bfloor(?:ed)? (?:at|of)")


@dataclass
class ReadingAttempt:
    """One reading beside one way to call the function. It counts points too, as a case may agree in part."""

    sides: FormulaSides
    inputs: Inputs
    rule: FormulaRule
    tally: Tally = field(default_factory=Tally)
    agreed: Counter[Domain] = field(default_factory=Counter)
    missed: Counter[Domain] = field(default_factory=Counter)
    agreed_values: set[float] = field(default_factory=set)
    widest_gap: float = 0.0
    ratios: set[float] = field(default_factory=set)

    def compare(self, case: Case, domain: Domain, called: Run) -> None:
        oracle = Oracle(self.sides.left, self.sides.right, self.rule)
        comparison = self.rule.grade(oracle.once(case, None if self.sides.reading.observed else called))
        self.tally.add(comparison)
        points = self.rule.points(comparison)
        agreed = [round(point.actual, 6) for point in points if point.excess <= 1]
        self.agreed[domain] += len(agreed)
        self.agreed_values.update(agreed)
        self.ratios.update(float(f"{p.expected / p.actual:.3g}") for p in points if abs(p.actual) > 1e-3)
        if comparison.found:
            self.missed[domain] += len(points) - len(agreed)
            self.widest_gap = max(self.widest_gap, comparison.found.gap)

    @property
    def share(self) -> float:
        return self.agreed.total() / max(self.agreed.total() + self.missed.total(), 1)

    @property
    def differs(self) -> bool:
        return self.tally.differences >= _LEAST_DIFFERENCES


class ReadingSearch:
    def __init__(self, sheet: Sheet, entry: SheetEntry, allowance: Allowance) -> None:
        self._sheet, self._entry, self._signature, self._allowance = sheet, entry, sheet.signature, allowance
        self._context = sheet.context(entry)
        self._libraries = sheet.signature.libraries
        self._is_named = sheet.is_named_result(entry)
        self._is_likely = entry.symbol.lower() in sheet.knowledge["formula-likely-results"]
        self._calls: dict[object, Run] = {}
        """Many readings make the same calls."""
        self._obstacle: Reason | None = None
        self._has_misfit = False
        """Some call gave a result of another form than the formula's."""

    def decide(self, right: Node) -> Decision:
        explored = explore(partial(read_values, self._sheet, self._entry, right, self._context))
        failed: list[ReadingAttempt] = []
        for reading in sorted(explored.readings, key=lambda reading: bool(reading.remark)):
            try:
                for attempt in self._attempts(reading):
                    if decision := self._held(attempt):
                        return decision
                    failed.append(attempt)
            except Unreadable as unreadable:
                self._obstacle = self._obstacle or Evaluating.NO_READING(detail=unreadable)
            except TimeoutError:
                return Decision(Undecided(Evaluating.TOO_SLOW()))
        if any(attempt.tally.unclear and not attempt.tally.differences for attempt in failed):
            return Decision(Undecided(Evaluating.SLIGHT()))
        if differing := [attempt for attempt in failed if attempt.differs]:
            return (
                self._refuted(differing) if explored.complete else Decision(Undecided(Evaluating.TOO_MANY_READINGS()))
            )
        obstacle = self._obstacle or Evaluating.NO_READING(detail=explored.failure)
        return Decision(Undecided(Evaluating.TOO_FEW() if failed else obstacle))

    def _attempts(self, reading: FormulaReading) -> Iterator[ReadingAttempt]:
        for library in self._libraries:
            inputs, has_run = self._signature.inputs(library, reading.kinds), False
            for setting in settings(self._signature, reading, self._context.fixed):
                seen = set()
                for sides in (FormulaSides(reading, layout, setting) for layout in layouts(reading)):
                    if self._allowance.is_spent() or len(self._calls) > _MOST_CALLS:
                        raise TimeoutError
                    case = next(self._cases(sides, inputs, DOMAINS[1]))
                    result = tuple(round(value, 5) for value in values_of(self._called(sides, case, 0)))
                    attempts = [] if result and result in seen else self._compare(sides, inputs)
                    seen.add(result)
                    yield from attempts
                    has_run |= bool(attempts)
                    if attempts and _is_elementwise(attempts[0]):
                        break  # Its layout does not matter.
            if has_run:
                self._libraries = [library]
                return

    def _cases(self, sides: FormulaSides, inputs: Inputs, domain: Domain) -> Iterator[Case]:
        drawn = samples(
            self._signature, inputs, sides.reading, self._context.fixed, domain, single=sides.layout is NUMBERS
        )
        return (Case(inputs, sample, is_precise=sides.layout.dtype == "float64") for sample in drawn)

    def _called(self, sides: FormulaSides, case: Case, turn: int) -> Run:
        """Each turn has its own seed, or a random function could agree by drawing the same numbers every time."""
        program = sides.call(case)
        if (key := (*program.trial.setup, program.code)) not in self._calls:
            self._calls[key] = program.run(turn)
        return self._calls[key]

    def _compare(self, sides: FormulaSides, inputs: Inputs) -> list[ReadingAttempt]:
        reading, arguments = sides.reading, self._signature.arguments
        is_plain = self._is_named or bool(reading.observed) or self._is_likely
        is_plain &= not (sides.combine or any(arguments[name].is_tiny for name in reading.kinds))
        attempt, has_run = ReadingAttempt(sides, inputs, FormulaRule(sides, self._signature.name, is_plain)), False
        for domain in DOMAINS if self._is_stated(DISTRIBUTIONS, reading) and not reading.length else DOMAINS[1:]:
            failures = 0
            for turn, case in enumerate(self._cases(sides, inputs, domain)):
                called = self._called(sides, case, turn)
                if called.failure:
                    self._obstacle = self._obstacle or Calling.NO_INPUT_BUT(failure=called.failure)
                    if (failures := failures + 1) > turn > 0:
                        break
                    continue
                count, has_run = len(values_of(called)), True
                if count != sides.count(case):
                    if count == 1 and case.arrays and not reading.observed:
                        return [
                            a for how in ("mean", "sum") for a in self._compare(replace(sides, combine=how), inputs)
                        ]
                    self._obstacle = Evaluating.OTHER_SHAPE() if count else Evaluating.NOT_REAL()
                    self._has_misfit = True
                    return []
                attempt.compare(case, domain, called)
                # A doubted reading can only hold, so the first differences settle it.
                if attempt.differs and attempt.missed[domain] > (0 if reading.doubt else 5):
                    break
            if attempt.differs and not attempt.agreed.total() and domain is not DISTRIBUTIONS:
                break
        return [attempt] if has_run else []

    def _is_stated(self, domain: Domain, reading: FormulaReading) -> bool:
        is_fit = domain is not DISTRIBUTIONS or reading.reduces
        return is_fit and bool(re.search(domain.stated_by, self._sheet.prose, re.IGNORECASE))

    def _held(self, attempt: ReadingAttempt) -> Decision | None:
        reading, agreed = attempt.sides.reading, attempt.agreed
        if agreed.total() < _LEAST_AGREEMENTS or len(attempt.agreed_values) < 2 or attempt.tally.unclear.total() > 1:
            return None
        remarks = [reading.remark]
        if first := next(iter(attempt.missed), None):
            narrower = DOMAINS[: DOMAINS.index(first)]
            stated = [d for d in narrower if agreed[d] >= _LEAST_AGREEMENTS and self._is_stated(d, reading)]
            if not stated or (first is DOMAINS[-1] and _FOR_EITHER_SIGN.search(reading.expected)):
                return None
            remarks.append(f"for {stated[-1].name}")
        elif refuted := self._wrong_along_an_axis(attempt):
            return refuted
        arguments = self._signature.arguments
        chosen = [f"{n}={value}" for n, value in attempt.sides.setting.items() if arguments[n].kind == "option"]
        remarks.append(f"with {', '.join(chosen)}" if chosen else "")
        return Decision(Held(remark=" ".join(filter(None, remarks)) or None), reading.definitions)

    def _wrong_along_an_axis(self, attempt: ReadingAttempt) -> Decision | None:
        """A formula that holds for a vector must hold for each row or column that `dim` selects."""
        sides, reading = attempt.sides, attempt.sides.reading
        dims = [argument for argument in self._signature.arguments.values() if argument.kind == "dim"]
        if len(dims) != 1 or not reading.reduces or reading.doubt or sides.combine or sides.layout is not VECTOR:
            return None
        if sides.setting.get(dims[0].name) == COUNT or re.search(r"batch|channel|keep|except", dims[0].text):
            return None
        for layout, axis in ((VECTOR, "0"), (ROWS, "1"), (COLUMNS, "0")):
            along = replace(sides, layout=layout, setting={**sides.setting, dims[0].name: axis})
            found = next(iter(self._compare(along, attempt.inputs)), None)
            if layout is VECTOR and (not found or found.tally.worst):
                return None
            if found and found.tally.worst and found.differs and not found.sides.combine:
                return _refutation(found, found.tally.worst)
        return None

    def _refuted(self, differing: list[ReadingAttempt]) -> Decision:
        def closeness(attempt: ReadingAttempt) -> tuple[bool, bool, bool, float]:
            reading = attempt.sides.reading
            return not reading.doubt, not reading.remark, not attempt.sides.combine, round(attempt.share, 1)

        excuses = []
        usual = [attempt for attempt in differing if not self._changes_an_option(attempt.sides)]
        usual = usual or ([] if self._has_misfit else differing)  # With the default options, it does not run at all.
        for attempt in sorted(usual, key=closeness, reverse=True)[:6]:
            assert attempt.tally.worst
            if not (excuse := self._excuse(attempt, attempt.tally.worst)):
                return _refutation(attempt, attempt.tally.worst)
            if excuse.why in (Excusing.LIMITED, Excusing.APPROXIMATE, Excusing.NEGATIVE):
                return _refutation(attempt, attempt.tally.worst, excuse)
            excuses.append(excuse)
            if attempt.share > 0.4:
                break  # This is how it was meant, so a worse reading proves nothing.
        return Decision(Undecided(next(iter(excuses), Excusing.OTHER_OPTIONS())))

    def _changes_an_option(self, sides: FormulaSides) -> bool:
        chosen = (self._signature.arguments[name] for name in sides.setting if name not in self._context.fixed)
        options = (argument for argument in chosen if argument.kind == "option" and not argument.required)
        return any(not argument.is_default(sides.setting[argument.name]) for argument in options)

    def _excuse(self, attempt: ReadingAttempt, worst: Comparison) -> Reason | None:
        sides, reading, case, prose = attempt.sides, attempt.sides.reading, worst.case, self._sheet.prose
        if reading.doubt:
            return Excusing.DOUBTED(doubt=reading.doubt)
        arguments = [self._signature.arguments[name] for name in reading.kinds]
        if bounded := [a.name for a in arguments if not a.hint.fill and _BOUND.search(a.text)]:
            return Comparing.OUT_OF_RANGE(name=bounded[0])
        if (judged := worst.oracle.compare(case)).status != "differ":
            return Excusing.RANDOM() if judged.reason else Evaluating.SLIGHT()
        if not self._is_named and any(values_of(sides.call(case, "isinstance(result, tuple)").run())):
            return Excusing.SEVERAL_RESULTS()
        if sides.count(case) > 1 and not reading.length and sides.mixes_elements(case) != reading.reduces:
            return Excusing.MIXES()
        is_result = self._is_named or self._is_likely or (self._entry.formula.announced and not self._entry.symbol)
        if not is_result and list(attempt.missed) == [DOMAINS[-1]]:
            return Excusing.NEGATIVE()
        limited = _LIMITED.search(prose)
        if limited and attempt.agreed.total() >= _LEAST_AGREEMENTS and not _FOR_EITHER_SIGN.search(reading.expected):
            return Excusing.LIMITED(words=limited[0])
        is_option = any(name.startswith("approx") for name in self._signature.arguments)
        if attempt.widest_gap < 0.05 and re.search(r"(?i)approximat|estimate", prose) and not is_option:
            return Excusing.APPROXIMATE()
        return None


def _is_elementwise(attempt: ReadingAttempt) -> bool:
    sides, worst = attempt.sides, attempt.tally.worst
    return not (sides.reading.reduces or sides.combine or (worst and sides.mixes_elements(worst.case)))


def _refutation(attempt: ReadingAttempt, worst: Comparison, excuse: Reason | None = None) -> Decision:
    """Only an elementwise case is shrunk: on one or two elements, a sum or a window hides what is wrong with it."""
    reading = attempt.sides.reading
    is_whole = reading.reduces or reading.length or attempt.sides.combine
    evidence = attempt.rule.explain(worst) if is_whole else worst.oracle.evidence(worst)
    evidence = replace(evidence, severity=worst.severity if attempt.share < 0.8 else "warning")
    if excuse:
        return Decision(Refuted(replace(evidence, severity="note"), remark=str(excuse)), reading.definitions)
    is_proportional = len(attempt.ratios) == 1 and attempt.missed.total() >= _LEAST_AGREEMENTS and not is_whole
    if is_proportional and abs((ratio := min(attempt.ratios)) - 1) > 0.05:
        evidence = replace(
            evidence, severity="error", message=f"{evidence.message} It is always {ratio:g} times as much."
        )
    return Decision(Refuted(evidence), reading.definitions)
