"""Asks a live board for posts by their own addresses, which lead to whichever thread has them."""

from harvesters.forum.board import LiveBoard
from indexwalk.urls.boards import board_url
from slicecore.adapter import PostAddresses
from slicecore.errors import Missed, Unavailable
from slicecore.records import Reason
from slicecore.urls import absolute
from slicecore.window import Select, Window


def standing_posts(board: LiveBoard, posts: PostAddresses) -> set[str]:
    """Return the posts that the board still shows, or may have where we cannot look.

    An error message may be about the post or about an outage. It counts against the post only if
    it comes again after the board has served its entry page.
    """
    addresses = {key: _address(board, key, url) for key, url in posts.items()}
    answers = {key: _has_post(board, key, url) for key, url in addresses.items()}
    if unclear := [key for key, answer in answers.items() if answer is None]:
        board.fetch(board.settings.url)
        answers |= {key: _has_post(board, key, addresses[key]) for key in unclear}
    return {key for key, answer in answers.items() if answer}


def _address(board: LiveBoard, post_id: str, stored_url: str | None) -> str | None:
    url = (stored_url or "").partition("#")[0]
    if template := board.options.post_by_id:
        return absolute(board_url(url or board.settings.url), template.format(id=post_id))
    return url if post_id in url else None


def _has_post(board: LiveBoard, post_id: str, url: str | None) -> bool | None:
    """Return None where the answer is unclear."""
    if url is None:
        return _could_move_unseen(board)
    board.http.replies.clear()
    try:
        page = board.fetch(url).page
    except (Missed, Unavailable) as fault:
        reason = fault.gap.reason
        # Some firewalls hang up on the addresses that they keep from crawlers.
        has_hung_up = reason == Reason.UNAVAILABLE and not board.http.replies
        if has_hung_up or reason in (Reason.ERROR_PAGE, Reason.NOT_UNDERSTOOD):
            return None
        if reason in (Reason.UNAVAILABLE, Reason.CHALLENGE):
            raise
        if reason == Reason.ROBOTS:
            return _could_move_unseen(board)
        return reason != Reason.NOT_FOUND
    return bool(page.unread) or any(post.id == post_id for post in page.posts)


def _could_move_unseen(board: LiveBoard) -> bool:
    """Return False if this run has read every thread to which a wanted post could have moved."""
    selection = board.given_selection
    wants_it_anywhere = selection.window == Window() or selection.mode == Select.POSTS
    return board.is_update or board.settings.is_narrowed or not wants_it_anywhere
