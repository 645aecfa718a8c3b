"""Which fields a class's methods lose, and how sure the source alone makes that."""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from reviewbot.analysis.public.names import is_listed
from reviewbot.analysis.state.classes import Class, Field
from reviewbot.analysis.state.marks import marks_of
from reviewbot.analysis.state.rebuilds import Rebuild, rebuilds_of
from reviewbot.source.python import Definition


@dataclass(frozen=True)
class Loss:
    rebuild: Rebuild
    field: Field
    keeper: Rebuild | None
    """Another method that passes the field on."""
    doubtful: bool
    """The loss may well be meant, so it is a note even where it is confirmed."""
    needs_proof: bool
    """It is a note unless a run confirms it."""
    is_partial: bool
    """The method builds several objects, each of which is only a part."""

    @property
    def kind(self) -> str:
        blanked = self.field.name in self.rebuild.arguments
        return "wrong-class" if self.rebuild.builds_base else "explicit-none" if blanked else "omitted"


def losses_of(cls: Class, in_base: Callable[[], Class | None], *, inherited: bool) -> list[Loss]:
    """If `in_base` gives the same class before the change: only the losses that it did not have."""
    rebuilds = _versions(cls, inherited)
    lost = {rebuild: list(_lost_by(rebuild)) for rebuild in rebuilds}
    if not any(lost.values()):
        return []
    before = in_base()
    earlier = _versions(before, inherited) if before else []
    old = {(r.method.name, field.name) for r in earlier for field in _lost_by(r)}
    kept = {(r.method.name, name) for r in earlier for name in r.forwarded}
    parts: dict[Definition, list[Rebuild]] = defaultdict(list)
    keeping: dict[str, list[Rebuild]] = defaultdict(list)
    joins: dict[str, set[Definition]] = defaultdict(set)
    for rebuild in sorted(rebuilds, key=lambda r: not r.is_copy):
        parts[rebuild.method].append(rebuild)
        for name in rebuild.forwarded:
            keeping[name].append(rebuild)
        for field in lost[rebuild] if _is_join(rebuild) else ():
            joins[field.name].add(rebuild.method)
    found: dict[tuple[str, str], Loss] = {}
    for rebuild in rebuilds:
        for field in lost[rebuild]:
            key = (rebuild.method.name, field.name)
            keepers = keeping[field.name]
            is_new = before is not None and field.name not in before.fields
            was_kept = key in kept
            expected = bool(keepers) or rebuild.is_copy or is_new or was_kept
            if key in old or not (expected or _keeps_contents(rebuild) or cls.is_record):
                continue
            keeper = next((r for r in keepers if r.method is not rebuild.method), keepers[0] if keepers else None)
            doubtful = _may_be_meant(rebuild, field, parts[rebuild.method], changed=is_new or was_kept)
            # With no sign that the field belongs, a method that sets others one by one has made its choice.
            doubtful |= not expected and bool(rebuild.flow.set_attributes)
            # Where two ways to join both do without the field, the whole has no use for it.
            doubtful |= _is_join(rebuild) and len(joins[field.name]) > 1 and not (is_new or was_kept)
            needs_proof = not expected or rebuild.builds_base or rebuild.owner is not cls
            if key not in found or found[key].doubtful > doubtful:
                is_partial = len(parts[rebuild.method]) > 1
                found[key] = Loss(rebuild, field, keeper, doubtful, needs_proof, is_partial)
    return sorted(found.values(), key=lambda loss: loss.rebuild.call.lineno)


def _versions(cls: Class, inherited: bool) -> list[Rebuild]:
    return [r for r in rebuilds_of(cls, inherited=inherited) if r.is_from_own_fields]


def _lost_by(rebuild: Rebuild) -> Iterator[Field]:
    cls = rebuild.cls
    if is_listed(cls.project, "resetting-methods", rebuild.method.name):
        return
    for name, field in cls.fields.items():
        # What an ancestor's method loses of that ancestor's own fields is reported there.
        if rebuild.owner is not cls and name in rebuild.owner.fields:
            continue
        if rebuild.lacks(field) and name in cls.state and not rebuild.accounts_for(field):
            yield field
    if rebuild.is_copy and rebuild.owner is cls:
        yield from (mark for mark in marks_of(cls) if not rebuild.accounts_for(mark))


def _keeps_contents(rebuild: Rebuild) -> bool:
    """Whether the result holds what the objects held, in another arrangement."""
    rearranges = is_listed(rebuild.cls.project, "rearranging-methods", rebuild.method.name)
    return rearranges or (bool(rebuild.flow.operands) and _is_join(rebuild))


def _is_join(rebuild: Rebuild) -> bool:
    return is_listed(rebuild.cls.project, "combining-methods", rebuild.method.name)


def _may_be_meant(rebuild: Rebuild, field: Field, branches: Sequence[Rebuild], *, changed: bool) -> bool:
    project, name, flow = rebuild.cls.project, rebuild.method.name, rebuild.flow
    if is_listed(project, "minor-parameters", field.name):
        return True
    if any(field.name in branch.forwarded for branch in branches):
        # One branch keeps it, so the author knew of it; a copy has no reason to differ, except by subclass.
        tests = " ".join(map(ast.unparse, flow.conditions(rebuild.call)))
        return not rebuild.is_copy or re.search(rf"(?:type|isinstance)\({flow.receiver}\b", tests) is not None
    if rebuild.is_copy:
        return False
    if is_listed(project, "content-facts", field.name):
        return True
    if _is_join(rebuild) and is_listed(project, "naming-parameters", field.name):
        return True  # Several objects have no one name.
    if changed or _keeps_contents(rebuild):
        return False
    # An operator, a private step, or an op that brings in values of its own, makes another object.
    given = {key for key, value in rebuild.arguments.items() if not flow.is_none(value)}
    return name.startswith("_") or "other" in flow.parameters or not given <= rebuild.forwarded
