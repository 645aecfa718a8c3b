"""Small values of any annotated type: functions, containers, dtypes, devices and instances of subclasses too.

Every sequence and array has two items, so that arguments that must agree in size mostly do.
"""

from __future__ import annotations

import collections.abc
import enum
import inspect
import itertools
import random
import types
import typing
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from reviewbot.protocol.comparisons import Code
from reviewbot.text.signatures import Parameter
from reviewbot.worker.inputs import props
from reviewbot.worker.inputs.hints import hint_for
from reviewbot.worker.inputs.live import evaluated, parameters_of
from reviewbot.worker.inputs.namespace import Namespace
from reviewbot.worker.inputs.values import Array, Build, Entries, Items, Literal, Sample, Value, arrays_in
from reviewbot.worker.libraries import Library, library_of_class
from reviewbot.worker.oracle.trial import Trial

_DEEPEST = 3
_MOST_VALUES = 10
_PLAIN: dict[type, tuple[object, ...]] = {
    bool: (True, False),
    int: (2, 1, 0),
    float: (0.5, 2.0),
    str: ("a", "b"),
    bytes: (b"a",),
    slice: (slice(0, 1),),
}
_INTEGERS = ([1, 0], [1, 1], [2, 2], [2])
_BY_KIND: dict[str, tuple[object, ...]] = {
    **{kind.__name__: values for kind, values in _PLAIN.items()},
    "dim": (0, 1),
    "dims": ((1, 0), (0,)),
    "size": (2, 4),
    "shape": ((2,), (2, 2)),
    "fraction": (0.25,),
    "tiny": (0.001,),
}


class TypedValues:
    def __init__(self, namespace: Namespace, library: Library) -> None:
        self._namespace = namespace
        self._library = library
        self._instances: dict[type, list[Value]] = {}

    def samples(
        self, function: Any, most: int, always: str = "", given: Mapping[str, list[Value]] | None = None, depth: int = 0
    ) -> list[Sample]:
        """The fewest arguments first, then one optional one at a time, then mixtures.

        `always` is never left out. Nor are the parameters for which the choices are `given`.
        """
        parameters = {name: p for name, p in (parameters_of(function) or {}).items() if p.kind is not p.VAR_KEYWORD}
        needed = [
            name
            for name, p in parameters.items()
            if (p.default is p.empty and p.kind is not p.VAR_POSITIONAL) or name in (always, *(given or ()))
        ]
        optional = [name for name in parameters if name not in needed and name[0] != "_" and not depth]
        choices = {
            name: (given or {}).get(name) or self.of(parameter, function, place, depth)
            for place, (name, parameter) in enumerate(parameters.items())
            if name in (*needed, *optional)
        }
        if not all(choices[name] for name in needed):
            return []
        optional = [name for name in optional if choices[name]]
        first = {name: choices[name][0] for name in needed}
        planned = [first, *(first | {name: value} for name in needed for value in choices[name][1:])]
        planned += [first | {name: value} for name in optional for value in choices[name][:3]]
        rng = random.Random(0)
        for _ in range(most):
            names = [*needed, *rng.sample(optional, min(len(optional), rng.randint(0, 2)))]
            planned.append({name: rng.choice(choices[name]) for name in names})
        return list({tuple(sample.items()): sample for sample in planned}.values())[:most]

    def of(self, parameter: inspect.Parameter, function: Any, place: int = 0, depth: int = 0) -> list[Value]:
        """Values other than the default. A later `place` gets larger ones, which suits a lower and an upper bound."""
        default, name = parameter.default, parameter.name
        values = self._of_type(evaluated(parameter.annotation, function), place, depth)
        if values is None and type(default) in (*_PLAIN, tuple, list, dict):
            values = self._of_type(type(default), place, depth)
        if values is None and default is not parameter.empty and callable(default):
            values = [Literal("object")] if isinstance(default, type) else self._functions()
        if values is None:
            values = [*self._of_name(name), *self._arrays(place), *_literals([0.5, 2.0, 2, 1, 0, "a", [1, 0]])]
        elif name.endswith("device") and Literal("'a'") in values:
            values = self._of_name(name)
        if self._namespace.is_listed("integer-parameters", name):
            values.sort(key=_has_floats)
        if parameter.kind is parameter.VAR_POSITIONAL:
            values = [Items((value,) * count) for count in (2, 1) for value in values]
        return [value for value in dict.fromkeys(values) if value != Literal(repr(default))][:_MOST_VALUES]

    def _functions(self) -> list[Value]:
        """One that changes every number, and that can be pickled."""
        self._namespace.use_module("operator")
        return [Literal("operator.neg")]

    def _models(self) -> list[Value]:
        return [Literal(f"{self._namespace.helper(props.small_model)}()")]

    def _optimizers(self) -> list[Value]:
        return [Literal(f"torch.optim.SGD({self._namespace.helper(props.small_weights)}(), lr=0.1)")]

    def _arrays(self, place: int, library: Library | None = None) -> list[Value]:
        library = library or self._library
        self._namespace.use_library(library)
        real, matrix = library.default_float, (place + 2.0, 0.5, 0.5, place + 1.0)
        every = [((2,), real, (place + 0.25, place + 0.75)), ((2,), "int64", (1, 1)), ((2, 2), real, matrix)]
        every += [((3,), "int64", (0, 1, 2)), ((1, 1, 2, 2), real, matrix)]
        return [Array(library.name, shape, dtype, data=data, is_structured=True) for shape, dtype, data in every]

    def _of_name(self, name: str) -> list[Value]:
        if self._namespace.is_listed("function-parameters", name):
            return self._functions()
        if self._library.name == "torch" and self._namespace.is_listed("model-parameters", name):
            return self._models()
        if self._library.name == "torch" and self._namespace.is_listed("optimizer-parameters", name):
            return self._optimizers()
        if name.endswith("device"):
            return _literals(["cpu", "meta"])
        if name.endswith("dtype"):
            self._namespace.use_library(self._library)
            return [Literal(self._library.dtype_source(dtype)) for dtype in ("float64", "float32")]
        hint = hint_for(Parameter("shape" if name.endswith("shape") else name), "", "", self._namespace.knowledge)
        return _literals(value for kind in hint.kinds for value in _BY_KIND.get(kind, ()))

    def _of_type(self, kind: Any, place: int, depth: int) -> list[Value] | None:
        """None if the type says nothing; empty if no value of it can be made."""
        origin, inner = typing.get_origin(kind) or kind, typing.get_args(kind)
        if origin is typing.Literal:
            return _literals(inner)
        if origin is collections.abc.Callable:
            return self._functions()
        if origin is typing.Annotated:
            return self._of_type(inner[0], place, depth)
        if origin in (typing.Union, types.UnionType):
            parts = [self._of_type(part, place, depth) for part in inner if part is not type(None)]
            return [value for part in parts for value in part or []] or (None if None in parts else [])
        if not isinstance(origin, type) or origin in (Any, object, inspect.Parameter.empty):
            return None
        if origin in _PLAIN:
            return _literals(_PLAIN[origin])
        if origin.__module__ in ("builtins", "collections.abc") and issubclass(origin, Iterable):
            return self._containers(origin, inner, place, depth)
        if library := library_of_class(getattr(origin, "array_type", origin)):
            return self._arrays(place, library)
        if origin.__name__.endswith("Tensor") and origin.__module__ == "torch":
            return sorted(self._arrays(place), key=lambda array: _has_floats(array) != ("Float" in origin.__name__))
        if origin.__name__ in ("dtype", "Size", "device") and "." not in origin.__module__:
            values = self._of_name("shape" if origin.__name__ == "Size" else origin.__name__)[:2]
            return (
                values if origin.__name__ == "dtype" else [Build(self._namespace.spell(origin), (v,)) for v in values]
            )
        if origin.__module__.startswith("torch.") and origin.__name__ in ("Module", "Optimizer"):
            return self._models() if origin.__name__ == "Module" else self._optimizers()
        if issubclass(origin, enum.Enum):
            return [Literal(f"{self._namespace.spell(origin)}.{name}") for name in list(origin.__members__)[:3]]
        return self._instances_of(origin, depth)

    def _containers(self, origin: type, inner: tuple[Any, ...], place: int, depth: int) -> list[Value]:
        parts = [self._of_type(part, place, depth) for part in inner if part is not Ellipsis] or [None]
        values = [_literals([1, 0]) if part is None else part for part in parts]
        if not all(values):
            return [] if origin is tuple else [Literal("{}" if issubclass(origin, Mapping) else "[]")]
        if issubclass(origin, Mapping):
            key = values[0][0].source("cpu") if inner else "'a'"
            return [Entries((key,), (value,)) for value in values[-1][:2]]
        if len(values) > 1:
            return [Items(tuple(part[turn % len(part)] for part in values), as_tuple=True) for turn in range(3)]
        mixed = [(values[0] * 2)[:2]] if inner and inner[0] in tuple(_PLAIN) else []
        pairs = map(_literals, _INTEGERS) if inner[:1] == (int,) else [*mixed, *([v, v] for v in values[0][:3])]
        sequences = [Items(tuple(pair), as_tuple=origin is tuple) for pair in pairs]
        return [Build("set", (items,)) if issubclass(origin, collections.abc.Set) else items for items in sequences]

    def _instances_of(self, cls: type, depth: int) -> list[Value]:
        """Of the class, or of public subclasses. Those come first, since a class that has them is often unfinished."""
        if cls not in self._instances and depth < _DEEPEST:
            self._instances[cls] = found = list[Value]()
            every: list[type] = type.__subclasses__(cls)
            below = [sub for sub in every if sub.__module__ == cls.__module__ and sub.__name__[0] != "_"]
            for each in [*sorted(below, key=lambda sub: len(parameters_of(sub) or ()))[:2], cls]:
                found += itertools.islice(self._working_builds(each, depth), 1)
        return list(self._instances.get(cls, []))

    def _working_builds(self, cls: type, depth: int) -> Iterator[Build]:
        name, trial = self._namespace.spell(cls), Trial(self._namespace, (), is_guarded=True)
        for sample in self.samples(cls, 12, depth=depth + 1):
            build = call_with(name, cls, sample)
            if not trial.run(Code("None", build.source("cpu"))).failure:
                yield build


def call_with(callee: str, function: Any, sample: Sample) -> Build:
    """Required arguments go by position, as do all that stand before `*args`, whose value holds its items."""
    passed = [p for p in (parameters_of(function) or {}).values() if p.name in sample]
    star = next((place for place, p in enumerate(passed) if p.kind is p.VAR_POSITIONAL), -1)
    items: list[Value] = []
    keywords: list[str] = []
    for place, parameter in enumerate(passed):
        value = sample[parameter.name]
        items += value.items if place == star and isinstance(value, Items) else [value]
        is_named = parameter.default is not parameter.empty and parameter.kind is not parameter.POSITIONAL_ONLY
        if place > star and (keywords or is_named or parameter.kind is parameter.KEYWORD_ONLY):
            keywords.append(parameter.name)
    return Build(callee, tuple(items), tuple(keywords))


def _literals(values: Iterable[object]) -> list[Value]:
    return [Literal(repr(value)) for value in values]


def _has_floats(value: Value) -> bool:
    return value in _literals(_PLAIN[float]) or any(array.is_float for array in arrays_in({"": value}))
