"""Gives a case a receiver, and finds arguments that fit an object which is already built."""

from __future__ import annotations

import inspect
import itertools
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

from reviewbot.protocol.request import TOKENS
from reviewbot.text.signatures import Parameter
from reviewbot.worker.inputs import props
from reviewbot.worker.inputs.api import Api, is_private
from reviewbot.worker.inputs.calls import Inputs, Invocation, pinned
from reviewbot.worker.inputs.case import Case, Standing
from reviewbot.worker.inputs.configs import IMAGE_SIZE
from reviewbot.worker.inputs.hints import Hint, literal_or_none
from reviewbot.worker.inputs.sampler import Sampler
from reviewbot.worker.inputs.values import Array, Literal, Sample, in_default_float
from reviewbot.worker.libraries import Shape, is_module, is_module_class, is_optimizer_class

TRAINING = "training"
_MOST_WIDTHS = 4
_TRIED_IN_FULL = 8


def with_receiver(inputs: Inputs, sample: Sample, owner: type, training: bool | None) -> None:
    """What the call gives becomes the object on which later calls are made. Until there is one, it is the result."""
    assert inputs.call and inputs.api
    name = "module" if is_module_class(owner) else "instance"
    name += "_" * (name in inputs.variables)
    inputs.built[name] = inputs.call
    inputs.constructors.append((inputs.api, inputs.call))
    inputs.call, inputs.owner = Invocation(name, is_property=True), owner
    if is_optimizer_class(owner):
        inputs.reading = f"{inputs.namespace.helper(props.after_three_steps)}({name})"
    if is_module_class(owner):
        mode = TRAINING + "_" * (TRAINING in inputs.variables)
        inputs.module, inputs.variables[mode] = name, Hint(("bool",))
        inputs.history.append(Invocation(f"{name}.train", (Parameter(mode),)))
        sample[mode] = Literal(str(bool(training)))


def method_of(owner: type, name: str) -> Api | None:
    if name == "__call__":
        return Api.of(owner, owner.__name__).instance_call()
    member = inspect.getattr_static(owner, name, None)
    return Api.of(getattr(owner, name), name, owner, _inherited_doc(owner, name)) if member is not None else None


def _inherited_doc(owner: type, name: str) -> str:
    return f"{inspect.getdoc(getattr(owner, name)) or ''}\n\n{inspect.getdoc(owner) or ''}"


def continued(case: Case, method: Api, works: Callable[[Case], bool], wanted: int) -> list[Case]:
    """Cases that go on to call a method of the case's object, with arguments from its signature."""
    inputs = case.inputs.copy()
    if inputs.call and not inputs.call.is_property:
        inputs.history.append(inputs.call)
    source = inputs.receiver + f".{method.name}" * (method.name != "__call__")
    inputs.call, inputs.api, inputs.reading = inputs.add_apart(method, source, method.forms[0]), method, ""
    inputs.is_internal |= is_private(method.name)
    own = {n: inputs.variables[n] for n in inputs.call.names if n in inputs.variables and n not in inputs.optional}
    start = replace(case, inputs=inputs, standing=min(case.standing, Standing.GUESSED if own else Standing.ALLOWED))
    if of_tokens := list(filter(works, _with_tokens(start))):
        return of_tokens
    if not own:
        return [start] if works(start) else []
    seed, found, attempts = inputs.namespace.session.settings.seed, list[Case](), itertools.count()
    subject = start.trial.value_of(inputs.receiver)

    def tried(sample: Sample) -> bool:
        candidate = start.having({**case.sample, **in_default_float(sample, own)})
        is_worth_it = next(attempts) < _TRIED_IN_FULL or _may_work(candidate, subject)
        found.extend([candidate] * (is_worth_it and works(candidate)))
        return bool(found) and found[-1] is candidate

    for variables, tries in _fitted(case, own, subject):
        list(Sampler(variables, (), inputs.library, seed).search(tried, wanted, tries, 1))
        if found:
            break
    return found


def takes_tokens(case: Case) -> bool:
    return bool(case.inputs.call and case.inputs.call.form[:1] and case.inputs.call.form[0].name == TOKENS)


def _with_tokens(case: Case) -> Iterator[Case]:
    """A language model declares every argument as optional, and all agree on what these are."""
    inputs = case.inputs.copy()
    if not (inputs.call and takes_tokens(case)):
        return
    variables = inputs.call.variables
    for batch, length, answer in ((2, 7, 5), (3, 11, 9)):
        arrays = {
            TOKENS: Array("torch", (batch, length), "int64", "index", bound=20),
            "attention_mask": Array("torch", (batch, length), "int64", data=(1,) * batch * length),
            f"decoder_{TOKENS}": Array("torch", (batch, answer), "int64", "index", bound=20),
        }
        given = {variables[name]: array for name, array in arrays.items() if name in variables}
        inputs.optional -= given.keys()
        yield replace(case, inputs=inputs, sample={**case.sample, **given}, standing=Standing.GUESSED)


def _may_work(case: Case, subject: object) -> bool:
    """Most guesses fail, and building their object anew takes longer than the call."""
    arrays = [f"{name} = {value.source(case.inputs.namespace.bench.device)}" for name, value in case.arguments.items()]
    trial = replace(case.trial, setup=arrays, watched=())
    return not trial.run(
        case.code, spy=lambda scope: nullcontext(scope.update({case.inputs.receiver: subject}))
    ).failure


def _fitted(case: Case, own: Mapping[str, Hint], subject: object) -> Iterator[tuple[Mapping[str, Hint], int]]:
    """The variables with the sizes that the object may demand, and then as they are."""
    arrays = [name for name, hint in own.items() if "array" in (hint.kinds or hint.guesses[:1])]
    if plural := [name for name, hint in own.items() if not (arrays or hint.kinds) and hint.guesses[:1] == ("arrays",)]:
        arrays = plural[:1]  # A layer's `inputs` are mostly one batch.
    symbols = list(
        dict.fromkeys(d for name in arrays for s in own[name].shapes for d in s if not d.isdigit() and d != "*")
    )
    numbers = [literal_or_none(value.code) for value in case.sample.values() if isinstance(value, Literal)]
    widths = list(dict.fromkeys([*widths_of(subject), *(n for n in numbers if type(n) is int and n > 1)]))[
        :_MOST_WIDTHS
    ]
    for width in widths if arrays else ():
        for symbol in sorted(symbols, key=lambda symbol: symbol.lower()[0] in "bnhwlt"):
            yield {name: _with_size(hint, symbol, width) for name, hint in own.items()}, 5
    takes_images = any(re.fullmatch(IMAGE_SIZE, name) for name in case.inputs.settings)
    images = [(2, 3, side, side) for side in (32, 48, 64, 224)] * takes_images
    for shape in dict.fromkeys([*images, *likely_shapes(subject, widths)]) if arrays else ():
        shapes = (tuple(map(str, shape)),)
        yield (
            {
                n: replace(h, kinds=("array",), shapes=shapes, insisted=True) if n == arrays[0] else h
                for n, h in own.items()
            },
            2 * len(own),
        )
    yield pinned(own, {}), 150


def _with_size(hint: Hint, symbol: str, size: int) -> Hint:
    shapes = tuple(tuple(str(size) if dim == symbol else dim for dim in shape) for shape in hint.shapes)
    return replace(hint, shapes=shapes, insisted=shapes != hint.shapes)


def widths_of(subject: Any) -> list[int]:
    """The input sizes of a module's first weights."""
    try:
        weights = [tuple(weight.shape) for weight in subject.parameters()] if is_module(subject) else []
    except RuntimeError:  # A lazy module has no sizes yet.
        return []
    sizes = (size for shape in weights[:4] for size in (shape[1:2] if shape[:1] != (1,) else shape[-1:]) + shape[:1])
    return list(dict.fromkeys(size for size in sizes if size > 1))


def likely_shapes(subject: Any, widths: list[int]) -> list[Shape]:
    convolutions = (
        [m for m in subject.modules() if hasattr(m, "in_channels") and hasattr(m, "kernel_size")][:1]
        if is_module(subject)
        else []
    )
    shapes: list[Shape] = []
    for first in convolutions:
        rank = len(first.kernel_size) if isinstance(first.kernel_size, tuple) else 2
        shapes += [(2, first.in_channels, *(8, 12, 4)[:rank]), (2, first.in_channels, *(32,) * rank)]
    for width in widths:
        shapes += [
            (2, 5, width),
            (3, width),
            (2, width, 4, 6),
            (2, 4, 6, width),
            (2, width, 8),
            (2, 16, width),
            (2, 8, 8, width),
        ]
    return list(dict.fromkeys(shapes))
