import select
import socket

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from reviewbot.analysis.shapes.dims import Dim
from reviewbot.analysis.shapes.following import FileModel
from reviewbot.analysis.shapes.notation import shapes_in
from reviewbot.analysis.shapes.static import StaticReview
from reviewbot.analysis.shapes.vocabulary import ShapeWords
from reviewbot.config import load_knowledge
from reviewbot.source.file import SourceFile
from reviewbot.source.python import PythonModule
from reviewbot.text.convolution_labels import bad_labels
from reviewbot.text.einsum_patterns import parse_einops, parse_einsum, pattern_fault

KNOWLEDGE = load_knowledge({})
WORDS = ShapeWords(KNOWLEDGE)
PIECES = [*"()[],*/+-^:#`'\"\\{}_ \n.0", "B", "T", " x ", "x", "3", "->", "...", "shape ", " or ", "\\frac", "²"]
NOISE = st.lists(st.sampled_from(PIECES), max_size=25).map("".join)


def last_function(source):
    module = PythonModule(SourceFile("sample.py", source), "sample", KNOWLEDGE)
    return FileModel(module, WORDS), module.definitions[-1]


def verdicts(source):
    model, function = last_function(source)
    review = StaticReview(model)
    return list(review.judge(function, review.stated_in(function))[0].values())


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("(B, T, C) -> [b,t]", ["B|T|C", "b|t"]),
        ("B x T x C", ["B|T|C"]),
        ("(B*H) x T x C", ["(B*H)|T|C"]),
        ("Bx3x3", ["B|3|3"]),
        ("[BxNxNUM_BINS]", ["B|N|NUM_BINS"]),
        ("BCHW -> BNC", ["B|C|H|W", "B|N|C"]),
        ("shape: batch, heads * 2, T", ["batch|heads * 2|T"]),
        ("[batch, 3 x hidden]", ["batch|3 x hidden"]),
        (r":math:`(*, H_\text{in})`", [r"*|H_\text{in}"]),
        ("Tensor[B, ..., C]", ["B|...|C"]),
        ("[0, 1] -> [-1, 1]", []),
        ("(x1, y1, x2, y2)", []),
        ("(left, right, top, bottom)", []),
        ("a 3x3 convolution, as in f(B, T)", []),
        ("first, second, third", []),
    ],
)
def test_notations_are_read_and_look_alikes_are_not(text, expected):
    assert ["|".join(axis.text for axis in shape.axes) for shape in shapes_in(text, WORDS, bare=True)] == expected


@given(NOISE)
def test_a_shape_is_a_piece_of_its_text(text):
    for shape in shapes_in(text, WORDS, bare=True):
        assert text[shape.start : shape.end] == shape.text


@given(NOISE)
def test_any_comment_or_docstring_gets_a_verdict_or_is_ignored(text):
    doc, comment = f"Args:\n    x: shape {text}\nReturns:\n    shape {text}", text.replace("\n", " ")
    source = f"def f(x):\n    {doc!r}\n    B, T = x.shape\n    # {comment}\n    return x.T  # {comment}\n"
    assert all(one.verdict != "refuted" or one.written for one in verdicts(source))


@pytest.mark.parametrize("line", ["y = x[:, 1:]  # (B, T - 2)", "y = x.unfold(1, 3, 1)  # (B, T - 3, 3)"])
def test_a_size_that_is_off_by_one_is_not_held_from_the_source(line):
    assert [one.verdict for one in verdicts(f"def f(x):\n    B, T = x.shape\n    {line}\n")] == ["undecided"]


@pytest.mark.parametrize("unit", ["(", "(B, ", "B x ", "Bx", "B, ", "-> ", "B*", "(B) ", "\n    # -> (B, T)", "a"])
def test_a_huge_or_deep_comment_is_ignored(unit):
    for text in (
        unit * (2**20 // len(unit) // (50 if "\n" in unit else 1)),
        unit * 450 + ")" * 100,
        "(" * 999 + "B" + ")" * 999,
    ):
        source = f"def f(x):\n    B, T = x.shape\n    y = x.T  # (T, B)\n    # {text}\n    return y\n"
        assert verdicts(source)[0].verdict == "held"


EXPRESSIONS = """
    x.view(2, -1, 5); x.transpose(0, -1); x.permute(2, 0, 1); x.movedim(0, 2); x.flatten(1); x.flatten(0, 1); x.mT
    x.unflatten(2, (5, -1)); x.unsqueeze(-2); x[:, :1].squeeze(1); x.sum((0, 2)); x.mean(1, True); x.max(1)[0]
    x.max(dim=-1, keepdim=True).values; x.norm(2, 1); x.topk(2)[1]; x.unbind(1)[0]; x.split([1, 2], 1)[1]; x.sum()
    x[0, None, ..., 1:]; x[:, -2:]; x[..., 0]; x @ w; x @ w[:, 0]; w[:, 0] @ w; torch.bmm(x, x.mT); x[:, :1] + x[:1]
    torch.cat([x, x], 1); torch.stack([x, x, x], -2); x[:1].expand(4, -1, -1); x.repeat(2, 1, 2, 1); w.T; w.tile(2)
    torch.einsum("...c,cd->d...", x, w); torch.einsum("btc,cd", x, w); F.pad(x, (1, 2, 0, 1)); F.linear(x, w.T)
    x.new_zeros(4, 1); torch.eye(3); torch.arange(4); torch.meshgrid(w[0], w[:, 0], indexing="xy")[0]
    x.view(*x.shape[:-1], 1, 5); x.reshape(x.shape[:1] + (-1,)); F.one_hot(x.long(), 4); torch.outer(w[0], w[:, 0])
    rearrange(x, "b t (h d) -> (b h) t d", h=5); repeat(w, "c d -> c n d", n=3); reduce(x, "b ... c -> ... b", "sum")
    np.transpose(a, (1, 2, 0)); np.max(a, axis=1); np.expand_dims(a, 0); np.concatenate((a, a), axis=-1); a.T
    np.stack([a, a]); a.sum(axis=0, keepdims=True); a[:, np.newaxis]; np.swapaxes(a, 0, 1); a.transpose(2, 0, 1)
    torch.mm(w, w.T); torch.cdist(x, x[:, :2]); torch.linalg.eigh(x @ x.mT)[0]; torch.linalg.det(x @ x.mT); x.sort()[1]
    torch.diag_embed(x); x.select(1, 0); x.median(1)[0]; torch.randint(0, 9, (2, 4)); torch.tensor([[1, 2, 3]])
    torch.cross(x, x[:1], dim=1); F.interpolate(x[None], size=(4, 6)); F.embedding(x.long(), w); torch.linalg.pinv(w)
"""


@pytest.mark.parametrize(
    "expression", [part.strip() for line in EXPRESSIONS.strip().split("\n") for part in line.split(";")]
)
def test_inferred_shapes_are_those_of_the_real_ops(expression):
    source = (
        "import numpy as np, torch, torch.nn.functional as F\nfrom einops import rearrange, reduce, repeat\n"
        "def f():\n    x, w, a = torch.zeros(2, 3, 5), torch.zeros(5, 7), np.zeros((2, 3, 5))\n"
        f"    return {expression}\n"
    )
    exec(source, scope := {})
    model, function = last_function(source)

    (result,) = model.follow(function).results

    assert (tuple(dim.number for dim in result.dims), result.open) == (tuple(scope["f"]().shape), False)


def test_knowledge_names_layers_that_torch_has():
    # `Buffer` came with torch 2.5.
    assert {name for name in WORDS.layers if not hasattr(torch.nn, name)} <= {"Buffer"}


def test_sizes_cancel():
    batch, width, heads = map(Dim.atom, "bwh")
    assert batch * heads * (width // heads) // batch == width
    assert (width + width - batch).spelled(lambda dim: dim.key) == "2 * w - b"


@given(st.lists(st.text("abc", max_size=3), min_size=1, max_size=3), st.text("abcd", max_size=3), st.integers(1, 3))
def test_an_einsum_pattern_is_faulted_exactly_when_numpy_rejects_it(terms, output, count):
    text = f"{','.join(terms)}->{output}"
    operands = [np.ones((2,) * len(term)) for term in (terms * 3)[:count]]
    if pattern_fault(parse_einsum(text), "einsum", count, set()):
        with pytest.raises(ValueError):
            np.einsum(text, *operands)
    else:
        assert np.einsum(text, *operands).ndim == len(output)


@given(NOISE)
def test_a_pattern_that_parses_holds_only_names_from_its_text(text):
    for pattern in filter(None, (parse_einops(text), parse_einsum(text))):
        assert all(name in text.replace(" ", "") for name in pattern.names(*pattern.inputs, pattern.output))


@given(
    st.permutations("bf01"), st.permutations("io01"), st.permutations("bf01"), st.sampled_from("io2"), st.integers(0, 3)
)
def test_one_wrong_convolution_label_is_put_right(first, kernel, last, wrong, place):
    good = f"{''.join(first)}_{''.join(kernel)}->{''.join(last)}"
    bad = good[: 11 + place] + wrong + good[12 + place :]
    assert list(bad_labels(good)) == []
    assert [fault.correction for fault in bad_labels(f"see {bad}.")] == [good]


def test_jaxtyping_annotations_are_shapes():
    source = 'def f(x: Float[Tensor, "batch time"]) -> Float[Tensor, "batch time"]:\n    return x.T\n'
    assert [(one.kind, one.actual) for one in verdicts(source) if one.is_loud] == [("swapped-axes", "time batch")]


@pytest.mark.parametrize(
    "body",
    [
        "y = x.sum(-1)[..., None]  # (batch, length, 4)",
        "y = x.new_zeros(batch, length, num_buckets)  # (batch, length, width)",
        "y = x.flatten(0, 1).T  # (batch, length, width) -> (batch * length, width)",
        "y = F.conv1d(x, kernel).mT  # (batch, channels, width)",
    ],
)
def test_a_shape_that_the_result_speaks_against_is_not_held(body):
    start = "import torch.nn.functional as F\ndef f(x, kernel, num_buckets):\n    batch, length, width = x.shape\n"
    assert verdicts(f"{start}    {body}\n")[0].verdict != "held"


def test_trace_reports_only_what_every_call_contradicts(repo):
    library = '''
        def blend(store, bias):
            """Adds a bias.

            Args:
                bias: an array of shape (rows, columns).
            """
            always = store.load()  # (batch, width)
            sometimes = store.pick()  # (batch, width)
            square = store.square()  # (height, width)
            return always + bias, sometimes, square
    '''
    test = """
        import types, numpy as np
        from blending import blend

        def test_blend():
            for shape in [(2, 3), (2, 3, 4)]:
                make = lambda *shape: lambda: np.ones(shape)
                blend(types.SimpleNamespace(load=make(2, 3, 4), pick=make(*shape), square=make(3, 3)), np.ones(4))
    """
    repo.commit({"blending.py": library, "test_blending.py": test})

    report = repo.check("--select", "wrong-shape", "--trace", "pytest test_blending.py", "blending.py")
    refused = repo.check("--select", "wrong-shape", "--trace", "make test", "blending.py")

    assert [(finding["line"], finding["kind"]) for finding in report["findings"]] == [
        (5, "wrong-rank"),
        (7, "wrong-rank"),
    ]
    claims = {claim["line"]: claim for claim in report["claims"]}
    assert claims[8]["verdict"] == claims[9]["verdict"] == "held"
    assert "equal sizes" in claims[9]["reason"]
    assert refused["findings"] == []
    assert all("can be traced" in claim["reason"] for claim in refused["claims"])


@pytest.mark.parametrize("scope", [("--base", "HEAD~1"), ("pooling.py",)], ids=["change", "whole file"])
def test_a_function_that_needs_an_object_is_watched_in_its_test(repo, scope):
    library = """
        import numpy as np

        def pooled(x, config):
            wide = getattr(np, config["op"])(x, axis=0)  # (batch, time, width)
            tall = getattr(np, config["op"])(x, axis=1)  # (batch, width)
            return wide.sum() + tall
    """
    test = """
        import numpy as np
        from pooling import pooled

        def test_pooled():
            assert pooled(np.ones((2, 3, 4)), {"op": "mean"}).shape == (2, 4)
    """
    repo.commit({"test_pooling.py": test})
    repo.commit({"pooling.py": library})

    report = repo.check("--select", "wrong-shape", *scope)

    assert [(each["line"], each["kind"], each["severity"]) for each in report["findings"]] == [
        (4, "wrong-rank", "warning")
    ]
    assert [claim["verdict"] for claim in report["claims"]] == ["refuted", "held"]


def test_a_generated_call_stops_before_it_connects(repo):
    with socket.create_server(("127.0.0.1", 0)) as server:
        library = f"""
            import socket, numpy as np

            def pretrained(x):
                rows, columns = x.shape
                while True:
                    try:
                        return np.frombuffer(socket.create_connection({server.getsockname()}).recv(8))  # (rows,)
                    except Exception:
                        pass
        """
        repo.commit({"fetching.py": library})

        (claim,) = repo.check("--select", "wrong-shape", "fetching.py")["claims"]

        assert claim["reason"].endswith("it needs the network")
        assert select.select([server], [], [], 0)[0] == []


def test_functions_in_test_files_are_not_called(repo):
    source = "import missing\n\ndef helper(x):\n    rows, columns = x.shape\n    return missing.f(x)  # (rows, 2)\n"
    repo.commit({"tests/test_helpers.py": source})

    (claim,) = repo.check("--select", "wrong-shape", "tests/test_helpers.py")["claims"]

    assert claim["reason"] == "the source does not tell this shape"


@pytest.mark.parametrize("imports", ["", "import numpy as np", "import numpy as np, torch"])
@pytest.mark.parametrize(
    ("axes", "line", "is_wrong"),
    [
        ("B, T, C", "x.transpose(1, 2)  # (B, C, T)", False),
        ("B, T, C", "x.transpose(1, 2)  # (B, T, C)", True),
        ("B, T, C", "x.transpose(-2, -1)  # (B, C, T)", False),
        ("B, T, C", "x.transpose(0, 1)  # (T, B, C)", False),
        ("B, T, C", "x.transpose(2, 0, 1)  # (C, B, T)", False),
        ("B, T, C", "x.transpose(2, 0, 1)  # (B, T, C)", True),
        ("B, T", "x.transpose(0, 1)  # (T, B)", False),
        ("B, T", "x.transpose(0, 1)  # (B, T)", False),
        ("B, T", "x.transpose(1, 0)  # (B, T)", True),
        ("B, T", "x.repeat(2, 1)  # (2 * B, T)", False),
        ("B, T", "x.repeat(2, 1)  # (B, 2 * T)", False),
        ("B, T, C", "x.repeat(2, 1)  # (B, 2 * T, C)", False),
        ("B, T, C", "x.max(1)[0]  # (B, C)", False),
        ("B, T, C", "x.max(1)[0]  # (C,)", False),
        ("B, T, C", "x.max(dim=1)[0]  # (B, C)", False),
        ("B, T, C", "x.max(dim=1)[0]  # (B, T, C)", True),
        ("B, T, C", "x.mean(1, True)  # (B, 1, C)", False),
        ("B, T, C", "x.split([1, 2], 2)[1]  # (B, T, 2)", False),
    ],
)
def test_method_of_an_unknown_library_is_wrong_only_on_every_reading(imports, axes, line, is_wrong):
    (verdict,) = verdicts(f"{imports}\ndef f(x):\n    {axes} = x.shape\n    return {line}\n")
    assert verdict.is_loud == is_wrong


@pytest.mark.parametrize(
    ("header", "right", "wrong"),
    [
        ("import torch\ndef f(x):", "T, B", "B, T"),
        ("import numpy as np, torch\ndef f(x: torch.Tensor):", "T, B", "B, T"),
        ("import numpy as np, torch\ndef f(x: np.ndarray):", "B, T", "T, B"),
        ("import torch\ndef f(t):\n    x = t.cpu().numpy()", "B, T", "T, B"),
    ],
)
def test_method_of_a_known_library_has_its_meaning(header, right, wrong):
    source = header + "\n    B, T = x.shape\n    return x.transpose(0, 1)  # ({})\n"
    assert [verdicts(source.format(axes))[0].is_loud for axes in (right, wrong)] == [False, True]


def test_a_shape_of_which_only_the_rank_is_known_is_told_by_its_rank():
    (verdict,) = verdicts("import torch\ndef f(g, h):\n    y = torch.zeros(g(), h())  # (B, T, C)\n    return y\n")

    assert (verdict.kind, verdict.actual, verdict.fixable) == ("wrong-rank", "2 axes", False)
