"""What has to be installed for a project's code and tests to run, as its own files tell."""

from __future__ import annotations

import configparser
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from reviewbot.config import parse_toml
from reviewbot.errors import ReviewError
from reviewbot.source.encoding import decode

_FOR_TESTS = ("test", "tests", "testing", "dev")
"""Of these groups the first that exists is taken."""
_REQUIREMENTS = (
    "requirements.txt",
    "requirements/base.txt",
    "requirements/requirements.txt",
    "requirements/runtime.txt",
)
_TEST_REQUIREMENTS = tuple(
    form.format(group)
    for group in _FOR_TESTS
    for form in (
        "requirements-{}.txt",
        "requirements_{}.txt",
        "{}-requirements.txt",
        "requirements/{}.txt",
        "requirements/_{}.txt",
    )
)
_CONDA_FILES = ("environment.yml", "environment.yaml")
_PLAIN_REQUIREMENT = re.compile(r"""[A-Za-z0-9][\w.\-\[\], <>=!~*;'"()+]*""")
_PYTHONS = ("3.12", "3.11", "3.13", "3.10", "3.14")


@dataclass(frozen=True)
class Needs:
    python: str
    packages: tuple[str, ...]
    files: tuple[str, ...]
    """Requirements files."""
    conda_file: str
    """Only where nothing else lists the packages."""
    has_uv_lock: bool
    is_built: bool
    """It has to be installed itself: only a build tells its packages, or it asks for its installed version."""


def needs_of(root: Path) -> Needs:
    settings = parse_toml("pyproject.toml", _content(root / "pyproject.toml"))
    project = settings.get("project", {})
    own = [*project.get("dependencies", ()), *_of_poetry(settings), *_of_setup_cfg(root)]
    files = [_first(root, _REQUIREMENTS) * (not own), _first(root, _TEST_REQUIREMENTS)]
    for_tests = list(_for_tests(settings))
    is_told = bool(own or files[0] or "dependencies" in project)
    conda_file = "" if is_told else _first(root, _CONDA_FILES)
    is_buildable = bool(project) or (root / "setup.py").is_file()
    is_built = is_buildable and (_asks_for_its_version(root) or not (is_told or conda_file))
    packages = [each for each in [*own, *for_tests] if isinstance(each, str) and _PLAIN_REQUIREMENT.fullmatch(each)]
    if not (is_told or conda_file or is_built):
        packages += ["numpy", "torch"]
    return Needs(
        _python(root, str(project.get("requires-python", ""))),
        tuple(dict.fromkeys([*packages, "pytest"])),
        tuple(filter(None, [files[0], files[1] * (not for_tests)])),
        conda_file,
        (root / "uv.lock").is_file(),
        is_built,
    )


def _content(path: Path) -> bytes:
    return path.read_bytes() if path.is_file() else b""


def _first(root: Path, names: tuple[str, ...]) -> str:
    return next((name for name in names if (root / name).is_file()), "")


def _for_tests(settings: Mapping[str, Any]) -> Iterator[Any]:
    project = settings.get("project", {})
    groups = {**settings.get("dependency-groups", {}), **project.get("optional-dependencies", {})}
    waiting, seen = [name for name in _FOR_TESTS if name in groups][:1], set()
    for group in waiting:
        for entry in groups.get(group, ()) if group not in seen else ():
            own = re.fullmatch(rf"{re.escape(str(project.get('name')))}\[(.*)\]", str(entry))
            included = own[1].split(",") if own else [entry.get("include-group", "")] if isinstance(entry, dict) else []
            waiting += map(str.strip, included)
            yield from [entry] * (not included)
        seen.add(group)


def _of_poetry(settings: Mapping[str, Any]) -> list[str]:
    """Without versions, which Poetry spells in its own way."""
    listed = settings.get("tool", {}).get("poetry", {}).get("dependencies", {})
    return [
        name for name, how in listed.items() if name != "python" and not (isinstance(how, dict) and how.get("optional"))
    ]


def _of_setup_cfg(root: Path) -> list[str]:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    try:
        parser.read_string(decode(_content(root / "setup.cfg")), "setup.cfg")
    except configparser.Error as error:
        raise ReviewError(str(error)) from None
    return list(filter(None, map(str.strip, parser.get("options", "install_requires", fallback="").split("\n"))))


def _asks_for_its_version(root: Path) -> bool:
    starts = (path.read_bytes() for pattern in ("*", "src/*") for path in root.glob(f"{pattern}/__init__.py"))
    return any(re.search(rb"(?m)^__version__\b.*\b(?:version|get_distribution)\(", text) for text in starts)


def _python(root: Path, demand: str) -> str:
    pinned = decode(_content(root / ".python-version"))
    if (version := ".".join(pinned.strip().split(".")[:2])) in _PYTHONS:
        return version
    bounds = [(sign, int(minor)) for sign, minor in re.findall(r"(>=|<=|<|==|~=) *3\.(\d+)", demand)]

    def fits(minor: int) -> bool:
        return all({"<": minor < n, "<=": minor <= n, "==": minor == n}.get(sign, minor >= n) for sign, n in bounds)

    return next((version for version in _PYTHONS if fits(int(version[2:]))), _PYTHONS[0])
