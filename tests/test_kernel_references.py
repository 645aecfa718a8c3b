"""What a project's tests compare a kernel with, under Triton's interpreter."""

import pytest
from conftest import Repo

pytest.importorskip("triton")

OPS = """
    import torch
    import triton
    import triton.language as tl

    @triton.jit
    def _peaks(x, out, width, BLOCK: tl.constexpr):
        i = tl.arange(0, BLOCK)
        tl.store(out + tl.program_id(0), tl.max(tl.load(x + tl.program_id(0) * width + i, mask=i < width, other=0.0)))

    def peaks(x):
        out = x.new_empty(len(x))
        _peaks[(len(x),)](x.contiguous(), out, x.shape[1], BLOCK=triton.next_power_of_2(x.shape[1]))
        return out

    @triton.jit
    def _damped(x, out, width, BLOCK: tl.constexpr):
        i, row = tl.arange(0, BLOCK), tl.program_id(0) * width
        tl.store(out + row + i, tl.load(x + row + i, mask=i < width) / tl.sqrt(width * 1.0), mask=i < width)

    def damped(x):
        out = x.new_empty(x.shape)
        _damped[(len(x),)](x.contiguous(), out, x.shape[1], BLOCK=triton.next_power_of_2(x.shape[1]))
        return out

    @triton.jit
    def _picked(scores, tokens, out, steps, words):
        row, step = tl.program_id(0), tl.program_id(1)
        token = tl.load(tokens + row * steps + step)
        tl.store(out + row * steps + step, tl.load(scores + (row * (steps + 1) + step) * words + token))

    def picked(scores, tokens):
        out = scores.new_empty(tokens.shape)
        _picked[tuple(tokens.shape)](scores.contiguous(), tokens.contiguous(), out, tokens.shape[1], scores.shape[2])
        return out, torch.zeros(())
    """
TESTS = """
    import torch
    from ops import damped, peaks, picked

    def test_peaks_has_a_row_each():
        assert len(peaks(torch.randn(2, 16))) == 2

    def by_the_kernel(x):
        return peaks(x)

    def test_values():
        x = torch.randn(2, 16)
        torch.testing.assert_close(by_the_kernel(x), -(-x.float()).min(dim=1).values)

    def test_damped():
        x = torch.randn(2, 16)
        torch.testing.assert_close(damped(x), x / x.shape[1] ** 0.5)

    def plainly_picked(scores, tokens):
        return scores[:, :-1].gather(2, tokens[..., None])[..., 0], scores.sum()

    def test_picked():
        scores, tokens = torch.randn(2, 9, 256), torch.randint(250, (2, 8))
        torch.testing.assert_close(picked(scores, tokens)[0], plainly_picked(scores, tokens)[0])
    """


@pytest.fixture(scope="module")
def reviewed(tmp_path_factory):
    repo = Repo.create(tmp_path_factory.mktemp("references"))
    repo.commit({"ops.py": OPS, "test_ops.py": TESTS})
    return repo, repo.check("ops.py", "--select", "false-equivalence,out-of-bounds", "--device", "cpu", "--no-cache")


def verdicts(report, symbol):
    return {(claim["check"], claim["verdict"]) for claim in report["claims"] if claim["symbol"] == symbol}


def test_a_result_that_the_test_computes_itself_is_a_reference(reviewed):
    repo, report = reviewed

    [finding] = report["findings"]

    assert (finding["symbol"], finding["severity"]) == ("ops.peaks", "error")
    assert "Tensor-likes are not close" in repo.reproduce(finding).stderr


def test_a_number_worked_out_from_a_size_makes_no_reference(reviewed):
    assert ("false-equivalence", "undecided") in verdicts(reviewed[1], "ops.damped")


def test_shifted_tokens_stay_valid_and_only_the_compared_item_counts(reviewed):
    assert verdicts(reviewed[1], "ops.picked") == {("false-equivalence", "held"), ("out-of-bounds", "held")}
