"""The Action from end to end. It installs itself with pip, so these tests need a package index."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from actions_runner import WORKFLOWS, Runner, copy_of_source
from conftest import ROOT
from loopback_github import READ_TOKEN, WRITE_TOKEN, serving

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the Action requires the sandbox")

OPS = '''"""Operations."""
{header}
import numpy as np


def double(x: np.ndarray):
    return x + x


def triple(x: np.ndarray):
    return x + x + x


def halve(x: np.ndarray):
    return x / 2
'''
NEW = '''

def magnitude(x: np.ndarray):
    """Equivalent to ``np.abs(x)``."""
    return {}
'''
FALSE, TRUE = (OPS.format(header="") + NEW.format(body) for body in ("np.maximum(x, 0)", "np.absolute(x)"))
CLAIM_LINE = 19
SELECT = {"select": "false-equivalence"}


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    return copy_of_source(tmp_path_factory.mktemp("action")), tmp_path_factory.mktemp("runner")


@pytest.fixture
def github(repo):
    """A pull request of two commits with a false claim. Its base has moved on, which renumbers the merge's lines."""
    repo.commit({"README": "one"})
    repo.commit({"ops.py": OPS.format(header="")})
    repo.git("checkout", "-q", "-b", "topic")
    # If the checkout were on the search path of one of the action's own steps, these would run.
    repo.commit(dict.fromkeys(("venv.py", "pip.py", "reviewbot.py"), "raise SystemExit('hijacked')\n"))
    head = repo.commit({"ops.py": FALSE})
    repo.git("checkout", "-q", "main")
    base = repo.commit({"ops.py": OPS.format(header="\n# One.\n# Two.\n# Three.\n")})
    repo.git("checkout", "-q", "topic")
    with serving(repo) as github:
        github.base, github.head = base, head
        yield github


@pytest.fixture
def runner(github, installed, tmp_path):
    return Runner(github, *installed, tmp_path)


def on_pull(runner, workflow, job, token, **inputs):
    return runner.run(workflow, job, "pull_request", {"pull_request": runner.github.pull()}, token, **SELECT | inputs)


def test_a_false_claim_is_reported_once_and_then_marked_fixed(runner, github):
    opened = on_pull(runner, "simple.yml", "review", WRITE_TOKEN)

    assert opened.status == 1, opened.log
    [comment], [summary] = github.inline, github.comments
    assert (comment["path"], comment["line"]) == ("ops.py", CLAIM_LINE)
    for part in ("np.abs(x)", "`magnitude(x)` gives", "`np.abs(x)` gives", "Ran on cpu with numpy", "```python"):
        assert part in comment["body"]
    assert "| cpu | 0 | 1 | 0 |" in summary["body"] and "| cpu | 0 | 1 | 0 |" in opened.summary
    assert (opened.outputs["errors"], opened.outputs["undecided"]) == ("1", "0")
    assert "seccomp" in json.loads(Path(opened.outputs["report"]).read_text())["environment"]["sandbox"]
    assert WRITE_TOKEN not in str(opened.environments["check"]) + opened.log

    writes = len(github.writes)
    assert on_pull(runner, "simple.yml", "review", WRITE_TOKEN, persist=True).status == 1
    assert len(github.writes) == writes

    github.head = github.origin.commit({"ops.py": TRUE})
    assert on_pull(runner, "simple.yml", "review", WRITE_TOKEN).status == 0
    assert (github.inline, github.comments, len(github.reviews)) == ([comment], [summary], 1)
    assert f"**Fixed** as of {github.head}" in comment["body"]
    assert "no findings" in summary["body"] and "| cpu | 1 | 0 | 0 |" in summary["body"]


def test_the_same_from_a_fork_in_two_workflows(runner, github):
    github.fork = "stranger/project"

    def both_workflows():
        checked = on_pull(runner, "forks-check.yml", "check", READ_TOKEN)
        run = {"event": "pull_request", "head_sha": github.head, "head_branch": "topic", "pull_requests": []}
        payload = {"workflow_run": {**run, "head_repository": {"full_name": github.fork}}}
        published = runner.run("forks-publish.yml", "publish", "workflow_run", payload, WRITE_TOKEN)
        assert published.status == 0, published.log
        assert "check" not in published.environments
        return checked

    checked = both_workflows()
    assert checked.status == 1 and f"::error file=ops.py,line={CLAIM_LINE}," in checked.log
    [comment] = github.inline
    assert comment["line"] == CLAIM_LINE

    writes = len(github.writes)
    both_workflows()
    assert len(github.writes) == writes

    github.head = github.origin.commit({"ops.py": TRUE})
    assert both_workflows().status == 0
    assert github.inline == [comment] and "**Fixed**" in comment["body"]


def test_a_gpu_runner_without_a_gpu_is_never_green(runner, github):
    working = on_pull(runner, "gpu.yml", "check", READ_TOKEN, matrix={"shard": 1}, device="cpu")
    broken = on_pull(runner, "gpu.yml", "check", READ_TOKEN, matrix={"shard": 2}, device="cuda:99")
    published = runner.run("gpu.yml", "publish", "pull_request", {"pull_request": github.pull()}, WRITE_TOKEN)

    assert (working.status, broken.status, published.status) == (1, 2, 2)
    assert "--device cuda:99 does not work" in broken.log
    assert len(github.inline) == 1
    assert "shard 2/2 is missing" in github.comments[0]["body"]


def test_privileged_events_run_no_reviewed_code(runner, github):
    payload = {"pull_request": github.pull()}
    for event in ("pull_request_target", "workflow_run"):
        refused = runner.run("simple.yml", "review", event, payload, WRITE_TOKEN)
        assert refused.status == 2 and "runs no reviewed code" in refused.log
        assert "check" not in refused.environments

    static = runner.run("simple.yml", "review", "pull_request_target", payload, WRITE_TOKEN, mode="static", **SELECT)

    assert static.status == 0 and static.outputs["undecided"] == "1" and "No code ran" in static.summary
    assert github.writes == []


@pytest.mark.parametrize("case", ["merge_group", "new branch", "forced push", "deleted branch"])
def test_events_without_a_pull_request_annotate(runner, github, case):
    event, payload = {
        "merge_group": ("merge_group", {"merge_group": {"base_sha": github.base, "head_sha": github.head}}),
        "new branch": ("push", {"before": "0" * 40, "after": github.head}),
        "forced push": ("push", {"before": "1" * 40, "after": github.head}),
        "deleted branch": ("push", {"before": github.head, "after": "0" * 40}),
    }[case]

    job = runner.run("simple.yml", "review", event, payload, WRITE_TOKEN, **SELECT)

    found = case != "deleted branch"
    assert (job.status, f"::error file=ops.py,line={CLAIM_LINE}," in job.log) == (int(found), found), job.log
    assert github.writes == []


def tool(name):
    found = shutil.which(name, path=os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]]))
    return found or pytest.skip(f"{name} is not installed")


@pytest.fixture
def project_with_workflows(repo):
    """The examples as `init` writes them."""
    for kind in ("simple", "gpu", "forks"):
        assert repo.run("init", "--workflow", kind, "--action", "some/reviewbot@" + "1a" * 20).returncode == 0
        if kind == "simple":
            (repo.root / ".github/workflows/reviewbot.yml").rename(repo.root / ".github/workflows/simple.yml")
    assert len(list(repo.root.glob(".github/workflows/*"))) == len(list(WORKFLOWS.iterdir()))
    repo.write({"local/action.yml": (ROOT / "action.yml").read_bytes()})
    return repo


def test_actionlint_passes(project_with_workflows):
    repo = project_with_workflows
    repo.write({".github/actionlint.yaml": "self-hosted-runner: {labels: [gpu]}"})
    # actionlint reads an action's file, and checks each use of its inputs and outputs, only if it is a local one.
    for path in list(repo.root.glob(".github/workflows/*")):
        path.with_stem(f"local-{path.stem}").write_text(
            path.read_text().replace("some/reviewbot@" + "1a" * 20, "./local")
        )

    done = subprocess.run([tool("actionlint")], cwd=repo.root, capture_output=True, text=True)

    assert done.returncode == 0, done.stdout + done.stderr


def test_zizmor_passes(project_with_workflows):
    command = [tool("zizmor"), "--offline", "--strict-collection", ".github/workflows", "local/action.yml"]

    done = subprocess.run(command, cwd=project_with_workflows.root, capture_output=True, text=True)

    assert done.returncode == 0, done.stdout + done.stderr


def test_every_input_and_output_is_documented_and_every_input_is_used():
    text, manual = (ROOT / "action.yml").read_text(), (ROOT / "docs/github.md").read_text()
    action = yaml.safe_load(text)

    assert [name for name in (*action["inputs"], *action["outputs"]) if f"`{name}`" not in manual] == []
    assert [name for name in action["inputs"] if f"${{{{ inputs.{name} }}}}" not in text] == []
    assert (WORKFLOWS / "simple.yml").read_text().partition("\n")[2] in manual
