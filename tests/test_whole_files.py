"""In code that has been in use, a call that reviewbot guessed is blamed only where the types vouch for it."""

LAYERS = """
import torch
from torch import nn


class Gate(nn.Module):
    def __init__(self, width: int, closed: bool = False):
        super().__init__()
        self.closed = closed

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return x.sigmoid(dim=1) if self.closed else x  # loud


class Wired(nn.Module):
    def __init__(self, degrees, shuffled: bool = False):
        super().__init__()
        self.order = torch.randint(degrees.min().item(), 9, [2]) if shuffled else degrees

    def forward(self, x):
        return x + 1


class Normed(nn.Module):
    def __init__(self, grouped: bool = False):
        super().__init__()
        self.norm = nn.GroupNorm(1, 2) if grouped else None

    def set_style(self, x: torch.Tensor) -> None:
        if self.norm is not None:
            self.norm.set_style(x)


class Stencil(nn.Module):
    def __init__(self, width: int):
        super().__init__()
        self.conv = getattr(nn, f"Conv{width}d")(1, 1, 1)


def stretched(x: torch.Tensor, factor: float | None = 2.0) -> torch.Tensor:
    return x * factor


class Generated(nn.Module):
    def __init__(self, orders):
        super().__init__()
        self.source = f"x * {orders!r}"

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return eval(self.source)
"""


def test_only_the_typed_call_is_loud(repo):
    repo.commit({"layers.py": LAYERS})
    lines = (repo.root / "layers.py").read_text().splitlines()

    report = repo.check("layers.py", "--select", "broken-call")

    loud = [lines[finding["line"] - 1] for finding in report["findings"] if finding["severity"] != "note"]
    assert [line.endswith("# loud") for line in loud] == [True]


def test_a_helper_that_fails_under_autocast_gives_a_note(repo):
    source = """
        import torch

        def squared(matrix: torch.Tensor) -> torch.Tensor:
            '''`matrix` has shape ``(N, N)``. Other code of this file uses autocast.'''
            return matrix.clone().lerp_(matrix @ matrix, 0.5)
        """
    repo.commit({"steps.py": source})

    findings = repo.check("steps.py", "--select", "wrong-dtype")["findings"]

    assert [finding["severity"] for finding in findings] == ["note"]


def test_a_law_is_loud_on_one_guessed_array_and_a_note_on_several(repo):
    source = """
        import torch

        def flat(x: torch.Tensor) -> torch.Tensor:
            return x.view(-1)

        def paired(x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
            return x.view(-1).sum() + y.sum()
        """
    repo.commit({"views.py": source})

    findings = repo.check("views.py", "--select", "stride-dependence")["findings"]

    assert {each["symbol"]: each["severity"] for each in findings} == {"views.flat": "warning", "views.paired": "note"}
