"""Reviews each of a clone's last commits as a pull request, and lists every warning and error for a person to read.

    python benchmarks/replay.py CLONE [--commits 200] [--head REV] [--python ENV] [--keep FOLDER] [-- more options]

Every finding, notes included, is also held to its promises: its reproducer has to fail without reviewbot, and its fix
has to parse, keep the file's line ends and remove the finding. The clone is left as it is.
"""

from __future__ import annotations

import argparse
import ast
import json
import os
import re
import subprocess
import sys
import tempfile
import time
import timeit
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest import mock

from reviewbot.config import Config
from reviewbot.engine.interpreter import find_python
from reviewbot.finding import Fix
from reviewbot.source.fixing import fixed_bytes

Json = dict[str, Any]
_UNCALLED = re.compile(r"cannot be imported|in a script or an example")


@dataclass(frozen=True)
class Replay:
    tree: Path
    """A scratch clone, in which each commit is checked out."""
    python: str
    options: list[str]
    keep: Path | None

    def review(self, commit: str) -> Json:
        kept = self.keep / f"{commit[:10]}.json" if self.keep else None
        if kept and kept.exists():
            return json.loads(kept.read_bytes())
        report = self._timed(commit)
        report["broken promises"] = list(self._broken_promises(report.get("findings", [])))
        if kept:
            kept.write_text(json.dumps(report))
        return report

    def ratios(self, commit: str) -> str:
        """Its review with an empty cache and then again, each beside `import torch`."""
        with tempfile.TemporaryDirectory() as cache, mock.patch.dict(os.environ, REVIEWBOT_CACHE_DIR=cache):
            first, again = (self._timed(commit)["seconds"] for _ in range(2))
        peer = min(timeit.repeat(lambda: subprocess.run([self.python, "-c", "import torch"]), number=1, repeat=3))
        return f"{first / peer:.1f} x import torch ({peer:.1f} s); again: {again / peer:.1f} x"

    def _timed(self, commit: str) -> Json:
        subprocess.run(["git", "checkout", "-q", "--force", commit], cwd=self.tree, check=True)
        # As in a developer's checkout, bytecode is there already.
        subprocess.run([self.python, "-m", "compileall", "-q", "."], cwd=self.tree, capture_output=True)
        start = time.perf_counter()
        return self._check("--base", "HEAD~1") | {"seconds": time.perf_counter() - start}

    def _check(self, *arguments: str) -> Json:
        command = [sys.executable, "-m", "reviewbot", "check", "--format", "json", "--fail-on", "never", *self.options]
        done = subprocess.run([*command, "--python", self.python, *arguments], cwd=self.tree, capture_output=True)
        return {"crash": done.stderr.decode().strip()[-300:]} if done.returncode else json.loads(done.stdout)

    def _broken_promises(self, findings: list[Json]) -> Iterator[str]:
        for finding in findings:
            place = "{path}:{line}".format(**finding)
            if finding["repro"] and not self._fails_as_said(finding):
                yield f"the reproducer of {place} does not fail as the finding says"
            if finding["fix"] and (fault := self._fault_of_fix(finding)):
                yield f"the fix of {place} {fault}"

    def _fails_as_said(self, finding: Json) -> bool:
        environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(self.tree / "src"), str(self.tree)])}
        script = [self.python, "-Bc", finding["repro"]]
        done = subprocess.run(script, cwd=self.tree, env=environment, capture_output=True, text=True)
        raised = re.findall(r"(?m)^(?:[\w.]+\.)?(\w+(?:Error|Exception)|Exception)\b", done.stderr)
        return done.returncode != 0 and any(name in f"AssertionError {finding['message']}" for name in raised)

    def _fault_of_fix(self, finding: Json) -> str | None:
        path = self.tree / finding["path"]
        before = path.read_bytes()
        after = fixed_bytes(finding["path"], before, [Fix(**finding["fix"])])
        if _line_ends(after) - _line_ends(before):
            return "changes line ends"
        try:
            ast.parse(after if path.suffix == ".py" else "")
        except SyntaxError:
            return "does not parse"
        path.write_bytes(after)
        again = self._check("--base", "HEAD~1", "--select", finding["check"], finding["path"])
        path.write_bytes(before)
        left = [other for other in again.get("findings", [finding]) if other["line"] == finding["line"]]
        return "does not settle" if any(other["kind"] == finding["kind"] for other in left) else None


def _line_ends(data: bytes) -> set[bytes]:
    return {line[len(line.rstrip(b"\r\n")) :] for line in data.splitlines(keepends=True)}


def _print_and_count(commit: str, report: Json) -> Counter[str]:
    findings = report.get("findings", [])
    reasons = [row["reason"] or "" for key in ("skipped", "claims") for row in report.get(key, [])]
    crashes = [*filter(None, [report.get("crash")]), *(reason for reason in reasons if "internal error" in reason)]
    loud = [finding for finding in findings if finding["severity"] != "note"]
    for fault in (*(f"crash: {crash}" for crash in crashes), *report["broken promises"]):
        print(commit[:10], fault, flush=True)
    for finding in loud:
        print(commit[:10], "{severity}[{check}] {path}:{line}: {message}".format(**finding), flush=True)
    counts = Counter(
        {
            "commits with a crash": int(bool(crashes)),
            "commits with a warning or error": int(bool(loud)),
            "commits of which a module did not import": int("cannot be imported" in str(report.get("warnings"))),
            "warnings and errors": len(loud),
            "notes": len(findings) - len(loud),
            "reproducers": sum(bool(finding["repro"]) for finding in findings),
            "fixes": sum(bool(finding["fix"]) for finding in findings),
            "broken promises": len(report["broken promises"]),
        }
    )
    counts.update(f"claims {claim['verdict']}" for claim in report.get("claims", []))
    compared = [
        c for c in report.get("claims", []) if c["check"] == "regression" and not _UNCALLED.search(c["reason"] or "")
    ]
    counts["changed functions whose module imports"] = len(compared)
    counts["of them decided"] = sum(claim["verdict"] != "undecided" for claim in compared)
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("clone", type=Path)
    parser.add_argument("--commits", type=int, default=200)
    parser.add_argument("--head", default="HEAD")
    parser.add_argument("--python", help="an environment with what the clone imports")
    parser.add_argument("--keep", type=Path, help="a folder for the reports; those that it holds are not made again")
    given, options = parser.parse_known_args()
    if given.keep:
        given.keep.mkdir(parents=True, exist_ok=True)
    options = [option for option in options if option != "--"]
    listing = ["git", "rev-list", "--first-parent", "--min-parents=1", f"--max-count={given.commits}", given.head]
    commits = subprocess.run(listing, cwd=given.clone, capture_output=True, text=True, check=True).stdout.split()
    counts: Counter[str] = Counter()
    seconds: dict[str, float] = {}
    with tempfile.TemporaryDirectory() as scratch:
        subprocess.run(["git", "clone", "-q", "--shared", "--no-checkout", given.clone, scratch], check=True)
        replay = Replay(Path(scratch), find_python(Config(python=given.python), Path.cwd()).path, options, given.keep)
        for commit in commits:
            report = replay.review(commit)
            counts.update(_print_and_count(commit, report))
            seconds[commit] = report["seconds"]
        by_time = sorted(seconds, key=seconds.__getitem__)
        for name, share in (("the median commit", 0.5), ("the commit that one in ten outlasts", 0.9)):
            print(f"{name}: {replay.ratios(by_time[int(len(by_time) * share)])}", flush=True)
    print(f"{len(commits)} commits to {commits[0][:10]}; at most {max(seconds.values()):.0f} s")
    print(", ".join(f"{count} {name}" for name, count in counts.items()))


if __name__ == "__main__":
    main()
