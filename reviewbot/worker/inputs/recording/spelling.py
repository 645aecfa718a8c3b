"""Turns a live value into data from which source for it can be written."""

from __future__ import annotations

import ast
import base64
import contextlib
import dataclasses
import enum
import inspect
import math
import sys
import zlib
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from reviewbot.text.syntax import bound_names
from reviewbot.worker.inputs import props
from reviewbot.worker.inputs.likeness import array_like
from reviewbot.worker.inputs.namespace import Binding, Namespace
from reviewbot.worker.inputs.recording.instrument import OWN_SOURCES
from reviewbot.worker.inputs.recording.record import RecordedCall, Recording
from reviewbot.worker.inputs.recording.seen import INSTRUMENTED, MOST_ELEMENTS, Life, Lives, SeenCall, is_object
from reviewbot.worker.inputs.values import Build, Entries, Items, Literal, Value, arrays_in
from reviewbot.worker.libraries import depths_of, is_module, is_optimizer_class, library_of, weights_of

_DEEPEST = 8
_MOST_ITEMS = 300
_LONGEST_TEXT = 2000
_LARGEST_FILE = 20_000


class Unspeakable(Exception):
    """No source gives this value again."""

    def __init__(self, value: object) -> None:
        named = inspect.isclass(value) or inspect.isroutine(value)
        super().__init__(f"`{getattr(value, '__name__', value)}`" if named else f"a `{type(value).__name__}`")


class Speller:
    """For one recording."""

    def __init__(self, namespace: Namespace, lives: Lives) -> None:
        self._namespace = Namespace(namespace.session, namespace.target)
        self._lives = lives
        self._defined: set[str] = set()

    def recording(
        self, life: Life, calls: Sequence[SeenCall], subject: Any, origin: str, reaches: bool, is_internal: bool
    ) -> Recording:
        try:
            on_array = library_of(life.holder) is not None
            callee = "" if on_array else self.callee(life)
            steps = [self._call(life.made, life.callee, life.holder if on_array else None)]
            for call in (call for call in calls if not (is_optimizer_class(type(subject)) and call.name == "step")):
                # An earlier call that cannot be repeated may not be needed.
                with contextlib.suppress(*([] if call is calls[-1] else [Unspeakable])):
                    method = "forward" if call.name == "__call__" and is_module(subject) else call.name
                    steps.append(self._call(call, getattr(subject, method, None)))
            owner = self._named(type(subject)) if is_object(subject) and type(subject).__module__ != "builtins" else ""
            training = bool(getattr(subject, "training", True)) if is_module(subject) else None
            weights, depths = weights_of(subject), depths_of(subject)
        except Unspeakable:
            raise
        except Exception:
            raise Unspeakable(life.callee) from None
        prelude = self.prelude()
        return Recording(callee, tuple(steps), origin, prelude, owner, training, reaches, is_internal, weights, depths)

    def prelude(self) -> tuple[str, ...]:
        return tuple(self._namespace.prelude())

    def callee(self, life: Life) -> str:
        if inspect.isclass(life.holder):
            return f"{self._named(life.holder)}.{life.made.name}"
        return self._named(life.callee, life.made.name if inspect.ismodule(life.holder) else "")

    def _call(self, call: SeenCall, function: Any, array: Any = None, depth: int = 0) -> RecordedCall:
        spelt = partial(self.value, depth=depth + 1)
        if is_optimizer_class(function):  # Its weights belong to a model, and come as a generator that is used up.
            options = {name: value for name, value in call.passed_keywords(function).items() if name != "params"}
            weights = Literal(f"{self._namespace.helper(props.small_weights)}()")
            call = SeenCall(call.name, (weights, *call.arguments[1:]), options)
        named = {name: spelt(value) for name, value in call.passed_keywords(function).items()}
        return RecordedCall(
            call.name, tuple(map(spelt, call.arguments)), named, None if array is None else spelt(array)
        )

    def value(self, value: Any, depth: int = 0) -> Value:
        spelt = partial(self.value, depth=depth + 1)
        if depth > _DEEPEST or (isinstance(value, list | tuple | dict | set) and len(value) > _MOST_ITEMS):
            raise Unspeakable(value)
        if isinstance(value, Literal):
            return value
        if isinstance(value, Path) or (isinstance(value, str) and value.startswith(self._namespace.session.scratch)):
            return self._file(value)
        if plain := self._plain(value):
            return Literal(plain)
        if library_of(value) and not (is_object(value) and self._lives.of(value)):
            return self._array(value)
        if type(value) in (list, tuple, set):
            items = tuple(map(spelt, sorted(value, key=repr) if type(value) is set else value))
            whole: Value = Build("set", (Items(items),)) if type(value) is set else Items(items, type(value) is tuple)
        elif isinstance(value, Mapping) and type(value).__name__ in ("dict", "OrderedDict", "defaultdict"):
            whole = Entries(tuple(spelt(key).source("cpu") for key in value), tuple(map(spelt, value.values())))
        else:
            return self._object(value, depth)
        is_plain = all(isinstance(item, Literal) for item in getattr(whole, "items", ()))
        return Literal(whole.source("cpu")) if is_plain else whole

    def _plain(self, value: Any) -> str:
        if isinstance(value, enum.Enum):
            return f"{self._named(type(value))}.{value.name}"
        if type(value) is float and not math.isfinite(value):
            return f'float("{value}")'
        if value is None or value is ... or type(value) in (bool, int, float, complex, str, bytes, range, slice):
            if len(text := repr(value)) > _LONGEST_TEXT or self._namespace.session.scratch in text:
                raise Unspeakable(value)
            return text
        if inspect.isclass(value) or inspect.isfunction(value) or inspect.isbuiltin(value):
            return self._named(value)
        if inspect.ismodule(value):
            self._namespace.bind(
                top := value.__name__.partition(".")[0], Binding(sys.modules[top], f"import {value.__name__}")
            )
            return value.__name__
        if type(value).__module__ == "torch" and type(value).__name__ in ("dtype", "Size", "layout", "memory_format"):
            return self._with_torch(repr(value))
        if type(value).__module__ == "torch" and type(value).__name__ == "device":
            return self._with_torch('torch.device("cpu")')
        if type(value).__name__ == "Generator" and type(value).__module__.startswith("torch"):
            return self._with_torch("torch.Generator().manual_seed(0)")
        if type(value).__module__.startswith("numpy"):
            numpy = self.value(sys.modules["numpy"]).source("cpu")
            if type(value).__name__ in ("Generator", "RandomState"):
                return f"{numpy}.random.{'default_rng' if type(value).__name__ == 'Generator' else 'RandomState'}(0)"
            if isinstance(value, sys.modules["numpy"].dtype):
                return f"{numpy}.dtype({str(value)!r})"
            if isinstance(value, sys.modules["numpy"].generic):
                return self._plain(value.item())
        return ""

    def _file(self, named: Path | str) -> Value:
        """One that a test has written, or is about to have written."""
        path = Path(named)
        if not path.is_relative_to(self._namespace.session.scratch) or path.is_dir():
            raise Unspeakable(named)
        parts = [path.name]
        if path.exists():
            if path.stat().st_size > _LARGEST_FILE:
                raise Unspeakable(named)
            parts.append(base64.b64encode(zlib.compress(path.read_bytes())).decode())
        made = Build(self._namespace.helper(props.file_named), tuple(Literal(repr(part)) for part in parts))
        return Build("str", (made,)) if isinstance(named, str) else made

    def _with_torch(self, source: str) -> str:
        self._plain(sys.modules["torch"])
        return source

    def _array(self, value: Any) -> Value:
        library = library_of(value)
        assert library
        try:
            is_small = math.prod(value.shape) <= MOST_ELEMENTS
            array = array_like(value, library, keeps_data=is_small, is_free=self._lives.is_free(value))
        except Exception:
            raise Unspeakable(value) from None
        self._namespace.use_library(library)
        if getattr(value, "is_sparse", False):
            return Literal(f"{array.source('cpu')}.to_sparse()")
        if is_object(value):
            return Build(self._with_torch("torch.Tensor.as_subclass"), (array, self.value(type(value))))
        return Build("torch.nn.Parameter", (array,)) if type(value).__name__ == "Parameter" else array

    def _object(self, value: Any, depth: int) -> Value:
        if isinstance(value, partial):
            life = Life(partial, SeenCall("partial", (value.func, *value.args), value.keywords))
        elif inspect.ismethod(value):
            holder = self.value(value.__self__, depth + 1)
            if isinstance(holder, Literal):
                return Literal(f"{holder.code}.{value.__name__}")
            return Build("getattr", (holder, Literal(repr(value.__name__))))  # It still counts as a built object.
        elif isinstance(value, SimpleNamespace):
            life = Life(SimpleNamespace, SeenCall("SimpleNamespace", (), vars(value)))
        elif dataclasses.is_dataclass(value) or (isinstance(value, tuple) and hasattr(value, "_fields")):
            # Its fields may have been set since it was made.
            names = getattr(value, "_fields", None) or [each.name for each in dataclasses.fields(value) if each.init]  # type: ignore[arg-type]
            life = Life(type(value), SeenCall("", (), {name: getattr(value, name) for name in names}, True))
        elif known := self._lives.of(value):
            life = known
        else:
            return Literal(self._constant(value))
        built = self._call(life.made, life.callee, depth=depth).built_by(self.callee(life))
        if is_module(value) and not arrays_in({"": built}) and any(True for _ in value.parameters()):
            return Build(self._namespace.with_fixed_weights("").removesuffix("()"), (built,))
        return built

    def _constant(self, value: Any) -> str:
        """An object that was made on import has a name in some module."""
        for home in (type(value).__module__, getattr(value, "__module__", None), self._namespace.target.module):
            for name, member in getattr(sys.modules.get(home or ""), "__dict__", {}).items():
                if member is value and home not in INSTRUMENTED:
                    self._namespace.bind(name, Binding(value, f"from {home} import {name}"))
                    return str(name)
        raise Unspeakable(value)

    def _named(self, value: Any, name: str = "") -> str:
        if getattr(value, "__module__", None) in INSTRUMENTED:
            return self._own_definition(value)
        if getattr(value, "__module__", None) == "builtins":
            return str(value.__name__)
        with contextlib.suppress(Exception):
            source = self._namespace.spell(value, name)
            scope: dict[str, Any] = {}
            exec("\n".join(self._namespace.import_lines(source)), scope)
            if eval(source, scope) == value:
                return source
        raise Unspeakable(value)

    def _own_definition(self, value: Any) -> str:
        """A function or class of a test is copied, with what it uses."""
        code = getattr(inspect.unwrap(value), "__code__", None)
        node = OWN_SOURCES.get((value.__module__, value.__name__, code.co_firstlineno if code else 0))
        if node is None:
            raise Unspeakable(value)
        name: str = value.__name__
        if name in self._defined:
            return name
        self._defined |= {name} - {"<lambda>"}
        functions = [f for f in ([value] if code else vars(value).values()) if inspect.isfunction(f)]
        scope = dict(getattr(sys.modules.get(value.__module__), "__dict__", {}))
        for function in functions:
            with contextlib.suppress(ValueError):
                scope |= inspect.getclosurevars(function).nonlocals
        own = bound_names(node) | {each.arg for each in ast.walk(node) if isinstance(each, ast.arg)}
        for used in sorted({each.id for each in ast.walk(node) if isinstance(each, ast.Name)} - own):
            if used in scope and (source := self.value(scope[used], _DEEPEST - 3).source("cpu")) != used:
                self._namespace.define(used, f"{used} = {source}")
        if isinstance(node, ast.Lambda):
            return f"({ast.unparse(node)})"
        self._namespace.define(name, ast.unparse(node))
        return name
