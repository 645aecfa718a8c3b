"""`init` and `doctor` on projects of each kind."""

import shlex

import pytest
import yaml
from conftest import ROOT
from samples import environment

from reviewbot.github.needs import needs_of
from reviewbot.github.workflow import fitted

TEMPLATE = ROOT / "reviewbot/workflows/simple.yml"
PYPROJECT = """
[project]
name = "kiln"
requires-python = ">=3.10,<3.12"
dependencies = ["torch>=2.4", "tomli; python_version < '3.11'", "x; ${{ secrets.TOKEN }}"]
[project.optional-dependencies]
plots = ["matplotlib"]
test = ["kiln[plots]", "hypothesis"]
docs = ["sphinx"]
"""


def steps_for(repo, files):
    repo.write(files)
    return yaml.safe_load(fitted(TEMPLATE.read_text(), needs_of(repo.root)))["jobs"]["review"]["steps"]


@pytest.mark.parametrize(
    ("files", "installed"),
    [
        ({"pyproject.toml": PYPROJECT}, ["torch>=2.4", "tomli; python_version < '3.11'", "hypothesis", "matplotlib"]),
        (
            {"requirements.txt": "", "requirements/_tests.txt": ""},
            ["-r", "requirements.txt", "-r", "requirements/_tests.txt"],
        ),
        ({"setup.cfg": "[options]\ninstall_requires =\n    jax\n"}, ["jax"]),
        ({"pyproject.toml": '[tool.poetry.dependencies]\npython = "^3.10"\nnumpy = "^2"\n'}, ["numpy"]),
        ({"setup.py": ""}, ["-e", "."]),
        ({}, ["numpy", "torch"]),
    ],
)
def test_the_workflow_installs_what_the_project_lists(repo, files, installed):
    words = shlex.split(steps_for(repo, files)[2]["run"].replace("\\\n", ""))

    assert words[:3] == ["pip", "install", "--extra-index-url"] and words[3].endswith("/cpu")
    assert words[4:] == [*installed, "pytest"]


def test_the_workflow_takes_the_python_and_the_versions_that_the_project_pins(repo):
    steps = steps_for(repo, {"pyproject.toml": PYPROJECT, "uv.lock": ""})

    assert steps[1]["with"]["python-version"] == "3.11"
    assert "uv export" in steps[2]["run"] and '-c "$RUNNER_TEMP/locked.txt"' in steps[2]["run"]


def test_a_conda_project_gets_its_environment(repo):
    script = steps_for(repo, {"environment.yml": ""})[2]["run"]

    assert "--file environment.yml" in script and "CONDA_PREFIX=" in script and "torch " not in script


def test_doctor_misses_the_torch_that_the_project_imports_on_demand(repo, tmp_path):
    (environment(tmp_path / "env", with_libraries=False) / "numpy.py").write_text("")
    repo.commit({"kiln/__init__.py": "", "kiln/fire.py": "import torch\n", "tests/test_fire.py": ""})

    done = repo.run("doctor", "--python", tmp_path / "env")

    assert done.returncode == 1 and "the project needs torch" in done.stdout and "pip install torch" in done.stdout
    assert "pip install pytest" in done.stdout


def test_doctor_collects_the_tests_and_names_what_they_lack(repo):
    tests = {"tests/test_a.py": "def test_a():\n    pass\n", "tests/test_b.py": "import glazing_oven\n"}
    repo.commit({"kiln/__init__.py": "", **tests})

    done = repo.run("doctor")

    assert done.returncode == 0 and "1 test collected from 2 of 2 files" in done.stdout
    assert "Install the package that has `glazing_oven`" in done.stdout
