"""Reads a function's shape comments, and works out which statements each may describe."""

from __future__ import annotations

import ast
import re
from bisect import bisect_right
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import pairwise

from reviewbot.shapes.lexing import Comment, python_comments
from reviewbot.shapes.notation import ARROW, LONGEST_TEXT, Written, shapes_in
from reviewbot.shapes.stated import HEDGE, Place, Stated
from reviewbot.shapes.vocabulary import Vocabulary
from reviewbot.source.python import Function

MAY_HOLD_SHAPE = re.compile(r"#[^\n]{0,300}?(?:[,(\[\u00d7]| x |[A-Z\d]x[A-Z\d]|\b[BNCHWDTLS]{3})")
_CODE = re.compile(
    r"^(?:[\w.]+(?:, \w+)* [-+*/]?= .*\w[.(\[]|(?:return|assert|def|print|for|if|elif) ?.*[\w\]][(\[.]|>>>)"
)
_PRAGMA = re.compile(r"(?:\s#\s|(?:^|#)(?:noqa|type:|pylint:|pyright:|pyre-|fmt:|reviewbot:)).*")
_STEP = re.compile(rf"{ARROW.pattern}|^[\s`]*(?:back |in)?to[\s`]*$")
_SUBJECT = re.compile(
    r"(?:(?:input|output|now|the|shape of|size of) )*`*(?P<name>[\w.]+?)`*"
    r"(?:[. ](?:shape|size)(?:\(\))?| (?:now )?(?:is|are|has|of)(?: now| of| the)?(?: shape| size)?)?"
    r"(?: is)? ?(?::|=|==|~)?",
    re.IGNORECASE,
)
_PLAIN_LEAD = re.compile(
    r"(?:\W|\b(?:shapes?|size|out|output|results?|resulting|returns?|final|now|new|each|both|all|is|has|of|the"
    r"|tensor)\b)*",
    re.IGNORECASE,
)
_ACTION = re.compile(
    r"\b(?:reshape|view|permute|transpose|flatten|unflatten|squeeze|unsqueeze|expand|convert|rearrange|bring|back"
    r"|stack|concat|merge|split|reduce|project|pool|broadcast|repeat|tile|fold|unfold|swap|move|pack|unpack|add)\w*\b"
    r".*(?:\b(?:to|into|as|get)(?: shape)?|:)[\s:`]*$|^(?:create|make|build)(?: an?)?[\s`]*$|^each \w+:\s*$",
    re.IGNORECASE,
)
_SENTENCE_END = re.compile(r"(?<!\be\.g)(?<!\bi\.e)(?<!\.)\.(?:\s|$)")
_PURPOSE = re.compile(r"\b(?:so|because|since|which|broadcasts?)\b.*")
_PLAIN_TAIL = re.compile(r"[\s`.]*(?:$|[,;:#]|-+ |\(|(?:for|where|with|so|after|to)\b)")
_MOST_NEARBY = 8
_LONGEST_BLOCK = 20


def stated_in_comments(function: Function, lines: Sequence[str], words: Vocabulary) -> list[Stated]:
    source = "\n".join(lines[function.lineno - 1 : function.end_lineno])
    if not MAY_HOLD_SHAPE.search(source):
        return []
    layout = _Layout(function, lines)
    found: list[tuple[Comment, Stated]] = []
    for block in _blocks(python_comments(source, function.lineno)):
        read = [(group, stated) for group in _joined(block) for stated in _read(group, words, layout)]
        several = sum(not stated.name for _, stated in read) > 1 or len(block) > _LONGEST_BLOCK
        for group, stated in read:
            found.append((group[0], replace(stated, firm=stated.firm and not several and not _is_hedged(group, block))))
    marked = sorted({comment.line for comment, _ in found if not comment.trailing})
    return [placed for comment, stated in found if (placed := layout.place(comment, stated, marked))]


def _is_hedged(group: list[Comment], block: list[Comment]) -> bool:
    """Whether its sentence begins or goes on in other lines of the block, and has a doubt there."""
    above = " ".join(comment.text for comment in block if comment.line < group[0].line)
    below = " ".join(comment.text for comment in block if comment.line > group[-1].line)
    goes_on = not _SENTENCE_END.search(group[-1].text) and not re.match(r"[A-Z][a-z]", below)
    return bool(
        HEDGE.search(_SENTENCE_END.split(above)[-1]) or (goes_on and HEDGE.search(_SENTENCE_END.split(below)[0]))
    )


def _blocks(comments: Iterator[Comment]) -> list[list[Comment]]:
    blocks: list[list[Comment]] = []
    for comment in comments:
        comment = replace(
            comment, text=_PRAGMA.sub("", comment.text).strip() if len(comment.text) <= LONGEST_TEXT else ""
        )
        last = blocks[-1][-1] if blocks else None
        if last and last.line == comment.line - 1 and not (last.trailing or comment.trailing):
            blocks[-1].append(comment)
        else:
            blocks.append([comment])
    return blocks


def _joined(block: list[Comment]) -> list[list[Comment]]:
    """The lines of a block, with those that an arrow or an open bracket carries on kept together."""
    groups = [[block[0]]]
    for above, comment in pairwise(block):
        unclosed = sum(map(above.text.count, "([")) > sum(map(above.text.count, ")]"))
        if unclosed or ARROW.match(comment.text) or above.text.endswith(("->", "=>", "→", " or")):
            groups[-1].append(comment)
        else:
            groups.append([comment])
    return groups


def _read(group: list[Comment], words: Vocabulary, layout: _Layout) -> Iterator[Stated]:
    text = "\n".join(comment.text for comment in group)
    flat = text.replace("\n", " ")
    shapes = [] if _CODE.match(flat[:300]) else shapes_in(flat, words, bare=True)
    # `(N)` and `[T]` in a sentence are asides.
    shapes = [s for s in shapes if len(s.axes) > 1 or (s.axes and (s.cued or "," in s.text or flat.endswith(s.text)))]
    start = 0
    for clause in _clauses(flat, shapes, layout):
        end = clause[-1].end if clause[-1] is not shapes[-1] else len(flat)
        stated = _clause(flat, start, end, clause, layout.variables)
        yield replace(stated, line=group[0].line + text.count("\n", 0, stated.shapes[0].start))
        start = end


def _clauses(text: str, shapes: list[Written], layout: _Layout) -> list[list[Written]]:
    """Splits `q: (B, T), k: (B, S)` at each variable."""
    clauses = [shapes[:1]] if shapes else []
    for left, right in pairwise(shapes):
        if _subject(text[left.end : right.start], layout.variables):
            clauses.append([])
        clauses[-1].append(right)
    return clauses


def _subject(lead: str, variables: Collection[str]) -> str:
    subject = _SUBJECT.fullmatch(lead.strip(" ,;`"))
    return subject["name"] if subject and subject["name"] in variables else ""


def _clause(text: str, start: int, end: int, shapes: list[Written], variables: Collection[str]) -> Stated:
    lead = _SENTENCE_END.split(text[start : shapes[0].start])[-1]
    tail = _PURPOSE.sub("", _SENTENCE_END.split(text[shapes[-1].end : end])[0])
    steps = [[shapes[0]]]
    joints: list[str] = []
    for left, right in pairwise(shapes):
        gap = text[left.end : right.start]
        if _STEP.search(gap):
            steps.append([right])
            joints = []
        else:
            steps[-1].append(right)
            joints.append(gap.strip(" `,"))
    name = _subject(lead, variables)
    prose = " ".join(
        [re.sub(r"^[Bb]roadcast ", "", lead), tail, *(text[left.end : right.start] for left, right in pairwise(shapes))]
    )
    introduced = name or len(steps) > 1 or _PLAIN_LEAD.fullmatch(lead) or _ACTION.search(ARROW.sub(":", lead))
    # `B*C -> (b, c)` speaks of some axes only.
    if len(steps) == 1 and re.search(rf"\b[A-Za-z]\*[A-Za-z] ?(?:{ARROW.pattern})", lead):
        introduced = None
    plain = _PLAIN_TAIL.match(tail) and not ARROW.search(tail) and not re.search(r"\bor\b|,.*[)\]]", tail)
    numbers_only = not any(axis.names or shape.cued for shape in steps[-1] for axis in shape.axes)
    firm = (
        introduced
        and plain
        and set(joints) <= {"or", "|", "/", "=", "=="}
        and not HEDGE.search(prose)
        and not numbers_only
    )
    before = steps[0][0] if len(steps) > 1 and len(steps[0]) == 1 else None
    return Stated(role="comment", line=0, shapes=tuple(steps[-1]), firm=bool(firm), name=name, before=before)


class _Layout:
    """Where a function's statements are."""

    def __init__(self, function: Function, lines: Sequence[str]) -> None:
        self._function = function
        self._lines = lines

    @cached_property
    def variables(self) -> frozenset[str]:
        statements = (block[index] for _, block, index in self._statements)
        targets = [t for s in statements for t in getattr(s, "targets", None) or [getattr(s, "target", None)] if t]
        nodes = [node for root in [*targets, self._function.args] for node in ast.walk(root)]
        stored = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
        return frozenset(stored | {node.arg for node in nodes if isinstance(node, ast.arg)}) - {"shape", "size"}

    @cached_property
    def _statements(self) -> list[tuple[int, list[ast.stmt], int]]:
        """Each statement's first line, its block and its index there, in source order."""
        found = [(s.lineno, block, i) for block in blocks_in(self._function) for i, s in enumerate(block)]
        return sorted(found, key=lambda entry: entry[0])

    def place(self, comment: Comment, stated: Stated, marked: list[int]) -> Stated | None:
        position = bisect_right(self._statements, comment.line, key=lambda entry: entry[0])
        if position == 0 and comment.trailing:
            return self._in_signature(comment, stated)
        _, block, index = self._statements[max(position - 1, 0)]
        around = block[index]
        last = around.end_lineno or around.lineno
        if position and comment.line <= last and not hasattr(around, "body"):
            whole = comment.trailing and comment.line == last
            inner = 0 if whole else comment.line + (not comment.trailing)
            place = Place((around.lineno,), trailing=True, inner_line=inner, chained=_is_chained(around))
            return replace(stated, place=place, firm=stated.firm and whole)
        if comment.trailing or position == len(self._statements):
            return None
        _, block, index = self._statements[position]
        next_mark = next(iter(marked[bisect_right(marked, block[index].lineno) :][:1]), 2**62)
        following = [s for s in block[index : index + _MOST_NEARBY] if s.lineno < next_mark]
        inside = [node.lineno for s in following for block in [[s], *blocks_in(s)] for node in block]
        nearby = (*([around.lineno] if position else []), *inside[: 4 * _MOST_NEARBY])
        place = Place(self._carrying_on(following), nearby, chained=_is_chained(following[0]))
        # A comment that closes a paragraph or a block speaks of what came before it.
        closing = (
            not self._lines[following[0].lineno - 2].strip()
            or _indent(self._lines[comment.line - 1]) > following[0].col_offset
        )
        return replace(stated, place=place, firm=stated.firm and not closing)

    def _in_signature(self, comment: Comment, stated: Stated) -> Stated | None:
        given = self._function.args
        here = [a.arg for a in [*given.posonlyargs, *given.args, *given.kwonlyargs] if a.lineno == comment.line]
        if comment.line == self._function.lineno or len(here) != 1 or stated.before:
            return None
        return replace(stated, role="argument", name=here[0])

    def _carrying_on(self, following: list[ast.stmt]) -> tuple[int, ...]:
        kept, made = [following[0].lineno], _names(following[0], ast.Store)
        for above, statement in pairwise(following):
            if statement.lineno > (above.end_lineno or 0) + 1:
                break
            if made & _names(statement, ast.Load) or not made:
                kept.append(statement.lineno)
                made |= _names(statement, ast.Store)
        return tuple(kept)


def blocks_in(node: ast.AST) -> Iterator[list[ast.stmt]]:
    """Every list of statements under a node. Far quicker than `ast.walk`, as it passes over expressions."""
    for field in ("body", "handlers", "cases", "orelse", "finalbody"):
        members = getattr(node, field, [])
        if members and isinstance(members[0], ast.stmt):
            yield members
        for member in members:
            if hasattr(member, "body") or hasattr(member, "cases"):
                yield from blocks_in(member)


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _names(statement: ast.stmt, context: type[ast.expr_context]) -> set[str]:
    return {node.id for node in ast.walk(statement) if isinstance(node, ast.Name) and isinstance(node.ctx, context)}


def _is_chained(statement: ast.stmt) -> bool:
    return sum(isinstance(node, ast.Call | ast.Subscript | ast.BinOp) for node in ast.walk(statement)) > 1
