"""Makes a case of a recording."""

from __future__ import annotations

import inspect
from collections.abc import Collection
from dataclasses import replace

from reviewbot.text.signatures import Parameter
from reviewbot.text.syntax import parsed
from reviewbot.worker.inputs.api import Api
from reviewbot.worker.inputs.calls import Inputs, Invocation
from reviewbot.worker.inputs.case import Case, Standing
from reviewbot.worker.inputs.namespace import Namespace
from reviewbot.worker.inputs.recording.record import ComparedWith, RecordedCall, Recording
from reviewbot.worker.inputs.sources.objects import method_of, with_receiver
from reviewbot.worker.inputs.values import Sample, arrays_in, map_arrays
from reviewbot.worker.libraries import LIBRARIES, Library


def case_of(recording: Recording, around: Namespace, library: Library, standing: Standing) -> Case | None:
    namespace = Namespace(around.session, around.target)
    namespace.adopt(recording.prelude)
    first, *later = recording.steps
    try:
        callee, owner = (eval(source or "None", namespace.values) for source in (recording.callee, recording.owner))
    except Exception:
        return None
    if callee is None or not all(
        namespace.may_call(step.name, None if step is first else owner, is_shown=True) for step in recording.steps
    ):
        return None
    passed = {
        str(i): v for i, v in enumerate(v for s in recording.steps for v in (*s.positional, *s.keywords.values()))
    }
    library = next((LIBRARIES[array.library] for array in arrays_in(passed)), library)
    namespace.use_library(library)
    inputs, sample = Inputs(namespace, library), Sample()
    inputs.is_internal = recording.is_internal
    inputs.api = Api.of(callee, first.name)
    inputs.call = _added(inputs, sample, inputs.api, recording.callee, first, None)
    if inspect.isclass(owner) and inputs.call and (later or inspect.isclass(callee) or recording.training is not None):
        with_receiver(inputs, sample, owner, recording.training)
    for step in later if inputs.built else ():
        method = method_of(owner, step.name)
        source = inputs.receiver + f".{step.name}" * (step.name != "__call__")
        call = _added(inputs, sample, method, source, step, None if step is later[-1] else ()) if method else None
        if call and step is not later[-1]:
            inputs.history.append(call)
        else:
            inputs.call, inputs.api, inputs.reading = call, method, ""
    if recording.reference:
        inputs.reference = _in_variables(recording.reference, recording, sample, inputs.module)
    if namespace.bench.reach.kernels:  # Half precision is a variation.
        sample = map_arrays(sample, lambda a: replace(a, dtype="float32") if "float16" in a.dtype else a)
    return Case(inputs, sample, standing, recording.origin) if inputs.call else None


def _in_variables(reference: ComparedWith, recording: Recording, sample: Sample, layer: str) -> ComparedWith | None:
    source, names = reference.source.replace(ComparedWith.LAYER, layer), {id(value): n for n, value in sample.items()}
    for index, step in enumerate(recording.steps):
        for key, value in [*enumerate(step.positional), *step.keywords.items()]:
            source = source.replace(ComparedWith.slot(index, key), names.get(id(value), "<lost>"))
    return replace(reference, source=source) if parsed(source) else None


def _added(
    inputs: Inputs, sample: Sample, api: Api, callee: str, step: RecordedCall, vary: Collection[str] | None
) -> Invocation | None:
    form = next((form for form in api.forms if step.bound(form) is not None), (Parameter("arguments", stars=1),))
    bound = step.bound(form) or {}
    known = {parameter.name for parameter in form if parameter.stars < 2}
    form = (*form, *(Parameter(name, "<default>", keyword_only=True) for name in bound if name not in known))
    wanted = [p.name for p in form if p.name in bound or (vary is None and inputs.may_vary(p.name))]
    call = inputs.add_apart(api, callee, form, wanted)
    sample |= {call.variables[name]: value for name, value in bound.items()}
    return call
