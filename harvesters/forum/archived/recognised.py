"""Reads the saved pages of a site that has an adapter of its own, such as a Discourse forum."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from pkgutil import resolve_name

from harvesters.forum.archived import unread
from harvesters.forum.archived.board import SavedBoard
from harvesters.forum.archived.progress import POST_READ
from harvesters.kit.checks import count_check
from harvesters.kit.probes import PROBES, SavedThread, recognise
from indexwalk.learn.board_signs import is_discussion
from slicecore import codec
from slicecore.adapter import Checkpoint, Output
from slicecore.archives.holdings import SavedCapture
from slicecore.errors import Missed
from slicecore.http.messages import Response
from slicecore.limits import TooLarge
from slicecore.records import Check, Gap, Post, Reason

_THREAD = "saved thread:"
_CHECK = "posts in thread"
_MOST_SAMPLES = 12
_PER_COMMIT = 50
_READ_ERRORS = (Missed, TooLarge, KeyError, TypeError, ValueError)
_REST_NOT_SAVED = "Its other pages were not saved."


@dataclass
class _Tally:
    """How many posts of a thread are held, and what its pages say of the rest."""

    url: str
    started_at: datetime | None = None
    held: int = 0
    promised: int | None = None
    has_last_page: bool = False


def page_reader(board: SavedBoard, root: str) -> str | None:
    """Name the function that reads these files, if some show a site that has one."""
    if board.settings.engine or board.archive.is_remote:
        return None
    for capture in islice(_captures(board, root), _MOST_SAMPLES):
        try:
            site = recognise(board.archive.response(capture))
        except Missed:
            continue
        if site and (reader := PROBES[site.type].page_reader):
            return None if _is_defeated(board, root, reader) else reader
    return None


def _is_defeated(board: SavedBoard, root: str, reader: str) -> bool:
    """A theme or an old version may give the reader nothing. Such a site's profile is learnt."""
    threads = (capture for capture in _captures(board, root) if is_discussion(capture.url))
    sample, read_page = list(islice(threads, _MOST_SAMPLES)), resolve_name(reader)
    try:
        return bool(sample) and not any(read_page(board.archive.response(each)) for each in sample)
    except _READ_ERRORS:
        return False


def read_all(board: SavedBoard, root: str, reader: str, done: int) -> Iterator[Output]:
    """Read every page after the first `done`, and then say what each thread lacks."""
    read_page = resolve_name(reader)
    for count, capture in enumerate(islice(_captures(board, root), done, None), done + 1):
        try:
            response = board.archive.response(capture)
            if saved := read_page(response):
                yield from _new_records(board, saved, response)
                board.ledger.note(capture, [r for r in saved.records if isinstance(r, Post)])
            elif recognise(response) and not is_discussion(capture.url):  # Such as a listing.
                board.ledger.note(capture)
        except _READ_ERRORS as error:
            board.ledger.note(capture)
            yield _gap_for(error, capture.url)
        if count % _PER_COMMIT == 0:
            yield Checkpoint(count)
    yield from _checks(board)
    yield from unread.pages_with_posts(board, root)


def _gap_for(error: Exception, url: str) -> Gap:
    if isinstance(error, Missed):
        return error.gap
    if isinstance(error, TooLarge):
        return Gap(Reason.TOO_LARGE, url, str(error), retry=False)
    return Gap(Reason.NOT_UNDERSTOOD, url, "its data is damaged", retry=False)


def wanted_posts(board: SavedBoard) -> list[int]:
    """Return the number of posts held of each thread that was read and may be in the selection."""
    tallies = (tally for _, tally in _tallies(board))
    return [tally.held for tally in tallies if board.selection.may_want(tally.started_at)]


def _tallies(board: SavedBoard) -> Iterator[tuple[str, _Tally]]:
    for key, stored in board.state.scan(_THREAD):
        yield key.removeprefix(_THREAD), codec.decode(stored, _Tally)


def _captures(board: SavedBoard, root: str) -> Iterator[SavedCapture]:
    for _, captures in board.catalogue.holdings.under(root):
        pages = (capture for capture in captures if capture.status == 200)
        yield from sorted(pages, key=lambda capture: -capture.time)


def _new_records(board: SavedBoard, saved: SavedThread, response: Response) -> Iterator[Output]:
    """Yield a page's records, without the posts that another page has given."""
    thread = saved.thread
    tally = board.state.load(_THREAD + thread.id, _Tally) or _Tally(response.url)
    tally.started_at = tally.started_at or thread.started_at
    tally.promised = max(filter(None, [tally.promised, saved.post_count]), default=None)
    tally.has_last_page |= not saved.has_next_page
    board.archive.keep(response)
    yield thread
    for record in saved.records:
        if not isinstance(record, Post):
            yield record
            continue
        # Two views of a page may give a post two ids, but they agree on its number.
        key = f"{POST_READ}{thread.id}/{record.meta.get('post_number') or record.id}"
        if not board.state.get(key):
            board.state.set(key, True)
            tally.held += 1
            yield record.cite(response)
    board.state.save(_THREAD + thread.id, tally)


def _checks(board: SavedBoard) -> Iterator[Check | Gap]:
    threads = 0
    for thread_id, tally in _tallies(board):
        threads += 1
        if board.selection.may_want(tally.started_at):
            yield from _check_thread(thread_id, tally)
    yield Check("saved pages hold threads", threads > 0, found=threads)
    yield Check("threads in forum", None, detail="this kind of site's saved listings are not read")
    if not threads:
        yield Gap(Reason.NOT_SAVED, board.settings.url, "no saved page shows a thread", retry=False)


def _check_thread(thread_id: str, tally: _Tally) -> Iterator[Check | Gap]:
    if tally.promised is not None:
        counts = (tally.promised, tally.held)
        yield from count_check(
            _CHECK, thread_id, *counts, url=tally.url, advice=_REST_NOT_SAVED, retry=False
        )
    elif tally.started_at is None or not tally.has_last_page:
        yield Gap(Reason.NOT_SAVED, tally.url, "its first or last page was not saved", retry=False)
    else:
        yield Check(_CHECK, None, detail="the pages show no count", subject=thread_id)
