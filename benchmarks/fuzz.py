"""Mutates valid input for each parser, and reports crashes and input that takes superlinear time.

python benchmarks/fuzz.py [--rounds N] [--seed N] [--only NAME,...] [--save FOLDER] [SOURCE...]

Seeds come from the fixtures, and from any source files or folders that are named. Half of the rounds damage a seed in a
few places. The others repeat one piece of it up to a few thousand characters; if that takes a while, it is timed
with a quarter of the repeats and with four times as many, to see how the time grows. A fault gives exit status 1.
"""

from __future__ import annotations

import argparse
import faulthandler
import random
import re
import signal
import sys
import time
import traceback
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from fuzz_targets import Target, targets

PIECES = [*" \n\t\r()[]{}<>`'\"\\,.:;=*+-/|^_#$%&@01xB", "\0", "\x0c", "é", "²", "\u2028", "\udcff", "⟦0⟧", "9" * 5000]
TOKEN = re.compile(r"\\?\w+|\s+|.", re.DOTALL)
LENGTHS = (150, 450, 1500, 4000, 4000)
"""Some parsers pass over long text, so short repeats are tried too."""
SUSPECT_SECONDS, SLOW_SECONDS, HANG_SECONDS = 0.025, 0.3, 3.0
GROWTH = 9


@dataclass(frozen=True)
class Fault:
    cause: str
    """The same for all inputs that show one defect."""
    shown: str
    text: str


class Hang(BaseException):
    pass


def faults_of(target: Target, rounds: int, seed: int, *, timed: bool = True) -> Iterator[Fault]:
    """Unless `timed`, only crashes count, and the result does not depend on the machine."""
    chance, seen = random.Random(f"{seed} {target.name}"), set()
    for index in range(rounds):
        tokens = TOKEN.findall(chance.choice(target.seeds)) or [""]
        if index % 2:
            before, unit, after = _around_a_piece(tokens, chance)
            repeats = chance.choice(LENGTHS) // len(unit) + 1
        else:
            before, unit, after, repeats = (
                _damaged(tokens, TOKEN.findall(chance.choice(target.seeds)), chance),
                "",
                "",
                0,
            )
        text = before + unit * repeats + after
        shown = f"{before[-60:]!r} + {unit[:60]!r} * {repeats} + {after[:30]!r}" if unit else ascii(text[:200])
        try:
            seconds = _cpu_seconds(target, text, HANG_SECONDS if timed else 0)
            suspect = timed and unit and seconds > SUSPECT_SECONDS
            if suspect and seconds > GROWTH / 2 * _cpu_seconds(target, before + unit * (repeats // 4) + after, 0):
                text = before + unit * repeats * 4 + after
                _cpu_seconds(target, text, max(SLOW_SECONDS, GROWTH * seconds))
        except (Exception, Hang) as error:
            cause = f"{'superlinear' if isinstance(error, Hang) else type(error).__name__} at {_place_of(error)}"
            if cause not in seen:
                seen.add(cause)
                yield Fault(cause, shown, text)


def _damaged(tokens: list[str], donor: list[str], chance: random.Random) -> str:
    for _ in range(chance.randint(1, 4)):
        start, taken = chance.randrange(len(tokens) + 1), chance.randrange(len(donor) + 1)
        replacement = chance.choice([[], [chance.choice(PIECES)], donor[taken : taken + chance.choice((1, 1, 3, 12))]])
        tokens[start : start + chance.choice((0, 0, 1, 1, 1, 2, 5, len(tokens)))] = replacement
    return "".join(tokens)


def _around_a_piece(tokens: list[str], chance: random.Random) -> tuple[str, str, str]:
    """What comes before a piece, the piece, and what follows. Patterns backtrack most when the end does not match."""
    start = chance.randrange(len(tokens))
    end = start + chance.choice((1, 1, 2, 2, 3, 4, 6, 12, 30))
    unit = "".join(tokens[start:end]) if chance.random() < 0.85 else chance.choice(PIECES)
    after = chance.choice(("", "", "", chance.choice(PIECES))) + "".join(tokens[end:]) * (chance.random() < 0.8)
    return "".join(tokens[:start]), unit or " ", after


def _cpu_seconds(target: Target, text: str, most: float) -> float:
    """Raises `Hang` after `most` seconds, unless that is 0."""
    start = time.process_time()
    signal.setitimer(signal.ITIMER_VIRTUAL, most)
    try:
        target.parse(text)
    except target.refusals:
        pass
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    return time.process_time() - start


def _hang(*_: object) -> None:
    raise Hang


def _place_of(error: BaseException) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    frame = next(
        (frame for frame in reversed(frames) if {"reviewbot", "checks"} & {*Path(frame.filename).parts[-4:-1]}),
        frames[-1],
    )
    return f"{'/'.join(Path(frame.filename).parts[-2:])}:{frame.lineno}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sources", nargs="*", type=Path)
    parser.add_argument("--rounds", type=int, default=1000, help="inputs for each parser")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", default="", help="names of parsers")
    parser.add_argument("--save", type=Path, help="a folder for the inputs that show a fault")
    parser.add_argument("--untimed", action="store_true", help="look for crashes only")
    given = parser.parse_args()
    faulthandler.enable()
    signal.signal(signal.SIGVTALRM, _hang)
    every = {target.name: target for target in targets(given.sources)}
    names = given.only.split(",") if given.only else list(every)
    if not every.keys() >= set(names):
        parser.error(f"--only takes names from: {', '.join(every)}")
    total = 0
    for name in names:
        start, found = time.process_time(), 0
        for found, fault in enumerate(faults_of(every[name], given.rounds, given.seed, timed=not given.untimed), 1):
            print(f"{name}: {fault.cause}\n    {fault.shown}", flush=True)
            if given.save:
                given.save.mkdir(parents=True, exist_ok=True)
                (given.save / f"{name}-{found}.txt").write_bytes(fault.text.encode(errors="surrogateescape"))
        seeds, seconds = len(every[name].seeds), time.process_time() - start
        print(f"{name:9} {given.rounds} inputs from {seeds} seeds in {seconds:.1f} s: {found} faults", flush=True)
        total += found
    sys.exit(1 if total else 0)


if __name__ == "__main__":
    main()
