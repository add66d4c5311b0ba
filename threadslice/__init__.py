"""Dated snapshots of online discussion. The names here are the whole public API."""

from importlib import import_module
from typing import Any

from slicecore import __version__

# Loaded on first use, so that `threadslice --help` imports nothing heavy.
_HOMES = {
    "threadslice.api.harvest": ["harvest"],
    "threadslice.api.status": ["status", "Status"],
    "threadslice.api.inspect": ["inspect"],
    "threadslice.exports": ["export", "Exported"],
    "threadslice.api.init": ["init"],
    "threadslice.api.plan": ["plan"],
    "threadslice.api.link": ["link"],
    "threadslice.api.merge": ["merge"],
    "threadslice.api.forget": ["forget"],
    "threadslice.web.report": ["report"],
    "threadslice.web.browse": ["browse"],
    "threadslice.api.snapshot": [
        "open_snapshot",
        "Snapshot",
        "StoredThread",
        "StoredPost",
        "Link",
        "Archived",
    ],
    "threadslice.fleet": ["submit", "worker"],
    "threadslice.api.crawl": ["crawl", "Crawled"],
    "slicecore.adapter": [
        "Adapter",
        "Checkpoint",
        "Context",
        "Estimate",
        "LOCAL",
        "Task",
        "TaskArgs",
    ],
    "slicecore.errors": [
        "Later",
        "Missed",
        "SourceError",
        "ThreadsliceError",
        "Unavailable",
        "UsageError",
    ],
    "slicecore.markup": ["body_of_html"],
    "slicecore.records": ["Author", "Forum", "Gap", "Note", "Post", "Reason", "Thread"],
    "slicecore.settings": ["SourceSettings"],
    "slicecore.urls": ["host_of"],
    "slicecore.window": ["Select", "Selection", "Window"],
}
__all__ = ["__version__", "seeds"] + [name for names in _HOMES.values() for name in names]


def __getattr__(name: str) -> Any:
    if name == "seeds":
        return import_module("threadslice.seeds")
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(module), name)
    raise AttributeError(f"module 'threadslice' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(__all__)
