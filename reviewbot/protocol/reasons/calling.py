"""Reasons for which a definition was not called, or its calls showed nothing."""

from reviewbot.protocol.reasons import Why


class Calling(Why):
    NOT_IN_CODE = "{name} is not in the code that ran"
    NOT_CALLABLE = "it documents a value, not a callable"
    TOO_LARGE = "{origin} builds too large a model"
    UNCALLED = "calling it could change the process or touch files"
    NO_LIBRARY = "no array library is installed"
    NOT_INSTALLED = "{package} is not installed"
    CPU_ONLY = "{library} runs only on the CPU"
    NEEDS = "it needs {need}"
    NO_INPUT = "no input was found on which it runs"
    NO_INPUT_BUT = "no input was found on which it runs ({failure})"
    NO_CALL = "no working call was found{obstacles}; a docstring example, a test or the setting inputs can show one"
    NO_VALUE = "no value is known for `{parameter}`"
    NO_SOURCE = "{origin} passes {value}, which cannot be rebuilt"
    NOT_REACHED = "{caller} did not reach it"
    TEST_FAILED = "{test} could not run: {cause}"
    SHOWN_CALL_FAILED = "the call from {origin} fails: {failure}"
    CHANGE_NOT_REACHED = (
        "none of its changed lines ran in {count}; a test or the setting inputs can show how to reach them"
    )
    ONLY_INTERNAL = "no call was found that a user can make"
    NOT_LIBRARY_CODE = "it is in a script or an example, whose functions are not called"


class NotApplicable(Why):
    """The law says nothing about this definition, so no claim is listed."""

    NO_CASE = "it applies to none of the calls"


class Comparing(Why):
    TOO_FEW = "too few inputs were found on which both sides run"
    INCOMPARABLE = "the two results cannot be compared"
    NO_VALUES = "it gives no values to compare"
    RANDOM = "it is random, and the two sides draw different numbers"
    TIES = "the sides differ only on input with ties; an example or a test without any can decide it"
    PROJECTED = "the guessed input comes back as another, which then stays, so it may be outside the domain"
    ADDRESSES = "its result may depend on addresses in memory, which differ between processes"
    NOT_UNIQUE = "its result is unique only up to signs or order"
    DOUBTED = "the sides differ, but {doubt}"
    UNMODELLED = 'the inputs tried for {name} may not be "{demand}"'
    OUT_OF_RANGE = "the values tried for {name} may be outside its documented range"
    NOT_REPEATED = "the failure did not repeat in a fresh process"
    UNREPEATABLE = "it gives other results each time, also under one seed"
    OTHER_SIGNATURE = "no call was found that both revisions take"
    PASSES_NOT_ON_BASE = "its reproducer does not pass on base"
    RENAMED_WEIGHTS = "its weights have other names than on base, so its values cannot be compared"
