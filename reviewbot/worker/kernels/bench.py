"""Where one definition's calls run, and the aids that its kernels need there."""

from __future__ import annotations

import contextlib
import importlib
import math
import os
import re
import sys
import traceback
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from reviewbot.protocol.reasons.kernels import Launching
from reviewbot.protocol.verdicts import Held, Refuted
from reviewbot.worker.inputs import poison
from reviewbot.worker.kernels import aids
from reviewbot.worker.kernels.reach import Reach

Aid = tuple[Any, tuple[object, ...]]
"""A function of `aids` or `poison`, with its arguments."""

INTERPRETER = "TRITON_INTERPRET"
_MOST_PROGRAMS = 128
_WANTS_CUDA = re.compile(r"(?i)(?:must|expect|requir|only|needs?)\b.*\b(?:cuda|gpu)|\bis_cuda\b|from the 'CPU' backend")


class NotInterpreted(OSError):
    """Like any lack of this machine, it says nothing about the code."""


class Bench:
    def __init__(self, reach: Reach, gpu: str) -> None:
        self.reach = reach
        self._gpu = gpu
        self.is_interpreted = bool(reach.kernels) and os.environ.get(INTERPRETER) == "1"
        self.device = gpu if gpu and reach.kernels and not self.is_interpreted else "cpu"
        self.launches = self.programs = 0
        self.launched: set[str] = set()
        self._is_dry = False
        if reach.kernels:
            importlib.import_module("triton.runtime.interpreter")
            importlib.import_module("triton.language.extra.libdevice")
            for module in (aids, poison):
                vars(module).update({name: importlib.import_module(name) for name in ("torch", "triton")})

    def note_refusal(self, error: BaseException) -> None:
        """An op that takes only CUDA tensors gets them from now on."""
        if self._gpu and _WANTS_CUDA.search("".join(traceback.format_exception(error, limit=-1))):
            self.device = self._gpu

    @property
    def aids(self) -> tuple[Aid, ...]:
        if not self.reach.kernels:
            return ()
        emulating: list[Aid] = [(aids.as_if_on_a_gpu, ()), (aids.as_if_compiled, ())] * self.is_interpreted
        guarding = [(each, poison.POISONS[:1]) for each in (poison.poisoned_empty, aids.poisoned_margins)]
        return *emulating, (aids.autotuned_to, (0,)), *guarding

    @contextlib.contextmanager
    def running(self, chosen: tuple[Aid, ...] | None = None) -> Iterator[None]:
        with contextlib.ExitStack() as stack:
            if self.reach.kernels:
                stack.enter_context(aids.around_launches(self._launch))
            for function, arguments in () if self._is_dry else self.aids if chosen is None else chosen:
                stack.enter_context(function(*arguments))
            yield

    @contextlib.contextmanager
    def dry(self) -> Iterator[None]:
        """No kernel runs and no GPU is touched, which is enough to see the calls and their sizes."""
        if not self.reach.kernels or self._is_dry:
            yield
            return
        device, self.device = self.device, "cpu"
        try:
            with self.running(((aids.as_if_on_a_gpu, ()), (aids.autotuned_to, (0,)), (poison.poisoned_empty, (0.0,)))):
                self._is_dry = True
                yield
        finally:
            self.device, self._is_dry = device, False

    def _launch(self, plain: Any, kernel: Any, /, **arguments: Any) -> Any:
        grid = arguments["grid"]
        programs = math.prod(grid(arguments) if callable(grid) else grid)
        self.launches, self.programs = self.launches + 1, self.programs + programs
        if self._is_dry:
            return None
        sizes = (value for name, value in arguments.items() if type(value) is int and name.isupper())
        self.reach.blocks.update(size for size in sizes if size.bit_count() == 1 and 8 <= size <= 256)
        if self.is_interpreted and programs > _MOST_PROGRAMS:
            raise NotInterpreted("the launch grid is too large for Triton's interpreter")
        dtypes = " ".join(str(getattr(value, "dtype", "")) for value in arguments.values())
        if self.is_interpreted and re.search(r"bfloat16|float8", dtypes):
            raise NotInterpreted("Triton's interpreter cannot compute in bfloat16 or float8")
        with _patched_once() if self.is_interpreted else contextlib.nullcontext(), _untraced():
            result = plain(kernel, **arguments)
        self.launched.add(kernel.fn.__name__)
        return result


@contextlib.contextmanager
def _untraced() -> Iterator[None]:
    """The interpreter makes thousands of calls for a launch, and none is to the op whose lines are watched."""
    tracer = sys.gettrace()
    sys.settrace(None)
    try:
        yield
    finally:
        sys.settrace(tracer)


def _patched_once() -> contextlib.AbstractContextManager[object]:
    """The interpreter patches the language anew in each device function, which takes half of its time."""
    interpreter, done = sys.modules["triton.runtime.interpreter"], dict[int, object]()
    plain = interpreter._patch_lang

    def patch(function: Any) -> object:
        if id(function.__globals__) not in done:
            done[id(function.__globals__)] = plain(function)
        return done[id(function.__globals__)]

    return importlib.import_module("unittest.mock").patch.object(interpreter, "_patch_lang", patch)  # type: ignore[no-any-return]


def where_it_ran(answer: object, bench: Bench) -> object:
    """No verdict on a kernel may pass for one from a GPU, or the other way round."""
    if not isinstance(answer, Held | Refuted) or not (bench.is_interpreted or bench.device != "cpu"):
        return answer
    if bench.is_interpreted:
        return replace(answer, remark="; ".join(filter(None, [answer.remark, str(Launching.INTERPRETED())])))
    if isinstance(answer, Refuted):
        evidence = replace(answer.evidence, device=bench.device)
        return replace(answer, evidence=evidence, devices=(bench.device,), failed_on=(bench.device,))
    return replace(answer, devices=(bench.device,), edge=answer.edge and replace(answer.edge, device=bench.device))
