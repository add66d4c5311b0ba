"""Where an archive holds the URLs of the snapshot."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any, NamedTuple

import sqlalchemy as sa

from storage.columns import storable
from storage.database import Database
from storage.schema import archive_links, archive_lookups, links, posts, threads
from storage.statements import chunks, replacing_upsert


class Mention(NamedTuple):
    """A URL in the selection, and the time of the post or thread that has it."""

    source: str
    thread_id: str
    post_id: str
    url: str
    time: datetime | None
    is_thread_url: bool


def mentions(database: Database) -> Iterator[Mention]:
    link, post, thread = links.c, posts.c, threads.c
    columns = (link.source, link.thread_id, link.post_id, link.url)
    in_post = (post.source == link.source) & (post.id == link.post_id)
    of_thread = (thread.source == link.source) & (thread.id == link.thread_id)
    post_links = sa.select(*columns, post.created_at).join(posts, in_post)
    thread_links = sa.select(*columns, thread.started_at).join(threads, of_thread)
    thread_urls = sa.select(thread.source, thread.id, sa.literal(""), thread.url, thread.started_at)
    for query, is_thread_url in (
        (post_links, False),
        (thread_links.where(link.post_id == ""), False),
        (thread_urls.where(thread.url.is_not(None)), True),
    ):
        for source, thread_id, post_id, url, time in database.stream(query):
            yield Mention(source, thread_id, post_id, url, time, is_thread_url)


def stored_matches(database: Database, archive: str) -> Iterator[sa.Row[Any]]:
    return database.stream(archive_links.select().where(archive_links.c.archive == archive))


def store_links(database: Database, rows: Iterable[dict[str, Any]]) -> None:
    """Store all of an archive's matches or none. Each replaces the link's earlier one there."""
    statement = replacing_upsert(database, archive_links)
    with database.transaction() as connection:
        for batch in chunks(rows, 2000):
            connection.execute(statement, [row | {"id": storable(row["id"])} for row in batch])


def cached_lookup(database: Database, digest: str) -> Any:
    query = sa.select(archive_lookups.c.captures).where(archive_lookups.c.digest == digest)
    return next((row.captures for row in database.rows(query)), None)


def store_lookups(database: Database, answers: dict[str, Any]) -> None:
    statement = replacing_upsert(database, archive_lookups)
    rows = [{"digest": digest, "captures": captures} for digest, captures in answers.items()]
    if rows:
        database.write(lambda connection: connection.execute(statement, rows))
