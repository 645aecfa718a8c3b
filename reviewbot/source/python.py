"""The definitions and imports of a Python file."""

from __future__ import annotations

import ast
import re
import warnings
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from reviewbot.errors import BadSyntax, UnreadableFile
from reviewbot.source.attached import attached_docs, decorator_doc, lent_docs
from reviewbot.source.concrete import Comment, comments_of
from reviewbot.source.docstring import Docstring, DocstringReader
from reviewbot.source.file import SourceFile
from reviewbot.text.syntax import Defining, dotted, every_parameter, imported_name
from reviewbot.text.syntax import Function as Function

CONSTRUCTORS = ("__init__", "__post_init__", "__attrs_post_init__", "__new__", "__init_subclass__")
_WORD = re.compile(r"[^\W\d]\w*")


@dataclass(frozen=True, eq=False)
class Definition:
    """A function, method or class that can be reached by name, or a statement that attaches a docstring."""

    kind: Literal["function", "method", "class", "attached"]
    qualname: str
    node: ast.stmt = field(repr=False)
    line: int
    """The first line, that of a decorator if it has one."""
    end_line: int
    parent: Definition | None = field(repr=False)
    doc_node: ast.expr | None = field(repr=False)
    reader: DocstringReader = field(repr=False)
    documents: str | None = None
    """For a docstring attached to an object of another module: that object's dotted name."""
    lends_doc_to: str | None = None
    """For a private function: the public name that is given its docstring, by `public.__doc__ = _private.__doc__`."""

    @property
    def name(self) -> str:
        return self.qualname.rpartition(".")[2]

    @property
    def function(self) -> Function:
        """The node of a function or method."""
        assert isinstance(self.node, Function)
        return self.node

    @property
    def public_name(self) -> str:
        return self.lends_doc_to or self.name

    @cached_property
    def doc(self) -> Docstring | None:
        return self.reader.read(self.doc_node) if self.doc_node else None

    @property
    def decorators(self) -> list[str]:
        nodes = getattr(self.node, "decorator_list", [])
        return [dotted(node.func if isinstance(node, ast.Call) else node) for node in nodes]

    @property
    def is_entry_point(self) -> bool:
        """It runs a whole program, from its command line."""
        return self.qualname in ("main", "_main")

    @property
    def is_overload(self) -> bool:
        return any(name.endswith("overload") for name in self.decorators)

    @property
    def parameters(self) -> list[str]:
        """A function's parameter names; for a class, those of `__init__`."""
        members = self.node.body if isinstance(self.node, ast.ClassDef) else [self.node]
        for node in members:
            if isinstance(node, Function) and (node is self.node or node.name == "__init__"):
                return [argument.arg for argument in every_parameter(node)]
        return []


class PythonModule:
    """One parsed file. Its tree comes from `ast`, which is ten times quicker than libcst with positions."""

    def __init__(self, file: SourceFile, name: str, knowledge: Mapping[str, Any]) -> None:
        self.file = file
        self.name = name
        self.package = name if "__init__." in file.path.rpartition("/")[2] else name.rpartition(".")[0]
        self.tree = parse(file.text)
        self._knowledge = knowledge
        self._comments: dict[ast.stmt, list[Comment]] = {}

    @cached_property
    def definitions(self) -> list[Definition]:
        """In source order, a class before its members. Functions inside functions are left out."""
        return list(self._definitions_in(self.tree.body, None, DocstringReader(self.file.lines, self.constants)))

    @cached_property
    def constants(self) -> dict[str, ast.expr]:
        """The last value assigned to each top-level name."""
        values = {}
        for statement in flattened(self.tree.body):
            match statement:
                case ast.Assign(targets=[ast.Name(id=name), *_], value=value):
                    values[name] = value
                case ast.AnnAssign(target=ast.Name(id=name), value=ast.expr() as value):
                    values[name] = value
        return values

    @cached_property
    def imports(self) -> dict[str, str]:
        """The absolute dotted name behind each top-level imported name. `*pkg.mod` stands for a star import."""
        return dict(pair for statement in flattened(self.tree.body) for pair in self.imported_by(statement))

    def imported_by(self, statement: ast.stmt) -> Iterator[tuple[str, str]]:
        """One statement's entries of `imports`."""
        if isinstance(statement, ast.Import):
            for alias in statement.names:
                yield imported_name(alias), alias.name if alias.asname else imported_name(alias)
        elif isinstance(statement, ast.ImportFrom):
            parts = self.package.split(".")
            above = parts[: max(len(parts) + 1 - statement.level, 0)] if statement.level else []
            origin = ".".join(filter(None, [*above, statement.module]))
            for alias in statement.names:
                yield (f"*{origin}", origin) if alias.name == "*" else (imported_name(alias), f"{origin}.{alias.name}")

    def absolute(self, name: str) -> str:
        """The full dotted form of a name as this module spells it."""
        head, dot, rest = name.partition(".")
        return self.imports.get(head, f"{self.name}.{head}") + dot + rest

    def is_kernel(self, definition: Definition) -> bool:
        """Only Triton can call it."""
        return any(re.fullmatch(r"triton\.(?:\w+\.)*jit", self.absolute(name)) for name in definition.decorators)

    def find(self, qualname: str) -> Definition | None:
        """The last `def` or `class` of that name."""
        return next((d for d in reversed(self.named(qualname)) if d.kind != "attached"), None)

    def named(self, qualname: str) -> Sequence[Definition]:
        """All the definitions of that name, in order."""
        return self._by_name.get(qualname, ())

    def members(self, parent: Definition | None) -> Sequence[Definition]:
        """Those of a class, or for None the top-level definitions."""
        return self._by_parent.get((parent.qualname, parent.line) if parent else None, ())

    def enclosing(self, line: int) -> list[Definition]:
        """The definitions around a line, outermost first."""
        index = bisect_right(self._by_line, line, key=lambda definition: definition.line)
        around: list[Definition] = []
        nearest = self._by_line[index - 1] if index else None
        while nearest:
            around = [nearest, *around] if line <= nearest.end_line else around
            nearest = nearest.parent
        return around

    @cached_property
    def _by_name(self) -> dict[str, list[Definition]]:
        found = defaultdict(list)
        for definition in self.definitions:
            found[definition.qualname].append(definition)
        return found

    @cached_property
    def _by_parent(self) -> dict[tuple[str, int] | None, list[Definition]]:
        found = defaultdict(list)
        for definition in self.definitions:
            parent = definition.parent
            found[(parent.qualname, parent.line) if parent else None].append(definition)
        return found

    @cached_property
    def _by_line(self) -> list[Definition]:
        return sorted(self.definitions, key=lambda definition: definition.line)

    def source(self, definition: Definition) -> str:
        return self.file.excerpt(definition.line, definition.end_line)

    def comments(self, node: ast.stmt) -> list[Comment]:
        """Those of a definition or another statement, read once. Raises `UnreadableFile`."""
        if node not in self._comments:
            self._comments[node] = comments_of(node, _first_line(node), self.file.lines)
        return self._comments[node]

    def comment_column(self, line: int) -> int | None:
        """Where the comment on a line starts, if it has one. Raises `UnreadableFile`."""
        around = [definition.node for definition in self.enclosing(line)]
        body = self.tree.body
        above = body[: bisect_right(body, line, key=_first_line)][-1:]
        if node := next((s for s in [*around[-1:], *above] if line <= (s.end_lineno or 0)), None):
            return next((comment.column for comment in self.comments(node) if comment.line == line), None)
        return 0 if self.file.lines[line - 1].strip() else None  # Between statements there is nothing else.

    def words(self, definition: Definition) -> set[str]:
        """Every name in the definition's source, docstring included."""
        return set(_WORD.findall(self.source(definition)))

    def _definitions_in(
        self, body: list[ast.stmt], parent: Definition | None, reader: DocstringReader
    ) -> Iterator[Definition]:
        prefix = f"{parent.qualname}." if parent else ""
        borrowers = {} if parent else dict(lent_docs(flattened(body)))
        for node in flattened(body):
            end = node.end_lineno or node.lineno
            if isinstance(node, Defining):
                kind: Any = "class" if isinstance(node, ast.ClassDef) else "method" if parent else "function"
                text = _doc_node(node) or decorator_doc(node.decorator_list, self._knowledge)
                name, borrower = prefix + node.name, borrowers.get(node.name)
                definition = Definition(kind, name, node, _first_line(node), end, parent, text, reader, None, borrower)
                yield definition
                if isinstance(node, ast.ClassDef):
                    yield from self._definitions_in(node.body, definition, reader)
                continue
            for name, text in attached_docs(node, self._knowledge):
                foreign = (
                    None if parent or (isinstance(node, ast.Assign) and name in self.constants) else self._foreign(name)
                )
                yield Definition(
                    "attached", foreign or prefix + name, node, node.lineno, end, parent, text, reader, foreign
                )

    def _foreign(self, name: str) -> str | None:
        if name[0] in "/.":
            full = name[1:] if name[0] == "/" else self.package + name
        elif name.partition(".")[0] in self.imports:
            full = self.absolute(name)
        else:
            return None
        for private, public in self._knowledge["public-names"].items():
            if full.startswith(private + "."):
                return str(public + full.removeprefix(private))
        return full


def parse(text: str) -> ast.Module:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            try:
                return ast.parse(text)
            except SyntaxError as error:
                if "too many" in error.msg:  # libcst would overflow its native stack on such nesting.
                    raise
                from reviewbot.source.newer_syntax import lowered

                return ast.parse(lowered(text))
    except SyntaxError as error:
        raise BadSyntax(error.lineno or 1, error.msg) from None
    except (RecursionError, MemoryError):
        raise UnreadableFile("nested too deeply to parse") from None


def flattened(body: Iterable[ast.stmt]) -> Iterator[ast.stmt]:
    """The statements of one scope, those under `if`, `try` and `with` included."""
    for statement in body:
        if isinstance(statement, ast.If):
            yield from flattened(statement.body + statement.orelse)
        elif isinstance(statement, ast.With):
            yield from flattened(statement.body)
        elif isinstance(statement, ast.Try):
            handlers = [inner for handler in statement.handlers for inner in handler.body]
            yield from flattened(handlers + statement.body + statement.orelse + statement.finalbody)
        else:
            yield statement


def _first_line(node: ast.stmt) -> int:
    return min(part.lineno for part in [node, *getattr(node, "decorator_list", [])])


def _doc_node(node: Defining) -> ast.expr | None:
    for statement in node.body if isinstance(node, ast.ClassDef) else []:
        match statement:
            case ast.Assign(targets=[ast.Name(id="__doc__")], value=text):
                return text
    match node.body[0]:
        case ast.Expr(value=ast.Constant(value=str()) as text):
            return text
    return None
