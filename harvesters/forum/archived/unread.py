"""Names each saved page that may hold posts and was not read, so that none is lost in silence."""

import re
import tarfile
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from itertools import filterfalse
from pathlib import Path

from harvesters.forum.archived import missing, scope
from harvesters.forum.archived.audit import Audit
from harvesters.forum.archived.board import SavedBoard
from harvesters.forum.archived.evidence import is_wanted
from harvesters.forum.archived.progress import load_progress
from indexwalk.learn.board_signs import is_discussion
from indexwalk.page import Kind
from indexwalk.urls.engines import known_thread_id
from indexwalk.urls.pages import post_id_of
from indexwalk.urls.places import role_by_words
from slicecore.archives.folders import as_address
from slicecore.archives.holdings import SavedCapture
from slicecore.errors import Missed
from slicecore.files import READ_ERRORS
from slicecore.http.saved import SavedFiles
from slicecore.records import Gap, Reason
from slicecore.urls import site_of, site_or_empty, url_key

_NOT_READ = "it seems to hold posts that the board's profile does not read, and no other page gave"
_OTHER_SITE = "it was saved from another site than url: harvest it with a url of its own"
# Among the actions, such as to search or to log in, these show a thread or a post.
_SHOWS_POSTS = re.compile(r"print|announcement|[/=]post\b", re.IGNORECASE)
_NAME_OF_A_PAGE = re.compile(r"\d.*\.html?$|=\d")


def all_pages(board: SavedBoard) -> Iterator[Gap]:
    """Name every page that may be a thread's, on a board of which no page could be read."""
    for _, captures in board.catalogue.holdings.every() if board.is_on_disk else ():
        url, is_served = captures[0].url, any(capture.status == 200 for capture in captures)
        if is_served and url != board.settings.url and not _is_something_else(board, url):
            is_ours = site_of(url) == site_of(board.settings.url)
            yield _gap(url, _NOT_READ if is_ours else _OTHER_SITE)


def packed_pages(paths: list[Path]) -> Iterator[Gap]:
    """Name the zip and tar files that hold threads. Others are taken for attachments."""
    for path in paths:
        if any(is_discussion("http://board/" + as_address(name)) for name in _names_in(path)):
            detail = "it holds saved threads: unpack it, and run again with --refresh"
            yield Gap(Reason.BAD_INPUT, str(path), detail, retry=False)


def _names_in(path: Path) -> Iterator[str]:
    """Yield the names of the packed files that may be pages, and are no forum's source code."""
    names: list[str] = []
    with suppress(*READ_ERRORS, tarfile.TarError, zipfile.BadZipFile):
        if path.suffix.lower() == ".zip":
            with zipfile.ZipFile(path) as packed:
                names = packed.namelist()
        elif {".tar", ".tgz"} & set(path.suffixes[-2:]):
            with tarfile.open(path) as tar:
                names = tar.getnames()
    return filter(_NAME_OF_A_PAGE.search, names)


def pages_with_posts(board: SavedBoard, root: str) -> Iterator[Gap]:
    """Go through every capture in the files that was not read, and name those with wanted posts."""
    saved, audit = board.archive.source, Audit(board)
    if not isinstance(saved, SavedFiles):
        return
    is_limited, inside = scope.is_limited(board), url_key(root)
    for address, captures in board.catalogue.holdings.every():
        url, is_inside = captures[0].url, address.startswith(inside)
        unread = _unread(board, captures) if is_inside or not is_limited else []
        if not unread or _is_something_else(board, url) or _is_settled(board, url, is_inside):
            continue
        if not is_inside and any(_has_posts(board, audit, each, False) for each in unread):
            yield _gap(url, f"it holds posts, but lies outside {root}: give it a url of its own")
        elif is_inside and any(_has_posts(board, audit, each, True) for each in unread):
            yield _gap(url, _NOT_READ)
    if not is_limited:
        yield from _other_sites(board, saved, audit)


def _other_sites(board: SavedBoard, saved: SavedFiles, audit: Audit) -> Iterator[Gap]:
    """A board's pages may be in an archive under an earlier name, or that of a mobile site."""

    def is_kin(url: str) -> bool:
        one, two = sorted((site_or_empty(url), site_of(board.settings.url)), key=len)
        return two.endswith("." + one) or one.partition(":")[0] == two.partition(":")[0]

    def may_have_posts(url: str) -> bool:
        key = board.catalogue.key_of(url)
        is_thread = (key and key.kind == Kind.THREAD) or is_discussion(url) or post_id_of(url)
        return bool(is_thread or is_kin(url)) and not _is_something_else(board, url)

    for response in saved.of_other_sites(may_have_posts):
        is_ours = is_kin(response.url) or audit.shows_this_board(response)
        if is_ours and audit.has_unread_posts(response, is_inside=False):
            yield _gap(response.url, _OTHER_SITE)


def _unread(board: SavedBoard, captures: list[SavedCapture]) -> list[SavedCapture]:
    """A page of posts that names no thread gets a gap of its own, when it is looked at."""
    is_placed = board.catalogue.key_of(captures[0].url)
    return list(filterfalse(board.ledger.is_read if is_placed else board.ledger.has, captures))


def _has_posts(board: SavedBoard, audit: Audit, capture: SavedCapture, is_inside: bool) -> bool:
    if 300 <= capture.status < 400:
        return False
    try:
        return audit.has_unread_posts(board.archive.response(capture), is_inside)
    except Missed as missed:  # A thread or listing has its own gap for a capture that is cut off.
        is_cut = missed.gap.reason == Reason.NOT_SAVED and capture.status == 200 and capture.size
        return bool(is_cut and is_inside) and not board.catalogue.key_of(capture.url)


def _is_something_else(board: SavedBoard, url: str) -> bool:
    """Return whether an address is that of a member, or of an action such as to search."""
    role, key = role_by_words(url), board.catalogue.key_of(url)
    if key and key.kind == Kind.THREAD:
        return False
    if role == Kind.OTHER:
        return not _SHOWS_POSTS.search(url)
    is_boards_own = role == role_by_words(board.settings.url)  # As under /users/ann/.
    return role in (Kind.PROFILE, Kind.MEMBERLIST) and not is_boards_own


def _is_settled(board: SavedBoard, url: str, is_inside: bool) -> bool:
    """Return whether a thread's page is not wanted, or its thread has a gap for it."""
    key = board.catalogue.key_of(url)
    thread_id = key.id if key and key.kind == Kind.THREAD else known_thread_id(url)
    if thread_id is None:
        return False
    if progress := load_progress(board, thread_id):
        if not progress.may_be_wanted(board.selection):
            return True
        if not (key and is_inside) or key.view:
            return False
        if progress.problem:
            return bool(missing.gaps_of(board, progress))
        # No capture of the page was tried, because other pages put it outside the window.
        return not any(map(board.ledger.has, board.catalogue.captures_of(url)))
    listed = board.evidence.thread(thread_id)
    return listed is not None and (
        not scope.covers_forum(board, listed.forum)
        or is_wanted(board.selection, listed, board.options.margin) is False
    )


def _gap(url: str, detail: str) -> Gap:
    return Gap(Reason.NOT_UNDERSTOOD, url, detail, retry=False)
