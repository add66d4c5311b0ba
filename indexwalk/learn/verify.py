"""Verifies a profile: its threads must hold what its listings say of them."""

import re
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from itertools import compress

from indexwalk.dates.reader import DateHabits, DateReader
from indexwalk.dates.shapes import looks_like_date
from indexwalk.extract.engine import ProfileEngine
from indexwalk.extract.loose_text import add_loose_texts
from indexwalk.extract.posts import rejoin_text
from indexwalk.extract.profile import GENERIC, Profile
from indexwalk.extract.records import unnest, with_parts
from indexwalk.learn.misreading import signs_of_misreading
from indexwalk.learn.rows import agree
from indexwalk.learn.sample import Sample, SamplePage
from indexwalk.learn.trees import replies_in_trees
from indexwalk.learn.verdict import Verdict
from indexwalk.page import Kind, Page, Row
from indexwalk.urls.places import is_other_view, role_by_words
from slicecore.limits import TooLarge
from slicecore.markup import words_of
from slicecore.urls import url_key

# A saved listing can be older than its threads, and a live one counts posts that are hidden.
_MOST_AGREE = 0.7
_PAGES_TO_COMPARE = 20
_FEWEST_ROWS = 6
_CLOCK = re.compile(r"\d:\d\d")
_REPLY_TITLE = re.compile(r"\b(?:re|aw)(?:\^?\[?\d+\]?)? ?:", re.IGNORECASE)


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


def verify(profile: Profile, read: dict[SamplePage, Page], sample: Sample) -> Verdict:
    threads = {page: content for page, content in read.items() if content.kind == Kind.THREAD}
    posts = [post for content in threads.values() for post in content.posts]
    rows = [row for content in read.values() for row in content.rows if not row.moved]
    verdict = Verdict(len(threads), len(posts), rows=len(rows), pages=len(read))
    verdict.whole_posts = sum(bool(post.author and post.created) for post in posts)
    verdict.dated_posts = sum(bool(post.created and post.created.span) for post in posts)
    splits = _splits_threads(read)
    lumps = _lumps_posts([*threads.values()], rows)
    takes_rows = profile.name == GENERIC and _takes_rows_for_posts(profile, [*threads])
    by_key = {key: row for row in rows for key in (row.id, url_key(row.url))}
    for page, content in threads.items():
        row = next((by_key[key] for key in (*page.keys, content.id) if key in by_key), None)
        agrees = None if row is None or page.is_cut else _agrees(row, content)
        verdict.compared += agrees is not None
        verdict.agreed += bool(agrees)
    addressed = [page for page, content in read.items() if _is_missed(profile, page, content)]
    # Rules that fit one page, and none of the others that are addressed alike, fit the listing.
    takes_rows |= len(threads) == 1 < len(addressed) and not verdict.agreed
    verdict.misplaces_posts = splits or lumps or takes_rows
    unread = sum(bool(content.unread) and not page.is_cut for page, content in threads.items())
    shortfalls = {
        "no post was found": not posts,
        "pages of threads gave no posts": len(addressed) > max(len(threads) / 3, 1),
        "some posts were passed over": unread > max(len(threads) / 3, 1),
        "much of what members wrote is in no post": _leaves_out_writing(
            profile, [*threads], sample
        ),
        "no reply was found, and no listing says that there are none": (
            len(posts) == len(threads) > 0 and all(row.replies is None for row in rows)
        ),
        "each post has a page of its own, which is not supported": splits,
        "the posts of a thread cannot be told apart": lumps,
        "the rows of a listing were taken for posts": takes_rows,
        "too few pages have whole posts": bool(posts) and not verdict.is_usable,
        f"only {verdict.agreed} of {verdict.compared} agree with their listings": (
            verdict.agreed < _MOST_AGREE * verdict.compared
        ),
    }
    verdict.faults = [fault for fault, applies in shortfalls.items() if applies]
    verdict.faults += signs_of_misreading(list(threads.values()))
    return verdict


def _leaves_out_writing(profile: Profile, threads: list[SamplePage], sample: Sample) -> bool:
    """Return whether most pages have much writing that no post has, or some above their posts.

    Counts do not show this, since the listing's column that fits the posts is taken for theirs.
    """
    rules, lacking = profile.thread, []
    for page in threads[:_PAGES_TO_COMPARE]:
        if page.is_cut or not (sentences := sample.sentences(page)):
            continue
        posts = with_parts(rules["post"].first(page.fresh().root), rules["post_parts"])
        unnest(posts)
        add_loose_texts(profile, posts)
        bodies = [(body, post) for post in posts for body in rules["body"].first(post)[:1]]
        for body, post in bodies:
            rejoin_text(body, post)
        held = " ".join(words_of(body) for body, _ in bodies)
        is_held = [words in held for words in sentences]
        kept = sum(map(len, compress(sentences, is_held)))
        lacking.append(not is_held[0] or kept < _MOST_AGREE * sum(map(len, sentences)))
    return sum(lacking) > max(_MOST_AGREE * len(lacking), 2)


def _splits_threads(read: dict[SamplePage, Page]) -> bool:
    """Return whether replies, known by a tree of links or by title, have a page each."""
    nested = {url_key(link.url) for page in read for link in replies_in_trees(page)}
    are_alone = [len(content.posts) < 2 for page, content in read.items() if page.keys & nested]
    if sum(are_alone) > max(len(are_alone) / 2, 1):
        return True
    titles = [page.title for page, content in read.items() if content.posts]
    has_replies = sum(bool(_REPLY_TITLE.search(title)) for title in titles) > max(
        len(titles) / 5, 1
    )
    return has_replies and all(len(content.posts) < 2 for content in read.values())


def _lumps_posts(threads: list[Page], rows: list[Row]) -> bool:
    """Return whether every page has one post, many with further bylines, and no count agrees."""
    if any(len(page.posts) > 1 for page in threads) or any(row.replies is not None for row in rows):
        return False
    texts = (post.body.text.split("\n") for page in threads for post in page.posts)
    dated = sum(any(map(looks_like_date, filter(_CLOCK.search, lines[1:]))) for lines in texts)
    return dated > max(len(threads) / 5, 1)


def _takes_rows_for_posts(profile: Profile, threads: list[SamplePage]) -> bool:
    """Return whether nearly every post links to some other page by a title of its own.

    "Find all posts by Ann" is none.
    """
    are_titled: list[bool] = []
    for page in threads[:_PAGES_TO_COMPARE]:
        posts = profile.thread["post"].first(page.root)
        if len(posts) < _FEWEST_ROWS:
            continue
        counts = Counter(link.words for link in page.links)
        titles = {
            anchor
            for anchor, url, words in page.links
            if counts[words] == 1 and len(words.split()) > 2 and "#" not in anchor.get("href", "")
            if not looks_like_date(words) and role_by_words(url) not in (Kind.OTHER, Kind.PROFILE)
        }
        are_titled += (not titles.isdisjoint(post.iter("a")) for post in posts)
    return sum(are_titled) > _MOST_AGREE * len(are_titled)


def _is_missed(profile: Profile, page: SamplePage, content: Page) -> bool:
    return (
        content.kind == Kind.OTHER
        and not (content.problem or is_other_view(page.url))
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
