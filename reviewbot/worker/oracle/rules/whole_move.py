"""Moving an object to another device leaves none of its tensors behind. The meta device stands in for a GPU."""

from __future__ import annotations

import ast
import re
from dataclasses import replace

from reviewbot.finding import Observed
from reviewbot.protocol.comparisons import Code
from reviewbot.protocol.verdicts import Evidence
from reviewbot.worker.inputs.case import Case
from reviewbot.worker.inputs.values import Array
from reviewbot.worker.oracle.compare import Atom
from reviewbot.worker.oracle.judge import Comparison, Rule
from reviewbot.worker.oracle.reproducer import script
from reviewbot.worker.oracle.rules.no_accident import accident
from reviewbot.worker.oracle.sides import Program, Way

_PLACES = "{name: x.device.type for name, x in vars(moved).items() if torch.is_tensor(x) and x.ndim}"


class WholeMoveRule(Rule):
    """For a class's own `to`. Only the `suspects` count, since the rest may stay on the CPU on purpose."""

    most_cases = 4

    def __init__(self, suspects: tuple[str, ...]) -> None:
        self._suspects = suspects

    def fit(self, case: Case) -> Case | None:
        is_own = case.inputs.owner is case.inputs.namespace.holder() and case.inputs.library.name == "torch"
        return case.only_built() if is_own and len(case.inputs.built) == 1 else None

    def ways(self, left: Way, right: Way) -> tuple[Way, Way]:
        def moved(case: Case) -> Program:
            name = case.inputs.receiver
            body = f'moved = {name}.to(torch.device("meta"))\nmoved = {name} if moved is None else moved'
            return Program.of(case, Code(f"repr({_PLACES})", body))

        return moved, moved

    def relate(self, raw: Comparison) -> Comparison:
        places = ast.literal_eval(ast.literal_eval(raw.left.result.text)) if isinstance(raw.left.result, Atom) else {}
        if "meta" not in places.values():
            return raw.unclear()
        left_behind = next((name for name in self._suspects if places.get(name) == "cpu"), "")
        # It says something of the method, although the case only builds its object.
        return (
            replace(raw, status="differ", variable=left_behind).on_definition()
            if left_behind
            else replace(raw, status="agree", programs=())
        )

    def explain(self, failing: Comparison) -> Evidence:
        name, (program, _) = failing.variable, failing.programs
        return Evidence(
            kind="not-moved",
            severity="warning",
            message=f"`{failing.case.entry}.to(device)` moves its other tensors, and leaves `{name}` where it was",
            repro=script([("", program.trial, Code("", program.code.body))], f"assert moved.{name}.is_meta"),
            raises="AssertionError",
            observed=(Observed(f'to("meta").{name}.device', "cpu"),),
            frames=failing.frames,
        )


class MovedAfterUseRule(Rule):
    """A module that works on the other device when it is new does so too if it was called before the move."""

    most_cases = 4

    def fit(self, case: Case) -> Case | None:
        is_plain = not (case.is_only_built or case.dtype or case.within or case.is_repeated or case.inputs.reading)
        return case if is_plain and case.inputs.module and case.inputs.owner is case.inputs.namespace.holder() else None

    def ways(self, left: Way, right: Way) -> tuple[Way, Way]:
        def moved(case: Case, *, is_used: bool) -> Program:
            arrays = [name for name, value in case.arguments.items() if isinstance(value, Array)]
            moving = [f'{case.inputs.module}.to("meta")', *(f'{name} = {name}.to("meta")' for name in arrays)]
            trial = replace(case.trial, setup=[*case.trial.setup, *[case.code.result] * is_used, *moving], watched=())
            return Program(case, trial, Code("None", case.code.result))

        return lambda case: moved(case, is_used=False), lambda case: moved(case, is_used=True)

    def relate(self, raw: Comparison) -> Comparison:
        failure = raw.right.failure
        if raw.status == "right-fails" and failure and re.search(r"\bdevices?\b", failure.message):
            return replace(raw, status="differ", severity="warning", frames=failure.frames)
        return raw.unclear() if raw.failure else replace(raw, status="agree")

    def explain(self, failing: Comparison) -> Evidence:
        message = f"`{failing.case.label}` raises {failing.right.failure} if the module was called before `to(device)`"
        return replace(accident(failing, message), kind="not-moved")
