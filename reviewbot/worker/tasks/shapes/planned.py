"""Cases in which each documented array has a given shape, and whose other arguments fit those sizes."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from reviewbot.protocol.reasons.calling import Calling
from reviewbot.protocol.shapes import SizedInputs
from reviewbot.text.signatures import Parameter
from reviewbot.worker.inputs.api import Api
from reviewbot.worker.inputs.callee import Callee
from reviewbot.worker.inputs.calls import Inputs
from reviewbot.worker.inputs.case import Case
from reviewbot.worker.inputs.hints import Hint, literal_or_none
from reviewbot.worker.inputs.values import Array, Literal, Sample
from reviewbot.worker.libraries import Shape, is_module_class
from reviewbot.worker.session import CannotDecide

_MOST_GUESSES = 6
_FRESH_SIZES = (72, 64, 96, 112)
_PLAINEST = {"float": "0.5", "fraction": "0.5", "tiny": "0.5", "bool": "False"}


class Planner:
    def __init__(self, callee: Callee, api: Api) -> None:
        """`api` is the function, or the method of an object that has to be built."""
        self._inputs = inputs = Inputs(callee.namespace, callee.library)
        form, source = tuple(p for p in api.forms[0] if not p.stars), callee.spelt
        names = [parameter.name for parameter in form]
        if api.owner:
            receiver = "module" if is_module_class(api.owner) else "instance"
            receiver += "_" * (receiver in names)
            settings = [p.name for p in Api.of(api.owner, api.owner.__name__).forms[0]]
            inputs.add_receiver(api.owner, receiver, mentioned=settings, taken=names)
            is_called = api.name in ("__call__", "forward") and is_module_class(api.owner)
            source = receiver if is_called else f"{receiver}.{api.name}"
        inputs.api, inputs.owner = api, api.owner
        inputs.call = self.call = inputs.add_apart(api, source, form, names)
        calls = [*inputs.built.values(), self.call]
        self._parameters = {name: p for call in calls for p, name in zip(call.form, call.names, strict=True)}

    def cases(self, sized: SizedInputs) -> Iterator[Case]:
        """With every documented array, and then with the required ones."""
        variables = self.call.variables
        every = {variables[name]: shape for name, shape in sized.shapes.items() if name in variables}
        required = {name: shape for name, shape in every.items() if self._parameters[name].default is None}
        for shapes in [every, required] if required and required != every else [every]:
            choices = self._choices(shapes, sized.sizes)
            guesses = list(itertools.islice(itertools.product(*choices.values()), _MOST_GUESSES))
            for arrays, values in itertools.product(self._arrays(shapes), guesses):
                yield Case(self._inputs, arrays | dict(zip(choices, map(Literal, values), strict=True)))

    def resized(self, case: Case) -> Iterator[tuple[str, Case]]:
        """With 2 for each option that may change a size, and that is 1 by default."""
        for name, parameter in self._parameters.items():
            is_plain = parameter.default == "1" and name not in case.sample
            if is_plain and self._inputs.namespace.is_listed("resizing-options", parameter.name):
                inputs = case.inputs.copy()
                inputs.variables.setdefault(name, Hint(("int",)))
                yield f"{parameter.name}=2", Case(inputs, {**case.sample, name: Literal("2")})

    def reshaped(self, case: Case, shapes: Mapping[str, Shape]) -> Case:
        """`shapes` are by parameter."""
        arrays = {name: case.sample.get(variable) for name, variable in self.call.variables.items() if name in shapes}
        changed = {
            self.call.variables[n]: replace(a, shape=shapes[n]) for n, a in arrays.items() if isinstance(a, Array)
        }
        return case.having({**case.sample, **changed})

    def _arrays(self, shapes: Mapping[str, Shape]) -> Iterator[Sample]:
        """Floats; then masks and indices where the hints say so; then indices at either end, as ids or as labels."""
        library, hints = self._inputs.library, self._inputs.variables
        hinted = [next((kind for kind in hints[name].kinds if kind in ("mask", "index")), "") for name in shapes]
        dtypes = {"": library.default_float, "mask": "bool", "index": "int64"}
        options = [[""] * len(shapes), hinted, ["index", *hinted[1:]], [*hinted[:-1], "index"]]
        for kinds in dict.fromkeys(tuple(option[: len(shapes)]) for option in options):
            yield {
                name: Array(library.name, shape, dtypes[kind], "index" if kind else "unit", seed)
                for seed, ((name, shape), kind) in enumerate(zip(shapes.items(), kinds, strict=True))
            }

    def _choices(self, shapes: Mapping[str, Shape], sizes: Mapping[str, int]) -> dict[str, list[str]]:
        """For the other variables, the likeliest first."""
        first = next(iter(shapes.values()), ())
        axes = [str(size) for size in dict.fromkeys([*first[-1:], *first[1:2], *first[:1]])] or ["2"]
        fresh, guesses = itertools.cycle(_FRESH_SIZES), self._inputs.namespace.knowledge["shape-arguments"]
        choices = {}
        for name, parameter in self._parameters.items():
            if name in shapes or parameter.stars:
                continue
            hint, is_array = self._inputs.variables[name], "Tensor" in parameter.annotation
            guess = next((text for pattern, text in guesses.items() if re.fullmatch(pattern, parameter.name)), "")
            known = None if is_array or "bool" in hint.kinds else sizes.get(parameter.name.lower())
            if parameter.default is not None:
                default = literal_or_none(parameter.default)
                if type(default) is int and default > 2 and (known or guess == "axis"):  # It gives way to the input.
                    choices[name] = [str(known)] if known else [*axes, parameter.default]
            elif known:
                choices[name] = [str(known)]
            elif guess and not is_array:
                choices[name] = axes if guess == "axis" else [str(next(fresh))] if guess == "fresh" else guess.split()
            else:
                choices[name] = [_plainest(parameter, hint)]
        return choices


def _plainest(parameter: Parameter, hint: Hint) -> str:
    if (
        "ints" in hint.kinds
        and "int" not in hint.kinds
        and re.match(r"(?i)(?:\w+\.)?(?:list|seq)", parameter.annotation)
    ):
        return "[1, 2]"
    is_whole = not {"int", "ints", "size", "shape", "dim", "dims"}.isdisjoint(hint.kinds)
    known = [*(["2"] if is_whole else []), *(_PLAINEST[kind] for kind in hint.kinds if kind in _PLAINEST)]
    if parameter.annotation and (not known or "array" in hint.kinds):
        raise CannotDecide(Calling.NO_VALUE(parameter=parameter.name))
    return next(iter(known), "2")
