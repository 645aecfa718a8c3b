"""A compiler takes the callable whole, and it then gives what it gives without."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import replace

from reviewbot.protocol.comparisons import Compiler
from reviewbot.protocol.verdicts import Evidence, Frame
from reviewbot.worker.inputs.allowance import Allowance
from reviewbot.worker.inputs.case import Case
from reviewbot.worker.inputs.exploration import Exploration
from reviewbot.worker.inputs.sources import signature
from reviewbot.worker.inputs.variations import options
from reviewbot.worker.libraries import is_module_class
from reviewbot.worker.oracle.judge import Comparison
from reviewbot.worker.oracle.rules.same_result import SameResultRule
from reviewbot.worker.oracle.sides import Program, Way

_SOURCES = {
    "compile": 'torch.compile({}, fullgraph=True, backend="eager")',
    "script": "torch.jit.script({})",
    "fx": "torch.fx.symbolic_trace({})",
}
_NAMES = {"compile": "`torch.compile` with a full graph", "script": "TorchScript", "fx": "`torch.fx`"}
_MOST_CONFIGURATIONS = 6
_MOST_ELEMENTS = 50_000
_BUILDING_SECONDS = 10


class CompiledRule(SameResultRule):
    most_cases = 5

    def __init__(self, compiler: Compiler, exploration: Exploration) -> None:
        self._compiler = compiler
        self._callee = exploration.callee
        self._tried = exploration.tried
        self._lines = {id(each.case): each.lines for each in exploration.tried if each.weights < 1_000_000}
        self._seen: set[object] = set()

    def fit(self, case: Case) -> Case | None:
        """One case for each way through the definition, and for each kind of argument: compiling is slow."""
        inputs, holder = case.inputs, self._callee.namespace.holder()
        is_function = not inputs.built and inputs.api is not None and inputs.api.value is self._callee.api.value
        is_own_module = isinstance(holder, type) and inputs.module and issubclass(inputs.owner or object, holder)
        is_whole = is_function or (
            is_own_module and inputs.call and inputs.call.callee == inputs.module and not inputs.call.is_property
        )
        is_plain = not (case.within or case.dtype or case.is_repeated) and 0 < case.size <= _MOST_ELEMENTS
        path = self._lines.get(id(case)), tuple(name for name, value in case.sample.items() if hasattr(value, "shape"))
        if not (is_whole and is_plain and path[0] and inputs.library.name == "torch") or path in self._seen:
            return None
        self._seen.add(path)
        return case

    def own_cases(self) -> Iterator[Case]:
        """A module is scripted or traced without input, also in the configurations for which none was found."""
        holder = self._callee.namespace.holder()
        if self._compiler == "compile" or not is_module_class(holder):
            return
        works = Allowance(_BUILDING_SECONDS).works_in_time
        known = (t.case for t in self._tried if t.case.inputs.owner is holder and not (t.failure or t.is_heavy))
        first = next(known, None) or next(iter(signature.small_objects(self._callee, holder, works)), None)
        if first:
            bare = first.only_built()
            flags = (case for case in options.vary(bare) if "bool" in case.inputs.variables[case.option].kinds)
            yield from itertools.islice(filter(works, itertools.chain([bare], flags)), _MOST_CONFIGURATIONS)

    def ways(self, left: Way, right: Way) -> tuple[Way, Way]:
        def compiled(case: Case) -> Program | None:
            inputs = case.inputs.copy()
            assert inputs.call
            inputs.call = replace(inputs.call, callee=_SOURCES[self._compiler].format(inputs.call.callee))
            own = right(replace(case, inputs=inputs))
            afresh = ["torch.compiler.reset()"] * (self._compiler == "compile")
            return own and replace(
                own, case=case, trial=replace(own.trial, setup=[*afresh, *own.trial.setup], seconds=20)
            )

        return left, compiled

    def relate(self, raw: Comparison) -> Comparison:
        leads, failure = self._callee.namespace.target.leads, raw.right.failure
        here = (Frame(leads.path, (leads.changed or [leads.span])[0][0], ""),)
        if raw.status == "right-fails" and failure and failure.cause != "machine":
            return replace(raw, status="differ", frames=here)
        if raw.case.is_only_built and not raw.failure:
            return replace(raw, status="agree")
        return replace(self.by_results(raw), frames=here)

    def grade(self, raw: Comparison) -> Comparison:
        return raw.unclear() if raw.found and raw.found.extreme else raw.at_most("warning")

    def explain(self, failing: Comparison) -> Evidence:
        failure = failing.right.failure
        what = f"raises {failure.type}: {failure.message[:120]}" if failure else "gives another result"
        message = f"`{failing.case.label}` works, but under {_NAMES[self._compiler]} it {what}"
        return replace(super().explain(failing), kind=self._compiler, message=message)
