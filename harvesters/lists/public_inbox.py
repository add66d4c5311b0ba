"""public-inbox, as at lore.kernel.org: its search, which returns an mbox."""

import re
from collections.abc import Iterator
from datetime import timedelta
from html import unescape
from io import BytesIO
from typing import IO
from urllib.parse import quote, unquote, urljoin

from harvesters.lists.adapter import ListAdapter
from harvesters.lists.server import (
    ALL_MAIL,
    ARCHIVING_LAG,
    ListServer,
    MailingList,
    Volume,
    links_of,
    mbox_in,
    midnight,
    overlap,
)
from slicecore.errors import Missed
from slicecore.records import Reason
from slicecore.window import Window

_HELP = "_/text/help"
_LISTED = re.compile(r'\* [\d :-]+ - <a\nhref="([^"]+)"')
_NEXT_PAGE = re.compile(r'href="([^"]+)"\srel=next')
_BAD_QUERY, _NOT_FOUND = 400, 404


class PublicInbox(ListServer):
    def lists(self, url: str) -> Iterator[MailingList]:
        page = self.http.get(url).expect_ok()
        if help_url := next((link for link in links_of(page) if _HELP in link), None):
            yield _list_at(help_url.partition(_HELP)[0])
            return
        seen = {url}
        while True:
            for href in _LISTED.findall(page.text()):
                inbox = _list_at(urljoin(page.url, unescape(href)))
                if inbox.name != "all":  # It repeats the other inboxes.
                    yield inbox
            following = _NEXT_PAGE.search(page.text())
            if not following or (url := urljoin(page.url, unescape(following[1]))) in seen:
                return
            seen.add(url)
            page = self.http.get(url).expect_ok()

    def volumes(self, mailing_list: MailingList) -> list[Volume]:
        """An old index silently gives no whole threads, so the search form is read first."""
        for terms in (_sent_or_received_in, _sent_in):  # An old server cannot search by receipt.
            form = self.http.get(f"{mailing_list.url}?q={terms(ALL_MAIL)}&l=1")
            if form.status != _BAD_QUERY:
                break
        if form.status == _NOT_FOUND and b"No results found" in form.body:
            return []
        if b"not available" in form.body and b"method=post" not in form.body:
            why = "this inbox has no search index. Get its all.mbox.gz, and give that as `files`"
            raise Missed(Reason.REFUSED, mailing_list.url, why)
        has_threads = b'value="full threads"' in form.expect_ok().body
        periods = self._periods_of_threads() if has_threads else self.periods()
        return [_search(mailing_list, terms(each), each, has_threads) for each in periods]

    def download(self, volume: Volume, is_repair: bool) -> IO[bytes]:
        response = self.request_mbox(volume.url, method="POST", data={"z": "mbox.gz"})
        if response.status == _NOT_FOUND and response.body.startswith(b"No results found"):
            return BytesIO()
        return mbox_in(response)

    def message_url(self, mailing_list: MailingList, message_id: str) -> str:
        return f"{mailing_list.url}{quote(message_id.strip('<>'), safe='@')}/"

    def _periods_of_threads(self) -> list[Window]:
        """Return the window's periods. An update adds the time since, for its new replies."""
        periods = [period for period in self.periods() if overlap(period, self.core)]
        if self.since and periods:
            recent = max(midnight(self.since - ARCHIVING_LAG), periods[-1].end)
            if recent < ALL_MAIL.end:
                periods.append(Window(recent, ALL_MAIL.end))
        return periods


def _list_at(url: str) -> MailingList:
    url = url.rstrip("/")
    return MailingList(unquote(url.rpartition("/")[2]).lower(), f"{url}/")


def _sent_in(period: Window) -> str:
    """Both ends of a range are included."""
    return f"dt:{period.start:%Y%m%d%H%M%S}..{period.end - timedelta(seconds=1):%Y%m%d%H%M%S}"


def _sent_or_received_in(period: Window) -> str:
    """The time of receipt finds a message whose sender's clock was wrong."""
    first, last = int(period.start.timestamp()), int(period.end.timestamp()) - 1
    return f"{_sent_in(period)}+OR+rt:{first}..{last}"


def _search(
    mailing_list: MailingList, terms: str, period: Window, has_whole_threads: bool
) -> Volume:
    url = f"{mailing_list.url}?q={terms}&x=m" + "&t=1" * has_whole_threads
    return Volume(mailing_list, url, period, has_whole_threads=has_whole_threads)


class PublicInboxAdapter(ListAdapter):
    Server = PublicInbox
