"""Reads people's lists of sites: text, CSV, exported search results and backlink reports."""

import csv
import html
import io
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple
from urllib.parse import parse_qs, urlsplit

from indexwalk.urls.boards import locate, web_address
from seeds_mining.miner import Miner, MinerSettings
from slicecore.adapter import LOCAL, Checkpoint, Context, Output, Task
from slicecore.errors import UsageError
from slicecore.files import path_text
from slicecore.http.messages import decode
from slicecore.records import Gap, Reason, Seed

IMPORT = "import"
MOST_BYTES = 100 << 20
_ROWS_ABOVE_A_HEADER = 30
_ROWS_A_COMMIT = 10_000
_MOST_GAPS = 100
# Names of the column that holds the sites, best first. In a backlink report, they are the sources.
_COLUMNS = [
    re.compile(names)
    for names in (
        r"(?:referring|source|linking|from|origin) (?:page )?(?:url|page|link)|url from|backlinks?",
        r"(?:(?:forum|board|site|page|result) )?(?:url|uri|link|address|adresse)s?|href",
        r"(?:(?:referring|root|source|linking) )?(?:domain|site|host)s?(?: name)?"
        r"|web ?site|home ?page",
    )
]
_URL = re.compile(r"""\b(?:https?://|(?<![\w.@/-])www\.)[^\s"<>|]+""", re.IGNORECASE)
_BARE = re.compile(
    r"(?:(?:[\w-]{1,63}\.){1,8}(?!(?:csv|txt|xlsx?|pdf|html?|php|png|jpg|docx?)\b)[^\W\d_]{2,20}"
    r"|localhost|\d{1,3}(?:\.\d{1,3}){3})(?::\d+)?(?:/\S*)?",
    re.IGNORECASE,
)
_OTHER_SCHEME = re.compile(r"(?!https?:)(?:[a-z]{2,12}://|mailto:|javascript:)", re.IGNORECASE)
_SEARCH_ENGINE = re.compile(r"(?:^|\.)(?:google\.[a-z.]{2,6}|duckduckgo\.com)$")
_BULLET = re.compile(r"^\s*(?:[-*•]|\d+[.)])\s+")


class Line(NamedTuple):
    """A line that holds `urls`, or else something that should have been one."""

    number: int
    urls: list[str]
    text: str


class ListSettings(MinerSettings):
    changed_at: float  # A list that was edited is read again, and its old gaps go.


class ListMiner(Miner[ListSettings]):
    def __init__(self, settings: ListSettings, path: Path) -> None:
        super().__init__(settings)
        self._path = path
        if not any(line.urls for line in read_list(path)):
            raise UsageError(f"{path} holds no web address. List one a line, or in a URL column.")

    def first_tasks(self) -> Iterator[Task]:
        yield Task("list", LOCAL)

    def run(self, task: Task, ctx: Context) -> Iterator[Output]:
        done, gaps = ctx.checkpoint or 0, 0
        for count, line in enumerate(islice(read_list(self._path), done, None), done + 1):
            yield from map(self._seed, line.urls)
            if not line.urls and (gaps := gaps + 1) <= _MOST_GAPS:
                detail = f"{line.text[:80]!r} is no http or https address"
                yield Gap(Reason.BAD_INPUT, f"{self._path}, line {line.number}", detail, False)
            if count % _ROWS_A_COMMIT == 0:
                yield Checkpoint(count)

    def _seed(self, url: str) -> Seed:
        if place := locate(url):
            threads = [place.thread] if place.thread else []
            return Seed(place.board, IMPORT, path_text(self._path), place.engine, threads=threads)
        return Seed(url, IMPORT, path_text(self._path))


def read_list(path: Path) -> Iterator[Line]:
    if path.stat().st_size > MOST_BYTES:
        raise UsageError(f"{path} is over {MOST_BYTES >> 20} MB. Give it to `seeds corpus`.")
    text = decode(path.read_bytes())
    if text.count("\0", 0, 2000) > 1:
        raise UsageError(f"{path} is not text. Unpack it, or save the spreadsheet as CSV (UTF-8).")
    for separator in ",;\t|":
        if (column := _url_column(text, separator)) is not None:
            return _table_lines(path, text, separator, *column)
    return _text_lines(text)


def _rows(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
    return ((reader.line_num, row) for row in reader)


def _url_column(text: str, separator: str) -> tuple[int, int] | None:
    """The header's line, and the place in it of the best column. A lone word is no table."""
    for number, row in islice(_rows(text[: 1 << 16], separator), _ROWS_ABOVE_A_HEADER):
        if any(_URL.match(cell.strip()) for cell in row[:1]):
            break
        spaced = (re.sub(r"(?<=[a-z])(?=[A-Z])", " ", cell) for cell in row)
        names = [" ".join(re.findall(r"[^\W_]+", cell.lower())) for cell in spaced]
        for wanted in _COLUMNS if len(row) > 1 else ():
            if places := [at for at, name in enumerate(names) if wanted.fullmatch(name)]:
                return number, places[0]
    return None


def _table_lines(path: Path, text: str, separator: str, header: int, column: int) -> Iterator[Line]:
    try:
        for number, row in _rows(text, separator):
            cell = row[column].strip() if column < len(row) else ""
            if "\n" in cell and len(cell) > 2048:
                raise csv.Error(f"the cell that ends on line {number} spans many lines")
            urls = _addresses(cell) if number > header else []
            if urls or (number > header and re.search(r"\w[.:/]+[^\W\d]", cell)):
                yield Line(number, urls, cell)
    except csv.Error as error:
        raise UsageError(f"{path}: {error}. Look for a quote that is not closed.") from None


def _text_lines(text: str) -> Iterator[Line]:
    is_markup = text[:200].lstrip().startswith("<")
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        line = _BULLET.sub("", line.replace(r"\/", "/")).strip()
        if not line.startswith("#"):
            urls = _addresses(html.unescape(line) if is_markup else line)
            if urls or "://" in line or _OTHER_SCHEME.match(line):
                yield Line(number, urls, line)


def _addresses(text: str) -> list[str]:
    if _OTHER_SCHEME.match(text):
        return []
    written = [url for found in _URL.findall(text) for url in _split(found)]
    if not written:
        cells = (
            re.split(r"\s[#(–-]", cell)[0].strip("\"' \xa0") for cell in re.split("[,;\t|]", text)
        )
        written = [cell for cell in cells if _BARE.fullmatch(cell)]
    whole = (url if re.match("(?i)https?://", url) else f"http://{url}" for url in written)
    return list(filter(None, (web_address(_unwrapped(url)) for url in whole)))


def _split(found: str) -> Iterator[str]:
    """Commas and semicolons end an address, unless they are part of a forum's own."""
    for part in re.split(r"(?:[,;]|\]\()(?=https?://)", found):
        cut = re.split("[,;]", part)[0]
        url = (part if locate(part) and not locate(cut) else cut).rstrip(".:!'")
        while url.endswith((")", "]")) and url.count("(") + url.count("[") == 0:
            url = url[:-1].rstrip(".")
        yield url


def _unwrapped(url: str) -> str:
    """A search engine's link to a result stands for the result."""
    parts = urlsplit(web_address(url) or "")
    if not _SEARCH_ENGINE.search(parts.netloc):
        return url
    query = parse_qs(parts.query)
    targets = (value for name in ("url", "q", "uddg") for value in query.get(name, ()))
    return next(filter(web_address, targets), url)
