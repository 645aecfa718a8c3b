"""Triton kernels, custom ops and native functions, and the Python ops through which they are reached."""

from __future__ import annotations

import ast
import re
from collections.abc import Collection, Iterator

from reviewbot.source.lines import Lines
from reviewbot.source.project import Project
from reviewbot.source.python import Definition, PythonModule
from reviewbot.text.syntax import last_name

_REGISTERS = re.compile(r"(?:^|\.)(?:custom_op|triton_op)$")
_CALLS_AN_OP = re.compile(r"\btorch\.ops\.(?!aten\b|prims?\b)\w+\.\w+")
_BINDING = re.compile(r'\.(?:def|impl)\(\s*"(?:\w+::)?(\w+)[^;]*;')


def is_custom_op(module: PythonModule, definition: Definition) -> bool:
    """Or a function that calls one by its registered name."""
    return any(map(_REGISTERS.search, definition.decorators)) or bool(_CALLS_AN_OP.search(module.source(definition)))


def kernel_ops(project: Project, path: str) -> list[Definition]:
    """The outermost functions of a file that lead to a launch."""
    return project.model(_kernel_ops, path, kept=4) if "triton" in project.text(path) else []


def _kernel_ops(project: Project, path: str) -> list[Definition]:
    if not (module := project.readable(path)):
        return []
    return ops_reaching(module, {name for name in launched_in(module) if _names_a_kernel(project, path, name)})


def launched_in(module: PythonModule) -> set[str]:
    return {last_name(node.value) for node in _launches(module.tree)}


def ops_reaching(module: PythonModule, names: Collection[str]) -> list[Definition]:
    """The outermost functions that lead to one of these. A custom function is reached through its forward pass."""
    tops = [d for d in module.definitions if d.parent is None and d.kind != "attached"]
    uses = {d: {last_name(node) for node in ast.walk(d.node)} - {d.name} for d in tops}
    reached, count = set(names), 0
    while count < len(reached):
        count = len(reached)
        reached |= {d.name for d in tops if not uses[d].isdisjoint(reached)}
    hosts = [d for d in tops if d.name in reached and not uses[d].isdisjoint(reached) and not module.is_kernel(d)]
    hosts = [d for d in hosts if not _serves_an_op(d)]
    outermost = (d for d in hosts if not any(d.name in uses[other] for other in hosts) or is_custom_op(module, d))
    entries = (module.find(f"{d.qualname}.forward") if d.kind == "class" else d for d in outermost)
    return list(filter(None, entries))


def ops_served_by(module: PythonModule, definition: Definition) -> list[Definition]:
    """The custom ops of which it is the fake function or the backward pass."""
    calls = (
        node for node in ast.walk(module.tree) if isinstance(node, ast.Call) and "register_" in last_name(node.func)
    )
    owners = [ast.unparse(call.func) for call in calls if definition.name in map(last_name, call.args)]
    owners += [name for name in definition.decorators if "register_" in name]
    return list(filter(None, (module.find(owner.rpartition(".")[0]) for owner in owners)))


def exported_names(project: Project, path: str) -> Iterator[str]:
    """The names under which Python calls the functions of a native file."""
    defined = set(re.findall(r"(?m)^[\w:<>*& ]+?\b(\w+)\([^;{]*\)\s*\{", project.text(path)))
    for other in [path, *project.mentioning(defined, "cpp")]:
        for binding in _BINDING.finditer(project.text(other)):
            if other == path or not defined.isdisjoint(re.findall(r"\w+", binding[0])):
                yield binding[1]


def lines_naming(definition: Definition, names: Collection[str]) -> Lines:
    nodes = (node for node in ast.walk(definition.node) if isinstance(node, ast.Attribute))
    return Lines.of((node.lineno, node.lineno) for node in nodes if last_name(node) in names)


def _serves_an_op(definition: Definition) -> bool:
    return any("register_" in name for name in definition.decorators) or definition.parameters[:1] == ["ctx"]


def _launches(tree: ast.AST) -> Iterator[ast.Subscript]:
    return (n.func for n in ast.walk(tree) if isinstance(n, ast.Call) and isinstance(n.func, ast.Subscript))


def _names_a_kernel(project: Project, path: str, name: str) -> bool:
    found = project.resolve(path, name) if name else None
    return found is not None and project.python(found[0]).is_kernel(found[1])
