"""Fits a workflow template to a project: its Python, and the step that installs what it needs."""

from __future__ import annotations

import re
import shlex
import textwrap

from reviewbot.github.needs import Needs

_INSTALLING = re.compile(r"(?m)^      # Install what.*\n      - run: pip install numpy torch(?P<index>.*)\n")
_DIRECT = (
    "      # Install what the project imports, not the project: its build would run the change outside the sandbox.\n"
)
_BUILT = "      # The project has to be installed itself. Its build runs outside the sandbox.\n"
_WIDTH = 100


def fitted(template: str, needs: Needs) -> str:
    def step(found: re.Match[str]) -> str:
        script = textwrap.indent("\n".join(_commands(needs, found["index"].strip())), " " * 10)
        return f"{_BUILT if needs.is_built else _DIRECT}      - run: |\n{script}\n"

    return _INSTALLING.sub(step, template.replace('python-version: "3.12"', f'python-version: "{needs.python}"'))


def _commands(needs: Needs, index: str) -> list[str]:
    commands, pip, options = [], "pip", [index] * bool(index)
    if needs.conda_file:
        prefix = '"$RUNNER_TEMP/project"'
        commands += [f"conda env create --quiet --prefix {prefix} --file {needs.conda_file}"]
        commands += ['echo "CONDA_PREFIX=$RUNNER_TEMP/project" >> "$GITHUB_ENV"']
        pip = f"{prefix}/bin/python -m pip"
    elif needs.has_uv_lock:
        locked = '"$RUNNER_TEMP/locked.txt"'
        commands += [
            "pip install uv",
            f"uv export --quiet --frozen --no-hashes --no-emit-workspace --output-file {locked}",
        ]
        options.append(f"-c {locked}")
    options += [*(f"-r {file}" for file in needs.files), *["-e ."] * needs.is_built]
    lines = [f"{pip} install"]
    for word in [*options, *map(shlex.quote, needs.packages)]:
        lines[-1:] = (
            [f"{lines[-1]} {word}"] if len(lines[-1]) + len(word) < _WIDTH else [f"{lines[-1]} \\", f"  {word}"]
        )
    return [*commands, *lines]
