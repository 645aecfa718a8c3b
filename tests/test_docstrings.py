"""From Python source to docstring text, sections and claims."""

import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reviewbot.config import load_knowledge
from reviewbot.errors import UnreadableFile
from reviewbot.source.file import SourceFile
from reviewbot.source.python import PythonModule
from reviewbot.text.claims.equivalence import DocOwner, equivalences
from reviewbot.text.claims.storage import storage_claims
from reviewbot.text.sections import parse_sections


def definitions(source):
    return PythonModule(SourceFile("lib/docs.py", textwrap.dedent(source)), "lib.docs", load_knowledge({})).definitions


def claims(doc, name="f", parameters=("x", "dim"), is_method=False):
    return list(equivalences(doc, parse_sections(doc), DocOwner(name, parameters, is_method)))


@pytest.mark.parametrize(
    ("source", "name", "line"),
    [
        ('def f():\n    """One.\n\n    MARK\n    """', "f", 4),
        ('def f():\n    "a\\nb\\n \\\n    MARK"', "f", 3),
        ('def f():\n    ("é"\n     # between\n     r"MARK")', "f", 4),
        ('import torch\nadd_docstr(torch.abs, "a" + """\n{x} {{\nMARK""".format(**common))', "torch.abs", 4),
        ('add_docstr_all(\n"neg",\nf"""{unknown}\n{{}}\nMARK""")', "torch.Tensor.neg", 5),
        ('NOTE = "MARK"\nadd_docstr(torch.abs, f"""{notes["a"]:{width}}\n"""\n"\'" rf"{NOTE!s}")', "torch.abs", 1),
        ('NOTE = """\nMARK"""\nop = _add_docstr(_C.op, "{note}".format(note=NOTE))', "op", 2),
        ('add_newdoc("numpy._core.multiarray", "ndarray", ("sum",\n"MARK"))', "numpy.ndarray.sum", 2),
        ('@_add_docstr("a",\n"MARK")\ndef window(): ...', "window", 2),
        ('add_newdoc("gamma",\n"MARK")', "lib.gamma", 2),
        ('class A: ...\nA.__doc__ = (\n"a %s\\n" % x +\n"MARK")', "A", 4),
        ('class A:\n    __doc__ = "a" + \\\n        "MARK"', "A", 3),
    ],
)
def test_docstring_text_maps_back_to_its_source_line(source, name, line):
    definition = definitions(source)[-1]

    assert definition.qualname == name
    assert definition.doc.line_at(definition.doc.text.index("MARK")) == line


@pytest.mark.parametrize("source", ["x = " + "(" * 5000 + ")" * 5000, "x = " + "-" * 100_000 + "1"])
def test_absurd_nesting_is_refused(source):
    with pytest.raises(UnreadableFile):
        definitions(source)


@pytest.mark.parametrize(
    "doc",
    [
        "Do.\n\nArgs:\n    x (Tensor): the\n        input.\n    dim: an axis.\n\nReturns:\n    y: no parameter",
        "Do.\n\nParameters\n----------\nx : Tensor\n    the input.\ndim\n    an axis.\n\nReturns\n-------\ny : int",
        "Do.\n\n:param x: the\n    input.\n:type x: Tensor\n:param dim: an axis.\n:return: y",
        "Do.\n\n**Arguments**\n\n- `x` (Tensor): the input.\n- `dim`: an axis.\n\n## Returns\n\n- `y`: no parameter",
    ],
    ids=["Google", "NumPy", "reST", "Markdown"],
)
def test_parameters_in_each_markup(doc):
    entries = [(entry.name, entry.type, entry.description) for entry in parse_sections(doc).parameters]
    assert entries == [("x", "Tensor", "the input."), ("dim", "", "an axis.")]


@pytest.mark.parametrize(
    ("doc", "text"),
    [
        ("``f(x)`` is\nequivalent to ``g(x,\n0)``.", "f(x) is equivalent to g(x, 0)"),
        ("Computes it, same as `x + 1`, but faster.", "this is equivalent to x + 1"),
        ("f(x) -> Tensor\nAlias for :func:`~torch.neg`.", "this is an alias of torch.neg"),
        ("In-place version of :meth:`Tensor.g`", "this is the in-place version of Tensor.g"),
        ("Out-of-place version of [`g`][lib.g].", "this is the out-of-place version of g"),
        ("Alias for :func:`g` with ``mode='a'``.", "this is an alias of g with mode='a'"),
        ("If `dim` is zero, this is the same as `x.T`.", "this is equivalent to x.T with dim=0"),
        ("Equivalent to ``g(x)`` when ``dim > 0``.", "this is equivalent to g(x) with dim > 0"),
        ("This function is equivalent to NumPy's flip function.", "this is equivalent to numpy.flip"),
        ("f(x, 0) is equivalent to g(x).", "f(x, 0) is equivalent to g(x)"),
        ("Same as ``g(x)\n- 1``.", "this is equivalent to g(x) - 1"),
        ("``f(x)`` and ``g(x)`` are equivalent.", "f(x) is equivalent to g(x)"),
        ("``y = f(x)`` should be replaced with::\n\n    y = g(x)", "y = f(x) can be replaced with y = g(x)"),
    ],
)
def test_claim_is_read_without_doubt(doc, text):
    assert [(found.text, found.claim.doubt) for found in claims(doc)] == [(text, "")]


@pytest.mark.parametrize(
    "doc",
    [
        "This is not equivalent to ``g(x)``.",
        "It isn't the same as ``g(x)``.",
        "Roughly equivalent to ``g(x)``.",
        "Equivalent to ``g(x)`` in expectation.",
        "The shape of the result is the same as ``g(x)``.",
        "The old ``f(x, out=y)`` is equivalent to ``g(x)``.",
        "True where ``x`` is equal to ``g(x)``.",
        "Args:\n    dim: Alias for :attr:`axis`.",
        "Returns:\n    Same as `x`.",
        "See :func:`g` for details.",
        "Stops if ``f(x) == 0``.",
        ">>> f(x)  # equivalent to ``g(x)``",
    ],
)
def test_negations_hedges_and_prose_are_no_claims(doc):
    assert claims(doc, is_method=True) == []


@pytest.mark.parametrize(
    "doc",
    [
        "Equivalent to ``g(x)`` followed by a sort.",
        "Equivalent to ``g(x)``. However, ties differ.",
        "Do.\n\nIf the weights are tied, nothing is learnt. This is equivalent to ``g(x)``.",
        "Do.\n\nIn training mode, this is equivalent to ``g(x)``.",
    ],
)
def test_words_that_were_not_understood_leave_a_doubt(doc):
    (found,) = claims(doc)
    assert found.claim.doubt


WORDS = [
    *["``f(x)``", "`g`", "``x +``", ":func:`a <b>`", "f(", ")", "`", "``", "$", "⟦0⟧", "⟦9⟧", "\n", "\n\n", "\n    "],
    *["is equivalent to", "Alias for", "See", "with", "If", "``dim=0``", "is", "and", ",", ".", "::", "```", ">>>"],
    *["Args:", "x:", "---", ":param x:", ".. code::", "Returns a view", "``f(x) == x``", "are equivalent", "NumPy's"],
]


@given(st.lists(st.sampled_from(WORDS) | st.text(max_size=3), max_size=25).map(" ".join))
def test_any_text_gives_claims_that_lie_within_it(doc):
    for found in claims(doc, is_method=True):
        assert 0 <= found.right.start < found.right.end <= len(doc)
    for promise in storage_claims(doc, parse_sections(doc)):
        assert doc[promise.start :].startswith(promise.words)


@pytest.mark.parametrize("unit", ["`", "f(", "``a`` is equivalent to ", "really ", "Args:\n x: y\n", "- a\n"])
def test_a_huge_docstring_is_read_to_its_end(unit):
    doc = unit * (200_000 // len(unit)) + "\n\nNotes\n-----\n``f(x)`` is equivalent to ``g(x)``."
    assert claims(doc)[-1].text == "f(x) is equivalent to g(x)"


@pytest.mark.parametrize(
    "doc", ["Same as Float" + "1" * 99 + " is.", "Same as ``g(x)`` if x is " + "1dim" * 99 + "!x."]
)
def test_a_word_that_splits_in_many_ways_is_read_to_its_end(doc):
    assert claims(f"{doc}\n\nAlias for :func:`h`.")[-1].text == "this is an alias of h"
