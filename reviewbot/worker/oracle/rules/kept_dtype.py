"""What works in float32 works in float64, and stays in it."""

from __future__ import annotations

import re
from dataclasses import replace

from reviewbot.finding import Observed
from reviewbot.protocol.verdicts import Evidence
from reviewbot.worker.inputs.case import Case
from reviewbot.worker.inputs.values import Array, Build
from reviewbot.worker.oracle.compare import Numbers, leaves
from reviewbot.worker.oracle.judge import Comparison, Rule
from reviewbot.worker.oracle.reproducer import script
from reviewbot.worker.oracle.rules.same_result import shown

_NAMES_A_DTYPE = re.compile(r"(?i)float32|fp32|single[- ]precision|FloatTensor|torch\.float\b|dtype")
_MIXED = re.compile(r"(?i)double|float64|same (?:d|scalar )?type")


class KeptDtypeRule(Rule):
    most_cases = 12

    def fit(self, case: Case) -> Case | None:
        """An object that is passed in could hold weights that only its user can cast."""
        inputs = case.inputs
        docs = [
            inputs.namespace.target.doc,
            *(api.doc for api in [inputs.api, *(api for api, _ in inputs.constructors)] if api),
        ]
        is_single = not case.dtype and all(array.dtype == "float32" for array in case.arrays if array.is_float)
        is_castable = (inputs.module or not inputs.built) and not any(
            isinstance(value, Build) for value in case.sample.values()
        )
        names = [*case.sample, *(inputs.call.names if inputs.call else ())]
        says_otherwise = any(map(_NAMES_A_DTYPE.search, docs)) or any("dtype" in name for name in names)
        if inputs.owner and inputs.namespace.defines(inputs.owner.__name__):
            return None  # A test's or an example's own subclass may be the one that keeps to float32.
        return case if is_single and is_castable and not says_otherwise and inputs.library.name == "torch" else None

    def takes(self, changed: Case) -> bool:
        return changed.dtype == "float64"

    def relate(self, raw: Comparison) -> Comparison:
        failure = raw.right.failure
        if failure or not (raw.left.result and raw.right.result):
            is_mixed = (
                raw.status == "right-fails"
                and failure
                and failure.cause == "accident"
                and _MIXED.search(failure.message)
            )
            return (
                replace(raw, status="differ", severity="warning", frames=failure.frames)
                if failure and is_mixed
                else raw.unclear()
            )
        result = raw.right.result
        if not (isinstance(result, Numbers) and result.dtype == "float32"):
            floats = {
                leaf.dtype for leaf in leaves(result) if isinstance(leaf, Numbers) and "float" in (leaf.dtype or "")
            }
            return replace(raw, status="agree") if floats == {"float64"} else raw.unclear()
        return (
            replace(raw, status="differ", aspect="dtype", severity="warning") if _promised(raw.case) else raw.unclear()
        )

    def explain(self, failing: Comparison) -> Evidence:
        program, failure = failing.programs[1], failing.right.failure
        cast = "after `.double()`" if program.case.inputs.module else "on float64 input"
        lost = f"gives float32 {cast}, although the docs take any floating point `{_promised(failing.case)}`"
        ending = "" if failure else "assert result.dtype == torch.float64, result.dtype"
        return Evidence(
            kind=failing.kind,
            severity=failing.severity,
            message=f"`{program.case.label}` "
            + (f"works in float32, but {cast} raises {failure}" if failure else lost),
            repro=script(
                [("result", program.trial, program.code)], ending, seeded=failing.oracle.draws_numbers(failing)
            ),
            raises=failure.type if failure else "AssertionError",
            observed=(
                Observed("in float32", shown(failing.left, "dtype")),
                Observed("in float64", shown(failing.right, "dtype")),
            ),
            frames=failing.frames,
            entry=failing.case.observed,
        )


def _promised(case: Case) -> str:
    """The argument that is documented as floating point."""
    arrays = (name for name, value in case.arguments.items() if isinstance(value, Array) and value.is_float)
    return next((name for name in arrays if case.inputs.variables[name].dtype == "float"), "")
