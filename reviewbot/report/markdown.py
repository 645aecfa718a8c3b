"""The report as GitHub's Markdown: the summary comment, the job summary and the body of an inline comment."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import accumulate
from urllib.parse import quote

from reviewbot.finding import Claim, Finding, Report
from reviewbot.report.evidence import gravest_first
from reviewbot.report.overview import (
    MOST_ROWS,
    FunctionRow,
    function_rows,
    gap_sentence,
    gaps,
    older_faults,
    shortened,
    tally,
)
from reviewbot.report.quoting import code, fenced, prose
from reviewbot.text.wording import count

JOB_SUMMARY_BYTES = 900_000
_MOST_LISTED = 8
_MOST_FINDINGS, _MOST_NAMED, _MOST_FOLDED_ROWS = 3, 3, 100
_LONGEST_ROW = 140
_SUPPRESSIONS_BYTES = 20_000
_SOURCE_ONLY = "source only"


def render(
    report: Report,
    *,
    inline: Collection[str] = (),
    resolved: Collection[str] = (),
    files_url: str = "",
    most_bytes: int = JOB_SUMMARY_BYTES,
) -> str:
    """`inline` and `resolved` hold the fingerprints of findings that have a comment, and of those put aside."""
    findings = [finding for finding in gravest_first(report) if finding.fingerprint not in resolved]
    loud = [finding for finding in findings if finding.severity != "note"]
    opening = [f"### reviewbot: {_headline(report, findings)}"]
    opening += [f"> **Error:** {prose(problem)}" for problem in report.problems[:_MOST_LISTED]]
    opening += _added_suppressions(report, files_url)
    opening += [f"> **Warning:** {prose(warning)}" for warning in report.warnings[:_MOST_LISTED]]
    closing = [*_changes(report, files_url), *map(prose, report.patch_coverage[:1]), *_unchecked(report)]
    closing += [*_older(report, files_url), _folded("How it was run", [*_table(report), _ran(report, None)])]
    room = most_bytes - 400
    fitting: list[list[str]] = []
    ordered = [*loud, *(finding for finding in findings if finding.severity == "note")]
    blocks = (_block(report, finding, finding.fingerprint in inline, files_url) for finding in ordered)
    for wanted in (opening, closing, blocks):
        fitting.append([])
        for block in wanted:
            if (size := len(block.encode()) + 2) > room:
                break
            room -= size
            fitting[-1].append(block)
    opening, closing, shown = fitting
    first, more, notes = shown[: min(len(loud), _MOST_FINDINGS)], shown[_MOST_FINDINGS : len(loud)], shown[len(loud) :]
    first += [_folded(f"{len(more)} more", more)] * bool(more)
    if left_out := len(findings) - len(shown):
        first.append(f"The JSON report has {count(left_out, 'more finding')}.")
    closing[-1:-1] = [_folded(count(len(notes), "note"), notes)] * bool(notes)
    return "\n\n".join([*opening, *first, *closing]) + "\n"


def comment(report: Report, finding: Finding, files_url: str = "") -> str:
    """One finding with its evidence, to stand on the line that it is about."""
    return "\n\n".join([_title(finding), *_evidence(report, finding, files_url)])


def fix_as_code(finding: Finding) -> list[str]:
    if not (fix := finding.fix):
        return []
    return [f"{'Fix' if fix.safe else 'Possible fix'}, from line {fix.line}:", fenced(fix.replacement)]


def _headline(report: Report, findings: list[Finding]) -> str:
    severities = Counter(finding.severity for finding in findings)
    parts = [count(severities[name], name) for name in ("error", "warning") if severities[name]]
    parts = parts or (["no errors or warnings"] if findings else [])
    if added := len(report.added_suppressions):
        parts.append(f"{count(added, 'suppression')} added")
    if report.problems:
        parts.insert(0, "the review is incomplete")
    hidden = {"resolved": len(report.findings) - len(findings), "suppressed": report.suppressed}
    return ", ".join([*(parts or ["no findings"]), *(f"{number} {how}" for how, number in hidden.items() if number)])


def _added_suppressions(report: Report, files_url: str) -> list[str]:
    every = [f"- {_place(a.path, a.line, files_url)}: {prose(a.message)}" for a in report.added_suppressions]
    sizes = accumulate(len(line.encode()) for line in every)
    lines = [line for line, size in zip(every, sizes, strict=True) if size <= _SUPPRESSIONS_BYTES]
    return ["This change adds suppression comments:", _listing(lines, len(every))] if every else []


def _changes(report: Report, files_url: str) -> list[str]:
    def table(rows: list[FunctionRow], most: int) -> str:
        cells = ((_linked(code(r.name), r.path, r.line, files_url), prose(shortened(r.detail, most))) for r in rows)
        lines = ("| " + " | ".join(re.sub(r"(?<!\\)\|", r"\\|", cell) for cell in pair) + " |" for pair in cells)
        return "\n".join(["| Function | On this change |", "|---|---|", *lines])

    rows = function_rows(report)
    shown, rest = rows[:MOST_ROWS], rows[MOST_ROWS:]
    title = f"**What this change does:** {count(len(rows), 'function')}; {tally(rows)}"
    blocks = [title, table(shown, _LONGEST_ROW)] if rows else []
    return blocks + [_folded(f"{len(rest)} more: {tally(rest)}", [table(rest[:_MOST_FOLDED_ROWS], 300)])] * bool(rest)


def _older(report: Report, files_url: str) -> list[str]:
    older = older_faults(report)
    lines = [f"- {_place(c.path, c.line, files_url)}: {prose(c.reason or c.text)}" for c in older[:_MOST_LISTED]]
    title = f"{count(len(older), 'fault')} that base has too, and that this change did not cause"
    return [_folded(title, [_listing(lines, len(older))])] if older else []


def _listing(lines: list[str], total: int) -> str:
    return "\n".join([*lines, *[f"- {total - len(lines)} more, in the JSON report"] * (total > len(lines))])


def _title(finding: Finding) -> str:
    return f"**{finding.severity.capitalize()}** ({code(finding.check[:80])}): {prose(finding.message)}"


def _block(report: Report, finding: Finding, is_inline: bool, files_url: str) -> str:
    line = f"{_place(finding.path, finding.line, files_url)} {_title(finding)}"
    if is_inline:
        return f"{line} (see the comment on that line)"
    details = [*_evidence(report, finding, files_url, fold=False), *fix_as_code(finding)]
    return f"{line}\n\n{_folded('Evidence', details)}"


def _evidence(report: Report, finding: Finding, files_url: str, *, fold: bool = True) -> Iterator[str]:
    seen = [
        f"- {prose(each.code)}: {code(each.result)}"
        if each.is_label
        else f"- {code(each.code)} gives {code(each.result)}"
        for each in finding.observed[:4]
    ]
    related = [f"- {_place(r.path, r.line, files_url)}: {prose(r.message)}" for r in finding.related[:4]]
    if seen or related:
        yield "\n".join([*seen, *related])
    if finding.repro:
        script = [fenced(finding.repro.rstrip(), "python"), _ran(report, finding.device or "cpu")]
        yield from [_folded("Reproducer", script)] if fold else script
    else:
        yield "Inferred from the source."


def _place(path: str, line: int, files_url: str) -> str:
    return _linked(code(f"{path}:{line}"), path, line, files_url)


def _linked(label: str, path: str, line: int, files_url: str) -> str:
    if not files_url or len(path) > 300 or ".." in path.split("/"):
        return label
    return f"[{label}]({files_url}/{quote(path, errors='replace')}#L{line})"


def _folded(title: str, blocks: list[str]) -> str:
    return "\n\n".join([f"<details><summary>{title}</summary>", *blocks, "</details>"])


def _ran(report: Report, device: str | None) -> str:
    """The versions behind a result on one device, or behind the whole report."""
    environment = report.environment
    environment = environment.get("by_device", {}).get(device, environment)
    versions = [f"{name} {version}" for name, version in environment.get("libraries", {}).items()]
    versions += [f"Python {environment['python']}"] if environment.get("python") else []
    if device:
        return prose(f"Ran on {_named(report, device)}" + (f" with {', '.join(versions)}." if versions else "."))
    facts = [f"Ran {', '.join(versions)}. Sandbox: {environment.get('sandbox')}."] if versions else ["No code ran."]
    facts = list(map(prose, facts))
    if interpreter := environment.get("interpreter"):
        facts.append(f"Interpreter: {code(interpreter)}.")
    if report.compared:
        facts.append(prose(f"Reviewed {report.compared}."))
    return " ".join([*facts, *([f"Commit {code(report.head[:10])}."] if report.head else [])])


def _named(report: Report, device: str) -> str:
    hardware = report.environment.get("hardware", {}).get(device)
    return f"{device} ({hardware})" if hardware else device


def _table(report: Report) -> list[str]:
    claims = [claim for claim in report.claims if not claim.also_on_base]
    from_source = [claim for claim in claims if claim.verdict != "undecided" and not claim.devices]
    to_run = [claim for claim in claims if claim.verdict == "undecided" or claim.devices]
    devices = {*report.environment.get("devices", ()), *report.environment.get("requested_devices", ())} - {"auto"}
    devices.update(device for claim in to_run for device in claim.devices)
    rows = {
        _named(report, device): Counter(_result_on(claim, device) for claim in to_run)
        for device in (sorted(devices)[:_MOST_LISTED] or ["cpu"] if to_run else [])
    }
    if from_source:
        rows[_SOURCE_ONLY] = Counter("held" if claim.verdict == "held" else "failed" for claim in from_source)
    lines = [
        f"| {prose(name.replace('`', ''))} | {row['held']} | {row['failed']} | {row['not verified']} |"
        for name, row in rows.items()
    ]
    header = ["| Claims on | Held | Failed | Not verified |", "|---|--:|--:|--:|"]
    return ["\n".join([*header, *lines])] if lines else []


def _result_on(claim: Claim, device: str) -> str:
    if claim.verdict == "undecided" or device not in (*claim.devices, *claim.failed_on):
        return "not verified"
    return "failed" if claim.verdict != "held" and device in (claim.failed_on or claim.devices) else "held"


def _unchecked(report: Report) -> list[str]:
    """A reason that many claims share is given once."""
    reasons, lines = gaps(report), []
    for reason, claims in reasons[:_MOST_LISTED]:
        names = list(dict.fromkeys(code(claim.symbol or f"{claim.path}:{claim.line}") for claim in claims))
        more = f" and {len(names) - _MOST_NAMED} more" * (len(names) > _MOST_NAMED)
        lines.append(f"- {prose(reason)}: {', '.join(names[:_MOST_NAMED])}{more}")
    lines += [f"- {code(skip.path)}: {prose(skip.reason)}" for skip in report.skipped[:_MOST_LISTED]]
    lines += [f"- {code(path)}: excluded" for path in report.excluded[:_MOST_LISTED]]
    total = len(reasons) + len(report.skipped) + len(report.excluded)
    return [_folded(f"Not checked: {gap_sentence(report)}", [_listing(lines, total)])] if lines else []
