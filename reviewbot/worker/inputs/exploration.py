"""The cases of a definition that were tried, each with the lines that it ran."""

from __future__ import annotations

import inspect
import os
from collections.abc import Iterable
from dataclasses import dataclass

from reviewbot.protocol.reasons import Reason
from reviewbot.protocol.reasons.calling import Calling
from reviewbot.protocol.request import Span
from reviewbot.worker.inputs.allowance import Allowance
from reviewbot.worker.inputs.callee import Callee
from reviewbot.worker.inputs.case import Case, Standing
from reviewbot.worker.inputs.recording.record import Record
from reviewbot.worker.oracle.compare import is_all_nan
from reviewbot.worker.oracle.gradients import differentiated
from reviewbot.worker.oracle.sides import Program
from reviewbot.worker.oracle.trial import Failure
from reviewbot.worker.process.tracing import lines_run

TOO_LARGE = 2_000_000
"""Elements and weights, above which a case is not varied."""
_CPU_SECONDS, _LEAST_CPU_SECONDS = 12, 4


@dataclass(frozen=True)
class Tried:
    case: Case
    failure: Failure | None
    lines: frozenset[int]
    """Those of the definition that ran."""
    weights: int = 0
    gives_nan: bool = False

    @property
    def is_heavy(self) -> bool:
        return self.weights + self.case.size > TOO_LARGE

    @property
    def is_good(self) -> bool:
        return bool(self.lines) and not self.failure


class Exploration:
    def __init__(self, callee: Callee) -> None:
        self.callee = callee
        self.leads = callee.namespace.target.leads
        self.tried: list[Tried] = []
        """With those that failed, which may work on another side."""
        self.keys: set[object] = set()
        self.record = Record()
        self.allowance = Allowance(max(_CPU_SECONDS / self.leads.haste, _LEAST_CPU_SECONDS))
        self.is_traced = True
        """False if the lines of some case are only assumed."""

    def keep(self, tried: Tried) -> bool:
        if is_new := tried.case.key not in self.keys:
            self.keys.add(tried.case.key)
            self.tried.append(tried)
        return is_new

    def attempt(self, case: Case) -> Tried:
        program: Program | None = Program.of(case)
        if program and self.callee.api.name == "backward":
            program = differentiated(program) or program
        assert program
        file = os.path.join(self.callee.namespace.session.settings.tree, self.leads.path)
        with lines_run(file, self.leads.span) as lines:
            run = program.run()
        failure = run.failure
        function = self.callee.api.value
        is_direct = case.inputs.api and case.inputs.api.value is function and not inspect.iscoroutinefunction(function)
        if is_direct and not (lines or failure):
            self.is_traced = False  # It is scripted or cached, and has no frame.
            lines = set(range(self.leads.span[0], self.leads.span[1] + 1))
        return Tried(case, failure, frozenset(lines), gives_nan=is_all_nan(run.result))

    @property
    def working(self) -> list[Case]:
        return [each.case for each in self.tried if each.is_good]

    def unreached(self, statements: Iterable[Span]) -> list[Span]:
        ran = {line for each in self.tried for line in each.lines}
        return [(first, last) for first, last in statements if ran.isdisjoint(range(first, last + 1))]

    @property
    def why_none(self) -> Reason:
        api, namespace = self.callee.api, self.callee.namespace
        hints = {p.name: api.hint(p, namespace) for p in api.forms[0] if p.default is None and not p.stars}
        lacking = [Calling.NO_VALUE(parameter=n) for n, h in hints.items() if not (h.kinds or h.choices or h.guesses)]
        shown = [each for each in self.tried if each.failure and each.case.standing == Standing.SHOWN]
        failed = [Calling.SHOWN_CALL_FAILED(origin=each.case.origin, failure=each.failure) for each in shown[:1]]
        by_cause: dict[str, str] = {}
        for obstacle in map(str, [*failed, *self.record.obstacles[:2], *lacking[:1]]):
            by_cause.setdefault(obstacle.partition(": ")[2] or obstacle, obstacle)
        obstacles = by_cause.values()
        return Calling.NO_CALL(obstacles=f" ({'; '.join(obstacles)})" if obstacles else "")
