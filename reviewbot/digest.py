"""The hash by which the caches name and compare things."""

from __future__ import annotations

import hashlib


def digest(*parts: str | bytes) -> str:
    encoded = (part.encode(errors="backslashreplace") if isinstance(part, str) else part for part in parts)
    return hashlib.sha256(b"\0".join(encoded)).hexdigest()[:32]
