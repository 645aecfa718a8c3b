"""NumPy."""

from __future__ import annotations

import contextlib
import sys
from typing import Any

from reviewbot.worker.libraries.base import Library, Shape


class NumPy(Library):
    name = alias_module = "numpy"
    type_words = r"\b(?:[Nn][Dd][Aa]rray|[Aa]rray_?[Ll]ike)\b"
    alias = "np"
    import_line = "import numpy as np"
    default_float = "float64"

    def array_class(self) -> Any:
        return self.module.ndarray

    def owns(self, value: object) -> bool:
        return isinstance(value, self.module.ndarray | self.module.generic)

    def uniform(self, shape: Shape, seed: int, dtype: str, device: str) -> str:
        return f"np.random.default_rng({seed}).random({shape})" + ("" if dtype == "float64" else f".astype(np.{dtype})")

    def strided(self, source: str, rank: int) -> str:
        return f"np.asfortranarray({source})" if rank > 1 else f"{source}.repeat(2)[::2]"

    def elements(self, array: Any) -> list[Any]:
        return list(
            self.module.ma.ravel(array).tolist()
            if hasattr(array, "mask")
            else self.module.asarray(array).ravel().tolist()
        )

    def seed(self, seed: int) -> None:
        if "numpy.random" in sys.modules:
            self.module.random.seed(seed)

    def seed_source(self, seed: int) -> str:
        return f"np.random.seed({seed})"

    def restore(self) -> bool:
        with contextlib.suppress(Exception):
            self.module.seterr(all="ignore")
        return True

    def random_state(self) -> object:
        state = self.module.random.get_state(legacy=False)
        return repr((state["state"].get("pos"), state["state"].get("key", [])[:2], state["has_gauss"]))
