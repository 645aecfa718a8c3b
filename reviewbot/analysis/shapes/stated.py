"""What a comment, a docstring or an annotation says about one array."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from reviewbot.analysis.shapes.notation import Written
from reviewbot.text.hedges import hedges

HEDGE = hedges(
    "condition", "negation", "possibility", "habit", "example", "past", "contrast", "plurality", grammar=r"\?"
)
"""Words after which a shape may hold only sometimes, or of something else."""
DISTANT_HEDGE = hedges("condition", "objection", "contrast", grammar=r"\?|\b(?:only|not)\b")
"""Those that still cast doubt from another clause."""


@dataclass(frozen=True)
class Vicinity:
    """The statements that a comment may describe, each by its first line."""

    likely: tuple[int, ...]
    """The statement that it trails, or the next one and those that carry on with its result."""
    nearby: tuple[int, ...] = ()
    previous: int = 0
    """The statement before it."""
    later: tuple[int, ...] = ()
    """Those that carry on with the result after a blank line."""
    trailing: bool = False
    inner_line: int = 0
    """For a comment inside a statement of several lines: the line of the part that it stands by."""
    chained: bool = False
    """The first statement takes several steps."""


@dataclass(frozen=True, kw_only=True)
class Stated:
    role: Literal["comment", "argument", "result", "attribute"]
    line: int
    column: int = 0
    """Where its comment starts."""
    shapes: tuple[Written, ...]
    """Alternatives, or the shapes of several results."""
    firm: bool
    """It plainly gives the shape. Anything else can be confirmed but not refuted."""
    in_prose: bool = False
    """It is not firm, but its sentence has no doubt in it. It can be refuted by an array that it nearly fits."""
    announces: bool = False
    """It gives the outcome of a step, as after an arrow or "reshape to", and so describes no operand."""
    name: str = ""
    """The variable or parameter, if it names one."""
    before: Written | None = None
    """The start of its arrow."""
    place: Vicinity | None = None
    in_order: bool = False
    """Its shapes are those of several results, one after the other."""
    is_single: bool = False
    """The result is said to be one array."""
    is_a_later_result: bool = False
    """Another result is listed before it, and some calls may give only that."""

    @property
    def text(self) -> str:
        chain = f"{self.before.text} -> " if self.before else ""
        shapes = " or ".join(" ".join(shape.text.split()) for shape in self.shapes)
        return f"{self.name}: {chain}{shapes}" if self.name else chain + shapes

    @property
    def only(self) -> Written | None:
        """The shape, if there is no doubt about which one is meant."""
        return self.shapes[0] if self.firm and len(self.shapes) == 1 else None
