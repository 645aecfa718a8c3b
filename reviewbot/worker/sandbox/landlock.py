"""Limits file access with Landlock (Linux 5.13 and later), which needs no privilege and works in containers."""

from __future__ import annotations

import os
import stat
import struct

from reviewbot.worker.sandbox.libc import call
from reviewbot.worker.sandbox.paths import Paths

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_ASK_VERSION = _PATH_BENEATH = 1
_EXECUTE, _WRITE_FILE, _READ_FILE, _READ_DIR = 1, 2, 4, 8
_MAKE_DEVICES, _REFER, _TRUNCATE = 1 << 6 | 1 << 11, 1 << 13, 1 << 14
_FIRST_RIGHTS = _REFER - 1
_FILE_RIGHTS = _EXECUTE | _WRITE_FILE | _READ_FILE | _TRUNCATE
_READ = _EXECUTE | _READ_FILE | _READ_DIR
_TCP = _SOCKETS_AND_SIGNALS = 3


def confine(paths: Paths) -> str:
    """Gives the mechanism's name, or raises OSError."""
    version = call("syscall", _CREATE_RULESET, None, 0, _ASK_VERSION)
    handled = _FIRST_RIGHTS | _REFER * (version >= 2) | _TRUNCATE * (version >= 3)
    attributes = struct.pack("3Q", handled, _TCP * (version >= 4), _SOCKETS_AND_SIGNALS * (version >= 6))
    ruleset = call("syscall", _CREATE_RULESET, attributes, len(attributes), 0)

    def allow(path: str, rights: int) -> None:
        try:
            descriptor = os.open(path, os.O_PATH)
        except OSError:
            return
        try:
            rights &= handled if stat.S_ISDIR(os.fstat(descriptor).st_mode) else handled & _FILE_RIGHTS
            if rights:
                call("syscall", _ADD_RULE, ruleset, _PATH_BENEATH, struct.pack("=Qi", rights, descriptor), 0)
        finally:
            os.close(descriptor)

    threads = _thread_folder(paths)
    if os.path.isdir(threads):  # A rule on an entry of /proc lasts only while that is open.
        os.set_inheritable(os.open(threads, os.O_PATH), True)
    for path in paths.readable:
        allow(path, _READ)
    for path in [*paths.listable, "/dev"]:
        allow(path, _READ_DIR)
    for path in [*paths.devices, threads]:
        allow(path, _READ | _WRITE_FILE | _TRUNCATE)
    allow(paths.scratch, ~_MAKE_DEVICES)
    call("syscall", _RESTRICT_SELF, ruleset, 0)
    os.close(ruleset)
    return f"landlock v{version}"


def _thread_folder(paths: Paths) -> str:
    """CUDA names its threads through /proc, and fails if it cannot.

    Only a rule on all of /proc serves child processes too, and that is safe only where /proc/sys is read-only.
    """
    controls_kernel = any(os.access(path, os.W_OK) for path in ("/proc/sys/kernel/core_pattern", "/proc/sysrq-trigger"))
    return "/proc" if "/dev/nvidiactl" in paths.devices and not controls_kernel else "/proc/self/task"
