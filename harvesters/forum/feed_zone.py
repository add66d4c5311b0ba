"""Learns the time zone of a board that has no profile and names none, from its feeds."""

from contextlib import suppress

from harvesters.forum.board import LiveBoard
from indexwalk.dates.feeds import zone_by_feed, zoneless_dates
from indexwalk.page import Page
from slicecore.errors import Missed, Unavailable
from slicecore.urls import site_of

_MOST_FEEDS = 2


def learn_zone(board: LiveBoard, page: Page) -> bool:
    """Return whether the zone has changed since this page was read."""
    feeds = [url for url in page.feeds if site_of(url) == site_of(page.url)][:_MOST_FEEDS]
    if board.reader.dates.zone or not feeds:
        return False
    zone, shown = None, zoneless_dates(page)
    with suppress(Missed, Unavailable):  # Feeds can be off or banned, which loses no post.
        if not shown and page.forums:  # A learnt profile reads no dates on the entry page.
            shown = zoneless_dates(board.fetch(page.forums[0].url).page)
        for url in feeds if shown and not board.reader.dates.zone else ():
            if zone := zone_by_feed(shown, board.fetch_text(url)[0]):
                break
    # Some feeds print the board's own time and call it UTC, so that stays an assumption.
    if zone in (None, "+00:00"):
        return False
    with board.learning() as reader:
        reader.dates.zone, reader.dates.zone_from = zone, "feed"
    return True
