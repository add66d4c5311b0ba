"""What a site took down, and so is withheld from whatever leaves the snapshot."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import sqlalchemy as sa

from slicecore.window import iso
from storage.database import Database
from storage.quotations import StoredQuote
from storage.read.stored import Quotation, StoredPost, StoredThread, changed
from storage.redaction import ErasedPosts
from storage.schema import all_posts, captures
from storage.scratch import SortedFile
from storage.statements import chunks


def opening_is_deleted(source: Any, thread_id: Any) -> Any:
    """Return SQL for whether a thread's opening post is deleted, and none has replaced it."""
    post = all_posts.alias().c
    all_deleted = sa.func.min(sa.case((post.deleted, 1), else_=0))
    query = sa.select(all_deleted).where(
        post.source == source, post.thread_id == thread_id, post.opening
    )
    return sa.func.coalesce(query.scalar_subquery(), 0) == 1


def withheld(thread: StoredThread, is_opening_deleted: bool) -> StoredThread:
    """Return the thread with the rows of its deleted posts, but nothing that they said.

    A thread's title, links and `meta` are its opening post's, and its addresses often spell the
    title, so they go with that post.
    """
    if not is_opening_deleted:
        return replace(thread, posts=changed(thread.posts, _without_words))
    posts = changed(thread.posts, lambda post: _without_title(_without_words(post), thread))
    return replace(thread, title=None, url=None, meta={}, links=[], archived=[], posts=posts)


def quotations(quotes: list[StoredQuote]) -> list[Quotation]:
    return [Quotation(quote["post_id"], quote["author"], quote["text"]) for quote in quotes]


def withhold_quotations(
    database: Database, source: str, quoting: list[tuple[StoredPost, list[StoredQuote]]]
) -> None:
    """Take quotations of deleted posts out of these posts, which lose their HTML with them."""
    for some in chunks(quoting):
        deleted = _deleted_near(database, source, some)
        for post, quotes in some:
            if redaction := deleted.redact(post, quotes):
                post.text, post.quotes = redaction.text, quotations(redaction.quotes)
                post.html = post.capture_id = None
                post.links = [link for link in post.links if redaction.keeps_link(link.url)]
                post.meta = redaction.cleaned_meta(post.meta)


def _deleted_near(
    database: Database, source: str, quoting: Sequence[tuple[Any, list[StoredQuote]]]
) -> ErasedPosts:
    """Return the deleted posts of these posts' threads, and those that they cite elsewhere."""
    post = all_posts.c
    names = ("id", "thread_id", "author", "created_at", "text", "own_text", "deleted")
    deleted = sa.select(*post[names]).where(post.source == source, post.deleted)
    threads = {each.thread_id for each, _ in quoting}
    rows = database.rows(deleted.where(post.thread_id.in_(threads)))
    cited = {quote["cited_id"] for _, quotes in quoting for quote in quotes} - {None}
    for ids in chunks(cited):
        rows += database.rows(deleted.where(post.id.in_(ids)))
    return ErasedPosts(rows)


def _captures_quoting_deleted(database: Database, source: str) -> Iterator[str]:
    post = all_posts.c
    query = sa.select(*post["thread_id", "parent_id", "text", "quotes", "capture_id"]).where(
        post.source == source, post.quotes.is_not(None), post.capture_id.is_not(None)
    )
    for rows in chunks(database.stream(query, 100), length_of=lambda row: len(row.text)):
        deleted = _deleted_near(database, source, [(row, row.quotes) for row in rows])
        yield from (row.capture_id for row in rows if deleted.redact(row, row.quotes))


def _without_words(post: StoredPost) -> StoredPost:
    if not post.deleted:
        return post
    post = replace(post, text="", own_text="", quotes=[], html=None, links=[], meta={})
    return replace(post, author=None, author_id=None, capture_id=None, files=[])


def _without_title(post: StoredPost, thread: StoredThread) -> StoredPost:
    """Some sites repeat a thread's title and address in each reply's `meta`."""
    repeated = [each for each in (thread.title, thread.url) if each]
    meta = {key: value for key, value in post.meta.items() if value not in repeated}
    return replace(post, url=None, capture_id=None, meta=meta)


@contextmanager
def capture_check(database: Database) -> Iterator[Callable[[Any, bool], bool]]:
    """Give a test of whether a capture is free of deleted posts.

    The test takes a row of `captures`, and whether a standing post was read from it. Once a source
    has a deleted post, its other captures, such as listings and older copies, may show that post.
    """
    post, capture = all_posts.c, captures.c
    has_words = (post.text != "") | post.author.is_not(None) | post.opening
    read_from = (capture.source == post.source) & (capture.id == post.capture_id)
    query = sa.select(post.source, capture.id, capture.url, capture.captured_at)
    query = query.select_from(all_posts).outerjoin(captures, read_from)
    query = query.where(post.deleted, has_words).order_by(capture.captured_at.desc())
    sources = set()
    with SortedFile() as showing, SortedFile() as last_shown:
        for source, capture_id, url, moment in database.stream(query):
            sources.add(source)
            if capture_id is not None:
                showing.add(f"{source} {capture_id}")
                last_shown.add(f"{source} {url}", iso(moment))
        for source in sources:
            for capture_id in _captures_quoting_deleted(database, source):
                showing.add(f"{source} {capture_id}")

        def is_clear(row: Any, has_standing_post: bool) -> bool:
            if row.source not in sources:
                return True
            if not has_standing_post or f"{row.source} {row.id}" in showing:
                return False
            return iso(row.captured_at) >= (last_shown.get(f"{row.source} {row.url}") or "")

        yield is_clear
