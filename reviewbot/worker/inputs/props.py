"""What a call may need besides arrays: a model, an optimizer, a file. Reproducers get copies of these functions."""

# Annotations would have to be imported by the reproducer.
# mypy: ignore-errors

import base64
import pathlib
import tempfile
import zlib

torch = None
NEEDS = ("base64", "pathlib", "tempfile", "torch", "zlib")


def small_model():
    model = torch.nn.Sequential(torch.nn.Linear(4, 6), torch.nn.LayerNorm(6), torch.nn.Linear(6, 3))
    for weight in model.parameters():
        weight.data = torch.arange(1.0, weight.numel() + 1).sin().reshape(weight.shape)
    return model


def small_weights():
    shapes = [(4, 6), (6,), (2, 3, 3, 3)]
    return [torch.nn.Parameter(torch.arange(1.0, torch.Size(s).numel() + 1).sin().reshape(s)) for s in shapes]


def after_three_steps(optimizer):
    weights = [weight for group in optimizer.param_groups for weight in group["params"]]
    for step in (1, 2, 3):
        for weight in weights:
            weight.grad = torch.arange(1.0, weight.numel() + 1).mul(step).cos().reshape(weight.shape).to(weight)
        optimizer.step()
    return [weight.detach() for weight in weights]


def file_named(name, packed=None):
    path = pathlib.Path(tempfile.mkdtemp(), name)
    if packed is not None:
        path.write_bytes(zlib.decompress(base64.b64decode(packed)))
    return path
