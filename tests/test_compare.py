"""The judging code itself: the comparator and the input generators."""

import math

import numpy as np
import pytest
import torch

from reviewbot.config import load_knowledge
from reviewbot.text.signatures import Parameter
from reviewbot.worker.inputs.hints import Hint, hint_for
from reviewbot.worker.inputs.sampler import Sampler
from reviewbot.worker.inputs.values import Array, Literal
from reviewbot.worker.libraries import LIBRARIES
from reviewbot.worker.oracle.compare import assertion, difference, is_informative, snapshot
from reviewbot.worker.oracle.shrink import shrink

T = torch.tensor


def built(array):
    return eval(array.source("cpu"), {"torch": torch, "np": np})


@pytest.mark.parametrize(
    ("left", "right"),
    [
        (T([math.nan, math.inf]), T([math.nan, math.inf])),
        (T([1000.0, 1e-9]), T([1000.01, 0.0])),
        (torch.empty(0, 2), torch.empty(0, 2)),
        (T([1.5]), np.array([1.5])),
        (T(2.0), 2),
        ((T(1), None), [T(1), None]),
        (T([1, 2]), [1, 2]),
    ],
)
def test_agreement(left, right):
    assert difference(snapshot(left), snapshot(right)) is None


@pytest.mark.parametrize(
    ("left", "right", "kind", "extreme"),
    [
        (T([1.0]), T([1.001]), "values", False),
        (T([1.0]), T([math.nan]), "values", True),
        (T([math.inf]), T([-math.inf]), "values", True),
        (T([1j]), T([-1j]), "values", False),
        (T([10**6]), T([10**6 + 1]), "values", False),
        (T([1.0]), T([[1.0]]), "shape", False),
        (torch.empty(0, 2), torch.empty(0, 3), "shape", False),
        (T([1.0]), T([1.0]).double(), "dtype", False),
        ((T(1), T(2)), (T(1),), "structure", False),
        ({"a": np.ones(2)}, {"a": np.zeros(2)}, "values", False),
        (T([1.0, 2.0]), np.array([1.0, 3.0]), "values", False),
        (1.0, 2.0, "values", False),
    ],
)
def test_difference_is_named_and_its_assertion_fails(left, right, kind, extreme):
    found = difference(snapshot(left), snapshot(right))

    assert (found.kind, found.extreme) == (kind, extreme)
    with pytest.raises(AssertionError):
        exec(assertion(found, "left", "right"), {"torch": torch, "np": np, "left": left, "right": right})


@pytest.mark.parametrize("result", [None, T([math.nan]), torch.empty(0), object()])
def test_agreement_on_nothing_says_nothing(result):
    assert not is_informative(snapshot(result))


@pytest.mark.parametrize("library", ["torch", "numpy"])
@pytest.mark.parametrize("shape", [(), (3,), (0, 2), (2, 0), (2, 3, 4), (30, 30)])
def test_arrays_are_built_as_described(library, shape):
    plain, strided = (built(Array(library, shape, "float32", strided=flag)) for flag in (False, True))

    assert (tuple(plain.shape), str(plain.dtype).rpartition(".")[2]) == (shape, "float32")
    assert plain.tolist() == strided.tolist()
    assert len(set(plain.reshape(-1).tolist())) == math.prod(shape)
    assert math.prod(shape) < 2 or not np.asarray(strided).flags.c_contiguous


def test_structured_fills():
    assert np.linalg.eigvalsh(built(Array("numpy", (2, 4, 4), "float64", "definite"))).min() > 0
    assert np.linalg.matrix_rank(built(Array("numpy", (3, 3), "float64", "singular"))) == 1
    assert np.allclose(built(Array("numpy", (2, 5), "float64", "simplex")).sum(-1), 1)


@pytest.mark.parametrize(
    ("parameter", "description", "expected"),
    [
        (Parameter("axis", "None", "int | tuple[int, ...] | None"), "", {"kinds": ("dims", "dim")}),
        (Parameter("xs", None, "Sequence[Tensor]"), "", {"kinds": ("arrays",)}),
        (Parameter("mode", "'a'", "Literal['a', 'b']"), "", {"choices": ("'a'", "'b'")}),
        (Parameter("scale", "1"), "", {"kinds": ("float",)}),
        (
            Parameter("w", None, "Tensor"),
            "positive, of shape ``(n, 3)``",
            {"shapes": (("n", "3"),), "fill": "positive"},
        ),
    ],
)
def test_hints(parameter, description, expected):
    hint = hint_for(parameter, "", description, load_knowledge({}))
    assert {name: getattr(hint, name) for name in expected} == expected


def test_search_varies_rank_dtype_and_sign_of_dims():
    sampler = Sampler({"x": Hint(("array",)), "dim": Hint(("dim",))}, (), LIBRARIES["torch"], 0)
    samples = list(sampler.search(lambda sample: True, 100))

    assert {len(sample["x"].shape) for sample in samples} == {1, 2, 3, 4}
    assert {sample["x"].dtype for sample in samples} == {"float32", "float64", "int64"}
    assert {-1, 0, 1} <= {int(sample["dim"].code) for sample in samples}


def test_shrinking_reaches_the_smallest_failing_input():
    start = {"x": Array("numpy", (2, 4, 3, 5), "float32", strided=True), "k": Literal("5"), "flag": Literal("True")}
    smallest = shrink(start, {}, {"flag"}, lambda sample: len(sample["x"].shape) > 1 and sample["x"].shape[-1] > 1)

    assert smallest == {"x": Array("numpy", (1, 2), "float64", "counting", digits=0), "k": Literal("1")}


def test_a_large_array_keeps_its_values_in_double_precision():
    single = built(Array("torch", (30, 30), "float32"))
    torch.set_default_dtype(torch.float64)
    try:
        double = built(Array("torch", (30, 30), "float64"))
    finally:
        torch.set_default_dtype(torch.float32)
    torch.testing.assert_close(double.float(), single)
