"""Judges stated shapes on the calls that the worker watched."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from reviewbot.analysis.shapes.dims import Dim
from reviewbot.analysis.shapes.evidence import Effect, Followed
from reviewbot.analysis.shapes.judge import (
    LOOSE,
    RANK_ONLY,
    UNKNOWN,
    Judgement,
    judge_comment,
    judge_result,
    judged,
    nearest,
)
from reviewbot.analysis.shapes.names import AxisNames
from reviewbot.analysis.shapes.notation import Axis, Written
from reviewbot.analysis.shapes.stated import Stated
from reviewbot.analysis.shapes.values import Known, Listing, Opaque, Shaped, closed
from reviewbot.analysis.shapes.vocabulary import ShapeWords
from reviewbot.protocol.reasons.shapes import Shaping
from reviewbot.protocol.shapes import (
    ArraySizes,
    MadeBy,
    Measure,
    RefusedCall,
    StatementShapes,
    Watch,
    WatchedCall,
    WatchedStatement,
)

_OTHER_SIZE = Judgement("undecided", Shaping.OTHER_SIZE())
_NEEDS_TWO_CALLS = ("swapped-axes", "wrong-name", "wrong-size", "reversed-arrow")


@dataclass(frozen=True)
class Observation:
    verdict: Judgement
    call: WatchedCall

    @property
    def is_planned(self) -> bool:
        return self.call.made_by is MadeBy.PLAN


def observe(stated: Sequence[Stated], watch: Watch, call: WatchedCall, words: ShapeWords) -> dict[Stated, Observation]:
    """The verdict of one call on each shape that it reaches."""
    is_planned = call.made_by is MadeBy.PLAN
    evidence = Followed(AxisNames(words), results=[_value(call.result, "result")])
    names, verdicts = evidence.names, {}
    spread: dict[str, tuple[Axis, ...]] = {}
    for name, size in call.sizes:
        names.bind(name, Dim.of(size))
    documented: list[Dim] = []
    passer = "the model itself" if call.made_by is MadeBy.MODEL else "every traced call"
    for one in (one for one in stated if one.role == "argument"):
        array = closed(_value(call.arguments.get(one.name), one.name))
        if array and (found := nearest(one.shapes, [array], names, one.line)):
            verdicts[one] = judged(found, one, names, because=f"{passer} passes another, such as")
            if found.is_possible:
                names.learn(found.shape, array.dims, 0)
                documented += [dim for axis in found.shape.axes if axis.name for dim in names.of(axis.name, 1)]
                spread = _spread(found.shape, array) | spread
    if is_planned:
        names.set_apart(documented)
    elif call.made_by is not MadeBy.TRACE and any(verdict.verdict == "refuted" for verdict in verdicts.values()):
        # A few tests do not speak for every caller, and other shapes follow from other input.
        shown = verdicts if call.made_by is MadeBy.MODEL else {}
        return {one: Observation(_hedged(one, verdict, call), call) for one, verdict in shown.items()}
    for statement in watch.statements:
        if shapes := call.statements.get(statement.first):
            evidence.steps[statement.first] = _effect(statement, shapes, evidence.results[0])
    for one in (one for one in stated if not (call.option and (one.place or one.role == "argument"))):
        if one.place and one.place.likely[0] in evidence.steps and not one.place.inner_line:
            verdicts[one] = _comment(one, evidence)
        elif one.role == "attribute":
            measured = _value(call.attributes.get(one.name), f"result.{one.name}")
            verdicts[one] = judged(nearest(one.shapes, [measured], names, one.line), one, names)
        elif one.role == "result":
            exact = judge_result(replace(one, shapes=tuple(_with_axes(s, spread) for s in one.shapes)), evidence)
            verdicts[one] = exact if exact.verdict == "held" else judge_result(one, evidence)
    if is_planned:  # That a call accepts its input says little, until the documented result comes of it.
        works = any(one.role == "result" and verdict.verdict == "held" for one, verdict in verdicts.items())
        accepted = Judgement("held", Shaping.GIVES_RESULT()) if works else UNKNOWN
        verdicts |= {one: accepted for one in verdicts if one.role == "argument"}
    else:
        verdicts |= {one: UNKNOWN for one, verdict in verdicts.items() if _lacks_only_the_batch(one, verdict, words)}
    return {one: Observation(_hedged(one, verdict, call), call) for one, verdict in verdicts.items()}


def _lacks_only_the_batch(stated: Stated, verdict: Judgement, words: ShapeWords) -> bool:
    """Code that takes any batch is often tried on one item."""
    shape, proof = stated.only, verdict.proof
    if not (
        stated.place and shape and proof and verdict.kind == "wrong-rank" and len(shape.axes) == len(proof.sizes) + 1
    ):
        return False
    is_numbered = all(axis.text == str(size) for axis, size in zip(shape.axes[1:], proof.sizes, strict=True))
    return is_numbered and words.canonical(shape.axes[0].text) == "batch"


def _value(measure: Measure, label: str) -> Known:
    if isinstance(measure, tuple):
        return Listing(tuple(_value(item, f"{label}[{index}]") for index, item in enumerate(measure)))
    return Shaped(tuple(map(Dim.of, measure.shape)), measured=label) if measure else Opaque()


def _effect(statement: WatchedStatement, shapes: StatementShapes, result: Known) -> Effect:
    before = {name: _value(held, name) for name, held in shapes.before.items()}
    after = {name: _value(held, f"{statement.first}-{statement.last}:{name}") for name, held in shapes.after.items()}
    made = [result if name == "return" else after.get(name, Opaque()) for name in statement.targets]
    operands = [before[name] for name in statement.reads if closed(before.get(name))]
    return Effect(made[0] if len(made) == 1 else Listing(tuple(made)), before, after, chain=tuple(operands[:1]))


def _comment(stated: Stated, evidence: Followed) -> Judgement:
    verdict, place = judge_comment(stated, evidence), stated.place
    assert place
    found = nearest(stated.shapes, [evidence.steps[place.likely[0]].result], evidence.names, stated.line)
    if found and found.is_possible:
        evidence.names.learn(found.shape, found.array.dims, stated.line)
    # A tracer does not see the middle of a chain, and `H` rightly keeps its name while it shrinks.
    unseen = place.chained and not (place.trailing or stated.name)
    return UNKNOWN if verdict.verdict == "refuted" and (unseen or verdict.kind == "unit-axes") else verdict


def _spread(shape: Written, array: Shaped) -> dict[str, tuple[Axis, ...]]:
    """The axes that a shape's one `*` stands for."""
    many = [index for index, axis in enumerate(shape.axes) if axis.many]
    if len(many) != 1:
        return {}
    sizes = [str(dim.number) for dim in array.dims[many[0] : len(array.dims) - len(shape.axes) + many[0] + 1]]
    return {shape.axes[many[0]].text: tuple(Axis(size, size) for size in sizes)}


def _with_axes(shape: Written, spread: Mapping[str, tuple[Axis, ...]]) -> Written:
    return replace(shape, axes=tuple(one for axis in shape.axes for one in spread.get(axis.text, (axis,))))


def _hedged(stated: Stated, verdict: Judgement, call: WatchedCall) -> Judgement:
    if verdict.kind in ("wrong-size", "name-conflict") and not call.option:
        if _breaks_a_setting(stated, verdict, call):
            return replace(verdict, kind="wrong-size", most="warning")
        if not (call.has_usual_settings and (verdict.is_loud or not stated.place)):
            return _OTHER_SIZE
    return replace(verdict, reason=Shaping.EQUAL_SIZES()) if verdict.reason == RANK_ONLY else verdict


def _breaks_a_setting(stated: Stated, verdict: Judgement, call: WatchedCall) -> bool:
    """An axis is written in terms of a parameter or an attribute, in full, and has another size than that gives."""
    shape, sizes = stated.only, verdict.proof.sizes if verdict.proof else ()
    if not (shape and shape.fixed_rank and len(shape.axes) == len(sizes)):
        return False
    for axis, size in zip(shape.axes, sizes, strict=True):
        own = [name for name in axis.names if name in call.settings and len(name) > 3]
        if own and not axis.name and verdict.kind == "wrong-size":
            return True
        # A word such as `channels` often follows an axis as it changes, but not on to the size of another setting.
        is_named = stated.role != "comment" or "self." in axis.text or size in call.settings.values()
        if own and axis.name and size not in (1, call.settings[axis.name]) and is_named:
            return True
    return False


def combined(static: Judgement, observations: Sequence[Observation]) -> Observation | None:
    """The observation that decides, or None if the verdict from the source stands."""
    by_option = [one for one in observations if one.call.option and one.verdict.verdict == "refuted"]
    observations = [one for one in observations if not one.call.option]
    if sum(one.verdict.kind == "swapped-axes" for one in observations) > 1:  # Equal sizes cannot speak against that.
        observations = [one for one in observations if one.verdict.reason != Shaping.EQUAL_SIZES()]
    miscounted = [one for one in observations if one.is_planned and one.verdict.kind == "wrong-size"]
    if len(miscounted) > 1 and "/" in miscounted[0].verdict.written:  # A rounded quotient can be right by chance.
        observations = miscounted
    held = [one for one in observations if one.verdict.verdict == "held"]
    if held and len(by_option) > 1:
        first = by_option[0]
        because = f"with `{first.call.option}` the code gives"
        changed = replace(first.verdict, kind="changed-by-option", because=because, fixable=False, most="warning")
        return replace(first, verdict=changed)
    if observations and all(one.verdict == _OTHER_SIZE for one in observations) and static.reason:
        return observations[0]
    if held:
        best = min(held, key=lambda one: one.verdict.reason is not None)
        leaves_open = static.verdict == "refuted" and static.kind not in ("wrong-rank", "unit-axes")
        if best.verdict.reason and (leaves_open or static == Judgement("held")):
            return None if leaves_open else Observation(static, best.call)
        return best
    if not observations or any(one.verdict.verdict != "refuted" for one in observations) or static.reason == LOOSE:
        return None
    mildest = min(
        observations, key=lambda one: (one.verdict.is_loud, one.verdict.kind == "wrong-rank", not one.is_planned)
    )
    by_chance = (
        mildest.verdict.kind in _NEEDS_TWO_CALLS and len(observations) < 2 and mildest.call.made_by is not MadeBy.TRACE
    )
    explained = static.verdict == "held" and (not static.reason or mildest.verdict.kind in ("wrong-rank", "unit-axes"))
    explained &= mildest.verdict.kind != "wrong-size" or "/" in mildest.verdict.written  # The source may not know it.
    if explained or (by_chance and not static.is_loud) or (static.is_loud and not mildest.verdict.is_loud):
        return None
    if static.is_loud and static.kind != "wrong-rank" and not mildest.is_planned:
        return None
    # The source has the better words for the correction, and the run has the proof.
    shown = mildest.verdict
    return replace(mildest, verdict=replace(static, proof=shown.proof)) if static.is_loud else mildest


def reproducer(observation: Observation, watch: Watch) -> str | None:
    call, proof = observation.call, observation.verdict.proof
    if not (observation.is_planned and proof):
        return None
    ending = f"assert {proof.expectation}, shape\n"
    span, _, variable = proof.label.rpartition(":")
    if not span:
        return f"{call.setup}\nresult = {call.source}\nshape = tuple({variable}.shape)\n{ending}"
    (first, last), (name, bracket, index) = span.split("-"), variable.partition("[")
    return f"""import sys
{call.setup}
shapes, inside = [], False


def watch(frame, event, _):
    global inside
    if (frame.f_code.co_name, frame.f_code.co_firstlineno) == {(watch.function, watch.line)!r}:
        was, inside = inside, event == "line" and {first} <= frame.f_lineno <= {last}
        if was and not inside:
            shapes.append(tuple(frame.f_locals[{name!r}]{bracket}{index}.shape))
        return watch


sys.settrace(watch)
{call.source}
sys.settrace(None)
shape = shapes[0]
{ending}"""


def refusal(stated: Sequence[Stated], watch: Watch, refused: RefusedCall, words: ShapeWords) -> dict[Stated, Judgement]:
    """The control must give the documented result, or it may only happen to run."""
    seen = observe(stated, watch, refused.control, words)
    taken = refused.control.arguments.get(refused.parameter)
    if not isinstance(taken, ArraySizes) or any(s.role == "result" and seen[s].verdict.verdict != "held" for s in seen):
        return {}
    because = f"a call with `{refused.shape}` raises {refused.raised}, and one works with"
    return {
        one: Judgement(
            "refuted", None, "refused-shape", one.only.text, str(taken.shape), because=because, most="warning"
        )
        for one in stated
        if one.role == "argument" and one.name == refused.parameter and one.only
    }
