"""Writes a reproducer from the very source that was run."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from reviewbot.protocol.comparisons import Code
from reviewbot.worker.inputs.poison import POISONS
from reviewbot.worker.inputs.values import Array
from reviewbot.worker.kernels.bench import INTERPRETER, Aid
from reviewbot.worker.libraries import LIBRARIES, is_module, loaded
from reviewbot.worker.oracle.compare import Atom, Difference, Group, Numbers, assertion, tolerance
from reviewbot.worker.oracle.trial import Trial

_MOST_WRITTEN_OUT = 48
_FIXED_WEIGHTS = re.compile(r"^(\w+) = with_fixed_weights\((.*?)\)((?:\.to\([^()]*\))?)$")
_Steps = Sequence[tuple[str, Trial, Code]]


def script(steps: _Steps, ending: str = "", *, afresh: bool = False, seeded: bool = False) -> str:
    """Assigns each code's result to its name. `afresh` repeats the set-up, for code that changes its inputs."""
    namespace, steps = steps[0][1].namespace, _without_needless_weights(steps, is_crash=not ending)
    used = "\n".join(line for _, trial, code in steps for line in [*trial.setup, code.body, code.result])
    libraries = [
        lib for lib in loaded() if seeded and (re.search(rf"\b{lib.alias}\b", used) or lib.alias in namespace.bindings)
    ]
    lines: list[str] = []
    done: Sequence[str] = ()
    for name, trial, code in steps:
        kept = (
            0
            if afresh or seeded
            else next((i for i, s in enumerate(trial.setup) if s not in done[i : i + 1]), len(done))
        )
        lines += [*filter(None, (library.seed_source(0) for library in libraries)), *trial.setup[kept:]]
        lines += code.assigning(name) if name else [*code.body.splitlines(), code.result]
        done = trial.setup
    if not ending and lines[-1:] == [f"{steps[-1][0]} = {(built := steps[-1][2].result)}"] and built.isidentifier():
        lines[-2:] = [line for line in lines[-2:-1] if not line.startswith(f"{built}.train(")]  # It is never reached.
    if aids := [f"{namespace.helper(aid)}({', '.join(map(str, given))})" for aid, given in _needed_aids(steps)]:
        lines[:0] = ["aids = contextlib.ExitStack()", *(f"aids.enter_context({aid})" for aid in aids)]
    body = "\n".join([*lines, ending]).rstrip()
    body = re.sub(
        r"(?m)^(\w+)\.train\((True|False)\)$", lambda m: f"{m[1]}.{'train' if m[2] == 'True' else 'eval'}()", body
    )
    for library in loaded():
        if re.search(rf"(?<![\w.]){library.alias}\.", body):
            namespace.use_library(library)
    interpreter = ["import os", f'os.environ["{INTERPRETER}"] = "1"'] * namespace.bench.is_interpreted
    return "\n".join([*interpreter, *namespace.import_lines(body), "", body, ""]).lstrip()


def _without_needless_weights(steps: _Steps, *, is_crash: bool) -> _Steps:
    """Fixing a module's weights takes eight lines, which a module without any, or a crash, can do without."""
    if not any(_FIXED_WEIGHTS.match(line) for _, trial, _ in steps for line in trial.setup):
        return steps
    plain = [(n, replace(t, setup=[_FIXED_WEIGHTS.sub(r"\1 = \2\3", s) for s in t.setup]), c) for n, t, c in steps]
    failures = [
        [str(replace(t, on_peer=False).run(c).failure) for _, t, c in each if c.result] for each in (steps, plain)
    ]
    if is_crash and failures[0] == failures[1] and failures[0][-1:] not in ([], ["None"]):
        return plain
    modules = (
        replace(trial, on_peer=False).value_of(found[1])
        for _, trial, _ in steps
        for found in filter(None, map(_FIXED_WEIGHTS.match, trial.setup))
    )
    return plain if all(is_module(module) and not list(module.parameters()) for module in modules) else steps


def _needed_aids(steps: _Steps) -> list[Aid]:
    """Those without which a step ends otherwise. Poison is only changed, since a kernel may do harm without it."""
    every = steps[0][1].namespace.bench.aids

    def endings(aids: Iterable[Aid]) -> list[object]:
        runs = (replace(trial, aids=tuple(aids), on_peer=False).run(code) for _, trial, code in steps if code.result)
        return [str(run.failure) if run.failure else repr(run.result) for run in runs]

    usual = endings(every) if every else []
    others = {aid: [(aid[0], POISONS[1:])] * (aid[1] == POISONS[:1]) for aid in every}
    return [
        aid
        for aid in every
        if endings([a for each in every for a in (others[aid] if each == aid else [each])]) != usual
    ]


def assertion_of_left(found: Difference, name: str) -> str:
    """Statements that fail unless `name` holds the left result, which is written out: its revision is not at hand."""
    left, actual = found.left, found.path.format(name)
    if isinstance(left, Atom):
        ordered = f"sorted({actual}, key=repr)" if left.text[:1] == "[" else actual  # It was a set.
        return f"assert repr({ordered}) == {left.text!r}, {actual}"
    if isinstance(left, Group):
        keys = ", ".join(key[3:-1] for key in left.children)
        if left.kind == "mapping":
            return f"assert list(sorted({actual}, key=str)) == sorted([{keys}], key=str), list({actual})"
        return f"assert not hasattr({actual}, 'shape') and len({actual}) == {len(left.children)}, {actual}"
    if not isinstance(found.right, Numbers):
        return f"assert not isinstance({actual}, (list, tuple, dict, str, type(None))), {actual}"
    library = LIBRARIES[left.library] if left.library else None
    if found.kind == "dtype":
        return f"assert {actual}.dtype == {library and library.dtype_source(left.dtype or '')}, {actual}.dtype"
    if found.kind == "shape":
        shape = (
            f"tuple({actual}.shape)"
            if library
            else f"tuple(getattr({actual}, 'shape', [len({actual})] if hasattr({actual}, '__len__') else []))"
        )
        return f"assert {shape} == {left.shape}, {shape}"
    if library and len(left.values) <= _MOST_WRITTEN_OUT and left.dtype:
        data = tuple(float(f"{value:.6g}") if isinstance(value, float) else value for value in left.values)
        expected = Array(library.name, left.shape, left.dtype, data=data).source("cpu")
        same = Difference("values", "{}", found.right, left, right_path="{}")
        return f"expected = {expected}  # On base.\n{assertion(same, actual, 'expected')}"
    element = (
        f"{actual}.reshape(-1)[{found.index}].item()"
        if library
        else f"{actual}[{found.index}]"
        if left.shape
        else actual
    )
    value, (rtol, atol) = left.values[found.index], tolerance(left, found.right)
    if value != value or abs(value) == float("inf"):
        return f"assert str({element}) == {str(value)!r}, {element}"
    return f"assert abs({element} - {value!r}) <= {atol + rtol * abs(value):.2g}, {element}  # As on base."
