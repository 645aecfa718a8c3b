'''Two sides that a docstring calls equivalent give different results.

Readers swap one side for the other on the docstring's word. Both sides run on the same inputs, which vary in rank,
size, layout, dtype and arguments, and a difference is shrunk to a small reproducer. It covers "equivalent to", "same
as", "must match", "a fused version of", "f followed by g", aliases, in-place versions, the replacement that a
deprecation names, and a method whose documentation is "See <function>"; also in the comment that heads a function.
A condition such as "with ``dim=0``" limits the inputs. Negations and hedges are no claims.

Reference code in a block is run like any other side. Gradients are compared where both sides are differentiable.
"Returns a view", "always copies" and "returns a contiguous tensor" are tested on the result. An option such as
`fused`, which only picks a faster path, must not change the result, and nor must the choice between a tensor and a
NumPy array where the annotations take both. An op that launches a Triton kernel is compared with its twin, such as
`softmax_ref`, with what its tests compare it with, or with its own path for the CPU.

Bad:

    import torch

    def running_total(x: torch.Tensor) -> torch.Tensor:
        """Equivalent to ``x.cumsum(0)``."""
        return torch.cumsum(x, dim=-1)

Good:

    import torch

    def running_total(x: torch.Tensor) -> torch.Tensor:
        """Equivalent to ``x.cumsum(-1)``."""
        return torch.cumsum(x, dim=-1)
'''

from __future__ import annotations

import re
from collections.abc import Iterator

from reviewbot.analysis.compared import on_the_spot, twin_of
from reviewbot.analysis.equivalences import Located, claims_in
from reviewbot.analysis.kernels import kernel_ops
from reviewbot.claim import OpenClaim
from reviewbot.experiment import Probe
from reviewbot.protocol.comparisons import (
    Call,
    CheckEquivalence,
    CheckStorage,
    Compare,
    ContiguousResult,
    SameAsReference,
    SameResult,
    Variation,
)
from reviewbot.protocol.reasons.claims import Claiming
from reviewbot.protocol.request import Target
from reviewbot.protocol.verdicts import Broken, Held, Refuted
from reviewbot.source.python import Definition
from reviewbot.subject import Review, Subject
from reviewbot.text.claims.model import Equivalence
from reviewbot.text.claims.storage import StorageClaim, contiguity_claim, storage_claims

NAME = "false-equivalence"
_BRANCHES_ON_LIBRARY = re.compile(
    r"(?s)(?=.*\b(?:np|numpy)\.\w+\().*(?:isinstance\([^)]*(?:Tensor|ndarray)|is_tensor\()"
)


def check_file(subject: Subject) -> Iterator[Probe]:
    yield from map(_compare, claims_in(subject))
    yield from _twins(subject)
    yield from _kernels(subject)
    for definition in subject.definitions():
        on_arrays = definition.kind != "class" and (definition.parent is None or definition.parent.name == "Tensor")
        if on_arrays and (doc := definition.doc):
            yield from (_watch_storage(subject, definition, claim) for claim in storage_claims(doc.text, doc.sections))
        if (
            definition.kind in ("function", "method")
            and (doc := definition.doc)
            and (said := contiguity_claim(doc.text, doc.sections))
        ):
            yield _watch_layout(subject, definition, doc.line_at(said))


def check_review(review: Review) -> Iterator[Probe]:
    if sides := review.options.get("compare"):
        claim, target, path, line = on_the_spot(review.project, *sides)
        text = f"{sides[0]} is equivalent to {sides[1]}"
        yield _unstated(OpenClaim(check=NAME, path=path, line=line, symbol=target.symbol, text=text), target, claim)


def _kernels(subject: Subject) -> Iterator[Probe]:
    """Those whose docstring names no reference."""
    ops = kernel_ops(subject.project, subject.path)
    documented = {claim.target.qualname for claim in claims_in(subject)} if ops else set()
    for op in (each for each in subject.callables() if each in ops and each.qualname not in documented) if ops else ():
        if twin := twin_of(subject.project, subject.path, op):
            yield _unstated(subject.claim(NAME, op, f"it gives what {twin.right.code} gives"), subject.target(op), twin)
        else:
            yield subject.law(NAME, op, "it gives what its reference gives", SameAsReference())


def _unstated(claim: OpenClaim, target: Target, equivalence: Equivalence) -> Probe:
    verdict = yield from CheckEquivalence(target, equivalence)
    if isinstance(verdict, Broken):
        return [claim.undecided(Claiming.RIGHT_RAISES(failure=verdict.evidence.message))]
    return claim.settle(verdict)


def _twins(subject: Subject) -> Iterator[Probe]:
    """Two paths through one function: for each library, and behind an option that only picks the faster one."""
    fast = re.compile("|".join(subject.project.knowledge["fast-path-options"]))
    for definition in subject.callables():
        source = subject.project.python(subject.path).source(definition)
        if _BRANCHES_ON_LIBRARY.match(source):
            text = "it gives the same on NumPy arrays as on tensors"
            yield subject.law(NAME, definition, text, SameResult(), Call(Variation.LIBRARIES))
        owner = definition.parent if definition.parent and definition.name == "forward" else definition
        for name in filter(fast.fullmatch, {*re.findall(r"if (?:not )?self\.(\w+)", source)} - {*owner.parameters}):
            yield subject.law(
                NAME, definition, f"`{name}` does not change the result", SameResult(), Call(Variation.PATHS)
            )
        for name in filter(fast.fullmatch, dict.fromkeys([*definition.parameters, *owner.parameters])):
            if definition.name != "__init__":
                text = f"`{name}` does not change the result"
                yield subject.law(NAME, definition, text, SameResult(), Call(Variation.OPTIONS, parameter=name))


def _compare(claim: Located) -> Probe:
    if slip := claim.slip():
        return [claim.broken_by(slip[1])]
    verdict = yield from claim.request()
    evidence = verdict.evidence if isinstance(verdict, Refuted) else verdict.edge if isinstance(verdict, Held) else None
    return [claim.record(verdict), *([claim.under(NAME).finding(evidence)] if evidence else [])]


def _watch_storage(subject: Subject, definition: Definition, said: StorageClaim) -> Probe:
    assert definition.doc
    target, text = subject.target(definition), f"this returns a {'view' if said.shared else 'copy'}"
    line = definition.doc.line_at(said.start)
    claim = OpenClaim(check=NAME, path=subject.path, line=line, symbol=target.symbol, text=text, highlight=said.words)
    return claim.settle((yield from CheckStorage(target, said.shared)))


def _watch_layout(subject: Subject, definition: Definition, line: int) -> Probe:
    target, text = subject.target(definition), "the result is contiguous"
    claim = OpenClaim(check=NAME, path=subject.path, line=line, symbol=target.symbol, text=text, highlight="contiguous")
    return claim.settle((yield from Compare(target, ContiguousResult())))
