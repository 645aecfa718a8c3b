"""Finds what a test compares a kernel's result with, and writes that call in terms of the kernel's own arguments."""

from __future__ import annotations

import contextlib
import inspect
import itertools
import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from reviewbot.worker.inputs.namespace import Namespace
from reviewbot.worker.inputs.recording.expressions import FollowedOps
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
    item: int | None = None
    recorded: int | None = None
    """For a call that launched a kernel: its place in the record."""


class References:
    def __init__(self, namespace: Namespace, lives: Lives, calls: Callable[[], list[Recording]]) -> None:
        self._namespace = namespace
        self._lives = lives
        self._calls = calls
        self._makings: dict[int, tuple[Any, _Making]] = {}
        self._compared: dict[object, tuple[str, set[int]]] = {}
        self.expressions = FollowedOps()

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
            self._makings[id(part)] = part, replace(making, item=item)
        self._makings[id(result)] = result, making
        return result

    def _compare(self, *arguments: Any, **keywords: Any) -> bool:
        """Always passes, since no kernel has run."""
        arrays = list(filter(library_of, [*arguments, *keywords.values()]))
        makings = [self._makings[id(each)][1] for each in arrays if id(each) in self._makings]
        own, other = ([each for each in makings if (each.recorded is None) == is_other] for is_other in (False, True))
        if len(own) == 1 and len(arrays) == 2 and (place := own[0].recorded) is not None:
            with contextlib.suppress(Unspeakable):
                expected = other[0] if other else next(each for each in arrays if id(each) not in self._makings)
                self._calls()[place] = self._with_reference(self._calls()[place], own[0], expected)
        return True

    def _with_reference(self, recording: Recording, own: _Making, other: Any) -> Recording:
        """The first one counts, and only for those items of its result that the test compares."""
        speller = Speller(self._namespace, self._lives)
        writer = _Writer(speller, own, self._lives.of(own.callee), len(recording.steps) - 1)
        is_call = isinstance(other, _Making)
        name, source = self._called(other, speller, writer) if is_call else ("", self._written(other, own, writer))
        first, compared = self._compared.setdefault((recording.origin, own.recorded), (source, set()))
        if source != first:
            return recording
        items = [_subscript(own.item), _subscript(other.item if is_call else None)]
        if is_call and own.item is not None and own.item == other.item:
            compared.add(own.item)
            end = next(index for index in itertools.count(min(compared)) if index not in compared)
            items = [f"[{min(compared)}:{end}]"] * 2
        reference = ComparedWith(name, source + items[1], items[0])
        prelude = tuple(dict.fromkeys([*recording.prelude, *speller.prelude()]))
        return replace(recording, reference=reference, prelude=prelude)

    def _written(self, expected: Any, own: _Making, writer: _Writer) -> str:
        """What a test expects of special values, such as all ones, need not hold for others."""
        floats = [x for _, x in _slots(own.call, 0) if library_of(x) and x.is_floating_point() and x.numel() > 1]
        is_generic = all(self._lives.is_free(x) and x.min() < x.max() for x in floats)
        source = self.expressions.source(expected, writer.operand)
        if not (is_generic and writer.uses_all_arrays and "(" in source):
            raise Unspeakable(expected)
        return source

    def _called(self, other: _Making, speller: Speller, writer: _Writer) -> tuple[str, str]:
        """The name and the source of a reference that is one call."""
        if is_module(other.callee) and (life := self._lives.of(other.callee)):
            weights = ", ".join(f"{name!r}: {writer.weight(name, w)}" for name, w in other.callee.named_parameters())
            layer = f"{speller.callee(life)}({', '.join(writer.arguments(life.made, life.callee))})"
            passed = ", ".join(writer.arguments(other.call))
            source = f"{layer}({passed})"
            if weights:
                named = ", ".join(f"{name!r}: {writer.value(value)}" for name, value in other.call.keywords.items())
                plain = "".join(f"{writer.value(value)}, " for value in other.call.arguments)
                source = f"torch.func.functional_call({layer}, {{{weights}}}, ({plain}), {{{named}}})"
            return type(other.callee).__name__, source
        source = f"{speller.value(other.callee).source('cpu')}({', '.join(writer.arguments(other.call))})"
        if getattr(other.callee, "__module__", "") not in INSTRUMENTED and not writer.uses_all_arrays:
            raise Unspeakable(other.callee)
        return getattr(other.callee, "__name__", ""), source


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

    def operand(self, value: Any) -> str:
        """A number that the test worked out from a size would not follow it, and a small size may be a dim."""
        given = [each for each in (self._passed | self._settings).items() if type(each[1]) is type(value) is float]
        if slot := next((slot for slot, own in given if own == value), ""):
            return slot
        source = self.value(value)
        is_derived = type(value) is float and 1e-3 < abs(value) < math.inf and abs(value) not in (0.5, 1, 2)
        if is_derived or (type(value) is int and value < 8 and source != str(value)):
            raise Unspeakable(value)
        return source

    def weight(self, name: str, weight: Any) -> str:
        own = dict(self._layer.named_parameters()) if self._layer is not None else {}
        same = sorted(
            (n for n, w in own.items() if _is_same(w, weight) and n not in self._used), key=lambda n: n != name
        )
        self._used.update(same[:1])
        return f"{ComparedWith.LAYER}.get_parameter({same[0]!r})" if same else self.value(weight)


def _subscript(item: int | None) -> str:
    return "" if item is None else f"[{item}]"


def _slots(call: SeenCall, step: int) -> Iterator[tuple[str, Any]]:
    for key, value in [*enumerate(call.arguments), *call.keywords.items()]:
        yield ComparedWith.slot(step, key), value


def _is_same(first: Any, second: Any) -> bool:
    torch = LIBRARIES["torch"].module
    are_alike = torch.is_tensor(first) and torch.is_tensor(second) and first.shape == second.shape
    return bool(are_alike and torch.equal(first.to(second.dtype), second))
