"""The forms of a C# project and the C exports behind them. A file is parsed only once one of its names is asked for."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache, cached_property, partial

from reviewbot.analysis.overloads.csharp_calls import forward_of
from reviewbot.analysis.overloads.model import RECEIVER, Forward, OpForm, Role
from reviewbot.errors import UnreadableFile
from reviewbot.source.c_family import code_only
from reviewbot.source.csharp import Method, csharp
from reviewbot.source.exports import exports_in
from reviewbot.source.project import Project
from reviewbot.subject import Subject
from reviewbot.text.paths import is_test_file
from reviewbot.text.signatures import Parameter

_DECLARED = re.compile(rb"(?:public|internal|private|protected|static|extern) [^\n={;]{0,300}(?:(?<=\()\s+[\w.]+)?")
_NAME = re.compile(rb" @?(\w+) ?(?:<[^<>()]{0,80}>)?\(\s*(?:\w+\.)*(\w*)|(?:class|enum|interface|struct) (\w+)")
_ENTRY_POINT = re.compile(r'EntryPoint\s*=\s*"(\w+)"')
_EXTERN = re.compile(rb"DllImport|LibraryImport|extern \"C\"")
_NATIVE = re.compile(r"[A-Z]\w*?[A-Z]\w*?_\w+")


class Bindings:
    """Get it with `Project.model`. Partial classes are joined, since forms are looked up by name."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self.forms_in = cache(self._forms_in)
        self.exports_in = cache(self._exports_in)
        self.named = cache(self._named)
        self._by_name = cache(self._index)

    def touched(self, subject: Subject) -> list[OpForm]:
        if is_test_file(subject.path) and not _EXTERN.search(subject.file.text.encode(errors="replace")):
            return []
        forms = self.exports_in(subject.path) if subject.file.language == "cpp" else self.forms_in(subject.path)
        return [form for form in forms if subject.touched.overlaps(form.first_line, form.end_line)]

    def members(self, owner: str, name: str) -> list[OpForm]:
        """The methods of that name in the types whose own name is `owner`."""
        return [f for f in self.working_on(owner, name) if f.owner.rpartition(".")[2] == owner and f.role == "method"]

    def working_on(self, owner: str, name: str) -> list[OpForm]:
        """The forms of that name in the files that declare the type, or such a form that takes it first."""
        near = {*self._declaring.get(owner, ()), *self._declaring.get(f"{name}({owner}", ())}
        paths = [path for path in self._declaring.get(name, ()) if path in near]
        return self._among(paths, name)

    def overloads(self, form: OpForm) -> list[OpForm]:
        return [other for other in self.named(form.name) if (other.owner, other.role) == (form.owner, form.role)]

    def externs(self, entry_point: str) -> list[OpForm]:
        return self._among(self._declaring.get(entry_point, ()), f"extern {entry_point}")

    def exports(self, name: str) -> list[OpForm]:
        """The C declarations and definitions of that name."""
        paths = self._calling_in_c.get(name.encode(), ())
        return self._among(paths, name)

    def enum_members(self, name: str) -> list[str]:
        for path in self._declaring.get(name, ()):
            text = code_only(self.project.file(path).text)
            if found := re.search(rf"\benum {name}\b[^{{;]*\{{([^}}]*)", text):
                return re.findall(r"(?:^|[,\]])\s*(\w+)", found[1])
        return []

    def is_in_interface(self, form: OpForm) -> bool:
        """Whether an interface that its type lists asks for the method, or could, being from another assembly."""
        bases = [re.sub(r"<.*|.*\.", "", base) for base in form.source.owner.bases] if form.role == "method" else []
        for name in filter(re.compile(r"I[A-Z]").match, bases):
            if name not in self._declaring and form.name[0].isupper():
                return True
            if any(other.owner.endswith(name) for other in self._among(self._declaring.get(name, ()), form.name)):
                return True
        return False

    def is_native(self, name: str) -> bool:
        return "_" in name.strip("_") and bool(
            _NATIVE.fullmatch(name) or (self.named(name)[:1] and self.named(name)[0].role == "extern")
        )

    @cached_property
    def has_csharp(self) -> bool:
        return bool(self.project.paths("csharp"))

    @cached_property
    def binds_torch(self) -> bool:
        """Whether torch is the reference for this project's ops."""
        names = [*self._declaring, *self.project.paths("csharp", "cpp")]
        declares_ops = any(path.endswith("native_functions.yaml") for path in self.project.files.paths())
        return declares_ops or any(re.search(r"(?<![a-zA-Z_])[Tt]orch|LibTorch", name) for name in names)

    def targets(self, form: OpForm, name: str) -> list[OpForm]:
        """What the form's forwarding call would reach if it called `name`, where the source tells."""
        forward = form.forward
        if forward is None:
            return []
        if self.is_native(forward.callee):
            return [other for other in self.named(name) if other.role == "extern" and _takes(other, forward)]
        if forward.on is None or forward.on.parameter == RECEIVER:
            found = [other for other in self.named(name) if f"{form.owner}.".startswith(f"{other.owner}.")]
            nearest = max((len(other.owner) for other in found), default=0)
            found = [other for other in found if len(other.owner) == nearest]
        elif receiver := form.parameter(forward.on.parameter):
            found = self.members(plain_type(receiver.annotation), name)
        else:
            found = [other for other in self.named(name) if f".{other.owner}".endswith(f".{forward.on.text}")]
        return [other for other in found if other is not form and _takes(other, forward)]

    def _named(self, name: str) -> list[OpForm]:
        return self._among(self._declaring.get(name, ()), name)

    def _among(self, paths: Iterable[str], name: str) -> list[OpForm]:
        return [form for path in paths for form in self._by_name(path).get(name, ())]

    def _index(self, path: str) -> dict[str, list[OpForm]]:
        """An extern is also listed under the C function that it binds."""
        found = defaultdict(list)
        for form in self._readable(path):
            found[form.name].append(form)
            if form.role == "extern":
                found[f"extern {entry_point_of(form)}"].append(form)
        return found

    def _readable(self, path: str) -> list[OpForm]:
        try:
            return self.forms_in(path) if path.endswith(".cs") else self.exports_in(path)
        except UnreadableFile:
            return []

    def _read_all(self, language: str) -> Iterator[tuple[str, bytes]]:
        """Tests are large, and no part of the interface unless they bind native code themselves."""
        files = self.project.files.read_all(self.project.paths(language))
        return ((path, data) for path, data in files if not is_test_file(path) or _EXTERN.search(data))

    @cached_property
    def _declaring(self) -> dict[str, list[str]]:
        """The C# files that seem to declare each `name`, and each `name(FirstType`. Far quicker than a parse."""
        paths = defaultdict(list)
        for path, data in self._read_all("csharp"):
            found = _NAME.findall(b"\n".join(_DECLARED.findall(data.replace(b"\r", b""))))
            names = {method or kind for method, _, kind in found} | {b"%s(%s" % entry[:2] for entry in found}
            for name in names | set(re.findall(_ENTRY_POINT.pattern.encode(), data)):
                paths[name.decode()].append(path)
        return dict(paths)

    @cached_property
    def _calling_in_c(self) -> dict[bytes, list[str]]:
        paths = defaultdict(list)
        for path, data in self._read_all("cpp"):
            for name in set(re.findall(rb"\b(\w+) ?\(", data)):
                paths[name].append(path)
        return paths

    def _forms_in(self, path: str) -> list[OpForm]:
        methods = csharp(self.project, path).methods
        return [self._form(method, path) for method in methods if method.kind in ("method", "constructor")]

    def _form(self, method: Method, path: str) -> OpForm:
        role: Role = (
            "constructor" if method.kind == "constructor" else "function" if "static" in method.modifiers else "method"
        )
        owners = [method.owner, method.owner and method.owner.owner]
        return OpForm(
            role="extern" if method.attribute("DllImport", "LibraryImport") else role,
            name=method.name,
            owner=method.qualname.rpartition(".")[0],
            read_symbol=lambda: method.signature,
            path=path,
            line=method.name_line,
            end_line=method.end_line,
            first_line=method.line,
            parameters=tuple(
                Parameter(p.name, p.default, p.type, stars=int("params" in p.modifiers)) for p in method.parameters
            ),
            public=method.public,
            deprecated=any(part.attribute("Obsolete") for part in (method, *owners) if part),
            read_forward=partial(forward_of, method, self.is_native),
            source=method,
        )

    def _exports_in(self, path: str) -> list[OpForm]:
        return [
            OpForm(
                role="export",
                name=export.name,
                owner="",
                read_symbol=partial(str, export.name),
                path=path,
                line=export.line,
                end_line=export.end_line,
                first_line=export.line,
                parameters=(
                    *(Parameter(name, None, kind) for name, kind in zip(export.parameters, export.types, strict=True)),
                    *[Parameter("", stars=1)] * export.variadic,
                ),
                source=export,
            )
            for export in exports_in(self.project.file(path).text)
        ]


def entry_point_of(extern: OpForm) -> str:
    named = _ENTRY_POINT.search(extern.source.attribute("DllImport", "LibraryImport").arguments)
    return named[1] if named else extern.name


def plain_type(text: str) -> str:
    """Without namespaces, spaces, tuple element names or the mark of a nullable type."""
    text = re.sub(r"(?<=[\w\]?>]) \w+(?=\s*[,)])", "", text)
    return re.sub(r"\b\w+\.|[ ?]", "", text)


def _takes(callee: OpForm, forward: Forward) -> bool:
    count = len(forward.arguments)
    required = sum(p.default is None and not p.stars for p in callee.parameters)
    names = {parameter.name for parameter in callee.parameters}
    fits = required <= count and (count <= len(callee.parameters) or callee.has_stars(1))
    return fits and all(argument.keyword in names for argument in forward.arguments if argument.keyword)
