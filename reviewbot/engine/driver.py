"""Runs checks over files, and carries their requests to the pool and the answers back."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from reviewbot.engine.confirm import confirmed
from reviewbot.engine.file_cache import FileCache
from reviewbot.engine.requests import Completion
from reviewbot.errors import UnreadableFile
from reviewbot.experiment import typed
from reviewbot.finding import Claim, Finding, Skipped
from reviewbot.protocol.comparisons import Compare, SameBehaviour
from reviewbot.protocol.reasons import Reason
from reviewbot.protocol.reasons.running import NotRun
from reviewbot.protocol.request import About, Asking, Place, Request, Revision, Undecided
from reviewbot.registry import Check
from reviewbot.runner.pool import Pool
from reviewbot.source.file import language_of
from reviewbot.source.lines import EVERY_LINE, Lines
from reviewbot.subject import Result, Review, Subject

_Probe = Asking[Iterable[Finding | Claim]]
Progress = Callable[[str, int, int, float], None]
"""Takes a unit, how many are done, how many are known, and the seconds that the budget has left."""
Found = tuple[str, Finding]
"""A finding, with the path whose review gave it, which need not be its own."""


@dataclass(frozen=True)
class Gap:
    """Lines that a check could not run. Without a path, any."""

    check: str
    path: str
    lines: Lines
    reason: Reason


@dataclass
class Results:
    findings: list[Found] = field(default_factory=list)
    claims: list[Claim] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    gaps: list[Gap] = field(default_factory=list)
    cut_by_budget: int = 0
    """How many claims were not run for lack of time."""


@dataclass(frozen=True)
class Job:
    """Checks, and what they are to look at."""

    checks: Sequence[Check]
    review: Review
    share: Sequence[Subject]
    """The part of the review's subjects that is checked file by file."""
    cache: FileCache | None
    revision: Revision = "head"
    settles: bool = False
    """It replays a warning, an error, or a failure that was seen by running."""


@dataclass
class _Work:
    """One check at work on one file or on all, and then on one of its probes."""

    job: Job
    check: str
    subject: Subject | None
    order: int = 0
    has_data: bool = False
    not_run: Reason | None = None

    @property
    def origin(self) -> str:
        return self.subject.path if self.subject else ""


class Driver:
    def __init__(
        self,
        pool: Pool,
        completion: Completion,
        progress: Progress,
        replay: Callable[[list[Found]], Iterable[Job]],
        urgent: frozenset[str],
    ) -> None:
        """`replay` gives the work on base for some findings of head. Requests about `urgent` symbols run first."""
        self._pool = pool
        self._completion = completion
        self._progress = progress
        self._replay = replay
        self._urgent = urgent
        self.results: dict[Revision, Results] = {"head": Results(), "base": Results()}
        self.answers: dict[str, tuple[Request[Any], Any]] = {}
        self._waiting: dict[str, list[tuple[_Probe, _Work]]] = defaultdict(list)
        self._unsent: list[tuple[tuple[int, ...], Request[Any], bool]] = []
        self._ranks: dict[Place | None, int] = {}
        self._started = self._replayed = 0
        self._unsettled = 0
        """Counts the requests that were asked for, and the failures of checks."""

    def run(self, job: Job) -> None:
        for index, subject in enumerate(job.share):
            self._progress("files", index, len(job.share), self._pool.seconds_left)
            self._review_file(job, subject)
            while self._pool.has_answer():
                self._deliver()
            self._follow_up()
        self._review_together(job)
        self._follow_up()
        while self._waiting:
            self._progress(
                "experiments", len(self.answers), len(self.answers) + len(self._waiting), self._pool.seconds_left
            )
            self._deliver()
            self._follow_up()

    def _follow_up(self) -> None:
        """Replays the new findings on base, and sends what was asked since the last time."""
        findings = self.results["head"].findings
        news, self._replayed = findings[self._replayed :], len(findings)
        for job in self._replay(news) if news else ():
            for subject in job.share:
                self._review_file(job, subject)
            self._review_together(job)
        self._send()

    def _review_file(self, job: Job, subject: Subject) -> None:
        checks = [check for check in job.checks if language_of(subject.path) in check.languages]
        subject = replace(subject, project=subject.project.view(), options=job.review.options)
        known = job.cache.get(subject) if job.cache and checks else {}
        settled: dict[str, list[Finding | Claim]] = {}
        results = self.results[job.revision]
        for check in checks:
            work = _Work(job, check.name, subject)
            if check.name in known:
                self._keep(known[check.name], work)
            elif check.check_file:
                findings, claims, unsettled = len(results.findings), len(results.claims), self._unsettled
                self._start(work, check.check_file, subject)
                # A plug-in may read more than the tree, and a request rests on more.
                if check.built_in and self._unsettled == unsettled:
                    settled[check.name] = [*(f for _, f in results.findings[findings:]), *results.claims[claims:]]
        if job.cache and settled and not known:
            job.cache.put(subject, settled)

    def _review_together(self, job: Job) -> None:
        review = job.review
        for check in job.checks:
            own = (subject for subject in review.subjects if language_of(subject.path) in check.languages)
            subjects = [replace(subject, options=review.options) for subject in own]
            if check.check_review and (
                subjects or (check.built_in and (review.affected or "compare" in review.options))
            ):
                self._start(_Work(job, check.name, None), check.check_review, replace(review, subjects=subjects))

    def _start(self, work: _Work, hook: Callable[[Any], Iterable[Result]], argument: object) -> None:
        results: list[Result] = []
        try:
            results.extend(hook(argument))
        except Exception as error:
            self._failed(work, error)
        for result in results:
            if isinstance(result, Finding | Claim):
                self._keep([result], work)
            else:
                self._started += 1
                probe = typed(result)
                probe = confirmed(probe, work.job.review.project) if work.job.revision == "head" else probe
                self._advance(probe, replace(work, order=self._started), None)

    def _advance(self, probe: _Probe, work: _Work, answer: object) -> None:
        try:
            while True:
                if isinstance(answer, Undecided):
                    work.has_data |= bool(answer.import_failure)
                    work.not_run = work.not_run or (None if answer.ran else answer.reason)
                else:
                    work.has_data |= answer is not None
                request = probe.send(answer)
                if self._pool.is_static:
                    answer = Undecided(NotRun.STATIC())
                    continue
                self._unsettled += 1
                request = self._completion.of(request, work.subject, work.job.revision)
                if request.wire not in self.answers:
                    break
                answer = self.answers[request.wire][1]
        except StopIteration as finished:
            return self._keep(list(finished.value or ()), work)
        except Exception as error:
            return self._failed(work, error)
        if request.wire not in self._waiting:
            self._submit(request, work)
        return self._waiting[request.wire].append((probe, work))

    def _submit(self, request: Request[Any], work: _Work) -> None:
        settles = work.job.settles or (work.has_data and (request.isolated or request.revision == "base"))
        is_urgent = not isinstance(request, About) or request.target.symbol in self._urgent
        is_urgent |= bool(work.subject and work.subject.changed) and not request.explores
        # A worker imports a module anew each time that it comes back to it.
        rank = self._ranks.setdefault(request.place, len(self._ranks))
        is_law = isinstance(request, Compare) and not isinstance(request.relation, SameBehaviour)
        cost = request.explores + is_law
        priority = (bool(self._urgent) and not (is_urgent or settles), rank, request.isolated, cost, work.order)
        self._unsent.append((priority, request, settles))

    def _send(self) -> None:
        """Together, or the first to be asked would start before a more urgent one is known."""
        for priority, request, settles in sorted(self._unsent, key=lambda each: each[0]):
            self._pool.submit(request, priority, settles=settles)
        self._unsent.clear()

    def _deliver(self) -> None:
        request, answer = self._pool.collect()
        self.answers[request.wire] = request, answer
        for probe, work in self._waiting.pop(request.wire):
            self._advance(probe, work, answer)

    def _keep(self, results: Sequence[Finding | Claim], work: _Work) -> None:
        kept = self.results[work.job.revision]
        claims = [result for result in results if isinstance(result, Claim)]
        kept.claims += claims
        kept.findings += [(work.origin or result.path, result) for result in results if isinstance(result, Finding)]
        if work.not_run:
            kept.cut_by_budget += len(claims) * (work.not_run.why is NotRun.OUT_OF_BUDGET)
            places = [(claim.path, Lines.of([(claim.line, claim.line)])) for claim in claims]
            whole = (work.origin, work.subject.touched if work.subject else EVERY_LINE)
            kept.gaps += [Gap(work.check, path, lines, work.not_run) for path, lines in places or [whole]]

    def _failed(self, work: _Work, error: Exception) -> None:
        if isinstance(error, UnreadableFile):
            reason = NotRun.UNREADABLE(cause=error)
        elif isinstance(error, RecursionError):
            reason = NotRun.TOO_DEEP(check=work.check)
        elif os.environ.get("REVIEWBOT_DEBUG"):
            raise error
        else:
            reason = NotRun.INTERNAL(place=f"in {work.check}", error=f"{type(error).__name__}: {error}")
        self._unsettled += 1
        self.results[work.job.revision].skipped.append(Skipped(work.origin or ".", str(reason)))
        self._keep([], replace(work, not_run=reason))
