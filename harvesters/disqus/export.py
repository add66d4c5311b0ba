"""A forum's XML export."""

import re
from collections.abc import Iterator
from typing import Any

from lxml import etree

from harvesters.disqus.records import (
    Fields,
    created_at,
    forum_record,
    is_taken_down,
    post_records,
    scrubbed,
    thread_record,
)
from harvesters.disqus.settings import DisqusSettings
from harvesters.kit.coverage import Coverage
from harvesters.kit.input_files import Member
from harvesters.kit.two_pass import FileRoute, Flaw, Item
from slicecore.adapter import Context, Output
from slicecore.errors import SourceError
from slicecore.limits import MOST_TAGS, TooLarge
from slicecore.records import Reason
from slicecore.window import Selection

Entry = tuple[str, Fields]
_ID = "{http://disqus.com/disqus-internals}id"
_ROOT = b'<disqus xmlns="http://disqus.com" xmlns:dsq="http://disqus.com/disqus-internals">'
_TAGS = ("{*}disqus", "{*}thread", "{*}post")
_RECORD_START = re.compile(rb"(?=<post [^<>]{0,99}>|<thread [^<>]{0,99}[^/]>(?!\s*</thread))")
# Disqus writes these into comments, though XML forbids them.
_CONTROLS = bytes([*range(1, 9), 11, 12, *range(14, 32)])
_CHUNK = 1 << 16
_NO_EXPORT = "this is no Disqus export, which is XML with the root <disqus>, plain or compressed"


class Export(FileRoute[Entry]):
    def __init__(self, settings: DisqusSettings, selection: Selection, ctx: Context) -> None:
        super().__init__(settings, selection, ctx)
        self._forum = settings.forum
        self._coverage = Coverage(self.state, selection.window)

    def split(self, member: Member) -> Iterator[Item[Entry] | Flaw]:
        """After malformed XML, a new parser takes over at the next thread or post."""
        parser, has_root, line, size = _parser(), False, 1, 0
        nodes = 0  # The record's tags and attributes so far, counted generously.
        for piece in _pieces(member):
            if parser is None and _RECORD_START.match(piece):
                parser = _parser(_ROOT)
            place, line, size = f"line {line}", line + piece.count(b"\n"), size + len(piece)
            if parser is None:
                continue
            nodes += piece.count(b"<") + piece.count(b"=")
            error = _feed(parser, piece)
            for event, element in parser.read_events():
                if element.getparent() is None:
                    has_root = element.tag.endswith("disqus")
                    if element.getroottree().docinfo.doctype:
                        why = "it has a DOCTYPE, which no export has and is not read: take it out"
                        yield Flaw(member.name, "line 1", why)
                        return
                elif has_root and event == "end" and element.getparent().getparent() is None:
                    yield _item(element, member.name, place, size)
                    size = nodes = 0
            if not has_root and (error or size > _CHUNK):
                break
            if error or size > self.most_bytes:
                what = f"malformed XML ({error})" if error else "a record passes max_reply_mb"
                yield Flaw(member.name, place, what)
                parser, size, nodes = None, 0, 0
            elif nodes > MOST_TAGS:
                why = f"a record has more than {MOST_TAGS:,} tags and attributes"
                yield Flaw(member.name, place, why, Reason.TOO_LARGE)
                parser, size, nodes = None, 0, 0
        if not has_root:
            yield Flaw(member.name, "line 1", _NO_EXPORT)
        elif parser and _feed(parser, None):
            yield Flaw(member.name, f"line {line}", "the file is cut off. Download it again")

    def survey(self, items: list[Item[Entry]]) -> Iterator[Output | Flaw]:
        openings, posts = {}, []
        forums = set(self.state.get("forums", []))
        for item in items:
            kind, fields = item.value
            moment = created_at(fields)
            if not _is_whole(item.value):
                yield item.flaw(f"a {kind} lacks its dsq:id, or its thread")
                continue
            if not moment:
                why = f"{kind} {fields['id']} is dated {fields.get('createdAt')!r:.60}"
                yield item.flaw(why, Reason.UNREADABLE_DATE)
            if kind == "post":
                posts.append((fields["thread"], moment))
                continue
            forums.add(forum := fields.get("forum") or "")
            is_ours = self._forum in (None, forum.lower()) or not forum
            self.state.set(f"thread:{fields['id']}", is_ours)
            if is_taken_down(fields):
                self.state.set(f"taken down:{fields['id']}", True)
            if moment:
                openings[fields["id"]] = moment
        self.spans.note(openings, posts)
        self._coverage.note([*openings.values(), *(moment for _, moment in posts)])
        self.state.set("forums", sorted(forums - {""})[:1000])

    def settle(self) -> Iterator[Output]:
        forums = self.state.get("forums", [])
        if self._forum and forums and self._forum not in map(str.lower, forums):
            raise SourceError(f"The export is of {forums[0]}, not {self._forum}: check `forum`.")
        yield from (forum_record(name) for name in forums if self._forum in (None, name.lower()))
        yield from self._coverage.of_files(str(self.files[0]), whole_history=True)

    def store(self, items: list[Item[Entry]]) -> Iterator[Output | Flaw]:
        items = [item for item in items if _is_whole(item.value)]
        ids = [
            fields["thread" if kind == "post" else "id"]
            for kind, fields in (i.value for i in items)
        ]
        spans, known = self.spans.of(ids), self.state.get_many({f"thread:{each}" for each in ids})
        taken_down = self.state.get_many({f"taken down:{each}" for each in ids})
        for item, thread_id in zip(items, ids, strict=True):
            (kind, fields), span = item.value, spans[thread_id]
            if f"thread:{thread_id}" not in known:
                why = f"comment {fields['id']} is on thread {thread_id}, which the files lack"
                yield item.flaw(why, "thread not in the files")
            elif not known[f"thread:{thread_id}"] or not self.spans.wants(span):
                continue
            elif kind == "thread":
                yield thread_record(fields)
            elif self.spans.wants_post(span, created_at(fields)):
                if f"taken down:{thread_id}" in taken_down:
                    fields = fields | {"isDeleted": True}
                try:
                    yield from post_records(fields)
                except TooLarge as error:
                    yield item.flaw(f"comment {fields['id']}: {error}", Reason.TOO_LARGE)


def _parser(start: bytes = b"") -> Any:
    parser = etree.XMLPullParser(
        ("start", "end"), tag=_TAGS, resolve_entities=False, no_network=True, remove_comments=True
    )
    parser.feed(start)
    return parser


def _feed(parser: Any, piece: bytes | None) -> str | None:
    """The fault, if there is one. None ends the document."""
    try:
        _ = parser.close() if piece is None else parser.feed(piece)
    except etree.XMLSyntaxError as error:
        return error.msg.partition(", line")[0].strip()
    faults = parser.feed_error_log.filter_from_errors()
    return faults[0].message if faults else None


def _pieces(member: Member) -> Iterator[bytes]:
    """Cut where a record starts."""
    is_wide = member.stream.peek(2)[:2] in (b"\xff\xfe", b"\xfe\xff")
    while member.stream.peek(1)[:1].isspace():
        member.stream.read(1)
    while chunk := member.stream.read1(_CHUNK):
        chunk += member.stream.readline(_CHUNK)
        yield from filter(
            None, _RECORD_START.split(chunk if is_wide else chunk.translate(None, _CONTROLS))
        )


def _item(element: Any, file: str, place: str, size: int) -> Item[Entry]:
    fields = scrubbed(_fields(element))
    if identifier := fields.pop("id", None):  # The site's own name for it.
        fields["identifiers"] = [identifier]
    fields["id"] = element.get(_ID)
    element.clear()
    while element.getprevious() is not None:
        del element.getparent()[0]
    return Item((element.tag.rpartition("}")[2], fields), file, place, size)


def _fields(element: Any) -> Fields:
    fields: Fields = {}
    for child in element.iterchildren("{*}*"):
        name = child.tag.rpartition("}")[2]
        if name == "author":
            fields[name] = _fields(child)
        else:
            text = child.get(_ID) or ("".join(child.itertext()) if len(child) else child.text or "")
            fields[name] = (
                text.strip().lower() in ("true", "1") if name[:2] == "is" else text.strip()
            )
    return fields


def _is_whole(entry: Entry) -> bool:
    kind, fields = entry
    return bool(fields["id"] and (kind == "thread" or fields.get("thread")))
