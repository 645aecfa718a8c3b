"""Replaces what would make a test slow or hang, and shows no call that the plain code does not."""

from __future__ import annotations

import multiprocessing
import sys
from collections.abc import Callable
from typing import Any

from reviewbot.worker.inputs.recording.recorder import Recorder


class _NoPool:
    """Calls in other processes are not seen anyway."""

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        pass

    def __getattr__(self, name: str) -> Callable[..., list[Any]]:
        return lambda *arguments, **keywords: []


def replace_slow_tools(recorder: Recorder) -> None:
    """In a fork. That a test uses one is noted, since it shows what the project demands of the definition."""

    def passing_on(tool: str) -> Callable[..., Any]:
        def stand_in(function: Any = None, *arguments: Any, **keywords: Any) -> Any:
            if tool != "compile" or keywords.get("fullgraph"):
                recorder.record.uses.add(tool)
            return stand_in if function is None else function

        return stand_in

    def calling_once(func: Callable[..., Any], inputs: Any, *arguments: Any, **keywords: Any) -> bool:
        recorder.record.uses.add("gradcheck")
        recorder.noting(func)(*(inputs if isinstance(inputs, tuple | list) else [inputs]))
        return True

    for name in ("multiprocessing", "torch.multiprocessing"):
        vars(sys.modules.get(name, multiprocessing)).update(Pool=_NoPool, set_start_method=lambda *_, **__: None)
    if torch := sys.modules.get("torch"):
        vars(torch).update(compile=passing_on("compile"))
        vars(torch.jit).update(script=passing_on("script"), trace=passing_on("trace"))
        vars(torch.autograd).update(gradcheck=calling_once, gradgradcheck=calling_once)


def spare_hypothesis_its_reading() -> None:
    """It would parse every module of the project for constants to draw, which takes longer than the tests."""
    if providers := sys.modules.get("hypothesis.internal.conjecture.providers"):
        vars(providers).update(is_local_module_file=lambda path: False)


def for_a_kernel(parameter: Any) -> Any:
    """A test's parameter, with its sizes made for a GPU scaled down. Multiples of eight stay such."""
    if type(parameter) in (tuple, list):
        return type(parameter)(map(for_a_kernel, parameter))
    if type(parameter) is int and parameter > 8:
        return 3 + parameter % 5 if parameter % 8 else 8 if parameter <= 256 else 16 if parameter <= 2048 else 24
    return sys.modules["torch"].float32 if str(parameter) in ("torch.bfloat16", "torch.float16") else parameter
