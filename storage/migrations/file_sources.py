"""The part of migration 0006 that concerns sources which read files.

Format 0005 knew most files by their size alone. A file that still has its size is taken to be
unchanged, as that format would have taken it, so that an upgrade makes nothing be read again.
"""

import re
from pathlib import Path

import sqlalchemy as sa

from slicecore.files import files_digest, fingerprint, path_from, walk
from storage.columns import Json

_sources = sa.table("sources", sa.column("name"), sa.column("type"), sa.column("settings", Json))
_tasks = sa.table(
    "tasks",
    *map(sa.column, ("id", "source", "key", "host", "state", "phase", "kind")),
    sa.column("args", Json),
    sa.column("checkpoint", Json),
)
_state = sa.table("state", sa.column("source"), sa.column("key"), sa.column("value", Json))
_DAY = 86400
_KEY_WITH_SIZE = re.compile(r"(file:|index |)(.+):(\d+)", re.DOTALL)


def upgrade(connection: sa.Connection) -> None:
    with_sizes = sa.select(_sources).where(_sources.c.type.in_(["reddit", "stackexchange"]))
    for name, _, settings in connection.execute(with_sizes).all():
        paths = [Path(file) for file in settings.get("files", [])]
        sizes = settings.pop("sizes", None)
        if paths and sizes == [path.stat().st_size for path in walk(paths)]:
            settings["files_digest"] = files_digest(paths)
        connection.execute(
            _sources.update().where(_sources.c.name == name).values(settings=settings)
        )
        if paths:
            _join_passes(connection, name)
    _keep_dates_read(connection)
    _rename_search_argument(connection)
    _add_times_to_keys(connection)


def _join_passes(connection: sa.Connection, source: str) -> None:
    """Each pass over a dump was a task, keyed by its name. Now one task runs them all."""
    unfinished = (_tasks.c.source == source) & (_tasks.c.state != "done")
    in_order = sa.select(_tasks).where(unfinished).order_by(_tasks.c.phase, _tasks.c.id)
    task = connection.execute(in_order.limit(1)).first()
    if task is None:
        return
    position = [task.checkpoint] if isinstance(task.checkpoint, dict) else []
    _change(connection, task.id, kind="files", args={}, checkpoint=[task.key, *position])
    connection.execute(_tasks.delete().where(unfinished, _tasks.c.id != task.id))


def _keep_dates_read(connection: sa.Connection) -> None:
    """The dates read so far in a Reddit file become a period that the file covers."""
    entries = sa.select(_state).where(_state.c.key.like("reach:%"))
    for source, key, (first, last) in connection.execute(entries).all():
        span = "span:" + key.removeprefix("reach:").replace(" ", ":", 1)
        of_source = _state.c.source == source
        if not connection.execute(sa.select(_state).where(of_source, _state.c.key == span)).first():
            connection.execute(
                _state.update()
                .where(of_source, _state.c.key == key)
                .values(key=span, value=[first - _DAY, last + _DAY])
            )


def _rename_search_argument(connection: sa.Connection) -> None:
    """Searches of Arctic Shift had an argument `kind`, which now means the kind of task."""
    of_reddit = _tasks.c.source.in_(sa.select(_sources.c.name).where(_sources.c.type == "reddit"))
    searches = sa.select(_tasks.c.id, _tasks.c.args).where(of_reddit, _tasks.c.kind == "search")
    for task_id, args in connection.execute(searches).all():
        args["things"] = args.pop("kind")
        _change(connection, task_id, args=args)


def _add_times_to_keys(connection: sa.Connection) -> None:
    """Tasks that index one file were keyed by its path and size."""
    for task in connection.execute(sa.select(_tasks).where(_tasks.c.host == "files")).all():
        found = _KEY_WITH_SIZE.fullmatch(task.key)
        if not found:
            continue
        prefix, path, size = found[1], path_from(found[2]), int(found[3])
        if path.is_absolute() and _size_of(path) == size:
            name = fingerprint(path)
            args = {"name": name} if prefix == "index " else task.args
            _change(connection, task.id, key=prefix + name, args=args)


def _size_of(path: Path) -> int | None:
    try:
        return path.stat().st_size if path.is_file() else None
    except OSError:
        return None


def _change(connection: sa.Connection, task_id: int, **values: object) -> None:
    connection.execute(_tasks.update().where(_tasks.c.id == task_id).values(**values))
