"""The calls with which a method builds its own class again, and what each does with each field."""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile

from reviewbot.analysis.public.names import is_listed
from reviewbot.analysis.state.classes import Class, Field
from reviewbot.analysis.state.flow import Flow
from reviewbot.analysis.state.spreads import spread_words
from reviewbot.source.concrete import Comment
from reviewbot.source.project import Project
from reviewbot.source.python import CONSTRUCTORS, Definition
from reviewbot.text.hedges import hedges
from reviewbot.text.syntax import dotted, passed_in

_PRAGMA = re.compile(r"(?:type:|noqa|pyre|pylint|pyright|ty:|fmt:|pragma|reviewbot:|expect\b|TODO|FIXME)")
_OWN_TYPE = re.compile(r"(?m)cls\(|type\([\w\[\]-]+\) *(?:[(#]|$)|__class__ *(?:[(#]|$)")
_GIVING_UP = hedges("negation", "waiver")


@dataclass(frozen=True, eq=False)
class Rebuild:
    cls: Class
    owner: Class
    """The class that defines the method: `cls`, or an ancestor."""
    method: Definition
    flow: Flow
    call: ast.Call
    builds_base: bool = False
    """The call names a base class, which knows nothing of the fields that this class adds."""

    @cached_property
    def arguments(self) -> dict[str, ast.expr]:
        given = self.cls.bind(self.call)
        for keyword in self.call.keywords:
            given |= {} if keyword.arg else self._spread(keyword.value) or {}
        return given

    @cached_property
    def hidden(self) -> set[str]:
        """The fields that a `**` argument may carry, though it is not written out."""
        spreads = [k.value for k in self.call.keywords if k.arg is None and self._spread(k.value) is None]
        words = spread_words(self.cls, self.flow, spreads) if spreads else set()
        fields = self.cls.fields.values()
        return {field.name for field in fields if words is None or words & {field.name, *field.attributes}}

    @cached_property
    def is_copy(self) -> bool:
        return is_listed(self.cls.project, "copy-methods", self.method.name)

    @cached_property
    def forwarded(self) -> set[str]:
        """The fields whose argument comes from that same field."""
        return {name for name, value in self.arguments.items() if name in self._fields_in(value)}

    @cached_property
    def is_from_own_fields(self) -> bool:
        """Whether the result is a version of the object, and not another of its kind."""
        given = [name for name, value in self.arguments.items() if not self.flow.is_none(value)]
        if self.is_copy:
            return not (self.call.args or given) or bool(self.flow.objects & self.flow.names(self.call))
        return bool(self.forwarded) and 2 * len(self.forwarded) >= len(given)

    def lacks(self, field: Field) -> bool:
        if field.name in self.arguments:
            return self.flow.is_none(self.arguments[field.name])
        if field.name in self.hidden:
            return False
        if any(isinstance(argument, ast.Starred) for argument in self.call.args):
            # A starred argument can fill any slot before the first one that is given by keyword.
            keywords = {keyword.arg for keyword in self.call.keywords}
            slots = takewhile(lambda each: each.positional and each.name not in keywords, self.cls.fields.values())
            if field in slots:
                return False
        return field.default is not None

    def accounts_for(self, field: Field) -> bool:
        """Whether the method shows that it has the field in mind, though it does not pass it on."""
        passed = [*passed_in(self.call), *self.arguments.values()]
        return (
            f"_{field.name.strip('_')}_" in f"_{self.method.name}_"
            or (field.name in self.flow.parameters and field.name not in self.arguments)
            or field.name in self._fields_in(*passed, *self.flow.conditions(self.call))
            or any(not self._keeps(name) for name in field.derived_from)
            or self._restores(field)
            or self._explains(field)
        )

    def _fields_in(self, *values: ast.AST) -> set[str]:
        return {name for member in self.flow.members(*values) for name in self.cls.fields_behind(member)}

    def _keeps(self, name: str) -> bool:
        """Whether that field's argument has the value that the object has."""
        if name not in self.cls.fields:
            return not self.cls.fills(self.call, name)
        value = self.arguments.get(name)
        while isinstance(value, ast.Call) and isinstance(value.func, ast.Attribute):
            if value.func.attr not in ("copy", "clone", "detach"):
                break
            value = value.func.value
        return value is None or name in self.cls.fields_behind(self.flow.member(value) or "")

    def _restores(self, field: Field) -> bool:
        """Whether the field is set on the result afterwards, or code that could do so is given the result."""
        flow = self.flow
        results = {name for name, values in flow.bindings.items() if self.call in flow.behind(*values)}
        if flow.set_attributes & {*field.attributes, field.name, "__dict__"}:
            return True
        later = (n for n in flow.calls if (n.end_lineno or 0) >= self.call.lineno)
        return any(
            self._may_restore(call, results, field)
            for call in later
            if call is not self.call and any(part is self.call or dotted(part) in results for part in ast.walk(call))
        )

    def _may_restore(self, call: ast.Call, results: set[str], field: Field) -> bool:
        flow = self.flow
        members = flow.members(call)
        if {member.strip("_") for member in members} & {field.name, "dict", "state_dict", "getstate"}:
            return True
        owner, _, name = dotted(call.func).rpartition(".")
        if owner in {flow.receiver, *results} and name in self.cls.methods:
            return bool(members & field.attributes) or self.cls.may_set(name, field)
        return (
            not flow.objects.isdisjoint([owner, *map(dotted, passed_in(call))])
            or field.name in self._fields_in(call)
            or re.search(r"\bsetattr\b|^super\b", ast.unparse(call.func)) is not None
        )

    def _explains(self, field: Field) -> bool:
        """Whether a comment or the docstring gives the field up."""
        if blank := self.arguments.get(field.name):
            for comment in _remarks(self.cls.project, self.owner.path, self.method):
                beside = comment.line == blank.lineno > self.call.lineno
                if beside or (comment.line == blank.lineno - 1 and not comment.trailing):
                    return True
        return gives_up(self.cls, self.owner.path, self.method, field.name)

    def _spread(self, value: ast.expr) -> dict[str, ast.expr] | None:
        """The entries behind `**value`, if they are known."""
        if isinstance(value, ast.Name):
            uses = sum(isinstance(node, ast.Name) and node.id == value.id for node in self.flow.nodes)
            bound = self.flow.bindings.get(value.id, [])
            if uses == 1 and value.id == getattr(self.flow.function.args.kwarg, "arg", None):
                return {}
            if uses != 2 or len(bound) != 1:
                return None
            value = bound[0]
        if isinstance(value, ast.Call) and (helper := self.cls.methods.get(self.flow.member(value.func) or "")):
            results = helper[0].flow(helper[1]).results
            value = results[0] if len(results) == 1 else value
        match value:
            case ast.Dict(keys=keys, values=values) if all(isinstance(key, ast.Constant) for key in keys):
                return {str(getattr(key, "value", "")): item for key, item in zip(keys, values, strict=True)}
            case ast.Call(func=ast.Name(id="dict"), args=[], keywords=keywords) if all(k.arg for k in keywords):
                return {keyword.arg or "": keyword.value for keyword in keywords}
        return None


def gives_up(cls: Class, path: str, method: Definition, name: str) -> bool:
    """Whether one sentence of the method's comments or docstring both names the field and negates."""
    named = re.compile(rf"(?<![a-z]){'[_ ]'.join(map(re.escape, name.strip('_').split('_')))}(?![a-z])", re.IGNORECASE)
    comments = " ".join(comment.text for comment in _remarks(cls.project, path, method))
    sentences = re.split(r"\.\s|\n\n", f"{method.doc.text if method.doc else ''}\n\n{comments}")
    return any(named.search(sentence) and _GIVING_UP.search(sentence) for sentence in sentences)


def _remarks(project: Project, path: str, method: Definition) -> list[Comment]:
    """Its comments, but for those that speak to tools."""
    return [each for each in project.python(path).comments(method.node) if each.text and not _PRAGMA.match(each.text)]


def rebuilds_of(cls: Class, *, inherited: bool) -> Iterator[Rebuild]:
    methods = cls.methods.values() if inherited else [(cls, method) for method in cls.own_methods.values()]
    for owner, method in [*methods, *((cls, function) for function in functions_on(cls))]:
        is_static = method.kind == "function" or bool({"staticmethod", "classmethod"} & {*method.decorators})
        operands = _operands(cls, method) if is_static else []
        if method.name in CONSTRUCTORS or (is_static and not operands):
            continue
        is_copy = is_listed(cls.project, "copy-methods", method.name)
        names = [cls.node.name, *(cls.base_names if is_copy else [])] if owner is cls else []
        if not may_build(owner.source(method), names):
            continue
        flow = Flow(method.function, operands) if operands else owner.flow(method)
        own = [cls.node.name, cls.definition.qualname] * (owner is cls) + ["cls"] * ("classmethod" in method.decorators)
        for call in dict.fromkeys(flow.behind(*flow.results)):
            if isinstance(call, ast.Call):
                is_own = dotted(call.func) in own or _is_own_type(flow, call.func)
                builds_base = not is_own and dotted(call.func) in names and call in flow.results
                if (is_own or builds_base) and not _is_scratch(flow, call):
                    yield Rebuild(cls, owner, method, flow, call, builds_base)


def may_build(source: str, names: Sequence[str]) -> bool:
    """Whether the text calls one of the named classes, or an object's own class, or keeps that in a variable."""
    return any(f"{name}(" in source for name in names) or _OWN_TYPE.search(source) is not None


def functions_on(cls: Class) -> list[Definition]:
    """The functions of the class's file that are named as rebuilding ones, and are declared to take its objects."""
    by_word = cls.project.model(_rebuilding_functions, cls.path, kept=1)
    return [f for f in dict.fromkeys([*by_word.get(cls.node.name, ()), *by_word.get("Self", ())]) if _operands(cls, f)]


def _rebuilding_functions(project: Project, path: str) -> dict[str, list[Definition]]:
    """By the words in their source."""
    module, found = project.python(path), defaultdict(list)
    for function in (d for d in module.definitions if d.kind == "function" and _is_rebuilding(project, d.name)):
        for word in module.words(function):
            found[word].append(function)
    return found


def _is_rebuilding(project: Project, name: str) -> bool:
    return any(is_listed(project, kind, name) for kind in ("copy-methods", "combining-methods", "rearranging-methods"))


def _operands(cls: Class, definition: Definition) -> list[str]:
    """The parameters through which a function without `self` gets the objects that it rebuilds.

    Other static functions are factories, which make what they like.
    """
    if not _is_rebuilding(cls.project, definition.name):
        return []
    given = definition.function.args
    every = [*given.posonlyargs, *given.args, *filter(None, [given.vararg])]["classmethod" in definition.decorators :]
    types = {each.arg: re.findall(r"\w+", ast.unparse(each.annotation)) for each in every if each.annotation}
    declared = [name for name, words in types.items() if cls.node.name in words or "Self" in words]
    return declared or [each.arg for each in every[:1] if definition.kind == "method" and not each.annotation]


def _is_own_type(flow: Flow, callee: ast.expr) -> bool:
    if isinstance(callee, ast.Name) and len(bound := flow.bindings.get(callee.id, [])) == 1:
        callee = bound[0]
    match callee:
        case ast.Call(func=ast.Name(id="type"), args=[value]):
            callee = ast.Attribute(value, "__class__")
    return flow.member(callee) == "__class__"


def _is_scratch(flow: Flow, call: ast.Call) -> bool:
    """Whether the new object only serves to work something else out."""
    parent = flow.parents.get(call)
    uses: list[ast.AST] = [call]
    if isinstance(parent, ast.Assign | ast.AnnAssign):
        names = {dotted(target) for target, value in flow.assignments if value is call}
        loads = (node for node in flow.nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load))
        uses = [node for node in loads if node.id in names] or uses
    operands = ast.Attribute | ast.Subscript | ast.BinOp | ast.Compare
    return all(isinstance(flow.parents.get(use), operands) for use in uses)
