"""Tries each thing that a review depends on, in a real worker."""

from __future__ import annotations

import math
import os
import re
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from reviewbot import registry
from reviewbot.change.git import Git
from reviewbot.change.inputs import Change
from reviewbot.change.trees import FolderTree
from reviewbot.config import Config, load_config, load_knowledge
from reviewbot.engine.workspace import Workspaces
from reviewbot.errors import ReviewError
from reviewbot.protocol.reasons.running import Tracing
from reviewbot.protocol.request import ImportFailure, Place, Undecided
from reviewbot.protocol.scripts import CollectTests, Import, RequireDevices
from reviewbot.runner import sandbox
from reviewbot.runner.pool import Pool
from reviewbot.source.layout import requires
from reviewbot.source.project import Project
from reviewbot.text.paths import is_collected_by_pytest, is_library_code
from reviewbot.text.wording import count

_LIBRARIES = ("torch", "numpy", "scipy", "jax")
_NOT_LIBRARY_CODE = {"test", "tests", "testing", "benchmarks", "docs", "examples", "scripts", "tools"}
_MOST_PACKAGES, _MOST_TEST_FILES, _MOST_CAUSES = 5, 12, 5
_GIVE_PYTHON = "Activate the project's environment, or name it with --python."
_MEND_CUDA = "Install a CUDA build of torch that the driver supports; in a container, pass the GPU in with --gpus."


@dataclass(frozen=True)
class Diagnosis:
    state: Literal["ok", "note", "warning", "problem"]
    topic: str
    fact: str
    remedy: str = ""


def diagnose(folder: Path, python: str | None, device: str | None) -> Iterator[Diagnosis]:
    git = Git.around(folder)
    root = git.root if git else folder
    yield _repository(git)
    try:
        config = load_config(root)
        checks = registry.selected(config.select, config.ignore)
        load_knowledge(config.knowledge)
        yield Diagnosis("ok", "settings", f"{len(checks)} of {len(registry.names())} checks are on")
    except ReviewError as error:
        config = Config()
        yield Diagnosis("problem", "settings", str(error), "`reviewbot schema config` describes the settings.")
    config = replace(
        config, python=python, cache=False, jobs=1, sandbox="auto", device=(device,) if device else config.device
    )
    try:
        yield from _in_worker(FolderTree(root, git), config)
    except ReviewError as error:
        yield Diagnosis("problem", "python", str(error), f"{_GIVE_PYTHON} It must be Python 3.10 or later.")


def _repository(git: Git | None) -> Diagnosis:
    if not git:
        return Diagnosis("note", "git", "this folder is in no repository", "Name files to review, or give --patch.")
    try:
        branch = git.default_branch()
        git.merge_base(branch, "HEAD")
    except ReviewError as error:
        return Diagnosis("warning", "git", str(error), "--staged and paths work without a merge base.")
    return Diagnosis("ok", "git", f"changes are compared with {branch}")


def _in_worker(tree: FolderTree, config: Config) -> Iterator[Diagnosis]:
    project = Project(tree, load_knowledge(config.knowledge))
    found = (path for pattern in ("*", "src/*") for path in sorted(tree.root.glob(f"{pattern}/__init__.py")))
    paths = [path.relative_to(tree.root).as_posix() for path in found if path.parent.name not in _NOT_LIBRARY_CODE]
    paths = [path for path in paths if not config.excludes(path)][:_MOST_PACKAGES]
    with tempfile.TemporaryDirectory() as scratch:
        workspaces = Workspaces(Change(tree.root, tree, ()), {"head": project}, config, Path(scratch).resolve(), {})
        workspace = workspaces.of("head")
        on_cpu = replace(workspace, settings=replace(workspace.settings, devices=["cpu"]))
        with Pool(lambda _: on_cpu, config, None) as pool:
            failures = {name: _import_failure(pool, "", name) for name in _LIBRARIES}
            yield Diagnosis("ok", "python", f"{pool.environment.get('python')} at {workspaces.interpreter}")
            yield from _libraries(failures, pool.environment.get("libraries", {}), _used_libraries(project, paths))
            for root, name in map(project.module_of, paths):
                if failure := _import_failure(pool, root, name):
                    yield Diagnosis("problem", "project", str(failure.reason), _remedy(failure.import_failure))
                else:
                    yield Diagnosis("ok", "project", f"{name} runs from {pool.environment['code'].get(name)}")
            yield from _tests(pool, project)
        yield _sandbox(pool.environment.get("sandbox", "unknown"))
        insisted = [name for name in config.device if name not in ("auto", "cpu")]
        wanted = insisted or (["cuda"] if os.path.exists("/dev/nvidiactl") else [])
        if not wanted:
            yield Diagnosis("ok", "devices", "cpu; no NVIDIA driver was found")
            return
        on_gpu = replace(workspace, settings=replace(workspace.settings, devices=wanted))
        with Pool(lambda _: on_gpu, config, None) as pool:
            yield _gpus(pool, insisted=bool(insisted))


def _used_libraries(project: Project, starts: list[str]) -> set[str]:
    """Those that it lists as required, or that a tenth of its files import at the top."""
    folders = tuple(start.removesuffix("__init__.py") for start in starts)
    texts = [
        project.text(path)
        for path in project.paths("python")
        if is_library_code(path) and path.startswith(folders or "")
    ]
    importing = {
        name: sum(bool(re.search(rf"(?m)^(?:from|import) {name}\b", text)) for text in texts) for name in _LIBRARIES
    }
    return {name for name, files in importing.items() if 10 * files > len(texts) or requires(project.files, name)}


def _remedy(failure: ImportFailure | None) -> str:
    match failure:
        case ImportFailure(cause="package"):
            return f"Install the package that has `{failure.needs}`, or build the project. {_GIVE_PYTHON}"
        case ImportFailure(cause="ignored-file"):
            return f"Name the folder of {failure.needs} in the setting data-folders."
    return f"See if it imports with plain Python, and build it if it has native code. {_GIVE_PYTHON}"


def _tests(pool: Pool, project: Project) -> Iterator[Diagnosis]:
    every = [path for path in project.paths("python") if is_collected_by_pytest(path)]
    if not every:
        yield Diagnosis(
            "note", "tests", "none were found", "Calls come from examples and signatures, and from the setting inputs."
        )
        return
    sample = tuple(every[:: math.ceil(len(every) / _MOST_TEST_FILES)])
    answer = pool.run(CollectTests(sample))
    if isinstance(answer, Undecided):
        remedy = (
            "Run `pip install pytest`." if answer.reason.why is Tracing.NO_PYTEST else "Try `pytest --collect-only`."
        )
        yield Diagnosis("warning", "tests", str(answer.reason), f"{remedy} Until then, fewer functions can be called.")
        return
    if answer.tests or not answer.failures:
        fact = f"{count(answer.tests, 'test')} collected from {len(sample)} of {count(len(every), 'file')}"
        yield Diagnosis(
            "ok" if answer.tests else "warning", "tests", fact, "" if answer.tests else "Try `pytest --collect-only`."
        )
    for cause, files in Counter(answer.failures.values()).most_common(_MOST_CAUSES):
        first = next(path for path, each in answer.failures.items() if each == cause)
        missing = [name for name in answer.missing if name in cause]
        remedy = f"Install the package that has `{missing[0]}`." if missing else f"Try `pytest --collect-only {first}`."
        yield Diagnosis("warning", "tests", f"{first}{f' and {files - 1} more' * (files > 1)}: {cause}", remedy)


def _import_failure(pool: Pool, root: str, name: str) -> Undecided | None:
    answer = pool.run(Import(name, place=Place(root, name)))
    return answer if isinstance(answer, Undecided) else None


def _libraries(failures: dict[str, Undecided | None], versions: dict[str, str], used: set[str]) -> Iterator[Diagnosis]:
    working = [f"{name} {versions.get(name, '')}".strip() for name, failure in failures.items() if not failure]
    if lacking := " ".join(name for name, failure in failures.items() if failure and name in used):
        remedy = f"Run `pip install {lacking}`. {_GIVE_PYTHON}"
        yield Diagnosis("problem", "libraries", f"the project needs {lacking}, which cannot be imported", remedy)
    elif working:
        yield Diagnosis("ok", "libraries", ", ".join(working))
    else:
        yield Diagnosis("problem", "libraries", f"none of {', '.join(failures)} can be imported", _GIVE_PYTHON)
    for name, failure in failures.items():
        if failure and not (failure.import_failure and failure.import_failure.needs == name):
            yield Diagnosis(
                "problem", "libraries", str(failure.reason), "Reinstall it, or see if it imports with --sandbox off."
            )


def _sandbox(description: str) -> Diagnosis:
    if sandbox.gaps_in(description):
        remedy = f"It needs {sandbox.NEEDS}. --sandbox auto runs code anyway, and --static runs none."
        return Diagnosis("problem", "sandbox", description, remedy)
    return Diagnosis("ok", "sandbox", description)


def _gpus(pool: Pool, *, insisted: bool) -> Diagnosis:
    try:
        answer = pool.run(RequireDevices())
        failure = str(answer.reason) if isinstance(answer, Undecided) else ""
    except ReviewError as error:
        failure = str(error)
    if failure:
        return Diagnosis("problem" if insisted else "warning", "devices", failure, _MEND_CUDA)
    gpus = (f"{name} ({model})" for name, model in pool.environment.get("hardware", {}).items())
    return Diagnosis("ok", "devices", ", ".join(["cpu", *gpus]))
