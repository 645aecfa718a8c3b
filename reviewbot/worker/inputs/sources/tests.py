"""Records the calls that a few of the project's tests make, under the project's own pytest."""

from __future__ import annotations

import contextlib
import importlib
import importlib.util
import inspect
import itertools
import os
import random
import re
import sys
import tempfile
import time
import unittest
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from importlib.machinery import SourceFileLoader
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from reviewbot.protocol.reasons.calling import Calling
from reviewbot.text.paths import is_test_file
from reviewbot.worker.inputs.namespace import Namespace
from reviewbot.worker.inputs.recording.apart import STEP_SECONDS, attempt, cause_of, in_fork, recorded_apart
from reviewbot.worker.inputs.recording.instrument import instrumented
from reviewbot.worker.inputs.recording.record import Record
from reviewbot.worker.inputs.recording.recorder import Enough, Recorder
from reviewbot.worker.inputs.recording.seen import INSTRUMENTED
from reviewbot.worker.inputs.recording.stand_ins import for_a_kernel, replace_slow_tools, spare_hypothesis_its_reading
from reviewbot.worker.libraries import seed_everything
from reviewbot.worker.process.guard import guarded

T = TypeVar("T")
_MOST_TESTS = 24
_TIMES_FOR_A_FILE = 3
_MOST_MISSES = 8
_MANY_NAMES = 100
_ENOUGH_TESTS = 10
_RUNNING_SECONDS = 12
_FILE_SECONDS = 60
_EXPECTS_AN_EXCEPTION = re.compile(r"(?i)raises\w*\(")
_PYTEST_OPTIONS = ("-q", "-s", "--assert=plain", "--tb=no", "-o", "addopts=", "-p", "no:cacheprovider", "-W", "ignore")


class _Test(NamedTuple):
    name: str
    function: Any
    """Shared by all the parameters of one test."""
    run: Callable[[], object]
    owner: type | None = None


def record(namespace: Namespace, path: str) -> Record:
    """`path` is a test file, or a pytest id."""
    return recorded_apart(namespace, ("tests", path), _TestFile(namespace, path).record, _FILE_SECONDS)


def names_it(namespace: Namespace, path: str) -> bool:
    """Whether a test file names the definition, or its class."""
    name = namespace.target.qualname.partition(".")[0].encode()
    return bool(re.search(rb"\b%s\b" % re.escape(name), Path(namespace.session.settings.tree, path).read_bytes()))


def run_pytest(tree: str, entries: Sequence[str], plugin: object) -> None:
    bounds = [f"--{option}={tree}" for option in ("rootdir", "confcutdir")]
    importlib.import_module("pytest").main([*_PYTEST_OPTIONS, *bounds, *entries], plugins=[plugin])


def record_given(namespace: Namespace) -> Record:
    """From what the setting `inputs` lists."""
    whole = Record()
    for entry in namespace.target.leads.given:
        whole.extend(record(namespace, entry))
    return whole


class _TestFile:
    """Lives in a fork. It is also a pytest plug-in."""

    def __init__(self, namespace: Namespace, entry: str) -> None:
        self._namespace = namespace
        self._entry = entry
        self._tree = namespace.session.settings.tree
        self._file = os.path.join(self._tree, entry.partition("::")[0])
        self._recorder = Recorder(namespace)
        self._record = Record()

    def record(self) -> Record:
        self._recorder.install()
        self._instrument_imports()
        replace_slow_tools(self._recorder)
        os.chdir(_writable_view(self._tree))
        sys.path.append(self._tree)
        try:
            with guarded(only_network=True):
                if not is_test_file(self._entry.partition("::")[0]) and "::" not in self._entry:
                    self._run([_Test(self._entry, None, partial(self._import, "__main__"))])
                elif importlib.util.find_spec("pytest"):
                    run_pytest(self._tree, [os.path.join(self._tree, self._entry)], self)
                else:
                    self._run(self._chosen(list(self._without_pytest())))
        except BaseException as error:
            self._fail(cause_of(error))
        if not (self._record.calls or self._record.obstacles):
            self._record.obstacles.append(Calling.NOT_REACHED(caller=f"the tests in {self._entry}"))
        return self._record

    def _fail(self, cause: object, test: str = "") -> None:
        self._record.obstacles.append(Calling.TEST_FAILED(test=test or self._entry, cause=cause))

    def _instrument_imports(self) -> None:
        plain, own = SourceFileLoader.get_code, self._namespace.target.module.partition(".")[0]

        def get_code(loader: SourceFileLoader, name: str) -> Any:
            path = os.path.relpath(loader.path, self._tree).replace(os.sep, "/")
            is_helper = is_test_file(path) and not path.startswith("..")
            if not (is_helper or loader.path == self._file):
                return plain(loader, name)
            INSTRUMENTED.add(name)
            source = loader.get_data(loader.path)
            return instrumented(source, loader.path, name, mocks=lambda module: module.partition(".")[0] != own)

        SourceFileLoader.get_code = get_code  # type: ignore[method-assign, assignment]

    def _import(self, name: str) -> Any:
        sys.path.insert(0, os.path.dirname(self._file))
        spec = importlib.util.spec_from_file_location(name, self._file)
        assert spec and spec.loader
        module = sys.modules[name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        return module

    def _without_pytest(self) -> Iterator[_Test]:
        for name, member in vars(self._import(os.path.basename(self._file)[:-3])).items():
            if inspect.isclass(member) and issubclass(member, unittest.TestCase):
                for method in unittest.defaultTestLoader.getTestCaseNames(member):
                    run = unittest.TestSuite([member(method)]).debug
                    yield _Test(f"{self._entry}::{name}::{method}", getattr(member, method), run, member)
            elif name.startswith("test") and inspect.isfunction(member):
                yield _Test(f"{self._entry}::{name}", member, member)

    def pytest_exception_interact(self, call: Any, report: Any) -> None:
        if report.when == "collect":
            self._fail(cause_of(call.excinfo.value.__cause__ or call.excinfo.value))

    def pytest_collectreport(self) -> None:
        spare_hypothesis_its_reading()

    def pytest_internalerror(self, excinfo: Any) -> None:
        self._fail(cause_of(excinfo.value))

    def pytest_runtest_makereport(self, item: Any, call: Any) -> None:
        if call.excinfo and not isinstance(call.excinfo.value, Enough | AssertionError):
            self._recorder.record.obstacles.append(
                Calling.TEST_FAILED(test=item.nodeid, cause=cause_of(call.excinfo.value))
            )

    def pytest_runtestloop(self, session: Any) -> bool:
        for item in session.items if self._namespace.bench.reach.kernels else ():
            parameters = getattr(getattr(item, "callspec", None), "params", {})
            parameters.update({name: for_a_kernel(value) for name, value in parameters.items()})
        tests = [
            _Test(
                item.nodeid,
                item.function,
                partial(item.config.hook.pytest_runtest_protocol, item=item, nextitem=None),
                item.cls,
            )
            for item in session.items
            if hasattr(item, "function") and not item.get_closest_marker("skip")
        ]
        self._run(self._chosen(tests))
        return True

    def _chosen(self, tests: Sequence[_Test]) -> list[_Test]:
        """Those that name the definition or its nearest caller, one parameter of each before a second of any."""
        by_function = defaultdict(list)
        for test in tests:
            by_function[test.owner, test.function].append(test)
        patterns = [re.compile(rf"\b{re.escape(word)}\b") for word in self._namespace.target.leads.words]

        def distance(group: list[_Test]) -> int:
            texts = [f"{_source(group[0].function)} {group[0].name}", _surroundings(group[0])]
            near = (
                2 * rank + far for far, text in enumerate(texts) for rank, p in enumerate(patterns) if p.search(text)
            )
            return min(near, default=2 * len(patterns))

        ranked = sorted(((distance(group), group) for group in by_function.values()), key=lambda pair: pair[0])
        own = 0 if "." in self._namespace.target.qualname else 2  # Every model has a method of that name.
        ranked = [(rank, kept) for rank, group in ranked if (kept := group if rank < own else self._of_a_sweep(group))]
        groups = [group for rank, group in ranked if rank < 2 * len(patterns)] or [group for _, group in ranked]
        most = _MOST_TESTS * (_TIMES_FOR_A_FILE if self._namespace.watches else 1)
        if self._namespace.watches:  # Each of its names gets a test before any gets a second.
            by_name = itertools.groupby(ranked[: len(groups)], key=lambda pair: pair[0] // 2)
            groups = [group for _, group in _in_turns(list(named) for _, named in by_name)]
        for group in groups:
            random.Random(0).shuffle(group)
        return list(itertools.islice(_in_turns(groups[: most // 2]), most))

    def _of_a_sweep(self, group: list[_Test]) -> list[_Test]:
        """A test of every model in a registry builds real ones, and hardly any of them has the definition."""
        ids = [test.name.partition("[")[2] for test in group]
        words = Counter(word for each in ids for word in set(re.findall(r"[^-\]]+", each)))
        is_sweep = sum(count == 1 and word[0].isalpha() for word, count in words.items()) > _MANY_NAMES
        return [] if is_sweep and not self._namespace.watches else group

    def _run(self, tests: Sequence[_Test]) -> None:
        hits, spent, last_start = 0, 0.0, time.monotonic() + _FILE_SECONDS / 2
        enough = max(_ENOUGH_TESTS // self._namespace.target.leads.haste, 3)
        for count, test in enumerate(tests):
            started = time.monotonic()
            is_late = spent > _RUNNING_SECONDS or started > last_start
            is_done = hits >= enough and not self._namespace.watches
            if is_done or count - hits >= _MOST_MISSES + 2 * hits or is_late:
                break
            record = in_fork(self._namespace, test.name, partial(self._record_one, test), 4 * STEP_SECONDS)
            spent += min(time.monotonic() - started, STEP_SECONDS)  # One that hangs leaves the others their time.
            hits += bool(record.watched) or any(call.reaches for call in record.calls)
            self._record.extend(record)

    def _record_one(self, test: _Test) -> Record:
        record = self._recorder.start(test.name.partition("[")[0])
        seed_everything(0)
        with contextlib.suppress(Enough):
            attempt(test.run, self._recorder)
        if _EXPECTS_AN_EXCEPTION.search(_source(test.function)):
            record.calls = [replace(call, may_be_refused=True) for call in record.calls]
        record.uses &= record.uses if any(call.reaches for call in record.calls) else set()
        return record


def _in_turns(groups: Iterable[Sequence[T]]) -> Iterator[T]:
    return (item for turn in itertools.zip_longest(*groups) for item in turn if item)


def _writable_view(tree: str) -> str:
    """Tests read files by paths from the top of the tree, and make folders there, but the tree is read-only."""
    folder = tempfile.mkdtemp()
    for name in os.listdir(tree):
        os.symlink(os.path.join(tree, name), os.path.join(folder, name))
    return folder


def _surroundings(test: _Test) -> str:
    """The source of its class, and of the helpers in its file that it names."""
    function = inspect.unwrap(test.function)
    named = map(getattr(function, "__globals__", {}).get, getattr(getattr(function, "__code__", None), "co_names", ()))
    helpers = (each for each in named if callable(each) and getattr(each, "__module__", "") == function.__module__)
    return " ".join(map(_source, [test.owner, *helpers]))


def _source(definition: Any) -> str:
    with contextlib.suppress(OSError, TypeError):
        if inspect.isclass(definition):  # Finding its source would parse the whole file.
            return " ".join([definition.__name__, *map(_source, filter(inspect.isfunction, vars(definition).values()))])
        return inspect.getsource(definition)
    return ""
