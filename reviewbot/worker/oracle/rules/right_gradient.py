"""A gradient is a number at ordinary input, and a hand-written one agrees with finite differences."""

from __future__ import annotations

from dataclasses import replace

from reviewbot.finding import Observed
from reviewbot.protocol.comparisons import Code
from reviewbot.protocol.verdicts import Evidence, Frame
from reviewbot.worker.inputs.case import Case, Standing
from reviewbot.worker.inputs.hints import literal_or_none
from reviewbot.worker.inputs.values import Literal
from reviewbot.worker.oracle.compare import Group, Numbers, Snapshot, assertion, describe, difference, is_finite, leaves
from reviewbot.worker.oracle.gradients import differentiated, free_arrays, gradient_of, smooth
from reviewbot.worker.oracle.judge import Comparison, Rule
from reviewbot.worker.oracle.reproducer import script
from reviewbot.worker.oracle.sides import Program, Way

_MOST_ELEMENTS = 200
_LEAST_GAP = 1e-2
_FINITE_DIFFERENCES = """\
def finite_differences(function, inputs, step=1e-5):
    def loss():
        result = function()
        parts = result if isinstance(result, (tuple, list)) else [result]
        return sum(part.sin().sum().real for part in parts if torch.is_tensor(part) and part.requires_grad).item()

    slopes = {name: torch.zeros_like(x) for name, x in inputs.items()}
    for name, x in inputs.items():
        for index in range(x.numel()):
            x.data.view(-1)[index] += step
            above = loss()
            x.data.view(-1)[index] -= 2 * step
            slopes[name].view(-1)[index] = (above - loss()) / (2 * step)
            x.data.view(-1)[index] += step
    return slopes"""


class _GradientRule(Rule):
    most_cases = 10

    def fit(self, case: Case) -> Case | None:
        is_plain = not (case.dtype or case.is_repeated or case.within or any(array.strided for array in case.arrays))
        return smooth(case) if is_plain and free_arrays(case) and case.inputs.library.name == "torch" else None


class FiniteGradientRule(_GradientRule):
    def ways(self, left: Way, right: Way) -> tuple[Way, Way]:
        return left, gradient_of(right)

    def relate(self, raw: Comparison) -> Comparison:
        value, gradients = raw.left.result, raw.right.result
        if not (value and isinstance(gradients, Group) and is_finite(value)):
            return raw.unclear()
        names = free_arrays(raw.case)
        undefined = [
            n for n in names if any(x != x for x in getattr(gradients.children.get(f"{{}}[{n!r}]"), "values", ()))
        ]
        if undefined:
            return replace(raw, status="differ", aspect="nan", variable=undefined[0], severity="warning")
        return (
            replace(raw, status="agree")
            if any(any(getattr(leaf, "values", ())) for leaf in leaves(gradients))
            else raw.unclear()
        )

    def grade(self, raw: Comparison) -> Comparison:
        case = raw.case
        is_bounded = any(case.inputs.variables[name].limited for name in case.arguments)
        is_ordinary = not (is_bounded or Literal("0") in case.arguments.values())
        option = case.sample.get(case.option)
        if isinstance(option, Literal) and type(literal_or_none(option.code)) is float:
            return raw.unclear()  # A fractional power, say, has no slope at 0.
        if not (is_ordinary or case.root.standing == Standing.SHOWN):
            return raw.unclear()
        return raw.at_most("note") if case.is_a_guess_at_old_code else raw

    def explain(self, failing: Comparison) -> Evidence:
        program, name, (value, gradients) = (
            failing.programs[1],
            failing.variable,
            (failing.left.result, failing.right.result),
        )
        assert value and isinstance(gradients, Group)
        ending = f"assert not result[{name!r}].isnan().any(), result[{name!r}]"
        return Evidence(
            kind="nan",
            severity=failing.severity,
            message=f"`{failing.case.label}` is finite on ordinary input, but its gradient for `{name}` is NaN",
            repro=script(
                [("result", program.trial, program.code)], ending, seeded=failing.oracle.draws_numbers(failing)
            ),
            observed=(
                Observed(failing.case.label, describe(value)),
                Observed("the gradient", describe(gradients.children[f"{{}}[{name!r}]"])),
            ),
            entry=failing.case.observed,
        )


class TrueGradientRule(_GradientRule):
    def fit(self, case: Case) -> Case | None:
        return super().fit(case) if case.size <= _MOST_ELEMENTS else None

    def ways(self, left: Way, right: Way) -> tuple[Way, Way]:
        def numerical(case: Case) -> Program | None:
            plain = left(case) if case == smooth(case) else None
            if not (plain and (traced := differentiated(plain))) or plain.code.body:
                return None
            traced.trial.namespace.define("finite_differences", _FINITE_DIFFERENCES)
            inputs = ", ".join(f"{name!r}: {name}" for name in free_arrays(case))
            return replace(traced, code=Code(f"finite_differences(lambda: {plain.code.result}, {{{inputs}}})"))

        return numerical, gradient_of(right)

    def relate(self, raw: Comparison) -> Comparison:
        slopes, gradients = raw.left.result, raw.right.result
        if not (isinstance(slopes, Group) and isinstance(gradients, Group) and slopes.children and is_finite(slopes)):
            return raw.unclear()
        # Where the forward pass is flat, any gradient is a surrogate; and a target or a mask often gets none.
        pairs = ((key, part, gradients.children[key]) for key, part in slopes.children.items())
        sloping = {key: part for key, part, own in pairs if _is_not_zero(part) and _is_not_zero(own)}
        found = difference(
            Group("mapping", sloping), Group("mapping", {key: gradients.children[key] for key in sloping})
        )
        if not found or found.gap < _LEAST_GAP:
            return replace(raw, status="agree") if sloping else raw.unclear()
        leads = raw.case.inputs.namespace.target.leads
        return replace(raw, status="differ", found=found, frames=(Frame(leads.path, leads.statements[-1][0], ""),))

    def grade(self, raw: Comparison) -> Comparison:
        """A forward pass that rounds inside has slopes that depend on the step."""
        program = raw.programs[0]
        coarser = program.trial.run(Code(f"{program.code.result[:-1]}, step=1e-3)")).result
        found = coarser and raw.left.result and difference(raw.left.result, coarser)
        return raw.unclear() if not coarser or (found and found.gap > _LEAST_GAP / 4) else raw

    def explain(self, failing: Comparison) -> Evidence:
        found = failing.found
        assert found
        steps = [
            (name, each.trial, each.code) for name, each in zip(("expected", "actual"), failing.programs, strict=True)
        ]
        slope, gradient = (describe(side, index=found.index) for side in (found.left, found.right))
        return Evidence(
            kind="backward",
            severity=failing.severity,
            message=f"in `{failing.case.label}` the backward pass gives {gradient} for `{found.path[4:-2]}`, "
            f"where the forward pass has the slope {slope}",
            repro=script(steps, assertion(found, "expected", "actual")),
            observed=(Observed("finite differences", slope), Observed("the backward pass", gradient)),
            frames=failing.frames,
            entry=failing.case.observed,
        )


def _is_not_zero(part: Snapshot) -> bool:
    return isinstance(part, Numbers) and any(part.values)
