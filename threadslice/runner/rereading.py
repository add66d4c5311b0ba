"""Decides whether a source that the snapshot has is resumed, updated or refreshed."""

from collections.abc import Sequence
from typing import Any

from slicecore.errors import UsageError
from slicecore.settings import SourceSettings
from slicecore.window import Selection
from storage.database import Database
from storage.write.refresh import begin_refresh, end_refresh, is_refreshing
from storage.write.selection import widens
from storage.write.update import begin_update, is_behind
from threadslice.runner.finish import is_finished


def begin_rereading(
    database: Database,
    sources: Sequence[SourceSettings],
    known: dict[str, dict[str, Any]],
    selection: Selection,
    *,
    refresh: bool,
    update: bool,
) -> None:
    """Begin each source's refresh or update. `known` holds the stored settings by source.

    An unfinished source is only resumed. A wider window, changed settings and changed files start
    a source over anyway, and unchanged files hold nothing new.
    """
    if widens(database, selection):
        if refresh:
            raise UsageError("Widen the window first, and then run again with --refresh.")
        return
    for source in sources:
        name = source.name
        if name not in known:
            continue
        if refresh:
            begin_refresh(database, source, known[name])
            continue
        if source.files or known[name] != source.stored() or not is_finished(database, name):
            continue
        if update or is_behind(database, source, selection.window):
            if is_refreshing(database, name):  # It was killed just short of its end.
                end_refresh(database, name)
            begin_update(database, name)


def refuse_both(refresh: bool, update: bool) -> None:
    if refresh and update:
        raise UsageError("Give --update or --refresh, not both. A refresh reads everything again.")
