"""Runs a definition's cases on base and on head: results first, then checkpoints and gradients."""

from __future__ import annotations

import ast
import time
from collections.abc import Iterator
from dataclasses import replace

from reviewbot.protocol.comparisons import Code, Variation
from reviewbot.protocol.reasons.calling import Calling, Comparing
from reviewbot.protocol.request import Span, Undecided
from reviewbot.protocol.verdicts import Frame, Held, Refuted
from reviewbot.worker.inputs.case import Case, Standing
from reviewbot.worker.inputs.exploration import Exploration, Tried
from reviewbot.worker.oracle.compare import Atom
from reviewbot.worker.oracle.gradients import gradient_of, smooth
from reviewbot.worker.oracle.judge import Comparison, Oracle
from reviewbot.worker.oracle.rules.same_behaviour import SameBehaviourRule
from reviewbot.worker.oracle.sides import Way
from reviewbot.worker.oracle.tally import Tally, verdict

_SECONDS = 60
_MOST_GRADIENTS = 6
_MOST_CHECKPOINTS = 6
_MOST_ORIGINS = 3


def across_revisions(oracle: Oracle, exploration: Exploration) -> Held | Refuted | Undecided:
    tally, deadline = Tally(), time.monotonic() + _SECONDS / exploration.callee.namespace.target.leads.haste
    candidates = [
        each for each in exploration.tried if each.lines or (each.failure and each.case.standing >= Standing.GUESSED)
    ]
    same: list[Tried] = []
    exploration.callee.namespace.bench.launched.clear()
    light = [each.case for each in exploration.tried if each.is_good and not each.is_heavy]
    moved = _changed_checkpoint(oracle, light or exploration.working)
    if moved:
        tally.add(moved)
    for tried in sorted(candidates, key=lambda each: (each.is_heavy, -each.case.standing)):
        if tally.has_error or time.monotonic() > deadline or (tried.is_heavy and tally.worst):
            break
        comparison = oracle.compare(tried.case, to_beat=tally.worst)
        # Weights are fixed by their names, so with other names the values tell nothing.
        if moved and comparison.found:
            tally.add(comparison.unclear(Comparing.RENAMED_WEIGHTS()))
            continue
        if tried.lines or (comparison.status == "differ" and comparison.frames):
            tally.add(comparison)
            same += [tried] * (comparison.status == "agree")
    for comparison in _gradients(oracle, same) if not (tally.has_error or moved) else ():
        tally.add(comparison) if comparison.status == "differ" else None
    if not (tally.agreed or tally.worst or tally.unclear):
        return Undecided(Comparing.OTHER_SIGNATURE() if exploration.working else exploration.why_none)
    return _described(verdict([tally], least=1), tally, same, exploration)


def _changed_checkpoint(oracle: Oracle, cases: list[Case]) -> Comparison | None:
    assert isinstance(oracle.rule, SameBehaviourRule)
    by_settings: dict[str, Case] = {}
    for case in sorted((case for case in cases if case.inputs.module), key=lambda case: -case.standing):
        by_settings.setdefault(case.inputs.written(case.inputs.built[case.inputs.module], case.sample), case)
    for case in list(by_settings.values())[:_MOST_CHECKPOINTS]:
        module = case.inputs.module
        listing = Code(
            f"repr({{name: tuple(x.shape) for name, x in sorted({module}.state_dict().items()) if torch.is_tensor(x)}})"
        )
        before, after = (
            program.run().result if (program := _instead(way, listing)(case)) else None
            for way in (oracle.left, oracle.right)
        )
        if isinstance(before, Atom) and after and before != after:
            shapes = ast.literal_eval(before.text)
            saved = f"saved = {{name: torch.zeros(shape) for name, shape in {shapes}.items()}}  # As base saves it."
            kept = f"lost = sorted(saved.keys() - {module}.state_dict().keys())\nassert not lost, lost"
            loading = Code("None", f"{saved}\n{module}.load_state_dict(saved)\n{kept}")
            loader = Oracle(
                _instead(oracle.left, loading), _instead(oracle.right, loading), oracle.rule.about("checkpoint")
            )
            return loader.compare(case)
    return None


def _instead(way: Way, code: Code) -> Way:
    return lambda case: (own := way(case.only_built())) and replace(own, code=code)


def _gradients(oracle: Oracle, same: list[Tried]) -> Iterator[Comparison]:
    assert isinstance(oracle.rule, SameBehaviourRule)
    plain = [
        each
        for each in same
        if each.case.standing >= Standing.GUESSED and not (each.case.is_repeated or each.case.dtype or each.is_heavy)
    ]
    by_path = {(each.lines, each.case.inputs.is_internal): each.case for each in plain[::-1]}
    in_double = not (plain and plain[0].case.inputs.namespace.bench.reach.kernels)  # Few kernels take float64.
    left, right = (gradient_of(way, in_double=in_double) for way in (oracle.left, oracle.right))
    differ = replace(oracle, left=left, right=right, rule=oracle.rule.about("gradient"))
    blocks = [each for each in plain if each.case.step and each.case.step.variation is Variation.BLOCKS]
    chosen = [*list(by_path.values())[::-1], *(each.case for each in plain[1:3])][:_MOST_GRADIENTS]
    for case in (smooth(each, in_double=in_double) for each in [*chosen, *(t.case for t in blocks[:_MOST_GRADIENTS])]):
        if oracle.once(case).status == "agree":
            yield differ.compare(case)


def _described(
    answer: Held | Refuted | Undecided, tally: Tally, same: list[Tried], exploration: Exploration
) -> Held | Refuted | Undecided:
    leads = exploration.callee.namespace.target.leads
    count = f"{len(same)} call{'s' * (len(same) != 1)}"
    if isinstance(answer, Refuted):
        assert tally.worst
        ran = next((each.lines for each in exploration.tried if each.case is tally.worst.case), None)
        suspects = [span for span in leads.changed if ran is None or _ran(span, ran)]
        suspects.sort(key=lambda span: any(_ran(span, each.lines) for each in same))
        frames = answer.evidence.frames or tuple(Frame(leads.path, first, "") for first, _ in suspects[:1])
        return replace(
            answer, evidence=replace(answer.evidence, frames=frames), remark=f"on a call from {tally.worst.case.origin}"
        )
    if isinstance(answer, Undecided):
        return answer
    # A line that refuses an input has done its work if base refuses it too.
    lines = frozenset(
        line
        for each in [*same, *(t for t in exploration.tried if t.failure and t.failure.cause == "refusal")]
        for line in each.lines
    )
    missed = [span for span in leads.changed if not _ran(span, lines)]
    if missed and len(missed) == len(leads.changed):
        return Undecided(Calling.CHANGE_NOT_REACHED(count=count))
    origins = list(dict.fromkeys(each.case.origin for each in same))
    sources = ", ".join(origins[:_MOST_ORIGINS]) + f" and {len(origins) - _MOST_ORIGINS} more" * (
        len(origins) > _MOST_ORIGINS
    )
    remark = f"the same on {count} from {sources}"
    remark += (
        f"; changed line{'s' * (len(missed) > 1)} {', '.join(str(first) for first, _ in missed)} never ran"
        * bool(missed)
    )
    remark += "; which of its lines ran could not be traced" * (not exploration.is_traced)
    remark += f"; it differs {tally.worst.remark}" if tally.worst else ""
    return replace(answer, remark=remark, launched=tuple(sorted(exploration.callee.namespace.bench.launched)))


def _ran(span: Span, lines: frozenset[int]) -> bool:
    return not lines.isdisjoint(range(span[0], span[1] + 1))
