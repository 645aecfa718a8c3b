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
        "import pkg\ndef f(x, options):\n    return x * options.scale\n",
        "import numpy\ndef f(x):\n    return numpy.scale(x)\n",
        'def scale(x):\n    return x\ndef f(core):\n    """The same as :func:`scale`."""\n',
        "x = 1\ndef scale(x):\n    return x\ndef f(x):\n    return scale(x)\n",
    ],
)
def test_name_that_is_only_spelt_alike_is_not(repo, user):
    assert touched(repo, user) == []


@pytest.mark.parametrize(("first", "expected"), [("import pkg", []), ("from train import model", ["f"])])
def test_the_variables_of_a_script_reach_only_those_who_import_it(repo, first, expected):
    repo.commit({"examples/train.py": "from pkg import scale\nmodel = scale(1)\n"})
    user = f"{first}\ndef f(x, train):\n    return model(x)\n"
    assert touched(repo, user, path="examples/other.py") == expected


@pytest.mark.parametrize(("home", "expected"), [("typing", []), ("pkg.core", ["f"])])
def test_dropped_import_touches_only_those_who_took_it_from_there(repo, home, expected):
    user = f'from {home} import Union\ndef f(core: Union[int, float]):\n    """A Union."""\n'
    assert touched(repo, user, CORE.replace("from typing import Union", "")) == expected


def test_dropped_import_of_a_library_touches_none_of_its_users(repo):
    user = "import torch\nimport torch.nn\ndef f(core):\n    return torch.exp(core)\n"
    scope = scope_after(repo, {"pkg/core.py": "import torch\n", "pkg/user.py": user}, {"pkg/core.py": "A = 1\n"})
    assert names(scope, "pkg/user.py") == []


EITHER = "try:\n    from pkg.{} import scale\nexcept ImportError:\n    from pkg.{} import scale\n"


@pytest.mark.parametrize(
    ("front", "expected"),
    [
        ("from pkg.other import scale\n", []),
        (EITHER.format("core", "other"), ["f"]),
        (EITHER.format("other", "core"), ["f"]),
    ],
)
def test_namesake_in_the_same_package_is_told_apart(repo, front, expected):
    repo.commit({"pkg/other.py": CORE, "pkg/front.py": front})
    assert touched(repo, "from pkg.front import scale\ndef f(x):\n    return scale(x)\n") == expected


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


def scope_after(repo, before, after, depth=3):
    repo.commit({"pkg/__init__.py": "", **before})
    repo.write(after)
    change, knowledge = from_revisions(repo.root, "HEAD", None), load_knowledge({})
    return scope_of(change, Project(change.head, knowledge), Project(change.base, knowledge), depth)


def edited(repo, files, depth=3):
    """The scope when each `ONE` in the files goes from 1 to 2."""
    before, after = ({path: text.replace("ONE", value) for path, text in files.items()} for value in "12")
    return scope_after(repo, before, after, depth)


def names(scope, path):
    return [d.qualname for subject in scope.subjects if subject.path == path for d in subject.definitions()]


def test_a_registered_function_touches_those_that_look_it_up_and_not_the_other_entries(repo):
    registry = "T = {}\ndef register(f):\n    T[f.__name__] = f\n    return f\ndef make(name):\n    return T[name]()\n"
    entry = "from pkg.registry import register\n@register\ndef {}():\n    return {}\n"
    files = {"pkg/registry.py": registry, "pkg/a.py": entry.format("a", "ONE"), "pkg/b.py": entry.format("b", "0")}
    files["hubconf.py"] = "from pkg.registry import T\nglobals().update(T)\n"

    scope = edited(repo, files)

    assert "make" in names(scope, "pkg/registry.py")
    assert names(scope, "pkg/b.py") == []


USER = "from pkg.core import T, OTHER\ndef f():\n    return T\ndef g():\n    return OTHER\n"


@pytest.mark.parametrize(
    "code",
    [
        "T = {}\nT['a'] = ONE",
        "T = {'a': {}}\nT['a']['b'] = ONE",
        "T = 0\nT += ONE",
        "T = make()\nT.size = ONE",
        "T = make()\nsetattr(T, 'size', ONE)",
        "T = {}\nT.update(a=ONE)",
        "T = {}\nT.setdefault('a', []).append(ONE)",
        "T = [5, 6, 7]\nlast = T.pop(ONE)",
        "T = [5, 6, 7]\ndel T[ONE]",
        "T = {}\nalias = T\nalias['a'] = ONE",
        "low, T = 0, ONE",
        "low, *T = 0, ONE",
        "first = T = ONE",
        "print(T := ONE)",
        "if flag:\n    T = ONE\nelse:\n    T = 0",
        "if flag > ONE:\n    T = 5\nelse:\n    T = 0",
        "LEVEL = ONE\nif LEVEL > 1:\n    if flag:\n        T = 5",
        "if flag > ONE:\n    def T(): pass",
        "if flag > ONE:\n    from math import pi as T",
        "T = []\nfor i in range(ONE):\n    T.append(i)",
        "T = 0\nwhile True:\n    T += 1\n    if flag > ONE:\n        break",
        "try:\n    import backendONE\nexcept ImportError:\n    T = None",
        "with precision(ONE):\n    T = make()",
        "with precision(ONE) as T:\n    pass",
        "match flag:\n    case ONE:\n        T = 5",
        "A = ONE\nB = A\nC = [B]\nD = {}\nD['c'] = C\nT = D",
        "T = Registry()\n@T.register('nameONE')\ndef op(): pass",
        "T = Registry()\n@T.register\ndef op(): return ONE",
        "T = {}\ndef register(f):\n    T[f.__name__] = f\n    return f\n@register\ndef op(): return ONE",
        "T = {}\ndef add(value):\n    T['a'] = value\nadd(ONE)",
        "def load():\n    global T\n    T = ONE\nload()",
    ],
)
def test_top_level_statement_touches_the_users_of_what_it_writes(repo, code):
    assert names(edited(repo, {"pkg/core.py": f"OTHER = 0\n{code}\n", "pkg/user.py": USER}), "pkg/user.py") == ["f"]


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ("T = {}\nT['a'] = 1\n", "T = {}\n", ["f"]),
        ("A = 1\nT = A\nA = 2\n", "A = 1\nA = 2\nT = A\n", ["f"]),
        ("from pkg.one import *\n", "from pkg.two import *\n", ["f"]),
        ("T = [1,2]\n", "# Sizes.\nT = [\n    1,\n    2,\n]\n", []),
        ("T = 1\nif flag:\n    A = 1\n    OTHER = 0\n", "T = 1\nif flag:\n    A = 2\n    OTHER = 0\n", []),
        ("T = 1\n", "T = 1\nif __name__ == '__main__':\n    T = 2\n", []),
        ("T = 1\nA = [T for T in (1,)]\n", "T = 1\nA = [T for T in (2,)]\n", []),
    ],
)
def test_statements_are_compared_by_meaning_and_order(repo, before, after, expected):
    files = {"pkg/core.py": before, "pkg/user.py": USER, "pkg/one.py": "T = 1\n", "pkg/two.py": "T = 2\n"}
    assert names(scope_after(repo, files, {"pkg/core.py": after}), "pkg/user.py") == expected


@pytest.mark.parametrize(
    "plugin",
    [
        "from pkg.core import T\nT['a'] = ONE\n",
        "from pkg import core\ncore.T = ONE\n",
        "from pkg.core import register\n@register\ndef op():\n    return ONE\n",
    ],
)
def test_table_that_another_file_fills_touches_its_users(repo, plugin):
    core = "OTHER = 0\nT = {}\ndef register(f):\n    T[f.__name__] = f\n    return f\n"
    scope = edited(repo, {"pkg/core.py": core, "pkg/plugin.py": plugin, "pkg/user.py": USER})
    assert names(scope, "pkg/user.py") == ["f"]


@pytest.mark.parametrize(
    "member",
    [
        "def g(self): return ONE",
        "def other(self): pass\n    g = ONE",
        "def __init__(self): self.g = ONE",
    ],
)
def test_members_are_inherited_through_any_number_of_files(repo, member):
    files = {f"pkg/m{i}.py": f"from pkg.m{i - 1} import C{i - 1} as B\nclass C{i}(B): pass\n" for i in range(1, 20)}
    user = "from pkg.m19 import C19\ndef f():\n    return C19().g\ndef h():\n    return 0\n"
    scope = edited(repo, {"pkg/m0.py": f"class C0:\n    {member}\n", **files, "pkg/user.py": user}, depth=1)
    assert (names(scope, "pkg/m19.py"), names(scope, "pkg/user.py")) == (["C19"], ["f"])


@pytest.mark.parametrize(
    ("middle", "use", "expected"),
    [
        ("made = Base()", "made.g()", ["f"]),
        ("def made(): return Base()", "made().g()", ["f"]),
        ("class made(Base): pass", "made().other()", []),
        ("class made(Base):\n    def g(self): return 0", "made().g()", []),
        ("class made(Base):\n    def g(self): return super().g()", "made().g()", ["f"]),
        ("class made:\n    def g(self): return 0", "made().g()", []),
        ("class Mixin:\n    def run(self): return self.g()\nclass made(Mixin, Base): pass", "made().run()", ["f"]),
    ],
)
def test_changed_method_reaches_the_objects_that_have_it(repo, middle, use, expected):
    files = {
        "pkg/core.py": "class Base:\n    def g(self): return ONE\n    def other(self): pass\n",
        "pkg/middle.py": f"from pkg.core import Base\n{middle}\n",
        "pkg/user.py": f"from pkg.middle import made\ndef f():\n    return {use}\n",
    }
    scope = edited(repo, files)
    assert (names(scope, "pkg/core.py"), names(scope, "pkg/user.py")) == (["Base", "Base.g"], expected)


@pytest.mark.parametrize(
    ("user", "is_risk"),
    [
        ("from pkg.core import old", True),
        ("from .core import old as other", True),
        ("from pkg.front import old", True),
        ("import pkg.gone", True),
        ("from . import gone", True),
        ("from pkg.gone import *", True),
        ("from pkg.core import math", True),
        ("from pkg.core import *\nx = old", True),
        ("from pkg import core\nclass C:\n    x = core.old", True),
        ("import pkg.core\ndef f(x: pkg.core.math.pi): pass", True),
        ("from pkg.core import edited\nx = edited()", True),
        ("from pkg.core import edited\n@edited\ndef f(): pass", True),
        ("from pkg.core import edited\ndef f(x=edited()): pass", True),
        ("from pkg.core import edited\nclass C:\n    def f(self): pass\n    x = edited()", True),
        ("from pkg.core import Base\nclass C(Base): pass", True),
        ("from pkg.core import edited\ndef f(): return edited()\nx = f()", True),
        ("from pkg.core import kept", False),
        ("from pkg.core import *", False),
        ("from elsewhere import old, gone", False),
        ("import math\nx = math.pi", False),
        ("def f():\n    from pkg.core import old", False),
        ("if TYPE_CHECKING:\n    from pkg.core import old", False),
        ("from pkg.core import edited\n@staticmethod\ndef f(): return edited()", False),
        ("from pkg.core import edited\nif __name__ == '__main__':\n    edited()", False),
        ("from pkg.core import Layer\nclass C(Layer): pass", False),
    ],
)
def test_import_risks(repo, user, is_risk):
    core = "def kept(): pass\ndef edited(): return N\nclass Base:\n    x = N\nclass Layer:\n    def forward(self): N\n"
    files = {
        "pkg/core.py": "import math\ndef old(): pass\n" + core.replace("N", "1"),
        "pkg/gone.py": "x = 0\n",
        "pkg/front.py": "from pkg.core import *\n",
        "pkg/user.py": user + "\n",
        "tests/test_user.py": user + "\n",
    }
    scope = scope_after(repo, files, {"pkg/core.py": core.replace("N", "2"), "pkg/gone.py": None})
    assert scope.import_risks == ["pkg/user.py"] * is_risk


def test_name_dropped_from_all_is_lost_to_star_imports_only(repo):
    files = {
        "pkg/core.py": "__all__ = ['a', 'b']\na = b = 0\n",
        "pkg/__init__.py": "from .core import *\n",
        "pkg/direct.py": "from pkg.core import b\n",
        "pkg/starred.py": "from pkg import b\n",
    }
    assert scope_after(repo, files, {"pkg/core.py": "__all__ = ['a']\na = b = 0\n"}).import_risks == ["pkg/starred.py"]


def test_line_ends_and_encoding_change_no_line(repo):
    text = "def f():\n    return 'é'\n"
    after = {"pkg/a.py": text.replace("\n", "\r\n").encode("utf-8-sig"), "pkg/b.py": text.strip().encode("utf-16")}
    assert scope_after(repo, {"pkg/a.py": text, "pkg/b.py": text}, after).subjects == []
