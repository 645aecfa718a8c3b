"""Everything that the array libraries mean by an op's name."""

from __future__ import annotations

import importlib
import importlib.util
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from reviewbot.worker.libraries import LIBRARIES, Library
from reviewbot.worker.namespace import Namespace

_HOMES = {"torch": ("", ".nn.functional", ".linalg", ".special", ".fft"), "numpy": ("", ".linalg", ".fft")}


@dataclass(frozen=True)
class Reading:
    source: str
    native: bool
    """It is of the library that the code is written for. Another library's can only excuse the code."""


def readings(
    op: str, arguments: Sequence[str], arrays: Collection[str], library: Library, namespace: Namespace
) -> list[Reading]:
    """Calls of that name with those arguments, of which `arrays` are the library's arrays."""
    found = [Reading(f"{home}.{op}({', '.join(arguments)})", True) for home in _homes(op, library, namespace)]
    if arguments and arguments[0] in arrays and callable(getattr(library.array_class(), op, None)):
        found.append(Reading(f"{arguments[0]}.{op}({', '.join(arguments[1:])})", True))
    if library.name != "numpy" and importlib.util.find_spec("numpy"):
        values = (re.sub(r"^\w+=", "", argument) for argument in arguments)
        converted = ", ".join(f"np.asarray({value})" if value in arrays else value for value in values)
        found += (Reading(f"{home}.{op}({converted})", False) for home in _homes(op, LIBRARIES["numpy"], namespace))
    return found


def _homes(op: str, library: Library, namespace: Namespace) -> list[str]:
    namespace.use_library(library)
    return [
        library.alias + tail
        for tail in _HOMES.get(library.name, ("",))
        if callable(getattr(importlib.import_module(library.name + tail), op, None))
    ]
