"""Where one file uses a name: in which definitions and top-level steps, and whether on import."""

from __future__ import annotations

import ast
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Set
from dataclasses import dataclass
from functools import cached_property

from reviewbot.analysis.callers.steps import ImportStep, running, steps_of
from reviewbot.source.project import Project
from reviewbot.source.python import Definition, PythonModule
from reviewbot.text.syntax import Defining, last_name

WORD = re.compile(r"\w+")


@dataclass(frozen=True)
class Reads:
    """The names in some code, told apart from fields that are spelt alike."""

    bare: frozenset[str]
    qualified: Mapping[str, Set[str]]
    """For each attribute, the names from which a chain of attributes leads to it. One may be a module."""
    attributes: frozenset[str]

    @classmethod
    def of(cls, nodes: Iterable[ast.AST]) -> Reads:
        bare, attributes = set(), set()
        qualified: dict[str, set[str]] = defaultdict(set)
        for node in nodes:
            if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Store):
                bare.add(node.id)
            elif isinstance(node, ast.alias):
                bare.add(node.name)
            elif isinstance(node, ast.Attribute):
                attributes.add(node.attr)
                start = node.value
                while isinstance(start, ast.Attribute):
                    start = start.value
                qualified[node.attr].update([start.id] if isinstance(start, ast.Name) else [])
        return cls(frozenset(bare), qualified, frozenset(attributes))


class User:
    """A definition without its members."""

    def __init__(self, module: PythonModule, definition: Definition) -> None:
        self.definition = definition
        node = definition.node
        self._bases = node.bases if isinstance(node, ast.ClassDef) else []
        self._parts: list[ast.AST] = [] if definition.kind == "attached" else [node]
        spans = [(definition.line, definition.end_line)]
        if isinstance(node, ast.ClassDef):
            body = [statement for statement in node.body if not isinstance(statement, Defining)]
            arguments = [base for base in node.bases if not last_name(base)]
            self._parts = [*node.decorator_list, *arguments, *node.keywords, *body]
            spans = [own_lines(definition, module), *((part.lineno, part.end_lineno or part.lineno) for part in body)]
        self.source = "\n".join(module.file.excerpt(*span) for span in spans)

    @cached_property
    def code(self) -> Reads:
        return Reads.of(node for part in self._parts for node in ast.walk(part))

    @cached_property
    def on_import(self) -> Reads:
        return Reads.of(running(self._parts))

    @cached_property
    def bases(self) -> Reads:
        return Reads.of(base.value if isinstance(base, ast.Subscript) else base for base in self._bases)

    @cached_property
    def prose(self) -> frozenset[str]:
        definition = self.definition
        text = self.source if definition.kind == "attached" else definition.doc.text if definition.doc else ""
        opening = re.findall(r"(?m):\n((?:\s*#.*\n)+)", self.source)[:1]  # Such a comment may hold a claim too.
        return frozenset(WORD.findall(" ".join([text, *opening])))


class Uses:
    """For `Project.model`."""

    def __init__(self, project: Project, path: str) -> None:
        self.module = module = project.python(path)
        # An import may also stand inside a function.
        self.imported = Counter(WORD.findall(" ".join(re.findall(r"\bimport (?:\([^()]*\)|.*)", module.file.text))))
        self.has_star = any(name.startswith("*") for name in module.imports)
        self.users: dict[str, list[User]] = defaultdict(list)
        """By the words in their source, which spares most definitions a walk of their tree."""
        for definition in module.definitions:
            user = User(module, definition)
            for word in set(WORD.findall(user.source)):
                self.users[word].append(user)
        self.steps: dict[str, list[tuple[ImportStep, Reads]]] = defaultdict(list)
        self._inner: dict[ImportStep | None, list[ImportStep]] = defaultdict(list)
        documenting = {definition.node for definition in module.definitions if definition.kind == "attached"}
        for step in steps_of(project, path):
            if step.parts[0] in documenting:
                continue
            self._inner[step.under].append(step)
            reads = _reads_of(step)
            for word in reads.bare | reads.attributes:
                self.steps[word].append((step, reads))
        self.spellings: dict[str, list[str]] = defaultdict(list)
        """What the file calls each name that it imports."""
        for word, origin in module.imports.items():
            self.spellings[origin.rpartition(".")[2]].append(word)

    def has_alternatives(self, word: str) -> bool:
        """Whether it is imported more than once, as under `try`. `import a.b` beside `import a` does not count."""
        return self.imported[word] > 1 and "." in self.module.imports.get(word, "")

    def may_be_module_of(self, word: str, package: str) -> bool:
        """Whether the file imports the word, and not from elsewhere."""
        origin = self.module.imports.get(word, package)
        return word in self.imported and origin.partition(".")[0] == package

    def governed_by(self, step: ImportStep) -> Iterator[ImportStep]:
        """The step, and those that stand under it."""
        waiting = [step]
        while waiting:
            yield (step := waiting.pop())
            waiting += self._inner.get(step, ())


def imported_words(project: Project, path: str) -> frozenset[str]:
    """Those of its import statements, read without parsing the file."""
    statements = re.findall(r"(?m)^[ \t]*(?:from \S+ )?import (?:\([^()]*\)|.*)", project.text(path))
    return frozenset(WORD.findall(" ".join(statements)))


def _reads_of(step: ImportStep) -> Reads:
    defined = [node for node in step.nodes if isinstance(node, Defining)]
    # A decorator is handed what it decorates, and may keep it.
    handed = [ast.Name(node.name, ast.Load()) for node in defined if node.decorator_list]
    own = [] if isinstance(step.parts[0], Defining) else step.nodes
    return Reads.of([*handed, *(node for node in own if not isinstance(node, ast.alias))])


def own_lines(definition: Definition, module: PythonModule) -> tuple[int, int]:
    """Its lines, up to its first member: a changed method touches its class, but not the other methods."""
    members = module.members(definition)
    return definition.line, max(members[0].line - 1 if members else definition.end_line, definition.line)
