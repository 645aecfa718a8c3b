"""Brings the comments on a pull request in line with a report. Doing it twice changes nothing."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from github.PullRequestComment import PullRequestComment

from reviewbot.finding import Finding, Report
from reviewbot.github.bodies import COMMENT_BYTES, Marker, closed_body, finding_body
from reviewbot.github.client import Refused
from reviewbot.github.pull import Posted, Pull
from reviewbot.report import markdown
from reviewbot.report.evidence import gravest_first

_REVIEW = "reviewbot checked what this change claims. Its summary comment says what held and what was not verified."
_INVALID, _GONE = 422, 404


class Publisher:
    def __init__(self, pull: Pull, report: Report, name: str, files_url: str, *, complete: bool) -> None:
        """Unless the report is `complete`, the absence of a finding from it means nothing."""
        self._pull = pull
        self._client = pull.client
        self._report = report
        self._name = name
        self._files_url = files_url
        self._complete = complete
        self._findings: dict[str, Finding] = {}
        for finding in gravest_first(report):
            self._findings.setdefault(finding.fingerprint, finding)
        # A fault that has shrunk to a note no longer deserves its comment.
        self._serious = {key: finding for key, finding in self._findings.items() if finding.severity != "note"}

    def publish(self, most_inline: int) -> str:
        """Gives a sentence on what was done."""
        before = self._pull.inline_comments()
        resolved = self._pull.resolved(before)
        standing = {posted.marker.fingerprint for posted in before} & self._serious.keys()
        new = [finding for finding in self._serious.values() if finding.fingerprint not in standing]
        # The cap is on the pull request, not on the run, or each rerun would post the next few.
        drafts = self._drafts(new, most_inline - len(standing))
        self._post(drafts)
        posted = self._without_repeats(self._pull.inline_comments() if drafts else before)
        closed = sum(self._update(one, resolved) for one in posted if one.marker.name == self._name)
        inline = {one.marker.fingerprint for one in posted} & self._serious.keys()
        self._summarise(inline, resolved, wanted=bool(self._serious.keys() - resolved))
        return f"Pull request {self._pull.number}: {len(inline & drafts.keys())} new inline, {closed} closed."

    def _drafts(self, findings: Sequence[Finding], most: int) -> dict[str, Any]:
        diff = self._pull.diff() if findings and most > 0 else None
        drafts: dict[str, Any] = {}
        for finding in findings:
            if diff and len(drafts) < most and (anchor := diff.anchor(finding)):
                body = finding_body(self._report, finding, self._name, self._files_url, suggest=anchor.covers_fix)
                start = {"start_line": anchor.first, "start_side": "RIGHT"} if anchor.first < anchor.last else {}
                drafts[finding.fingerprint] = {
                    "path": finding.path,
                    "body": body,
                    "line": anchor.last,
                    "side": "RIGHT",
                    **start,
                }
        return drafts

    def _post(self, drafts: dict[str, Any]) -> None:
        """One bad comment loses a whole review, and the answer does not say which: they are then tried in halves."""
        if not drafts:
            return
        commit = self._client.repository.get_commit(str(self._report.head))
        try:
            self._client.create(
                lambda: self._pull.api.create_review(commit, _REVIEW, "COMMENT", list(drafts.values())),
                lambda: any(one.marker.fingerprint in drafts for one in self._pull.inline_comments()),
            )
        except Refused as refusal:
            if refusal.status != _INVALID:
                raise
            items = list(drafts.items())
            for half in (items[: len(items) // 2], items[len(items) // 2 :]) if len(items) > 1 else ():
                self._post(dict(half))

    def _without_repeats(self, posted: list[Posted[PullRequestComment]]) -> list[Posted[PullRequestComment]]:
        """Two jobs at once, or a request that landed late, can still leave a double."""
        first: dict[str, Posted[PullRequestComment]] = {}
        for one in sorted(posted, key=lambda one: one.comment.id):
            if first.setdefault(one.marker.fingerprint, one) is not one and not one.answered:
                self._change(one.comment.delete)
        return list(first.values())

    def _update(self, posted: Posted[PullRequestComment], resolved: set[str]) -> bool:
        """Reopens a comment whose finding is back, or closes one whose finding is gone. Says whether it closed it."""
        marker, comment = posted.marker, posted.comment
        if finding := self._serious.get(marker.fingerprint):
            if marker.state and marker.fingerprint not in resolved:
                body = finding_body(self._report, finding, self._name, self._files_url, suggest=False)
                self._change(partial(comment.edit, body))
            return False
        suppressed = marker.fingerprint in self._report.suppressed_fingerprints
        if marker.state or not (suppressed or self._would_have_found(marker)):
            return False
        body = closed_body(comment.body, marker, "suppressed" if suppressed else "fixed", str(self._report.head))
        self._change(partial(comment.edit, body))
        return True

    def _would_have_found(self, marker: Marker) -> bool:
        """A finding is not fixed just because its check, its file or its device was left out."""
        environment = self._report.environment
        undecided = {(c.path, c.symbol) for c in self._report.claims if c.verdict == "undecided"}
        devices = {"", "cpu", *environment.get("devices", ()), *environment.get("requested_devices", ())}
        return (
            self._complete
            and marker.check in environment.get("checks", [marker.check])
            and not (marker.device and environment.get("static"))
            and marker.device in devices
            and (marker.path, marker.symbol) not in undecided
            and not any(skip.path in (marker.path, ".") for skip in self._report.skipped)
        )

    def _summarise(self, inline: set[str], resolved: set[str], *, wanted: bool) -> None:
        report = replace(self._report, findings=tuple(self._findings.values()))
        text = markdown.render(
            report, inline=inline, resolved=resolved, files_url=self._files_url, most_bytes=COMMENT_BYTES
        )
        body = Marker("summary", self._name).above(text)
        summaries = self._pull.summaries(self._name)
        if wanted and not summaries:
            self._client.create(
                lambda: self._pull.api.create_issue_comment(body), lambda: bool(self._pull.summaries(self._name))
            )
            summaries = self._pull.summaries(self._name)
        for repeat in summaries[1:]:
            self._change(repeat.comment.delete)
        if summaries and summaries[0].comment.body.strip() != body.strip():
            self._change(partial(summaries[0].comment.edit, body))

    def _change(self, request: Callable[[], None]) -> None:
        try:
            self._client.call(request)
        except Refused as refusal:
            if refusal.status != _GONE:  # Someone deleted the comment meanwhile.
                raise
