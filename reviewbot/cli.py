"""The `reviewbot` command. Each module of `reviewbot.commands` is a subcommand, imported only when it is used."""

from __future__ import annotations

import atexit
import gc
import importlib
import os
import pkgutil
import signal
import sys
from typing import NoReturn

import click

from reviewbot import __version__, commands
from reviewbot.errors import ReviewError


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(module.name for module in pkgutil.iter_modules(commands.__path__))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = getattr(importlib.import_module(f"{commands.__name__}.{cmd_name}"), cmd_name)
        return command


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, prog_name="reviewbot")
def cli() -> None:
    """Review a change to a tensor library by running what it claims."""


def main() -> NoReturn:
    # Turning termination into an interrupt lets workers and scratch folders be cleaned up.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # Syntax trees are many small objects without cycles; collecting as often as the default does is wasted on them.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)  # Nor need they be freed one by one at the end.
    try:
        sys.exit(cli.main(prog_name="reviewbot", standalone_mode=False) or 0)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(2)
    except click.ClickException as error:
        _fail(error.format_message())
    except (click.Abort, KeyboardInterrupt):
        _fail("interrupted", 130)
    except (ReviewError, OSError) as error:
        _fail(str(error))
    except Exception as error:
        if os.environ.get("REVIEWBOT_DEBUG"):
            raise
        _fail(f"internal error: {type(error).__name__}: {error} (REVIEWBOT_DEBUG=1 shows the traceback)")


def _fail(message: str, status: int = 2) -> NoReturn:
    from reviewbot.report.text import plain

    click.echo(f"reviewbot: {plain(' '.join(message.split()))}", err=True)
    sys.exit(status)
