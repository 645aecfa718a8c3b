"""A custom op passes torch's `opcheck`: its schema, its fake function and its autograd registration are true."""

from __future__ import annotations

import re
from dataclasses import replace

from reviewbot.protocol.verdicts import Evidence
from reviewbot.worker.inputs.case import Case
from reviewbot.worker.oracle.gradients import free_arrays
from reviewbot.worker.oracle.judge import Comparison, Rule
from reviewbot.worker.oracle.opcheck import each_custom_op_checked
from reviewbot.worker.oracle.rules.no_accident import accident
from reviewbot.worker.oracle.sides import Program, Way

_FAULTS = {
    "schema": (r"test_schema failed with ((?:Argument|Outputs?) .*?(?:mutated|alias\w*))", "its schema is wrong"),
    "fake": (r"test_faketensor failed with (.*(?:mismatch|comparing).*?)(?: \(scroll|$)", "its fake function is wrong"),
    "autograd": (r"test_autograd_registration failed with (.*?autograd kernel)", "it is not registered with autograd"),
}
_SECONDS = 30


class ValidOpRule(Rule):
    most_cases = 5

    def fit(self, case: Case) -> Case | None:
        is_plain = not (case.dtype or case.within or case.is_repeated or any(a.strided or a.view for a in case.arrays))
        return case if is_plain and case.inputs.library.name == "torch" else None

    def ways(self, left: Way, right: Way) -> tuple[Way, Way]:
        def checked(case: Case) -> Program | None:
            own = right(replace(case, within=f"{case.inputs.namespace.helper(each_custom_op_checked)}()"))
            if not own:
                return None
            mutated = Program.of(case).run().mutated
            traced = [f"{name}.requires_grad_()" for name in free_arrays(case) if name not in mutated]
            return replace(own, trial=replace(own.trial, setup=[*own.trial.setup, *traced], seconds=_SECONDS))

        return left, checked

    def relate(self, raw: Comparison) -> Comparison:
        failure = raw.right.failure
        if raw.status != "right-fails" or not failure:
            return raw.unclear() if raw.failure else replace(raw, status="agree")
        for kind, (pattern, words) in _FAULTS.items():
            if found := re.search(pattern, failure.message):
                return replace(raw.on_definition(), status="differ", aspect=kind, remark=f"{words}: {found[1]}")
        return raw.unclear()

    def explain(self, failing: Comparison) -> Evidence:
        message = f"`{failing.case.label}` raises OpCheckError under `opcheck`, since {failing.remark}"
        return replace(accident(failing, message), kind=failing.kind)
