"""Calls to the C library that raise OSError."""

from __future__ import annotations

import ctypes
import os
import struct

_LIBC = ctypes.CDLL(None, use_errno=True)
_PR_SET_NO_NEW_PRIVS = 38
_CAPABILITY_VERSION_3 = 0x20080522
_CAP_DAC_OVERRIDE = 1 << 1


def call(name: str, *arguments: object) -> int:
    # Variadic functions read whole registers, so a C int would leave the upper half undefined.
    result: int = getattr(_LIBC, name)(*(ctypes.c_long(a) if isinstance(a, int) else a for a in arguments))
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def forbid_new_privileges() -> None:
    """Neither sudo nor any other set-uid program can raise this process or its children again."""
    call("prctl", _PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)


def drop_capabilities(*, keep_file_access: bool) -> None:
    """Root in a job container needs `keep_file_access` to read a checkout that another user owns."""
    header = struct.pack("Ii", _CAPABILITY_VERSION_3, 0)
    held = ctypes.create_string_buffer(24)
    call("capget", header, held)
    kept = struct.unpack("6I", held.raw)[1] & _CAP_DAC_OVERRIDE if keep_file_access else 0
    call("capset", header, struct.pack("6I", kept, kept, 0, 0, 0, 0))
