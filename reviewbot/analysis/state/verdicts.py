"""Puts a class's suspected losses and round trips to the test, and words what comes of it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from reviewbot.analysis.public.names import is_listed
from reviewbot.analysis.state.classes import Class, Field
from reviewbot.analysis.state.losses import Loss
from reviewbot.analysis.state.trips import Trip
from reviewbot.experiment import Probe
from reviewbot.finding import SEVERITY_RANK, Claim, Finding, Fix, Related, Severity, Verdict
from reviewbot.protocol.request import Undecided
from reviewbot.protocol.state import KeepsField, RebuildingCall, RoundTrip, StoredField
from reviewbot.protocol.verdicts import Evidence, Refuted
from reviewbot.subject import Subject
from reviewbot.text.wording import listed

CHECK = "dropped-state"
ADDED_ATTRIBUTES = "attributes that users add"


@dataclass(frozen=True)
class SuspectedLoss:
    """One field that one operation may lose. Plain data, since a probe outlives its file's syntax tree."""

    request: KeepsField
    field: str
    kind: str
    operation: str
    """How a message names it."""
    path: str
    line: int
    end_line: int
    symbol: str
    detail: str
    related: tuple[Related, ...]
    unproven: Severity | None
    """Its severity where it could not be run; None if only a run can show it."""
    doubtful: bool
    cause: str
    """Suspects with one cause share a finding."""
    is_partial: bool = False
    fix: Fix | None = None


def suspect_of(subject: Subject, loss: Loss, added: Collection[str]) -> SuspectedLoss:
    """`added` has the fields that the change gives the class."""
    rebuild, field = loss.rebuild, loss.field
    cls, call, name = rebuild.cls, rebuild.call, rebuild.method.name
    method, is_function = rebuild.method, rebuild.method.kind == "function"
    place = (call.lineno, call.end_lineno or call.lineno)
    operation = RebuildingCall(
        name, rebuild.owner.path, (method.line, method.end_line), place, tuple(rebuild.flow.operands), is_function
    )
    related = [Related(field.path, field.line, f"the constructor stores `{field.name}`")]
    detail = {
        "explicit-none": "It passes None to the constructor",
        "omitted": "It leaves that argument out of the constructor call",
        "wrong-class": "It builds a base class, which has no such field",
    }[loss.kind]
    detail = f"`{field.set_by}` sets it, and the new object starts without" if field.set_by else detail
    if (keeper := loss.keeper) is not None:
        who = "another branch" if keeper.method is rebuild.method else f"`{keeper.method.name}`"
        detail += f", while {who} passes it on"
        related.append(Related(keeper.owner.path, keeper.call.lineno, f"{who} passes `{field.name}` on"))
    fix = None
    if rebuild.owner is not cls:
        place = (field.line, field.line) if field.path == cls.path else (cls.node.lineno, cls.node.lineno)
        related = [Related(rebuild.owner.path, call.lineno, f"the inherited `{name}` builds the new object here")]
    elif loss.kind == "explicit-none" and not rebuild.flow.operands:
        passed = f"{field.name}={rebuild.flow.receiver}.{min(field.attributes)}"
        fix = subject.file.replacing(*place, f"{field.name}=None", passed, safe=False)
    return SuspectedLoss(
        KeepsField(subject.target(cls.definition), operation, _described(cls, field)),
        field.name,
        loss.kind,
        f"`{name}`" if is_function else f"`{cls.node.name}.{name}`",
        cls.path,
        *place,
        subject.symbol(rebuild.method) if is_function else f"{subject.symbol(cls.definition)}.{name}",
        detail,
        tuple(related),
        None if field.set_by else "note" if loss.doubtful or loss.needs_proof else "warning",
        loss.doubtful,
        f"field {field.name}" if field.name in added or rebuild.owner is not cls else f"method {name}",
        loss.is_partial,
        fix,
    )


def suspects_on(subject: Subject, cls: Class, trip: Trip, added: Collection[str]) -> list[SuspectedLoss]:
    place = trip.hook if trip.path == cls.path else cls.definition
    line = place.node.lineno
    hook = Related(trip.path, trip.hook.node.lineno, f"`{trip.hook.qualname}` takes the object apart")
    cases: list[tuple[str, StoredField | None, tuple[Related, ...]]] = [
        (
            field.name,
            _described(cls, field),
            (Related(field.path, field.line, f"the constructor stores `{field.name}`"),),
        )
        for field in trip.fields
    ]
    cases += [(ADDED_ATTRIBUTES, None, ())] if trip.like_pickle else []
    return [
        SuspectedLoss(
            KeepsField(subject.target(cls.definition), RoundTrip(trip.kind, trip.tree_module), described),
            name,
            trip.kind,
            f"a {trip.kind} round trip of `{cls.node.name}`",
            cls.path,
            line,
            line,
            subject.symbol(place),
            "" if described else "Pickling keeps them",
            related if place is trip.hook else (hook, *related),
            None,
            is_listed(cls.project, "minor-parameters", name),
            f"field {name}" if name in added else trip.kind,
        )
        for name, described, related in cases
    ]


def _described(cls: Class, field: Field) -> StoredField:
    return StoredField(field.name, tuple(sorted(field.attributes)), tuple(cls.readers(field)[:4]), field.set_by)


_Judged = tuple[SuspectedLoss, Evidence | None, Severity]


def judge(suspects: Sequence[SuspectedLoss]) -> Probe:
    alike: dict[tuple[str, int, Verdict, str | None], list[SuspectedLoss]] = defaultdict(list)
    causes: dict[str, list[_Judged]] = defaultdict(list)
    for suspect in suspects:
        match (yield from suspect.request):
            case Refuted(evidence):
                alike[suspect.operation, suspect.line, "refuted", None].append(suspect)
                causes[suspect.cause].append((suspect, evidence, "note" if suspect.doubtful else evidence.severity))
            case Undecided(reason):
                alike[suspect.operation, suspect.line, "undecided", str(reason)].append(suspect)
                if suspect.unproven:
                    causes[suspect.cause].append((suspect, None, suspect.unproven))
            case _:
                alike[suspect.operation, suspect.line, "held", None].append(suspect)
    claims = [
        Claim(
            check=CHECK,
            path=group[0].path,
            line=line,
            symbol=group[0].symbol,
            text=_claim(group),
            verdict=verdict,
            reason=reason,
            devices=() if verdict == "undecided" else ("cpu",),
        )
        for (_, line, verdict, reason), group in alike.items()
    ]
    return [*claims, *map(_finding, causes.values())]


def _claim(suspects: Sequence[SuspectedLoss]) -> str:
    """One statement for each field, so that base is seen to have the fault if it loses more."""
    owner = f"{suspects[0].operation} " if suspects[0].unproven is None else ""
    return "; ".join(sorted({f"{owner}keeps {suspect.field}" for suspect in suspects}))


def _strength(judged: _Judged) -> tuple[int, bool, bool, bool]:
    suspect, evidence, severity = judged
    return SEVERITY_RANK[severity], evidence is not None, suspect.unproven is not None, not suspect.is_partial


def _finding(judged: list[_Judged]) -> Finding:
    """It stands where the evidence is strongest, and lists the rest."""
    first, evidence, severity = max(judged, key=_strength)
    suspects = [first, *(suspect for suspect, _, _ in judged if suspect is not first)]
    operations = list(dict.fromkeys(suspect.operation for suspect in suspects))
    fields = dict.fromkeys(each.field if each.field == ADDED_ATTRIBUTES else f"`{each.field}`" for each in suspects)
    message = f"{listed(operations, 20)} {'lose' if operations[1:] else 'loses'} {listed(list(fields))}."
    message = message[0].upper() + message[1:]
    if first.detail and len(suspects) == 1:
        message += f" {first.detail}."
    if evidence:
        message += f" {evidence.message}"
    others = [
        Related(suspect.path, suspect.line, f"{suspect.operation} also loses `{suspect.field}`")
        for suspect in suspects
        if suspect.line != first.line
    ]
    return Finding(
        check=CHECK,
        kind=first.kind,
        severity=severity,
        path=first.path,
        line=first.line,
        end_line=first.end_line,
        symbol=first.symbol,
        message=message,
        claim=_claim(suspects),
        highlight=f"{first.field}=None" if first.kind == "explicit-none" else "",
        observed=evidence.observed if evidence else (),
        repro=evidence.repro if evidence else None,
        raises=evidence.raises if evidence else "",
        related=tuple(dict.fromkeys([*others, *(place for suspect in suspects for place in suspect.related)])),
        fix=first.fix,
    )
