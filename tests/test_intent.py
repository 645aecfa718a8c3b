"""Whether a change says that it keeps behaviour, and what follows from that."""

import pytest

from reviewbot.change.inputs import from_index, from_revisions
from reviewbot.engine.options import promise_of
from reviewbot.text.intent import keeps_behaviour

SPREAD = '''
    import numpy as np

    def spread(samples: np.ndarray):
        """
        >>> width = spread(np.array([1.0, 2.0, 4.0]))
        """
        return samples.std({})
'''


@pytest.mark.parametrize(
    "title",
    [
        "Refactor the attention block",
        "refactor(losses): share the reduction",
        "Tidy imports",
        "Simplify the padding logic",
        "Vectorise the loss",
        "Vectorize box_iou",
        "Speed up the sampler",
        "Make top-k faster",
        "Clean up the resize code",
        "Deduplicate the two norms",
        "[NFC] Move the helpers",
        "perf: skip a copy",
        "Use einsum here, no functional change",
        "Rewrite the kernel without changing the results",
        "Move to torch.linalg; outputs are identical",
        "Refactor `add_noise` and `fix_seed`",
        "Refactor to improve readability",
        "Tidy the sampler\n\nA later commit will fix its seed.",
    ],
)
def test_titles_that_promise(title):
    assert keeps_behaviour([title])


@pytest.mark.parametrize(
    "title",
    [
        "",
        "Preserve output dtype in resize",
        "Make CPU and GPU give the same results",
        "Update Faster R-CNN anchors",
        "Update losses.py",
        "Fix the sign of the gradient",
        "Refactor the loss and fix its mask",
        "Simplify padding, add a circular mode",
        "Speed up the sampler and support half precision",
        "Clean up and drop the legacy flag",
        "Tidy, and change the default epsilon",
        "refactor!: take keywords only",
        'Revert "Vectorise the loss"',
        "Rename `simplify`",
        "Use the perfect square",
        "Update the docs\n\nA refactor is to follow.",
    ],
)
def test_titles_that_do_not(title):
    assert not keeps_behaviour([title])


@pytest.fixture
def tidied(repo):
    repo.commit({"stats.py": SPREAD.format("")})
    repo.git("checkout", "-q", "-b", "topic")
    repo.write({"stats.py": SPREAD.format("ddof=1")})
    repo.git("commit", "-qam", "Tidy the spread")
    return repo


def promise(repo, head=None, message=None):
    return promise_of(from_revisions(repo.root, "main", head), message, same_behaviour=False)


def test_every_commit_must_promise_and_merges_do_not_count(tidied):
    tidied.git("checkout", "-q", "main")
    tidied.commit({"README": "News."})
    tidied.git("checkout", "-q", "topic")
    tidied.git("merge", "-q", "--no-edit", "main")
    assert promise(tidied).title == "Tidy the spread"

    tidied.git("commit", "-q", "--allow-empty", "-m", "Use the sample deviation")
    assert promise(tidied) is None


def test_uncommitted_work_makes_no_promise(tidied):
    tidied.write({"stats.py": SPREAD.format("ddof=2")})

    assert promise(tidied) is None
    assert promise(tidied, head="HEAD").title == "Tidy the spread"
    assert promise(tidied, message="Simplify").title == "Simplify"

    tidied.git("add", "-A")
    assert promise_of(from_index(tidied.root), None, same_behaviour=False) is None


@pytest.mark.parametrize(
    ("options", "severity", "ending"),
    [
        ([], "error", 'the title "Tidy the spread" says that nothing changes'),
        (["--message", "Fix the bias"], "note", ""),
        (["--message", "Fix the bias", "--same-behaviour"], "error", "--same-behaviour says that nothing may change"),
    ],
    ids=["subjects", "message", "same-behaviour"],
)
def test_the_promise_sets_the_severity_and_the_finding_names_it(tidied, options, severity, ending):
    [finding] = tidied.check("--select", "regression", *options)["findings"]

    assert (finding["kind"], finding["severity"]) == ("values", severity)
    assert finding["message"].partition("; ")[2] == ending


def test_a_review_of_one_path_knows_that_a_helpers_user_changed_elsewhere(repo):
    helper = "import numpy as np\n\ndef halved(x: np.ndarray{}):\n    return x / 2\n"
    user = "import numpy as np\nfrom lib._parts import halved\n\ndef half(x: np.ndarray):\n    return halved(x{})\n"
    repo.commit(
        {"lib/__init__.py": "", "lib/_parts.py": helper.format(", flag: bool"), "lib/ops.py": user.format(", True")}
    )
    repo.git("checkout", "-q", "-b", "topic")
    repo.commit({"lib/_parts.py": helper.format(""), "lib/ops.py": user.format("")})

    report = repo.check("--base", "main", "--select", "regression", "--same-behaviour", "lib/_parts.py")

    assert [claim["symbol"] for claim in report["claims"]] == ["lib._parts.halved"]
    assert [finding for finding in report["findings"] if finding["severity"] != "note"] == []
