"""Which definitions a change touches."""

import pytest

from reviewbot.change.inputs import from_revisions
from reviewbot.config import load_knowledge
from reviewbot.engine.scope import scope_of
from reviewbot.source.project import Project

CORE = "from typing import Union\n\n\ndef scale(x):\n    return 2 * x\n"
TRIPLED = CORE.replace("2 *", "3 *")


def touched(repo, user, core=TRIPLED, path="pkg/user.py"):
    repo.commit({"pkg/__init__.py": "from .core import scale\n", "pkg/core.py": CORE, path: user})
    repo.write({"pkg/core.py": core})
    change, knowledge = from_revisions(repo.root, "HEAD", None), load_knowledge({})
    scope = scope_of(change, Project(change.head, knowledge), Project(change.base, knowledge), 3)
    return [d.qualname for subject in scope.subjects if subject.path == path for d in subject.definitions()]


@pytest.mark.parametrize(
    "user",
    [
        "from pkg import scale\ndef f(x):\n    return scale(x)\n",
        "from pkg import (\n    scale,\n)\ndef f(x):\n    return scale(x)\n",
        "from pkg import scale as grow\ndef f(x):\n    return grow(x)\n",
        "from pkg import *\ndef f(x):\n    return scale(x)\n",
        "import pkg\ndef f(x):\n    return pkg.scale(x)\n",
        "def f(x):\n    from pkg import scale\n    return scale(x)\n",
        'def f(x):\n    """The same as :func:`scale`."""\n',
    ],
)
def test_user_of_a_changed_function_is_touched(repo, user):
    assert touched(repo, user) == ["f"]


@pytest.mark.parametrize(
    "user",
    [
        "def f(x, scale):\n    return x * scale\n",
        "class C:\n    def f(self, x):\n        return x * self.scale\n",
        "x = 1\ndef scale(x):\n    return x\ndef f(x):\n    return scale(x)\n",
    ],
)
def test_name_that_is_only_spelt_alike_is_not(repo, user):
    assert touched(repo, user) == []


def test_dropped_import_touches_no_other_importer(repo):
    user = "from typing import Union\ndef f(x: Union[int, float]):\n    return x\n"
    assert touched(repo, user, CORE.replace("from typing import Union", "")) == []


def test_caller_saved_as_utf_16_is_found(repo):
    assert touched(repo, "from pkg import scale\ndef f(x):\n    return scale(x)\n".encode("utf-16")) == ["f"]


def test_unchanged_test_is_no_caller(repo):
    assert touched(repo, "from pkg import scale\ndef test_f():\n    scale(1)\n", path="tests/test_core.py") == []


def test_caller_that_cannot_be_imported_raises_no_warning(repo):
    claim = 'def {}(x):\n    """Equivalent to ``x + x``."""\n    return {}\n'
    script = "import no_such_package\nfrom core import double\n" + claim.format("twice", "double(x)")
    repo.commit({"core.py": "import numpy\n" + claim.format("double", "2 * x"), "script.py": script})
    repo.write({"core.py": "import numpy\n" + claim.format("double", "x * 2")})

    report = repo.check("--base", "HEAD", "--select", "false-equivalence", "--require-execution")

    assert [(claim["path"], claim["verdict"]) for claim in report["claims"]] == [
        ("core.py", "held"),
        ("script.py", "undecided"),
    ]
    assert "no_such_package" in report["claims"][1]["reason"]
    assert not [warning for warning in report["warnings"] if "imported" in warning]
