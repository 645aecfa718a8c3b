"""The reviewed callable, with inputs for it."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass

from reviewbot.experiment import Target
from reviewbot.worker.equivalence.by_name import spell_target
from reviewbot.worker.inputs.api import Api, Form
from reviewbot.worker.inputs.calls import Call, Inputs
from reviewbot.worker.inputs.examples import example_calls
from reviewbot.worker.inputs.sampler import Sampler
from reviewbot.worker.inputs.values import Sample
from reviewbot.worker.libraries import Library
from reviewbot.worker.namespace import Namespace
from reviewbot.worker.session import Session, Undecided

NO_INPUT = "no input was found that it accepts"
_TRIES = 300


@dataclass(frozen=True)
class Callee:
    api: Api
    spelt: str
    namespace: Namespace
    library: Library
    seed: int

    @classmethod
    def load(cls, session: Session, target: Target) -> Callee:
        value = session.load(target)
        namespace = Namespace(session, target)
        api = Api.of(value, target.symbol.rpartition(".")[2], namespace.holder(), target.doc)
        if not callable(value):
            raise Undecided("it is a value, not a callable")
        if any(re.fullmatch(pattern, api.name) for pattern in session.knowledge["uncalled-ops"]):
            raise Undecided("calling it could change the process or touch files")
        if altered := session.loader.altered_natively(target.module, [api.name]):
            raise Undecided(f"the change may alter {altered} in native code, which is not built")
        annotations = getattr(value, "__annotations__", "") if inspect.isfunction(value) else ""
        libraries = namespace.libraries(f"{annotations} {target.doc}")
        if not libraries:
            raise Undecided("no array library is installed")
        namespace.use_library(libraries[0])
        spelt = "" if api.owner else spell_target(api, namespace)
        return cls(api, spelt, namespace, libraries[0], session.settings.seed)

    def call(self, form: Form, always: Collection[str] = (), sometimes: Collection[str] = ()) -> tuple[Inputs, Call]:
        """A call with the required parameters, and with those optional ones."""
        inputs = Inputs(self.namespace)
        return inputs, inputs.call_of(self.api, self.spelt, form, sometimes, always)

    def samples(
        self, inputs: Inputs, form: Form, works: Callable[[Sample], bool], wanted: int, tries: int = _TRIES
    ) -> Iterator[Sample]:
        """Generated inputs that work; failing those, the ones in the docstring's examples."""
        found = False
        for sample in Sampler(inputs.variables, inputs.optional, self.library, self.seed).search(works, wanted, tries):
            found = True
            yield sample
        for example in () if found else example_calls(self.api.doc, self.api.name, self.namespace):
            bound = {name: value for name, value in (example.bound(form) or {}).items() if name in inputs.variables}
            if bound.keys() >= inputs.variables.keys() - inputs.optional and works(bound):
                yield bound
