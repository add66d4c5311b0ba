"""Decides whether a source that the snapshot has is resumed, updated or refreshed."""

from collections.abc import Sequence
from typing import Any

from slicecore.adapter import Adapter
from slicecore.errors import UsageError
from slicecore.window import Selection
from storage.database import Database
from storage.write.narrowing import FILE_COUNT
from storage.write.refresh import begin_refresh, end_refresh, is_refreshing
from storage.write.selection import widens
from storage.write.update import begin_update, is_behind, start_over_for_new_files
from threadslice.runner.finish import is_finished


def begin_rereading(
    database: Database,
    adapters: Sequence[Adapter[Any]],
    known: dict[str, dict[str, Any]],
    selection: Selection,
    *,
    refresh: bool,
    update: bool,
) -> None:
    """Begin each source's refresh or update. `known` holds the stored settings by source.

    An unfinished source is only resumed. A wider window or changed settings start a source over
    anyway.
    """
    if widens(database, selection):
        if refresh:
            raise UsageError(
                "--refresh cannot also widen the window. Run once without it, and then with it."
            )
        return
    for adapter in adapters:
        source, name = adapter.settings, adapter.settings.name
        if name not in known:
            continue
        if refresh:
            begin_refresh(database, source, known[name])
            continue
        before = {key: value for key, value in known[name].items() if key != FILE_COUNT}
        if before != source.stored() or not is_finished(database, name):
            continue
        if source.files:
            start_over_for_new_files(database, name, adapter.first_tasks())
        elif update or is_behind(database, source, selection.window):
            if is_refreshing(database, name):  # It was killed just short of its end.
                end_refresh(database, name)
            begin_update(database, name)


def refuse_both(refresh: bool, update: bool) -> None:
    if refresh and update:
        raise UsageError("Give --update or --refresh, not both. A refresh reads everything again.")
