"""Find boards in large files, in one pass over each and with a commit after every batch."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from pydantic import Field

from indexwalk.urls.boards import may_be_forum
from seeds_mining.corpus import kba, pages
from seeds_mining.detector.classifier import STRICT_THRESHOLD
from seeds_mining.found import BoardCollector
from seeds_mining.miner import Miner, MinerSettings, is_html
from slicecore.adapter import LOCAL, Checkpoint, Context, Output, Task, TaskArgs
from slicecore.archives import files as archive
from slicecore.archives.capture import Tally
from slicecore.archives.frames import FrameReader, Place
from slicecore.archives.indexes import lines_of
from slicecore.errors import Missed
from slicecore.files import READ_ERRORS, fingerprint, path_text, unpacked
from slicecore.http.messages import decode
from slicecore.records import Gap, Reason, Seed
from slicecore.urls import site_of

CORPUS = "corpus"
UNKNOWN_FORMAT = (
    "it is no WARC, ARC, WACZ, CDX, id-to-URL map, KBA chunk, snapshot or UTF-8 list of URLs. "
    "Decrypt a .gpg chunk first, and give a spreadsheet to `seeds import`"
)
_URLS_A_BATCH = 5000
_LINES_A_COMMIT = 400_000
_BOARDS_A_COMMIT = 20_000
_PAGES_A_COMMIT = 500
_MOST_PAGE_BYTES = 2 << 20
_URL = re.compile(r"""[hH][tT][tT][pP][sS]?://[^\0- "<>]+""")
_WITHOUT_SCHEME = re.compile(r"""[ "]*((?:[\w-]{1,63}\.){1,8}[a-z]{2,20}/[^\s"<>]*)""")


class CorpusSettings(MinerSettings):
    threshold: float = Field(default=STRICT_THRESHOLD, gt=0, le=1)
    links: bool = False


@dataclass
class SnapshotLinks:
    """The links in a snapshot's posts.

    `pages` takes a checkpoint. It yields batches of URLs by source, each with the next checkpoint.
    """

    label: str
    size: int
    pages: Callable[[Any], Iterator[tuple[dict[str, list[str]], Any]]]


@dataclass
class CorpusTask(TaskArgs):
    kind = "corpus"


class CorpusMiner(Miner[CorpusSettings]):
    """Mines one file. Each file is its own source, so that no later command reads it again."""

    def __init__(self, settings: CorpusSettings, file: Path | SnapshotLinks) -> None:
        super().__init__(settings)
        self._file = file

    def first_tasks(self) -> Iterator[Task]:
        file = self._file
        key = fingerprint(file) if isinstance(file, Path) else f"links:{file.size}"
        yield Task.of(CorpusTask(), key, LOCAL)

    def run(self, task: Task, ctx: Context) -> Iterator[Output]:
        file, tally = self._file, Tally()
        if isinstance(file, SnapshotLinks):
            yield from _links(file, ctx.checkpoint)
            return
        try:
            reader = reader_of(file)
            if reader is None:
                raise Missed(Reason.BAD_INPUT, str(file), UNKNOWN_FORMAT, retry=False)
            yield from reader(_FileReader(self.settings, file, tally), ctx.checkpoint)
        except READ_ERRORS as error:
            yield Gap(Reason.BAD_INPUT, str(file), f"it cannot be read to its end: {error}")
        if tally.damaged:
            detail = f"{tally.damaged:,} damaged lines or records were skipped"
            yield Gap(Reason.BAD_INPUT, str(file), detail, retry=False)


class _FileReader:
    """Reads one file. It has a method for each format, which resumes at a checkpoint."""

    def __init__(self, settings: CorpusSettings, path: Path, tally: Tally) -> None:
        self._settings = settings
        self._path = path
        self._tally = tally
        self._own = BoardCollector()
        self._named_by: dict[str, BoardCollector] = defaultdict(BoardCollector)

    def archive(self, checkpoint: Any) -> Iterator[Output]:
        resume_at = checkpoint and (checkpoint[0], Place(*checkpoint[1]))
        records = archive.records(
            self._path, self._tally, most_bytes=_MOST_PAGE_BYTES, resume_at=resume_at
        )
        for count, record in enumerate(records, 1):
            if count % _PAGES_A_COMMIT == 0:
                yield from self._seeds(saved=True)
                yield self._checkpoint([record.part, list(record.place)])
            if record.is_page and (record.status or 200) < 300:
                response = record.response()
                self._page(record.url, response.text() if is_html(response) else "")
        yield from self._seeds(saved=True)

    def chunk(self, checkpoint: Any) -> Iterator[Output]:
        done = checkpoint or 0
        with unpacked(self._path) as (plain, raw):
            try:
                for count, (url, body) in enumerate(islice(kba.items(plain), done, None), done + 1):
                    self._page(url, decode(body[:_MOST_PAGE_BYTES]))
                    if count % _PAGES_A_COMMIT == 0:
                        self._tally.bytes_done = raw.tell()
                        yield from self._seeds()
                        yield self._checkpoint(count)
            except READ_ERRORS:
                self._tally.damaged += 1
        yield from self._seeds()

    def index(self, checkpoint: Any) -> Iterator[Output]:
        return self._batches(_indexed_urls(self._path, self._tally), checkpoint)

    def url_list(self, checkpoint: Any) -> Iterator[Output]:
        return self._batches(_listed_urls(self._path, self._tally), checkpoint)

    def _batches(self, batches: Iterator[list[str]], checkpoint: Any) -> Iterator[Output]:
        done, committed = checkpoint or 0, 0
        for count, urls in enumerate(islice(batches, done, None), done + 1):
            self._own.add_urls(urls)
            is_due = self._tally.read >= committed + _LINES_A_COMMIT
            if is_due or len(self._own.boards) >= _BOARDS_A_COMMIT:
                committed = self._tally.read
                yield from self._seeds()
                yield self._checkpoint(count)
        yield from self._seeds()

    def _page(self, url: str, text: str) -> None:
        if place := pages.own_place(text, url, self._settings.threshold):
            self._own.add(place)
        linked = pages.linked_places(text, url) if self._settings.links else ()
        for place in (*pages.disqus_forums(text), *linked):
            if site_of(place.board) != (site := site_of(url)):
                self._named_by[f"http://{site}/"].add(place)

    def _seeds(self, saved: bool = False) -> Iterator[Seed]:
        file = path_text(self._path)
        yield from self._own.take_seeds(CORPUS, file, {"saved": True} if saved else None)
        for site, found in self._named_by.items():
            yield from found.take_seeds(CORPUS, site, {"file": file})
        self._named_by.clear()

    def _checkpoint(self, value: Any) -> Checkpoint:
        return Checkpoint(value, self._tally.bytes_done, self._path.stat().st_size)


def reader_of(path: Path) -> Callable[[_FileReader, Any], Iterator[Output]] | None:
    """Return the method that reads this file, judging by its content, or None."""
    if found := archive.format_of(path):
        return _FileReader.archive if found in archive.HOLD_PAGES else _FileReader.index
    with path.open("rb") as raw:
        start = FrameReader(raw).read(1 << 16)
    if kba.is_chunk(start):
        return _FileReader.chunk
    lines = start.decode("utf-8-sig", "replace").splitlines()
    return _FileReader.url_list if b"\0" not in start[:1000] and _urls_in(lines) else None


def _indexed_urls(path: Path, tally: Tally) -> Iterator[list[str]]:
    """Yield an index's URLs in batches.

    They are taken from the reader's filter, since building whole captures is several times slower.
    """
    urls: list[str] = []

    def is_full(url: str) -> bool:
        urls.append(url)
        return len(urls) >= _URLS_A_BATCH

    for _ in archive.captures(path, tally, is_full):
        yield list(filter(may_be_forum, urls))
        urls.clear()
    yield urls


def _listed_urls(path: Path, tally: Tally) -> Iterator[list[str]]:
    with path.open("rb") as raw:
        for lines in lines_of(FrameReader(raw), tally):
            tally.read, tally.bytes_done = tally.read + len(lines), raw.tell()
            yield _urls_in(list(filter(may_be_forum, lines)))


def _urls_in(lines: Sequence[str]) -> list[str]:
    bare = (_WITHOUT_SCHEME.match(line) for line in lines if "://" not in line)
    return _URL.findall("\n".join(lines)) + [f"http://{found[1]}" for found in bare if found]


def _links(snapshot: SnapshotLinks, checkpoint: Any) -> Iterator[Output]:
    for by_source, following in snapshot.pages(checkpoint):
        for source, urls in by_source.items():
            found = BoardCollector()
            found.add_urls(urls)
            yield from found.take_seeds(CORPUS, source, {"file": snapshot.label})
        yield Checkpoint(following)
