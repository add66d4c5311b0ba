"""Reads the post ids, names and words that a page or a JSON value shows, to compare with marks.

A name counts only where the page gives it as somebody's name, and a short text only where it is a
whole field. So a word in a sentence never matches.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any, cast

import orjson
from lxml import etree

from storage.forget.marks import (
    PASSAGE_WORDS,
    Mark,
    link_mark,
    mark,
    name_marks,
    phrase_marks,
    short_text_marks,
)

_NEAR_ELEMENTS = 3
_EMAIL_ADDRESS = re.compile(r"(?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[\w-]+)*")
_PERSON = re.compile(
    r"author|user(?!.?(content|text|title))|member|owner|editor|poster|starter|creator|profile"
    r"|last.?post|/u/|[a-z]_?by$",
    re.IGNORECASE,
)
_BYLINE = re.compile(
    r"(?:(?:Started|Posted|Last post|Last edited|Edited) )?by\b:?\s*(.*?)(?:[,;»]| on | at |$)"
)
_POST_ANCHOR = re.compile(
    r"(?:js-)?(?:p|pid|post|post_message|msg|message|comment|entry)[-_]?(\d+)", re.IGNORECASE
)
_POST_ID_KEYS = {"id", "name", "no"}
_BODY_KEYS = {"body", "selftext", "cooked", "message", "com", "content"}


class ShownContent:
    """What an HTML page, an API response or a message shows."""

    def __init__(self) -> None:
        self.post_ids: set[str] = set()
        self.names: set[str] = set()
        self.links: set[Mark] = set()
        self.texts: list[str] = []
        self.labels: list[str] = []  # Attributes, apart so that they interrupt no passage.

    def marks(self, phrase_sizes: Collection[int]) -> Iterator[Mark]:
        yield from (mark("post", post_id) for post_id in self.post_ids)
        yield from (each for name in self.names for each in name_marks(name))
        yield from self.links
        fields = self.texts + self.labels
        for text in fields:
            yield from short_text_marks(text)
        yield from phrase_marks(fields, [size for size in phrase_sizes if size >= PASSAGE_WORDS])

    def read(self, body: str) -> None:
        try:
            self.read_json(orjson.loads(body))
        except (orjson.JSONDecodeError, RecursionError):
            self._read_markup(body)

    def read_json(self, value: Any, key: str = "", outer_key: str = "") -> None:
        if isinstance(value, dict):
            self._read_object(value, key)
        elif isinstance(value, list):
            for item in value:
                self.read_json(item, key, outer_key)
        elif isinstance(value, str):
            self.add_text(value, is_name=bool(_PERSON.search(f"{outer_key} {key}")))
            if re.search("[<&@]", value):
                self._read_markup(value)

    def _read_object(self, fields: dict[str, Any], outer_key: str) -> None:
        is_post = not _BODY_KEYS.isdisjoint(fields)
        if is_post:
            self.post_ids.update(str(fields[key]) for key in fields.keys() & _POST_ID_KEYS)
        ids = _ids_in(fields)
        for key, value in fields.items():
            if isinstance(value, str) and key.lower().endswith(("name", "title")):
                self.links.update(link_mark(value, each) for each in ids)
            self.read_json(value, key, outer_key)

    def _read_markup(self, text: str) -> None:
        if "@" in text:
            self.names.update(found[0].lower() for found in _EMAIL_ADDRESS.finditer(text))
        text = text.replace("<![CDATA[", "").replace("]]>", "").replace("\0", " ")
        target = cast(Any, _MarkupReader(self))
        parser = etree.HTMLParser(target=target, encoding="utf-8", huge_tree=True)
        etree.fromstring(b"<html>" + text.encode("utf-8", "replace"), parser)

    def add_text(self, text: str, *, is_name: bool, ids: Iterable[str] = ()) -> None:
        self.texts.append(text)
        self.links.update(link_mark(text, each) for each in ids)
        if is_name:
            self.names.add(text)
        if byline := _BYLINE.match(text):
            self.names.add(byline[1].strip())


class _MarkupReader:
    """A target for lxml's parser. It builds no tree, so no page is too deep for it."""

    def __init__(self, content: ShownContent) -> None:
        self._content = content
        # For each open element: whether it is about a person, and the address that it leads to.
        self._open: list[tuple[bool, str]] = []
        self._pieces: list[str] = []
        self._follows_by = False

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        self._end_text()
        address = re.sub(
            r"^\w*:?//[^/]*", "", attributes.get("href", attributes.get("onclick", ""))
        )
        hints = (tag, attributes.get("class", ""), attributes.get("itemprop", ""), address)
        self._open.append((any(map(_PERSON.search, hints)), address))
        for name, value in attributes.items():
            if name in ("id", "name") and (anchor := _POST_ANCHOR.fullmatch(value)):
                self._content.post_ids.add(anchor[1])
            elif name in ("title", "content"):
                self._content.labels.append(value)
            elif _PERSON.search(name):
                self._content.names.add(value)

    def end(self, tag: str) -> None:
        self._end_text()
        self._open.pop()

    def data(self, text: str) -> None:
        self._pieces.append(text)

    def close(self) -> None:
        self._end_text()

    def _end_text(self) -> None:
        text = "".join(self._pieces).strip()
        self._pieces.clear()
        if not text:
            return
        near = self._open[-_NEAR_ELEMENTS:]
        is_name = self._follows_by or any(is_person for is_person, _ in near)
        ids = [word for _, address in near for word in re.findall(r"[^\W\d_]\w*|\d+", address)]
        self._content.add_text(text, is_name=is_name, ids=ids)
        self._follows_by = text.endswith("by") and bool(_BYLINE.fullmatch(text))


def _ids_in(fields: dict[str, Any]) -> list[str]:
    return [
        str(value)
        for key, value in fields.items()
        if key.lower().endswith("id") and isinstance(value, str | int)
    ]
