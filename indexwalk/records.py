"""Turns what was read on a thread's page into records, for harvests and crawls alike."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime

from indexwalk.dates.reader import UNSETTLED, DateHabits
from indexwalk.dates.stamp import Span
from indexwalk.page import Page, PagePost, Row
from indexwalk.post_order import needs_order_of_board
from indexwalk.walk.paging import ENDLESS
from indexwalk.walk.thread import PlacedPost, ThreadWalk
from slicecore.http.messages import Response
from slicecore.records import Author, Forum, Gap, Meta, Post, Reason, Thread

CUT_OFF = "part of it is cut off or could not be read"
_MISDECODED = (
    "some text is not in the encoding that the page names: set encoding, such as windows-1251"
)
_AUTHOR_FIELDS = ("post_count", "rank", "joined")


@dataclass
class KnownThread:
    """What is known of a thread before its page is read, usually from its row in a listing."""

    id: str
    url: str
    title: str = ""
    forum_id: str | None = None
    meta: Meta = field(default_factory=dict)


def thread_meta(row: Row) -> Meta:
    return row.meta | {"sticky": True} if row.sticky else row.meta


def last_post_of(row: Row) -> Span | None:
    """A "moved" notice keeps the last post from before the move, so it gives none."""
    return row.last_post.span if row.last_post and not row.moved else None


def first_page_url(page: Page) -> str | None:
    template = page.pager.template
    return page.pager.first_url or (template.url(1) if template else None)


def awaits_other_pages(page: Page) -> bool:
    """Return whether the page needs others to show the order of day and month, or of posts."""
    if page.board_is_newest_first is None and needs_order_of_board(page):
        return True
    return any(post.created and post.created.problem == UNSETTLED for post in page.posts)


def page_records(
    thread: KnownThread,
    page: Page,
    response: Response,
    placed: list[PlacedPost],
    opening: PagePost | None,
) -> Iterator[Forum | Thread | Post | Author | Gap]:
    """Yield the records of a thread's page, and the thread's own if its opening post is there.

    `placed` and `opening` come from `ThreadWalk.observe` and `ThreadWalk.opening_post`.
    """
    if opening:
        yield from thread_records(thread, page, opening.created.utc if opening.created else None)
    if page.is_misdecoded and placed:
        yield Gap(Reason.UNKNOWN_ENCODING, page.url, _MISDECODED, retry=False)
    for position, post in placed:
        created = post.created
        if created is None or created.at is None:
            why = f"{created.text[:60]!r}: {created.problem}" if created else "no date was found"
            yield Gap(Reason.UNREADABLE_DATE, page.url, f"post {post.id}: {why}")
        if post.author_id:
            about = {key: post.meta[key] for key in _AUTHOR_FIELDS if key in post.meta}
            yield Author(post.author_id, post.author, post.author_url, about)
        yield _post(thread.id, post, position, post is opening, page.url).cite(response)


def thread_records(
    thread: KnownThread, page: Page, started_at: datetime | None
) -> Iterator[Forum | Thread]:
    """Yield a thread, and its forum if the page shows another than the listing did."""
    forum_id = thread.forum_id
    if page.trail and page.trail[-1].id != forum_id:
        forum = page.trail[-1]
        forum_id = forum.id
        yield Forum(forum.id, forum.name, url=forum.url)
    # A page may add to a title, so the listing's is preferred unless it was shortened.
    title: str | None = thread.title
    if not title or title.endswith(("...", "…")):
        title = page.title or title or None
    yield Thread(thread.id, started_at, title, forum_id, thread.url, meta=thread.meta)


def _post(
    thread_id: str, post: PagePost, position: int | None, is_opening: bool, page_url: str
) -> Post:
    created = post.created
    return Post(
        post.id,
        thread_id,
        created.utc if created else None,
        body=post.body,
        author=post.author,
        author_id=post.author_id,
        opening=is_opening,
        position=position,
        url=post.url or page_url,
        edited_at=post.edited.utc if post.edited else None,
        date_text=created.text if created else None,
        date_precision=created.precision if created else "second",
        meta=post.meta,
        zone_error_hours=created.zone_error_hours if created else 0,
    )


def wrong_page(url: str, walk: ThreadWalk, number: int, page: Page) -> Iterator[Gap]:
    """Report a page that came in place of page `number`, unless the thread has ended before it."""
    if number <= page.pager.last:
        detail = ENDLESS if walk.runaway.is_endless else f"this is not the thread's page {number}"
        yield Gap(Reason.NOT_UNDERSTOOD, url, detail)


def unreachable_pages(url: str) -> Gap:
    return Gap(Reason.NOT_UNDERSTOOD, url, "its further pages cannot be found")


def shortfall(url: str, walk: ThreadWalk, replies: int | None) -> Gap | None:
    """Return a gap if a thread that was read whole has fewer replies than its listing promised."""
    if not walk.is_whole or replies is None or walk.posts > replies:
        return None
    detail = f"the listing promised {replies + 1} posts, and it has {walk.posts}"
    return Gap(Reason.FEWER_POSTS, url, detail)


def unread_parts(page: Page) -> Iterator[Gap]:
    if page.unread:
        yield Gap(Reason.NOT_UNDERSTOOD, page.url, CUT_OFF)


def zone_note(dates: DateHabits) -> str | None:
    """Return what the user should know of how the time zone was chosen, if anything."""
    if not dates.zone_matters or dates.zone_from == "config":
        return None
    if dates.zone is None:
        return "The board names no time zone, so UTC was assumed. Set timezone if it has another."
    zone = f"UTC{dates.zone}" if dates.zone[0] in "+-" else dates.zone
    if dates.zone[0] not in "+-" or not dates.zone_error_hours:
        return f"The time zone, {zone}, was read from the board's {dates.zone_from}."
    return (
        f"The time zone, {zone}, was read from the board's {dates.zone_from} and assumed "
        "to hold all year. Set timezone if its dates follow summer time."
    )
