"""The ways in which an object is copied or rebuilt, as source in which `original` names it."""

from __future__ import annotations

import importlib
import inspect
from typing import Any

from reviewbot.protocol.reasons.calling import Calling
from reviewbot.protocol.reasons.state import Keeping
from reviewbot.protocol.state import RebuildingCall, RoundTrip
from reviewbot.worker.inputs.callee import Callee
from reviewbot.worker.inputs.live import parameters_of
from reviewbot.worker.inputs.namespace import Binding, Namespace
from reviewbot.worker.inputs.typed import TypedValues, call_with
from reviewbot.worker.inputs.values import Items, Literal, Value
from reviewbot.worker.session import CannotDecide

_MOST_CALLS = 8


def round_trip(trip: RoundTrip, namespace: Namespace) -> str:
    if trip.kind == "pytree":
        try:
            tree_map = importlib.import_module(trip.tree_module).tree_map
        except (ImportError, AttributeError):
            raise CannotDecide(Keeping.NO_TREE_MAP(module=trip.tree_module)) from None
        namespace.bind("tree_map", Binding(tree_map, f"from {trip.tree_module} import tree_map"))
        return "tree_map(lambda leaf: leaf, original)"
    namespace.use_module("pickle" if trip.kind == "pickle" else "copy")
    return "pickle.loads(pickle.dumps(original))" if trip.kind == "pickle" else f"copy.{trip.kind}(original)"


def rebuilding_calls(call: RebuildingCall, callee: Callee, original: Any, values: TypedValues) -> list[str]:
    name, cls = call.name, callee.api.value
    if not callee.namespace.may_call(name):
        raise CannotDecide(Calling.UNCALLED())
    if name in ("__copy__", "__deepcopy__"):
        return [round_trip(RoundTrip(name.strip("_")), callee.namespace)]
    if name == "__getitem__":
        return [f"original[{index}]" for index in (":1", "0", "[1, 0]", "'a'")]
    if not call.operands:
        return [f"original{accessor}" for accessor in accessors(original, name, values, _MOST_CALLS)]
    function = getattr(inspect.getmodule(cls) if call.is_function else cls, name, None)
    if function is None:
        raise CannotDecide(Calling.NOT_IN_CODE(name=f"`{name}`"))
    source = callee.namespace.spell(function, name) if call.is_function else f"{callee.spelt}.{name}"
    starred = [p.name for p in (parameters_of(function) or {}).values() if p.kind is p.VAR_POSITIONAL]
    one_or_several: list[Value] = [Items((Literal("original"),) * 2), Literal("original")]
    given = {operand: one_or_several[: 1 if operand in starred else 2] for operand in call.operands}
    samples = values.samples(function, _MOST_CALLS * len(given), given=given)
    return [call_with(source, function, sample).source("cpu") for sample in samples]


def accessors(subject: Any, name: str, values: TypedValues, most: int) -> list[str]:
    """The ways to use a member: `.name` for data, `.name(...)` for a method."""
    if not inspect.isfunction(inspect.getattr_static(type(subject), name, None)):
        return [f".{name}"]
    method = getattr(subject, name)
    return [call_with(f".{name}", method, sample).source("cpu") for sample in values.samples(method, most)]
