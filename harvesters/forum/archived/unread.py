"""Names each saved page that may hold posts and was not read, so that none is lost in silence."""

from collections.abc import Iterator
from copy import deepcopy

from harvesters.forum.archived import scope
from harvesters.forum.archived.board import SavedBoard
from harvesters.forum.archived.progress import POST_READ, UNREAD_PAGE, load_progress
from indexwalk.page import Kind
from slicecore.archives.holdings import SavedCapture
from slicecore.errors import Missed
from slicecore.records import Gap, Reason
from slicecore.urls import site_of

_NOT_READ = "it may hold posts, and the board's profile finds none in it"


def all_pages(board: SavedBoard) -> Iterator[Gap]:
    """Name every page that may be a thread's, on a board of which no page could be read."""
    for captures in board.catalogue.holdings.outside(None) if board.is_on_disk else ():
        url = captures[0].url
        if url == board.settings.url or not board.may_be_thread(url) or not _served(captures):
            continue
        is_ours = site_of(url) == site_of(board.settings.url)
        detail = _NOT_READ if is_ours else "it was saved from another site than url"
        yield Gap(Reason.NOT_UNDERSTOOD, url, detail, retry=False)


def marked_pages(board: SavedBoard) -> Iterator[Gap]:
    """Name the pages that the profile failed on, unless their thread has a gap for that."""
    for _, url in board.state.scan(UNREAD_PAGE):
        key = board.catalogue.key_of(url)
        progress = load_progress(board, key.id) if key and key.kind == Kind.THREAD else None
        if not (progress and (progress.problem or (key and key.view))):
            yield Gap(Reason.NOT_UNDERSTOOD, url, _NOT_READ, retry=False)


def outside_pages(board: SavedBoard) -> Iterator[Gap]:
    """Name the threads that were saved under another folder or host than the board's."""
    root = board.catalogue.root
    if not (root and board.is_on_disk) or scope.is_limited(board):
        return
    for captures in board.catalogue.holdings.outside(root):
        if any(_has_unread_posts(board, capture) for capture in _served(captures)):
            detail = f"it holds posts, but lies outside {root}: harvest it with a url of its own"
            yield Gap(Reason.NOT_UNDERSTOOD, captures[0].url, detail, retry=False)


def _served(captures: list[SavedCapture]) -> list[SavedCapture]:
    return [capture for capture in captures if capture.status == 200]


def _has_unread_posts(board: SavedBoard, capture: SavedCapture) -> bool:
    try:
        text = board.archive.response(capture).text(board.settings.encoding)
    except Missed:
        return False
    page = deepcopy(board.reader).read(text, capture.url, guess=False)
    keys = [POST_READ + post.id for post in page.posts]
    return board.has_wanted_posts(page) and len(board.state.get_many(keys)) < len(keys)
