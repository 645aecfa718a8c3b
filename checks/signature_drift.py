'''A documented signature, stub, `@overload` or native binding disagrees with the real callable.

Callers write what the declaration shows, and get a TypeError, another default or a crash. Each signature line of a
docstring is called in the ways that it allows, and a rejected call counts only beside one that works. Documented
defaults, parameters and result types are compared with the definition, stubs and overloads with their implementation,
a C# binding's defaults with torch's, and each `DllImport` with the number and types of its C function's parameters.

Bad:

    def shorten(text, width=72):
        """shorten(text, width=80) -> str"""
        return text[:width]

Good:

    def shorten(text, width=72):
        """shorten(text, width=72) -> str"""
        return text[:width]
'''

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from reviewbot.analysis.overloads import binding_drift
from reviewbot.analysis.overloads.bindings import Bindings
from reviewbot.analysis.overloads.described import old_names, result_drift
from reviewbot.analysis.overloads.documented import default_drift, documented_in, in_place_of_none, stale_entries
from reviewbot.analysis.overloads.reference import torch_name
from reviewbot.analysis.overloads.signature_calls import SignatureCall, probes
from reviewbot.analysis.overloads.stubs import declaration_drift
from reviewbot.claim import OpenClaim
from reviewbot.experiment import Probe
from reviewbot.finding import SEVERITY_RANK
from reviewbot.protocol.comparisons import Call, Compare, ResultType, SameResult, Variation
from reviewbot.protocol.verdicts import Refuted
from reviewbot.source.docstring import Docstring
from reviewbot.source.python import Definition
from reviewbot.subject import Result, Subject
from reviewbot.text.results import TypeFamily, stated_family

LANGUAGES = ["python", "stub", "csharp", "cpp"]


def check_file(subject: Subject) -> Iterator[Result]:
    language = subject.file.language
    if language == "python":
        yield from _docstrings(subject)
    if language in ("python", "stub"):
        yield from declaration_drift(subject)
    elif language == "csharp":
        yield from _binding(subject)
    else:
        yield from _exports(subject)


def _docstrings(subject: Subject) -> Iterator[Result]:
    calls: list[SignatureCall] = []
    edited = set(subject.callables() if subject.edits else ())
    for documented in documented_in(subject):
        drifted = list(default_drift(documented))
        yield from drifted
        yield from stale_entries(documented)
        yield from old_names(documented)
        yield from result_drift(documented)
        for name, default, line in in_place_of_none(documented):
            if documented.function and documented.function in subject.callables():
                yield _with_documented_default(subject, documented.function, name, default, line)
        if documented.definition in edited:
            yield from _with_documented_type(subject, documented.definition, documented.doc)
        calls += SignatureCall.all_of(documented, drifted)
    yield from probes(subject, calls)


def _with_documented_default(subject: Subject, function: Definition, name: str, default: str, line: int) -> Probe:
    target, given = subject.target(function), Call(Variation.OPTIONS, parameter=name, value=default)
    text = f"{name}={default}"
    claim = OpenClaim(check="signature-drift", path=subject.path, line=line, symbol=target.symbol, text=text)
    verdict = yield from Compare(target, SameResult(), right=given)
    if isinstance(verdict, Refuted):
        evidence = verdict.evidence
        message = f"The documented default of `{name}` is `{default}`, but the real one is `None`: {evidence.message}"
        severity = min(evidence.severity, "warning", key=SEVERITY_RANK.__getitem__)
        verdict = replace(
            verdict, evidence=replace(evidence, kind="default-differs", message=message, severity=severity)
        )
    return claim.settle(verdict)


def _with_documented_type(subject: Subject, function: Definition, doc: Docstring) -> Iterator[Probe]:
    def compare(family: TypeFamily, line: int) -> Probe:
        claim = replace(subject.claim("signature-drift", function, f"it gives a {family}"), line=line, suspects=())
        verdict = yield from Compare(subject.target(function), ResultType(family))
        if isinstance(verdict, Refuted):
            message = f"The docstring gives a {family} as the result, but {verdict.evidence.message}"
            verdict = replace(verdict, evidence=replace(verdict.evidence, message=message))
        return claim.settle(verdict)

    sections = [each for each in doc.sections.sections if each.kind == "returns"]
    if sections and (family := stated_family(doc.text[sections[0].body : sections[-1].end])):
        yield compare(family, doc.line_at(sections[0].start))


def _binding(subject: Subject) -> Iterator[Result]:
    bindings = subject.project.model(Bindings)
    for form in bindings.touched(subject):
        if form.role == "extern":
            yield from binding_drift.extern_drift(bindings, form)
        has_default = any(parameter.default not in (None, "null") for parameter in form.parameters)
        if has_default and form.public and not form.deprecated and (name := torch_name(form)) and bindings.binds_torch:
            yield binding_drift.default_drift(bindings, form, name)


def _exports(subject: Subject) -> Iterator[Result]:
    """A changed C function can break an extern that the change leaves as it was."""
    bindings = subject.project.model(Bindings)
    if bindings.has_csharp:
        for export in bindings.touched(subject):
            for extern in bindings.externs(export.name):
                yield from binding_drift.extern_drift(bindings, extern)
