"""What a summary says after the findings: what the change does, and what was not checked. For every medium."""

from __future__ import annotations

import enum
import re
from collections import Counter, defaultdict
from dataclasses import dataclass

from reviewbot.finding import Claim, Finding, Report
from reviewbot.text.wording import count

MOST_ROWS = 8
_LONGEST_READ = 2000
_DISPENSABLE = [
    (re.compile(r"(?<![\w/.-])[\w/.-]+\.py::(?:\w+::)*(\w+)(?:\[[^\]]*\])?"), r"\1"),  # A test's path and parameters.
    (re.compile(r"( calls? from [^,;]+), [^;]+"), r"\1 and more"),
    (re.compile(r", on a call from [^;]+"), ""),
    (re.compile(r"(`\w+)\((?:[^()`]|\([^()`]*\)){30,}\)"), r"\1(...)"),
    (re.compile(r"no working call was found \(([^;]+?)(?:;.*|\);.*)"), r"\1"),
]


class RowKind(enum.Enum):
    """The most telling first."""

    CHANGED = "changed"
    NOT_RUN = "not compared"
    NEW = "new"
    SAME = "the same"


@dataclass(frozen=True)
class FunctionRow:
    path: str
    line: int
    symbol: str
    outcome: RowKind
    detail: str

    @property
    def name(self) -> str:
        """With its class, and without its module."""
        *above, own = self.symbol.split(".")
        return f"{above[-1]}.{own}" if above and above[-1].lstrip("_")[:1].isupper() else own


def function_rows(report: Report) -> list[FunctionRow]:
    rows = [_compared(claim) for claim in report.claims if claim.check == "regression"]
    ran = Counter(c.symbol for c in report.claims if c.verdict == "held" and c.devices)
    for added in report.added_functions:
        held = ran[added.message]
        detail = f"new; {count(held, 'check')} held on its calls" if held else "new; no check was decided on its calls"
        rows.append(FunctionRow(added.path, added.line, added.message, RowKind.NEW, detail))
    return sorted(rows, key=lambda row: (list(RowKind).index(row.outcome), row.path, row.line))


def _compared(claim: Claim) -> FunctionRow:
    outcome = {"held": RowKind.SAME, "undecided": RowKind.NOT_RUN}.get(claim.verdict, RowKind.CHANGED)
    reason = claim.reason or ""
    detail = reason or outcome.value if outcome is RowKind.SAME else f"{outcome.value}: {reason}".rstrip(": ")
    return FunctionRow(claim.path, claim.line, claim.symbol, outcome, detail)


def tally(rows: list[FunctionRow]) -> str:
    counts = Counter(row.outcome for row in rows)
    return ", ".join(f"{counts[outcome]} {outcome.value}" for outcome in RowKind if counts[outcome])


def is_in_a_row(finding: Finding) -> bool:
    """A change of behaviour that may well be meant."""
    return finding.check == "regression" and finding.severity == "note"


def gaps(report: Report) -> list[tuple[str, list[Claim]]]:
    """The undecided claims by their reason, the commonest first. The rows tell of the comparisons with base."""
    grouped = defaultdict(list)
    for claim in report.claims:
        if claim.verdict == "undecided" and claim.check != "regression":
            grouped[claim.reason or "undecided"].append(claim)
    return sorted(grouped.items(), key=lambda item: -len(item[1]))


def older_faults(report: Report) -> list[Claim]:
    return [claim for claim in report.claims if claim.also_on_base]


def gap_sentence(report: Report) -> str:
    """Empty if everything was decided."""
    undecided, others = (
        sum(len(claims) for _, claims in gaps(report)),
        sum(c.check != "regression" for c in report.claims),
    )
    parts = [f"{undecided} of {count(others, 'claim')} undecided"] * bool(undecided)
    parts += [f"{count(len(report.skipped), 'file')} skipped"] * bool(report.skipped)
    return ", ".join(parts + [f"{count(len(report.excluded), 'file')} excluded"] * bool(report.excluded))


def shortened(text: str, most: int) -> str:
    """What matters least goes first, and then the end: at the end of a word, and outside code."""
    for pattern, replacement in _DISPENSABLE:
        text = text if len(text) <= most else pattern.sub(replacement, text[:_LONGEST_READ])
    if len(text) <= most:
        return text
    start = text[:most].rpartition(" ")[0] or text[:most]
    return f"{start.rstrip(',;:')}{'...`' if start.count('`') % 2 else '...'}"
