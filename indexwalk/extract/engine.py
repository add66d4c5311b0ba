"""Read a page by a profile's rules: find its kind, and then read its parts."""

from indexwalk.engine import Document
from indexwalk.extract.listing import path_id, read_row, sub_forums, title_link, trail
from indexwalk.extract.loose_text import add_loose_texts
from indexwalk.extract.members import listed_members, shown_member
from indexwalk.extract.pager import find_pager, pager_by_addresses
from indexwalk.extract.posts import read_posts
from indexwalk.extract.profile import GENERIC, Profile
from indexwalk.extract.records import unclaimed_siblings, unnest, with_parts
from indexwalk.notices import problem_of
from indexwalk.page import Kind, Page, Row
from indexwalk.urls.places import is_root
from slicecore.markup import Element, words_of
from slicecore.records import Reason

__all__ = ["ProfileEngine", "path_id"]
_LINKS_OF_AN_UNREAD_LISTING = 8


class ProfileEngine:
    def __init__(self, profile: Profile, keeps_undated: bool = False) -> None:
        self.profile = profile
        # A learnt profile has no rule for dates if the board shows none.
        self._keeps_undated = keeps_undated or not profile.thread["date"]
        self.name = profile.name
        self.options = profile.options

    def locate(self, url: str) -> tuple[Kind, str] | None:
        if thread_id := self.profile.id_in("thread", url):
            return Kind.THREAD, thread_id
        forum_id = self.profile.id_in("forum", url)
        return (Kind.INDEX, forum_id) if forum_id else None

    def read(self, document: Document) -> Page:
        page = self._members(document) or self._thread_or_listing(document)
        if page is None or page.kind == Kind.OTHER:
            return self._other(document)
        page.trail = [f for f in trail(self.profile, document) if f.id != page.id or page.posts]
        if page.other_dates or not all(stamp.machine for stamp in page.own_dates()):
            rules = self.profile.page
            page.clock = rules["clock"].value(document.root)
            page.footer = " | ".join(dict.fromkeys(rules["zone"].values(document.root))) or None
        feeds = self.profile.page["feeds"].values(document.root)
        page.feeds = list(filter(None, map(document.link, feeds)))
        return page

    def _thread_or_listing(self, document: Document) -> Page | None:
        """Learnt rules for posts can be loose, so there the address says what to try first."""
        is_addressed = self.name == GENERIC and self.profile.urls["thread"]
        if not is_addressed or self._own_id(document, "thread"):
            thread = self._thread(document)
            if thread and self.profile.post_ids and not thread.id and len(thread.posts) < 2:
                page = self._listing(document)  # A box such as "Who is online" can pass for a post.
                return page if page and page.kind == Kind.ENTRY and len(page.forums) > 1 else thread
            return thread or self._listing(document)
        page = self._listing(document)
        if page and page.id:
            return page
        thread = self._thread(document)
        if page and (page.rows or len(page.forums) > 1):
            # A thread that was saved under an odd name can list forums or similar threads.
            has_own_posts = thread and any(post.id.isdecimal() for post in thread.posts)
            return thread if has_own_posts and not is_root(document.url) else page
        return thread or page

    def _members(self, document: Document) -> Page | None:
        """Read a profile or member list. This goes first, as a profile can show posts too."""
        if self.locate(document.url):
            return None
        page = Page(document.url, self.profile.engine)
        if member := shown_member(self.profile, document):
            page.kind, page.title, page.members = Kind.PROFILE, member.name, [member]
        elif rows := self.profile.members["row"].first(document.root):
            page.kind, page.members = Kind.MEMBERLIST, listed_members(self.profile, document, rows)
            self._add_pager(document, page, rows)
        page.websites = list(dict.fromkeys(m.website for m in page.members if m.website))
        return page if page.members else None

    def _thread(self, document: Document) -> Page | None:
        root, rules = document.root, self.profile.thread
        elements = with_parts(rules["post"].first(root), rules["post_parts"])
        if not elements:
            return None
        if self.profile.post_ids:
            unnest(elements)
        page = Page(document.url, self.profile.engine)
        dated = {element: rules["date"].stamp(element) for element in elements}
        if not any(dated.values()) and not self._keeps_undated:
            # Posts without dates fit no window, and the board's rules have to be learnt.
            return page if any(map(rules["body"].first, elements)) else None
        page.kind, page.title = Kind.THREAD, rules["title"].value(root)
        page.id = self._own_id(document, "thread") or rules["id"].value(root)
        page.id = page.id or self._id_by_title(document, page.title)
        add_loose_texts(self.profile, elements)
        self._add_pager(document, page, elements)
        page.posts = read_posts(self.profile, document, dated, page)
        if self.name == GENERIC and self.profile.listing["id"] and not (page.id or "").isdecimal():
            page.id = None  # Its row has given it a number, and its slug would pass for a merge.
        return page if page.posts else None

    def _listing(self, document: Document) -> Page | None:
        root, rules = document.root, self.profile.listing
        page = Page(document.url, self.profile.engine, id=self._own_id(document, "forum"))
        elements = with_parts(rules["row"].first(root), rules["row_parts"])
        page.rows = self._rows(document, page, elements)
        page.forums = sub_forums(self.profile, document, page, set(elements))
        forum_rows = rules["forum_row"].first(root)
        page.other_dates += filter(None, map(rules["forum_date"].stamp, forum_rows))
        is_listing = bool(rules["marker"].first(root))
        if not page.rows and not is_listing and any(f.id == page.id for f in page.forums):
            page.id = None  # The board's own folder looks like a forum's, as /forum2/ does.
        if page.forums and not page.id and not is_listing:
            page.kind, page.rows = Kind.ENTRY, []  # Any rows are a box of recent threads.
            page.member_list_url = document.link(self.profile.members["list_url"].value(root))
        elif page.rows or self._is_without_threads(document, page, is_listing):
            page.kind, page.title = Kind.INDEX, rules["name"].value(root)
            self._add_pager(document, page, elements)
        return page

    def _rows(self, document: Document, page: Page, elements: list[Element]) -> list[Row]:
        """Learnt rules know only the kinds of row that were sampled, so others are added."""
        rows = {e: row for e in elements if (row := read_row(self.profile, document, e, page))}
        if self.name != GENERIC:
            return list(rows.values())
        known = {row.id for row in rows.values()}
        for element in unclaimed_siblings(elements):
            link = title_link(self.profile, document, element)
            row = None if link is None else read_row(self.profile, document, element, page, link)
            if row and row.id not in known:
                known.add(row.id)
                rows[element] = row
        if len(rows) == len(rows.keys() & elements):
            return list(rows.values())
        elements += rows.keys() - elements  # Their links to pages are no part of the pager.
        return [rows[element] for element in document.root.iter() if element in rows]

    def _is_without_threads(self, document: Document, page: Page, is_listing: bool) -> bool:
        """Return whether a page without rows is a forum that has no threads.

        If it links to many threads, it has a theme whose rows the profile cannot read.
        """
        if self.name == GENERIC and not page.forums:
            is_said = page.id and self.profile.listing["empty"].first(document.root)
            return bool(is_said) and not self._problem(document.root)
        is_listing |= self.name == GENERIC
        if not is_listing or self.profile.listing["empty"].first(document.root):
            return is_listing or bool(page.forums)
        linked = {self.profile.id_in("thread", a.get("href")) for a in document.root.iter("a")}
        # Each sub-forum shows its latest thread.
        are_few = len(linked) < _LINKS_OF_AN_UNREAD_LISTING + len(page.forums)
        return are_few and bool(page.forums or not self._problem(document.root))

    def _own_id(self, document: Document, kind: str) -> str | None:
        """Return the page's id. The canonical link goes first: a board can send another thread."""
        declared = self.profile.page["canonical"].value(document.root)
        return self.profile.id_in(kind, declared) or self.profile.id_in(kind, document.url)

    def _id_by_title(self, document: Document, title: str | None) -> str | None:
        """Return the thread that the links which bear the page's title lead to, if only one."""
        own = (a.get("href") for a in document.root.iter("a") if title and words_of(a) == title)
        ids = {self.profile.id_in("thread", document.link(href)) for href in own} - {None}
        return ids.pop() if len(ids) == 1 else None

    def _add_pager(self, document: Document, page: Page, records: list[Element]) -> None:
        page.pager = find_pager(self.profile.page, self.locate, document, page, records)
        if self.name == GENERIC and page.pager.template is None:
            page.pager = pager_by_addresses(self, document, page, records) or page.pager

    def _other(self, document: Document) -> Page:
        """Return a page of no known kind. One fingerprint is too little to name its engine."""
        problem = self._problem(document.root)
        is_ours = problem or self.profile.likeness(document.text) > 1
        return Page(document.url, self.profile.engine if is_ours else None, problem=problem)

    def _problem(self, root: Element) -> str | None:
        if self.name == GENERIC and (problem := problem_of(root)):
            return problem
        if self.profile.page["login"].first(root):
            return Reason.LOGIN
        return Reason.ERROR_PAGE if self.profile.page["error"].first(root) else None
