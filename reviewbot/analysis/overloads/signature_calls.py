"""Has each signature line of a docstring called for real, and words what comes back."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from reviewbot.analysis.overloads.documented import CHECK, Documented, agrees_with_definition, unknown_in_line
from reviewbot.claim import OpenClaim
from reviewbot.experiment import Probe
from reviewbot.finding import Finding, Related, Severity
from reviewbot.protocol.overloads import CallAsDocumented
from reviewbot.protocol.request import Undecided
from reviewbot.protocol.verdicts import Evidence, Held
from reviewbot.source.lines import EVERY_LINE
from reviewbot.subject import Subject
from reviewbot.text.signatures import Parameter
from reviewbot.text.wording import listed_code

_FIRST = "first-keyword"
_ABOUT_DEFAULTS = ("default-differs", "default-rejected")
_WORDING: dict[str, tuple[Severity, str]] = {
    "unknown-parameter": ("error", "shows {names}, which `{op}` does not take"),
    "default-differs": ("error", "shows a default for {names} that gives another result than leaving it out"),
    "not-optional": ("warning", "shows {names} as optional, but `{op}` requires it"),
    "keyword-rejected": ("warning", "names {names}, which `{op}` takes by position but not under that keyword"),
    "keyword-only": ("warning", "shows {names} as positional, but `{op}` takes it only as a keyword"),
    "default-rejected": ("note", "shows a default for {names} that `{op}` rejects when it is passed"),
    _FIRST: ("note", "names the first parameter {names}, which `{op}` rejects as a keyword"),
}


@dataclass(frozen=True)
class SignatureCall:
    """Plain data, so that a waiting probe keeps no syntax tree alive."""

    request: CallAsDocumented
    claim: OpenClaim
    unless_run: tuple[Finding, ...]
    drifted: frozenset[str]
    """The parameters whose default is already reported from the source."""

    @classmethod
    def all_of(cls, documented: Documented, drifted: Sequence[Finding]) -> Iterator[SignatureCall]:
        subject, definition = documented.subject, documented.definition
        lines = documented.lines
        for parameters, line in lines:
            if all(p.stars for p in parameters) or agrees_with_definition(parameters, documented):
                continue
            as_called = _as_called(parameters, [other for other, _ in lines if other != parameters])
            target = subject.target(definition)
            text = f"{definition.name}({', '.join(parameter.name for parameter in parameters)})"
            yield cls(
                CallAsDocumented(target, tuple(as_called)),
                OpenClaim(check=CHECK, path=subject.path, line=line, symbol=target.symbol, text=text),
                tuple(unknown_in_line(parameters, line, documented)),
                frozenset(finding.claim.partition("=")[0] for finding in drifted),
            )

    def finding(self, faults: Sequence[Evidence]) -> Finding:
        """For faults of one kind. The first gives the reproducer."""
        first, names = faults[0], [fault.variable for fault in faults]
        severity, wording = _WORDING[first.kind]
        message = "The signature line " + wording.format(names=listed_code(names), op=self.claim.symbol)
        message += "." if first.kind == "default-differs" else f" ({first.raises})."
        claim = replace(self.claim, text=" ".join([first.kind, *names]), highlight=names[0])
        return claim.finding(replace(first, severity=severity), message)


def _as_called(parameters: tuple[Parameter, ...], others: list[tuple[Parameter, ...]]) -> list[Parameter]:
    """Without the defaults that cannot be relied on, since leaving the argument out means another form."""
    positional = [p for p in parameters if not (p.keyword_only or p.stars)]
    required = max((place + 1 for place, p in enumerate(positional) if p.default is None), default=0)
    if any(sum(not p.keyword_only for p in other) == required for other in others):
        required += 1
    return [replace(p, default=None) if p in positional[:required] else p for p in parameters]


def probes(subject: Subject, calls: list[SignatureCall]) -> Iterator[Probe]:
    # In a change each note stands alone, so that base can show which of them are old.
    grouped = subject.changed == EVERY_LINE
    yield from (_call(call, skip_first=grouped) for call in calls)
    if grouped and calls:
        yield _first_keywords(calls)


def _call(call: SignatureCall, *, skip_first: bool) -> Probe:
    answer = yield from call.request
    if isinstance(answer, Undecided):
        return [call.claim.record(answer), *call.unless_run]
    claim = call.claim.record(Held())
    if answer or call.drifted:
        claim = claim.decided("refuted", None, claim.devices, claim.devices)
    faults = [f for f in answer if not (f.kind in _ABOUT_DEFAULTS and f.variable in call.drifted)]
    kinds = dict.fromkeys(fault.kind for fault in faults if not (skip_first and fault.kind == _FIRST))
    return [claim, *(call.finding([fault for fault in faults if fault.kind == kind]) for kind in kinds)]


def _first_keywords(calls: list[SignatureCall]) -> Probe:
    """One note for all of a file's misnamed first parameters, which hardly anyone passes by name."""
    notes = []
    for call in calls:
        if not isinstance(faults := (yield from call.request), Undecided):
            notes += [call.finding([fault]) for fault in faults if fault.kind == _FIRST]
    if len(notes) < 2:
        return notes
    related = tuple(Related(note.path, note.line, note.message) for note in notes[1:])
    return [replace(notes[0], message=f"{notes[0].message} So do {len(related)} more in this file.", related=related)]
