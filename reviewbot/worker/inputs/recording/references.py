"""Finds what a test compares a kernel's result with, and writes that call in terms of the kernel's own arguments."""

from __future__ import annotations

import contextlib
import inspect
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from reviewbot.worker.inputs.namespace import Namespace
from reviewbot.worker.inputs.recording.record import ComparedWith, Recording
from reviewbot.worker.inputs.recording.seen import INSTRUMENTED, Life, Lives, SeenCall, frozen
from reviewbot.worker.inputs.recording.spelling import Speller, Unspeakable
from reviewbot.worker.libraries import LIBRARIES, is_module, library_of

_COMPARES = re.compile(r"(?i)\w*(?:close|equal|assert\w*(?:match|similar|diff))\w*")
_KEEPS_VALUES = {"to", "float", "double", "cpu", "detach", "clone", "contiguous"}


@dataclass(frozen=True)
class _Making:
    """The call that gave a result."""

    callee: Any
    call: SeenCall
    item: str = ""
    recorded: int | None = None
    """For a call that launched a kernel: its place in the record."""


class References:
    def __init__(self, namespace: Namespace, lives: Lives, calls: Callable[[], list[Recording]]) -> None:
        self._namespace = namespace
        self._lives = lives
        self._calls = calls
        self._makings: dict[int, tuple[Any, _Making]] = {}

    def watching(self, function: Any, noted: Any, holder: Any, name: str) -> Any:
        """`noted` is what the recorder has made of the function."""
        if _COMPARES.fullmatch(name):
            return partial(self._compare, *[holder] * bool(library_of(holder)))
        if name in _KEEPS_VALUES and id(holder) in self._makings:
            return partial(self._pass_on, noted, self._makings[id(holder)][1])
        return noted if library_of(holder) or inspect.isclass(function) else partial(self._call, function, noted)

    def _pass_on(self, noted: Any, making: _Making, /, *arguments: Any, **keywords: Any) -> Any:
        result = noted(*arguments, **keywords)
        self._makings[id(result)] = result, making
        return result

    def _call(self, function: Any, noted: Any, /, *arguments: Any, **keywords: Any) -> Any:
        if not any(map(library_of, [*arguments, *keywords.values()])):
            return noted(*arguments, **keywords)
        call, bench, known = (
            SeenCall("", frozen(arguments), frozen(keywords)),
            self._namespace.bench,
            len(self._calls()),
        )
        launches, result = bench.launches, noted(*arguments, **keywords)
        is_own = bench.launches > launches
        if is_own and (len(self._calls()) == known or noted is function):
            return result
        callee = function.__self__ if is_module(getattr(function, "__self__", None)) else function
        making = _Making(callee, call, recorded=len(self._calls()) - 1 if is_own else None)
        for item, part in enumerate(result) if isinstance(result, tuple | list) else ():
            self._makings[id(part)] = part, replace(making, item=f"[{item}]")
        self._makings[id(result)] = result, making
        return result

    def _compare(self, *arguments: Any, **keywords: Any) -> bool:
        """Always passes, since no kernel has run."""
        makings = [self._makings[id(each)][1] for each in [*arguments, *keywords.values()] if id(each) in self._makings]
        own, other = ([each for each in makings if (each.recorded is None) == is_other] for is_other in (False, True))
        if len(own) == len(other) == 1 and own[0].recorded is not None:
            recording = self._calls()[own[0].recorded]
            with contextlib.suppress(Unspeakable):
                if not recording.reference:
                    self._calls()[own[0].recorded] = self._with_reference(recording, own[0], other[0])
        return True

    def _with_reference(self, recording: Recording, own: _Making, other: _Making) -> Recording:
        speller = Speller(self._namespace, self._lives)
        writer = _Writer(speller, own, self._lives.of(own.callee), len(recording.steps) - 1)
        if is_module(other.callee) and (life := self._lives.of(other.callee)):
            weights = ", ".join(f"{name!r}: {writer.weight(name, w)}" for name, w in other.callee.named_parameters())
            layer = f"{speller.callee(life)}({', '.join(writer.arguments(life.made, life.callee))})"
            passed = ", ".join(writer.arguments(other.call))
            source = f"{layer}({passed})"
            if weights:
                named = ", ".join(f"{name!r}: {writer.value(value)}" for name, value in other.call.keywords.items())
                plain = "".join(f"{writer.value(value)}, " for value in other.call.arguments)
                source = f"torch.func.functional_call({layer}, {{{weights}}}, ({plain}), {{{named}}})"
            name = type(other.callee).__name__
        else:
            source = f"{speller.value(other.callee).source('cpu')}({', '.join(writer.arguments(other.call))})"
            name = getattr(other.callee, "__name__", "")
            if getattr(other.callee, "__module__", "") not in INSTRUMENTED and not writer.uses_all_arrays:
                raise Unspeakable(other.callee)
        items = ("", "") if own.item == other.item else (own.item, other.item)
        reference = ComparedWith(name, source + items[1], items[0])
        return replace(recording, reference=reference, prelude=(*recording.prelude, *speller.prelude()))


class _Writer:
    """Writes each value as the argument of the kernel's call that is equal to it, so that the two vary together."""

    def __init__(self, speller: Speller, own: _Making, life: Life | None, step: int) -> None:
        self._speller = speller
        self._layer = own.callee if is_module(own.callee) else None
        self._passed = dict(_slots(own.call, step))
        self._settings = dict(_slots(life.made, 0)) if life and step else {}
        self._used: set[str] = set()

    @property
    def uses_all_arrays(self) -> bool:
        return all(slot in self._used for slot, value in self._passed.items() if library_of(value))

    def arguments(self, call: SeenCall, callee: Any = None) -> Iterator[str]:
        yield from map(self.value, call.arguments)
        yield from (f"{name}={self.value(value)}" for name, value in call.passed_keywords(callee).items())

    def value(self, value: Any) -> str:
        if library_of(value):
            slots = [slot for slot, own in (self._passed | self._settings).items() if _is_same(own, value)]
            if not (slot := next((slot for slot in slots if slot not in self._used), "".join(slots[:1]))):
                raise Unspeakable(value)
            self._used.add(slot)
            return slot
        if type(value) is int and value > 2:
            arrays = ((slot, own) for slot, own in self._passed.items() if library_of(own))
            sizes = (
                f"{slot}.shape[{i}]"
                for slot, own in arrays
                for i in range(-1, -own.ndim - 1, -1)
                if own.shape[i] == value
            )
            settings = (slot for slot, own in self._settings.items() if type(own) is int and own == value)
            if tied := next(settings, "") or next(sizes, ""):
                return tied
        return self._speller.value(value).source("cpu")

    def weight(self, name: str, weight: Any) -> str:
        own = dict(self._layer.named_parameters()) if self._layer is not None else {}
        same = sorted(
            (n for n, w in own.items() if _is_same(w, weight) and n not in self._used), key=lambda n: n != name
        )
        self._used.update(same[:1])
        return f"{ComparedWith.LAYER}.get_parameter({same[0]!r})" if same else self.value(weight)


def _slots(call: SeenCall, step: int) -> Iterator[tuple[str, Any]]:
    for key, value in [*enumerate(call.arguments), *call.keywords.items()]:
        yield ComparedWith.slot(step, key), value


def _is_same(first: Any, second: Any) -> bool:
    torch = LIBRARIES["torch"].module
    are_alike = torch.is_tensor(first) and torch.is_tensor(second) and first.shape == second.shape
    return bool(are_alike and torch.equal(first.to(second.dtype), second))
