"""The ways to run a case."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from reviewbot.protocol.comparisons import Call, Code, Compare, Side
from reviewbot.worker.inputs.case import Case
from reviewbot.worker.inputs.values import Literal
from reviewbot.worker.inputs.variations import options, varied
from reviewbot.worker.oracle.trial import Run, Trial


@dataclass(frozen=True)
class Program:
    """What one side makes of one case."""

    case: Case
    trial: Trial
    code: Code

    @classmethod
    def of(cls, case: Case, code: Code | None = None) -> Program:
        return cls(case, case.trial, code.within(case.within) if code else case.code)

    def run(self, seed: int = 0, setup_seed: int = 0) -> Run:
        return self.trial.run(self.code, seed, setup_seed)


Way = Callable[[Case], Program | None]
"""Gives None for a case to which the side does not apply."""


def way_of(side: Side, words: str = "") -> Way:
    """`words` name one of the side's variations."""

    def program(case: Case) -> Program | None:
        if isinstance(side, Code):
            named = set(re.findall(r"\w+", f"{side.body} {side.result}"))
            plain = [
                f"{n} = {value.code}" for n, value in case.sample.items() if isinstance(value, Literal) and n in named
            ]
            return Program.of(case, replace(side, body="\n".join([*plain, side.body]).strip()))
        changed = next((each for each in variations(side, case) if each.varied[-1] == words), None) if words else case
        return Program.of(replace(changed, within=side.within or changed.within)) if changed else None

    return program


def variations(side: Side, case: Case) -> list[Case]:
    if not (isinstance(side, Call) and side.varied):
        return []
    case = replace(case, option="")
    return list(
        options.vary_parameter(case, side.parameter, side.value) if side.parameter else varied(case, side.varied)
    )


def way_in(request: Compare, side: Side, words: str = "") -> Way:
    is_elsewhere = isinstance(side, Call) and side.revision not in (None, request.revision)
    return on_peer(way_of(side, words)) if is_elsewhere else way_of(side, words)


def on_peer(way: Way) -> Way:
    return lambda case: (own := way(case)) and replace(own, trial=replace(own.trial, on_peer=True))
