from __future__ import annotations

import contextlib
import json
import re
from importlib import metadata
from pathlib import Path

import click

from reviewbot.change.git import Git
from reviewbot.errors import ReviewError
from reviewbot.github.needs import needs_of
from reviewbot.github.workflow import fitted

PLACEHOLDER = "your-org/reviewbot@" + "0" * 40
_PACKAGE = Path(__file__).parent.parent
_WORKFLOWS = {
    "simple": {"reviewbot.yml": "simple.yml"},
    "forks": {"reviewbot.yml": "forks-check.yml", "reviewbot-publish.yml": "forks-publish.yml"},
    "gpu": {"reviewbot-gpu.yml": "gpu.yml"},
}
_SETTINGS = """\
# reviewbot's settings. `reviewbot schema config` describes them all, and `reviewbot explain` lists the checks.

# Files and folders that are not reviewed.
exclude = []

# Checks that do not run.
ignore = []

# The severity that fails a run: "error", "warning" or "never".
fail-on = "error"
"""


@click.command()
@click.option("--workflow", type=click.Choice(list(_WORKFLOWS)), default="simple", help="[default: simple]")
@click.option("--action", metavar="OWNER/REPO@REF", help="Where the Action is. [default: where this copy came from]")
def init(workflow: str, action: str | None) -> None:
    """Write a workflow that installs what the project needs, and a settings file. Nothing is overwritten.

    `simple` is one job. `forks` is two workflows, which comment on pull requests from forks too. `gpu` is a matrix of
    self-hosted GPU runners.
    """
    if action and not re.fullmatch(r"[\w.-]+/[\w./-]+@[\w./-]+", action):
        raise ReviewError(f"--action {action} is not of the form OWNER/REPO@REF")
    git = Git.around(Path.cwd().resolve())
    root, action = git.root if git else Path.cwd(), action or _origin()
    written, needs = [], needs_of(root)
    for name, template in _WORKFLOWS[workflow].items():
        text = fitted((_PACKAGE / "workflows" / template).read_text(encoding="utf-8"), needs)
        written.append(_create(root, f".github/workflows/{name}", text.replace(PLACEHOLDER, action or PLACEHOLDER)))
    project = root / "pyproject.toml"
    if project.is_file() and re.search(rb"(?m)^\s*\[tool\.reviewbot\b", project.read_bytes()):
        click.echo("Kept the settings in pyproject.toml.")
    else:
        _create(root, "reviewbot.toml", _SETTINGS)
    if any(written) and not action:
        click.echo(f"Next: replace {PLACEHOLDER} with reviewbot's repository and commit.")


def _create(root: Path, name: str, text: str) -> bool:
    (root / name).parent.mkdir(parents=True, exist_ok=True)
    try:
        with (root / name).open("x", encoding="utf-8", newline="\n") as file:
            file.write(text)
    except FileExistsError:
        click.echo(f"Kept {name}, which exists.")
        return False
    click.echo(f"Wrote {name}.")
    return True


def _origin() -> str | None:
    """The GitHub repository and commit from which pip installed this copy, directly or through a clone."""
    with contextlib.suppress(metadata.PackageNotFoundError, ValueError, KeyError, OSError):
        origin = json.loads(metadata.distribution("reviewbot").read_text("direct_url.json") or "")
        address, commit = origin["url"], origin.get("vcs_info", {}).get("commit_id")
        if address.startswith("file://") and (clone := Git.around(Path(address.removeprefix("file://")))):
            address, commit = clone.attempt("remote", "get-url", "origin") or "", clone.commit("@{upstream}")
        if commit and (repository := re.search(r"github\.com[:/]([\w.-]+/[\w.-]+?)(?:\.git)?/?$", address)):
            return f"{repository[1]}@{commit}"
    return None
