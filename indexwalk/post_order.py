"""Tell from a page's posts which way its thread runs, and which post is the earliest."""

from itertools import pairwise

from indexwalk.dates.stamp import ORDER_TOLERANCE, SECONDS
from indexwalk.page import Page, PagePost


def time_of(post: PagePost) -> float | None:
    return post.created.utc.timestamp() if post.created and post.created.utc else None


def shows_newest_first(posts: list[PagePost]) -> bool | None:
    """Return whether the newest post is first, or None if these posts do not show it.

    The top post alone shows nothing: it may be pinned, or numbered apart from the replies.
    """
    if runs_backwards(posts[1:]):
        return runs_backwards(posts)
    return False if any(step > 0 for step in _time_steps(posts) + _id_steps(posts)) else None


def needs_order_of_board(page: Page) -> bool:
    """Return whether only the board's other threads can show where this one begins."""
    if page.pager.number > 1 or not page.posts or shows_newest_first(page.posts) is not None:
        return False
    steps = _time_steps(page.posts)
    return bool(steps) and (page.pager.last > 1 or steps[-1] == 0)


def runs_backwards(posts: list[PagePost]) -> bool:
    """Return whether each post is older than the one above. Where dates are close, ids decide."""
    steps = _time_steps(posts)
    if not steps or max(steps) > ORDER_TOLERANCE:
        return False
    if max(_id_steps(posts), default=0) < 0:
        return True
    # One small step back may be the end of summer time.
    has_fallen = min(steps) < -ORDER_TOLERANCE or sum(step < 0 for step in steps) > 1
    return has_fallen and max(steps) <= 0


def earliest(posts: list[PagePost]) -> PagePost:
    """Return the earliest post. That is the top one, unless a later post is pinned there."""
    top, top_time = posts[0], time_of(posts[0])
    if top_time is None:
        return top
    first = min(posts, key=lambda post: time_of(post) or top_time)
    lead = top_time - (time_of(first) or top_time)
    has_lower_id = (len(top.id), top.id) < (len(first.id), first.id)
    tolerance = ORDER_TOLERANCE if has_lower_id else SECONDS["minute"]
    return top if lead < tolerance else first


def with_pinned_in_place(posts: list[PagePost]) -> list[PagePost]:
    """Move the top post, which is pinned, to its place in time."""
    pinned, *rest = posts
    place = sum((time_of(post) or 0) <= (time_of(pinned) or 0) for post in rest)
    return [*rest[:place], pinned, *rest[place:]]


def _time_steps(posts: list[PagePost]) -> list[float]:
    return [two - one for one, two in pairwise(filter(None, map(time_of, posts)))]


def _id_steps(posts: list[PagePost]) -> list[float]:
    """Return 1, 0 or -1 for each rise or fall of the ids, if all of them are numbers."""
    if not all(post.id.isdecimal() for post in posts):
        return []
    ids = [(len(post.id), post.id) for post in posts]
    return [(one < two) - (two < one) for one, two in pairwise(ids)]
