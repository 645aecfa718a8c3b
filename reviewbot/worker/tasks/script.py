"""Runs a reproducer in a process in which nothing but imports has run."""

from __future__ import annotations

import ast
import contextlib
import os
import sys
from typing import Any

from reviewbot.worker.session import ImportFailed, Session, Undecided


def prepare(session: Session, arguments: dict[str, Any]) -> None:
    for statement in ast.parse(arguments["source"]).body:
        if isinstance(statement, ast.Import | ast.ImportFrom):
            module = statement.module if isinstance(statement, ast.ImportFrom) else statement.names[0].name
            with contextlib.suppress(ImportFailed):  # The script will raise it itself.
                session.module(module or "")


def run(session: Session, target: None, arguments: dict[str, Any]) -> dict[str, Any]:
    """`raised` is the name of the exception that ended the script, or None."""
    # A fork keeps this process clean for the next script, but CUDA and JAX's threads do not survive one.
    if not hasattr(os, "fork") or "jax" in sys.modules or arguments.get("device") not in (None, "cpu"):
        session.spent = True
        return {"raised": _raised(arguments["source"]) or None}
    reading, writing = os.pipe()
    if not (child := os.fork()):
        try:
            os.write(writing, b"." + _raised(arguments["source"]).encode())
        finally:
            os._exit(0)
    os.close(writing)
    os.waitpid(child, 0)
    os.set_blocking(reading, False)
    with os.fdopen(reading, "rb") as pipe:
        answer = pipe.read()
    if not answer:
        raise Undecided("the reproducer crashed")
    return {"raised": answer[1:].decode() or None}


def _raised(source: str) -> str:
    try:
        exec(compile(source, "<reproducer>", "exec", dont_inherit=True), {"__name__": "__main__"})
    except BaseException as error:
        return type(error).__name__
    return ""
