"""Finds a tensor on the wrong device with fake CUDA tensors, and the line that made it."""

from __future__ import annotations

import contextlib
import inspect
import re
import sys
import textwrap
import traceback
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal

from reviewbot.protocol.comparisons import Code
from reviewbot.protocol.devices import Misplaced
from reviewbot.protocol.reasons.devices import Placing
from reviewbot.protocol.request import Undecided
from reviewbot.protocol.verdicts import Evidence, Frame
from reviewbot.worker.inputs.allowance import Allowance
from reviewbot.worker.inputs.calls import Invocation
from reviewbot.worker.inputs.case import Case
from reviewbot.worker.inputs.values import arrays_in
from reviewbot.worker.oracle.judge import Comparison
from reviewbot.worker.oracle.reproducer import script
from reviewbot.worker.oracle.trial import Failure, Scope, Trial, frames_in
from reviewbot.worker.process.guard import guarded
from reviewbot.worker.tasks.devices import pretend
from reviewbot.worker.tasks.devices.cases import device_variables, placed

MIXED = re.compile(
    r"same device|different devices|two devices|expected device|Device Propagation|to be on (?:GPU|cuda)"
    r"|Input type \(.*weight type|can't convert cuda"
)
_CPU_SECONDS = 3
_READING_OUT = ("item", "tolist", "cpu", "__float__")
_MESSAGES = {
    "mixed": "with CUDA input it raises {}, because a tensor is on the CPU",
    "numpy": "with CUDA input it raises {}, because a CUDA tensor is handed to NumPy",
    "returned": "with CUDA input it returns a tensor that it made on the CPU",
}


@dataclass(frozen=True)
class _Making:
    """Of a tensor on the CPU."""

    factory: str
    """Empty for one that was moved to the CPU, or whose making was not seen."""
    frames: tuple[Frame, ...]
    in_setup: bool
    is_from_host: bool = False
    """It packs numbers that were taken from the GPU on purpose."""


@dataclass(frozen=True)
class _Stray:
    """A tensor on the wrong device."""

    kind: Literal["mixed", "numpy", "returned"]
    making: _Making | None
    frames: tuple[Frame, ...] = ()
    """Where it fails."""

    @classmethod
    def behind(cls, failure: Failure, making: _Making | None = None) -> _Stray:
        return (
            cls("numpy", None, failure.frames) if failure.type == "TypeError" else cls("mixed", making, failure.frames)
        )

    def verdict(self, repro: str, raised: str, gpu: str | None) -> Misplaced:
        evidence = Evidence(
            kind="wrong-device",
            severity="error" if self.kind == "mixed" else "warning",
            message=_MESSAGES[self.kind].format(raised) + " (shown with fake CUDA tensors)" * (not gpu),
            repro=repro,
            raises=raised,
            device=gpu,
            frames=self.frames,
        )
        gpus = (gpu,) if gpu else ()
        return Misplaced(evidence, ("cpu", *gpus), gpus, made=self.making.frames if self.making else ())

    def ending(self, device: str) -> str:
        check = f'assert result.device.type == "{device.partition(":")[0]}", f"it is on {{result.device}}"'
        return check if self.kind == "returned" else ""


def without_gpu(cases: list[Case]) -> Misplaced | Undecided:
    outcomes, allowance = [], Allowance(_CPU_SECONDS)
    for case in cases:
        outcomes.append(found := _on_fake(case))
        if isinstance(found, _Stray) and _involves_target(case, found):
            shown = None if _is_users_duty(case, found) else _shown_without_gpu(case, found)
            return shown or Undecided(Placing.FAKE_CANNOT_TELL())
        if allowance.is_spent():
            break
    failures = [each for each in outcomes if isinstance(each, Failure)]
    if None in outcomes or not failures:
        return Undecided(Placing.FAKE_PASSES() if None in outcomes else Placing.FAKE_CANNOT_TELL())
    return Undecided(Placing.FAKE_FAILS(failure=failures[0]))


def _involves_target(case: Case, found: _Stray) -> bool:
    """A case may go through a caller, whose own faults are not this definition's."""
    leads, api = case.inputs.namespace.target.leads, case.inputs.api
    frames = [*found.frames, *(found.making.frames if found.making else ())]
    is_own = api and api.name.replace("__call__", "forward") == case.inputs.namespace.target.symbol.rpartition(".")[2]
    return bool(is_own or not leads.changed or any(map(leads.holds, frames)))


def on_real_gpu(comparison: Comparison) -> Misplaced | None:
    """The GPU decides; the fake tensors only tell where the tensor was made."""
    case, failure, gpu = comparison.case, comparison.right.failure, comparison.programs[1]
    if failure and not MIXED.search(failure.message):
        return None
    found = _on_fake(case)
    if not (isinstance(found, _Stray) and (found.kind == "returned") == (not failure)):
        found = _Stray.behind(failure) if failure else None
    if found is None or _is_users_duty(case, found) or not _involves_target(case, found):
        return None
    repro = script([("result", gpu.trial, gpu.case.code)], found.ending(case.device))
    return found.verdict(repro, failure.type if failure else "AssertionError", case.device)


def _faked(case: Case, device: str) -> Case:
    """A module keeps the weights that it draws, since torch's fake tensors cannot be read to fix them."""
    inputs = case.inputs.copy()
    if inputs.module:
        inputs.history.insert(0, Invocation(f"{inputs.module}.to", extra=(f'"{device}"',)))
        inputs.module = ""
    return placed(replace(case, inputs=inputs), device)


def _on_fake(case: Case) -> _Stray | Failure | None:
    """What is misplaced, why the fake tensors could not tell, or None."""
    torch, namespace, case = sys.modules["torch"], case.inputs.namespace, _faked(case, "cuda")
    factories = namespace.knowledge["cpu-factories"]
    tracker, seen = _Tracker(namespace.session.settings.tree, factories), Scope()
    mode = pretend.pretend_cuda(torch, factories, namespace.knowledge["cross-device-ops"])  # type: ignore[no-untyped-call]

    class Tracking(torch.overrides.TorchFunctionMode):  # type: ignore[misc, name-defined]
        def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
            return tracker.call(func, args, kwargs or {})

    @contextlib.contextmanager
    def spy(scope: Scope) -> Iterator[None]:
        tracker.in_setup = False
        yield
        seen.update(scope)

    with guarded(), mode, Tracking():
        run = Trial(namespace, case.trial.setup).run(Code("None", "\n".join(case.code.assigning("result"))), spy=spy)
    if run.failure:
        return _Stray.behind(run.failure, tracker.blamed) if MIXED.search(run.failure.message) else run.failure
    result = seen["result"]
    if isinstance(result, torch.Tensor) and result.ndim and (making := _making_of(result)) and making.factory:
        is_listing = "tensor" in making.factory and not result.is_floating_point()  # Such as sizes or lengths.
        return None if is_listing or making.in_setup or making.is_from_host else _Stray("returned", making)
    return None


def _is_users_duty(case: Case, found: _Stray) -> bool:
    """It is documented for the CPU, or it is an object that was never told where to keep its tensors."""
    inputs = case.inputs
    words = f"{inputs.api.name} {inputs.api.doc}".lower() if inputs.api else ""
    if ("cpu" in words and not re.search("gpu|cuda", words)) or (found.kind == "numpy" and "numpy" in words):
        return True
    has_tensors = arrays_in({name: value for name, value in case.sample.items() if name in inputs.settings})
    is_told = has_tensors or not set(device_variables(inputs)).isdisjoint(inputs.settings)
    is_plain_object = bool(inputs.built) and not inputs.module and not is_told
    return found.kind == "mixed" and is_plain_object and (found.making is None or found.making.in_setup)


def _shown_without_gpu(case: Case, found: _Stray) -> Misplaced | None:
    """With torch's own fake tensors where they can run it, since that makes the shorter script."""
    namespace = case.inputs.namespace
    opening = ["from torch._subclasses.fake_tensor import FakeTensorMode", ""]
    fake = "with FakeTensorMode(allow_non_fake_inputs=True):"
    ways = [
        ([*opening, f"{fake}  # No GPU is needed."], "cuda"),
        ([*opening, f'{fake}  # "meta" stands in for "cuda", so no GPU is needed.'], "meta"),
    ]
    if found.kind == "numpy" or found.making:  # An unseen tensor may be from compiled code, which the mode cannot see.
        names = [f"{' '.join(namespace.knowledge[key])!r}.split()" for key in ("cpu-factories", "cross-device-ops")]
        lines = [inspect.getsource(pretend.pretend_cuda), f"factories = {names[0]}", f"cross_device = {names[1]}"]
        ways.append(([*lines, "with pretend_cuda(torch, factories, cross_device):"], "cuda"))
    for lines, device in ways[2 * (found.kind == "numpy") :]:
        faked = _faked(case, device)
        body = "\n".join([*faked.trial.setup, *faked.code.assigning("result"), found.ending(device)])
        repro = script([("", Trial(namespace, lines), Code(textwrap.indent(body, "    ")))])
        try:
            with guarded():
                exec(compile(repro, "<reproducer>", "exec"), {})
        except Exception as error:
            if MIXED.search(str(error)) or (found.kind == "returned" and str(error) == "it is on cpu"):
                return found.verdict(repro, type(error).__name__, None)
    return None


def _tensors(value: Any) -> Iterator[Any]:
    if isinstance(value, list | tuple):
        for item in value:
            yield from _tensors(item)
    elif isinstance(value, sys.modules["torch"].Tensor):
        yield value


def _memory(tensor: Any) -> Any:
    with sys.modules["torch"]._C.DisableTorchFunction():
        return tensor.untyped_storage() if tensor.layout == sys.modules["torch"].strided else tensor


def _on_gpu(tensor: Any) -> bool:
    return getattr(_memory(tensor), "on_gpu", False)


def _making_of(tensor: Any) -> _Making | None:
    return None if _on_gpu(tensor) else getattr(_memory(tensor), "making", None)


class _Tracker:
    """Marks each CPU tensor with where it, or the one that it was computed from, was made."""

    def __init__(self, tree: str, factories: list[str]) -> None:
        self._tree = tree
        self._factories = factories
        self.in_setup = True
        self.blamed: _Making | None = None
        self._has_read_out = False

    def call(self, func: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        given = list(_tensors([args, list(kwargs.values())]))
        with sys.modules["torch"]._C.DisableTorchFunction():
            cpu = sorted((tensor for tensor in given if not _on_gpu(tensor)), key=lambda tensor: not tensor.ndim)
        self.blamed = _making_of(cpu[0]) if cpu else None
        self._has_read_out |= func.__name__ in _READING_OUT and len(cpu) < len(given)
        result = func(*args, **kwargs)
        for tensor in _tensors(result):
            if not _on_gpu(tensor) and not hasattr(_memory(tensor), "making"):
                _memory(tensor).making = self.blamed if cpu else self._here(func.__name__, kwargs)
        return result

    def _here(self, name: str, kwargs: dict[str, Any]) -> _Making:
        frames = frames_in(self._tree, list(traceback.walk_stack(inspect.currentframe()))[::-1])
        factory = name if name in self._factories and kwargs.get("device") is None else ""
        return _Making(
            factory, frames, self.in_setup, self._has_read_out and name.lower().endswith(("tensor", "numpy"))
        )
