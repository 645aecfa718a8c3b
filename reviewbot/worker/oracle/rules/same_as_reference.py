"""A kernel, on the left, is about as close to the float64 result of its reference as the reference itself is."""

from __future__ import annotations

from dataclasses import replace

from reviewbot.finding import Observed
from reviewbot.protocol.verdicts import Evidence
from reviewbot.worker.inputs.case import Standing
from reviewbot.worker.oracle.compare import (
    Difference,
    Group,
    Numbers,
    Snapshot,
    describe,
    difference,
    is_finite,
    where,
)
from reviewbot.worker.oracle.judge import Comparison
from reviewbot.worker.oracle.precision import allowed_error, error_of
from reviewbot.worker.oracle.rules.same_result import SameResultRule


class SameAsReferenceRule(SameResultRule):
    names = ("actual", "expected")
    seconds = 30
    needs_grading = True

    def __init__(self, *, is_gradient: bool = False) -> None:
        self._is_gradient = is_gradient

    def relate(self, raw: Comparison) -> Comparison:
        own, expected = raw.left.result, raw.right.result
        writes_to_overlap = raw.left.mutated and any(array.view == "broadcast" for array in raw.case.arrays)
        if writes_to_overlap or not (own and expected and is_finite(expected)):
            return raw.unclear()
        if self._is_gradient and isinstance(own, Group) and isinstance(expected, Group):
            # A target or a mask often gets none.
            keys = [key for key, part in own.children.items() if any(getattr(part, "values", ()))]
            own, expected = (Group("mapping", {key: each.children[key] for key in keys}) for each in (own, expected))
        found = difference(own, expected)
        if not found or found.kind == "dtype":
            return replace(raw, status="agree")
        if found.kind not in ("values", "shape"):
            return raw.unclear()
        return replace(raw.on_definition(), status="differ", found=found, aspect="gradient" * self._is_gradient)

    def may_be_rounding(self, raw: Comparison) -> bool:
        return False  # Few kernels take float64, so `grade` has judged that.

    def grade(self, raw: Comparison) -> Comparison:
        found, bench = raw.found, raw.case.inputs.namespace.bench
        assert found
        graded = replace(raw, remark=" and ".join(raw.case.varied))
        if found.kind == "shape":
            return graded if raw.case.standing == Standing.SHOWN else raw.unclear()
        assert isinstance(found.left, Numbers)
        precise = raw.oracle.right(raw.case.in_double_precision())
        truth = _part(precise.run().result if precise else None, found) or found.right
        assert isinstance(truth, Numbers) and isinstance(found.right, Numbers)
        formats = [found.left.dtype, found.right.dtype, *(array.dtype for array in raw.case.arrays)]
        formats += ["tf32"] * (bench.device != "cpu")  # To which `tl.dot` rounds.
        if error_of(found.left, truth) <= allowed_error(truth, found.right, filter(None, formats)):
            return replace(raw, status="agree")
        return graded.at_most("warning") if raw.case.dtype or found.extreme else graded

    def explain(self, failing: Comparison) -> Evidence:
        assert failing.found
        case, (own, _) = failing.case, failing.programs
        reference = case.inputs.reference
        what = f"another gradient for `{failing.found.path[4:-2]}`" if self._is_gradient else "other values"
        call = case.label if case.inputs.call else own.code
        message = f"`{call}` {case.circumstances} gives {what} than "
        message += f"`{reference.name or reference.source}`" if reference else "its reference"
        sides = zip((call, "the reference"), (failing.found.left, failing.found.right), strict=True)
        observed = tuple(Observed(str(name), describe(part, index=failing.found.index)) for name, part in sides)
        return replace(super().explain(failing), message=message + where(failing.found), observed=observed)


def _part(whole: Snapshot | None, found: Difference) -> Snapshot | None:
    def below(part: Snapshot | None, path: str) -> Snapshot | None:
        if path == found.right_path:
            return part
        children = part.children.items() if isinstance(part, Group) else ()
        return next(filter(None, (below(child, key.format(path)) for key, child in children)), None)

    return below(whole, "{}")
