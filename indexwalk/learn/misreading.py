"""Finds signs, in the posts alone, that a profile reads the wrong elements."""

from collections import defaultdict
from itertools import pairwise

from indexwalk.dates.stamp import Span
from indexwalk.page import Page, PagePost

TAKES_HEADING = "the heading of a thread was taken for a post"
_TWO_YEARS = 2 * 365 * 86400
_NEARLY_ALL = 0.95
_MOST = 0.8
_MANY_POSTS = 10
_MANY_TIMES = 25


def signs_of_misreading(threads: list[Page]) -> list[str]:
    """Return what is implausible about these pages of threads, whose dates have been read."""
    posts = [post for page in threads for post in page.posts]
    texts = [post.body.text for post in posts if post.body.text]
    authors = [post.author for post in posts if post.author]
    discussions = [page for page in threads if len(page.posts) > 2]
    distinct = {(post.id, post.author, post.body.text[:40]) for post in posts}
    firsts = [page for page in threads if page.id and page.pager.number == 1]
    signs = {
        "posts lack dates": sum(bool(post.created) for post in posts) < _NEARLY_ALL * len(posts),
        "posts lack text": len(texts) < 0.6 * len(posts),
        "posts lack authors": len(authors) < _MOST * len(posts),
        "all posts have the same text": len(texts) > _MANY_POSTS and len(set(texts)) == 1,
        "all posts of a thread have the same author": (
            len(discussions) > 2 and all(map(_has_one_name, discussions))
        ),
        "members' boxes were taken for posts": (
            sum(post.body.text == post.author for post in posts) > len(posts) / 5
        ),
        "replies are dated years before their opening posts": (
            sum(map(_goes_back_years, threads)) > len(threads) / 2
        ),
        "the dates are the members' and not the posts'": _has_members_dates(threads, posts),
        "replies have the date of their opening posts": (
            sum(map(_has_one_time, discussions)) > max(_MOST * len(discussions), 1)
        ),
        TAKES_HEADING: sum(map(_repeats_first_byline, threads)) > max(len(threads) / 2, 2),
        "no time is after 12:59, so a word for the afternoon may be unknown": (
            _lacks_afternoons(posts)
        ),
        "the pages of threads are misnumbered": (
            sum(map(_is_misnumbered, threads)) > len(threads) / 3
        ),
        "ids are not unique": len({post.id for post in posts}) < _NEARLY_ALL * len(distinct),
        "different threads have the same id": (
            len({page.id for page in firsts}) < _MOST * len({page.title for page in firsts}) - 1
        ),
    }
    return [sign for sign, applies in signs.items() if applies]


def _spans(posts: list[PagePost]) -> list[Span]:
    return [post.created.span for post in posts if post.created and post.created.span]


def _goes_back_years(page: Page) -> bool:
    """Return whether a later post is far older than the first, as a member's join date is."""
    spans = _spans(page.posts)
    return any(span.latest + _TWO_YEARS < spans[0].earliest for span in spans[1:])


def _has_members_dates(threads: list[Page], posts: list[PagePost]) -> bool:
    """Dates of joining or of a last visit are out of order, and each member has only one."""
    by_author: dict[str | None, list[Span]] = defaultdict(list)
    for post in {post.id: post for post in posts}.values():
        by_author[post.author] += _spans([post])
    are_constant = [len(set(spans)) == 1 for spans in by_author.values() if len(spans) > 1]
    pairs = (pair for page in threads for pair in pairwise(_spans(page.posts)))
    goes_back = any(two.latest < one.earliest for one, two in pairs)
    return goes_back and sum(are_constant) > max(_MOST * len(are_constant), 1)


def _has_one_name(page: Page) -> bool:
    """One member's id beside the name shows that it truly is a monologue."""
    ids = {post.author_id for post in page.posts}
    is_one_member = len(ids) == 1 and None not in ids
    return len({post.author for post in page.posts if post.author}) == 1 and not is_one_member


def _has_one_time(page: Page) -> bool:
    dates = [post.created for post in page.posts if post.created]
    is_exact = all(date.span and date.precision in ("second", "minute") for date in dates)
    return is_exact and len({date.span for date in dates}) == 1


def _repeats_first_byline(page: Page) -> bool:
    dated = [(post.author, post.created) for post in page.posts[:2] if post.created]
    exact = [(author, date.span) for author, date in dated if date.span and date.precision != "day"]
    return len(exact) == 2 and exact[0] == exact[1]


def _lacks_afternoons(posts: list[PagePost]) -> bool:
    dates = (post.created for post in posts if post.created and post.created.precision != "day")
    times = {date.at.time() for date in dates if date.at and not (date.machine and date.at.tzinfo)}
    hours = {time.hour for time in times}
    return len(times) >= _MANY_TIMES and len(hours) > 6 and min(hours) >= 1 and max(hours) <= 12


def _is_misnumbered(page: Page) -> bool:
    return page.pager.number > 1 and not (page.pager.template or page.pager.first_url)
