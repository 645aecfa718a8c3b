"""One way to call a definition, as source, and what speaks for its being a valid call."""

from __future__ import annotations

import enum
import math
from dataclasses import dataclass, replace
from typing import Any

from reviewbot.protocol.comparisons import Code, Variation
from reviewbot.worker.inputs.calls import Inputs, Invocation
from reviewbot.worker.inputs.values import Array, Literal, Sample, Value, arrays_in, in_double_precision, redrawn
from reviewbot.worker.oracle.trial import Trial

SIGNATURE = "its signature"


class Standing(enum.IntEnum):
    EDGE = 0
    """It may well be outside the domain."""
    UNUSUAL = 1
    """Users do pass such input, but nothing shows that this definition is meant for it."""
    GUESSED = 2
    ALLOWED = 3
    """The signature or the docs allow it."""
    SHOWN = 4
    """The project itself makes this call."""


@dataclass(frozen=True)
class Step:
    """The last change of a case."""

    standing: Standing
    variation: Variation | None = None
    is_visible: bool = False
    """The call and the shapes of its arrays show it, so it needs no words."""


@dataclass(frozen=True)
class Case:
    inputs: Inputs
    sample: Sample
    standing: Standing = Standing.GUESSED
    origin: str = SIGNATURE
    device: str = "cpu"
    dtype: str = ""
    """That of a module's weights, where it is not that of the arrays."""
    within: str = ""
    """Source for a context manager around the call."""
    is_repeated: bool = False
    """The same calls are first made on other values."""
    is_precise: bool = False
    varied: tuple[str, ...] = ()
    """How it differs from its origin, each change in words that fit after a call."""
    option: str = ""
    """The variable that was last given another value."""
    step: Step | None = None
    control: Case | None = None
    """The case from which the last change was made."""

    def varying(self, words: str, standing: Standing, *, is_visible: bool = False, **changes: Any) -> Case:
        changes["step"], standing = Step(standing, is_visible=is_visible), min(self.standing, standing)
        return replace(self, standing=standing, varied=(*self.varied, words), control=self, **changes)

    def having(self, sample: Sample) -> Case:
        return replace(self, sample=sample)

    def keeps_ties(self, sample: Sample, *, with_reference: bool = False) -> bool:
        """Whether sizes that are equal here are equal there. A kernel's wrapper seldom checks that, and reads on."""
        arrays = {name: value.shape for name, value in self.sample.items() if isinstance(value, Array) and value.shape}
        if not (arrays and self.inputs.namespace.bench.reach.kernels):
            return True
        main = max(arrays, key=lambda name: len(arrays[name]))
        old, new = arrays[main], getattr(sample.get(main), "shape", ())
        if len(old) != len(new):
            return len(self.sample) == 1
        settings = (name for name, value in self.sample.items() if set(_sizes_in(value)).isdisjoint(old))
        is_reset = any(isinstance(self.sample[n], Literal) and sample.get(n) != self.sample[n] for n in settings)
        if with_reference and self.inputs.reference and (is_reset or self.sample.keys() != sample.keys()):
            return False  # The reference has the test's own settings.
        for name, value in self.sample.items():
            sizes, others = (_sizes_in(each) for each in (value, sample.get(name, value)))
            moved = dict(zip(old, new, strict=True))  # The last of equal axes counts.
            expected = new if sizes == old else tuple(moved.get(size, size) for size in sizes)
            if not set(sizes).isdisjoint(old) and others != expected and name != main:
                return False
            if name != main and not _stays_in_step(value, sample.get(name, value), moved):
                return False
        return True

    def only_built(self) -> Case:
        """Its object is made, and is the result."""
        inputs = self.inputs.copy()
        inputs.history, inputs.reading, inputs.call = [], "", Invocation(inputs.receiver, is_property=True)
        sample = {name: value for name, value in self.sample.items() if name in inputs.settings}
        return Case(inputs, sample, self.standing, self.origin)

    def in_double_precision(self) -> Case:
        precise = self.inputs.call is not None
        return replace(self, sample=in_double_precision(self.sample), within="", is_precise=precise)

    @property
    def root(self) -> Case:
        return self.control.root if self.control else self

    @property
    def trial(self) -> Trial:
        settings = {name: value for name, value in self.sample.items() if name in self.inputs.settings}
        earlier = redrawn(self.sample, 2) | settings if self.is_repeated else None
        return self.inputs.trial(self.sample, self.device, self.dtype, earlier, precise=self.is_precise)

    @property
    def code(self) -> Code:
        return self.inputs.code(self.sample).within(self.within)

    @property
    def arrays(self) -> list[Array]:
        return arrays_in(self.sample)

    @property
    def arguments(self) -> Sample:
        """Those of the last call."""
        names = self.inputs.call.names if self.inputs.call else self.sample
        return {name: self.sample[name] for name in names if name in self.sample}

    @property
    def entry(self) -> str:
        inputs = self.inputs
        return inputs.owner.__name__ if inputs.owner else inputs.api.name if inputs.api else ""

    @property
    def observed(self) -> str:
        """The callable whose result is looked at."""
        inputs = self.inputs
        method = inputs.reading.partition(".")[2].removesuffix("()") or (inputs.api.name if inputs.api else "")
        return f"{self.entry}.{method}" if inputs.owner else self.entry

    @property
    def is_only_built(self) -> bool:
        return self.inputs.call == Invocation(self.inputs.receiver, is_property=True) and not self.inputs.reading

    @property
    def is_typed(self) -> bool:
        """An argument whose very type was guessed may be the cause of anything."""
        hints = (self.inputs.variables[name] for name in self.sample)
        return self.root.standing == Standing.SHOWN or all(hint.is_typed for hint in hints)

    @property
    def is_a_guess_at_old_code(self) -> bool:
        """Where code has been in use, a guess that breaks it by its sizes or values is more often wrong than right."""
        return self.root.standing < Standing.SHOWN and not self.inputs.namespace.target.leads.changed

    @property
    def is_a_guess_in_a_whole_file(self) -> bool:
        return self.is_a_guess_at_old_code and not self.inputs.namespace.target.leads.is_singled_out

    @property
    def size(self) -> int:
        return sum(math.prod(array.shape) for array in self.arrays)

    @property
    def key(self) -> object:
        """Equal for two cases that run the same source."""
        return tuple(self.trial.setup), self.code

    @property
    def label(self) -> str:
        """The call with its constructor, for a message."""
        inputs = self.inputs
        assert inputs.call
        source = inputs.written(inputs.call, self.sample)
        for name, invocation in inputs.built.items():
            source = inputs.written(invocation, self.sample) + source.removeprefix(name)
        before, _, after = inputs.reading.partition(inputs.receiver or " ")
        source = before + source + after.replace(".", ", then .", 1)
        return source if len(source) <= 140 else f"{source[:137]}..."

    @property
    def circumstances(self) -> str:
        """The shapes of its first arrays and whatever else sets it apart, in words that fit after the call."""
        case, words = self, list[str]()
        while case.control and case.step:
            words += [] if case.step.is_visible or case.option != case.control.option else [case.varied[-1]]
            case = case.control
        return " ".join(["on " + ", ".join(str(array.shape) for array in self.arrays[:3]), *words[::-1]])

    def __str__(self) -> str:
        shapes = [f"{name} {value.shape}" for name, value in self.sample.items() if isinstance(value, Array)]
        return f"`{self.label}`" + (f" on {', '.join(shapes[:4])}" if shapes else "")


def _stays_in_step(before: Value, after: Value, moved: dict[int, int]) -> bool:
    """A size stays one off another, as for shifted tokens, and indices stay inside the axis that just held them."""
    for old, new in zip(_sizes_in(before), _sizes_in(after), strict=False):
        near = [size for size in moved if abs(size - old) == 1 and old > 7 and old not in moved]
        if any(moved[size] - new != size - old for size in near):
            return False
    if not (isinstance(before, Array) and isinstance(after, Array) and before.fill == "index" and before.bound > 2):
        return True
    axis = min((size for size in moved if size >= before.bound), default=0)
    return not axis or (max(after.data) < moved[axis] if after.data else after.bound <= moved[axis])


def _sizes_in(value: Value) -> tuple[int, ...]:
    if isinstance(value, Literal):
        return (int(value.code),) if value.code.isdigit() and int(value.code) > 1 else ()
    return getattr(value, "shape", ())
