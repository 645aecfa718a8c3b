"""Decides a stated shape on the evidence. Every doubt about what the author meant counts for the author."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import permutations, takewhile

from reviewbot.analysis.shapes.compare import Fit, corrected, expectation, fit
from reviewbot.analysis.shapes.evidence import Effect, Followed
from reviewbot.analysis.shapes.names import AxisNames, aligned
from reviewbot.analysis.shapes.notation import Written
from reviewbot.analysis.shapes.stated import Stated
from reviewbot.analysis.shapes.values import (
    Constant,
    Known,
    Listing,
    Opaque,
    Repeated,
    Shaped,
    as_array,
    closed,
    is_scalar,
)
from reviewbot.finding import Severity, Verdict
from reviewbot.protocol.reasons import Reason
from reviewbot.protocol.reasons.shapes import Shaping

_MOST_RESULTS = 5
MINOR_KINDS = ("name-conflict", "unit-axes")
RANK_ONLY, DOUBTFUL, LOOSE = Shaping.RANK_ONLY(), Shaping.DOUBTFUL(), Shaping.LOOSE()


@dataclass(frozen=True)
class Proof:
    """A measured array that breaks a stated shape."""

    label: str
    sizes: tuple[int, ...]
    expectation: str

    @staticmethod
    def of(found: Fit, names: AxisNames, line: int) -> Proof | None:
        if not found.array.measured:
            return None
        sizes = tuple(dim.number or 0 for dim in found.array.dims)
        return Proof(found.array.measured, sizes, expectation(found, names, line))


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    reason: Reason | None = None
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
    most: Severity = "error"

    @property
    def is_loud(self) -> bool:
        return self.verdict == "refuted" and self.kind not in MINOR_KINDS


UNKNOWN = Judgement("undecided", Shaping.NOT_KNOWN())


def arrays_in(value: Known) -> Iterator[Known]:
    if isinstance(value, Listing | Repeated):
        for item in value.values if isinstance(value, Listing) else [value.item]:
            yield from arrays_in(item)
        if isinstance(value, Listing) and value.open:
            yield Opaque()
    elif not (is_scalar(value) or isinstance(value, Constant)):
        yield value


def nearest(shapes: Sequence[Written], values: Iterable[Known], names: AxisNames, line: int) -> Fit | None:
    return _best(_fits(shapes, values, names, line))


def _fits(shapes: Sequence[Written], values: Iterable[Known], names: AxisNames, line: int) -> list[Fit]:
    arrays = dict.fromkeys(as_array(one) for value in values for one in arrays_in(value))
    return [fit(shape, array, names, line) for array in arrays for shape in shapes]


def _best(fits: Iterable[Fit]) -> Fit | None:
    return min(fits, key=lambda found: found.distance, default=None)


def judged(
    found: Fit | None, stated: Stated, names: AxisNames, line: int = 0, because: str = "the code gives"
) -> Judgement:
    if found is None or found.kind == "unknown":
        return UNKNOWN
    if found.kind == "doubtful":
        return Judgement("undecided", DOUBTFUL)
    if found.kind == "agrees" and (stated.firm or found.confirmed or not stated.place):
        return Judgement("held", None if found.confirms_order else RANK_ONLY)
    is_one_item = found.kind == "wrong-rank" and len(found.array.dims) == len(found.shape.axes) + 1
    is_one_item = (
        is_one_item
        and fit(found.shape, replace(found.array, dims=found.array.dims[1:]), names, stated.line).kind == "agrees"
    )
    if not (stated.firm or (stated.in_prose and found.is_near_miss and not is_one_item)):
        return Judgement("undecided", LOOSE)
    actual, complete = corrected(found, names, stated.line)
    proof = Proof.of(found, names, stated.line)
    fixable = complete and len(stated.shapes) == 1
    return Judgement("refuted", None, found.kind, found.shape.text, actual, fixable, because, line, proof)


def judge_comment(stated: Stated, evidence: Followed) -> Judgement:
    place, names = stated.place, evidence.names
    assert place
    if stated.line in evidence.assumed or place.likely[0] not in evidence.steps:
        return UNKNOWN
    first = evidence.steps[place.likely[0]]
    meant, operands, bystanders = (
        _fits(stated.shapes, values, names, stated.line) for values in _candidates(stated, evidence, first)
    )
    found, other = _weighed(stated, first, meant, operands, bystanders)
    if found and found.kind == "agrees":
        rivals = [one for one in [*meant, *operands, *bystanders] if one.is_near_miss]
        is_contested = any(one.recognised > found.recognised + 1 for one in rivals)
        return Judgement("undecided", DOUBTFUL) if is_contested else judged(found, stated, names)
    if stated.before and stated.firm and (reversal := _reversal(stated, first, evidence)):
        return reversal
    if other and other.kind == "agrees" and other.confirmed >= max(len(other.shape.axes) - 1, 1):
        is_contested = bool(found and found.kind != "unknown" and found.recognised >= other.confirmed)
        # Some array in a function nearly always fits, so only an operand speaks against a result of the same rank.
        is_rival = found and found.kind not in ("unknown", "wrong-rank", "unit-axes") and found.recognised
        is_contested |= bool(is_rival and other.array not in first.chain)
        return Judgement("undecided", LOOSE) if is_contested else judged(other, stated, names)
    is_minor = found is not None and found.kind in MINOR_KINDS
    if found and other and other.is_possible and (is_minor or other.kind != "name-conflict" or not place.trailing):
        return UNKNOWN if found.kind == "unknown" else Judgement("undecided", LOOSE)
    if found and not place.trailing and _is_excerpt(found):
        return Judgement("undecided", LOOSE)
    if found and stated.before and found.kind == "wrong-name" and _has_number_for_variable(found):
        return Judgement("undecided", DOUBTFUL)
    return judged(found, stated, names, place.likely[0])


def _weighed(
    stated: Stated, first: Effect, meant: list[Fit], operands: list[Fit], bystanders: list[Fit]
) -> tuple[Fit | None, Fit | None]:
    """The best fit among the likely values, and among the rest.

    Most functions have some array of the written rank. That is no excuse where the names point at another one.
    """
    misses = [one for one in meant if one.is_near_miss and one.kind != "wrong-name" and len(stated.shapes) == 1]
    pointed = max((one.recognised for one in misses), default=0)
    one_step = len(first.chain) == 1
    # Nor is a value of which nothing is known likely to have the same axes in another order.
    if any(one.kind == "swapped-axes" and (one_step or one.recognised == len(one.shape.axes)) for one in misses):
        meant = [one for one in meant if one.array.dims or not stated.announces]
        operands = [one for one in operands if one.array.dims or not one_step]
    found = _best(one for one in meant if one.recognised >= pointed - 1 or one.array.open)
    return found, _best([*operands, *(one for one in bystanders if one.recognised >= pointed)])


def _is_excerpt(found: Fit) -> bool:
    """As in "split the tokens into (rows, columns)", above an array that has these axes among many."""
    written = len(found.shape.axes)
    return found.kind == "wrong-rank" and found.recognised == written <= len(found.array.dims) - 2


def _has_number_for_variable(found: Fit) -> bool:
    """An arrow brings its own names. If it knows a number where the code has a name, that one may be the misnomer."""
    return any(not axis.names and dim.number is None for axis, dim in aligned(found.shape, found.array.dims))


def _candidates(stated: Stated, evidence: Followed, first: Effect) -> tuple[list[Known], list[Known], list[Known]]:
    """The values that the comment most likely describes, those before and after them, and others around it."""
    place = stated.place
    assert place
    likely = [evidence.steps.get(line) for line in place.likely]
    around = (*place.nearby, *([] if stated.announces else [place.previous]))
    nearby = [step for line in around if (step := evidence.steps.get(line))]
    changes = any(not step or step.after.get(stated.name) is not first.before.get(stated.name) for step in likely)
    if stated.name and (changes or not stated.before):
        after = [step.after.get(stated.name) if step else Opaque() for step in likely]
        earlier = [] if place.trailing else [first.before.get(stated.name), *(s.after.get(stated.name) for s in nearby)]
        earlier = [value for value in earlier if value and (closed(value) or not stated.before)]
        return list(filter(None, after)), list(filter(None, earlier)), []
    if place.inner_line:
        return [part for line, part in first.parts if line == place.inner_line][-1:], [first.result], []
    made_from = takewhile(lambda link: not is_scalar(link), first.chain)  # What a size is read from is no operand.
    operands = [] if stated.announces else [*made_from, *filter(closed, first.before.values())]
    if place.trailing:
        links = [link for link in first.chain[:-1] if closed(link) and stated.announces]
        return [first.result], [] if stated.firm else operands, links
    parts = [part for step in likely if step for _, part in step.parts]
    others = [one for value in [*parts, *(step.result for step in nearby)] for one in arrays_in(value) if closed(one)]
    results = [step.result if step else Opaque() for step in likely]
    later = [step.result for line in place.later if (step := evidence.steps.get(line)) and closed(step.result)]
    return results, [*operands, *later], others


def _reversal(stated: Stated, step: Effect, evidence: Followed) -> Judgement | None:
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


def judge_result(stated: Stated, evidence: Followed) -> Judgement:
    """One return statement that agrees is enough: the others serve other arguments."""
    names, found = evidence.names, []
    several = [each for each in evidence.results if isinstance(each, Listing) and len(each.values) > 1]
    if several and len(several) == len(evidence.results):
        if stated.is_single and stated.firm:
            actual = f"{len(several[0].values)} values"
            return Judgement("refuted", None, "several-results", stated.shapes[0].text, actual, most="warning")
        if stated.in_order and all(_is_reordered(stated, each, names) for each in several):
            return _reordering(stated, several[0], names)
    for result in several if stated.is_a_later_result else evidence.results:
        if isinstance(result, Listing) and 1 < len(stated.shapes) == len(result.values) and not result.open:
            members = [value if isinstance(value, Shaped) else Opaque() for value in result.values]
            fits = [nearest([shape], members, names, stated.line) for shape in stated.shapes]
            found += sorted(filter(None, fits), key=lambda one: one.distance)[-1:]
        elif one := nearest(stated.shapes, [result], names, stated.line):
            # A list of arrays is often documented as if it were stacked.
            found.append(
                one if isinstance(result, Shaped) or one.kind == "agrees" else Fit("unknown", one.shape, one.array)
            )
    return judged(min(found, key=lambda one: one.distance, default=None), stated, names)


def _is_reordered(stated: Stated, result: Listing, names: AxisNames) -> bool:
    """Some shape is wrong for its own member of the result, and all are right in another order."""
    if result.open or len(result.values) != len(stated.shapes) or len(stated.shapes) > _MOST_RESULTS:
        return False
    kinds = [
        [fit(shape, as_array(value), names, stated.line).kind for value in result.values] for shape in stated.shapes
    ]
    orders = permutations(range(len(kinds)))
    is_wrong = any(row[index] in ("wrong-rank", "swapped-axes", "wrong-name") for index, row in enumerate(kinds))
    return is_wrong and any(all(row[i] == "agrees" for row, i in zip(kinds, order, strict=True)) for order in orders)


def _reordering(stated: Stated, result: Listing, names: AxisNames) -> Judgement:
    fits = (fit(s, as_array(v), names, stated.line) for s, v in zip(stated.shapes, result.values, strict=True))
    first = next(each for each in fits if not each.is_possible)
    verdict = judged(first, stated, names, because="in its place the code gives")
    return replace(verdict, kind="swapped-results", fixable=False, most="warning")
