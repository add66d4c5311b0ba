"""Chooses a part of a snapshot by source, forum, author, date and words, or as a random sample."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby, islice
from typing import Any, NamedTuple, TypedDict, Unpack

import sqlalchemy as sa

from slicecore.errors import UsageError
from slicecore.typed_dates import When
from slicecore.window import BEGINNING, END, Window, iso
from storage import schema
from storage.database import Database
from storage.read.query import Names, PostQuery, checked_query, listed
from storage.read.stored import LazyPosts, StoredThread
from storage.read.threads import Scope, read_threads
from threadslice.exports.sampling import Draw, SampleRequest, Unit, checked_sample

POST, THREAD = "post", "thread"
_THREADS_AT_ONCE = 300
_post, _thread = schema.posts.c, schema.threads.c
# A source and a thread's id, with the ids of the posts that are taken. None stands for all.
_Choice = tuple[tuple[str, str], set[str] | None]


class Wanted(TypedDict, total=False):
    """The filters as a caller gives them."""

    source: Names
    forum: Names
    author: Names
    start: When | None
    end: When | None
    match: Names
    unit: str | None
    drop_deleted: bool
    keep_deleted: bool
    sample: int | str | None
    seed: int
    stratify: Names
    evenly: bool


class Excerpt(NamedTuple):
    """A thread with the posts that were chosen, and with all those that they may answer."""

    chosen: StoredThread
    whole: StoredThread


@dataclass
class Filters:
    """`unit` says whether the query and the sample take posts or whole threads.

    Without a unit, dates and authors take posts, while searches and the sample take threads.
    `forums` are the names as they were typed. `draw` is the sample of the latest reading.
    """

    query: PostQuery
    unit: str | None = None
    drop_deleted: bool = False
    sample: SampleRequest | None = None
    forums: tuple[str, ...] = ()
    thread_ids: tuple[str, ...] = ()
    draw: Draw | None = None

    @property
    def scope(self) -> Scope:
        query = self.query
        dates = None if self.unit == THREAD else query.dates
        withhold = not query.keep_deleted
        return Scope(
            query.sources, query.forums, dates, self.drop_deleted, withhold, self.thread_ids
        )

    @property
    def takes_whole_sources(self) -> bool:
        return not set(self.to_dict()) - {"source", "keep_deleted", "unit"}

    def threads(self, database: Database) -> Iterator[StoredThread]:
        return (excerpt.chosen for excerpt in self.excerpts(database))

    def excerpts(self, database: Database) -> Iterator[Excerpt]:
        query = self.query
        needs_dates = query.dates and self.unit == THREAD
        if not (query.match or self._authors or self.sample or needs_dates):
            return (Excerpt(thread, thread) for thread in read_threads(database, self.scope))
        return _read_choices(database, self.scope, self._choices(database))

    def to_dict(self) -> dict[str, Any]:
        """Return the filters that were given. `to` is exclusive."""
        dates = self.query.dates or Window()
        given = {
            "source": list(self.query.sources),
            "forum": list(self.forums or sorted({key for _, key in self.query.forums})),
            "thread": list(self.thread_ids),
            "author": self._authors,
            "from": dates.start != BEGINNING and iso(dates.start),
            "to": dates.end != END and iso(dates.end),
            "match": list(self.query.match),
            "unit": self.unit,
            "drop_deleted": self.drop_deleted,
            "keep_deleted": self.query.keep_deleted,
        }
        sample = self.sample.to_dict() if self.sample else {}
        return {key: value for key, value in given.items() if value} | sample

    @property
    def _authors(self) -> list[str]:
        return [*self.query.authors, *self.query.author_ids]

    def _choices(self, database: Database) -> Iterator[_Choice]:
        """Yield what the query finds and the sample takes, in order of source and thread."""
        found = self._found(database)
        if self.sample:
            self.draw = Draw(
                self.sample,
                lambda: (Unit(*row[:4]) for row in database.stream(found)),
                is_exact=self.unit == POST or bool(self.sample.stratify),
            )
        rows = database.stream(found.order_by(_thread.source, _thread.id))
        taken = (row for row in rows if not self.draw or self.draw.takes(Unit(*row[:4])))
        for key, of_thread in groupby(taken, lambda row: (row.source, row.thread_id)):
            if self.unit == POST:
                yield key, {row.id for row in of_thread}
            elif self.unit is None and self._authors:
                yield key, self._posts_of_authors(database, *key)
            else:
                yield key, None

    def _found(self, database: Database) -> sa.Select[Any]:
        """Return SQL for the posts or threads found: the fields of `Unit`, and `thread_id`."""
        condition = self.query.condition(database)
        if self.drop_deleted:
            condition &= ~_post.deleted
        if self.thread_ids:
            condition &= _post.thread_id.in_(self.thread_ids)
        thread_key, thread_id = (_thread.source, _thread.id), _thread.id.label("thread_id")
        if self.unit == POST:
            found = sa.select(_post.source, _post.id, _thread.forum_id, _post.created_at, thread_id)
            return found.where(
                condition, _post.source == _thread.source, _post.thread_id == _thread.id
            )
        with_such_posts = sa.select(_post.source, _post.thread_id).where(condition)
        found = sa.select(*thread_key, _thread.forum_id, _thread.started_at, thread_id)
        return found.where(sa.tuple_(*thread_key).in_(with_such_posts))

    def _posts_of_authors(self, database: Database, source: str, thread_id: str) -> set[str]:
        by_authors = replace(self.query, sources=(source,), forums=frozenset(), match=())
        ids = sa.select(_post.id).where(
            by_authors.condition(database), _post.thread_id == thread_id
        )
        return {row.id for row in database.rows(ids)}


def _read_choices(
    database: Database, scope: Scope, choices: Iterator[_Choice]
) -> Iterator[Excerpt]:
    """Read the chosen threads by their ids, some at a time, so that a search reads no others."""
    for source, of_source in groupby(choices, lambda choice: choice[0][0]):
        while post_ids := {key[1]: ids for key, ids in islice(of_source, _THREADS_AT_ONCE)}:
            some = replace(scope, sources=(source,), thread_ids=tuple(post_ids))
            for thread in read_threads(database, some):
                ids = post_ids[thread.id]
                yield Excerpt(thread if ids is None else _with_only(thread, ids), thread)


def _with_only(thread: StoredThread, ids: set[str]) -> StoredThread:
    posts = thread.posts
    if isinstance(posts, LazyPosts):
        places = [place for place in posts.places if place.id in ids]
        return replace(thread, posts=LazyPosts(places, posts.load))
    return replace(thread, posts=[post for post in posts if post.id in ids])


def checked_filters(database: Database, **wanted: Unpack[Wanted]) -> Filters:
    """Return the filters. Raise `UsageError` for one that is malformed or names nothing."""
    if unknown := sorted(wanted.keys() - Wanted.__annotations__):
        raise TypeError(f"{unknown[0]!r} is no filter: use {', '.join(Wanted.__annotations__)}")
    drop, keep = wanted.get("drop_deleted", False), wanted.get("keep_deleted", False)
    if drop and keep:
        raise UsageError("--drop-deleted and --keep-deleted contradict each other: give one")
    unit = (wanted.get("unit") or "").strip().lower().removesuffix("s") or None
    if unit not in (None, POST, THREAD):
        raise UsageError(f"--unit: {wanted['unit']!r} is unknown: use post or thread")
    forums = listed(wanted.get("forum", ()))
    query = checked_query(
        database,
        source=wanted.get("source", ()),
        forum=forums,
        author=wanted.get("author", ()),
        start=wanted.get("start"),
        end=wanted.get("end"),
        match=wanted.get("match", ()),
        keep_deleted=keep,
    )
    sample = checked_sample(
        wanted.get("sample"),
        wanted.get("seed", 0),
        listed(wanted.get("stratify", ())),
        wanted.get("evenly", False),
    )
    return Filters(query, unit, drop, sample, forums)
