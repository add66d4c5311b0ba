"""Pages that a mirroring tool, a browser or a script saved as files of their own."""

import html
import os
import re
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Callable
from contextlib import suppress
from email import message_from_bytes
from email.utils import parsedate_to_datetime
from functools import cache
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote, urljoin, urlsplit

from slicecore.archives.capture import from_stamp
from slicecore.files import READ_ERRORS, unpacked
from slicecore.urls import absolute, site_of

_HEAD = 1 << 15
_MARKUP = re.compile(rb"<(!doctype html|html|head|body)\b", re.IGNORECASE)
# The start of a page without a head, or of the warnings that a script has printed before it.
_FRAGMENT = re.compile(
    rb"(\xef\xbb\xbf)?\s*<(!--|(div|table|article|section|main|header|meta|title|link|script|style"
    rb"|h\d|[uod]l|p|br?|hr|a|span|font|center|pre|form)\b)",
    re.IGNORECASE,
)
_HTTRACK = re.compile(rb"<!-- Mirrored from (\S+) by HTTrack[^>]*?(?:\], ([^>]+ GMT))? -->")
# The names that HTTrack and SiteSucker give to an address with a query.
HASHED_NAME = re.compile(r"([0-9a-f]{4})(?:-\d+)?\.html$")
NUMBERED_NAME = re.compile(r"(\.(?:php\d?|aspx?|cgi|pl|jsp|cfm))-\d+\.html(?=$|\?)")
# The comments of browsers and of SingleFile.
_BROWSER = re.compile(
    rb"saved (?:(?<=<!-- saved )from url=\(\d+\)|with SingleFile\s+url: )(http\S+)"
)
_WAYBACK = re.compile(rb"""__wm\.wombat\(["'](http[^"']+)["'],\s*["'](\d{14})""")
_REPLAY_PREFIX = re.compile(rb"(?:(?:https?:)?//web\.archive\.org)?/web/\d{14}(?:\w\w_)?/(?=http)")
_TOOLBAR = (b"<!-- BEGIN WAYBACK TOOLBAR INSERT -->", b"<!-- END WAYBACK TOOLBAR INSERT -->")
_CANONICAL = re.compile(
    rb"""<(?:link|meta)\b(?=[^<>]{0,999}(?:rel|property)=["']?(?:canonical|og:url)\b)"""
    rb"""[^<>]{0,999}?(?:href|content)=["'](http[^"'<>]+)""",
    re.IGNORECASE,
)
_ADDED_ENDING = re.compile(r"(?:(?<=\.php)|(?<=\.asp)|(?<=\.aspx)|(?<=\.cgi))(\.\d+)?\.html$")
# What tools write for the `?` that Windows forbids in a file's name.
_QUESTION_MARK = re.compile(r"(\.\w{2,5})(?:@|%3[Ff]|[？﹖\uf03f]|_(?=\w+=))")
_SCRIPT_AS_FILE = re.compile(rb"[^?]*\.(?:php\d?|aspx?|cgi|pl)(?:@|%3[Ff]|_\w+=|-\d+\.html\?)")
# A query's value holds no `=`, so one that seems to has had its `&` replaced.
_AMPERSAND = re.compile(r"(=[^=]*?)[_@+,](?=[A-Za-z]\w*=)")
# It starts with a fixed byte, which makes the search several times as fast.
_HREF = re.compile(rb"""(=(?<=\b(?i:href)=)["'])([^"'#:]{1,1000})(?=["'#])""")


class SavedPage(NamedTuple):
    """`time` is None unless the page says when it was saved: a file's own time is easily lost."""

    url: str
    time: float | None = None


def content_of(path: Path, most_bytes: int) -> bytes:
    """Return the start of a file. Some tools save a page compressed, as the server sent it."""
    with unpacked(path) as (plain, _):
        content = plain.read(most_bytes)
    return _page_in_mhtml(content) if _is_mhtml(path, content) else content


def _is_mhtml(path: Path, content: bytes) -> bool:
    """A mail can have the same form, so the file's name must say so too."""
    return path.suffix.lower() in (".mht", ".mhtml") and b"MIME-Version" in content[:_HEAD]


def _page_in_mhtml(content: bytes) -> bytes:
    """Return the page in a browser's single file, as the browser would have saved it alone."""
    for part in message_from_bytes(content).walk():
        if part.get_content_type() == "text/html":
            address = str(part.get("Content-Location", "")).encode(errors="replace")
            return b"<!-- saved from url=(0)%s -->%s" % (address, part.get_payload(decode=True))
    return content


def head_of_page(path: Path) -> bytes | None:
    """Return the start of an HTML page, or None for any other file."""
    try:
        head = content_of(path, _HEAD)
    except READ_ERRORS:
        with path.open("rb") as file:
            head = file.read(_HEAD)
    head = head[2:].replace(b"\0", b"") if head.startswith((BOM_UTF16_LE, BOM_UTF16_BE)) else head
    if _HTTRACK.search(head) or _BROWSER.search(head):
        return head
    is_named_so = path.suffix in (".html", ".htm") and b"</div>" in head
    is_page = is_named_so or _MARKUP.search(head, 0, _HEAD // 4) or _FRAGMENT.match(head)
    return head if is_page and b"HTTrack Website Copier" not in head else None


def saved_page(
    path: Path, folder: Path, board_url: str, original: Path | None = None
) -> SavedPage | None:
    """Return the address that a file was saved from, or None if it is not an HTML page.

    `original` is a more telling name for the file, if one is known.
    """
    head = head_of_page(path)
    if head is None:
        return None
    named, canonical = address_by_name(original or path, folder, board_url), canonical_address(head)
    if stated := stated_origin(head, urlsplit(board_url).scheme):
        if not _is_republished(path, stated.url, board_url, head):
            return stated
        address, mark, query = stated.url.partition("?")
        return stated._replace(url=urljoin(named, f"./{address.rpartition('/')[2]}{mark}{query}"))
    if canonical and site_of(canonical) == site_of(board_url) and _is_renamed(named, canonical):
        return SavedPage(canonical)
    return SavedPage(named)


def _is_republished(path: Path, stated: str, board_url: str, head: bytes) -> bool:
    """Return whether a page that was copied from another host is published as the board's.

    HTTrack keeps each further site of a mirror in a folder that is named for it.
    """
    with suppress(ValueError):
        site, folders = site_of(stated), set(map(_site_named, path.parts[:-1]))
        board_folder = urlsplit(board_url).path.rpartition("/")[0].rpartition("/")[2]
        is_subdomain = site.endswith("." + site_of(board_url)) and board_folder.lower() in folders
        is_apart = site in folders or site == site_of(board_url)
        return not is_apart and (is_subdomain or bool(_HTTRACK.search(head)))
    return False


def stated_origin(head: bytes, scheme: str) -> SavedPage | None:
    """Return the address and time that the tool which saved a page wrote into it."""
    if found := _WAYBACK.search(head):
        time = from_stamp(found[2].decode())
        return SavedPage(found[1].decode(errors="replace"), time.timestamp() if time else None)
    if found := _HTTRACK.search(head):
        return _httrack_page(found, scheme)
    if found := _BROWSER.search(head):
        return SavedPage(_REPLAY_PREFIX.sub(b"", found[1]).decode(errors="replace"))
    return None


def canonical_address(head: bytes) -> str | None:
    """Return the address that a page gives as its own."""
    found = _CANONICAL.search(head)
    if found is None:
        return None
    address = html.unescape(_REPLAY_PREFIX.sub(b"", found[1]).decode(errors="replace"))
    with suppress(ValueError):
        return absolute("", address) if site_of(address) else None
    return None


def with_original_links(
    body: bytes, path: Path, url_of: Callable[[list[str]], list[str | None]]
) -> bytes:
    """Turn a mirror's links to files back into addresses, which `url_of` looks up."""
    if b"web.archive.org" in body:
        body = _without_wayback(body)
    keeps_queries = bool(_HTTRACK.search(body, 0, _HEAD))
    pieces = _HREF.split(body)
    hrefs = pieces[2::3]
    folder, files = str(path.parent), {}
    for href in set(hrefs):
        name, has_query, _ = html.unescape(href.decode(errors="replace")).partition("?")
        if name and (keeps_queries or not has_query or is_made_up(name)):
            files[href] = os.path.normpath(os.path.join(folder, unquote(name)))  # noqa: PTH118
    urls = dict(zip(files, url_of(list(files.values())), strict=True))

    @cache
    def restored(href: bytes) -> bytes:
        url = urls.get(href)
        if url is None and _SCRIPT_AS_FILE.match(href):  # The file was not saved, or is lost.
            url = as_address(html.unescape(href.decode(errors="replace")))
        return html.escape(url).encode() if url else href

    pieces[2::3] = map(restored, hrefs)
    return b"".join(pieces)


def is_made_up(file_name: str) -> bool:
    """Return whether a file's name has a hash or a number in place of its address's query."""
    return bool(HASHED_NAME.search(file_name) or NUMBERED_NAME.search(file_name))


def _without_wayback(body: bytes) -> bytes:
    """Undo the Wayback Machine's changes, if it served the page. A post may just link to it."""
    before, has_toolbar, rest = body.partition(_TOOLBAR[0])
    if not has_toolbar and not _WAYBACK.search(body, 0, _HEAD):
        return body
    return _REPLAY_PREFIX.sub(b"", before + rest.rpartition(_TOOLBAR[1])[2])


def _httrack_page(comment: re.Match[bytes], scheme: str) -> SavedPage:
    address, date = (group.decode(errors="replace") for group in comment.groups(b""))
    if not re.match("https?://", address):
        address = f"{scheme}://{address}"
    with suppress(ValueError):
        return SavedPage(address, parsedate_to_datetime(date).timestamp())
    return SavedPage(address)


def _is_renamed(named: str, canonical: str) -> bool:
    """Return whether a file's name has lost the address.

    Otherwise the name is better, as many sites declare one address for all pages of a thread.
    """
    own, declared = urlsplit(named), urlsplit(canonical)
    folder, _, script = unquote(declared.path).rstrip("/").rpartition("/")
    if declared.query:
        return not own.query and script not in own.path.removesuffix(".html").split("/")[:-1]
    return not unquote(own.path).startswith(folder) or (not folder and script not in named)


def address_by_name(path: Path, folder: Path, board_url: str) -> str:
    """Undo wget's layout: host/path?query, with `+` for the `:` of a port on Windows."""
    board, parts = urlsplit(board_url), path.parts
    site = site_of(board_url)
    hosts = [at for at, part in enumerate(parts[:-1]) if _site_named(part) == site]
    below = "/".join(parts[hosts[-1] + 1 :] if hosts else path.relative_to(folder).parts)
    board_folder = board.path[1 : board.path.rfind("/") + 1]
    if not hosts and not below.startswith(board_folder.partition("/")[0]):
        below = board_folder + below
    return f"{board.scheme}://{board.netloc}/{as_address(below)}"


def as_address(file_name: str) -> str:
    """Undo what tools do to an address to make it a file's name."""
    file_name = file_name.removesuffix(".gz").partition("#")[0]
    name, _, query = _QUESTION_MARK.sub(r"\1?", file_name, count=1).partition("?")
    name = NUMBERED_NAME.sub(r"\1", name) if query else name
    name = re.sub(r"(^|/)index\.html$", r"\1", _ADDED_ENDING.sub("", name))
    query = unquote(query) if re.search("%2F|%3D", query, re.IGNORECASE) else query
    query = query if re.search("[&;]", query) else _AMPERSAND.sub(r"\1&", query)
    query = re.sub(r"(/index)?\.html$", "", query)
    return name + (query and f"?{query}")


def _site_named(folder_name: str) -> str:
    return re.sub(r"^www\d*\.", "", re.sub(r"[+_](?=\d+$)", ":", folder_name.lower()))
