"""`threadslice.merge`"""

import logging
from contextlib import ExitStack
from pathlib import Path

from slicecore.errors import UsageError
from slicecore.settings import SourceSettings
from storage.database import Database, is_new_file
from storage.exclusive import opened_alone
from storage.forget.purge import purge
from storage.merge.snapshots import common_selection, merge_into
from threadslice.api.status import Status, status
from threadslice.config.adapters import adapter_class

log = logging.getLogger("threadslice")


def merge(*snapshots: str | Path, db: str | Path) -> Status:
    """Join snapshots into `db`, which is made if absent. The inputs are only read.

    They have one window, or are pieces of a source. What no piece covers becomes a gap.
    A source whose captures could not be read has a gap with the reason "captures missing".
    """
    if not snapshots:
        raise UsageError("Name the snapshots to merge.")
    with ExitStack() as opened, ExitStack() as on_failure:
        inputs = [opened.enter_context(Database(each)) for each in dict.fromkeys(snapshots)]
        if is_new_file(db):
            common_selection(inputs)
            on_failure.callback(Path(db).expanduser().unlink, missing_ok=True)
        with opened_alone(db) as target:
            others = [
                each
                for each in inputs
                if (each.path or each.label) != (target.path or target.label)
            ]
            merge_into(target, others, _settings_class)
            removal = purge(target)
            if not removal.finished:
                log.warning(
                    "Some of what `forget` removed is still in the merged snapshot: %s",
                    "; ".join(removal.out_of_reach),
                )
        on_failure.pop_all()
    return status(db)


def _settings_class(source_type: str) -> type[SourceSettings]:
    try:
        return adapter_class(source_type).Settings
    except ValueError:  # A miner's, or that of an adapter which is not installed here.
        return SourceSettings
