"""Dated snapshots of online discussion. The names here are the whole public API."""

from typing import TYPE_CHECKING

from threadslice._loading import import_public_name, refuse_hidden_packages

refuse_hidden_packages()

__all__ = [
    "LOCAL",
    "Adapter",
    "Archived",
    "Author",
    "Check",
    "Checkpoint",
    "Context",
    "Crawled",
    "Difference",
    "Estimate",
    "Exported",
    "Forum",
    "Gap",
    "Later",
    "Link",
    "Missed",
    "Note",
    "Post",
    "Reason",
    "Select",
    "Selection",
    "Snapshot",
    "SourceError",
    "SourceSettings",
    "Status",
    "StoredPost",
    "StoredThread",
    "Task",
    "TaskArgs",
    "Thread",
    "ThreadsliceError",
    "Trend",
    "TrendPoint",
    "Unavailable",
    "UsageError",
    "Verified",
    "Window",
    "__version__",
    "body_of_html",
    "browse",
    "crawl",
    "dataframe",
    "export",
    "forget",
    "harvest",
    "host_of",
    "init",
    "inspect",
    "link",
    "merge",
    "open_snapshot",
    "plan",
    "release",
    "report",
    "seeds",
    "status",
    "submit",
    "trend",
    "verify",
    "worker",
]

if TYPE_CHECKING:
    from slicecore import __version__
    from slicecore.adapter import LOCAL, Adapter, Checkpoint, Context, Estimate, Task, TaskArgs
    from slicecore.body import body_of_html
    from slicecore.errors import (
        Later,
        Missed,
        SourceError,
        ThreadsliceError,
        Unavailable,
        UsageError,
    )
    from slicecore.records import Author, Check, Forum, Gap, Note, Post, Reason, Thread
    from slicecore.settings import SourceSettings
    from slicecore.urls import host_of
    from slicecore.window import Select, Selection, Window
    from threadslice import seeds
    from threadslice.api.crawl import Crawled, crawl
    from threadslice.api.dataframe import dataframe
    from threadslice.api.forget import forget
    from threadslice.api.harvest import harvest
    from threadslice.api.init import init
    from threadslice.api.inspect import inspect
    from threadslice.api.link import link
    from threadslice.api.merge import merge
    from threadslice.api.plan import plan
    from threadslice.api.snapshot import (
        Archived,
        Link,
        Snapshot,
        StoredPost,
        StoredThread,
        open_snapshot,
    )
    from threadslice.api.status import Status, status
    from threadslice.api.trend import Trend, TrendPoint, trend
    from threadslice.exports import Exported, export
    from threadslice.fleet import submit, worker
    from threadslice.releases import release
    from threadslice.releases.comparing import Difference
    from threadslice.releases.verifying import Verified, verify
    from threadslice.web.browse import browse
    from threadslice.web.report import report
else:
    # Each name is imported on first use, so that `threadslice --help` loads nothing heavy.
    __getattr__ = import_public_name


def __dir__() -> list[str]:
    return __all__
