"""A C# binding against what it binds: the C export behind an extern, and torch's own defaults."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

from reviewbot.analysis.overloads.bindings import Bindings, entry_point_of
from reviewbot.analysis.overloads.defaults import UNKNOWN, differ, member_of, value_of
from reviewbot.analysis.overloads.model import OpForm, vocabulary
from reviewbot.analysis.overloads.reference import Reference, reference_for
from reviewbot.experiment import Probe
from reviewbot.finding import Finding, Severity
from reviewbot.protocol.overloads import CheckTorchDefault
from reviewbot.protocol.verdicts import Held, Refuted
from reviewbot.text.op_names import key
from reviewbot.text.signatures import Parameter

CHECK = "signature-drift"
_MOST_HOPS = 3


def extern_drift(bindings: Bindings, extern: OpForm) -> Iterator[Finding]:
    name = entry_point_of(extern)
    declared = bindings.exports(name)
    count = len(extern.parameters)
    fitting = [export for export in declared if len(export.parameters) == count or export.has_stars(1)]
    if fitting or not declared:
        yield from min((list(_type_drift(bindings, extern, export)) for export in fitting), key=len, default=[])
        return
    export = min(declared, key=lambda form: not form.source.body)
    harm = (
        "so the native code reads arguments that were never passed"
        if count < len(export.parameters)
        else "so an argument is lost or lands in another's place"
    )
    message = f"The extern `{extern.name}` has {_counted(extern)}, but the C function has {_counted(export)}, {harm}."
    yield extern.finding(CHECK, "extern-arity", "warning", name, message, related=(export.related("the C function"),))


def _type_drift(bindings: Bindings, extern: OpForm, export: OpForm) -> Iterator[Finding]:
    """Only numbers that are passed by value, and whose width is the same on every platform."""
    managed, native = (bindings.project.knowledge[f"{side}-number-types"] for side in ("csharp", "c"))
    for own, theirs in zip(extern.source.parameters, export.parameters, strict=False):
        given, taken = managed.get(own.type), native.get(theirs.annotation)
        if given and taken and given != taken and not own.modifiers:
            # In a register, the low half of a wider integer is that integer.
            is_harmless = (given, taken) == ("int64", "int32")
            harm = "a large value is cut off" if is_harmless else "it can read another number"
            message = f"The extern `{extern.name}` passes `{own.name}` as `{own.type}`, but the C function takes"
            message += f" `{theirs.annotation}`, so {harm}."
            related, claim = (export.related("the C function"),), f"{entry_point_of(extern)}: {own.name}"
            yield extern.finding(
                CHECK, "extern-type", "note" if is_harmless else "warning", claim, message, related=related
            )


def _counted(form: OpForm) -> str:
    names = [parameter.name or "_" for parameter in form.parameters]
    return f"{len(names)} parameter{'s' * (len(names) != 1)} (`{', '.join(names)}`)" if names else "no parameters"


def default_drift(bindings: Bindings, form: OpForm, name: str) -> Probe:
    """`name` is where torch has the op."""
    reference = yield from reference_for(bindings.project, name)
    findings = []
    for parameter in form.parameters if reference else ():
        assert reference
        theirs = _counterpart(bindings, reference, parameter)
        if theirs is None or _is_placeholder(bindings, form, parameter):
            continue
        value = value_of(parameter.default)
        # An enum member is tried as the string that torch has for it.
        source = repr((member_of(parameter.default) or ("", ""))[1].lower() if value is UNKNOWN else value)
        answer = yield from CheckTorchDefault(reference.name, theirs.name, source)
        evidence = answer.evidence if isinstance(answer, Refuted) else None
        if theirs.default == "None" and (evidence is None or evidence.kind == "exception"):
            continue  # A value type cannot be null, so the binding may have spelt out what None means.
        text, written = f"{parameter.name}={parameter.default}", parameter.default or ""
        message = f"`{form.title}` defaults `{parameter.name}` to `{written}`"
        message += f", but `{reference.name}` to `{theirs.default}`."
        if evidence:
            message += f" With that value torch raises {evidence.observed[1].result}" * (evidence.kind == "exception")
            evidence = replace(evidence, kind="binding-default", severity="warning")
            findings.append(form.claim(CHECK, text, highlight=written).finding(evidence, message))
        else:
            severity: Severity = "note" if isinstance(answer, Held) else "warning"
            findings.append(form.finding(CHECK, "binding-default", severity, text, message, highlight=written))
    return findings


def _counterpart(bindings: Bindings, reference: Reference, parameter: Parameter) -> Parameter | None:
    """torch's parameter of the same name, if its default is another in every overload that has one."""
    words = bindings.project.model(vocabulary)
    theirs = [
        p for form in reference.signatures for p in form if p.default and words.same_parameter(p.name, parameter.name)
    ]
    value, member = value_of(parameter.default), member_of(parameter.default)

    def disagrees(default: object) -> bool:
        if member and isinstance(default, str):
            return key(default) != key(member[1]) and key(default) in map(key, bindings.enum_members(member[0]))
        if default is None:
            return isinstance(value, int | float) and not isinstance(value, bool)
        return differ(value, default)

    return theirs[0] if theirs and all(disagrees(value_of(p.default)) for p in theirs) else None


def _is_placeholder(bindings: Bindings, form: OpForm, parameter: Parameter) -> bool:
    """Whether code on the way to torch tests for that value, as it does where -1 stands for "not given"."""
    value = value_of(parameter.default)
    if isinstance(value, bool) or not isinstance(value, int | float):
        return False
    test = re.compile(rf"\b{parameter.name}\s*(?:[=!]=\s*{value:g}\b|[<>]=?\s*(?:0|-?1)\b)")
    return any(test.search(other.source.body) for other in _chain(bindings, form, _MOST_HOPS))


def _chain(bindings: Bindings, form: OpForm, hops: int) -> Iterator[OpForm]:
    yield form
    for name in filter(bindings.is_native, sorted(form.source.words)):
        yield from bindings.exports(name)
    for target in bindings.targets(form, form.forward.callee) if form.forward and hops else ():
        yield from _chain(bindings, target, hops - 1)
