"""A comment, docstring or annotation names dimensions that the tensor does not have.

Readers index, permute and broadcast on such a comment's word, and a wrong one is copied along with its code. Symbolic
sizes are carried through the function, which finds a wrong rank, swapped axes, a wrong name, a reversed arrow, and a
docstring that disagrees with the unpacking or with every caller. Where the inputs are documented, the function or
module also runs, with a distinct size for each name. `--trace` watches the project's own tests as well.

Bad:

    import torch

    def split_heads(x: torch.Tensor, heads: int) -> torch.Tensor:
        B, T, C = x.shape
        return x.view(B, T, heads, C // heads).transpose(1, 2)  # (B, T, heads, C // heads)

Good:

    import torch

    def split_heads(x: torch.Tensor, heads: int) -> torch.Tensor:
        B, T, C = x.shape
        return x.view(B, T, heads, C // heads).transpose(1, 2)  # (B, heads, T, C // heads)
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from reviewbot.errors import UnreadableFile
from reviewbot.experiment import Experiment, Probe
from reviewbot.finding import Claim, Finding
from reviewbot.shapes.following import FileModel
from reviewbot.shapes.judge import NOT_KNOWN, Judgement
from reviewbot.shapes.observed import Observation, combined, observe, reproducer
from reviewbot.shapes.planning import forms_of, inputs_of, watch_of
from reviewbot.shapes.reporting import Site
from reviewbot.shapes.stated import Stated
from reviewbot.shapes.static import StaticReview
from reviewbot.shapes.vocabulary import Vocabulary, vocabulary_of
from reviewbot.subject import Review, Subject


@dataclass(frozen=True)
class _Case:
    """One function's shapes, with their verdicts from the source."""

    verdicts: Mapping[Site, Judgement]
    watch: Mapping[str, Any]
    run: Experiment | None
    words: Vocabulary


def check_file(subject: Subject) -> Iterator[Probe]:
    if not subject.options.get("trace"):
        yield from (_decide(case, None) for case in _cases(subject))


def check_review(review: Review) -> Iterator[Probe]:
    """The traced command runs once, for all files together."""
    if command := review.options.get("trace"):
        cases = [case for subject in review.subjects for case in _readable_cases(subject)]
        trace = Experiment("shape_trace", arguments={"command": command, "watches": [case.watch for case in cases]})
        yield from (_decide(case, trace) for case in cases)


def _readable_cases(subject: Subject) -> list[_Case]:
    try:
        return list(_cases(subject))
    except UnreadableFile:
        return []


def _cases(subject: Subject) -> Iterator[_Case]:
    words = subject.project.model(vocabulary_of)
    review = StaticReview(FileModel(subject.project.python(subject.path), words))
    for definition in subject.definitions():
        if not (stated := review.stated_in(definition)):
            continue
        verdicts, evidence = review.judge(definition, stated)
        symbol, lines = subject.symbol(definition), subject.file.lines
        watch = watch_of(subject.path, definition, stated)
        in_doubt = any(
            one.role == "result" or (one.place and verdict != Judgement("held")) for one, verdict in verdicts.items()
        )
        inputs = inputs_of(definition, stated, evidence) if in_doubt else None
        forms = forms_of(inputs, words) if inputs is not None else []
        run = Experiment("shape_run", subject.target(definition), {"forms": forms, "watch": watch}) if forms else None
        sites = {Site(subject.path, symbol, one, lines[one.line - 1]): verdict for one, verdict in verdicts.items()}
        yield _Case(sites, watch, run, words)


def _decide(case: _Case, trace: Experiment | None) -> Probe:
    calls, obstacle = [], None
    if case.run:
        outcome = yield case.run
        calls, obstacle = list(outcome.data.get("calls", [])), outcome.undecided
    if trace:
        outcome = yield trace
        traced = outcome.data.get("calls", {}).get(case.watch["key"], [])
        calls += traced
        obstacle = outcome.undecided or (None if traced else "the traced command does not call it")
    observations: dict[Stated, list[Observation]] = defaultdict(list)
    for call in calls:
        for stated, seen in observe([site.stated for site in case.verdicts], case.watch, call, case.words).items():
            observations[stated].append(seen)
    results: list[Claim | Finding] = []
    for site, static in case.verdicts.items():
        seen_of = observations[site.stated]
        if site.stated.role == "argument":  # The worker passes what the docstring says; real callers know better.
            seen_of = [one for one in seen_of if "setup" not in one.call] or seen_of * (static.verdict != "refuted")
        if decisive := combined(static, seen_of):
            repro = reproducer(decisive, case.watch) if decisive.verdict.verdict == "refuted" else None
            results += site.results(decisive.verdict, repro, decisive.call.get("call", "a traced call"))
        elif static.reason == NOT_KNOWN and obstacle:
            results += site.results(replace(static, reason=f"{NOT_KNOWN}; {obstacle}"))
        else:
            results += site.results(static)
    return results
