"""Harvests or estimates one source, for February 2012 unless told otherwise."""

import tempfile
from pathlib import Path

import threadslice
from slicecore.adapter import Context
from slicecore.http.client import Client, Session
from slicecore.state import State
from tests.support import exported, write_config
from tests.support.plain_threads import WINDOW
from threadslice.api.harvest import adapters_of
from threadslice.config.job import load_job


def config_of(folder, source, **top):
    dates = {} if top.get("all_dates") else {"window": WINDOW}
    return write_config(folder, {"name": "it"} | source, **dates | top)


def harvested(folder, source, **top):
    """The source's status, and its exported posts. Each call makes a new snapshot."""
    folder = Path(tempfile.mkdtemp(dir=folder))
    status = threadslice.harvest(config=config_of(folder, source, **top))
    return status.sources[0], exported(folder / "snapshot.db")


def estimated(folder, source, **top):
    [adapter] = adapters_of(load_job([], config_of(folder, source, **top)), Session())
    return adapter.estimate(Context(Client(adapter.settings), State()))


def texts(posts):
    return sorted(post["text"] for post in posts)


def said(status):
    """All that `status` tells of a source, as one text."""
    gaps = (f"{gap['reason']} {gap['url']} {gap['detail']}" for gap in status.gap_list)
    return "\n".join([status.error or "", *gaps, *status.notes])
