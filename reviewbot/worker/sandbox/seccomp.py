"""A system-call filter for what file rules leave open: sockets, other processes, and file attributes."""

from __future__ import annotations

import ctypes
import errno
import os
import struct

from reviewbot.worker.sandbox.libc import call

# Each call's number on x86-64 and on AArch64, which lacks some of the older ones.
_Calls = dict[str, tuple[int, int | None]]
_MACHINES = {"x86_64": (0, 0xC000003E), "aarch64": (1, 0xC00000B7)}
_REFUSED: _Calls = {
    "truncate": (76, 45), "ptrace": (101, 117), "process_vm_readv": (310, 270),
    "process_vm_writev": (311, 271), "pidfd_getfd": (438, 438), "add_key": (248, 217), "request_key": (249, 218),
    "keyctl": (250, 219), "bpf": (321, 280), "perf_event_open": (298, 241), "userfaultfd": (323, 282),
    "unshare": (272, 97), "setns": (308, 268), "mount": (165, 40), "chroot": (161, 51), "pivot_root": (155, 41),
    "open_by_handle_at": (304, 265), "syslog": (103, 116), "shmget": (29, 194), "shmat": (30, 196),
    "shmctl": (31, 195), "msgget": (68, 186), "msgsnd": (69, 189), "msgrcv": (70, 188), "msgctl": (71, 187),
    "semget": (64, 190), "semop": (65, 193), "semctl": (66, 191), "semtimedop": (220, 192), "mq_open": (240, 180),
}  # fmt: skip
# These take their arguments in memory, which a filter cannot read. Callers fall back to the plain calls.
_ABSENT: _Calls = {"io_uring_setup": (425, 425), "openat2": (437, 437), "clone3": (435, 435)}
# These succeed and do nothing, since ordinary code makes them: shutil.copy, or Popen(start_new_session=True).
# No process can then leave the worker's group, so one signal ends them all.
_IGNORED: _Calls = {
    "setsid": (112, 157), "setpgid": (109, 154), "chmod": (90, None), "fchmod": (91, 52), "fchmodat": (268, 53),
    "fchmodat2": (452, 452), "chown": (92, None), "fchown": (93, 55), "lchown": (94, None), "fchownat": (260, 54),
    "utime": (132, None), "utimes": (235, None), "futimesat": (261, None), "setxattr": (188, 5),
    "lsetxattr": (189, 6), "fsetxattr": (190, 7), "setxattrat": (463, 463), "removexattr": (197, 14),
    "lremovexattr": (198, 15), "fremovexattr": (199, 16), "removexattrat": (466, 466), "file_setattr": (469, 469),
}  # fmt: skip
_SOCKETS: _Calls = {"socket": (41, 198), "socketpair": (53, 199)}
_CONNECT, _OPEN, _OPENAT, _CLONE, _UTIMENSAT = (42, 203), (2, None), (257, 56), (56, 220), (280, 88)

_LOAD, _AND, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x54, 0x15, 0x35, 0x06
_ALLOW, _ERRNO = 0x7FFF0000, 0x50000
_NUMBER, _ARCHITECTURE, _ARGUMENTS = 0, 4, 16
_X32_CALLS, _NEW_USERS = 0x40000000, 0x10000000
_AF_UNIX, _SOCK_STREAM, _SOCK_SEQPACKET, _SOCK_TYPE = 1, 1, 5, 0xF
_PR_SET_SECCOMP, _FILTER = 22, 2


def confine() -> str:
    """Gives the mechanism's name, or raises OSError."""
    if os.uname().machine not in _MACHINES or struct.calcsize("P") != 8:
        raise OSError(f"there is no filter for {os.uname().machine}")
    column, architecture = _MACHINES[os.uname().machine]
    rules = [(numbers, [_fail(errno.EPERM)]) for numbers in _REFUSED.values()]
    rules += [(numbers, [_fail(errno.ENOSYS)]) for numbers in _ABSENT.values()]
    rules += [(numbers, [_fail(0)]) for numbers in _IGNORED.values()]
    rules += [(numbers, _only_unix_streams()) for numbers in _SOCKETS.values()]
    # Libraries look for optional daemons, such as CUDA's MPS, and are ready to find none.
    rules += [(_CONNECT, [_fail(errno.ENOENT)])]
    # Before Linux 6.2, Landlock lets a file that is opened for reading be truncated.
    rules += [(_OPEN, _refuse_flags(1, os.O_ACCMODE | os.O_TRUNC, os.O_TRUNC))]
    rules += [(_OPENAT, _refuse_flags(2, os.O_ACCMODE | os.O_TRUNC, os.O_TRUNC))]
    rules += [(_CLONE, _refuse_flags(0, _NEW_USERS, _NEW_USERS))]
    # Path.touch() creates its file only if this call fails, so it cannot be among the ignored ones.
    rules += [(_UTIMENSAT, _ignore_given_times())]
    program = [_step(_LOAD, _ARCHITECTURE), _step(_IF_EQUAL, architecture, yes=1), _fail(errno.ENOSYS)]
    program += [_step(_LOAD, _NUMBER), _step(_IF_AT_LEAST, _X32_CALLS, no=1), _fail(errno.ENOSYS)]
    for numbers, body in rules:
        if (number := numbers[column]) is not None:
            program += [_step(_IF_EQUAL, number, no=len(body)), *body]
    install([*program, _step(_RETURN, _ALLOW)])
    return "seccomp"


def install(program: list[bytes]) -> None:
    code = ctypes.create_string_buffer(b"".join(program))
    call("prctl", _PR_SET_SECCOMP, _FILTER, struct.pack("HP", len(program), ctypes.addressof(code)), 0, 0)


def _step(operation: int, value: int, *, yes: int = 0, no: int = 0) -> bytes:
    """`yes` and `no` are the steps to skip after a comparison."""
    return struct.pack("HBBI", operation, yes, no, value)


def _fail(code: int) -> bytes:
    return _step(_RETURN, _ERRNO | code)


def _only_unix_streams() -> list[bytes]:
    """CUDA and asyncio need these, and without `connect` they lead nowhere. A datagram socket could still send."""
    return [
        _step(_LOAD, _ARGUMENTS),
        _step(_IF_EQUAL, _AF_UNIX, no=4),
        _step(_LOAD, _ARGUMENTS + 8),
        _step(_AND, _SOCK_TYPE),
        _step(_IF_EQUAL, _SOCK_STREAM, yes=2),
        _step(_IF_EQUAL, _SOCK_SEQPACKET, yes=1),
        _fail(errno.EPERM),
        _step(_RETURN, _ALLOW),
    ]


def _refuse_flags(argument: int, mask: int, flags: int) -> list[bytes]:
    test = [_step(_LOAD, _ARGUMENTS + 8 * argument), _step(_AND, mask), _step(_IF_EQUAL, flags, no=1)]
    return [*test, _fail(errno.EPERM), _step(_RETURN, _ALLOW)]


def _ignore_given_times() -> list[bytes]:
    times = _ARGUMENTS + 8 * 2
    low = [_step(_LOAD, times), _step(_IF_EQUAL, 0, no=3)]
    return [*low, _step(_LOAD, times + 4), _step(_IF_EQUAL, 0, no=1), _fail(errno.EPERM), _fail(0)]
