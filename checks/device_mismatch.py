"""An op behaves differently on the GPU than on the CPU.

Tests that run on the CPU pass, and the first user with a GPU gets an exception or other numbers. With a GPU, an op
runs on both devices in float32, float16 and bfloat16, and is judged against a float64 reference with TF32 off.
Without one, fake CUDA tensors still show a tensor that is made on the wrong device, and the claim says that CUDA was
not verified.

Bad:

    import torch

    def ramp(x: torch.Tensor) -> torch.Tensor:
        return x + torch.arange(x.shape[-1])

Good:

    import torch

    def ramp(x: torch.Tensor) -> torch.Tensor:
        return x + torch.arange(x.shape[-1], device=x.device)
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from reviewbot.analysis.kernels import kernel_ops
from reviewbot.analysis.placement import Placement, takes_tensors
from reviewbot.claim import OpenClaim
from reviewbot.experiment import Probe
from reviewbot.finding import Finding, Related
from reviewbot.protocol.devices import CompareDevices, Misplaced
from reviewbot.protocol.reasons.devices import Placing
from reviewbot.protocol.request import Undecided
from reviewbot.protocol.scripts import FindGpus, Gpus
from reviewbot.protocol.verdicts import Evidence, Frame, Refuted
from reviewbot.source.lines import EVERY_LINE
from reviewbot.source.python import Definition
from reviewbot.subject import Subject

NAME = "device-mismatch"
CLAIM = "it does on CUDA what it does on the CPU"
_NOT_LIBRARY_CODE = re.compile(r"(?:^|/)(?:(?:tests?|testing|benchmarks?|examples?|docs|scripts)/|test_|conftest\.py)")


def check_file(subject: Subject) -> Iterator[Probe]:
    if "torch" not in subject.file.text or _NOT_LIBRARY_CODE.search(subject.path):
        return
    whole, knowledge = subject.changed == EVERY_LINE, subject.project.knowledge
    placement = Placement(subject.project, subject.path, follow_imports=not whole)
    suspects, launching = [], kernel_ops(subject.project, subject.path)
    for definition in _candidates(subject):
        source = subject.file.excerpt(definition.line, definition.end_line)
        is_op = _is_op(subject, definition, source)
        if definition in launching or not (is_op or subject.edits):
            continue
        claim, request = subject.claim(NAME, definition, CLAIM), CompareDevices(subject.target(definition))
        is_self_contained = partial(_is_self_contained, "" if definition.documents else source, knowledge)
        if not definition.documents and placement.is_suspect(definition):
            suspects += [(claim, request)] if is_self_contained() and not placement.is_exempt(definition) else []
        elif is_op:
            branches = not definition.documents and any(word in source for word in knowledge["device-words"])
            listed = not (whole or definition.documents)
            yield _run_if_gpu(claim, request, is_self_contained, wanted=branches or not whole, listed=listed)
    if suspects:
        yield _run(suspects)


def _candidates(subject: Subject) -> Iterator[Definition]:
    """On a change, a helper is reached through its callers, so those need no turn of their own."""
    if subject.edits is None:
        return subject.definitions()
    edited, module = list(subject.callables()), subject.project.python(subject.path)
    # A layer's constructor is judged by the layer's calls, unless those have their own turn.
    calls = {
        each: module.find(f"{each.parent.qualname}.forward")
        for each in edited
        if each.parent and each.name == "__init__"
    }
    own = (each for each in edited if each not in calls or calls[each] not in (None, *edited))
    return itertools.chain((each for each in subject.definitions() if each.documents), own)


def _is_op(subject: Subject, definition: Definition, source: str) -> bool:
    if definition.documents:
        return definition.documents.startswith("torch.") and "Tensor" in source
    is_private = re.compile(r"(?:^|\.)_(?!_call__)").search
    return (
        not is_private(definition.qualname)
        and takes_tensors(definition, source)
        and not is_private(subject.symbol(definition))
    )


def _is_self_contained(source: str, knowledge: Mapping[str, Any]) -> bool:
    """Slow, so it is asked only of an op that would run or be listed."""
    body = source.rpartition('"""')[2]
    return not any(re.search(pattern, body) for pattern in knowledge["example-outside"])


def _run_if_gpu(
    claim: OpenClaim, request: CompareDevices, is_self_contained: Callable[[], bool], *, wanted: bool, listed: bool
) -> Probe:
    """Only real numbers could show a fault in it. Of a whole library, that is for those who name the device."""
    gpu = yield from FindGpus(reviews_torch=request.target.module.partition(".")[0] == "torch")
    runs = isinstance(gpu, Gpus) and (gpu.named or (wanted and gpu.present))
    if not ((runs or listed) and is_self_contained()):
        return []
    if runs:
        return (yield from _run([(claim, request)]))
    return [claim.record(gpu) if isinstance(gpu, Undecided) else claim.undecided(Placing.NO_GPU())]


def _run(ops: list[tuple[OpenClaim, CompareDevices]]) -> Probe:
    """Ops of one file often share a helper, and one misplaced tensor gives one finding."""
    claims, by_cause = [], dict[object, list[Finding]]()
    for claim, request in ops:
        verdict = yield from request
        if isinstance(verdict, Undecided) and not claim.settle(verdict):
            continue
        evidence = verdict.evidence if isinstance(verdict, Refuted) else getattr(verdict, "edge", None)
        made = verdict.made if isinstance(verdict, Misplaced) else ()
        if evidence and (callee := _public_callee(claim.path, made, evidence.frames)):
            verdict, evidence = Undecided(Placing.FAILS_ELSEWHERE(function=callee.function, path=callee.path)), None
        claims.append(claim.record(verdict))
        if evidence:
            cause = (made or evidence.frames)[-1:] or claim.symbol
            by_cause.setdefault(cause, []).append(_finding(claim, evidence, made))
    findings = []
    for same in by_cause.values():
        first, *others = sorted(same, key=lambda finding: len(finding.related))
        also = (Related(other.path, other.line, f"{other.symbol} fails for the same reason") for other in others)
        findings.append(replace(first, related=(*first.related, *also)))
    return [*claims, *findings]


def _public_callee(path: str, made: tuple[Frame, ...], failure: tuple[Frame, ...]) -> Frame | None:
    """A public function of another file that both makes the tensor and fails on it: the fault is that one's."""
    for first, second in zip(made or failure, failure, strict=False):
        is_public = not re.search(r"(?:^|/)_(?!_init__)", f"{first.path}/{first.function}")
        if (first.path, first.function) == (second.path, second.function) and first.path != path and is_public:
            return first
        if first != second:
            break
    return None


def _finding(claim: OpenClaim, evidence: Evidence, made: tuple[Frame, ...]) -> Finding:
    """It stands where the tensor is made, or else where that fails."""
    finding = claim.finding(replace(evidence, frames=(*evidence.frames, *made)))
    notes = [(evidence.frames, "it fails here"), (made, "the tensor is made on the CPU here")]
    places = {(frames[-1].path, frames[-1].line): note for frames, note in notes if frames}
    places.pop((finding.path, finding.line), None)
    return replace(
        finding, related=tuple(Related(*place, note) for place, note in reversed(places.items())), entry=None
    )
