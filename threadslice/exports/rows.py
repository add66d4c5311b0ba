"""A post as a flat row, and what the formats share in writing one."""

import csv
import re
from collections.abc import Iterable, Sequence
from datetime import datetime
from html import escape
from types import SimpleNamespace
from typing import IO, Any
from urllib.parse import quote

import orjson

from slicecore.window import iso
from storage.read.stored import StoredPost, StoredThread

_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@＝＋－＠]")
_BREAKS = re.compile(r"[ \t-\r\x1c-\x1e\x85\u2028\u2029]+")
_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_CONTROL = re.compile(r"[\r\x7f-\x9f]")
_PLAIN_ID = re.compile(r"[\w.~-]*", re.ASCII)


def post_row(thread: StoredThread, post: StoredPost) -> dict[str, Any]:
    """Return a post with the keys of the JSON Lines export."""
    return {
        "source": post.source,
        "thread_id": post.thread_id,
        "id": post.id,
        "parent_id": post.parent_id,
        "forum": thread.forum,
        "thread_title": thread.title,
        "thread_url": thread.url,
        "url": post.url,
        "author": post.author,
        "author_id": post.author_id,
        "position": post.position,
        "depth": post.depth,
        "opening": post.opening,
        "created_at": post.created_at,
        "edited_at": post.edited_at,
        "date_precision": post.date_precision,
        "in_window": post.in_window,
        "deleted": post.deleted,
        "text": post.text,
        "html": post.html,
        "links": post.links,
        "meta": post.meta,
        "forum_id": thread.forum_id,
        "thread_started_at": thread.started_at,
        "thread_links": thread.links,
        "thread_archived": thread.archived,
        "thread_meta": thread.meta,
        "zone_error_hours": post.zone_error_hours,
        "own_text": post.own_text,
        "quotes": post.quotes,
        "files": post.files,
    }


def json_text(value: Any) -> str:
    return orjson.dumps(value, option=orjson.OPT_UTC_Z).decode()


def global_id(*parts: str) -> str:
    """Return an id such as `board:123`: unique among all sources, in ASCII, without spaces."""
    return ":".join(part if _PLAIN_ID.fullmatch(part) else quote(part, "") for part in parts)


def author_node(post: StoredPost) -> str | None:
    """Return the author's global id. A guest called `7` is not the member with that id."""
    if post.author_id:
        return global_id(post.source, post.author_id)
    return global_id(post.source, "name", post.author) if post.author else None


def one_line(text: str | None) -> str:
    return _BREAKS.sub(" ", text or "").strip(" ")


def xml_text(text: str) -> str:
    """Escape text for XML. Characters that XML forbids are spelled out, as in `\\u001b`."""
    spelled = _NOT_XML.sub(lambda found: f"\\u{ord(found[0]):04x}", escape(text, False))
    return _CONTROL.sub(lambda found: f"&#{ord(found[0])};", spelled)


def write_table(file: IO[bytes], header: Sequence[str], rows: Iterable[Iterable[Any]]) -> None:
    """Write CSV as in RFC 4180, with the byte order mark that Excel needs to read UTF-8."""
    file.write("\ufeff".encode())
    writer = csv.writer(SimpleNamespace(write=lambda line: file.write(line.encode())))
    writer.writerow(header)
    writer.writerows(map(_cell, row) for row in rows)


def _cell(value: Any) -> Any:
    if isinstance(value, str):
        return f"'{value}" if _FORMULA.match(value) else value
    if isinstance(value, bool):
        return "TRUE" if value else "FALSE"
    return iso(value) if isinstance(value, datetime) else value
