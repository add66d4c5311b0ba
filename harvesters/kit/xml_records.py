"""Splits an XML export into its records, and reads on past malformed XML."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from lxml import etree

from harvesters.kit.input_files import InputFile
from harvesters.kit.two_pass import Located, ParseError
from slicecore.limits import MOST_TAGS
from slicecore.records import Reason

# Sites write these into comments, though XML forbids them.
_CONTROLS = bytes([*range(1, 9), 11, 12, *range(14, 32)])
_HAS_DOCTYPE = "it has a DOCTYPE, which no export has and is not read: take it out"
_CHUNK = 1 << 16


@dataclass(frozen=True)
class XmlLayout:
    """One product's export. `tags` name its root and then its records, without namespaces.

    After a fault, a new parser is fed `opening` and takes over where `record_start` matches.
    `is_record` tells a record from another element of the same name.
    """

    product: str
    tags: tuple[str, ...]
    opening: bytes
    record_start: re.Pattern[bytes]
    is_record: Callable[[Any], bool]


def elements_in(
    member: InputFile, layout: XmlLayout, most_bytes: int
) -> Iterator[Located[Any] | ParseError]:
    """Yield the element of each record. It is freed when the next is asked for."""
    parser = _parser(layout)
    has_root = False
    line = 1
    size = nodes = 0  # The current record's bytes, and at least its tags and attributes.
    for piece in _pieces(member, layout):
        place = f"line {line}"
        line += piece.count(b"\n")
        size += len(piece)
        if parser is None:
            if not layout.record_start.match(piece):
                continue
            parser = _parser(layout, layout.opening)
            size = len(piece)
        nodes += piece.count(b"<") + piece.count(b"=")
        error = _feed(parser, piece)
        for event, element in parser.read_events():
            if element.getparent() is None:
                has_root = local_name(element) == layout.tags[0]
                if element.getroottree().docinfo.doctype:
                    yield ParseError(member.name, "line 1", _HAS_DOCTYPE)
                    return
            elif has_root and event == "end" and layout.is_record(element):
                yield Located(element, member.name, place, size)
                _free(element, layout)
                size = nodes = 0
        if not has_root and (error or size > _CHUNK):
            break
        if fault := _fault(error, size > most_bytes, nodes):
            yield ParseError(member.name, place, *fault)
            parser = None
            size = nodes = 0
    if not has_root:
        root = layout.tags[0]
        why = f"this is no {layout.product} export, which is XML with the root <{root}>"
        yield ParseError(member.name, "line 1", f"{why}, plain or compressed")
    elif parser and _feed(parser, None):
        yield ParseError(member.name, f"line {line}", "the file is cut off. Download it again")


def local_name(element: Any) -> str:
    return str(element.tag.rpartition("}")[2])


def _free(element: Any, layout: XmlLayout) -> None:
    """Empty a record, and drop what came before it, except the fields of a record around it."""
    element.clear()
    parent = element.getparent()
    is_nested = local_name(parent) in layout.tags[1:]
    while (previous := element.getprevious()) is not None:
        if is_nested and previous.tag != element.tag:
            break
        parent.remove(previous)


def _fault(error: str | None, is_too_long: bool, nodes: int) -> tuple[str, Reason] | None:
    """Return why the current record must be given up, if it must."""
    if error:
        return f"malformed XML ({error})", Reason.BAD_INPUT
    if is_too_long:
        return "a record is larger than max_reply_mb: raise that setting", Reason.BAD_INPUT
    if nodes > MOST_TAGS:
        return f"a record has more than {MOST_TAGS:,} tags and attributes", Reason.TOO_LARGE
    return None


def _parser(layout: XmlLayout, start: bytes = b"") -> Any:
    tags = [f"{{*}}{tag}" for tag in layout.tags]
    parser = etree.XMLPullParser(
        ("start", "end"), tag=tags, resolve_entities=False, no_network=True, remove_comments=True
    )
    parser.feed(start)
    return parser


def _feed(parser: Any, piece: bytes | None) -> str | None:
    """Feed the parser, and return its error, if any. A piece of None ends the document."""
    try:
        _ = parser.close() if piece is None else parser.feed(piece)
    except etree.XMLSyntaxError as error:
        return error.msg.partition(", line")[0].strip()
    faults = parser.feed_error_log.filter_from_errors()
    return faults[0].message if faults else None


def _pieces(member: InputFile, layout: XmlLayout) -> Iterator[bytes]:
    """Yield the file in pieces, so that each record starts a new one."""
    is_utf16 = member.stream.peek(2)[:2] in (b"\xff\xfe", b"\xfe\xff")
    while member.stream.peek(1)[:1].isspace():
        member.stream.read(1)
    while chunk := member.stream.read1(_CHUNK):
        chunk += member.stream.readline(_CHUNK)
        if not is_utf16:
            chunk = chunk.translate(None, _CONTROLS)
        yield from filter(None, layout.record_start.split(chunk))
