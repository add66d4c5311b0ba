"""What each kind of list archive must supply: its lists, and their messages as mbox volumes."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from io import BytesIO
from itertools import pairwise
from typing import IO, Any

from harvesters.kit.coverage import start_of_next_month
from harvesters.mail.records import news_url
from slicecore.adapter import Context
from slicecore.errors import Missed
from slicecore.http.messages import Request, Response
from slicecore.markup import parse_html
from slicecore.records import Reason
from slicecore.urls import absolute
from slicecore.window import ZONE_MARGIN, Selection, Window

ALL_MAIL = Window(datetime(1971, 1, 1, tzinfo=UTC), datetime(2099, 1, 1, tzinfo=UTC))
# How long after its date a message may still be added to an archive.
ARCHIVING_LAG = timedelta(days=2)
_REPLIES_PER_VOLUME = 100  # A volume may have this many times `max_reply_mb`.
_FIRST_BUSY_YEAR = 1995
_LONGEST_BY_MONTHS = timedelta(days=2 * 366)
_DAYS_BACK = (31, 365, 4 * 365)


@dataclass(frozen=True)
class MailingList:
    """`name`, in lower case, is its id as a forum."""

    name: str
    url: str


@dataclass(frozen=True)
class Volume:
    """One mbox of a list. `promised` is its number of messages, if the list's index gives that.

    With `has_whole_threads`, it also holds the rest of every thread that has a post in `period`.
    """

    list: MailingList
    url: str
    period: Window
    promised: int | None = None
    encoding: str | None = None
    has_whole_threads: bool = False


class ListServer(ABC):
    """Makes one task's requests to one kind of archive."""

    REQUESTS_TO_COUNT = 0
    OBEYS_ROBOTS = True

    def __init__(self, selection: Selection, ctx: Context) -> None:
        self.selection = selection
        self.http = ctx.http
        self.since = ctx.since
        window = selection.window
        # Archives file a message by their own reading of its date, in their own zone.
        self.core = Window(window.start - ZONE_MARGIN, window.end + ZONE_MARGIN)

    @abstractmethod
    def lists(self, url: str) -> Iterable[MailingList]:
        """Return the list that an address belongs to, or all lists of a server's index page."""

    @abstractmethod
    def volumes(self, mailing_list: MailingList) -> Iterable[Volume]:
        """Return a list's volumes, in any order."""

    def download(self, volume: Volume, is_repair: bool) -> IO[bytes]:
        """Return a volume's mbox, plain or packed. `is_repair` says that a copy fell short."""
        return mbox_in(self.request_mbox(volume.url))

    def request_mbox(self, url: str, **options: Any) -> Response:
        """A large mbox stays on disk, so it may be far larger than a page."""
        most_bytes = self.http.settings.max_reply_bytes * _REPLIES_PER_VOLUME
        request = Request(url, file_bytes=most_bytes, **options)
        return self.http.send(request, robots=self.OBEYS_ROBOTS)

    def count(self, volume: Volume) -> int | None:
        """Return how many messages the server says that a volume has."""
        return volume.promised

    def message_url(self, mailing_list: MailingList, message_id: str) -> str:
        return news_url(message_id)

    def periods(self) -> Iterator[Window]:
        """Divide all time, for a server that searches by date: finely only in the window."""
        now = datetime.now(UTC)
        first = midnight(max(self.core.start, ALL_MAIL.start))
        last = midnight(min(self.core.end + timedelta(hours=23), ALL_MAIL.end))
        cuts = {ALL_MAIL.start, first, last, ALL_MAIL.end}
        cuts.update(first - timedelta(days) for days in _DAYS_BACK)
        years = range(max(first.year + 1, _FIRST_BUSY_YEAR), now.year + 1)
        cuts.update(datetime(year, 1, 1, tzinfo=UTC) for year in years)
        if min(last, now) - first <= _LONGEST_BY_MONTHS:
            month = start_of_next_month(first + 2 * ZONE_MARGIN)
            while month < min(last - 2 * ZONE_MARGIN, now):
                cuts.add(month)
                month = start_of_next_month(month)
        inside = sorted(cut for cut in cuts if cut >= ALL_MAIL.start)
        return (Window(start, end) for start, end in pairwise(inside))


def mbox_in(response: Response) -> IO[bytes]:
    return response.expect_ok().file or BytesIO(response.body)


def overlap(one: Window, other: Window) -> bool:
    return one.start < other.end and other.start < one.end


def midnight(moment: datetime) -> datetime:
    return moment.replace(hour=0, minute=0, second=0, microsecond=0)


def links_of(page: Response) -> list[str]:
    """Return the addresses that a page links to, in order and without repeats."""
    anchors = parse_html(page.text()).iter("a")
    links = (absolute(page.url, anchor.get("href")) for anchor in anchors)
    return list(dict.fromkeys(filter(None, links)))


def not_understood(url: str, detail: str) -> Missed:
    return Missed(Reason.NOT_UNDERSTOOD, url, detail)
