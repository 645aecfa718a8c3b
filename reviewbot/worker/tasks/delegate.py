"""Tells whether a forwarder gives what its name says.

A Python forwarder is run itself. One in another language is stood in for by torch's op of the name that it calls.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from reviewbot.experiment import Target
from reviewbot.markup.signatures import Parameter
from reviewbot.worker.compare import Difference, Snapshot, assertion, describe, difference, is_informative
from reviewbot.worker.forms.callee import NO_INPUT, Callee
from reviewbot.worker.forms.readings import Reading, readings
from reviewbot.worker.forms.torch_only import torch_namespace
from reviewbot.worker.inputs.api import RECEIVER
from reviewbot.worker.inputs.calls import Inputs
from reviewbot.worker.inputs.hints import hint_for
from reviewbot.worker.inputs.sampler import Sampler
from reviewbot.worker.inputs.values import Array, Sample, arrays_in, map_arrays
from reviewbot.worker.libraries import LIBRARIES, Library
from reviewbot.worker.session import Session, Undecided
from reviewbot.worker.trial import Code, Trial

_SAMPLES = 16
_LEAST_AGREEMENTS = 3
_SPECIAL_FILLS = ("nan", "inf")


@dataclass(frozen=True)
class _Mismatch:
    trial: Trial
    actual: str
    named: Reading
    found: Difference
    edge: bool


def prepare(session: Session, arguments: dict[str, Any]) -> None:
    if "parameters" in arguments:
        torch_namespace(session)


def run(session: Session, target: Target | None, arguments: dict[str, Any]) -> dict[str, Any]:
    """`layouts` are pairs of argument lists, for the op that is named and for the op that is called."""
    answers = []
    for own, passed in arguments["layouts"]:
        contest = _python(session, target, own) if target else _binding(session, own, passed, arguments)
        answers.append(contest.decide(arguments["name"], arguments["callee"], own, passed))
    order = ["held", "refuted", "undecided"]
    return min(answers, key=lambda answer: order.index(answer["verdict"]))


@dataclass(frozen=True)
class _Contest:
    inputs: Inputs
    library: Library
    samples: Callable[[_Contest], Iterable[Sample]]
    real_call: Callable[[Sample], str] | None = None
    receiver: str = RECEIVER
    """The variable that holds a method's array."""
    function: object = None

    def result(self, sample: Sample, source: str, seed: int = 0) -> Snapshot | None:
        result = self.inputs.trial(sample, self.library).run(Code(source), seed).result
        special = any(array.fill in _SPECIAL_FILLS for array in arrays_in(sample))
        return result if result and (special or is_informative(result)) else None

    def readings(self, op: str, arguments: list[str], sample: Sample) -> list[Reading]:
        spelt = [re.sub(rf"\b{RECEIVER}$", self.receiver, argument) for argument in arguments]
        arrays = [name for name, value in sample.items() if isinstance(value, Array)]
        found = readings(op, spelt, arrays, self.library, self.inputs.namespace)
        # In a review of the array library, the forwarder is one of the meanings of its own name.
        return [reading for reading in found if reading.function is not self.function]

    def actual(self, sample: Sample, callee: str, passed: list[str]) -> dict[str, Snapshot]:
        """What the forwarder may give. A real call counts only if it gives what the op that it seems to call gives."""
        sources = [reading.source for reading in self.readings(callee, passed, sample) if reading.native]
        results = {source: result for source in sources if (result := self.result(sample, source))}
        if self.real_call is None:
            return results
        real = self.result(sample, self.real_call(sample))
        agrees = real and any(_difference(real, result) is None for result in results.values())
        return {self.real_call(sample): real} if real and agrees else {}

    def decide(self, name: str, callee: str, own: list[str], passed: list[str]) -> dict[str, Any]:
        agreed: Counter[tuple[str, Reading]] = Counter()
        differed: dict[tuple[str, Reading], _Mismatch] = {}
        samples = sorted(self.samples(self), key=_awkwardness)
        # Few generated arrays have zeros or can be factorised.
        samples += [_filled(sample, fill) for sample in samples[-6:] for fill in ("ties", "definite")]
        for sample in [*samples, *_with_special_values(samples)]:
            edge = sample not in samples and not re.search("nan|inf|finite", name + callee)
            direct = self.readings(name, own, sample)
            # The named op may excuse the call with the callee's extra arguments, but not with reordered ones.
            indirect = [] if sorted(own) == sorted(passed) else self.readings(name, passed, sample)
            named = {r: result for r in dict.fromkeys(direct + indirect) if (result := self.result(sample, r.source))}
            for source, actual in self.actual(sample, callee, passed).items():
                if (again := self.result(sample, source, seed=1)) is None or _difference(actual, again):
                    raise Undecided("its result is random")
                for reading, result in named.items():
                    found = _difference(actual, result)
                    if found is None:
                        agreed[source, reading] += 1
                    elif found.kind != "incomparable":
                        trial = self.inputs.trial(sample, self.library)
                        accuses = replace(reading, native=reading.native and reading in direct)
                        differed.setdefault((source, reading), _Mismatch(trial, source, accuses, found, edge))
        clean = [pair for pair, count in agreed.items() if count >= _LEAST_AGREEMENTS and pair not in differed]
        if clean:
            return {"verdict": "held"}
        faults = [mismatch for mismatch in differed.values() if mismatch.named.native]
        if not faults:
            return {"verdict": "undecided", "reason": f"no input was found that both `{name}` and `{callee}` accept"}
        return _refuted(faults[0], edge=any(mismatch.edge for mismatch in differed.values()))


def _difference(left: Snapshot, right: Snapshot) -> Difference | None:
    found = difference(left, right)
    return None if found and found.kind == "dtype" else found


def _awkwardness(sample: Sample) -> tuple[bool, int]:
    arrays = arrays_in(sample)
    return not all(array.is_float for array in arrays), sum(len(value.source("cpu")) for value in sample.values())


def _with_special_values(samples: list[Sample]) -> Iterator[Sample]:
    return (_filled(sample, fill) for sample in samples[:2] for fill in _SPECIAL_FILLS)


def _filled(sample: Sample, fill: str) -> Sample:
    return map_arrays(sample, lambda array: replace(array, fill=fill) if array.is_float or fill == "ties" else array)


def _refuted(mismatch: _Mismatch, *, edge: bool) -> dict[str, Any]:
    found = mismatch.found
    steps = [("actual", Code(mismatch.actual)), ("expected", Code(mismatch.named.source))]
    return {
        "verdict": "refuted",
        "edge": edge,
        "inputs": "; ".join(mismatch.trial.setup),
        "observed": [
            [mismatch.actual, describe(found.left, found.kind)],
            [mismatch.named.source, describe(found.right, found.kind)],
        ],
        "repro": mismatch.trial.script(steps, assertion(found, "actual", "expected"), afresh=True),
    }


def _python(session: Session, target: Target, own: list[str]) -> _Contest:
    callee = Callee.load(session, target)
    form = callee.api.forms[0]
    inputs, call = callee.call(form, always=own)
    receiver = RECEIVER
    if built := inputs.built.get(RECEIVER):
        held = [name for name in built.variables.values() if name in inputs.variables]
        if len(held) != 1:
            raise Undecided("the object may hold more than one array")
        receiver = held[0]

    def samples(contest: _Contest) -> list[Sample]:
        found = list(callee.samples(inputs, form, lambda s: bool(contest.result(s, call.source(s))), _SAMPLES))
        if not found:
            raise Undecided(NO_INPUT)
        return found

    return _Contest(inputs, callee.library, samples, call.source, receiver, callee.api.value)


def _binding(session: Session, own: list[str], passed: list[str], arguments: dict[str, Any]) -> _Contest:
    inputs, torch = Inputs(torch_namespace(session)), LIBRARIES["torch"]
    for name, annotation in arguments["parameters"]:
        if name in own:
            inputs.variables[name] = hint_for(Parameter(name, None, annotation), "", "", session.knowledge)

    def samples(contest: _Contest) -> Iterator[Sample]:
        sampler = Sampler(inputs.variables, (), torch, session.settings.seed)
        return sampler.search(lambda sample: bool(contest.actual(sample, arguments["callee"], passed)), _SAMPLES, 120)

    return _Contest(inputs, torch, samples)
