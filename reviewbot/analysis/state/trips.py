"""The round trips that a class defines for itself: pickle, copy, deepcopy and pytree."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import dataclass

from reviewbot.analysis.state.classes import Class, Field
from reviewbot.analysis.state.rebuilds import gives_up, rebuilds_of
from reviewbot.source.python import Definition, PythonModule, flattened
from reviewbot.text.syntax import dotted

_PICKLING = ("__reduce_ex__", "__reduce__", "__getstate__")
HOOKS = (*_PICKLING, "__setstate__", "__deepcopy__", "__copy__")
REGISTRATION = "register_pytree_"


@dataclass(frozen=True)
class Trip:
    kind: str
    """`pickle`, `deepcopy`, `copy` or `pytree`."""
    path: str
    hook: Definition
    """The code that takes the object apart."""
    fields: tuple[Field, ...]
    tree_module: str = ""
    """For `pytree`: the module that has `tree_map`."""
    like_pickle: bool = False
    """The class also has its own way to pickle, and the two should agree on attributes that users add."""


def trips_of(cls: Class, *, inherited: bool) -> Iterator[Trip]:
    own = {name: (cls, method) for name, method in cls.own_methods.items()}
    methods = cls.methods if inherited else own
    pickling = next((methods[name] for name in _PICKLING if name in methods), None)
    # Alone, `__setstate__` is given the instance's dictionary. One that expects something else serves other pickles.
    if not pickling and (setter := cls.own_methods.get("__setstate__")):
        source = cls.source(setter)
        pickling = (cls, setter) if any(sign in source for sign in ("[", "__dict__", "super(", "setattr")) else None
    if pickling:
        yield Trip("pickle", pickling[0].path, pickling[1], _expected(cls, *pickling))
    for kind in ("deepcopy", "copy"):
        if hook := methods.get(f"__{kind}__"):
            # A hook that calls the constructor is judged as any other copy method is.
            rebuilds = (r for r in rebuilds_of(cls, inherited=inherited) if r.method is hook[1] and not r.hidden)
            fields = () if any(rebuilds) else _expected(cls, *hook)
            both = kind == "deepcopy" and hook[0] is cls and any(name in own for name in _PICKLING)
            yield Trip(kind, hook[0].path, hook[1], fields, like_pickle=both)
    # The copy of a parameter is built from its data alone.
    builder = own.get("__new__")
    if builder and "__deepcopy__" not in methods and any(name.endswith("Parameter") for name in cls.base_names):
        yield Trip("deepcopy", cls.path, builder[1], tuple(cls.state.values()))
    if found := registrations(cls.project.python(cls.path)).get(cls.definition.qualname):
        module, flatten = found
        kept = (field for name, field in cls.state.items() if not gives_up(cls, cls.path, flatten, name))
        yield Trip("pytree", cls.path, flatten, tuple(kept), module)


def registrations(module: PythonModule) -> dict[str, tuple[str, Definition]]:
    """For each class that the file registers as a pytree node: the registry's module and the flattening code."""
    found = {}
    for registrar, name, flatten in _registering(module) if REGISTRATION in module.file.text else ():
        owner, _, function = module.absolute(registrar).rpartition(".")
        registers = function.lstrip("_").startswith((f"{REGISTRATION}node", f"{REGISTRATION}with_keys"))
        if registers and (definition := module.find(flatten) or module.find(name)):
            found[name] = (owner, definition)
    return found


def _registering(module: PythonModule) -> Iterator[tuple[str, str, str]]:
    for statement in flattened(module.tree.body):
        match statement:
            case ast.Expr(value=ast.Call(func=registrar, args=[ast.Name(id=name), *rest], keywords=keywords)):
                flatten = [*rest, *(keyword.value for keyword in keywords if keyword.arg == "flatten_fn")]
                yield dotted(registrar), name, (dotted(flatten[0]) if flatten else None) or name
            case ast.ClassDef(name=name, decorator_list=decorators):
                for decorator in decorators:
                    yield dotted(getattr(decorator, "func", decorator)) or "", name, f"{name}.tree_flatten"


def _expected(cls: Class, owner: Class, hook: Definition) -> tuple[Field, ...]:
    """The fields that the hook should keep. One that it names without reading it is dropped on purpose."""
    if owner is not cls:
        return tuple(field for name, field in cls.state.items() if name not in owner.fields)
    flow = owner.flow(hook)
    named = {node.value for node in flow.nodes if isinstance(node, ast.Constant)}
    for each in (flow, *(owner.flow(method) for name, method in owner.own_methods.items() if name == "__setstate__")):
        given = {*each.parameters}
        named |= {name for name, value in each.stores(each.receiver) if not each.names(value) & given}
    named |= {target.attr for target, value in flow.assignments if flow.is_none(value) and hasattr(target, "attr")}
    return tuple(
        field
        for name, field in cls.state.items()
        if not field.attributes & (named - flow.reads) and not gives_up(cls, owner.path, hook, name)
    )
