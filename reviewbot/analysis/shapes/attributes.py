"""The shapes that a class's docstring gives for its attributes, which are measured on objects built from it."""

from __future__ import annotations

import re
from collections.abc import Iterator

from reviewbot.analysis.shapes.documented import described, entries_in
from reviewbot.analysis.shapes.stated import Stated
from reviewbot.analysis.shapes.vocabulary import ShapeWords
from reviewbot.protocol.shapes import SizedInputs
from reviewbot.source.python import Definition

_SIZES = ((12, 20, 28, 44, 52, 68), (20, 28, 12, 52, 44, 76))


def stated_attributes(cls: Definition, words: ShapeWords) -> Iterator[Stated]:
    doc = cls.doc
    for section in doc.sections.sections if doc and cls.parameters else ():
        if doc and re.match(r"\W*(?:Attributes|Variables)", doc.text[section.start : section.body]):
            for name, start, end in entries_in(doc.text, section):
                yield from described(doc, start, end, words, name, role="attribute")


def settings_for(stated: list[Stated], cls: Definition) -> tuple[tuple[SizedInputs, ...], ...]:
    """Each parameter that a shape names as an axis of its own gets another size."""
    axes = (axis for one in stated for shape in one.shapes for axis in shape.axes)
    names = dict.fromkeys(axis.names[0].lower() for axis in axes if axis.names and axis.names[0] in cls.parameters)
    return (tuple(SizedInputs({}, dict(zip(names, sizes, strict=False))) for sizes in _SIZES),)
