from __future__ import annotations

from pathlib import Path

import click

from reviewbot.engine.diagnosis import diagnose
from reviewbot.report.text import one_line

_COLOURS = {"ok": "green", "note": "cyan", "warning": "yellow", "problem": "red"}


@click.command()
@click.option("--python", metavar="PATH", help="The project's interpreter or virtual environment.")
@click.option("--device", metavar="NAME", help="A device that has to work, such as cuda.")
def doctor(python: str | None, device: str | None) -> int:
    """Check the interpreter, libraries, project, tests, devices and sandbox, and say how to mend them.

    The exit status is 1 if there is a problem that would stop claims from running.
    """
    healthy = True
    for result in diagnose(Path.cwd().resolve(), python, device):
        click.echo(
            f"{click.style(result.state.ljust(8), fg=_COLOURS[result.state])}{result.topic:12}{one_line(result.fact)}"
        )
        if result.remedy:
            click.echo(f"{'':20}{one_line(result.remedy)}")
        healthy = healthy and result.state != "problem"
    return int(not healthy)
