"""The last lines of a harvest: what it got, checked and lacks, and what to run next."""

import shlex
from collections import Counter
from collections.abc import Iterator
from importlib.util import find_spec
from typing import TYPE_CHECKING

from slicecore.amounts import counted

if TYPE_CHECKING:
    from storage.read.summary import SourceStatus
    from threadslice.api.status import Status


def closing_lines(status: "Status") -> Iterator[str]:
    """Add up the sources. The figures are those of all their runs so far."""
    yield f"Got:      {_got(status.sources)}."
    yield f"Checked:  {', '.join(_checked(status.sources)) or 'nothing'}."
    yield f"Missing:  {', '.join(_missing(status.sources)) or 'no gap was found'}."
    yield "Next:     " + "\n          ".join(_next_steps(status))


def _got(sources: list["SourceStatus"]) -> str:
    posts = counted(sum(source.posts for source in sources), "post")
    threads = counted(sum(source.threads for source in sources), "thread")
    files = sum(source.files for source in sources)
    with_files = f", with {counted(files, 'file')}," if files else ""
    return f"{posts} in {threads}{with_files} from {counted(len(sources), 'source')}"


def _checked(sources: list["SourceStatus"]) -> Iterator[str]:
    results = Counter(bool(check["passed"]) for source in sources for check in source.checks)
    if results[True]:
        yield f"{counted(results[True], 'check')} passed"
    if results[False]:
        yield f"{counted(results[False], 'check')} FAILED"
    if unchecked := sum(len(source.unchecked) for source in sources):
        yield f"{counted(unchecked, 'check')} could not be made"


def _missing(sources: list["SourceStatus"]) -> Iterator[str]:
    if unfinished := sum(source.state == "unfinished" for source in sources):
        yield f"the rest of {counted(unfinished, 'unfinished source')}"
    if gaps := [source.gaps for source in sources if source.gaps]:
        yield f"{counted(sum(gaps), 'gap')} in {counted(len(gaps), 'source')}"
    if files := sum(sum(source.missing_files.values()) for source in sources):
        yield f"{counted(files, 'file')} that posts refer to"


def _next_steps(status: "Status") -> Iterator[str]:
    db = f"--db {shlex.quote(status.db)}"
    sources = status.sources
    if any(source.error for source in sources):
        yield "Mend what made a source fail, and run the same command again."
    elif any(source.tasks_left for source in sources):
        yield "Run the same command again to go on."
    elif any(gap["retry"] for source in sources for gap in source.gap_list):
        yield "Run the same command again to retry the gaps whose cause may be temporary."
    if not status.complete:
        yield f"threadslice status {db} --all-gaps"
    elif any(source.posts for source in sources):
        can_browse = find_spec("flask") and find_spec("waitress")
        yield f"threadslice browse {db} --open" if can_browse else f"threadslice report {db}"
        yield f"threadslice export {db} --out posts.csv"
    else:
        yield "No post was selected. Try a wider window, or another selection with a new --db."
