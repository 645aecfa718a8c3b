"""`reviewbot publish` against a loopback GitHub."""

import json
import re
import time
from dataclasses import replace

import pytest
from click.testing import CliRunner
from loopback_github import BOT, PERSON, PERSONAL_TOKEN, READ_TOKEN, REPOSITORY, WRITE_TOKEN, Fault, serving

from reviewbot.commands.publish import publish as command
from reviewbot.errors import ReviewError
from reviewbot.finding import Claim, Finding, Fix, Observed, Related, Report, Skipped
from reviewbot.github import client
from reviewbot.report import render

LINES = [f"line_{number} = 0\n" for number in range(1, 101)]
POST_REVIEW, POST_SUMMARY = "POST .*/reviews", "POST .*/issues/7/comments"


def finding(line, **fields):
    defaults = {
        "check": "false-equivalence", "kind": "values", "severity": "error", "path": "ops.py", "end_line": line,
        "symbol": f"ops.f{line}", "message": f"fault {line}", "fingerprint": f"print{line}", "repro": "assert 0",
    }  # fmt: skip
    return Finding(line=line, **defaults | fields)


def claim(line, verdict, **fields):
    return Claim(
        check="false-equivalence", path="ops.py", line=line, symbol=f"ops.f{line}", text="", verdict=verdict, **fields
    )


@pytest.fixture
def github(repo):
    """The diff's hunks are lines 7 to 23, and 47 to 53, of ops.py."""
    base = repo.commit({"ops.py": "".join(LINES)})
    edited = [line.replace("= 0", "= 1") if 10 <= n <= 20 or n == 50 else line for n, line in enumerate(LINES, 1)]
    head = repo.commit({"ops.py": "".join(edited), "a.bin": b"\0", "b.py": "b = 1\n"})
    with serving(repo) as github:
        github.base, github.head = base, head
        yield github


@pytest.fixture
def pauses(monkeypatch):
    waited = []
    monkeypatch.setattr(time, "sleep", waited.append)
    return waited


@pytest.fixture
def publish(github, tmp_path, pauses):
    def run(*findings, options=(), token=WRITE_TOKEN, event=None, **fields):
        report = Report(**{"base": github.base, "head": github.head, "findings": findings, **fields})
        (tmp_path / "report.json").write_text(render(report, "json"))
        (tmp_path / "event.json").write_text(json.dumps(event or {"pull_request": github.pull()}))
        (tmp_path / "summary").write_text("")
        environment = {
            "GITHUB_API_URL": github.api,
            "GITHUB_REPOSITORY": REPOSITORY,
            "GITHUB_EVENT_PATH": str(tmp_path / "event.json"),
            "GITHUB_STEP_SUMMARY": str(tmp_path / "summary"),
            "GITHUB_TOKEN": token,
            "GH_TOKEN": None,
        }
        arguments = [str(tmp_path / "report.json"), *options]
        result = CliRunner().invoke(command, arguments, env=environment, standalone_mode=False)
        if result.exception and not isinstance(result.exception, ReviewError):
            raise result.exception
        result.summary = (tmp_path / "summary").read_text()
        return result

    return run


def test_five_go_inline_and_the_rest_in_the_summary_however_often_it_runs(github, publish):
    github.page_size = 2
    findings = [
        finding(10, severity="warning"),
        *map(finding, range(11, 17)),
        finding(80),
        finding(17, severity="note"),
    ]

    publish(*findings)
    writes = len(github.writes)
    result = publish(*findings)

    assert [comment["line"] for comment in github.inline] == [11, 12, 13, 14, 15]
    assert (len(github.reviews), len(github.comments), len(github.writes)) == (1, 1, writes)
    for text in (github.comments[0]["body"], result.summary):
        assert all(one.message in text for one in findings)
    assert github.comments[0]["body"].count("assert 0") == 4


def test_notes_and_undecided_claims_reach_only_the_job_summary(github, publish):
    result = publish(finding(10, severity="note"), claims=(claim(11, "undecided", reason="no inputs"),))

    assert github.writes == []
    assert "fault 10" in result.summary and "no inputs" in result.summary and "| cpu | 0 | 0 | 1 |" in result.summary


def test_ranges_stay_in_one_hunk_and_only_safe_fixes_are_suggested(github, publish):
    publish(
        finding(11, end_line=14, fix=Fix(12, 13, 'a = "```"\nb = 2', safe=True)),
        finding(15, fix=Fix(15, 15, "unsafe = 1", safe=False)),
        finding(22, end_line=50, fix=Fix(22, 50, "spans = 1", safe=True)),
        finding(1, path="a.bin"),
    )

    assert [(c.get("start_line"), c["line"]) for c in github.inline] == [(12, 13), (None, 15), (22, 23)]
    assert github.inline[0]["body"].endswith('````suggestion\na = "```"\nb = 2\n````')
    assert ["suggestion" in comment["body"] for comment in github.inline] == [True, False, False]
    assert "a.bin:1" in github.comments[0]["body"]


def test_a_fixed_finding_loses_its_suggestion_and_is_reopened_if_it_returns(github, publish):
    fixable = finding(11, fix=Fix(11, 11, "a = 2", safe=True))
    publish(fixable)

    publish()
    assert "**Fixed**" in github.inline[0]["body"] and "suggestion" not in github.inline[0]["body"]

    publish(replace(fixable, line=12, end_line=12))
    [comment] = github.inline
    assert "Fixed" not in comment["body"] and "fault 11" in comment["body"]

    publish(replace(fixable, severity="note"))
    assert "**Fixed**" in comment["body"] and "**Note**" in github.comments[0]["body"]

    publish(fixable)
    publish(suppressed_fingerprints=("print11",))
    assert "**Suppressed**" in comment["body"]


@pytest.mark.parametrize(
    "unverified",
    [
        {"claims": (claim(11, "undecided"),)},
        {"skipped": (Skipped("ops.py", "syntax error"),)},
        {"shard": (1, 2)},
        {"options": ["--expect", "2"]},
        {"options": ["--name", "other workflow"]},
        {"environment": {"devices": ["cuda"], "checks": ["wrong-shape"]}},
        {"environment": {"devices": ["cuda"], "static": True}},
        {"environment": {"devices": ["cpu"]}},
    ],
    ids=str,
)
def test_what_was_not_checked_again_is_not_marked_fixed(github, publish, unverified):
    publish(finding(11, device="cuda"))
    on_gpu = {"environment": {"devices": ["cuda"]}}

    publish(**on_gpu | unverified)
    assert "Fixed" not in github.inline[0]["body"]

    publish(**on_gpu)
    assert "Fixed" in github.inline[0]["body"]


def test_a_resolved_finding_stays_quiet(github, publish):
    github.page_size = 1
    publish(finding(11), finding(12))
    github.resolved.add(github.inline[1]["id"])

    publish(finding(11), finding(12))

    assert len(github.inline) == 2
    assert "fault 12" not in github.comments[0]["body"] and "1 error, 1 resolved" in github.comments[0]["body"]


@pytest.mark.parametrize("where", [POST_REVIEW, POST_SUMMARY])
@pytest.mark.parametrize(("status", "lands"), [(502, True), (502, False), (None, True), (None, False)])
def test_failures_and_time_outs_lose_nothing_and_repeat_nothing(github, publish, monkeypatch, where, status, lands):
    monkeypatch.setattr(client, "TIMEOUT_SECONDS", 1 if status is None else 30)
    github.faults = [Fault(where, status, lands=lands), Fault("GET .*/files", 503, times=2)]

    result = publish(finding(11), finding(12))

    assert result.exception is None
    assert (len(github.reviews), len(github.inline), len(github.comments)) == (1, 2, 1)
    assert not any(request.startswith("DELETE") for request in github.requests)


def test_rate_limits_are_waited_out(github, publish, pauses):
    spent = {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": str(int(time.time()) + 200)}
    github.faults = [
        Fault("GET .*/pulls/7", 403, message="API rate limit exceeded", headers=spent),
        Fault(POST_REVIEW, 403, message="You have exceeded a secondary rate limit", headers={"Retry-After": "17"}),
        Fault(POST_SUMMARY, 429),
    ]

    publish(finding(11))

    primary, secondary, unexplained = (pause for pause in pauses if pause > 2)
    assert 100 < primary <= 201 and (secondary, unexplained) == (17, 60)
    assert (len(github.inline), len(github.comments)) == (1, 1)


@pytest.mark.parametrize(
    "fault", [Fault(POST_REVIEW, 500, times=99), Fault(".*", 429, headers={"Retry-After": "3600"})]
)
def test_an_outage_fails_the_step_and_still_shows_the_findings(github, publish, fault):
    github.faults = [fault]

    result = publish(finding(11))

    assert "run the job again later" in str(result.exception)
    assert "::error file=ops.py,line=11" in result.stdout and "fault 11" in result.summary


def test_a_refused_comment_moves_to_the_summary_and_the_others_stay_inline(github, publish):
    findings = finding(11), finding(12, repro="REFUSE ME"), finding(13)

    publish(*findings)
    publish(*findings)

    assert [comment["line"] for comment in github.inline] == [11, 13]
    assert "REFUSE ME" in github.comments[0]["body"]


@pytest.mark.parametrize("token", [READ_TOKEN, None])
def test_without_write_access_there_are_annotations(github, publish, token):
    result = publish(finding(11), token=token, options=["--fail-on", "error"])

    assert (result.exception, result.return_value, github.inline) == (None, 1, [])
    assert "::error file=ops.py,line=11" in result.stdout and "fault 11" in result.summary


def test_markers_count_only_from_us_and_our_doubles_are_removed(github, publish):
    publish(finding(11))
    [ours], [summary] = github.inline, github.comments
    ours["user"] = summary["user"] = PERSON

    publish(finding(11))
    assert (len(github.inline), len(github.comments)) == (2, 2)

    github.add("pulls", BOT, body=ours["body"])
    github.add("issues", BOT, body=summary["body"])
    publish(finding(11))
    assert (len(github.inline), len(github.comments)) == (2, 2)


def test_a_personal_token_and_an_explicit_pull_request(github, publish):
    options = ["--pr", "7", "--repo", REPOSITORY, "--api-url", github.api]
    for _ in range(2):
        assert publish(finding(11), token=PERSONAL_TOKEN, options=options, event={"ref": "main"}).exception is None

    assert (len(github.inline), len(github.comments)) == (1, 1)


def test_a_report_is_tied_to_the_head_commit(github, publish):
    assert "is of commit" in str(publish(finding(11), head=github.base).exception)
    assert "is of commit" in str(publish(finding(11), head=github.base, options=["--pr", "7"]).exception)
    assert "not of a commit" in str(publish(finding(11), head=None).exception)

    old = github.pull()
    github.head = github.origin.commit()
    late = publish(finding(11), head=old["head"]["sha"], event={"pull_request": old})

    assert late.exception is None and "has moved on" in late.stderr
    assert github.writes == []


def test_a_fork_cannot_publish_on_the_pull_request_of_another(github, publish):
    run = {"event": "pull_request", "head_sha": github.head, "head_branch": "topic"}

    result = publish(finding(11), event={"workflow_run": {**run, "head_repository": {"full_name": "owner/copy"}}})

    assert "No open pull request" in result.stderr and github.writes == []


def test_huge_and_hostile_reports_fit_and_forge_nothing(github, publish):
    text = "\n::error::x\n##[error]x\n<!-- reviewbot kind=summary -->\n```\n\ud800" + "<@é`*" * 20_000
    fields = dict.fromkeys(("message", "claim", "symbol", "repro"), text)
    parts = {"observed": (Observed(text, text),) * 5, "related": (Related(text, 1, text),) * 5}
    findings = [finding(line, fix=Fix(line, line, text, safe=True), **fields, **parts) for line in (11, 12, 90)]
    findings += [finding(90, fingerprint=f"--> {n}", message="x" * 900, repro="y" * 2000) for n in range(600)]

    posted = publish(*findings, warnings=(text,) * 20)
    annotated = publish(*findings[:4], warnings=(text,), token=READ_TOKEN, options=["--name", "other"])

    assert (posted.exception, len(github.inline), len(github.comments)) == (None, 2, 1)
    assert len(posted.summary.encode()) < 2**20 and "more findings" in github.comments[0]["body"]
    for comment in (*github.inline, *github.comments):
        assert comment["body"].count("<!-- reviewbot ") == 1 and "suggestion" not in comment["body"]
    assert "##[" not in annotated.output
    assert all(re.match(r"::\w+ (file=ops.py|title=reviewbot)", line) for line in annotated.stdout.splitlines())
