"""A call that the signature or the docs allow has an accident, or a module no longer imports.

Each changed function starts from a call that works, and one thing is changed, then pairs of things: every bool, choice
and enum member, an optional argument given and left out, each documented shape. An exception that the author did not
choose is reported on the line that failed, unless other sizes or options would have avoided it. So is a name that is
defined nowhere, a choice that gives nothing but NaN, and a result that holds memory from `empty` which was never
written. An empty batch is tried where the function's test file tries one.

The changed modules are imported, and so are untouched ones
that import a name which the change removes, or that run changed code on import. A syntax error is found without running
anything. Of a script that does its work on import, only the import statements are run. A package that the environment
lacks, a download or a GPU is no fault of the change, and leaves the module undecided.

Bad:

    import math

    TURN = 2 * maths.pi

Good:

    import math

    TURN = 2 * math.pi
"""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass

from reviewbot.analysis.callers.demands import tests_naming
from reviewbot.errors import BadSyntax, UnreadableFile
from reviewbot.experiment import Probe
from reviewbot.finding import Claim, Finding, Verdict
from reviewbot.protocol.comparisons import Call, EmptyBatch, NoAccident, Variation, WrittenResult
from reviewbot.protocol.request import ImportFailure, Place, Revision, Undecided, has_run
from reviewbot.protocol.scripts import Ended, Import, Imported, RunScript
from reviewbot.source.layout import outermost_package
from reviewbot.source.project import Project
from reviewbot.subject import Review, Subject
from reviewbot.text.paths import is_test_file

NAME = "broken-call"
_CLAIM = "the module imports"
_TESTS_EMPTY_BATCHES = r"def test\w*_(?:empty|zero)_batch"
_ALLOCATES = re.compile(r"\b(?:torch\.empty(?:_like)?|new_empty)\(")
_MEANS_IT = re.compile(r"(?i)empty|uninitiali|alloc|buffer|cache|workspace|fake|meta|abstract|_init")
# A module that never imported may be for another platform or release, unless it fails in one of these ways.
_WRONG_ANYWHERE = ("NameError", "SyntaxError", "IndentationError", "TabError", "ImportError", "ModuleNotFoundError")


@dataclass(frozen=True)
class _Module:
    project: Project
    path: str
    revision: Revision

    @property
    def name(self) -> str:
        return self.project.module_of(self.path)[1]

    @property
    def is_in_package(self) -> bool:
        return outermost_package(self.project.files, self.path) is not None and not is_test_file(self.path)

    def bad_syntax(self) -> BadSyntax | None:
        try:
            self.project.python(self.path)
        except UnreadableFile as error:
            return error if isinstance(error, BadSyntax) else None
        return None

    def only_imports(self) -> str:
        """For a script that works on import: its import statements, each on its own line."""
        try:
            body = self.project.python(self.path).tree.body
        except UnreadableFile:
            return ""
        works = any(isinstance(s, ast.For | ast.While | ast.With) or _is_bare_call(s) for s in body)
        if not self.name.endswith("__main__") and (self.is_in_package or not works):
            return ""
        text = ""
        for statement in (s for s in body if isinstance(s, ast.Import | ast.ImportFrom)):
            text += "\n" * max(statement.lineno - 1 - text.count("\n"), bool(text)) + ast.unparse(statement)
        return text or "pass"

    def request(self) -> Import:
        place = Place(*self.project.module_of(self.path))
        return Import(self.name, self.path, self.only_imports(), revision=self.revision, place=place)

    def claim(self, verdict: Verdict, reason: str | None) -> Claim:
        return Claim(check=NAME, path=self.path, line=1, symbol=self.name, text=_CLAIM, verdict=verdict, reason=reason)


def check_file(subject: Subject) -> Iterator[Probe]:
    for definition in subject.callables():
        yield subject.law(NAME, definition, "every call that it allows works", NoAccident())
        if tests := tests_naming(subject.project, definition, _TESTS_EMPTY_BATCHES):
            text = f"it takes an empty batch, as {tests[0]} demands of it or of its siblings"
            yield subject.law(NAME, definition, text, EmptyBatch(), Call(Variation.SIZES))
        code = subject.project.python(subject.path).source(definition)
        if _ALLOCATES.search(code) and not _MEANS_IT.search(
            f"{definition.name} {definition.doc and definition.doc.text}"
        ):
            yield subject.law(NAME, definition, "it writes all of its result", WrittenResult())


def check_review(review: Review) -> Iterator[Probe]:
    for path, base_path in review.affected.items():
        head = _Module(review.project, path, "head")
        base = _Module(review.base, base_path, "base") if review.base and base_path else None
        if error := head.bad_syntax():
            if not base.bad_syntax() if base else head.is_in_package:
                yield _compile(head, error)
        elif not is_test_file(path) and head.name != "setup":
            yield _import(head, base, review)


def _compile(head: _Module, error: BadSyntax) -> Probe:
    """The project's Python may know syntax that is newer than any that reviewbot knows."""
    source = f"compile({head.project.file(head.path).text!r}, 'module', 'exec')"
    ended = yield from RunScript(source, isolated=True)
    if isinstance(ended, Ended) and not ended.raised:
        return []
    return [_finding(head, error.line, "syntax", f"this is not valid Python: {error.cause}")]


def _import(head: _Module, base: _Module | None, review: Review) -> Probe:
    answer = yield from head.request()
    if isinstance(answer, Imported):
        return []
    if not (failure := answer.import_failure):
        return [] if answer.ran or review.options["static"] else [head.claim("undecided", str(answer.reason))]
    culprit = _Module(review.project, failure.path, "head")
    if not _is_own_fault(failure, head, review) or not review.project.files.exists(failure.path):
        return [head.claim("undecided", str(failure.reason))]
    if failure.path in review.affected and culprit.bad_syntax():
        return [head.claim("broken", str(failure.reason))]
    before = (yield from base.request()) if base and not base.bad_syntax() else None
    if before is None:
        is_new = head.is_in_package and failure.exception in _WRONG_ANYWHERE and failure.path in review.affected
    else:
        is_new = has_run(before)
    if not is_new:
        return [head.claim("undecided", _unblamed(failure, before))]
    if failure.path == head.path and _is_a_tombstone(head, failure.line):
        return [head.claim("undecided", str(failure.reason))]
    repro = head.only_imports().strip() or f"import {head.name}"
    message = f"importing this raises {failure.exception}: {failure.message}"
    finding = _finding(culprit, failure.line, "import", message, f"{repro}\n")
    return [head.claim("broken", str(failure.reason)), finding]


def _is_own_fault(failure: ImportFailure, head: _Module, review: Review) -> bool:
    """A missing package is one if it is a module that the change removes."""
    folders = (head.project.module_of(head.path)[0], head.path.rpartition("/")[0], "", "src")
    removed = review.base and any(review.base.path_of(folder, failure.needs) for folder in folders)
    return failure.cause == "code" or (failure.cause == "package" and bool(removed))


def _is_a_tombstone(module: _Module, line: int) -> bool:
    """All that is left of it is a message for those who still import it."""
    body = module.project.python(module.path).tree.body
    return any(isinstance(statement, ast.Raise) and statement.lineno == line for statement in body)


def _unblamed(failure: ImportFailure, before: Imported | Undecided | None) -> str:
    if not isinstance(before, Undecided):
        return str(failure.reason)
    return f"{failure.reason}; " + (
        "base fails too" if before.import_failure else f"not replayed on base: {before.reason}"
    )


def _is_bare_call(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Call)


def _finding(module: _Module, line: int, kind: str, message: str, repro: str | None = None) -> Finding:
    return Finding(
        check=NAME,
        kind=kind,
        severity="error",
        path=module.path,
        line=line,
        end_line=line,
        symbol=module.name,
        message=message,
        claim=_CLAIM,
        repro=repro,
        is_new=True,
    )
