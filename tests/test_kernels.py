"""Real Triton: under its interpreter, and with `-m gpu` on a device."""

import json
import shutil
import textwrap

import pytest
from conftest import Repo
from fixture_cases import replay

pytest.importorskip("triton")

DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)]
IMPORTS = "import torch\nimport triton\nimport triton.language as tl\nfrom triton.language.extra import libdevice\n"
OPS = IMPORTS + textwrap.dedent('''
    @triton.autotune([triton.Config({"BLOCK": 16}), triton.Config({"BLOCK": 8})], key=["count"])
    @triton.jit
    def _squash(x, out, count, BLOCK: tl.constexpr):
        i = tl.program_id(0) * 16 + tl.arange(0, BLOCK)
        tl.store(out + i, libdevice.tanh(tl.load(x + i, mask=i < count)), mask=i < count)

    def squash(x: torch.Tensor) -> torch.Tensor:
        """`x` has shape ``(N,)``."""
        assert x.is_cuda and x.device.type == "cuda"
        out = torch.zeros(len(x), device="cuda", dtype=x.dtype)
        _squash[(triton.cdiv(len(x), 16),)](x.contiguous(), out, len(x))
        return out

    def squash_ref(x):
        return x.tanh()

    @triton.jit
    def _sums(x, out, width, BLOCK: tl.constexpr):
        total = tl.zeros([BLOCK], tl.float32)
        for start in range(0, width, BLOCK):
            i = start + tl.arange(0, BLOCK)
            total += tl.load(x + tl.program_id(0) * width + i, mask=i < width, other=0.0)
        tl.store(out + tl.program_id(0), tl.sum(total))

    def row_sums(x: torch.Tensor) -> torch.Tensor:
        """Equivalent to ``x.detach().sum(1)``. `x` has shape ``(N, D)``."""
        out = x.new_empty(len(x))
        _sums[(len(x),)](x.contiguous(), out, x.shape[1], BLOCK=64)
        return out

    @triton.jit
    def _scale(x, weight, out, width, BLOCK: tl.constexpr):
        i, row = tl.arange(0, BLOCK), tl.program_id(0) * width
        scaled = tl.load(x + row + i, mask=i < width) * tl.load(weight + i, mask=i < width)
        tl.store(out + row + i, scaled, mask=i < width)

    class Scale(torch.nn.Module):
        def __init__(self, width):
            super().__init__()
            self.weight = torch.nn.Parameter(torch.ones(width))

        def forward(self, x):
            out, width = x.new_zeros(x.shape), x.shape[1]
            _scale[(len(x),)](x.contiguous(), self.weight, out, width, BLOCK=triton.next_power_of_2(width))
            return out
    ''')
TEST = """
    import pytest
    import torch
    from ops import Scale

    class PlainScale(torch.nn.Module):
        def __init__(self, width):
            super().__init__()
            self.gain = torch.nn.Parameter(torch.ones(width))

        def forward(self, x):
            return x * self.gain

    @pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
    @pytest.mark.parametrize("rows, width", [(3, 4096)])
    def test_scale(rows, width):
        x = torch.randn(rows, width, device="cuda")
        torch.testing.assert_close(Scale(width).cuda()(x), PlainScale(width).cuda()(x))
    """


@pytest.fixture(scope="module", params=DEVICES)
def reviewed(request, tmp_path_factory):
    """Base has `row_sums` and `Scale`. Head caps the block of `Scale` and adds `squash`, which one tuning breaks."""
    repo = Repo.create(tmp_path_factory.mktemp("kernels"))
    repo.commit({"ops.py": IMPORTS + OPS[OPS.index("@triton.jit\ndef _sums") :], "test_ops.py": TEST})
    edited = OPS.replace("i, row = tl.arange(0, BLOCK)", "i, row = tl.arange(0, BLOCK) % 32")
    repo.commit({"ops.py": edited.replace("tl.sum(total))", "tl.sum(total, axis=0))")})
    checks = "false-equivalence,regression"
    report = repo.check("--base", "HEAD~1", "--select", checks, "--device", request.param, "--jobs", "1", "--no-cache")
    return repo, report, request.param


def finding_about(report, symbol):
    [finding] = [each for each in report["findings"] if each["symbol"] == symbol and each["severity"] != "note"]
    return finding


def test_each_autotune_configuration_is_compared_with_the_twin(reviewed):
    assert "with autotune configuration 1" in finding_about(reviewed[1], "ops.squash")["message"]


def test_a_changed_kernel_is_compared_with_what_the_tests_compare_it_with(reviewed):
    repo, report, _ = reviewed

    finding = finding_about(report, "ops.Scale.forward")

    assert "`PlainScale`" in finding["message"]
    assert "(1, 33)" in finding["message"]
    assert "% 32" in (repo.root / "ops.py").read_text().splitlines()[finding["line"] - 1]


def test_a_sound_kernel_is_held_where_it_ran(reviewed):
    _, report, device = reviewed

    claims = [claim for claim in report["claims"] if claim["symbol"] in ("ops.row_sums", "ops._sums")]

    assert [(claim["verdict"], claim["devices"]) for claim in claims] == [("held", [device])] * 3
    assert all(("interpreted" in (claim["reason"] or "")) == (device == "cpu") for claim in claims)


def test_the_reproducers_fail_by_themselves(reviewed):
    repo, report, _ = reviewed

    endings = [repo.reproduce(finding_about(report, symbol)) for symbol in ("ops.squash", "ops.Scale.forward")]

    assert all("AssertionError: Tensor-likes are not close" in ending.stderr for ending in endings)


def test_a_changed_kernel_that_no_call_launches_is_not_held(repo):
    source = IMPORTS + textwrap.dedent('''
        @triton.jit
        def _few(x, out, BLOCK: tl.constexpr):
            tl.store(out, tl.load(x))

        @triton.jit
        def _many(x, out, BLOCK: tl.constexpr):
            tl.store(out, tl.load(x + 0))

        def first(x: torch.Tensor) -> torch.Tensor:
            """`x` has shape ``(N,)``."""
            out = x.new_zeros(1)
            (_few[(1,)](x, out, BLOCK=8) if len(x) < 10**9 else _many[(1,)](x, out, BLOCK=8))
            return out
        ''')
    repo.commit({"ops.py": source})
    repo.commit({"ops.py": source.replace("x + 0", "x + 1")})

    claims = repo.check("--base", "HEAD~1", "--select", "regression", "--device", "cpu")["claims"]

    assert {(claim["symbol"], claim["verdict"]) for claim in claims} == {
        ("ops._many", "undecided"),
        ("ops.first", "undecided"),
    }
    assert all("no call launched `_many`" in claim["reason"] for claim in claims)


def test_tensors_that_were_only_guessed_to_fit_give_a_note(repo):
    source = IMPORTS + textwrap.dedent("""
        @triton.jit
        def _turn(x, pairs, out, count, BLOCK: tl.constexpr):
            i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
            tl.store(out + i, tl.load(x + i, mask=i < count) * tl.load(pairs + 2 * i, mask=i < count), mask=i < count)

        def turned(x: torch.Tensor, pairs: torch.Tensor) -> torch.Tensor:
            out = x.new_zeros(x.shape)
            _turn[(triton.cdiv(x.numel(), 64),)](x.contiguous(), pairs.contiguous(), out, x.numel(), BLOCK=64)
            return out
        """)
    repo.commit({"ops.py": source})

    findings = repo.check("ops.py", "--select", "out-of-bounds", "--device", "cpu")["findings"]

    assert [(finding["kind"], finding["severity"]) for finding in findings] == [("stray-load", "note")]


CUSTOM_OPS = '''
    import torch

    @torch.library.custom_op("demo::widened", mutates_args=())
    def widened(x: torch.Tensor) -> torch.Tensor:
        """`x` has shape ``(N, D)``."""
        return torch.cat([x, x], 1)

    @widened.register_fake
    def _(x):
        return x.new_empty(len(x), 2 * x.shape[1])
    '''


def test_a_changed_fake_function_is_put_to_opcheck(repo):
    repo.commit({"ops.py": CUSTOM_OPS})
    repo.commit({"ops.py": CUSTOM_OPS.replace("2 * x.shape[1]", "x.shape[1]")})

    [finding] = repo.check("--base", "HEAD~1", "--select", "compile-mismatch", "--device", "cpu")["findings"]

    assert (finding["symbol"], finding["kind"], finding["line"]) == ("ops.widened", "fake", 10)
    assert "OpCheckError" in replay([finding["repro"]], repo.root)[0]["output"]


@pytest.mark.parametrize(
    ("left", "right", "status"),
    [("tools.plain.halved", "tools.other.halved", 0), ("tools.plain.halved(x)", "torch.floor_divide(x, 2)", 1)],
)
def test_compare(repo, left, right, status):
    function = "import torch\ndef halved(x: torch.Tensor):\n    return {}\n"
    files = {"tools/plain.py": function.format("x / 2"), "tools/other.py": function.format("x * 0.5")}
    repo.commit({"tools/__init__.py": "", **files})

    done = repo.run("compare", left, right, "--format", "json")

    assert done.returncode == status, done.stdout + done.stderr
    assert [claim["path"] for claim in json.loads(done.stdout)["claims"]] == ["tools/plain.py"]


def test_compare_names_what_it_cannot_read(repo):
    done = repo.run("compare", "torch.relu(", "torch.abs")

    assert (done.returncode, "neither a dotted name nor an expression" in done.stderr) == (2, True)


def test_a_change_to_native_code_touches_the_ops_that_call_it(repo):
    native = 'int twice(int x) {{\n  return {};\n}}\nPYBIND11_MODULE(ext, m) {{ m.def("doubled", &twice); }}\n'
    python = "def op(x: int):\n    return ext.doubled(x)\n\ndef other(x: int):\n    return x\n"
    repo.commit({"ext.cpp": native.format("2 * x"), "ops.py": python})
    repo.commit({"ext.cpp": native.format("x + x")})

    report = repo.check("--base", "HEAD~1", "--select", "broken-call")

    assert [claim["symbol"] for claim in report["claims"]] == ["ops.op"]


@pytest.mark.skipif(not shutil.which("c++") or not shutil.which("ninja"), reason="needs a C++ compiler and ninja")
def test_an_extension_compiles_in_the_sandbox_and_its_time_is_no_hang(repo):
    source = '''
        import ctypes
        import functools
        import torch
        from torch.utils.cpp_extension import load_inline

        SLOW = "constexpr long busy() { long n = 0; for (long i = 0; i < 2000; i++) for (long j = 0; j < 600; j++) n += j; return n; }"
        CODE = SLOW + 'extern "C" float factor() { constexpr long n = busy(); return n ? 3 : 0; }'

        @functools.cache
        def _factor():
            library = ctypes.CDLL(load_inline("factor", CODE, is_python_module=False, no_implicit_headers=True))
            library.factor.restype = ctypes.c_float
            return library.factor()

        def doubled(x: torch.Tensor):
            """Equivalent to ``2 * x``."""
            return _factor() * x
        '''  # noqa: E501
    repo.commit({"ops.py": source, "reviewbot.toml": "timeout = 2\n"})

    [claim] = repo.check("ops.py", "--select", "false-equivalence", "--device", "cpu")["claims"]

    assert claim["verdict"] == "refuted", claim["reason"]
