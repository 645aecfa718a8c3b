"""The report for a terminal. It carries colour codes, which click strips where they do not belong."""

from __future__ import annotations

import re
import textwrap
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from click import style, unstyle

from reviewbot.finding import VERDICTS, Claim, Finding, Observed, Report
from reviewbot.report.overview import (
    MOST_ROWS,
    RowKind,
    function_rows,
    gap_sentence,
    gaps,
    is_in_a_row,
    older_faults,
    shortened,
    tally,
)
from reviewbot.text.wording import count

_COLOURS = {"error": "red", "warning": "yellow", "note": "cyan"}
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_ROW_COLOURS = {RowKind.CHANGED: "yellow", RowKind.SAME: "green"}
_MOST_SKIPPED, _MOST_REASONS = 10, 3
_LONGEST_ROW = 200
_Wrap = Callable[..., str]


def render(report: Report, *, verbose: bool = False, width: int = 0) -> str:
    """Prose is wrapped to the `width`, if there is one. Code never is."""
    wrap = partial(_wrapped, width)
    is_brief = bool(report.base) and not verbose  # Notes on a change take a line each.
    in_full = [finding for finding in report.findings if not (is_brief and finding.severity == "note")]
    blocks = [_finding(finding, wrap) for finding in in_full]
    notes = [each for each in report.findings if is_brief and each.severity == "note" and not is_in_a_row(each)]
    blocks += [_brief_notes(notes, wrap), _changes(report, verbose, wrap), _unchecked(report, verbose, wrap)]
    if verbose:
        listed = {claim.tried: claim for claim in report.claims}  # The checks of a definition share its calls.
        blocks.append(_claim(claim, with_calls=listed[claim.tried] is claim) for claim in report.claims)
    blocks.append(_footer(report, wrap))
    return "\n\n".join(filter(None, map("\n".join, blocks))) + "\n"


def _wrapped(width: int, opening: str, text: str, indent: int = 2, **styles: Any) -> str:
    """`opening` is styled already. A wrapped line could start like a command to a CI runner, so each is made plain."""
    used = " " * len(unstyle(opening))
    options: dict[str, Any] = {"break_long_words": False, "break_on_hyphens": False}
    lines = textwrap.wrap(
        one_line(text), width or 10**9, initial_indent=used, subsequent_indent=" " * indent, **options
    )
    body = "\n".join(
        style(plain(line), **styles) if styles else plain(line)
        for line in [*(line[len(used) :] for line in lines[:1]), *lines[1:]]
    )
    return opening + body


def plain(text: str) -> str:
    """Reviewed text must not move the cursor, or pass for a command in a CI log."""
    text = _CONTROL.sub(lambda control: ascii(control[0])[1:-1], text)
    return re.sub(r"(?m)^(\s*):(?=:)", r"\1\\:", text.replace("##[", "##\\["))


def one_line(text: str) -> str:
    return plain(" ".join(text.split()))


def _finding(finding: Finding, wrap: _Wrap) -> Iterator[str]:
    colour = _COLOURS[finding.severity]
    width = len(str(finding.end_line))

    def gutter(label: object = "", mark: str = "|") -> str:
        return style(f"{label:>{width}} {mark}", fg="blue", bold=True)

    yield wrap(_label(finding), finding.message, bold=True)
    where = one_line(f"{finding.path}:{finding.line}" + (f" in {finding.symbol}" if finding.symbol else ""))
    yield f"{style(' ' * width + '-->', fg='blue', bold=True)} {where}"
    yield gutter()
    source = plain(finding.source.expandtabs(4))
    first, last = _underlined(source, plain(finding.highlight))
    offset = 0
    for number, line in enumerate(source.split("\n"), finding.line):
        yield f"{gutter(number)} {line}".rstrip()
        start, end = max(first - offset, len(line) - len(line.lstrip())), min(last - offset, len(line))
        if start < end:
            yield f"{gutter()} {' ' * start}{style('^' * (end - start), fg=colour, bold=True)}"
        offset += len(line) + 1
    yield gutter()
    for seen in finding.observed:
        yield wrap(f"{gutter(mark='=')} ", _observation(seen), width + 5)
    for related in finding.related:
        yield wrap(f"{gutter(mark='=')} ", f"{related.path}:{related.line}: {related.message}", width + 5)
    if finding.repro:
        yield f"{gutter(mark='=')} {style('reproducer', bold=True)}" + (
            f" ({one_line(finding.device)}):" if finding.device else ":"
        )
        yield from (f"{' ' * (width + 5)}{line}".rstrip() for line in plain(finding.repro).rstrip().split("\n"))
    if fix := finding.fix:
        yield f"{gutter(mark='=')} {style('fix' if fix.safe else 'possible fix (--fix leaves it to you)', bold=True)}:"
        for number, line in enumerate(plain(fix.replacement).split("\n"), fix.line):
            yield f"{gutter(number, '+')} {style(line, fg='green')}"


def _label(finding: Finding) -> str:
    return style(f"{finding.severity}[{one_line(finding.check)}]", fg=_COLOURS[finding.severity], bold=True) + ": "


def _observation(seen: Observed) -> str:
    return f"{seen.code}: {seen.result}" if seen.is_label else f"{seen.code} gives {seen.result}"


def _brief_notes(notes: list[Finding], wrap: _Wrap) -> Iterator[str]:
    return (wrap(_label(note), f"{note.path}:{note.line}: {note.message}") for note in notes)


def _changes(report: Report, verbose: bool, wrap: _Wrap) -> Iterator[str]:
    if not (rows := function_rows(report)):
        return
    yield style(f"What this change does ({tally(rows)})", bold=True)
    shown = rows if verbose else rows[:MOST_ROWS]
    for row in shown:
        name = style(one_line(row.name), fg=_ROW_COLOURS.get(row.outcome))
        yield wrap(f"  {name}  ", row.detail if verbose else shortened(row.detail, _LONGEST_ROW), 6)
    if rest := rows[len(shown) :]:
        yield f"  and {len(rest)} more: {tally(rest)} (--verbose lists them)"


def _unchecked(report: Report, verbose: bool, wrap: _Wrap) -> Iterator[str]:
    reasons, skipped = gaps(report), report.skipped if verbose else report.skipped[:_MOST_SKIPPED]
    if reasons or skipped:
        yield style(f"Not checked ({gap_sentence(report)})", bold=True)
    for reason, claims in reasons[:_MOST_REASONS]:
        yield wrap(f"  {count(len(claims), 'claim')}: ", shortened(reason, _LONGEST_ROW), 6)
    if rest := sum(len(claims) for _, claims in reasons[_MOST_REASONS:]):
        yield f"  and {rest} for other reasons (--verbose lists them)"
    yield from (wrap("  skipped ", f"{skip.path}: {skip.reason}", 6) for skip in skipped)
    if len(skipped) < len(report.skipped):
        yield f"  skipped {len(report.skipped) - len(skipped)} more files (--verbose lists them)"


def _underlined(source: str, highlight: str) -> tuple[int, int]:
    found = re.search(r"\s+".join(map(re.escape, highlight.split())), source) if highlight.strip() else None
    return found.span() if found else (0, len(source))


def _claim(claim: Claim, *, with_calls: bool) -> str:
    verdict = style(f"{claim.verdict:9}", fg={"held": "green", "undecided": None}.get(claim.verdict, "red"))
    detail = f" on {', '.join(claim.devices)}" if claim.devices else ""
    line = one_line(
        f"{claim.path}:{claim.line} {claim.symbol} [{claim.check}]{detail}"
        + (f": {claim.reason}" if claim.reason else "")
    )
    return "\n".join(
        [f"{verdict} {line}", *(style(f"{'':10}  {one_line(call)}", dim=True) for call in claim.tried if with_calls)]
    )


def _footer(report: Report, wrap: _Wrap) -> Iterator[str]:
    for warning in report.warnings:
        yield wrap(style("warning", fg="yellow", bold=True) + ": ", warning, bold=True)
    for added in report.added_suppressions:
        yield one_line(f"suppression added at {added.path}:{added.line}: {added.message}")
    yield from map(one_line, report.patch_coverage)
    if report.compared:
        yield wrap("", f"Compared {report.compared}.", 0, dim=True)
    severities = Counter(finding.severity for finding in report.findings)
    found = [count(severities[name], name) for name in ("error", "warning", "note") if severities[name]] or [
        "No findings"
    ]
    if report.suppressed:
        found.append(f"{report.suppressed} suppressed")
    if fixable := sum(bool(finding.fix and finding.fix.safe) for finding in report.findings):
        found.append(f"{fixable} fixable with --fix")
    verdicts = Counter(claim.verdict for claim in report.claims if not claim.also_on_base)
    libraries = ", ".join(f"{name} {version}" for name, version in report.environment.get("libraries", {}).items())
    if libraries or report.environment.get("python"):
        libraries = libraries or f"Python {report.environment['python']}"
        devices = " and ".join(report.environment.get("devices", [])) or "cpu"
        python = f", with {interpreter}" if (interpreter := report.environment.get("interpreter")) else ""
        ran = f"Ran {libraries} on {devices}{python}. Sandbox: {report.environment.get('sandbox')}."
        yield wrap("", ran, 0, dim=True)
    counts = ", ".join(f"{verdicts[verdict]} {verdict}" for verdict in VERDICTS)
    if older := len(older_faults(report)):
        counts += f", {older} that base fails too"
    yield wrap("", f"{', '.join(found)}. {count(len(report.claims), 'claim')}: {counts}.", 0, bold=True)
