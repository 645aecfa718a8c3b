"""Why a claim about a kernel is undecided, or only decided in part."""

from reviewbot.protocol.reasons import Why


class Launching(Why):
    NO_REFERENCE = "no reference was found{obstacles}; a docstring claim, a `_ref` twin or a test can give one"
    NOT_LAUNCHED = "no call launched {kernels}; a test or the setting `inputs` can show one that does"
    INTERPRETED = "interpreted on the CPU, not run on a GPU"
