"""Turns a side into one that gives its gradients."""

from __future__ import annotations

import math
from dataclasses import replace

from reviewbot.protocol.comparisons import Code
from reviewbot.worker.inputs.case import Case
from reviewbot.worker.inputs.values import Array, map_arrays
from reviewbot.worker.oracle.sides import Program, Way

# The sine gives each element another weight: a plain sum has no gradient through softmax, for one.
_GRADIENTS = """\
def gradients(result, inputs):
    parts = result.values() if isinstance(result, dict) else result if isinstance(result, (tuple, list)) else [result]
    inputs = {name: x for name, x in inputs.items() if x.requires_grad}
    loss = sum(part.sin().sum().real for part in parts if torch.is_tensor(part) and part.requires_grad)
    loss = loss + 0 * sum(x.sum().real for x in inputs.values())
    return dict(zip(inputs, torch.autograd.grad(loss, list(inputs.values()))))"""


def smooth(case: Case, *, in_double: bool = True) -> Case:
    """With four digits no value lies on a kink, where each op may pick its own subgradient."""
    finer = case.having(map_arrays(case.sample, lambda array: replace(array, digits=4)))
    return finer.in_double_precision() if in_double else finer


def differentiated(program: Program) -> Program | None:
    """By the weights and the free arrays: off the surface on which structured data lies, any gradient is right."""
    case, trial = program.case, program.trial
    names = free_arrays(case)
    inputs = [f"{name!r}: {name}" for name in names] + [f"**dict({case.inputs.module}.named_parameters())"] * bool(
        case.inputs.module
    )
    if case.inputs.library.name != "torch" or not inputs or case.inputs.reading:
        return None
    trial.namespace.define("gradients", _GRADIENTS)
    # The inputs are listed before the side's own statements can rebind their names.
    body = [f"inputs = {{{', '.join(inputs)}}}", *program.code.assigning("result")]
    setup = [*trial.setup, *(f"{name}.requires_grad_()" for name in names)]
    return Program(case, replace(trial, setup=setup, watched=()), Code("gradients(result, inputs)", "\n".join(body)))


def backward_of(way: Way) -> Way:
    """The backward pass runs in the case's context too."""

    def program(case: Case) -> Program | None:
        whole = (plain := way(replace(case, within=""))) and differentiated(plain)
        return whole and replace(whole, case=case, code=whole.code.within(case.within))

    return program


def gradient_of(way: Way, *, in_double: bool = True) -> Way:
    """Only at smooth cases, which shrinking must not undo."""
    return lambda case: backward_of(way)(case) if case == smooth(case, in_double=in_double) else None


def free_arrays(case: Case) -> list[str]:
    return [name for name, value in case.arguments.items() if _is_free(value)]


def _is_free(value: object) -> bool:
    if not (isinstance(value, Array) and value.is_float) or value.fill in ("ties", "counting", "definite"):
        return False
    if value.data is None:
        return True
    # Given values may lie on a kink, or be a matrix, a distribution or a direction that must stay one.
    row, is_square = value.data[: value.shape[-1]] if value.shape else (), value.shape[-2:-1] == value.shape[-1:]
    is_normalised = any(abs(size - 1) < 1e-3 for size in (sum(row), math.hypot(*row)))
    is_generic = len(set(value.data)) == len(value.data) and all(number * 100 % 1 > 0 for number in value.data[:3])
    return is_generic and not (is_square or is_normalised)
