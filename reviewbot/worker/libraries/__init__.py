"""The array libraries, behind one small interface. Each is imported only once reviewed code needs it."""

from __future__ import annotations

import contextlib
import random
import sys
from typing import Any

from reviewbot.worker.libraries.base import Library, Shape
from reviewbot.worker.libraries.jax import Jax
from reviewbot.worker.libraries.numpy import NumPy
from reviewbot.worker.libraries.torch import Torch

__all__ = [
    "LIBRARIES", "Jax", "Library", "NumPy", "Shape", "Torch", "is_module", "is_module_class", "library_of",
    "library_of_class", "loaded", "seed_everything",
]  # fmt: skip

LIBRARIES: dict[str, Library] = {library.name: library for library in (Torch(), NumPy(), Jax())}
_OWNERS: dict[type, Library | None] = {}


def loaded() -> list[Library]:
    return [library for library in LIBRARIES.values() if library.name in sys.modules]


def library_of(value: object) -> Library | None:
    kind = type(value)
    if kind not in _OWNERS:
        _OWNERS[kind] = next((library for library in loaded() if library.owns(value)), None)
    return _OWNERS[kind]


def library_of_class(cls: object) -> Library | None:
    """The library whose array class this is. A subclass has a constructor of its own, so it does not count."""
    return next((library for library in loaded() if cls is library.array_class()), None)


def is_module_class(cls: object) -> bool:
    torch = sys.modules.get("torch")
    return bool(torch and isinstance(cls, type) and issubclass(cls, torch.nn.Module))


def is_module(value: object) -> bool:
    return is_module_class(type(value))


def is_optimizer_class(value: Any) -> bool:
    optim = sys.modules.get("torch.optim")
    return bool(optim and isinstance(value, type) and issubclass(value, optim.Optimizer))


def weights_of(value: Any) -> int:
    """How many a module has. None yet, if it is lazy or its constructor is still running."""
    with contextlib.suppress(Exception):
        return sum(weight.numel() for weight in value.parameters()) if is_module(value) else 0
    return 0


def depths_of(value: Any) -> frozenset[int]:
    """The lengths of a module's stacks of layers."""
    with contextlib.suppress(Exception):
        stacks = LIBRARIES["torch"].module.nn.ModuleList | LIBRARIES["torch"].module.nn.Sequential
        return frozenset(len(layer) for layer in value.modules() if isinstance(layer, stacks))
    return frozenset()


def seed_everything(seed: int) -> None:
    random.seed(seed)
    for library in loaded():
        library.seed(seed)
