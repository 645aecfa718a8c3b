"""Examples without prompts: blocks of Python in a docstring, or in a Markdown or reST page."""

from __future__ import annotations

import ast
import re
import textwrap
from collections.abc import Iterator, Sequence

from reviewbot.text.examples.find import Example, examples_in
from reviewbot.text.syntax import bound_names, names_in, parsed

_FENCED = r"^(?P<margin> *)(?P<fence>```+|~~~+) *\{?(?:python3?|py|pycon)\b[^\n]*\n(?P<fenced>(?:.*\n)*?) *(?P=fence)"
_DIRECTIVE = r"\.\. +(?:(?:code|code-block|sourcecode):: *(?:python3?|py|pycon)|testcode::|doctest::)|Examples?::"
_INDENTED = rf"^(?P<indent> *)(?:{_DIRECTIVE}) *\n(?: +:[\w-]+:.*\n)*(?P<indented>(?:(?P=indent) +\S.*\n?| *\n)+)"
_BLOCK = re.compile(f"{_FENCED}|{_INDENTED}", re.MULTILINE)
_SIGNS = ("```", "~~~", "code", "doctest::", "Example::", "Examples::")
_LONGEST = 20_000


def blocks_of(text: str) -> Iterator[list[Example]]:
    """The statements of each block that is valid Python, or that has prompts."""
    for found in _BLOCK.finditer(text) if any(sign in text for sign in _SIGNS) else ():
        group = "fenced" if found["fence"] else "indented"
        start, code = found.start(group), found[group]
        if len(code) > _LONGEST:
            continue
        if ">>>" in code:
            yield [_moved(example, start) for example in examples_in(code)]
        elif tree := parsed(source := textwrap.dedent(code)):
            yield list(_statements(tree, source, code, start))


def needed_for(block: Sequence[Example], earlier: Sequence[Example]) -> list[Example]:
    """The statements further up a page that give the block's names their values."""
    needed: set[str] = set()
    for example in reversed(block):
        tree = parsed(example.source)
        needed = (needed - bound_names(tree)) | names_in(tree, context=ast.Load) if tree else needed
    kept = []
    for example in reversed(earlier):
        if (tree := parsed(example.source)) and not needed.isdisjoint(bound := bound_names(tree)):
            kept.append(example)
            needed = (needed - bound) | names_in(tree, context=ast.Load)
    return kept[::-1]


def _moved(example: Example, by: int) -> Example:
    return Example(example.source, example.output, example.start + by, example.output_start + by, example.end + by)


def _statements(tree: ast.Module, source: str, written: str, offset: int) -> Iterator[Example]:
    lines, starts = source.split("\n"), [offset, *(offset + end.end() for end in re.finditer("\n|\\Z", written))]
    done = 0
    for statement in tree.body:
        first = min(part.lineno for part in [statement, *getattr(statement, "decorator_list", [])])
        last = statement.end_lineno or first
        if last > done:  # Not one after a semicolon. The comment above may say that it fails on purpose.
            remarks = [line for line in lines[done : first - 1] if line.startswith("#")]
            yield from (
                Example(line, "", starts[first - 1], starts[first - 1], starts[first - 1] + 1) for line in remarks
            )
            end = starts[last] - written.startswith("\n", starts[last] - offset - 1)
            yield Example("\n".join(lines[first - 1 : last]).strip(), "", starts[first - 1], end, end)
        done = last
