"""The result is of the documented type. Only families count: docs say `list` for a tuple, and `float` for an int."""

from __future__ import annotations

from dataclasses import replace

from reviewbot.finding import Observed
from reviewbot.protocol.comparisons import Code
from reviewbot.protocol.verdicts import Evidence
from reviewbot.text.results import TypeFamily
from reviewbot.worker.inputs.case import Case
from reviewbot.worker.oracle.compare import Atom
from reviewbot.worker.oracle.judge import Comparison, Rule
from reviewbot.worker.oracle.reproducer import script
from reviewbot.worker.oracle.sides import Program, Way

_FAMILIES: dict[str, TypeFamily] = {"Tensor": "tensor", "ndarray": "ndarray", "float": "number", "int": "number"}
_LINEAGE = "' '.join(cls.__name__ for cls in type(result).__mro__)"


class ResultTypeRule(Rule):
    most_cases = 3

    def __init__(self, stated: TypeFamily) -> None:
        self._stated = stated

    def fit(self, case: Case) -> Case | None:
        is_direct = case.inputs.api and case.inputs.namespace.target.qualname.endswith(case.inputs.api.name)
        return case if is_direct and not (case.varied or case.inputs.reading) else None

    def ways(self, left: Way, right: Way) -> tuple[Way, Way]:
        def typed(case: Case) -> Program:
            return Program.of(case, Code(_LINEAGE, "\n".join(case.code.assigning("result"))))

        return typed, typed

    def relate(self, raw: Comparison) -> Comparison:
        lineage = raw.left.result.text.strip("'").split() if isinstance(raw.left.result, Atom) else []
        family = next((_FAMILIES[name] for name in lineage if name in _FAMILIES), None)
        if not family or "generic" in lineage:  # A NumPy scalar is fairly called either.
            return raw.unclear()
        return replace(raw, status="agree" if family == self._stated else "differ", variable=lineage[0])

    def explain(self, failing: Comparison) -> Evidence:
        case, name = failing.case, failing.variable
        return Evidence(
            kind="result-differs",
            severity="warning",
            message=f"`{case.label}` gives a `{name}`",
            repro=script([("result", case.trial, case.code)], f"assert type(result).__name__ != {name!r}"),
            raises="AssertionError",
            observed=(Observed(f"type({case.label})", name),),
        )
