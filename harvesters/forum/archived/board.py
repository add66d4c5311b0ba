"""A board whose pages come from saved files or the Wayback Machine."""

from datetime import datetime
from functools import partial
from itertools import islice
from urllib.parse import urljoin

from harvesters.forum.archived.archive import Archive
from harvesters.forum.archived.catalogue import CapturedPage, capture_time
from harvesters.forum.archived.evidence import Evidence
from harvesters.forum.archived.ledger import Ledger
from harvesters.forum.archived.prefetch import Prefetcher
from harvesters.forum.board import Board, FetchedPage
from harvesters.forum.knowledge import ReaderCache, record_promises
from harvesters.forum.settings import ForumSettings
from indexwalk.extract.engine import path_id
from indexwalk.learn.sampler import varied
from indexwalk.page import Kind, Page
from indexwalk.urls.pages import PageKey
from slicecore.adapter import Context
from slicecore.archives.holdings import SavedCapture
from slicecore.archives.remote import Wayback
from slicecore.errors import Missed
from slicecore.http.messages import Response
from slicecore.http.saved import SavedFiles
from slicecore.records import Reason
from slicecore.window import Selection

# The state key of the address of a saved page that lists the forums.
ENTRY_PAGE = "entry page"
ADDRESSES_TO_SAMPLE_FROM = 20_000
_FEW_ADDRESSES = 10


class SavedBoard(Board):
    """Every listing that it reads is also recorded in `evidence`."""

    def __init__(
        self,
        settings: ForumSettings,
        selection: Selection,
        ctx: Context,
        readers: ReaderCache,
        source: SavedFiles | Wayback,
        prefetcher: Prefetcher,
    ) -> None:
        super().__init__(settings, selection, ctx, readers)
        self.archive = Archive(ctx, source, selection.window, prefetcher)
        self.is_live, self.is_on_disk = False, not self.archive.is_remote
        self.catalogue = self.archive.catalogue
        self.evidence = Evidence(ctx.state)
        self.ledger = Ledger(ctx.state)

    def fetch(self, url: str, *, is_walked: bool = True) -> FetchedPage:
        """A listing's further pages are taken from the time of its first, so that they join up."""
        key = self.catalogue.key_of(url)
        listing = key if key and key.kind == Kind.INDEX else None
        forum = self.evidence.forum(listing.id) if listing and listing.paging else None
        try:
            fetched = self.archive.find(url, self.parse, forum.first_page_at if forum else None)
        except Missed:
            if listing:
                self.evidence.note_holes()
            raise
        self._record_listing(fetched, url, is_walked and listing is not None)
        return fetched

    def fetch_best(self, captures: list[SavedCapture], kind: Kind | None = None) -> FetchedPage:
        """Return the best of a page's captures that is of this kind."""
        url = captures[0].url
        fetched = self.archive.best(url, captures, partial(self.parse, kind=kind))
        self._record_listing(fetched, url, is_walked=False)
        for each in (fetched, *self.archive.passed_over):
            if each.page.posts:
                self.ledger.note(each.capture, each.page.posts)
        return fetched

    def identify(self, captures: list[SavedCapture]) -> tuple[PageKey | None, bool]:
        """Read a page to place it in the catalogue. Also return whether it has unplaced posts."""
        try:
            page = self.archive.best(captures[0].url, captures, self.parse).page
        except Missed as missed:
            return None, missed.gap.reason == Reason.TOO_LARGE
        finally:
            self.http.replies.clear()
        key, usual, used = (
            self.catalogue.key_by_content(page),
            self.catalogue.engine,
            self.reader.engine,
        )
        if page.kind == Kind.ENTRY:
            self.state.set(ENTRY_PAGE, self.state.get(ENTRY_PAGE, page.url))
        if key and usual and used and used.name != usual.name:  # Such as a text-only archive.
            key = key._replace(view=used.name)
        return key, key is None and page.kind == Kind.THREAD

    def _read_already(self, response: Response) -> Page | None:
        return self.archive.prefetcher.page_of(response, self.reader)

    def sample_response(self, url: str) -> tuple[Response, datetime | None]:
        captures = [c for c in self.catalogue.holdings.of(url) if c.status == 200]
        if not captures:
            raise Missed(Reason.NOT_SAVED, url)
        response = self.archive.response(max(captures, key=lambda capture: capture.size))
        return response, capture_time(response)

    def sample_addresses(self) -> list[str]:
        """Those in the board's own folder, and those of the whole site if that has few."""
        urls: list[str] = []
        for folder in (urljoin(self.settings.url, "./"), urljoin(self.settings.url, "/")):
            if len(urls) < _FEW_ADDRESSES:
                held = islice(self.catalogue.holdings.under(folder), ADDRESSES_TO_SAMPLE_FROM)
                urls = [c[0].url for _, c in held if any(each.status == 200 for each in c)]
        return [self.settings.url, *varied(urls)]

    def can_get(self, url: str) -> bool:
        return self.archive.holds(url)

    def is_banned(self, url: str) -> bool:
        return False

    def host_for(self, url: str) -> str:
        return self.archive.host

    def _record_listing(self, fetched: FetchedPage, url: str, is_walked: bool) -> None:
        page, served_at = fetched.page, fetched.served_at
        if page.kind != Kind.INDEX:
            return
        if page.rows:
            self.ledger.note(fetched.capture)
        key = self.catalogue.key_of(url)
        forum_id = page.id or (key.id if key else path_id(page.pager.first_url or page.url))
        self.evidence.note_listing(page, forum_id, served_at, is_walked)
        if not is_walked:  # The walk records the promises of its own pages.
            record_promises(self.knowledge, forum_id, page.rows, served_at)
        if not self.options.stubs_link_to_thread:
            self.evidence.note_stubs(page)
        if key is None:
            return
        self.evidence.note_read(CapturedPage(key, []).key)
        if is_walked and served_at:
            self.evidence.note_walked(page, forum_id, served_at, can_shift=not key.view)
