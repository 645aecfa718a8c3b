"""Where the left side works, the right one gives the same values, shape and dtype."""

from __future__ import annotations

from dataclasses import replace

from reviewbot.finding import Observed
from reviewbot.protocol.reasons.calling import Comparing
from reviewbot.protocol.verdicts import Evidence
from reviewbot.worker.inputs.case import Standing
from reviewbot.worker.oracle.compare import Group, assertion, describe, difference, is_informative
from reviewbot.worker.oracle.judge import AT_EXTREMES, Comparison, Rule
from reviewbot.worker.oracle.reproducer import script
from reviewbot.worker.oracle.trial import Run

_ASPECTS = {
    "values": "different values",
    "shape": "different shapes",
    "dtype": "different dtypes",
    "structure": "results of different structure",
}


class SameResultRule(Rule):
    most_cases = 12
    names = ("expected", "actual")
    """For the two results in a reproducer."""

    def relate(self, raw: Comparison) -> Comparison:
        if raw.status == "right-fails" and raw.right.failure and raw.right.failure.cause == "accident":
            return replace(raw, status="differ", frames=raw.right.failure.frames)
        return self.by_results(raw)

    def by_results(self, raw: Comparison) -> Comparison:
        if raw.left.result is None or raw.right.result is None:
            return raw
        has_values = not raw.case.inputs.namespace.is_listed("uninitialised-ops", *raw.oracle.ops)
        found = difference(raw.left.result, raw.right.result, values=has_values)
        if found and found.kind == "incomparable":
            return raw.unclear(Comparing.INCOMPARABLE())
        if found:
            return replace(raw, status="differ", found=found)
        is_telling = is_informative(raw.left.result) or not has_values
        return replace(raw, status="agree") if is_telling else raw.unclear(Comparing.NO_VALUES())

    def grade(self, raw: Comparison) -> Comparison:
        raw = replace(raw, remark=" ".join(raw.programs[1].case.varied[len(raw.case.varied) :]))
        if raw.found and raw.found.extreme:
            return raw.at_edge(f"{raw.remark} {AT_EXTREMES}".strip())
        if raw.standing < Standing.GUESSED:
            return raw.at_edge(raw.remark or "on unusual input")
        return raw.at_most("error" if raw.standing >= Standing.ALLOWED else "warning")

    def explain(self, failing: Comparison) -> Evidence:
        (left, right), found, case = failing.programs, failing.found, failing.case
        steps = [(name, p.trial, p.code) for name, p in zip(self.names, failing.programs, strict=True)]
        is_one = str(left.code) == str(right.code)
        ending = assertion(found, *self.names) if found else ""
        labels = str(left.code), f"the same {failing.remark}" if is_one else str(right.code)
        observed = [
            Observed(labels[0], shown(failing.left, failing.kind)),
            Observed(labels[1], shown(failing.right, failing.kind)),
        ]
        if found:
            message = f"`{left.code}` {'gives' if is_one else f'and `{right.code}` give'} {_ASPECTS[found.kind]}"
            paths, parts = (found.path, found.right_path), (found.left, found.right)
            observed = [
                Observed(p.format(label), describe(part, found.kind))
                for p, label, part in zip(paths, labels, parts, strict=True)
            ]
        else:
            steps = steps[::-1] if failing.left.failure else steps
            message = f"`{steps[1][2]}` raises {failing.failure and failing.failure.type}"
            message += "" if is_one else f" where `{steps[0][2]}` works,"
        afresh = bool(
            failing.left.mutated
            or failing.right.mutated
            or (case.inputs.built and (is_one or left.code.body or right.code.body))
        )
        return Evidence(
            kind=failing.kind,
            severity=failing.severity,
            message=f"{message} {failing.remark}".rstrip(", "),
            repro=script(steps, ending, afresh=afresh, seeded=failing.oracle.draws_numbers(failing)),
            raises=failing.failure.type if failing.failure else "AssertionError",
            observed=tuple(observed),
            device=case.device,
            frames=failing.frames,
            entry=failing.case.observed,
        )


def shown(run: Run, aspect: str = "values") -> str:
    if isinstance(run.result, Group) and run.result.is_object:
        return f"an instance of {run.result.kind}"
    return describe(run.result, aspect) if run.result else str(run.failure)
