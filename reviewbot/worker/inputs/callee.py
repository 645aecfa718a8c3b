"""The reviewed callable, ready to be called."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass

from reviewbot.protocol.reasons.calling import Calling
from reviewbot.protocol.request import Target
from reviewbot.worker.inputs.api import Api, Form
from reviewbot.worker.inputs.calls import Inputs, Invocation
from reviewbot.worker.inputs.namespace import Namespace
from reviewbot.worker.inputs.search import search
from reviewbot.worker.inputs.values import Sample
from reviewbot.worker.libraries import Library
from reviewbot.worker.session import CannotDecide, Session

_TRIES = 300


@dataclass(frozen=True)
class Callee:
    api: Api
    namespace: Namespace
    library: Library

    @classmethod
    def in_each_library(cls, session: Session, target: Target, *, is_shown: bool = False) -> Iterator[Callee]:
        """The likeliest first. This is the only way to a callable, so nothing calls an op that must not be called."""
        api, namespace = Api.load(session, target)
        if not namespace.may_call(api.name, api.owner, is_shown=is_shown):
            raise CannotDecide(Calling.UNCALLED())
        if not (libraries := namespace.libraries_for(api.value)):
            raise CannotDecide(Calling.NO_LIBRARY())
        for library in libraries:
            namespace.use_library(library)
            yield cls(api, namespace, library)
            namespace = Namespace(session, target)

    @classmethod
    def load(cls, session: Session, target: Target, *, is_shown: bool = False) -> Callee:
        """`is_shown` promises that the calls will be the project's own."""
        return next(cls.in_each_library(session, target, is_shown=is_shown))

    @property
    def spelt(self) -> str:
        return self.api.spelt(self.namespace)

    def call(
        self, form: Form, always: Collection[str] = (), sometimes: Collection[str] | None = ()
    ) -> tuple[Inputs, Invocation]:
        """A call with the required parameters, and with those optional ones (None: all)."""
        inputs = Inputs(self.namespace, self.library)
        return inputs, inputs.call_of(self.api, self.spelt, form, sometimes, always)

    def samples(
        self, inputs: Inputs, form: Form, works: Callable[[Sample], bool], wanted: int, tries: int = _TRIES
    ) -> Iterator[Sample]:
        return search(inputs, works, wanted, tries, [(self.api, form)])
