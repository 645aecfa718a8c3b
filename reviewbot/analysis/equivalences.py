"""The part that `broken-claim` and `false-equivalence` share: a file's claims, and the request for each."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

from reviewbot.claim import OpenClaim
from reviewbot.finding import Claim
from reviewbot.protocol.comparisons import CheckEquivalence
from reviewbot.protocol.reasons.running import NotRun
from reviewbot.protocol.request import Target, Undecided
from reviewbot.protocol.verdicts import Decided
from reviewbot.source.docstring import Docstring, joined
from reviewbot.source.file import SourceFile
from reviewbot.source.python import Definition, Function
from reviewbot.subject import Subject
from reviewbot.text.claims.asides import deprecations, heading_comments
from reviewbot.text.claims.code import syntax_slip
from reviewbot.text.claims.equivalence import DocOwner, Equated, equivalences
from reviewbot.text.claims.model import Equivalence
from reviewbot.text.paths import is_test_file
from reviewbot.text.prose import Span

RECORDED_UNDER = "false-equivalence"
"""A claim is listed once, whichever of the two checks is selected."""


@dataclass(frozen=True)
class Located:
    """A claim in a file."""

    file: SourceFile
    doc: Docstring
    target: Target
    statement: Equated

    def request(self, claim: Equivalence | None = None) -> CheckEquivalence:
        return CheckEquivalence(self.target, claim or self.statement.claim)

    def lines(self, span: Span | None = None) -> tuple[int, int]:
        span = span or self.statement.right
        first = self.doc.line_at(span.start)
        return first, max(self.doc.line_at(span.end - 1), first)

    @property
    def line(self) -> int:
        return self.lines(self.statement.left)[0]

    def slip(self) -> tuple[Span, str] | None:
        """The side whose syntax is wrong, and how."""
        spans = filter(None, (self.statement.right, self.statement.left))
        return next(((span, why) for span in spans if span.role != "block" and (why := syntax_slip(span.code))), None)

    def broken_by(self, slip: str) -> Claim:
        return self.record(Undecided(NotRun.STATIC())).decided("broken", slip)

    def record(self, verdict: Decided | Undecided) -> Claim:
        return replace(self.under(RECORDED_UNDER), line=self.line).record(verdict)

    def under(self, check: str, span: Span | None = None) -> OpenClaim:
        """On the lines of the claim and of the side at fault."""
        span = span or self.statement.right
        first, last = self.lines(span)
        return OpenClaim(
            check=check,
            path=self.file.path,
            line=min(self.line, first),
            end_line=max(self.line, last),
            symbol=self.target.symbol,
            text=self.statement.text,
            highlight=span.code,
        )


@lru_cache(1)  # The two checks ask for the same file in turn.
def claims_in(subject: Subject) -> tuple[Located, ...]:
    return tuple(_claims_in(subject))


def _claims_in(subject: Subject) -> Iterator[Located]:
    generic_inputs = subject.project.knowledge["generic-inputs"]
    for definition in subject.definitions():
        for doc in _texts_of(subject, definition):
            owner = definition.qualname.rpartition(".")[0].rpartition(".")[2]
            is_method = definition.kind == "method" or (
                definition.kind == "attached" and (owner[:1].isupper() or owner == "ndarray")
            )
            documented = DocOwner(definition.public_name, definition.parameters, is_method, generic_inputs)
            for statement in equivalences(doc.text, doc.sections, documented):
                yield Located(subject.file, doc, subject.target(definition), statement)


def _texts_of(subject: Subject, definition: Definition) -> Iterator[Docstring]:
    if definition.doc:
        yield definition.doc
    if isinstance(function := definition.node, Function) and not is_test_file(subject.path):
        yield from map(definition.reader.read, deprecations(function))
        if comments := heading_comments(function, definition.line, subject.file.lines):
            yield joined(comments)
