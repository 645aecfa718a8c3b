"""Scales a case from a real model down, so that many variations of it can be run."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from typing import Any

from reviewbot.worker.inputs.case import Case
from reviewbot.worker.inputs.configs import IMAGE_SIZE, is_wide
from reviewbot.worker.inputs.hints import literal_or_none
from reviewbot.worker.inputs.likeness import resized
from reviewbot.worker.inputs.values import Array, Literal, Sample, Value
from reviewbot.worker.libraries import depths_of, weights_of

MANY_WEIGHTS = 200_000
"""Each trial builds its model, which from here on takes longer than the call."""
_DEEP, _LARGE = 12, 24
_SMALLEST = 4
_MOST_TRIES = 24
_NUMBER = re.compile(r"(?<![\w.'\"])\d+(?![\w.'\"])")


def made_small(case: Case, runs_alike: Callable[[Case], bool], depths: Collection[int] | None = None) -> Case:
    """`depths` are the lengths of the stacks of layers in a large model, whose sizes may also be defaults."""
    full = case if depths is None else _with_default_sizes(case)
    small = made_shallow(full, runs_alike, depths or ())
    tried: set[tuple[int, int]] = set()
    while len(tried) < _MOST_TRIES and (step := next((each for each in _steps(small) if each not in tried), None)):
        tried.add(step)
        smaller = small.having({name: _scaled(value, *step) for name, value in small.sample.items()})
        small = smaller if runs_alike(smaller) else small
    return _insisting(case, {name: value for name, value in small.sample.items() if value != full.sample[name]})


def made_narrow(case: Case) -> Case | None:
    """For a module whose defaults are those of a real model, and of whose input nothing is known yet."""
    model, full = hollow_model(case), _with_default_sizes(case)
    if weights_of(model) <= MANY_WEIGHTS:
        return None
    sizes = {name: _numbers(full, name) for name in full.sample.keys() - case.sample.keys()}
    sides = {name: Literal("32") for name in sizes if re.fullmatch(IMAGE_SIZE, name)}
    wide = {name: each[0] for name, each in sizes.items() if len(each) == 1 and is_wide(each[0])}
    for by in (32, 8):
        widths = {name: Literal(str(size // by)) for name, size in wide.items()}
        if can_be_built(narrow := full.having({**full.sample, **widths, **sides})):
            small = made_shallow(narrow, can_be_built, depths_of(model))
            return _insisting(case, {name: value for name, value in small.sample.items() if value != full.sample[name]})
    return None


def can_be_built(case: Case) -> bool:
    return hollow_model(case) is not None


def hollow_model(case: Case) -> object:
    inputs = case.inputs.copy()
    inputs.module = ""
    with unfilled():
        return replace(case, inputs=inputs).trial.value_of(inputs.receiver)


def unfilled() -> AbstractContextManager[object]:
    """Weights are never filled, which is nearly all the work of building a model."""
    if "torch" not in sys.modules:
        return nullcontext()
    torch = sys.modules["torch"]

    class Unfilled(torch.overrides.TorchFunctionMode):  # type: ignore[misc, name-defined]
        def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
            first = args[0] if args else (kwargs or {}).get("tensor")
            is_in_place = re.fullmatch(r"\w*[a-z]_", getattr(func, "__name__", ""))
            return first if is_in_place and isinstance(first, torch.nn.Parameter) else func(*args, **kwargs or {})

    return Unfilled()


def kept_small(case: Case) -> Case:
    """A test builds a toy of a model whose defaults are those of a real one."""
    settings = [name for name in case.inputs.settings if case.inputs.module and name in case.inputs.optional]
    defaults = case.having({name: Literal(case.inputs.variables[name].default or "") for name in settings})
    sizes = ((name, _numbers(case, name), _numbers(defaults, name)) for name in settings)
    toys = (name for name, given, usual in sizes if given and usual and max(usual) >= max(_DEEP, 2 * max(given)))
    return _insisting(case, {name: case.sample[name] for name in toys})


def made_shallow(case: Case, runs_alike: Callable[[Case], bool], depths: Collection[int]) -> Case:
    """A setting that equals the length of a stack of layers is likely to give it."""
    fewer: Sample = {}
    for name in case.inputs.settings:
        numbers = _numbers(case, name)
        if numbers and max(numbers) > (_SMALLEST - 1 if len(numbers) == 1 else 1) and {*numbers} <= {1, *depths}:
            fewer[name] = Literal(_NUMBER.sub("2" if len(numbers) == 1 else "1", case.sample[name].source("cpu")))
    if fewer and runs_alike(shallow := case.having({**case.sample, **fewer})):
        return shallow
    for name in fewer if len(fewer) > 1 else ():
        case = shallow if runs_alike(shallow := case.having({**case.sample, name: fewer[name]})) else case
    return case


def _with_default_sizes(case: Case) -> Case:
    left_out = (name for name in case.inputs.settings if name in case.inputs.optional and name not in case.sample)
    full = case.having({**case.sample, **{n: Literal(case.inputs.variables[n].default or "") for n in left_out}})
    return case.having({name: v for name, v in full.sample.items() if name in case.sample or _numbers(full, name)})


def _numbers(case: Case, name: str) -> list[int]:
    """Those of a setting that is a whole number, or a sequence of them."""
    value = case.sample.get(name)
    plain = literal_or_none(value.code) if isinstance(value, Literal) else None
    numbers: list[Any] = list(plain) if isinstance(plain, list | tuple) else [plain]
    return numbers if all(type(number) is int for number in numbers) else []


def _insisting(case: Case, smaller: Sample) -> Case:
    """Without these arguments it would be large again."""
    inputs = case.inputs.copy()
    inputs.optional -= smaller.keys() & inputs.settings
    return replace(case, inputs=inputs, sample={**case.sample, **smaller}) if smaller else case


def _steps(case: Case) -> Iterator[tuple[int, int]]:
    """A size, and what to divide it by. The smallest go first, since the others are often their multiples."""
    plain = " ".join(value.code for value in case.sample.values() if isinstance(value, Literal))
    sizes = {*(size for array in case.arrays for size in array.shape), *map(int, _NUMBER.findall(plain))}
    for size in sorted(size for size in sizes if size >= _LARGE):
        ways = [by for by in (32, 8, 4, 7, 2, 5) if size % by == 0 and size // by >= _SMALLEST]
        yield from ((size, by) for by in sorted(ways, key=lambda by: size // by in sizes))  # Sizes should stay apart.


def _scaled(value: Value, size: int, by: int) -> Value:
    def divided(number: int) -> int:
        """A number of tokens may be a side's square."""
        return divided(number // size) * (size // by) if number and number % size == 0 else number

    if isinstance(value, Literal):
        return Literal(_NUMBER.sub(lambda found: str(divided(int(found[0]))), value.code))
    if isinstance(value, Array):
        # Drawn indices seldom reach the very end of their axis.
        bound = min(value.bound, size // by) if size // 2 < value.bound < size else divided(value.bound)
        return replace(resized(value, tuple(map(divided, value.shape))), bound=bound)
    return replace(value, items=tuple(_scaled(item, size, by) for item in value.items))
