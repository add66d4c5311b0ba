"""Pages that wget, HTTrack or a browser saved as files of their own."""

import html
import os
import re
from collections.abc import Callable
from contextlib import suppress
from email.utils import parsedate_to_datetime
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from slicecore.urls import site_of

_HEAD = 1 << 13
_MARKUP = re.compile(rb"<(!doctype html|html|head|body)\b", re.IGNORECASE)
_HTTRACK = re.compile(rb"<!-- Mirrored from (\S+) by HTTrack[^>]*?(?:\], ([^>]+ GMT))? -->")
_BROWSER = re.compile(rb"<!-- saved from url=\(\d+\)(http\S+) -->")
_ADDED_ENDING = re.compile(r"(?:(?<=\.php)|(?<=\.asp)|(?<=\.aspx)|(?<=\.cgi))(\.\d+)?\.html$")
_HREF = re.compile(rb"""(\bhref=["'])([^"'#:]{1,1000})(?=["'#])""", re.IGNORECASE)


class SavedPage(NamedTuple):
    """`time` is None unless the page says when it was saved: a file's own time is easily lost."""

    url: str
    time: float | None = None


def saved_page(path: Path, folder: Path, board_url: str) -> SavedPage | None:
    """Return the address that a file was saved from, or None if it is not an HTML page."""
    with path.open("rb") as file:
        head = file.read(_HEAD)
    scheme = urlsplit(board_url).scheme
    if found := _HTTRACK.search(head):
        return _httrack_page(found, scheme)
    if found := _BROWSER.search(head):
        return SavedPage(found[1].decode(errors="replace"))
    if not _MARKUP.search(head) or b"HTTrack Website Copier" in head:
        return None
    return SavedPage(_wget_address(path, folder, board_url))


def _httrack_page(comment: re.Match[bytes], scheme: str) -> SavedPage:
    address, date = (group.decode(errors="replace") for group in comment.groups(b""))
    if not re.match("https?://", address):
        address = f"{scheme}://{address}"
    with suppress(ValueError):
        return SavedPage(address, parsedate_to_datetime(date).timestamp())
    return SavedPage(address)


def with_original_links(
    body: bytes, path: Path, url_of: Callable[[list[str]], list[str | None]]
) -> bytes:
    """Turn a mirror's links to files back into addresses, which `url_of` looks up."""
    keeps_queries = bool(_HTTRACK.search(body, 0, _HEAD))
    files = {}
    for _, href in set(_HREF.findall(body)):
        name, has_query, _ = html.unescape(href.decode(errors="replace")).partition("?")
        if name and (keeps_queries or not has_query):
            files[href] = os.path.normpath(path.parent / unquote(name))
    urls = dict(zip(files, url_of(list(files.values())), strict=True))

    def restored(link: re.Match[bytes]) -> bytes:
        url = urls.get(link[2])
        return link[1] + html.escape(url).encode() if url else link[0]

    return _HREF.sub(restored, body)


def _wget_address(path: Path, folder: Path, board_url: str) -> str:
    """Undo wget's layout: host/path?query, with `+` and `@` for `:` and `?` on Windows."""
    board, parts = urlsplit(board_url), path.parts
    site = site_of(board_url)
    hosts = [at for at, part in enumerate(parts[:-1]) if _site_named(part) == site]
    below = "/".join(parts[hosts[-1] + 1 :] if hosts else path.relative_to(folder).parts)
    board_folder = board.path[1 : board.path.rfind("/") + 1]
    if not hosts and not below.startswith(board_folder.partition("/")[0]):
        below = board_folder + below
    name, _, query = re.sub(r"(\.\w{2,5})@", r"\1?", below, count=1).partition("?")
    name = re.sub(r"(^|/)index\.html$", r"\1", _ADDED_ENDING.sub("", name))
    query = unquote(query).removesuffix(".html") if "%2F" in query else query.removesuffix(".html")
    return f"{board.scheme}://{board.netloc}/{name}" + (query and f"?{query}")


def _site_named(folder_name: str) -> str:
    return re.sub(r"^www\d*\.", "", re.sub(r"[+_](?=\d+$)", ":", folder_name.lower()))
