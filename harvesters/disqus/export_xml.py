"""Splits a forum's XML export into threads and comments, and reads on past malformed XML."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from lxml import etree

from harvesters.disqus.records import Fields, scrubbed
from harvesters.kit.input_files import InputFile
from harvesters.kit.two_pass import Located, ParseError
from slicecore.limits import MOST_TAGS
from slicecore.records import Reason

_ID = "{http://disqus.com/disqus-internals}id"
_ROOT = b'<disqus xmlns="http://disqus.com" xmlns:dsq="http://disqus.com/disqus-internals">'
_TAGS = ("{*}disqus", "{*}thread", "{*}post")
_RECORD_START = re.compile(rb"(?=<post [^<>]{0,99}>|<thread [^<>]{0,99}[^/]>(?!\s*</thread))")
# Disqus writes these into comments, though XML forbids them.
_CONTROLS = bytes([*range(1, 9), 11, 12, *range(14, 32)])
_HAS_DOCTYPE = "it has a DOCTYPE, which no export has and is not read: take it out"
_CHUNK = 1 << 16
_NO_EXPORT = "this is no Disqus export, which is XML with the root <disqus>, plain or compressed"


@dataclass(slots=True)
class ExportRecord:
    """A thread or a comment, in the API's shape. `kind` is "thread" or "post"."""

    kind: str
    fields: Fields

    @property
    def thread_id(self) -> str:
        return str(self.fields.get("thread" if self.kind == "post" else "id") or "")

    @property
    def has_ids(self) -> bool:
        return bool(self.fields["id"] and self.thread_id)


def records_in(member: InputFile, most_bytes: int) -> Iterator[Located[ExportRecord] | ParseError]:
    """Yield an export's records. After a fault, a new parser takes over at the next record."""
    parser = _parser()
    has_root = False
    line = 1
    size = nodes = 0  # The current record's bytes, and at least its tags and attributes.
    for piece in _pieces(member):
        place = f"line {line}"
        line += piece.count(b"\n")
        size += len(piece)
        if parser is None:
            if not _RECORD_START.match(piece):
                continue
            parser = _parser(_ROOT)
            size = len(piece)
        nodes += piece.count(b"<") + piece.count(b"=")
        error = _feed(parser, piece)
        for event, element in parser.read_events():
            parent = element.getparent()
            if parent is None:
                has_root = element.tag.endswith("disqus")
                if element.getroottree().docinfo.doctype:
                    yield ParseError(member.name, "line 1", _HAS_DOCTYPE)
                    return
            elif has_root and event == "end" and parent.getparent() is None:
                yield Located(_take_record(element), member.name, place, size)
                size = nodes = 0
        if not has_root and (error or size > _CHUNK):
            break
        if fault := _fault(error, size > most_bytes, nodes):
            yield ParseError(member.name, place, *fault)
            parser = None
            size = nodes = 0
    if not has_root:
        yield ParseError(member.name, "line 1", _NO_EXPORT)
    elif parser and _feed(parser, None):
        yield ParseError(member.name, f"line {line}", "the file is cut off. Download it again")


def _fault(error: str | None, is_too_long: bool, nodes: int) -> tuple[str, Reason] | None:
    """Return why the current record must be given up, if it must."""
    if error:
        return f"malformed XML ({error})", Reason.BAD_INPUT
    if is_too_long:
        return "a record passes max_reply_mb", Reason.BAD_INPUT
    if nodes > MOST_TAGS:
        return f"a record has more than {MOST_TAGS:,} tags and attributes", Reason.TOO_LARGE
    return None


def _parser(start: bytes = b"") -> Any:
    parser = etree.XMLPullParser(
        ("start", "end"), tag=_TAGS, resolve_entities=False, no_network=True, remove_comments=True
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


def _pieces(member: InputFile) -> Iterator[bytes]:
    """Yield the file in pieces, so that each record starts a new one."""
    is_utf16 = member.stream.peek(2)[:2] in (b"\xff\xfe", b"\xfe\xff")
    while member.stream.peek(1)[:1].isspace():
        member.stream.read(1)
    while chunk := member.stream.read1(_CHUNK):
        chunk += member.stream.readline(_CHUNK)
        if not is_utf16:
            chunk = chunk.translate(None, _CONTROLS)
        yield from filter(None, _RECORD_START.split(chunk))


def _take_record(element: Any) -> ExportRecord:
    """Return an element's record, and free the tree up to it."""
    fields = scrubbed(_fields(element))
    if identifier := fields.pop("id", None):  # The site's own name for it.
        fields["identifiers"] = [identifier]
    fields["id"] = element.get(_ID)
    element.clear()
    while element.getprevious() is not None:
        del element.getparent()[0]
    return ExportRecord(element.tag.rpartition("}")[2], fields)


def _fields(element: Any) -> Fields:
    fields: Fields = {}
    for child in element.iterchildren("{*}*"):
        name = child.tag.rpartition("}")[2]
        if name == "author":
            fields[name] = _fields(child)
        elif name.startswith("is"):
            fields[name] = _text(child).lower() in ("true", "1")
        else:
            fields[name] = _text(child)
    return fields


def _text(element: Any) -> str:
    """Return the id that an element refers to, or else its text."""
    text = "".join(element.itertext()) if len(element) else element.text
    return str(element.get(_ID) or text or "").strip()
