"""No silent pass, no blame for an old fault, and no fix that blesses a new one."""

import json

import pytest
from conftest import Repo
from samples import environment, loud, shown, verdicts

CHANGE = ("--base", "HEAD~1")


def change(repo, base, head):
    repo.commit(base)
    repo.commit(head)


def test_a_large_change_gets_fewer_calls_for_each_function_and_still_shows_its_fault(repo):
    def module(last):
        flags = ", ".join(f"{name}=False" for name in "abcdefghij")
        head = f"(x: np.ndarray, y: np.ndarray, gain: float = 2.0, {flags})"
        bodies = ["x * gain + y"] * 5 + [last]
        return "import numpy as np\n" + "".join(f"def f{i}{head}:\n    return {b}\n" for i, b in enumerate(bodies))

    repo.commit({"ops.py": module("x * gain + y")})
    repo.commit({"ops.py": module("x * gain - y").replace("x * gain", "gain * x")})

    def calls(budget):
        report = repo.check(*CHANGE, "--select", "regression", "--same-behaviour", "--budget", budget)
        assert [finding["symbol"] for finding in report["findings"]] == ["ops.f5"]
        assert [claim["verdict"] for claim in report["claims"]] == ["held"] * 5 + ["refuted"]
        return int(report["claims"][0]["reason"].split()[3])

    assert calls("100") < calls("600")


@pytest.mark.slow
def test_the_budget_cannot_fall_between_head_and_base(repo):
    def module(one):
        slow = shown("time.sleep(600) or one()", name="slow")
        return f"import time\n\ndef one():\n    return {one}\n" + shown("one()") + shown("3 + one()", name="old") + slow

    change(repo, {"m.py": module(1)}, {"m.py": module(2)})

    report = repo.check(*CHANGE, "--select", "broken-example", "--budget", "8")

    assert [(finding["symbol"], finding["severity"]) for finding in report["findings"]] == [("m.f", "error")]
    assert report["claims"][-1]["reason"] == "the time budget ran out"


@pytest.mark.parametrize("base", [shown("2", prelude="import not_installed"), shown("__import__('os').abort()")])
def test_a_failure_that_base_cannot_replay_is_shown_as_such_and_fails_nothing(repo, base):
    change(repo, {"m.py": base}, {"m.py": shown("3") + shown("3", name="new")})

    report = repo.check(*CHANGE, "--select", "broken-example")

    assert [(finding["symbol"], finding["severity"]) for finding in report["findings"]] == [
        ("m.f", "note"),
        ("m.new", "error"),
    ]
    assert "not replayed on base" in report["findings"][0]["message"]


SQUARE = 'import numpy as np\n\ndef f(x: np.ndarray):\n    """Equivalent to ``x * x``."""\n    {}\n    return x\n'


@pytest.mark.parametrize(
    ("base", "head", "is_new"),
    [
        (SQUARE.format("x *= x"), SQUARE.format("x += x"), True),
        (SQUARE.format("x += x"), SQUARE.format("x *= x"), False),
        (shown("2"), shown("1 / 0"), True),
        (shown("1 / 0"), shown("2"), False),
        (shown("2"), shown("3"), False),
    ],
)
@pytest.mark.slow
def test_only_a_worse_failure_of_a_failing_claim_is_new(repo, base, head, is_new):
    change(repo, {"m.py": base}, {"m.py": head})

    assert bool(loud(repo.check(*CHANGE, "--select", "broken-example,false-equivalence"))) == is_new


@pytest.mark.parametrize(
    ("head", "place", "kind"),
    [
        ({"pkg/core.py": "def old(:\n    pass\n"}, ("pkg/core.py", 1), "syntax"),
        ({"pkg/core.py": "def old():\n    return 1\nLIMIT = olde()\n"}, ("pkg/core.py", 3), "import"),
        ({"pkg/core.py": "def new():\n    return 1\n"}, ("pkg/user.py", 1), "import"),
        ({"pkg/core.py": "def old():\n    return 0\n"}, ("pkg/user.py", 2), "import"),
        ({"pkg/core.py": None}, ("pkg/user.py", 1), "import"),
        ({"pkg/core.py": b"def old():\n    return 1\n'\xe9'\n"}, ("pkg/core.py", 3), "import"),
        ({"pkg/__init__.py": "from . import absent\n", "pkg/user.py": ""}, ("pkg/__init__.py", 1), "import"),
        ({"pkg/new.py": "LIMIT = undefined\n"}, ("pkg/new.py", 1), "import"),
        ({"helper.py": None}, ("train.py", 1), "import"),
    ],
)
@pytest.mark.slow
def test_a_change_that_stops_a_module_from_importing_is_one_error(repo, head, place, kind):
    base = {
        "pkg/__init__.py": "",
        "pkg/core.py": "def old():\n    return 1\n",
        "pkg/user.py": "from pkg.core import old\nSHARE = 1 / old()\n",
        "helper.py": "",
        "train.py": "import helper\nwhile True:\n    pass\n",
    }
    change(repo, base, head)

    (finding,) = repo.check(*CHANGE, "--select", "broken-call")["findings"]

    assert (finding["path"], finding["line"], finding["kind"], finding["severity"]) == (*place, kind, "error")
    assert kind == "syntax" or repo.reproduce(finding).returncode == 1
    assert repo.run("check", *CHANGE, "--static").returncode == (kind == "syntax")


@pytest.mark.parametrize(
    "head",
    [
        {"pkg/core.py": "import not_installed\n"},
        {"pkg/__init__.py": "try:\n    import not_installed\nexcept ImportError:\n    raise ImportError('get it')\n"},
        {"pkg/backend.py": "import not_installed\n"},
        {"examples/demo/__init__.py": shown("1", prelude="import not_installed")},
        {"train.py": shown("1", prelude="import not_installed")},
    ],
)
def test_a_package_that_the_environment_lacks_is_named_and_is_no_finding(repo, head):
    change(repo, {"pkg/__init__.py": "", "pkg/core.py": ""}, head)

    done = repo.run("check", *CHANGE, "--format", "json")
    report = json.loads(done.stdout)

    assert (done.returncode, loud(report), {claim["verdict"] for claim in report["claims"]}) == (0, [], {"undecided"})
    assert "not_installed" in " ".join(report["warnings"])


def test_a_module_that_never_imported_is_not_blamed_on_the_change(repo):
    broken = "raise RuntimeError('needs a GPU')\n"
    change(
        repo, {"pkg/__init__.py": "", "pkg/old.py": broken}, {"pkg/old.py": f"{broken}X = 1\n", "pkg/new.py": broken}
    )

    report = repo.check(*CHANGE)

    assert (loud(report), set(verdicts(report, "broken-call").values())) == ([], {"undecided"})


@pytest.mark.parametrize("importer", ["src/pkg/__init__.py", "src/pkg/ops.py"])
@pytest.mark.slow
def test_a_wrong_interpreter_gives_the_static_findings_and_status_2(repo, tmp_path, importer):
    environment(tmp_path / "bare", with_libraries=False)
    slip = "\ndef g(a):\n    return np.einsum('i->j', a)\n"
    repo.write({"src/pkg/__init__.py": ""})
    change(
        repo,
        {importer: shown("1", prelude="import numpy as np")},
        {importer: shown("+1", prelude="import numpy as np") + slip},
    )
    bare = ("--python", str(tmp_path / "bare"))

    done = repo.run("check", *CHANGE, *bare)

    assert (done.returncode, "error[invalid-dim-label]" in done.stdout) == (2, True)
    assert "No module named 'numpy'" in done.stderr
    assert "--python" in done.stderr
    assert repo.run("check", "src", *bare).returncode == 2
    assert repo.run("check", *CHANGE, *bare, "--static").returncode == 1
    assert repo.run("check", *CHANGE, *bare, "--fail-on", "never").returncode == 0


SWAP = "import torch\n\ndef f(x):\n    B, T, C = x.shape\n    return x.permute({})  # ({})\n"


@pytest.mark.parametrize(
    ("base", "head", "is_fixed"),
    [
        (shown("1"), shown("2"), False),
        (shown("1"), shown("1", output="2"), True),
        (SWAP.format("0, 2, 1", "B, C, T"), SWAP.format("2, 0, 1", "B, C, T"), False),
        (SWAP.format("0, 2, 1", "B, C, T"), SWAP.format("0, 2, 1", "C, B, T"), True),
    ],
)
@pytest.mark.slow
def test_fix_rewrites_only_a_claim_that_the_change_edited(repo, base, head, is_fixed):
    change(repo, {"m.py": base}, {"m.py": head})

    left = loud(repo.check(*CHANGE, "--select", "broken-example,wrong-shape", "--fix"))

    assert ((repo.root / "m.py").read_text(), len(left)) == ((base, 0) if is_fixed else (head, 1))


@pytest.mark.parametrize(
    "settings",
    [
        'fail-on = "never"',
        'exclude = ["m.py"]',
        'ignore = ["broken-example"]',
        'baseline = "other.json"',
        "[knowledge]\nexample-outside = { f = 'a download' }",
        'baseline = "known.json"',
    ],
)
@pytest.mark.slow
def test_an_untrusted_change_is_judged_by_the_gate_of_base(repo, settings):
    selection = 'select = ["broken-example", "broken-claim"]\n'
    base = {
        "m.py": shown("1"),
        "reviewbot.toml": selection + 'baseline = "known.json"',
        "known.json": '{"findings": []}',
    }
    change(repo, base, {"m.py": shown("2")})
    repo.run("check", *CHANGE, "--write-baseline", "known.json")
    repo.commit({"reviewbot.toml": selection + settings, "other.json": (repo.root / "known.json").read_bytes()})

    assert repo.run("check", "--base", "HEAD~2").returncode == 0
    assert repo.run("check", "--base", "HEAD~2", "--untrusted").returncode == 1
    assert repo.run("check", "--base", "HEAD~2", "--untrusted", "--baseline", "other.json").returncode == 1


def test_suppressions_that_a_change_adds_work_and_are_listed(repo):
    comment = "# reviewbot: ignore[broken-example] on purpose\n"
    old = comment.replace("on purpose", "known") + shown("2", name="old")
    change(repo, {"m.py": shown("1") + old}, {"m.py": old + comment + shown("2")})

    done = repo.run("check", *CHANGE, "--select", "broken-example", "--untrusted")

    assert (done.returncode, done.stdout.count("suppression added")) == (0, 1)
    assert "suppression added at m.py:8: broken-example" in done.stdout


@pytest.mark.parametrize("command", ["python absent.py", "python fails.py", "make test"])
def test_a_failed_trace_command_is_said(repo, command):
    change(repo, {"m.py": "def f():\n    return 1\n", "fails.py": "1 / 0\n"}, {"m.py": "def f():\n    return 2\n"})

    report = repo.check(*CHANGE, "--select", "untested-change", "--trace", command)

    assert [warning for warning in report["warnings"] if warning.startswith(f"--trace {command!r} failed")]


def test_named_files_that_are_not_reviewed_are_said(repo):
    files = {"a.ipynb": "{}", "b.txt": "", "old/c.py": ""}
    change(repo, {"reviewbot.toml": 'exclude = ["old"]'}, files)

    assert [skip["path"] for skip in repo.check("--static", *files)["skipped"]] == list(files)
    assert [skip["path"] for skip in repo.check("--static", *CHANGE)["skipped"]] == ["a.ipynb"]
    assert repo.check("--static", *CHANGE)["excluded"] == ["old/c.py"]


def test_base_and_head_are_named_and_upstream_is_preferred(repo):
    repo.git("update-ref", "refs/remotes/origin/main", repo.commit())
    upstream = repo.commit({"m.py": "import numpy as np\nnp.einsum('i->j', [1])\n"})
    repo.git("update-ref", "refs/remotes/upstream/main", upstream)
    repo.commit({"README": ""})

    done = repo.run("check", "--static")

    assert (done.returncode, f"the working tree against upstream/main ({upstream[:10]})" in done.stdout) == (0, True)


def test_a_base_that_is_head_gets_a_warning(repo, tmp_path):
    change(repo, {"m.py": ""}, {"m.py": "X = 1\n"})
    repo.git("clone", "-q", "--depth", "1", f"file://{repo.root}", str(tmp_path / "clone"))
    clone = Repo(tmp_path / "clone")
    for each in (repo, clone):
        assert "are the same commit" in each.check("--static")["warnings"][0]
        each.write({"m.py": "X = 2\n"})

    assert (repo.check("--static")["warnings"], "shallow" in clone.check("--static")["warnings"][0]) == ([], True)


def test_a_guessed_size_that_breaks_old_code_is_a_note_and_a_warning_in_new_code(repo):
    source = '''
        import numpy as np

        def centred(x: np.ndarray):
            """Args:
                x: of shape ``(N, D)`` or ``(D,)``.
            """
            return x - x.mean(axis=1, keepdims=True)
    '''
    repo.commit()
    repo.commit({"ops.py": source})

    whole, new = (repo.check("--select", "broken-call", *scope)["findings"] for scope in (["ops.py"], CHANGE))

    assert [finding["severity"] for finding in [*whole, *new]] == ["note", "warning"]
