"""An object that was used goes on as before after it is saved and loaded, copied, rebuilt or cast."""

from __future__ import annotations

import contextlib
import inspect
import re
from dataclasses import replace
from typing import Any

from reviewbot.protocol.comparisons import Code, StateTrip
from reviewbot.protocol.verdicts import Evidence, Frame
from reviewbot.worker.inputs.case import Case
from reviewbot.worker.inputs.sources.objects import TRAINING
from reviewbot.worker.inputs.values import Array, Literal
from reviewbot.worker.libraries import LIBRARIES
from reviewbot.worker.oracle.compare import is_unchanged
from reviewbot.worker.oracle.judge import Comparison
from reviewbot.worker.oracle.rules.seeded_result import SeededResultRule
from reviewbot.worker.oracle.sides import Program, Way

_WORDS = {
    "state_dict": "after its `state_dict` is loaded into a new instance",
    "pickle": "after it is pickled and loaded",
    "deepcopy": "after `copy.deepcopy`",
    "to": "if it is cast with `.double()` after a call",
}


class KeptStateRule(SeededResultRule):
    def __init__(self, trip: StateTrip, through: tuple[str, str]) -> None:
        self._trip = trip
        self._rebuilding = "{1}({{}}{0}())".format(*through)
        self._words = _WORDS.get(trip, f"after `{self._rebuilding.format('')}`")
        self.most_cases = 24 if trip == "config" else 4

    def fit(self, case: Case) -> Case | None:
        inputs, holder = case.inputs, case.inputs.namespace.holder()
        if case.is_only_built or case.dtype or case.within or case.is_repeated or len(inputs.built) != 1:
            return None
        if not (inspect.isclass(holder) and issubclass(inputs.owner or object, holder)):
            return None
        if self._trip in ("state_dict", "to"):
            plain = LIBRARIES["torch"].module.nn.Module
            has_own_way = any(getattr(inputs.owner, n, None) is not getattr(plain, n) for n in ("state_dict", "_apply"))
            if has_own_way or inputs.reading or TRAINING not in case.sample:
                return None
            return case.having({**case.sample, TRAINING: Literal(str(self._trip == "state_dict"))})
        return case

    def order(self, case: Case) -> tuple[bool, ...]:
        """A config can lose only an option that was given."""
        is_set = case.option in case.inputs.settings
        return (self._trip == "config" and not is_set, *super().order(case))

    def ways(self, left: Way, right: Way) -> tuple[Way, Way]:
        is_used = self._trip != "config"
        return (
            lambda case: self._program(case, is_used=is_used and self._trip != "to", travels=self._trip == "to"),
            lambda case: self._program(case, is_used=is_used, travels=True),
        )

    def _program(self, case: Case, *, is_used: bool, travels: bool) -> Program:
        trial = replace(case, is_repeated=is_used).trial
        resting = [f"{case.inputs.module}.eval()"] * (self._trip == "state_dict")
        setup = [*trial.setup, *(self._journey(case) if travels else ()), *resting]
        return Program(case, replace(trial, setup=setup, watched=()), case.code)

    def _journey(self, case: Case) -> list[str]:
        inputs, name = case.inputs, case.inputs.receiver
        loading = [f"{name}.load_state_dict(used.state_dict())"] * bool(inputs.module)
        match self._trip:
            case "state_dict":
                return [f"used, {name} = {name}, {inputs.written(inputs.built[name], case.sample)}", *loading]
            case "config":
                mode = [f"{name}.train(used.training)"] * bool(inputs.module)
                return [f"used, {name} = {name}, type({name}).{self._rebuilding.format(f'{name}.')}", *loading, *mode]
            case "to":
                floats = (n for n, value in case.arguments.items() if isinstance(value, Array) and value.is_float)
                return [f"{name}.double()", *(f"{n} = {n}.double()" for n in floats)]
            case "pickle":
                inputs.namespace.use_module("pickle")
                return [f"{name} = pickle.loads(pickle.dumps({name}))"]
            case "deepcopy":
                inputs.namespace.use_module("copy")
                return [f"{name} = copy.deepcopy({name})"]

    def relate(self, raw: Comparison) -> Comparison:
        failure = raw.right.failure
        if raw.status == "right-fails" and failure and failure.cause == "accident":
            return replace(raw, status="differ")
        related = super().relate(raw)
        if related.found and raw.left.result:
            reseeded = raw.programs[0].run(seed=1).result
            if not (reseeded and is_unchanged(raw.left.result, reseeded)):
                return raw.unclear()
        # A cache in float32 rounds a little, and nobody minds.
        return replace(raw, status="agree") if self._trip == "to" and related.kind == "values" else related

    def grade(self, raw: Comparison) -> Comparison:
        if raw.programs[1].trial.on_peer:
            return raw
        attribute = self._lost_attribute(raw) if self._trip == "state_dict" and not raw.failure else ""
        if self._trip == "state_dict" and not (attribute or raw.failure):
            return raw.unclear()
        if self._trip == "to" and self._program(raw.case, is_used=True, travels=False).run().failure:
            return raw.unclear()  # It cannot be called twice in any case.
        if self._trip in ("pickle", "deepcopy") or raw.failure:  # The use must be the cause.
            fresh = [self._program(raw.case, is_used=False, travels=travels).run() for travels in (False, True)]
            is_alike = fresh[0].result and fresh[1].result and is_unchanged(fresh[0].result, fresh[1].result)
            if self._trip != "config" and (fresh[1].failure or not (is_alike or raw.failure)):
                return raw.unclear()
        return replace(raw, severity="warning", variable=attribute, frames=_place_of(attribute, raw.case))

    def _lost_attribute(self, raw: Comparison) -> str:
        """A tensor that is no buffer, and whose return mends the result. A cache or a recurrent state may be meant."""
        program, name, namespace = raw.programs[1], raw.case.inputs.module, raw.case.inputs.namespace
        used: Any = program.trial.value_of("used")
        source = "".join(_class_source(raw.case)[0])
        for attribute, value in vars(used).items() if used is not None else ():
            is_moved_by_hand = f"self.{attribute} = self.{attribute}.to(" in source  # Its author knows what it is.
            is_meant = is_moved_by_hand or namespace.is_listed("transient-attributes", attribute)
            if LIBRARIES["torch"].owns(value) and not is_meant and raw.left.result:
                body = f"{name}.{attribute} = used.{attribute}\n{program.code.body}"
                mended = program.trial.run(Code(program.code.result, body)).result
                if mended and is_unchanged(raw.left.result, mended):
                    return str(attribute)
        return ""

    def explain(self, failing: Comparison) -> Evidence:
        what = f"raises {failing.failure}" if failing.failure else "gives another result"
        cause = f": `{failing.variable}` is neither a parameter nor a buffer" * bool(failing.variable)
        message = f"`{failing.case.label}` {what} {self._words}{cause}"
        evidence = super().explain(replace(failing, remark=self._words))
        return replace(evidence, kind=f"lost-in-{self._trip.replace('_', '-')}", message=message)


def _place_of(attribute: str, case: Case) -> tuple[Frame, ...]:
    """The definition, and then the line of its class that first sets the attribute."""
    leads, (source, first) = case.inputs.namespace.target.leads, _class_source(case)
    setting = re.compile(rf"self\.{attribute}\b[^=]*=(?!=)")
    lines = [first + index for index, text in enumerate(source) if attribute and setting.search(text)]
    return tuple(Frame(leads.path, line, "") for line in [leads.span[0], *lines[:1]])


def _class_source(case: Case) -> tuple[list[str], int]:
    with contextlib.suppress(OSError, TypeError):
        return inspect.getsourcelines(case.inputs.namespace.holder())
    return [], 0
