"""Fills memory that no result may depend on. Reproducers hold copies of these functions, so they use only `NEEDS`."""

# Annotations would have to be imported by the reproducer.
# mypy: ignore-errors

import contextlib
import unittest.mock

torch = None
NEEDS = ("contextlib", "unittest.mock", "torch")
POISONS = (13.0, "-inf")
"""The first wins a maximum and keeps a result finite. The second wins a minimum, and shows when multiplied by zero."""


@contextlib.contextmanager
def poisoned_empty(poison):
    poison = float(poison)

    def filling(make):
        def filled(*args, **kwargs):
            tensor = make(*args, **kwargs)
            if type(tensor) is torch.Tensor:
                tensor.data.fill_(poison if tensor.is_floating_point() else poison > 0)
            return tensor

        return filled

    with contextlib.ExitStack() as stack:
        for owner, name in [(torch, "empty"), (torch, "empty_like"), (torch.Tensor, "new_empty")]:
            stack.enter_context(unittest.mock.patch.object(owner, name, filling(getattr(owner, name))))
        yield
