"""Command-line inputs that only some checks read, as `Review.options`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from reviewbot.change.inputs import Change


def check_options(change: Change, trace: str | None, coverage: Path | None) -> dict[str, Any]:
    return {"trace": trace}
