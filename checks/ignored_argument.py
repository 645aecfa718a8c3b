"""A forwarder or overload accepts a parameter, and neither uses it nor passes it on.

The caller's choice is silently lost. In Python the function runs with two values of the parameter. An argument that
is left out of `handle_torch_function` is lost only under a tensor subclass or a mode, so that call runs inside and
outside `with torch.device("cpu")`. Overrides, interface members and callbacks are left alone, unless they give their
namesake its default instead. So are deprecated functions, and a parameter that starts with an underscore or that a
comment or the documentation calls unused. It reads Python and C#.

A documented option that is only stored, is overwritten, is left out on one branch, or is a flag that is only compared
with None, is reported if two values of it give the same result on every call.

Bad:

    import torch

    def total(x: torch.Tensor, dim: int, keepdim: bool = False) -> torch.Tensor:
        return torch.sum(x, dim)

Good:

    import torch

    def total(x: torch.Tensor, dim: int, keepdim: bool = False) -> torch.Tensor:
        return torch.sum(x, dim, keepdim)
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from reviewbot.analysis.overloads.bindings import Bindings
from reviewbot.analysis.overloads.idle_options import IdleOption, idle_options
from reviewbot.analysis.overloads.python import callee_name
from reviewbot.analysis.overloads.redispatch import Redispatch, redispatches
from reviewbot.analysis.overloads.unused import Unused, is_excused, unused_in_binding, unused_in_python
from reviewbot.experiment import Probe
from reviewbot.finding import Finding
from reviewbot.protocol.comparisons import Call, Compare, SomeDifference, Variation
from reviewbot.protocol.overloads import CheckRedispatch, IsOwnParameter
from reviewbot.protocol.request import Target, Undecided
from reviewbot.protocol.verdicts import Decided, Evidence, Refuted
from reviewbot.source.lines import EVERY_LINE
from reviewbot.source.python import Definition
from reviewbot.subject import Result, Subject
from reviewbot.text.wording import listed_code

CHECK = "ignored-argument"
LANGUAGES = ["python", "csharp"]


def check_file(subject: Subject) -> Iterator[Result]:
    if subject.file.language == "csharp":
        bindings = subject.project.model(Bindings)
        for form in bindings.touched(subject):
            yield from map(_unused, unused_in_binding(bindings, form))
        return
    for unused in unused_in_python(subject):
        yield _with_two_values(subject.target(unused.form.source), unused)
    # An edit of any method can be the one that stops using what the constructor built.
    module, called = subject.project.python(subject.path), list(subject.callables())
    constructors = (module.find(f"{each.parent.qualname}.__init__") for each in called if each.parent)
    for definition in dict.fromkeys([*called, *filter(None, constructors)]):
        options = idle_options(subject.project, subject.path, definition)
        yield from (
            _is_idle(subject, definition, each) for each in options if not is_excused(subject, definition, each.name)
        )
    for found in redispatches(subject):
        for name in found.dropped():
            if not is_excused(subject, found.form.source, name):
                yield _under_a_mode(subject.target(found.form.source), found, name)


def _unused(unused: Unused, evidence: Evidence | None = None) -> Finding:
    form, name, taker = unused.form, unused.name, unused.taker
    message = f"`{form.title}` accepts `{name}`, but neither uses it nor passes it on."
    if unused.withheld and form.forward:
        message += f" `{form.forward.text}` is always given its default."
    elif taker:
        message += f" `{taker.title}` takes it, and is called without it."
    related = (taker.related(f"takes {listed_code([name])}"),) if taker else ()
    if evidence is None:
        return form.finding(CHECK, "unused-parameter", "warning", name, message, related=related, highlight=name)
    evidence = replace(evidence, kind="unused-parameter", severity="error" if taker else "warning")
    return form.claim(CHECK, name, highlight=name).finding(evidence, message, related)


def _with_two_values(target: Target, unused: Unused) -> Probe:
    may_override = unused.withheld or unused.form.role == "constructor"
    is_own = yield from IsOwnParameter(target, unused.name, unused.op, may_override)
    if not is_own:
        return []
    request = Compare(target, SomeDifference(), right=Call(Variation.OPTIONS, parameter=unused.name))
    answer: Decided | Undecided = is_own if isinstance(is_own, Undecided) else (yield from request)
    claim = unused.form.claim(CHECK, unused.name).record(answer)
    if isinstance(answer, Refuted):
        return [claim, _unused(unused, answer.evidence)]
    return [claim, _unused(unused)] if isinstance(answer, Undecided) and unused.certain else [claim]


def _is_idle(subject: Subject, definition: Definition, option: IdleOption) -> Probe:
    claim = replace(subject.claim(CHECK, definition, option.name), suspects=((option.line, option.line),))
    relation = SomeDifference(option.line if option.on_one_branch else 0, option.name * option.as_flag)
    answer = yield from Compare(
        subject.target(definition), relation, right=Call(Variation.OPTIONS, parameter=option.name)
    )
    if isinstance(answer, Refuted):
        message = f"`{option.name}` {option.how}: {answer.evidence.message}"
        evidence = replace(answer.evidence, kind=option.kind, message=message)
        # A branch that has been in use may well have no need of it.
        is_doubtful = option.on_one_branch and subject.changed == EVERY_LINE
        answer = replace(answer, evidence=replace(evidence, severity="note") if is_doubtful else evidence)
    return claim.settle(answer)


def _under_a_mode(target: Target, found: Redispatch, name: str) -> Probe:
    form, claim = found.form, found.form.claim(CHECK, name, found.call.lineno)
    message = (
        f"`{form.title}` does not pass `{name}` to `{callee_name(found.call)}`, so it is ignored for a tensor subclass"
        ' and under a mode such as `with torch.device("cpu")`.'
    )
    answer = yield from CheckRedispatch(target, name)
    if isinstance(answer, Refuted):
        return [claim.record(answer), claim.finding(replace(answer.evidence, kind="not-redispatched"), message)]
    return [claim.record(answer), form.finding(CHECK, "not-redispatched", "warning", name, message, claim.line)]
