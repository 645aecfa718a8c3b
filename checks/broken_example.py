'''An example raises, or prints something else than it shows.

Readers copy examples, and believe their output. The examples of a changed docstring run, as do those of changed code:
with `>>>` prompts or in a block of Python, also in the README and other Markdown or reST pages. A result may be given
in a trailing comment.
Numbers are compared at the printed precision, in any layout; where inputs are random or uninitialised, only shapes
and dtypes are. The imports that the project's docs take for granted are supplied, and doctest and xdoctest directives
are honoured. An example that needs a GPU, a download or a missing package, or that is a sketch, is undecided.
`--fix` replaces stale output where it is the same on every run.

Bad:

    import torch

    def centre(x: torch.Tensor) -> torch.Tensor:
        """
        >>> centre(torch.tensor([1.0, 2.0]))
        tensor([-1., 1.])
        """
        return x - x.mean()

Good:

    import torch

    def centre(x: torch.Tensor) -> torch.Tensor:
        """
        >>> centre(torch.tensor([1.0, 2.0]))
        tensor([-0.5, 0.5])
        """
        return x - x.mean()
'''

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from reviewbot.analysis import pages
from reviewbot.analysis.example_output import refreshed_output
from reviewbot.analysis.example_steps import steps_of
from reviewbot.claim import OpenClaim
from reviewbot.experiment import Probe
from reviewbot.finding import Claim, Finding, Related
from reviewbot.protocol.examples import ExamplesRan, ExampleStep, FailedStep, RunExamples
from reviewbot.protocol.request import Asking, Target, Undecided
from reviewbot.protocol.verdicts import Evidence, Held
from reviewbot.source.docstring import Docstring
from reviewbot.subject import Subject
from reviewbot.text.examples.blocks import blocks_of, needed_for
from reviewbot.text.examples.find import Example, examples_in

NAME = "broken-example"
LANGUAGES = ["python", *pages.LANGUAGES]
_BY_SHAPES = "its values vary, so only shapes and dtypes were compared"


def check_file(subject: Subject) -> Iterator[Probe]:
    if subject.file.language != "python":
        yield from _of_page(subject)
        return
    for definition in subject.definitions():
        if not (doc := definition.doc):
            continue
        if examples := examples_in(doc.text):
            yield _verify(subject, doc, subject.target(definition), examples)
            continue
        unprompted = [example for block in blocks_of(doc.text) for example in block]
        if any(definition.qualname.partition(".")[0] in example.source for example in unprompted):
            yield _as_sketch(_verify(subject, doc, subject.target(definition), unprompted), 0)


def _of_page(subject: Subject) -> Iterator[Probe]:
    """Each block runs by itself, after the statements above it that it needs."""
    if not (target := pages.package_of(subject.project, subject.path)):
        return
    page, earlier = pages.page_of(subject.project, subject.path), list[Example]()
    for block in filter(None, blocks_of(page.text)):
        first, last = page.line_at(block[0].start), page.line_at(block[-1].end - 1)
        if subject.touched.overlaps(first, last):
            yield _as_sketch(_verify(subject, page, target, [*needed_for(block, earlier), *block]), first)
        earlier += block


def _as_sketch(probe: Probe, first_line: int) -> Probe:
    """Nobody runs such a block as a test, and it may leave things out. What fails above it is another block's fault."""
    results: list[Claim | Finding] = []
    for each in (yield from probe):
        if isinstance(each, Claim):
            results.append(replace(each, line=max(each.line, first_line)))
        elif each.line >= first_line:
            results.append(replace(each, severity="warning" if each.severity == "error" else each.severity))
    return results


def _verify(subject: Subject, doc: Docstring, target: Target, examples: list[Example]) -> Probe:
    steps = tuple(steps_of(doc.text, examples, subject.project.knowledge["example-outside"]))
    code = [step for step in steps if step.source and not step.source.startswith("#")]
    if not code:
        return []
    skip = next((step.skip for step in code if step.skip), None)
    only_imports_run = all(step.skip or step.source.startswith(("import ", "from ")) for step in code)
    answer = Undecided(skip) if skip and only_imports_run else (yield from _run(RunExamples(target, steps)))
    claims = [
        OpenClaim(
            check=NAME,
            path=subject.path,
            line=doc.line_at(example.start),
            end_line=doc.line_at(example.end - 1),
            symbol=target.symbol,
            text=f"{example.source}\n{example.output}".strip(),
        )
        for example in examples
    ]
    findings = [_slip(claim, step) for claim, step in zip(claims, steps, strict=True) if step.slip]
    raised: dict[str, Finding] = {}
    for failed in answer.failed if isinstance(answer, ExamplesRan) else ():
        finding = _failure(subject, doc, examples[failed.index], claims[failed.index], failed)
        if not failed.has_raised:
            findings.append(finding)
        elif (first := raised.setdefault(finding.message, finding)) is not finding:
            again = Related(finding.path, finding.line, "so does this one")
            raised[finding.message] = replace(first, related=(*first.related, again))
    findings += raised.values()
    whole = _record(replace(claims[0], text=examples[0].source), answer, findings)
    # An assertion in an example is a claim of its own, often the proof of an equivalence in the text above it.
    assertions = [
        replace(whole, line=doc.line_at(example.start), text=example.source)
        for example in examples[1:]
        if whole.verdict == "held" and re.match(r"(?:[\w.]+\.)?assert", example.source)
    ]
    return [whole, *assertions, *findings]


def _run(request: RunExamples) -> Asking[ExamplesRan | Undecided]:
    answer = yield from request
    return answer if isinstance(answer, ExamplesRan | Undecided) else (yield from _run(replace(request, isolated=True)))


def _record(claim: OpenClaim, answer: ExamplesRan | Undecided, findings: Sequence[Finding]) -> Claim:
    if isinstance(answer, Undecided):
        entry = claim.record(answer)
    else:
        entry = (
            claim.undecided(answer.gap)
            if answer.gap
            else claim.record(Held(remark=_BY_SHAPES if answer.ignored_values else None))
        )
        entry = replace(entry, devices=("cpu",), failed_on=("cpu",) if answer.failed else ())
    if worst := min(findings, key=lambda finding: finding.severity == "note", default=None):
        is_broken = worst.kind in ("raises", "syntax")
        return replace(entry, text=worst.claim, verdict="broken" if is_broken else "refuted", reason=None)
    return entry


def _slip(claim: OpenClaim, step: ExampleStep) -> Finding:
    message = f"this example is not valid Python: {step.slip.partition(' on line')[0]}"
    evidence = Evidence(kind="syntax", severity="warning", message=message, repro="", device=None)
    return replace(claim.finding(evidence), repro=None)


def _failure(subject: Subject, doc: Docstring, example: Example, claim: OpenClaim, failed: FailedStep) -> Finding:
    finding = replace(claim, highlight=example.source if failed.has_raised else example.output).finding(failed.evidence)
    fix = (
        refreshed_output(subject.file, doc, example, failed.steady_output)
        if failed.steady_output and example.output
        else None
    )
    return replace(finding, fix=fix)
