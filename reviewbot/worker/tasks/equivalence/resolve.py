"""Binds the dotted names of a claim, telling a name that does not exist from one that is merely not at hand."""

from __future__ import annotations

import contextlib
import inspect
import re
from dataclasses import dataclass
from typing import Any

from reviewbot.protocol.reasons.claims import Claiming
from reviewbot.worker.inputs.namespace import Namespace
from reviewbot.worker.libraries import library_of_class
from reviewbot.worker.session import CannotDecide
from reviewbot.worker.tasks.equivalence.plan import MissingName


@dataclass(frozen=True)
class Resolved:
    value: Any
    holder: Any
    exact: bool


def resolve(dotted: str, side: str, namespace: Namespace, *, called: bool = True) -> Resolved | None:
    """None if the first name is unknown. Raises `MissingName` if a module or class lacks a later one."""
    head, *path = dotted.split(".")
    if head not in namespace.bindings:
        binding = namespace.look_up(head, called=called, attribute=path[0] if path else "")
        if binding is None:
            return None
        if inspect.ismodule(binding.value) and re.search(rf"(?m)^[\s>]*{head} = ", namespace.target.doc):
            raise CannotDecide(Claiming.UNRESOLVED(name=dotted))  # The docstring's own variable hides the module.
        namespace.bind(head, binding)
    try:
        holder, value, missing = namespace.follow(head, path)
    except ImportError as error:
        raise CannotDecide(Claiming.NOT_IMPORTABLE(name=dotted, error=error)) from None
    exact = namespace.bindings[head].exact
    if not missing:
        return Resolved(value, holder, exact)
    if exact and _has_fixed_members(value, missing[0]):
        written = ".".join([head, *path[: len(path) - len(missing) + 1]])
        raise MissingName("unknown-attribute", side, missing[0], written, dir(value))
    raise CannotDecide(Claiming.UNRESOLVED(name=dotted))


def _has_fixed_members(owner: Any, name: str) -> bool:
    if inspect.ismodule(owner) or library_of_class(owner):
        return True
    with contextlib.suppress(OSError, TypeError):  # An attribute of instances is not one of the class.
        sources = [inspect.getsource(cls) for cls in owner.__mro__[:-1]] if inspect.isclass(owner) else []
        return bool(sources) and not any(
            re.search(rf"\.{name} *[:=,]|^\s*{name}:|[\"']{name}[\"']|__getattr__", text, re.M) for text in sources
        )
    return False
