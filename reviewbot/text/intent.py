"""Whether a change's title says that it keeps behaviour."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass

_KEEPS = re.compile(
    r"(?i)\b(?:refactor\w*|tidy\w*|tidie[sd]|simplif\w+|vectori[sz]\w+|speed\w*[- ]?up|sped up"
    r"|faster(?![- ]?r-?cnn| converg)|clean\w*[- ]?up"
    r"|de-?dup\w*|restructur\w+|reorgani[sz]\w+|nfc|perf(?=[:(!]))\b"
)
_UNCHANGED = re.compile(
    r"(?i)\b(?:no|without(?: any)?) (?:functional|behaviou?ral|behaviou?r|numerical) changes?"
    r"|\b(?:no changes? (?:in|to|of)|without changing(?: the)?|same|identical|keeps?|preserv\w+)(?: the)? "
    r"(?:behaviou?r|results?|outputs?|numerics|functionality)(?=\s*(?:$|[,.;)]))"
    r"|\b(?:behaviou?r|results?|outputs?|numerics)(?: is| are| stays?| remains?)?"
    r"[- ](?:unchanged|identical|the same|preserving)"
)
_ALTERS = re.compile(
    r"(?i)\b(?:(?:bug|hot)?fix\w*|bugs?|correct\w*|feat\w*|add(?:s|ed|ing)?|support\w*|allow\w*|enabl\w+|introduc\w+|new"
    r"|deprecat\w+|breaking|revert\w*|reject\w*|drop\w*|chang\w+|improv\w+(?! (?:perf|speed|readab))"
    r"|handl(?:e|es|ing))\b|^\w+(?:\(.*\))?!:"
)


@dataclass(frozen=True)
class Promise:
    """That a change keeps behaviour. Without a title, the user made it."""

    title: str = ""

    def __str__(self) -> str:
        if not self.title:
            return "--same-behaviour says that nothing may change"
        return f'the title "{textwrap.shorten(self.title, 80, placeholder=" ...")}" says that nothing changes'

    def names(self, word: str) -> bool:
        return word in re.findall(r"\w+", self.title)


def keeps_behaviour(titles: Sequence[str]) -> bool:
    """Every one says so, and none names a fix or a feature."""
    return bool(titles) and all(map(_says_so, titles))


def _says_so(title: str) -> bool:
    words = re.sub(r"`[^`]*`", "", title.strip().partition("\n")[0])
    if re.search(r"(?i)\b(?:make|ensure)\b.*\b(?:same|identical)\b", words):  # They were not the same before.
        return False
    return bool(_KEEPS.search(words) or _UNCHANGED.search(words)) and not _ALTERS.search(_UNCHANGED.sub("", words))
