"""What works in float32 has no accident in bfloat16, or under autocast."""

from __future__ import annotations

import re
from dataclasses import replace

from reviewbot.protocol.verdicts import Evidence
from reviewbot.worker.inputs.case import Case
from reviewbot.worker.oracle.judge import Comparison
from reviewbot.worker.oracle.rules.kept_dtype import KeptDtypeRule
from reviewbot.worker.oracle.rules.no_accident import accident

_MIXED = re.compile(r"(?i)bfloat16.*float|float.*bfloat16|same (?:d|scalar )?type|mixed dtype")


class LowPrecisionRule(KeptDtypeRule):
    most_cases = 8

    def __init__(self, only_layers: bool) -> None:
        self._only_layers = only_layers

    def fit(self, case: Case) -> Case | None:
        return super().fit(case) if not case.within and (case.inputs.module or not self._only_layers) else None

    def takes(self, changed: Case) -> bool:
        return changed.dtype == "bfloat16" or bool(changed.within)

    def relate(self, raw: Comparison) -> Comparison:
        failure = raw.right.failure
        if not raw.failure:
            return replace(raw, status="agree")
        if raw.status == "right-fails" and failure and failure.cause == "accident" and _MIXED.search(failure.message):
            # A helper that has been in use, such as an optimizer's, may be one that half precision never reaches.
            is_doubtful = raw.case.is_a_guess_in_a_whole_file and not raw.case.inputs.module
            return replace(raw, status="differ", severity="note" if is_doubtful else "warning", frames=failure.frames)
        return raw.unclear()

    def explain(self, failing: Comparison) -> Evidence:
        changed = failing.programs[1].case
        how = "after `.to(torch.bfloat16)`" if changed.inputs.module and not changed.within else changed.varied[-1]
        return accident(failing, f"`{changed.label}` works in float32, but {how} raises {failing.right.failure}")
