"""Another value for one argument that is not an array's elements: of the last call, or of the constructor."""

from __future__ import annotations

import inspect
import itertools
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from reviewbot.worker.inputs.case import Case, Standing
from reviewbot.worker.inputs.hints import Hint, literal_or_none
from reviewbot.worker.inputs.live import parameters_of
from reviewbot.worker.inputs.sampler import drawn_beside
from reviewbot.worker.inputs.values import Array, Literal, Value, with_float_dtype

_MOST_CHOICES = 8
_MOST_DRAWS = 4
_Choice = tuple[Value | None, Standing]
"""None leaves the argument out."""


def vary(case: Case) -> Iterator[Case]:
    inputs = case.inputs
    parameters = {
        name: parameter.name
        for call in [*filter(None, [inputs.call]), *inputs.history[: bool(inputs.module)], *inputs.built.values()]
        for parameter, name in zip(call.form, call.names, strict=True)
    }
    for name, parameter in parameters.items():
        if name in inputs.variables and inputs.may_vary(parameter):
            is_for_weights = inputs.module and name in inputs.settings and "dtype" in inputs.variables[name].kinds
            yield from (_in_that_dtype(each) if is_for_weights else each for each in _others(case, name, parameter))


def _in_that_dtype(case: Case) -> Case:
    """A layer that is built in a dtype wants its input in the same."""
    value = case.sample.get(case.option)
    dtype = value.code.rpartition(".")[2] if isinstance(value, Literal) else ""
    return replace(case, sample=with_float_dtype(case.sample, dtype), dtype=dtype) if "float" in dtype else case


def vary_parameter(case: Case, parameter: str, value: str = "") -> Iterator[Case]:
    """One of the reviewed definition's own. Since it is asked for by name, it may be of any kind."""
    inputs, path = case.inputs.copy(), case.inputs.namespace.target.qualname.replace("__call__", "forward").split(".")
    if inputs.constructors and [name for name in path if name != "__init__"][-1:] == [case.entry]:
        api, call = inputs.constructors[0]
    elif inputs.api and inputs.call and inputs.api.name.replace("__call__", "forward") == path[-1]:
        api, call = inputs.api, inputs.call
    else:
        return
    if any(declared.stars == 2 and declared.name == parameter for declared in api.forms[0]) and call is inputs.call:
        yield from _keywords(case)
    for declared, name in zip(call.form, call.names, strict=True):
        if declared.name == parameter:
            hint = inputs.variables.setdefault(name, api.hint(declared, inputs.namespace))
            if value:  # What a default means may depend on the other options.
                is_plain = not case.varied and inputs.optional.isdisjoint(case.sample) and name not in case.sample
                given = {"inputs": inputs, "sample": {**case.sample, name: Literal(value)}, "option": name}
                yield from [
                    case.varying(f"with `{parameter}={value}`", Standing.ALLOWED, is_visible=True, **given)
                ] * is_plain
                return
            drawn = drawn_beside(case.sample, inputs.variables, name, hint, inputs.library)
            yield from _others(replace(case, inputs=inputs), name, parameter, itertools.islice(drawn, _MOST_DRAWS))


def _keywords(case: Case) -> Iterator[Case]:
    """What `**kwargs` can carry: the flags of a function that is passed beside them."""
    assert case.inputs.call
    names = (value.code for value in case.arguments.values() if isinstance(value, Literal))
    for function in filter(inspect.isfunction, map(case.inputs.namespace.values.get, names)):
        for flag in (each for each in (parameters_of(function) or {}).values() if type(each.default) is bool):
            inputs, given = case.inputs.copy(), f"{flag.name}={not flag.default}"
            inputs.call = replace(case.inputs.call, extra=(*case.inputs.call.extra, given))
            yield case.varying(f"with `{given}`", Standing.ALLOWED, inputs=inputs)


def _others(case: Case, name: str, parameter: str, guesses: Iterable[Value] = ()) -> Iterator[Case]:
    hint = case.inputs.variables[name]
    current = case.sample.get(name) or Literal(hint.default or "")
    seen: list[Value | None] = [current, case.sample.get(name)]
    tested = (Literal(code) for each, code in case.inputs.namespace.target.leads.tested if each == parameter)
    guessed = ((each, Standing.GUESSED) for each in [*tested, *guesses])
    for value, standing in [*_choices(case, name, hint, current), *guessed]:
        if value not in seen:
            seen.append(value)
            sample = {key: each for key, each in {**case.sample, name: value}.items() if each is not None}
            yield replace(case.varying(_words(parameter, value), standing, sample=sample), option=name)


def _words(parameter: str, value: Value | None) -> str:
    if isinstance(value, Array):
        return f"with a `{parameter}` of shape {value.shape}"
    return f"without `{parameter}`" if value is None else f"with `{parameter}={value.source('cpu')[:40]}`"


def _choices(case: Case, name: str, hint: Hint, current: Value) -> Iterator[_Choice]:
    plain: Any = literal_or_none(current.code) if isinstance(current, Literal) else None
    stated = Standing.GUESSED if hint.limited and not hint.fill else Standing.ALLOWED
    is_flag = type(plain) is bool and ("bool" in hint.kinds or not hint.is_declared)  # False may stand for "none".
    if is_flag or ("bool" in hint.kinds and current == Literal("None")):
        yield from ((Literal(text), Standing.ALLOWED) for text in ("True", "False"))
    yield from ((Literal(choice), Standing.ALLOWED) for choice in hint.choices[:_MOST_CHOICES])
    yield from ((Literal(choice), Standing.GUESSED) for choice in hint.usual_choices if len(hint.choices) < 2)
    if current == Literal("None") and case.inputs.library.name == "torch":
        layers = case.inputs.namespace.knowledge["layer-parameters"].items()
        yield from ((Literal(layer), Standing.GUESSED) for pattern, layer in layers if re.fullmatch(pattern, name))
    if hint.takes_none:
        yield Literal("None"), Standing.ALLOWED
    if name in case.sample and name in case.inputs.optional and current != Literal(hint.default or ""):
        yield None, Standing.GUESSED
    if type(plain) in (int, float) and not hint.choices:
        yield from _numbers(case, hint, plain, stated)
    if type(plain) in (tuple, list) and plain and all(type(item) is int for item in plain):
        yield from _sequences(hint, plain)
    if current == Literal("None") or len(hint.kinds) > 1:
        yield from _drawn(case, name, hint, current, stated)


def _numbers(case: Case, hint: Hint, number: float, stated: Standing) -> Iterator[_Choice]:
    rank = next((len(array.shape) for array in case.arrays), 0)
    is_whole = type(number) is int and not {"float", "fraction"} & set(hint.kinds[:1])
    constants = [
        each for each in case.inputs.namespace.target.leads.constants if each > 0 and (type(each) is int) == is_whole
    ]
    if "dim" in hint.kinds and is_whole and rank:
        if -rank <= number < rank:
            yield Literal(str(number - rank if number >= 0 else number + rank)), Standing.ALLOWED
        yield from (
            (Literal(str(dim)), Standing.GUESSED) for dim in (0, 1, -1) if dim < rank and dim % rank != number % rank
        )
    elif is_whole and "size" not in hint.kinds:
        # A required count is often tied to the sizes of the arrays.
        standing = min(stated, Standing.ALLOWED if hint.default else Standing.GUESSED, Standing.GUESSED)
        others = [number + 1, *([number - 1] if number > 1 else []), *[each for each in constants if each <= 16][:1]]
        yield from ((Literal(str(other)), standing) for other in others if number >= 0)
        if "ints" in hint.kinds:
            yield Literal(str((number, number + 2))), Standing.GUESSED
    elif not is_whole and "tiny" not in hint.kinds and not 0 < abs(number) < 1e-3:
        if type(number) is int and not hint.is_declared:  # Only its name speaks for fractions.
            stated = min(stated, Standing.GUESSED)
        is_share = 0 <= number <= 1
        others = [0.25 if number != 0.25 else 0.5] if is_share else [number * 1.5]
        yield from ((Literal(str(other)), stated) for other in others)
        yield from ((Literal(str(other)), Standing.GUESSED) for other in [2.0] * (number == 1) + constants[:1])


def _sequences(hint: Hint, numbers: list[int] | tuple[int, ...]) -> Iterator[_Choice]:
    if hint.takes_any_sequence:
        yield Literal(str(list(numbers) if type(numbers) is tuple else tuple(numbers))), Standing.ALLOWED
    if len(numbers) > 1 and "dims" not in hint.kinds:
        for last in (numbers[-1] + 2, numbers[-1] * 2):
            yield Literal(str(type(numbers)([*numbers[:-1], last]))), Standing.GUESSED


def _open_sizes(case: Case, hint: Hint, shape: tuple[str, ...]) -> set[str]:
    """Those of a documented shape that no other argument names."""
    others = (case.inputs.variables[name] for name, value in case.sample.items() if isinstance(value, Array))
    known = {dim for other in others if other is not hint for each in other.shapes for dim in each}
    return {dim for dim in shape if dim not in known and not dim.isdigit() and dim != "*"}


def _has_known_sizes(case: Case, hint: Hint) -> bool:
    """Open sizes may be tied to the others in ways that the docs leave unsaid, as in ``H * W == N``."""
    return any(len(shape) == 1 or not _open_sizes(case, hint, shape) for shape in hint.shapes)


def _of_each_size(case: Case, hint: Hint, drawn: Value) -> list[Value]:
    """A vector of an open size may be as long as any axis."""
    is_open = any(len(shape) == 1 and _open_sizes(case, hint, shape) for shape in hint.shapes)
    if not (is_open and isinstance(drawn, Array) and case.arrays):
        return []
    return [replace(drawn, shape=(size,)) for size in case.arrays[0].shape[1:] + case.arrays[0].shape[:1]]


def _drawn(case: Case, name: str, hint: Hint, current: Value, stated: Standing) -> Iterator[_Choice]:
    """For an argument that was None, or for the other members of a union."""
    is_array = isinstance(current, Array)
    for kind in [kind for kind in hint.kinds if (kind in ("array", "index", "mask")) != is_array or not is_array][:3]:
        if current != Literal("None") and kind not in ("array", "float") + ("int", "ints") * is_array:
            continue
        one = replace(hint, kinds=(kind,), guesses=(), choices=(), default=None, fill=hint.fill or "positive")
        values = list(dict.fromkeys(drawn_beside(case.sample, case.inputs.variables, name, one, case.inputs.library)))
        values += _of_each_size(case, hint, values[0])
        shapes = {getattr(value, "shape", value): value for value in values}
        for value in list(shapes.values())[: _MOST_DRAWS if kind in ("array", "index", "mask") else 2]:
            is_documented = isinstance(value, Array) and _has_known_sizes(case, hint) and not hint.unmodelled
            yield (
                value,
                min(
                    stated,
                    Standing.ALLOWED if is_documented else Standing.EDGE if hint.unmodelled else Standing.GUESSED,
                ),
            )
