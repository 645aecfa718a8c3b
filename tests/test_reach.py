"""Where the calls of a definition come from, and what a source that goes wrong costs."""

import socket

import pytest

DECODE = """
    import numpy as np

    def {name}(packet):
        return np.array(packet["levels"]) * packet["gain"] {operator} 1
"""
PACKET = '{"levels": [1.0, 2.0, 4.0], "gain": 3.0}'


def decoder(operator, *names):
    return "".join(DECODE.format(name=name, operator=operator) for name in names)


def claims_of(report):
    return {claim["symbol"].rpartition(".")[2]: claim for claim in report["claims"]}


def test_the_setting_inputs_names_scripts_and_tests(repo):
    names = ("by_script", "by_test", "by_nothing")
    repo.commit(
        {
            "codec.py": decoder("+", *names),
            "tools/drive.py": f"""
                import codec

                if __name__ == "__main__":
                    getattr(codec, "by_" + "script")({PACKET})
            """,
            "tests/test_far.py": f"""
                import importlib

                def test_listed():
                    getattr(importlib.import_module("co" + "dec"), "by_" + "test")({PACKET})

                def test_unlisted():
                    getattr(importlib.import_module("co" + "dec"), "by_" + "nothing")({PACKET})
            """,
            "reviewbot.toml": 'inputs = ["tools/drive.py", "tests/test_far.py::test_listed"]\n',
        }
    )
    repo.write({"codec.py": decoder("-", *names)})

    claims = claims_of(repo.check("--select", "regression"))

    assert [claims[name]["verdict"] for name in names] == ["refuted", "refuted", "undecided"], claims
    assert "tools/drive.py" in claims["by_script"]["reason"]
    assert "tests/test_far.py::test_listed" in claims["by_test"]["reason"]
    assert "the setting inputs" in claims["by_nothing"]["reason"]


def test_tests_that_only_mention_it_or_that_sweep_a_registry_are_not_run(repo):
    codec = "import numpy as np\n\nclass Codec:\n    def decode(self, packet):\n        return packet['gain'] {} 1\n"
    sweep = """
        import pytest
        from codec import Codec

        @pytest.mark.parametrize("name", [f"model{number}" for number in range(150)])
        def test_every_model(name):
            raise OSError("swept").decode()
    """
    mention = "def test_other():\n    # Codec has no part in it.\n    raise OSError('mentioned')\n"
    repo.commit({"codec.py": codec.format("+"), "tests/test_a.py": mention, "tests/test_b.py": sweep})
    repo.write({"codec.py": codec.format("-")})

    reason = claims_of(repo.check("--select", "regression"))["decode"]["reason"]

    assert reason.startswith("no working call was found (the tests in tests/test_b.py did not reach it")
    assert "test_a.py" not in reason


@pytest.fixture
def listener():
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        yield server


def unruly(listener):
    """The first line of a test, and what a user is told of it."""
    return {
        "exits": ("os._exit(3)", "ended its process"),
        "grows": ("hoard = [bytearray(2**25) for _ in itertools.count()]", "MemoryError"),
        "lacks": ("import absent_package", "absent_package"),
        "dials": (f"socket.create_connection({listener.getsockname()})", "the network"),
    }


def project_tests(*tests):
    """Each is a name, a first line, and the function that it then calls."""
    functions = (f"\ndef test_{name}():\n    {line}\n    codec.{callee}({PACKET})\n" for name, line, callee in tests)
    return "import itertools, os, socket, threading\nimport codec\n" + "".join(functions)


@pytest.mark.slow
def test_a_test_that_goes_wrong_costs_only_itself(repo, listener):
    first_lines = {name: line for name, (line, _) in unruly(listener).items()}
    first_lines |= {"hangs": "threading.Event().wait()", "works": "pass"}
    tests = project_tests(*((name, line, "decode") for name, line in first_lines.items()))
    repo.commit({"codec.py": decoder("+", "decode"), "tests/test_codec.py": tests, "reviewbot.toml": "memory = 512\n"})
    repo.write({"codec.py": decoder("-", "decode")})

    report = repo.check("--select", "regression")

    assert [finding["kind"] for finding in report["findings"]] == ["values"], report["claims"]
    assert report["claims"][0]["reason"] == (
        "`decode({'levels': [1.0, 2.0, 4.0], 'gain': 3.0})` gives other values, by up to 2: "
        "[4, 7, 13], now [2, 5, 11], on a call from tests/test_codec.py::test_works"
    )
    with pytest.raises(BlockingIOError):
        listener.accept()


def test_a_decorator_from_a_missing_package_costs_only_its_test(repo):
    tests = f"""
        import unittest
        from absent_package import given
        import codec

        class Decoding(unittest.TestCase):
            @given(gain=3)
            def test_drawn(self, gain):
                codec.decode({{"gain": gain}})

            def test_plain(self):
                codec.decode({PACKET})
    """
    repo.commit({"codec.py": decoder("+", "decode"), "tests/test_codec.py": tests})
    repo.write({"codec.py": decoder("-", "decode")})

    (claim,) = repo.check("--select", "regression")["claims"]

    assert claim["reason"].endswith("on a call from tests/test_codec.py::Decoding::test_plain")


def test_a_method_that_is_spelt_like_a_function_is_not_taken_for_a_call_of_it(repo):
    users = """
        from pkg import codec

        def by_method(text: bytes = b"a"):
            return text.decode()

        def by_module(gain: float = 3.0):
            return codec.decode({})
    """
    repo.commit({"pkg/__init__.py": "", "pkg/codec.py": decoder("+", "decode"), "pkg/users.py": users})
    repo.write({"pkg/codec.py": decoder("-", "decode")})

    (claim,) = repo.check("--select", "regression")["claims"]

    assert "by_module" in claim["reason"]
    assert "by_method" not in claim["reason"]


def test_where_the_only_test_goes_wrong_the_reason_names_it_and_the_cause(repo, listener):
    faults = unruly(listener)
    tests = project_tests(*((name, line, name) for name, (line, _) in faults.items()))
    repo.commit({"codec.py": decoder("+", *faults), "tests/test_codec.py": tests, "reviewbot.toml": "memory = 512\n"})
    repo.write({"codec.py": decoder("-", *faults)})

    report = repo.check("--select", "regression")

    assert report["findings"] == []
    for name, (_, cause) in faults.items():
        claim = claims_of(report)[name]
        assert claim["verdict"] == "undecided"
        assert f"tests/test_codec.py::test_{name} could not run" in claim["reason"] and cause in claim["reason"]


MIXER = '''
    import numpy as np

    def halved(signal: np.ndarray):
        signal /= 2
        return signal + 1

    class Mixer:
        """
        >>> louder = Mixer().boosted(np.array([1.0, 2.0]))
        """

        def boosted(self, signal: np.ndarray):
            signal *= 2
            return signal + 1

        def muted(self, signal: np.ndarray):
            signal *= 0
            return signal + 1
'''


@pytest.mark.parametrize(
    ("names", "symbols"),
    [
        (["Mixer.boosted"], ["Mixer.boosted"]),
        (["halved", "Mixer::muted"], ["halved", "Mixer.muted"]),
        (["Mixer"], ["Mixer.boosted", "Mixer.muted"]),
    ],
    ids=str,
)
def test_only_the_named_definitions_are_reviewed(repo, names, symbols):
    repo.commit({"audio.py": MIXER})

    report = repo.check("--select", "input-mutation", *(f"audio.py::{name}" for name in names))

    assert [finding["symbol"] for finding in report["findings"]] == [f"audio.{symbol}" for symbol in symbols]
    assert [claim["symbol"] for claim in report["claims"]] == [f"audio.{symbol}" for symbol in symbols]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["audio.py::halve"], "did you mean 'halved'"),
        (["absent.py::halved"], "absent.py: no such file"),
        (["notes.md::halved"], "only in a Python file"),
        (["sounds::halved"], "only in a Python file"),
        (["--base", "HEAD", "audio.py::halved"], "cannot be combined"),
    ],
    ids=lambda value: value[-1] if isinstance(value, list) else "",
)
def test_a_definition_that_cannot_be_reviewed_is_an_error(repo, arguments, cause):
    repo.commit({"audio.py": MIXER, "notes.md": "Notes.", "sounds/audio.py": MIXER})

    done = repo.run("check", "--static", *arguments)

    assert (done.returncode, cause in done.stderr) == (2, True), done.stderr
