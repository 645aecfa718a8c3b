"""The array libraries, behind one small interface. Each is imported only once reviewed code needs it."""

from __future__ import annotations

import contextlib
import importlib
import random
import sys
from abc import ABC, abstractmethod
from typing import Any

Shape = tuple[int, ...]


class Library(ABC):
    name: str
    alias: str
    alias_module: str
    import_line: str
    type_words: str
    """A pattern for how docs and annotations name its arrays."""
    default_float: str
    accelerated = False
    """Whether its arrays can be put on a GPU."""

    @property
    def module(self) -> Any:
        return sys.modules.get(self.name) or importlib.import_module(self.name)

    @abstractmethod
    def array_class(self) -> Any: ...

    def owns(self, value: object) -> bool:
        return isinstance(value, self.array_class())

    @abstractmethod
    def literal(self, nested: str, dtype: str, device: str) -> str:
        """Source for an array, from that of a nested list."""

    @abstractmethod
    def uniform(self, shape: Shape, seed: int, dtype: str, device: str) -> str:
        """Source for seeded values in [0, 1), for arrays too large to write out."""

    @abstractmethod
    def strided(self, source: str, rank: int) -> str:
        """Source for the same values in a layout that is not contiguous."""

    @abstractmethod
    def elements(self, array: Any) -> list[Any]: ...

    def as_array(self, source: str) -> str:
        return f"{self.alias}.asarray({source})"

    def assert_close(self, left: str, right: str, rtol: float, atol: float, *, same_dtype: bool) -> str:
        both = f"{left}, {right}"
        return f"assert {self.alias}.allclose({both}, rtol={rtol}, atol={atol}, equal_nan=True), ({both})"

    def dtype_source(self, dtype: str) -> str:
        return f"{self.alias}.{dtype}"

    def dtype_of(self, array: Any) -> str:
        return str(array.dtype).rpartition(".")[2]

    def defaults(self, dtype: str, device: str) -> list[str]:
        """Statements that make new modules and arrays match the inputs."""
        return []

    def seed(self, seed: int) -> None:  # noqa: B027
        pass

    def seed_source(self, seed: int) -> str:
        return ""

    def probe(self, device: str, *, insist: bool) -> str:
        """The device's name; raises if it does not work."""
        raise RuntimeError(f"{self.name} runs only on the CPU")

    def restore(self) -> bool:
        """Resets global state. False if the process is beyond repair."""
        return True


class Torch(Library):
    name = alias = alias_module = "torch"
    type_words = r"\b[Tt]ensors?\b"
    import_line = "import torch"
    default_float = "float32"
    accelerated = True
    _moved_default_device = False

    def array_class(self) -> Any:
        return self.module.Tensor

    def literal(self, nested: str, dtype: str, device: str) -> str:
        implied = dtype in ("float32", "int64", "bool", "complex64") and "[]" not in nested
        return f"torch.tensor({nested}{self._options(None if implied else dtype, device)})"

    def uniform(self, shape: Shape, seed: int, dtype: str, device: str) -> str:
        moved = "" if (dtype, device) == ("float32", "cpu") else f".to({self._options(dtype, device)[2:]})"
        return f"torch.rand({shape}, generator=torch.Generator().manual_seed({seed}), device='cpu'){moved}"

    def _options(self, dtype: str | None, device: str) -> str:
        return (f", dtype=torch.{dtype}" if dtype else "") + ("" if device == "cpu" else f', device="{device}"')

    def strided(self, source: str, rank: int) -> str:
        return f"{source}.mT.contiguous().mT" if rank > 1 else f"{source}.repeat_interleave(2)[::2]"

    def elements(self, array: Any) -> list[Any]:
        if array.layout != self.module.strided:
            array = array.to_dense()
        if array.is_quantized:
            array = array.dequantize()
        return list(array.detach().reshape(-1).tolist())

    def as_array(self, source: str) -> str:
        return f"torch.as_tensor({source})"

    def assert_close(self, left: str, right: str, rtol: float, atol: float, *, same_dtype: bool) -> str:
        lenient = "" if same_dtype else ", check_dtype=False, check_device=False"
        return f"torch.testing.assert_close({left}, {right}, rtol={rtol}, atol={atol}, equal_nan=True{lenient})"

    def defaults(self, dtype: str, device: str) -> list[str]:
        self._moved_default_device |= device != "cpu"
        precision = ["torch.set_default_dtype(torch.float64)"] if dtype == "float64" else []
        return precision + ([] if device == "cpu" else [f'torch.set_default_device("{device}")'])

    def seed(self, seed: int) -> None:
        # Not manual_seed(), which queues a call with a traceback for every backend that is not started.
        self.module.default_generator.manual_seed(seed)
        if self.module.cuda.is_initialized():
            self.module.cuda.manual_seed_all(seed)

    def seed_source(self, seed: int) -> str:
        return f"torch.manual_seed({seed})"

    def probe(self, device: str, *, insist: bool) -> str:
        if not insist and self.name not in sys.modules:
            raise RuntimeError("the reviewed code does not use torch")
        torch = self.module
        if not torch.backends.cuda.is_built():
            raise RuntimeError(f"torch {torch.__version__} is built without CUDA")
        # A driver can be listed and still fail, so only a real kernel counts.
        (torch.ones(2, device=device) * 2).sum().item()
        torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = False
        return str(torch.cuda.get_device_name(device))

    def restore(self) -> bool:
        torch = self.module
        try:
            torch.set_default_dtype(torch.float32)
            torch.set_grad_enabled(True)
            if self._moved_default_device:
                torch.set_default_device(None)
            if torch.cuda.is_initialized():
                torch.cuda.synchronize()  # After a device-side assert every later call fails.
        except Exception:
            return False
        return True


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

    def literal(self, nested: str, dtype: str, device: str) -> str:
        implied = dtype in ("float64", "int64", "bool", "complex128") and "[]" not in nested
        return f"np.array({nested}{'' if implied else f', dtype={self.dtype_source(dtype)}'})"

    def dtype_source(self, dtype: str) -> str:
        return "bool" if dtype == "bool" else f"np.{dtype}"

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


LIBRARIES: dict[str, Library] = {library.name: library for library in (Torch(), NumPy())}


def loaded() -> list[Library]:
    return [library for library in LIBRARIES.values() if library.name in sys.modules]


def library_of(value: object) -> Library | None:
    return next((library for library in loaded() if library.owns(value)), None)


def library_of_class(cls: object) -> Library | None:
    """The library whose array class this is. A subclass has a constructor of its own, so it does not count."""
    return next((library for library in loaded() if cls is library.array_class()), None)


def seed_everything(seed: int) -> None:
    random.seed(seed)
    for library in loaded():
        library.seed(seed)
