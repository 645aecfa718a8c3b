"""Command-line inputs that only some checks read, as `Review.options`."""

from __future__ import annotations

import ast
import contextlib
import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from reviewbot.change.git import Git
from reviewbot.change.inputs import Change
from reviewbot.errors import ReviewError, UnreadableFile
from reviewbot.input_files import read_input
from reviewbot.source.file import SourceFile
from reviewbot.source.python import Function, parse
from reviewbot.text.intent import Promise, keeps_behaviour

if TYPE_CHECKING:
    from reviewbot.analysis.coverage import Coverage

_BARE_DIFF = ("diff", "--no-ext-diff", "--no-textconv", "--no-color", "--text", "-U0", "--inter-hunk-context=0")


def check_options(change: Change, trace: str | None, coverage: Path | None) -> dict[str, Any]:
    """`coverage` becomes, for each changed file that was measured, whether each of its lines ran."""
    return {"trace": trace, "coverage": _measured(change, coverage) if coverage else None}


def promise_of(change: Change, message: str | None, *, same_behaviour: bool) -> Promise | None:
    if same_behaviour:
        return Promise()
    titles = [] if not change.base else change.titles() if message is None else [message]
    return Promise(titles[0].strip().partition("\n")[0]) if keeps_behaviour(titles) else None


def _measured(change: Change, file: Path) -> dict[str, dict[int, bool]]:
    from reviewbot.analysis.coverage import MalformedCoverage, parse_coverage

    try:
        coverage = parse_coverage(read_input("coverage file", file))
    except MalformedCoverage as error:
        raise ReviewError(f"--coverage {file}: {error}") from None
    if change.base is None:
        raise ReviewError(
            "--coverage needs a change, and whole files are being reviewed; give --base, --staged or --patch"
        )
    if merge := _checked_out_merge(change):
        # Unless it is stale there: another job may have measured the head itself.
        with contextlib.suppress(ReviewError):
            return _from_merge(change, merge, coverage, file)
    paths = [each.path for each in change.files if each.path]
    return _fitted(coverage, file, change.head.paths(), paths, change.head.read)


def _checked_out_merge(change: Change) -> str | None:
    """On a pull request, CI checks out a test merge of the head by default, and runs the tests there."""
    git = Git(change.root)
    commit = change.head_sha and git.commit("HEAD")
    # The object itself is read, since a shallow clone hides the parents.
    parents = re.findall(rb"(?m)^parent (\w+)$", git.run("cat-file", "commit", commit)) if commit else []
    return commit if str(change.head_sha).encode() in parents[1:] else None


def _from_merge(change: Change, merge: str, coverage: Coverage, file: Path) -> dict[str, dict[int, bool]]:
    from reviewbot.analysis.coverage import renumbered

    git, head = Git(change.root), str(change.head_sha)
    moves = git.listing("diff-tree", "-r", "-z", "-M", "--name-status", "--diff-filter=R", head, merge)
    renamed = dict(zip(moves[1::3], moves[2::3], strict=True))
    on_head = {renamed.get(each.path, each.path): each.path for each in change.files if each.path}
    known = git.listing("ls-tree", "-r", "-z", "--name-only", merge)
    measured = _fitted(coverage, file, known, on_head, lambda path: git.run("cat-file", "blob", f"{merge}:{path}"))
    return {
        on_head[path]: renumbered(lines, git.run(*_BARE_DIFF, f"{merge}:{path}", f"{head}:{on_head[path]}"))
        for path, lines in measured.items()
    }


def _fitted(
    coverage: Coverage, file: Path, known: Collection[str], wanted: Iterable[str], read: Callable[[str], bytes]
) -> dict[str, dict[int, bool]]:
    """The lines of the `wanted` files of a revision. Raises if they were measured on another."""
    placed = _placed(coverage, known)
    if not placed:
        example = next(iter(coverage.files))[:200]
        raise ReviewError(f"--coverage {file}: it names no file of this project; its first is {example!r}")
    measured = {path: placed[path] for path in wanted if path in placed}
    for path, lines in measured.items():
        try:
            cause = _staleness(SourceFile.from_bytes(path, read(path)), lines)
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
