"""Where the values in one function come from, whatever the order of its statements."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property

from reviewbot.source.python import Function
from reviewbot.text.syntax import dotted, every_parameter, is_none, passed_in

_FILLING_METHODS = ("append", "extend", "insert", "add", "update", "setdefault")
_WALKING_FUNCTIONS = ("enumerate", "reversed", "sorted", "list", "tuple", "iter", "next")


class Flow:
    def __init__(self, function: Function, operands: Sequence[str] = ()) -> None:
        """`operands` are the parameters that hold the objects, one or many each, in a function that has no `self`."""
        self.function = function
        names = [argument.arg for argument in every_parameter(function)] or [""]
        self.operands = operands
        self.receiver = (operands or names)[0]
        self.parameters = [name for name in names if name not in (self.receiver, *operands)]

    @cached_property
    def nodes(self) -> list[ast.AST]:
        return [node for statement in self.function.body for node in ast.walk(statement)]

    @cached_property
    def calls(self) -> list[ast.Call]:
        return [node for node in self.nodes if isinstance(node, ast.Call)]

    @cached_property
    def objects(self) -> set[str]:
        """The names that stand for `self`: the receiver, or the operands and the items that are taken from them."""
        found = {self.receiver, *self.operands}
        for target, value in self.assignments if self.operands else ():
            while isinstance(value, ast.Call) and dotted(value.func) in _WALKING_FUNCTIONS and value.args:
                value = value.args[0]
            if isinstance(target, ast.Name | ast.Starred) and _holder(value) in found:
                found.add(dotted(getattr(target, "value", target)))
        return found

    @cached_property
    def bindings(self) -> dict[str, list[ast.expr]]:
        """All that is assigned to, or put into, each local name."""
        found = defaultdict(list)
        for target, value in self.assignments:
            while isinstance(target, ast.Subscript | ast.Starred):
                target = target.value
            if isinstance(target, ast.Name):
                found[target.id].append(value)
        for node in self.nodes:
            match node:
                case ast.Call(func=ast.Attribute(value=ast.Name(id=name), attr=method)) if method in _FILLING_METHODS:
                    found[name] += passed_in(node)
        found.pop(self.receiver, None)
        return dict(found)

    @cached_property
    def assignments(self) -> list[tuple[ast.expr, ast.expr]]:
        """Each target with its value."""
        found: list[tuple[ast.expr, ast.expr]] = []
        for node in self.nodes:
            match node:
                case ast.Assign(targets=targets, value=value):
                    found += [pair for target in targets for pair in _paired(target, value)]
                case ast.AnnAssign() | ast.AugAssign() | ast.NamedExpr() if node.value:
                    found.append((node.target, node.value))
                case ast.For() | ast.comprehension():
                    found += _paired(node.target, node.iter)
        return found

    @cached_property
    def parents(self) -> dict[ast.AST, ast.AST]:
        return {child: node for node in [self.function, *self.nodes] for child in ast.iter_child_nodes(node)}

    @cached_property
    def results(self) -> list[ast.expr]:
        """What is returned or yielded."""
        return [n.value for n in self.nodes if isinstance(n, ast.Return | ast.Yield | ast.YieldFrom) and n.value]

    def behind(self, *values: ast.AST) -> Iterator[ast.AST]:
        """The nodes of these expressions, and of whatever the local names in them were given."""
        waiting, seen = list(values), set()
        while waiting:
            for node in ast.walk(waiting.pop()):
                yield node
                if isinstance(node, ast.Name) and node.id not in seen:
                    seen.add(node.id)
                    waiting += self.bindings.get(node.id, [])

    def member(self, node: ast.AST) -> str | None:
        """`x` for `self.x`, or for `getattr(self, "x")`."""
        match node:
            case (
                ast.Attribute(value=owner, attr=name)
                | ast.Call(func=ast.Name(id="getattr"), args=[owner, ast.Constant(str(name)), *_])
            ):
                holder = _holder(owner) if self.operands else getattr(owner, "id", "")
                return name if holder in self.objects else None
        return None

    def members(self, *values: ast.AST) -> set[str]:
        """The members of `self` that the values come from."""
        return {name for node in self.behind(*values) if (name := self.member(node))}

    def names(self, *values: ast.AST) -> set[str]:
        return {node.id for node in self.behind(*values) if isinstance(node, ast.Name)}

    @cached_property
    def reads(self) -> set[str]:
        """The members of `self` that are read anywhere."""
        loaded = (node for node in self.nodes if not isinstance(getattr(node, "ctx", None), ast.Store))
        return {name for node in loaded if (name := self.member(node))}

    @cached_property
    def set_attributes(self) -> set[str]:
        """The attributes that are assigned to, or into, on any object."""
        targets = (node for target, _ in self.assignments for node in ast.walk(target))
        return {node.attr for node in targets if isinstance(node, ast.Attribute)}

    def stores(self, *owners: str) -> Iterator[tuple[str, ast.expr]]:
        """Each attribute that is set on one of these local names, with its value."""
        for target, value in self.assignments:
            if isinstance(target, ast.Attribute) and isinstance(target.value, ast.Name) and target.value.id in owners:
                yield target.attr, value
        for node in self.calls:
            match node:
                case ast.Call(
                    func=ast.Name(id="setattr") | ast.Attribute(attr="__setattr__"),
                    args=[ast.Name(id=owner), ast.Constant(value=str(name)), value],
                ) if owner in owners:
                    yield name, value
                case ast.Call(
                    func=ast.Attribute(value=ast.Name(id=owner), attr=method),
                    args=[ast.Constant(value=str(name)), value, *_],
                ) if owner in owners and method.startswith("register_"):
                    yield name, value

    def conditions(self, node: ast.AST) -> Iterator[ast.expr]:
        """The tests that decide whether the node runs: those around it, and earlier ones that leave the block."""
        while parent := self.parents.get(node):
            if isinstance(parent, ast.If | ast.IfExp | ast.While):
                yield parent.test
            elif isinstance(parent, ast.Match):
                yield parent.subject
            for block in (getattr(parent, "body", None), getattr(parent, "orelse", None)):
                for earlier in block[: block.index(node)] if isinstance(block, list) and node in block else []:
                    leaves = isinstance(earlier, ast.If) and isinstance(
                        earlier.body[-1], ast.Return | ast.Raise | ast.Continue
                    )
                    if leaves or isinstance(earlier, ast.Assert):
                        yield earlier.test
            node = parent

    def is_none(self, value: ast.expr) -> bool:
        """Whether the value is None, or a local name that is never anything else."""
        local = isinstance(value, ast.Name) and value.id not in self.parameters and self.bindings.get(value.id)
        return all(map(is_none, local or [value]))


def _holder(value: ast.expr) -> str:
    """`parts` for `parts` and for `parts[0]`."""
    return getattr(value.value if isinstance(value, ast.Subscript) else value, "id", "")


def _paired(target: ast.expr, value: ast.expr) -> Iterator[tuple[ast.expr, ast.expr]]:
    if not isinstance(target, ast.Tuple | ast.List):
        yield target, value
        return
    parts = value.elts if isinstance(value, ast.Tuple) and len(value.elts) == len(target.elts) else None
    for index, inner in enumerate(target.elts):
        yield from _paired(inner, parts[index] if parts else value)
