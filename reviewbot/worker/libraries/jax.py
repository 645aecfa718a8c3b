"""JAX, on the CPU. Claims run in its 64-bit mode, without which rounding cannot be ruled out in float64."""

from __future__ import annotations

import math
import sys
from typing import Any, ClassVar

from reviewbot.worker.libraries.base import Library, Shape


class Jax(Library):
    name = "jax"
    alias = "jnp"
    alias_module = "jax.numpy"
    # A bare "Array" would bring JAX into projects that only happen to have it installed.
    type_words = r"\b(?:jax\.Array|JAX arrays?)\b"
    import_line = 'import jax\nimport jax.numpy as jnp\njax.config.update("jax_enable_x64", True)'
    default_float = "float64"
    environment: ClassVar[dict[str, str]] = {
        "JAX_PLATFORMS": "cpu",  # On a GPU it would take most of the memory, once for each worker.
        "JAX_DISABLE_MOST_OPTIMIZATIONS": "1",  # Each new shape is compiled, and then runs once.
    }
    _was_64_bit: bool | None = None

    def array_class(self) -> Any:
        return self.module.Array

    def uniform(self, shape: Shape, seed: int, dtype: str, device: str) -> str:
        # Set-ups can name only `jnp`, which has no generator; the low digits of a sine scatter well enough.
        return f"(jnp.sin(jnp.arange({math.prod(shape)}.0) + {seed}) * 1e4 % 1).reshape({shape}).astype(jnp.{dtype})"

    def strided(self, source: str, rank: int) -> str:
        return source  # Its arrays have no layout that a caller can see.

    def elements(self, array: Any) -> list[Any]:
        return list(array.__array__().ravel().tolist())  # Its own ravel() would be compiled for each shape.

    def seed(self, seed: int) -> None:
        """Its keys are explicit, so all that a repeatable run needs is the 64-bit mode, until `restore`."""
        if self._was_64_bit is None:
            self._was_64_bit = bool(self.module.config.jax_enable_x64)
        self.module.config.update("jax_enable_x64", True)

    def restore(self) -> bool:
        if self._was_64_bit is not None:
            self.module.config.update("jax_enable_x64", self._was_64_bit)
            self._was_64_bit = None
        return True

    def survives_fork(self) -> bool:
        bridge = sys.modules.get("jax._src.xla_bridge")
        return not getattr(bridge, "_backends", True)  # A backend starts threads.
