"""Library modules that forks had to import, and that their parent then imports for the later ones."""

from __future__ import annotations

import contextlib
import importlib
import sys
from collections import Counter
from collections.abc import Iterable

from reviewbot.worker.process.loader import Loader
from reviewbot.worker.session import importing

ARRAY_LIBRARIES = ("numpy", "torch", "scipy", "triton")
_TEST_LIBRARIES = ("pytest", "_pytest", "pluggy", "sklearn", "pandas")
"""Slow to import, and without effect on what other code computes."""
_needs: Counter[str] = Counter()


def is_shareable(name: str) -> bool:
    top = name.partition(".")[0]
    return top == "reviewbot" or (top in (*ARRAY_LIBRARIES, *_TEST_LIBRARIES) and ".testing" not in name)


def note(names: Iterable[str]) -> None:
    """One fork has needed these."""
    _needs.update(name for name in names if is_shareable(name))


def wanted(loader: Loader) -> list[str]:
    """An array library itself is sure to be needed again. Of anything else it takes a second fork to show that."""
    needed = (n for n, count in _needs.items() if count > 1 or n in ARRAY_LIBRARIES or n.startswith("reviewbot."))
    missing = [name for name in needed if name not in sys.modules]
    own = {top for top in {name.partition(".")[0] for name in missing} - {"reviewbot"} if loader.is_in_tree(top)}
    return [name for name in missing if name.partition(".")[0] not in own or name.partition(".")[0] in sys.modules]


def load(names: Iterable[str]) -> None:
    with importing():
        for name in names:
            with contextlib.suppress(Exception):
                importlib.import_module(name)
