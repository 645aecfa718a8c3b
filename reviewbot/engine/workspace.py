"""Tells the worker where a revision's code is, and what in it differs from an installed build."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from reviewbot.change.inputs import Change
from reviewbot.change.trees import Tree
from reviewbot.config import Config
from reviewbot.errors import UnreadableFile
from reviewbot.runner.interpreter import find_python
from reviewbot.runner.launch import Workspace
from reviewbot.source.file import language_of
from reviewbot.source.project import Project
from reviewbot.source.python import Definition


def workspace_for(
    tree: Tree,
    project: Project,
    paths: Sequence[str],
    config: Config,
    scratch: Path,
    edited: Mapping[str, Sequence[Definition]],
    native: Sequence[str],
) -> Workspace:
    roots = {project.module_of(path)[0] for path in paths if language_of(path) == "python"}
    overlay = {
        project.module_of(path)[1]: sorted({d.qualname for d in found}) for path, found in edited.items() if found
    }
    settings = {
        "roots": [*sorted(roots - {""}), ""],
        "devices": list(config.device),
        "seed": config.seed,
        "timeout": config.timeout,
        "memory": config.memory,
        "knowledge": project.knowledge,
        "edited": overlay,
        "native": list(native),
    }
    return Workspace(find_python(config.python), tree.on_disk(scratch), settings)


def native_names(change: Change, head: Project, base: Project | None) -> list[str]:
    """The identifiers at and above each change in native code: the ops that it may alter are among them."""
    words: set[str] = set()
    for file in change.files if base else ():
        path = file.path or file.base_path or ""
        if base and (language_of(path) == "cpp" or path.endswith((".yaml", ".pyx", ".src", ".metal"))):
            old, new = _lines(base, file.base_path), _lines(head, file.path)
            for lines, other in ((old, set(new)), (new, set(old))):
                for index in (index for index, line in enumerate(lines) if line not in other):
                    words.update(re.findall(r"[a-z]\w+", "\n".join(_block_above(lines, index))))
    return sorted(words)


def _lines(project: Project, path: str | None) -> list[str]:
    with contextlib.suppress(UnreadableFile):
        return project.file(path).lines if path else []
    return []


def _block_above(lines: list[str], index: int) -> list[str]:
    """The line and the unindented one that opens its function or entry."""
    opening = next((lines[i] for i in range(index, -1, -1) if re.match(r"[\w-].*\(", lines[i])), "")
    return [opening, lines[index]]
