"""PyTorch, on the CPU and on CUDA."""

from __future__ import annotations

import sys
from typing import Any, ClassVar

from reviewbot.worker.libraries.base import Library, Shape


class Torch(Library):
    name = alias = alias_module = "torch"
    type_words = r"\b[Tt]ensors?\b"
    import_line = "import torch"
    default_float = "float32"
    accelerated = True
    # cuBLAS and cuDNN then use no TF32, even if an op asks for it in the middle of its own call.
    environment: ClassVar[dict[str, str]] = {"NVIDIA_TF32_OVERRIDE": "0"}
    _moved_default_device = False

    def array_class(self) -> Any:
        return self.module.Tensor

    def literal(self, nested: str, dtype: str, device: str) -> str:
        implied = dtype in ("float32", "int64", "bool", "complex64") and "[]" not in nested
        return f"torch.tensor({nested}{self._options(None if implied else dtype, device)})"

    def uniform(self, shape: Shape, seed: int, dtype: str, device: str) -> str:
        moved = "" if (dtype, device) == ("float32", "cpu") else f".to({self._options(dtype, device)[2:]})"
        drawn = "" if dtype == "float32" else ", dtype=torch.float32"  # Another default dtype would draw other numbers.
        return f"torch.rand({shape}, generator=torch.Generator().manual_seed({seed}), device='cpu'{drawn}){moved}"

    def _options(self, dtype: str | None, device: str) -> str:
        return (f", dtype=torch.{dtype}" if dtype else "") + ("" if device == "cpu" else f', device="{device}"')

    def strided(self, source: str, rank: int) -> str:
        return f"{source}.mT.contiguous().mT" if rank > 1 else f"{source}.repeat_interleave(2)[::2]"

    def elements(self, array: Any) -> list[Any]:
        array = self._dense(array)
        return list((array if array.ndim == 1 else array.detach().reshape(-1)).tolist())

    def _dense(self, array: Any) -> Any:
        array = array if array.layout == self.module.strided else array.to_dense()
        return array.dequantize() if array.is_quantized else array

    def flat(self, array: Any) -> Any:
        torch, array = self.module, self._dense(array).detach().as_subclass(self.module.Tensor)
        is_wide = array.is_complex() or array.dtype in (torch.float32, torch.float64)
        dtype = array.dtype if is_wide else torch.float32 if array.is_floating_point() else torch.int64
        return array.to("cpu", dtype, copy=True, memory_format=torch.contiguous_format).view(-1)

    def copied(self, array: Any) -> Any:
        return array.detach().clone()

    def cast(self, source: str, dtype: str) -> str:
        return f"{source}.to(torch.{dtype})"

    def moving(self, dtype: str, device: str) -> str:
        options = self._options(dtype if dtype not in ("", "float32") else None, device)
        return f".to({options[2:]})" if options else ""

    def dtype_source(self, dtype: str) -> str:
        return f"torch.{dtype}"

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
        _use_full_precision(self.module)  # Each run starts here, after the imports and runs that may have lowered it.
        # Not manual_seed(), which queues a call with a traceback for every backend that is not started.
        self.module.default_generator.manual_seed(seed)
        if self.module.cuda.is_initialized():
            self.module.cuda.manual_seed_all(seed)

    def seed_source(self, seed: int) -> str:
        return f"torch.manual_seed({seed})"

    def full_precision_source(self) -> list[str]:
        if hasattr(self.module.backends, "fp32_precision"):
            parts = ("", ".cuda.matmul", ".cudnn.conv", ".cudnn.rnn")
            return [f'torch.backends{part}.fp32_precision = "ieee"' for part in parts]
        return ["torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = False"]

    def probe(self, device: str, *, insist: bool) -> str:
        if not insist and self.name not in sys.modules:
            raise RuntimeError("the reviewed code does not use torch")
        torch = self.module
        if not torch.backends.cuda.is_built():
            raise RuntimeError(f"torch {torch.__version__} is built without CUDA")
        # A driver can be listed and still fail, so only a real kernel counts.
        (torch.ones(2, device=device) * 2).sum().item()
        _use_full_precision(torch)
        return str(torch.cuda.get_device_name(device))

    def reset_defaults(self) -> None:
        torch = self.module
        torch.set_default_dtype(torch.float32)
        torch.set_grad_enabled(True)
        if self._moved_default_device:
            torch.set_default_device(None)

    def restore(self) -> bool:
        torch = self.module
        try:
            self.reset_defaults()
            _use_full_precision(torch)
            if torch.cuda.is_initialized():
                torch.cuda.synchronize()  # After a device-side assert every later call fails.
        except Exception:
            return False
        return True

    def survives_fork(self) -> bool:
        return not self.module.cuda.is_initialized()

    def random_state(self) -> object:
        # The seed and the position in the stream come first; the whole state is slow to read.
        return self.module.default_generator.get_state()[:64].tolist()


def _use_full_precision(torch: Any) -> None:
    """Since 2.9 there are two sets of switches, and reading either raises unless they agree."""
    backends = torch.backends
    with backends.__allow_nonbracketed_mutation():  # torch's own test helpers freeze the switches when imported.
        torch.set_float32_matmul_precision("highest")
        backends.cudnn.allow_tf32 = False
        if hasattr(backends, "fp32_precision"):
            for part in (backends, backends.cudnn, backends.mkldnn.conv, backends.mkldnn.rnn):
                part.fp32_precision = "ieee"
