"""Decides whether a response is the wanted file, and what its type and name are."""

import mimetypes
import re
from collections.abc import Iterable
from dataclasses import replace
from email.message import Message
from hashlib import file_digest, sha256
from io import BufferedIOBase
from tempfile import SpooledTemporaryFile
from typing import Any, cast
from urllib.parse import unquote, urlsplit
from uuid import NAMESPACE_URL, uuid5

from slicecore.errors import Missed
from slicecore.http.messages import BODY_IN_MEMORY, Response
from slicecore.media.addresses import IN_MESSAGE, name_in
from slicecore.media.records import REMOVED, FoundFile
from slicecore.records import Reason

_SIGNATURES = {
    "image/png": rb"\x89PNG",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF....WEBP",
    "application/pdf": rb"%PDF-",
}
_UNKNOWN = "application/octet-stream"
_PAGE = re.compile(
    rb"(\xef\xbb\xbf)?\s*(<\?xml[^>]*>\s*)?(?><!--.{0,500}?-->\s*){0,5}"
    rb"<(!doctype html|html|head|body)",
    re.IGNORECASE | re.DOTALL,
)
_LOGIN_FORM = re.compile(rb"""type=["']?password""", re.IGNORECASE)
_PLACEHOLDER = re.compile(
    r"removed|deleted|not[_-]?(found|available)|unavailable|placeholder|hotlink|\b404\b",
    re.IGNORECASE,
)
_KEPT_HEADERS = ("content-disposition", "date", "last-modified", "memento-datetime")
_LONGEST_NAME = 255


def with_content(head: Response, chunks: Iterable[bytes], most_bytes: int) -> Response:
    """Return the response with this content, which stays on disk if it is large."""
    file = SpooledTemporaryFile(BODY_IN_MEMORY)  # noqa: SIM115 - The response keeps it.
    for chunk in chunks:
        file.write(chunk)
        if file.tell() > most_bytes:
            file.close()
            raise Missed(Reason.TOO_LARGE, head.url)
    return head.with_file(file)


def checked_file(source: str, row: Any, address: str, response: Response) -> FoundFile:
    """Return the content for a row of `files`. Raises `Missed` if the response is not the file."""
    if not response.expect_ok().body:
        raise Missed(Reason.NOT_SAVED, address)
    name = _disposition_name(response) or row.name or name_in(address)
    media_type = _media_type(response, name)
    _refuse_stand_in(row, address, response, media_type)
    digest = _digest(response)
    headers = [pair for pair in response.headers if pair[0].lower() in _KEPT_HEADERS]
    stored = replace(
        response,
        url=row.url,
        status=200,
        headers=[("Content-Type", media_type), *headers],
        id=str(uuid5(NAMESPACE_URL, f"{source} {digest}")),
        saved_in=None,
    )
    return FoundFile(row.url, stored, digest, media_type, name and name[:_LONGEST_NAME])


def _refuse_stand_in(row: Any, address: str, response: Response, media_type: str) -> None:
    """Raise `Missed` for a login page, an error page or a "removed" picture."""
    is_redirected = urlsplit(response.url).path != urlsplit(address).path
    is_sent_as_file = bool(_disposition_name(response)) or address.startswith(IN_MESSAGE)
    if media_type == "text/html" and not is_sent_as_file:
        if _LOGIN_FORM.search(response.body):
            raise Missed(Reason.LOGIN, address)
        is_named_a_page = (row.name or "").lower().endswith((".htm", ".html"))
        may_be_a_page = not row.inline and (is_named_a_page or row.url != address)
        if is_redirected or not may_be_a_page:
            raise Missed(Reason.ERROR_PAGE, address)
    if row.inline and media_type.startswith(("text/", "application/json")):
        raise Missed(Reason.ERROR_PAGE, address)
    if is_redirected and _is_placeholder(response.url) and not _is_placeholder(address):
        raise Missed(REMOVED, address)


def _is_placeholder(url: str) -> bool:
    return bool(_PLACEHOLDER.search(urlsplit(url).path))


def _digest(response: Response) -> str:
    if response.file is None:
        return sha256(response.body).hexdigest()
    response.file.seek(0)
    return file_digest(cast(BufferedIOBase, response.file), "sha256").hexdigest()


def _disposition_name(response: Response) -> str | None:
    headers = Message()
    sent = (response.header("Content-Disposition") or "")[:2000]
    headers["Content-Disposition"] = sent.encode("latin-1", "replace").decode(errors="replace")
    return unquote(headers.get_filename() or "") or None


def _media_type(response: Response, name: str | None) -> str:
    """Trust the content first, then the header, and then the name."""
    for media_type, signature in _SIGNATURES.items():
        if re.match(signature, response.body, re.DOTALL):
            return media_type
    if _PAGE.match(response.body):
        return "text/html"
    stated = (response.header("Content-Type") or "").partition(";")[0].strip().lower()
    if stated != _UNKNOWN and re.fullmatch(r"[\w.+-]+/[\w.+-]+", stated, re.ASCII):
        return stated
    return mimetypes.guess_type(name or "")[0] or _UNKNOWN
