"""Reasons for which a stated shape is undecided, or holds only in part."""

from reviewbot.protocol.reasons import Why


class Shaping(Why):
    NOT_KNOWN = "the source does not tell this shape"
    NOT_KNOWN_NOR_SEEN = "the source does not tell this shape; {obstacle}"
    RANK_ONLY = "the rank holds; the order of the axes is not confirmed"
    EQUAL_SIZES = "the rank holds; equal sizes or unknown names leave the order of the axes unconfirmed"
    DOUBTFUL = "the rank holds, but the names may be on other axes"
    OTHER_SIZE = "the rank holds, but a name stands for another size elsewhere"
    LOOSE = "it may describe another value, or hold only in some cases"
    GIVES_RESULT = "a call with this shape gives the documented result"
    NO_PYTHON = "{name} has no Python function to call"
    NO_CALL = "no call with the documented shapes worked: {failure}"
    NOT_REACHED = "the call did not reach the function"
    NOT_SHOWN = "no example or test was found that calls it"
    NOT_TRACED = "the traced command does not call it"
