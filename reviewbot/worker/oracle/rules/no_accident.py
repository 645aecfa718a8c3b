"""A call that the signature or the docs allow ends in no exception that its author did not choose."""

from __future__ import annotations

import ast
import contextlib
import inspect
import itertools
import linecache
import os
import re
import textwrap
from dataclasses import replace

from reviewbot.finding import Observed, Severity
from reviewbot.protocol.comparisons import Variation
from reviewbot.protocol.verdicts import Evidence
from reviewbot.text.syntax import bound_names
from reviewbot.worker.inputs.case import SIGNATURE, Case, Standing
from reviewbot.worker.inputs.sources.objects import TRAINING
from reviewbot.worker.inputs.values import Array, Build, Entries, Literal, map_arrays
from reviewbot.worker.inputs.variations import varied
from reviewbot.worker.inputs.variations.sizes import is_open_ended
from reviewbot.worker.oracle.compare import is_all_nan, is_finite
from reviewbot.worker.oracle.judge import Comparison, Rule
from reviewbot.worker.oracle.reproducer import script
from reviewbot.worker.oracle.rules.same_result import shown
from reviewbot.worker.oracle.trial import Failure

_WHATEVER_THE_VALUES = ("TypeError", "AttributeError", "UnboundLocalError", "KeyError", "NotImplementedError")
_MOST_OTHERS = 24
_LONG = 1024
"""A signal that any filter fits in."""
_NAMES_AXES = re.compile(r"(?:^|_)(?:dims?|ax[ie]s)\d?$")
_CHANGES_THE_INPUT = re.compile(
    r"(?i)shape|dim|axis|axes|layout|channel|batch|format|size|input|expect|only|requir|must"
)


class NoAccidentRule(Rule):
    needs_fitting_arguments = False

    def relate(self, raw: Comparison) -> Comparison:
        failure = raw.right.failure
        if not failure:
            is_lost = raw.left.result and is_finite(raw.left.result) and is_all_nan(raw.right.result)
            return replace(raw, status="differ", aspect="nan") if is_lost else replace(raw, status="agree")
        has_control = raw.status == "right-fails"
        if (
            failure.cause != "accident"
            or not failure.frames
            or not (has_control or _needs_no_control(raw.case, failure))
        ):
            return raw.unclear()
        return replace(raw, status="differ", frames=failure.frames)

    def grade(self, raw: Comparison) -> Comparison:
        changed = raw.programs[1].case
        severity = self._severity(changed, raw.right.failure) if raw.right.failure else _severity_of_nan(changed)
        if severity and raw.right.failure and _may_be_our_guess(changed, raw.right.failure):
            severity = "note"
        remark = changed.varied[-1] if changed is not raw.case and changed.varied else ""
        return replace(raw, severity=severity, remark=remark) if severity else raw.unclear()

    def _severity(self, case: Case, failure: Failure) -> Severity | None:
        """An exception is the code's own fault only if no other input could have avoided it."""
        step, control = case.step, case.control
        if _needs_no_control(case, failure):
            return "error"
        if case.standing >= Standing.ALLOWED and _depends_on_chance(case, failure):
            return "warning"
        if not (step and control) or step.variation not in (Variation.OPTIONS, Variation.SIZES):
            return None
        if step.variation is Variation.SIZES and _has_a_rank_that_was_not_promised(case, control):
            return None
        if "more than 1 value per channel when training" in failure.message:
            return None  # Batch normalisation asks that of every model.
        value = case.sample.get(case.option) if step.variation is Variation.OPTIONS else None
        is_allowed = step.standing >= Standing.ALLOWED
        if (value == Literal("None") and not is_allowed) or _lacks_a_companion(case, failure):
            return None
        is_no_flag = value == Literal("True") and not case.inputs.variables[case.option].is_declared
        if is_no_flag and "bool" in failure.message:
            return None  # Its default is False, which stands for "none".
        if _lacks_own_attribute(case, failure) or (failure.is_about_arguments and not isinstance(value, Array)):
            return "error" if is_allowed else "warning" if isinstance(value, Literal) and control.is_typed else None
        is_like_the_last = isinstance(value, Literal) and value.code.isdigit() and "NoneType" not in failure.message
        if (
            is_like_the_last
            and failure.type in ("TypeError", "UnboundLocalError")
            and _took_an_integer(control, case.option)
        ):
            return "warning"
        if failure.raised_in and isinstance(value, Literal) and case.option in failure.message:
            return None  # The library to which it is passed on refuses it by name.
        if not is_allowed or ("NoneType" in failure.message and value != Literal("None")):
            return None  # The option may need a companion.
        if failure.type == "KeyError" and _is_our_key(case, failure):
            return None
        if failure.type in _WHATEVER_THE_VALUES and not isinstance(value, Array):
            return "note" if case.is_a_guess_at_old_code and not control.is_typed else "warning"
        if any(isinstance(each, Build) for each in case.arguments.values()):
            return None  # Another object might do, and none can be made.
        if control.root.standing < Standing.ALLOWED and not failure.in_setup and not _is_documented(case):
            return None
        if _reshapes_the_input(case, value) or _can_be_avoided(case):
            return None
        return "note" if case.is_a_guess_at_old_code and not failure.in_setup else "warning"

    def explain(self, failing: Comparison) -> Evidence:
        control, changed = (program.case for program in failing.programs)
        if not failing.left.result:
            return accident(failing, f"`{changed.label}` raises {failing.right.failure}")
        is_option = changed.step and changed.step.variation is Variation.OPTIONS
        is_shown = is_option and changed.label != control.label
        how = "" if is_shown and not isinstance(changed.sample.get(changed.option), Array) else f" {failing.remark}"
        what = f"raises {failing.right.failure}" if failing.right.failure else "gives nothing but NaN"
        other = f"{how.strip()} it" if changed.label == control.label else f"`{changed.label}`{how}"
        return accident(failing, f"`{control.label}` works, but {other} {what}")


def accident(failing: Comparison, message: str) -> Evidence:
    """The right side raises or gives NaN. The reproducer starts with the left one, if that works."""
    (control, program), failure = failing.programs, failing.right.failure
    steps, label = [("result", program.trial, program.code)], program.case.label
    if failing.left.result and label == control.case.label:
        label = " ".join(["the same", *program.case.varied[-1:]])
    observed = [Observed(label, shown(failing.right))]
    if failing.left.result:
        steps.insert(0, ("works", control.trial, control.code))
        observed.insert(0, Observed(control.case.label, shown(failing.left)))
    return Evidence(
        kind="exception" if failure else "nan",
        severity=failing.severity,
        message=message,
        repro=script(
            steps,
            "" if failure else "assert (result == result).any(), result",
            afresh=bool(failing.left.mutated or failing.case.inputs.built),
            seeded=failing.oracle.draws_numbers(failing),
        ),
        raises=failure.type if failure else "AssertionError",
        observed=tuple(observed),
        frames=failing.frames,
        entry=failing.case.observed,
    )


def _is_our_key(case: Case, failure: Failure) -> bool:
    """It is another argument, for which the option only ended a fallback, or a guessed dictionary may lack it."""
    others = [value for name, value in case.sample.items() if name != case.option]
    has_guessed_keys = case.origin == SIGNATURE and any(isinstance(value, Entries) for value in others)
    return has_guessed_keys or Literal(failure.message) in others


def _may_be_our_guess(case: Case, failure: Failure) -> bool:
    """In a review of whole files, the types must vouch for all of the call. A side method may be for one setting."""
    if not case.is_a_guess_in_a_whole_file or _needs_no_control(case, failure):
        return False
    if case.sample.get(case.option) == Literal("None"):
        return True  # Many write `Optional` for whatever has a default.
    is_side_method = case.inputs.api and case.inputs.api.name not in ("__call__", "forward", case.entry)
    is_mismatched = is_side_method and case.option in case.inputs.settings and not failure.in_setup
    is_declared = all(case.inputs.variables[name].is_declared for name in case.sample if name != TRAINING)
    return bool(is_mismatched or not is_declared or (case.step and case.step.standing < Standing.ALLOWED))


def _severity_of_nan(case: Case) -> Severity | None:
    """Only for a flag or a choice on the project's own input, and if no other input gives a number."""
    value, api = case.sample.get(case.option), case.inputs.api
    is_choice = isinstance(value, Literal) and value.code in (
        *case.inputs.variables[case.option].choices,
        "True",
        "False",
    )
    docs = f"{case.inputs.namespace.target.doc} {api.doc if api else ''}"
    if not (is_choice and case.control and case.control.standing == Standing.SHOWN) or re.search(r"(?i)\bnan", docs):
        return None
    positive = case.having(map_arrays(case.sample, lambda a: replace(a, fill="unit", data=None) if a.is_float else a))
    ordinary = (other for other in varied(case, Variation.VALUES) if other.standing >= Standing.GUESSED)
    others = (other.trial.run(other.code) for other in [positive, *ordinary])
    return "warning" if all(is_all_nan(run.result) for run in others if run.result) else None


def _needs_no_control(case: Case, failure: Failure) -> bool:
    """No argument is to blame for a name that is defined nowhere, or that a constructor reads before it sets it."""
    in_constructor = (
        failure.frames[-1].function == "__init__" and failure.frames[-1].path == case.inputs.namespace.target.leads.path
    )
    return _is_undefined(case, failure) or (in_constructor and _lacks_own_attribute(case, failure))


def _is_undefined(case: Case, failure: Failure) -> bool:
    """A name that its file binds only on some installations, as after `try: import`, is not."""
    name = re.search(r"name '(\w+)'", failure.message) if failure.type == "NameError" else None
    if not (name and failure.frames):
        return False
    if name[1] not in (source := _source(case, failure)).split("\n")[failure.frames[-1].line - 1]:
        return False  # It is in code that was generated from the arguments.
    statements = (s for s in ast.parse(source).body if not isinstance(s, ast.FunctionDef | ast.ClassDef))
    return not any(name[1] in bound_names(statement) for statement in statements) and f"global {name[1]}" not in source


def _lacks_own_attribute(case: Case, failure: Failure) -> bool:
    holder, name = failure.attribute or (None, "")
    if not (name and name in _source(case, failure)):
        return False  # The name was made from an argument.
    return inspect.ismodule(holder) or type(holder) is case.inputs.owner


def _source(case: Case, failure: Failure) -> str:
    """Of the file in which it failed."""
    tree = case.inputs.namespace.session.settings.tree
    return "".join(linecache.getlines(os.path.join(tree, failure.frames[-1].path)))


def _lacks_a_companion(case: Case, failure: Failure) -> bool:
    """The missing attribute is set only where another argument is given, which this call leaves at None."""
    if not (failure.attribute and case.inputs.owner):
        return False
    with contextlib.suppress(OSError, TypeError, SyntaxError):
        source = textwrap.dedent(inspect.getsource(case.inputs.owner.__init__))  # type: ignore[misc]
        for branch in (node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.If)):
            given = re.fullmatch(r"(\w+) is not None", ast.unparse(branch.test))
            if given and given[1] != case.option and f"self.{failure.attribute[1]} = " in ast.unparse(branch):
                return True
    return False


def _has_a_rank_that_was_not_promised(case: Case, control: Case) -> bool:
    """An axis that an argument names may be gone. And ``(B, ...)`` often only leaves the other axes unsaid: it is a
    promise if the rank works under other options."""
    arrays = {name: value for name, value in case.arguments.items() if isinstance(value, Array)}
    changed = [n for n, a in arrays.items() if len(a.shape) != len(getattr(control.sample.get(n), "shape", a.shape))]
    if changed and any(_NAMES_AXES.search(name) for name in case.arguments.keys() - arrays.keys()):
        return True
    hints = [case.inputs.variables[name] for name in changed]
    if any(name in case.inputs.optional and not hint.shapes for name, hint in zip(changed, hints, strict=True)):
        return True  # An optional array may be shared by the samples.
    if not any(is_open_ended(case, hint) for hint in hints):
        return False
    others = itertools.islice(varied(case, Variation.OPTIONS), _MOST_OTHERS)
    return all(other.trial.run(other.code).failure for other in others)


def _is_documented(case: Case) -> bool:
    return all(case.inputs.variables[name].shapes for name, value in case.sample.items() if isinstance(value, Array))


def _reshapes_the_input(case: Case, value: object) -> bool:
    """Whether the option's name or docs say that the other arguments must then be different."""
    if not isinstance(value, Literal) or value == Literal("None"):
        return False
    apis = [*filter(None, [case.inputs.api]), *(api for api, _ in case.inputs.constructors)]
    entries = filter(None, (api.sections.parameter(case.option) for api in apis))
    return bool(_CHANGES_THE_INPUT.search(" ".join([case.option, *(entry.description for entry in entries)])))


def _took_an_integer(control: Case, option: str) -> bool:
    return (control.inputs.variables[option].default or "").isdigit() and control.is_typed


def _has_rank_of(case: Case, value: object) -> bool:
    other = case.sample.get(case.option)
    is_alike = isinstance(other, Array) and isinstance(value, Array) and len(other.shape) == len(value.shape)
    return is_alike and 1 not in getattr(other, "shape", ())


def _depends_on_chance(case: Case, failure: Failure) -> bool:
    return not failure.in_setup and any(not case.trial.run(case.code, seed).failure for seed in range(1, 5))


def _can_be_avoided(case: Case) -> bool:
    """Whether the same change works with other sizes, options or dtypes. A documented shape must work with any."""
    assert case.step
    value = case.sample.get(case.option)
    if isinstance(value, Array) or case.step.variation is Variation.SIZES:
        retyped = (
            ({case.option: replace(value, dtype=dtype, fill="index", bound=2)} for dtype in ("bool", "int64"))
            if isinstance(value, Array)
            else ()
        )
        others = [case.having({**case.sample, **change}) for change in retyped]
        siblings = varied(case.control, Variation.OPTIONS) if case.control and isinstance(value, Array) else ()
        others += [each for each in siblings if each.option == case.option and _has_rank_of(each, value)]
    else:
        wider = map_arrays(
            case.sample,
            lambda array: replace(array, shape=(*array.shape[:2], *(size * 8 for size in array.shape[2:])), data=None),
        )
        longer = map_arrays(case.arguments, lambda array: replace(array, shape=(*array.shape[:-1], _LONG), data=None))
        others = [*varied(case, Variation.SIZES), case.having(wider), case.having(case.sample | longer)]
    others += [
        other
        for other in varied(case, Variation.OPTIONS)
        if other.option != case.option and other.option in case.sample
        if case.step.variation is Variation.OPTIONS or _CHANGES_THE_INPUT.search(other.option)
    ][:_MOST_OTHERS]
    return any(not other.trial.run(other.code).failure for other in others if other.size and other.size < 200_000)
