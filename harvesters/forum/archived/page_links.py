"""What the links of a page that was not read say of it: whose page it is, and what it lists."""

from collections.abc import Iterator
from itertools import chain, islice

from harvesters.forum.archived.board import SavedBoard
from indexwalk.dates.shapes import looks_like_date
from indexwalk.engine import Document
from indexwalk.learn.nodes import MEMBER_LINK
from indexwalk.page import Kind, Row
from indexwalk.passages import Line, Passage, letters_of
from indexwalk.urls.places import guess_thread_id, role_by_words
from indexwalk.urls.shapes import tail_of
from slicecore.markup import words_of

_FEWEST_ROWS = {Kind.INDEX: 2, Kind.THREAD: 3}
_SHARE_OF_ROWS = 0.7
_LINES_OF_A_CELL = 2
_END_OF_A_TITLE = 10  # Its start may be "Re:".


class PageLinks:
    def __init__(self, board: SavedBoard, document: Document, forum_names: set[str]) -> None:
        self._board = board
        self._document = document
        self._forum_names = forum_names
        self._title = document.root.findtext(".//title") or ""

    def name_a_part_of_the_board(self) -> bool:
        """Return whether a listed forum or thread is here too, with the same id and name."""
        own = self._listed_name(self._document.url)
        if own and own in self._title:
            return True
        links = self._document.root.iter("a")
        return any(self._listed_name(link.get("href")) == words_of(link) for link in links)

    def are_rows(self, column: list[Passage]) -> bool:
        return self._lead_apart(column, Kind.INDEX) or self._lead_apart(column, Kind.THREAD)

    def list_forums(self, passages: list[Passage]) -> bool:
        """Beside its rows, a list of forums has a few other dates, such as a record of visitors."""
        rows = [each for each in passages if any(self._named(each.before, Kind.INDEX))]
        return 2 * len(rows) >= len(passages) and self._lead_apart(rows, Kind.INDEX)

    def is_row(self, passage: Passage, rows: list[Row]) -> bool:
        """Return whether one date is that of one of these rows, or of a forum's last post."""
        if any(self._is_other(row.title) for row in rows):
            stamps = (stamp for row in rows for stamp in (row.started, row.last_post) if stamp)
            shown = [*(row.title for row in rows), *(stamp.text for stamp in stamps)]
            return any(text in passage.line.text for text in shown if text)
        cell = [*passage.before[-_LINES_OF_A_CELL:], passage.line]
        _, title = next(self._named(cell, Kind.THREAD), ("", ""))
        return self._is_other(title) and any(self._named(passage.before, Kind.INDEX))

    def _lead_apart(self, passages: list[Passage], kind: Kind) -> bool:
        """Return whether nearly each of these dates follows a link to another forum, or thread."""
        nearest = (islice(self._named([*each.before, each.line], kind), 1) for each in passages)
        names = set(dict(chain(*nearest)).values())
        return len(names) >= max(_FEWEST_ROWS[kind], _SHARE_OF_ROWS * len(passages))

    def _is_other(self, title: str) -> bool:
        """A post's own links, such as "Quote", are short, or else repeat the page's title."""
        end = title[-_END_OF_A_TITLE:]
        return len(end) == _END_OF_A_TITLE and end not in self._title

    def _named(self, lines: list[Line], kind: Kind) -> Iterator[tuple[str, str]]:
        """Yield the id and name of each thread or forum that these lines link to, from the last."""
        for link in (link for line in reversed(lines) for link in line.links):
            words, url = words_of(link), self._document.link(link.get("href"))
            if not url or not letters_of(words) or MEMBER_LINK.search(tail_of(url)):
                continue
            if self._kind_of(url, words) == kind and not looks_like_date(words):
                yield guess_thread_id(url) or url, words

    def _kind_of(self, url: str, words: str) -> Kind | None:
        """A learnt pattern for forums' slugs can fit any address, so it is not asked."""
        if role := role_by_words(url):
            return role
        if words in self._forum_names:
            return Kind.INDEX
        key = self._board.catalogue.key_of(url)
        return Kind.THREAD if key and key.kind == Kind.THREAD else None

    def _listed_name(self, href: str | None) -> str | None:
        url, evidence = self._document.link(href), self._board.evidence
        key = self._board.catalogue.key_of(url) if url else None
        if key and key.kind == Kind.THREAD and (thread := evidence.thread(key.id)):
            return thread.title or None
        if key and key.kind == Kind.INDEX and (forum := evidence.forum(key.id)):
            return forum.lineage[-1].name or None
        return None
