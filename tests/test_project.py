"""The package as users install it, and the docs that are generated or linked."""

import json
import re
import runpy
import shutil
import subprocess
import sys
import zipfile

from conftest import ROOT


def test_wheel_holds_every_file_and_works_outside_the_checkout(repo, tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    for name in ("reviewbot", "checks"):
        shutil.copytree(ROOT / name, source / name, symlinks=True, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    wanted = {path.relative_to(source).as_posix() for path in source.glob("reviewbot/**/*") if path.is_file()}
    wanted |= {f"reviewbot/checks/{path.name}" for path in source.glob("checks/*.py")}
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", str(tmp_path)]
    subprocess.run(build, cwd=source, check=True, capture_output=True)

    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if name.startswith("reviewbot/")} == wanted
        wheel.extractall(site)

    repo.write({"ops.py": 'import numpy as np\n\ndef f(x):\n    """Same as ``np.negative(x)``."""\n    return -x\n'})
    start = f"import sys; sys.path.insert(0, {str(site)!r}); import reviewbot.cli as cli\n"
    start += "assert sys.path[0] in cli.__file__; cli.main()"
    command = [sys.executable, "-c", start, "check", "ops.py", "--select", "false-equivalence", "--format", "json"]
    report = json.loads(subprocess.run(command, cwd=repo.root, check=True, capture_output=True).stdout)
    assert [claim["verdict"] for claim in report["claims"]] == ["held"]


def test_check_reference_is_up_to_date():
    generated = runpy.run_path(str(ROOT / "docs/generate.py"))["reference"]()
    assert (ROOT / "docs/checks.md").read_text() == generated, "run python docs/generate.py"


def test_links_between_pages_lead_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        prose = re.sub(r"(?s)```.*?```|`[^`\n]*`|\n {4}[^\n]*", "", page.read_text())
        for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", prose):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
