"""The words for one step's fault, and a standalone script with only the earlier steps that it needs."""

from __future__ import annotations

import ast
import textwrap
from collections.abc import Mapping, Sequence

from reviewbot.finding import Observed
from reviewbot.protocol.examples import FailedStep
from reviewbot.protocol.verdicts import Evidence
from reviewbot.worker.inputs.namespace import Binding, import_lines
from reviewbot.worker.tasks.examples.judge import StepFault
from reviewbot.worker.tasks.examples.run import Luck, StepResult
from reviewbot.worker.tasks.examples.script import ParsedStep

_PRINTS = {"values": "other values", "shape": "another shape", "dtype": "another dtype", "text": "other text"}
_MOST_SHOWN = 300


def failed_step(
    ran: Sequence[tuple[ParsedStep, StepResult]], fault: StepFault, assumed: Mapping[str, Binding]
) -> FailedStep:
    """`ran` ends with the faulty step."""
    step, result = ran[-1][0].step, ran[-1][1]
    printed = "" if result.raised else " ".join(result.printed.split())
    if result.raised:
        detail = result.message.partition("\n")[0][:200]
        instead = f", not the {step.raises} that it shows" if step.raises else ""
        message = f"this example raises {result.raised[0]}{instead}: {detail}".rstrip(": ")
    elif fault.kind == "no-exception":
        message = f"this example shows a {step.raises}, but raises nothing"
    else:
        message = f"this example prints {_PRINTS[fault.kind]} than it shows"
    shown = printed[:_MOST_SHOWN] + "..." * (len(printed) > _MOST_SHOWN)
    evidence = Evidence(
        kind=fault.kind,
        severity=fault.severity,
        message=message,
        repro=_reproducer(ran, fault, assumed),
        raises=result.raised[0] if result.raised else "AssertionError",
        observed=(Observed(step.source[:200], shown),) if shown else (),
    )
    return FailedStep(len(ran) - 1, evidence, bool(result.raised), result.printed if fault.by_values else "")


def _reproducer(ran: Sequence[tuple[ParsedStep, StepResult]], fault: StepFault, assumed: Mapping[str, Binding]) -> str:
    statement, result = ran[-1]
    earlier = [pair for pair in ran[:-1] if pair[0].tree.body and not (pair[1].not_run or pair[1].raised)]
    variables = {name for step, _ in earlier if not step.is_import for name in step.binds}
    needed, lines = set(statement.reads), []
    for step, outcome in reversed(earlier):
        only_shows = step.expression and outcome.printed and not any(name.endswith("_") for name, _ in step.calls)
        # A call may reach a variable that it does not name, as a backward pass does.
        is_setting = not (step.binds or only_shows) and not (step.reads & variables and _is_plain(step))
        changes = step.reads & variables & needed and not (only_shows and _is_plain(step))
        shares_seed = result.chance == outcome.chance == Luck.SEEDED
        kept_value = step.expression if "_" in needed else None
        if step.binds & (needed | {"*"}) or changes or is_setting or shares_seed or kept_value:
            lines.append(f"_ = {ast.unparse(kept_value)}" if kept_value else step.step.source)
            needed = (needed - {"_"} if kept_value else needed) | step.reads
    header = import_lines(assumed[name] for name in needed & assumed.keys())
    return "\n".join([*header, "", *reversed(lines), _ending(statement, result, fault), ""]).lstrip()


def _is_plain(statement: ParsedStep) -> bool:
    """Whether it calls no method and no function of the example's own, either of which could change a variable."""
    callees = [node.func for node in statement.nodes if isinstance(node, ast.Call)]
    return all(ast.unparse(callee).startswith(("torch.", "np.", "jnp.", "print")) for callee in callees)


def _ending(statement: ParsedStep, result: StepResult, fault: StepFault) -> str:
    step = statement.step
    if fault.kind in ("raises", "other-exception"):
        return step.source
    if fault.kind == "no-exception":
        return f'{step.source}\nraise AssertionError("no {step.raises} was raised")'
    if statement.expression and len(statement.tree.body) == 1 and not result.stdout:
        lines = [f"printed = repr({ast.unparse(statement.expression)})"]
    else:
        as_typed = f"exec(compile({step.source + chr(10)!r}, 'example', 'single'))"
        captured = textwrap.indent(as_typed if result.echoes else ast.unparse(statement.tree), "    ")
        lines = ["import contextlib, io", f"with contextlib.redirect_stdout(io.StringIO()) as output:\n{captured}"]
        lines.append("printed = output.getvalue()")
    lines.append(f"shown = {' '.join(step.shown.replace('<BLANKLINE>', '').split())!r}")
    if fault.by_values:
        return "\n".join([*lines, 'assert "".join(printed.split()) == "".join(shown.split()), printed'])
    masked = r"""re.sub(r"(?<!\w)[-+]?\d+|\s", "", {})"""
    comparison = f"assert {masked.format('printed')} == {masked.format('shown')}, printed"
    return "\n".join(["import re", *lines, f"{comparison}  # The values are random."])
