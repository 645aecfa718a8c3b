"""Holds an op that launches kernels to its reference, on the input that breaks kernels, forward and backward."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from reviewbot.protocol.comparisons import Code, Variation
from reviewbot.protocol.reasons.kernels import Launching
from reviewbot.worker.inputs.allowance import Allowance
from reviewbot.worker.inputs.case import Case, Standing
from reviewbot.worker.inputs.exploration import Exploration
from reviewbot.worker.inputs.variations import layout, varied
from reviewbot.worker.kernels.aids import as_if_on_a_gpu
from reviewbot.worker.oracle.gradients import backward_of
from reviewbot.worker.oracle.judge import Comparison, Oracle
from reviewbot.worker.oracle.rules.same_as_reference import SameAsReferenceRule
from reviewbot.worker.oracle.sides import Program, Way, way_of
from reviewbot.worker.session import CannotDecide

_MOST_SHOWN = 12
_MOST_STRESSED = 2
_CPU_SECONDS = 15
_MOST_DIFFERENTIATED_ELEMENTS = 40_000


def stressed(own: Way, reference: Way, cases: Sequence[Case], *, with_gradients: bool = True) -> Iterator[Comparison]:
    """Each case as it is, and then the variations of the first few."""
    values = Oracle(own, reference, SameAsReferenceRule())
    gradients = Oracle(backward_of(own), backward_of(reference), SameAsReferenceRule(is_gradient=True))
    allowance = Allowance(_CPU_SECONDS)
    others = (each for case in cases[:_MOST_STRESSED] for each in [*layout.vary(case), *varied(case, Variation.BLOCKS)])
    for group in (cases, others):
        for case in group:
            if allowance.is_spent():
                return
            yield (comparison := values.compare(case))
            is_light = case.size <= _MOST_DIFFERENTIATED_ELEMENTS and not (case.dtype or comparison.left.mutated)
            if with_gradients and is_light and comparison.status == "agree":
                backward = gradients.compare(case)
                yield from [backward] * (backward.status == "differ")


def with_references(exploration: Exploration) -> Iterator[Comparison]:
    """What its tests compare it with, or else its own path for the CPU."""
    roots = [case for case in exploration.working if not case.control and case.standing >= Standing.GUESSED]
    lines = {id(each.case): each.lines for each in exploration.tried}
    if shown := [case for case in roots if case.inputs.reference]:
        distinct = {
            (lines[id(case)], case.inputs.reference and case.inputs.reference.name): case for case in shown[::-1]
        }
        cases = list({id(case): case for case in [*distinct.values(), *shown]}.values())
        return stressed(_own_side, _tests_side, cases[:_MOST_SHOWN])
    if branching := [case for case in roots[:_MOST_STRESSED] if _has_cpu_path(case)]:
        return stressed(Program.of, _cpu_side, branching)
    obstacles = "".join(f" ({each})" for each in exploration.record.obstacles[-1:])
    raise CannotDecide(Launching.NO_REFERENCE(obstacles=obstacles) if exploration.working else exploration.why_none)


def _own_side(case: Case) -> Program:
    assert case.inputs.reference
    code = case.inputs.code(case.sample)
    return Program.of(case, replace(code, result=code.result + case.inputs.reference.own_item))


def _tests_side(case: Case) -> Program | None:
    assert case.inputs.reference
    return way_of(Code(case.inputs.reference.source))(case)


def _cpu_side(case: Case) -> Program:
    return Program.of(replace(case, within=f"{case.inputs.namespace.helper(as_if_on_a_gpu)}(False)"))


def _has_cpu_path(case: Case) -> bool:
    bench = case.inputs.namespace.bench

    def launches(program: Program) -> int | None:
        before = bench.launches
        return None if program.run().failure else bench.launches - before

    return bench.is_interpreted and bool(launches(Program.of(case))) and launches(_cpu_side(case)) == 0
