"""A claim that is yet to be decided, and how a verdict becomes its entry in the report and its finding."""

from __future__ import annotations

from dataclasses import dataclass, replace

from reviewbot.finding import Claim, Finding, Related
from reviewbot.protocol.reasons import Reason
from reviewbot.protocol.reasons.calling import NotApplicable
from reviewbot.protocol.request import Span, Undecided
from reviewbot.protocol.verdicts import Broken, Decided, Evidence, Held, Refuted


@dataclass(frozen=True, kw_only=True)
class OpenClaim:
    check: str
    path: str
    line: int
    symbol: str
    text: str
    end_line: int = 0
    highlight: str = ""
    suspects: tuple[Span, ...] = ()
    """For a claim about a function's calls, which no text makes: the lines on which its finding may stand."""

    def record(self, verdict: Decided | Undecided) -> Claim:
        here = Claim(
            check=self.check, path=self.path, line=self.line, symbol=self.symbol, text=self.text, verdict="undecided"
        )
        match verdict:
            case Held(devices, remark, _, tried):
                return replace(here.decided("held", remark, devices), tried=tried)
            case Refuted(evidence, devices, failed_on, remark, tried):
                is_older = evidence.on_base == "fails"
                remark = f"base has the same fault: {evidence.message}" if is_older else remark
                return replace(here.decided("refuted", remark, devices, failed_on), also_on_base=is_older, tried=tried)
            case Broken():
                return here.decided("broken", None, ("cpu",), ("cpu",))
            case Undecided(reason):
                return here.decided("undecided", str(reason))

    def undecided(self, reason: Reason) -> Claim:
        return self.record(Undecided(reason))

    def finding(self, evidence: Evidence, message: str = "", related: tuple[Related, ...] = ()) -> Finding:
        """In the evidence's own words, unless others are given."""
        line, end_line = self.line, max(self.line, self.end_line)
        if self.suspects:
            own = (frame.line for frame in reversed(evidence.frames) if frame.path == self.path)
            line = end_line = next((n for n in own if any(a <= n <= b for a, b in self.suspects)), self.suspects[0][0])
            deepest = [
                frame
                for frame in evidence.frames[-1:]
                if frame.function and (frame.path, frame.line) != (self.path, line)
            ]
            related = (*(Related(frame.path, frame.line, "it happens here") for frame in deepest), *related)
        return Finding(
            check=self.check,
            kind=evidence.kind,
            severity=evidence.severity,
            path=self.path,
            line=line,
            end_line=end_line,
            symbol=self.symbol,
            message=message or evidence.message,
            claim=self.text,
            highlight=self.highlight,
            observed=evidence.observed,
            device=evidence.device,
            repro=evidence.repro,
            related=related,
            raises=evidence.raises,
            is_new=evidence.on_base in ("holds", "lacks"),
            entry=evidence.entry if self.suspects else None,
        )

    def settle(self, verdict: Decided | Undecided) -> list[Claim | Finding]:
        """Its entry, and a finding for any evidence against it that base does not give too."""
        if isinstance(verdict, Undecided) and isinstance(verdict.reason.why, NotApplicable):
            return []
        evidence = verdict.evidence if isinstance(verdict, Refuted | Broken) else getattr(verdict, "edge", None)
        return [self.record(verdict), *([self.finding(evidence)] if evidence and evidence.on_base != "fails" else [])]
