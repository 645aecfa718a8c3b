import pytest

CLAIMS = ("--select", "broken-claim,false-equivalence")
OPS = '''
    import torch


    def same(x: torch.Tensor, dim: int = 0):
        """Equivalent to ``x.flip(dim).flip(dim)``."""
        return x.clone()


    def lookup(x: torch.Tensor, index: torch.Tensor):
        """Equivalent to ``x[index]``."""
        return torch.index_select(x, 0, index)


    def only_on_cpu(x: torch.Tensor):
        """Equivalent to ``x * 2``."""
        return x * (3 if x.is_cuda else 2)


    class Affine(torch.nn.Linear):
        def forward(self, x: torch.Tensor):
            """Equivalent to ``x @ self.weight.T + self.bias``."""
            return super().forward(x)
'''


def test_missing_device_is_status_2_even_with_nothing_to_run(repo, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    repo.commit()

    done = repo.run("check", "--device", "cuda")

    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "--device cuda does not work" in done.stderr


@pytest.mark.gpu
@pytest.mark.parametrize(("device", "devices"), [("auto", ["cpu", "cuda"]), ("cuda", ["cuda"])])
def test_each_claim_runs_on_each_device(repo, device, devices):
    repo.write({"ops.py": OPS})

    report = repo.check(*CLAIMS, "--device", device, "ops.py")

    assert [(claim["verdict"], claim["devices"], claim["failed_on"]) for claim in report["claims"]] == [
        ("held", devices, []),
        ("held", devices, []),
        ("refuted", devices, ["cuda"]),
        ("held", devices, []),
    ]
    (finding,) = report["findings"]
    assert finding["device"] == "cuda"
    assert "AssertionError" in repo.reproduce(finding).stderr
    assert report["environment"]["hardware"]["cuda"]
