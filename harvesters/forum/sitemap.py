"""Takes a board's threads from its sitemap, where its listings are closed."""

import time
from collections.abc import Iterable, Iterator, Sequence

from harvesters.forum import undated
from harvesters.forum.board import LiveBoard
from harvesters.forum.tasks import ConsiderSitemap, OpenForum, ReadListing, ReadThread, Start
from indexwalk.dates.stamp import Span, Stamp
from indexwalk.engine import Engine
from indexwalk.page import Kind, Row
from slicecore import sitemap_walk
from slicecore.adapter import Context, Output, Task
from slicecore.errors import Missed
from slicecore.records import Forum, Gap, Note, Reason
from slicecore.sitemaps import Entry
from slicecore.urls import url_key
from slicecore.window import ZONE_MARGIN

_CLOSED = (Reason.ROBOTS, Reason.LOGIN, Reason.REFUSED)
_OPEN_LISTING = "a listing was read"
_LISTING_KINDS = (Start.kind, OpenForum.kind, ReadListing.kind)
# Generators write the board's own time and call it UTC.
_MARGIN_SECONDS = ZONE_MARGIN.total_seconds()
_NOTE = (
    "Threads were taken from the sitemap, which was assumed to give each one's last change. "
    "Any that it leaves out are missing, so the closed listings stay gaps."
)


def watch_listings(board: LiveBoard, task: Task, outputs: Iterable[Output]) -> Iterator[Output]:
    """Pass a task's outputs on, and note whether the board's listings are open or closed."""
    if task.kind not in _LISTING_KINDS:
        yield from outputs
        return
    try:
        for output in outputs:
            yield output
            if isinstance(output, Forum):
                board.state.set(_OPEN_LISTING, True)
            elif isinstance(output, Gap):
                yield from _fall_back(board, output)
    except Missed as missed:
        yield from _fall_back(board, missed.gap)
        raise


def _fall_back(board: LiveBoard, gap: Gap) -> Iterator[Task]:
    if gap.reason in _CLOSED and board.settings.sitemap != "never":
        yield ConsiderSitemap().task()


def consider(board: LiveBoard) -> Iterator[Task]:
    """Start on the sitemap if the user named one, or the whole board is wanted and closed.

    One private forum is no reason to open every thread that the other listings ruled out.
    """
    settings = board.settings
    wants_part = settings.is_narrowed or _locate(_engines(board), settings.url)
    if settings.sitemap != "auto":
        yield sitemap_walk.first_task(settings.sitemap)
    elif not wants_part and not board.state.get(_OPEN_LISTING):
        yield sitemap_walk.first_task(settings.url)


def read_file(board: LiveBoard, task: Task, ctx: Context) -> Iterator[Output]:
    for output in sitemap_walk.step(task, ctx):
        if isinstance(output, list):
            yield from _queue_threads(board, output)
        else:
            yield output


def _queue_threads(board: LiveBoard, entries: list[Entry]) -> Iterator[Output]:
    """A last change bounds a thread's start as a last post does, so ids can bracket the rest."""
    start = board.selection.window.start.timestamp()
    to_bracket = []
    for row, latest in _rows(board, entries):
        if undated.can_bracket(row):
            to_bracket.append((row, latest >= start))
        elif latest >= start:
            yield board.task(ReadThread.of_row(row))
    yield from undated.note_rows(board, "", to_bracket)
    if entries:
        yield Note("sitemap", _NOTE)


def _rows(board: LiveBoard, entries: list[Entry]) -> Iterator[tuple[Row, float]]:
    """Yield a row for each thread, with the latest change of any of its pages."""
    engines, root = _engines(board), _root_of(board.settings.url)
    urls: dict[str, str] = {}
    changes: dict[str, float] = {}
    for url, changed_by, _ in entries:
        place = _locate(engines, url) if _is_under(root, url) else None
        if place is None or place[0] != Kind.THREAD:
            continue
        thread_id = place[1]
        latest = (changed_by.timestamp() if changed_by else time.time()) + _MARGIN_SECONDS
        urls[thread_id] = min(urls.get(thread_id, url), url, key=len)
        changes[thread_id] = max(changes.get(thread_id, latest), latest)
    for thread_id, latest in changes.items():
        yield Row(thread_id, urls[thread_id], last_post=Stamp("", span=Span(0, latest))), latest


def _root_of(board_url: str) -> str:
    """Return the URL key of the folder that holds the board."""
    key = url_key(board_url.partition("?")[0])
    if key.endswith((".php/", ".html/")):
        return key[: key.rstrip("/").rfind("/") + 1]
    return key


def _is_under(root: str, url: str) -> bool:
    """A script in a folder below the root is another board's, whose ids would collide."""
    try:
        key = url_key(url)
    except ValueError:
        return False
    folders, script, _ = key.removeprefix(root).partition(".php")
    return key.startswith(root) and not (script and "/" in folders)


def _engines(board: LiveBoard) -> Sequence[Engine]:
    """Return the board's engine, or every profile if even the entry page was closed."""
    engine = board.reader.engine
    return [engine] if engine else board.settings.profile_engines()


def _locate(engines: Sequence[Engine], url: str) -> tuple[Kind, str] | None:
    places = [place for engine in engines if (place := engine.locate(url))]
    return min(places, key=lambda place: place[0] != Kind.THREAD, default=None)
