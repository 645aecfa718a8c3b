'''Two sides that a docstring calls equivalent give different results.

Readers swap one side for the other on the docstring's word. Both sides run on the same inputs, which vary in rank,
size, layout, dtype and arguments, and a difference is shrunk to a small reproducer. It covers "equivalent to" and
"same as", aliases, in-place and out-of-place versions, "should be replaced with", and a method whose documentation is
"See <function>". A condition such as "with ``dim=0``" limits the inputs. Negations and hedges are no claims.

Bad:

    import torch

    def spread(x: torch.Tensor) -> torch.Tensor:
        """Equivalent to ``x.std()``."""
        return (x - x.mean()).square().mean().sqrt()

Good:

    import torch

    def spread(x: torch.Tensor) -> torch.Tensor:
        """Equivalent to ``x.std(correction=0)``."""
        return (x - x.mean()).square().mean().sqrt()
'''

from __future__ import annotations

from collections.abc import Iterator

from reviewbot.claims.verify import Located, claims_in
from reviewbot.experiment import Probe
from reviewbot.subject import Subject


def check_file(subject: Subject) -> Iterator[Probe]:
    return map(_compare, claims_in(subject))


def _compare(claim: Located) -> Probe:
    if slip := claim.slip():
        return [claim.broken_by(slip[1])]
    outcome = yield claim.experiment()
    if outcome.data.get("verdict") == "broken" or "fault" not in outcome.data:
        return [claim.record(outcome)]
    return [claim.record(outcome), claim.finding("false-equivalence", outcome.data["fault"])]
