"""Runs checks over files, and carries their experiments to the pool and the outcomes back."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from reviewbot.engine.file_cache import FileCache
from reviewbot.errors import UnreadableFile
from reviewbot.experiment import Experiment, Outcome, Probe
from reviewbot.finding import Claim, Finding, Skipped
from reviewbot.registry import Check
from reviewbot.runner.pool import Pool
from reviewbot.source.file import language_of
from reviewbot.subject import Result, Review, Subject

_NOT_RUN = Outcome(undecided="not run (--static)")
Progress = Callable[[str, int, int], None]
"""Takes a unit, how many are done, and how many are known."""


@dataclass
class Results:
    findings: list[tuple[str, Finding]] = field(default_factory=list)
    """Each with the path whose review gave it, which need not be the finding's own."""
    claims: list[Claim] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)


@dataclass(frozen=True)
class _Running:
    probe: Probe
    check: str
    origin: str
    order: int


class Driver:
    def __init__(self, pool: Pool, progress: Progress, *, confirm: bool, urgent: frozenset[str] = frozenset()) -> None:
        """Experiments on `urgent` symbols run first. With `confirm`, each reproducer has to fail on its own."""
        self._pool = pool
        self._progress = progress
        self._confirm = confirm
        self._urgent = urgent
        self._results = Results()
        self._waiting: dict[str, list[_Running]] = defaultdict(list)
        self._outcomes: dict[str, Outcome] = {}
        self._started = 0
        self._unsettled = 0
        """Counts the experiments that were asked for, and the failures of checks."""

    def run(
        self, checks: Sequence[Check], review: Review, share: Sequence[Subject], cache: FileCache | None
    ) -> Results:
        """`share` is the part of the review's subjects that is checked file by file."""
        for index, subject in enumerate(share):
            self._progress("files", index, len(share))
            if fitting := [check for check in checks if language_of(subject.path) in check.languages]:
                viewed = replace(subject, project=subject.project.view(), options=review.options)
                self._review_file(fitting, viewed, cache)
            while self._pool.has_outcome():
                self._deliver()
        if cache:
            cache.flush()
        for check in checks:
            own = (subject for subject in review.subjects if language_of(subject.path) in check.languages)
            subjects = [replace(subject, options=review.options) for subject in own]
            if check.check_review and subjects:
                self._call(check.name, check.check_review, replace(review, subjects=subjects), "")
        while self._waiting:
            self._progress("experiments", len(self._outcomes), len(self._outcomes) + len(self._waiting))
            self._deliver()
        return self._results

    def _review_file(self, checks: Sequence[Check], subject: Subject, cache: FileCache | None) -> None:
        known = cache.get(subject) if cache else {}
        settled: dict[str, list[Finding | Claim]] = {}
        results = self._results
        for check in checks:
            if check.name in known:
                self._keep(known[check.name], subject.path)
            elif check.check_file:
                findings, claims, unsettled = len(results.findings), len(results.claims), self._unsettled
                self._call(check.name, check.check_file, subject, subject.path)
                # A plug-in may read more than the tree, and an experiment rests on more.
                if check.built_in and self._unsettled == unsettled:
                    settled[check.name] = [*(f for _, f in results.findings[findings:]), *results.claims[claims:]]
        if cache and settled and not known:
            cache.put(subject, settled)

    def _call(self, check: str, hook: Callable[[Any], Iterable[Result]], argument: object, origin: str) -> None:
        results: list[Result] = []
        try:
            results.extend(hook(argument))
        except Exception as error:
            self._failed(check, origin, error)
        for result in results:
            if isinstance(result, Finding | Claim):
                self._keep([result], origin)
            else:
                self._started += 1
                self._advance(
                    _Running(_confirmed(result) if self._confirm else result, check, origin, self._started), None
                )

    def _advance(self, running: _Running, outcome: Outcome | None) -> None:
        try:
            experiment = running.probe.send(outcome) if outcome else next(running.probe)
            while self._pool.is_static:
                experiment = running.probe.send(_NOT_RUN)
            self._unsettled += 1
            while experiment.wire in self._outcomes:
                experiment = running.probe.send(self._outcomes[experiment.wire])
        except StopIteration as finished:
            return self._keep(finished.value or (), running.origin)
        except Exception as error:
            return self._failed(running.check, running.origin, error)
        if experiment.wire not in self._waiting:
            urgent = experiment.target is None or experiment.target.symbol in self._urgent
            self._pool.submit(experiment, running.order - (2**40 if urgent else 0))
        return self._waiting[experiment.wire].append(running)

    def _deliver(self) -> None:
        experiment, outcome = self._pool.collect()
        self._outcomes[experiment.wire] = outcome
        for running in self._waiting.pop(experiment.wire):
            self._advance(running, outcome)

    def _keep(self, results: Iterable[Finding | Claim], origin: str) -> None:
        for result in results:
            if isinstance(result, Finding):
                self._results.findings.append((origin or result.path, result))
            else:
                self._results.claims.append(result)

    def _failed(self, check: str, origin: str, error: Exception) -> None:
        if isinstance(error, UnreadableFile):
            reason = str(error)
        elif isinstance(error, RecursionError):
            reason = f"nested too deeply for {check}"
        elif os.environ.get("REVIEWBOT_DEBUG"):
            raise error
        else:
            reason = f"internal error in {check}: {type(error).__name__}: {error}"
        self._unsettled += 1
        self._results.skipped.append(Skipped(origin or ".", reason))


def _confirmed(probe: Probe) -> Probe:
    """Withdraws each finding whose reproducer, run alone, does not fail as the finding says."""
    results = list((yield from probe) or ())
    for finding in [result for result in results if isinstance(result, Finding) and result.repro]:
        outcome = yield Experiment(
            "script", arguments={"source": finding.repro, "device": finding.device}, isolated=True
        )
        raised = outcome.data.get("raised")
        if raised and (raised == "AssertionError" or raised in finding.message):
            continue
        reason = outcome.undecided or "the failure did not repeat in a fresh process"
        results = [
            replace(result, verdict="undecided", reason=reason, failed_on=())
            if isinstance(result, Claim) and result.text == finding.claim and result.verdict != "held"
            else result
            for result in results
            if result is not finding
        ]
    return results
