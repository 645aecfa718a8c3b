"""The oracle: runs two sides on a case, rules out chance, rounding and ties, and shrinks what is left."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from typing import Literal

from reviewbot.finding import SEVERITY_RANK, Severity
from reviewbot.protocol.reasons import Reason
from reviewbot.protocol.reasons.calling import Comparing
from reviewbot.protocol.verdicts import Evidence, Frame
from reviewbot.worker.inputs.case import Case, Standing
from reviewbot.worker.inputs.values import Array, Sample
from reviewbot.worker.oracle.compare import Difference, Numbers, difference
from reviewbot.worker.oracle.shrink import shrink
from reviewbot.worker.oracle.sides import Program, Way
from reviewbot.worker.oracle.trial import Failure, Run

SMALL_GAP = 1e-2
AT_EXTREMES = "where a value overflows or is undefined"
Status = Literal["agree", "differ", "left-fails", "right-fails", "unclear"]


@dataclass(frozen=True)
class Comparison:
    oracle: Oracle = field(repr=False)
    case: Case
    status: Status = "unclear"
    left: Run = field(default_factory=Run)
    right: Run = field(default_factory=Run)
    programs: tuple[Program, ...] = ()
    found: Difference | None = None
    aspect: str = ""
    """The kind of difference, where it is not that of `found`."""
    variable: str = ""
    severity: Severity = "error"
    is_edge: bool = False
    """The sides differ only on input for which the claim need not hold."""
    remark: str = ""
    """What kind of input it takes."""
    reason: Reason | None = None
    """Why it is unclear."""
    frames: tuple[Frame, ...] = ()

    @property
    def kind(self) -> str:
        return self.aspect or (self.found.kind if self.found else "exception")

    @property
    def failure(self) -> Failure | None:
        return self.left.failure or self.right.failure

    @property
    def standing(self) -> Standing:
        return min((program.case.standing for program in self.programs), default=self.case.standing)

    @property
    def weight(self) -> tuple[int, bool, int]:
        return SEVERITY_RANK[self.severity], not self.is_edge, self.standing

    def without_results(self) -> Comparison:
        """They may be large."""
        return replace(self, left=Run(), right=Run())

    def unclear(self, reason: Reason | None = None) -> Comparison:
        return replace(self, status="unclear", reason=reason)

    def on_definition(self) -> Comparison:
        """For a fault that no line shows, and that is the definition's even if the case goes through a caller."""
        leads = self.case.inputs.namespace.target.leads
        return replace(self, frames=(Frame(leads.path, leads.span[0], ""),))

    def at_edge(self, remark: str) -> Comparison:
        return replace(self, severity="note", is_edge=True, remark=remark)

    def at_most(self, severity: Severity) -> Comparison:
        return replace(self, severity=min(self.severity, severity, key=SEVERITY_RANK.__getitem__))


class Rule:
    """A relation between two runs, and the words for its breach."""

    minds_chance = False
    """That only one side is random is itself a difference."""
    is_seeded_alike = False
    """Both sides draw the same numbers in the same way, so chance explains no difference."""

    most_cases = 30
    seconds = 5
    """Of CPU time, for all its cases."""
    needs_fitting_arguments = True
    """Guessed arguments that only happen to work together may be the cause of a breach."""
    needs_grading = False
    """Not every difference that `relate` finds is one."""

    def fit(self, case: Case) -> Case | None:
        """The case as a law starts from it, or None if the law does not apply to it."""
        return case

    def order(self, case: Case) -> tuple[bool, ...]:
        """Those that differ in an option may take another branch, and go early."""
        return len(case.varied) > 1, bool(case.varied) and not case.option

    def own_cases(self) -> Iterable[Case]:
        """Further ones, which need not reach the definition."""
        return ()

    def takes(self, changed: Case) -> bool:
        """Whether the law is about this variation."""
        return True

    def ways(self, left: Way, right: Way) -> tuple[Way, Way]:
        """For a relation that observes something else than the sides' results."""
        return left, right

    def relate(self, raw: Comparison) -> Comparison:
        """Gives the status. So far it only tells which side failed."""
        raise NotImplementedError

    def grade(self, raw: Comparison) -> Comparison:
        """Says how much a difference matters."""
        return raw

    def explain(self, failing: Comparison) -> Evidence:
        raise NotImplementedError

    def may_be_rounding(self, raw: Comparison) -> bool:
        return True


@dataclass(frozen=True)
class Oracle:
    left: Way
    right: Way
    rule: Rule
    ops: Collection[str] = ()
    """The names of the ops whose results are compared."""
    inner_ops: Collection[str] = ()
    """Those that they call."""

    def compare(self, case: Case, left: Run | None = None, to_beat: Comparison | None = None) -> Comparison:
        """A difference that weighs no more than `to_beat` is not looked into."""
        raw = self.once(case, left)
        if raw.status != "differ":
            return raw
        graded = self.rule.grade(raw)
        if graded.status != "differ" or not raw.found or raw.found.kind == "dtype":
            return graded
        return graded if to_beat and graded.weight <= to_beat.weight else self._unless_dismissed(graded, raw.found)

    def once(self, case: Case, left: Run | None = None) -> Comparison:
        first = self.left(case)
        second = first and self.right(case)
        if not (first and second):
            return Comparison(self, case)
        left = left or first.run()
        right = left if second == first else second.run()
        status: Status = (
            "unclear" if bool(left.failure) == bool(right.failure) else "left-fails" if left.failure else "right-fails"
        )
        return self.rule.relate(Comparison(self, case, status, left, right, (first, second)))

    def smallest(self, failing: Comparison) -> Comparison:
        best, case = failing, failing.case

        def fails_alike(sample: Sample) -> bool:
            nonlocal best
            if not case.keeps_ties(sample, with_reference=True):
                return False
            again = self.compare(case.having(sample))
            if failing.status != "differ":
                again = replace(again, severity=failing.severity, remark=failing.remark)
            facts = [(each.status, each.kind, _cause(each)) for each in (again, failing)]
            if is_alike := facts[0] == facts[1] and again.weight >= failing.weight:
                best = replace(again, remark=again.remark or failing.remark * bool(case.inputs.call))
            return is_alike

        variables = case.inputs.variables
        if case.inputs.call:  # What the project showed of rank and range stays.
            arrays = {name: value for name, value in case.sample.items() if isinstance(value, Array)}
            kept = {
                n: replace(variables[n], ranks=(len(a.shape),), fill=variables[n].fill or _range(a))
                for n, a in arrays.items()
            }
            variables = variables | kept
        shrink(case.sample, variables, case.inputs.optional, fails_alike)
        return best

    def evidence(self, failing: Comparison) -> Evidence:
        return self.rule.explain(self.smallest(failing))

    def draws_numbers(self, comparison: Comparison) -> bool:
        """Whether a reproducer needs a seed."""
        pairs = zip(comparison.programs, (comparison.left, comparison.right), strict=True)
        reruns = ((run, program.run(0, seed)) for program, run in pairs for seed in (1, 2, 3))
        return any(_is_other(run, again) or bool(run.failure) != bool(again.failure) for run, again in reruns)

    def _unless_dismissed(self, raw: Comparison, found: Difference) -> Comparison:
        if not self.rule.is_seeded_alike and (reason := self._chance(raw)):
            return raw.unclear(reason)
        if found.kind != "values":
            return raw
        is_listed = raw.case.inputs.namespace.is_listed
        gives_integers = isinstance(found.left, Numbers) and "int" in (found.left.dtype or "int")
        if gives_integers and is_listed("tie-ops", *self.ops, *self.inner_ops) and _has_ties(raw.case):
            return raw.unclear(Comparing.TIES())
        if gives_integers and is_listed("address-ops", *self.ops, *self.inner_ops):
            return raw.unclear(Comparing.ADDRESSES())
        if is_listed("non-unique-ops", *self.ops):
            return raw.unclear(Comparing.NOT_UNIQUE())
        precise = raw.case.in_double_precision()
        if precise == raw.case or not self.rule.may_be_rounding(raw):
            return raw
        again = self.once(precise)
        if again.status == "agree" or (again.status != "differ" and found.gap < SMALL_GAP):
            return replace(raw, status="agree" if again.status == "agree" else "unclear")
        return raw.at_edge(AT_EXTREMES) if again.found and again.found.extreme and not found.extreme else raw

    def _chance(self, raw: Comparison) -> Reason | None:
        """A claim's sides share the weights that its set-up draws. A whole case may be random in its set-up too."""
        is_whole = raw.case.inputs.call is not None
        sides = list(zip(raw.programs, (raw.left, raw.right), strict=True))
        if is_whole and any(_is_other(run, program.run()) for program, run in sides):
            return Comparing.UNREPEATABLE()
        seeds = [(seed, seed * is_whole) for seed in range(1, 7 if is_whole else 3)]
        is_random = (any(_is_other(run, program.run(*each)) for each in seeds) for program, run in sides)
        return Comparing.RANDOM() if (all if self.rule.minds_chance else any)(is_random) else None


def _is_other(first: Run, again: Run) -> bool:
    pairs = [(first.result, again.result), *((first.mutated[name], again.mutated.get(name)) for name in first.mutated)]
    return any(
        one and other and (found := difference(one, other)) and found.kind != "incomparable" for one, other in pairs
    )


def _cause(comparison: Comparison) -> tuple[str, str] | None:
    failure = comparison.failure
    return (failure.type, "".join(filter(str.isalpha, failure.message))[:30]) if failure else None


def _range(array: Array) -> str | None:
    return array.fill if array.fill in ("unit", "signed-unit", "bytes", "negative") else None


def _has_ties(case: Case) -> bool:
    arrays = [array for array in case.arrays if array.is_float] or case.arrays
    is_repeating = (
        len(set(a.data)) < len(a.data) if a.data else a.fill in ("ties", "definite", "singular", "index")
        for a in arrays
    )
    return any(is_repeating) or any(array.dtype == "bool" for array in arrays)
