"""Removes from a snapshot everything that its `forgotten` table names.

One transaction removes the rows and marks the WARC files that held their captures. The files are
rewritten afterwards, so any later purge finishes what this one could not.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

import sqlalchemy as sa

from slicecore.progress import Step
from storage import schema
from storage.database import Database
from storage.forget.bookkeeping import clear_bookkeeping, overwrite_freed_space
from storage.forget.captures import CapturePurge
from storage.forget.forgotten import Forgotten, sources_with_marks
from storage.forget.marks import (
    PASSAGE_WORDS,
    Mark,
    link_mark,
    mark,
    name_marks,
    phrase_marks,
    quote_mark,
    text_marks,
)
from storage.forget.rewrite import WarcRewriter
from storage.forget.source import SOURCE_MARK, delete_source
from storage.queue.fleet import end_frozen_transactions, has_fleet
from storage.redaction import ErasedPosts, Redaction
from storage.schema import archive_links
from storage.scratch import SortedFile
from storage.statements import chunks, delete_rows, pages_with_progress, rows_of
from storage.warc import files as warc_files
from storage.write.selection import judge_threads, stored_selection
from storage.write.word_index import clear_index, index_threads

_MOST_LISTED = 20
_MOST_WORDS_OF_A_NAME = 3
_QUOTING = "posts by others that quote or name it"
_TITLES = "titles of threads that others posted in"
_GAPS = "gaps that name it"
_post = schema.all_posts.c


@dataclass
class Removal:
    """What `forget` removed, and a sentence for each thing that it could not reach.

    `finished` is False if running it again, once the cause is mended, would remove more.
    """

    posts: int = 0
    threads: int = 0
    captures: int = 0
    out_of_reach: list[str] = field(default_factory=list)
    finished: bool = True


def purge(database: Database, new_marks: Mapping[str, Iterable[Mark]] | None = None) -> Removal:
    """Add these sources' marks and purge them. Without any, purge each source that has marks."""
    new_marks = new_marks or dict.fromkeys(sources_with_marks(database), ())
    removal = Removal()
    if not new_marks:
        return removal
    warc_files.recover(database)
    rewriter = WarcRewriter(database)
    with database.transaction() as connection:
        _fence_out_writers(database, connection)
        for source, marks in sorted(new_marks.items()):
            forgotten = Forgotten(database, source, connection)
            forgotten.add(marks)
            if forgotten.has(SOURCE_MARK, source):
                posts, threads, captures = delete_source(connection, source, rewriter)
                removal.posts += posts
                removal.threads += threads
                removal.captures += captures
            elif forgotten:
                _SourcePurge(database, connection, forgotten, removal).run(rewriter)
        rewriter.mark_files(connection)
        if selection := stored_selection(database):
            connection.execute(judge_threads(selection))
        clear_index(connection)
    Step("Overwriting the space that was freed")
    overwrite_freed_space(database)
    rewriter.rewrite_marked_files()
    index_threads(database)
    removal.out_of_reach += rewriter.notices()
    removal.finished &= not rewriter.unreached
    return removal


def _fence_out_writers(database: Database, connection: sa.Connection) -> None:
    """Make running harvests wait for this purge, and then screen their batches again.

    Each of their commits reads the `purges` table first, and notices that it has grown.
    """
    if has_fleet(database):
        end_frozen_transactions(connection)
    if not database.path:
        connection.exec_driver_sql("LOCK TABLE purges")
        connection.execute(schema.purges.insert())


class _SourcePurge:
    """Purges one source, inside the purge's transaction."""

    def __init__(
        self, database: Database, connection: sa.Connection, forgotten: Forgotten, removal: Removal
    ) -> None:
        self._database = database
        self._connection = connection
        self._forgotten = forgotten
        self._source = forgotten.source
        self._removal = removal
        self._staying: dict[str, list[str]] = {_QUOTING: [], _TITLES: [], _GAPS: []}
        self._counts = dict.fromkeys(self._staying, 0)

    def run(self, rewriter: WarcRewriter) -> None:
        with SortedFile() as lost_opening, SortedFile() as origins, SortedFile() as urls:
            captures = CapturePurge(
                self._database, self._connection, self._forgotten, origins, urls
            )
            self._delete_posts(lost_opening, captures)
            self._unquote_elsewhere(captures)
            self._delete_threads(lost_opening, captures)
            for authors in self._pages(schema.authors):
                gone = list(filter(self._forgotten.has_author, authors))
                delete_rows(self._connection, schema.authors, gone)
            self._review_forums_and_threads(lost_opening)
            self._review_posts()
            self._review_gaps()
            self._removal.captures += captures.run(rewriter)
        if not clear_bookkeeping(self._connection, self._forgotten):
            self._removal.finished = False
            self._removal.out_of_reach.append(
                f"{self._source} has work left, which still shows it: finish it and run this again"
            )
        self._report()

    def _pages(self, table: sa.Table) -> Iterator[list[Any]]:
        own = table.c.source == self._source
        return pages_with_progress(f"Searching {self._source}", self._connection, table.c.id, own)

    def _rows(self, table: sa.Table) -> Iterator[Any]:
        return chain.from_iterable(self._pages(table))

    def _delete_posts(self, lost_opening: SortedFile, captures: CapturePurge) -> None:
        """Delete forgotten posts. Add each thread that loses its opening post to the set."""
        for page in self._pages(schema.all_posts):
            posts = self._forgotten.forgotten_posts(page)
            self._forgotten.add(m for p in posts for m in (mark("post", p.id), *text_marks(p.text)))
            for post in posts:
                captures.add_origin(post.capture_id)
                if post.opening:
                    lost_opening.add(post.thread_id)
            self._delete_links([(post.thread_id, post.id) for post in posts])
            delete_rows(self._connection, schema.all_posts, posts)
            self._removal.posts += len(posts)
            erased = ErasedPosts(posts)
            for post in self._quoting_posts({post.thread_id for post in posts}):
                self._unquote(post, erased.redact(post, post.quotes), captures)

    def _quoting_posts(self, thread_ids: set[str]) -> Iterator[Any]:
        quoting = sa.select(_post.id).where(
            _post.source == self._source, _post.thread_id.in_(thread_ids), _post.quotes.is_not(None)
        )
        for ids in chunks(self._connection.scalars(quoting).all()):
            these = (_post.source == self._source) & _post.id.in_(ids)
            yield from rows_of(self._connection, _post.id, these)

    def _unquote_elsewhere(self, captures: CapturePurge) -> None:
        """Remove the quotations that only the marks reveal, such as those in other threads."""
        quoting = (_post.source == self._source) & _post.quotes.is_not(None)
        for post in rows_of(self._connection, _post.id, quoting):
            self._unquote(post, self._forgotten.redact(post, post.quotes), captures)

    def _unquote(self, post: Any, redaction: Redaction | None, captures: CapturePurge) -> None:
        """Store what is left of a post, and mark the quotations so no harvest restores them."""
        if redaction is None:
            return
        for quote in redaction.removed:
            self._forgotten.add([quote_mark(post.id, quote["text"]), *text_marks(quote["text"])])
        captures.add_origin(post.capture_id)
        self._update(
            schema.all_posts,
            post,
            text=redaction.text,
            html=None,
            quotes=redaction.quotes or None,
            meta=redaction.cleaned_meta(post.meta or {}) or None,
        )
        for table in (schema.links, archive_links):
            own = table.select().filter_by(source=self._source, thread_id=post.thread_id)
            links = self._connection.execute(own.filter_by(post_id=post.id))
            quoted = [link for link in links if not redaction.keeps_link(link.url)]
            delete_rows(self._connection, table, quoted)

    def _delete_threads(self, lost_opening: SortedFile, captures: CapturePurge) -> None:
        """Delete forgotten threads, and blank those that lost their opening and all posts."""
        forgotten = self._forgotten
        for thread in self._rows(schema.all_threads):
            is_gone = forgotten.has("thread", thread.id)
            is_emptied = thread.id in lost_opening and not self._has_posts(thread.id)
            if not (is_gone or is_emptied or forgotten.has("title", thread.id)):
                continue
            forgotten.add([mark("title", thread.id)])
            if thread.title:
                forgotten.add([link_mark(thread.title, thread.id), *text_marks(thread.title)])
            captures.add_url(thread.url)
            self._delete_links([(thread.id, "")])
            if is_gone:
                delete_rows(self._connection, schema.all_threads, [thread])
                self._removal.threads += 1
            else:
                self._update(schema.all_threads, thread, title=None, url=None, meta=None)

    def _has_posts(self, thread_id: str) -> bool:
        posts = sa.exists().where(_post.source == self._source, _post.thread_id == thread_id)
        return bool(self._connection.scalar(sa.select(posts)))

    def _delete_links(self, owners: list[tuple[str, str]]) -> None:
        keys = [{"of_thread": thread_id, "of_post": post_id} for thread_id, post_id in owners]
        for table in (schema.links, archive_links) if keys else ():
            statement = table.delete().where(
                table.c.source == self._source,
                table.c.thread_id == sa.bindparam("of_thread"),
                table.c.post_id == sa.bindparam("of_post"),
            )
            self._connection.execute(statement, keys)

    def _review_forums_and_threads(self, lost_opening: SortedFile) -> None:
        for forum in self._rows(schema.forums):
            self._unmark_shared_phrases(forum.name or "")
        for thread in self._rows(schema.all_threads):
            self._clear_meta(schema.all_threads, thread)
            if not thread.title:
                continue
            if thread.id in lost_opening or self._mentions(thread.title):
                self._add_to_report(_TITLES, thread.id)
            self._unmark_shared_phrases(thread.title)

    def _review_posts(self) -> None:
        for post in self._rows(schema.all_posts):
            self._clear_meta(schema.all_posts, post)
            shown = re.sub(r"<[^<>]*>", " ", post.html) if post.html else post.text
            if self._mentions(shown):
                self._add_to_report(_QUOTING, post.id)
            self._unmark_shared_phrases(post.text)

    def _review_gaps(self) -> None:
        for gap in self._database.stream(sa.select(schema.gaps).filter_by(source=self._source)):
            if self._mentions(f"{gap.task} {gap.url} {gap.detail}"):
                self._add_to_report(_GAPS, gap.task)

    def _unmark_shared_phrases(self, text_that_stays: str) -> None:
        """Drop the marks of phrases that others have used too, since they identify nobody."""
        self._forgotten.drop(self._forgotten.phrases_in(text_that_stays))

    def _clear_meta(self, table: sa.Table, row: Any) -> None:
        if row.meta and (kept := self._forgotten.cleaned_meta(row.meta)) != row.meta:
            self._update(table, row, meta=kept or None)

    def _update(self, table: sa.Table, row: Any, **values: Any) -> None:
        this = (table.c.source == self._source, table.c.id == row.id)
        self._connection.execute(table.update().where(*this).values(values))

    def _mentions(self, text: str) -> bool:
        """Guess whether a text quotes or names the forgotten. A guess is reported, no more."""
        forgotten = self._forgotten
        sizes = [size for size in forgotten.phrase_sizes if size >= PASSAGE_WORDS]
        if forgotten.among(phrase_marks([text], sizes)):
            return True
        return forgotten.has_people and bool(forgotten.among(_possible_name_marks(text)))

    def _add_to_report(self, what: str, key: str) -> None:
        self._counts[what] += 1
        if self._counts[what] <= _MOST_LISTED:
            self._staying[what].append(f"{self._source} {key}")

    def _report(self) -> None:
        for what, keys in self._staying.items():
            if count := self._counts[what]:
                listed = ", ".join(keys) + (", ..." if count > len(keys) else "")
                self._removal.out_of_reach.append(f"{what} ({count:,}): {listed}")


def _possible_name_marks(text: str) -> Iterator[Mark]:
    """Yield the marks of each short run of words, taken as a name."""
    words = re.findall(r"\w(?:[\w.@+'-]*\w)?", text)
    for start in range(len(words)):
        for size in range(1, _MOST_WORDS_OF_A_NAME + 1):
            yield from name_marks(" ".join(words[start : start + size]))
