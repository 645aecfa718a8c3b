"""An equivalence claim, as it travels to the worker."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

Form = Literal["equivalent", "alias", "see", "in-place", "out-of-place", "replacement", "identity"]


@dataclass(frozen=True)
class WrittenSide:
    code: str
    is_name: bool = False
    """It names a callable, which is given the other side's arguments."""
    extra: tuple[str, ...] = ()
    """Further arguments for that callable, such as `mode="sum"`."""
    marked: bool = True
    """Written as code or as a cross-reference, so it is meant to be exact."""

    @property
    def called(self) -> list[str]:
        """The last name of each callable in it."""
        return [self.code.rpartition(".")[2]] if self.is_name else re.findall(r"(\w+)\(", self.code)


@dataclass(frozen=True)
class Condition:
    bindings: Mapping[str, str] = field(default_factory=dict)
    """Parameters that are fixed, with the source of each value."""
    predicates: tuple[str, ...] = ()
    inputs: Mapping[str, str] = field(default_factory=dict)
    """Words about a parameter, such as "1-D" or "positive". The key `*` stands for every array."""
    only_required: bool = False
    ordinary_only: bool = False
    """It rules out NaN or another edge."""
    unread: str = ""

    def __add__(self, other: Condition) -> Condition:
        return Condition(
            {**self.bindings, **other.bindings},
            self.predicates + other.predicates,
            {
                name: f"{self.inputs.get(name, '')} {other.inputs.get(name, '')}"
                for name in {**self.inputs, **other.inputs}
            },
            self.only_required or other.only_required,
            self.ordinary_only or other.ordinary_only,
            f"{self.unread} {other.unread}".strip(),
        )


@dataclass(frozen=True)
class Equivalence:
    form: Form
    left: WrittenSide | None
    """None for the documented callable itself."""
    right: WrittenSide
    condition: Condition = field(default_factory=Condition)
    doubt: str = ""
    """Why a difference between the sides would not show the docstring to be wrong."""
    is_implied: bool = False
    """Its words, such as "a fused version of", only imply that the results are the same."""
    modules: tuple[str, ...] = ()
    """Dotted names that start with a module which the documented one does not import."""

    @property
    def names_one_op(self) -> bool:
        """Whether the sides are two ways to reach the same op, rather than two computations."""
        return self.form not in ("equivalent", "identity")

    @property
    def is_reference(self) -> bool:
        """Whether the right side ends in the definition of a function, which stands for the whole op."""
        unindented = re.findall(r"(?m)^[^\s#)].*", self.right.code)
        return self.left is None and bool(unindented) and unindented[-1].startswith("def ")
