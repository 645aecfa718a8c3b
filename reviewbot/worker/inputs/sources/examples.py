"""Records the calls that docstring examples make."""

from __future__ import annotations

import ast
import contextlib
import linecache
import sys
from collections.abc import Collection, Iterable
from functools import partial
from types import ModuleType

from reviewbot.protocol.request import Target
from reviewbot.text.examples.find import examples_in
from reviewbot.text.syntax import bound_names, parsed
from reviewbot.worker.inputs.namespace import Namespace
from reviewbot.worker.inputs.recording.apart import attempt, recorded_apart
from reviewbot.worker.inputs.recording.instrument import instrumented
from reviewbot.worker.inputs.recording.record import Record
from reviewbot.worker.inputs.recording.recorder import Enough, Recorder
from reviewbot.worker.libraries import seed_everything

_MODULE = "__example__"
_MOST_DOCSTRINGS = 6
_SECONDS = 20


def record_around(namespace: Namespace) -> Record:
    """From the examples of the definition and of its callers."""
    target, whole = namespace.target, Record()
    for documented in [each for each in (target, *target.leads.callers) if ">>>" in each.doc][:_MOST_DOCSTRINGS]:
        if target.leads.haste > 1 and any(call.reaches for call in whole.calls):
            break
        whole.extend(record(namespace, documented))
    return whole


def record(namespace: Namespace, documented: Target, names: Collection[str] = ()) -> Record:
    """With `names`, only as much is run as the calls of those callables need."""
    statements = [example.source for example in examples_in(documented.doc) if parsed(example.source)]
    is_wanted = [any(name.rstrip("_") in statement for name in names) or not names for statement in statements]
    if not any(is_wanted):
        return Record()
    # A module is called under another name than its class, in a later statement.
    last = (
        len(statements) if any(name[:1].isupper() for name in names) else len(is_wanted) - is_wanted[::-1].index(True)
    )
    origin = f"the example of {documented.qualname or documented.symbol}"
    key = "example", documented.symbol, documented.doc, *sorted(names)
    return recorded_apart(
        namespace, key, partial(run_statements, namespace, documented, statements[:last], origin, names), _SECONDS
    )


def run_statements(
    namespace: Namespace,
    around: Target,
    statements: Iterable[str],
    origin: str,
    names: Collection[str] = (),
    *,
    are_free: bool = False,
) -> Record:
    """In a fork. A statement that fails costs only itself and those that need it.

    `are_free`: the arrays that are written out were drawn.
    """
    namespace.session.load(around)
    known = Namespace(namespace.session, around)
    module = sys.modules[_MODULE] = ModuleType(_MODULE)
    recorder = Recorder(namespace, names)
    recorder.takes_literals_as_free = are_free
    recorder.install()
    record, text = recorder.start(origin), ""
    seed_everything(0)
    with contextlib.suppress(Enough):
        for source in statements:
            if namespace.is_found("unrecorded-code", source):
                continue
            tree = ast.parse(source)
            for name in {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)} - bound_names(tree):
                if name not in vars(module) and (binding := known.look_up(name, called=True)):
                    setattr(module, name, binding.value)
            # Line numbers run on, so that each function of the example has its own.
            code = instrumented("\n" * text.count("\n") + source, "<example>", _MODULE, mocks=lambda _: False)
            text += source + "\n"
            linecache.cache["<example>"] = len(text), None, text.splitlines(keepends=True), "<example>"
            attempt(partial(exec, code, vars(module)), recorder)
    return record
