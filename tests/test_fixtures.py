"""Runs fixtures/<check>/<case>/{base,head}/ and the examples in each check's docstring.

A comment `expect: <check>` marks a line with a warning or an error, `expect: <check> note` one with a note, and
`expect: held` (or another verdict) one with a claim. Where the line cannot hold a comment, as in a docstring,
`expect+2: ...` or `expect-1: ...` counts lines from the comment. Any finding that is not marked fails the test.

All cases of one check share a repository, and so one worker: top-level names must differ between them.
"""

import re
import shutil
import textwrap

import pytest
from conftest import ROOT, Repo

from reviewbot import registry
from reviewbot.finding import VERDICTS

FIXTURES = ROOT / "fixtures"
MARK = re.compile(r"expect([+-]\d+)?: ([a-z-]+(?: note)?(?:, [a-z-]+(?: note)?)*)")
CHECKS = [name for name in registry.names() if (ROOT / "checks" / f"{name.replace('-', '_')}.py").exists()]


def examples_of(check):
    """The indented blocks under "Bad:" and "Good:". "Bad (Name.cs):" gives the file's name."""
    found = re.findall(
        r"^(Bad|Good)(?: \(([\w./]+)\))?:\n\n((?:(?: {4}.*)?\n)+)", registry.load(check).doc + "\n", re.M
    )
    return {label.lower(): (name or "example.py", textwrap.dedent(code).strip() + "\n") for label, name, code in found}


def marks_in(root):
    for path in sorted(root.rglob("*")):
        if path.is_file() and ".git" not in path.parts:
            for number, line in enumerate(path.read_text(errors="replace").split("\n"), 1):
                for offset, names in MARK.findall(line):
                    for name in names.split(", "):
                        yield path.relative_to(root).as_posix(), number + int(offset or 0), name


def lay_out(repo, cases, side):
    for entry in repo.root.iterdir():
        if entry.name != ".git":
            shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
    for case in cases:
        if (case / side).is_dir():
            shutil.copytree(case / side, repo.root, dirs_exist_ok=True, ignore=shutil.ignore_patterns("__pycache__"))


def labels(findings):
    return sorted((f["path"], f["line"], f["check"] + " note" * (f["severity"] == "note")) for f in findings)


@pytest.mark.parametrize("check", CHECKS)
def test_fixtures_give_exactly_the_marked_findings_and_fixes_settle(check, tmp_path):
    cases = sorted(path for path in (FIXTURES / check).iterdir() if path.is_dir())
    repo = Repo.create(tmp_path / "repo")
    lay_out(repo, cases, "base")
    repo.commit()
    lay_out(repo, cases, "head")
    repo.commit()
    marks = list(marks_in(repo.root))
    selected = ",".join({check, *(name.removesuffix(" note") for _, _, name in marks)} - set(VERDICTS))
    arguments = ("--base", "HEAD~1", "--select", selected, "--device", "cpu")

    report = repo.check(*arguments)

    assert report["skipped"] == []
    assert labels(report["findings"]) == sorted(mark for mark in marks if mark[2] not in VERDICTS)
    verdicts = {(claim["path"], claim["line"], claim["verdict"]) for claim in report["claims"]}
    assert {mark for mark in marks if mark[2] in VERDICTS} <= verdicts
    assert not [claim for claim in report["claims"] if "internal error" in (claim["reason"] or "")]
    fixable = [finding for finding in report["findings"] if finding["fix"] and finding["fix"]["safe"]]
    if fixable:
        repo.check(*arguments, "--fix")
        after = repo.check(*arguments)
        assert after["skipped"] == []
        assert len(after["findings"]) == len(report["findings"]) - len(fixable)


@pytest.mark.parametrize("check", CHECKS)
def test_docstring_examples_are_bad_and_good(check, repo):
    examples = examples_of(check)
    assert set(examples) == {"bad", "good"}
    repo.commit({"tests/test_nothing.py": "def test_nothing():\n    pass\n"})
    for label, (name, code) in examples.items():
        repo.write({f"{label}/__init__.py": "", f"{label}/{name}": code})
    repo.commit()

    report = repo.check("--base", "HEAD~1", "--select", check, "--device", "cpu")

    assert {finding["path"].partition("/")[0] for finding in report["findings"]} == {"bad"}
    for finding in report["findings"]:
        assert not finding["repro"] or repo.reproduce(finding).returncode == 1
