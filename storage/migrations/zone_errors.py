"""The part of migration 0006 that says how far each post's time can be off."""

from typing import Any

import sqlalchemy as sa

from storage.columns import Json

_POSTS_VIEW = """
CREATE VIEW posts AS
SELECT p.source, p.id, p.thread_id, p.parent_id, p.position, p.depth, p.opening,
       p.author, p.author_id, p.created_at, p.edited_at, p.date_text, p.date_precision,
       coalesce(p.created_at >= s.window_start AND p.created_at < s.window_end, false)
           AS in_window,
       p.deleted, p.url, p.capture_id, p.captured_at, p.last_seen_at, p.text, p.html, p.meta,
       p.zone_error_hours, coalesce(p.own_text, p.text) AS own_text, p.quotes
FROM all_threads t
JOIN all_posts p ON p.source = t.source AND p.thread_id = t.id
CROSS JOIN snapshot s
WHERE t.selected AND (
    p.opening OR (
        coalesce({earliest} < s.replies_until, true) AND (
            s.selection <> 'posts'
            OR ({latest} >= s.window_start AND {earliest} < s.window_end)
        )
    )
)
"""

_KEEP_THREADS_NEAR_THE_WINDOW = """
UPDATE all_threads SET selected = true
WHERE source = :source AND NOT coalesce(selected, false) AND NOT coalesce(off_topic, false)
AND EXISTS (
    SELECT 1 FROM all_posts p CROSS JOIN snapshot s
    WHERE p.source = all_threads.source AND p.thread_id = all_threads.id
    AND p.zone_error_hours > 0 AND (p.opening OR s.selection <> 'started')
    AND {latest} >= s.window_start AND {earliest} < s.window_end
    AND NOT (p.created_at >= s.window_start AND p.created_at < s.window_end)
) AND EXISTS (
    SELECT 1 FROM all_posts p
    WHERE p.source = all_threads.source AND p.thread_id = all_threads.id AND p.matches
)
"""

# A post's time, moved by its error in the direction of the sign.
_SHIFTED = {
    "sqlite": (
        "CASE WHEN p.zone_error_hours = 0 THEN p.created_at ELSE "
        "strftime('%Y-%m-%dT%H:%M:%SZ', p.created_at, ({sign}p.zone_error_hours) || ' hours') END"
    ),
    "postgresql": "(p.created_at {sign} p.zone_error_hours * interval '1 hour')",
}
_knowledge = sa.table("knowledge", sa.column("source"), sa.column("key"), sa.column("value", Json))
_posts = sa.table("all_posts", sa.column("source"), sa.column("zone_error_hours"))


def posts_view(dialect: str) -> str:
    return _POSTS_VIEW.format(**_bounds(dialect))


def _bounds(dialect: str) -> dict[str, str]:
    shifted = _SHIFTED[dialect]
    return {"earliest": shifted.format(sign="-"), "latest": shifted.format(sign="+")}


def upgrade(connection: sa.Connection) -> None:
    dialect = connection.dialect.name
    for statement in (
        "ALTER TABLE all_posts ADD COLUMN zone_error_hours INTEGER DEFAULT '0' NOT NULL",
        "DROP VIEW posts",
        posts_view(dialect),
    ):
        connection.exec_driver_sql(statement)
    readers = sa.select(_knowledge.c.source, _knowledge.c.value).where(_knowledge.c.key == "reader")
    keep_threads = sa.text(_KEEP_THREADS_NEAR_THE_WINDOW.format(**_bounds(dialect)))
    for source, reader in connection.execute(readers).all():
        if hours := _error_of_board(reader):
            of_board = _posts.update().where(_posts.c.source == source)
            connection.execute(of_board.values(zone_error_hours=hours))
            connection.execute(keep_threads, {"source": source})


def _error_of_board(reader: dict[str, Any]) -> int:
    """Format 0005 does not say whether a fixed offset was proved to hold all year."""
    dates = reader.get("dates") or {}
    zone, source = dates.get("zone"), dates.get("zone_from") or ""
    if not dates.get("zone_matters") or source == "config":
        return 0
    if zone is None:
        return 14
    may_change = (
        dates.get("follows_summer_time")
        or source == "feed"
        or reader.get("engine_name") == "generic"
    )
    return int(source.endswith("language") or (zone[0] in "+-" and bool(may_change)))
