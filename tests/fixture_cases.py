"""Reads the cases under fixtures/ and reviews them. docs/plugins.md describes their format."""

import json
import re
import subprocess
import sys
import textwrap
from dataclasses import dataclass, field

from conftest import ROOT, Repo

from reviewbot import registry
from reviewbot.finding import VERDICTS

FIXTURES = ROOT / "fixtures"
MARK = re.compile(r" *(?:# |// |<!-- )?\bexpect([+-]\d+)?: ([\w ,-]*\w)(?: -->)?")
EXAMPLE = re.compile(r"^(Before|Bad|Good)(?: \(([\w./]+)\))?:\n\n((?:(?: {4}.*)?\n)+)", re.M)
PROJECT_WIDE = {"tests", "conftest.py", "pyproject.toml", "reviewbot.toml", "src"}
ONE_FINDING_PER_CHANGE = {"undocumented-api", "untested-change"}


@dataclass(frozen=True, eq=False)
class Case:
    """`base` and `head` give the text of each file, marks included."""

    check: str
    name: str
    head: dict[str, str]
    base: dict[str, str] = field(default_factory=dict)
    message: str | None = None

    def __str__(self):
        return f"{self.check}/{self.name}"

    @property
    def paths(self):
        return self.base.keys() | self.head.keys()

    @property
    def marks(self):
        return sorted(
            (path, number + int(offset or 0), label)
            for path, text in self.head.items()
            for number, line in enumerate(text.split("\n"), 1)
            for offset, labels in MARK.findall(line)
            for label in labels.split(", ")
        )

    @property
    def checks(self):
        return {self.check, *(label.split()[0] for _, _, label in self.marks)} - set(VERDICTS)

    @property
    def top_level_names(self):
        return {path.partition("/")[0] for path in self.paths}

    def can_share_with(self, other):
        """Whether one review of both tells each what a review of its own would."""
        mine, theirs = self.top_level_names, other.top_level_names
        same_review = (self.check, self.checks, self.message) == (other.check, other.checks, other.message)
        disturbing = mine & theirs or (mine | theirs) & PROJECT_WIDE or self.checks & ONE_FINDING_PER_CHANGE
        return same_review and not disturbing


@dataclass(frozen=True)
class Outcome:
    """One case's part of a report."""

    repo: Repo
    findings: list[dict]
    claims: list[dict]
    skipped: list[dict]

    @property
    def results(self):
        """Each finding and claim as a mark would name it, with its explanation."""
        findings = [
            ((f["path"], f["line"], f"{f['check']} {f['kind']} {f['severity']}"), f["message"]) for f in self.findings
        ]
        return findings + [((c["path"], c["line"], c["verdict"]), c["reason"] or c["text"]) for c in self.claims]


def read_case(path):
    if path.is_file():
        return Case(path.parent.name, path.stem, {path.name: path.read_text()})
    message = (path / "message").read_text().strip() if (path / "message").exists() else None
    return Case(path.parent.name, path.name, _files_in(path / "head"), _files_in(path / "base"), message)


def cases_of(check):
    return [read_case(path) for path in sorted((FIXTURES / check).glob("[!._]*"))]


def examples_of(check):
    """The indented blocks under "Bad:" and "Good:" in the check's docstring. "Bad (Name.cs):" names the file."""
    before = {}
    for label, name, code in EXAMPLE.findall(registry.load(check).doc + "\n"):
        if label == "Before":
            before = {name or "example.py": textwrap.dedent(code).strip() + "\n"}
            continue
        folder = label.lower()
        # Without any test in the project, untested-change has nothing to say.
        base = {f"{folder}/tests/test_nothing.py": "def test_nothing():\n    pass\n"}
        head = {f"{folder}/__init__.py": "", f"{folder}/{name or 'example.py'}": textwrap.dedent(code).strip() + "\n"}
        base |= {f"{folder}/{file}": text for file, text in before.items()} | (
            {f"{folder}/__init__.py": ""} if before else {}
        )
        yield Case(check, folder, base | head, base, "Refactor" if before else None)


def _files_in(folder):
    paths = [path for path in sorted(folder.rglob("*")) if path.is_file() and "__pycache__" not in path.parts]
    return {path.relative_to(folder).as_posix(): path.read_text() for path in paths}


def batches(cases):
    """The cases in groups that can each be one review."""
    groups = []
    for case in cases:
        if group := next((group for group in groups if all(map(case.can_share_with, group))), None):
            group.append(case)
        else:
            groups.append([case])
    return groups


class Review:
    """A batch of cases, side by side in one repository, as the commits HEAD~1 and HEAD."""

    def __init__(self, cases, root):
        self.cases = cases
        self.owners = {path: case for case in cases for path in case.paths}
        self.repo = Repo.create(root)
        for case in cases:
            self.repo.write(_without_marks(case.base))
        self.repo.commit()
        for case in cases:
            self.repo.write(dict.fromkeys(case.base) | _without_marks(case.head))
        self.repo.git("add", "-A")
        self.repo.git("commit", "-q", "--allow-empty", "-m", cases[0].message or "change")

    def run(self, *options):
        """The outcome of each case."""
        selected = ",".join(sorted(self.cases[0].checks))
        options += "--device", "cpu", "--jobs", "1", "--budget", "9000"  # No case is hurried for the others' sake.
        report = self.repo.check("--base", "HEAD~1", "--select", selected, *options)
        outcomes = {case: Outcome(self.repo, [], [], []) for case in self.cases}
        for part in ("findings", "claims", "skipped"):
            for entry in report[part]:
                assert entry["path"] in self.owners, f"belongs to no case: {entry}"
                getattr(outcomes[self.owners[entry["path"]]], part).append(entry)
        return outcomes

    def run_and_reproduce(self):
        """As `run`. A finding that has a reproducer gains "replay": how the script ended, and what it printed.

        A regression also gains "replay_on_base".
        """
        outcomes = self.run()
        executed = [finding for outcome in outcomes.values() for finding in outcome.findings if finding["repro"]]
        self._replay(executed, "replay")
        if regressions := [finding for finding in executed if finding["check"] == "regression"]:
            self.repo.git("checkout", "-q", "HEAD~1")
            self._replay(regressions, "replay_on_base")
            self.repo.git("checkout", "-q", "main")
        return outcomes

    def _replay(self, findings, key):
        endings = replay([finding["repro"] for finding in findings], self.repo.root) if findings else []
        for finding, ending in zip(findings, endings, strict=True):
            finding[key] = ending


def replay(scripts, root):
    command = [sys.executable, "-B", ROOT / "tests/run_reproducers.py"]
    done = subprocess.run(command, cwd=root, input=json.dumps(scripts), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def _without_marks(files):
    # Checks read comments, and a mark that differed between base and head would be a changed line.
    return {path: MARK.sub("", text).encode() for path, text in files.items()}
