"""Reads the rows of a dump's XML, and puts them in the API's shape.

Each row is parsed alone. So a bad one costs no other, and no entity of a DTD is ever known.
"""

import re
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from functools import cache
from html import escape
from typing import NamedTuple, TypeVar

from lxml import etree

from harvesters.kit.lines import LineReader
from harvesters.stackexchange.items import Item
from slicecore.limits import check

T = TypeVar("T")
QUESTION, ANSWER = 1, 2
_WATERMARKS = (1_000_000_001, 1_000_000_010)  # Invented posts in the release of June 2025.
_CONTROLS = re.compile(
    rb"&#x0*(?:[0-8bcef]|1[0-9a-f]|fff[ef]|d[89a-f]\w\w);|&#0*(?:[0-8]|1[124-9]|2\d|3[01]);"
    rb"|[\x00-\x08\x0b\x0c\x0e-\x1f]",
    re.IGNORECASE,
)
_CLOSING = re.compile(rb"/(posts|comments|users)\s*>|(posts|comments|users)\s*/>", re.IGNORECASE)
_NUMBERS = re.compile(r"Id$|Count$|Votes$|^Score$|^Reputation$|^Views$")
_RENAMED = {"views": "view_count", "up_votes": "up_vote_count", "down_votes": "down_vote_count"}
_MOST_ATTRIBUTES = 10_000
_DROPPED = ("post_type_id", "email_hash")


class XmlRow:
    """A row's tag. It is parsed only when more than its ids and its date are needed."""

    __slots__ = ("tag",)

    def __init__(self, tag: bytes) -> None:
        self.tag = tag

    def number(self, name: str) -> int:
        return int(self._value(name))

    def created(self) -> int:
        return _epoch(self._value("CreationDate"))

    def fields(self) -> dict[str, str]:
        quotes = self.tag.count(b'"') + self.tag.count(b"'")
        check(quotes // 2, _MOST_ATTRIBUTES, "attributes")
        parser = etree.XMLParser(resolve_entities=False, no_network=True, huge_tree=True)
        element = b"<" + self.tag.rstrip()
        element += b"" if element.endswith(b"/>") else b"</row>"
        try:
            try:
                root = etree.fromstring(element, parser)
            except etree.XMLSyntaxError:  # One release has characters that XML forbids.
                root = etree.fromstring(_CONTROLS.sub(b"", element), parser)
        except etree.XMLSyntaxError as fault:
            raise ValueError(str(fault.msg).partition(", line")[0]) from None
        return {str(name): str(value) for name, value in root.items()}

    def _value(self, name: str) -> str:
        found = _attribute(name).search(self.tag)
        return found[1].decode() if found else self.fields()[name]


class RowHead(NamedTuple):
    """What decides whether a row is wanted. `parent` is set for answers and comments."""

    row: XmlRow
    id: int
    created: int = 0
    parent: int = 0
    is_question: bool = False


def rows(reader: LineReader, pick: Callable[[XmlRow], T | None]) -> Iterator[list[T]]:
    """Yield what `pick` makes of each row, in batches. The reader must split at `<`."""
    position = reader.position

    def parse(tag: bytes) -> T | None:
        if tag.startswith(b"row"):
            position.is_closed = False
            if not tag.rstrip().endswith(b">"):
                raise ValueError("the row is cut short, or has a bare < in it")
            return pick(XmlRow(tag))
        position.is_closed = position.is_closed or bool(_CLOSING.match(tag))
        if b'Id="' in tag:
            raise ValueError("not a row")
        return None

    yield from reader.batches(parse)
    if not position.is_closed and not position.damage:
        position.damage = f"cut off at line {position.lines + 1:,}, with no closing tag"


def post_head(row: XmlRow) -> RowHead | None:
    number = row.number("Id")
    if number in _WATERMARKS:
        return None
    return RowHead(row, number, row.created(), is_question=row.number("PostTypeId") == QUESTION)


def answer_head(row: XmlRow) -> RowHead | None:
    if row.number("PostTypeId") != ANSWER or (number := row.number("Id")) in _WATERMARKS:
        return None
    return RowHead(row, number, row.created(), row.number("ParentId"))


def comment_head(row: XmlRow) -> RowHead:
    return RowHead(row, row.number("Id"), row.created(), row.number("PostId"))


def user_head(row: XmlRow) -> RowHead:
    return RowHead(row, row.number("Id"))


def post_item(row: XmlRow) -> Item:
    item = _item(row)
    number = item.pop("id")
    if row.number("PostTypeId") == ANSWER:
        item |= {"answer_id": number, "question_id": item.pop("parent_id")}
    else:
        item |= {"question_id": number, "tags": re.findall(r"[^<>|]+", item.get("tags", ""))}
        item["title"] = escape(item.get("title", ""))  # As the API gives it.
    return _owned(item, "owner_user_id", "owner_display_name")


def comment_item(row: XmlRow) -> Item:
    item = _item(row)
    item |= {"comment_id": item.pop("id"), "body_markdown": escape(item.pop("text", ""))}
    return _owned(item, "user_id", "user_display_name")


def user_item(row: XmlRow) -> Item:
    item = _item(row)
    item |= {"user_id": item.pop("id"), "display_name": escape(item.get("display_name", ""))}
    return item


def _item(row: XmlRow) -> Item:
    item = {}
    for name, value in row.fields().items():
        key, convert = _field(name)
        if value and key not in _DROPPED:
            item[key] = convert(value)
    return item


def _owned(item: Item, number: str, name: str) -> Item:
    owner: Item = {"display_name": escape(item.pop(name, ""))}
    if number in item:
        owner["user_id"] = item.pop(number)
    return item | {"owner": owner}


@cache
def _field(name: str) -> tuple[str, Callable[[str], object]]:
    key = re.sub(r"(?<!^)(?=[A-Z])", "_", name).lower()
    convert = _epoch if name.endswith("Date") else int if _NUMBERS.search(name) else str
    return _RENAMED.get(key, key), convert


@cache
def _attribute(name: str) -> re.Pattern[bytes]:
    return re.compile(rb' %b="([^"]*)"' % name.encode())


def _epoch(text: str) -> int:
    moment = datetime.fromisoformat(text)
    return int((moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp())
