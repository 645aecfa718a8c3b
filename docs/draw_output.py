"""Draws docs/output.svg from a review in the current folder: `python draw_output.py check ARGUMENTS`."""

import os
import re
import subprocess
import sys
from collections.abc import Iterator
from html import escape
from pathlib import Path

# click drops colours unless it writes to a terminal, or is told otherwise.
IN_COLOUR = "import sys; from reviewbot.cli import cli; cli.main(sys.argv[1:], color=True)"
COLOURS = {"31": "#ff7b72", "32": "#7ee787", "33": "#e3b341", "34": "#79c0ff", "36": "#56d4dd", "2": "#8b949e"}
COLUMNS, CHARACTER_WIDTH, LINE_HEIGHT, MARGIN = 112, 7.8, 18, 16


def review(arguments: list[str]) -> str:
    command, environment = [sys.executable, "-c", IN_COLOUR, *arguments], os.environ | {"COLUMNS": str(COLUMNS)}
    done = subprocess.run(command, env=environment, stdout=subprocess.PIPE, text=True)
    if not done.stdout:
        sys.exit("the review printed nothing")
    without_footer = done.stdout.rpartition("\n\n")[0]  # It names this machine's interpreter.
    return f"\x1b[32m$\x1b[0m reviewbot {' '.join(arguments)}\n{without_footer}"


def rows(output: str) -> Iterator[str]:
    """Each row of the terminal as SVG spans. Long lines wrap, as they would there."""
    for line in output.split("\n"):
        row, column, colour, weight = "", 0, "", ""
        for code, text in re.findall(r"\x1b\[(\d+)m|([^\x1b]+)", line):
            if code:
                colour = f' fill="{COLOURS[code]}"' if code in COLOURS else "" if code == "0" else colour
                weight = ' font-weight="bold"' if code == "1" else "" if code == "0" else weight
            while text:
                if column == COLUMNS:
                    yield row
                    row, column = "", 0
                piece, text = text[: COLUMNS - column], text[COLUMNS - column :]
                row += f"<tspan{colour}{weight}>{escape(piece).replace(' ', '&#160;')}</tspan>"
                column += len(piece)
        yield row


def picture(output: str) -> str:
    lines = [
        f'<text x="{MARGIN}" y="{MARGIN + LINE_HEIGHT * n - 4}">{row}</text>' for n, row in enumerate(rows(output), 1)
    ]
    width, height = round(COLUMNS * CHARACTER_WIDTH) + 2 * MARGIN, len(lines) * LINE_HEIGHT + 2 * MARGIN
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" '
        'font-family="Menlo, Consolas, DejaVu Sans Mono, monospace" font-size="13" fill="#e6edf3">\n'
        '<title>The output of reviewbot check</title>\n<rect width="100%" height="100%" rx="8" fill="#0d1117"/>'
    )
    return "\n".join([opening, *lines, "</svg>\n"])


if __name__ == "__main__":
    Path(__file__).with_name("output.svg").write_text(picture(review(sys.argv[1:])), encoding="utf-8")
