"""What a snapshot must not hold again. It keeps only digests, not the names or the words."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import Any

import sqlalchemy as sa

from slicecore.body import Body
from slicecore.http.messages import Response
from slicecore.records import Author, Post, Record, Thread
from storage.database import Database
from storage.forget.content import ShownContent
from storage.forget.marks import (
    PASSAGE_WORDS,
    Mark,
    mark,
    name_marks,
    own_lines,
    phrase_marks,
    quote_mark,
)
from storage.quotations import StoredQuote, body_of_post, stored_quotes
from storage.redaction import Redaction, redact
from storage.schema import forgotten, purges
from storage.statements import chunks

_FILTER_BYTES = 1 << 20
_OF_A_PERSON = re.compile(r"author|user|name|owner|editor|poster|starter|profile|by$", re.I)
_row = forgotten.c
_among = (
    _row.source == sa.bindparam("of_source"),
    _row.kind.in_(sa.bindparam("kinds", expanding=True)),
    _row.digest.in_(sa.bindparam("digests", expanding=True)),
)
_lookup = sa.select(_row.kind, _row.digest).where(*_among)
# The number of the latest purge. On PostgreSQL this query waits for a purge that is under way.
last_purge = sa.select(sa.func.coalesce(sa.func.max(purges.c.id), 0))


def sources_with_marks(database: Database) -> set[str]:
    query = sa.select(_row.source).where(_row.kind != "file").distinct()
    return {row.source for row in database.rows(query)}


class Forgotten:
    """One source's marks. They stay in the database, behind a Bloom filter of a fixed size.

    To add or drop marks, give the `connection` of a transaction.
    """

    def __init__(
        self, database: Database, source: str, connection: sa.Connection | None = None
    ) -> None:
        self.source = source
        self._database = database
        self._connection = connection
        self._kinds: set[str] = set()
        self._filter = bytearray()
        stored = sa.select(_row.kind, _row.digest).where(_row.source == source)
        for row in database.stream(stored):
            self._add_to_filter(Mark(*row))

    def __bool__(self) -> bool:
        return bool(self._kinds)

    @property
    def has_people(self) -> bool:
        return not self._kinds.isdisjoint(["author", "author_id"])

    @property
    def phrase_sizes(self) -> list[int]:
        return [int(kind.removeprefix("words:")) for kind in self._kinds if "words:" in kind]

    def add(self, marks: Iterable[Mark]) -> None:
        assert self._connection
        insert = self._database.insert(forgotten).on_conflict_do_nothing()
        for batch in chunks(marks):
            self._connection.execute(insert, [m._asdict() | {"source": self.source} for m in batch])
            for each in batch:
                self._add_to_filter(each)

    def drop(self, marks: Iterable[Mark]) -> None:
        assert self._connection
        for each in marks:
            self._connection.execute(forgotten.delete().where(*_among), self._parameters([each]))

    def among(self, marks: Iterable[Mark]) -> set[Mark]:
        """Return those of the marks that are forgotten."""
        found: set[Mark] = set()
        for batch in chunks(filter(self._may_have, marks)):
            parameters = self._parameters(batch)
            if self._connection:
                rows = self._connection.execute(_lookup, parameters).all()
            else:
                rows = self._database.rows(_lookup, parameters)
            found |= {Mark(*row) for row in rows}.intersection(batch)
        return found

    def has(self, kind: str, value: str) -> bool:
        return kind in self._kinds and bool(self.among([mark(kind, value)]))

    def forgotten_posts(self, posts: Sequence[Any]) -> list[Any]:
        """Return the posts that are forgotten, or belong to a forgotten thread or author."""
        marks = [set(self._marks_of(post)) for post in posts]
        found = self.among(chain.from_iterable(marks))
        return [post for post, own in zip(posts, marks, strict=True) if own & found]

    def has_author(self, author: Any) -> bool:
        return self.has("author_id", author.id) or self.has("author", author.name or "")

    def cleaned_meta(self, meta: dict[str, Any]) -> dict[str, Any]:
        """Return `meta` without the fields that name a forgotten author, such as an editor."""
        return {key: value for key, value in meta.items() if not self._names_an_author(key, value)}

    def marks_in_response(self, response: Response) -> set[Mark]:
        content = ShownContent()
        content.read(response.text())
        return self.among(content.marks(self.phrase_sizes))

    def marks_in_json(self, value: Any) -> set[Mark]:
        """Return the marks in task arguments or state, where any whole string may be a name."""
        content = ShownContent()
        content.read_json(value)
        content.names.update(content.texts)
        return self.among(content.marks(self.phrase_sizes))

    def phrases_in(self, text: str) -> set[Mark]:
        """Return the forgotten phrases among the text's own words, quotations aside."""
        return self.among(phrase_marks(own_lines(text), self.phrase_sizes))

    def redact(self, post: Any, quotes: list[StoredQuote]) -> Redaction | None:
        """Return a post without its quotations of what was forgotten, or None if it has none."""
        return redact(post.text, quotes, partial(self._is_quoted, post.id))

    def _is_quoted(self, quoting_id: str, quote: StoredQuote) -> bool:
        """Return whether a quotation is of a forgotten post, or has its author's name or words."""
        author, post_id = quote["cited_author"], quote["post_id"]
        names = [mark("author", author), mark("alias", author)] if author else []
        if self.among([quote_mark(quoting_id, quote["text"]), *names]):
            return True
        if post_id:
            return self.has("post", post_id)
        lines = own_lines(Body(quote["text"]).own_text)
        sizes = [size for size in self.phrase_sizes if size >= PASSAGE_WORDS]
        return bool(self.among(phrase_marks(lines, sizes)))

    def screen(
        self, records: list[Record], responses: list[Response]
    ) -> tuple[list[Record], list[Response]]:
        """Return a task's records and responses without what was forgotten."""
        if not self:
            return records, responses
        removed = self.forgotten_posts(_posts_among(records))
        removed_ids = {post.id for post in removed}
        kept = [record for record in records if not self._is_forgotten(record, removed_ids)]
        kept_posts = _posts_among(kept)
        unsafe_captures = {post.capture_id for post in removed}
        unsafe_captures |= {post.capture_id for post in kept_posts if self._unquote(post)}
        unsafe_captures |= self._ids_showing_forgotten(responses, kept_posts)
        for post in kept_posts:
            if post.capture_id in unsafe_captures:
                post.capture_id = None
        for record in kept:
            self._clean(record)
        return kept, [response for response in responses if response.id not in unsafe_captures]

    def _unquote(self, post: Post) -> bool:
        """Take what was forgotten out of a post's quotations, and return whether it had any."""
        redaction = self.redact(post, stored_quotes(body_of_post(post), post.url))
        if redaction is None:
            return False
        post.text, post.html, post.body = redaction.text, None, redaction.body()
        post.links = list(filter(redaction.keeps_link, post.links))
        post.meta = redaction.cleaned_meta(post.meta)
        return True

    def _ids_showing_forgotten(self, responses: list[Response], kept: list[Post]) -> set[str]:
        """Return the ids of the responses that show a mark, other than a kept post's own words."""
        said_by_others = {phrase for post in kept for phrase in self.phrases_in(post.text)}
        return {each.id for each in responses if self.marks_in_response(each) - said_by_others}

    def _clean(self, record: Record) -> None:
        if isinstance(record, Thread) and self.has("title", record.id):
            record.title, record.url, record.links, record.meta = None, None, [], {}
        if isinstance(record, Post | Thread) and record.meta:
            record.meta = self.cleaned_meta(record.meta)

    def _is_forgotten(self, record: Record, removed_ids: set[str]) -> bool:
        if isinstance(record, Post):
            return record.id in removed_ids
        if isinstance(record, Author):
            return self.has_author(record)
        return isinstance(record, Thread) and self.has("thread", record.id)

    def _marks_of(self, post: Any) -> Iterator[Mark]:
        values = {
            "post": post.id,
            "thread": post.thread_id,
            "author": post.author,
            "author_id": post.author_id,
            "alias": None if post.author_id else post.author,  # A namesake has another id.
        }
        return (
            mark(kind, value) for kind, value in values.items() if value and kind in self._kinds
        )

    def _names_an_author(self, key: str, value: Any) -> bool:
        if isinstance(value, dict):
            return any(self._names_an_author(*each) for each in value.items())
        if isinstance(value, list):
            return any(self._names_an_author(key, each) for each in value)
        if not _OF_A_PERSON.search(key) or not isinstance(value, str | int):
            return False
        is_id = key.lower().endswith("id") and self.has("author_id", str(value))
        return is_id or bool(self.among(name_marks(str(value))))

    def _add_to_filter(self, new: Mark) -> None:
        self._kinds.add(new.kind)
        self._filter = self._filter or bytearray(_FILTER_BYTES)
        byte, bits = _place_in_filter(new)
        self._filter[byte] |= bits

    def _may_have(self, wanted: Mark) -> bool:
        if wanted.kind not in self._kinds:
            return False
        byte, bits = _place_in_filter(wanted)
        return self._filter[byte] & bits == bits

    def _parameters(self, marks: list[Mark]) -> dict[str, Any]:
        kinds, digests = zip(*marks, strict=True)
        return {"of_source": self.source, "kinds": list(set(kinds)), "digests": list(digests)}


def _place_in_filter(of: Mark) -> tuple[int, int]:
    """Return the byte of the Bloom filter that stands for a mark, and two of its bits."""
    byte, bits = divmod(int(of.digest[:10], 16), 64)
    return byte % _FILTER_BYTES, 1 << bits // 8 | 1 << bits % 8


def _posts_among(records: list[Record]) -> list[Post]:
    return [record for record in records if isinstance(record, Post)]
