"""Judges a documented argument by how the function takes it apart, and by what the file passes for it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from reviewbot.analysis.shapes.compare import counted_axes
from reviewbot.analysis.shapes.evidence import Followed
from reviewbot.analysis.shapes.following import Passed
from reviewbot.analysis.shapes.judge import DOUBTFUL, RANK_ONLY, UNKNOWN, Judgement, judged, nearest
from reviewbot.analysis.shapes.names import AxisNames
from reviewbot.analysis.shapes.notation import Written
from reviewbot.analysis.shapes.stated import Stated
from reviewbot.analysis.shapes.values import Shaped, as_array, closed


def judge_by_use(stated: Stated, evidence: Followed) -> Judgement:
    given = evidence.arguments.get(stated.name)
    readings = [reading for reading in evidence.readings if reading.array is given]
    variables = {axis: name for reading in reversed(readings) for axis, name in reading.variables.items()}
    ranked = next((reading for reading in readings if reading.rank is not None), None)
    rank = ranked.rank if ranked else None
    if ranked and rank is not None and not any(_allows(shape, rank) for shape in stated.shapes):
        actual = counted_axes(rank)
        fault = Judgement(
            "refuted", None, "wrong-rank", stated.shapes[0].text, actual, False, "the code requires", ranked.line
        )
        return fault if stated.firm else UNKNOWN
    if (shape := stated.only) and shape.fixed_rank:
        spelled = [evidence.names.words.canonical(axis.name or "") for axis in shape.axes]
        meant = {i: evidence.names.words.canonical(name) for i, name in variables.items()}
        moved = {i: spelled.index(name) for i, name in meant.items() if spelled.count(name) == 1 and spelled[i] != name}
        if moved and set(moved) == set(moved.values()):
            order = shape.rewritten([shape.axes[moved.get(i, i)].text for i in range(len(spelled))]) or ""
            line = next(reading.line for reading in readings if moved.keys() & reading.variables.keys())
            return Judgement("refuted", None, "swapped-axes", shape.text, order, True, "the code unpacks it as", line)
        if ranked and sum(spelled[i] == name for i, name in meant.items()) >= len(spelled) - 1:
            return Judgement("held")
    return Judgement("held", RANK_ONLY) if ranked and any(s.fixed_rank for s in stated.shapes) else UNKNOWN


def _allows(shape: Written, rank: int) -> bool:
    return len(shape.axes) == rank or not shape.fixed_rank


def judge_by_callers(stated: Stated, calls: Sequence[Passed]) -> Judgement:
    """The rank counts, and the place of the batch axis. The caller's other names for sizes are its own."""
    verdicts = []
    for call in calls:
        if value := call.arguments.get(stated.name):
            found = nearest(stated.shapes, [value], AxisNames(call.names.words), stated.line) if closed(value) else None
            if found and found.kind == "wrong-rank":
                fault = judged(
                    found, stated, call.names, call.line, "every call in this file passes another rank, such as"
                )
                verdicts.append(replace(fault, fixable=False))
            elif misplaced := _batch_elsewhere(stated, as_array(value), call):
                verdicts.append(misplaced)
            else:
                verdicts.append(Judgement("held", RANK_ONLY) if found and found.kind == "agrees" else UNKNOWN)
    return min(verdicts, key=lambda one: ("held", "undecided", "refuted").index(one.verdict), default=UNKNOWN)


def _batch_elsewhere(stated: Stated, passed: Shaped, call: Passed) -> Judgement | None:
    shape, names = stated.only, call.names
    if not (shape and shape.fixed_rank and len(shape.axes) == len(passed.dims)):
        return None
    written = [i for i, axis in enumerate(shape.axes) if names.words.canonical(axis.name or "") == "batch"]
    actual = [i for i, dim in enumerate(passed.dims) if dim.key and dim in names.of("batch", call.line)]
    if len(actual) != 1 or names.is_akin(shape.axes[actual[0]], passed.dims[actual[0]], call.line):
        return None
    if len(written) != 1:
        return Judgement("undecided", DOUBTFUL)
    axes = [axis.text for axis in shape.axes]
    axes.insert(actual[0], axes.pop(written[0]))
    order, because = shape.rewritten(axes) or "", "every call in this file passes it as"
    return Judgement("refuted", None, "swapped-axes", shape.text, order, False, because, call.line)
