"""Command-line inputs that only some checks read, as `Review.options`."""

from __future__ import annotations

import ast
import posixpath
from collections import defaultdict
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from reviewbot.change.inputs import Change
from reviewbot.errors import ReviewError, UnreadableFile
from reviewbot.input_files import read_input
from reviewbot.source.file import SourceFile
from reviewbot.source.python import Function, parse

if TYPE_CHECKING:
    from reviewbot.omissions.coverage import Coverage


def check_options(change: Change, trace: str | None, coverage: Path | None) -> dict[str, Any]:
    """`coverage` becomes, for each changed file that was measured, whether each of its lines ran."""
    return {"trace": trace, "coverage": _measured(change, coverage) if coverage else None}


def _measured(change: Change, file: Path) -> dict[str, dict[int, bool]]:
    from reviewbot.omissions.coverage import MalformedCoverage, parse_coverage

    try:
        coverage = parse_coverage(read_input("coverage file", file))
    except MalformedCoverage as error:
        raise ReviewError(f"--coverage {file}: {error}") from None
    if change.base is None:
        raise ReviewError(
            "--coverage needs a change, and whole files are being reviewed; give --base, --staged or --patch"
        )
    placed = _placed(coverage, change.head.paths())
    if not placed:
        example = next(iter(coverage.files))[:200]
        raise ReviewError(f"--coverage {file}: it names no file of this project; its first is {example!r}")
    measured = {each.path: placed[each.path] for each in change.files if each.path and each.path in placed}
    for path, lines in measured.items():
        try:
            cause = _staleness(SourceFile.from_bytes(path, change.head.read(path)), lines)
        except UnreadableFile:
            continue  # The review lists it as skipped.
        if cause:
            raise ReviewError(f"--coverage {file} is stale: {cause}; measure again on the reviewed revision")
    return measured


def _placed(coverage: Coverage, paths: Collection[str]) -> dict[str, dict[int, bool]]:
    """By path in the tree. The report may come from another checkout, so names are matched by their ends."""
    by_filename = defaultdict(list)
    for path in paths:
        by_filename[posixpath.basename(path)].append(path)
    placed: dict[str, dict[int, bool]] = defaultdict(dict)
    for spelt, lines in coverage.files.items():
        name = posixpath.normpath(spelt.replace("\\", "/"))
        full = [posixpath.normpath(posixpath.join(s.strip().replace("\\", "/"), name)) for s in coverage.sources]
        installed = name.rpartition("-packages/")[2]
        alike = by_filename.get(posixpath.basename(name), [])
        whole = [path for path in alike if any(f"/{each}".endswith(f"/{path}") for each in [*full, name])]
        partial = [path for path in alike if path.endswith(f"/{installed}")]
        if match := max(whole, key=len, default=partial[0] if len(partial) == 1 else None):
            placed[match] |= {line: ran or placed[match].get(line, False) for line, ran in lines.items()}
    return dict(placed)


def _staleness(file: SourceFile, measured: Mapping[int, bool]) -> str | None:
    length = len(file.lines) - (not file.lines[-1])
    if (last := max(measured, default=0)) > max(length, 1):
        return f"it has line {last} of {file.path}, which has {length} lines"
    if file.language != "python":
        return None
    # Python's tools list statements only; those of compiled languages list every line of one.
    for line in sorted(measured):
        if line > 1 and file.lines[line - 1].strip()[:1] in ("", "#"):
            return f"it has line {line} of {file.path}, which holds no code"
    body = parse(file.text).body
    for node in [*body, *(member for cls in body if isinstance(cls, ast.ClassDef) for member in cls.body)]:
        if isinstance(node, Function) and node.lineno > last and _is_always_measured(node, file):
            return f"it ends at line {last} of {file.path}, before `{node.name}` at line {node.lineno}"
    return None


def _is_always_measured(function: Function, file: SourceFile) -> bool:
    """Projects exclude stubs, special methods, and what a comment or a decorator marks."""
    marked = function.decorator_list or function.name.startswith("__") or "no cover" in file.text
    return not marked and not isinstance(function.body[-1], ast.Expr | ast.Pass | ast.Raise)
