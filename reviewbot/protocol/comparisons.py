"""What a check asks of the oracle: two sides, and the relation that must hold between them on every case."""

from __future__ import annotations

import enum
from dataclasses import dataclass
from typing import Literal

from reviewbot.protocol.request import About, Revision
from reviewbot.protocol.verdicts import Decided
from reviewbot.text.claims.model import Equivalence


class Variation(enum.Enum):
    """One respect in which a case can be changed. Each is a module of `worker/inputs/variations`."""

    OPTIONS = "options"
    SIZES = "sizes"
    VALUES = "values"
    DTYPES = "dtypes"
    LAYOUT = "layout"
    MODES = "modes"
    PATHS = "paths"
    LIBRARIES = "libraries"
    BLOCKS = "blocks"


@dataclass(frozen=True)
class Call:
    """A side: the call that a case makes."""

    varied: Variation | None = None
    """Each such change of the case is tried in turn."""
    parameter: str = ""
    """With `Variation.OPTIONS`: the only one of the definition's parameters to vary."""
    value: str = ""
    """With `parameter`: source for the only value to give it, in calls that leave it out."""
    within: str = ""
    """Source for a context manager around the call."""
    revision: Revision | None = None


@dataclass(frozen=True)
class Code:
    """A side: statements, and the expression that is their result. It reads the arguments by their names."""

    result: str
    body: str = ""

    def __str__(self) -> str:
        return self.body if self.body and "\n" not in self.body and self.result.isidentifier() else self.result

    def assigning(self, name: str) -> list[str]:
        return [*self.body.splitlines(), *([f"{name} = {self.result}"] if name != self.result else [])]

    def within(self, context: str) -> Code:
        return Code("result", "\n    ".join([f"with {context}:", *self.assigning("result")])) if context else self


Side = Call | Code


@dataclass(frozen=True)
class SameResult:
    """Where the left side works, the right one gives the same values, shape and dtype."""


@dataclass(frozen=True)
class SameBehaviour:
    """Also the same gradients, effects on the inputs and checkpoint keys."""

    is_promised: bool
    """The change says that it keeps behaviour."""
    lost_parameters: tuple[str, ...] = ()


@dataclass(frozen=True)
class UntouchedInputs:
    """The right side leaves its arguments as they were."""


@dataclass(frozen=True)
class SomeDifference:
    """The results differ on at least one case."""

    line: int = 0
    """Only the cases that run this line count."""
    flag: str = ""
    """Only `False` and `True` for this parameter count."""


@dataclass(frozen=True)
class NoAccident:
    """No allowed change of a call that works ends in an exception that the author did not choose."""


@dataclass(frozen=True)
class KeptDtype:
    """The right side, in float64, works and gives float64."""


@dataclass(frozen=True)
class LowPrecision:
    """The right side, in bfloat16 or under autocast, mixes no dtypes."""

    only_layers: bool


@dataclass(frozen=True)
class WholeNumbers:
    """Arrays of uint8 give what the same numbers give as floats."""


@dataclass(frozen=True)
class EmptyBatch:
    """The right side, with no samples, has no accident."""


@dataclass(frozen=True)
class WrittenResult:
    """The result does not depend on what `empty` gives."""


StateTrip = Literal["state_dict", "pickle", "deepcopy", "config", "to"]


@dataclass(frozen=True)
class KeptState:
    """After the trip, an object that was used gives the same result."""

    trip: StateTrip
    through: tuple[str, str] = ("", "")
    """For `config`: the methods that take the object apart and rebuild it."""


@dataclass(frozen=True)
class WholeMove:
    """Its own `to` takes these attributes to the device too."""

    attributes: tuple[str, ...]


@dataclass(frozen=True)
class MovedAfterUse:
    """A module that was called still works after `to(device)`."""


@dataclass(frozen=True)
class ContiguousResult:
    """Whatever the layout of the input."""


@dataclass(frozen=True)
class ResultType:
    stated: Literal["number", "tensor", "ndarray"]


@dataclass(frozen=True)
class SameAsReference:
    """An op that launches kernels gives what its tests compare it with, or what its path for the CPU gives."""


@dataclass(frozen=True)
class InBounds:
    """Its kernels touch no memory but that of their tensors, and write all of the result."""

    is_backward: bool


@dataclass(frozen=True)
class ValidOp:
    """Each custom op that it calls passes `torch.library.opcheck`."""


@dataclass(frozen=True)
class FiniteGradient:
    """Where the result is finite, its gradient is a number."""


@dataclass(frozen=True)
class TrueGradient:
    """The backward pass agrees with finite differences."""


@dataclass(frozen=True)
class IndependentSamples:
    """The first sample's result does not depend on the others."""


@dataclass(frozen=True)
class LeadsBack:
    inverse: str
    """A function of the same module."""


Compiler = Literal["compile", "script", "fx"]


@dataclass(frozen=True)
class SameWhenCompiled:
    compiler: Compiler


Relation = (
    SameResult | SameBehaviour | UntouchedInputs | SomeDifference | NoAccident | KeptDtype | FiniteGradient
    | TrueGradient | IndependentSamples | LeadsBack | SameWhenCompiled | LowPrecision | WholeNumbers | EmptyBatch
    | WrittenResult | KeptState | SameAsReference | InBounds | ValidOp | WholeMove | MovedAfterUse | ContiguousResult
    | ResultType
)  # fmt: skip


@dataclass(frozen=True)
class Compare(About[Decided]):
    task = "compare"
    timeouts = 4
    explores = True

    relation: Relation = SameResult()
    left: Side = Call()
    right: Side = Call()
    only_if_kept_on_base: bool = False
    """Nothing else demands the law, so any other breach is not worth its evidence."""


@dataclass(frozen=True)
class RunProgram(About[None]):
    """What a worker asks of its peer. The run is left in the parcel."""

    task = "peer"

    prelude: tuple[str, ...] = ()
    setup: tuple[str, ...] = ()
    watched: tuple[str, ...] = ()
    code: Code | None = None
    seeds: tuple[int, int] = (0, 0)
    seconds: float = 0


@dataclass(frozen=True)
class CheckEquivalence(About[Decided]):
    """The worker has to look up the claim's names before it has two sides."""

    task = "equivalence.task"

    claim: Equivalence


@dataclass(frozen=True)
class CheckStorage(About[Decided]):
    task = "storage"

    is_view: bool
