"""What GitHub Actions says about the run, through its variables and its event file."""

from __future__ import annotations

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from reviewbot.errors import ReviewError

PRIVILEGED = ("pull_request_target", "workflow_run")
"""Events that a stranger can cause, and whose jobs hold the repository's secrets."""
_HEADS = ("pull_request.head.sha", "workflow_run.head_sha", "merge_group.head_sha", "after")
_BASES = ("pull_request.base.sha", "merge_group.base_sha", "before")


@dataclass(frozen=True)
class Event:
    name: str
    repository: str
    api_url: str
    server_url: str
    payload: dict[str, Any]

    @classmethod
    def from_environment(cls) -> Event:
        path = os.environ.get("GITHUB_EVENT_PATH")
        try:
            payload = json.loads(Path(path).read_bytes()) if path else {}
        except (OSError, ValueError) as error:
            raise ReviewError(f"the event file {path} cannot be read: {error}") from None
        api_url = (os.environ.get("GITHUB_API_URL") or "https://api.github.com").rstrip("/")
        server_url = os.environ.get("GITHUB_SERVER_URL") or server_of(api_url)
        name, repository = (os.environ.get(f"GITHUB_{name}", "") for name in ("EVENT_NAME", "REPOSITORY"))
        return cls(name, repository, api_url, server_url.rstrip("/"), payload)

    def get(self, dotted: str) -> Any:
        """A value of the payload, or None."""
        value: Any = self.payload
        for key in dotted.split("."):
            value = value.get(key) if isinstance(value, dict) else None
        return value

    @property
    def head(self) -> str | None:
        """The commit under review. On a pull request GITHUB_SHA is a test merge, whose lines are numbered otherwise."""
        return next(filter(None, map(self.get, _HEADS)), os.environ.get("GITHUB_SHA"))

    @property
    def bases(self) -> list[str]:
        """What to compare the head with, best first. A push that makes or rewrites a branch has no usable `before`."""
        named = [sha for sha in map(self.get, _BASES) if sha and sha.strip("0")]
        if named and self.name != "push":
            return named[:1]
        return [*named, self.get("repository.default_branch") or "HEAD"]

    @property
    def deletes_branch(self) -> bool:
        return not (self.head or "1").strip("0")


def server_of(api_url: str) -> str:
    return api_url.removesuffix("/api/v3") if api_url.endswith("/api/v3") else api_url.replace("://api.", "://", 1)
