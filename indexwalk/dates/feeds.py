"""Works out a board's time zone from its feed, which has in UTC some dates that its pages show."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from email.utils import parsedate_to_datetime
from itertools import islice

from indexwalk.dates.stamp import SECONDS, Stamp
from indexwalk.dates.zones import zone_named, zone_of_clock
from indexwalk.page import Page
from slicecore.window import as_utc

_WRITTEN = re.compile(r"<(pubDate|updated|published|dc:date)>\s*([^<]{10,40}?)\s*<")
_MOST_DATES = 50
_LEAST_MATCHES = 2  # One date can be a whole number of hours from another by chance.


def zoneless_dates(page: Page) -> list[Stamp]:
    """Those that a feed could be compared with, if there are enough of them."""
    stamps = (*page.own_dates(), *page.other_dates)
    exact = (stamp for stamp in stamps if stamp.precision in ("second", "minute"))
    distinct = {stamp.at: stamp for stamp in exact if stamp.at and not stamp.at.tzinfo}
    return list(distinct.values())[:_MOST_DATES] if len(distinct) >= _LEAST_MATCHES else []


def zone_by_feed(shown: list[Stamp], feed: str) -> str | None:
    """The one offset at which most dates shown are dates of the feed."""
    moments = set(_moments(feed))
    votes = Counter(zone for stamp in shown for zone in set(_zones_that_fit(stamp, moments)))
    (zone, most), (_, second), *_ = [*votes.most_common(2), (None, 0), (None, 0)]
    return zone if most >= _LEAST_MATCHES and most > second else None


def _zones_that_fit(stamp: Stamp, moments: set[datetime]) -> Iterator[str]:
    assert stamp.at
    for moment in moments:
        if zone := zone_of_clock(stamp.at.date(), stamp.at.time(), moment):
            ahead = moment - stamp.at.replace(tzinfo=zone_named(zone))
            if 0 <= ahead.total_seconds() < SECONDS[stamp.precision]:
                yield zone


def _moments(feed: str) -> Iterator[datetime]:
    """Feeds are often not well-formed, so they are not parsed as XML."""
    for found in islice(_WRITTEN.finditer(feed), _MOST_DATES * 4):
        tag, written = found.groups()
        with suppress(ValueError, OverflowError):
            parse = parsedate_to_datetime if tag == "pubDate" else datetime.fromisoformat
            if (moment := parse(written)).tzinfo:
                yield as_utc(moment)
