"""Takes a board's threads from its sitemap, where its listings are closed."""

import time
from collections.abc import Iterable, Iterator
from datetime import timedelta

from harvesters.forum import undated
from harvesters.forum.board import Board
from indexwalk.dates.stamp import Span, Stamp
from indexwalk.engine import Engine
from indexwalk.extract.engine import ProfileEngine
from indexwalk.extract.profile import load_profile, profile_names
from indexwalk.page import Kind, Row
from slicecore import sitemap_walk
from slicecore.adapter import LOCAL, Context, Output, Task
from slicecore.errors import Missed
from slicecore.records import Forum, Gap, Note, Reason
from slicecore.sitemaps import Entry
from slicecore.urls import url_key

_CLOSED = (Reason.ROBOTS, Reason.LOGIN, Reason.REFUSED)
_OPEN_LISTING = "a listing was read"
_AFTER_ALL_LISTINGS = 2
_MARGIN = timedelta(days=1)  # Generators write the board's own time and call it UTC.
_NOTE = (
    "Threads were taken from the sitemap, which was assumed to give each one's last change. "
    "Any that it leaves out are missing, so the closed listings stay gaps."
)


def watching(board: Board, task: Task, outputs: Iterable[Output]) -> Iterator[Output]:
    """Pass a task's outputs on, and note whether the board's listings are open."""
    is_listing = task.key.startswith(("start", "listing:"))
    try:
        for output in outputs:
            yield output
            if is_listing and isinstance(output, Forum):
                board.state.set(_OPEN_LISTING, True)
            elif is_listing and isinstance(output, Gap):
                yield from _fall_back(board, output)
    except Missed as missed:
        yield from _fall_back(board, missed.gap) if is_listing else ()
        raise


def run(board: Board, task: Task, ctx: Context) -> Iterator[Output]:
    if task.key == "sitemap:decide":
        yield from _decide(board)
        return
    for output in sitemap_walk.step(task, ctx):
        if isinstance(output, list):
            yield from _threads(board, output)
        else:
            yield output


def _fall_back(board: Board, gap: Gap) -> Iterator[Task]:
    if gap.reason in _CLOSED and board.settings.sitemap != "never" and not board.saved:
        yield Task("sitemap:decide", LOCAL, phase=_AFTER_ALL_LISTINGS)


def _decide(board: Board) -> Iterator[Task]:
    """One private forum is no reason to open every thread that the other listings ruled out."""
    given = board.settings
    is_part = given.include_forums or given.exclude_forums or _locate(_engines(board), given.url)
    if given.sitemap != "auto":
        yield sitemap_walk.first_task(given.sitemap)
    elif not is_part and not board.state.get(_OPEN_LISTING):
        yield sitemap_walk.first_task(given.url)


def _threads(board: Board, entries: list[Entry]) -> Iterator[Output]:
    """A last change bounds a thread's start as a last post does, so ids can bracket the rest."""
    start, bracketed = board.selection.window.start.timestamp(), []
    for row, latest in _rows(board, entries):
        if undated.can_bracket(row):
            bracketed.append((row, latest >= start))
        elif latest >= start:
            yield board.thread_task(row, None)
    yield from undated.note_rows(board, "", bracketed)
    if entries:
        yield Note("sitemap", _NOTE)


def _rows(board: Board, entries: list[Entry]) -> Iterator[tuple[Row, float]]:
    """One row a thread, with the latest change of any of its pages."""
    engines, urls, changes = _engines(board), dict[str, str](), dict[str, float]()
    root = url_key(board.settings.url.partition("?")[0])
    root = root[: root.rstrip("/").rfind("/") + 1] if root.endswith((".php/", ".html/")) else root
    for url, changed_by, _ in entries:
        place = _locate(engines, url) if _is_under(root, url) else None
        if place and place[0] == Kind.THREAD:
            latest = (
                changed_by.timestamp() if changed_by else time.time()
            ) + _MARGIN.total_seconds()
            urls[place[1]] = min(urls.get(place[1], url), url, key=len)
            changes[place[1]] = max(changes.get(place[1], latest), latest)
    for thread_id, latest in changes.items():
        yield Row(thread_id, urls[thread_id], last_post=Stamp("", span=Span(0, latest))), latest


def _is_under(root: str, url: str) -> bool:
    """A script in a folder below the root is another board's, whose ids would collide."""
    try:
        key = url_key(url)
    except ValueError:
        return False
    folders, script, _ = key.removeprefix(root).partition(".php")
    return key.startswith(root) and not (script and "/" in folders)


def _engines(board: Board) -> list[Engine]:
    """With even the entry page closed, the engine is unknown."""
    if engine := board.reader.engine:
        return [engine]
    return [ProfileEngine(load_profile(name, board.settings.rules)) for name in profile_names()]


def _locate(engines: list[Engine], url: str) -> tuple[Kind, str] | None:
    places = [place for engine in engines if (place := engine.locate(url))]
    return min(places, key=lambda place: place[0] != Kind.THREAD, default=None)
