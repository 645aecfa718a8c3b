"""A function fails or gives another result under `torch.compile`, TorchScript or fx.

One branch on a tensor's value breaks a full graph, and users who compile their models find out first. Since most code
is not meant for every compiler, one is tried only where the project uses it: in a test that names the function, on a
layer whose file has TorchScript's decorators, or, for a change to code that compiled on base, in its file or its tests.
A `torch.library` op is always put to `opcheck`: its schema, its fake function and its autograd registration.

Before (test_example.py):

    import torch
    from .example import capped

    def test_one_graph():
        torch.compile(capped, fullgraph=True)(torch.rand(3))

Bad:

    import torch

    def capped(x: torch.Tensor) -> torch.Tensor:
        return x.clamp(max=1) if x.max() > 1 else x

Good:

    import torch

    def capped(x: torch.Tensor) -> torch.Tensor:
        return x.clamp(max=1)
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

from reviewbot.analysis.callers.demands import tests_naming
from reviewbot.analysis.kernels import is_custom_op
from reviewbot.experiment import Probe
from reviewbot.protocol.comparisons import Compare, Compiler, SameWhenCompiled, ValidOp
from reviewbot.protocol.verdicts import Refuted
from reviewbot.source.project import Project
from reviewbot.source.python import Definition
from reviewbot.subject import Subject

NAME = "compile-mismatch"
_DEMANDS: dict[Compiler, str] = {
    "compile": r"fullgraph\s*=\s*True",
    "script": r"jit\.script\(",
    "fx": r"symbolic_trace\(",
}
_USES: dict[Compiler, str] = {
    "compile": _DEMANDS["compile"],  # Without a full graph, a break is allowed.
    "script": r"\bjit\.(?:script|ignore|export|unused|is_scripting|Final)",
    "fx": r"symbolic_trace\(|\bfx\.wrap\b|\nfrom \S+[._]fx import",
}
_NEVER_SCRIPTED = ("NotSupportedError", "UnsupportedNodeError")
"""Syntax that TorchScript lacks shows that a file's marks are left over."""
_EXPECTED_TO_FAIL = re.compile(r"skip|xfail|raises|assertRaises")


def check_file(subject: Subject) -> Iterator[Probe]:
    existing = {edit.qualname for edit in subject.edits or () if edit.before}
    for definition in subject.callables() if "torch" in subject.file.text else ():
        if is_custom_op(subject.project.python(subject.path), definition):
            yield subject.law(NAME, definition, "its custom ops pass opcheck", ValidOp())
        name = definition.qualname.partition(".")[0]
        tests = tests_naming(subject.project, definition, "|".join(_USES.values()))
        for compiler, pattern in _USES.items():
            is_whole = definition.parent is None or definition.name == "forward"
            is_demanded = is_whole and any(_demands(subject.project, path, name, compiler) for path in tests)
            is_marked = compiler == "script" and is_whole and _scripts_its_layers(subject, definition)
            is_used = any(re.search(pattern, subject.project.text(path)) for path in [subject.path, *tests])
            if is_demanded or is_marked or (is_used and definition.qualname in existing):
                yield _compile(subject, definition, compiler, is_demanded=is_demanded, is_marked=is_marked)


def _scripts_its_layers(subject: Subject, definition: Definition) -> bool:
    """Only a layer that is scripted needs these marks, and the other layers of its file are its parts."""
    return definition.parent is not None and bool(
        re.search(r"@torch\.jit\.(?:ignore|export|unused)", subject.file.text)
    )


def _demands(project: Project, path: str, name: str, compiler: Compiler) -> bool:
    module = project.readable(path)
    sources = (module.source(d) for d in module.definitions if d.kind != "class") if module else ()
    for source in sources:
        holders = [name, *re.findall(rf"(\w+) = (?:\w+\.)*{name}\b", source)]
        is_passed = re.search(rf"(?:compile|script|trace)\(\s*(?:\w+\.)*(?:{'|'.join(holders)})\b", source)
        if is_passed and re.search(_DEMANDS[compiler], source) and not _EXPECTED_TO_FAIL.search(source):
            return True
    return False


def _compile(
    subject: Subject, definition: Definition, compiler: Compiler, *, is_demanded: bool, is_marked: bool
) -> Probe:
    claim = subject.claim(NAME, definition, f"it gives the same under {compiler}")
    verdict = yield from Compare(
        subject.target(definition), SameWhenCompiled(compiler), only_if_kept_on_base=not (is_demanded or is_marked)
    )
    if not isinstance(verdict, Refuted):
        return claim.settle(verdict)
    if (evidence := verdict.evidence).on_base == "holds":
        reason = "it did not on base, and the project uses that compiler here"
    elif is_demanded:
        reason = "the project's tests ask for that"
    elif is_marked and evidence.raises not in _NEVER_SCRIPTED:
        reason = "its file has TorchScript's decorators"
        # New models copy them from old ones, whether or not anyone means to script them.
        evidence = evidence if subject.edits is None else replace(evidence, severity="note")
    else:
        return []
    return claim.settle(replace(verdict, evidence=replace(evidence, message=f"{evidence.message}; {reason}")))
