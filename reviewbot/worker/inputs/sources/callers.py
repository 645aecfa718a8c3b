"""Reaches a definition through a caller that no test or example calls: by its signature, or as a model's factory."""

from __future__ import annotations

import contextlib
import inspect
import math
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from reviewbot.protocol.reasons.calling import Calling
from reviewbot.protocol.request import Target
from reviewbot.protocol.shapes import MadeBy
from reviewbot.worker.inputs.allowance import Allowance
from reviewbot.worker.inputs.case import Case
from reviewbot.worker.inputs.configs import IMAGE_SIZE
from reviewbot.worker.inputs.namespace import Namespace
from reviewbot.worker.inputs.recording.apart import attempt, recorded_apart
from reviewbot.worker.inputs.recording.record import Record
from reviewbot.worker.inputs.recording.recorder import Enough, Recorder
from reviewbot.worker.inputs.small import unfilled
from reviewbot.worker.inputs.sources.objects import likely_shapes, takes_tokens, widths_of
from reviewbot.worker.inputs.values import RANGES
from reviewbot.worker.libraries import LIBRARIES, Shape, is_module, weights_of
from reviewbot.worker.process.guard import guarded, time_limit
from reviewbot.worker.process.tracing import lines_run

_SECONDS = 60
_BUILDING_SECONDS = 10
_GUESSING_SECONDS = 6
_MOST_SHAPES = 6
_MOST_CASES = 3
_MOST_WEIGHTS = 100_000_000


def record(namespace: Namespace, caller: Target) -> Record:
    return recorded_apart(namespace, ("caller", caller.symbol), partial(_record, namespace, caller), _SECONDS)


def _record(namespace: Namespace, caller: Target) -> Record:
    # The signature's search may itself ask for the project's calls, so these import this module.
    from reviewbot.worker.inputs.callee import Callee
    from reviewbot.worker.inputs.sources import signature
    from reviewbot.worker.inputs.sources.examples import run_statements

    callee, origin = Callee.load(namespace.session, caller), f"its caller {caller.qualname}"
    is_factory = not callee.api.owner and all(p.default is not None or p.stars for p in callee.api.forms[0])
    is_class = inspect.isclass(callee.api.value)  # Its own arguments can make it small.
    weights = _weights_from(callee.api.value) if is_factory else 0
    if weights > _MOST_WEIGHTS and not is_class:
        return Record(obstacles=[Calling.TOO_LARGE(origin=origin)])
    if is_factory and not (is_class and weights > _MOST_WEIGHTS // 5):
        record, is_guessed = _through_factory(namespace, callee.api.value, origin), True
    else:
        record, allowance = Record(), Allowance(_GUESSING_SECONDS)
        cases = signature.cases(callee, allowance.works_in_time)
        is_guessed = not any(map(takes_tokens, cases))
        # It may be the change that keeps it from working.
        cases = cases or signature.cases(callee, partial(_fails_after, namespace, allowance))
        for case in sorted(cases, key=lambda case: (-case.standing, -len({s for a in case.arrays for s in a.shape})))[
            :_MOST_CASES
        ]:
            statements = [*case.inputs.namespace.prelude(), *case.trial.setup, *case.code.assigning("result")]
            are_free = all(array.fill in (*RANGES, "index", "ties") for array in case.arrays)
            record.extend(run_statements(namespace, caller, statements, origin, are_free=are_free))
    record.calls = [replace(call, is_guessed=is_guessed) for call in record.calls]
    watched = [] if is_guessed else record.watched  # A guessed input may have any rank.
    record.watched = [(watch, replace(call, made_by=MadeBy.MODEL)) for watch, call in watched]
    if not any(call.reaches for call in record.calls):
        record.obstacles.append(Calling.NOT_REACHED(caller=f"calls of {caller.qualname}"))
    return record


def _fails_after(namespace: Namespace, allowance: Allowance, case: Case) -> bool:
    """Whether the call gets through the definition, and has an accident later."""
    if allowance.is_spent():
        return False
    leads = namespace.target.leads
    with lines_run(os.path.join(namespace.session.settings.tree, leads.path), leads.span) as lines:
        failure = case.trial.run(case.code).failure
    frames = failure.frames if failure and failure.cause == "accident" else ()
    return bool(lines and frames) and not any(map(leads.holds, frames))


def _through_factory(namespace: Namespace, factory: Any, origin: str) -> Record:
    recorder, made = Recorder(namespace), list[Any]()
    record = recorder.start(origin)
    with contextlib.suppress(Enough):
        attempt(lambda: made.append(recorder.noting(factory)()), recorder, _BUILDING_SECONDS)
        for model in filter(is_module, made):
            torch, call = LIBRARIES["torch"].module, recorder.noting(model.eval())
            for shape in list(dict.fromkeys(_input_shapes(model)))[:_MOST_SHAPES]:
                failures = len(record.obstacles)
                example = recorder.noting(torch.rand)(shape) if shape else torch.ones(2, 8, dtype=torch.long)
                with torch.no_grad():
                    attempt(partial(call, example), recorder, _BUILDING_SECONDS)
                if len(record.obstacles) == failures:
                    break
                del record.obstacles[failures:]
    return record


def _weights_from(factory: Any) -> float:
    try:
        with unfilled(), guarded(), time_limit(_BUILDING_SECONDS):
            return weights_of(factory())
    except Exception as error:
        return math.inf if "DefaultCPUAllocator" in str(error) else 0


def _input_shapes(model: Any) -> Iterator[Shape]:
    """The empty shape stands for tokens."""
    settings = [each for each in vars(model).values() if isinstance(each, Mapping)] + [vars(model)]
    sizes = (value for each in settings for name, value in each.items() if re.fullmatch(IMAGE_SIZE, str(name)))
    for size in sizes:
        with contextlib.suppress(TypeError):
            dims = (size, size) if isinstance(size, int) else tuple(map(int, size))
            yield (1, *dims) if len(dims) == 3 else (1, 3, *dims)
    if any(hasattr(layer, "num_embeddings") for layer in model.modules()):
        yield ()
    shapes = likely_shapes(model, widths_of(model))
    yield from [shape for shape in shapes[:2] if shape[-1] == 32]
    yield from (*shapes[:3], (1, 3, 224, 224))
