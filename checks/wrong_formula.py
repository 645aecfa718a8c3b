r'''A documented formula gives another value than the code.

Readers port, differentiate and size their buffers by the formula. It is turned into plain Python, its symbols are tied
to the parameters, and both run on the same inputs. It covers `.. math::`, `:math:`, `$...$`, `$$...$$` and plain text
such as `y = x / (1 + |x|)`: elementwise formulas, cases, sums and norms, special functions, recurrences, windows and
output sizes. A formula with several fair readings is reported only if all of them fail, and one that cannot be read is
undecided.

Bad:

    import numpy as np

    def bump(x: np.ndarray, width: float = 1.0) -> np.ndarray:
        r"""A bell curve: $y = \exp(-x^2 / \text{width})$."""
        return np.exp(-((x / width) ** 2))

Good:

    import numpy as np

    def bump(x: np.ndarray, width: float = 1.0) -> np.ndarray:
        r"""A bell curve: $y = \exp(-x^2 / \text{width}^2)$."""
        return np.exp(-((x / width) ** 2))
'''

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from reviewbot.analysis.shapes.signs import raw_docstring
from reviewbot.claim import OpenClaim
from reviewbot.experiment import Probe
from reviewbot.finding import Claim, Finding
from reviewbot.protocol.formulas import CheckFormulas, FormulaVerdicts
from reviewbot.protocol.reasons.formulas import Evaluating
from reviewbot.protocol.request import Target, Undecided
from reviewbot.source.docstring import Docstring
from reviewbot.subject import Subject
from reviewbot.text.formulas.equations import equations
from reviewbot.text.formulas.find import Formula, formulas_in, may_have_formulas
from reviewbot.text.formulas.tree import Unreadable

CHECK = "wrong-formula"


def check_file(subject: Subject) -> Iterator[Probe]:
    for definition in subject.definitions():
        doc = definition.doc if may_have_formulas(raw_docstring(subject.file, definition)) else None
        if doc and (formulas := [formula for formula in formulas_in(doc.text) if formula.may_claim]):
            yield _verify(subject.path, doc, replace(subject.target(definition), doc=doc.text), formulas)


def _verify(path: str, doc: Docstring, target: Target, formulas: list[Formula]) -> Probe:
    obstacles = {formula: _obstacle(formula) for formula in formulas}
    answer = FormulaVerdicts({}) if all(obstacles.values()) else (yield from CheckFormulas(target))
    results: list[Claim | Finding] = []
    for formula in formulas:
        obstacle = obstacles[formula]
        verdict = (
            (obstacle or answer) if isinstance(answer, Undecided) else answer.by_offset.get(formula.start, obstacle)
        )
        # Inline notation that does not describe the result, such as "where k = 2n", is no claim.
        if verdict is None or (obstacle and isinstance(verdict, Undecided) and not formula.display):
            continue
        claim = OpenClaim(
            check=CHECK,
            path=path,
            line=doc.line_at(formula.start),
            end_line=doc.line_at(formula.end - 1),
            symbol=target.symbol,
            text=formula.text,
            highlight=formula.written.strip(),
        )
        results += claim.settle(verdict)
    return results


def _obstacle(formula: Formula) -> Undecided | None:
    """Why it cannot be read, whatever its symbols mean. Such a formula needs no worker."""
    try:
        equations(formula.latex)
    except Unreadable as unreadable:
        return Undecided(Evaluating.UNPARSED(detail=unreadable))
    return None
