"""A comment, docstring or annotation names dimensions that the tensor does not have.

Readers index, permute and broadcast on such a comment's word, and a wrong one is copied along with its code. Symbolic
sizes are carried through the function, which finds a wrong rank, swapped axes, a wrong name, a reversed arrow, and a
docstring that disagrees with the unpacking or with every caller. Where the inputs are documented, the function or
module also runs, with a distinct size for each name. The calls of the project's examples and tests are watched too.

Bad:

    import torch

    def split_heads(x: torch.Tensor, heads: int) -> torch.Tensor:
        B, T, C = x.shape
        return x.view(B, T, heads, C // heads).transpose(1, 2)  # (B, T, heads, C // heads)

Good:

    import torch

    def split_heads(x: torch.Tensor, heads: int) -> torch.Tensor:
        B, T, C = x.shape
        return x.view(B, T, heads, C // heads).transpose(1, 2)  # (B, heads, T, C // heads)
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from reviewbot.analysis.shapes.signs import may_state_shape
from reviewbot.errors import UnreadableFile
from reviewbot.experiment import Probe
from reviewbot.protocol.shapes import TraceShapes
from reviewbot.source.python import Definition
from reviewbot.subject import Review, Subject


def check_file(subject: Subject) -> Iterator[Probe]:
    if not subject.options.get("trace") and (definitions := _candidates(subject)):
        from reviewbot.analysis.shapes.functions import decide, functions_in

        yield from (decide(function, None) for function in functions_in(subject, definitions))


def check_review(review: Review) -> Iterator[Probe]:
    """The traced command runs once, for all files together."""
    if command := review.options.get("trace"):
        from reviewbot.analysis.shapes.functions import FunctionShapes, decide, functions_in

        functions: list[FunctionShapes] = []
        for subject in review.subjects:
            with suppress(UnreadableFile):
                functions += functions_in(subject, _candidates(subject), traced=True)
        trace = TraceShapes(command, tuple(function.watch for function in functions if function.watch))
        yield from (decide(function, trace) for function in functions)


def _candidates(subject: Subject) -> list[Definition]:
    return [definition for definition in subject.definitions() if may_state_shape(subject.file, definition)]
