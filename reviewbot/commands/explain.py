from __future__ import annotations

import click

from reviewbot import registry


@click.command()
@click.argument("check", required=False)
def explain(check: str | None) -> None:
    """Describe a check, or list them all."""
    if check:
        click.echo(f"{click.style(check, bold=True)}\n\n{registry.load(check).doc}")
        return
    for name in registry.names():
        click.echo(f"{click.style(name.ljust(21), bold=True)}{registry.load(name).doc.splitlines()[0]}")
