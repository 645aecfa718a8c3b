"""The `>>>` examples of a docstring. Unlike doctest's parser, this one never rejects uneven indentation."""

from __future__ import annotations

from dataclasses import dataclass

from reviewbot.markup.sections import rows_of


@dataclass(frozen=True)
class Example:
    source: str
    output: str
    start: int
    output_start: int
    end: int


def examples_in(doc: str) -> list[Example]:
    rows = rows_of(doc) if ">>>" in doc else []
    examples = []
    index = 0
    while index < len(rows):
        first = rows[index]
        index += 1
        if not first.text.startswith(">>>"):
            continue
        source = [first.text[3:].removeprefix(" ")]
        while index < len(rows) and rows[index].text and _continues(source, rows[index].text):
            text = rows[index].text
            source.append(text[4:] if text.startswith((">>>", "...")) else text)
            index += 1
        output_start = rows[index - 1].end + 1
        output = []
        while index < len(rows) and rows[index].text and not rows[index].text.startswith((">>>", "```")):
            output.append(" " * (rows[index].indent - first.indent) + rows[index].text)
            index += 1
        examples.append(
            Example("\n".join(source).strip(), "\n".join(output), first.start, output_start, rows[index - 1].end)
        )
    return examples


def _continues(source: list[str], text: str) -> bool:
    code = "".join(line.partition("#")[0] for line in source[-200:])
    unclosed = sum(map(code.count, "([{")) > sum(map(code.count, ")]}"))
    in_block = any(line.partition("#")[0].rstrip().endswith(":") for line in source[-200:]) or code.startswith("@")
    if text.startswith(">>>"):
        return unclosed or (
            in_block and (text[4:].startswith((" ", "else", "elif", "except")) or source[-1][:1] == "@")
        )
    return unclosed or text.startswith("... ") or (text == "..." and in_block)
