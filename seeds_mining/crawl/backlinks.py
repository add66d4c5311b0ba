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
from slicecore.archives.capture import Tally
from slicecore.errors import UsageError
from slicecore.files import READ_ERRORS, fingerprint, unpacked
from slicecore.limits import TooLarge
from slicecore.records import Gap, Reason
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
_NO_HEADING = re.compile(rb"\d.*|\S+ \d+|.*\d \d+|.*[a-z]\.[a-z]\S*(?: \d+)?")
_TO_SPACES = bytes.maketrans(b",;|", b"   ")
_MARKS = b'\xef\xbb\xbf\xff\xfe\0"'
_SAMPLED_ROWS = 50
_SKIPPED = "skipped backlinks:"


class Backlink(NamedTuple):
    """A page that links to `target`. An empty target stands for the crawl's start forums."""

    url: str
    title: str
    target: str


@dataclass
class Skipped:
    """Counts the lines or records of a file that could not be read."""

    count: int = 0
    first_line: int | None = None

    def add(self, line: int) -> None:
        self.count += 1
        self.first_line = self.first_line or line

    def store(self, name: str, state: State) -> None:
        if self.count:
            state.set(f"{_SKIPPED}{digest(name)}", [self.count, self.first_line])


@dataclass
class Backlinks:
    """The crawl's sources of backlinks.

    Each of `readers` is indexed once, under a name that changes when its file does. A host graph
    (`vertices` and `edges`) is too large to index, so it is read again for each look-up.
    """

    readers: dict[str, Callable[[Skipped], Iterable[Backlink]]] = field(default_factory=dict)
    files: dict[str, Path] = field(default_factory=dict)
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
        self.files[fingerprint(path)] = path
        if archive.format_of(path) in archive.HOLD_PAGES:
            self.readers[fingerprint(path)] = partial(_in_archive, path)
            return
        rows = [b" ".join(row) for row in islice(_rows(path), _SAMPLED_ROWS) if row]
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
        skipped = Skipped()
        links = self.readers[name](skipped) if name in self.readers else ()
        for count, link in enumerate(islice(links, done, None), done + 1):
            if site_of(link.url) != site_of(link.target):
                place = locate(link.target)
                target = place.board if place else link.target
                state.set(f"{_prefix(link.target)}{digest(link.url + target)}", list(link))
            if count % _LINKS_A_COMMIT == 0:
                yield Checkpoint(count)
        skipped.store(name, state)

    def gaps(self, state: State) -> Iterator[Gap]:
        """Name each file of which a part could not be read. A mended file has another name."""
        for name, path in self.files.items():
            if skipped := state.get(f"{_SKIPPED}{digest(name)}"):
                count, first_line = skipped
                where = f", the first at line {first_line:,}" if first_line else ""
                detail = f"damaged lines or records were skipped: {count:,}{where}"
                yield Gap(Reason.BAD_INPUT, str(path), f"{detail}. Mend the file, and run again")

    def in_graph(self, hosts: Collection[str], state: State) -> Iterator[Backlink]:
        """Yield the home page of each host that the host graph shows to link to one of these."""
        by_name = {_reversed_labels(host).encode(): host for host in hosts}
        vertices = partial(_sound_rows, self.vertices, _is_vertex, state)
        targets = {row[0]: by_name[row[1]] for row in vertices() if row[1] in by_name}
        if not targets:
            return
        target_of = self._linking_vertices(targets, state)
        if not target_of:
            return
        for number, name, *_ in vertices():
            if number in target_of:
                host = _reversed_labels(name.decode(errors="replace"))
                yield Backlink(f"http://{host}/", "", f"http://{target_of[number]}/")

    def _linking_vertices(self, targets: dict[bytes, str], state: State) -> dict[bytes, str]:
        """Return the numbers of vertices that link to the targets, each with its target's host."""
        room = dict.fromkeys(targets, MOST_OF_A_FORUM)
        target_of: dict[bytes, str] = {}
        for source, target in _sound_rows(self.edges, _is_edge, state):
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


def in_list(path: Path, skipped: Skipped | None = None) -> Iterator[Backlink]:
    """Return the backlinks in a table with a header, or in a plain list."""
    text = read_text(path, MOST_BYTES, "Split it into several files.")
    found = address_table(path, text, *_SOURCE, *SITE_COLUMNS)
    skipped = skipped or Skipped()
    return _in_table(*found, skipped) if found else _in_plain_list(path, text, skipped)


def _in_table(table: Table, source: int, skipped: Skipped) -> Iterator[Backlink]:
    title = next(iter(table.columns_named(_TITLE)), None)
    target = address_column(table, _TARGET)
    if target is None:
        _refuse_unnamed_target(table, source)
    for number, row in table.rows():
        url, linked = _address(cell(row, source)), _address(cell(row, target))
        if url and (linked or not cell(row, target)):
            words = " ".join(cell(row, title).split())
            yield Backlink(url, words[:_LONGEST_TITLE], linked)
        elif linked or any("/" in text for text in row):  # A total or a header has no address.
            skipped.add(number)


def _refuse_unnamed_target(table: Table, source: int) -> None:
    """Raise UsageError if another column holds URLs, since those may or may not be the targets."""
    for column, name in enumerate(table.header):
        cells = table.sampled_cells(column)
        if column != source and cells and all(map(web_address, cells)):
            raise UsageError(
                f"{table.path}: the column {name!r} holds addresses too. Name it `target url` "
                "if it has the pages that are linked to, or else take it out."
            )


def _in_plain_list(path: Path, text: str, skipped: Skipped) -> Iterator[Backlink]:
    for line in text_lines(text):
        match line.urls:
            case []:
                skipped.add(line.number)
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


def _in_archive(path: Path, skipped: Skipped) -> Iterator[Backlink]:
    tally = Tally()
    for record in archive.records(path, tally, most_bytes=_MOST_PAGE_BYTES):
        if not record.is_page or record.status != 200:
            continue
        url, response = web_address(record.url), record.response()
        if not url or not is_html(response):
            continue
        document = Document(response.text(), url)
        try:
            title = title_of(document)[:_LONGEST_TITLE]
        except TooLarge:
            skipped.count += 1
            continue
        for link, _ in links_in(document):
            yield Backlink(url, title, link.url)
    skipped.count += tally.damaged


def _rows(path: Path) -> Iterator[list[bytes]]:
    """Yield the fields of each line of a host graph, which is too large to decode."""
    with unpacked(path) as (plain, _):
        for line in iter(partial(plain.readline, 1 << 12), b""):
            yield line.translate(_TO_SPACES, _MARKS).lower().split()


def _sound_rows(
    paths: list[Path], is_sound: Callable[[list[bytes]], bool], state: State
) -> Iterator[list[bytes]]:
    """Yield a host graph's rows, and store how many of each file's are damaged."""
    for path in paths:
        skipped, has_begun = Skipped(), False
        for number, row in enumerate(_rows(path), 1):
            if is_sound(row):
                has_begun = True
                yield row
            elif row and row[0] != b"#" and (has_begun or _NO_HEADING.fullmatch(b" ".join(row))):
                skipped.add(number)
        skipped.store(fingerprint(path), state)


def _is_vertex(row: list[bytes]) -> bool:
    """A graph of domains has a third column, with the number of hosts."""
    return (len(row) == 2 or (len(row) == 3 and row[2].isdigit())) and row[0].isdigit()


def _is_edge(row: list[bytes]) -> bool:
    return len(row) == 2 and row[0].isdigit() and row[1].isdigit()


def _is_table_of(shape: re.Pattern[bytes], rows: list[bytes]) -> bool:
    """Return whether the rows have this shape, below any title or header that names no pages."""
    heading = list(takewhile(lambda row: not shape.fullmatch(row), rows))
    names_pages = any(re.search(rb"://|url|domain|site|referring", row) for row in heading)
    below = rows[len(heading) :]
    return sum(1 for row in below if shape.fullmatch(row)) > len(below) / 2 and not names_pages
