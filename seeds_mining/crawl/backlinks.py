"""Who links to a forum: from exported lists, WARC files, a snapshot, or a host graph."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import islice, takewhile
from pathlib import Path
from typing import NamedTuple

from indexwalk.engine import Document
from indexwalk.urls.boards import board_key, locate, web_address
from seeds_mining.crawl.frontier import digest
from seeds_mining.crawl.goal import links_in, title_of
from seeds_mining.lists import MOST_BYTES, SITE_COLUMNS, address_column, address_table, text_lines
from seeds_mining.miner import is_html
from seeds_mining.tables import Table, cell, read_text
from slicecore.adapter import Checkpoint
from slicecore.archives import files as archive
from slicecore.errors import UsageError
from slicecore.files import READ_ERRORS, fingerprint, unpacked
from slicecore.limits import TooLarge
from slicecore.state import State
from slicecore.urls import site_of

MOST_OF_A_FORUM = 200
_LONGEST_TITLE = 100
_LINKS_A_COMMIT = 5000
_MOST_PAGE_BYTES = 2 << 20
# Names of columns, best first.
_SOURCE = (
    r"(?:referring|source|linking|from|origin)(?: page)?(?: url| link)?|url from|backlink",
    r"(?:page )?url",
)
_TARGET = r"(?:target|destination|linked|to)(?: page)?(?: url| link)?|url to|link url"
_TITLE = r"(?:(?:referring|source|linking) )?(?:page )?title"
# A graph's rows, once `_rows` has split them. Editors add marks, quotes and other separators.
_VERTEX = re.compile(rb"\d+ [a-z][a-z\d-]*\.[^\s/]+(?: \d+)?")
_EDGE = re.compile(rb"\d+ \d+")
_TO_SPACES = bytes.maketrans(b",;|", b"   ")
_MARKS = b'\xef\xbb\xbf\xff\xfe\0"'
_SAMPLED_ROWS = 50


class Backlink(NamedTuple):
    """A page that links to `target`. An empty target stands for the crawl's start forums."""

    url: str
    title: str
    target: str


@dataclass
class Backlinks:
    """The crawl's sources of backlinks.

    Each of `readers` is indexed once, under a name that changes when its file does. A host graph
    (`vertices` and `edges`) is too large to index, so it is read again for each look-up.
    """

    readers: dict[str, Callable[[], Iterable[Backlink]]] = field(default_factory=dict)
    vertices: list[Path] = field(default_factory=list)
    edges: list[Path] = field(default_factory=list)

    @classmethod
    def of_files(cls, paths: Iterable[Path]) -> "Backlinks":
        found = cls()
        for path in paths:
            try:
                found._add(path)
            except READ_ERRORS as error:
                raise UsageError(
                    f"{path} cannot be read: {error}. If it is damaged, get it again."
                ) from None
        if found.edges and not found.vertices:
            raise UsageError(
                f"--backlinks: {found.edges[0]} holds a host graph's edges. Add its vertices: a "
                "file with a whole number and a reversed host name on each line."
            )
        if found.vertices and not found.edges:
            raise UsageError(
                f"--backlinks: {found.vertices[0]} looks like a host graph's vertices. Add its "
                "edges or, if it lists linking sites, name their column `source url`."
            )
        return found

    def _add(self, path: Path) -> None:
        if archive.format_of(path) in archive.HOLD_PAGES:
            self.readers[fingerprint(path)] = partial(_in_archive, path)
            return
        rows = [b" ".join(row) for row in islice(_rows([path]), _SAMPLED_ROWS) if row]
        if _is_table_of(_EDGE, rows):
            self.edges.append(path)
        elif _is_table_of(_VERTEX, rows):
            self.vertices.append(path)
        elif any(in_list(path)):
            self.readers[fingerprint(path)] = partial(in_list, path)
        else:
            raise UsageError(
                f"{path} holds no backlink. On each line give the linking page's URL and then "
                "the forum's, or name columns `source url` and `target url`. A host graph's "
                "lines each have a number and a reversed host name, or two numbers."
            )

    def index(self, name: str, state: State, done: int) -> Iterator[Checkpoint]:
        """Store one reader's links between different sites, after the first `done` of them."""
        links = self.readers[name]() if name in self.readers else ()
        for count, link in enumerate(islice(links, done, None), done + 1):
            if site_of(link.url) != site_of(link.target):
                place = locate(link.target)
                target = place.board if place else link.target
                state.set(f"{_prefix(link.target)}{digest(link.url + target)}", list(link))
            if count % _LINKS_A_COMMIT == 0:
                yield Checkpoint(count)

    def in_graph(self, hosts: Collection[str]) -> Iterator[Backlink]:
        """Yield the home page of each host that the host graph shows to link to one of these."""
        by_name = {_reversed_labels(host).encode(): host for host in hosts}
        targets = {number: by_name[name] for number, name in self._vertices() if name in by_name}
        if not targets:
            return
        target_of = self._linking_vertices(targets)
        if not target_of:
            return
        for number, name in self._vertices():
            if number in target_of:
                host = _reversed_labels(name.decode(errors="replace"))
                yield Backlink(f"http://{host}/", "", f"http://{target_of[number]}/")

    def _vertices(self) -> Iterator[list[bytes]]:
        """Yield each vertex's number and name."""
        return (row[:2] for row in _rows(self.vertices) if len(row) > 1)

    def _linking_vertices(self, targets: dict[bytes, str]) -> dict[bytes, str]:
        """Return the numbers of vertices that link to the targets, each with its target's host."""
        room = dict.fromkeys(targets, MOST_OF_A_FORUM)
        target_of: dict[bytes, str] = {}
        for source, target in (row for row in _rows(self.edges) if len(row) == 2):
            if room.get(target) and source not in target_of:
                room[target] -= 1
                target_of[source] = targets[target]
        return target_of


def indexed(state: State, forum: str) -> list[Backlink]:
    """Return the stored links to a forum or to the site above it. "" gives those with no target."""
    own = board_key(forum)
    links = (Backlink(*link) for _, link in state.scan(_prefix(forum)))
    keyed = ((link, board_key(link.target)) for link in links)
    fitting = (link for link, key in keyed if key.startswith(own) or own.startswith(key))
    return list(islice(fitting, MOST_OF_A_FORUM if forum else None))


def _reversed_labels(host: str) -> str:
    """Turn `forum.example.org` into the host graph's `org.example.forum`, or back."""
    return ".".join(reversed(host.split(".")))


def _prefix(target: str) -> str:
    return f"backlink:{digest(site_of(target))}:"


def in_list(path: Path) -> Iterator[Backlink]:
    """Return the backlinks in a table with a header, or in a plain list."""
    text = read_text(path, MOST_BYTES, "Split it into several files.")
    found = address_table(path, text, *_SOURCE, *SITE_COLUMNS)
    return _in_table(*found) if found else _in_plain_list(path, text)


def _in_table(table: Table, source: int) -> Iterator[Backlink]:
    title = next(iter(table.columns_named(_TITLE)), None)
    target = address_column(table, _TARGET)
    if target is None:
        _refuse_unnamed_target(table, source)
    for _, row in table.rows():
        if url := _address(cell(row, source)):
            words = " ".join(cell(row, title).split())
            yield Backlink(url, words[:_LONGEST_TITLE], _address(cell(row, target)))


def _refuse_unnamed_target(table: Table, source: int) -> None:
    """Raise UsageError if another column holds URLs, since those may or may not be the targets."""
    for column, name in enumerate(table.header):
        cells = table.sampled_cells(column)
        if column != source and cells and all(map(web_address, cells)):
            raise UsageError(
                f"{table.path}: the column {name!r} holds addresses too. Name it `target url` "
                "if it has the pages that are linked to, or else take it out."
            )


def _in_plain_list(path: Path, text: str) -> Iterator[Backlink]:
    for line in text_lines(text):
        match line.urls:
            case [source]:
                yield Backlink(source, "", "")
            case [source, target]:
                yield Backlink(source, "", target)
            case [_, _, _, *_]:
                raise UsageError(
                    f"{path}, line {line.number} has more than two addresses. Add a header that "
                    "names the columns `source url` and `target url`."
                )


def _address(text: str) -> str:
    is_bare = "://" not in text and "." in text
    return web_address(f"http://{text}" if is_bare else text) or ""


def _in_archive(path: Path) -> Iterator[Backlink]:
    for record in archive.records(path, most_bytes=_MOST_PAGE_BYTES):
        if not record.is_page or record.status != 200:
            continue
        url, response = web_address(record.url), record.response()
        if not url or not is_html(response):
            continue
        document = Document(response.text(), url)
        try:
            title = title_of(document)[:_LONGEST_TITLE]
        except TooLarge:
            continue
        for link, _ in links_in(document):
            yield Backlink(url, title, link.url)


def _rows(paths: list[Path]) -> Iterator[list[bytes]]:
    """Yield the fields of each line of a host graph, which is too large to decode."""
    for path in paths:
        with unpacked(path) as (plain, _):
            for line in iter(partial(plain.readline, 1 << 12), b""):
                yield line.translate(_TO_SPACES, _MARKS).lower().split()


def _is_table_of(shape: re.Pattern[bytes], rows: list[bytes]) -> bool:
    """Return whether the rows have this shape, below any title or header that names no pages."""
    heading = list(takewhile(lambda row: not shape.fullmatch(row), rows))
    names_pages = any(re.search(rb"://|url|domain|site|referring", row) for row in heading)
    return bool(rows and shape.fullmatch(rows[-1])) and not names_pages
