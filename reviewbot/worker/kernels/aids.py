"""Contexts in which a kernel runs. Reproducers hold copies of these functions, so they use only `NEEDS`."""

# Annotations would have to be imported by the reproducer.
# mypy: ignore-errors

import contextlib
import sys
import types
import unittest.mock

torch = triton = None
NEEDS = (
    "contextlib",
    "sys",
    "types",
    "unittest.mock",
    "torch",
    "triton.language.extra.libdevice",
    "triton.runtime.interpreter",
)


@contextlib.contextmanager
def around_launches(launch):
    with contextlib.ExitStack() as stack:
        for kind in (triton.JITFunction, triton.runtime.interpreter.InterpretedFunction):

            def run(kernel, /, *args, plain=kind.run, **kwargs):
                return launch(plain, kernel, **dict(zip(kernel.arg_names, args, strict=False)), **kwargs)

            stack.enter_context(unittest.mock.patch.object(kind, "run", run))
        yield


def poisoned_margins(poison, must_stay=False):
    """Each tensor that a kernel gets lies between two runs of poison."""
    poison = float(poison)

    def launch(plain, kernel, /, **arguments):
        widest = max([0, *(number for number in arguments.values() if type(number) is int and number <= 2**17)])
        arenas, moved = {}, {}
        for name, x in ((name, x) for name, x in arguments.items() if torch.is_tensor(x)):
            memory = x.new_zeros(0).set_(x.untyped_storage())
            margin, filling = 64 * (64 + (len(memory) + widest) // 16), poison if x.is_floating_point() else poison > 0
            edge = memory.new_full([margin], filling)
            *_, arena = arenas.setdefault(
                (memory.data_ptr(), x.dtype), (name, memory, edge, torch.cat([edge, memory, edge]))
            )
            start = len(arena[len(memory) :]) // 2 + x.storage_offset()
            moved[name] = arena.as_strided(x.shape, x.stride(), start) if x.numel() else arena[start:]  # Not null.
        result = plain(kernel, **arguments | moved)
        for name, memory, edge, arena in arenas.values():
            before, inside, after = arena.split([len(edge), len(memory), len(edge)])
            memory.copy_(inside)
            stayed = before.equal(edge) and after.equal(edge)
            assert stayed or not must_stay, f"`{kernel.fn.__name__}` writes outside `{name}`"
        return result

    return around_launches(launch)


def autotuned_to(index):
    """In place of the fastest configuration."""
    plain = triton.runtime.Autotuner.run

    def run(tuner, *args, **kwargs):
        tuner.nargs = dict(zip(tuner.arg_names, args, strict=False))
        configs = tuner.prune_configs(kwargs) if len(tuner.configs) > 1 else tuner.configs
        with unittest.mock.patch.object(tuner, "configs", [configs[index % len(configs)]]):
            return plain(tuner, *args, **kwargs)

    return unittest.mock.patch.object(triton.runtime.Autotuner, "run", run)


def as_if_compiled():
    """The interpreter has no libdevice, so torch stands in; and it leaves a float argument a Python number."""
    interpreter, convert = triton.runtime.interpreter, triton.runtime.interpreter._implicit_cvt

    def converted(x):
        kind, data = triton.language.float32, torch.tensor([x]).float().numpy() if type(x) is float else None
        return convert(x) if data is None else triton.language.tensor(interpreter.TensorHandle(data, kind), kind)

    def stand_in(name):
        def call(*args):
            arrays = [torch.as_tensor(x.handle.data if hasattr(x, "handle") else x) for x in args]
            data = getattr(torch, name.removeprefix("fast_").replace("expf", "exp"))(*arrays).numpy()
            kind = next(x.type for x in args if hasattr(x, "handle"))
            return triton.language.tensor(interpreter.TensorHandle(data, kind.scalar), kind)

        return call

    def launch(plain, kernel, /, **arguments):
        with contextlib.ExitStack() as stack:
            stack.enter_context(unittest.mock.patch.object(interpreter, "_implicit_cvt", converted))
            for names in (kernel.fn.__globals__, vars(triton.language.extra.libdevice)):
                stubs = {
                    n: f for n, f in names.items() if callable(f) and "libdevice" in str(getattr(f, "__module__", ""))
                }
                stack.callback(names.update, stubs)
                names.update({n: stand_in(f.__name__) for n, f in stubs.items()})
            return plain(kernel, **arguments)

    return around_launches(launch)


@contextlib.contextmanager
def as_if_on_a_gpu(is_cuda=True):
    """CPU tensors tell all but torch and Triton that they are on a GPU, and "cuda" means the CPU."""

    class Device(str):
        type, index, __hash__, __eq__ = "cuda", 0, str.__hash__, lambda *_: True

    def told(pretended, real):
        is_library = sys._getframe(2).f_globals.get("__name__", "").partition(".")[0] in ("torch", "triton")
        return pretended if is_cuda and not is_library else real

    def on_cpu(value):
        return "cpu" if isinstance(value, str | torch.device) and str(value).startswith("cuda") else value

    class OnTheCpu(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, func, types, args=(), kwargs=None):
            name, kwargs = getattr(func, "__name__", ""), {key: on_cpu(value) for key, value in (kwargs or {}).items()}
            return args[0] if name == "cuda" else func(*(args if name == "device" else map(on_cpu, args)), **kwargs)

    card = types.SimpleNamespace(name="", major=8, minor=0, multi_processor_count=4, total_memory=2**34)
    answers = dict.fromkeys(["synchronize", "empty_cache", "set_device"]) | {
        "current_device": 0, "get_device_capability": (8, 0), "get_device_properties": card, "get_device_name": "",
        "is_bf16_supported": False, "device": contextlib.nullcontext(),
    }  # fmt: skip
    with (
        unittest.mock.patch.multiple(
            torch.Tensor,
            is_cuda=property(lambda x: told(True, False)),
            device=property(lambda x: told(Device("cpu"), torch._C.TensorBase.device.__get__(x))),
        ),
        unittest.mock.patch.multiple(
            torch.cuda,
            is_available=lambda: told(True, False),
            **{name: lambda *_, answer=answer, **__: answer for name, answer in answers.items()},
        ),
        OnTheCpu(),
    ):
        yield
