"""Takes a patch out of mail that a mail program has encoded, or that carries it as an attachment."""

from __future__ import annotations

import re

from reviewbot.errors import ReviewError

_HEADERS = re.compile(rb"From \S|[\w-]+: ")
_ENCODED = re.compile(rb'(?i)Transfer-Encoding: *(?:quoted-printable|base64)|Content-Type: *multipart/|format="?flowed')
_NEXT_MESSAGE = re.compile(rb"(?m)^(?=From \S+ +\w{3} \w{3} )")


def without_mail_encoding(data: bytes) -> bytes:
    """Any other text stays as it is, and so keeps its line numbers."""
    return b"".join(map(_body, _NEXT_MESSAGE.split(data))) if _HEADERS.match(data) else data


def _body(message: bytes) -> bytes:
    if not _ENCODED.search(re.split(rb"\n\r?\n", message, maxsplit=1)[0]):
        return message
    import email

    try:
        parts = list(email.message_from_bytes(message).walk())
    except RecursionError:
        raise ReviewError("the patch is a mail whose parts are nested too deeply") from None
    bodies = []
    for part in parts:
        body = part.get_payload(decode=True)
        if not isinstance(body, bytes) or part.get_content_type() == "text/html":
            continue
        if str(part.get_param("format")).lower() == "flowed" and b"\n@@ -" in body:
            raise ReviewError("a mail program has re-wrapped the patch (format=flowed); send it as an attachment")
        bodies.append(body.removesuffix(b"\n") + b"\n")
    return b"".join(bodies)
