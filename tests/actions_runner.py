"""Runs the example workflows' jobs and action.yml's real steps, as GitHub's runner would."""

import base64
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import yaml
from conftest import ROOT, Repo
from loopback_github import REPOSITORY

WORKFLOWS = ROOT / "reviewbot/workflows"


def copy_of_source(folder):
    """What a user gets of this project, as a repository. pip builds in the folder that it installs from."""
    for name in ("pyproject.toml", "README.md", "LICENSE", "action.yml", ".pre-commit-hooks.yaml"):
        shutil.copy(ROOT / name, folder)
    for name in ("reviewbot", "checks"):
        shutil.copytree(ROOT / name, folder / name, symlinks=True, ignore=shutil.ignore_patterns("__pycache__"))
    Repo.create(folder).commit()
    return folder


def expanded(value, context):
    text = str(value).lower() if isinstance(value, bool) else str(value)
    return re.sub(r"\$\{\{ (\S+) \}\}", lambda found: str(context.get(found[1], "")), text)


@dataclass
class Job:
    status: int = 0
    log: str = ""
    summary: str = ""
    outputs: dict = field(default_factory=dict)
    environments: dict = field(default_factory=dict)
    """What each of the action's steps was given, by its id."""


@dataclass
class Runner:
    github: object
    action: Path
    temporary: Path
    """Shared between jobs, so that the action installs itself only once."""
    folder: Path
    artifacts: dict = field(default_factory=dict)

    def run(self, workflow, job_name, event_name, payload, token, *, matrix=None, persist=False, **inputs):
        job, workspace = Job(), Path(tempfile.mkdtemp(dir=self.folder))
        files = Path(tempfile.mkdtemp(dir=self.folder))
        (files / "event").write_text(json.dumps({**payload, "repository": {"default_branch": "main"}}))
        (files / "summary").touch()
        environment = os.environ | {
            "PATH": os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]]),
            "GITHUB_ACTION_PATH": str(self.action),
            "GITHUB_API_URL": self.github.api,
            "GITHUB_SERVER_URL": self.github.url,
            "GITHUB_REPOSITORY": REPOSITORY,
            "GITHUB_EVENT_NAME": event_name,
            "GITHUB_EVENT_PATH": str(files / "event"),
            "GITHUB_OUTPUT": str(files / "output"),
            "GITHUB_STEP_SUMMARY": str(files / "summary"),
            "RUNNER_TEMP": str(self.temporary),
        }
        context = {"github.token": token, "runner.temp": files, **{f"matrix.{k}": v for k, v in (matrix or {}).items()}}
        for step in yaml.safe_load((WORKFLOWS / workflow).read_text())["jobs"][job_name]["steps"]:
            given = {name: expanded(value, context) for name, value in step.get("with", {}).items()}
            match step.get("uses", "").partition("@")[0].partition("/")[2]:
                case "checkout":
                    environment["GITHUB_SHA"] = self._checkout(workspace, event_name, payload, token, persist)
                case "reviewbot":
                    given |= {name.replace("_", "-"): value for name, value in inputs.items()}
                    self._action(job, given, context, workspace, environment)
                    context |= {f"steps.{step.get('id')}.outputs.{name}": v for name, v in job.outputs.items()}
                case "upload-artifact" if given["path"]:
                    self.artifacts[given["name"]] = Path(given["path"]).read_bytes()
                case "download-artifact":
                    for name, data in self.artifacts.items():
                        Path(given["path"], name).mkdir(parents=True)
                        Path(given["path"], name, "report.json").write_bytes(data)
        job.summary = (files / "summary").read_text()
        return job

    def _checkout(self, workspace, event_name, payload, token, persist):
        """One commit, which on a pull request is its test merge."""
        origin, clone = self.github.origin, Repo.create(workspace)
        sha = payload.get("after", "").strip("0") and payload["after"]
        sha = sha or payload.get("merge_group", {}).get("head_sha") or self.github.base
        if event_name == "pull_request":
            tree = origin.git("merge-tree", "--write-tree", self.github.base, self.github.head)
            sha = origin.git("commit-tree", tree, "-p", self.github.base, "-p", self.github.head, "-m", "merge")
        header = "Authorization: Basic " + base64.b64encode(f"x-access-token:{token}".encode()).decode()
        setting = f"http.{self.github.url}/.extraheader"
        clone.git("-c", f"{setting}={header}", "fetch", "-q", "--depth=1", f"{self.github.url}/{REPOSITORY}", sha)
        clone.git("checkout", "-q", "--detach", sha)
        if persist:
            clone.git("config", setting, header)
        return sha

    def _action(self, job, given, outer, workspace, environment):
        action = yaml.safe_load((self.action / "action.yml").read_text())
        assert given.keys() <= action["inputs"].keys()
        context = {
            f"inputs.{name}": given.get(name, expanded(details.get("default", ""), outer))
            for name, details in action["inputs"].items()
        }
        outputs = Path(environment["GITHUB_OUTPUT"])
        for step in action["runs"]["steps"]:
            if job.status or ("if" in step and not context.get(re.fullmatch(r"(\S+) != ''", step["if"])[1])):
                continue
            outputs.write_text("")
            own = job.environments[step["id"]] = {name: expanded(v, context) for name, v in step.get("env", {}).items()}
            command = [step["shell"], "--noprofile", "--norc", "-eo", "pipefail", "-c", expanded(step["run"], context)]
            done = subprocess.run(command, cwd=workspace, env=environment | own, capture_output=True, text=True)
            job.status, job.log = done.returncode, job.log + done.stdout + done.stderr
            for name, _, value in (line.partition("=") for line in outputs.read_text().splitlines()):
                context[f"steps.{step['id']}.outputs.{name}"] = value
        job.outputs = {name: expanded(details["value"], context) for name, details in action["outputs"].items()}
