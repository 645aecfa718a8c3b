from __future__ import annotations

import click

from reviewbot.report.reading import SCHEMAS


@click.command()
@click.argument("name", type=click.Choice(["report", "config"]))
def schema(name: str) -> None:
    """Print the JSON schema of the report or of the settings."""
    click.echo((SCHEMAS / f"{name}.json").read_text(encoding="utf-8"), nl=False)
