"""Guesses calls from a signature and its documented shapes, where the project shows none."""

from __future__ import annotations

import inspect
import itertools
from collections.abc import Callable
from dataclasses import replace

from reviewbot.worker.inputs.api import Api, is_private
from reviewbot.worker.inputs.callee import Callee
from reviewbot.worker.inputs.calls import Inputs
from reviewbot.worker.inputs.case import Case, Standing
from reviewbot.worker.inputs.configs import is_wide
from reviewbot.worker.inputs.hints import Hint, literal_or_none
from reviewbot.worker.inputs.namespace import Namespace
from reviewbot.worker.inputs.sampler import Sampler
from reviewbot.worker.inputs.small import can_be_built, made_narrow
from reviewbot.worker.inputs.sources.objects import continued, method_of, with_receiver
from reviewbot.worker.inputs.values import Array, Items, Literal, Sample, arrays_in, in_default_float
from reviewbot.worker.inputs.variations import options
from reviewbot.worker.libraries import is_module_class, is_optimizer_class, library_of_class
from reviewbot.worker.oracle.shrink import fits

Works = Callable[[Case], bool]
CONSTRUCTORS = ("__init__", "__post_init__", "__new__")
_WANTED, _TRIES, _SECONDS = 10, 240, 2
_MOST_OBJECTS = 3
_WIDTHS = ("24", "16", "8", "48")
"""Layers split their width among heads and groups."""


def cases(callee: Callee, works: Works) -> list[Case]:
    api = callee.api
    if not callee.namespace.may_call(api.name, api.owner):
        return []
    holder = callee.namespace.holder()
    owner = api.value if inspect.isclass(api.value) else holder if api.owner or api.name in CONSTRUCTORS else None
    if owner is None or library_of_class(owner):
        return _drawn(callee, api, callee.spelt, works, _WANTED)
    for cls in _concrete(owner, callee.namespace):
        for case in (built := small_objects(callee, cls, works)):
            if found := using(case, api, works):
                return found
        if built and (api.name in CONSTRUCTORS or owner is api.value):
            return built
    return []


def small_objects(callee: Callee, cls: type, works: Works) -> list[Case]:
    narrow = _narrowed(callee, cls)
    if narrow and works(narrow):
        return [narrow]
    return _drawn(callee, Api.of(cls, cls.__name__), callee.namespace.spell(cls), works, _MOST_OBJECTS, cls)


def _narrowed(callee: Callee, cls: type) -> Case | None:
    api = Api.of(cls, cls.__name__)
    if not (is_module_class(cls) and any(is_wide(literal_or_none(each.default)) for each in api.forms[0])):
        return None
    built = _drawn(callee, api, callee.namespace.spell(cls), can_be_built, 1, cls)
    return made_narrow(built[0]) if built else None


def using(case: Case, api: Api, works: Works) -> list[Case]:
    """Goes on from a case that has an object: to the method, or for a constructor to the object's main one."""
    owner, namespace = case.inputs.owner, case.inputs.namespace
    assert owner
    if is_optimizer_class(owner) and (api.name in (*CONSTRUCTORS, "step") or inspect.isclass(api.value)):
        return [case]
    listed = (method_of(owner, name) for name in dir(owner) if namespace.is_listed("feeding-methods", name))
    # `ModuleDict.update` takes no data.
    feeders = [
        each for each in listed if each and not str(getattr(each.value, "__module__", "")).startswith("torch.nn")
    ]
    if api.name in CONSTRUCTORS or inspect.isclass(api.value):
        methods = [*feeders, *filter(None, [method_of(owner, "__call__")])]
    else:
        methods = list(filter(None, [method_of(owner, "__call__" if api.name == "forward" else api.name)]))
    for method in methods:
        is_fresh = (
            len(case.inputs.history) <= bool(case.inputs.module) and case.inputs.call and case.inputs.call.is_property
        )
        needs_feeding = is_fresh and feeders and method.name not in (each.name for each in feeders)
        for start in [*(continued(case, feeders[0], works, 2) if needs_feeding else []), case]:
            if found := continued(start, method, works, _WANTED // 2):
                return [replace(each, standing=min(start.standing, _standing(each))) for each in found]
    return []


def _concrete(owner: type, namespace: Namespace) -> list[type]:
    """An unfinished class is reached through its simplest heirs."""
    heirs: list[type] = type.__subclasses__(owner)
    simplest = sorted(heirs, key=lambda heir: (len(_required(Api.of(heir, heir.__name__))), heir.__name__))
    finished = (cls for cls in [owner, *simplest[:2]] if not namespace.is_listed("unfinished-classes", cls.__name__))
    return [cls for cls in finished if not inspect.isabstract(cls)]


def _required(api: Api) -> list[str]:
    return [parameter.name for parameter in api.forms[0] if parameter.default is None and not parameter.stars]


def _drawn(callee: Callee, api: Api, spelt: str, works: Works, wanted: int, owner: type | None = None) -> list[Case]:
    namespace: Namespace = callee.namespace
    inputs, fixed = Inputs(namespace, callee.library), Sample()
    if api.owner:
        inputs.variables["array"], spelt = Hint(("array",)), f"array.{api.name}"
    form = tuple(p for p in api.forms[0] if not (p.stars and owner))
    inputs.api, inputs.call = api, inputs.add_apart(api, spelt, form)
    inputs.is_internal = is_private(api.name)
    inputs.optional -= {name for name, hint in inputs.variables.items() if hint.is_toy}
    required = {name: hint for name, hint in inputs.variables.items() if name not in inputs.optional}
    if owner:
        required = {n: Hint(choices=_WIDTHS) if h.kinds[:1] == ("size",) else h for n, h in required.items()}
        with_receiver(inputs, fixed, owner, training=False)
        if is_optimizer_class(owner) and "lr" in inputs.optional:  # The usual rates hardly move a weight.
            inputs.optional.discard("lr")
            fixed["lr"] = Literal("0.1")
    found: list[Case] = []
    failed: list[Case] = []

    def tried(sample: Sample) -> bool:
        for candidate in (in_default_float(sample, required), sample)[: 1 if found else 2]:
            case = Case(inputs, {**candidate, **fixed})
            if works(case := replace(case, standing=_standing(case))):
                found.append(case)
                return True
            failed.append(case)
        return False

    list(Sampler(required, (), callee.library, namespace.session.settings.seed).search(tried, wanted, _TRIES, _SECONDS))
    # A default may ask for a download, or the function may need one of several optional arguments.
    others = (other for case in failed[:_MOST_OBJECTS] for other in options.vary(case))
    return found or [
        replace(case, varied=(), control=None, step=None) for case in itertools.islice(filter(works, others), wanted)
    ]


def _standing(case: Case) -> Standing:
    """Allowed if every array has a documented shape, and nothing else is demanded of any argument."""
    standing = Standing.ALLOWED
    for name, value in case.sample.items():
        hint = case.inputs.variables[name]
        if hint.unmodelled:
            return Standing.EDGE
        has_arrays = isinstance(value, Items) and arrays_in({name: value})
        is_documented = hint.shapes and fits(value.shape, hint) if isinstance(value, Array) else not has_arrays
        if isinstance(value, Array) and (hint.shapes or hint.ranks) and not fits(value.shape, hint):
            return Standing.EDGE
        if not is_documented or (hint.limited and not hint.fill) or not hint.is_typed:
            standing = Standing.GUESSED
    return standing
