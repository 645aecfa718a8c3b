"""What a docstring's "equivalent to" does and does not promise."""

from __future__ import annotations

import contextlib
import inspect
import re
from dataclasses import replace
from functools import cached_property

from reviewbot.finding import Observed
from reviewbot.protocol.verdicts import Evidence
from reviewbot.worker.inputs.api import Api
from reviewbot.worker.libraries import library_of_class
from reviewbot.worker.oracle.compare import Difference, Numbers, Snapshot, is_finite
from reviewbot.worker.oracle.edges import SINGULAR, edge_of
from reviewbot.worker.oracle.judge import AT_EXTREMES, SMALL_GAP, Comparison
from reviewbot.worker.oracle.rules.same_result import SameResultRule, shown
from reviewbot.worker.oracle.rules.untouched_inputs import declares_mutation, mutation
from reviewbot.worker.tasks.equivalence.plan import Plan

ONE_IS_NAN = "where one of them is NaN"
_EPSILON = r"(?i)eps|\de-0?[4-9]|\de-\d\d"
_MEANT_GRADIENT = r"(?i)gradient|backward|differentia|no_grad|inference_mode|straight[- ]through|stop_grad"


class EquivalenceRule(SameResultRule):
    names = ("actual", "claimed")

    def __init__(self, plan: Plan, target: Api) -> None:
        self.plan = plan
        self.target = target
        self._form = plan.claim.form
        is_declared = declares_mutation(target, plan.inputs.namespace)
        self._may_mutate = self._form == "in-place" or (is_declared and self._form != "out-of-place")
        self.is_seeded_alike = plan.builds_weights
        self.share_a_domain = False
        """On some ordinary input neither side is finite, so the claim may be meant for a part of it."""

    def relate(self, raw: Comparison) -> Comparison:
        if raw.left.failure and raw.left.failure.in_setup:
            return raw.unclear()
        related = self.by_results(raw)
        found, results = related.found, (raw.left.result, raw.right.result)
        self.share_a_domain |= _is_ordinary(raw) and all(each and not is_finite(each) for each in results)
        if found and self._is_limit_of_in_place(found):
            return raw.unclear() if found.kind != "dtype" else replace(raw, status="agree")
        if found and found.kind == "dtype" and self._form == "identity":
            related, found = replace(raw, status="agree"), None
        changed = [name for name in raw.left.mutated if name not in raw.right.mutated]
        if changed and not (found or self._may_mutate or raw.failure):
            return replace(raw, status="differ", aspect="mutation", variable=changed[0])
        return related

    def _is_limit_of_in_place(self, found: Difference) -> bool:
        """An in-place op keeps its dtype, whatever the other version gives."""
        sides = [side for side in (found.left, found.right) if isinstance(side, Numbers)]
        retyped = len(sides) == 2 and sides[0].dtype != sides[1].dtype and found.kind in ("dtype", "values")
        comparison = found.kind == "values" and any(side.dtype == "bool" for side in sides)
        return self._form.endswith("place") and retyped and not comparison

    def may_be_rounding(self, raw: Comparison) -> bool:
        """One op under two names rounds alike, even where it is badly conditioned."""
        is_singular = any(array.fill == "singular" for array in raw.case.arrays)
        return not (self._form == "alias" and is_singular and raw.found and raw.found.gap > 0.1)

    def grade(self, raw: Comparison) -> Comparison:
        found, arrays, inputs = raw.found, raw.case.arrays, self.plan.inputs
        data = [array.dtype for array in arrays if array.fill != "index" and array.dtype != "bool"]
        has_grown = self._form == "in-place" and arrays and getattr(raw.left.result, "shape", ()) != arrays[0].shape
        if inputs.namespace.bench.reach.kernels and (edge_of(raw.case, "", in_shape=True) or set(data) - {"float32"}):
            return raw.unclear()  # Few wrappers refuse all that their kernel is not written for.
        edge = edge_of(raw.case, self.target.doc, in_shape=raw.kind == "shape" or bool(has_grown))
        if not edge and found and found.extreme and _is_ordinary(raw) and _has_nan(found.left) != _has_nan(found.right):
            # A claim that is NaN may be meant only for where it is defined.
            is_own = _has_nan(found.left)
            return replace(raw, severity="warning" if is_own else "note", remark=ONE_IS_NAN)
        edge = edge or (AT_EXTREMES if found and found.extreme else "")
        if raw.kind == "dtype" and (edge or "int64" in data) and self._form not in ("alias", "see"):
            return replace(raw, status="agree")  # Each op promotes such inputs in its own way.
        if edge:
            return replace(raw.at_edge(edge), is_edge=edge != SINGULAR)
        if found and found.kind == "values" and found.gap < SMALL_GAP and self.has_unstated_epsilon:
            return raw.at_edge("by a small constant that the claim leaves out")
        if "int64" in data and not any(hint.dtype == "int" for hint in inputs.variables.values()):
            return (
                raw.at_edge("on integers")
                if raw.kind == "dtype"
                else replace(raw, severity="warning", remark="on integers")
            )
        if raw.kind == "dtype" and inputs.library.default_float == "float64" and "float32" in data:
            return raw.at_edge("")
        return raw.at_most("warning") if raw.kind in ("dtype", "mutation") or self.plan.claim.is_implied else raw

    def explain(self, failing: Comparison) -> Evidence:
        if failing.kind != "mutation":
            return super().explain(failing)
        left, right = failing.programs
        return mutation(failing, left, f"`{left.code}` changes `{failing.variable}`, and `{right.code}` does not")

    @cached_property
    def _source(self) -> str:
        """The documented callable's docstring and code, and for a method those of its class."""
        with contextlib.suppress(OSError, TypeError):
            if not library_of_class(self.target.owner):
                return self.target.doc + inspect.getsource(self.target.owner or self.target.value)
        return self.target.doc

    @property
    def has_unstated_epsilon(self) -> bool:
        return bool(re.search(_EPSILON, self._source)) and not re.search(_EPSILON, self.plan.claim.right.code)

    @property
    def covers_gradients(self) -> bool:
        says_otherwise = re.search(_MEANT_GRADIENT, self._source) or "detach" in self.target.doc
        return not self._form.endswith("place") and (self.plan.claim.is_reference or not says_otherwise)


def _is_ordinary(raw: Comparison) -> bool:
    floats = [array for array in raw.case.arrays if array.is_float]
    return bool(floats) and all(array.fill in ("normal", "positive", "unit") and array.shape for array in floats)


def _has_nan(result: Snapshot) -> bool:
    return isinstance(result, Numbers) and not is_finite(result) and any(x != x for x in result.values)


class GradientRule(SameResultRule):
    """For sides whose values agree."""

    names = EquivalenceRule.names

    def __init__(self, values: EquivalenceRule) -> None:
        self._values = values
        self.is_seeded_alike = values.is_seeded_alike

    def relate(self, raw: Comparison) -> Comparison:
        differing = replace(raw, status="differ", aspect="gradient", severity="warning")
        if raw.failure:
            writes_in_place = raw.status != "unclear" and "modified by an inplace operation" in raw.failure.message
            return differing if writes_in_place else raw.unclear()
        found = self.by_results(raw).found
        # An op often exists because the plain expression has no finite gradient somewhere.
        if not (found and found.kind == "values" and raw.right.result and is_finite(raw.right.result)):
            return raw.unclear()
        return (
            raw.unclear()
            if found.gap < SMALL_GAP and self._values.has_unstated_epsilon
            else replace(differing, found=found)
        )

    def grade(self, raw: Comparison) -> Comparison:
        return raw

    def explain(self, failing: Comparison) -> Evidence:
        plan = self._values.plan
        left, right = plan.left(failing.case.sample), plan.right(failing.case.sample)
        message = f"`{left}` and `{right}` agree, but their gradients differ"
        if failing.failure:
            failed = left if failing.left.failure else right
            message = f"the backward pass of `{failed}` raises {failing.failure.type}: it writes in place"
        observed = tuple(
            Observed(f"the gradient of {c}", shown(run)) for c, run in ((left, failing.left), (right, failing.right))
        )
        return replace(super().explain(failing), message=message, observed=observed)
