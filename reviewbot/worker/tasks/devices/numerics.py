"""Compares a GPU's results with a float64 reference. It may be as far off as rounding takes the CPU, and some more."""

from __future__ import annotations

import cmath
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from reviewbot.finding import Observed
from reviewbot.protocol.reasons.calling import Comparing
from reviewbot.protocol.reasons.devices import Placing
from reviewbot.protocol.verdicts import Evidence
from reviewbot.worker.inputs.case import Case
from reviewbot.worker.inputs.values import Array, elements_of, map_arrays
from reviewbot.worker.oracle.compare import Difference, Group, Numbers, Snapshot, assertion, describe
from reviewbot.worker.oracle.judge import Comparison, Rule
from reviewbot.worker.oracle.precision import allowed_error, error_of, least_error
from reviewbot.worker.oracle.reproducer import script
from reviewbot.worker.oracle.sides import Program
from reviewbot.worker.tasks.devices.cases import on_cpu

HALVES = ("float16", "bfloat16")
_MOST_ROUNDED = 2000
_ASPECTS = {"values": "other values", "shape": "another shape", "dtype": "another dtype"}


@dataclass(frozen=True, kw_only=True)
class _Divergence(Difference):
    reference: Program
    """The run on the CPU that gave the left side."""
    allowed: float = 0.0


class DeviceRule(Rule):
    """The left side is the CPU, and the case names the GPU and the dtype."""

    def relate(self, raw: Comparison) -> Comparison:
        if raw.left.result is None or raw.right.result is None:
            return raw
        reference = on_cpu(replace(raw.case, dtype="float64"))
        if (precise := reference.run().result) is None:
            reference, precise = raw.programs[0], raw.left.result
        on_gpu, exact, is_compared = dict(_arrays(raw.right.result)), dict(_arrays(precise)), False
        for path, plain in _arrays(raw.left.result):
            if path not in on_gpu or path not in exact or exact[path].shape != plain.shape:
                continue
            found = _Divergence("shape", path, plain, on_gpu[path], right_path=path, reference=raw.programs[0])
            if plain.shape != on_gpu[path].shape:
                if _involves(raw, "non-unique-ops"):
                    continue
                return replace(raw, status="differ", found=found)
            if plain.dtype != on_gpu[path].dtype:
                return replace(raw, status="differ", found=replace(found, kind="dtype"))
            if not (_has_one_answer(raw, plain) and _is_ordinary(exact[path], plain)):
                continue
            allowed = allowed_error(exact[path], plain, [raw.case.dtype])
            # Then the CPU's error would be chance, and excuse any.
            if allowed > least_error(exact[path], [raw.case.dtype]) and raw.oracle.draws_numbers(raw):
                return raw.unclear(Comparing.RANDOM())
            if error_of(on_gpu[path], exact[path]) > allowed:
                found = replace(found, kind="values", left=exact[path], reference=reference, allowed=allowed)
                return replace(raw, status="differ", found=found)
            is_compared = True
        return replace(raw, status="agree") if is_compared else raw.unclear(Placing.NO_VALUES())

    def may_be_rounding(self, raw: Comparison) -> bool:
        return False  # The reference has ruled that out.

    def explain(self, failing: Comparison) -> Evidence:
        case, found, gpu = failing.case, failing.found, failing.programs[1]
        is_seeded = bool(case.inputs.built)
        if not isinstance(found, _Divergence):
            assert failing.failure
            return Evidence(
                kind="raises",
                severity="warning",
                message=f"on {case.dtype} input that the CPU accepts, {case.device} raises {failing.failure}",
                repro=script([("result", gpu.trial, gpu.code)], seeded=is_seeded),
                raises=failing.failure.type,
                device=case.device,
            )
        cpu, call = found.reference, found.path.format(case.code.result)
        unrounded = replace(cpu.trial, setup=[*case.inputs.library.full_precision_source(), *cpu.trial.setup])
        steps = [("expected", unrounded, cpu.code), ("actual", gpu.trial, gpu.case.code)]
        is_plain = found.kind == "shape" or (
            found.kind == "values" and failing.oracle.once(replace(case, dtype="float64")).status == "differ"
        )
        return Evidence(
            kind=found.kind,
            severity="error" if is_plain else "warning",
            message=f"in {case.dtype} it gives {_ASPECTS[found.kind]} on {case.device} than on the CPU"
            + ", beyond rounding" * (found.kind == "values"),
            repro=script(steps, _assertion(found), afresh=True, seeded=is_seeded),
            observed=(
                Observed(f"{call} on cpu in {cpu.case.dtype}", describe(found.left, found.kind)),
                Observed(f"{call} on {case.device} in {case.dtype}", describe(found.right, found.kind)),
            ),
            device=case.device,
        )


def in_half_precision(cases: list[Case]) -> list[Case]:
    """With numbers that every dtype holds exactly, so that the reference starts from the very same ones."""

    def rounded(value: float) -> float:
        step = 2.0 ** max(math.frexp(value)[1] - 8, -6)
        return round(value / step) * step if math.isfinite(value) else value

    def exact(array: Array) -> Array:
        return replace(array, data=tuple(map(rounded, elements_of(array)))) if array.is_float else array

    small = (case for case in cases if all(math.prod(array.shape) <= _MOST_ROUNDED for array in case.arrays))
    return [case.having(map_arrays(case.sample, exact)) for case in small if any(a.is_float for a in case.arrays)]


def _assertion(found: _Divergence) -> str:
    if found.kind != "values":
        return assertion(found, "expected", "actual")
    actual, expected = (f"torch.as_tensor({found.path.format(name)})" for name in ("actual", "expected"))
    return (
        f"torch.testing.assert_close({actual}.cpu(), {expected}, rtol=0, atol={found.allowed:.2g}, check_dtype=False)"
    )


def _arrays(result: Snapshot, path: str = "{}") -> Iterator[tuple[str, Numbers]]:
    if isinstance(result, Numbers):
        yield path, result
    elif isinstance(result, Group) and result.kind in ("sequence", "mapping"):
        for key, child in result.children.items():
            yield from _arrays(child, key.format(path))


def _involves(raw: Comparison, entry: str) -> bool:
    return raw.case.inputs.namespace.is_listed(entry, *raw.oracle.ops)


def _has_one_answer(raw: Comparison, result: Numbers) -> bool:
    namespace = raw.case.inputs.namespace
    name = namespace.target.symbol.rpartition(".")[2]
    is_discrete = not re.search("float|complex", result.dtype or type(next(iter(result.values), 0)).__name__)
    if is_discrete and (raw.case.dtype in HALVES or _involves(raw, "tie-ops")):
        return False
    indices = (elements_of(array) for array in raw.case.arrays if "int" in array.dtype)
    may_race = _involves(raw, "racing-ops") and any(len(set(elements)) < len(elements) for elements in indices)
    speaks_of_gpu = result.dtype is None and re.search(r"cuda|cpu|device|ptr|pinned|shared|storage", name)
    is_uninitialised = namespace.is_listed("uninitialised-ops", name)
    return not (may_race or is_uninitialised or speaks_of_gpu or _involves(raw, "pivoting-ops"))


def _is_ordinary(*results: Numbers) -> bool:
    """Outside an op's domain, and where it overflows, devices may fairly differ."""
    return all(r.values and all(cmath.isfinite(value) and abs(value) < 1e8 for value in r.values) for r in results)
