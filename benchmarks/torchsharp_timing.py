"""Times static reviews of dotnet/TorchSharp, beside the time that tree-sitter needs only to parse its C# files.

    python benchmarks/torchsharp_timing.py ~/src/TorchSharp

The targets are 2 s for the pull request that added `roll`, and 20 s for the whole repository.
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

PULL = ["--base", "a74f5b7a", "--head", "6a0e797e"]
WHOLE = "c20b6a1c"
PARSE_ONLY = """
import pathlib, tree_sitter, tree_sitter_c_sharp
parser = tree_sitter.Parser(tree_sitter.Language(tree_sitter_c_sharp.language()))
for path in pathlib.Path().rglob("*.cs"):
    parser.parse(path.read_bytes())
"""


def timed(command: list[str], folder: Path, repeats: int) -> tuple[float, float, bytes]:
    """The CPU and wall seconds of the quickest run, and its output."""
    runs = []
    for _ in range(repeats):
        used, started = sum(os.times()[2:4]), time.perf_counter()
        done = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, check=True)
        runs.append((sum(os.times()[2:4]) - used, time.perf_counter() - started, done.stdout))
    return min(runs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("clone", type=Path)
    parser.add_argument("--repeats", type=int, default=3)
    args, options = parser.parse_known_args()
    review = [
        sys.executable,
        "-m",
        "reviewbot",
        "check",
        "--static",
        "--format",
        "json",
        "--fail-on",
        "never",
        *options,
    ]
    with tempfile.TemporaryDirectory() as scratch:
        tree = Path(scratch)
        subprocess.run(["git", "clone", "-qsn", str(args.clone), scratch], check=True)
        subprocess.run(["git", "checkout", "-q", WHOLE], cwd=tree, check=True)
        peer = timed([sys.executable, "-c", PARSE_ONLY], tree, args.repeats)[0]
        print(f"{'parse only':17} {peer:5.2f} s CPU")
        for name, scope in (("pull request", PULL), ("whole repository", ["."])):
            cpu, wall, output = timed([*review, *scope], tree, args.repeats)
            report = json.loads(output)
            counts = f"{len(report['findings'])} findings, {len(report['skipped'])} files skipped"
            print(f"{name:17} {cpu:5.2f} s CPU, {wall:5.2f} s wall, {cpu / peer:4.1f} x the parse; {counts}")


if __name__ == "__main__":
    main()
