"""Decides a stated shape on the evidence. Every doubt about what the author meant counts for the author."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from reviewbot.finding import Verdict
from reviewbot.shapes.compare import Fit, corrected, expectation, fit
from reviewbot.shapes.evidence import Evidence, Step
from reviewbot.shapes.names import Names
from reviewbot.shapes.notation import Written
from reviewbot.shapes.stated import Stated
from reviewbot.shapes.values import Array, Constant, Items, Opaque, Repeated, Value, as_array, closed, is_scalar

MINOR_KINDS = ("name-conflict", "unit-axes")
RANK_ONLY = "the rank holds; the order of the axes is not confirmed"
NOT_KNOWN = "the source does not tell this shape"
LOOSE = "it may describe another value, or hold only in some cases"


@dataclass(frozen=True)
class Proof:
    """A measured array that breaks a stated shape."""

    label: str
    sizes: tuple[int, ...]
    expectation: str

    @staticmethod
    def of(found: Fit, names: Names, line: int) -> Proof | None:
        if not found.array.measured:
            return None
        sizes = tuple(dim.number or 0 for dim in found.array.dims)
        return Proof(found.array.measured, sizes, expectation(found, names, line))


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    reason: str | None = None
    kind: str = ""
    written: str = ""
    """The text that is wrong."""
    actual: str = ""
    fixable: bool = False
    """`actual` can replace `written`."""
    because: str = "the code gives"
    line: int = 0
    """The code that shows it."""
    proof: Proof | None = None

    @property
    def is_loud(self) -> bool:
        return self.verdict == "refuted" and self.kind not in MINOR_KINDS


UNKNOWN = Judgement("undecided", NOT_KNOWN)


def arrays_in(value: Value) -> Iterator[Value]:
    if isinstance(value, Items | Repeated):
        for item in value.values if isinstance(value, Items) else [value.item]:
            yield from arrays_in(item)
        if isinstance(value, Items) and value.open:
            yield Opaque()
    elif not (is_scalar(value) or isinstance(value, Constant)):
        yield value


def nearest(shapes: Sequence[Written], values: Iterable[Value], names: Names, line: int) -> Fit | None:
    fits = [fit(shape, as_array(one), names, line) for value in values for one in arrays_in(value) for shape in shapes]
    return min(fits, key=lambda found: found.distance, default=None)


def judged(
    found: Fit | None, stated: Stated, names: Names, line: int = 0, because: str = "the code gives"
) -> Judgement:
    if found is None or found.kind == "unknown":
        return UNKNOWN
    if found.kind == "agrees" and (stated.firm or found.confirmed or not stated.place):
        return Judgement("held", None if found.confirms_order else RANK_ONLY)
    if not stated.firm:
        return Judgement("undecided", LOOSE)
    actual, complete = corrected(found, names, stated.line)
    proof = Proof.of(found, names, stated.line)
    fixable = complete and len(stated.shapes) == 1
    return Judgement("refuted", None, found.kind, found.shape.text, actual, fixable, because, line, proof)


def judge_comment(stated: Stated, evidence: Evidence) -> Judgement:
    place, names = stated.place, evidence.names
    assert place
    if stated.line in evidence.assumed or place.likely[0] not in evidence.steps:
        return UNKNOWN
    first = evidence.steps[place.likely[0]]

    def best(values: Iterable[Value], shapes: Sequence[Written] = stated.shapes) -> Fit | None:
        return nearest(shapes, values, names, stated.line)

    meant, others = _candidates(stated, evidence, first)
    found = best(meant)
    if found and found.kind == "agrees":
        return judged(found, stated, names)
    if stated.before and stated.firm and (reversal := _reversal(stated, first, evidence)):
        return reversal
    other = best(others)
    if other and other.kind == "agrees" and other.confirmed and other.confirmed >= len(other.shape.axes) - 1:
        return judged(other, stated, names)
    is_minor = found is not None and found.kind in MINOR_KINDS
    if found and other and other.is_possible and (is_minor or other.kind != "name-conflict" or not place.trailing):
        return UNKNOWN if found.kind == "unknown" else Judgement("undecided", LOOSE)
    return judged(found, stated, names, place.likely[0])


def _candidates(stated: Stated, evidence: Evidence, first: Step) -> tuple[list[Value], list[Value]]:
    """The values that the comment most likely describes, and those that it may describe."""
    place = stated.place
    assert place
    likely = [evidence.steps.get(line) for line in place.likely]
    nearby = [step for line in place.nearby if (step := evidence.steps.get(line))]
    changes = any(not step or step.after.get(stated.name) is not first.before.get(stated.name) for step in likely)
    if stated.name and (changes or not stated.before):
        after = [step.after.get(stated.name) if step else Opaque() for step in likely]
        earlier = [] if place.trailing else [first.before.get(stated.name), *(s.after.get(stated.name) for s in nearby)]
        earlier = [value for value in earlier if value and (closed(value) or not stated.before)]
        return list(filter(None, after)), list(filter(None, earlier))
    if place.inner_line:
        return [part for line, part in first.parts if line == place.inner_line][-1:], [first.result]
    parts = [part for _, part in first.parts if closed(part)]
    if place.trailing:
        return [first.result], [link for link in first.chain[:-1] if closed(link) and stated.before]
    others = [
        *parts,
        *(step.result for step in nearby if not isinstance(step.result, Opaque | Array) or closed(step.result)),
    ]
    others = [one for value in others for one in arrays_in(value) if closed(one)]
    others += [part for step in likely[1:] if step for _, part in step.parts if closed(part)]
    if not stated.before:
        others += [*first.chain, *filter(closed, first.before.values())]
    return [step.result if step else Opaque() for step in likely], others


def _reversal(stated: Stated, step: Step, evidence: Evidence) -> Judgement | None:
    assert stated.before and stated.place
    names, (start, end) = evidence.names, (stated.before, stated.shapes[0])
    operand, result = closed(step.chain[-1] if step.chain else None), closed(step.result)
    if not (operand and result) or len(stated.place.likely) > 1 or len(stated.shapes) > 1:
        return None
    backwards = all(fit(s, a, names, stated.line).kind == "agrees" for s, a in ((start, result), (end, operand)))
    if not backwards or fit(end, result, names, stated.line).is_possible:
        return None
    written, actual = f"{start.text} -> {end.text}", f"{end.text} -> {start.text}"
    proof = Proof.of(fit(end, result, names, stated.line), names, stated.line)
    return Judgement("refuted", None, "reversed-arrow", written, actual, True, line=stated.place.likely[0], proof=proof)


def judge_result(stated: Stated, evidence: Evidence) -> Judgement:
    """One return statement that agrees is enough: the others serve other arguments."""
    names, found = evidence.names, []
    for result in evidence.results:
        if isinstance(result, Items) and 1 < len(stated.shapes) == len(result.values) and not result.open:
            members = [value if isinstance(value, Array) else Opaque() for value in result.values]
            fits = [nearest([shape], members, names, stated.line) for shape in stated.shapes]
            found += sorted(filter(None, fits), key=lambda one: one.distance)[-1:]
        elif one := nearest(stated.shapes, [result], names, stated.line):
            # A list of arrays is often documented as if it were stacked.
            found.append(
                one if isinstance(result, Array) or one.kind == "agrees" else Fit("unknown", one.shape, one.array)
            )
    return judged(min(found, key=lambda one: one.distance, default=None), stated, names)
