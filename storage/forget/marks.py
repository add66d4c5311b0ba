"""The marks by which forgotten things are recognised, and the marks that a page shows.

A name counts only where a page gives it as somebody's name, and a short text only where it is a
whole field. So a word in a sentence never matches.
"""

import re
from collections import deque
from collections.abc import Collection, Iterable, Iterator, Mapping
from hashlib import blake2b
from itertools import islice
from typing import Any, NamedTuple, cast

import orjson
from lxml import etree

PASSAGE_WORDS = 4  # Fewer words than this could stand in anybody's sentence.
_MOST_WORDS = 8
_LONG_WORD = 12  # Scripts without spaces have a whole sentence in one "word".
_NEAR_ELEMENTS = 3
_WORD = re.compile(r"[^\W_]+")
_ADDRESS = re.compile(r"(?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[\w-]+)*")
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
_BODY_KEYS = {"body", "selftext", "cooked", "message", "com", "content"}


class Mark(NamedTuple):
    """A digest of what must not be stored again. docs/schema.md lists the kinds."""

    kind: str
    digest: str


def mark(kind: str, value: str) -> Mark:
    spelled = value.casefold() if kind in ("author", "alias") else value
    return Mark(kind, blake2b(spelled.encode("utf-8", "replace"), digest_size=12).hexdigest())


def link_mark(label: str, target_id: str) -> Mark:
    """A name or a title together with its id, which tells it from others that read the same."""
    return mark("link", f"{' '.join(label.casefold().split())}\n{target_id}")


def name_marks(name: str) -> list[Mark]:
    """The marks that would stand for the person who goes by this name."""
    marks = [mark("author", name), mark("alias", name)]
    return marks if name.lstrip("-").isdecimal() else [*marks, mark("author_id", name)]


def text_marks(text: str) -> set[Mark]:
    """The start of a text's first line, which listings preview, and that of its longest line."""
    lines = own_lines(text) or [""]
    starts = (list(islice(_words(line), _MOST_WORDS)) for line in (lines[0], max(lines, key=len)))
    return {_phrase_mark(words) for words in starts if _is_more_than_a_word(words)}


def own_lines(text: str) -> list[str]:
    """The lines of a post that are not quoted from others."""
    return [line for line in text.splitlines() if line.strip() and not line.startswith(">")]


def phrase_marks(texts: Iterable[str], sizes: Collection[int]) -> Iterator[Mark]:
    """A mark for each run of consecutive words, of each of these sizes."""
    if not sizes:
        return
    recent: deque[str] = deque(maxlen=_MOST_WORDS)
    for text in texts:
        for word in _words(text):
            recent.append(word)
            words = list(recent)
            yield from (_phrase_mark(words[-size:]) for size in sizes if size <= len(words))


class Page:
    """What an HTML page, an API reply or a message shows."""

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
            words = list(islice(_words(text), PASSAGE_WORDS))
            if len(words) < PASSAGE_WORDS and _is_more_than_a_word(words):
                yield _phrase_mark(words)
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
        ids = [
            str(value)
            for key, value in fields.items()
            if key.lower().endswith("id") and isinstance(value, str | int)
        ]
        if not _BODY_KEYS.isdisjoint(fields):
            self.post_ids.update(str(fields[key]) for key in ("id", "name", "no") if key in fields)
        for key, value in fields.items():
            if isinstance(value, str) and key.lower().endswith(("name", "title")):
                self.links.update(link_mark(value, each) for each in ids)
            self.read_json(value, key, outer_key)

    def _read_markup(self, text: str) -> None:
        if "@" in text:
            self.names.update(found[0].lower() for found in _ADDRESS.finditer(text))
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

    def __init__(self, page: Page) -> None:
        self._page = page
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
                self._page.post_ids.add(anchor[1])
            elif name in ("title", "content"):
                self._page.labels.append(value)
            elif _PERSON.search(name):
                self._page.names.add(value)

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
        self._page.add_text(text, is_name=is_name, ids=ids)
        self._follows_by = text.endswith("by") and bool(_BYLINE.fullmatch(text))


def _words(text: str) -> Iterator[str]:
    return (found[0] for found in _WORD.finditer(text.casefold()))


def _is_more_than_a_word(words: list[str]) -> bool:
    return len(words) > 1 or any(len(word) >= _LONG_WORD and not word.isascii() for word in words)


def _phrase_mark(words: list[str]) -> Mark:
    return mark(f"words:{len(words)}", " ".join(words))
