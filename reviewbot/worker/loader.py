"""Decides which code runs: the reviewed tree, or an installed build with the tree's edits laid over it."""

from __future__ import annotations

import importlib
import importlib.machinery
import os
import re
import sys
import traceback
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

from reviewbot.worker.overlay import lay_definition

FROM_TREE = "the reviewed tree"
FROM_BUILD = "the installed build, with the tree's Python edits laid over it"
_NATIVE_SUFFIXES = (".so", ".pyd")


class Loader:
    def __init__(self, tree: str, roots: Sequence[str], edited: dict[str, list[str]], native: Collection[str]) -> None:
        self._tree = Path(tree)
        self._roots = [os.path.normpath(os.path.join(tree, root)) for root in roots]
        self._edited = edited
        self._native = native
        self._laid: set[tuple[str, str]] = set()
        self._installed_path = list(sys.path)
        self.origins: dict[str, str] = {}
        """Where each reviewed top-level package came from."""
        # A root that is site-packages itself stays where it is, behind the standard library.
        known = {os.path.realpath(entry) for entry in sys.path if entry.endswith("-packages")}
        sys.path[:0] = [root for root in self._roots if os.path.realpath(root) not in known]

    def load(self, name: str) -> ModuleType:
        top = name.partition(".")[0]
        if name.rpartition(".")[2] in ("setup", "__main__"):
            raise ImportError("it is a script, and importing it would run it")
        if top not in self.origins:
            self._load_package(top)
        module = importlib.import_module(name)
        source = self._source(name)
        # An editable install can register a finder that answers before sys.path is searched.
        if source and self.origins[top] == FROM_TREE and not os.path.samefile(source, module.__file__ or os.devnull):
            raise ImportError(f"another copy is imported instead, from {module.__file__}")
        return module

    def member(self, owner: Any, name: str) -> Any:
        """An attribute, or a submodule that is not imported yet."""
        try:
            return getattr(owner, name)
        except AttributeError:
            if not hasattr(owner, "__path__") or not importlib.machinery.PathFinder.find_spec(
                name, list(owner.__path__)
            ):
                raise
        return importlib.import_module(f"{owner.__name__}.{name}")

    def lay_over(self, module: str, qualname: str) -> None:
        """Makes an installed module's definition that of the tree. Does nothing where the tree itself runs."""
        if self.uses_build(module) and (module, qualname) not in self._laid and (source := self._source(module)):
            self._laid.add((module, qualname))
            lay_definition(importlib.import_module(module), source, qualname)

    def uses_build(self, name: str) -> bool:
        return self.origins.get(name.partition(".")[0]) == FROM_BUILD

    def altered_natively(self, package: str, names: Collection[str]) -> str | None:
        """One of these op names that the change's native edits mention, if the tree's native code is not what runs."""
        edits = "\n".join(self._native) if self.uses_build(package) else ""
        return (
            next((n for n in sorted(names) if re.search(rf"(?m)(?:^|_){re.escape(n.strip('_'))}(?:_|$)", edits)), None)
            if edits
            else None
        )

    def declarations(self, package: str, name: str) -> list[str]:
        """The lines in which an unbuilt tree declares a name."""
        if not self.uses_build(package):
            return []
        word = re.escape(name)
        pattern = re.compile(
            rf"^.*(?:func: (?:\w+_)?{word}[.(]|def {word}\("
            rf"|class {word}\b|docstr\w*\(\s*(?:[\w.]*\.|\"){word}\b|^{word} = ).*",
            re.M,
        )
        top = package.partition(".")[0]
        files = [*self._tree.glob("aten/src/ATen/native/native_functions.yaml"), *self._package_files(top)]
        texts = (path.read_text(errors="replace") for path in files)
        return [line for text in texts if name in text for line in pattern.findall(text)]

    def _package_files(self, top: str) -> Iterator[Path]:
        for root in self._roots:
            for pattern in ("*.py", "*.pyi.in"):
                yield from Path(root, top).rglob(pattern)

    def _load_package(self, top: str) -> None:
        self._forget_stand_in(top)
        try:
            package = importlib.import_module(top)
        except Exception as error:
            frames = [frame.filename for frame in traceback.extract_tb(error.__traceback__)]
            involved = {
                Path(os.path.relpath(f, root)).parts[0] for f in frames for root in self._roots if f.startswith(root)
            }
            unbuilt = [name for name in {top, *involved} if self._lacks_build(name)]
            if not unbuilt:
                raise
            for name in [name for name in sys.modules if name.partition(".")[0] in {top, *involved}]:
                del sys.modules[name]
            # The checkout's other packages, such as code generators, belong to its build as well.
            sys.path[:] = [entry for entry in self._installed_path if entry not in self._roots] + self._roots
            package = importlib.import_module(top)
        places = [package.__file__] if getattr(package, "__file__", None) else list(getattr(package, "__path__", []))
        in_tree = any(self._in_tree(place, top) for place in places if place)
        if not in_tree and not any(
            os.path.exists(os.path.join(root, top + tail)) for root in self._roots for tail in ("", ".py")
        ):
            return self.origins.update({top: "the installed build"})
        if not in_tree and self._source(top) and not self._lacks_build(top):
            raise ImportError(f"another copy is imported instead, from {places[0] if places else 'the interpreter'}")
        self.origins[top] = FROM_TREE if in_tree else FROM_BUILD
        for module, qualnames in self._edited.items() if not in_tree else ():
            for qualname in qualnames if module.partition(".")[0] == top else ():
                try:
                    self.lay_over(module, qualname)
                except BaseException:
                    del self.origins[top]
                    self._laid.clear()
                    raise
        return None

    def _forget_stand_in(self, top: str) -> None:
        """Takes the package away from editable-install finders that would answer for the tree."""
        for finder in sys.meta_path:
            module = sys.modules.get(getattr(finder, "__module__", ""))
            mapping = (
                getattr(module, "MAPPING", None) if getattr(module, "__name__", "").startswith("__editable__") else None
            )
            if isinstance(mapping, dict) and top in mapping:
                self._installed_path.append(os.path.dirname(mapping.pop(top)))
                sys.path.append(self._installed_path[-1])

    def _in_tree(self, place: str, top: str) -> bool:
        real = os.path.realpath(place)
        return any(real.startswith(os.path.realpath(os.path.join(root, top))) for root in self._roots)

    def _source(self, module: str) -> Path | None:
        stems = [Path(root, *module.split(".")) for root in self._roots]
        return next(
            (p for stem in stems for p in (stem / "__init__.py", stem.with_name(stem.name + ".py")) if p.is_file()),
            None,
        )

    def _lacks_build(self, top: str) -> bool:
        """Whether an installed copy has extension modules that the tree has not."""
        source = self._source(top)
        elsewhere = [entry for entry in self._installed_path if entry not in self._roots]
        spec = importlib.machinery.PathFinder.find_spec(top, elsewhere)
        if not (source and spec and spec.submodule_search_locations):
            return False
        installed = Path(spec.submodule_search_locations[0])
        built = (path for suffix in _NATIVE_SUFFIXES for path in installed.rglob(f"*{suffix}"))
        return any(not (source.parent / path.relative_to(installed)).exists() for path in built)
