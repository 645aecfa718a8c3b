import importlib.util

import pytest

pytestmark = pytest.mark.skipif(not importlib.util.find_spec("jax"), reason="needs JAX, which is not installed")

SOURCE = '''
import jax
import jax.numpy as jnp


def spread(x: jax.Array) -> jax.Array:
    """Equivalent to ``jnp.std(x, ddof=1)``."""
    return jnp.sqrt(jnp.mean((x - x.mean()) ** 2))


def doubled(x: jax.Array) -> jax.Array:
    """Equivalent to ``jnp.add(x, x)``."""
    return 2 * x


def halved(x: jax.Array) -> jax.Array:
    """Claims run in 64-bit mode; examples must not.

    >>> halved(jnp.array([1.0, 3.0]))
    Array([0.5, 1.5], dtype=float32)
    """
    return x / 2
'''


def test_claims_and_examples_run_on_jax_arrays(repo):
    repo.commit({"ops.py": SOURCE})

    report = repo.check("ops.py", "--select", "false-equivalence,broken-example", "--device", "cpu", "--jobs", "1")

    verdicts = {claim["symbol"]: claim["verdict"] for claim in report["claims"]}
    assert verdicts == {"ops.spread": "refuted", "ops.doubled": "held", "ops.halved": "held"}
    assert "torch" not in report["environment"]["libraries"]
    assert "AssertionError" in repo.reproduce(report["findings"][0]).stderr
