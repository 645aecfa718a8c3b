"""Gives the verdict on whether a callable does on CUDA what it does on the CPU."""

from __future__ import annotations

import contextlib
import importlib
import inspect
import re
from dataclasses import replace

from reviewbot.protocol.devices import CompareDevices
from reviewbot.protocol.reasons.calling import Calling, Comparing, NotApplicable
from reviewbot.protocol.reasons.devices import Placing
from reviewbot.protocol.request import Target, Undecided
from reviewbot.protocol.verdicts import Evidence, Held, Refuted
from reviewbot.worker.inputs.api import Api
from reviewbot.worker.inputs.callee import Callee
from reviewbot.worker.inputs.case import Case
from reviewbot.worker.inputs.exploration import Exploration
from reviewbot.worker.inputs.explore import explored, has_leads
from reviewbot.worker.oracle.judge import Oracle
from reviewbot.worker.oracle.tally import Tally
from reviewbot.worker.oracle.trial import Failure
from reviewbot.worker.session import CannotDecide, Session
from reviewbot.worker.tasks import serves
from reviewbot.worker.tasks.devices import placement
from reviewbot.worker.tasks.devices.cases import movable_cases, on_cpu, on_gpu
from reviewbot.worker.tasks.devices.numerics import HALVES, DeviceRule, in_half_precision

_CASES_IN_HALF = 4
_FAULT = re.compile(r"device-side assert|illegal (?:memory|instruction)|misaligned address|launch failure")
_CAVEAT = re.compile(r"differ|\bonly\b|non-?determin|ignored|not support|undefined|unspecified|assume")
_LIMIT = re.compile(
    r"(?i)not (?:\w+ ){0,2}(?:implemented|support)|unsupported|only|\bcpu\b|could not run|out of memory|no kernel"
    r"|driver|nvrtc|compil|reviewbot"
)


def _prepare(session: Session, request: CompareDevices) -> None:
    try:
        importlib.import_module("torch")
    except ImportError:
        raise CannotDecide(Calling.NOT_INSTALLED(package="torch")) from None
    session.devices  # noqa: B018
    _exploration(session, request.target)


def _exploration(session: Session, target: Target) -> Exploration | None:
    return explored(session, target) if has_leads(target) else None


@serves(CompareDevices, _prepare)
def compare_devices(session: Session, request: CompareDevices) -> Held | Refuted | Undecided:
    if session.bench(request.target).reach.kernels:
        return Undecided(NotApplicable.NO_CASE())
    callees = Callee.in_each_library(session, request.target)
    if not (callee := next((each for each in callees if each.library.accelerated), None)):
        return Undecided(Placing.NO_INPUT())
    cases = movable_cases(callee, _exploration(session, request.target))
    if gpu := next((device for device in session.devices if device != "cpu"), None):
        return _with_gpu(callee.api, cases, gpu)
    return placement.without_gpu(cases)


def _with_gpu(api: Api, cases: list[Case], gpu: str) -> Held | Refuted | Undecided:
    source = ""
    with contextlib.suppress(OSError, TypeError):
        source = inspect.getsource(api.value).rpartition('"""')[2]
    oracle = Oracle(on_cpu, on_gpu, DeviceRule(), [api.name, *re.findall(r"\.(\w+)\(", source)])
    devices, uncompared = ("cpu", gpu), []
    for dtype in ("float32", *HALVES):
        tally, is_half = Tally(), dtype in HALVES
        for case in in_half_precision(cases)[-_CASES_IN_HALF:] if is_half else cases:
            tally.add(comparison := oracle.compare(replace(case, device=gpu, dtype=dtype)))
            if comparison.right.failure and _FAULT.search(comparison.right.failure.message):
                fault = oracle.rule.explain(comparison)  # It cannot be shrunk, since every later call fails too.
                fault = replace(fault, kind="cuda-fault", severity="note" if is_half else "error")
                return Refuted(fault, devices, (gpu,))
            if not is_half and comparison.programs and (misplaced := placement.on_real_gpu(comparison)):
                return misplaced
        if evidence := _fault_in(tally, oracle):
            if is_half:
                return Held(devices, f"except in {dtype}", replace(evidence, severity="note"))
            is_documented = _documents_a_difference(api.doc)
            return Undecided(Placing.DOCUMENTED()) if is_documented else Refuted(evidence, devices, (gpu,))
        if not is_half and (tally.differences or not tally.agreed):
            reasons = [*tally.unclear, *(Placing.RAISES(failure=each.failure) for each in tally.right_failures)]
            return Undecided(Placing.ONE_INPUT() if tally.differences else next(iter(reasons), Comparing.TOO_FEW()))
        uncompared += [dtype] * (not tally.agreed)
    return Held(devices, f"not compared in {' or '.join(uncompared)}" if uncompared else None)


def _fault_in(tally: Tally, oracle: Oracle) -> Evidence | None:
    """One input can sit on a tie or a step, so it takes two."""
    if tally.worst and tally.differences > 1:
        evidence = oracle.evidence(tally.worst)
        return evidence if tally.differences >= len(tally.agreed) else replace(evidence, severity="warning")
    raised = [each for each in tally.right_failures if each.failure and _is_unforeseen(each.failure)]
    if len(raised) > 1:
        evidence = oracle.evidence(raised[0])
        # The CPU often lets through odd arguments that the GPU checks.
        return replace(evidence, severity="note") if tally.both_ran else evidence
    return None


def _is_unforeseen(failure: Failure) -> bool:
    is_known = _LIMIT.search(failure.message) or placement.MIXED.search(failure.message)
    return not (failure.raised_in or failure.in_setup or is_known)


def _documents_a_difference(doc: str) -> bool:
    sentences = re.split(r"\.\s", doc.lower())
    return any(re.search(r"cuda|gpu|devices", sentence) and _CAVEAT.search(sentence) for sentence in sentences)
