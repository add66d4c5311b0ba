"""Indexes of one capture a line: CDX, CDXJ and ClueWeb's id-to-URL maps."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain, compress
from typing import Any

import orjson

from slicecore.archives.capture import Capture, Tally, from_stamp, number
from slicecore.archives.frames import FrameReader
from slicecore.archives.matching import ORDINARY_URL
from slicecore.errors import UsageError

Keep = Callable[[str], object]
# Says of each `link_key`, cut at its query, whether it may be wanted. It must accept ''.
Sift = Callable[[list[str]], Iterable[object]]

_LONGEST_LINE = 1 << 20
_CDX_NAMES = {
    "a": "url",
    "b": "timestamp",
    "m": "mime",
    "s": "status",
    "k": "digest",
    "S": "length",
}
# Without a header line, the number of fields tells the layout.
_CDX_LAYOUTS = {7: "NbamskS", 9: "NbamskrVg", 10: "NbamskrMVg", 11: "NbamskrMSVg"}
MAP_LINE = rf"[^ \t\n]++[ \t]{ORDINARY_URL}"
CDX_LINE = rf"[^ \n]++ \d{{14}} {ORDINARY_URL}(?:(?: [^ \n]++){{4}}(?:(?: [^ \n]++){{2,4}})?+)"
CDXJ_LINE = rf'[^ \n]++ \d++ \{{"url": ?"{ORDINARY_URL}".*\}}'
_MAP_ROW = re.compile(r'\s*"?(?P<id>[\w-]++)(?P<gap>[ \t,;"]++)(?P<rest>https?:.*)')
_JSON_URL = re.compile(r'"url": ?"([^"\\]*)"')


def lines_of(plain: FrameReader, tally: Tally) -> Iterator[list[str]]:
    """Yield lists of whole lines, reading on past damage."""
    while True:
        rest = b""
        for chunk in plain.chunks():
            whole, _, rest = (rest + _with_line_feeds(chunk)).rpartition(b"\n")
            if len(rest) > _LONGEST_LINE:
                rest = b"?"  # Its end will count as a bad line.
            yield _lines(whole)
        if not plain.mend():
            yield _lines(rest)
            return
        tally.damaged += 1


def sifted(
    batches: Iterator[list[str]], shape: str, tally: Tally, sift: Sift
) -> Iterator[list[str]]:
    """Drop the ordinary lines that are not wanted, with no step in Python for each."""
    keys_in = re.compile(rf"{shape}\n|.*\n").findall
    for lines in batches:
        kept = list(compress(lines, sift(keys_in("\n".join(lines) + "\n"))))
        tally.read += len(lines) - len(kept)
        yield kept


def _with_line_feeds(chunk: bytes) -> bytes:
    return chunk.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in chunk else chunk


def _lines(text: bytes) -> list[str]:
    return text.decode("utf-8-sig", "replace").split("\n")


def without_further_columns(batches: Iterator[list[str]]) -> Iterator[list[str]]:
    """Cut an id map down to ids and URLs, if its first lines show that it has more columns.

    ClueWeb's own maps do not quote a URL that holds their separator, so no single line can tell.
    """
    first = next((lines for lines in batches if any(lines)), [])
    separator = _separator_of_further_columns(first)
    for lines in chain([first], batches):
        yield [_id_and_url(line, separator) for line in lines] if separator else lines


def _separator_of_further_columns(lines: list[str]) -> str | None:
    rows = list(filter(None, map(_MAP_ROW.match, lines)))
    if not rows:
        return None
    separator = (rows[0]["gap"].strip(' "') or " ")[0]
    rests = [row["rest"].rstrip(" ") for row in rows]
    if not all(separator in rest for rest in rests):
        return None
    # No URL holds white space or a quote, or ends in a separator.
    if all(re.search(rf'[\s"]|{separator}$', rest) for rest in rests):
        return separator
    header = [line for line in lines[: lines.index(rows[0].string)] if separator in line]
    if header:
        return separator if header[-1].count(separator) > 1 else None
    if len(rows) == 1 and rows[0]["gap"] == ", ":  # This is ClueWeb12's own spelling.
        return None
    raise UsageError(
        f"In the id map that begins with {rows[0]['id']}, every URL holds {separator!r}, which may "
        "begin a further column. Add a header line that names each column."
    )


def _id_and_url(line: str, separator: str) -> str:
    row = _MAP_ROW.match(line)
    if not row:
        return line
    is_quoted = line[: row.start("rest")].rstrip(" ").endswith('"')
    url = row["rest"].partition('"' if is_quoted else separator)[0]
    return f"{row['id']} {url.strip()}"


def read_id_map(batches: Iterator[list[str]], tally: Tally, keep: Keep) -> Iterator[Capture]:
    for lines in batches:
        for line in lines:
            name, mark, rest = line.partition("http")
            if mark and name:
                tally.read += 1
                if keep(url := mark + rest.partition("\t")[0].partition('",')[0].rstrip(' "')):
                    yield Capture(url, id=name.strip(' \t,;"'))
            elif line.strip(" \t\r,;"):
                tally.damaged += 1


def read_cdx(batches: Iterable[list[str]], tally: Tally, keep: Keep) -> Iterator[Capture]:
    """Read CDX and CDXJ, which may be mixed, and the JSON lines that index servers give."""
    declared = ""
    for line in chain.from_iterable(batches):
        if line.startswith(("!", "@")):
            continue
        if (line := line.rstrip()).endswith("}"):
            yield from _json_line(line, tally, keep)
            continue
        values = line.split()
        if not values:
            continue
        if values[0] == "CDX":
            declared = "".join(values[1:]) if "a" in values else ""
        elif layout := _layout_of(values, declared):
            tally.read += 1
            if keep(values[layout.index("a")]):
                yield _cdx_capture(values, layout)
        elif len(values) == 21:  # A ZipNum block can end without a line break.
            yield from read_cdx([[" ".join(values[:11]), " ".join(values[10:])]], tally, keep)
        else:
            tally.damaged += 1


def _layout_of(values: list[str], declared: str) -> str | None:
    """Return the letters that name a CDX line's fields, or None if it fits no layout."""
    if len(values) == len(declared):
        return declared
    layout = _CDX_LAYOUTS.get(len(values))
    return layout if layout and values[1].isdecimal() else None


def _cdx_capture(values: list[str], layout: str) -> Capture:
    fields = dict(zip(layout, values, strict=True))
    return capture_of({name: fields.get(letter) for letter, name in _CDX_NAMES.items()})


def _json_line(line: str, tally: Tally, keep: Keep) -> Iterator[Capture]:
    if (quick := _JSON_URL.search(line)) and not keep(quick[1]):
        tally.read += 1
        return
    stamp, text = "", line
    if not line.startswith("{"):
        _, _, after_key = line.partition(" ")
        stamp, _, text = after_key.partition(" ")
    try:
        fields = orjson.loads(text)
    except orjson.JSONDecodeError:
        fields = None
    if not isinstance(fields, dict) or not isinstance(fields.get("url"), str):
        tally.damaged += 1
        return
    tally.read += 1
    if quick or keep(fields["url"]):
        yield capture_of({"timestamp": stamp} | fields)


def capture_of(fields: Mapping[str, Any]) -> Capture:
    given = {name: str(value) for name, value in fields.items() if value not in ("-", None)}
    return Capture(
        given.get("url", ""),
        from_stamp(given.get("timestamp", "")),
        None,
        number(given.get("status")),
        given.get("mime"),
        given.get("digest", "").rpartition(":")[2] or None,
        number(given.get("length")),
    )
