"""No part of a result is memory that was never written."""

from __future__ import annotations

from dataclasses import replace

from reviewbot.protocol.verdicts import Evidence
from reviewbot.worker.inputs.case import Case, Standing
from reviewbot.worker.inputs.poison import POISONS, poisoned_empty
from reviewbot.worker.oracle.compare import where
from reviewbot.worker.oracle.judge import Comparison
from reviewbot.worker.oracle.rules.seeded_result import SeededResultRule
from reviewbot.worker.oracle.sides import Way


class WrittenResultRule(SeededResultRule):
    most_cases = 60
    names = ("first", "second")

    def fit(self, case: Case) -> Case | None:
        has_kernels = case.inputs.namespace.bench.reach.kernels  # They have a law of their own.
        return None if has_kernels or case.within or case.is_only_built or case.inputs.library.name != "torch" else case

    def ways(self, left: Way, right: Way) -> tuple[Way, Way]:
        def poisoned(value: object) -> Way:
            return lambda case: left(replace(case, within=f"{case.inputs.namespace.helper(poisoned_empty)}({value!r})"))

        return poisoned(POISONS[0]), poisoned(POISONS[1])

    def relate(self, raw: Comparison) -> Comparison:
        return super().relate(raw).on_definition()

    def grade(self, raw: Comparison) -> Comparison:
        """Indices that were drawn or resized need not reach every place, nor need a guessed shape be the right one."""
        case = raw.case
        if (case.varied or case.standing < Standing.SHOWN) and any(array.dtype == "int64" for array in case.arrays):
            return raw.unclear()
        return raw.at_most("note" if case.is_a_guess_at_old_code and case.standing < Standing.ALLOWED else "warning")

    def explain(self, failing: Comparison) -> Evidence:
        assert failing.found
        message = f"`{failing.case.label}` gives memory that it never wrote{where(failing.found)}"
        return replace(super().explain(failing), kind="uninitialised", message=message)
