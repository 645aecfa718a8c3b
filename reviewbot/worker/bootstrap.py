"""The script that a worker process runs. It must parse in any Python, to tell an old one that it is too old."""

import os
import sys
import types


def _start() -> None:
    if sys.version_info[:2] < (3, 10):  # noqa: UP036
        sys.exit("Python 3.10 or later is needed, and this is " + sys.version.split()[0])
    here = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [entry for entry in sys.path if os.path.realpath(entry) != os.path.realpath(here)]
    # Only this package is made importable: reviewbot's own site-packages must not shadow the project's.
    package = types.ModuleType("reviewbot")
    package.__path__ = [os.path.dirname(here)]
    sys.modules["reviewbot"] = package

    from reviewbot.worker.serve import serve

    serve()


if __name__ == "__main__":
    _start()
