"""One cause gives one finding, and on a change only what it introduces is reported."""

import pytest

from reviewbot.engine.causes import merged
from reviewbot.finding import Finding, Related


def found(check, kind="values", severity="error", symbol="ops.f", line=5, entry="ops.f", **fields):
    fields = {"path": "ops.py", "repro": "assert False", **fields}
    return Finding(
        check=check,
        kind=kind,
        severity=severity,
        line=line,
        end_line=line,
        symbol=symbol,
        message="m",
        entry=entry,
        **fields,
    )


def test_a_claim_comes_before_a_regression_and_that_before_a_law():
    law, regression = found("stride-dependence", line=7), found("regression", "shape", "note", line=6)
    claim = found("false-equivalence", severity="warning", entry=None)

    [of_two], [of_three] = merged([law, regression]), merged([law, regression, claim])

    assert (of_two.check, of_two.severity) == ("regression", "error")
    assert (of_three.check, of_three.severity) == ("false-equivalence", "error")
    assert of_three.related == (Related("ops.py", 6, "regression: m"), Related("ops.py", 7, "stride-dependence: m"))


def test_a_constructor_gives_way_to_the_method_that_fails_on_the_same_call():
    both = [
        found("regression", symbol=f"ops.Box.{name}", line=line, entry="ops.Box")
        for line, name in enumerate(["__init__", "area"])
    ]

    assert [finding.symbol for finding in merged(both)] == ["ops.Box.area"]


def test_a_helper_gives_way_to_the_changed_function_in_which_the_call_fails():
    raised = (Related("ops.py", 9, "it happens here"),)
    helper = found("regression", "exception", symbol="core.inverse", path="core.py", related=raised)

    assert [finding.symbol for finding in merged([helper, found("regression", "exception", related=raised)])] == [
        "ops.f"
    ]


def test_callers_give_way_to_the_line_that_raises():
    raised = (Related("ops.py", 5, "it happens here"),)
    caller = found("regression", "exception", symbol="use.g", entry="use.g", path="use.py", related=raised)

    assert [finding.symbol for finding in merged([caller, found("regression", "exception")])] == ["ops.f"]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (found("regression"), found("input-mutation", "mutation")),
        (found("regression"), found("regression", symbol="ops.g", entry="ops.g", line=9)),
        (found("false-equivalence", entry=None), found("wrong-formula", entry=None)),
        (found("wrong-shape", "shape", entry=None, repro=None), found("regression")),
    ],
    ids=["another kind", "another function", "two claims", "a claim that did not run"],
)
def test_other_causes_stay_apart(one, other):
    assert set(merged([one, other])) == {one, other}


def test_a_change_that_breaks_a_claim_and_a_promise_gives_one_finding(repo):
    source = '''
        import numpy as np

        def magnitude(x: np.ndarray):
            """Equivalent to ``np.abs(x)``."""
            return np.maximum(x, {})
    '''
    repo.commit({"ops.py": source.format("-x")})
    repo.write({"ops.py": source.format("0")})

    report = repo.check("--select", "false-equivalence,regression", "--same-behaviour")

    [finding] = report["findings"]
    assert (finding["check"], finding["severity"]) == ("false-equivalence", "error")
    assert [(place["line"], place["message"].partition(":")[0]) for place in finding["related"]] == [(5, "regression")]
    assert [claim["verdict"] for claim in report["claims"]] == ["refuted", "refuted"]


def test_an_old_fault_of_a_law_is_not_reported_and_a_new_one_is(repo):
    function = '''
        def {}(signal: np.ndarray, other: np.ndarray):
            """
            >>> mixed = {}(np.array([1.0, 2.0]), np.array([3.0, 5.0]))
            """
            {}
            return signal + other
    '''

    def module(**steps):
        return "        import numpy as np\n" + "".join(
            function.format(name, name, step) for name, step in steps.items()
        )

    repo.commit({"ops.py": module(old="signal *= 0.5", new="signal = signal / 2", mended="signal *= 0.5")})
    repo.write({"ops.py": module(old="signal /= 2", new="signal /= 2", mended="signal = signal / 2")})

    report = repo.check("--select", "input-mutation")

    assert [finding["symbol"] for finding in report["findings"]] == ["ops.new"]
    assert [claim["verdict"] for claim in report["claims"]] == ["refuted", "refuted", "held"]
    assert report["claims"][0]["reason"].startswith("base has the same fault: `old(signal, other)` changes")


def test_a_crash_gives_way_to_the_static_finding_on_its_line(repo):
    source = 'import numpy as np\ndef trace(m: np.ndarray):\n    """`m` has shape ``(3, 3)``."""\n    return {}\n'
    repo.commit({"forms.py": source.format("np.trace(m)")})
    repo.commit({"forms.py": source.format('np.einsum("ii->k", m)')})

    [finding] = repo.check("--base", "HEAD~1")["findings"]

    assert finding["check"] == "invalid-dim-label"
    assert any(related["message"].startswith("regression: ") for related in finding["related"])
    assert finding["message"].count("ValueError") == repo.reproduce(finding).stderr.count("ValueError") == 1
