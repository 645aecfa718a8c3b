from __future__ import annotations

import re
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from reviewbot.atomic import write_atomically
from reviewbot.change import inputs
from reviewbot.config import FAIL_ON, SANDBOX, Config, load_config
from reviewbot.engine.fixes import apply_fixes
from reviewbot.engine.options import check_options
from reviewbot.engine.review import review
from reviewbot.errors import ReviewError, unknown
from reviewbot.report import FORMATS, render, text
from reviewbot.report.progress import ProgressBar
from reviewbot.runner.interpreter import find_python, locate_package


def _names(_context: click.Context, _option: click.Parameter, values: tuple[str, ...]) -> tuple[str, ...] | None:
    return tuple(name.strip() for value in values for name in value.split(",") if name.strip()) or None


@click.command()
@click.argument("paths", nargs=-1, type=click.Path(path_type=Path))
@click.option(
    "--base", metavar="REV", help="Review from the merge base with this revision. [default: the default branch]"
)
@click.option("--head", metavar="REV", help="Review up to this revision. [default: the working tree]")
@click.option("--staged", is_flag=True, help="Review the index against HEAD.")
@click.option("--patch", metavar="FILE", help="Review a unified diff, applied or not; - reads standard input.")
@click.option("--package", metavar="NAME", help="Review an installed package or module, whole.")
@click.option("--static", is_flag=True, help="Run no reviewed code.")
@click.option("--python", metavar="PATH", help="The project's interpreter or virtual environment.")
@click.option("--device", metavar="LIST", multiple=True, callback=_names, help="auto, cpu, cuda. [default: auto]")
@click.option("--select", metavar="CHECKS", multiple=True, callback=_names, help="Run only these checks.")
@click.option("--ignore", metavar="CHECKS", multiple=True, callback=_names, help="Do not run these checks.")
@click.option("--format", "format_name", type=click.Choice(FORMATS), default="text", help="[default: text]")
@click.option("--output", type=click.Path(dir_okay=False, path_type=Path), help="Write the report to this file.")
@click.option("--fail-on", type=click.Choice(FAIL_ON), help="The severity that gives exit status 1. [default: error]")
@click.option("--fix", is_flag=True, help="Apply the safe fixes to the working tree.")
@click.option("--jobs", type=click.IntRange(min=1), help="The most workers at once. [default: one per core, up to 8]")
@click.option(
    "--budget", metavar="SECONDS", type=click.FloatRange(min=0, min_open=True), help="Stop running claims after this."
)
@click.option("--seed", type=click.IntRange(min=0), help="The seed for inputs. [default: 0]")
@click.option("--no-cache", is_flag=True, help="Neither use nor store outcomes of other runs.")
@click.option(
    "--trace", metavar="COMMAND", help="Watch the project's own tests or examples, such as 'pytest tests/x.py'."
)
@click.option("--coverage", type=click.Path(path_type=Path), help="The project's coverage file: Cobertura XML or LCOV.")
@click.option(
    "--sandbox", type=click.Choice(SANDBOX), default="auto", help="How to confine reviewed code. [default: auto]"
)
@click.option("--require-execution", is_flag=True, help="Exit with status 2 if the project cannot be imported.")
@click.option("-v", "--verbose", is_flag=True, help="List every claim with its verdict.")
def check(**given: Any) -> int:
    """Review a change, or whole files.

    Without arguments: this branch and the working tree, against the default branch. PATHS alone are reviewed whole;
    beside --base, --head, --staged or --patch they are a filter.
    """
    if given["output"] and not given["output"].absolute().parent.is_dir():
        raise ReviewError(f"--output {given['output']}: its folder does not exist")
    change = _change(given)
    config = _config(given, Path.cwd() if given["package"] else change.root)
    with ProgressBar() as progress:
        report = review(change, config, check_options(change, given["trace"], given["coverage"]), progress)
    if given["fix"]:
        report, fixed = apply_fixes(change, report)
        click.echo(f"Fixed {fixed} finding{'' if fixed == 1 else 's'}.", err=True)
    as_text = given["format_name"] == "text"
    output = text.render(report, verbose=given["verbose"]) if as_text else render(report, given["format_name"])
    if given["output"]:
        write_atomically(given["output"], click.unstyle(output).encode(errors="backslashreplace"))
    else:
        click.echo(output, nl=False)
    for warning in report.warnings if given["output"] or not as_text else ():
        click.echo(f"reviewbot: warning: {text.plain(' '.join(warning.split()))}", err=True)
    return int(report.fails(config.fail_on))


def _change(given: dict[str, Any]) -> inputs.Change:
    sources = [f"--{name}" for name in ("staged", "patch", "package") if given[name]]
    sources += ["--base or --head"] if given["base"] or given["head"] else []
    sources += ["paths"] if given["package"] and given["paths"] else []
    if len(sources) > 1:
        raise ReviewError(f"{sources[0]} cannot be combined with {sources[1]}")
    folder, paths = Path.cwd().resolve(), given["paths"]
    if package := given["package"]:
        return inputs.from_package(locate_package(find_python(given["python"]), package), package)
    if paths and not sources:
        return inputs.from_paths(folder, paths)
    if given["patch"]:
        change = inputs.from_patch(folder, _read_patch(given["patch"]))
    elif given["staged"]:
        change = inputs.from_index(folder)
    else:
        change = inputs.from_revisions(folder, given["base"], given["head"])
    return change.confined_to(paths)


def _read_patch(name: str) -> bytes:
    try:
        return sys.stdin.buffer.read() if name == "-" else Path(name).read_bytes()
    except OSError as error:
        raise ReviewError(f"--patch {name}: {error.strerror}") from None


def _config(given: dict[str, Any], root: Path) -> Config:
    overriding = ("python", "static", "device", "select", "fail_on", "jobs", "budget", "seed", "require_execution")
    stored = load_config(root)
    config = replace(stored, **{name: given[name] for name in overriding if given[name] is not None})
    still_ignored = [name for name in stored.ignore if name not in (given["select"] or ())]
    config = replace(
        config, cache=not given["no_cache"], sandbox=given["sandbox"], ignore=(*still_ignored, *(given["ignore"] or ()))
    )
    for device in config.device:
        if not re.fullmatch(r"auto|cpu|cuda(:\d+)?", device):
            raise unknown("device", device, ("auto", "cpu", "cuda"))
    if config.static and config.require_execution:
        raise ReviewError("--static cannot be combined with --require-execution")
    if config.python:
        find_python(config.python)
    return config
