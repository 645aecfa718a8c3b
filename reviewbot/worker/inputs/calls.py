"""Source for calling a function, method or module with whichever variables a sample has."""

from __future__ import annotations

import copy
import itertools
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

from reviewbot.protocol.comparisons import Code
from reviewbot.worker.inputs.api import RECEIVER, Api, Form
from reviewbot.worker.inputs.hints import Hint
from reviewbot.worker.inputs.namespace import Namespace
from reviewbot.worker.inputs.recording.record import ComparedWith
from reviewbot.worker.inputs.values import Literal, Sample, arrays_in
from reviewbot.worker.libraries import Library, library_of_class
from reviewbot.worker.oracle.trial import Trial


def _arguments(form: Form, given: Mapping[str, str]) -> tuple[list[str], list[str]]:
    """Required ones go by position for as long as none is left out, since readers know them that way."""
    positional, keywords, gap = list[str](), list[str](), False
    before_star = next((index for index, p in enumerate(form) if p.stars == 1 and p.name in given), 0)
    for index, parameter in enumerate(form):
        by_position = parameter.default is None or parameter.positional_only or index < before_star
        if parameter.name not in given:
            gap |= not parameter.stars
        elif parameter.stars:
            positional.append(f"*{given[parameter.name]}")
        elif by_position and not (gap or parameter.keyword_only or keywords):
            positional.append(given[parameter.name])
        else:
            keywords.append(f"{parameter.name}={given[parameter.name]}")
    return positional, keywords


@dataclass(frozen=True)
class Invocation:
    callee: str | Invocation
    """Source for the callable, or a call that gives it."""
    form: Form = ()
    extra: tuple[str, ...] = ()
    variables: Mapping[str, str] = field(default_factory=dict)
    """The variable for each parameter whose name it does not share."""
    is_property: bool = False

    @property
    def names(self) -> list[str]:
        """Its variables."""
        return [self.variables.get(parameter.name, parameter.name) for parameter in self.form]

    def source(self, present: Collection[str], written_out: Mapping[str, str] | None = None) -> str:
        """`written_out` has source that takes the place of some variables."""
        callee = self.callee if isinstance(self.callee, str) else self.callee.source(present, written_out)
        fixed = {text.partition("=")[0] for text in self.extra if re.match(r"\w+=", text)}
        given = {
            parameter.name: (written_out or {}).get(name, name)
            for parameter, name in zip(self.form, self.names, strict=True)
            if name in present and parameter.name not in fixed
        }
        positional, keywords = _arguments(self.form, given)
        extra = sorted(self.extra, key=lambda text: bool(re.match(r"\w+=", text)))
        return callee if self.is_property else f"{callee}({', '.join([*positional, *extra, *keywords])})"


class Inputs:
    """What cases have in common: their variables, the objects built from those, and the calls made."""

    def __init__(self, namespace: Namespace, library: Library) -> None:
        self.namespace = namespace
        self.library = library
        self.variables: dict[str, Hint] = {}
        self.optional: set[str] = set()
        self.built: dict[str, Invocation] = {}
        self.constructors: list[tuple[Api, Invocation]] = []
        self.has_modules = False
        """Modules are made where nothing can move them, so the default dtype and device must follow the arrays."""
        self.owner: type | None = None
        """The class of the built object."""
        self.module = ""
        """The built object whose weights are fixed by their names, and which is moved to the arrays' dtype."""
        self.history: list[Invocation] = []
        """Earlier calls on the built object."""
        self.call: Invocation | None = None
        """A claim has none, since its sides make their own."""
        self.claimed: Callable[[Sample], Code] | None = None
        """The side of a claim that stands for the definition."""
        self.api: Api | None = None
        """What `call` calls."""
        self.reading = ""
        """For a call that gives nothing: source that shows its effect."""
        self.reference: ComparedWith | None = None
        """What a test compares the call with, in terms of the variables."""
        self.is_internal = False
        """Only the project itself makes such a call, so other arguments than the recorded ones may never occur."""

    def copy(self) -> Inputs:
        other = copy.copy(self)
        vars(other).update({name: v.copy() for name, v in vars(self).items() if isinstance(v, dict | list | set)})
        return other

    def add(self, api: Api, form: Form, vary: Collection[str] | None = None, fix: Collection[str] = ()) -> Form:
        """Makes variables for the required parameters, and for the optional ones in `vary` (None: all of them).

        Those in `fix` are always passed. Returns the form without its receiver.
        """
        form = tuple(p for p in form if p.stars < 2 and not (api.owner and p.name == RECEIVER))
        self._declare(api, Invocation("", form), vary, fix)
        return form

    def add_apart(
        self,
        api: Api,
        callee: str,
        form: Form,
        vary: Collection[str] | None = None,
        fix: Collection[str] = (),
        taken: Collection[str] = (),
    ) -> Invocation:
        """The same, for a call that shares no variable with the others."""
        form = tuple(p for p in form if p.stars < 2 and not (api.owner and p.name == RECEIVER))
        names, used = {}, {*taken, *self.variables, *self.built, *self.namespace.values}
        for parameter in form:
            numbered = (f"{parameter.name}_{number}" for number in itertools.count(2))
            names[parameter.name] = next(n for n in itertools.chain([parameter.name], numbered) if n not in used)
            used.add(names[parameter.name])
        invocation = Invocation(callee, form, variables=names, is_property=api.is_property)
        self._declare(api, invocation, vary, fix)
        return invocation

    def _declare(self, api: Api, call: Invocation, vary: Collection[str] | None, fix: Collection[str]) -> None:
        for parameter, name in zip(call.form, call.names, strict=True):
            required = parameter.default is None or parameter.name in fix
            wanted = self.may_vary(parameter.name) if vary is None else parameter.name in vary
            if (required or wanted) and name not in self.variables:
                self.variables[name] = api.hint(parameter, self.namespace)
                if not required:
                    self.optional.add(name)

    def add_receiver(
        self, owner: type, name: str = RECEIVER, *, mentioned: Collection[str] = (), taken: Collection[str] = ()
    ) -> None:
        """An array, or an instance whose constructor gets its required arguments and the `mentioned` ones."""
        if library_of_class(owner):
            self.variables[name] = Hint(("array",))
            return
        constructor = Api.of(owner, owner.__name__)
        form = tuple(p for p in constructor.forms[0] if not (p.stars and len(constructor.forms[0]) > 1))
        built = self.add_apart(constructor, self.namespace.spell(owner), form, (), mentioned, [*taken, name])
        self.built[name] = built
        self.constructors.append((constructor, built))
        self.has_modules |= constructor.instance_call() is not None

    def take_receiver_whole(self) -> None:
        """In place of its constructor's arguments."""
        for name in self.built.pop(RECEIVER).names:
            self.variables.pop(name, None)
        self.constructors, self.variables[RECEIVER] = [], Hint()

    def call_of(
        self, api: Api, spelt: str, form: Form, vary: Collection[str] | None = None, fix: Collection[str] = ()
    ) -> Invocation:
        """Makes the variables for using a callable in full: a method gets a receiver, and a module is also called."""
        if api.owner:
            self.add_receiver(api.owner, mentioned=[*(vary or ()), *fix], taken=[p.name for p in form])
            return Invocation(f"{RECEIVER}.{api.name}", self.add(api, form, vary, fix), is_property=api.is_property)
        forward = api.instance_call()
        if forward is None:
            return Invocation(spelt, self.add(api, form, vary, fix))
        self.has_modules = True
        constructor = Invocation(spelt, self.add(api, tuple(p for p in form if not p.stars), vary, fix))
        return Invocation(constructor, self.add(forward, forward.forms[0], vary, fix))

    def fix(self, name: str, source: str) -> None:
        self.variables[name] = Hint(choices=(source,))
        self.optional.discard(name)

    def may_vary(self, name: str) -> bool:
        return not self.namespace.is_listed("untouched-parameters", name)

    @property
    def receiver(self) -> str:
        return next(iter(self.built), "")

    @property
    def settings(self) -> list[str]:
        """The variables from which objects are built."""
        return [name for invocation in self.built.values() for name in invocation.names]

    def written(self, invocation: Invocation, sample: Sample) -> str:
        """With plain values in place of their variables, unless a claim's code may name those."""
        plain = {name: value.code for name, value in sample.items() if isinstance(value, Literal) and self.call}
        return invocation.source(sample, plain)

    def code(self, sample: Sample) -> Code:
        if self.claimed and not self.call:
            return self.claimed(sample)
        assert self.call
        source = self.written(self.call, sample)
        return Code(self.reading, source) if self.reading else Code(source)

    def trial(
        self,
        sample: Sample,
        device: str = "cpu",
        dtype: str = "",
        earlier: Sample | None = None,
        *,
        precise: bool = False,
    ) -> Trial:
        """`earlier` has the arguments of a first round of the same calls. `precise` leaves nothing in float32."""
        device = self.namespace.bench.device if device == "cpu" else device
        dtype = "float64" if precise else dtype or next((a.dtype for a in arrays_in(sample) if a.is_float), "")
        follows = precise or (not self.call and (self.has_modules or not arrays_in(sample)))
        setup = self.library.defaults(dtype, device) if follows else []
        setup += self._assignments(earlier or sample, device, list(earlier or sample))
        for name, invocation in self.built.items():
            source = self.written(invocation, sample)
            if name == self.module:
                has_data = any(arrays_in({name: sample[name]}) for name in invocation.names if name in sample)
                source = source if has_data else self.namespace.with_fixed_weights(source)
                source += self.library.moving(dtype, device)
            setup.append(f"{name} = {source}")
        if earlier is not None and self.call:
            setup += [self.written(invocation, earlier) for invocation in [*self.history, self.call]]
            setup += [self.reading] * bool(self.reading)
            setup += self._assignments(sample, device, [name for name in sample if name not in self.settings])
        setup += [self.written(invocation, sample) for invocation in self.history]
        passed = self.call.names if self.call else sample
        watched = [name for name in passed if name in sample and arrays_in({name: sample[name]})]
        return Trial(self.namespace, setup, watched, is_guarded=self.call is not None)

    def _assignments(self, sample: Sample, device: str, names: Sequence[str]) -> list[str]:
        kept = (name for name in names if not (self.call and isinstance(sample[name], Literal)))
        return [f"{name} = {sample[name].source(device)}" for name in kept]


def pinned(variables: Mapping[str, Hint], given: Sample) -> dict[str, Hint]:
    """The variables again, with those values. One that a claim's condition fixes keeps its own."""
    fixed = {name for name, hint in variables.items() if len(hint.choices) == 1 and not hint.kinds}
    return {name: hint if name in fixed else replace(hint, given=given.get(name)) for name, hint in variables.items()}
