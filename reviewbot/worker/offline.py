"""Ends an experiment at its first use of the network, before a download can start or be retried."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from reviewbot.worker.session import Undecided

_EVENTS = frozenset({"urllib.Request", "socket.getaddrinfo", "socket.gethostbyname", "socket.connect"})


class _WentOnline(BaseException):
    """Not an `Exception`, which retry loops catch."""


class _Guard:
    active = False

    def __call__(self, event: str, _: object) -> None:
        if self.active and event in _EVENTS:
            raise _WentOnline


@cache
def _guard() -> _Guard:
    guard = _Guard()
    sys.addaudithook(guard)  # For good: a hook cannot be removed.
    return guard


@contextmanager
def offline() -> Iterator[None]:
    _guard().active = True
    try:
        yield
    except _WentOnline:
        raise Undecided("it needs the network") from None
    finally:
        _guard().active = False
