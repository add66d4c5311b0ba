"""Asks a live board for posts by their own addresses, which lead to whichever thread has them."""

from harvesters.forum.board import LiveBoard
from indexwalk.urls.boards import board_url
from slicecore.adapter import PostAddresses
from slicecore.errors import Missed, Unavailable
from slicecore.records import Reason
from slicecore.urls import absolute


def standing_posts(board: LiveBoard, posts: PostAddresses) -> set[str]:
    """Return the posts that the board still shows, or keeps behind its login.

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
    """Return None where the answer is unclear, and False where the board cannot be asked."""
    if url is None:
        return False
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
        return reason not in (Reason.NOT_FOUND, Reason.ROBOTS)
    return bool(page.unread) or any(post.id == post_id for post in page.posts)
