"""Which posts a reader asks for. Exports, trends and pages all filter through `PostQuery`."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from difflib import get_close_matches
from typing import Any

import sqlalchemy as sa

from slicecore.errors import UsageError
from slicecore.search import parse_search
from slicecore.typed_dates import When, span_of
from slicecore.window import BEGINNING, END, Window
from storage import schema
from storage.database import Database
from storage.read.search import in_index, is_index_current, matching_posts, suits_index

Names = str | Sequence[str]
_post, _indexed = schema.posts.c, schema.indexed_posts.c
_FOUND = ("source", "id", "thread_id", "author", "author_id", "created_at", "deleted")


@dataclass(frozen=True)
class PostQuery:
    """A post must pass each filter that is given, by any one of that filter's values.

    `forums` holds pairs of a source and a forum's id, and `match` holds searches. A deleted post
    is found by its words or its author only with `keep_deleted`.
    """

    sources: tuple[str, ...] = ()
    forums: frozenset[tuple[str, str]] = frozenset()
    authors: tuple[str, ...] = ()
    author_ids: tuple[str, ...] = ()
    dates: Window | None = None
    match: tuple[str, ...] = ()
    keep_deleted: bool = False

    def condition(self, database: Database) -> sa.ColumnElement[bool]:
        """Return SQL on `schema.posts`. Reuse it: it may have to read the posts not yet indexed."""
        conditions = self._plain_conditions(_post)
        if self.forums:
            thread = schema.all_threads.alias().c
            their_threads = sa.select(thread.source, thread.id).where(self._in_forums(thread))
            conditions.append(sa.tuple_(_post.source, _post.thread_id).in_(their_threads))
        if self.match:
            conditions.append(matching_posts(database, parse_search(*self.match)))
        return sa.and_(sa.true(), *conditions)

    def found(self, database: Database) -> sa.Subquery:
        """Return the posts that pass, to be counted or sorted: `_FOUND`, `forum_id` and `day`.

        They come from the index if that is up to date, since its rows are far shorter.
        """
        search = parse_search(*self.match) if self.match else None
        if not is_index_current(database) or (search and not suits_index(search)):
            return _from_posts(database).where(self.condition(database)).subquery()
        conditions = self._plain_conditions(_indexed)
        if self.forums:
            conditions.append(self._in_forums(_indexed))
        if search:
            conditions.append(in_index(database, search))
        return sa.select(*_indexed[*_FOUND, "forum_id", "day"]).where(*conditions).subquery()

    def _plain_conditions(self, post: Any) -> list[sa.ColumnElement[bool]]:
        conditions = []
        if self.sources:
            conditions.append(post.source.in_(self.sources))
        if self.authors or self.author_ids:
            conditions.append(post.author.in_(self.authors) | post.author_id.in_(self.author_ids))
        if self.dates:
            conditions += [post.created_at >= self.dates.start, post.created_at < self.dates.end]
        if not self.keep_deleted and (self.match or self.authors or self.author_ids):
            conditions.append(~post.deleted)
        return conditions

    def _in_forums(self, columns: Any) -> sa.ColumnElement[bool]:
        return sa.tuple_(columns.source, columns.forum_id).in_(sorted(self.forums))


def _from_posts(database: Database) -> sa.Select[Any]:
    thread = schema.all_threads.alias().c
    its_own = (thread.source == _post.source, thread.id == _post.thread_id)
    forum_id = sa.select(thread.forum_id).where(*its_own).correlate(schema.posts).scalar_subquery()
    in_utc = _post.created_at if database.path else sa.func.timezone("UTC", _post.created_at)
    day = sa.cast(sa.func.date(in_utc), sa.Text)
    return sa.select(*_post[_FOUND], forum_id.label("forum_id"), day.label("day"))


def checked_query(
    database: Database,
    *,
    source: Names = (),
    forum: Names = (),
    author: Names = (),
    start: When | None = None,
    end: When | None = None,
    match: Names = (),
    keep_deleted: bool = False,
) -> PostQuery:
    """Return the query for what a user typed. Raise `UsageError` if it is malformed."""
    parse_search(*listed(match))
    sources = _sources(database, listed(source))
    forums = _forum_ids(database, sources, listed(forum))
    names, ids = _authors(database, listed(author))
    return PostQuery(sources, forums, names, ids, _dates(start, end), listed(match), keep_deleted)


def listed(names: Names) -> tuple[str, ...]:
    return tuple(sorted({name.strip() for name in ([names] if isinstance(names, str) else names)}))


def _sources(database: Database, wanted: tuple[str, ...]) -> tuple[str, ...]:
    """Return the stored names of the wanted sources, which may be typed in any case."""
    known = sorted(name for (name,) in database.rows(sa.select(schema.sources.c.name)))
    by_folded_name = {name.casefold(): name for name in known}
    found = set()
    for name in wanted:
        stored = name if name in known else by_folded_name.get(name.casefold())
        if stored is None:
            raise UsageError(f"--source: there is no {name!r}. The sources are {', '.join(known)}.")
        found.add(stored)
    return tuple(sorted(found))


def _forum_ids(
    database: Database, sources: tuple[str, ...], wanted: tuple[str, ...]
) -> frozenset[tuple[str, str]]:
    """Return the forums that have one of these names or ids, and their sub-forums."""
    known = _forums(database, sources) if wanted else {}
    found: set[tuple[str, str]] = set()
    for name in wanted:
        spellings = {name.casefold(), name.casefold().removeprefix("/").removeprefix("r/")}
        named = {
            k for k, (title, _) in known.items() if spellings & {title.casefold(), k[1].casefold()}
        }
        if not named:
            close = get_close_matches(name, sorted({title for title, _ in known.values()}), 5, 0)
            raise UsageError(f"--forum: there is no {name!r}. The nearest: {', '.join(close)}.")
        found |= named
    return _with_sub_forums(known, found)


def forum_and_below(database: Database, source: str, forum_id: str) -> frozenset[tuple[str, str]]:
    """Return one forum and its sub-forums, as `PostQuery.forums` takes them."""
    return _with_sub_forums(_forums(database, (source,)), {(source, forum_id)})


def _with_sub_forums(
    known: dict[tuple[str, str], tuple[str, str]], found: set[tuple[str, str]]
) -> frozenset[tuple[str, str]]:
    while below := {key for key, (_, parent) in known.items() if (key[0], parent) in found} - found:
        found |= below
    return frozenset(found)


def _forums(database: Database, sources: tuple[str, ...]) -> dict[tuple[str, str], tuple[str, str]]:
    """Return each forum's name and parent. A thread may name a forum that has no row."""
    thread = schema.threads.c
    used = database.rows(sa.select(thread.source, thread.forum_id).distinct())
    known = {(source, key): (key, "") for source, key in used if key}
    for row in database.rows(sa.select(schema.forums)):
        known[row.source, row.id] = (row.name or row.id, row.parent_id)
    return {key: forum for key, forum in known.items() if not sources or key[0] in sources}


def _dates(start: When | None, end: When | None) -> Window | None:
    if not start and not end:
        return None
    first = _span("--from", start)[0] if start else BEGINNING
    last = _span("--to", end)[1] if end else END
    if first >= last:
        raise UsageError("The dates are reversed: --from must come before --to. Swap them.")
    return Window(first, last)


def _span(flag: str, value: When) -> tuple[datetime, datetime]:
    try:
        return span_of(value)
    except ValueError as error:
        raise UsageError(f"{flag}: {error}") from None


def _authors(
    database: Database, wanted: tuple[str, ...]
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Return the stored names of these authors, in any case, and the ids given in their place."""
    if not wanted:
        return (), ()
    folded = {name.casefold() for name in wanted}
    post = PostQuery().found(database).c
    known = sa.select(post.author).where(post.author.is_not(None)).distinct()
    names = sorted(name for (name,) in database.stream(known) if name.casefold() in folded)
    found = {name.casefold() for name in names}
    ids = tuple(each for each in wanted if each.casefold() not in found)
    for each in ids:
        if not database.rows(sa.select(post.id).where(post.author_id == each).limit(1)):
            raise UsageError(
                f"--author: no post's author has the name or the id {each!r}. An export "
                "shows names and ids."
            )
    return tuple(names), ids
