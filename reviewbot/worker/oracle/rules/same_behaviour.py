"""Head, on the right, does what base does. How much a difference matters depends on what the change promised."""

from __future__ import annotations

import inspect
import re
from dataclasses import replace
from typing import Any

from reviewbot.finding import Observed, Severity
from reviewbot.protocol.comparisons import Code, SameBehaviour, Variation
from reviewbot.protocol.reasons.calling import Comparing
from reviewbot.protocol.verdicts import Evidence
from reviewbot.worker.inputs.api import is_hidden, is_private
from reviewbot.worker.inputs.case import SIGNATURE, Case, Standing
from reviewbot.worker.inputs.exploration import Exploration
from reviewbot.worker.inputs.hints import literal_or_none
from reviewbot.worker.inputs.values import Array, Entries, Items, Literal, elements_of
from reviewbot.worker.inputs.variations.sizes import with_rank
from reviewbot.worker.oracle.compare import (
    Atom,
    Difference,
    Group,
    Snapshot,
    describe,
    difference,
    is_finite,
    is_informative,
    where,
)
from reviewbot.worker.oracle.edges import edge_of
from reviewbot.worker.oracle.judge import AT_EXTREMES, Comparison, Rule
from reviewbot.worker.oracle.reproducer import assertion_of_left, script
from reviewbot.worker.oracle.rules.same_result import shown
from reviewbot.worker.oracle.rules.untouched_inputs import mutation
from reviewbot.worker.oracle.trial import Failure

_KINDS = {"accident": "exception", "refusal": "refusal", "mismatch": "signature"}
_MOST_SHOWN = 12
_RAISING = tuple(_KINDS.values())
_OPENINGS = {
    "checkpoint": "a checkpoint of {} from base no longer loads:",
    "gradient": "the backward pass of {} now raises",
}
_NOUNS = {
    "shape": "another shape",
    "dtype": "another dtype",
    "structure": "another kind of result",
    "values": "other values",
}


class SameBehaviourRule(Rule):
    minds_chance = True

    def __init__(self, relation: SameBehaviour, exploration: Exploration, aspect: str = "") -> None:
        """With an `aspect`, the sides give a gradient or load a checkpoint, and the difference is of that kind."""
        self._relation = relation
        self._is_promised = relation.is_promised
        self._exploration = exploration
        self._aspect = aspect
        self._target = exploration.callee.namespace.target

    def about(self, aspect: str) -> SameBehaviourRule:
        return SameBehaviourRule(self._relation, self._exploration, aspect)

    def relate(self, raw: Comparison) -> Comparison:
        base, head = raw.left, raw.right
        if base.result is None or head.result is None:
            failure = raw.failure
            if raw.status == "unclear" or not failure or failure.cause == "machine":
                return raw.unclear()
            if raw.status == "left-fails":
                return (
                    raw.unclear()
                    if failure.cause == "mismatch" or self._aspect
                    else replace(raw, status="differ", aspect="now-works")
                )
            is_ruled_out = self._passes_a_lost_parameter(raw.case, failure) or _passes_an_undeclared_none(raw.case)
            kind = "signature" if is_ruled_out else _KINDS[failure.cause]
            return replace(raw, status="differ", aspect=self._aspect or kind, frames=failure.frames)
        has_values = not raw.case.inputs.namespace.is_listed("uninitialised-ops", *raw.oracle.ops)
        found = difference(base.result, head.result, values=has_values)
        if found and found.kind != "incomparable" and not _is_about_this_machine(found):
            return replace(raw, status="differ", found=found, aspect=self._aspect)
        for name in sorted({*base.mutated, *head.mutated}):
            if name not in base.mutated or name not in head.mutated:
                return replace(raw, status="differ", aspect="mutation", variable=name)
            if changed := difference(base.mutated[name], head.mutated[name]):
                return replace(raw, status="differ", found=changed, variable=name)
        if found and found.kind == "incomparable" and is_informative(found.left):
            return raw.unclear(Comparing.INCOMPARABLE())
        if is_informative(base.result) or base.result == Atom("None") or not has_values:
            return replace(raw, status="agree")
        return raw.unclear(Comparing.INCOMPARABLE() if found else Comparing.NO_VALUES())

    def _passes_a_lost_parameter(self, case: Case, failure: Failure) -> bool:
        """By position it goes to another parameter, and whatever comes of that is the signature's doing."""
        is_direct = bool(failure.frames) and failure.frames[0].function == self._target.qualname.rpartition(".")[2]
        calls = [*case.inputs.built.values(), *filter(None, [case.inputs.call])]
        passed = {name for call in calls for name, variable in call.variables.items() if variable in case.sample}
        return is_direct and not passed.isdisjoint(self._relation.lost_parameters)

    def grade(self, raw: Comparison) -> Comparison:
        case, kind, found = raw.case, raw.kind, raw.found
        severity: Severity = "error" if kind == "exception" or self._is_promised else "note"
        graded = replace(raw, severity=severity, remark=" and ".join(case.varied))
        if kind in ("refusal", "signature"):
            is_made_up = kind == "refusal" and case.option and case.step and case.step.standing < Standing.ALLOWED
            graded = graded.at_most("note" if is_made_up else "warning")
        if kind == "now-works" and self._is_promised:  # No caller that worked can be harmed.
            return graded.at_edge("where base raised") if case.standing == Standing.SHOWN else graded.unclear()
        if kind == "now-works" or (
            kind == "mutation" and raw.variable in raw.left.mutated and raw.left.result != Atom("None")
        ):
            graded = graded.at_most("note")
        if raw.left.result and not is_finite(raw.left.result) and (not found or found.extreme):
            return graded.at_edge(AT_EXTREMES) if case.standing < Standing.ALLOWED else graded.at_most("note")
        if found and _shows_only_insides(raw, found):
            return graded.at_edge("in attributes or text")
        if kind == "gradient" and found and not any(getattr(found.left, "values", [1])):
            return graded.at_most("note")
        if kind == "structure" and self._is_left_to_its_callers(case):
            graded = graded.at_most("note")
        return self._as_internal(graded) if self._is_internal(case) else self._by_standing(graded)

    def _is_internal(self, case: Case) -> bool:
        """What the package does not export is a helper too, once its users change with it."""
        inputs = case.inputs
        entry = inputs.owner or (inputs.api and inputs.api.value)
        holder = self._exploration.callee.namespace.holder()
        is_static_method = not inputs.owner and inspect.isclass(holder) and entry is self._exploration.callee.api.value
        return inputs.is_internal or (
            self._target.leads.has_changed_callers and is_hidden(holder if is_static_method else entry)
        )

    def _is_left_to_its_callers(self, case: Case) -> bool:
        """They are compared too, and would fail or differ if they minded what kind of result a private helper gives."""
        callee = self._exploration.callee.api.value
        is_direct = [each.inputs.api and each.inputs.api.value is callee for each in [case, *self._exploration.working]]
        return any(map(is_private, self._target.symbol.split("."))) and bool(is_direct[0]) and not all(is_direct)

    def _as_internal(self, graded: Comparison) -> Comparison:
        """A helper's contract may change together with its callers, and they may never pass other arguments."""
        has_changed_callers, case = self._target.leads.has_changed_callers, graded.case
        is_recorded = case.origin != SIGNATURE and not case.varied
        if not all(map(self._is_internal, self._exploration.working)):
            return self._by_standing(graded) if is_recorded and not has_changed_callers else graded.unclear()
        is_doubtful = has_changed_callers or (graded.kind in _RAISING and _has_guessed_items(case))
        return self._by_standing(graded).at_most("note" if is_doubtful else "error")

    def _by_standing(self, graded: Comparison) -> Comparison:
        case, found = graded.case, graded.found
        if case.standing == Standing.EDGE:
            return graded.at_edge(graded.remark or "on input that the docs or tests may rule out")
        if case.standing == Standing.UNUSUAL:
            is_about_values = case.step and case.step.variation is Variation.VALUES
            if is_about_values and not (graded.kind == "exception" or _loses_its_numbers(graded)):
                return graded.unclear()  # Ties and the size of an epsilon decide there.
            if is_about_values and len(case.arrays) > 1 and "LinAlgError" in str(graded.right.failure):
                return graded.unclear()  # Beside the data, a matrix was zeroed that no caller would pass so.
            # Then the dtype is not the cause, and values that were scaled to whole numbers may be out of range.
            if case.control and graded.oracle.once(case.control).status == "differ":
                return graded.unclear()
            counts = (
                self._is_promised
                if graded.kind in _RAISING
                else graded.kind == "now-works" or self._base_handles(graded) or _loses_its_numbers(graded)
            )
            return graded.at_most("warning") if counts else graded.at_edge(graded.remark)
        if case.standing == Standing.SHOWN:
            return graded
        root = case.root
        edges = [
            edge_of(each, self._target.doc, in_shape=graded.kind == "shape" or graded.kind in _RAISING)
            for each in (case, root)
        ]
        if edges[0] and (edges[0] != edges[1] or root.standing < Standing.SHOWN):
            return graded.at_edge(edges[0])
        if case.standing == Standing.ALLOWED:
            return graded
        if found and found.extreme:
            return graded.at_edge(AT_EXTREMES)
        if case.origin == SIGNATURE and graded.severity != "note" and (rank := self._agreeing_rank(graded)):
            return graded.at_edge(f"on input that does not have {rank} dimensions")
        return graded.at_most("warning")

    def _base_handles(self, raw: Comparison) -> bool:
        """Whether base gave on the unusual input what it gives on the ordinary one, and not mere garbage."""
        program = raw.case.control and raw.oracle.left(raw.case.control)
        ordinary = program.run().result if program else None
        if not (ordinary and raw.left.result) or raw.case.within:
            return False
        found = difference(ordinary, raw.left.result)
        return found is None or found.kind == "dtype"

    def _agreeing_rank(self, raw: Comparison) -> int | None:
        """Where nothing tells which rank is meant, it may be one at which nothing differs."""
        case = raw.case
        name, main = next(((n, v) for n, v in case.arguments.items() if isinstance(v, Array)), ("", None))
        if not main or not main.shape or case.inputs.variables[name].shapes or case.inputs.variables[name].ranks:
            return None
        ranks = (rank for rank in (2, 3, 4) if rank != len(main.shape))
        return next(
            (r for r in ranks if raw.oracle.once(case.having(with_rank(case, main, r))).status == "agree"), None
        )

    def explain(self, failing: Comparison) -> Evidence:
        program, found, kind, case = failing.programs[1], failing.found, failing.kind, failing.case
        call = " ".join([f"`{case.label}`", *_circumstances(failing)])
        if kind == "mutation":
            is_new = failing.variable in failing.right.mutated
            message = f"{call} {'now changes' if is_new else 'no longer changes'} its argument `{failing.variable}`"
            return mutation(replace(failing, remark=""), program, message, is_wrong=is_new)
        before, after = "it loads" if kind == "checkpoint" else shown(failing.left), shown(failing.right)
        error = failing.failure.type if failing.failure else "AssertionError"
        step, ending = ("result", program.trial, program.code), ""
        if found:
            before, after = (describe(side, found.kind, found.index) for side in (found.left, found.right))
            ending = assertion_of_left(found, failing.variable or "result")
            message = f"{call} gives {_what_differs(failing, found)}: {_members(found) or f'{before}, now {after}'}"
        elif kind == "checkpoint" and failing.failure and error == "AssertionError" and not failing.frames:
            message = f"the `state_dict` of {call} no longer has {_short(failing.failure.message)}"
        elif kind == "now-works":
            message, error = f"{call} raised {error}, and now works", "AssertionError"
            attempt = "\n    ".join(["try:", *program.trial.setup, *program.code.assigning("result")])
            body = f"{attempt}\nexcept Exception:\n    pass\nelse:\n    raise AssertionError('base raises here')"
            step = "", replace(program.trial, setup=()), Code("", body)
        else:
            message = f"{_OPENINGS.get(kind, '{} works on base, and now raises').format(call)} {_short(after)}"
        shapes = [f"{name} {value.shape}" for name, value in case.sample.items() if isinstance(value, Array)]
        arrays = [(name, value) for name, value in case.sample.items() if isinstance(value, Array)]
        written = "; ".join(f"{name} = {_nested(array)}" for name, array in arrays) if case.size <= _MOST_SHOWN else ""
        inputs = [Observed("input", written) if written else Observed("input shapes", ", ".join(shapes[:6]))] * bool(
            shapes
        )
        return Evidence(
            kind=kind,
            severity=failing.severity,
            message=message,
            repro=script([step], ending, seeded=failing.oracle.draws_numbers(failing)),
            raises=error,
            observed=(*inputs, Observed("on base", before), Observed("on head", after)),
            device=case.device,
            frames=failing.frames,
            entry=case.observed,
        )


def _what_differs(failing: Comparison, found: Difference) -> str:
    if failing.kind == "gradient" and found.kind == "values":
        return f"another gradient for `{found.path[4:-2]}`"
    is_whole = found.path == "{}" and not failing.variable
    is_plain = all(isinstance(side, Atom) and side.text != "None" for side in (found.left, found.right))
    noun = "another value" if is_plain else _NOUNS[found.kind]
    return noun + f" in `{found.path.format(failing.variable or 'result')}`" * (not is_whole) + where(found)


def _members(found: Difference) -> str:
    """What a set or a mapping has gained and lost."""
    before, after = _members_of(found.left), _members_of(found.right)
    if before is None or after is None:
        return ""
    changes = (("now with", after - before), ("now without", before - after))
    return "; ".join(f"{words} {_short(', '.join(sorted(members)))}" for words, members in changes if members)


def _members_of(result: Snapshot) -> set[str] | None:
    if isinstance(result, Group) and result.kind == "mapping":
        return {key[3:-1] for key in result.children}
    items = literal_or_none(result.text) if isinstance(result, Atom) else None
    return set(map(repr, items)) if isinstance(items, list) else None


def _loses_its_numbers(raw: Comparison) -> bool:
    is_about_values = raw.case.step and raw.case.step.variation is Variation.VALUES
    base, head = raw.left.result, raw.right.result
    return bool(is_about_values and base and head and is_finite(base) and not is_finite(head))


def _circumstances(failing: Comparison) -> list[str]:
    """An option shows in the call itself, and shrinking may have undone a change of size."""
    case, words = failing.case, list[str]()
    while case.control:
        is_option = case.option != case.control.option or (case.step and case.step.variation is Variation.OPTIONS)
        is_shown = is_option and "training" not in case.varied[-1]
        is_preparation = words and case.step and case.step.is_visible
        words += [] if is_shown or is_preparation else [case.varied[-1]]
        case = case.control
    return [
        *words[::-1],
        *([failing.remark] if failing.is_edge and failing.remark != " and ".join(failing.case.varied) else []),
    ]


def _nested(array: Array) -> object:
    rows: list[Any] = [round(number, 4) if isinstance(number, float) else number for number in elements_of(array)]
    for size in array.shape[::-1] if rows else ():
        rows = [rows[start : start + size] for start in range(0, len(rows), size)]
    return rows[0] if rows else f"empty, of shape {array.shape}"


def _short(text: str) -> str:
    return text if len(text) <= 140 else f"{text[:137]}..."


def _is_about_this_machine(found: Difference) -> bool:
    return any(
        isinstance(side, Atom) and re.search(r"0x[0-9a-f]{6}|/reviewbot-", side.text)
        for side in (found.left, found.right)
    )


def _shows_only_insides(raw: Comparison, found: Difference) -> bool:
    """How an object keeps its state is its own affair, and so is the wording of a text."""
    inputs = raw.case.inputs
    is_receiver = raw.programs[1].code.result == inputs.receiver and "state_dict()" not in found.path
    is_text = all(
        isinstance(side, Atom) and side.text[0] in "'\"" and " " in side.text for side in (found.left, found.right)
    )
    return is_receiver or "._" in found.path or is_text


def _passes_an_undeclared_none(case: Case) -> bool:
    """For a required parameter whose type has no None, and only because base had a branch for it."""
    nones = (name for name, value in case.sample.items() if value == Literal("None") != case.root.sample.get(name))
    hints = (case.inputs.variables[name] for name in nones)
    return any(hint.is_declared and hint.default is None and not hint.takes_none for hint in hints)


def _has_guessed_items(case: Case) -> bool:
    """Only a helper's callers know what its list or dictionary has to hold."""
    return case.origin == SIGNATURE and any(
        isinstance(value, Items | Entries) or "arrays" in case.inputs.variables[name].kinds
        for name, value in case.sample.items()
    )
