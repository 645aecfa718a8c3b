"""The README and other pages whose examples use the project's code."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Collection, Iterator

from reviewbot.protocol.request import Span, Target
from reviewbot.source.docstring import Docstring, joined
from reviewbot.source.layout import roots_of
from reviewbot.source.project import Project
from reviewbot.text.examples.blocks import blocks_of
from reviewbot.text.examples.find import Example

LANGUAGES = ("markdown", "rest")
_MOST_PAGES, _MOST_BLOCKS = 8, 6
_ABOUT_THE_PAST = re.compile(r"(?i)change|history|news|release|migrat|upgrad|deprecat")


def page_of(project: Project, path: str) -> Docstring:
    return joined([(line + "\n", number) for number, line in enumerate(project.file(path).lines, 1)])


def package_of(project: Project, path: str) -> Target | None:
    """The first of the project's packages that the page imports. A page about earlier releases has none."""
    if _ABOUT_THE_PAST.search(path):
        return None
    roots = project.model(_roots)
    for name in dict.fromkeys(re.findall(r"(?m)^[ >]*(?:from|import) (\w+)", project.text(path))):
        if (root := next((root for root in roots if project.path_of(root, name)), None)) is not None:
            return Target(root, name, "", name, "")
    return None


def examples_using(project: Project, words: Collection[str]) -> Iterator[tuple[str, list[Span]]]:
    """The pages, those at the top first, each with the lines of the blocks that name one of the words."""
    paths = sorted(project.mentioning(words, *LANGUAGES), key=lambda path: (posixpath.dirname(path).count("/"), path))
    for path in [path for path in paths if package_of(project, path)][:_MOST_PAGES]:
        page = page_of(project, path)
        using = _blocks_using(page.text, set(words))
        if spans := [(page.line_at(block[0].start), page.line_at(block[-1].end - 1)) for block in using]:
            yield path, spans[:_MOST_BLOCKS]


def _blocks_using(text: str, words: set[str]) -> Iterator[list[Example]]:
    """A variable that is made from one of the words stands for it further down."""
    for block in blocks_of(text):
        using = [example for example in block if not words.isdisjoint(re.findall(r"\w+", example.source))]
        words.update(name for example in using for name in re.findall(r"\A(\w+) = ", example.source))
        yield from [block] * bool(using)


def _roots(project: Project) -> list[str]:
    return list(dict.fromkeys([*roots_of(project.files).own, ""]))
