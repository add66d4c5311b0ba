"""Harvests a blog's export files (WXR). Only the fields named here are read, so no address is."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from harvesters.kit.coverage import Coverage
from harvesters.kit.input_files import InputFile
from harvesters.kit.two_pass import Located, ParseError, TwoPassReader
from harvesters.kit.xml_records import XmlLayout, elements_in, local_name
from harvesters.wordpress.records import Fields, comment_records, thread_records, time_of
from slicecore.adapter import Output
from slicecore.errors import SourceError
from slicecore.limits import TooLarge
from slicecore.records import Reason

_LAYOUT = XmlLayout(
    "WordPress",
    ("rss", "item", "comment", "author", "base_blog_url"),
    b'<rss xmlns:wp="wp" xmlns:content="content" xmlns:excerpt="excerpt" xmlns:dc="dc" '
    b'xmlns:wfw="wfw"><channel>',
    re.compile(rb"(?=<item>)"),
    lambda element: local_name(element.getparent()) in ("channel", "item"),
)
_ALWAYS_THREADS = ("post", "page")
_ATTACHED = "inherit"  # The status of an attachment.
_BLOCK_TAG = (
    r"</?(?:p|div|ul|ol|li|h\d|blockquote|table|thead|tbody|tr|td|th|figure|br|hr)\b[^<>]*>"
)
_PREFORMATTED_OR_BREAK = re.compile(
    rf"(<pre\b.*?(?:</pre>|\Z)|(?:{_BLOCK_TAG}|-->)\s*|<[a-z][^<>]*>)|(\n\s*\n)|\n", re.DOTALL
)


@dataclass(slots=True)
class _Entry:
    """A `post`, a `comment`, an `author` or the `blog`, with fields in the API's shape."""

    kind: str
    fields: Fields

    @property
    def thread_id(self) -> str:
        return str(self.fields["post" if self.kind == "comment" else "id"])


class WxrReader(TwoPassReader[_Entry]):
    def split(self, member: InputFile) -> Iterator[Located[_Entry] | ParseError]:
        """An item's comments come before the item itself, which ends after them."""
        has_comments = False
        for found in elements_in(member, _LAYOUT, self.most_bytes):
            if isinstance(found, ParseError):
                yield found
                continue
            name = local_name(found.value)
            try:
                entry = _entry(found.value, has_comments)
            except (KeyError, ValueError):
                yield found.flaw(f"this {name} lacks the ids or the status that an export has")
                continue
            has_comments = name == "comment" and (has_comments or entry is not None)
            if entry:
                yield replace(found, value=entry)

    def survey(self, items: list[Located[_Entry]]) -> Iterator[Output | ParseError]:
        openings, posts = {}, []
        for item in items:
            entry = item.value
            if entry.kind == "blog":
                self._note_blog(entry.fields["url"])
            elif entry.kind == "author":
                self.state.set(f"author:{entry.fields['login']}", entry.fields)
            elif moment := time_of(entry.fields):
                posts.append((entry.thread_id, moment))
                if entry.kind == "post":
                    openings[entry.thread_id] = moment
            else:
                why = f"{entry.kind} {entry.fields['id']} is dated {entry.fields['date']!r:.60}"
                yield item.flaw(why, Reason.UNREADABLE_DATE)
        self.spans.note(openings, list(posts))
        Coverage(self.state, self.selection.window).note(moment for _, moment in posts)

    def settle(self) -> Iterator[Output]:
        coverage = Coverage(self.state, self.selection.window)
        yield from coverage.of_files(str(self.files[0]), whole_history=True)

    def store(self, items: list[Located[_Entry]]) -> Iterator[Output | ParseError]:
        items = [item for item in items if item.value.kind in ("post", "comment")]
        spans = self.spans.of(item.value.thread_id for item in items)
        for item in items:
            entry = item.value
            span, is_post = spans[entry.thread_id], entry.kind == "post"
            if not self._is_public(entry):
                continue
            if not self.spans.wants_post(span, time_of(entry.fields), opens=is_post):
                continue
            fields = entry.fields | {"content": {"rendered": _as_html(entry.fields["typed"])}}
            try:
                yield from self._post(fields) if is_post else comment_records(fields)
            except TooLarge as error:
                yield item.flaw(f"{entry.kind} {fields['id']}: {error}", Reason.TOO_LARGE)

    def _is_public(self, entry: _Entry) -> bool:
        """An attachment is as public as the post that it belongs to, if it has one."""
        owner = entry.fields["attached_to"]
        return not owner or self.spans.of([owner])[owner].opened is not None

    def _post(self, fields: Fields) -> Iterator[Output]:
        author = self.state.get(f"author:{fields['login']}", {})
        name = author.get("name") or fields["login"]
        return thread_records(fields | {"author": author.get("id")}, name)

    def _note_blog(self, url: str) -> None:
        blog = url.partition("//")[2].rstrip("/")
        first = self.state.get("blog", blog)
        if first != blog:
            raise SourceError(
                f"The files are of {first} and {blog}, whose ids collide: give each its own source."
            )
        self.state.set("blog", blog)


def _entry(element: Any, has_comments: bool) -> _Entry | None:
    """Return what an element holds, unless a visitor to the blog could not have seen it."""
    name, texts = local_name(element), _texts(element)
    if name == "base_blog_url":
        return _Entry("blog", {"url": (element.text or "").strip()})
    if name == "author":
        names = {"login": "author_login", "id": "author_id", "name": "author_display_name"}
        return _Entry("author", {ours: texts.get(theirs) for ours, theirs in names.items()})
    item = texts if name == "item" else _texts(element.getparent(), until=element)
    if item["status"] not in ("publish", _ATTACHED) or item.get("post_password"):
        return None
    if name == "item":
        is_thread = has_comments or item["post_type"] in _ALWAYS_THREADS
        return _Entry("post", _post_fields(item)) if is_thread else None
    if texts["comment_approved"] != "1" or texts.get("comment_type", "") not in ("", "comment"):
        return None
    return _Entry("comment", _comment_fields(texts, item))


def _post_fields(item: dict[str, str]) -> Fields:
    return {
        "id": int(item["post_id"]),
        "type": item["post_type"],
        "title": {"rendered": item.get("title", "")},
        "link": item.get("link", ""),
        "login": item.get("creator"),
        "attached_to": _owner_of(item),
        "date": item.get("post_date"),
        "date_gmt": item.get("post_date_gmt"),
        "modified_gmt": item.get("post_modified_gmt"),
        "typed": item.get("content", ""),
    }


def _comment_fields(comment: dict[str, str], item: dict[str, str]) -> Fields:
    return {
        "id": int(comment["comment_id"]),
        "post": int(item["post_id"]),
        "attached_to": _owner_of(item),
        "parent": int(comment.get("comment_parent") or 0),
        "author": int(comment.get("comment_user_id") or 0),
        "author_name": comment.get("comment_author"),
        "link": f"{item.get('link', '')}#comment-{comment['comment_id']}",
        "date": comment.get("comment_date"),
        "date_gmt": comment.get("comment_date_gmt"),
        "typed": comment.get("comment_content", ""),
    }


def _owner_of(item: dict[str, str]) -> str | None:
    parent = item.get("post_parent", "0")
    return parent if item["status"] == _ATTACHED and parent != "0" else None


def _texts(element: Any, until: Any = None) -> dict[str, str]:
    """Return the children's texts by name. Content and excerpt differ only in their prefix."""
    texts = {}
    for child in element.iterchildren("{*}*"):
        if child is until:
            break
        name = local_name(child)
        texts[child.prefix if name == "encoded" else name] = "".join(child.itertext()).strip()
    return texts


def _as_html(typed: str) -> str:
    """Give typed text the paragraphs and line breaks that the blog adds when it shows it."""
    return _PREFORMATTED_OR_BREAK.sub(
        lambda found: found[1] or ("<p>" if found[2] else "<br>"), typed
    )
