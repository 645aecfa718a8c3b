"""Gives an equivalence claim its verdict."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

from reviewbot.protocol.comparisons import CheckEquivalence, Code
from reviewbot.protocol.reasons import Reason
from reviewbot.protocol.reasons.calling import Calling, Comparing
from reviewbot.protocol.reasons.claims import Claiming
from reviewbot.protocol.request import Target, Undecided
from reviewbot.protocol.verdicts import Broken, Decided, Held
from reviewbot.text.claims.model import Equivalence
from reviewbot.worker.inputs.callee import Callee
from reviewbot.worker.inputs.hints import constrained
from reviewbot.worker.inputs.values import Array, Sample
from reviewbot.worker.oracle.tally import verdict, worst_of
from reviewbot.worker.session import Session
from reviewbot.worker.tasks import serves
from reviewbot.worker.tasks.equivalence.broken import missing_name, never_runs
from reviewbot.worker.tasks.equivalence.by_code import plans_by_code
from reviewbot.worker.tasks.equivalence.by_forwarding import plan_by_forwarding
from reviewbot.worker.tasks.equivalence.by_name import plans_by_name
from reviewbot.worker.tasks.equivalence.by_reference import plan_by_reference
from reviewbot.worker.tasks.equivalence.plan import MissingName, Plan, Render
from reviewbot.worker.tasks.equivalence.rule import ONE_IS_NAN
from reviewbot.worker.tasks.equivalence.search import Search, gather_all

_SAMPLES_BY_NAME, _SAMPLES_BY_CODE, _SAMPLES_OF_A_KERNEL = 48, 100, 12
_LEAST_AGREEMENTS = 3
_NEVER_GENERATED = (
    r"(?i)complex|sparse|quantiz|nested|cuda|gpu|\bnan\b|\binf|empty|scalar|0-?d|bool|half|float16|training|grad"
)


@serves(CheckEquivalence)
def check_equivalence(session: Session, request: CheckEquivalence) -> Decided | Undecided:
    claim, target = request.claim, request.target
    words = {target.symbol.rpartition(".")[2], *claim.right.called}
    session.require_unaltered(target, words)
    answers = []
    for callee in Callee.in_each_library(session, target):
        answers.append(_decide(session, claim, callee))
        if not isinstance(answers[-1], Broken | Undecided):
            return answers[-1]
    is_declared = isinstance(answers[0], Broken) and _is_declared(answers[0], session, target, words)
    return Undecided(Claiming.DECLARED()) if is_declared else answers[0]


def _decide(session: Session, claim: Equivalence, callee: Callee) -> Decided | Undecided:
    for name in claim.modules:
        callee.namespace.use_longest_module(name)
    by_name = claim.right.is_name and (claim.left is None or claim.left.is_name)
    try:
        if by_name:
            plans = list(plans_by_name(claim, callee))
        elif forwarded := not claim.is_reference and plan_by_forwarding(claim, callee):
            plans = [forwarded]
        else:
            plans = [plan_by_reference(claim, callee)] if claim.is_reference else list(plans_by_code(claim, callee))
    except MissingName as missing:
        return missing_name(missing, callee.namespace)
    wanted = max((_SAMPLES_BY_NAME if claim.form != "equivalent" and by_name else _SAMPLES_BY_CODE) // len(plans), 16)
    wanted = _SAMPLES_OF_A_KERNEL if callee.namespace.bench.reach.kernels else wanted
    for plan in plans:
        _apply_condition(plan)
        if callee.library.name == "torch" and re.match(r"(?:np|numpy|scipy)\.", claim.right.code):
            plan.right = _on_numpy_arrays(plan.right)
    searches = gather_all([Search(plan, callee.api) for plan in plans], wanted)
    if not any(search.tally.both_ran for search in searches):
        return next(filter(None, map(never_runs, searches)), None) or Undecided(_why_not_run(searches))
    for search in searches if not by_name else ():
        _blame_narrower_right(search)
    is_moved = callee.namespace.bench.device != "cpu"  # Then it has run there already.
    return _verdict(searches, ["cpu"] if is_moved else session.devices_for(callee.library))


def _verdict(searches: Sequence[Search], devices: Sequence[str]) -> Decided | Undecided:
    pairs = [
        (each, each.tally if device == "cpu" else each.on_device(device)) for device in devices for each in searches
    ]
    tallies = [tally for _, tally in pairs]
    worst = worst_of(tallies)
    search, tally = next((pair for pair in pairs if worst and pair[1].worst is worst), pairs[0])
    plan = search.plan
    doubt = plan.claim.doubt or plan.doubt or (plan.omitted and f"it does not say what becomes of {plan.omitted}")
    if worst and not worst.is_edge and search.domain_doubt:
        return Undecided(Comparing.DOUBTED(doubt=search.domain_doubt))  # Such input shows nothing about the claim.
    doubt = doubt or (search.domain_doubt if worst else "")
    least = _LEAST_AGREEMENTS if any(hint.kinds or hint.guesses for hint in plan.inputs.variables.values()) else 1
    never_agree = sum(len(each.agreed) for each in tallies) < least
    if worst and worst.found and worst.found.extreme and never_agree and plan.claim.names_one_op:
        tally.worst = replace(worst, severity="warning", is_edge=False)  # No edge explains that.
    if worst and worst.remark == ONE_IS_NAN and (search.rule.share_a_domain or doubt):
        tally.worst = worst.at_edge(ONE_IS_NAN)
    answer = verdict(tallies, least, doubt)
    if not isinstance(answer, Held):
        return answer
    if re.search(_NEVER_GENERATED, plan.claim.condition.unread):
        return Undecided(Claiming.UNREAD_CONDITION(doubt=doubt))
    for each in searches if not doubt else ():
        if gradient := each.differing_gradient(answer.devices[0]):
            tally.blame(gradient)
            return verdict(tallies, least)
    return answer


def _apply_condition(plan: Plan) -> None:
    condition, inputs = plan.claim.condition, plan.inputs
    for name, source in condition.bindings.items():
        inputs.fix(name, source)
    for name, hint in inputs.variables.items():
        # A condition on `len(x)` is written for a vector.
        vector = "1-D" * any(f"len({name})" in predicate for predicate in condition.predicates)
        if words := f"{condition.inputs.get('*', '')} {condition.inputs.get(name, '')} {vector}".strip():
            inputs.variables[name] = replace(constrained(replace(hint, shapes=()), words), insisted=True)


def _on_numpy_arrays(render: Render) -> Render:
    """Given a tensor, NumPy would call the tensor's own method, and torch would be compared with itself."""

    def converted(sample: Sample) -> Code:
        code = render(sample)
        tensors = [name for name, value in sample.items() if isinstance(value, Array)]
        if "torch" in code.result or any(re.search(rf"\b{name}\.(?!shape|ndim)", code.result) for name in tensors):
            return code
        return Code(
            code.result, "\n".join([*(f"{name} = {name}.cpu().numpy()" for name in tensors), code.body]).strip()
        )

    return converted


def _blame_narrower_right(search: Search) -> None:
    """A right side that raises on most of what the left accepts is no replacement for it."""
    tally, claim = search.tally, search.plan.claim
    plain = [
        comparison
        for comparison in tally.right_failures
        if comparison.failure
        and comparison.failure.type not in ("TypeError", "AttributeError", "AssertionError")
        and all((a.shape and a.dtype != "int64") or a.fill == "index" for a in comparison.case.arrays)
    ]
    if claim.left is None:  # Code in a docstring may fairly be written for the usual rank alone.
        ranks = {len(array.shape) for comparison in tally.agreed for array in comparison.case.arrays[:1]}
        plain = [each for each in plain if all(len(array.shape) in ranks for array in each.case.arrays[:1])]
    if tally.agreed and len(plain) > (0 if claim.is_reference else len(tally.agreed) / 4):
        written = claim.is_reference or (claim.left is not None and len(plain) > len(tally.agreed))
        tally.blame(replace(plain[0], severity="warning" if written else "note", remark="for some shapes or arguments"))


def _why_not_run(searches: Sequence[Search]) -> Reason:
    for search in searches:
        if search.tally.right_failures:
            return Claiming.RIGHT_RAISES(failure=search.tally.right_failures[0].failure)
    commonest = [failure for search in searches for failure, _ in search.left_failures.most_common(1)]
    return Calling.NO_INPUT_BUT(failure=commonest[0][:150]) if commonest else Calling.NO_INPUT()


def _is_declared(broken: Broken, session: Session, target: Target, words: set[str]) -> bool:
    """An unbuilt tree may declare the very name or keyword that the installed build lacks."""
    if broken.name and broken.evidence.kind != "wrong-arguments":
        return bool(session.loader.declarations(target.module, broken.name))
    lines = (line for word in sorted(words) for line in session.loader.declarations(target.module, word))
    return any(re.search(rf"\b{broken.name}\b", line) if broken.name else "func:" in line for line in lines)
