"""Gathers what a function says about shapes, and judges it from the source alone."""

from __future__ import annotations

import ast
import re
from dataclasses import replace
from functools import cached_property

from reviewbot.analysis.shapes.arguments import judge_by_callers, judge_by_use
from reviewbot.analysis.shapes.comments import stated_in_comments
from reviewbot.analysis.shapes.documented import (
    parameters_of,
    stated_in_code,
    stated_in_docstring,
    stated_in_shape_section,
)
from reviewbot.analysis.shapes.evidence import Followed
from reviewbot.analysis.shapes.following import FileModel, Passed
from reviewbot.analysis.shapes.judge import UNKNOWN, Judgement, judge_comment, judge_result
from reviewbot.analysis.shapes.signs import IN_CODE, IN_COMMENT, IN_DOCSTRING, raw_docstring
from reviewbot.analysis.shapes.stated import Stated
from reviewbot.source.python import Definition, Function
from reviewbot.text.syntax import named_parameters

_RESTS_ON_COMMENTS = "if the comments above it are right, the code gives"
_TUPLE = re.compile(r"(?i)^\(|tuple|sequence|list|\bsize\b")
_EVERYTHING = ("argument", "comment")


class StaticReview:
    """For one file."""

    def __init__(self, model: FileModel) -> None:
        self._model = model
        self._file = model.module.file
        self._followed_as_callers: set[Definition] = set()
        self._names_followed: set[tuple[str, bool]] = set()

    def stated_in(self, definition: Definition) -> list[Stated]:
        """A class's `Shape:` section belongs to its `forward`, and to the class itself only if that is inherited."""
        node, words = definition.node, self._model.words
        if isinstance(node, ast.ClassDef):
            inherits = not any(isinstance(member, Function) and member.name == "forward" for member in node.body)
            return self._in_class_docstring(definition, []) if inherits else []
        if not isinstance(node, Function):
            return []
        source = self._file.excerpt(definition.line, definition.end_line)
        found = stated_in_comments(node, self._model.module, words) if IN_COMMENT.search(source) else []
        if IN_CODE.search(source):
            found += stated_in_code(node, words)
        if IN_DOCSTRING.search(raw_docstring(self._file, definition)) and definition.doc:
            found += stated_in_docstring(definition.doc, node, words)
        if definition.parent and node.name == "forward":
            of_class = self._in_class_docstring(definition.parent, [p.arg for p in parameters_of(node)])
            is_restated = any(_has_other_rank(own, one) for own in found for one in of_class)
            found += [one for one in of_class if not (is_restated and one.role == "result")]
        found = [_loosened(one, node) if one.role == "result" else one for one in found]
        once = {(one.role, one.name, one.line if one.place else 0): one for one in reversed(found)}
        return sorted(once.values(), key=lambda one: one.line)

    def _in_class_docstring(self, definition: Definition, parameters: list[str]) -> list[Stated]:
        doc = definition.doc if "Shape" in raw_docstring(self._file, definition) else None
        return stated_in_shape_section(doc, parameters, self._model.words) if doc else []

    def judge(self, definition: Definition, stated: list[Stated]) -> tuple[dict[Stated, Judgement], Followed | None]:
        if definition.kind == "class":
            return dict.fromkeys(stated, UNKNOWN), None
        evidence = self._model.follow(definition, stated, trusting=_EVERYTHING)
        verdicts = {one: self._judge_argument(definition, one, evidence) for one in stated if one.role == "argument"}
        wrong = [one for one, verdict in verdicts.items() if verdict.is_loud]
        if wrong:  # One wrong argument is one finding, not one more for each comment that follows from it.
            evidence = self._model.follow(definition, [one for one in stated if one not in wrong], trusting=_EVERYTHING)
        rest = {one: _judge(one, evidence) for one in stated if one.role != "argument"}
        if any(verdict.is_loud for verdict in rest.values()):
            alone = self._model.follow(definition, [one for one in stated if one not in wrong], trusting=["argument"])
            rest = {one: _checked_alone(one, verdict, alone) for one, verdict in rest.items()}
        return {one: verdicts.get(one) or rest[one] for one in stated}, evidence

    def _judge_argument(self, definition: Definition, stated: Stated, evidence: Followed) -> Judgement:
        verdict = judge_by_use(stated, evidence)
        return judge_by_callers(stated, self._calls_to(definition)) if verdict.verdict == "undecided" else verdict

    def _calls_to(self, definition: Definition) -> list[Passed]:
        """Callers are followed without trusting their own docs, which are often copies of the callee's."""
        by_class = definition.parent is not None and definition.name == "forward"
        name = definition.parent.name if definition.parent and by_class else definition.name
        if (name, by_class) not in self._names_followed:
            self._names_followed.add((name, by_class))
            module = self._model.module
            around = dict.fromkeys(each for line in self._called_on.get(name, []) for each in module.enclosing(line))
            forwards = (forward for each in around for forward in module.named(f"{each.qualname}.forward"))
            for caller in forwards if by_class else around:
                if isinstance(caller.node, Function) and caller not in self._followed_as_callers:
                    self._followed_as_callers.add(caller)
                    self._model.follow(caller, as_caller=True)
        return self._model.calls[definition.function]

    @cached_property
    def _called_on(self) -> dict[str, list[int]]:
        """The lines on which each name is called."""
        found: dict[str, list[int]] = {}
        for number, line in enumerate(self._file.lines, 1):
            if "(" in line and not line.lstrip().startswith(("def ", "class ", ">>>", "#")):
                for name in re.findall(r"\b(\w+)\(", line):
                    found.setdefault(name, []).append(number)
        return found


def _loosened(stated: Stated, function: Function) -> Stated:
    """An axis that is named after a tuple stands for as many axes as that has."""
    names = {axis.name for shape in stated.shapes for axis in shape.axes}
    described = (
        part for p, default in named_parameters(function).items() if p.arg in names for part in (p.annotation, default)
    )
    is_tuple = any(_TUPLE.search(ast.unparse(part)) for part in described if part)
    return replace(stated, firm=False, in_prose=False) if is_tuple else stated


def _judge(stated: Stated, evidence: Followed) -> Judgement:
    return judge_comment(stated, evidence) if stated.place else judge_result(stated, evidence)


def _checked_alone(stated: Stated, verdict: Judgement, alone: Followed) -> Judgement:
    """Says so where a fault shows only if other comments are right. A docstring outranks those."""
    if not verdict.is_loud or _judge(stated, alone).is_loud:
        return verdict
    return replace(verdict, because=_RESTS_ON_COMMENTS) if stated.place else UNKNOWN


def _has_other_rank(own: Stated, other: Stated) -> bool:
    """One argument, documented twice. A result that is written beside one of its shapes goes with that one."""
    ranks = [{shape.fixed_rank and len(shape.axes) for shape in one.shapes} for one in (own, other)]
    return own.role == other.role == "argument" and own.name == other.name and ranks[0] != ranks[1]
