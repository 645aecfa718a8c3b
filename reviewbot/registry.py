"""Finds the checks: the modules of `reviewbot.checks`, and plug-ins under the entry point group of that name."""

from __future__ import annotations

import importlib
import inspect
import pkgutil
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.metadata import entry_points

from reviewbot.errors import ReviewError, unknown
from reviewbot.subject import Result, Review, Subject

GROUP = "reviewbot.checks"


@dataclass(frozen=True)
class Check:
    name: str
    doc: str
    languages: frozenset[str]
    changes_only: bool
    """It compares base and head itself, so it is silent on whole files and is not replayed on base."""
    built_in: bool
    check_file: Callable[[Subject], Iterable[Result]] | None
    check_review: Callable[[Review], Iterable[Result]] | None


@cache
def _modules() -> dict[str, str]:
    found = {point.name: point.module for point in entry_points(group=GROUP)}
    for module in pkgutil.iter_modules(importlib.import_module(GROUP).__path__):
        found[module.name.replace("_", "-")] = f"{GROUP}.{module.name}"
    return dict(sorted(found.items()))


def names() -> list[str]:
    return list(_modules())


def validate(wanted: Iterable[str]) -> None:
    for name in wanted:
        if name not in _modules():
            raise unknown("check", name, _modules())


def load(name: str) -> Check:
    validate([name])
    try:
        module = importlib.import_module(_modules()[name])
    except Exception as error:
        raise ReviewError(f"the check {name} cannot be loaded: {type(error).__name__}: {error}") from error
    return Check(
        name=name,
        doc=inspect.getdoc(module) or "",
        languages=frozenset(getattr(module, "LANGUAGES", ["python"])),
        changes_only=getattr(module, "CHANGES_ONLY", False),
        built_in=module.__name__.startswith(f"{GROUP}."),
        check_file=getattr(module, "check_file", None),
        check_review=getattr(module, "check_review", None),
    )


def selected(select: Sequence[str], ignore: Sequence[str]) -> list[Check]:
    validate([*select, *ignore])
    return [load(name) for name in names() if (not select or name in select) and name not in ignore]
