"""Reasons for which a request was cut short or never started."""

from reviewbot.protocol.reasons import Why


class NotRun(Why):
    """These say nothing about the code, and are never cached."""

    STATIC = "not run (--static)"
    OUT_OF_BUDGET = "the time budget ran out"
    STOPPED = "the review was stopped"
    NO_SANDBOX = "not run, for lack of a sandbox"
    IMPORT = "{module} cannot be imported: {cause}"
    IGNORED_FILE = "it needs {path}, which git ignores; the setting data-folders makes it readable"
    NOT_BUILT = "the change may alter {name} in native code, which is not built"
    TIMED_OUT = "it timed out after {seconds} s"
    MEMORY = "it used more than {limit} MiB of memory"
    PROCESSES = "it started more than {limit} processes"
    DISK_FULL = "{folder} has less than {least} MiB of free space"
    CANNOT_WRITE = "it could not write a file ({cause})"
    CRASHED = "it crashed the worker ({signal})"
    EXITED = "it ended the worker with exit status {status}"
    TRIED_TO_EXIT = "it tried to end the process ({exception})"
    CHILD_LOST = "it crashed or ended its process"
    CLOSED_CHANNEL = "it closed the worker's channel"
    SPOILT_CHANNEL = "it wrote over the worker's channel"
    INTERNAL = "internal error {place}: {error}"
    UNREADABLE = "{cause}"
    NO_SUCH_TASK = "an experiment has no task `{task}`, only `script`"
    TOO_DEEP = "nested too deeply for {check}"


class Tracing(Why):
    """Why the command given to `--trace` did not run."""

    UNREADABLE = "the traced command cannot be read: {cause}"
    NEEDS_SHELL = "one command is traced, without a shell, so it cannot take `{operator}`"
    NOT_PYTHON = "only `pytest ...`, `python SCRIPT ...` and `python -m MODULE ...` can be traced"
    NO_SCRIPT = "there is no script {script} to trace in the reviewed tree"
    NO_MODULE = "there is no module {module} to trace"
    NO_PYTEST = "the project's interpreter does not have pytest"
    PYTEST_GAVE_UP = "pytest ended with status {status}: {meaning}"
    CANNOT_START = "the traced command cannot start: {error}"
    OTHER_COPY = "the traced command imports another copy of {module}, from {path}"
