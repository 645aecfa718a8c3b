"""The `reviewbot` command. Each module of `reviewbot.commands` is a subcommand, imported only when it is used."""

from __future__ import annotations

import atexit
import contextlib
import gc
import importlib
import io
import os
import pkgutil
import signal
import sys
import time
from typing import Any, NoReturn

import click

from reviewbot import __version__, commands
from reviewbot.errors import ReviewError, unknown

_CLEAN_UP_SECONDS = 3


class _SuggestingChoice(click.Choice):  # type: ignore[type-arg]
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if param and value not in self.choices:
            raise unknown(param.opts[0], value, self.choices)
        return value


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(module.name for module in pkgutil.iter_modules(commands.__path__))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in (known := self.list_commands(ctx)):
            if ctx.resilient_parsing:  # Shell completion.
                return None
            raise unknown("command", cmd_name, known)
        command: click.Command = getattr(importlib.import_module(f"{commands.__name__}.{cmd_name}"), cmd_name)
        for option in command.params:
            if isinstance(option.type, click.Choice):
                option.type = _SuggestingChoice(option.type.choices)
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:  # click would exit with status 1, which means findings.
            raise ReviewError("the output was closed before all of it was written") from None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, prog_name="reviewbot")
def cli() -> None:
    """Review a change to a tensor library by running what it claims."""


def main() -> NoReturn:
    _clean_up_on_signals()
    if isinstance(sys.stdout, io.TextIOWrapper):  # Reviewed text need not fit the terminal's encoding.
        sys.stdout.reconfigure(errors="backslashreplace")
    # Syntax trees are many small objects without cycles; collecting as often as the default does is wasted on them.
    gc.set_threshold(500_000)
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
    except ReviewError as error:
        _fail(str(error))
    except OSError as error:
        _fail(": ".join(str(part) for part in (error.filename, error.strerror or error) if part))
    except Exception as error:
        if os.environ.get("REVIEWBOT_DEBUG"):
            raise
        _fail(f"internal error: {type(error).__name__}: {error} (REVIEWBOT_DEBUG=1 shows the traceback)")


def _clean_up_on_signals() -> None:
    """Each becomes an interrupt, so that workers and scratch folders go. A quick repeat would cut that short."""
    deaf_until = 0.0

    def interrupt(*_: object) -> None:
        nonlocal deaf_until
        if time.monotonic() >= deaf_until:
            deaf_until = time.monotonic() + _CLEAN_UP_SECONDS
            raise KeyboardInterrupt

    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        number = getattr(signal, name, None)
        if number and signal.getsignal(number) != signal.SIG_IGN:  # As under nohup.
            signal.signal(number, interrupt)


def _fail(message: str, status: int = 2) -> NoReturn:
    from reviewbot.report.text import one_line

    with contextlib.suppress(OSError):
        click.echo(f"reviewbot: {one_line(message)}", err=True)
    # Python would try again at exit to write what a full disk or a closed pipe refused, and change the status.
    for descriptor in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
    sys.exit(status)
