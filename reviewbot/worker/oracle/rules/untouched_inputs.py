"""A call leaves its arguments as they were, unless its name or its docs say otherwise."""

from __future__ import annotations

import contextlib
import re
import sys
import traceback
from collections.abc import Iterator
from dataclasses import replace
from types import FrameType
from typing import Any

from reviewbot.finding import Observed
from reviewbot.protocol.comparisons import Code
from reviewbot.protocol.verdicts import Evidence, Frame
from reviewbot.worker.inputs.api import Api
from reviewbot.worker.inputs.case import Case, Standing
from reviewbot.worker.inputs.namespace import Namespace
from reviewbot.worker.oracle.compare import Atom, Numbers, describe, is_unchanged, snapshot
from reviewbot.worker.oracle.judge import Comparison, Rule
from reviewbot.worker.oracle.reproducer import script
from reviewbot.worker.oracle.sides import Program
from reviewbot.worker.oracle.trial import Scope, frames_in

_SAYS_SO = re.compile(r"(?i)in[-_ ]?place|\bmodif|\boverwrit|\bmutat|\bdestroy|\bwritten (?:in)?to\b")
_ABOUT_OTHER_THINGS = re.compile(
    r"(?is)^(?!.*in[-_ ]?place).*(?:kwargs|\bdefault|\bsubclass|\bmodified (?:from|version))"
)


def _docs_say_so(doc: str) -> bool:
    """Settings too are overwritten, and methods modified."""
    sentences = re.split(r"\.\s|\n\s*\n", doc)
    return any(_SAYS_SO.search(each) and not _ABOUT_OTHER_THINGS.search(each) for each in sentences)


def declares_mutation(api: Api, namespace: Namespace) -> bool:
    return bool(
        namespace.is_listed("writing-functions", api.name) or _SAYS_SO.search(api.name) or _docs_say_so(api.doc)
    )


class UntouchedInputsRule(Rule):
    needs_fitting_arguments = False

    def relate(self, raw: Comparison) -> Comparison:
        if raw.right.failure or not raw.programs[1].trial.watched:
            return raw.unclear()
        changed = [name for name in raw.right.mutated if not is_meant(raw.case, name, raw.right.result == Atom("None"))]
        return (
            replace(raw, status="differ", aspect="mutation", variable=changed[0])
            if changed
            else replace(raw, status="agree")
        )

    def grade(self, raw: Comparison) -> Comparison:
        if raw.standing < Standing.GUESSED:
            return raw.unclear()
        is_local = not raw.programs[1].trial.on_peer
        return replace(
            raw, severity="warning", frames=place_of_change(raw.programs[1], raw.variable) if is_local else ()
        )

    def explain(self, failing: Comparison) -> Evidence:
        program = failing.programs[1]
        return mutation(
            failing,
            program,
            f"`{program.code}` changes its argument `{failing.variable}`, and neither its name nor its docs say so",
        )


def is_meant(case: Case, variable: str, gives_nothing: bool) -> bool:
    inputs = case.inputs
    apis = [*filter(None, [inputs.api]), *(api for api, _ in inputs.constructors)]
    given = {name: value.source("cpu") for name, value in case.sample.items() if _SAYS_SO.search(name)}
    options = (parameter for api in apis for parameter in api.forms[0] if _SAYS_SO.search(parameter.name))
    is_asked = any(given.get(option.name, option.default) != "False" for option in options)
    is_output = inputs.namespace.is_listed("output-parameters", variable)
    is_procedure = gives_nothing and not inputs.built
    return (
        is_asked
        or is_output
        or is_procedure
        or any(declares_mutation(api, inputs.namespace) for api in apis)
        or _docs_say_so(inputs.namespace.target.doc)
    )


def mutation(failing: Comparison, program: Program, message: str, *, is_wrong: bool = True) -> Evidence:
    """`is_wrong` is False where the fault is that the variable no longer changes."""
    name, trial = failing.variable, program.trial
    before = trial.run(Code(name)).result
    after = {**failing.left.mutated, **failing.right.mutated}[name]
    trial.namespace.use_module("copy")
    steps = [("result", replace(trial, setup=[*trial.setup, f"before = copy.deepcopy({name})"]), program.code)]
    text = "str({}.tolist())" if isinstance(after, Numbers) else "repr({})"
    ending = f"assert {text.format(name)} {'==' if is_wrong else '!='} {text.format('before')}, {name}"
    return Evidence(
        kind="mutation",
        severity=failing.severity,
        message=f"{message} {failing.remark}".rstrip(),
        repro=script(steps, ending, seeded=failing.oracle.draws_numbers(failing)),
        observed=(
            Observed(f"{name}, before", describe(before) if before else ""),
            Observed(f"{name}, afterwards", describe(after)),
        ),
        device=failing.case.device,
        variable=name,
        frames=failing.frames,
        entry=failing.case.observed,
    )


def place_of_change(program: Program, name: str) -> tuple[Frame, ...]:
    """The lines of the project that were running when the variable first changed."""
    tree = program.trial.namespace.session.settings.tree
    last: list[tuple[Frame, ...]] = [()]

    @contextlib.contextmanager
    def spy(scope: Scope) -> Iterator[None]:
        value = scope[name]
        before = snapshot(value)

        def on_event(frame: FrameType, event: str, argument: Any) -> Any:
            if not frame.f_code.co_filename.startswith(tree):
                return None
            if not is_unchanged(before, snapshot(value)):
                return sys.settrace(None)
            running = frame.f_back if event == "return" else frame
            last[0] = frames_in(tree, list(traceback.walk_stack(running))[::-1])
            return on_event

        sys.settrace(on_event)
        try:
            yield
        finally:
            sys.settrace(None)

    program.trial.run(program.code, spy=spy)
    return last[0]
