"""Who links to a forum: from exported lists, WARC files, a snapshot, or a host graph."""

import csv
import io
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from indexwalk.engine import Document
from indexwalk.urls.boards import board_key, locate, web_address
from seeds_mining.crawl.frontier import digest
from seeds_mining.crawl.goal import links_in
from seeds_mining.lists import read_list
from slicecore.adapter import Checkpoint
from slicecore.archives import files as archive
from slicecore.errors import UsageError
from slicecore.files import READ_ERRORS, fingerprint, unpacked
from slicecore.http.messages import decode
from slicecore.limits import TooLarge
from slicecore.state import State
from slicecore.urls import site_of

MOST_OF_A_FORUM = 200
_LINKS_A_COMMIT = 5000
_MOST_PAGE_BYTES = 2 << 20
_SOURCE = (
    r"(?:referring|source|linking|from|origin)(?: page)?(?: url| link)?"
    r"|(?:page )?url(?: from)?|backlink"
)
_TARGET = r"(?:target|destination|linked|to)(?: page)?(?: url| link)?|url to|link url"
_TITLE = r"(?:(?:referring|source|linking) )?(?:page )?title"
_VERTEX = re.compile(rb"\d+\t[a-z][a-z\d-]*\.[^\s/]+(?:\t\d+)?\r?\n?")
_EDGE = re.compile(rb"\d+\t\d+\r?\n?")


class Backlink(NamedTuple):
    """Without a `target`, it links to the forums that the crawl starts from."""

    url: str
    title: str
    target: str


@dataclass
class Backlinks:
    """`readers` are indexed once, by a name that changes with them. A host graph is too large."""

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
                raise UsageError(f"{path} cannot be read: {error}. Get it again.") from None
        if bool(found.vertices) != bool(found.edges):
            raise UsageError("--backlinks: a host graph needs both its vertices and its edges.")
        return found

    def _add(self, path: Path) -> None:
        if archive.format_of(path) in archive.HOLD_PAGES:
            self.readers[fingerprint(path)] = partial(_in_archive, path)
            return
        first = next(_lines([path]), b"")
        if _EDGE.fullmatch(first) or _VERTEX.fullmatch(first):
            (self.edges if _EDGE.fullmatch(first) else self.vertices).append(path)
        elif any(in_list(path)):
            self.readers[fingerprint(path)] = partial(in_list, path)
        else:
            raise UsageError(
                f"{path} holds no backlink. On each line give the linking page's URL and then "
                "the forum's, or name columns `source url` and `target url`."
            )

    def index(self, name: str, state: State, done: int) -> Iterator[Checkpoint]:
        links = self.readers[name]() if name in self.readers else ()
        for count, link in enumerate(islice(links, done, None), done + 1):
            if site_of(link.url) != site_of(link.target):
                place = locate(link.target)
                target = place.board if place else link.target
                state.set(f"{_prefix(link.target)}{digest(link.url + target)}", list(link))
            if count % _LINKS_A_COMMIT == 0:
                yield Checkpoint(count)

    def in_graph(self, hosts: Collection[str]) -> Iterator[Backlink]:
        """Three passes: for the hosts' numbers, the edges to them, and their sources' names."""
        names = {".".join(reversed(host.split("."))).encode(): host for host in hosts}
        rows = (line.split() for line in _lines(self.vertices))
        wanted = {row[0]: names[row[1]] for row in rows if row[1:] and row[1] in names}
        room, sources = dict.fromkeys(wanted, MOST_OF_A_FORUM), dict[bytes, str]()
        for line in _lines(self.edges if wanted else []):
            source, _, target = line.rstrip().partition(b"\t")
            if room.get(target) and source not in sources:
                room[target] -= 1
                sources[source] = wanted[target]
        for row in (line.split() for line in _lines(self.vertices if sources else [])):
            if row[1:] and row[0] in sources:
                host = ".".join(reversed(row[1].decode(errors="replace").split(".")))
                yield Backlink(f"http://{host}/", "", f"http://{sources[row[0]]}/")


def indexed(state: State, forum: str) -> list[Backlink]:
    """Links to a forum's own pages, or to the site above it. "" stands for those without target."""
    own = board_key(forum)
    links = (Backlink(*link) for _, link in state.scan(_prefix(forum)))
    keyed = ((link, board_key(link.target)) for link in links)
    fitting = (link for link, key in keyed if key.startswith(own) or own.startswith(key))
    return list(islice(fitting, MOST_OF_A_FORUM if forum else None))


def _prefix(target: str) -> str:
    return f"backlink:{digest(site_of(target))}:"


def in_list(path: Path) -> Iterator[Backlink]:
    lines = read_list(path)  # It refuses what is too large, or no text.
    text = decode(path.read_bytes())
    for separator in ",;\t|":
        rows = csv.reader(
            io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True
        )
        try:
            if columns := next(filter(None, map(_columns, islice(rows, 30))), None):
                yield from filter(None, (_backlink(row, columns) for row in rows))
                return
        except csv.Error as error:
            raise UsageError(f"{path}: {error}. Look for a quote that is not closed.") from None
    for line in lines:
        if line.urls:
            yield Backlink(line.urls[0], "", line.urls[1] if line.urls[1:] else "")


def _columns(header: list[str]) -> list[int | None] | None:
    spaced = (re.sub(r"(?<=[a-z])(?=[A-Z])", " ", cell) for cell in header)
    names = [" ".join(re.findall(r"[^\W_]+", cell.lower())) for cell in spaced]
    places = [
        next((at for at, name in enumerate(names) if re.fullmatch(wanted, name)), None)
        for wanted in (_SOURCE, _TITLE, _TARGET)
    ]
    return places if places[0] is not None and places[1:] != [None, None] else None


def _backlink(row: list[str], columns: list[int | None]) -> Backlink | None:
    source, title, target = ("" if at is None else "".join(row[at : at + 1]) for at in columns)
    url = _address(source)
    return Backlink(url, " ".join(title.split())[:100], _address(target)) if url else None


def _address(cell: str) -> str:
    cell = cell.strip()
    is_bare = "://" not in cell and "." in cell
    return web_address(f"http://{cell}" if is_bare else cell) or ""


def _in_archive(path: Path) -> Iterator[Backlink]:
    for record in archive.records(path, most_bytes=_MOST_PAGE_BYTES):
        url = web_address(record.url) if record.is_page and record.status == 200 else None
        if url and "html" in ((reply := record.reply()).header("Content-Type") or "html").lower():
            document = Document(reply.text(), url)
            try:
                title = " ".join((document.root.findtext("head/title") or "").split())[:100]
            except TooLarge:
                continue
            yield from (Backlink(url, title, link.url) for link, _ in links_in(document))


def _lines(paths: list[Path]) -> Iterator[bytes]:
    for path in paths:
        with unpacked(path) as (plain, _):
            yield from iter(partial(plain.readline, 1 << 12), b"")
