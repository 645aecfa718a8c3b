"""The one way through: a change and a config in, a report out."""

from __future__ import annotations

import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from reviewbot import __version__, registry
from reviewbot.change.inputs import Change
from reviewbot.config import Config, load_knowledge
from reviewbot.engine.causes import merged
from reviewbot.engine.driver import Driver, Found, Job, Progress
from reviewbot.engine.execution import Execution
from reviewbot.engine.file_cache import FileCache
from reviewbot.engine.identity import identified, listed_once
from reviewbot.engine.introduced import Replay
from reviewbot.engine.requests import Completion
from reviewbot.engine.scope import scope_of
from reviewbot.engine.shards import Shard
from reviewbot.engine.suppress import Suppressions
from reviewbot.engine.workspace import Workspaces
from reviewbot.errors import ReviewError
from reviewbot.finding import Claim, Finding, Related, Report, Skipped
from reviewbot.protocol.reasons.running import NotRun
from reviewbot.protocol.request import Revision, Undecided
from reviewbot.protocol.scripts import RequireDevices
from reviewbot.runner.pool import Pool
from reviewbot.source.file import language_of
from reviewbot.source.project import Project
from reviewbot.subject import Review, Subject
from reviewbot.text.paths import is_library_code

_CHANGE_SECONDS = 600


def review(
    change: Change, config: Config, options: Mapping[str, Any] | None = None, progress: Progress = lambda *_: None
) -> Report:
    with tempfile.TemporaryDirectory(prefix="reviewbot-", ignore_cleanup_errors=True) as scratch:
        return _Run(change, config, options or {}, progress, Path(scratch).resolve()).report()


def _marked_if_older(claim: Claim, messages: Mapping[tuple[str, str, str], str]) -> Claim:
    message = messages.get((claim.path, claim.symbol, claim.text)) if claim.verdict in ("refuted", "broken") else None
    return replace(claim, also_on_base=True, reason=f"base has the same fault: {message}") if message else claim


class _Run:
    def __init__(
        self, change: Change, config: Config, options: Mapping[str, Any], progress: Progress, scratch: Path
    ) -> None:
        self._change = change
        self._config = config
        self._progress = progress
        self._deadline = (
            time.monotonic() + budget if (budget := config.budget or (change.base and _CHANGE_SECONDS)) else None
        )
        registry.validate(name for names in config.per_path_ignores.values() for name in names)
        checks = registry.selected(config.select, config.ignore)
        self._checks = [check for check in checks if change.base or not check.changes_only]
        self._options = {**options, "checks": [check.name for check in self._checks], "static": config.static}
        knowledge = load_knowledge(config.knowledge)
        # A change's files are visited several times: to find callers, to check them, and to compare them with base.
        self._head = Project(change.head, knowledge, 256) if change.base else Project(change.head, knowledge)
        self._base = Project(change.base, knowledge, 256) if change.base else None
        reviewed = tuple(file for file in change.files if not config.excludes(file.path or file.base_path or ""))
        self._scope = scope_of(replace(change, files=reviewed), self._head, self._base, config.caller_depth)
        self._subjects = [subject for subject in self._scope.subjects if not config.excludes(subject.path)]
        self._shard = Shard(config.shard, self._subjects, self._checks)
        self._suppressions = Suppressions(self._head)
        self._replay = Replay(change, self._head, self._base, self._subjects) if self._base else None
        self._replayed = {check.name: check for check in self._checks if not check.changes_only}
        self._caches: dict[tuple[Project, tuple[str, ...]], FileCache] = {}
        projects: dict[Revision, Project] = {"head": self._head, "base": self._base or self._head}
        self._completion = Completion(
            projects, self._subjects, self._scope.edits_elsewhere, config.inputs, config.budget or _CHANGE_SECONDS
        )
        self._workspaces = Workspaces(change, projects, config, scratch, self._scope.edited)

    def report(self) -> Report:
        whole = Review(self._head, self._subjects, self._base, self._options, self._affected())
        with Pool(self._workspaces.of, self._config, self._deadline) as pool:
            self._require_devices(pool)
            driver = Driver(pool, self._completion, self._progress, self._jobs_on_base, self._changed_symbols())
            cache = self._cache(self._head, self._checks)
            driver.run(Job(self._shard.checks, whole, self._shard.subjects, cache))
            execution = Execution(whole, self._config, pool, list(driver.answers.values()))
            problems = list(execution.problems(self._workspaces.interpreter)) if driver.answers else []
        for cache in self._caches.values():
            cache.flush()
        results = driver.results["head"]
        wanted = [(origin, finding) for origin, finding in results.findings if self._is_wanted(finding.path)]
        # Fingerprints count repeats, so they must not depend on which findings are shown.
        every = identified((finding for _, finding in wanted), self._head)
        hidden = {finding for finding in every if self._is_hidden(finding)}
        shown = {finding: finding for finding in every if finding not in hidden}
        if self._replay:
            doubtful = [(origin, f) for origin, f in wanted if f in shown and self._needs_replay(f)]
            shown = {f: f for f in shown if not self._needs_replay(f)}
            shown |= self._replay.introduced(doubtful, driver.results["base"])
        older = {(f.path, f.symbol, f.claim): f.message for f in every if f not in hidden and f not in shown}
        skipped = {*self._change.skipped, *self._scope.skipped, *results.skipped, *self._passed_over()}
        unread = {skip.path for skip in skipped}
        readable = [subject for subject in self._shard.subjects if subject.path not in unread]
        decided = () if self._config.static else self._shard.complete_checks
        claims = [_marked_if_older(claim, older) for claim in listed_once(results.claims)]
        warnings = [*self._change.warnings, *execution.warnings(problems)]
        warnings += self._suppressions.unused(readable, decided, results.claims)
        if results.cut_by_budget:
            warnings.append(f"{NotRun.OUT_OF_BUDGET()}: {results.cut_by_budget} claims were not run")
        if doubted := sum(finding.severity != form.severity for finding, form in shown.items()):
            warnings.append(f"base could not run, so {doubted} of the failures may be older, and are shown as notes")
        final = (replace(shown[f], fingerprint=n.fingerprint, source=n.source) for f, n in every.items() if f in shown)
        return Report(
            base=self._change.base_sha,
            head=self._change.head_sha,
            compared=self._change.compared,
            shard=self._config.shard,
            findings=tuple(merged(final)),
            claims=tuple(claims),
            skipped=tuple(sorted(skipped, key=lambda skip: (skip.path, skip.reason))),
            excluded=self._excluded(),
            warnings=tuple(warnings),
            problems=tuple(problems),
            suppressed=len(hidden),
            suppressed_fingerprints=tuple(named.fingerprint for f, named in every.items() if f in hidden),
            added_suppressions=tuple(self._suppressions.added(readable, self._base) if self._base else ()),
            added_functions=tuple(self._added_functions(readable)),
            environment=self._environment(pool),
        )

    def _added_functions(self, subjects: Sequence[Subject]) -> Iterator[Related]:
        for subject in (each for each in subjects if is_library_code(each.path) and not self._config.static):
            added = (definition for definition, edit in subject.edited() if not edit.before)
            yield from (Related(subject.path, each.node.lineno, subject.symbol(each)) for each in added)

    def _needs_replay(self, finding: Finding) -> bool:
        return finding.check in self._replayed and not finding.is_new

    def _is_wanted(self, path: str) -> bool:
        return self._change.includes(path) and not self._config.excludes(path)

    def _is_hidden(self, finding: Finding) -> bool:
        return self._suppressions.covers(finding) or self._config.ignores(finding.path, finding.check)

    def _affected(self) -> dict[str, str | None]:
        edited = {f.path: f.base_path for f in self._change.files if f.path and language_of(f.path) == "python"}
        affected = {path: path for path in self._scope.import_risks} | edited
        return {path: before for path, before in affected.items() if self._base and self._is_wanted(path)}

    def _excluded(self) -> tuple[str, ...]:
        paths = {file.path for file in self._change.files if file.path} | {s.path for s in self._scope.subjects}
        return tuple(sorted(path for path in paths if self._base and language_of(path) and not self._is_wanted(path)))

    def _passed_over(self) -> Iterator[Skipped]:
        """What a user would expect to be reviewed."""
        for path in self._change.named:
            if self._config.excludes(path):
                yield Skipped(path, "the setting exclude names it")
            elif not language_of(path) and not path.endswith(".ipynb"):
                yield Skipped(path, "files of this type are not reviewed")
        paths = {*self._change.named, *(file.path or "" for file in self._change.files if self._base)}
        notebooks = (path for path in paths if path.endswith(".ipynb") and self._is_wanted(path))
        yield from (Skipped(path, "notebooks are not reviewed") for path in notebooks)

    def _require_devices(self, pool: Pool) -> None:
        if not self._config.static and set(self._config.device) - {"auto", "cpu"}:
            answer = pool.run(RequireDevices())
            if isinstance(answer, Undecided) and not pool.no_sandbox:
                raise ReviewError(f"--device {','.join(self._config.device)}: {answer.reason}")

    def _environment(self, pool: Pool) -> dict[str, Any]:
        defaults: dict[str, Any] = {"python": None, "libraries": {}, "devices": [], "sandbox": "none"}
        asked = {
            "seed": self._config.seed,
            "reviewbot": __version__,
            "checks": [check.name for check in self._checks],
            "requested_devices": list(self._config.device),
            "static": self._config.static,
        }
        interpreter = {"interpreter": str(self._workspaces.interpreter)} if pool.environment else {}
        return {**defaults, **pool.environment, **interpreter, **asked}

    def _changed_symbols(self) -> frozenset[str]:
        if not self._base:
            return frozenset()
        python = [subject for subject in self._subjects if subject.changed and subject.file.language == "python"]
        return frozenset(s.symbol(d) for s in python for d in replace(s, touched=s.changed).definitions())

    def _jobs_on_base(self, findings: list[Found]) -> Iterator[Job]:
        if not (self._replay and self._base):
            return
        by_check = defaultdict(list)
        for origin, finding in findings:
            if self._needs_replay(finding) and self._is_wanted(finding.path) and not self._is_hidden(finding):
                by_check[finding.check].append((origin, finding))
        for name, found in by_check.items():
            subjects, checks = self._replay.subjects(name, found), [self._replayed[name]]
            review, cache = Review(self._base, subjects, None, self._options), self._cache(self._base, checks)
            settles = any(finding.repro or finding.severity != "note" for _, finding in found)
            yield Job(checks, review, subjects, cache, "base", settles)

    def _cache(self, project: Project, checks: Sequence[registry.Check]) -> FileCache | None:
        key = project, tuple(check.name for check in checks)
        if self._config.cache and self._subjects and key not in self._caches:
            self._caches[key] = FileCache(project, key[1], self._options)
        return self._caches.get(key)
