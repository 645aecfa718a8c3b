"""A changed function behaves differently than it did on base.

Every function whose code the change alters is called on both revisions, with the calls that the project's examples,
tests and callers make and with variations of them. Results, exceptions, gradients, changes to the arguments and
checkpoint keys are compared. A crash on a call that worked is an error. Any other difference is an error if the change
says that it keeps behaviour, as "refactor" or "speed up" in its title does, and otherwise a note that describes it.

Before:

    import torch

    def centred(x: torch.Tensor) -> torch.Tensor:
        '''Takes the mean from each row. `x` has shape ``(N, D)``.'''
        return torch.stack([row - row.mean() for row in x])

Bad:

    import torch

    def centred(x: torch.Tensor) -> torch.Tensor:
        '''Takes the mean from each row. `x` has shape ``(N, D)``.'''
        return x - x.mean()

Good:

    import torch

    def centred(x: torch.Tensor) -> torch.Tensor:
        '''Takes the mean from each row. `x` has shape ``(N, D)``.'''
        return x - x.mean(dim=1, keepdim=True)
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from reviewbot.analysis.kernels import launched_in
from reviewbot.experiment import Probe
from reviewbot.finding import Claim, Finding
from reviewbot.protocol.comparisons import Call, Compare, SameBehaviour
from reviewbot.protocol.reasons.calling import Calling, Comparing
from reviewbot.protocol.reasons.kernels import Launching
from reviewbot.protocol.request import Asking, Place, Target, Undecided
from reviewbot.protocol.scripts import Ended, RunScript
from reviewbot.protocol.verdicts import Decided, Evidence, Held, Refuted
from reviewbot.source.python import Definition
from reviewbot.subject import Edit, Result, Subject
from reviewbot.text.intent import Promise
from reviewbot.text.paths import is_library_code, is_test_file
from reviewbot.text.wording import listed_code

NAME = "regression"
CHANGES_ONLY = True
_CLAIM = "it behaves as it did on base"


def check_file(subject: Subject) -> Iterator[Result]:
    for definition, edit in subject.edited() if not is_test_file(subject.path) else ():
        if edit.before and is_library_code(subject.path) and not definition.is_entry_point:
            yield _compare(subject, definition, edit, edit.before)
        elif edit.before:
            yield subject.claim(NAME, definition, _CLAIM).undecided(Calling.NOT_LIBRARY_CODE())


def _compare(subject: Subject, definition: Definition, edit: Edit, before: Target) -> Probe:
    claim, now = subject.claim(NAME, definition, _CLAIM), subject.target(definition)
    promise = subject.options["promise"]
    on_head = Compare(
        now,
        SameBehaviour(bool(promise), edit.lost_parameters),
        Call(revision="base"),
        Call(revision="head"),
        counterpart=before,
    )
    on_base = replace(on_head, target=before, counterpart=now, revision="base")
    # The revision that is asked finds the cases. Only base can show a call that head no longer takes.
    first, second = (on_base, on_head) if edit.lost_parameters else (on_head, on_base)
    verdict = yield from first
    if isinstance(verdict, Undecided) and verdict.reason.why in (
        Calling.NO_CALL,
        Calling.CHANGE_NOT_REACHED,
        Comparing.OTHER_SIGNATURE,
    ):
        other = yield from second
        verdict = verdict if isinstance(other, Undecided) else other
    verdict = yield from _if_it_passes_on_base(verdict, before)
    if isinstance(verdict, Refuted):
        remark = f"{verdict.evidence.message}, {verdict.remark}"
        verdict = replace(verdict, remark=remark, evidence=_against(promise, verdict.evidence, edit))
    if not edit.through:
        return list(replace(claim, suspects=edit.lines.ranges).settle(verdict))
    return list(_with_its_kernels(subject, definition, edit, verdict))


def _against(promise: Promise | None, evidence: Evidence, edit: Edit) -> Evidence:
    if not promise or evidence.severity == "note" or evidence.kind == "exception":
        return evidence
    if evidence.kind == "signature" and any(map(promise.names, edit.lost_parameters)):
        return replace(evidence, severity="note")  # The title announces that it goes.
    return replace(evidence, message=f"{evidence.message}; {promise}")


def _with_its_kernels(
    subject: Subject, op: Definition, edit: Edit, verdict: Decided | Undecided
) -> Iterator[Finding | Claim]:
    """An op may choose among its kernels, and says nothing of one that no call chose."""
    module = subject.project.python(subject.path)
    kernels = [found for each in edit.through if (found := module.find(each.qualname)) and module.is_kernel(found)]
    idle = launched_in(module).difference(verdict.launched) if isinstance(verdict, Held) else set()
    idle &= {kernel.name for kernel in kernels}
    unseen = Undecided(Launching.NOT_LAUNCHED(kernels=listed_code(sorted(idle))))
    is_unseen = len(idle) == len(edit.through) and not subject.changed.overlaps(op.line, op.end_line)
    yield from subject.claim(NAME, op, _CLAIM).settle(unseen if is_unseen else verdict)
    for kernel in kernels:
        yield subject.claim(NAME, kernel, _CLAIM).record(unseen if kernel.name in idle else verdict)


def _if_it_passes_on_base(verdict: Decided | Undecided, before: Target) -> Asking[Decided | Undecided]:
    evidence = verdict.evidence if isinstance(verdict, Refuted) else verdict.edge if isinstance(verdict, Held) else None
    if evidence is None:
        return verdict
    ended = yield from RunScript(
        evidence.repro, revision="base", isolated=True, place=Place(before.root, before.module)
    )
    if isinstance(ended, Ended) and not ended.raised:
        return verdict
    if isinstance(verdict, Held):
        return replace(verdict, edge=None)
    return ended if isinstance(ended, Undecided) else Undecided(Comparing.PASSES_NOT_ON_BASE())
