"""Verifies a profile: its threads must hold what its listings say of them."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import replace

from indexwalk.dates.reader import DateHabits, DateReader
from indexwalk.extract.engine import ProfileEngine
from indexwalk.extract.profile import Profile
from indexwalk.learn.rows import agree
from indexwalk.learn.sample import SamplePage
from indexwalk.learn.verdict import Verdict
from indexwalk.page import Kind, Page, Row
from slicecore.limits import TooLarge
from slicecore.urls import url_key

# A saved listing can be older than its threads, and a live one counts posts that are hidden.
_MOST_AGREE = 0.7
_TWO_YEARS = 2 * 365 * 86400
_NEARLY_ALL = 0.95


def read_pages(profile: Profile, pages: list[SamplePage]) -> dict[SamplePage, Page]:
    engine = ProfileEngine(profile, keeps_undated=True)
    read = {page: Page(page.url) for page in pages}
    for page in pages:
        with suppress(TooLarge):
            read[page] = engine.read(page.fresh())
    return read


def read_dates(read: dict[SamplePage, Page], habits: DateHabits) -> None:
    """Read the pages' dates, once all of them together have settled the order in `habits`."""
    stamps = [replace(stamp) for page in read.values() for stamp in page.own_dates()]
    DateReader(habits, None).read(stamps, None, None)
    for page, content in read.items():
        DateReader(habits, page.now).read(list(content.own_dates()), None, None)


def verify(profile: Profile, read: dict[SamplePage, Page]) -> Verdict:
    threads = {page: content for page, content in read.items() if content.kind == Kind.THREAD}
    posts = [post for content in threads.values() for post in content.posts]
    rows = [row for content in read.values() for row in content.rows if not row.moved]
    verdict = Verdict(len(threads), len(posts), rows=len(rows), pages=len(read))
    verdict.whole_posts = sum(bool(post.author and post.created) for post in posts)
    by_key = {key: row for row in rows for key in (row.id, url_key(row.url))}
    for page, content in threads.items():
        row = next((by_key[key] for key in (*page.keys, content.id) if key in by_key), None)
        agrees = None if row is None or page.is_cut else _agrees(row, content)
        verdict.compared += agrees is not None
        verdict.agreed += bool(agrees)
    addressed = [page for page, content in read.items() if _is_missed(profile, page, content)]
    texts = defaultdict(set)
    for post in posts:
        texts[post.id].add((post.author, post.body.text[:40]))
    shortfalls = {
        "no post was found": not posts,
        "pages of threads gave no posts": len(addressed) > max(len(threads) / 3, 1),
        "posts lack dates": sum(bool(post.created) for post in posts) < _NEARLY_ALL * len(posts),
        "posts lack text": sum(bool(post.body.text) for post in posts) < 0.6 * len(posts),
        "members' boxes were taken for posts": (
            sum(post.body.text == post.author for post in posts) > len(posts) / 5
        ),
        "replies are dated years before their opening posts": (
            sum(map(_goes_back_years, threads.values())) > len(threads) / 2
        ),
        "posts lack authors": sum(bool(post.author) for post in posts) < 0.8 * len(posts),
        "no reply was found, and no listing says that there are none": (
            len(posts) == len(threads) > 0 and all(row.replies is None for row in rows)
        ),
        "the pages of threads are misnumbered": (
            sum(map(_is_misnumbered, threads.values())) > len(threads) / 3
        ),
        "too few pages have whole posts": bool(posts) and not verdict.is_usable,
        "ids are not unique": len(texts) < _NEARLY_ALL * sum(map(len, texts.values())),
        f"only {verdict.agreed} of {verdict.compared} agree with their listings": (
            verdict.agreed < _MOST_AGREE * verdict.compared
        ),
    }
    verdict.faults = [fault for fault, applies in shortfalls.items() if applies]
    return verdict


def _goes_back_years(page: Page) -> bool:
    """Return whether a later post is far older than the first, as a member's join date is."""
    spans = [post.created.span for post in page.posts if post.created and post.created.span]
    return any(span.latest + _TWO_YEARS < spans[0].earliest for span in spans[1:])


def _is_misnumbered(page: Page) -> bool:
    return page.pager.number > 1 and not (page.pager.template or page.pager.first_url)


def _is_missed(profile: Profile, page: SamplePage, content: Page) -> bool:
    return (
        content.kind == Kind.OTHER
        and not content.problem
        and bool(profile.id_in("thread", page.url))
    )


def _agrees(row: Row, page: Page) -> bool | None:
    """Compare by the best evidence that the row has: its replies, last post or start."""
    dates = [post.created for post in page.posts if post.created and post.created.span]
    if page.pager.last == 1 and row.replies is not None:
        return len(page.posts) == row.replies + 1
    if page.pager.last == page.pager.number and row.last_post and row.last_post.span and dates:
        return any(agree(row.last_post, date) for date in dates)
    if page.pager.number == 1 and row.started and row.started.span and dates:
        return any(agree(row.started, date) for date in dates)
    return None
