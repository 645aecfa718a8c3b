"""Adds a change's head and merge base to a checkout, which by default holds one commit and no credentials."""

from __future__ import annotations

import base64
import os
import re
import subprocess

from reviewbot.change.git import Git
from reviewbot.errors import ReviewError
from reviewbot.github.client import Client, Refused
from reviewbot.github.event import Event

_ATTEMPTS = 3


def fetch_change(git: Git, event: Event, token: str | None) -> tuple[str, str]:
    """The merge base and the head. The working tree is left as it is."""
    head = str(event.head)
    base, ahead = _merge_base(Client(event, token), event.bases, head)
    if not all(re.fullmatch("[0-9a-f]{40,64}", sha) for sha in (base, head)):
        raise ReviewError(f"{base!r} and {head!r} are not both commits")
    if git.attempt("merge-base", base, head) != base:
        # No path from head to its merge base is longer than the commits that it is ahead. A full clone stays full.
        depth = [f"--depth={ahead + 1}"] if git.attempt("rev-parse", "--is-shallow-repository") == "true" else []
        address = f"{event.server_url}/{event.repository}"
        _run(git, ["fetch", "--quiet", "--no-tags", "--no-recurse-submodules", *depth, address, head], event, token)
    return base, head


def _merge_base(client: Client, bases: list[str], head: str) -> tuple[str, int]:
    try:
        return client.merge_base(bases[0], head)
    except Refused as refusal:
        if bases[1:] and refusal.status in (404, 422):
            return _merge_base(client, bases[1:], head)
        raise ReviewError(f"the merge base is not known ({refusal}); the job needs `contents: read`") from None


def _run(git: Git, arguments: list[str], event: Event, token: str | None) -> None:
    environment = os.environ | {"GIT_TERMINAL_PROMPT": "0"}
    if token:
        # Given this way, the token is on no command line and in no file. The empty value drops the checkout's own.
        secret = base64.b64encode(f"x-access-token:{token}".encode()).decode()
        first = int(environment.get("GIT_CONFIG_COUNT") or 0)
        for index, value in enumerate(["", f"Authorization: Basic {secret}"], first):
            environment[f"GIT_CONFIG_KEY_{index}"] = f"http.{event.server_url}/.extraheader"
            environment[f"GIT_CONFIG_VALUE_{index}"] = value
        environment["GIT_CONFIG_COUNT"] = str(first + 2)
    command = ["git", "-c", f"core.hooksPath={os.devnull}", "-c", "core.fsmonitor=false", *arguments]
    for _ in range(_ATTEMPTS):
        done = subprocess.run(command, cwd=git.root, env=environment, capture_output=True, text=True, errors="replace")
        if not done.returncode:
            return
    raise ReviewError(f"git fetch failed: {done.stderr.strip()[-300:]}")
