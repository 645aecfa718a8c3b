"""A class as its constructor sees it: the parameters, where each is stored, and which are only caches."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from weakref import WeakKeyDictionary

from reviewbot.analysis.public.names import is_listed
from reviewbot.analysis.state.flow import Flow
from reviewbot.source.project import Project
from reviewbot.source.python import CONSTRUCTORS, Definition
from reviewbot.text.syntax import dotted, is_none, named_parameters, names_in

_MOST_ANCESTORS = 30
_FLOWS: WeakKeyDictionary[Definition, Flow] = WeakKeyDictionary()
"""All the subclasses of a class share these, for as long as its file stays parsed."""


@dataclass(frozen=True)
class Field:
    """A constructor parameter."""

    name: str
    path: str
    line: int
    default: ast.expr | None
    positional: bool = True
    attributes: frozenset[str] = frozenset()
    """Where it is stored; empty if it is not."""
    derived_from: frozenset[str] = frozenset()
    """The parameters, starred ones too, from which the constructor works it out when it is not given."""
    set_by: str = ""
    """For an attribute that is no parameter: the method that sets it."""


class Class:
    def __init__(self, project: Project, path: str, definition: Definition, heir: Class | None = None) -> None:
        assert isinstance(definition.node, ast.ClassDef)
        self.project = project
        self.path = path
        self.definition = definition
        self.node = definition.node
        self._family: dict[tuple[str, int], Class] = heir._family if heir else {}
        """One object for each class that the first one reaches, by however many ways."""
        self._family[path, definition.line] = self
        self._module = project.python(path)
        self._behind: dict[str, frozenset[str]] = {}

    @cached_property
    def base_names(self) -> list[str]:
        plain = (base.value if isinstance(base, ast.Subscript) else base for base in self.node.bases)
        return [name for base in plain if (name := dotted(base))]

    @cached_property
    def _named_bases(self) -> list[Class]:
        found = []
        for name in self.base_names:
            path, definition = self.project.resolve(self.path, name) or ("", None)
            if definition and definition.kind == "class":
                if known := self._family.get((path, definition.line)):
                    found.append(known)
                elif len(self._family) <= _MOST_ANCESTORS:
                    found.append(Class(self.project, path, definition, self))
        return found

    @cached_property
    def _order(self) -> list[Class]:
        """The whole family of the first class, each before its own bases."""
        reached = [self]
        for cls in reached:  # Nearest first, as those are the ones to keep.
            reached += [base for base in dict.fromkeys(cls._named_bases) if base not in reached]
        order: list[Class] = []

        def add(cls: Class) -> None:
            reached.remove(cls)
            for base in reversed(cls._named_bases):
                if base in reached:
                    add(base)
            order.insert(0, cls)

        add(self)
        return order

    @cached_property
    def bases(self) -> list[Class]:
        """Those that the project defines. A name that leads back to the class means something else."""
        order = next(iter(self._family.values()))._order
        return [base for base in self._named_bases if order.index(base) > order.index(self)]

    @cached_property
    def lineage(self) -> list[Class]:
        """The class and its ancestors, each before its own bases."""
        every = [self, *(ancestor for base in self.bases for ancestor in base.lineage)]
        return list(dict.fromkeys(reversed(every)))[::-1]

    @property
    def has_foreign_base(self) -> bool:
        return any(len({*cls.base_names} - {"object", "Generic"}) > len(cls.bases) for cls in self.lineage)

    def inherits(self, method: str) -> bool:
        return any(method in ancestor.own_methods for ancestor in self.lineage[1:])

    @cached_property
    def own_methods(self) -> dict[str, Definition]:
        """Of a property, the getter."""
        return {
            member.name: member
            for member in self._module.members(self.definition)
            if member.kind == "method" and not any(name.endswith((".setter", ".deleter")) for name in member.decorators)
        }

    @cached_property
    def methods(self) -> dict[str, tuple[Class, Definition]]:
        """Inherited ones too, each with the class that defines it."""
        return {name: (cls, method) for cls in reversed(self.lineage) for name, method in cls.own_methods.items()}

    def flow(self, method: Definition) -> Flow:
        if method not in _FLOWS:
            _FLOWS[method] = Flow(method.function)
        return _FLOWS[method]

    def source(self, method: Definition) -> str:
        return self._module.source(method)

    def _methods_naming(self, field: Field) -> Iterator[tuple[str, Definition, Flow]]:
        """A search of the text spares most methods a walk of their tree."""
        signs = [before + name for name in field.attributes for before in (".", '"', "'", "def ")]
        for name, (owner, method) in self.methods.items():
            source = owner.source(method)
            if any(sign in source for sign in signs):
                yield name, method, owner.flow(method)

    @cached_property
    def is_record(self) -> bool:
        """Whether its constructor is written for it from its annotations."""
        decorated = (name.rpartition(".")[2] for name in self.definition.decorators)
        return any(is_listed(self.project, "record-decorators", name) for name in decorated) or any(
            name.endswith("NamedTuple") for name in self.base_names
        )

    @cached_property
    def fields(self) -> dict[str, Field]:
        """In the constructor's order."""
        if "__init__" in self.own_methods:
            fields = self._parameters(self.own_methods["__init__"])
        elif any(dotted(t) == "__init__" for part in self.node.body for t in getattr(part, "targets", [])):
            return {}
        elif self.is_record:
            inherited = {n: f for base in reversed(self.bases) if base.is_record for n, f in base.fields.items()}
            fields = inherited | {field.name: field for field in self._annotated()}
        elif "__new__" in self.own_methods:
            fields = self._parameters(self.own_methods["__new__"])
        else:
            return next((base.fields for base in self.bases if base.fields), {})
        return {name: replace(field, derived_from=self._sources(field, fields)) for name, field in fields.items()}

    @cached_property
    def state(self) -> dict[str, Field]:
        """The fields that a copy has to keep."""
        return {
            name: field
            for name, field in self.fields.items()
            if field.attributes
            and not is_listed(self.project, "stateless-parameters", name)
            and not self._is_cache(field)
            and not self._is_deprecated(field)
            and not self._is_identity(field)
        }

    def fields_behind(self, member: str) -> frozenset[str]:
        """The fields that an attribute holds, or that a method reads."""
        if member not in self._behind:
            self._behind[member] = frozenset()  # Methods may call each other.
            found = {name for name, field in self.fields.items() if member in field.attributes}
            if not found and member.strip("_") in self.fields:
                found = {member.strip("_")}
            if not found and member in self.methods:
                owner, method = self.methods[member]
                found = {name for read in sorted(owner.flow(method).reads) for name in self.fields_behind(read)}
            self._behind[member] = frozenset(found)
        return self._behind[member]

    def may_set(self, method: str, field: Field) -> bool:
        """Whether a method, or one that it calls, sets the field on some object, or sets attributes by name."""
        owner, definition = self.methods[method]
        for name in [method, *owner.flow(definition).reads & self.methods.keys()]:
            flow = self.methods[name][0].flow(self.methods[name][1])
            by_name = any(dotted(node).endswith(("setattr", "__setattr__", "__dict__")) for node in flow.nodes)
            if by_name or flow.set_attributes & {*field.attributes, field.name}:
                return True
        return False

    def readers(self, field: Field) -> list[str]:
        """The short public methods that give a result from the field and change nothing, the shortest first."""
        found = []
        for name, _, flow in self._methods_naming(field):
            if name[0] != "_" and flow.reads & field.attributes and flow.results and len(flow.nodes) < 90:
                found += [] if any(flow.stores(flow.receiver)) else [(len(flow.nodes), name)]
        return [name for _, name in sorted(found)]

    def fills(self, call: ast.Call, starred: str) -> bool:
        """Whether a constructor call may pass anything to the constructor's `*starred` or `**starred`."""
        owner, constructor = self.methods.get("__init__") or (None, None)
        given = owner.flow(constructor).function.args if owner and constructor else None
        if given and given.kwarg and given.kwarg.arg == starred:
            return any(keyword.arg not in self.fields for keyword in call.keywords)
        return len(call.args) > len(self.bind(call)) - sum(bool(keyword.arg) for keyword in call.keywords)

    def bind(self, call: ast.Call, skipped: int = 0) -> dict[str, ast.expr]:
        """The arguments of a constructor call by parameter, up to the first starred one."""
        slots = [name for name, field in self.fields.items() if field.positional]
        given = {}
        for name, argument in zip(slots, call.args[skipped:], strict=False):
            if isinstance(argument, ast.Starred):
                break
            given[name] = argument
        return given | {keyword.arg: keyword.value for keyword in call.keywords if keyword.arg}

    def _annotated(self) -> Iterator[Field]:
        positional = not any(_flag(decorator, "kw_only") for decorator in self.node.decorator_list)
        for statement in self.node.body:
            if not (isinstance(statement, ast.AnnAssign) and isinstance(statement.target, ast.Name)):
                continue
            name, kind, value = statement.target.id, ast.unparse(statement.annotation), statement.value
            if "KW_ONLY" in kind:
                positional = False
            elif "ClassVar" not in kind and _flag(value, "init") is not False:
                default = value
                if isinstance(value, ast.Call) and dotted(value.func).endswith("field"):
                    defaults = ("default", "default_factory", "factory")
                    default = next((keyword.value for keyword in value.keywords if keyword.arg in defaults), None)
                stored = frozenset([] if "InitVar" in kind else [name])
                by_position = positional and not _flag(value, "kw_only")
                yield Field(name, self.path, statement.lineno, default, by_position, stored)

    def _parameters(self, constructor: Definition) -> dict[str, Field]:
        flow = self.flow(constructor)
        given = flow.function.args
        stored: dict[str, set[str]] = {name: set() for name in flow.parameters}
        owners = flow.names(*flow.results) if constructor.name == "__new__" else {flow.receiver}
        for attribute, value in flow.stores(*owners):
            if name := _stored_parameter(flow, attribute, value):
                stored[name].add(attribute)
        inherited: dict[str, Field] = {}
        sources: dict[str, frozenset[str]] = {}
        for base, call, skipped in self._base_constructor_calls(flow):
            passed = base.bind(call, skipped)
            for key, value in passed.items():
                if key in base.fields and (name := _stored_parameter(flow, key, value)):
                    stored[name] |= base.fields[key].attributes
                    behind = [passed[source] for source in base.fields[key].derived_from if source in passed]
                    sources[name] = frozenset(flow.names(*behind) & stored.keys())
            if given.kwarg and any(k.arg is None and dotted(k.value) == given.kwarg.arg for k in call.keywords):
                spread = any(isinstance(argument, ast.Starred) for argument in call.args)
                rest = (field for key, field in base.fields.items() if key not in passed and key not in stored)
                inherited |= {field.name: replace(field, positional=field.positional and spread) for field in rest}
        own = {
            arg.arg: Field(
                arg.arg, self.path, arg.lineno, default, arg not in given.kwonlyargs, frozenset(stored[arg.arg])
            )
            for arg, default in named_parameters(flow.function).items()
            if arg.arg in stored
        }
        return {name: replace(f, derived_from=sources.get(name, frozenset())) for name, f in own.items()} | inherited

    def _base_constructor_calls(self, flow: Flow) -> Iterator[tuple[Class, ast.Call, int]]:
        """Each with the number of leading arguments that are not the constructor's own."""
        for node in flow.nodes:
            match node:
                case ast.Call(func=ast.Attribute(attr="__init__", value=ast.Call(func=ast.Name(id="super")))):
                    yield from [(base, node, 0) for base in self.bases if base.fields][:1]
                case ast.Call(func=ast.Attribute(attr="__init__", value=owner)):
                    name = dotted(owner).rpartition(".")[2]
                    yield from ((base, node, 1) for base in self.lineage[1:] if base.node.name == name)

    def _sources(self, field: Field, fields: dict[str, Field]) -> frozenset[str]:
        found = set(field.derived_from)
        for flow in (self.flow(self.own_methods[name]) for name in CONSTRUCTORS if name in self.own_methods):
            values = [value for attribute, value in flow.stores(flow.receiver) if attribute in field.attributes]
            rebound = flow.bindings.get(field.name, [])
            if is_none(field.default):
                values += rebound
            else:  # As in `device = matrix.device`.
                values = [value for value in rebound if getattr(value, "attr", "") == field.name]
            found |= flow.names(*values) & {*flow.parameters}
            found |= {member.strip("_") for member in flow.members(*values)} & fields.keys()
        return frozenset(found - {field.name})

    def _is_identity(self, field: Field) -> bool:
        """Whether the constructor makes up a unique value when none is given, so that a copy should get its own."""
        constructors = (self.methods[name] for name in CONSTRUCTORS if name in self.methods)
        for flow in (owner.flow(method) for owner, method in constructors if "uuid" in owner.source(method)):
            values = [value for attribute, value in flow.stores(flow.receiver) if attribute in field.attributes]
            if any("uuid" in name for name in flow.names(*values) - {field.name}):
                return True
        return "uuid" in ast.unparse(field.default) if field.default else False

    def _is_deprecated(self, field: Field) -> bool:
        owner, constructor = self.methods.get("__init__") or (None, None)
        if not (owner and constructor and "deprecat" in owner.source(constructor).lower()):
            return False
        guarded = (node for node in owner.flow(constructor).nodes if isinstance(node, ast.If))
        return any(
            field.name in map(dotted, ast.walk(node.test)) and "deprecat" in ast.unparse(node.body[0]).lower()
            for node in guarded
        )

    def _is_cache(self, field: Field) -> bool:
        """Whether a method fills it in on demand."""
        if not is_none(field.default):
            return False
        for name, method, flow in self._methods_naming(field):
            if name in field.attributes and any("lazy" in d or "cached" in d for d in method.decorators):
                return True
            if name in CONSTRUCTORS or not flow.reads & field.attributes:
                continue
            for attribute, value in flow.stores(flow.receiver):
                if attribute not in field.attributes or flow.is_none(value):
                    continue
                if any(attribute in flow.members(loop.iter) for loop in getattr(value, "generators", ())):
                    continue  # It filters or maps what is there already.
                from_others = flow.members(value) - field.attributes
                returned = set(flow.behind(*flow.results))
                local = isinstance(value, ast.Name) and value.id in map(dotted, flow.results)
                gives_value = local or value in returned or attribute in map(flow.member, returned)
                if (from_others or not flow.names(value) & {*flow.parameters, flow.receiver}) and (
                    gives_value or any(attribute in flow.members(test) for test in flow.conditions(value))
                ):
                    return True
        return False


def _stored_parameter(flow: Flow, attribute: str, value: ast.expr) -> str | None:
    """The parameter that an attribute stands for: the one of its name, or the only one that it is made from."""
    direct = names_in(value) & {*flow.parameters}
    used = direct or flow.names(value) & {*flow.parameters}
    if attribute.strip("_") in used:
        return attribute.strip("_")
    return used.pop() if len(used) == 1 and attribute.strip("_") not in flow.parameters else None


def _flag(call: ast.expr | None, name: str) -> object:
    keywords = call.keywords if isinstance(call, ast.Call) else []
    return next((k.value.value for k in keywords if k.arg == name and isinstance(k.value, ast.Constant)), None)
