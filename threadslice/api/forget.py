"""`threadslice.forget`"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from slicecore.errors import UsageError
from storage import schema
from storage.database import Database
from storage.exclusive import opened_alone
from storage.forget.forgotten import Forgotten
from storage.forget.marks import Mark, link_mark, mark
from storage.forget.purge import Removal, purge
from storage.forget.source import SOURCE_MARK, forgotten_sources
from storage.read.query import Names, listed
from storage.write.sources import stored_settings

_MOST_LISTED = 50
_post = schema.all_posts.c


def forget(
    db: str | Path = "snapshot.db",
    *,
    author: Names | None = None,
    thread: Names | None = None,
    post: Names | None = None,
    deleted: bool | None = None,
    source: str | None = None,
) -> Removal:
    """Remove authors (by name or id), threads, posts or all deleted posts, for good.

    They go from the database and from every capture of the snapshot's own that shows them, and
    later harvests and merges leave them out. `source` is needed where several have the name or id.
    A name that several people share is refused. `source` alone removes that whole source.
    """
    # An empty list of authors must not be taken for a wish to remove everybody.
    if source and all(each is None for each in (author, thread, post, deleted)):
        return _forget_source(db, source)
    if not (author or thread or post or deleted):
        raise UsageError("Say what to forget: --author, --thread, --post, --deleted or --source.")
    Database(db).close()  # Refuses a snapshot that is not there, which writing would create.
    with opened_alone(db) as database:
        names = list(stored_settings(database))
        if source and source not in names:
            raise _unknown_source(source, names)
        finder = _Finder(database, [source] if source else names)
        for wanted in listed(author or ()):
            finder.add_author(wanted)
        for wanted in listed(thread or ()):
            finder.add_by_id("thread", schema.all_threads, wanted)
        for wanted in listed(post or ()):
            finder.add_by_id("post", schema.all_posts, wanted)
        if deleted:
            finder.add_deleted()
        removal = purge(database, {name: chain(*parts) for name, parts in finder.marks.items()})
    removal.out_of_reach += finder.notices
    return removal


def _forget_source(db: str | Path, source: str) -> Removal:
    Database(db).close()
    with opened_alone(db) as database:
        names = list(stored_settings(database))
        if source not in names and source not in forgotten_sources(database):
            raise _unknown_source(source, names)
        return purge(database, {source: [mark(SOURCE_MARK, source)]})


def _unknown_source(source: str, names: list[str]) -> UsageError:
    shown = ", ".join(names[:_MOST_LISTED]) + (", ..." if len(names) > _MOST_LISTED else "")
    return UsageError(f"--source: there is no {source!r}. The sources are {shown}.")


class _Finder:
    """Turns what the user named into each source's marks."""

    def __init__(self, database: Database, sources: list[str]) -> None:
        self.marks: dict[str, list[Iterable[Mark]]] = defaultdict(list)
        self.notices: list[str] = []
        self._database = database
        self._sources = sources

    def add_by_id(self, kind: str, table: sa.Table, wanted: str) -> None:
        rows = self._rows(sa.select(table.c.source).where(table.c.id == wanted), table)
        new = [mark(kind, wanted)]
        self.marks[self._only_source({row.source for row in rows}, kind, wanted, new)].append(new)

    def add_deleted(self) -> None:
        for source in self._sources:
            query = sa.select(_post.id).where(_post.source == source, _post.deleted)
            self.marks[source].append(mark("post", row.id) for row in self._database.stream(query))

    def add_author(self, wanted: str) -> None:
        """Mark the one person with that name or id. The prefix `id:` rules out names."""
        name = wanted.casefold()
        key = wanted.removeprefix("id:")
        key = key.lower() if "@" in key else key
        found = {row for row in self._people() if _is_person(row, name, key)}
        earlier = [mark("author", name), mark("alias", name), mark("author_id", key)]
        source = self._only_source({row.source for row in found}, "author", wanted, earlier)
        ids = sorted({row.id for row in found if row.id})
        has_guests = any(not row.id for row in found)
        if len(ids) + has_guests > 1:
            raise _shared_name(wanted, source, ids, has_guests)
        if ids:
            self._add_account(source, ids[0])
        else:
            self.marks[source].append([mark("author", name)] if found else [])

    def _add_account(self, source: str, key: str) -> None:
        """Mark an account's id and each name it has had. A shared name counts only with the id."""
        names = {_name_of(row) for row in self._people(source) if row.id == key and row.name}
        namesakes = [
            row for row in self._people(source) if row.id != key and _name_of(row) in names
        ]
        own_names = names.difference(map(_name_of, namesakes))
        self.marks[source] += [
            [mark("author_id", key)],
            [link_mark(name, key) for name in names],
            [mark("alias", name) for name in own_names],
        ]
        self.notices += [
            f"posts in {source} by {row.name!r} without an account, who may be somebody else"
            for row in namesakes
            if not row.id
        ]

    def _people(self, source: str | None = None) -> Iterator[Any]:
        in_posts = sa.select(_post.source, _post.author.label("name"), _post.author_id.label("id"))
        known = sa.select(*schema.authors.c["source", "name", "id"])
        for query, table in ((in_posts.distinct(), schema.all_posts), (known, schema.authors)):
            yield from (row for row in self._rows(query, table) if source in (None, row.source))

    def _rows(self, query: Any, table: sa.Table) -> Iterator[Any]:
        return self._database.stream(query.where(table.c.source.in_(self._sources)))

    def _only_source(self, found: set[str], option: str, wanted: str, earlier: list[Mark]) -> str:
        """Return the one source that has what was named, or raise UsageError.

        What the `earlier` marks have forgotten already can be named again, to finish removing it.
        """
        found = found or {s for s in self._sources if Forgotten(self._database, s).among(earlier)}
        if not found:
            raise UsageError(
                f"--{option}: the snapshot has no {wanted!r}. An export shows names and ids."
            )
        if len(found) > 1:
            raise UsageError(
                f"--{option}: {', '.join(sorted(found))} each have a {wanted!r}. Add --source."
            )
        return found.pop()


def _shared_name(wanted: str, source: str, ids: list[str], has_guests: bool) -> UsageError:
    shown = ", ".join(f"id:{each}" for each in ids[:_MOST_LISTED])
    if len(ids) > _MOST_LISTED:
        shown += f" and {len(ids) - _MOST_LISTED:,} more"
    if has_guests:
        shown += ". Some posts under that name have no account: name those with --post"
    return UsageError(
        f"--author: several people in {source} go by {wanted!r}. Nothing was removed. "
        f"Give --author the id of each one to forget: {shown}."
    )


def _is_person(person: Any, name: str, author_id: str) -> bool:
    return bool(person.id == author_id or (person.name and _name_of(person) == name))


def _name_of(person: Any) -> str:
    return str(person.name or "").casefold()
