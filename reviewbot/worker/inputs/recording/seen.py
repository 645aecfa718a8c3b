"""Live calls and objects, as the recorder holds them until it knows whether they matter."""

from __future__ import annotations

import contextlib
import enum
import inspect
import math
import os
import sys
from dataclasses import dataclass, field
from functools import partial
from types import FrameType
from typing import Any

from reviewbot.worker.libraries import library_of

MOST_ELEMENTS = 4096
"""A larger array is not recorded, but made anew in its likeness."""
_PLAIN = (bool, int, float, str, type(None))
_NOT_OBJECTS = (*_PLAIN, complex, bytes, list, tuple, dict, set, range, slice, type, enum.Enum, partial)
_TOOLS = {*sys.stdlib_module_names, "_pytest", "pytest", "pluggy", "reviewbot", "hypothesis"}
INSTRUMENTED: set[str] = {"__example__"}
"""The modules of tests and examples."""


def is_object(value: object) -> bool:
    """Whether it is an instance that only its constructor can give again."""
    is_plain_array = (library := library_of(value)) and type(value).__module__.partition(".")[0] == library.name
    return not (
        isinstance(value, _NOT_OBJECTS) or inspect.isroutine(value) or inspect.ismodule(value) or is_plain_array
    )


def frozen(value: Any, depth: int = 0) -> Any:
    """With copies of its small arrays, which the call may change."""
    if (library := library_of(value)) and not is_object(value):
        with contextlib.suppress(Exception):
            return library.copied(value) if math.prod(value.shape) <= MOST_ELEMENTS else value
    if depth < 4 and type(value) in (list, tuple) and len(value) < 100:
        return type(value)(frozen(item, depth + 1) for item in value)
    if depth < 4 and type(value) is dict:
        return {key: frozen(item, depth + 1) for key, item in value.items()}
    return value


def _outline(value: Any) -> object:
    if library_of(value):
        with contextlib.suppress(Exception):
            return tuple(value.shape), str(value.dtype)
    if type(value) in (list, tuple):
        return tuple(map(_outline, value[:4]))
    return value if isinstance(value, _PLAIN) else getattr(value, "__name__", None) if callable(value) else type(value)


@dataclass(frozen=True)
class SeenCall:
    name: str
    arguments: tuple[Any, ...]
    keywords: dict[str, Any]
    has_defaults: bool = False
    """It was read from a frame, which does not tell what was left out."""

    @classmethod
    def of(cls, frame: FrameType, name: str, *, skipped: int) -> SeenCall:
        names, star, stars, values = inspect.getargvalues(frame)
        code = frame.f_code
        by_position = code.co_argcount if star and values.get(star) else code.co_posonlyargcount
        arguments = (*(values.get(each) for each in names[skipped:by_position]), *(values.get(star or "") or ()))
        keywords = {each: values.get(each) for each in names[max(skipped, by_position) :]}
        return cls(name, arguments, {**keywords, **(values.get(stars or "") or {})}, has_defaults=True)

    def passed_keywords(self, callee: Any) -> dict[str, Any]:
        """Without those that a frame holds only because they have a default."""
        if not self.has_defaults:
            return self.keywords
        defaults = {}
        with contextlib.suppress(TypeError, ValueError):
            declared = inspect.signature(callee.__init__ if inspect.isclass(callee) else callee).parameters
            defaults = {name: parameter.default for name, parameter in declared.items()}
        return {name: v for name, v in self.keywords.items() if name not in defaults or v is not defaults[name]}

    @property
    def outline(self) -> object:
        """Equal for calls that differ only in the elements of their arrays."""
        return self.name, *map(_outline, self.arguments), *((k, _outline(v)) for k, v in self.keywords.items())


@dataclass
class Life:
    """How an object was made, and the calls that were made on it since."""

    callee: Any
    made: SeenCall
    holder: Any = None
    """What the callee is an attribute of."""
    history: list[SeenCall] = field(default_factory=list)
    reached: bool = False


class Lives:
    def __init__(self) -> None:
        self._lives: dict[int, tuple[object, Life]] = {}
        self._free: set[object] = set()

    def of(self, subject: object) -> Life | None:
        return self._lives[id(subject)][1] if id(subject) in self._lives else None

    def note(self, subject: object, life: Life) -> None:
        self._lives[id(subject)] = subject, life  # Held, so that no other object gets its id.

    @staticmethod
    def is_worth_noting(cls: type) -> bool:
        return str(cls.__module__).partition(".")[0] not in _TOOLS

    @staticmethod
    def is_project(module: str, top: str, target_file: str) -> bool:
        if module in INSTRUMENTED:
            return False
        file = getattr(sys.modules.get(module), "__dict__", {}).get("__file__") or ""
        return module.partition(".")[0] == top or os.path.dirname(file) == os.path.dirname(target_file)

    def note_free(self, array: Any) -> None:
        self._free.add(_fingerprint(array))

    def is_free(self, array: Any) -> bool:
        """Whether its values came straight from a generator or are all alike, so that others would do as well."""
        return (fingerprint := _fingerprint(array)) is not None and fingerprint in self._free


def _fingerprint(array: Any) -> object:
    """Survives a copy, a reshape and a cast between float32 and float64."""
    with contextlib.suppress(Exception):
        if library := library_of(array):
            flat = library.flat(array)
            return len(flat), *(round(float(number), 3) for number in (flat[0], flat[-1], (flat * 1.0).mean()))
    return None
