"""How a live callable can be called: its forms, from its signature, its docstring or torch's op schemas."""

from __future__ import annotations

import contextlib
import enum
import inspect
import re
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from reviewbot.protocol.reasons.calling import Calling
from reviewbot.protocol.request import Target
from reviewbot.text.sections import Sections, parse_sections
from reviewbot.text.signatures import Parameter, signature_lines
from reviewbot.worker.inputs import props
from reviewbot.worker.inputs.configs import config_class_beside, toy_sizes
from reviewbot.worker.inputs.hints import Hint, constrained, hint_for, mentions
from reviewbot.worker.inputs.live import parameters_of
from reviewbot.worker.inputs.namespace import Namespace
from reviewbot.worker.inputs.typed import TypedValues
from reviewbot.worker.libraries import LIBRARIES, is_module_class, is_optimizer_class, library_of_class
from reviewbot.worker.session import CannotDecide, Session

Form = tuple[Parameter, ...]
RECEIVER = "self"
_MOST_FORMS = 6
_TELLING_NAMES = ("function-parameters", "model-parameters", "optimizer-parameters")
_CONTAINER = re.compile(
    r"(?i)(?:optional\[)?(?:\w+\.)*(?:list|dict|set|tuple|sequence|iterable|mapping)\[[^|]*\](?: \| None)?"
)
_NESTED = re.compile(r"(?i)(?:dict|mapping|set)\[|(?:list|tuple|sequence|iterable)\[(?!int\b|[\w.]*(?:tensor|array))")


def is_private(name: str) -> bool:
    return name.startswith("_") and not name.endswith("__")


def is_hidden(value: object) -> bool:
    """Whether a class or function has a private name or module, and no public module of its package exports it."""
    name, (top, *inner) = getattr(value, "__name__", ""), str(getattr(value, "__module__", "")).split(".")
    if not any(map(is_private, inner)):
        return is_private(name)
    public = (vars(m) for n, m in list(sys.modules.items()) if m and n.partition(".")[0] == top and "._" not in n)
    return not any(
        each.get(name) is value and name in each.get("__all__", each if "__path__" in each else ()) for each in public
    )


@dataclass(frozen=True)
class Api:
    value: Any
    name: str
    doc: str
    owner: type | None = None
    """The class of an instance method or property, whose forms then have a parameter called `self`."""

    @classmethod
    def of(cls, value: Any, name: str, holder: Any = None, doc: str = "") -> Api:
        """`holder` is what the value is an attribute of."""
        static = inspect.getattr_static(holder, name, None) if inspect.isclass(holder) else None
        unbound = (
            static is not None and not inspect.isclass(value) and not isinstance(static, staticmethod | classmethod)
        )
        own = getattr(value, "__doc__", None)
        return cls(
            value, name, doc or (inspect.cleandoc(own) if isinstance(own, str) else ""), holder if unbound else None
        )

    @classmethod
    def load(cls, session: Session, target: Target) -> tuple[Api, Namespace]:
        """The reviewed callable or property, with the names around it."""
        value, namespace = session.load(target), Namespace(session, target)
        api = cls.of(value, target.symbol.rpartition(".")[2], namespace.holder(), target.doc)
        if not (callable(value) or api.owner):
            raise CannotDecide(Calling.NOT_CALLABLE())
        session.require_unaltered(target, [api.name])
        return api, namespace

    def spelt(self, namespace: Namespace) -> str:
        """Source for the reviewed callable. An instance method has none: it is reached through its receiver."""
        return "" if self.owner else namespace.spell_target(self.value, self.name)

    @property
    def is_property(self) -> bool:
        return self.owner is not None and not callable(self.value)

    @cached_property
    def sections(self) -> Sections:
        initialiser = inspect.getdoc(self.value.__init__) if inspect.isclass(self.value) else None
        return parse_sections(f"{self.doc}\n\n{initialiser or ''}")

    def instance_call(self) -> Api | None:
        """For a class whose instances are called, such as a module: that call."""
        name = "forward" if hasattr(self.value, "forward") else "__call__"
        method = getattr(self.value, name, None) if inspect.isclass(self.value) else None
        if not inspect.isfunction(method):
            return None
        update = getattr(self.value, "update", None)
        if inspect.isfunction(update) and list(inspect.signature(method).parameters) == ["self", "args", "kwargs"]:
            method = update  # A metric passes its arguments on.
        return Api(method, "__call__", f"{inspect.getdoc(method) or ''}\n\n{self.doc}", self.value)

    @cached_property
    def forms(self) -> list[Form]:
        """Those that the documentation names come first."""
        if self.is_property:
            return [(Parameter(RECEIVER),)]
        inspected = self._inspected()
        if inspected is not None and any(not parameter.stars and parameter.name != RECEIVER for parameter in inspected):
            return [inspected]
        if not self.owner and (successor := _forwarded_to(self.value)):
            return Api.of(successor, self.name).forms
        receiver = (Parameter(RECEIVER),) if self.owner else ()
        documented = [(*receiver, *line.parameters) for line in signature_lines(self.doc, self.name)]
        schemas = list(self._schemas())
        forms = [_typed(form, schemas) for form in documented] + schemas
        distinct = {tuple((p.annotation, p.default is None) for p in form): form for form in reversed(forms)}
        fallback = [inspected] if inspected is not None else [(*receiver, Parameter("x")), receiver]
        if inspected and any(p.stars == 2 for p in inspected) and self.sections.parameters:
            fallback = [(*receiver, *self._from_entries())]
        return [form for form in forms if form in distinct.values()][:_MOST_FORMS] or fallback

    @property
    def has_exact_signature(self) -> bool:
        return self.forms == [self._inspected()] and not any(parameter.stars == 2 for parameter in self.forms[0])

    def hint(self, parameter: Parameter, namespace: Namespace, depth: int = 0) -> Hint:
        """A required parameter whose type the words do not convey also gets guesses from its live annotation."""
        if is_optimizer_class(self.value) and parameter.name == "params":
            return Hint(choices=(f"{namespace.helper(props.small_weights)}()",))
        hint, live = self._worded_hint(parameter, namespace, depth), (self._live or {}).get(parameter.name)
        is_declared = parameter.annotation or any(namespace.is_listed(each, parameter.name) for each in _TELLING_NAMES)
        is_unread = not (hint.kinds or hint.choices) or _NESTED.search(parameter.annotation)
        if not (live and is_declared and is_unread) or parameter.default is not None:
            return hint
        libraries = namespace.libraries_for(self.value)
        typed = tuple(TypedValues(namespace, libraries[0]).of(live, self.value)) if libraries else ()
        return replace(hint, guesses=("typed", *hint.guesses), typed=typed) if typed else hint

    def _worded_hint(self, parameter: Parameter, namespace: Namespace, depth: int) -> Hint:
        knowledge: Mapping[str, Any] = namespace.knowledge
        if parameter.name == RECEIVER and self.owner:
            array = library_of_class(self.owner)
            return Hint(("array",)) if array else _instance_hint(self.owner, namespace, depth)
        entry = self.sections.parameter(parameter.name)
        kind_text, description = (entry.type, entry.description) if entry else ("", "")
        hint = hint_for(parameter, kind_text, description, knowledge)
        if inspect.isclass(self.value) and parameter.default is None and hint.kinds[:1] == ("dim",):
            hint = replace(hint, kinds=("size",), guesses=("dim",))  # A layer's required `dim` is its width.
        wanted = self._class_of(parameter, kind_text)
        if wanted and _CONTAINER.fullmatch(parameter.annotation):
            return Hint(default=parameter.default)  # The class is that of its items.
        if wanted and issubclass(wanted, enum.Enum):
            return Hint(
                choices=tuple(f"{namespace.spell(wanted)}.{name}" for name in wanted.__members__), is_declared=True
            )
        if wanted and depth < 2 and (inner := _instance_hint(wanted, namespace, depth + 1)).callee:
            return replace(inner, default=None if inner.is_toy else parameter.default)
        required = [p.name for p in self.forms[0] if p.name != RECEIVER]
        return constrained(hint, mentions(self.doc, parameter.name, main_input=required[:1] == [parameter.name]))

    def _class_of(self, parameter: Parameter, kind_text: str) -> type | None:
        """The project's own class that the parameter's type names."""
        if parameter.name == "config" and not parameter.annotation and is_module_class(self.value):
            return config_class_beside(self.value)
        module = sys.modules.get(getattr(self.value, "__module__", None) or "")
        for word in re.findall(r"\b[A-Z]\w+", parameter.annotation or kind_text):
            found = self.owner if word == "Self" else vars(module).get(word) if module else None
            if (
                inspect.isclass(found)
                and module
                and found.__module__.partition(".")[0] == module.__name__.partition(".")[0]
            ):
                native = found.__module__ in LIBRARIES and not inspect.isfunction(found.__init__)
                return None if native or inspect.isabstract(found) else found
        return None

    @cached_property
    def _live(self) -> dict[str, inspect.Parameter] | None:
        return parameters_of(self.value)

    def _inspected(self) -> Form | None:
        if self._live is None:
            return None
        parameters = [
            Parameter(
                parameter.name,
                None if parameter.default is parameter.empty else _default_source(parameter.default),
                "" if parameter.annotation is parameter.empty else _annotation_text(parameter.annotation),
                parameter.kind == parameter.KEYWORD_ONLY,
                parameter.kind == parameter.POSITIONAL_ONLY,
                {parameter.VAR_POSITIONAL.value: 1, parameter.VAR_KEYWORD.value: 2}.get(parameter.kind.value, 0),
            )
            for parameter in self._live.values()
        ]
        if self.owner:
            parameters[: bool(parameters) and not parameters[0].stars] = [Parameter(RECEIVER)]
        return tuple(parameters)

    def _from_entries(self) -> Iterator[Parameter]:
        """For a signature that hides behind `*args, **kwargs`."""
        for entry in self.sections.parameters:
            optional = re.search(r"(?i)optional|default", f"{entry.type} {entry.description}")
            yield Parameter(entry.name, "<default>" if optional else None)

    def _schemas(self) -> Iterator[Form]:
        torch = sys.modules.get("torch")
        home = getattr(self.value, "__module__", None) or getattr(self.owner, "__module__", "")
        if torch is None or inspect.isfunction(self.value) or not home.startswith("torch"):
            return
        for schema in torch._C._jit_get_schemas_for_operator(f"aten::{getattr(self.value, '__name__', self.name)}"):
            text, arguments = str(schema), schema.arguments
            unusable = re.search(r"Dimname|str\[\] dim|Storage|\(t |t\[\]|Dict", text) or any(
                a.is_out for a in arguments
            )
            receives = any(a.name == RECEIVER and str(a.type) == "Tensor" for a in arguments)
            if (
                not unusable
                and ("Tensor" in text.partition("->")[0] or "layout" in text)
                and (receives or not self.owner)
            ):
                yield tuple(self._from_schema(argument) for argument in arguments)

    def _from_schema(self, argument: Any) -> Parameter:
        name = "input" if argument.name == RECEIVER and not self.owner else argument.name
        default = _default_source(argument.default_value) if argument.has_default_value() else None
        return Parameter(name, default, "dtype" if name.endswith("dtype") else str(argument.type), argument.kwarg_only)


def _forwarded_to(function: Any) -> Any:
    """The function to which it hands all its arguments, as an old name does."""
    with contextlib.suppress(OSError, TypeError):
        inner = inspect.unwrap(function)
        found = re.search(r"\breturn (\w+)\(\*\w+, \*\*\w+\)", inspect.getsource(inner))
        successor = getattr(inner, "__globals__", {}).get(found[1]) if found else None
        if successor and any(p.kind is p.POSITIONAL_OR_KEYWORD for p in (parameters_of(successor) or {}).values()):
            return successor
    return None


def _instance_hint(cls: type, namespace: Namespace, depth: int) -> Hint:
    constructor = Api.of(cls, cls.__name__)
    required = [parameter for parameter in constructor.forms[0] if parameter.default is None and not parameter.stars]
    fields = tuple((parameter, constructor.hint(parameter, namespace, depth + 1)) for parameter in required)
    toys = toy_sizes(constructor.forms[0]).items()
    fields += tuple((Parameter(name, keyword_only=True), Hint(choices=(str(size),))) for name, size in toys)
    return Hint(("object",), callee=namespace.spell(cls), fields=fields, is_toy=bool(toys))


def _typed(form: Form, schemas: list[Form]) -> Form:
    """A documented form, with the types of the schema that has most of its names."""
    names = {parameter.name for parameter in form}
    best = max(schemas, key=lambda schema: (len(names & {p.name for p in schema}), -len(schema)), default=())
    by_name = {parameter.name: parameter.annotation for parameter in best}
    by_place = [p.annotation for p in best if not p.keyword_only and p.name not in names]
    return tuple(
        replace(
            p,
            annotation=p.annotation
            or by_name.get(p.name)
            or (by_place.pop(0) if by_place and not p.keyword_only else ""),
        )
        for p in form
    )


def _default_source(value: object) -> str:
    plain = value is None or type(value) in (bool, int, float, str, tuple, list)
    return repr(value) if plain else "<default>"


def _annotation_text(annotation: object) -> str:
    return annotation if isinstance(annotation, str) else inspect.formatannotation(annotation).replace("typing.", "")
