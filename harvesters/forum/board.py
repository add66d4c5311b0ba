"""The source of a board's pages. Code that takes a `Board` works on live and saved ones alike."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from copy import deepcopy
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

from harvesters.forum.garbled import has_garbled_posts
from harvesters.forum.knowledge import ReaderCache
from harvesters.forum.settings import ForumSettings
from harvesters.forum.tasks import PageTask, Phase
from indexwalk.engine import ListingOptions
from indexwalk.learn.sample import SamplePage
from indexwalk.notices import ARCHIVE_ERROR, PARKED
from indexwalk.page import Kind, Page
from indexwalk.reader import BoardReader
from indexwalk.records import zone_note
from slicecore.adapter import Context, Task
from slicecore.archives.holdings import SavedCapture
from slicecore.errors import Missed, Unavailable
from slicecore.http.messages import Response
from slicecore.limits import TooLarge
from slicecore.records import Check, Gap, Note, Reason
from slicecore.urls import host_of
from slicecore.window import Selection

_BOARD_PAGES = (Kind.ENTRY, Kind.INDEX, Kind.THREAD)
_PAGES_TO_VERIFY_ON = 12
_NOTES_GIVEN = "reader notes given"
_SAMPLED = "sampled"
_DOUBT_TOLD = "layout gap given"
_ADVICE: dict[str | None, str] = {
    None: "see what `threadslice inspect` makes of it",
    Reason.LOGIN: "guests may not read it, or it is gone; a member can set cookies",
    Reason.ERROR_PAGE: "the board answered with an error message",
    Reason.TOO_LARGE: "it has too many tags or attributes, too much text, or too deep a nesting",
    PARKED: "the domain is parked, so the board seems gone: try --via wayback",
    ARCHIVE_ERROR: "it is an archive's own message, and no page of the board",
}
_GENERIC_NOTE = (
    "This board's profile was learnt from a sample of its pages. `threadslice profile` prints it."
)
_GUESSED_ZONE = (
    " Its summer time is a guess: set timezone if the board has another zone, or dates of the "
    "other season are an hour off."
)
_widened = lru_cache(maxsize=8)(Selection.widened)  # It is asked for many times a task.


class FetchedPage(NamedTuple):
    """A page and the response that it was read from. `served_at` is None if it is unknown.

    Only an archive's page has a `capture`.
    """

    page: Page
    response: Response
    served_at: float | None
    capture: SavedCapture | None = None


class Board(ABC):
    """One task's view of a board: its pages, its progress, and what it has taught us."""

    is_live = True
    is_on_disk = False

    def __init__(
        self, settings: ForumSettings, selection: Selection, ctx: Context, readers: ReaderCache
    ) -> None:
        self.settings = settings
        self.given_selection = selection
        self.http = ctx.http
        self.state = ctx.state
        self.knowledge = ctx.knowledge
        self.is_update = ctx.is_update
        self._readers = readers
        self._reader: BoardReader | None = None
        self._has_learnt = False

    @abstractmethod
    def fetch(self, url: str) -> FetchedPage:
        """Return an entry page, listing or thread page. Raise `Missed` for anything else."""

    @abstractmethod
    def can_get(self, url: str) -> bool:
        """Return whether robots.txt allows this address, or an archive holds it."""

    @abstractmethod
    def is_banned(self, url: str) -> bool:
        """Return whether robots.txt keeps us from this address."""

    @abstractmethod
    def host_for(self, url: str) -> str:
        """Return the host that is really contacted for this address."""

    @abstractmethod
    def sample_response(self, url: str) -> tuple[Response, datetime | None]:
        """Return a response unread, with when it was served if that is known."""

    def sample_addresses(self) -> list[str]:
        return [self.settings.url]

    def sample_page(self, url: str) -> SamplePage | None:
        try:
            response, now = self.sample_response(url)
            text = response.expect_ok().text(self.settings.encoding)
            return SamplePage(text, response.url, now, asked=url)
        except (Missed, Unavailable, TooLarge):  # The harvest reports it, if it needs the page.
            return None

    def task(self, args: PageTask, phase: Phase | None = None) -> Task:
        return args.task(self.host_for(args.url), phase)

    @property
    def reader(self) -> BoardReader:
        """The board's layout and dates, for looking at. Change them only within `learning`."""
        if self._reader is None:
            self._reader = self._readers.load(self.knowledge)
        return self._reader

    @property
    def selection(self) -> Selection:
        """The selection, widened by as much as the board's time zone is in doubt."""
        return _widened(self.given_selection, self.reader.dates.margin_hours)

    @property
    def options(self) -> ListingOptions:
        engine = self.reader.engine
        return engine.options if engine else ListingOptions()

    @contextmanager
    def learning(self) -> Iterator[BoardReader]:
        """Lend the reader, and store its changes unless the block raises.

        Make no request in the block, because other tasks run while one waits.
        """
        self._reader = None
        try:
            yield self.reader
        except BaseException:
            self._reader = None
            self._readers.discard()
            raise
        self._has_learnt |= self._readers.save(self.knowledge)

    def parse(self, response: Response, now: datetime | None, kind: Kind | None = None) -> Page:
        """Read a page and learn from it. Raise `Missed` if it is not of the expected kind."""
        # A 403 is read first, because it may be the board's own login wall.
        if response.status not in (200, 403):
            response.expect_ok()
        text = response.text(self.settings.encoding)
        if response.status == 200 and self._needs_profile(text, response.url):
            self._learn_profile(text, response.url, now)
        with self.learning() as reader:
            page = self._read_already(response) or reader.read(text, response.url, now, guess=False)
            if page.problem != Reason.LOGIN:
                response.expect_ok()
            if page.kind not in ((kind,) if kind else _BOARD_PAGES):
                reason = page.problem or Reason.NOT_UNDERSTOOD
                advice = None if page.problem else self.doubt()
                raise Missed(reason, response.url, advice or _ADVICE.get(page.problem, ""))
            first = self._readers.first_threads
            if page.posts and not reader.verdict and len(first) < _PAGES_TO_VERIFY_ON:
                first.append(page)
                if len(first) == _PAGES_TO_VERIFY_ON:
                    reader.verify_on(first)
        page.is_misdecoded = has_garbled_posts(page, text, response.body, self.settings.encoding)
        return page

    def _read_already(self, response: Response) -> Page | None:
        """Return the page, if another process has read it as this board's reader would."""
        return None

    def _needs_profile(self, text: str, url: str) -> bool:
        """Files cost nothing to sample, so there a built-in profile is always verified first."""
        verdict = self.reader.verdict
        if (verdict and verdict.passed) or self.state.get(_SAMPLED):
            return False
        is_refuted = verdict is not None and bool(verdict.faults)
        return self.is_on_disk or is_refuted or self.reader.is_defeated_by(text, url)

    def _learn_profile(self, text: str, url: str, now: datetime | None) -> None:
        from indexwalk import learning  # Most live boards never need it.

        # Files are sampled without a pause, in which other boards could fill the memory.
        room = nullcontext() if self.is_on_disk else self.http.room_for_a_sample()
        with room, suppress(TooLarge):
            first = SamplePage(text, url, now)
            with self.http.keeping_responses():
                learnt = learning.learn(self, deepcopy(self.reader), first)
            self.state.set(_SAMPLED, True)
            with self.learning() as reader:
                if not (
                    reader.verdict and reader.verdict.passed
                ):  # Another task may have been first.
                    reader.adopt(learnt)

    def doubt(self) -> str | None:
        return self.reader.doubt()

    def reset_walk_habits(self) -> None:
        """Forget what describes an earlier walk rather than the board's layout."""
        self.state.set(_SAMPLED, None)
        with self.learning() as reader:
            reader.barren = 0

    def notes(self) -> Iterator[Note | Check | Gap]:
        """Say what the reader assumes, if that is new or a refresh has cleared the notes."""
        if not self.state.get(_NOTES_GIVEN):
            self.state.set(_NOTES_GIVEN, True)
        elif not self._has_learnt:
            return
        verdict, doubt = self.reader.verdict, self.doubt()
        if self.reader.learnt:
            yield Note("engine", _GENERIC_NOTE)
        if verdict and (doubt or not self.reader.is_built_in):
            # Counts that agree would belie a failure that has another cause.
            is_telling = not doubt or verdict.agreed < verdict.compared
            expected, found = (verdict.compared, verdict.agreed) if is_telling else (None, None)
            yield Check("layout", not doubt, expected, found, verdict.describe())
        if doubt and not self.state.get(_DOUBT_TOLD):
            self.state.set(_DOUBT_TOLD, True)
            yield Gap(Reason.CHECK_FAILED, self.settings.url, doubt, retry=False)
        dates = self.reader.dates
        if note := zone_note(dates):
            yield Note("zone", note + _GUESSED_ZONE if dates.is_guessed else note)


class LiveBoard(Board):
    def fetch(self, url: str) -> FetchedPage:
        return self.whole(url, self.read(self.request(url)))

    def whole(self, url: str, fetched: FetchedPage) -> FetchedPage:
        """Ask once more for a page that came cut off."""
        return self.read(self.request(url)) if fetched.page.unread else fetched

    def request(self, url: str) -> Response:
        return self.http.get(url)

    def read(self, response: Response) -> FetchedPage:
        now = response.written_at
        return FetchedPage(self.parse(response, now), response, now.timestamp())

    def sample_response(self, url: str) -> tuple[Response, datetime]:
        response = self.request(url)
        return response, response.written_at

    def fetch_text(self, url: str) -> tuple[str, datetime]:
        """Return a response's text unparsed, and when it was served."""
        response = self.request(url).expect_ok()
        return response.text(self.settings.encoding), response.written_at

    def can_get(self, url: str) -> bool:
        return self.http.allows(url)

    def is_banned(self, url: str) -> bool:
        return not self.can_get(url)

    def host_for(self, url: str) -> str:
        return host_of(url)
