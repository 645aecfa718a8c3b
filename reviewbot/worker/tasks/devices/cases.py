"""The cases that can be moved to a GPU, and what each becomes on a device."""

from __future__ import annotations

import inspect
import itertools
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from reviewbot.protocol.comparisons import Code
from reviewbot.protocol.reasons.devices import Placing
from reviewbot.worker.inputs.api import RECEIVER
from reviewbot.worker.inputs.callee import Callee
from reviewbot.worker.inputs.calls import Inputs, Invocation
from reviewbot.worker.inputs.case import Case, Standing
from reviewbot.worker.inputs.exploration import Exploration
from reviewbot.worker.inputs.hints import literal_or_none
from reviewbot.worker.inputs.sources.objects import method_of
from reviewbot.worker.inputs.values import Array, Build, Literal, Value, arrays_in, with_float_dtype
from reviewbot.worker.libraries import is_module, is_module_class, library_of
from reviewbot.worker.oracle.sides import Program
from reviewbot.worker.oracle.trial import Trial
from reviewbot.worker.session import CannotDecide

_MOST_CASES = 12
_MOST_FORMS = 2


def movable_cases(callee: Callee, exploration: Exploration | None) -> list[Case]:
    """The simplest first. They are found on the CPU, since a blind search on a GPU would trip its asserts."""
    api = callee.api
    if api.is_property or inspect.isclass(api.value) or inspect.isabstract(callee.namespace.holder()):
        raise CannotDecide(Placing.NOT_ON_ITS_OWN())
    cases = list(itertools.islice(filter(_is_usable, _explored(exploration)), _MOST_CASES)) if exploration else []
    if not (cases := cases or ([] if api.name[0] == "_" and api.name != "__call__" else _drawn(callee))):
        raise CannotDecide(Placing.NO_INPUT())
    return sorted(cases, key=lambda case: (not any(a.is_float for a in case.arrays), len(case.sample), case.size))


def placed(case: Case, device: str) -> Case:
    """Its arrays, its module and any `device` argument. The default device stays, or it would hide a stray tensor."""
    devices = dict.fromkeys(device_variables(case.inputs), Literal(f'torch.device("{device}")'))
    return replace(case, sample=with_float_dtype(case.sample, case.dtype or "float32") | devices, device=device)


def device_variables(inputs: Inputs) -> list[str]:
    calls = [*inputs.built.values(), *inputs.history, *filter(None, [inputs.call])]
    return [name for call in calls for p, name in zip(call.form, call.names, strict=True) if p.name == "device"]


def on_cpu(case: Case) -> Program:
    return Program.of(placed(case, "cpu"))


def on_gpu(case: Case) -> Program | None:
    """Only for input that the CPU accepts. It is not guarded, since a kernel may have to be compiled."""
    if on_cpu(case).run().failure:
        return None
    case = placed(case, case.device)
    # Kernels run late, and their faults would surface in whatever came next.
    code = Code("result", "\n".join([*case.code.assigning("result"), "torch.cuda.synchronize()"]))
    return Program(case, replace(case.trial, is_guarded=False), code)


def _explored(exploration: Exploration) -> Iterator[Case]:
    """In turns from each path through it. Only a changed definition answers for the calls of its callers."""
    is_changed = bool(exploration.callee.namespace.target.leads.changed)
    paths: dict[frozenset[int], list[Case]] = defaultdict(list)
    for tried in exploration.tried:
        case, api = tried.case, tried.case.inputs.api
        is_own = (is_changed or (api and api.value == exploration.callee.api.value)) and not case.inputs.is_internal
        is_plain = not (case.dtype or case.within or case.is_repeated) and case.inputs.library.accelerated
        if tried.is_good and is_own and is_plain and case.standing >= Standing.GUESSED:
            paths[tried.lines].append(case)
    turns = (case for turn in itertools.zip_longest(*paths.values()) for case in turn if case)
    return iter({placed(case, "cpu").key: case for case in turns}.values())


def _drawn(callee: Callee) -> list[Case]:
    owner = callee.api.owner
    if owner and is_module_class(owner) and callee.api.name == "forward":
        callee = replace(callee, api=method_of(owner, "__call__") or callee.api)
    for form in callee.api.forms[:_MOST_FORMS]:
        inputs, call = callee.call(form, always=["device"], sometimes=None)
        inputs.call = replace(call, callee=RECEIVER) if callee.api.name == "__call__" else call
        inputs.api, inputs.owner = callee.api, owner
        if is_module_class(owner):
            inputs.module, inputs.history = RECEIVER, [Invocation(f"{RECEIVER}.eval")]
        for name in device_variables(inputs):
            inputs.fix(name, '"cpu"')
        start = Case(inputs, {})
        samples = callee.samples(inputs, form, lambda s: _is_usable(start.having(s)), _MOST_CASES)  # noqa: B023
        if cases := list(map(start.having, itertools.islice(samples, _MOST_CASES))):
            return cases
    return []


def _is_usable(case: Case) -> bool:
    def is_movable(value: Value) -> bool:
        """An object that is built from no tensor may hold some that only its user could move."""
        if isinstance(value, Literal):
            if literal_or_none(value.code) is not None:
                return True
            named = Trial(case.inputs.namespace, [f"named = {value.code}"]).value_of("named")
            return not (library_of(named) or is_module(named))
        if isinstance(value, Array):
            return value.library == "torch"
        return all(map(is_movable, value.items)) and (not isinstance(value, Build) or bool(arrays_in({"": value})))

    has_tensor = any(array.shape for array in case.arrays)
    return has_tensor and all(map(is_movable, case.sample.values())) and not on_cpu(case).run().failure
