"""Samples for variables that a claim or a task has chosen itself."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

from reviewbot.worker.inputs.api import RECEIVER, Api, Form
from reviewbot.worker.inputs.calls import Inputs, pinned
from reviewbot.worker.inputs.hints import Hint
from reviewbot.worker.inputs.recording.record import Recording
from reviewbot.worker.inputs.sampler import CPU_SECONDS, TRIES, Sampler
from reviewbot.worker.inputs.sources import examples, project_calls
from reviewbot.worker.inputs.values import Sample

_MOST_CALLS = 6


def search(
    inputs: Inputs,
    works: Callable[[Sample], bool],
    wanted: int,
    tries: int = TRIES,
    shown_for: Sequence[tuple[Api, Form]] = (),
    enough: Callable[[], bool] | None = None,
) -> Iterator[Sample]:
    """Yields samples, each right after `works` has accepted it.

    The project's own calls of the callables in `shown_for` are the slower source. They are recorded only until there
    are `enough` samples, which by default is half of those wanted.
    """
    found, seed = list[Sample](), inputs.namespace.session.settings.seed
    for variables in itertools.chain([inputs.variables], _as_shown(inputs, shown_for, found)):
        limits = (tries, CPU_SECONDS) if variables is inputs.variables else (tries // 6, CPU_SECONDS / 4)
        for sample in Sampler(variables, inputs.optional, inputs.library, seed).search(works, wanted, *limits):
            found.append(sample)
            yield sample
        if enough() if enough else len(found) * 2 >= wanted:
            return


def _as_shown(
    inputs: Inputs, callables: Sequence[tuple[Api, Form]], found: Sequence[Sample]
) -> Iterator[Mapping[str, Hint]]:
    namespace, takes_whole = inputs.namespace, False
    takers = [
        *((api, form, {}) for api, form in callables),
        *((a, c.form, c.variables) for a, c in inputs.constructors),
    ]
    docs = list(dict.fromkeys(api.doc for api, _, _ in takers))
    names = {api.name for api, _, _ in takers}
    in_examples = (examples.record(namespace, replace(namespace.target, doc=doc), names).calls for doc in docs)
    for recordings in itertools.chain(in_examples, project_calls(namespace)):
        for recording in recordings:
            namespace.adopt(recording.prelude)
        given = [sample for recording in recordings if not takes_whole and (sample := _passed(recording, takers))]
        yield from (pinned(inputs.variables, sample) for sample in given[:_MOST_CALLS])
        made = [each for each in recordings if callables and _is_from_a_factory(each, callables[0][0])]
        if made and RECEIVER in inputs.built and not found:
            inputs.take_receiver_whole()
            takes_whole = True
        for each in made[:_MOST_CALLS] if takes_whole else ():
            yield pinned(inputs.variables, _passed(each, takers[:1]) | {RECEIVER: each.steps[0].built_by(each.callee)})


def _is_from_a_factory(recording: Recording, method: Api) -> bool:
    """A function makes the object on which the method is called."""
    return bool(method.owner and recording.owner not in ("", recording.callee)) and any(
        step.name == method.name for step in recording.steps[1:]
    )


def _passed(recording: Recording, takers: Sequence[tuple[Api, Form, Mapping[str, str]]]) -> Sample:
    given: Sample = {}
    for api, form, variables in takers:
        forward = api.instance_call()
        for step in recording.steps:
            is_it = step.name.rstrip("_") == api.name.rstrip("_") or {step.name, api.name} == {"__call__", "forward"}
            form_of_step = (
                form if is_it else forward.forms[0] if forward and step.name == "__call__" and given else None
            )
            bound = step.bound(form_of_step) if form_of_step is not None else None
            given |= {variables.get(name, name): value for name, value in (bound or {}).items()}
    return given
