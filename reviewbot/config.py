"""Settings, from `reviewbot.toml` or `[tool.reviewbot]`, overridden by the command line."""

from __future__ import annotations

import math
import re
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import Any

from reviewbot.errors import ReviewError, UnreadableFile, unknown
from reviewbot.globs import matches
from reviewbot.source.encoding import decode

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

FAIL_ON = ("error", "warning", "never")
SANDBOX = ("auto", "require", "off")
_COMMAND_LINE_ONLY = ("python", "static", "cache", "require-execution", "sandbox", "shard")


@dataclass(frozen=True)
class Config:
    select: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    per_path_ignores: Mapping[str, list[str]] = field(default_factory=dict)
    fail_on: str = "error"
    device: tuple[str, ...] = ("auto",)
    seed: int = 0
    jobs: int = 0
    budget: float | None = None
    timeout: float = 30
    memory: int = 4096
    caller_depth: int = 3
    baseline: str | None = None
    data_folders: tuple[str, ...] = ()
    inputs: tuple[str, ...] = ()
    knowledge: Mapping[str, Any] = field(default_factory=dict)
    # The rest can be set only on the command line, since a pull request can edit the config file.
    python: str | None = None
    static: bool = False
    cache: bool = True
    require_execution: bool = False
    sandbox: str = "require"
    untrusted: bool = False
    pre_commit: bool = False
    shard: tuple[int, int] = (1, 1)

    def excludes(self, path: str) -> bool:
        return matches(path, self.exclude)

    def ignores(self, path: str, check: str) -> bool:
        return any(check in checks and matches(path, (pattern,)) for pattern, checks in self.per_path_ignores.items())


def _is_strings(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) for item in value)


def _is_inner_path(value: str) -> bool:
    parts = PurePosixPath(value).parts
    return bool(parts) and {"/", "..", ".git"}.isdisjoint(parts)


def _is_count(value: object) -> bool:
    return type(value) is int and value >= 0


def _is_positive(value: Any) -> bool:
    return type(value) in (int, float) and 0 < value < math.inf


_STRINGS = (_is_strings, "a list of strings")
_COUNT = (_is_count, "a whole number, 0 or more")
_SECONDS = (_is_positive, "a positive number of seconds")
SETTINGS: dict[str, tuple[Callable[[Any], bool], str]] = {
    "select": _STRINGS,
    "ignore": _STRINGS,
    "exclude": _STRINGS,
    "per-path-ignores": (
        lambda value: isinstance(value, dict) and all(map(_is_strings, value.values())),
        "a table from path patterns to lists of checks",
    ),
    "fail-on": (lambda value: value in FAIL_ON, "one of " + ", ".join(FAIL_ON)),
    "device": _STRINGS,
    "seed": _COUNT,
    "jobs": _COUNT,
    "budget": _SECONDS,
    "timeout": _SECONDS,
    "memory": (lambda value: _is_count(value) and value >= 256, "a number of MiB, 256 or more"),
    "caller-depth": _COUNT,
    "baseline": (lambda value: isinstance(value, str), "a path"),
    "data-folders": (
        lambda value: _is_strings(value) and all(map(_is_inner_path, value)),
        "a list of folders inside the project",
    ),
    "inputs": (
        lambda value: _is_strings(value) and all(map(_is_inner_path, value)),
        "a list of scripts or pytest ids inside the project",
    ),
    "knowledge": (lambda value: isinstance(value, dict), "a table"),
}


def load_config(root: Path) -> Config:
    return read_config(lambda name: (root / name).read_bytes() if (root / name).is_file() else None)


def read_config(read: Callable[[str], bytes | None]) -> Config:
    """`read` gives a top-level file of the project, or None if there is none."""
    name, data = "reviewbot.toml", read("reviewbot.toml")
    if data is None:
        name, data = "pyproject.toml", read("pyproject.toml")
    table = parse_toml(name, data or b"")
    try:
        if name == "pyproject.toml":
            return _parse(_tool_table(table.get("tool")))
        return _parse({**_tool_table(table.pop("tool", None)), **table})
    except ReviewError as error:
        raise ReviewError(f"{name}: {error}") from None


def parse_toml(name: str, data: bytes) -> dict[str, Any]:
    try:
        return tomllib.loads(decode(data))
    except RecursionError:
        raise ReviewError(f"{name} is nested too deeply") from None
    except (ValueError, UnreadableFile) as error:
        raise ReviewError(f"{name} is not valid TOML: {error}") from None


def _tool_table(tools: object) -> dict[str, Any]:
    """What stands under `[tool.reviewbot]`."""
    tables = tools if isinstance(tools, dict) else {}
    for name in tables:
        if name != "reviewbot" and re.sub(r"[-_ ]", "", name).lower() == "reviewbot":
            raise ReviewError(f"unknown table [tool.{name}]; did you mean [tool.reviewbot]?")
    if not isinstance(table := tables.get("reviewbot", {}), dict):
        raise ReviewError("tool.reviewbot must be a table")
    return table


def _parse(table: dict[str, Any]) -> Config:
    values: dict[str, Any] = {}
    for key, value in table.items():
        if key in _COMMAND_LINE_ONLY:
            raise ReviewError(f"{key} can be set only on the command line, since a pull request can edit this file")
        if key not in SETTINGS:
            raise unknown("setting", key, SETTINGS)
        is_valid, expected = SETTINGS[key]
        if key == "fail-on" and isinstance(value, str) and not is_valid(value):
            raise unknown(key, value, FAIL_ON)
        if not is_valid(value):
            raise ReviewError(f"{key} must be {expected}, not {value!r:.100}")
        values[key.replace("-", "_")] = tuple(value) if isinstance(value, list) else value
    config = replace(Config(), **values)
    matches("", (*config.exclude, *config.per_path_ignores))  # Refuses a bad glob.
    return config


def load_knowledge(additions: Mapping[str, Any]) -> dict[str, Any]:
    """The packaged facts about libraries, with the user's additions ahead of them."""
    known: dict[str, Any] = {}
    for path in sorted(Path(__file__).with_name("knowledge").glob("*.toml")):
        entries = parse_toml(path.name, path.read_bytes())
        assert known.keys().isdisjoint(entries), f"{path.name} repeats a key of another file"
        known |= entries
    for key, added in additions.items():
        if key not in known:
            raise unknown("knowledge entry", key, known)
        packaged = known[key]
        if isinstance(packaged, list) and _is_strings(added):
            known[key] = [*added, *packaged]
        elif isinstance(packaged, dict) and isinstance(added, dict):
            known[key] = {**added, **{name: value for name, value in packaged.items() if name not in added}}
        else:
            raise ReviewError(f"knowledge.{key} must be {'a table' if isinstance(packaged, dict) else _STRINGS[1]}")
        _check_additions(key, added, packaged)
    return known


def _check_additions(key: str, added: list[str] | dict[str, Any], packaged: list[str] | dict[str, Any]) -> None:
    """Checks join names into patterns, so a slip here would otherwise show as an internal error in each file."""
    for name in added:
        try:
            re.compile(f"(?:{name})")
        except (re.error, RecursionError, OverflowError) as error:
            cause = getattr(error, "msg", error)
            raise ReviewError(f"knowledge.{key}: {name!r} is not a name or a regular expression: {cause}") from None
    if isinstance(added, dict) and isinstance(packaged, dict):
        for name, value in added.items():
            if type(value) not in map(type, packaged.values()) or (isinstance(value, list) and not _is_strings(value)):
                example = next(iter(packaged.values()))
                raise ReviewError(f"knowledge.{key}: {name!r} must have a value like {example!r}, not {value!r:.100}")
