"""Judges whether a saved page that was not read holds posts that no other page has given."""

import re
from collections.abc import Iterator
from contextlib import suppress
from copy import deepcopy
from datetime import datetime, timedelta
from itertools import chain, dropwhile, islice
from operator import itemgetter

from harvesters.forum.archived.board import ENTRY_PAGE, SavedBoard
from harvesters.forum.archived.catalogue import capture_time
from harvesters.forum.archived.ledger import HeldPosts
from harvesters.forum.archived.page_links import PageLinks
from harvesters.forum.archived.progress import POST_READ
from indexwalk.engine import Document
from indexwalk.learn.board_signs import is_article, is_discussion, is_of_a_board
from indexwalk.learn.single import read_members
from indexwalk.page import Kind, Page, PagePost
from indexwalk.passages import Column, Passage, columns_of, letters_of, lines_of
from indexwalk.urls.places import is_root
from slicecore.errors import Missed
from slicecore.http.messages import Response
from slicecore.lazy import cached_property
from slicecore.limits import TooLarge
from slicecore.window import UNKNOWN_ZONE_HOURS, as_utc

_FURNITURE_SAMPLES = 6
_MOST_SIMILAR_THREADS = 12
_FEWEST_LETTERS = 10
_LETTERS_OF_PROSE = 80
_ARTICLE = re.compile(r"""og:type["'] content=["']article""")
_LEEWAY = timedelta(hours=UNKNOWN_ZONE_HOURS)


class Audit:
    """A page is suspect if it has a date beside writing, and these belong to no post that is held.

    That takes no rule of the board's, so it holds in any theme or view. What is known of rows,
    members and the board's furniture only ever clears a page.
    """

    def __init__(self, board: SavedBoard) -> None:
        self._board = board
        self._language = board.reader.dates.language or "en"

    def has_unread_posts(self, response: Response, is_inside: bool) -> bool:
        """Outside the board's folder, dated writing counts only on what looks like a board."""
        text = response.text(self._board.settings.encoding)
        page = self._read(text, response)
        if page.posts or response.status != 200:
            return any(map(self._is_unread, page.posts))
        is_listing = page.id and (page.rows or not page.forums) and not is_discussion(page.url)
        if is_listing or len(page.rows) > _MOST_SIMILAR_THREADS or page.members:
            return False
        try:
            document = Document(text, response.url)
            links = PageLinks(self._board, document, self._forum_names)
            columns = self._columns(document)
            suspects = self._suspects(page, links, columns)
        except TooLarge:
            return is_inside
        if not suspects and is_inside and page.kind == Kind.OTHER and self._board.doubt():
            return self._has_undated_prose(document, links, columns)
        if not suspects or is_discussion(page.url):
            return bool(suspects)
        is_other_writing = not is_inside or is_article(document) or _ARTICLE.search(text)
        if is_other_writing and not is_of_a_board(document):
            return False
        has_prose = max(map(self._most_letters, suspects)) >= _LETTERS_OF_PROSE
        return has_prose or not read_members(document).members

    def shows_this_board(self, response: Response) -> bool:
        """Return whether another site's page has one of the board's forums, threads or posts."""
        document = Document(response.text(self._board.settings.encoding), response.url)
        with suppress(TooLarge):
            if any(map(self._held.has, chain(*self._columns(document)))):
                return True
            return PageLinks(self._board, document, self._forum_names).name_a_part_of_the_board()
        return False

    def _read(self, text: str, response: Response) -> Page:
        reader = deepcopy(self._board.reader)
        return reader.read(text, response.url, capture_time(response), guess=False)

    def _is_unread(self, post: PagePost) -> bool:
        created = post.created.at if post.created else None
        is_held = self._board.state.get(POST_READ + post.id) or self._held.has_post(post)
        return not is_held and self._is_wanted([created] if created else [])

    def _is_wanted(self, times: list[datetime]) -> bool:
        selection = self._board.selection
        start, end = selection.window.start - _LEEWAY, selection.horizon + _LEEWAY
        return not times or any(start <= as_utc(time) < end for time in times)

    def _suspects(
        self, page: Page, links: PageLinks, columns: list[list[Passage]]
    ) -> list[Passage]:
        """Return the passages that may be posts, and are none that is held."""
        passages, is_thread = list(chain(*columns)), is_discussion(page.url)
        if page.kind == Kind.ENTRY and (is_root(page.url) or links.list_forums(passages)):
            return []
        columns = [column for column in columns if not links.are_rows(column)]
        return [
            passage
            for passage in self._where_posts_stand(columns)
            if (passage.is_like_a_posts or is_thread)
            and self._is_wanted(passage.times)
            and self._most_letters(passage) >= _FEWEST_LETTERS
            and not self._held.has(passage)
            and not links.is_row(passage, page.rows)
        ]

    def _has_undated_prose(
        self, document: Document, links: PageLinks, columns: list[list[Passage]]
    ) -> bool:
        """Where the layout is in doubt, posts may show no date, or none that can be found.

        A single line is more often the board's motto, or an error.
        """
        if any(map(links.are_rows, columns)) or any(map(self._held.has, chain(*columns))):
            return False
        lines = (line for line in lines_of(document.root) if line.text not in self._furniture)
        prose = [line for line in lines if len(letters_of(line.own)) >= _LETTERS_OF_PROSE]
        return len(prose) > 1 and not self._held.has(Passage(prose[0], "", [], False, after=prose))

    def _where_posts_stand(self, columns: list[list[Passage]]) -> list[Passage]:
        """On a copy of a thread, the posts that are held show where any further ones must be.

        Its other dates are those of edits, or were written in a post.
        """
        counted = ((sum(map(self._held.has, column)), column) for column in columns)
        count, copied = max(counted, key=itemgetter(0), default=(0, []))
        if count > 1:
            return copied
        if count and ":" in copied[0].form:  # An opening post can stand apart from its replies.
            further = chain(*dropwhile(lambda column: column is not copied, columns))
            return [passage for passage in further if passage.form == copied[0].form]
        return list(chain(*columns))

    def _most_letters(self, passage: Passage) -> int:
        """Return the length of the longest line of writing near a date."""
        lines = (line for line in passage.nearby if not line.text.endswith(":"))
        written = (letters_of(line.own) for line in lines if line.text not in self._furniture)
        return max((len(each) for each in written if each not in self._furniture), default=0)

    def _columns(self, document: Document) -> list[list[Passage]]:
        columns = columns_of(lines_of(document.root), self._language)
        return [column for key, column in columns.items() if key not in self._furniture]

    @cached_property
    def _forum_names(self) -> set[str]:
        return {link.name for forum in self._board.evidence.forums() for link in forum.lineage}

    @cached_property
    def _held(self) -> HeldPosts:
        return self._board.ledger.held_posts()

    @cached_property
    def _furniture(self) -> set[str | Column]:
        """The words and the dates, such as its clock, that the board shows besides its posts."""
        furniture: set[str | Column] = set()
        of_posts: set[Column] = set()
        for document, has_posts in self._samples():
            lines = lines_of(document.root)
            furniture.update(line.text if has_posts else letters_of(line.own) for line in lines)
            for key, column in columns_of(lines, self._language).items():
                if has_posts and any(map(self._held.has, column)):
                    of_posts.add(key)
                elif len(column) == 1:
                    furniture.add(key)
        return furniture - of_posts

    def _samples(self) -> Iterator[tuple[Document, bool]]:
        """Yield some pages that were read, each with whether it is a thread's."""
        board, catalogue = self._board, self._board.catalogue
        entry = board.state.get(ENTRY_PAGE, "")
        captures_of_entry = catalogue.holdings.of(entry) if entry and is_root(entry) else []
        samples = [(capture, False) for capture in captures_of_entry[:1]]
        for kind in (Kind.INDEX, Kind.THREAD):
            captures = (capture for page in catalogue.pages(kind) for capture in page.captures)
            read = islice(filter(board.ledger.has, captures), _FURNITURE_SAMPLES)
            samples += [(capture, kind == Kind.THREAD) for capture in read]
        for capture, has_posts in samples:
            with suppress(Missed):
                text = board.archive.response(capture).text(board.settings.encoding)
                yield Document(text, capture.url), has_posts
