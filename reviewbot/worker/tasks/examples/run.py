"""Runs an example once. A step that cannot run takes with it only the steps that depend on it."""

from __future__ import annotations

import ast
import contextlib
import enum
import inspect
import io
import random
import re
import sys
import traceback
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from reviewbot.protocol.reasons import Reason
from reviewbot.protocol.reasons.calling import Calling
from reviewbot.protocol.reasons.examples import Stepping
from reviewbot.text.syntax import bound_names, parsed
from reviewbot.worker.libraries import LIBRARIES, loaded
from reviewbot.worker.oracle.trial import as_at_a_prompt, message_of
from reviewbot.worker.process.guard import guarded
from reviewbot.worker.tasks.examples.script import ParsedStep

_FILENAME = "<example>"
_MOST_PRINTED = 60_000


class Luck(enum.IntEnum):
    """How far a value rests on chance."""

    NONE = 0
    SEEDED = 1
    RANDOM = 2


@dataclass
class StepResult:
    """What one step did."""

    not_run: Reason | None = None
    printed: str = ""
    echoes: Sequence[str] = ()
    """The parts of `printed` that are values of expressions."""
    stdout: str = ""
    """The rest of it."""
    unshown: str = ""
    """What the steps just before it printed, with no output below them. Authors may list it all at the end."""
    implied: str = ""
    """What the shown output may also mean: the variable just assigned, or another name for the value."""
    raised: Sequence[str] = ()
    """The names of the exception's class and its bases."""
    message: str = ""
    direct: bool = False
    """It was raised by the step itself or by native code, not in a Python function below it."""
    missing_module: str = ""
    conditional_name: str = ""
    """A missing name that its module's source defines under a condition."""
    chance: Luck = Luck.NONE
    words: Sequence[str] = ()
    """The functions that its values went through."""


class ExampleRun:
    def __init__(self, names: Mapping[str, Any], knowledge: Mapping[str, Any]) -> None:
        self._scope = {"__name__": "__main__", **names}
        self._patterns = knowledge["example-names"]
        self._lost: dict[str, Reason] = {}
        """The names that do not hold what the author's did, and why."""
        self._chance: dict[str, Luck] = {}
        self._words: dict[str, set[str]] = {}
        self._links: dict[str, set[str]] = {}
        self._seeded: set[str] = set()
        self._is_unsettled = False
        self._states: dict[str, object] = {}
        """Of the global generators, after the latest step."""

    def all(self, statements: Sequence[ParsedStep], seed: int) -> list[StepResult]:
        random.seed(seed)
        for library in loaded():
            if library.random_state() is not None:
                library.seed(seed)
        self._states = _generator_states()
        with as_at_a_prompt():
            results = [self._step(statement) for statement in statements]
        for statement, before, result in zip(statements, results, results[1:], strict=False):
            result.unshown = "" if statement.step.shown else (before.unshown + before.stdout)[:_MOST_PRINTED]
            result.chance = max(result.chance, before.chance) if result.unshown else result.chance
        return results

    def _step(self, statement: ParsedStep) -> StepResult:
        reads = statement.reads | {link for name in statement.reads for link in self._links.get(name, ())}
        lost = next((self._lost[name] for name in sorted(reads) if name in self._lost), None)
        if reason := statement.unmet or (lost if statement.tree.body else None):
            self._lose(statement, reason)
            return StepResult(not_run=reason)
        result = self._execute(statement)
        before, self._states = self._states, _generator_states()
        drawn = {name for name, state in self._states.items() if before.get(name, state) != state}
        if result.not_run or (result.raised and not statement.step.raises):
            self._lose(statement, result.not_run or Stepping.EARLIER_FAILED())
            return result
        if self._is_unsettled and statement.step.shown:
            result.chance = Luck.RANDOM
        inherited = (self._chance.get(name, Luck.NONE) for name in reads)
        result.chance = max(result.chance, self._own_chance(statement, drawn), *inherited)
        words = {name for name, _ in statement.calls}.union(*(self._words.get(name, ()) for name in reads))
        result.words = sorted(words)
        for name in statement.binds | ({"_"} if statement.expression else set()):
            self._lost.pop(name, None)
            self._chance[name], self._words[name] = result.chance, words
            self._links[name] = self._variables(reads) if self._may_alias(statement) else set()
        for name in self._changed_by(statement):
            self._chance[name] = result.chance
        return result

    @staticmethod
    def _may_alias(statement: ParsedStep) -> bool:
        """Whether what it binds may go on seeing the variables that it reads, as a view or a function does."""
        return not isinstance(getattr(statement.tree.body[0], "value", None), ast.BinOp | ast.Compare)

    def _variables(self, names: set[str]) -> set[str]:
        return {name for name in names if name in self._chance and not inspect.ismodule(self._scope.get(name))}

    def _changed_by(self, statement: ParsedStep) -> set[str]:
        """The variables that it may change in place, with those that may share their memory."""
        mutates = any(name.endswith("_") for name, _ in statement.calls) or "out=" in statement.step.source
        if not mutates and (statement.step.shown or (statement.binds and isinstance(statement.nodes[1], ast.Assign))):
            return set()
        direct = self._variables(statement.reads)
        return self._variables(direct.union(*(self._links.get(name, ()) for name in direct)))

    def _lose(self, statement: ParsedStep, reason: Reason) -> None:
        if statement.is_import and statement.unmet:  # The docs may well take that name for granted anyway.
            return
        changed = self._changed_by(statement) if statement.tree.body else self._variables(statement.reads)
        self._lost |= dict.fromkeys({*statement.binds, *changed, "_"}, reason)
        is_setting = statement.expression and not statement.step.shown and not self._variables(statement.reads)
        if is_setting and statement.reads & {*LIBRARIES, *(library.alias for library in LIBRARIES.values())}:
            self._is_unsettled = True  # Such as a seed, or print options.
        if statement.step.source.strip() == "...":
            self._lost |= dict.fromkeys(self._variables(set(self._chance)), reason)

    def _own_chance(self, statement: ParsedStep, drawn: set[str]) -> Luck:
        def calls(entry: str, given: bool | None = None) -> bool:
            pattern = self._patterns[entry]
            return any(re.fullmatch(pattern, name) and given in (None, has) for name, has in statement.calls)

        if calls("seeding", given=True):
            self._seeded |= drawn or {*LIBRARIES}
            return Luck.SEEDED
        literal = re.search(r"Tensor\(\s*\[", statement.step.source)
        attributes = re.findall(r"\.(__\w+__)", statement.step.source)
        if (calls("unrepeatable") and not literal) or calls("generator", given=False) or drawn - self._seeded:
            return Luck.RANDOM
        if any(re.fullmatch(self._patterns["unrepeatable"], name) for name in attributes):
            return Luck.RANDOM
        return Luck.SEEDED if drawn or calls("generator") or calls("random") else Luck.NONE

    def _execute(self, statement: ParsedStep) -> StepResult:
        result, output, echoes = StepResult(), io.StringIO(), []

        def echo(value: object) -> None:
            if value is not None:
                self._scope["_"] = value
                if statement.step.shown:
                    echoes.append(f"{value!r}\n")
                    output.write(echoes[-1])

        prompt, sys.displayhook = sys.displayhook, echo
        with guarded() as refused, contextlib.redirect_stdout(output):
            try:
                for node in statement.tree.body:
                    exec(compile(ast.Interactive([node]), _FILENAME, "single", dont_inherit=True), self._scope)
                result.implied = self._implied(statement, self._scope.get("_"))
            except BaseException as error:
                result = StepResult(not_run=Calling.NEEDS(need=refused[0])) if refused else _failure(error)
            finally:
                sys.displayhook = prompt
        result.printed = result.stdout = output.getvalue()[:_MOST_PRINTED]
        result.echoes = [text[:_MOST_PRINTED] for text in echoes[-20:]]
        for text in result.echoes:
            result.stdout = result.stdout.replace(text, "", 1)
        return result

    def _evaluate(self, node: ast.expr) -> Any:
        return eval(compile(ast.Expression(node), _FILENAME, "eval", dont_inherit=True), self._scope)

    def _implied(self, statement: ParsedStep, value: Any) -> str:
        shown = statement.step.shown.strip()
        with contextlib.suppress(Exception):
            match statement.tree.body:
                case [ast.Assign(targets=[target])] if shown:
                    return repr(self._evaluate(ast.parse(ast.unparse(target), mode="eval").body))[:_MOST_PRINTED]
                case [ast.Expr()] if re.fullmatch(r"[A-Za-z]\w*(\.\w+)+", shown):
                    return shown if self._evaluate(ast.parse(shown, mode="eval").body) is value else ""
        return ""


def _generator_states() -> dict[str, object]:
    return {"random": hash(random.getstate()), **{library.name: library.random_state() for library in loaded()}}


def _failure(error: BaseException) -> StepResult:
    frame, _ = list(traceback.walk_tb(error.__traceback__))[-1]
    return StepResult(
        raised=[cls.__name__ for cls in type(error).__mro__],
        message=message_of(error)[:1000],
        direct=frame.f_code.co_filename == _FILENAME,
        missing_module=(error.name or "not named") if isinstance(error, ImportError) else "",
        conditional_name=_conditional_name(error),
    )


def _conditional_name(error: BaseException) -> str:
    missing = re.match(r"cannot import name '(\w+)' from '([\w.]+)'", str(error))
    name = missing[1] if missing else ""
    module: object = sys.modules.get(missing[2]) if missing else None
    if isinstance(error, AttributeError):
        name, module = error.name or "", error.obj
    with contextlib.suppress(OSError, TypeError):
        tree = parsed(inspect.getsource(module)) if inspect.ismodule(module) else None
        for branch in (node for node in tree.body if isinstance(node, ast.If | ast.Try)) if tree else ():
            only_for_types = "TYPE_CHECKING" in ast.dump(getattr(branch, "test", ast.Pass()))
            if not only_for_types and name in bound_names(branch):
                return name
    return ""
