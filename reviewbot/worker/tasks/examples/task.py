"""Gives a docstring's examples their verdict."""

from __future__ import annotations

import contextlib
import importlib
import os
import re
import sys
import tempfile
from collections.abc import Mapping, Sequence

from reviewbot.protocol.examples import ExamplesRan, LooksWrong, RunExamples
from reviewbot.protocol.reasons import Reason
from reviewbot.protocol.reasons.claims import Claiming
from reviewbot.protocol.reasons.examples import Stepping
from reviewbot.protocol.request import Target
from reviewbot.worker.inputs.namespace import Binding, Namespace
from reviewbot.worker.process.forked import can_fork, in_child
from reviewbot.worker.process.guard import guarded
from reviewbot.worker.session import Session
from reviewbot.worker.tasks import serves
from reviewbot.worker.tasks.examples.evidence import failed_step
from reviewbot.worker.tasks.examples.judge import StepFault, StepJudge
from reviewbot.worker.tasks.examples.run import ExampleRun, Luck, StepResult
from reviewbot.worker.tasks.examples.script import ParsedStep, assumed_names

_REPEATS, _REPEATS_IF_RANDOM = 1, 5
_SETS_STATE = re.compile(
    r"\bset_?\w*\(|register|config|\buse_|\benable|\bdisable|patch|define|library|\.\w+ *= [^=]|__enter__"
)


def _prepare(session: Session, request: RunExamples) -> None:
    """Imports happen here, once, rather than in each child."""
    for statement in map(ParsedStep, request.steps):
        if statement.is_import and not statement.unmet and "__future__" not in statement.step.source:
            with contextlib.suppress(Exception), guarded():
                exec(statement.step.source, {})


@serves(RunExamples, _prepare)
def run_examples(session: Session, request: RunExamples) -> ExamplesRan | LooksWrong:
    target, statements = request.target, list(map(ParsedStep, request.steps))
    called = {name for statement in statements for name, _ in statement.calls if name}
    session.require_unaltered(target, called)
    with guarded():
        namespace = Namespace(session, target)
        assumed = assumed_names(statements, namespace)
    judge = StepJudge(target.symbol, assumed, namespace)
    seed = session.settings.seed
    results = _results(session, statements, assumed, seed, apart=request.isolated)
    verdicts = list(map(judge.verdict, statements, results))
    faulty = [index for index, verdict in enumerate(verdicts) if isinstance(verdict, StepFault)]
    if faulty and not request.isolated:
        return LooksWrong()
    by_chance = any(result.chance == Luck.RANDOM for result in results)
    for repeat in range(_REPEATS_IF_RANDOM if by_chance else _REPEATS):
        if faulty := [index for index in faulty if isinstance(verdicts[index], StepFault)]:
            again = _results(session, statements[: faulty[-1] + 1], assumed, seed + 1 + repeat, apart=True)
            for index in faulty:
                if judge.verdict(statements[index], again[index]) != verdicts[index]:
                    verdicts[index] = Stepping.UNSTEADY()
    failed = []
    for index, fault in enumerate(verdicts):
        if isinstance(fault, StepFault) and _is_declared(session, target, statements[index], results[index]):
            verdicts[index] = Claiming.DECLARED()
        elif isinstance(fault, StepFault):
            ran = list(zip(statements[: index + 1], results, strict=False))
            failed.append(failed_step(ran, fault, assumed))
    gap = next((verdict for verdict in verdicts if isinstance(verdict, Reason)), None)
    return ExamplesRan(tuple(failed), gap, any(map(judge.ignores_values, statements, results)))


def _results(
    session: Session, statements: Sequence[ParsedStep], assumed: Mapping[str, Binding], seed: int, *, apart: bool
) -> list[StepResult]:
    names = {name: binding.value for name, binding in assumed.items()}
    # A fork takes ten times as long as most examples, so it is kept for those that need one.
    apart = apart or any(_SETS_STATE.search(statement.step.source) for statement in statements)
    known, home = set(sys.modules), os.getcwd()

    def once() -> tuple[list[StepResult], list[str]]:
        results = ExampleRun(names, session.knowledge).all(statements, seed)
        return results, [name for name in sys.modules if name not in known]

    with tempfile.TemporaryDirectory(dir=home, ignore_cleanup_errors=True) as folder:
        os.chdir(folder)
        try:
            if apart and can_fork():
                results, imported = in_child(once, session.settings.timeout)
                _import_too(imported)
            else:
                session.spent |= apart
                results, _ = once()
        finally:
            os.chdir(home)
    return results


def _import_too(modules: Sequence[str]) -> None:
    """What a child imported: the next one need not, and the cache learns which files the answer depends on."""
    for name in modules:
        with contextlib.suppress(Exception), guarded():
            importlib.import_module(name)


def _is_declared(session: Session, target: Target, statement: ParsedStep, result: StepResult) -> bool:
    """An unbuilt tree may declare the very name or keyword that the installed build lacks."""
    if not (result.raised and session.loader.uses_build(target.module)):
        return False
    if result.missing_module:
        return True
    quoted = re.findall(r"'(\w+)'", result.message)[-1:]
    if "AttributeError" in result.raised:
        return any(session.loader.declarations(target.module, name) for name in quoted)
    keywords = set(re.findall(r"(\w+)=", statement.step.source))
    lines = (line for name, _ in statement.calls if name for line in session.loader.declarations(target.module, name))
    return "TypeError" in result.raised and any(keywords & {*re.findall(r"\w+", line)} for line in lines)
