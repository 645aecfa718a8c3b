"""What a worker and its children use, read from /proc. Where there is no /proc, they seem to use nothing."""

from __future__ import annotations

import contextlib
import os
import re
from pathlib import Path


def group_usage(leader: int, *, with_children: bool) -> tuple[int, int]:
    """The number of processes in the leader's group, and the bytes of memory that no file backs."""
    children = _others_in_group(leader) if with_children else []
    # A forked child shares most pages with its parent, so only those that it has written count.
    memory = _kibibytes(leader, "status", "RssAnon|RssShmem")
    memory += sum(_kibibytes(child, "smaps_rollup", "Private_Dirty") for child in children)
    return 1 + len(children), memory * 1024


def _others_in_group(leader: int) -> list[int]:
    members = []
    for name in os.listdir("/proc") if os.path.isdir("/proc") else []:
        with contextlib.suppress(OSError):
            if name.isdigit() and int(name) != leader and os.getpgid(int(name)) == leader:
                members.append(int(name))
    return members


def _kibibytes(process: int, file: str, fields: str) -> int:
    try:
        text = Path(f"/proc/{process}/{file}").read_text(errors="replace")
    except OSError:
        return 0
    return sum(map(int, re.findall(rf"(?m)^(?:{fields}):\s+(\d+) kB", text)))
