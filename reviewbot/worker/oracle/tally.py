"""Counts comparisons, and gives the verdict that they bear out."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from reviewbot.protocol.reasons import Reason
from reviewbot.protocol.reasons.calling import Comparing
from reviewbot.protocol.request import Undecided
from reviewbot.protocol.verdicts import Held, Refuted
from reviewbot.worker.oracle.judge import Comparison


@dataclass
class Tally:
    agreed: list[Comparison] = field(default_factory=list)
    right_failures: list[Comparison] = field(default_factory=list)
    unclear: Counter[Reason] = field(default_factory=Counter)
    both_ran: bool = False
    differences: int = 0
    worst: Comparison | None = None
    failed_on: set[str] = field(default_factory=set)

    def add(self, comparison: Comparison) -> None:
        self.both_ran |= comparison.right.result is not None and comparison.left.result is not None
        if comparison.status == "agree":
            self.agreed.append(comparison.without_results())
        elif comparison.status == "right-fails":
            self.right_failures.append(comparison)
        elif comparison.status == "differ":
            self.differences += 1
            self.blame(comparison)
        elif comparison.reason:
            self.unclear[comparison.reason] += 1

    def blame(self, comparison: Comparison) -> None:
        self.failed_on.add(comparison.case.device)
        if self.worst is None or comparison.weight > self.worst.weight:
            self.worst = comparison

    @property
    def has_error(self) -> bool:
        return self.worst is not None and self.worst.severity == "error"


def worst_of(tallies: Sequence[Tally]) -> Comparison | None:
    return max((tally.worst for tally in tallies if tally.worst), key=lambda worst: worst.weight, default=None)


def verdict(tallies: Sequence[Tally], least: int, doubt: str = "") -> Held | Refuted | Undecided:
    """It holds on a device where `least` cases agreed. With a `doubt`, a difference is only a note."""
    worst = worst_of(tallies)
    counts = Counter(each.case.device for tally in tallies for each in tally.agreed)
    held_on = tuple(device for device, count in counts.items() if count >= least)
    if worst and not (worst.is_edge and held_on):
        evidence = worst.oracle.evidence(worst)
        if doubt:
            evidence = replace(evidence, severity="note", message=f"{evidence.message}, but {doubt}")
        failed_on = tuple(sorted({device for tally in tallies for device in tally.failed_on}))
        remark = str(Comparing.DOUBTED(doubt=doubt)) if doubt else f"only {worst.remark}" if worst.is_edge else None
        return Refuted(evidence, tuple(sorted({*held_on, *failed_on})), failed_on, remark)
    for tally in tallies:
        for reason, count in tally.unclear.items():
            if count > len(tally.agreed) / 4 and reason.why not in (Comparing.NO_VALUES, Comparing.TIES):
                return Undecided(reason)
    if not held_on:
        return Undecided(next((reason for tally in tallies for reason in tally.unclear), Comparing.TOO_FEW()))
    if worst:
        edge = None if doubt else worst.oracle.evidence(worst)
        return Held(held_on, f"on ordinary input; the sides differ {worst.remark}", edge)
    return Held(held_on)
