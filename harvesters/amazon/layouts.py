"""Tells a file's layout from its first lines, and splits it into reviews or products."""

import codecs
import re
from collections.abc import Iterable, Iterator
from contextlib import nullcontext, suppress
from itertools import chain

from harvesters.amazon.pages import PageReview, saved_reviews
from harvesters.amazon.rows import DataReview, describes_product, edition_of, row_of
from harvesters.kit.input_files import InputFile
from harvesters.kit.lines import LONGEST_LINE, UNREADABLE, Dump, LineReader, fault_of
from harvesters.kit.two_pass import Located, ParseError
from harvesters.mail.mime import decoded

# A product's line stays bytes until the second pass, which alone needs it.
Entry = DataReview | PageReview | bytes
KNOWN_LAYOUTS = (
    "the data sets of 2013 (product/productId: ... lines), 2014 and 2018 (JSON lines with asin and "
    "unixReviewTime) and 2023 (JSON lines with parent_asin and timestamp), their metadata files, "
    "and review pages as HTML, WARC, ARC or WACZ"
)
_FIELD = re.compile(rb"((?:product|review)/\w+): ?(.*)", re.DOTALL)
_MARKUP = re.compile(rb"\s*<(?:!|\?xml|html|head|body|div|meta|script)", re.IGNORECASE)
_LONE_CR = re.compile(rb"\}\r\{|\rreview/")
_UNKNOWN = {
    b"": "the file is empty",
    b"[": "unknown layout. If it is a JSON list, put each row on a line: jq -c '.[]'",
}
_LINES_LOOKED_AT = 50
_BYTES_LOOKED_AT = 1 << 20


def entries(member: InputFile, most_bytes: int) -> Iterator[Located[Entry] | ParseError]:
    reader = LineReader(Dump(member.name, 0, lambda: nullcontext((member.stream, member.raw))))
    yield from _by_layout(_lines(reader, member.name), member.name, most_bytes)
    for gap in reader.gaps():
        yield ParseError(
            member.name, "its end" if reader.position.damage else "a long line", gap.detail
        )


def _lines(reader: LineReader, file: str) -> Iterator[Located[bytes]]:
    number = 0
    for block in reader.blocks():
        for number, line in enumerate(block, number + 1):  # noqa: B020
            yield Located(line.removeprefix(codecs.BOM_UTF8), file, f"line {number:,}", len(line))
        reader.position.lines = number


def _by_layout(
    lines: Iterator[Located[bytes]], file: str, most_bytes: int
) -> Iterable[Located[Entry] | ParseError]:
    start, size = [], 0
    for line in lines:
        start.append(line)
        size += line.size
        if len(start) == 1 and _LONE_CR.search(line.value):
            return [line.flaw("its lines end in CR alone: convert them to LF")]
        if _FIELD.match(line.value):
            return _blocks(chain(start, lines))
        if _MARKUP.match(line.value):
            return _page(chain(start, lines), file, most_bytes)
        with suppress(*UNREADABLE):
            row = row_of(_bare(line.value))
            if edition_of(row) or describes_product(row):
                return _rows(chain(start, lines), are_reviews=bool(edition_of(row)))
        if size > _BYTES_LOOKED_AT or (len(start) > _LINES_LOOKED_AT and line.value.strip()):
            break
    first = b"".join(line.value for line in start).lstrip()[:1]
    what = _UNKNOWN.get(first, "unknown layout")
    return [ParseError(file, "its start", f"{what}. Known layouts: {KNOWN_LAYOUTS}")]


def _bare(line: bytes) -> bytes:
    """Strip the brackets and commas of a JSON list that has one row on each line."""
    return line.strip().lstrip(b"[").rstrip(b",]")


def _rows(
    lines: Iterable[Located[bytes]], are_reviews: bool
) -> Iterator[Located[Entry] | ParseError]:
    for line in lines:
        if bare := _bare(line.value):
            try:
                entry = DataReview(row_of(bare)) if are_reviews else bare
            except UNREADABLE as error:
                yield line.flaw(f"bad line ({fault_of(error)})")
            else:
                yield Located(entry, line.file, line.place, line.size)


def _blocks(lines: Iterable[Located[bytes]]) -> Iterator[Located[Entry] | ParseError]:
    """Read the 2013 layout. A repeated field begins a review, with or without an empty line."""
    fields: dict[bytes, bytearray] = {}
    first, value, size = None, bytearray(), 0
    for line in lines:
        if found := _FIELD.match(line.value):
            if first and (found[1] in fields or found[1] == b"product/productId"):
                yield _block(first, fields, size)
                fields, first, size = {}, None, 0
            first = first or line
        if (size := size + line.size) > LONGEST_LINE:
            continue
        if found:
            fields[found[1]] = value = bytearray(found[2].strip())
        elif fields and line.value.strip():
            value += b"\n" + line.value.strip()
        elif line.value.strip():
            yield line.flaw("bad line (it belongs to no review)")
    if first:
        yield _block(first, fields, size)


def _block(
    first: Located[bytes], fields: dict[bytes, bytearray], size: int
) -> Located[Entry] | ParseError:
    if size > LONGEST_LINE:
        return first.flaw(f"bad review (longer than {LONGEST_LINE >> 20} MB)")
    row = {key.decode(): decoded(bytes(value), None, "cp1252") for key, value in fields.items()}
    try:
        return Located(DataReview(row), first.file, first.place, size)
    except UNREADABLE as error:
        return first.flaw(f"bad review ({fault_of(error)})")


def _page(
    lines: Iterable[Located[bytes]], file: str, most_bytes: int
) -> Iterator[Located[Entry] | ParseError]:
    body = bytearray()
    for line in lines:
        body += line.value
        if len(body) > most_bytes:
            break
    yield from saved_reviews(Located(bytes(body), file, "its start"), most_bytes)
