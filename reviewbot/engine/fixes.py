"""Applies safe fixes to the working tree, keeping each file's encoding and line ends."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from reviewbot.atomic import write_atomically
from reviewbot.change.inputs import Change
from reviewbot.errors import UnreadableFile
from reviewbot.finding import Finding, Fix, Report
from reviewbot.source.encoding import encoding_of
from reviewbot.source.file import SourceFile, language_of
from reviewbot.source.python import parse


def apply_fixes(change: Change, report: Report) -> tuple[Report, int]:
    """The report without the findings that were fixed, and their number."""
    by_path: dict[str, list[Finding]] = defaultdict(list)
    for finding in report.findings:
        if finding.fix and finding.fix.safe:
            by_path[finding.path].append(finding)
    fixed: list[Finding] = []
    warnings = []
    for path, findings in by_path.items():
        try:
            fixed += _fix_file(change, path, findings)
        except (UnreadableFile, UnicodeError, OSError) as error:
            warnings.append(f"{path} was not fixed: {error}")
    left = tuple(finding for finding in report.findings if finding not in fixed)
    return replace(report, findings=left, warnings=(*report.warnings, *warnings)), len(fixed)


def _fix_file(change: Change, path: str, findings: list[Finding]) -> list[Finding]:
    target = Path(os.path.realpath(change.root / path))
    data = target.read_bytes()
    if SourceFile.from_bytes(path, data).text != SourceFile.from_bytes(path, change.head.read(path)).text:
        raise UnreadableFile("the working copy differs from the reviewed one")
    chosen: list[Fix] = []
    for fix in sorted({f.fix for f in findings if f.fix}, key=lambda fix: (fix.line, fix.replacement)):
        if not chosen or fix.line > chosen[-1].end_line:  # An overlapping fix waits for the next run.
            chosen.append(fix)
    result = fixed_bytes(path, data, chosen)
    if language_of(path) == "python":
        parse(SourceFile.from_bytes(path, result).text)
    write_atomically(target, result)
    return [finding for finding in findings if finding.fix in chosen]


def fixed_bytes(path: str, data: bytes, fixes: list[Fix]) -> bytes:
    encoding = encoding_of(data, python=language_of(path) in ("python", "stub"))
    if encoding == "utf-16":  # Naming the byte order keeps it, and keeps the mark as a character.
        encoding = "utf-16-le" if data[0] == 0xFF else "utf-16-be"
    lines = re.findall(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+", data.decode(encoding, "surrogateescape"))
    for fix in sorted(fixes, key=lambda fix: -fix.line):
        first, last = lines[fix.line - 1], lines[fix.end_line - 1]
        mark = "\ufeff" if first.startswith("\ufeff") else ""
        inner_end, final_end = (line[len(line.rstrip("\r\n")) :] for line in (first, last))
        lines[fix.line - 1 : fix.end_line] = [mark + fix.replacement.replace("\n", inner_end or "\n") + final_end]
    return "".join(lines).encode(encoding, "surrogateescape")
