import json
import os
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=150)
settings.load_profile("seeded")

ROOT = Path(__file__).parent.parent
ACTIVE = ("VIRTUAL_ENV", "CONDA_PREFIX", "CONDA_DEFAULT_ENV", "PYENV_VERSION")


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu"):
        import torch

        if not torch.cuda.is_available():
            pytest.skip("needs a CUDA device, and torch finds none")


@pytest.fixture(autouse=True)
def _isolated_environment(monkeypatch, tmp_path_factory):
    monkeypatch.setenv("REVIEWBOT_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
    monkeypatch.setenv("REVIEWBOT_DEBUG", "1")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    os.unsetenv("COLUMNS")  # readline exports it behind the back of os.environ.
    for name in [name for name in os.environ if name.startswith(("GITHUB_", "PRE_COMMIT")) or name in ACTIVE]:
        monkeypatch.delenv(name)


@dataclass
class Repo:
    """A real git repository, and the real command line run in it."""

    root: Path

    @classmethod
    def create(cls, root):
        root.mkdir(exist_ok=True)
        repo = cls(root)
        repo.git("init", "-q", "-b", "main")
        return repo

    def git(self, *arguments):
        command = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com", *arguments]
        return subprocess.run(command, cwd=self.root, check=True, capture_output=True).stdout.decode().strip()

    def write(self, files):
        """Text is dedented, bytes are written as they are, and None deletes."""
        for name, content in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                path.unlink()
            else:
                path.write_bytes(
                    content if isinstance(content, bytes) else textwrap.dedent(content).lstrip("\n").encode()
                )

    def commit(self, files=None):
        self.write(files or {})
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", "change")
        return self.git("rev-parse", "HEAD")

    def run(self, *arguments, cwd=".", given=None):
        command = [sys.executable, "-m", "reviewbot", *arguments]
        return subprocess.run(command, cwd=self.root / cwd, input=given, capture_output=True, text=True)

    def check(self, *arguments, **options):
        """The JSON report of `reviewbot check`."""
        done = self.run("check", "--format", "json", "--fail-on", "never", *arguments, **options)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    def reproduce(self, finding):
        command = [sys.executable, "-Bc", finding["repro"]]
        return subprocess.run(command, cwd=self.root, capture_output=True, text=True)


@pytest.fixture
def repo(tmp_path):
    return Repo.create(tmp_path / "repo")


@pytest.fixture
def install_check(tmp_path, monkeypatch):
    """Installs a module's source as a plug-in, for the command lines that the test runs."""
    site = Repo(tmp_path / "site")
    monkeypatch.setenv("PYTHONPATH", str(site.root), prepend=os.pathsep)

    def install(name, source):
        site.write(
            {
                "house_rules.py": source,
                "house_rules-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: house-rules\nVersion: 1.0\n",
                "house_rules-1.0.dist-info/entry_points.txt": f"[reviewbot.checks]\n{name} = house_rules\n",
            }
        )

    return install
