"""Lets the worker of one revision have source run by a worker of the other."""

from __future__ import annotations

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

from reviewbot.protocol.comparisons import RunProgram
from reviewbot.protocol.messages import PARCEL, Reply
from reviewbot.protocol.reasons.running import NotRun
from reviewbot.protocol.request import About, Place, Request, Undecided
from reviewbot.runner.crew import Seat
from reviewbot.runner.process import GiveUp, WorkerLost


def importing_only(request: Request[Any]) -> RunProgram:
    """What the peer of a request can do before it is asked for anything."""
    assert isinstance(request, About) and request.peer and request.counterpart
    target = request.counterpart
    return RunProgram(target, place=Place(target.root, target.module), revision=request.peer)


def ask_with_peer(own: Seat, peer: Seat, request: Request[Any], give_up: GiveUp, key: str) -> Reply:
    idle = importing_only(request)
    target = idle.target
    was_cut_short = False

    def relay(asked: Request[Any]) -> Any:
        nonlocal was_cut_short
        if not isinstance(asked, RunProgram):
            raise WorkerLost(NotRun.SPOILT_CHANNEL())
        answer = imported.result().answer
        if not isinstance(answer, Undecided):
            answer = peer.ask(replace(asked, target=target, counterpart=None, place=idle.place), give_up).answer
        was_cut_short |= isinstance(answer, Undecided) and not answer.ran
        if isinstance(answer, Undecided) or not (own.worker and peer.worker):
            return answer
        own.worker.files |= peer.worker.files
        try:
            # A rename follows no link, so neither worker gets to read a file that it could not read before.
            os.replace(peer.worker.scratch / PARCEL, own.worker.scratch / PARCEL)
        except OSError as error:
            return Undecided(NotRun.CANNOT_WRITE(cause=error.strerror))
        return answer

    with ThreadPoolExecutor(1) as background:
        imported = background.submit(peer.ask, idle, give_up)  # Both import the project at the same time.
        reply = own.ask(request, give_up, key, relay)
    if was_cut_short:
        own.forget(key)
    return reply
