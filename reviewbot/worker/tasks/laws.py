"""Holds a definition to a law. It starts only from calls that work and that a user can make."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from reviewbot.protocol.comparisons import Call, Compare, NoAccident, SameAsReference, SomeDifference
from reviewbot.protocol.reasons.calling import Calling, NotApplicable
from reviewbot.protocol.request import Undecided
from reviewbot.protocol.verdicts import Held, OnBase, Refuted
from reviewbot.worker.inputs.allowance import Allowance
from reviewbot.worker.inputs.case import SIGNATURE, Case, Standing
from reviewbot.worker.inputs.exploration import Exploration
from reviewbot.worker.inputs.sources.objects import TRAINING
from reviewbot.worker.inputs.values import Array
from reviewbot.worker.oracle.judge import Comparison, Oracle
from reviewbot.worker.oracle.sides import on_peer, variations, way_in
from reviewbot.worker.oracle.tally import Tally, verdict
from reviewbot.worker.session import CannotDecide
from reviewbot.worker.tasks.kernels import with_references

_CPU_SECONDS = 5
_MOST_OLD_FAULTS = 6
_MOST_ALLOWED_BREACHES = 2


def as_a_law(oracle: Oracle, exploration: Exploration, request: Compare) -> Held | Refuted | Undecided:
    """What base breaks too does not end the search."""
    line = request.relation.line if isinstance(request.relation, SomeDifference) else 0
    good = (
        each.case
        for each in exploration.tried
        if each.is_good and not each.is_heavy and (not line or line in each.lines)
    )
    usable = [case for case in good if case.standing >= Standing.GUESSED and not case.inputs.is_internal]
    if isinstance(request.relation, NoAccident):
        comparisons = _explored_pairs(oracle, exploration, request)
    elif isinstance(request.relation, SameAsReference):
        comparisons = with_references(exploration)
    else:
        comparisons = _comparisons(oracle, usable, request)
    if isinstance(request.relation, SomeDifference) and usable:
        return _by_one_witness(comparisons)
    seconds = oracle.rule.seconds / exploration.callee.namespace.target.leads.haste
    new, old, allowance = Tally(), Tally(), Allowance(seconds)
    on_base: OnBase = "unknown"
    for comparison in comparisons:
        if comparison.status == "agree" and comparison.programs and comparison.case.is_only_built:
            continue  # That shows nothing about the definition's results.
        if comparison.status != "differ":
            new.add(comparison)
        elif _is_to_blame(comparison, exploration) and not (new.worst and comparison.weight <= new.worst.weight):
            there = _on_base(comparison) if request.peer == "base" else "unknown"
            is_old = there != "holds" if request.only_if_kept_on_base else there == "fails"
            (old if is_old else new).add(comparison)
            on_base = on_base if is_old else there
        most_old = _MOST_ALLOWED_BREACHES if request.only_if_kept_on_base else _MOST_OLD_FAULTS
        if new.has_error or old.differences >= most_old or allowance.is_spent():
            break
    if old.worst and not old.worst.is_edge and (new.worst is None or new.worst.is_edge):
        if request.only_if_kept_on_base:
            return Undecided(NotApplicable.NO_CASE())
        new, on_base = replace(old, agreed=new.agreed), "fails"
    if not (new.agreed or new.worst or new.unclear):
        if not usable:
            return Undecided(Calling.ONLY_INTERNAL() if exploration.working else exploration.why_none)
        return Undecided(NotApplicable.NO_CASE())
    answer = verdict([new], least=1, doubt=_doubt(new.worst, request) if new.worst else "")
    return (
        replace(answer, evidence=replace(answer.evidence, on_base=on_base)) if isinstance(answer, Refuted) else answer
    )


def _doubt(breach: Comparison, request: Compare) -> str:
    root = breach.case.root
    if _is_made_up(breach, request):
        return "nothing says what its arguments are, so they were guessed"
    is_guessed = root.is_a_guess_in_a_whole_file and root.standing < Standing.ALLOWED
    is_unfit = is_guessed and len(root.sample.keys() - {TRAINING}) > 1 and breach.oracle.rule.needs_fitting_arguments
    return "nothing says how its arguments have to fit each other" * is_unfit


def _is_made_up(comparison: Comparison, request: Compare) -> bool:
    """Several arguments, and nothing says what they are. A fault that every call has needs no sound one."""
    case = comparison.case
    if case.origin != SIGNATURE or case.is_typed or len(case.arguments) < 2 or not comparison.left.result:
        return False
    plain = (case.inputs.variables[name] for name, value in case.arguments.items() if not isinstance(value, Array))
    # Arrays that work together are fit to show how a layout or a dtype is handled.
    return isinstance(request.relation, NoAccident) or not all(hint.is_typed for hint in plain)


def _on_base(comparison: Comparison) -> OnBase:
    there = _replayed(comparison)
    # The call may pass a new option that the fault does not need.
    return "fails" if there == "lacks" and _replayed(comparison.oracle.smallest(comparison)) == "fails" else there


def _replayed(comparison: Comparison) -> OnBase:
    oracle = comparison.oracle
    try:
        there = replace(oracle, left=on_peer(oracle.left), right=on_peer(oracle.right))
        again = there.once(comparison.case)
        again = oracle.rule.grade(again) if oracle.rule.needs_grading and again.status == "differ" else again
    except CannotDecide:
        return "unknown"
    if again.failure and again.failure.cause == "machine":
        return "unknown"
    return "fails" if again.status == "differ" else "holds" if again.status == "agree" else "lacks"


def _by_one_witness(comparisons: Iterator[Comparison]) -> Held | Refuted | Undecided:
    tally, allowance = Tally(), Allowance(_CPU_SECONDS)
    for comparison in comparisons:
        if comparison.status == "agree":
            return Held()
        tally.add(comparison)
        if allowance.is_spent():
            break
    return verdict([tally], least=1)


def _comparisons(oracle: Oracle, cases: list[Case], request: Compare) -> Iterator[Comparison]:
    ordered = sorted(cases, key=oracle.rule.order)
    controls = list(filter(None, map(oracle.rule.fit, ordered)))[: oracle.rule.most_cases]
    for control in [*controls, *oracle.rule.own_cases()]:
        if not (isinstance(request.right, Call) and request.right.varied):
            yield oracle.compare(control)
        for changed in filter(oracle.rule.takes, variations(request.right, control)):
            yield replace(oracle, right=way_in(request, request.right, changed.varied[-1])).compare(control)


def _explored_pairs(oracle: Oracle, exploration: Exploration, request: Compare) -> Iterator[Comparison]:
    """Each case beside the one that it was made from. Those that worked need not run again."""
    for tried in exploration.tried:
        case, control = tried.case, tried.case.control
        if case.standing < Standing.GUESSED:
            continue
        if tried.is_good and not (tried.gives_nan and control):
            yield Comparison(oracle, case, "agree")
        elif tried.is_good or (tried.failure and tried.failure.cause == "accident"):
            if control and case.step:
                way = way_in(request, Call(case.step.variation), case.varied[-1])
                yield replace(oracle, right=way).compare(control)
            else:
                yield oracle.compare(case)


def _is_to_blame(comparison: Comparison, exploration: Exploration) -> bool:
    """A case may go through a caller, whose own faults are not this definition's."""
    callee, inputs = exploration.callee, comparison.case.inputs
    if comparison.frames:
        return any(map(callee.namespace.target.leads.holds, comparison.frames))
    names = [name.replace("__call__", "forward") for name in (inputs.api.name if inputs.api else "", callee.api.name)]
    return names[0] == names[1]
