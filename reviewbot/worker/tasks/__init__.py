"""One module per kind of experiment, with `run(session, target, arguments) -> dict`.

Optional: `prepare(session, arguments)` for imports, which are outside the time limit; `TIMEOUTS`, a multiple of that
limit; and `VOLATILE = True` if the answer depends on more than the files that the worker reads.
"""
