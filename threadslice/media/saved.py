"""Finds files in the user's mirrors and archive files."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import orjson
from warcio.archiveiterator import ArchiveIterator
from warcio.exceptions import ArchiveLoadFailed

from harvesters.forum.archived.intake import is_archive
from slicecore.archives import files
from slicecore.archives.folders import address_by_name, as_address, head_of_page, stated_origin
from slicecore.archives.frames import Place
from slicecore.errors import Missed
from slicecore.files import READ_ERRORS, path_from, path_text, walk
from slicecore.http.messages import Response
from slicecore.http.saved import OpenFiles
from slicecore.records import Reason
from slicecore.urls import absolute, key_or_url
from slicecore.window import from_epoch
from storage.scratch import SortedFile
from threadslice.media.content import with_content

_CHUNK = 1 << 16
_ENOUGH_FOR_HEADERS = 1 << 15
_MOST_REDIRECTS = 5
# A mirror keeps other hosts' files in folders named after them, and a browser in `PAGE_files`.
# Pipermail's dated folders tell a file apart, wherever the list's own folder was put.
_OWN_FOLDER = re.compile(r"(?<=/)(?=(?:[\w-]+\.)+[a-z]{2,}/|[^/]+_files/|attachments/\d{8}/)")
_SCRIPT = re.compile(r"\.(php\d?|aspx?|cgi|pl)$|/$")
_ONLY_DISPLAY = re.compile(r"[&;]mode=view\b")


class SavedMedia:
    """An index of every saved file by its address. Use it in one thread, and close it."""

    def __init__(self, given: list[Path], site_url: str) -> None:
        self._places = SortedFile()
        self._archives = OpenFiles()
        for root in given:
            for path in walk([root]):
                if _holds_records(path, root):
                    self._index_archive(path)
                elif path != root:
                    self._index_file(path, root, site_url)

    def close(self) -> None:
        self._places.close()
        self._archives.close()

    def candidates(self, url: str, most_bytes: int) -> Iterator[Response]:
        """Yield what was saved under each spelling of an address, the likeliest first."""
        seen = set()
        for key in _keys_of(url):
            if (place := self._place(key)) and place not in seen:
                seen.add(place)
                try:
                    yield self._read(url, orjson.loads(place), most_bytes)
                except (*READ_ERRORS, StopIteration, ArchiveLoadFailed):
                    raise Missed(Reason.BAD_INPUT, url) from None

    def _place(self, key: str) -> str | None:
        for _ in range(_MOST_REDIRECTS):
            if place := self._places.get(key):
                return place
            if not (target := self._places.get(f"see {key}")):
                break
            key = target
        return None

    def _index_file(self, path: Path, root: Path, site_url: str) -> None:
        place = orjson.dumps([path_text(path)]).decode()
        below = as_address(f"/{path_text(path.relative_to(root.parent))}")
        addresses = [path_text(address_by_name(path, root, site_url)), *_tails(below)]
        # HTTrack takes an attached HTML file for a page, and only its comment has the address.
        if path.suffix == ".html" and (stated := stated_origin(head_of_page(path) or b"", "http")):
            addresses.append(stated.url)
        for address in addresses:
            self._places.add(key_or_url(address), place)
            self._places.add(key_or_url(_ONLY_DISPLAY.sub("", address)) + " shown", place)

    def _index_archive(self, path: Path) -> None:
        for record in files.records(path, most_bytes=_ENOUGH_FOR_HEADERS):
            if not record.is_page or record.lack:
                continue
            head, digest, key = record.response(0), record.capture().digest, key_or_url(record.url)
            if target := absolute(record.url, head.location):
                self._places.add(f"see {key}", key_or_url(target))
            elif record.kind == "revisit":
                self._places.add(f"see {key}", f"digest {digest}")
            elif head.status == 200:
                where = [path_text(path), record.part, list(record.place)]
                place = orjson.dumps([*where, head.captured_at.timestamp()]).decode()
                for name in [key, f"digest {digest}"] if digest else [key]:
                    self._places.add(name, place)

    def _read(self, url: str, place: list[Any], most_bytes: int) -> Response:
        if len(place) == 1:
            path = path_from(place[0])
            head = Response(url, 200, [], b"", from_epoch(path.stat().st_mtime))
            with path.open("rb") as file:
                return with_content(head, iter(partial(file.read, _CHUNK), b""), most_bytes)
        name, part, start, time = place
        record = next(
            ArchiveIterator(self._archives.plain(name, part, Place(*start)), arc2warc=True)
        )
        headers = (record.http_headers or record.rec_headers).headers
        head = Response(url, 200, headers, b"", from_epoch(time))
        chunks = iter(partial(record.content_stream().read, _CHUNK), b"")
        return with_content(head, chunks, most_bytes)


def saved_sizes(given: list[Path]) -> Iterator[tuple[str, int]]:
    """Yield the address or path, and the size, of every saved file that is not a page."""
    for root in given:
        for path in walk([root]):
            if _holds_records(path, root):
                records = files.records(path, most_bytes=_ENOUGH_FOR_HEADERS)
                for capture in (record.capture() for record in records if record.is_page):
                    if capture.status == 200 and capture.mime != "text/html":
                        yield capture.url, capture.length or 0
            elif path != root and head_of_page(path) is None:
                yield f"/{path_text(path.relative_to(root))}", path.stat().st_size


def _holds_records(path: Path, root: Path) -> bool:
    return (path == root or is_archive(path)) and files.format_of(path) in files.HOLD_PAGES


def _keys_of(url: str) -> Iterator[str]:
    """A mirror's pages may link to a file by its address, or by the name that it was given."""
    spellings = [url, as_address(unquote(url))]
    path = urlsplit(url).path
    if not _SCRIPT.search(path):  # HTTrack keeps the query in a link, and not in the name.
        plain = url.partition("?")[0]
        spellings += [plain, as_address(unquote(plain))]
    spellings += [tail for each in spellings for tail in _tails(each.partition("://")[2])]
    yield from map(key_or_url, spellings)
    yield from (key_or_url(_ONLY_DISPLAY.sub("", each)) + " shown" for each in spellings)


def _tails(path: str) -> list[str]:
    return [f"http://{path[found.start() :]}" for found in _OWN_FOLDER.finditer(path)]
