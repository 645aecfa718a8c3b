"""Plans a claim whose right side is code. Its free names become variables, typed by the calls that take them."""

from __future__ import annotations

import ast
import inspect
import re
from collections.abc import Iterator
from dataclasses import replace

from reviewbot.protocol.comparisons import Code
from reviewbot.protocol.reasons.claims import Claiming
from reviewbot.text.claims.model import Equivalence
from reviewbot.text.signatures import Parameter
from reviewbot.text.syntax import dotted
from reviewbot.worker.inputs.api import RECEIVER, Api, Form
from reviewbot.worker.inputs.callee import Callee
from reviewbot.worker.inputs.calls import Inputs, Invocation
from reviewbot.worker.inputs.hints import Hint, constrained, hint_for, literal_or_none, mentions
from reviewbot.worker.inputs.namespace import Namespace
from reviewbot.worker.libraries import Library
from reviewbot.worker.session import CannotDecide
from reviewbot.worker.tasks.equivalence.plan import MissingName, Plan, Render, nearest_names
from reviewbot.worker.tasks.equivalence.resolve import resolve
from reviewbot.worker.tasks.equivalence.snippet import Snippet


def plans_by_code(claim: Equivalence, callee: Callee) -> Iterator[Plan]:
    target, namespace, library = callee.api, callee.namespace, callee.library
    if claim.left and claim.left.is_name:
        raise CannotDecide(Claiming.OTHER_SUBJECT())
    for form in target.forms[:2] if claim.left is None else target.forms[:1]:
        yield _Planner(claim, target, form, namespace, library).plan()


class _Planner:
    def __init__(self, claim: Equivalence, target: Api, form: Form, namespace: Namespace, library: Library) -> None:
        self._claim = claim
        self._target = target
        self._form = form
        self._namespace = namespace
        self._library = library
        self._inputs = Inputs(namespace, library)
        self._forward = target.instance_call()
        self._parameters = {
            p.name: (self._forward, p) for p in (self._forward.forms[0] if self._forward else ()) if self._forward
        }
        self._parameters.pop(RECEIVER, None)
        self._parameters |= {parameter.name: (target, parameter) for parameter in form}
        self._aliases: list[str] = []
        self._doubt = self._omitted = ""
        self._exact = claim.right.marked and (claim.left is None or claim.left.marked)
        self._unknown: MissingName | None = None

    def plan(self) -> Plan:
        claim = self._claim
        written = Snippet(claim.left.code) if claim.left else None
        right = self._named_call(written) if claim.right.is_name and written else Snippet(claim.right.code)
        left = self._written_left(written, right) if written else self._implied_left(right)
        for name in right.free_names:
            if (
                name not in self._inputs.variables
                and name not in self._inputs.built
                and not self._bind(name, right, "right")
            ):
                self._explain(name, right)
        if right.is_notation or (written and written.is_notation):
            self._doubt, self._exact = "it may be notation rather than code", False
        code = right.code([name for name in written.targets if name != "_"] if written else [])
        code = replace(code, body="\n".join(filter(None, [*self._aliases, code.body])))
        examples = [] if written else [(self._target, self._form)]
        return Plan(
            claim, self._inputs, left, lambda _: code, examples, self._doubt, self._exact, self._unknown, self._omitted
        )

    def _named_call(self, written: Snippet) -> Snippet:
        """ "``f(x, 0)`` is equivalent to `g`" leaves g's arguments to the reader: they are the variables."""
        names = [n for n in written.free_names if not written.is_called(n) and list(written.chains(n)) == [n]]
        self._doubt, self._exact = "the arguments of its right side are not given", False
        return Snippet(f"{self._claim.right.code}({', '.join([*names, *self._claim.right.extra])})")

    def _implied_left(self, right: Snippet) -> Render:
        condition, inputs = self._claim.condition, self._inputs
        words = " ".join([*condition.predicates, condition.unread, *condition.inputs])
        named = {*right.free_names, *condition.bindings, *re.findall(r"\w+", words)}
        on_self = {chain.split(".")[1].lstrip("_") for chain in right.chains(RECEIVER) if "." in chain}
        fixed = named | (on_self if self._forward else on_self - self._parameters.keys())
        call = inputs.call_of(self._target, self._target.spelt(self._namespace), self._form, (), fixed)
        others = [name for name in right.free_names if name not in inputs.variables]
        if isinstance(call.callee, Invocation) and any(name == RECEIVER or self._is_attribute(name) for name in others):
            inputs.built[RECEIVER], call = call.callee, replace(call, callee=RECEIVER)
        arrays = [p.name for p in call.form if p.name in inputs.variables and _is_array(inputs.variables[p.name])]
        generic = [name for name in right.free_names if name in self._namespace.knowledge["generic-inputs"]]
        unused = [name for name in arrays if name not in right.free_names]
        if len(unused) > 1 or (unused and not set(generic) - inputs.variables.keys()):
            self._omitted = unused[-1]
        elif not named & {*inputs.variables, *inputs.built, *generic} and (inputs.variables or inputs.built):
            self._doubt = "it names none of the parameters"
        return lambda present: Code(call.source(present))

    def _written_left(self, left: Snippet, right: Snippet) -> Render:
        variables = [name for name in left.free_names if not self._bind(name, left, "left")]
        for name in variables:
            if left.is_called(name) or (name[0].isupper() and name[1:].islower() and name not in self._parameters):
                raise CannotDecide(Claiming.UNRESOLVED(name=name))
        hints = {**self._hints_from_calls(right, variables), **self._hints_from_calls(left, variables)}
        owner = self._target.owner or (self._target.value if self._forward else None)
        for name in variables:
            receives = name == RECEIVER or f"{name}.{self._target.name}" in left.chains(name)
            if owner and receives:
                self._inputs.add_receiver(owner, name, mentioned=right.attributes, taken=variables)
            else:
                hint = hints.get(name) or self._own_hint(name)
                self._inputs.variables[name] = constrained(hint, mentions(self._target.doc, name, main_input=False))
        for name, source in self._claim.condition.bindings.items():
            if name not in variables:
                self._doubt = f"its left side does not pass {name}"
                self._inputs.fix(name, source)
        if self._claim.form == "identity":
            self._limit_identity(left)
        self._inputs.has_modules |= self._forward is not None
        # In `_, s, _ = f(x)` only `s` is claimed.
        kept = [name for name in left.targets if name != "_"]
        code = Code(", ".join(kept), left.source) if "_" in left.targets and kept else left.code([])
        return lambda _: code

    def _limit_identity(self, left: Snippet) -> None:
        """An identity is written as mathematics: `len(a)` takes a vector, and `n` or `s` a value that fits."""
        for name, hint in self._inputs.variables.items():
            if f"len({name})" in left.source:
                self._inputs.variables[name] = replace(hint, ranks=(1,), shapes=(), insisted=True)
            elif set(hint.kinds) & {"int", "ints", "shape", "size"}:
                self._doubt = f"{name} may have to fit the other arguments"

    def _own_hint(self, name: str) -> Hint:
        if name in self._parameters:
            api, parameter = self._parameters[name]
            return replace(api.hint(parameter, self._namespace), default=None)
        return hint_for(Parameter(name), "", "", self._namespace.knowledge)

    def _hints_from_calls(self, program: Snippet, variables: list[str]) -> dict[str, Hint]:
        hints: dict[str, Hint] = {}
        # Calls of the documented function go last, so that what its docstring says wins.
        for call in sorted(program.calls, key=lambda call: self._target.name in ast.unparse(call.func)):
            api = self._callee(call, variables)
            slots = [p for p in api.forms[0] if not (api.owner and p.name == RECEIVER)] if api else []
            pairs = [
                (p, argument) for p, argument in zip(slots, call.args, strict=False) if not (p.stars or p.keyword_only)
            ]
            pairs += [(p, keyword.value) for keyword in call.keywords for p in slots if p.name == keyword.arg]
            for parameter, argument in pairs:
                if api and dotted(argument) in variables:
                    hint = replace(api.hint(parameter, self._namespace), default=None)
                    if hint.kinds or hint.choices:
                        hints[dotted(argument)] = hint
        return hints

    def _callee(self, call: ast.Call, variables: list[str]) -> Api | None:
        name = dotted(call.func)
        head, last = name.partition(".")[0], getattr(call.func, "attr", name)
        if isinstance(call.func, ast.Call):
            inner = self._callee(call.func, variables)
            return inner and inner.instance_call()
        if head in self._namespace.bindings and head not in variables:
            found = resolve(name, "left", self._namespace)
            if found and found.value is self._target.value:
                return self._target
            return Api.of(found.value, last) if found and callable(found.value) else None
        if last == self._target.name and self._target.owner:
            return self._target
        array = self._library.array_class()
        return Api.of(getattr(array, last), last, array) if hasattr(array, last) and name != last else None

    def _bind(self, name: str, program: Snippet, side: str) -> bool:
        """Binds a name that means a function, module or constant. False for one that stands for an input."""
        namespace, called = self._namespace, program.is_called(name)
        if name == RECEIVER or (name in self._parameters and not (called and name == self._target.name)):
            return False
        chains = sorted(set(program.chains(name)), key=len, reverse=True)
        holder = namespace.holder()
        if called and inspect.isclass(holder) and hasattr(holder, name) and not namespace.look_up(name, called=False):
            raise CannotDecide(Claiming.BARE_METHOD(name=name))
        binding = namespace.bindings.get(name) or namespace.look_up(
            name, called=called, attribute=[*chains[0].split("."), ""][1]
        )
        if binding is None:
            return False
        is_argument = side == "right" and name not in namespace.knowledge["generic-inputs"]
        if (
            not called
            and callable(binding.value)
            and not (inspect.isclass(binding.value) or (is_argument and len(name) > 5))
        ):
            return False  # `t`, `input` and `tensor` are also functions of torch.
        if not called and not inspect.ismodule(binding.value) and name in namespace.knowledge["generic-inputs"]:
            return False
        is_own_variable = re.search(rf"(?m)^[\s>]*{name} = ", self._target.doc)
        if inspect.ismodule(binding.value) and (chains == [name] or is_own_variable):
            return False
        namespace.bind(name, binding)
        for chain in chains:
            resolve(chain, side, namespace)
        if not binding.exact:
            self._doubt, self._exact = f"{name} may be notation rather than a particular function", False
        return True

    def _explain(self, name: str, right: Snippet) -> None:
        """Gives a meaning to a name that only the right side has, or finds that it has none."""
        inputs, knowledge = self._inputs, self._namespace.knowledge
        if name in self._parameters and literal_or_none(default := self._parameters[name][1].default) is not None:
            return inputs.fix(name, str(default))
        unused = [
            other
            for other in inputs.variables
            if other not in right.free_names and f"= {other}" not in str(self._aliases)
        ]
        main = [other for other in unused if _is_array(inputs.variables[other])][:1] or [*inputs.built][
            : name == RECEIVER
        ]
        if name in knowledge["generic-inputs"] and main and self._claim.left is None:
            if len(name) == 1 and name.isupper():
                self._doubt = f"{name} may not be {main[0]}"
            return self._aliases.append(f"{name} = {main[0]}")
        if RECEIVER in inputs.built and self._is_attribute(name):
            return self._aliases.append(f"{name} = {RECEIVER}.{name}")
        called = right.is_called(name)
        known = (
            self._namespace.nearby_names() | self._namespace.fallback_names()
            if called
            else {*inputs.variables, *self._parameters}
        )
        nearest = nearest_names(name, known)
        introduced = (
            len(re.findall(rf"`{re.escape(name)}`|\b{re.escape(name)} (?:is|=|denotes|be) ", self._target.doc)) > 0
        )
        foreign = any("." in chain for chain in right.chains(name)) and not (nearest or unused)
        symbolic = len(name) < 3 or name[0].isupper() or name in self._parameters
        if (
            introduced
            or foreign
            or symbolic
            or not self._exact
            or self._claim.doubt
            or not (nearest or (unused and not called))
        ):
            raise CannotDecide(Claiming.UNRESOLVED(name=name))
        self._unknown = self._unknown or MissingName("unknown-name", "right", name, name, known)
        self._unknown.nearest = list(dict.fromkeys([*nearest, *([] if called else unused)]))
        return None

    def _is_attribute(self, name: str) -> bool:
        owner = self._target.owner or self._target.value
        try:
            sources = [inspect.getsource(cls) for cls in owner.__mro__[:-1]]
        except (OSError, TypeError):
            sources = []
        return hasattr(owner, name) or any(re.search(rf"self\.{name}\b|[\"']{name}[\"']", text) for text in sources[:2])


def _is_array(hint: Hint) -> bool:
    return (hint.kinds or hint.guesses or ("",))[0] in ("array", "arrays")
