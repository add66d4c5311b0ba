"""Pony Mail, as at lists.apache.org: its monthly mboxes."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from fnmatch import fnmatchcase
from typing import Any
from urllib.parse import unquote, urlencode, urljoin, urlsplit

from harvesters.kit.api import ApiClient
from harvesters.kit.coverage import start_of_next_month
from harvesters.lists.adapter import ListAdapter
from harvesters.lists.server import ListServer, MailingList, Volume, not_understood
from harvesters.mail.dates import LAST_RESET_YEAR
from slicecore.window import Window

_LIST = re.compile(r"([\w.+*-]+)@([\w.-]+)")


class PonyMail(ListServer):
    OBEYS_ROBOTS = False  # Its mboxes are part of its documented API.

    def lists(self, url: str) -> list[MailingList]:
        """A list is at `list.html?dev@example.org`, and a whole domain at `?*@example.org`."""
        parts = urlsplit(url)
        if parts.path.rpartition("/")[0].endswith("/thread") or "thread.html" in parts.path:
            raise not_understood(url, "name a list, as in list.html?dev@example.org")
        named = _LIST.match(unquote(parts.query))
        offered = self._call(url, "preferences.lua").get("lists") or {}
        addresses = [f"{name}@{domain}" for domain, names in offered.items() for name in names]
        return [
            MailingList(address.lower(), urljoin(url, f"list.html?{address}"))
            for address in addresses
            if not named or fnmatchcase(address.lower(), named[0].lower())
        ]

    def volumes(self, mailing_list: MailingList) -> Iterator[Volume]:
        name, _, domain = urlsplit(mailing_list.url).query.partition("@")
        names = {"list": name, "domain": domain}
        stats = self._call(mailing_list.url, "stats.lua", **names, quick="true")
        if "firstYear" not in stats:
            raise not_understood(mailing_list.url, "its statistics do not say when the list began")
        counts = stats.get("active_months")  # Older versions give only the first and last month.
        for month in _months_spanned(stats) if counts is None else counts:
            # Any other spelling of the date silently means the last 30 days.
            url = urljoin(mailing_list.url, "api/mbox.lua?" + urlencode(names | {"d": month}))
            start = datetime.strptime(month, "%Y-%m").replace(tzinfo=UTC)
            period = Window(start, start_of_next_month(start))
            if counts and (start.year <= LAST_RESET_YEAR or start > datetime.now(UTC)):
                period = Window()  # Wrong clocks put this mail here, so it may be of any date.
            yield Volume(mailing_list, url, period, counts and counts[month])

    def _call(self, page_url: str, endpoint: str, **params: str) -> Any:
        return ApiClient(self.http, urljoin(page_url, "api")).call(endpoint, **params).data


def _months_spanned(stats: dict[str, int]) -> Iterator[str]:
    month = datetime(stats["firstYear"], stats.get("firstMonth", 1), 1, tzinfo=UTC)
    last = datetime(stats["lastYear"], stats.get("lastMonth", 12), 1, tzinfo=UTC)
    while month <= last:
        yield f"{month:%Y-%m}"
        month = start_of_next_month(month)


class PonyMailAdapter(ListAdapter):
    Server = PonyMail
