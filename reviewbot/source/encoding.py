"""Bytes to text, as the file's own marks say."""

from __future__ import annotations

import codecs
import io
import tokenize

from reviewbot.errors import UnreadableFile

_MARKS = ((codecs.BOM_UTF8, "utf-8-sig"), (codecs.BOM_UTF16_LE, "utf-16"), (codecs.BOM_UTF16_BE, "utf-16"))


def encoding_of(data: bytes, *, python: bool = False) -> str:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    if not python:
        return "utf-8"
    try:
        return tokenize.detect_encoding(io.BytesIO(data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")).readline)[0]
    except SyntaxError as error:
        raise UnreadableFile(str(error)) from None


def decode(data: bytes, *, python: bool = False, errors: str = "strict") -> str:
    """The text, with every line end turned into a line feed."""
    encoding = encoding_of(data, python=python)
    try:
        text = data.decode(encoding, errors)
        if not encoding.startswith(("utf-8", "utf-16")):
            text.encode()  # A codec such as unicode_escape can give half of a surrogate pair.
    except (UnicodeError, LookupError) as error:
        raise UnreadableFile(f"not {encoding} text ({error})") from None
    if "\0" in text:
        raise UnreadableFile("binary file, or UTF-16 without a byte order mark")
    return text.replace("\r\n", "\n").replace("\r", "\n")
