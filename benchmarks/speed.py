"""Speed, as ratios to a peer that is timed in the same run. It needs torch, and pydoclint for the rows on the slice.

python benchmarks/speed.py [--repeat N] [--only WORD]
"""

from __future__ import annotations

import argparse
import compileall
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

SITE = Path(find_spec("torch").origin).parent.parent  # type: ignore[union-attr, arg-type]
SLICE = "nn linalg fft special distributions functional.py _tensor.py _tensor_docs.py _torch_docs.py"
SLICE_PATHS = [f"torch/{name}" for name in SLICE.split()]
REVIEW = [sys.executable, "-m", "reviewbot", "check", "--verbose", "--fail-on", "never", "--python", sys.executable]
CLAIM = '''import torch


def running_total(x: torch.Tensor):
    """Equivalent to ``x.{}(0)``."""
    return torch.cumsum(x, 0)
'''
EXAMPLE = '''import torch


def centred(rows: torch.Tensor):
    """>>> centred(torch.rand(3, 4)).shape
    torch.Size([3, 4])
    """
    return {}
'''


OPTIONS = f'''import torch

def adjusted(x: torch.Tensor, {", ".join(f"step{number}: bool = False" for number in range(10))}):
    """>>> adjusted(torch.rand(3, 4)).shape
    torch.Size([3, 4])
    """
{"".join(f"    if step{number}:{chr(10)}        x = x + {number}{chr(10)}" for number in range(10))}    return {{}}
'''
KERNEL = '''import torch
import triton
import triton.language as tl

@triton.jit
def _sums(x, out, width, BLOCK: tl.constexpr):
    total = tl.zeros([BLOCK], tl.float32)
    for start in range(0, width, BLOCK):
        i = start + tl.arange(0, BLOCK)
        total += tl.load(x + tl.program_id(0) * width + i, mask=i < width, other=0.0)
    tl.store(out + tl.program_id(0), {})

def row_sums(x: torch.Tensor):
    """Equivalent to ``x.detach().sum(1)``. `x` has shape ``(N, D)``."""
    out = x.new_empty(len(x))
    _sums[(len(x),)](x.contiguous(), out, x.shape[1], BLOCK=256)
    return out
'''


@dataclass(frozen=True)
class Cost:
    wall: float
    cpu: float


def timed(command: list[str], folder: Path, repeat: int, prepare: Callable[[], None] = lambda: None) -> Cost:
    """The best of some runs."""
    costs = []
    for _ in range(repeat):
        prepare()
        before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        if done.returncode > 1 or "internal error" in done.stdout:
            sys.exit(done.stderr or "the review had an internal error")
        costs.append(Cost(time.perf_counter() - start, sum(after[:2]) - sum(before[:2])))
    return Cost(min(cost.wall for cost in costs), min(cost.cpu for cost in costs))


def changed(folder: Path, base: dict[str, str], head: dict[str, str]) -> Path:
    """A repository whose last commit turns `base` into `head`."""
    git = ["git", "-C", str(folder), "-c", "user.name=benchmark", "-c", "user.email=benchmark@example.com"]
    folder.mkdir()
    subprocess.run([*git, "init", "-q"], check=True)
    for files in (base, head):
        for name, text in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)
        subprocess.run([*git, "add", "-A"], check=True)
        subprocess.run([*git, "commit", "-q", "--allow-empty", "-m", "change"], check=True)
    return folder


def rows(scratch: Path, repeat: int) -> Iterator[tuple[str, Callable[[], str]]]:
    def ratio(command: list[str], folder: Path, module: str, times: int = repeat) -> str:
        peer = timed([sys.executable, "-c", f"import {module}"], scratch, repeat).wall
        wall = timed(command, folder, times).wall
        return f"{wall / peer:.2f} x import {module} ({wall:.2f} s, {peer:.2f} s)"

    def one_claim(op: str, *options: str) -> str:
        folder = changed(Path(tempfile.mkdtemp(dir=scratch), "repo"), {}, {"ops.py": CLAIM.format(op)})
        return ratio([*REVIEW, "--base", "HEAD~1", "--no-cache", *options], folder, "torch")

    def one_function(source: str, *bodies: str) -> str:
        folder = changed(Path(tempfile.mkdtemp(dir=scratch), "repo"), *({"ops.py": source.format(b)} for b in bodies))
        return ratio([*REVIEW, "--base", "HEAD~1", "--no-cache"], folder, "torch")

    def one_hunk() -> str:
        path = "torch/nn/functional.py"
        text = (SITE / path).read_text()
        edited = text.replace("result = torch.relu(input)", "result = input.relu()", 1)
        folder = changed(scratch / "hunk", {path: text}, {path: edited})
        return ratio([*REVIEW, "--base", "HEAD~1", "--static", "--no-cache"], folder, "libcst")

    def static_slice() -> str:
        pydoclint = shutil.which(
            "pydoclint", path=os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
        )
        if not pydoclint:
            return "not measured: pydoclint is not installed"
        peer = timed([pydoclint, "--quiet", "--style=google", *SLICE_PATHS], SITE, repeat).cpu
        command = [*REVIEW, "--static", *SLICE_PATHS]
        cold = timed(command, SITE, repeat, prepare=lambda: shutil.rmtree(scratch / "cache", ignore_errors=True)).cpu
        warm = timed(command, SITE, repeat).cpu
        return f"{cold / peer:.2f} x pydoclint's CPU time ({cold:.1f} s, {peer:.1f} s); warm: {warm / cold:.2f} of cold"

    def whole() -> str:
        def per_thousand_lines(paths: list[str]) -> str:
            files = [file for path in paths for file in [SITE / path, *(SITE / path).rglob("*.py")] if file.is_file()]
            lines = sum(file.read_bytes().count(b"\n") for file in files)
            cpu = timed([*REVIEW, "--static", "--no-cache", *paths], SITE, 1).cpu
            return f"{cpu:.0f} s of CPU for {lines:,} lines, {1e6 * cpu / lines:.0f} ms for a thousand"

        costs = [per_thousand_lines(paths) for paths in (SLICE_PATHS, ["torch"])]
        peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1024
        return f"{costs[1]} (the slice: {costs[0]}); at most {peak} MiB in any process so far"

    claims = ["--select", "broken-claim,false-equivalence"]
    yield "static, one hunk in torch/nn/functional.py", one_hunk
    yield "static, the slice", static_slice
    yield "static, all of torch", whole
    yield "one true claim, no cache", lambda: one_claim("cumsum")
    yield "one false claim, no cache", lambda: one_claim("cumprod")
    yield (
        "one changed function with an example, no cache",
        lambda: one_function(EXAMPLE, "rows - rows.mean()", "rows.sub(rows.mean())"),
    )
    yield "one changed function with ten options, no cache", lambda: one_function(OPTIONS, "x * 2", "x + x")
    yield "one changed kernel, interpreted, no cache", lambda: one_function(KERNEL, "tl.sum(total)", "tl.sum(total, 0)")
    yield (
        "equivalence claims in the slice",
        lambda: ratio([*REVIEW, *claims, "--no-cache", *SLICE_PATHS], SITE, "torch", 1),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeat", type=int, default=3)
    parser.add_argument("--only", default="", help="run the rows whose title has this text")
    options = parser.parse_args()
    for folder in ("reviewbot", "checks"):  # As an installation does.
        compileall.compile_dir(Path(__file__).parent.parent / folder, quiet=1)
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["REVIEWBOT_CACHE_DIR"] = os.path.join(scratch, "cache")
        for title, measure in rows(Path(scratch), options.repeat):
            if options.only in title:
                print(f"{title}: {measure()}", flush=True)


if __name__ == "__main__":
    main()
