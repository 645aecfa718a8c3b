"""Adds to a request what no check should have to know: where it runs, its leads, and its counterpart on base."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

from reviewbot.analysis.callers.leads import all_leads, own_leads
from reviewbot.analysis.kernels import kernel_ops
from reviewbot.protocol.comparisons import Compare
from reviewbot.protocol.request import About, Leads, Place, Request, Revision, Target
from reviewbot.source.file import language_of
from reviewbot.source.lines import EVERY_LINE, Lines
from reviewbot.source.project import Project
from reviewbot.subject import Subject

_SECONDS_FOR_A_FUNCTION = 40
_SECONDS_FOR_NEW_WORDS = 10
_HASTES = (1, 2, 4, 8)


class Completion:
    def __init__(
        self,
        projects: Mapping[Revision, Project],
        subjects: Sequence[Subject],
        edits_elsewhere: Collection[tuple[str, str]],
        given: Sequence[str],
        budget: float,
    ) -> None:
        self._projects = projects
        self._given = tuple(given)
        self._edited = {(subject.path, edit.qualname): edit for subject in subjects for edit in subject.edits or ()}
        self._altered = {*self._edited, *edits_elsewhere}
        reworded = sum(map(_count_reworded, subjects))
        wanted = _SECONDS_FOR_A_FUNCTION * len(self._edited) + _SECONDS_FOR_NEW_WORDS * reworded
        self._haste = next((haste for haste in _HASTES if wanted <= budget * haste), _HASTES[-1])
        self._leads = cache(self._find_leads)

    def of(self, request: Request[Any], subject: Subject | None, revision: Revision) -> Request[Any]:
        """`revision` is the one that the check is looking at."""
        is_replay = revision == "base"
        request = replace(request, revision="base") if is_replay else request
        if not isinstance(request, About):
            is_python = subject and language_of(subject.path) == "python"
            return replace(
                request,
                place=request.place
                or (Place(*subject.project.module_of(subject.path)) if subject and is_python else None),
            )
        target, counterpart = request.target, request.counterpart
        if subject and target.qualname:
            edit = None if is_replay else self._edited.get((subject.path, target.qualname))
            target = replace(target, leads=self._leads(request.revision, target, subject.changed != EVERY_LINE))
            if isinstance(request, Compare) and request.revision == "head" and edit:
                counterpart = counterpart or edit.before
        elif target.leads.path:
            target = replace(target, leads=replace(target.leads, given=self._given))
        return replace(request, target=target, counterpart=counterpart, place=Place(target.root, target.module))

    def _find_leads(self, revision: Revision, target: Target, is_singled_out: bool) -> Leads:
        """Callers and tests are looked for only for kernels, and where the review is about a few definitions."""
        project = self._projects[revision].view()
        path = project.path_of(target.root, target.module)
        module = project.readable(path)
        named = (
            [d for d in module.named(target.qualname) if not any(n.endswith("etter") for n in d.decorators)]
            if module
            else []
        )
        if not (path and named):
            return Leads()
        edit = self._edited.get((path, target.qualname))
        changed = edit.lines if edit and revision == "head" else Lines()
        is_changed = any(name.partition(".")[0] == target.qualname.partition(".")[0] for _, name in self._edited)
        if (is_singled_out or kernel_ops(project, path)) and (is_changed or not self._edited):
            leads = all_leads(project, path, named[-1], changed, self._altered)
        else:
            leads = own_leads(project, path, named[-1], changed)
        tested = *(edit.tested_before if edit else ()), *leads.tested
        return replace(leads, given=self._given, tested=tested, is_singled_out=is_singled_out, haste=self._haste)


def _count_reworded(subject: Subject) -> int:
    """The functions of which only the docstring or a comment has changed. They too may be called, for their shapes."""
    if subject.edits is None or not subject.changed or language_of(subject.path) != "python":
        return 0
    module, edited = subject.project.readable(subject.path), {edit.qualname for edit in subject.edits}
    functions = (d for d in (module.definitions if module else ()) if d.kind in ("function", "method"))
    return sum(d.qualname not in edited and subject.changed.overlaps(d.line, d.end_line) for d in functions)
