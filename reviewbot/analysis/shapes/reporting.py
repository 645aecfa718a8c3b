"""Turns judgements into claims and findings."""

from __future__ import annotations

from dataclasses import dataclass

from reviewbot.analysis.shapes.judge import Judgement
from reviewbot.analysis.shapes.stated import Stated
from reviewbot.finding import Claim, Finding, Fix, Observed, Related, Severity

CHECK = "wrong-shape"
_FAULTS = {
    "wrong-rank": "has the wrong number of axes",
    "unit-axes": "differs in an axis of size 1",
    "swapped-axes": "has its axes in the wrong order",
    "wrong-name": "names the wrong axis",
    "wrong-size": "has a wrong size",
    "name-conflict": "uses a name that stands for another size here",
    "reversed-arrow": "points the wrong way",
    "swapped-results": "belongs to another member",
    "several-results": "is given for one array",
    "changed-by-option": "does not hold for every option",
    "refused-shape": "is not accepted",
}


@dataclass(frozen=True)
class Site:
    """A stated shape in its file. It holds no syntax tree, so that a waiting probe keeps none alive."""

    path: str
    symbol: str
    stated: Stated
    source: str
    """The line that it stands on."""

    def results(self, verdict: Judgement, repro: str | None = None, call: str = "") -> list[Claim | Finding]:
        stated = self.stated
        claim = Claim(
            check=CHECK,
            path=self.path,
            line=stated.line,
            symbol=self.symbol,
            text=stated.text,
            verdict=verdict.verdict,
            reason=str(verdict.reason) if verdict.reason else None,
            devices=("cpu",) if call else (),
        )
        if verdict.verdict != "refuted":
            return [claim]
        severity: Severity = "note" if not verdict.is_loud else verdict.most if repro else "warning"
        written = " ".join(verdict.written.split())
        about = f" of `{stated.name}`" if stated.name else " of the result" if stated.role == "result" else ""
        actual = verdict.actual if verdict.actual.endswith((" axes", " axis", " values")) else f"`{verdict.actual}`"
        finding = Finding(
            check=CHECK,
            kind=verdict.kind,
            severity=severity,
            path=self.path,
            line=stated.line,
            end_line=stated.line,
            symbol=self.symbol,
            message=f"The shape `{written}`{about} {_FAULTS[verdict.kind]}: {verdict.because} {actual}.",
            claim=stated.text,
            highlight=verdict.written if verdict.written in self.source else "",
            observed=(Observed(call, f"shape {verdict.proof.sizes}"),) if verdict.proof else (),
            repro=repro,
            related=(Related(self.path, verdict.line, "the code that shows it"),)
            if verdict.line not in (0, stated.line)
            else (),
            fix=self._fix(verdict) if verdict.fixable else None,
        )
        return [claim, finding]

    def _fix(self, verdict: Judgement) -> Fix | None:
        stated, line = self.stated, self.stated.line
        start = self.source.rfind(verdict.written, stated.column)
        if verdict.kind == "reversed-arrow" and stated.before:
            first, last = stated.before.text, stated.shapes[0].text
            head, found, rest = self.source[stated.column :].partition(first)
            arrow, found_too, tail = rest.rpartition(last)
            turned = f"{self.source[: stated.column]}{head}{last}{arrow}{first}{tail}"
            return Fix(line, line, turned, safe=True) if found and found_too else None
        # A suffix is part of a variable's name, which other lines use too.
        if start < 0 or self.source[:start].endswith("_"):
            return None
        replacement = self.source[:start] + verdict.actual + self.source[start + len(verdict.written) :]
        return Fix(
            line,
            line,
            replacement,
            safe=verdict.is_loud and (bool(stated.place) or self.source.count(verdict.written) == 1),
        )
