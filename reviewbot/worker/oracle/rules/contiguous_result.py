"""The result is laid out contiguously, whatever the layout of the input."""

from __future__ import annotations

from dataclasses import replace

from reviewbot.finding import Observed
from reviewbot.protocol.comparisons import Code
from reviewbot.protocol.verdicts import Evidence
from reviewbot.worker.inputs.case import Case
from reviewbot.worker.oracle.compare import Numbers
from reviewbot.worker.oracle.judge import Comparison, Rule
from reviewbot.worker.oracle.reproducer import script
from reviewbot.worker.oracle.sides import Program, Way


class ContiguousResultRule(Rule):
    def ways(self, left: Way, right: Way) -> tuple[Way, Way]:
        def tested(case: Case) -> Program:
            test = "result.is_contiguous()" if case.inputs.library.name == "torch" else "result.flags.c_contiguous"
            return Program.of(case, Code(test, "\n".join(case.code.assigning("result"))))

        return tested, tested

    def relate(self, raw: Comparison) -> Comparison:
        if not isinstance(raw.left.result, Numbers):
            return raw.unclear()
        return replace(raw, status="agree" if all(raw.left.result.values) else "differ", aspect="storage")

    def explain(self, failing: Comparison) -> Evidence:
        case, (program, _) = failing.case, failing.programs
        return Evidence(
            kind=failing.kind,
            severity="warning",
            message=f"`{case.label}` {case.circumstances} gives a result that is not contiguous",
            repro=script([("is_contiguous", program.trial, program.code)], "assert is_contiguous"),
            raises="AssertionError",
            observed=(Observed(program.code.result, "False"),),
        )
