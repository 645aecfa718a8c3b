"""The cache of static results is used, and never outlives anything that the results rest on."""

import os
import sqlite3
from pathlib import Path

import pytest

from reviewbot.change.inputs import from_paths
from reviewbot.config import Config
from reviewbot.engine.review import review
from reviewbot.source import python

OP = '''
def scale(x, factor):
    """Scales.

    Args:
        x: the tensor
        amount: the factor
    """
    return x * factor
'''
TWINS = {
    "Tensor.cs": """
        namespace Torch {
            public partial class Tensor {
                public Tensor roll(long shift, long dim) => Native.roll(this, shift, dim);
            }
        }
    """,
    "torch.cs": """
        namespace Torch {
            public static partial class torch {
                public static Tensor roll(Tensor input, long shift, long dim) => input.roll(shift, dim);
            }
        }
    """,
}


@pytest.fixture
def parses(monkeypatch):
    texts, parse = [], python.parse
    monkeypatch.setattr(python, "parse", lambda text: texts.append(text) or parse(text))
    return texts


def reviewed(repo, **settings):
    return review(from_paths(repo.root, [repo.root]), Config(**{"static": True, **settings}))


def test_only_an_edited_file_is_parsed_again(repo, parses):
    repo.write({"a.py": OP, "b.py": OP.replace("scale", "stretch")})
    cold = reviewed(repo)
    assert [finding.path for finding in cold.findings] == ["a.py", "b.py"]

    parses.clear()
    assert reviewed(repo) == cold
    assert parses == []

    repo.write({"a.py": OP.replace("amount", "factor")})
    assert [finding.path for finding in reviewed(repo).findings] == ["b.py"]
    assert len(parses) == 1


@pytest.mark.parametrize(
    ("before", "edit"),
    [
        ({"pkg/__init__.py": "", "pkg/ops.py": OP}, {"pkg/__init__.py": "from .ops import scale\n"}),
        ({"src/pkg/ops.py": OP, "src/pkg/more/__init__.py": ""}, {"src/pkg/__init__.py": "from .ops import *\n"}),
        ({"ops.py": "def f(x):\n    return x\n"}, {"ops.pyi": "def f(x, dim): ...\n"}),
        (TWINS, {"Tensor.cs": TWINS["Tensor.cs"].replace("long dim)", "long dim, bool wrap = true)")}),
        (
            {**TWINS, "A.cs": TWINS["torch.cs"].replace("class torch", "class others")},
            {"Tensor.cs": TWINS["Tensor.cs"].replace("long shift, long dim", "long dim, long shift")},
        ),
    ],
    ids=["export", "new package", "new stub", "twin", "index that an earlier file built"],
)
def test_edit_of_another_file_is_noticed(repo, before, edit):
    repo.write(before)
    stale = reviewed(repo)
    repo.write(edit)

    assert reviewed(repo) == reviewed(repo, cache=False) != stale


def test_settings_are_part_of_the_key(repo):
    repo.write({"a.py": 'def f(x):\n    """Equivalent to ``x.neg()``."""\n    return -x\n' + OP})
    assert reviewed(repo, select=("false-equivalence",)).findings == ()
    assert len(reviewed(repo).findings) == 1
    executed = reviewed(repo, static=False, budget=0.001)
    assert {claim.reason for claim in executed.claims} == {"the time budget ran out"}


def test_damaged_entry_is_not_believed(repo):
    repo.write({"a.py": OP})
    cold = reviewed(repo)
    database = sqlite3.connect(Path(os.environ["REVIEWBOT_CACHE_DIR"], "files.sqlite"))
    assert database.execute("UPDATE entries SET value = replace(value, 'amount', 'amounz')").rowcount == 1
    database.commit()
    database.close()

    assert reviewed(repo) == cold
