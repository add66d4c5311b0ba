"""Refuses settings under which a source's export would hold more than the settings ask for."""

import re
from collections.abc import Iterator
from pathlib import PurePath
from typing import Any

import sqlalchemy as sa

from slicecore.errors import UsageError
from slicecore.records import Forum
from slicecore.settings import SourceSettings
from storage import schema

FILE_COUNT = "file_count"
_PACKING = re.compile(r"\.(gz|bz2|xz|zst|zip|7z)$", re.IGNORECASE)


def file_count(settings: SourceSettings) -> dict[str, int]:
    """Return a count to store with the settings, since a folder can lose files unnoticed."""
    if not any(path.is_dir() for path in settings.files):
        return {}
    return {FILE_COUNT: len(settings.paths())}


def refuse_narrowing(
    connection: sa.Connection, settings: SourceSettings, old: dict[str, Any]
) -> None:
    """Raise `UsageError` if the new settings leave out what was stored under the `old` ones."""
    stored = sa.select(schema.threads.c.id).where(schema.threads.c.source == settings.name)
    if connection.scalar(stored.limit(1)) is None:
        return
    change = (
        _dropped_files(settings, old)
        or settings.narrowed_from(old)
        or _dropped_threads(connection, settings, old)
    )
    if change:
        raise UsageError(
            f"The source {settings.name!r} cannot be narrowed, since exports would still hold "
            f"what it has stored: {change}. Undo the change, and choose with `export --forum`; "
            "or harvest the narrower source into another --db."
        )


def _dropped_files(settings: SourceSettings, old: dict[str, Any]) -> str | None:
    """Describe a file that was dropped. Only names count, so files may be moved or packed."""
    if not settings.files and settings.site_replaces_files:
        return None
    paths = settings.paths()
    names = {bare_name(path) for path in {*settings.files, *paths, *(p.parent for p in paths)}}
    before = old.get("files", [])
    for path in before:
        if bare_name(PurePath(path)) not in names:
            return f"files no longer has {path}"
    if len(paths) < (count := old.get(FILE_COUNT, len(before))):
        return f"the number of its files is {len(paths):,}, and was {count:,}"
    return None


def bare_name(path: PurePath) -> str:
    return _PACKING.sub("", path.name)


def _dropped_threads(
    connection: sa.Connection, settings: SourceSettings, old: dict[str, Any]
) -> str | None:
    """Describe a stored thread that the old settings wanted and the new ones do not."""
    fields = type(settings).model_fields
    before = {key: old.get(key, fields[key].default) for key in settings.scope}
    changed = [key for key, value in before.items() if value != getattr(settings, key)]
    if not changed:
        return None
    earlier = settings.model_copy(update=before)
    forums = stored_forums(connection, settings.name)
    thread = schema.threads.c
    query = sa.select(thread.id, thread.forum_id, thread.meta).where(thread.source == settings.name)
    with connection.execute(query.execution_options(yield_per=1000)) as threads:
        for row in threads:
            trail, meta = list(lineage(forums, row.forum_id)), row.meta or {}
            if earlier.wants(trail, meta) and not settings.wants(trail, meta):
                where = f" in {trail[0].name or row.forum_id}" if trail else ""
                return f"{' and '.join(changed)} now leaves out the thread {row.id}{where}"
    return None


def stored_forums(connection: sa.Connection, source: str) -> dict[str, Forum]:
    rows = connection.execute(schema.forums.select().filter_by(source=source))
    return {row.id: Forum(row.id, row.name, row.parent_id, meta=row.meta or {}) for row in rows}


def lineage(forums: dict[str, Forum], forum_id: str | None) -> Iterator[Forum]:
    """Yield a forum and then each forum above it."""
    seen = set()
    while forum_id is not None and forum_id not in seen:
        seen.add(forum_id)
        forum = forums.get(forum_id) or Forum(forum_id, forum_id)
        yield forum
        forum_id = forum.parent_id
