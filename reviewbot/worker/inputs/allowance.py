"""A limit on the CPU time of a search."""

from __future__ import annotations

import sys
import time

from reviewbot.worker.inputs.case import Case


class Allowance:
    """Steps that import something are free: an op's first call can take seconds to load its backend."""

    def __init__(self, seconds: float) -> None:
        self._left = seconds
        self._asked_at, self._modules = time.process_time(), len(sys.modules)

    def is_spent(self) -> bool:
        now, modules = time.process_time(), len(sys.modules)
        if modules == self._modules:
            self._left -= now - self._asked_at
        self._asked_at, self._modules = now, modules
        return self._left < 0

    def works_in_time(self, case: Case) -> bool:
        """Whether there is time left to run the case, and it works."""
        return not (self.is_spent() or case.trial.run(case.code).failure)
