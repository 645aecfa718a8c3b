"""What a maintainer sees first: the summary, an inline comment and the terminal."""

import re
from dataclasses import replace

import pytest
from click import unstyle
from markdown_it import MarkdownIt

from reviewbot.finding import Claim, Finding, Observed, Related, Report, restored
from reviewbot.report import markdown, progress, text
from reviewbot.report.overview import shortened

FINDING = Finding(
    check="regression",
    kind="values",
    severity="error",
    path="ops.py",
    line=3,
    end_line=3,
    symbol="ops.f0",
    message="`f0(x)` gives other values, only in the last column, by up to 2: [1.0, 2.0], now [1.0, 4.0], and so on",
    claim="it behaves as it did on base",
    observed=(Observed("input", "x = [1.0, 2.0]"), Observed("on base", "[1.0, 2.0]")),
    repro="assert False",
    source="    return x * x",
)
NO_GPU = "CUDA was not verified: no GPU is in use"


def claim(number, verdict, reason, check="regression"):
    return Claim(
        check=check, path="ops.py", line=number, symbol=f"ops.f{number}", text="", verdict=verdict, reason=reason
    )


LARGE = Report(
    base="a" * 40,
    findings=tuple(
        replace(FINDING, line=n, fingerprint=str(n), severity="note" if n > 6 else "error") for n in range(12)
    ),
    claims=(
        *(claim(n, "held", "the same on 40 calls from its signature") for n in range(1, 36)),
        claim(36, "undecided", "no working call was found"),
        claim(37, "refuted", FINDING.message),
        *(claim(n, "undecided", NO_GPU, "device-mismatch") for n in range(1, 38)),
    ),
    added_functions=(Related("ops.py", 90, "ops.Fresh.forward"),),
)


def visible_lines(summary):
    """Each heading, paragraph, table row and title of a fold that is not inside a fold."""
    lines, depth = [], 0
    for token in MarkdownIt("commonmark").enable("table").parse(summary):
        if token.type == "html_block":
            lines += re.findall("<summary>(.*)</summary>", token.content) * (not depth)
            depth += token.content.count("<details>") - token.content.count("</details>")
        elif token.type in ("heading_open", "paragraph_open", "tr_open") and not depth:
            lines.append("")
        elif token.type == "inline" and not depth:
            lines[-1] += f"{token.content} "
    return lines


def test_a_large_change_is_summed_up_in_25_lines_that_answer_three_questions_in_order():
    summary = markdown.render(LARGE)

    lines = visible_lines(summary)

    places = [
        next(i for i, line in enumerate(lines) if word in line) for word in ("7 errors", "change does", "Not checked")
    ]
    rows = [line for line in lines if re.match("`(f|Fresh)", line)]
    assert len(lines) <= 25 and places == sorted(places)
    assert [row.split()[1].strip(":;") for row in rows[:4]] == ["changed", "not", "new", "the"]
    assert summary.count(NO_GPU) == 1


@pytest.mark.parametrize("width", [80, 100])
def test_the_terminal_shows_the_same_within_its_width(width):
    shown = unstyle(text.render(LARGE, width=width))

    assert max(map(len, shown.split("\n"))) <= width
    assert shown.index("error[regression]") < shown.index("What this change does") < shown.index("Not checked")
    assert shown.count(NO_GPU) == 1 and "37 claims: CUDA" in shown


def test_a_comment_is_a_sentence_the_results_and_a_folded_reproducer():
    lines = visible_lines(markdown.comment(LARGE, FINDING))

    assert [line.split()[0] for line in lines] == ["**Error**", "input:", "on", "Reproducer"]


def test_a_fault_that_base_has_too_is_no_failure_of_the_change(repo):
    source = 'def two():\n    """\n    >>> two()\n    3\n    """\n    return {}\n'
    repo.commit({"ops.py": source.format("2")})
    repo.commit({"ops.py": source.format("1 + 1") + "\n\ndef one():\n    return 1\n"})

    report = restored(Report, repo.check("--base", "HEAD~1", "--select", "broken-example,regression"))

    summary = markdown.render(report)
    assert [each.check for each in report.claims if each.also_on_base] == ["broken-example"]
    assert "no findings" in summary and "| cpu | 1 | 0 | 0 |" in summary and "1 fault that base has too" in summary
    assert "2 functions; 1 new, 1 the same" in summary
    assert "0 refuted, 0 broken, 0 undecided, 1 that base fails too" in text.render(report)


def test_a_log_gets_a_line_of_progress_with_the_time_left(monkeypatch, capsys):
    now = [0.0]
    monkeypatch.setattr(progress.time, "monotonic", lambda: now[0])

    with progress.ProgressBar() as show:
        for now[0], done, budget in [(0, 0, 600), (5, 1, 595), (40, 10, 560), (80, 11, 20)]:
            show("experiments", done, 50, budget)

    assert capsys.readouterr().err.splitlines() == [
        "reviewbot: 10/50 experiments, about 3 min left",
        "reviewbot: 11/50 experiments, at most 20 s left",
    ]


@pytest.mark.parametrize(
    ("detail", "row"),
    [
        (
            "changed: `Tower(img_size=32, patch=(4, 4), width=8, depth=2).kept()` gives 1, now 2, on a call from x",
            "changed: `Tower(...).kept()` gives 1, now 2",
        ),
        (
            "the same on 9 calls from tests/test_a.py::A::test_one[2-3], the example of B; changed line 7 never ran",
            "the same on 9 calls from test_one and more; changed line 7 never ran",
        ),
        (
            "not compared: no working call was found (tests/test_a.py::test_one could not run: no `tqdm`); a test",
            "not compared: test_one could not run: no `tqdm`",
        ),
    ],
)
def test_a_long_row_keeps_what_the_reader_needs(detail, row):
    assert shortened(detail, 70) == row
