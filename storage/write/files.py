"""Stores the rows of `files`, and keeps the tasks that fill them."""

from collections.abc import Sequence
from dataclasses import asdict

import sqlalchemy as sa

from slicecore.media.records import (
    KEY_PREFIX,
    MEDIA_KINDS,
    NOT_YET,
    FileRecord,
    FindPlaceholders,
    FoundFile,
    ListFiles,
    MissingFile,
    WantedFile,
)
from storage.columns import storable
from storage.database import Database
from storage.queue.tasks import TaskState
from storage.schema import all_posts, captures, files, gaps, tasks

_file, _task = files.c, tasks.c
_CONTENT = ("media_type", "size", "digest", "capture_id")


def write_files(
    database: Database, connection: sa.Connection, source: str, records: Sequence[FileRecord]
) -> set[str]:
    """Store the records. Return the ids of the responses whose content is wanted and not held."""
    if wanted := [each for each in records if isinstance(each, WantedFile)]:
        _add_wanted(database, connection, source, wanted)
    new_content = set()
    for record in records:
        if isinstance(record, MissingFile):
            _mark_missing(connection, source, record)
        elif isinstance(record, FoundFile) and _mark_found(connection, source, record):
            new_content.add(record.response.id)
    return new_content


def share_content(connection: sa.Connection, source: str) -> None:
    """Give each row that lacks content that of another row with the same address."""
    held = files.alias()
    same = (held.c.source == source, held.c.url == _file.url, held.c.digest.is_not(None))
    # An address has one content, but the order makes every column come from the same row.
    first = {
        name: sa.select(held.c[name]).where(*same).order_by(held.c.post_id).limit(1)
        for name in _CONTENT
    }
    values = {name: query.correlate(files).scalar_subquery() for name, query in first.items()}
    lacking = (_file.source == source, _file.digest.is_(None), sa.exists().where(*same))
    connection.execute(files.update().where(*lacking).values(missing=None, **values))


def reset_media_tasks(connection: sa.Connection, source: str, is_wanted: bool) -> None:
    """Clear a source's media tasks for a new run. One that resumes keeps the files' own tasks."""
    of_media = (_task.source == source, _task.kind.in_(MEDIA_KINDS))
    is_left = _task.state.in_([state.value for state in TaskState if state != TaskState.DONE])
    if not is_wanted:
        if not connection.execute(tasks.delete().where(*of_media, is_left)).rowcount:
            return
    elif connection.scalar(sa.select(sa.exists().where(*of_media, is_left))):
        steps = _task.kind.in_([ListFiles.kind, FindPlaceholders.kind])
        connection.execute(tasks.delete().where(*of_media, steps))
    else:
        connection.execute(tasks.delete().where(*of_media))
    connection.execute(gaps.delete().where(gaps.c.source == source, _is_of_media(gaps.c.task)))


def _is_of_media(key: sa.ColumnElement[str]) -> sa.ColumnElement[bool]:
    return key.startswith(KEY_PREFIX) | key.like(f"@since % {KEY_PREFIX}%")


def _add_wanted(
    database: Database, connection: sa.Connection, source: str, wanted: list[WantedFile]
) -> None:
    post = all_posts.c
    ids = {each.post_id for each in wanted}
    # On PostgreSQL, a post may have been forgotten since it was read.
    standing = set(
        connection.scalars(sa.select(post.id).where(post.source == source, post.id.in_(ids)))
    )
    rows = [
        asdict(each)
        | {"source": source, "missing": NOT_YET, "url": storable(each.url)}
        | {"name": each.name and storable(each.name)}
        for each in wanted
        if not each.post_id or each.post_id in standing
    ]
    if rows:
        connection.execute(database.insert(files).on_conflict_do_nothing(), rows)


def _mark_found(connection: sa.Connection, source: str, found: FoundFile) -> bool:
    values = {
        "media_type": found.media_type,
        "size": found.response.size,
        "digest": found.digest,
        "capture_id": found.response.id,
        "missing": None,
        "name": storable(found.name) if found.name else _file.name,
    }
    update = files.update().where(_file.source == source, _file.url == found.url).values(values)
    if not connection.execute(update).rowcount:
        return False
    capture = captures.c
    is_held = (capture.source == source, capture.id == found.response.id, capture.length > 0)
    return not connection.scalar(sa.select(sa.exists().where(*is_held)))


def _mark_missing(connection: sa.Connection, source: str, missing: MissingFile) -> None:
    rows = (_file.source == source, _file.url == missing.url, _file.digest == missing.digest)
    values = dict.fromkeys(_CONTENT) | {"missing": str(missing.reason)}
    connection.execute(files.update().where(*rows).values(values))
