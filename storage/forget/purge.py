"""Removes from a snapshot everything that its `forgotten` table names.

One transaction removes the rows and marks the WARC files that held their captures. The files are
rewritten afterwards, so any later purge finishes what this one could not.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import sqlalchemy as sa

from storage import schema
from storage.database import Database
from storage.forget.bookkeeping import clear_bookkeeping, overwrite_freed_space
from storage.forget.captures import CapturePurge, WarcRewriter
from storage.forget.forgotten import Forgotten
from storage.forget.marks import (
    PASSAGE_WORDS,
    Mark,
    link_mark,
    mark,
    name_marks,
    phrase_marks,
    text_marks,
)
from storage.queue.fleet import end_frozen_transactions, has_fleet
from storage.schema import archive_links
from storage.scratch import SortedFile
from storage.statements import delete_rows, pages_of
from storage.warc import files as warc_files
from storage.write.selection import judge_threads, stored_selection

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
    marked = {row.source for row in database.rows(sa.select(schema.forgotten.c.source).distinct())}
    new_marks = new_marks or dict.fromkeys(marked.difference([WarcRewriter.NO_SOURCE]), ())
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
            if forgotten:
                _SourcePurge(database, connection, forgotten, removal).run(rewriter)
        rewriter.mark_files(connection)
        if selection := stored_selection(database):
            connection.execute(judge_threads(selection))
    overwrite_freed_space(database)
    rewriter.rewrite_marked_files()
    removal.out_of_reach += rewriter.notices()
    removal.finished &= not rewriter.unreached
    return removal


def _fence_out_writers(database: Database, connection: sa.Connection) -> None:
    """Every commit of a harvest reads `purges` first, and screens its batch again if that grew."""
    if has_fleet(database):
        end_frozen_transactions(connection)
    if not database.path:
        connection.exec_driver_sql("LOCK TABLE purges")
        connection.execute(schema.purges.insert())


class _SourcePurge:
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
        with SortedFile() as opened, SortedFile() as origins, SortedFile() as urls:
            captures = CapturePurge(
                self._database, self._connection, self._forgotten, origins, urls
            )
            self._delete_posts(opened, captures)
            self._delete_threads(opened, captures)
            for authors in self._pages(schema.authors):
                gone = list(filter(self._forgotten.has_author, authors))
                delete_rows(self._connection, schema.authors, gone)
            self._look_through_what_stays(opened)
            self._removal.captures += captures.run(rewriter)
        if not clear_bookkeeping(self._connection, self._forgotten):
            self._removal.finished = False
            self._removal.out_of_reach.append(
                f"{self._source} has work left, which still shows it: finish it and run this again"
            )
        self._report()

    def _pages(self, table: sa.Table) -> Iterator[list[Any]]:
        return pages_of(self._connection, table.c.id, table.c.source == self._source)

    def _rows(self, table: sa.Table) -> Iterator[Any]:
        return (row for page in self._pages(table) for row in page)

    def _delete_posts(self, opened: SortedFile, captures: CapturePurge) -> None:
        """`opened` gets the threads that lose their opening post."""
        for page in self._pages(schema.all_posts):
            posts = self._forgotten.barred(page)
            self._forgotten.add(m for p in posts for m in (mark("post", p.id), *text_marks(p.text)))
            for post in posts:
                captures.add_origin(post.capture_id)
                if post.opening:
                    opened.add(post.thread_id)
            self._delete_links([(post.thread_id, post.id) for post in posts])
            delete_rows(self._connection, schema.all_posts, posts)
            self._removal.posts += len(posts)

    def _delete_threads(self, opened: SortedFile, captures: CapturePurge) -> None:
        """A thread that is left without its opening post or any other loses its title."""
        forgotten = self._forgotten
        for thread in self._rows(schema.all_threads):
            is_gone = forgotten.has("thread", thread.id)
            is_emptied = opened.get(thread.id) is not None and not self._has_posts(thread.id)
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

    def _look_through_what_stays(self, opened: SortedFile) -> None:
        """Clear `meta`, and note what mentions the forgotten. A phrase that others have used too
        identifies nobody, so its mark is dropped."""
        forgotten = self._forgotten
        for forum in self._rows(schema.forums):
            forgotten.drop(forgotten.phrases_in(forum.name or ""))
        for thread in self._rows(schema.all_threads):
            self._clear_meta(schema.all_threads, thread)
            if thread.title and (opened.get(thread.id) is not None or self._mentions(thread.title)):
                self._note(_TITLES, thread.id)
            forgotten.drop(forgotten.phrases_in(thread.title or ""))
        for post in self._rows(schema.all_posts):
            self._clear_meta(schema.all_posts, post)
            if self._mentions(re.sub(r"<[^<>]*>", " ", post.html) if post.html else post.text):
                self._note(_QUOTING, post.id)
            forgotten.drop(forgotten.phrases_in(post.text))
        gaps = sa.select(schema.gaps).where(schema.gaps.c.source == self._source)
        for gap in self._database.stream(gaps):
            if self._mentions(f"{gap.task} {gap.url} {gap.detail}"):
                self._note(_GAPS, gap.task)

    def _clear_meta(self, table: sa.Table, row: Any) -> None:
        if row.meta and (kept := self._forgotten.meta_left(row.meta)) != row.meta:
            self._update(table, row, meta=kept or None)

    def _update(self, table: sa.Table, row: Any, **values: Any) -> None:
        this = (table.c.source == self._source, table.c.id == row.id)
        self._connection.execute(table.update().where(*this).values(values))

    def _mentions(self, text: str) -> bool:
        """A guess by words, which is only reported: nothing is removed because of it."""
        forgotten = self._forgotten
        sizes = [size for size in forgotten.phrase_sizes if size >= PASSAGE_WORDS]
        words = re.findall(r"\w(?:[\w.@+'-]*\w)?", text) if forgotten.has_people else []
        names = (
            " ".join(words[at : at + size + 1])
            for at in range(len(words))
            for size in range(_MOST_WORDS_OF_A_NAME)
        )
        return bool(
            forgotten.among(phrase_marks([text], sizes))
            or forgotten.among(each for name in names for each in name_marks(name))
        )

    def _note(self, what: str, key: str) -> None:
        self._counts[what] += 1
        if self._counts[what] <= _MOST_LISTED:
            self._staying[what].append(f"{self._source} {key}")

    def _report(self) -> None:
        for what, keys in self._staying.items():
            if count := self._counts[what]:
                listed = ", ".join(keys) + (", ..." if count > len(keys) else "")
                self._removal.out_of_reach.append(f"{what} ({count:,}): {listed}")
