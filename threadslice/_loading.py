"""Imports the public names on demand, and checks that no file of the user's hides our packages."""

from importlib import import_module
from importlib.machinery import PathFinder
from pathlib import Path

_TOP_PACKAGES = ("harvesters", "indexwalk", "seeds_mining", "slicecore", "storage")
# `__init__.py` imports the same names for type checkers, and a test compares the two.
NAMES_BY_MODULE = {
    "slicecore": ["__version__"],
    "threadslice.api.harvest": ["harvest"],
    "threadslice.api.status": ["status", "Status"],
    "threadslice.api.inspect": ["inspect"],
    "threadslice.exports": ["export", "Exported"],
    "threadslice.api.trend": ["trend", "Trend", "TrendPoint"],
    "threadslice.api.dataframe": ["dataframe"],
    "threadslice.releases": ["release"],
    "threadslice.releases.comparing": ["Difference"],
    "threadslice.releases.verifying": ["verify", "Verified"],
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
    "slicecore.body": ["body_of_html"],
    "slicecore.records": ["Author", "Check", "Forum", "Gap", "Note", "Post", "Reason", "Thread"],
    "slicecore.settings": ["SourceSettings"],
    "slicecore.urls": ["host_of"],
    "slicecore.window": ["Select", "Selection", "Window"],
}


def import_public_name(name: str) -> object:
    if name == "seeds":
        return import_module("threadslice.seeds")
    for module, names in NAMES_BY_MODULE.items():
        if name in names:
            return getattr(import_module(module), name)
    raise AttributeError(f"module 'threadslice' has no attribute {name!r}")


def refuse_hidden_packages() -> None:
    """Raise ImportError if Python would import another file in place of one of our packages."""
    installed_in = Path(__file__).parents[1]
    for name in _TOP_PACKAGES:
        spec = PathFinder.find_spec(name)
        if spec is None or spec.origin is None:
            continue
        found = Path(spec.origin)
        if found.resolve() == (installed_in / name / "__init__.py").resolve():
            continue
        hiding = found.parent if spec.submodule_search_locations else found
        raise ImportError(
            f"{hiding} hides the package `{name}`, which is part of threadslice. "
            f"Rename it, for example to my_{hiding.name}, and run again."
        )
