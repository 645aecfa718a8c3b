"""Takes the shapes of each function from the source to their verdicts, by way of a run where that helps."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from reviewbot.analysis.callers.leads import file_leads
from reviewbot.analysis.shapes.attributes import settings_for, stated_attributes
from reviewbot.analysis.shapes.following import FileModel
from reviewbot.analysis.shapes.judge import UNKNOWN, Judgement
from reviewbot.analysis.shapes.observed import Observation, combined, observe, refusal, reproducer
from reviewbot.analysis.shapes.planning import forms_of, inputs_of, watch_of
from reviewbot.analysis.shapes.reporting import Site
from reviewbot.analysis.shapes.stated import Stated
from reviewbot.analysis.shapes.static import StaticReview
from reviewbot.analysis.shapes.vocabulary import ShapeWords, vocabulary_of
from reviewbot.experiment import Probe
from reviewbot.finding import Claim, Finding
from reviewbot.protocol.reasons.shapes import Shaping
from reviewbot.protocol.request import Target, Undecided
from reviewbot.protocol.shapes import (
    ProjectShapes,
    TracedShapes,
    TraceShapes,
    Watch,
    WatchCalls,
    WatchedCalls,
    WatchProject,
)
from reviewbot.source.lines import EVERY_LINE
from reviewbot.source.python import Definition
from reviewbot.subject import Subject
from reviewbot.text.paths import is_library_code, is_test_file

_HELD = Judgement("held")


@dataclass(frozen=True)
class FunctionShapes:
    """One function's shapes, with their verdicts from the source."""

    verdicts: Mapping[Site, Judgement]
    watch: Watch | None
    run: WatchCalls | None
    words: ShapeWords
    in_project: WatchProject | None = None
    """For what is still undecided after `run`."""


def functions_in(subject: Subject, definitions: Sequence[Definition], *, traced: bool = False) -> list[FunctionShapes]:
    words = subject.project.model(vocabulary_of)
    review = StaticReview(FileModel(subject.project.python(subject.path), words))
    own = {d: found for d in definitions if (found := _function(subject, d, review, words, traced=traced))}
    of_classes = (_attributes(subject, each, words) for each in definitions if each.kind == "class")
    doubted = {
        d: f.watch for d, f in own.items() if f.watch and d.kind != "class" and set(f.verdicts.values()) != {_HELD}
    }
    if doubted and not subject.options.get("static") and is_library_code(subject.path):
        root, module = subject.project.module_of(subject.path)
        # A changed function has its own calls from examples and tests.
        leads = file_leads(subject.project, subject.path, list(doubted) if subject.changed == EVERY_LINE else [])
        request = WatchProject(Target(root, module, "", module, "", leads), tuple(doubted.values()))
        own |= {d: replace(own[d], in_project=request) for d in doubted if leads.tests or leads.callers or leads.models}
    return [*own.values(), *filter(None, of_classes)]


def _function(
    subject: Subject, definition: Definition, review: StaticReview, words: ShapeWords, *, traced: bool
) -> FunctionShapes | None:
    if not (stated := review.stated_in(definition)):
        return None
    verdicts, evidence = review.judge(definition, stated)
    in_doubt = any(
        one.role == "result" or (verdict != _HELD and (one.place or not one.shapes[0].fixed_rank))
        for one, verdict in verdicts.items()
    )
    inputs = inputs_of(definition, stated, evidence) if in_doubt and not is_test_file(subject.path) else None
    forms = forms_of(inputs, words) if inputs is not None else ()
    is_open = in_doubt or set(verdicts.values()) != {_HELD}
    is_changed = subject.changed != EVERY_LINE and subject.changed.overlaps(definition.line, definition.end_line)
    runs = forms or (is_open and is_changed and definition.kind != "class" and is_library_code(subject.path))
    watch = watch_of(subject.path, definition, stated) if is_open or traced else None
    run = (
        WatchCalls(subject.target(definition), watch, forms)
        if watch and runs and not definition.is_entry_point
        else None
    )
    return FunctionShapes(_sites(subject, definition, verdicts), watch, run, words)


def _attributes(subject: Subject, cls: Definition, words: ShapeWords) -> FunctionShapes | None:
    if is_test_file(subject.path) or not (stated := list(stated_attributes(cls, words))):
        return None
    watch = Watch(subject.path, "__init__", cls.line, False, (), (), tuple(one.name for one in stated))
    run = WatchCalls(subject.target(cls), watch, settings_for(stated, cls))
    return FunctionShapes(_sites(subject, cls, dict.fromkeys(stated, UNKNOWN)), watch, run, words)


def _sites(subject: Subject, definition: Definition, verdicts: Mapping[Stated, Judgement]) -> dict[Site, Judgement]:
    symbol, lines = subject.symbol(definition), subject.file.lines
    return {Site(subject.path, symbol, one, lines[one.line - 1]): verdict for one, verdict in verdicts.items()}


def decide(function: FunctionShapes, trace: TraceShapes | None) -> Probe:
    watch, seen = function.watch, WatchedCalls(())
    if watch and function.run:
        made = yield from function.run
        seen = WatchedCalls((), obstacle=made.reason) if isinstance(made, Undecided) else made
    results = _results(function, seen)
    is_open = any(isinstance(each, Claim) and each.verdict == "undecided" for each in results)
    if watch and (request := trace or (function.in_project if is_open else None)):
        answer: TracedShapes | ProjectShapes | Undecided = yield request
        calls = () if isinstance(answer, Undecided) else answer.calls.get(watch, ())
        missed = Shaping.NOT_TRACED() if trace else seen.obstacle or Shaping.NOT_SHOWN()
        obstacle = answer.reason if isinstance(answer, Undecided) else None if calls else missed
        return _results(function, replace(seen, calls=(*seen.calls, *calls), obstacle=obstacle))
    return results


def _results(function: FunctionShapes, seen: WatchedCalls) -> list[Claim | Finding]:
    watch, stated = function.watch, [site.stated for site in function.verdicts]
    observations: dict[Stated, list[Observation]] = defaultdict(list)
    for call in seen.calls:
        assert watch
        for one, observation in observe(stated, watch, call, function.words).items():
            observations[one].append(observation)
    refused = refusal(stated, watch, seen.refused, function.words) if watch and seen.refused else {}
    results: list[Claim | Finding] = []
    for site, static in function.verdicts.items():
        seen_of = observations[site.stated]
        if site.stated.role == "argument":  # The worker passes what the docstring says; real callers know better.
            seen_of = [one for one in seen_of if not one.is_planned] or seen_of * (static.verdict != "refuted")
        if seen.refused and site.stated in refused and not static.is_loud:
            results += site.results(refused[site.stated], seen.refused.script, seen.refused.control.source)
        elif watch and (decisive := combined(static, seen_of)):
            repro = reproducer(decisive, watch) if decisive.verdict.verdict == "refuted" else None
            results += site.results(decisive.verdict, repro, decisive.call.source)
        elif static == UNKNOWN and seen.obstacle:
            results += site.results(replace(static, reason=Shaping.NOT_KNOWN_NOR_SEEN(obstacle=seen.obstacle)))
        else:
            results += site.results(static)
    return results
