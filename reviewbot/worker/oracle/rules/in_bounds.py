"""A kernel keeps to its tensors, writes all of its result, and gives the same each time."""

from __future__ import annotations

import re
from dataclasses import replace

from reviewbot.finding import Observed
from reviewbot.protocol.comparisons import Variation
from reviewbot.protocol.verdicts import Evidence
from reviewbot.worker.inputs.case import Case, Standing
from reviewbot.worker.inputs.poison import POISONS, poisoned_empty
from reviewbot.worker.kernels.aids import poisoned_margins
from reviewbot.worker.oracle.compare import difference, where
from reviewbot.worker.oracle.gradients import backward_of
from reviewbot.worker.oracle.judge import Comparison, Oracle
from reviewbot.worker.oracle.reproducer import script
from reviewbot.worker.oracle.rules.same_result import SameResultRule
from reviewbot.worker.oracle.sides import Program, Way

_STRAY_STORE = re.compile(r"`\w+` writes outside `\w+`")
_REPEATS_ON_A_GPU = 4
_WORDS = {
    "stray-load": "depends on memory outside its tensors",
    "unwritten": "gives memory that it never wrote",
    "race": "gives other values each time",
}


class InBoundsRule(SameResultRule):
    most_cases = 70
    seconds = 8
    is_seeded_alike = True
    names = ("first", "second")

    def __init__(self, *, is_backward: bool) -> None:
        self._is_backward = is_backward

    def fit(self, case: Case) -> Case | None:
        is_plain = case.inputs.namespace.bench.reach.kernels and not (case.is_repeated or case.is_only_built)
        return case if is_plain and not _mismatches(case) else None

    def order(self, case: Case) -> tuple[bool, ...]:
        is_block = bool(case.step and case.step.variation is Variation.BLOCKS)
        return bool(case.varied), not case.option, not is_block

    def ways(self, left: Way, right: Way) -> tuple[Way, Way]:
        return lambda case: self._poisoned(case, 0, 0), lambda case: self._poisoned(case, 1, 1)

    def _poisoned(self, case: Case, margins: int, empty: int) -> Program | None:
        helper = case.inputs.namespace.helper
        around = f"{helper(poisoned_margins)}({POISONS[margins]!r}, must_stay=True)"
        within = ", ".join([around, f"{helper(poisoned_empty)}({POISONS[empty]!r})", *filter(None, [case.within])])
        way = backward_of(Program.of) if self._is_backward else Program.of
        program = way(replace(case, within=within))
        return program and replace(program, case=case)

    def relate(self, raw: Comparison) -> Comparison:
        raw = raw.on_definition()
        if failure := raw.failure:
            is_stray = _STRAY_STORE.fullmatch(failure.message)
            return replace(raw, status="differ", aspect="stray-store") if is_stray else raw.unclear()
        related = self.by_results(raw)
        if related.status == "agree" and raw.case.inputs.namespace.bench.device != "cpu":
            repeats = (self.by_results(replace(raw, right=raw.programs[1].run())) for _ in range(_REPEATS_ON_A_GPU))
            return next((each for each in repeats if each.status == "differ"), related)
        return related

    def may_be_rounding(self, raw: Comparison) -> bool:
        return False

    def grade(self, raw: Comparison) -> Comparison:
        if self._is_backward:
            forward = InBoundsRule(is_backward=False)
            if Oracle(*forward.ways(Program.of, Program.of), forward).once(raw.case).status == "differ":
                return raw.unclear()  # That is the other claim's finding.
        if raw.failure or raw.programs[0].trial.on_peer:
            return raw

        def differs(margins: int, empty: int) -> bool:
            again = (program := self._poisoned(raw.case, margins, empty)) and program.run().result
            return bool(again and raw.left.result and difference(raw.left.result, again))

        if any(differs(0, 0) for _ in range(_REPEATS_ON_A_GPU)):
            # Atomic additions round in any order, and on the CPU only chance can be the cause.
            is_race = raw.case.inputs.namespace.bench.device != "cpu" and raw.found and raw.found.gap > 0.01
            return replace(raw, aspect="race", severity="warning") if is_race else raw.unclear()
        return replace(raw, aspect="stray-load" if differs(1, 0) else "unwritten")

    def explain(self, failing: Comparison) -> Evidence:
        case, failure = failing.case, failing.failure
        call = f"{'the backward pass of ' * self._is_backward}`{case.label}` {case.circumstances}"
        if not failure:
            assert failing.found
            return replace(super().explain(failing), message=f"{call} {_WORDS[failing.kind]}{where(failing.found)}")
        program = failing.programs[failing.left.failure is None]
        return Evidence(
            kind=failing.kind,
            severity=failing.severity,
            message=f"in {call}, {failure.message}",
            repro=script([("result", program.trial, program.code)]),
            observed=(Observed(case.label, failure.message),),
            frames=failing.frames,
            entry=case.observed,
        )


def _mismatches(case: Case) -> bool:
    """Few wrappers check that their arrays fit each other, so guessed ones must be alike or documented."""
    root = case.root
    if root.standing >= Standing.ALLOWED:
        return bool(case.option) and len(case.arrays) > len(root.arrays) and len({a.shape for a in case.arrays}) > 1
    return len({array.shape for array in case.arrays}) > 1
