"""The user's archive files and saved folders. They are indexed once, and read in place."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import IO, Any
from uuid import NAMESPACE_URL, uuid5

from slicecore.adapter import Checkpoint
from slicecore.archives import files
from slicecore.archives.capture import Tally
from slicecore.archives.folders import content_of, saved_page, with_original_links
from slicecore.archives.frames import FrameReader, Place
from slicecore.archives.holdings import Holdings, SavedCapture, saved_capture_of
from slicecore.archives.records import ArchiveRecord, read_records
from slicecore.archives.renamed import original_names
from slicecore.errors import Missed
from slicecore.files import READ_ERRORS, path_from, path_text
from slicecore.http.messages import Response
from slicecore.records import Gap, Note, Reason
from slicecore.state import State
from slicecore.urls import absolute, site_of
from slicecore.window import from_epoch

# Among a response's headers, it says that `captured_at` is only the time of a file.
UNDATED = ("X-Threadslice-Capture-Time", "unknown")

_TOO_LARGE = "the capture is larger than max_reply_mb: raise that setting"
_BY_DIGEST = "digest:"
_BY_FILE = "saved file:"
_REPEATED = "repeated:"
_WITH_OTHER_SITES = "with other sites:"
_PER_COMMIT = 2000
_FAR = 1 << 20
_MOST_OPEN = 64
_CHANGED = "the file has changed or moved since it was indexed: run again with --refresh"


class OpenFiles:
    """Keeps archives open. One that is compressed as a whole is unpacked, so that it can seek."""

    def __init__(self, find: Callable[[str], Path] = path_from) -> None:
        self.find = find  # Gives the place of a file that the index names.
        self._open: dict[tuple[str, str, bool], tuple[IO[bytes], ExitStack]] = {}

    def plain(self, file: str, part: str, place: Place) -> FrameReader:
        is_far = place.skip > _FAR
        key = (file, part, is_far)
        # Inserted anew, so that the least recently used file comes first.
        self._open[key] = self._open.pop(key) if key in self._open else self._opened(*key)
        if len(self._open) > _MOST_OPEN:
            self._open.pop(next(iter(self._open)))[1].close()
        start = Place(place.position, 0, place.position) if is_far else place
        return FrameReader(self._open[key][0], start)

    def close(self) -> None:
        while self._open:
            self._open.popitem()[1][1].close()

    def _opened(self, file: str, part: str, unpack: bool) -> tuple[IO[bytes], ExitStack]:
        with ExitStack() as stack:
            raw = stack.enter_context(files.open_part(self.find(file), part))
            if unpack:
                plain, raw = FrameReader(raw), stack.enter_context(tempfile.TemporaryFile())
                raw.writelines(plain.chunks())
                while plain.mend():
                    raw.writelines(plain.chunks())
            return raw, stack.pop_all()


class SavedFiles:
    def __init__(self, open_files: OpenFiles, state: State, site_url: str, most_bytes: int) -> None:
        self._files = open_files
        self._state = state
        self._holdings = Holdings(state)
        self._site_url = site_url
        self._most_bytes = most_bytes

    def index_archive(self, path: Path, resume_at: Any) -> Iterator[Checkpoint | Gap]:
        """Note where the site's captures lie."""
        part, place, damaged = resume_at or ("", None, 0)
        tally = Tally(damaged=damaged)
        found = files.records(path, tally, resume_at=place and (part, Place(*place)))
        batch: list[SavedCapture] = []
        for record in found:
            if held := self._held(record, path):
                batch.append(held)
            if tally.read % _PER_COMMIT == 0:
                self._holdings.add(batch)
                batch, value = [], [record.part, list(record.place), tally.damaged]
                yield Checkpoint(value, tally.bytes_done, path.stat().st_size)
        self._holdings.add(batch)
        if tally.damaged:
            detail = f"damaged records were skipped: {tally.damaged:,}, beside {tally.read:,} read"
            if tally.first_damage is not None:
                detail += f". The first is at byte {tally.first_damage:,}"
            yield Gap(Reason.BAD_INPUT, str(path), detail, retry=False)

    def index_originals(self, paths: list[Path]) -> None:
        """Find the captures of other sites that the site's revisit records repeat."""
        wanted = {key.removeprefix(_REPEATED) for key, _ in self._state.scan(_REPEATED)}
        for path in paths if wanted else ():
            for record in files.records(path):
                if record.kind == "response" and record.url[:600] in wanted:
                    self._note_original(record, [path_text(path), record.part, *record.place])

    def of_other_sites(self, is_wanted: Callable[[str], bool]) -> Iterator[Response]:
        """Yield the archives' pages of other sites. There can be too many of those to index."""
        for key, _ in self._state.scan(_WITH_OTHER_SITES):
            path = self._files.find(key.removeprefix(_WITH_OTHER_SITES))
            for record in files.records(path, most_bytes=self._most_bytes):
                is_other = record.is_page and not self._is_ours(record.url)
                is_served = is_other and record.kind != "revisit" and record.status == 200
                url = absolute("", record.url) if is_served else None
                if url and is_wanted(url) and saved_capture_of(record.capture()):
                    yield record.response(self._most_bytes)

    def index_pages(
        self, paths: list[Path], folder: Path, done: int
    ) -> Iterator[Checkpoint | Note]:
        """Note the address of each page that was saved as a file of its own."""
        originals = original_names(paths, self._site_url, self._most_bytes)
        for at in range(done, len(paths), _PER_COMMIT):
            some = paths[at : at + _PER_COMMIT]
            batch = list(filter(None, (self._page(p, folder, originals.get(p)) for p in some)))
            self._holdings.add(batch)
            if any(held.where and held.where[1] for held in batch):
                yield Note(
                    "saved folder",
                    "The saved pages do not say when they were fetched. Their files' times stand "
                    "in as capture times, and dates such as 'Yesterday' are not read.",
                )
            yield Checkpoint(at + _PER_COMMIT)

    def read(self, held: SavedCapture) -> Response:
        assert held.where, "it was indexed from a file"
        try:
            response = self._read_page(held) if held.is_own_file else self._read_record(held)
        except (*READ_ERRORS, KeyError):
            raise Missed(Reason.BAD_INPUT, held.where[0], _CHANGED) from None
        if len(response.body) > self._most_bytes:
            raise Missed(Reason.TOO_LARGE, held.url, _TOO_LARGE)
        return response

    def _is_ours(self, url: str) -> bool:
        with suppress(ValueError):
            return site_of(url) == site_of(self._site_url)
        return False

    def _held(self, record: ArchiveRecord, path: Path) -> SavedCapture | None:
        if not record.is_page:
            return None
        if not self._is_ours(record.url):
            self._state.set(_WITH_OTHER_SITES + path_text(path), True)
            return None
        where = [path_text(path), record.part, *record.place]
        capture = record.capture()
        if record.kind == "revisit":
            original = record.fields.get("warc-refers-to-target-uri", record.url).strip("<>")
            if not self._is_ours(original):
                self._state.set(_REPEATED + original[:600], True)
            held = saved_capture_of(capture._replace(status=None), where)
            return held._replace(status=capture.status or 200) if held else None
        if held := saved_capture_of(capture, where):
            self._note_original(record, where)
        return held

    def _note_original(self, record: ArchiveRecord, where: list[Any]) -> None:
        self._state.set(_BY_DIGEST + (record.capture().digest or record.url[:600]), where)

    def _page(self, path: Path, folder: Path, original: Path | None) -> SavedCapture | None:
        page = saved_page(path, folder, self._site_url, original)
        if page is None:
            return None
        self._state.set(_BY_FILE + path_text(path), page.url)
        stat, where = path.stat(), [path_text(path), page.time is None]
        return SavedCapture(page.url, page.time or stat.st_mtime, 200, stat.st_size, None, where)

    def _read_page(self, held: SavedCapture) -> Response:
        file, is_undated = held.where or ("", False)
        path, indexed = self._files.find(file), path_from(file)
        if path != indexed and path.stat().st_size != held.size:
            raise Missed(Reason.BAD_INPUT, file, _CHANGED)
        body = content_of(path, self._most_bytes + 1)
        if len(body) <= self._most_bytes:
            body = with_original_links(body, indexed, self._urls_of)
        headers = [("Content-Type", _content_type(body)), *[UNDATED] * is_undated]
        response_id = str(uuid5(NAMESPACE_URL, f"{held.url} {held.time} {held.size}"))
        return Response(held.url, 200, headers, body, from_epoch(held.time), response_id, (file, 0))

    def _urls_of(self, paths: list[str]) -> list[str | None]:
        keys = [_BY_FILE + path_text(path) for path in paths]
        known = self._state.get_many(keys)
        return [known.get(key) for key in keys]

    def _read_record(self, held: SavedCapture) -> Response:
        where = held.where or []
        own = record = self._record(where)
        if own.url != held.url:
            raise Missed(Reason.BAD_INPUT, where[0], _CHANGED)
        if own.kind == "revisit":
            where = self._original(own)
            record = self._record(where)
        if lack := record.lack:
            raise Missed(Reason.NOT_SAVED, held.url, lack, retry=False)
        if record.is_cut:
            raise Missed(Reason.TOO_LARGE, held.url, _TOO_LARGE)
        response, named = record.response(self._most_bytes + 1), own.response(0)
        response.headers += [UNDATED] * (own.time is None)
        place = (where[0], record.place.offset)
        return replace(
            response, url=own.url, captured_at=named.captured_at, id=named.id, saved_in=place
        )

    def _record(self, where: list[Any]) -> ArchiveRecord:
        file, part, *place = where
        plain = self._files.plain(file, part, Place(*place))
        is_arc = not plain.peek(5).startswith(b"WARC/")
        for record in read_records(plain, Tally(), self._most_bytes, is_arc):
            return record
        raise Missed(Reason.BAD_INPUT, file, _CHANGED)

    def _original(self, revisit: ArchiveRecord) -> list[Any]:
        """Find what a revisit repeats: by its digest, or else the address's last whole capture."""
        url = revisit.fields.get("warc-refers-to-target-uri", revisit.url).strip("<>")
        where: list[Any] | None = self._state.get(_BY_DIGEST + (revisit.capture().digest or "?"))
        time = revisit.time.timestamp() if revisit.time else float("inf")
        if where is None and "identical-payload" not in revisit.fields.get("warc-profile", ""):
            earlier = [held for held in self._holdings.of(url) if held.size and held.time <= time]
            where = max(earlier, key=lambda held: held.time).where if earlier else None
        where = where or self._state.get(_BY_DIGEST + url[:600])
        if where is None:
            detail = "it repeats an earlier capture, which is not in the files"
            raise Missed(Reason.NOT_SAVED, revisit.url, detail, retry=False)
        return where


def _content_type(page: bytes) -> str:
    """A saved page has lost the header that overruled its own, often outdated, `<meta>` tag."""
    is_utf8 = not page.isascii() and page.decode(errors="replace").encode() == page
    return "text/html; charset=utf-8" if is_utf8 else "text/html"
