"""Which code runs: the file under review, among the same kinds of file on both revisions."""

import os
import py_compile
import shutil
import sqlite3
import subprocess
import sys
import sysconfig
import tracemalloc

import pytest
from conftest import Repo
from samples import environment, loud, shown, verdicts

from reviewbot.change.export import Export
from reviewbot.change.git import Git
from reviewbot.change.trees import FolderTree, GitTree
from reviewbot.errors import UnreadableFile

EXAMPLES = ("--select", "broken-example")
HERE = "from pathlib import Path\nHERE = Path(__file__).parent"


def review_edit(repo, path, prelude, *options):
    """Base gives the value that the example shows, through `ONE`, and head does not."""
    repo.commit({path: shown("ONE", prelude=prelude)})
    repo.commit({path: shown("ONE + 1", prelude=prelude)})
    return repo.check(*EXAMPLES, "--base", "HEAD~1", *options)


def test_a_workspace_gets_only_the_bytecode_of_its_own_source(repo, tmp_path_factory):
    names = ("kept", "edited", "edited_within_a_second")
    repo.commit({f"{name}.py": "ONE = 1\n" for name in names})
    repo.write({"edited.py": "ONE = 2\n", "edited_within_a_second.py": "ONE = 2\n"})
    for name in names:
        compiled = py_compile.compile(
            repo.root / f"{name}.py", invalidation_mode=py_compile.PycInvalidationMode.TIMESTAMP
        )
        os.utime(compiled, ns=(0, (repo.root / f"{name}.py").stat().st_ctime_ns + 1))
    quick = repo.root / "edited_within_a_second.py"
    stamp, compiled_at = quick.stat().st_mtime_ns, quick.stat().st_ctime_ns
    while quick.stat().st_ctime_ns == compiled_at:
        quick.write_text("ONE = 1\n")
    os.utime(quick, ns=(stamp, stamp))
    folder = tmp_path_factory.mktemp("workspace")

    Export(repo.root, GitTree(Git(repo.root), "HEAD").contents(), []).write(folder)

    script = f"import {', '.join(names)}; assert {' == '.join(f'{name}.ONE' for name in names)} == 1"
    done = subprocess.run([sys.executable, "-Bvc", script], cwd=folder, capture_output=True, text=True, check=True)
    assert [name for name in names if f"matches {folder / name}.py" in done.stderr] == ["kept"]


def test_files_of_one_name_are_told_apart(repo):
    repo.commit({"runs/a-1/model.py": shown("1"), "runs/b-2/model.py": shown("2")})

    assert verdicts(repo.check(*EXAMPLES, "runs")) == {"runs/a-1/model.py": "held", "runs/b-2/model.py": "refuted"}


@pytest.mark.parametrize(
    ("files", "path", "prelude"),
    [
        (["src/ns/pkg/__init__.py", "src/ns/pkg/one.py"], "src/ns/pkg/m.py", "from ns.pkg.one import ONE"),
        (["src/ns/pkg/one.py"], "src/ns/pkg/m.py", "from .one import ONE"),
        (["ns/pkg/__init__.py", "ns/other/__init__.py"], "ns/pkg/m.py", "import ns.pkg\nfrom ..other import ONE"),
        (["scripts/helper.py"], "scripts/train.py", "from helper import ONE"),
        (["code/helper.py"], "code/train.py", "from helper import ONE"),
        (["scripts/yaml.py"], "scripts/train.py", "from yaml import ONE"),
        (["click/helper.py"], "click/train.py", "from helper import ONE"),
        (["src/lib/__init__.py"], "examples/train.py", "from lib import ONE"),
        (["python/lib/__init__.py"], "examples/train.py", "from lib import ONE"),
        (["libs/a/src/a/__init__.py"], "libs/b/src/b/__init__.py", "from a import ONE"),
        (["libs/a/a/__init__.py", "libs/a/setup.py"], "libs/b/b/__init__.py", "from a import ONE"),
    ],
)
@pytest.mark.slow
def test_ordinary_layouts_are_imported_and_their_reproducers_run(repo, files, path, prelude):
    repo.write(dict.fromkeys(files, "ONE = 1\n"))

    report = review_edit(repo, path, prelude)

    assert loud(report) == [("broken-example", path)]
    assert "AssertionError" in repo.reproduce(report["findings"][0]).stderr or path.startswith("click")


def test_another_project_s_folder_hides_no_installed_package(repo):
    repo.write({"demos/one/setup.py": "", "demos/one/yaml/__init__.py": "", "pkg/__init__.py": ""})

    assert loud(review_edit(repo, "pkg/m.py", "from yaml import safe_load\nONE = safe_load('1')")) != []


@pytest.mark.parametrize("install", ["path", "setuptools", "finder", "copy"])
@pytest.mark.slow
def test_an_installed_sibling_never_stands_in_for_a_revision(repo, tmp_path, install):
    packages, source = environment(tmp_path / "env"), repo.root / "libs/a/code"
    files = {
        "libs/a/pyproject.toml": '[project]\nname = "lib-a"\n',
        "libs/b/b/__init__.py": shown("a.one()", prelude="import a"),
    }
    home = "libs/a/a" if install == "copy" else "libs/a/code/a"
    repo.commit({**files, f"{home}/__init__.py": "def one():\n    return 1\n"})
    finder = f"""
import os, sys
from importlib.util import spec_from_file_location
MAPPING = {{"a": {str(source / "a")!r}}}
class Finder:
    @classmethod
    def find_spec(cls, name, path=None, target=None):
        return spec_from_file_location(name, MAPPING[name] + "/__init__.py") if name in MAPPING else None
sys.meta_path.insert(0, Finder)
"""
    module = "__editable___a_finder" if install == "setuptools" else "_a_redirect"
    if install == "copy":
        shutil.copytree(repo.root / home, packages / "a")
        (packages / "lib_a-1.dist-info").mkdir()
        (packages / "lib_a-1.dist-info/METADATA").write_text("Name: lib-a\n")
    else:
        (packages / f"{module}.py").write_text(finder)
        (packages / "a.pth").write_text(f"{source}\n" if install == "path" else f"import {module}\n")
    repo.commit({f"{home}/__init__.py": "def one():\n    return 2\n"})

    report = repo.check(*EXAMPLES, "--base", "HEAD~1", "--python", str(tmp_path / "env"))

    assert loud(report) == [("broken-example", "libs/b/b/__init__.py")]


def test_submodules_are_there_at_the_commit_of_each_revision(repo, tmp_path):
    inner = Repo.create(tmp_path / "inner")
    inner.commit({"values.py": "ONE = 1\n"})
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", str(inner.root), "pkg/vendor")
    prelude = "from pkg.vendor.values import ONE"
    repo.commit({"pkg/__init__.py": shown("ONE", prelude=prelude)})
    Repo(repo.root / "pkg/vendor").commit({"values.py": "ONE = 2\n"})
    repo.commit({"pkg/__init__.py": shown("+ONE", prelude=prelude)})

    assert loud(repo.check(*EXAMPLES, "--base", "HEAD~1")) == [("broken-example", "pkg/__init__.py")]


@pytest.mark.parametrize("is_absolute", [False, True])
def test_tracked_links_lead_into_the_same_revision(repo, is_absolute):
    repo.write({"pkg/__init__.py": "", "common/values.py": "ONE = 1\n"})
    (repo.root / "pkg/shared").symlink_to(repo.root / "common" if is_absolute else "../common")
    prelude = "from pkg.shared.values import ONE"
    repo.commit({"pkg/m.py": shown("ONE", prelude=prelude)})
    repo.commit({"common/values.py": "ONE = 2\n", "pkg/m.py": shown("+ONE", prelude=prelude)})

    assert loud(repo.check(*EXAMPLES, "--base", "HEAD~1")) == [("broken-example", "pkg/m.py")]


def test_generated_modules_and_a_build_in_place_serve_both_revisions(repo):
    built = next(name for name in os.listdir(sysconfig.get_config_var("DESTSHARED")) if name.startswith("_bisect"))
    repo.write({".gitignore": "*.so\n_version.py\ngen/\n", "pkg/__init__.py": "from . import _version\n"})
    repo.write({"pkg/_version.py": "", "pkg/gen/a.py": "from .b import ONE\n", "pkg/gen/b.py": "ONE = 1\n"})
    shutil.copy(os.path.join(sysconfig.get_config_var("DESTSHARED"), built), repo.root / "pkg")

    report = review_edit(repo, "pkg/m.py", "from pkg import _bisect\nfrom pkg.gen.a import ONE", "--head", "HEAD")

    assert (loud(report), report["warnings"]) == ([("broken-example", "pkg/m.py")], [])


def test_a_module_that_became_an_untracked_package_is_itself_on_base(repo):
    repo.commit({"pkg/__init__.py": "", "pkg/m.py": shown("1")})
    repo.write({"pkg/m.py": None, "pkg/m/__init__.py": shown("2")})

    assert loud(repo.check(*EXAMPLES, "--base", "HEAD")) == [("broken-example", "pkg/m/__init__.py")]


@pytest.mark.parametrize("secret", ["keys.toml", "pkg/a/b/c/d/keys.toml", "pkg/keys.py", "private/notes.txt"])
def test_ignored_files_are_out_of_reach_by_any_path(repo, secret, monkeypatch):
    repo.commit({".gitignore": "keys.*\nprivate/\n", "pkg/__init__.py": ""})
    repo.write({secret: "DUMMY-SECRET"})
    (repo.root / "pkg/link").symlink_to(f"../{secret}")
    ways = {"near": f"HERE.parent / {secret!r}", "far": f"Path({str(repo.root / secret)!r})", "linked": "HERE / 'link'"}
    repo.commit({f"pkg/{name}.py": shown(f"({way}).read_text()", prelude=HERE) for name, way in ways.items()})
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(repo.root), str(repo.root.parent)]))

    report = repo.check(*EXAMPLES, "--base", "HEAD~1")

    assert "DUMMY-SECRET" not in str(report)
    assert set(verdicts(report).values()) == {"undecided"}
    assert ["data-folders" in claim["reason"] for claim in report["claims"]] == [False, True, True]


def test_a_change_cannot_free_a_file_from_gitignore(repo):
    repo.commit({".gitignore": "keys.toml\n"})
    repo.commit({".gitignore": "", "m.py": shown("(HERE / 'keys.toml').read_text()", prelude=HERE)})
    repo.write({"keys.toml": "DUMMY-SECRET"})

    assert "DUMMY-SECRET" not in str(repo.check(*EXAMPLES, "--base", "HEAD~1"))


@pytest.mark.parametrize(
    "body",
    [
        "int((HERE / 'data/one.txt').read_text())",
        "int((HERE / 'data/one.txt').exists())",
        "len(list(HERE.glob('data/*.txt')))",
        "len(list(HERE.glob('*.csv')))",
    ],
)
@pytest.mark.slow
def test_a_claim_that_needs_ignored_data_names_the_setting_that_gives_it(repo, body):
    repo.write({".gitignore": "data/\n*.csv\n", "pkg/data/one.txt": "1", "pkg/one.csv": ""})
    repo.commit({"pkg/__init__.py": shown(body, prelude=HERE)})

    (claim,) = repo.check(*EXAMPLES, "pkg")["claims"]
    repo.write({"reviewbot.toml": 'data-folders = ["pkg"]'})

    assert (claim["verdict"], "data-folders" in claim["reason"]) == ("undecided", True)
    assert verdicts(repo.check(*EXAMPLES, "pkg")) == {"pkg/__init__.py": "held"}


def test_exporting_and_refusing_a_large_file_take_little_memory(repo, tmp_path):
    commit = repo.commit({"large.py": b"#" * 20 * 2**20})
    tree = GitTree(Git(repo.root), commit)
    repo.write({"large.py": b"#" * 21 * 2**20})

    tracemalloc.start()
    Export(repo.root, tree.contents(), []).write(tmp_path / "out")
    for each in (tree, FolderTree(repo.root)):
        with pytest.raises(UnreadableFile, match="limit of 16 MiB"):
            each.read("large.py")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    assert (tmp_path / "out/large.py").stat().st_size == 20 * 2**20
    assert peak < 4 * 2**20


@pytest.mark.parametrize("culprit", ["a_demo.py", "pkg/a_patch.py"])
@pytest.mark.parametrize("effect", ["import pkg\npkg.STATE['one'] = 2", "import math\nmath.pi = 6"])
@pytest.mark.slow
def test_what_one_module_does_on_import_changes_no_other_verdict(repo, culprit, effect):
    victim = shown("STATE['one'] * int(math.pi / 3)", prelude="import math\nfrom pkg import STATE")
    repo.commit({"pkg/__init__.py": "STATE = {'one': 1}\n", "pkg/m.py": victim, culprit: shown("2", prelude=effect)})

    for _ in ("cold", "cached"):
        assert verdicts(repo.check(*EXAMPLES, "--jobs", "1", ".")) == {culprit: "refuted", "pkg/m.py": "held"}


def test_a_failure_is_not_masked_by_another_module_s_import(repo):
    mends = shown("1", prelude="import pkg\npkg.ONE = 1")
    repo.commit({"pkg/__init__.py": "ONE = 2\n", "pkg/a.py": mends, "pkg/b.py": shown("pkg.ONE", prelude="import pkg")})

    assert verdicts(repo.check(*EXAMPLES, "--jobs", "1", "pkg")) == {"pkg/a.py": "held", "pkg/b.py": "refuted"}


@pytest.mark.parametrize("in_git", [True, False])
@pytest.mark.parametrize(
    "body",
    [
        "len(list(HERE.glob('sizes/*')))",
        "1 + (HERE / 'sizes/large').exists()",
        "sqlite3.connect(f'file:{HERE}/t.db?mode=ro', uri=True).execute('select count(*) from t').fetchone()[0]",
    ],
)
@pytest.mark.slow
def test_the_cache_does_not_outlive_data(repo, body, in_git):
    def add_row():
        with sqlite3.connect(repo.root / "pkg/t.db") as database:
            database.executescript("create table if not exists t(v); insert into t values(0)")

    repo.write({"pkg/__init__.py": shown(body, prelude=f"import sqlite3\n{HERE}"), "pkg/sizes/small": ""})
    add_row()
    if not in_git:
        shutil.rmtree(repo.root / ".git")
    assert verdicts(repo.check(*EXAMPLES, "pkg")) == {"pkg/__init__.py": "held"}
    assert verdicts(repo.check(*EXAMPLES, "--budget", "0.001", "pkg")) == {"pkg/__init__.py": "held"}

    repo.write({"pkg/sizes/large": ""})
    add_row()

    assert verdicts(repo.check(*EXAMPLES, "pkg")) == {"pkg/__init__.py": "refuted"}


def test_the_interpreter_is_found_as_the_project_s_tools_find_it(repo, tmp_path, monkeypatch):
    def used(*options):
        return repo.check(*EXAMPLES, "--base", "HEAD", "--no-cache", *options)["environment"]["interpreter"]

    repo.commit({".python-version": "3\n"})
    repo.write({"m.py": shown("1")})
    for folder in (repo.root / ".venv", tmp_path / "conda", tmp_path / "active", tmp_path / "3"):
        environment(folder, with_libraries=False)
    (tmp_path / "shims").mkdir()
    (tmp_path / "shims/python").write_text(f'#!/bin/sh\nexec {tmp_path}/$(cat .python-version)/bin/python "$@"\n')
    (tmp_path / "shims/python").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}/shims{os.pathsep}{os.environ['PATH']}")

    assert used() == f"{repo.root}/.venv/bin/python (.venv in the project)"
    assert used("--untrusted") == f"{sys.executable} (reviewbot's own)"
    repo.git("add", "-f", ".venv/pyvenv.cfg")
    assert used() == f"{tmp_path}/3/bin/python (python on PATH, a shim)"
    monkeypatch.setenv("CONDA_PREFIX", str(tmp_path / "conda"))
    assert used() == f"{tmp_path}/conda/bin/python (the active conda environment)"
    monkeypatch.setenv("VIRTUAL_ENV", str(tmp_path / "active"))
    assert f"with {tmp_path}/active/bin/python (the active" in repo.run("check", *EXAMPLES, "m.py").stdout


def test_an_environment_in_the_tree_is_not_reviewed(repo):
    repo.commit()
    packages = environment(repo.root / "env")
    subprocess.run(["rm", "-f", repo.root / "env/.gitignore"], check=True)
    (packages / "third.py").write_text(shown("2"))

    assert repo.check("--base", "HEAD")["claims"] == repo.check(".")["claims"] == []
