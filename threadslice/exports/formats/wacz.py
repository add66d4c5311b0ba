"""The captures as WACZ 1.1.1: one WARC file, its index, and a list of the threads' pages."""

import re
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from hashlib import sha256
from io import BytesIO
from typing import IO, Any
from urllib.parse import quote, unquote_to_bytes, urlsplit

import orjson
from warcio.archiveiterator import ArchiveIterator

from slicecore import __version__
from slicecore.errors import ThreadsliceError
from slicecore.window import iso
from storage.read.taken_down import capture_check
from storage.scratch import SortedFile
from storage.warc.file_records import replay_records
from storage.warc.reader import capture_records
from threadslice.exports.corpus import Corpus
from threadslice.exports.rows import global_id, json_text

_WARC = "data.warc.gz"
_PAGES_HEADER = {"format": "json-pages-1.0", "id": "pages", "title": "Threads"}
_LEFT_IN_KEYS = "".join(chr(code) for code in range(33, 127) if chr(code) not in "#%")


def write(corpus: Corpus, file: IO[bytes]) -> None:
    with ExitStack() as stack:
        titles, index, pages = (stack.enter_context(SortedFile()) for _ in range(3))
        wanted_files = stack.enter_context(SortedFile())
        _index_posts(corpus, titles, wanted_files)
        package = stack.enter_context(zipfile.ZipFile(file, "w"))
        is_clear = None
        if corpus.filters.scope.withhold_deleted:
            is_clear = stack.enter_context(capture_check(corpus.database))
        archive = _Archive(corpus, titles, wanted_files, index, pages, is_clear)
        resources = [
            _add(package, f"archive/{_WARC}", archive.records()),
            _add(package, "indexes/index.cdx", _lines(line for line, _ in index)),
            _add(package, "pages/pages.jsonl", _lines(archive.page_lines())),
        ]
        described = _add(package, "datapackage.json", [_package(corpus, resources)])
        digest = {"path": described["path"], "hash": described["hash"]}
        _add(package, "datapackage-digest.json", [orjson.dumps(digest)])


def _index_posts(corpus: Corpus, titles: SortedFile, wanted_files: SortedFile) -> None:
    for thread in corpus.threads():
        for post in thread.posts:
            if post.capture_id:
                titles.add(global_id(thread.source, post.capture_id), thread.title or "")
            for file in post.files:
                wanted_files.add(f"{thread.source} {file.url}")


class _Archive:
    """Fills the index and the list of pages as its records are read."""

    def __init__(
        self,
        corpus: Corpus,
        titles: SortedFile,
        wanted_files: SortedFile,
        index: SortedFile,
        pages: SortedFile,
        is_clear: Callable[[Any, bool], bool] | None,
    ) -> None:
        self._corpus, self._titles, self._index, self._pages = corpus, titles, index, pages
        self._is_clear, self._withheld = is_clear, 0
        self._wanted_files = wanted_files

    def records(self) -> Iterator[bytes]:
        offset = lost = 0
        sources = self._corpus.filters.scope.sources
        for capture, record in capture_records(self._corpus.database, sources, self._is_wanted):
            if record is None:
                lost += 1
                continue
            self._add_to_index(capture, record, offset)
            offset += len(record)
            yield record
        for file in replay_records(self._corpus.database, sources, self._is_wanted_file):
            if file is None:
                lost += 1
                continue
            start = offset
            for chunk in file.chunks:
                offset += len(chunk)
                yield chunk
            entry = {"url": file.url, "mime": file.mime, "status": "200", "digest": file.digest}
            self._add_entry(entry, iso(file.captured_at), start, offset - start)
        self._report_missing(lost, is_empty=not offset)

    def _is_wanted_file(self, row: Any) -> bool:
        """A page's pictures include those of its posts, which go only with their posts."""
        return not row.has_post or f"{row.source} {row.url}" in self._wanted_files

    def _report_missing(self, lost: int, is_empty: bool) -> None:
        """Note the captures that were left out. Raise ThreadsliceError if none remains."""
        if self._withheld:
            note = (
                f"Captures left out, since they may show deleted posts: {self._withheld:,}. "
                "`harvest --refresh` takes new ones, and --keep-deleted exports them all."
            )
            if is_empty:
                raise ThreadsliceError(f"There is no capture to export. {note}")
            self._corpus.notes.append(note)
        if lost and is_empty:
            raise ThreadsliceError(
                "There is no capture to export: their files were not kept, or are absent or "
                "damaged. Put the .warcs folder and the input files beside the snapshot, or "
                "choose another format."
            )
        if is_empty:
            raise ThreadsliceError(
                "There is no capture to export. Dumps and `harvest --no-warc` keep none. "
                "Choose another format."
            )
        if lost:
            self._corpus.notes.append(
                "Captures left out, since their files were not kept, or are absent or "
                f"damaged: {lost:,}."
            )

    def page_lines(self) -> Iterator[str]:
        yield json_text(_PAGES_HEADER)
        yield from (line for _, line in self._pages)

    def _is_wanted(self, capture: Any) -> bool:
        has_post = self._title(capture) is not None
        if not has_post and not self._corpus.filters.takes_whole_sources:
            return False
        if self._is_clear and not self._is_clear(capture, has_post):
            self._withheld += 1
            return False
        return True

    def _title(self, capture: Any) -> str | None:
        return self._titles.get(global_id(capture.source, capture.id))

    def _add_to_index(self, capture: Any, packed: bytes, offset: int) -> None:
        record = next(ArchiveIterator(BytesIO(packed)))
        url, time = record.rec_headers["WARC-Target-URI"], iso(capture.captured_at)
        kind = (record.http_headers or record.rec_headers).get_header("Content-Type") or "unk"
        entry = {
            "url": url,
            "mime": kind.partition(";")[0].strip(),
            "status": str(capture.status),
            "digest": record.rec_headers["WARC-Payload-Digest"],
        }
        self._add_entry(entry, time, offset, len(packed))
        if (title := self._title(capture)) is not None:
            page = {"id": capture.id, "url": url, "ts": time, "title": title or url}
            self._pages.add(f"{url} {time}", json_text(page))

    def _add_entry(self, entry: dict[str, str], time: str, offset: int, length: int) -> None:
        placed = entry | {"length": str(length), "offset": str(offset), "filename": _WARC}
        self._index.add(f"{surt(entry['url'])} {re.sub('[^0-9]', '', time)} {json_text(placed)}")


def surt(url: str) -> str:
    """Return the key by which replay tools find a page, such as `example,forum)/t?a=1&b=2`."""
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https"):
        return _escaped(url)
    host = re.sub(r"^www\d*\.", "", parts.hostname or "").strip(".")
    host = host if host.isascii() else host.encode("idna").decode()
    is_usual = parts.port in (None, 443 if parts.scheme == "https" else 80)
    path = re.sub("/+", "/", _escaped(parts.path)).rstrip("/") or "/"
    query = "&".join(sorted(_escaped(parts.query).split("&"), key=lambda p: p.split("=", 1)))
    site = ",".join(reversed(host.split("."))) + ("" if is_usual else f":{parts.port}")
    return f"{site}){path}{query and '?'}{query}"


def _escaped(text: str) -> str:
    raw = text.encode()
    while (plainer := unquote_to_bytes(raw)) != raw:
        raw = plainer
    return quote(raw, _LEFT_IN_KEYS).lower()


def _lines(lines: Iterable[str]) -> Iterator[bytes]:
    return (f"{line}\n".encode() for line in lines)


def _add(package: zipfile.ZipFile, path: str, chunks: Iterable[bytes]) -> dict[str, Any]:
    """Add a member with a fixed date, uncompressed so that a replay tool can seek in it."""
    member, digest = zipfile.ZipInfo(path), sha256()
    member.create_system, member.external_attr = 3, 0o644 << 16
    with package.open(member, "w", force_zip64=True) as file:
        for chunk in chunks:
            file.write(chunk)
            digest.update(chunk)
    checksum, name = f"sha256:{digest.hexdigest()}", path.rpartition("/")[2]
    return {"name": name, "path": path, "hash": checksum, "bytes": member.file_size}


def _package(corpus: Corpus, resources: list[dict[str, Any]]) -> bytes:
    """The optional `created` is left out, so that the same snapshot gives the same bytes."""
    package = {
        "profile": "data-package",
        "wacz_version": "1.1.1",
        "software": f"threadslice {__version__}",
        "resources": resources,
        "threadslice": corpus.description(),
    }
    return orjson.dumps(package, option=orjson.OPT_INDENT_2)
