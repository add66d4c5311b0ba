"""Reads people's lists of sites: text, CSV, exported search results and backlink reports."""

import html
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NamedTuple
from urllib.parse import parse_qs, urlsplit

from indexwalk.urls.boards import locate, web_address
from seeds_mining.miner import Miner, MinerSettings
from seeds_mining.tables import SEPARATORS, Table, candidate_tables, cell, read_text
from slicecore.adapter import LOCAL, Checkpoint, Context, Output, Task, TaskArgs
from slicecore.errors import UsageError
from slicecore.files import path_text
from slicecore.records import Gap, Reason, Seed

IMPORT = "import"
MOST_BYTES = 100 << 20
_LONGEST_CELL = 2048
_ROWS_A_COMMIT = 10_000
_MOST_GAPS = 100
# Names of the column that holds the sites, best first. In a backlink report, they are the sources.
SITE_COLUMNS = (
    r"(?:referring|source|linking|from|origin) (?:page )?(?:url|page|link)|url from|backlinks?",
    r"(?:(?:forum|board|site|page|result) )?(?:url|uri|link|address|adresse)s?|href",
    r"(?:(?:referring|root|source|linking) )?(?:domain|site|host)s?(?: name)?|web ?site|home ?page",
)
_LIKE_AN_ADDRESS = re.compile(r"\w[.:/]+[^\W\d]")
_URL = re.compile(r"""\b(?:https?://|(?<![\w.@/-])www\.)[^\s"<>|]+""", re.IGNORECASE)
_BARE = re.compile(
    r"(?:(?:[\w-]{1,63}\.){1,8}(?!(?:csv|txt|xlsx?|pdf|html?|php|png|jpg|docx?)\b)[^\W\d_]{2,20}"
    r"|localhost|\d{1,3}(?:\.\d{1,3}){3})(?::\d+)?(?:/\S*)?",
    re.IGNORECASE,
)
_OTHER_SCHEME = re.compile(r"(?!https?:)(?:[a-z]{2,12}://|mailto:|javascript:)", re.IGNORECASE)
_MISTYPED = re.compile(r"(?i)h\w{2,4}[:;]?/|www\b|[\w.-]*\w\.\.\w")
_SEARCH_ENGINE = re.compile(r"(?:^|\.)(?:google\.[a-z.]{2,6}|duckduckgo\.com)$")
_BULLET = re.compile(r"^\s*(?:[-*•]|\d+[.)])\s+")


class Line(NamedTuple):
    """A line of a list. If `urls` is empty, `text` looked like an address but is not usable."""

    number: int
    urls: list[str]
    text: str


@dataclass
class ListTask(TaskArgs):
    kind = "list"


class SeedListSettings(MinerSettings):
    changed_at: float  # A list that was edited is read again, and its old gaps go.


class ListMiner(Miner[SeedListSettings]):
    def __init__(self, settings: SeedListSettings, path: Path) -> None:
        super().__init__(settings)
        self._path = path
        if not any(line.urls for line in read_list(path)):
            raise UsageError(f"{path} holds no web address. List one a line, or in a URL column.")

    def first_tasks(self) -> Iterator[Task]:
        yield Task.of(ListTask(), "list", LOCAL)

    def run(self, task: Task, ctx: Context) -> Iterator[Output]:
        done, gaps = ctx.checkpoint or 0, 0
        for count, line in enumerate(islice(read_list(self._path), done, None), done + 1):
            yield from map(self._seed, line.urls)
            if not line.urls and gaps < _MOST_GAPS:
                gaps += 1
                detail = f"{line.text[:80]!r} is no http or https address"
                if gaps == _MOST_GAPS:
                    detail += ". Further such lines are skipped, and not listed"
                yield Gap(Reason.BAD_INPUT, f"{self._path}, line {line.number}", detail, False)
            if count % _ROWS_A_COMMIT == 0:
                yield Checkpoint(count)

    def _seed(self, url: str) -> Seed:
        found_on = path_text(self._path)
        place = locate(url)
        if place is None:
            return Seed(url, IMPORT, found_on)
        threads = [place.thread] if place.thread else []
        return Seed(place.board, IMPORT, found_on, place.engine, threads=threads)


def read_list(path: Path) -> Iterator[Line]:
    """Return the lines that name sites. If a header names a column of addresses, read only it."""
    text = read_text(path, MOST_BYTES, "Give it to `seeds corpus`.")
    found = address_table(path, text, *SITE_COLUMNS)
    return _table_lines(*found) if found else text_lines(text)


def address_table(path: Path, text: str, *names: str) -> tuple[Table, int] | None:
    """Return the table in a text, with its column of addresses.

    A title or a cell such as "Links, 2012" looks like a header, so a reading whose column shows
    addresses comes first.
    """
    fallback = None
    for table in candidate_tables(path, text):
        column = address_column(table, *names)
        if column is None:
            continue
        if any(map(_is_address, table.sampled_cells(column))):
            return table, column
        fallback = fallback or (table, column)
    return fallback


def _is_address(text: str) -> bool:
    """A cell that holds a whole row was read with the wrong separator."""
    return len(_addresses(text)) == 1 and not re.search(r"[;\t|]", text)


def address_column(table: Table, *names: str) -> int | None:
    """Return the best column with one of these names, judging by its cells as well.

    A column headed "Links" or "Backlinks" often holds counts. One that shows no address is
    taken only if no other does, and never if it holds numbers.
    """
    sampled = {column: table.sampled_cells(column) for column in table.columns_named(*names)}
    for column, cells in sampled.items():
        if any(map(_addresses, cells)):
            return column
    for column, cells in sampled.items():
        if not any(text[0].isdigit() for text in cells):
            return column
    return None


def _table_lines(table: Table, column: int) -> Iterator[Line]:
    for number, row in table.rows():
        text = cell(row, column)
        if "\n" in text and len(text) > _LONGEST_CELL:
            raise table.unclosed_quote(f"the cell that ends on line {number} spans many lines")
        urls = _addresses(text)
        if urls or _LIKE_AN_ADDRESS.search(text):
            yield Line(number, urls, text)
        elif len(row) != len(table.header) and any(map(_URL.search, row)):
            yield Line(number, [], text or table.separator.join(row))  # Its cells have shifted.


def text_lines(text: str) -> Iterator[Line]:
    """Yield the lines that name sites in a file with no header: plain text, JSON or HTML."""
    is_markup = text[:200].lstrip().startswith("<")
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        line = _BULLET.sub("", line.replace(r"\/", "/")).strip()
        if line.startswith("#"):
            continue
        urls = _addresses(html.unescape(line) if is_markup else line)
        if urls or "://" in line or _OTHER_SCHEME.match(line) or _MISTYPED.match(line):
            yield Line(number, urls, line)


def _addresses(text: str) -> list[str]:
    """Return the web addresses in a line or cell. Bare domains count only if it has no URL."""
    if _OTHER_SCHEME.match(text):
        return []
    written = [url for found in _URL.findall(text) for url in _split(found)]
    urls = map(_with_scheme, written or _bare_domains(text))
    return list(filter(None, (web_address(_search_result_target(url)) for url in urls)))


def _bare_domains(text: str) -> Iterator[str]:
    for part in re.split(f"[{SEPARATORS}]", text):
        without_remark = re.split(r"\s[#(–-]", part)[0].strip("\"' \xa0")
        if _BARE.fullmatch(without_remark):
            yield without_remark


def _with_scheme(url: str) -> str:
    return url if re.match("(?i)https?://", url) else f"http://{url}"


def _split(found: str) -> Iterator[str]:
    """Yield the addresses in a run of text. A comma or semicolon ends one, except a forum's."""
    for part in re.split(r"(?:[,;]|\]\()(?=https?://)", found):
        cut = re.split("[,;]", part)[0]
        url = (part if locate(part) and not locate(cut) else cut).rstrip(".:!'")
        while url.endswith((")", "]")) and url.count("(") + url.count("[") == 0:
            url = url[:-1].rstrip(".")
        yield url


def _search_result_target(url: str) -> str:
    """Return the result that a search engine's link leads to. Return any other link as it is."""
    parts = urlsplit(web_address(url) or "")
    if not _SEARCH_ENGINE.search(parts.netloc):
        return url
    query = parse_qs(parts.query)
    targets = (value for name in ("url", "q", "uddg") for value in query.get(name, ()))
    return next(filter(web_address, targets), url)
