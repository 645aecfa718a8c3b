"""A function's inverse leads back to an input that it maps to the same result.

That is weaker than giving the input back, and so holds for pairs that lose or normalise something on purpose.
"""

from __future__ import annotations

from dataclasses import replace

from reviewbot.protocol.comparisons import Code
from reviewbot.protocol.reasons.calling import Comparing
from reviewbot.protocol.verdicts import Evidence
from reviewbot.worker.inputs.case import Case, Standing
from reviewbot.worker.inputs.values import Array, map_arrays
from reviewbot.worker.oracle.compare import difference
from reviewbot.worker.oracle.judge import Comparison
from reviewbot.worker.oracle.rules.same_result import SameResultRule
from reviewbot.worker.oracle.sides import Program, Way

_LEAST_GAP = 0.05
"""Published coefficients are often rounded to three digits."""


class RoundTripRule(SameResultRule):
    most_cases = 10

    def __init__(self, inverse: str) -> None:
        self._inverse = inverse

    def fit(self, case: Case) -> Case | None:
        """Values near zero lie in the domain of most conversions, or at least do not saturate them."""
        inputs, values = case.inputs, list(case.sample.values())
        is_direct = inputs.api is not None and inputs.api.name == inputs.namespace.target.qualname and not inputs.built
        if (
            not (is_direct and len(values) == 1 and isinstance(values[0], Array) and values[0].is_float)
            or case.is_repeated
        ):
            return None
        is_arbitrary = case.standing < Standing.SHOWN and not inputs.variables[next(iter(case.sample))].fill
        return case.having(map_arrays(case.sample, lambda a: replace(a, fill="unit") if is_arbitrary else a))

    def ways(self, left: Way, right: Way) -> tuple[Way, Way]:
        def there_and_back(case: Case) -> Program | None:
            namespace, own = case.inputs.namespace, right(case)
            if not (own and case.inputs.call and (inverse := namespace.look_up(self._inverse, called=True))):
                return None
            namespace.bind(self._inverse, inverse)
            return replace(own, code=Code(f"{case.inputs.call.callee}({self._inverse}({own.code}))"))

        return left, there_and_back

    def relate(self, raw: Comparison) -> Comparison:
        related = self.by_results(raw) if not raw.failure else raw.unclear()
        found = related.found
        if found and (found.kind != "values" or found.extreme):
            return raw.unclear()
        return replace(raw, status="agree") if found and found.gap < _LEAST_GAP else related

    def grade(self, raw: Comparison) -> Comparison:
        """The input itself must be lost too, on most of its elements."""
        program, name = raw.programs[0], next(iter(raw.case.sample))
        given, back = (program.trial.run(Code(code)).result for code in (name, f"{self._inverse}({program.code})"))
        lost = given and back and difference(given, back)
        is_wide = lost and len(lost.places) * 2 > len(getattr(given, "values", ()))
        if is_wide and self._only_projects(raw):
            return raw.unclear(Comparing.PROJECTED())
        return raw.at_most("warning") if is_wide else raw.unclear()

    def _only_projects(self, raw: Comparison) -> bool:
        """If a second trip loses nothing, a guessed input was outside the domain, like a matrix that is no rotation."""
        trip, call = raw.programs[1], raw.case.inputs.call
        if not call or raw.case.standing == Standing.SHOWN:
            return False
        again = trip.trial.run(Code(f"{call.callee}({self._inverse}({trip.code}))")).result
        return bool(again and raw.right.result and not difference(raw.right.result, again))

    def explain(self, failing: Comparison) -> Evidence:
        message = (
            f"`{self._inverse}({failing.programs[0].code})` does not give the input back, nor one with the same result"
        )
        return replace(super().explain(failing), message=message)
