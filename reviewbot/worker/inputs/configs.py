"""Configs whose defaults describe a model of billions of weights."""

from __future__ import annotations

import inspect
import re
import sys
from collections.abc import Sequence
from typing import Any

from reviewbot.text.signatures import Parameter
from reviewbot.worker.inputs.hints import literal_or_none

IMAGE_SIZE = r"(input|img|image)_size"
_WIDE, _VOCABULARY = 256, 128
_DEPTH = re.compile(r"(\w+_)?layers?|depth")
_NO_WIDTH = re.compile(r"_id$|_index$|position|length|seq|theta|(image|img)_size|rate")


def is_wide(size: object) -> bool:
    return type(size) is int and size >= _WIDE and size % 32 == 0


def toy_sizes(form: Sequence[Parameter]) -> dict[str, int]:
    """Smaller values for its sizes, if it has such defaults."""
    sizes = {p.name: size for p in form if type(size := literal_or_none(p.default)) is int}
    depths = {name: 2 for name, size in sizes.items() if _DEPTH.fullmatch(name) and size > 2}
    widths = {name: size // 32 for name, size in sizes.items() if is_wide(size) and not _NO_WIDTH.search(name)}
    has_late_tokens = any(name.endswith(("_id", "_index")) and size >= _VOCABULARY for name, size in sizes.items())
    vocabularies = {name: size for name, size in sizes.items() if "vocab" in name and size > _VOCABULARY}
    kept = vocabularies if has_late_tokens else dict.fromkeys(vocabularies, _VOCABULARY)
    return widths | depths | kept if widths and (depths or vocabularies) else {}


def config_class_beside(layer: Any) -> type | None:
    """For a `config` without an annotation: of those that its module knows, the one whose name starts as its own."""
    known = getattr(sys.modules.get(layer.__module__), "__dict__", {})
    configs = [value for name, value in known.items() if name.endswith("Config") and inspect.isclass(value)]
    return max(configs, key=lambda each: layer.__name__.startswith(each.__name__.removesuffix("Config")), default=None)
