"""One pull request: finding it, and reading what we have said on it."""

from __future__ import annotations

import contextlib
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from github.IssueComment import IssueComment
from github.PullRequest import PullRequest
from github.PullRequestComment import PullRequestComment

from reviewbot.finding import Report
from reviewbot.github.bodies import Marker
from reviewbot.github.client import Client, Refused
from reviewbot.github.diff import Diff
from reviewbot.github.event import Event

_Comment = TypeVar("_Comment", IssueComment, PullRequestComment)
_THREADS = """
query($owner: String!, $name: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $name) {
    pullRequest(number: $number) {
      reviewThreads(first: 100, after: $after) {
        nodes { isResolved comments(first: 1) { nodes { id } } }
        pageInfo { hasNextPage endCursor }
      }
    }
  }
}
"""


@dataclass(frozen=True)
class Posted(Generic[_Comment]):
    marker: Marker
    comment: _Comment
    answered: bool = False


class Pull:
    def __init__(self, client: Client, event: Event, number: int) -> None:
        self.client = client
        self.api: PullRequest = client.repository.get_pull(number)
        self._owner, self._name = event.repository.split("/")
        self.number = number

    def head(self) -> str:
        """The head commit as it is now."""
        return self.client.call(lambda: self.client.repository.get_pull(self.number).head.sha)

    def diff(self) -> Diff:
        return Diff(self.client.call(lambda: {file.filename: file.patch for file in self.api.get_files()}))

    def inline_comments(self) -> list[Posted[PullRequestComment]]:
        comments = self.client.call(lambda: list(self.api.get_review_comments()))
        answered = {_raw(comment).get("in_reply_to_id") for comment in comments}
        return [Posted(marker, c, c.id in answered) for c in comments if (marker := self._marker(c, "finding"))]

    def summaries(self, name: str) -> list[Posted[IssueComment]]:
        comments = self.client.call(lambda: list(self.api.get_issue_comments()))
        return [Posted(marker, c) for c in comments if (marker := self._marker(c, "summary")) and marker.name == name]

    def resolved(self, posted: list[Posted[PullRequestComment]]) -> set[str]:
        """The fingerprints of the comments whose thread a person has resolved."""
        opening_comments: set[str] = set()
        after, more = None, bool(posted)
        with contextlib.suppress(Refused):  # Without GraphQL, such a finding is still listed, though not repeated.
            while more:
                answer = self.client.query(
                    _THREADS, owner=self._owner, name=self._name, number=self.number, after=after
                )
                threads = answer["repository"]["pullRequest"]["reviewThreads"]
                for thread in threads["nodes"]:
                    opening_comments.update(node["id"] for node in thread["comments"]["nodes"] if thread["isResolved"])
                more, after = threads["pageInfo"]["hasNextPage"], threads["pageInfo"]["endCursor"]
        return {one.marker.fingerprint for one in posted if _raw(one.comment).get("node_id") in opening_comments}

    def _marker(self, comment: IssueComment | PullRequestComment, kind: str) -> Marker | None:
        """Anyone can type a marker, so it counts only from an app or from the token's own user."""
        marker, author = Marker.opening(comment.body or ""), _raw(comment).get("user") or {}
        if (
            marker
            and marker.kind == kind
            and author
            and (author.get("type") == "Bot" or author["login"] == self.client.login)
        ):
            return marker
        return None


def _raw(comment: IssueComment | PullRequestComment) -> dict[str, Any]:
    """PyGithub spends a request on each field that GitHub left out, and on `raw_data` too."""
    return dict(comment._rawData)


def number_of(client: Client, event: Event, report: Report) -> int | None:
    """The pull request of the event. Nothing in the report can name another one."""
    if event.get("workflow_run.event") not in ("pull_request", "pull_request_target"):
        number: int | None = event.get("pull_request.number")
        return number
    # The event lists no pull request that comes from a fork, so it is looked up by its branch.
    fork = event.get("workflow_run.head_repository.full_name") or ""
    branch = f"{fork.partition('/')[0]}:{event.get('workflow_run.head_branch')}"
    listed = client.call(lambda: list(client.repository.get_pulls(state="open", head=branch)))
    pulls = [
        pull for pull in listed if pull.head.sha == event.head and pull.head.repo and pull.head.repo.full_name == fork
    ]
    if len(pulls) > 1:  # One branch, proposed to several.
        pulls = [pull for pull in pulls if client.merge_base(pull.base.sha, pull.head.sha)[0] == report.base]
    return pulls[0].number if pulls else None
