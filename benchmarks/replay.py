"""Reviews each of a clone's last commits as a pull request, and lists every warning and error for a person to read.

python benchmarks/replay.py CLONE [--commits 200] [--head REV] [--parallel N] [-- options of reviewbot check]
"""

from __future__ import annotations

import argparse
import json
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any


def review(clone: str, options: list[str], commit: str) -> dict[str, Any]:
    command = [sys.executable, "-m", "reviewbot", "check", "--base", f"{commit}~1", "--head", commit]
    done = subprocess.run(
        [*command, "--format", "json", "--fail-on", "never", *options], cwd=clone, capture_output=True, text=True
    )
    return {"crash": done.stderr.strip()[-300:]} if done.returncode else json.loads(done.stdout)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clone")
    parser.add_argument("--commits", type=int, default=200)
    parser.add_argument("--head", default="HEAD")
    parser.add_argument("--parallel", type=int, default=1)
    given, options = parser.parse_known_args()
    listing = ["git", "rev-list", "--first-parent", "--min-parents=1", f"--max-count={given.commits}", given.head]
    commits = subprocess.run(listing, cwd=given.clone, capture_output=True, text=True, check=True).stdout.split()
    counts: Counter[str] = Counter()
    with ThreadPoolExecutor(given.parallel) as threads:
        reports = threads.map(partial(review, given.clone, [option for option in options if option != "--"]), commits)
        for commit, report in zip(commits, reports, strict=True):
            reasons = [row["reason"] or "" for key in ("skipped", "claims") for row in report.get(key, [])]
            crashes = [
                *filter(None, [report.get("crash")]),
                *(reason for reason in reasons if "internal error" in reason),
            ]
            loud = [finding for finding in report.get("findings", []) if finding["severity"] != "note"]
            for crash in crashes:
                print(f"{commit[:10]} crash: {crash}", flush=True)
            for finding in loud:
                print("{} {severity}[{check}] {path}:{line}: {message}".format(commit[:10], **finding), flush=True)
            counts.update(claim["verdict"] for claim in report.get("claims", []))
            counts.update({"commits with a crash": int(bool(crashes)), "commits with a finding": int(bool(loud))})
            counts.update({"warnings and errors": len(loud)})
            counts["commits that did not import"] += any(
                "cannot be imported" in text for text in report.get("warnings", [])
            )
    print(
        f"{len(commits)} commits to {commits[0][:10]}:", ", ".join(f"{count} {name}" for name, count in counts.items())
    )


if __name__ == "__main__":
    main()
