"""Plants one slip in each of many real forwarders, and reports the share that the overload checks catch.

    python benchmarks/forwarder_mutations.py ~/src/TorchSharp/src
    python benchmarks/forwarder_mutations.py SITE_PACKAGES/torch --only nn/functional.py --python ENV

The folder is copied, never changed. Forwarders are found here by other means than the checks use, so those that the
checks do not understand count as misses. So does a mutant that happens to call an alias.
"""

from __future__ import annotations

import argparse
import ast
import itertools
import json
import os
import random
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

CHECKS = "missing-overload,signature-drift,ignored-argument,wrong-delegate"
CSHARP_METHOD = re.compile(
    r"public (?:static )?[^\n={]*?(?P<name>\w+)\((?P<parameters>[^()]*)\)\s*(?:=>|\{\s*(?:var \w+ =|return))\s*"
    r"(?:\w+\.)?(?P<callee>(?:[A-Z]\w*?_)?(?P=name))\((?P<arguments>[^()]*)\);"
)
CSHARP_PARAMETER = re.compile(r"(?P<type>[\w.<>\[\]?]+) @?(?P<name>\w+)(?P<assignment> = (?P<default>[^,]+))?")

Edit = tuple[int, int, str]
"""A span of the file's text, and what replaces it."""


@dataclass
class Forwarder:
    path: Path
    name: str
    lines: range
    callee: Edit
    shape: object
    """Forwarders of one shape could call each other's callee and still compile."""
    slips: dict[str, Edit] = field(default_factory=dict)


def csharp_forwarders(path: Path, text: str) -> Iterator[Forwarder]:
    for method in CSHARP_METHOD.finditer(text):
        parameters = list(CSHARP_PARAMETER.finditer(text, *method.span("parameters")))
        arguments = list(re.compile(r"[^,\s][^,]*").finditer(text, *method.span("arguments")))
        types = {parameter["name"]: parameter["type"] for parameter in parameters}
        shape = (
            method["callee"].removesuffix(method["name"]),
            method["name"][-1] == "_",
            len(arguments),
            *types.values(),
        )
        lines = range(text.count("\n", 0, method.start()) + 1, text.count("\n", 0, method.end()) + 2)
        found = Forwarder(path, method["name"], lines, (*method.span("callee"), method["callee"]), shape)
        if method["name"].endswith("_"):
            found.slips["out of place"] = (*method.span("callee"), method["callee"][:-1])
        if parameters and parameters[-1]["default"]:
            last = parameters[-1]
            if arguments and arguments[-1][0] == last["name"]:
                found.slips["argument dropped"] = (*arguments[-1].span(), last["default"])
            if other := {"true": "false", "false": "true", "0": "1", "1": "2", "-1": "0"}.get(last["default"]):
                found.slips["default changed"] = (*last.span("default"), other)
        for first, second in itertools.pairwise(arguments):
            kinds = [types.get(argument[0].removesuffix(".Handle")) for argument in (first, second)]
            if kinds[0] and kinds[0] == kinds[1]:
                between = text[first.end() : second.start()]
                found.slips["arguments swapped"] = (first.start(), second.end(), second[0] + between + first[0])
        yield found


def python_forwarders(path: Path, text: str) -> Iterator[Forwarder]:
    starts = [0, *(line.end() for line in re.finditer("\n", text))]

    def span(node: ast.expr) -> tuple[int, int]:
        return starts[node.lineno - 1] + node.col_offset, starts[node.end_lineno - 1] + node.end_col_offset

    tree = ast.parse(text)
    for node in [*tree.body, *(member for c in tree.body if isinstance(c, ast.ClassDef) for member in c.body)]:
        last = node.body[-1] if isinstance(node, ast.FunctionDef) and node.name[0] != "_" else None
        call = last.value if isinstance(last, ast.Return) else None
        if not (isinstance(call, ast.Call) and getattr(call.func, "attr", None) == node.name):
            continue
        end, lines = span(call.func)[1], range(node.lineno, node.end_lineno + 1)
        shape = ast.dump(call.func.value), len(call.args), len(call.keywords), node.name[-1] == "_"
        found = Forwarder(path, node.name, lines, (end - len(node.name), end, node.name), shape)
        optional = dict(zip([a.arg for a in node.args.args][::-1], node.args.defaults[::-1], strict=False))
        optional |= {a.arg: d for a, d in zip(node.args.kwonlyargs, node.args.kw_defaults, strict=True) if d}
        for inner in (inner for inner in ast.walk(node) if isinstance(inner, ast.Call)):
            redispatch = getattr(inner.func, "id", "") == "handle_torch_function"
            given = [*inner.args, *(keyword.value for keyword in inner.keywords)]
            if (inner is call or redispatch) and given and (default := optional.get(getattr(given[-1], "id", ""))):
                slip = "not redispatched" if redispatch else "argument dropped"
                found.slips[slip] = (*span(given[-1]), ast.unparse(default))
        if node.name.endswith("_"):
            found.slips["out of place"] = (end - 1, end, "")
        yield found


def forwarders_in(files: list[Path]) -> list[Forwarder]:
    found = []
    for path in files:
        text = read(path)
        found += (csharp_forwarders if path.suffix == ".cs" else python_forwarders)(path, text)
    for index, forwarder in enumerate(found):
        # A slip of copy and paste takes the callee of the nearest forwarder that fits.
        fitting = (
            i for i, other in enumerate(found) if other.shape == forwarder.shape and other.name != forwarder.name
        )
        if (nearest := min(fitting, key=lambda i: abs(i - index), default=None)) is not None:
            forwarder.slips["another op"] = (*forwarder.callee[:2], found[nearest].callee[2])
    return found


def read(path: Path) -> str:
    # One character for each byte, since the columns of Python's syntax trees count bytes.
    return path.read_bytes().decode("latin-1")


def plant(forwarders: list[Forwarder], count: int, seed: int) -> list[tuple[Forwarder, str]]:
    """Each op gets one slip at most, so that no slip hides or reveals another."""
    rng = random.Random(seed)
    candidates = [(forwarder, slip) for forwarder in forwarders for slip in forwarder.slips]
    rng.shuffle(candidates)
    chosen = list({forwarder.name.rstrip("_"): (forwarder, slip) for forwarder, slip in candidates}.values())[:count]
    for forwarder, slip in sorted(chosen, key=lambda pair: -pair[0].slips[pair[1]][0]):
        start, end, replacement = forwarder.slips[slip]
        text = read(forwarder.path)
        forwarder.path.unlink()  # It is a hard link to the original.
        forwarder.path.write_bytes((text[:start] + replacement + text[end:]).encode("latin-1"))
    return chosen


def loud_places(root: Path, files: list[Path], options: list[str]) -> dict[str, list[tuple[Path, int]]]:
    """The lines that each warning or error points at, by its fingerprint."""
    command = [sys.executable, "-m", "reviewbot", "check", "--format", "json", "--fail-on", "never", "--select", CHECKS]
    done = subprocess.run([*command, *options, *map(str, files)], cwd=root, stdout=subprocess.PIPE, check=True)
    return {
        finding["fingerprint"]: [(root / place["path"], place["line"]) for place in [finding, *finding["related"]]]
        for finding in json.loads(done.stdout)["findings"]
        if finding["severity"] != "note"
    }


def link_or_copy(source: str, target: str) -> None:
    try:
        os.link(source, target)
    except OSError:
        shutil.copy(source, target)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="C# sources, or an installed Python package")
    parser.add_argument("--only", nargs="+", default=["**/*.cs", "**/*.py"], help="globs of the files to mutate")
    parser.add_argument("--count", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--verbose", action="store_true", help="list the misses")
    args, options = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch).resolve()
        copy = root / args.folder.resolve().name
        shutil.copytree(args.folder, copy, copy_function=link_or_copy, ignore=shutil.ignore_patterns(".git"))
        # A wheel keeps its shared libraries beside the package, which does not import without them.
        if (libraries := args.folder.resolve().with_name(f"{copy.name}.libs")).is_dir():
            shutil.copytree(libraries, root / libraries.name, copy_function=link_or_copy)
        forwarders = forwarders_in(sorted({path for pattern in args.only for path in copy.glob(pattern)}))
        if not any(forwarder.slips for forwarder in forwarders):
            sys.exit(f"no forwarders in {args.folder}")
        files = sorted({forwarder.path for forwarder in forwarders})
        before = loud_places(root, files, options)
        planted = plant(forwarders, args.count, args.seed)
        after = loud_places(root, files, options)
    new = [place for fingerprint, places in after.items() if fingerprint not in before for place in places]
    total, caught = Counter(slip for _, slip in planted), Counter[str]()
    for forwarder, slip in planted:
        if any(path == forwarder.path and line in forwarder.lines for path, line in new):
            caught[slip] += 1
        elif args.verbose:
            where = f"{forwarder.path.relative_to(copy)}:{forwarder.lines[0]}"
            print(f"missed {where} {forwarder.name}: {slip} ({forwarder.slips[slip][2]})")
    for slip in sorted(total):
        print(f"{slip:18} {caught[slip]:4} of {total[slip]}")
    print(f"{'all':18} {caught.total():4} of {total.total()} ({caught.total() / total.total():.0%})")


if __name__ == "__main__":
    main()
