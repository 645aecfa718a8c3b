"""A full disk, closed output, and files that change during a review leave no half-written file and no wrong verdict."""

import os
import resource
import subprocess
import sys
import time

import pytest
from test_worker import CLAIMS, module, negating, verdicts

from reviewbot.change.inputs import from_paths
from reviewbot.engine.fixes import apply_fixes
from reviewbot.finding import Finding, Fix, Report

STATIC = ("--static", "--select", "invalid-dim-label")
LABELS = "// b01f_01io->b01x, and b01f_01ix->b01f\r\n// café\n"
MENDED = "// b01f_01io->b01f, and b01f_01io->b01f\r\n// café\n"


def check(repo, *arguments, wrapper=(), **options):
    command = [*wrapper, sys.executable, "-B", "-m", "reviewbot", "check", *arguments]
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.run(command, cwd=repo.root, text=True, **streams | options)


def small_files_only():
    resource.setrlimit(resource.RLIMIT_FSIZE, (20, 20))


def on_a_small_disk(folder, size):
    """A command prefix under which `folder` is a file system of that size."""
    wrapper = ["unshare", "-Urm", "sh", "-c", f'mount -t tmpfs -o size={size} small "$0" && exec "$@"', str(folder)]
    if sys.platform != "linux" or subprocess.run([*wrapper, "true"], capture_output=True).returncode:
        pytest.skip("needs user namespaces, to mount a small file system")
    return wrapper


@pytest.mark.parametrize("option", [["--output", "old.json"], ["--write-baseline", "old.json"], ["--fix"]])
def test_a_write_that_fails_leaves_the_old_file(repo, option):
    repo.commit({"a.cc": LABELS.encode(), "old.json": '{"findings": []}'})

    done = check(repo, *STATIC, *option, "a.cc", preexec_fn=small_files_only)

    assert repo.git("status", "--porcelain") == ""
    if option == ["--fix"]:
        assert (done.returncode, "a.cc was not fixed: File too large" in done.stdout) == (1, True)
    else:
        assert (done.returncode, done.stderr) == (2, "reviewbot: old.json: File too large\n")


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_output_that_is_refused_is_status_2(repo):
    repo.write({"a.cc": LABELS})
    reading, closed = os.pipe()
    os.close(reading)

    with open("/dev/full", "w") as full, open(closed, "w") as pipe:
        runs = [check(repo, *STATIC, "a.cc", stdout=stream) for stream in (full, pipe)]

    assert [(done.returncode, done.stderr) for done in runs] == [
        (2, "reviewbot: No space left on device\n"),
        (2, "reviewbot: the output was closed before all of it was written\n"),
    ]


def test_a_log_is_appended_to_and_a_narrow_encoding_is_no_obstacle(repo, tmp_path):
    repo.write({"名.cc": LABELS})
    (tmp_path / "log").write_text("earlier\n")

    with (tmp_path / "log").open("a") as log:
        check(repo, *STATIC, "--output", "/dev/stdout", ".", stdout=log)
    narrow = check(repo, *STATIC, ".", env=os.environ | {"PYTHONIOENCODING": "cp1252"})

    assert (tmp_path / "log").read_text().startswith("earlier\nerror")
    assert (narrow.returncode, "\\u540d.cc" in narrow.stdout) == (1, True)


def test_an_experiment_that_lacks_space_is_undecided_and_not_remembered(repo, tmp_path):
    spill = "with tempfile.TemporaryFile() as file: os.posix_fallocate(file.fileno(), 0, 20 * 2**20)"
    shown = f'def shown():\n    """\n    >>> shown()\n    """\n    {spill}\n\n\n'
    claimed = negating("claimed", "return -x", "shown() or -x")
    repo.write({"ops.py": module("import tempfile\n\n\n", shown, claimed, negating("plain"))})
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    arguments = ("--select", "broken-example,false-equivalence", "--verbose", "ops.py")

    def on(size):
        return check(
            repo, *arguments, wrapper=on_a_small_disk(scratch, size), env=os.environ | {"TMPDIR": str(scratch)}
        )

    full, tight = on("1m"), on("18m")

    assert (full.returncode, "3 claims: " in full.stdout, "less than 16 MiB of free" in full.stdout) == (0, True, True)
    assert (tight.returncode, "1 held, 0 refuted, 0 broken, 2 undecided" in tight.stdout) == (0, True)
    assert "it could not write a file (No space left on device)" in tight.stdout
    assert verdicts(repo.check(*arguments)) == {"shown": "held", "claimed": "held", "plain": "held"}


def test_a_cache_without_space_acts_as_an_empty_one(repo):
    repo.write({"ops.py": module(negating("plain"))})

    done = check(repo, *CLAIMS, "ops.py", wrapper=on_a_small_disk(os.environ["REVIEWBOT_CACHE_DIR"], "4k"))

    assert (done.returncode, done.stderr, "1 held" in done.stdout) == (0, "", True)


def test_fixes_on_one_line_settle_in_one_run_and_keep_a_code_page(repo):
    repo.write({"a.cc": LABELS.replace("and", "à").encode("cp1252")})

    assert check(repo, *STATIC, "--fix", "a.cc").stderr == "Fixed 2 findings.\n"
    assert (repo.root / "a.cc").read_bytes() == MENDED.replace("and", "à").encode("cp1252")


def test_a_file_that_is_saved_during_the_review_is_not_fixed(repo):
    repo.write({"a.cc": "saved later\n"})
    place = {"path": "a.cc", "line": 1, "end_line": 1, "symbol": ""}
    finding = Finding(**place, check="c", kind="k", severity="error", message="", fix=Fix(1, 1, "fixed", safe=True))

    report, fixed = apply_fixes(from_paths(repo.root, [repo.root]), Report(findings=(finding,)), time.time() - 60)

    assert (fixed, report.warnings) == (0, ("a.cc was not fixed: it was saved during the review",))
    assert (repo.root / "a.cc").read_text() == "saved later\n"
