"""A static look at which definitions could put a tensor on the wrong device, and so are worth running."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from functools import cached_property

from reviewbot.source.project import Project
from reviewbot.source.python import Definition, Function
from reviewbot.text.syntax import dotted, last_name

_MOVES = ("to", "cuda", "type_as", "register_buffer", "Parameter")
_MOVES_ITS_OWN = re.compile(r"(self\.\w+) = (?:\1\.(?:to|type_as)\(|[\w.]*(?:device|move)\w*\(\s*\1\b)")
_DEEPEST = 2
_FOR_THE_CPU = re.compile(
    r"(?i)\bcpu[- ]only\b|\b(?:only|must|always)(?: \w+){0,3} (?:on|for|supports?) (?:the )?cpu\b"
)
_REFUSES_CUDA = re.compile(
    r"""if (?:[\w.]+\.is_cuda|not [\w.]+\.is_cpu|[\w.]+\.type (?:!= .cpu.|== .cuda.)):\s+raise\b"""
    r"""|assert (?:not [\w.]+\.is_cuda|[\w.]+\.is_cpu|[\w.]+\.type == .cpu.)(?:,|\n)"""
)


def takes_tensors(definition: Definition, source: str) -> bool:
    """Whether it is a plain function or method that may be given a tensor."""
    node = definition.node
    if not isinstance(node, ast.FunctionDef) or {"overload", "property", "abstractmethod"} & {
        name.rpartition(".")[2] for name in definition.decorators
    }:
        return False
    given = [*node.args.posonlyargs, *node.args.args, *filter(None, [node.args.vararg]), *node.args.kwonlyargs]
    annotations = [argument.annotation for argument in given if argument.arg not in ("self", "cls", "ctx")]
    if "Tensor" in source and any(note and "Tensor" in (dotted(note) or ast.unparse(note)) for note in annotations):
        return True
    return None in annotations and (definition.name == "forward" or bool(re.search(r"torch\.|\bF\.|[Tt]ensor", source)))


class Placement:
    """One file. With `follow_imports`, helpers in the project's other files are read too."""

    def __init__(self, project: Project, path: str, *, follow_imports: bool) -> None:
        self._project = project
        self._path = path
        self._follow_imports = follow_imports
        self._module = project.python(path)
        self._factories = project.knowledge["cpu-factories"]
        self._known: dict[tuple[str, int], bool] = {}

    def is_suspect(self, definition: Definition, depth: int = 0) -> bool:
        """Whether it, or a helper of its, makes a tensor without a device, uses such a one, or calls `numpy()`."""
        if not (self._follow_imports or self._names_a_factory):
            return False
        key = definition.qualname, depth
        if key not in self._known:
            nodes = list(ast.walk(definition.node))
            owner = definition.parent.qualname if definition.parent else ""
            kept = self._kept.get("", set()) | self._kept.get(owner, set())
            self._known[key] = (
                self._makes_cpu_tensor(nodes)
                or bool(kept and not kept.isdisjoint(map(dotted, nodes)))
                or (depth < _DEEPEST and any(self._helpers_are_suspect(nodes, owner, depth + 1)))
            )
        return self._known[key]

    def is_exempt(self, definition: Definition) -> bool:
        """Its module is for the CPU, it serves code that refuses CUDA, or its caller first moves the object."""
        siblings = self._module.members(definition.parent) if definition.parent else ()
        callers = (text for text in map(self._module.source, siblings) if f"self.{definition.name}(" in text)
        is_prepared = any(_MOVES_ITS_OWN.search(text) for text in callers)
        is_declared = bool(_FOR_THE_CPU.search(ast.get_docstring(self._module.tree) or ""))
        return is_prepared or is_declared or definition.qualname.partition(".")[0] in self._for_the_cpu

    @cached_property
    def _for_the_cpu(self) -> set[str]:
        """The top-level definitions that refuse CUDA tensors, and those that nothing else in the file uses."""
        module = self._module
        tops = module.members(None) if _REFUSES_CUDA.search(module.file.text) else ()
        found = {top.name for top in tops if _REFUSES_CUDA.search(module.source(top))}
        words = {top.name: module.words(top) for top in tops}
        users = {top.name: {name for name in words if top.name in words[name]} - {top.name} for top in tops}
        while more := {name for name, using in users.items() if using and using <= found} - found:
            found |= more
        return found

    @cached_property
    def _names_a_factory(self) -> bool:
        """Most files fail this test of their text, which spares walking their trees."""
        text = self._module.file.text
        return any(f"{name}(" in text for name in [*self._factories, "numpy"])

    def _makes_cpu_tensor(self, nodes: list[ast.AST]) -> bool:
        calls = [node for node in nodes if isinstance(node, ast.Call)]
        moved: set[ast.AST] = set()
        for call in calls:
            name = last_name(call.func)
            if name in _MOVES[:3] and not (
                name == "to" and all("dtype" in ast.dump(a) for a in call.args + call.keywords)
            ):
                moved.add(getattr(call.func, "value", call))
            elif name in _MOVES[3:]:
                moved.update(ast.walk(call))
            elif name == "numpy" and "cpu" not in ast.dump(call.func) and not call.keywords:
                return True
        return any(call not in moved and self._is_bare_factory(call) for call in calls)

    def _is_bare_factory(self, call: ast.Call) -> bool:
        name = dotted(call.func)
        if name.rpartition(".")[2] not in self._factories or not self._module.absolute(name).startswith("torch."):
            return False
        return not any(
            keyword.arg in ("device", "out", None) and not isinstance(keyword.value, ast.Constant)
            for keyword in call.keywords
        )

    @cached_property
    def _kept(self) -> dict[str, set[str]]:
        """The names under which the module, and each class, keeps tensors that `to()` would not move."""
        kept: dict[str, set[str]] = {
            "": {name for name, value in self._module.constants.items() if self._makes_cpu_tensor([*ast.walk(value)])}
        }
        for definition in self._module.definitions:
            if definition.name == "__init__" and definition.parent:
                nodes = list(ast.walk(definition.node))
                stores = (
                    [node for node in nodes if isinstance(node, ast.Assign)] if self._makes_cpu_tensor(nodes) else []
                )
                names = {dotted(node.targets[0]) for node in stores}
                kept[definition.parent.qualname] = {name for name in names if name.startswith("self.")}
        return kept

    @cached_property
    def _functions(self) -> dict[str, Definition]:
        return {d.qualname: d for d in self._module.definitions if isinstance(d.node, Function)}

    def _helpers_are_suspect(self, nodes: list[ast.AST], owner: str, depth: int) -> Iterator[bool]:
        for call in (node for node in nodes if isinstance(node, ast.Call)):
            name = dotted(call.func)
            look, helper = self, self._functions.get(re.sub(r"^(?:self|cls)(?=\.)", owner, name))
            is_imported = self._follow_imports and name.partition(".")[0] in self._module.imports
            if not helper and is_imported and (found := self._project.resolve(self._path, name)):
                look, helper = Placement(self._project, found[0], follow_imports=False), found[1]
            if helper and isinstance(helper.node, Function):
                told = any("device" in ast.dump(argument) for argument in [*call.args, *call.keywords])
                yield ("device" in helper.parameters and not told) or look.is_suspect(helper, depth)
