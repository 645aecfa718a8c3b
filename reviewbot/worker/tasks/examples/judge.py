"""Says of each step whether it did what the docstring shows."""

from __future__ import annotations

import builtins
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

from reviewbot.finding import Severity
from reviewbot.protocol.reasons import Reason
from reviewbot.protocol.reasons.calling import Calling, Comparing
from reviewbot.protocol.reasons.examples import Stepping
from reviewbot.protocol.reasons.running import NotRun
from reviewbot.text.examples.printed import is_data, is_reordering, mismatch, outline
from reviewbot.worker.inputs.namespace import Binding, Namespace
from reviewbot.worker.session import CannotDecide
from reviewbot.worker.tasks.examples.run import Luck, StepResult
from reviewbot.worker.tasks.examples.script import ParsedStep

_OF_THE_MACHINE = {"OSError", "MemoryError", "EOFError", "SystemExit", "KeyboardInterrupt", "RecursionError"}


@dataclass(frozen=True)
class StepFault:
    kind: str
    severity: Severity
    mark: str
    """What another run must show too."""
    by_values: bool = False


class StepJudge:
    """`verdict` gives a fault, the reason why nothing can be said, or None for a step that is right."""

    def __init__(self, symbol: str, assumed: Mapping[str, Binding], namespace: Namespace) -> None:
        self._package, *self._own_names = symbol.split(".")
        self._assumed = assumed
        self._namespace = namespace
        self._knowledge = namespace.knowledge

    def verdict(self, statement: ParsedStep, result: StepResult) -> StepFault | Reason | None:
        step = statement.step
        if result.not_run:
            return result.not_run
        if result.raised:
            return None if step.raises in result.raised else self._of_exception(statement, result)
        if step.raises and not step.raises.endswith("Warning") and step.raises not in result.printed:
            return StepFault("no-exception", "warning", "")
        if not step.shown.strip() or step.ignore_output or step.raises:
            return None
        if result.implied and not mismatch(step.shown, result.implied, values=result.chance != Luck.RANDOM):
            return None
        if step.is_remarked:
            return self._of_remark(statement, result)
        if not result.printed.strip():
            return Stepping.PRINTS_NOTHING() if is_data(step.shown) else None
        return self._of_output(statement, result)

    def ignores_values(self, statement: ParsedStep, result: StepResult) -> bool:
        steady = result.chance != Luck.RANDOM or statement.asks_only_for(self._knowledge["example-names"]["metadata"])
        return bool(statement.step.shown.strip()) and (statement.step.varies or not steady)

    def _of_remark(self, statement: ParsedStep, result: StepResult) -> StepFault | None:
        """Only a value of the very same form can have been meant as the result."""
        forms = {
            re.sub(r"-?\d+(\.)?[-+\de]*|True|False|\s", r"\1", text) for text in (statement.step.shown, result.printed)
        }
        fault = self._of_output(statement, result) if len(forms) == 1 and result.printed.strip() else None
        is_wrong = isinstance(fault, StepFault) and fault.kind == "values" and fault.severity != "note"
        return replace(fault, severity="warning") if isinstance(fault, StepFault) and is_wrong else None

    def _of_exception(self, statement: ParsedStep, result: StepResult) -> StepFault | Reason | None:
        name, step = result.raised[0], statement.step
        if re.search(r"(?i)no space left|disk quota", result.message):
            raise CannotDecide(NotRun.CANNOT_WRITE(cause="the disk is full"))
        if "NameError" in result.raised and result.direct:
            return Stepping.SKETCH_THAT_RAISES(message=result.message.partition("\n")[0])
        is_own = result.direct and result.missing_module.partition(".")[0] == self._package
        if result.missing_module and not is_own:
            return Stepping.MISSING_PACKAGE(package=result.missing_module.partition(".")[0])
        if result.conditional_name:
            return Stepping.CONDITIONAL_NAME(name=result.conditional_name)
        for pattern, need in self._knowledge["example-lacks"].items():
            if re.search(pattern, result.message):
                return Calling.NEEDS(need=need)
        if _OF_THE_MACHINE & {*result.raised}:
            return Stepping.RESOURCE(exception=name)
        if "SyntaxError" in result.raised or (name == "NotImplementedError" and not result.direct):
            return Stepping.SKETCH()
        if step.raises:
            return StepFault("other-exception", "note", name)
        if step.may_raise:
            return Stepping.MAY_RAISE(exception=name)
        if guessed := self._guessed(statement, result):
            return Stepping.UNDEFINED(name=guessed)
        return StepFault("raises", "error", name)

    def _guessed(self, statement: ParsedStep, result: StepResult) -> str:
        """A name that we supplied, and that may be to blame because the author meant something else by it."""
        for name in sorted(statement.reads):
            if binding := self._assumed.get(name):
                first_line = binding.import_line.partition("\n")[0]
                is_certain = first_line in (f"import {name}", "import numpy as np") or callable(binding.value)
                # A short function name may be that of another library, with other parameters.
                is_certain &= not (
                    "TypeError" in result.raised and f"{name}()" in result.message and name not in self._own_names
                )
                is_module = binding.import_line.startswith("import ")
                if hasattr(builtins, name) or (not is_certain and (not is_module or "AttributeError" in result.raised)):
                    return name
            elif name in ("input", "id", "filter", "dir", "iter") and not result.words:
                return name  # A builtin stands in for a variable that the sketch leaves out.
        return ""

    def _of_output(self, statement: ParsedStep, result: StepResult) -> StepFault | Reason | None:
        step = statement.step
        by_values = not self.ignores_values(statement, result)
        found = mismatch(step.shown, result.printed, values=by_values)
        # Authors often show only one of the first two, and a docstring that is not raw has its escapes decoded.
        decoded = re.sub(r"\\x([0-9a-f]{2})", lambda escape: chr(int(escape[1], 16)), result.printed)
        parts = filter(None, [result.stdout, *result.echoes[-1:], decoded, result.unshown + result.printed])
        if found is None or not all(mismatch(step.shown, part, values=by_values) for part in parts):
            return None
        if found.severity is None:
            return Stepping.ABRIDGED()
        if step.varies:
            return Stepping.SAID_TO_VARY()
        if found.kind in ("values", "text"):
            if self._namespace.is_listed("non-unique-ops", *result.words):
                return Comparing.NOT_UNIQUE()
            unordered = "{" in result.printed or "sorted=False" in step.source
            if unordered and is_reordering(step.shown, result.printed):
                return None
        severity = "warning" if found.severity == "error" and result.chance else found.severity
        mark = re.sub(r"0x\w+", "", result.printed) if by_values else outline(result.printed)
        return StepFault(found.kind, severity, mark, by_values)
