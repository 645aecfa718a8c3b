from __future__ import annotations

import os
import re
import shutil
import sys
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from reviewbot.atomic import write_atomically
from reviewbot.change import inputs
from reviewbot.change.hook import from_pre_commit
from reviewbot.config import FAIL_ON, SANDBOX, Config, load_config
from reviewbot.engine.baseline import Entry, read_baseline, without_known, write_baseline
from reviewbot.engine.fixes import apply_fixes
from reviewbot.engine.interpreter import find_python, locate_package
from reviewbot.engine.options import check_options, promise_of
from reviewbot.engine.review import review
from reviewbot.engine.trust import baseline_of_base, settings_of_base
from reviewbot.errors import ReviewError, unknown
from reviewbot.finding import Report
from reviewbot.input_files import read_input
from reviewbot.report import FORMATS, emitted_tests, render, text
from reviewbot.report.progress import ProgressBar
from reviewbot.text.wording import count


def _names(_context: click.Context, _option: click.Parameter, values: tuple[str, ...]) -> tuple[str, ...] | None:
    return tuple(name.strip() for value in values for name in value.split(",") if name.strip()) or None


def _shard(_context: click.Context, _option: click.Parameter, value: str) -> tuple[int, int]:
    parts = re.fullmatch(r"(\d{1,4})/(\d{1,4})", value)
    if not parts or not 1 <= int(parts[1]) <= int(parts[2]):
        raise click.BadParameter(f"{value!r} is not I/N with I from 1 to N, such as 2/3")
    return int(parts[1]), int(parts[2])


def _paths(_context: click.Context, _option: click.Parameter, values: tuple[str, ...]) -> list[Path]:
    paths = []
    for value in values:
        if value.startswith("@") and not Path(value).exists():
            if not (listed := [Path(os.fsdecode(line)) for line in Path(value[1:]).read_bytes().splitlines() if line]):
                raise click.BadParameter(f"{value[1:]} lists no paths")
            paths += listed
        else:
            paths.append(Path(value))
    return paths


@click.command()
@click.argument("paths", nargs=-1, callback=_paths)
@click.option(
    "--base", metavar="REV", help="Review from the merge base with this revision. [default: the default branch]"
)
@click.option("--head", metavar="REV", help="Review up to this revision. [default: the working tree]")
@click.option("--staged", is_flag=True, help="Review the index against HEAD.")
@click.option("--patch", metavar="FILE", help="Review a unified diff, applied or not; - reads standard input.")
@click.option("--package", metavar="NAME", help="Review an installed package or module, whole.")
@click.option("--pre-commit", is_flag=True, help="Review what pre-commit passes: a commit, a ref range or whole files.")
@click.option("--message", metavar="TEXT", help="The change's title. [default: the commit subjects]")
@click.option("--same-behaviour", is_flag=True, help="The change keeps behaviour, whatever its title.")
@click.option("--static", is_flag=True, help="Run no reviewed code.")
@click.option("--python", metavar="PATH", help="The project's interpreter or virtual environment.")
@click.option("--device", metavar="LIST", multiple=True, callback=_names, help="auto, cpu, cuda. [default: auto]")
@click.option("--select", metavar="CHECKS", multiple=True, callback=_names, help="Run only these checks.")
@click.option("--ignore", metavar="CHECKS", multiple=True, callback=_names, help="Do not run these checks.")
@click.option("--format", "format_name", type=click.Choice(FORMATS), default="text", help="[default: text]")
@click.option("--output", type=click.Path(dir_okay=False, path_type=Path), help="Write the report to this file.")
@click.option(
    "--emit-tests",
    metavar="FILE",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write the reproducers as a pytest file.",
)
@click.option("--fail-on", type=click.Choice(FAIL_ON), help="The severity that gives exit status 1. [default: error]")
@click.option("--fix", is_flag=True, help="Apply the safe fixes to the working tree.")
@click.option("--jobs", type=click.IntRange(min=1), help="The most workers at once. [default: one per core, up to 8]")
@click.option(
    "--budget",
    metavar="SECONDS",
    type=click.FloatRange(min=0, min_open=True),
    help="Stop running claims after this. [default: 600 for a change]",
)
@click.option("--seed", type=click.IntRange(min=0), help="The seed for inputs. [default: 0]")
@click.option("--shard", metavar="I/N", default="1/1", callback=_shard, help="Do one of N parts of the review.")
@click.option("--baseline", metavar="FILE", type=click.Path(path_type=Path), help="Suppress the findings in this file.")
@click.option("--write-baseline", metavar="FILE", type=click.Path(path_type=Path), help="Record the findings as known.")
@click.option("--untrusted", is_flag=True, help="Take the settings and the baseline from base, not from the change.")
@click.option("--no-cache", is_flag=True, help="Neither use nor store outcomes of other runs.")
@click.option(
    "--trace", metavar="COMMAND", help="Watch the project's own tests or examples, such as 'pytest tests/x.py'."
)
@click.option("--coverage", type=click.Path(path_type=Path), help="The project's coverage file: Cobertura XML or LCOV.")
@click.option(
    "--sandbox", type=click.Choice(SANDBOX), default="require", help="How to confine reviewed code. [default: require]"
)
@click.option(
    "--require-execution", is_flag=True, help="Exit with status 2 if a module with claims cannot be imported."
)
@click.option("-v", "--verbose", is_flag=True, help="List every claim with its verdict, and the calls that were tried.")
def check(**given: Any) -> int:
    """Review a change, or whole files.

    Without arguments: this branch and the working tree, against the default branch. PATHS alone are reviewed whole;
    beside --base, --head, --staged or --patch they are a filter. @FILE stands for the paths in FILE, one on each line.
    FILE::Class.method reviews one definition.
    """
    for name in ("output", "write_baseline", "emit_tests"):
        if given[name] and not given[name].absolute().parent.is_dir():
            raise ReviewError(f"--{name.replace('_', '-')} {given[name]}: its folder does not exist")
    started, change = time.time(), _change(given)
    root = Path.cwd() if given["package"] else change.root
    stored, warnings = settings_of_base(change) if given["untrusted"] else (load_config(root), [])
    config = _config(given, stored, root)
    report = _reviewed(given, change, config, root)
    report = replace(report, warnings=(*warnings, *report.warnings))
    if given["fix"]:
        report, fixed = apply_fixes(change, report, started)
        click.echo(f"Fixed {fixed} finding{'' if fixed == 1 else 's'}.", err=True)
    if given["emit_tests"]:
        write_atomically(given["emit_tests"], emitted_tests.render(report).encode(errors="backslashreplace"))
    as_text = given["format_name"] == "text"
    output = (
        text.render(report, verbose=given["verbose"], width=_width(given))
        if as_text
        else render(report, given["format_name"], change.root)
    )
    if given["output"]:
        write_atomically(given["output"], click.unstyle(output).encode(errors="backslashreplace"))
    else:
        click.echo(output, nl=False)
    for warning in report.warnings if given["output"] or not as_text else ():
        click.echo(f"reviewbot: warning: {text.plain(' '.join(warning.split()))}", err=True)
    for problem in report.problems:
        click.echo(f"reviewbot: {text.one_line(problem)}", err=True)
    # lintrunner takes any other status for a crash of the linter.
    return 2 if report.problems else int(report.fails(config.fail_on) and given["format_name"] != "lintrunner")


def _width(given: dict[str, Any]) -> int:
    """Nothing is wrapped for a file or a pipe, unless COLUMNS is set."""
    return shutil.get_terminal_size((0, 0)).columns * (not given["output"])


def _reviewed(given: dict[str, Any], change: inputs.Change, config: Config, root: Path) -> Report:
    path = given["baseline"] or (config.baseline and root / config.baseline)
    baseline: list[Entry] = []
    warnings: list[str] = []
    if path and not given["write_baseline"]:
        baseline, warnings = baseline_of_base(change, path) if config.untrusted else (read_baseline(path), [])
    options = check_options(change, given["trace"], given["coverage"])
    options["promise"] = promise_of(change, given["message"], same_behaviour=given["same_behaviour"])
    with ProgressBar() as progress:
        report = review(change, config, options, progress)
    report = replace(report, warnings=(*warnings, *report.warnings))
    if given["write_baseline"]:
        baseline = write_baseline(given["write_baseline"], report, change)
        click.echo(f"{given['write_baseline']} now lists {count(len(baseline), 'finding')}.", err=True)
    return without_known(report, baseline, change) if baseline else report


def _change(given: dict[str, Any]) -> inputs.Change:
    sources = [f"--{name.replace('_', '-')}" for name in ("staged", "patch", "package", "pre_commit") if given[name]]
    sources += ["--base or --head"] if given["base"] or given["head"] else []
    sources += ["paths"] if given["package"] and given["paths"] else []
    if len(sources) > 1:
        raise ReviewError(f"{sources[0]} cannot be combined with {sources[1]}")
    folder, paths = Path.cwd().resolve(), given["paths"]
    if package := given["package"]:
        python = find_python(Config(python=given["python"]), folder)
        return inputs.from_package(locate_package(python.path, package), package)
    if given["pre_commit"]:
        return replace(from_pre_commit(folder, paths), named=())
    if paths and not sources:
        return inputs.from_paths(folder, paths)
    if given["patch"]:
        patch = sys.stdin.buffer if given["patch"] == "-" else Path(given["patch"])
        change = inputs.from_patch(folder, read_input("patch", patch))
    elif given["staged"]:
        change = inputs.from_index(folder)
    else:
        change = inputs.from_revisions(folder, given["base"], given["head"])
    return change.confined_to(paths)


def _config(given: dict[str, Any], stored: Config, root: Path) -> Config:
    overriding = ("python", "static", "device", "select", "fail_on", "jobs", "budget", "seed", "require_execution")
    config = replace(stored, **{name: given[name] for name in overriding if given[name] is not None})
    still_ignored = [name for name in stored.ignore if name not in (given["select"] or ())]
    config = replace(
        config,
        cache=not given["no_cache"],
        sandbox=given["sandbox"],
        untrusted=given["untrusted"],
        pre_commit=given["pre_commit"],
        shard=given["shard"],
        ignore=(*still_ignored, *(given["ignore"] or ())),
    )
    for device in config.device:
        if not re.fullmatch(r"auto|cpu|cuda(:\d+)?", device):
            raise unknown("device", device, ("auto", "cpu", "cuda"))
    if config.static and config.require_execution:
        raise ReviewError("--static cannot be combined with --require-execution")
    if config.python:
        find_python(config, root)
    return config
