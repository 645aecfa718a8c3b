"""What a file's path says about its part in a project."""

from __future__ import annotations

import re
from functools import lru_cache

_TEST_PATH = re.compile(
    r"(?:^|/)(?:(?i:tests?|testing|unit_?tests?|specs?)|[\w.]*(?:Tests?|[_.]tests?))/"
    r"|(?:^|/)(?:test_[^/]*|[^/]*_tests?|tests?|conftest)\.py$|(?:^|/)(?:Test[A-Z]\w*|\w*Tests?)\.cs$"
)
_BESIDE_THE_LIBRARY = re.compile(r"(?:^|/)(?:benchmarks?|examples?|docs|scripts)/|(?:^|/)(?:setup|__main__)\.py$")


@lru_cache(64)
def is_test_file(path: str) -> bool:
    return _TEST_PATH.search(path) is not None


def is_library_code(path: str) -> bool:
    return not (is_test_file(path) or _BESIDE_THE_LIBRARY.search(path))


def is_collected_by_pytest(path: str) -> bool:
    return is_test_file(path) and re.search(r"(?:^|/)test[^/]*$|_tests?\.py$", path) is not None
