"""`threadslice.merge`"""

import logging
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from slicecore.errors import UsageError
from storage.database import Database, is_url
from storage.exclusive import opened_alone
from storage.forget.purge import purge
from storage.merge.snapshots import common_selection, merge_into
from threadslice.api.status import Status, status
from threadslice.config.adapters import adapter_class

log = logging.getLogger("threadslice")


def merge(*snapshots: str | Path, db: str | Path) -> Status:
    """Join snapshots of one window into `db`, which is made if absent. The inputs are only read.

    A source whose captures could not be read has a gap with the reason "captures missing".
    """
    if not snapshots:
        raise UsageError("Name the snapshots to merge.")
    with ExitStack() as opened, ExitStack() as on_failure:
        inputs = [opened.enter_context(Database(each)) for each in dict.fromkeys(snapshots)]
        common_selection(inputs)
        if not is_url(db) and not (path := Path(db).expanduser()).exists():
            on_failure.callback(path.unlink, missing_ok=True)
        with opened_alone(db) as target:
            others = [
                each
                for each in inputs
                if (each.path or each.label) != (target.path or target.label)
            ]
            merge_into(target, others, _identity)
            removal = purge(target)
            if not removal.finished:
                log.warning("Not yet forgotten: %s", "; ".join(removal.out_of_reach))
        on_failure.pop_all()
    return status(db)


def _identity(source_type: str) -> Sequence[str]:
    try:
        return adapter_class(source_type).Settings.identity
    except ValueError:  # A miner's, or that of an adapter which is not installed here.
        return ()
