"""Shards, baselines, pre-commit, lintrunner, `init` and `doctor`."""

import json
import os
import re
import shlex
import subprocess
import sys

import pytest
import yaml
from actions_runner import copy_of_source
from conftest import ROOT

from reviewbot.config import Config, load_config
from reviewbot.engine.shards import Shard
from reviewbot.registry import Check
from reviewbot.source.lines import EVERY_LINE
from reviewbot.subject import Edit, Subject

CLAIMS = ("--select", "broken-claim,false-equivalence")
SETTINGS = {"reviewbot.toml": 'select = ["broken-claim", "false-equivalence"]\n'}


def module(claim="np.abs(x)", body="np.abs(x)", name="f"):
    return (
        f'import numpy as np\n\n\ndef {name}(x: np.ndarray):\n    """Equivalent to ``{claim}``."""\n    return {body}\n'
    )


GOOD, FALSE, UNPARSABLE = module(), module(body="np.maximum(x, 0)"), module(claim="np.abs(x")


def tool(repo, name, *arguments, **variables):
    search_path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    environment = os.environ | {"PATH": search_path, **variables}
    return subprocess.run(
        [name, *arguments], cwd=repo.root, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )


@pytest.mark.slow
def test_three_shards_merged_equal_one_run(repo, tmp_path):
    calls_helper = "from helper import size\n" + module(body="size(x)")
    repo.commit(
        {"helper.py": "def size(x):\n    return abs(x)\n", "user.py": calls_helper, "old.py": FALSE, "a.py": FALSE}
    )
    suppressed = FALSE.replace("ndarray):", "ndarray):  # reviewbot: ignore[false-equivalence] known")
    files = {
        "helper.py": "def size(x):\n    return x\n",
        "old.py": None,
        "moved.py": FALSE,
        "a.py": FALSE + "\nA = 1\n",
    }
    repo.commit(
        files | {"b.py": module("np.negative(x)"), "c.py": GOOD, "d.py": UNPARSABLE, "e.py": suppressed, "f.py": "("}
    )
    change = ("--base", "HEAD~1", "--head", "HEAD", *CLAIMS)
    whole = repo.check(*change)
    shards = [repo.check(*change, "--shard", f"{index}/3") for index in (1, 2, 3)]
    for index, shard in enumerate(shards):
        (tmp_path / f"{index}.json").write_text(json.dumps(shard))

    together = repo.run("publish", "--dry-run", "--format", "json", *tmp_path.glob("*.json"))
    short = repo.run("publish", "--dry-run", tmp_path / "0.json", tmp_path / "2.json")

    assert [finding["path"] for finding in whole["findings"]] == ["b.py", "d.py", "user.py"]
    assert sum(len(shard["claims"]) for shard in shards) == len(whole["claims"])
    for part in ("findings", "claims", "skipped", "suppressed", "warnings"):
        assert json.loads(together.stdout)[part] == whole[part]
    assert short.returncode == 2 and "shard 2/3 is missing" in short.stdout and "shard 2/3 is missing" in short.stderr


def test_a_check_of_all_files_at_once_runs_in_exactly_one_shard():
    subjects = [Subject(None, f"{name}.py", EVERY_LINE, EVERY_LINE) for name in "abcde"]
    checks = [Check(name, "", frozenset(), False, True, None, lambda _: []) for name in "vwxy"]

    shards = [Shard((index, 3), subjects, checks) for index in (1, 2, 3)]

    assert sorted(check.name for shard in shards for check in shard.checks if check.check_review) == list("vwxy")
    assert sorted(subject.path for shard in shards for subject in shard.subjects) == [s.path for s in subjects]


def test_shards_are_balanced_by_changed_definitions():
    def subject(name, edits):
        return Subject(None, name, EVERY_LINE, EVERY_LINE, edits=(Edit("f", EVERY_LINE, None),) * edits)

    subjects = [subject("a.py", 9), subject("b.py", 3), subject("c.py", 3), subject("d.py", 3)]

    shards = [[each.path for each in Shard((index, 2), subjects, []).subjects] for index in (1, 2)]

    assert shards == [["a.py"], ["b.py", "c.py", "d.py"]]


def test_a_baseline_hides_known_findings_and_sheds_fixed_ones(repo):
    repo.commit({"a.py": UNPARSABLE, "b.py": UNPARSABLE, "c.py": UNPARSABLE, **SETTINGS})
    assert repo.run("check", ".", "--write-baseline", "known.json").returncode == 0
    settings = SETTINGS["reviewbot.toml"] + 'baseline = "known.json"\n'
    repo.write({"a.py": "# Moved down.\n" + UNPARSABLE, "b.py": "", "d.py": UNPARSABLE, "reviewbot.toml": settings})

    report = repo.check(".")
    repo.run("check", "b.py", "--write-baseline", "known.json")

    assert ([finding["path"] for finding in report["findings"]], report["suppressed"]) == (["d.py"], 2)
    assert report["warnings"] == ["1 of the baseline's entries match nothing; --write-baseline drops them"]
    assert [entry["path"] for entry in json.loads((repo.root / "known.json").read_text())["findings"]] == [
        "a.py",
        "c.py",
    ]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--shard", "4/3"], "is not I/N"),
        (["--baseline", "absent.json"], "--write-baseline makes one"),
        (["--baseline", "a.py"], "is not JSON"),
        (["--untrusted"], "needs a change"),
    ],
)
def test_bad_options_name_the_cause(repo, options, cause):
    repo.commit({"a.py": ""})

    done = repo.run("check", "a.py", *options)

    assert done.returncode == 2 and cause in done.stderr and len(done.stderr.splitlines()) == 1


def test_an_untrusted_change_cannot_raise_its_own_limits(repo):
    repo.commit({"reviewbot.toml": "timeout = 0.5\n"})
    repo.commit({"reviewbot.toml": "timeout = 60\n", "a.py": "import time\n" + module(body="time.sleep(20)")})

    report = repo.check("--base", "HEAD~1", "--untrusted", "--select", "false-equivalence")

    assert "timed out" in report["claims"][0]["reason"] and "after 60" not in report["claims"][0]["reason"]
    assert report["warnings"] == ["the change edits reviewbot's settings, and those of base are used: timeout"]


@pytest.mark.slow
def test_pre_commit_try_repo_blocks_a_bad_commit_and_passes_a_good_one(repo, tmp_path):
    """pre-commit installs the hooks with pip, so this needs a package index."""
    (tmp_path / "source").mkdir()
    source = copy_of_source(tmp_path / "source")
    repo.commit({"old.py": UNPARSABLE, **SETTINGS})

    def try_repo(files):
        repo.write(files)
        repo.git("add", "-A")
        done = tool(repo, "pre-commit", "try-repo", source, PRE_COMMIT_HOME=str(tmp_path / "home"), PIP_COMPILE="0")
        return done.returncode, *done.stdout.partition("\nreviewbot-verify.")[::2]

    status, static, executed = try_repo({"a.py": UNPARSABLE, "b.py": FALSE})
    assert status == 1
    assert "a.py:5" in static and "b.py:5" not in static and "b.py:5" in executed

    status, static, executed = try_repo({"a.py": GOOD, "b.py": GOOD, "old.py": UNPARSABLE + "\nA = 1\n"})
    assert status == 0, static + executed


def local_hook():
    hook = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())[0]
    entry = hook["entry"].replace("reviewbot", f"{shlex.quote(sys.executable)} -m reviewbot", 1)
    local = {"repo": "local", "hooks": [{**hook, "entry": entry, "language": "system", "exclude": "^vendor"}]}
    return {".pre-commit-config.yaml": json.dumps({"repos": [local]}), **SETTINGS}


@pytest.fixture
def hooked(repo, tmp_path):
    """Runs git with the hooks installed. The branch `other` has two faults, and one line that main may edit too."""
    shared = "LIMIT = {}\n" + "# Apart.\n" * 5 + UNPARSABLE
    repo.commit({"shared.py": shared.format(0), **local_hook()})
    repo.git("checkout", "-q", "-b", "other")
    repo.commit({"theirs.py": UNPARSABLE, "shared.py": shared.format(1) + module("np.abs(x", name="theirs")})
    repo.git("checkout", "-q", "main")
    home = {"PRE_COMMIT_HOME": str(tmp_path / "home")}
    tool(repo, "pre-commit", "install", "-t", "pre-commit", "-t", "pre-merge-commit", **home)
    return lambda *given: tool(repo, "git", "-c", "user.name=test", "-c", "user.email=t@example.com", *given, **home)


def test_a_clean_merge_is_not_blamed_for_the_other_branch(repo, hooked):
    repo.write({"ours.py": GOOD})
    repo.git("add", "-A")
    hooked("commit", "-m", "ours")

    done = hooked("merge", "--no-edit", "other")

    assert done.returncode == 0 and "Passed" in done.stdout, done.stdout


@pytest.mark.parametrize("style", ["merge", "diff3"])
def test_in_a_conflicted_merge_only_the_resolution_is_reviewed(repo, hooked, style):
    shared = repo.root / "shared.py"
    shared.write_text(shared.read_text().replace("LIMIT = 0", "LIMIT = 2"))
    hooked("commit", "-am", "ours")
    assert "CONFLICT" in hooked("-c", f"merge.conflictStyle={style}", "merge", "other").stdout
    resolved = "LIMIT = 3\n" + shared.read_text().partition(">>>>>>> other\n")[2]

    shared.write_text(resolved + module("np.abs(x", name="mine"))
    bad = hooked("commit", "-am", "merge")
    shared.write_text(resolved)
    good = hooked("commit", "-am", "merge")

    assert bad.returncode == 1 and re.findall(r"--> \S+ in (\S+)", bad.stdout) == ["shared.mine"], bad.stdout
    assert good.returncode == 0, good.stdout


@pytest.mark.parametrize("side", ["--ours", "--theirs"])
@pytest.mark.parametrize("recorded", [True, False])
@pytest.mark.slow
def test_taking_one_side_of_a_conflict_adds_nothing(repo, hooked, side, recorded):
    shared = repo.root / "shared.py"
    shared.write_text(shared.read_text().replace("LIMIT = 0", "LIMIT = 2"))
    hooked("commit", "-am", "ours")
    hooked("merge", "other")
    if not recorded:  # As before git 2.34.
        repo.git("update-ref", "-d", "AUTO_MERGE")
    repo.git("checkout", side, "shared.py")

    done = hooked("commit", "-am", "merge")

    assert done.returncode == 0, done.stdout


def test_pre_commit_on_commits_ranges_and_all_files(repo, tmp_path):
    repo.commit({"old.py": UNPARSABLE, **local_hook()})
    repo.commit({"in_range.py": UNPARSABLE, "old.py": UNPARSABLE + "\nA = 1\n"})

    def reported(*command):
        done = tool(repo, *command, PRE_COMMIT_HOME=str(tmp_path / "home"))
        names = [name for name in ("old", "in_range", "staged", "vendor") if f"--> {name}.py" in done.stdout]
        assert done.returncode == bool(names), done.stdout
        return names

    assert reported("pre-commit", "run", "--from-ref", "HEAD~1", "--to-ref", "HEAD") == ["in_range"]
    repo.write({"staged.py": UNPARSABLE, "vendor.py": UNPARSABLE})
    repo.git("add", "-A")
    assert reported("pre-commit", "run", "--all-files") == ["old", "in_range", "staged"]
    reported("pre-commit", "install")
    repo.write({"staged.py": GOOD})
    commit = ("git", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-m", "change")
    assert reported(*commit) == ["staged"]
    assert reported(*commit, "--all") == []


def test_lintrunner_blocks_a_bad_commit_and_patches_it(repo, tmp_path):
    manual = (ROOT / "docs/integrations.md").read_text()
    adapter = "[[linter]]" + manual.partition("[[linter]]")[2].partition("```")[0]
    adapter = adapter.replace('["reviewbot",', f'[{json.dumps(sys.executable)}, "-m", "reviewbot",')
    repo.commit({".lintrunner.toml": adapter, **SETTINGS})
    repo.commit({"a.py": module(claim="np.absolut(x)")})
    lintrunner = ("lintrunner", "--data-path", tmp_path / "data")

    bad = tool(repo, *lintrunner)
    tool(repo, *lintrunner, "--apply-patches")
    good = tool(repo, *lintrunner)

    assert bad.returncode == 1 and "(REVIEWBOT) broken-claim" in bad.stdout
    assert (repo.root / "a.py").read_text() == module(claim="np.absolute(x)")
    assert good.returncode == 0, good.stdout


def test_init_overwrites_nothing(repo):
    repo.write({"inner/a.py": ""})
    first = repo.run("init", "--action", "some/reviewbot@v1", cwd="inner")
    assert "uses: some/reviewbot@v1" in (repo.root / ".github/workflows/reviewbot.yml").read_text()
    assert load_config(repo.root) == Config() and first.stdout.count("Wrote") == 2

    repo.write(
        {".github/workflows/reviewbot.yml": "mine", "reviewbot.toml": None, "pyproject.toml": "[tool.reviewbot]"}
    )
    second = repo.run("init")

    assert (second.returncode, second.stdout.count("Kept")) == (0, 2)
    assert (repo.root / ".github/workflows/reviewbot.yml").read_text() == "mine"
    assert not (repo.root / "reviewbot.toml").exists()


def test_doctor_names_each_problem_and_its_remedy(repo, tmp_path):
    repo.commit({"src/fine/__init__.py": "", "needy/__init__.py": "import absent_module", "reviewbot.toml": "sead = 1"})
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "bare"], check=True)

    done = repo.run("doctor", "--python", tmp_path / "bare", "--device", "cuda")

    lines = done.stdout.splitlines()
    problems = {line.split()[1]: line + lines[n + 1] for n, line in enumerate(lines) if line.startswith("problem")}
    assert done.returncode == 1 and list(problems) == ["settings", "libraries", "project", "devices"]
    assert "did you mean 'seed'" in problems["settings"] and "--python" in problems["libraries"]
    assert "absent_module" in problems["project"] and "CUDA build" in problems["devices"]
    assert "fine runs from the reviewed tree" in done.stdout


@pytest.mark.slow
def test_doctor_passes_a_working_set_up(repo):
    repo.commit({"fine/__init__.py": ""})

    done = repo.run("doctor")

    assert done.returncode == 0 and "torch 2." in done.stdout and "sandbox" in done.stdout
