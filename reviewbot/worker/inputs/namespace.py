"""What the names in a docstring mean, and the import lines that give them that meaning in a reproducer."""

from __future__ import annotations
import __future__

import ast
import builtins
import contextlib
import importlib
import inspect
import linecache
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any

from reviewbot.protocol.request import Leads, Target
from reviewbot.protocol.shapes import Watch
from reviewbot.text.syntax import bound_names, imported_name
from reviewbot.worker.kernels.bench import Bench
from reviewbot.worker.libraries import LIBRARIES, Library, library_of_class
from reviewbot.worker.session import Session

_MATH_BUILTINS = ("sum", "max", "min", "round", "any", "all")
_NAME = re.compile(r"(?<![\w.])[^\W\d]\w*")
# By their names, so that the order of construction does not count; and none stays zero, which would hide a layer.
_FIXED_WEIGHTS = """\
def with_fixed_weights(module):
    for name, weight in module.named_parameters():
        if not torch.nn.parameter.is_lazy(weight) and weight.is_floating_point() and weight.numel():
            generator = torch.Generator().manual_seed(zlib.crc32(name.encode()))
            noise = torch.rand(weight.shape, generator=generator, dtype=torch.float32, device="cpu").to(weight)
            start = weight.data if (weight == weight.flatten()[0]).all() and weight.numel() > 1 else 0
            weight.data = start + noise / 2 if weight.dim() < 2 else (2 * noise - 1) / weight[0].numel() ** 0.5
    return module"""


@dataclass(frozen=True)
class Binding:
    value: Any
    import_line: str
    exact: bool = True
    """False for a guess: `sum(x)` in a docstring may be notation, and no particular function."""


def import_lines(bindings: Iterable[Binding]) -> list[str]:
    lines = {line for binding in bindings for line in binding.import_line.splitlines()}
    return sorted(lines, key=lambda line: (line.startswith("from"), line))


@cache
def _pattern(*alternatives: str) -> re.Pattern[str]:
    return re.compile("|".join(f"(?:{each})" for each in alternatives))


@cache
def _source_of(function: Any) -> str:
    return inspect.getsource(function).rstrip()


@cache
def _attributes_in(file: str) -> frozenset[str] | None:
    source = "".join(linecache.getlines(file))
    return frozenset(re.findall(r"\.(\w+)", source)) if source else None


@cache
def _nicknames(package: str) -> frozenset[str]:
    files = (path for folder in getattr(sys.modules[package], "__path__", []) for path in Path(folder).rglob("*.py"))
    pattern = re.compile(rb">>> import (?:\w+, )*%s as (\w+)" % package.encode())
    return frozenset(name.decode() for path in files for name in pattern.findall(path.read_bytes()))


def _packages_used_by(modules: Iterable[ModuleType]) -> set[str]:
    homes = set()
    for value in [value for module in modules for value in getattr(module, "__dict__", {}).values()]:
        with contextlib.suppress(Exception):
            homes.add((value.__name__ if inspect.ismodule(value) else value.__module__).partition(".")[0])
    return homes


class Namespace:
    def __init__(self, session: Session, target: Target) -> None:
        self.knowledge = session.knowledge
        self.session = session
        self.target = target
        self._module = sys.modules.get(target.module) if target.qualname else None
        parts = target.symbol.split(".")
        above = [".".join(parts[:length]) for length in range(len(parts) - 1, 0, -1)]
        self.packages = [name for name in above if self._import(name)]
        """The modules in the target's public name, innermost first."""
        self.bindings: dict[str, Binding] = {}
        self.values: dict[str, Any] = {}
        """The globals for running code."""
        self.watches: tuple[Watch, ...] = ()
        """The functions whose shapes are noted while tests and examples run."""
        self._definitions: dict[str, str] = {}

    @cached_property
    def bare_target(self) -> Target:
        return replace(self.target, doc="", leads=Leads())

    @property
    def bench(self) -> Bench:
        return self.session.bench(self.target)

    def holder(self) -> Any:
        """The class or module of which the target is an attribute."""
        found = self._module or sys.modules[self.packages[0]]
        path = self.target.qualname if self._module else self.target.symbol.removeprefix(self.packages[0] + ".")
        for name in path.split(".")[:-1]:
            found = getattr(found, name)
        return found

    def libraries(self, text: str) -> list[Library]:
        """The array libraries that the target may be written for, the likeliest first."""
        top = self.target.symbol.partition(".")[0]
        if own := library_of_class(self.holder()) or LIBRARIES.get(top):
            return [own]
        homes = _packages_used_by([self._module] if self._module else [])
        named = {
            library: len(re.findall(rf"\b(?:{name}|{library.alias})\.|{library.type_words}", text))
            for name, library in LIBRARIES.items()
        }
        installed = [each for each in LIBRARIES.values() if each.name in sys.modules or find_spec(each.name)]
        likely = [library for library in installed if named[library] or library.name in homes]
        if not likely:
            # Not whichever is loaded: that depends on the other files under review.
            nearby = _packages_used_by(m for name, m in list(sys.modules.items()) if name.partition(".")[0] == top)
            likely = [library for library in installed if library.name in nearby]
        if not (likely or self._may_use_arrays()):
            installed.sort(key=lambda each: each.name != "numpy")  # It is the quickest to import.
        return sorted(
            likely or installed,
            key=lambda each: (named[each] > 0 and each.name in homes, each.name in homes, named[each]),
            reverse=True,
        )

    def _may_use_arrays(self) -> bool:
        used = _attributes_in(getattr(self._module, "__file__", None) or "")
        members = {*self.knowledge["op-names"], "shape", "dim", "ndim", "size", "dtype", "device", "to", "contiguous"}
        return used is None or not members.isdisjoint(used)

    def libraries_for(self, value: Any) -> list[Library]:
        """The same, going by the target's signature and docstring."""
        signature = ""
        with contextlib.suppress(TypeError, ValueError):
            signature = str(inspect.signature(value))
        return self.libraries(f"{signature} {self.target.doc}")

    def is_listed(self, entry: str, *names: str) -> bool:
        """Whether any of the names matches one of the patterns under this key of the knowledge."""
        return any(map(_pattern(*self.knowledge[entry]).fullmatch, names))

    def is_found(self, entry: str, text: str) -> bool:
        return bool(_pattern(*self.knowledge[entry]).search(text))

    def bind(self, name: str, binding: Binding) -> None:
        self.bindings[name] = binding
        self.values[name] = binding.value

    def use_library(self, library: Library) -> None:
        if library.alias not in self.bindings:
            self.bind(library.alias, Binding(self._import(library.alias_module), library.import_line))

    def use_module(self, name: str) -> None:
        self.bind(name, Binding(importlib.import_module(name), f"import {name}"))

    def use_longest_module(self, dotted: str) -> None:
        parts = dotted.split(".")
        names = (".".join(parts[:length]) for length in range(len(parts) - 1, 0, -1))
        self.adopt([f"import {name}" for name in names if self._import(name)][:1])

    def define(self, name: str, source: str) -> None:
        """A statement that binds the name, and that a script gets if it uses the name."""
        if self._definitions.get(name) != source:
            self._definitions[name] = source
            exec(compile(source, "<definition>", "exec", __future__.annotations.compiler_flag), self.values)

    def defines(self, name: str) -> bool:
        return name in self._definitions

    def helper(self, function: Any) -> str:
        """Defines a copy of one of reviewbot's functions, whose module lists the imports that it `NEEDS`."""
        home = vars(sys.modules[function.__module__])
        if function.__name__ not in self._definitions:
            source = _source_of(function)
            self.adopt(f"import {module}" for module in home["NEEDS"] if module.partition(".")[0] in source)
            self.define(function.__name__, source)
            for used in filter(inspect.isfunction, map(home.get, sorted(set(_NAME.findall(source))))):
                self.helper(used)
        return str(function.__name__)

    def may_call(self, name: str, owner: type | None = None, *, is_shown: bool = False) -> bool:
        is_own_method = owner is not None and not library_of_class(owner)
        lists = {"uncalled-ops": True, "file-ops": not is_shown, "setter-ops": not is_own_method}
        return not any(applies and self.is_listed(entry, name) for entry, applies in lists.items())

    def with_fixed_weights(self, source: str) -> str:
        self.use_module("zlib")
        self.use_library(LIBRARIES["torch"])
        self.define("with_fixed_weights", _FIXED_WEIGHTS)
        return f"with_fixed_weights({source})"

    def prelude(self) -> list[str]:
        """Statements from which `adopt` makes the same names."""
        return [*import_lines(self.bindings.values()), *self._definitions.values()]

    def adopt(self, prelude: Iterable[str]) -> None:
        for source in prelude:
            statement = ast.parse(source).body[0]
            with contextlib.suppress(Exception):  # What needs the name will fail in its turn.
                if isinstance(statement, ast.Import | ast.ImportFrom):
                    scope: dict[str, Any] = {}
                    exec(source, scope)
                    name = imported_name(statement.names[0])
                    known = self.bindings[name].import_line if self.values.get(name) is scope[name] else ""
                    self.bind(name, Binding(scope[name], f"{known}\n{source}".strip()))
                else:
                    self.define(getattr(statement, "name", None) or min(bound_names(statement)), source)

    def spell(self, value: Any, name: str = "") -> str:
        """Binds a class or function under a free name, and returns the source for it."""
        name = name or value.__name__
        candidates = [*reversed(self.packages), self.target.module, getattr(value, "__module__", "")]
        home = next((m for m in candidates if m in sys.modules and vars(sys.modules[m]).get(name) is value), None)
        if home is None:
            outer, _, rest = getattr(value, "__qualname__", "").partition(".")
            if rest and (owner := vars(sys.modules[value.__module__]).get(outer)):
                return f"{self.spell(owner, outer)}.{rest}"
            home = next((m for m in candidates if getattr(sys.modules.get(m), name, None) is value), candidates[-1])
        top = home.partition(".")[0]
        if (library := LIBRARIES.get(top)) and (home == library.alias_module or self._reachable(home)):
            self.use_library(library)
            return f"{library.alias}{home.removeprefix(library.alias_module)}.{name}"
        alias = name if self.values.get(name, value) is value else f"{top}_{name}"
        self.bind(alias, Binding(value, f"from {home} import {name}" + (f" as {alias}" if alias != name else "")))
        return alias

    def spell_target(self, value: Any, name: str) -> str:
        """Source for the target, which is reached through its class if it has one."""
        holder = self.holder()
        return f"{self.spell(holder)}.{name}" if inspect.isclass(holder) else self.spell(value, name)

    def import_lines(self, source: str) -> list[str]:
        """With the definitions that it needs."""
        used, needed = set(_NAME.findall(source)), dict[str, str]()
        while more := {n: text for n, text in self._definitions.items() if n in used and n not in needed}:
            needed |= more
            used.update(_NAME.findall("\n".join(more.values())))
        imports = import_lines(binding for name, binding in self.bindings.items() if name in used)
        return imports + [f"\n{text}" for name, text in self._definitions.items() if name in needed]

    def look_up(self, name: str, *, called: bool, attribute: str = "") -> Binding | None:
        """Finds a name without binding it. A meaning that has the attribute is preferred."""
        lookups: list[Callable[[str], Binding | None]] = [self._in_module, self._alias]
        if hasattr(builtins, name) and name not in (*_MATH_BUILTINS, self.target.symbol.rpartition(".")[2]):
            lookups.append(lambda name: Binding(getattr(builtins, name), ""))
        lookups += [self._in_packages, self._top_level, self._nickname]
        if called:
            lookups += [self._in_fallbacks, self._in_project]
        first = None
        for found in filter(None, (lookup(name) for lookup in lookups)):
            with contextlib.suppress(Exception):
                if not attribute or self.session.loader.member(found.value, attribute) is not None:
                    return found
            first = first or found
        return first

    def follow(self, name: str, path: list[str]) -> tuple[Any, Any, list[str]]:
        """Walks attributes from a bound name: the last holder, the value reached, and the attributes not found."""
        holder, value = None, self.values[name]
        for index, attribute in enumerate(path):
            try:
                holder, value = value, self.session.loader.member(value, attribute)
            except AttributeError:
                return holder, value, path[index:]
            if (
                inspect.ismodule(value)
                and value.__name__.endswith(f".{attribute}")
                and not self._reachable(value.__name__)
            ):
                binding = self.bindings[name]
                self.bind(
                    name, Binding(binding.value, f"{binding.import_line}\nimport {value.__name__}", binding.exact)
                )
        return holder, value, []

    def nearby_names(self) -> set[str]:
        modules = [self._module, *(sys.modules[name] for name in self.packages)]
        return {name for module in modules if module for name in vars(module)} | set(self.knowledge["aliases"])

    def fallback_names(self) -> set[str]:
        return set(self.knowledge["elementwise-names"]) | {
            name
            for home in self.knowledge["fallback-modules"]
            if home in sys.modules
            for name in vars(sys.modules[home])
        }

    @staticmethod
    def _reachable(module: str) -> bool:
        """Whether importing the top-level package is known to give this submodule."""
        return bool(
            re.fullmatch(
                r"torch\.(?:nn|nn\.functional|linalg|special|fft|distributions)|numpy\.(?:linalg|fft|ma|random)", module
            )
        )

    def _import(self, name: str) -> Any:
        try:
            return sys.modules.get(name) or importlib.import_module(name)
        except Exception:
            return None

    def _from(self, home: str, name: str, value: Any, *, exact: bool = True) -> Binding:
        if inspect.ismodule(value) and sys.modules.get(value.__name__) is value:
            full = value.__name__
            return Binding(value, f"import {full}" + (f" as {name}" if full != name else ""), exact)
        return Binding(value, f"from {home} import {name}", exact)

    def _in_module(self, name: str) -> Binding | None:
        if self._module is None or name not in vars(self._module):
            return None
        value = vars(self._module)[name]
        home = next((m for m in reversed(self.packages) if vars(sys.modules[m]).get(name) is value), self.target.module)
        return self._from(home, name, value)

    def _alias(self, name: str) -> Binding | None:
        full = self.knowledge["aliases"].get(name, "")
        home, _, last = full.rpartition(".")
        if module := full and self._import(full):
            return self._from(home, name, module)
        value = getattr(self._import(home), last, None) if home else None
        return value and Binding(value, f"from {home} import {last}" + (f" as {name}" if last != name else ""))

    def _in_packages(self, name: str) -> Binding | None:
        if self.packages and name == self.packages[-1]:
            return self._from("", name, sys.modules[name])
        for package in self.packages:
            with contextlib.suppress(Exception):
                value = self.session.loader.member(sys.modules[package], name)
                return self._from(package, name, value, exact=name not in _MATH_BUILTINS)
        return None

    def _top_level(self, name: str) -> Binding | None:
        # Importing any installed package that happens to share a variable's name would be slow and wrong.
        known = name in (*LIBRARIES, "scipy", "einops", "math", "cmath", "itertools", "functools", "operator", "copy")
        module = self._import(name) if known or name in self.knowledge["aliases"].values() else None
        return self._from("", name, module) if module else None

    def _nickname(self, name: str) -> Binding | None:
        """What other docstrings of the project import its package as."""
        top = self.packages[-1] if self.packages else ""
        is_known = top and top not in LIBRARIES and name in _nicknames(top)
        return self._from("", name, sys.modules[top]) if is_known else None

    def _in_fallbacks(self, name: str) -> Binding | None:
        preferred = [library.name for library in self.libraries(self.target.doc)[:1]]
        for home in self.knowledge["fallback-modules"]:
            if home.partition(".")[0] in (*preferred, "math") or (home.startswith("scipy") and preferred == ["numpy"]):
                value = getattr(self._import(home), name, None)
                if callable(value):
                    return Binding(value, f"from {home} import {name}", name in self.knowledge["elementwise-names"])
        return Binding(getattr(builtins, name), "", exact=False) if hasattr(builtins, name) else None

    def _in_project(self, name: str) -> Binding | None:
        for home in self._modules_defining(name):
            if (value := getattr(self._import(home), name, None)) is not None:
                return Binding(value, f"from {home} import {name}", exact=False)
        return None

    def _modules_defining(self, name: str) -> Iterator[str]:
        top = self.target.module.partition(".")[0]
        loaded = [
            m
            for m, module in list(sys.modules.items())
            if m.partition(".")[0] == top and name in getattr(module, "__dict__", ())
        ]
        yield from sorted(loaded, key=lambda module: ("._" in module, len(module), module))
        pattern = re.compile(rf"^(?:def|class) {re.escape(name)}\b", re.MULTILINE)
        for folder in [] if top in (*LIBRARIES, "scipy") else getattr(sys.modules.get(top), "__path__", []):
            for path in sorted(Path(folder).rglob("*.py")):
                text = path.read_text(errors="replace")
                if name in text and pattern.search(text):
                    yield ".".join([top, *path.relative_to(folder).with_suffix("").parts]).removesuffix(".__init__")
