"""Learns an SMF board's time zone from its feeds, or else from members' profiles.

Its pages name no zone. Their clock gives only today's offset, and 2.0 hides it from guests.
Two forms of a feed give the same dates in UTC and as the board shows them.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

from harvesters.forum.board import LiveBoard
from indexwalk.dates.reader import FEED_OF_BOTH_SEASONS
from indexwalk.dates.shapes import find_date
from indexwalk.dates.times import find_time
from indexwalk.dates.zones import (
    Offsets,
    covers_both_seasons,
    may_have_changed,
    zone_of_clock,
    zone_of_offsets,
)
from indexwalk.page import Kind, Page
from slicecore.errors import Missed, Unavailable
from slicecore.urls import with_params

_MOST_ITEMS = 255
_MOST_TRIES = 3
_MEMBER = re.compile(r"profile[;/?]+u=(\d+)")
_PROFILE_VALUE = re.compile(r"<dd>([^<]{,99})</dd>")
_LINK = re.compile(r"<link[^<>]*>([^<>]+)")


def learn_zone(board: LiveBoard, page: Page) -> bool:
    """Return whether the zone, or how sure it is, has changed since this page was read."""
    dates = board.reader.dates
    if page.engine != "smf" or not _is_in_doubt(board):
        return False
    offsets, source = _from_feeds(board, page), "feed"
    if not offsets and not dates.zone:
        offsets, source = _from_profiles(board, page), "profile pages"
    is_sure = covers_both_seasons(offsets) or len(set(offsets.values())) > 1
    zone = offsets and zone_of_offsets(offsets, dates.language or "en")
    if not zone or (dates.zone and not is_sure):
        return False
    before = dates.zone, dates.zone_error_hours
    if is_sure and source == "feed":
        source = FEED_OF_BOTH_SEASONS
    is_offset = zone[0] in "+-"
    with board.learning() as reader:
        reader.dates.zone = zone
        reader.dates.zone_from = source if is_sure or is_offset else f"{source} and language"
    return before != (zone, reader.dates.zone_error_hours)


def _is_in_doubt(board: LiveBoard) -> bool:
    dates = board.reader.dates
    if dates.zone and dates.zone_from == "clock":
        return may_have_changed(dates.zone, datetime.now(UTC))
    return dates.zone is None or dates.is_guessed


def _from_feeds(board: LiveBoard, page: Page) -> Offsets:
    offsets: Offsets = {}
    with suppress(Missed, Unavailable):  # Feeds can be off or banned, which loses no post.
        for url in _forums_reaching_furthest(page)[:_MOST_TRIES]:
            offsets |= _offsets(board, url)
            if covers_both_seasons(offsets):
                break
    return offsets


def _from_profiles(board: LiveBoard, page: Page) -> Offsets:
    """A profile's local time is the board's unless its member has shifted it, so two must agree."""
    seen: set[str] = set()
    with suppress(Missed, Unavailable):
        members = dict.fromkeys(_MEMBER.findall(board.fetch_text(page.url)[0]))
        script = page.url.partition("?")[0].partition("index.php")[0] + "index.php"
        for member in list(members)[:_MOST_TRIES]:
            text, now = board.fetch_text(f"{script}?action=profile;u={member}")
            shown = set(_clock_offsets(text, now, board.reader.dates.language or "en"))
            if agreed := shown & seen:
                return {now: min(agreed)}
            seen |= shown
    return {}


def _clock_offsets(profile: str, now: datetime, language: str) -> Iterator[str]:
    for value in _PROFILE_VALUE.findall(profile):
        if (shape := find_date(value, language)) and shape.days and shape.clock:
            offsets = (zone_of_clock(day, shape.clock, now) for day in shape.days.values())
            yield from filter(None, offsets)


def _forums_reaching_furthest(page: Page) -> list[str]:
    """Return forums' addresses, first those whose feed is likely to cover both seasons.

    A feed has only a forum's latest threads, so a busy forum's covers a single season.
    """
    forums = [forum for forum in page.forums if forum.threads != 0]
    forums.sort(key=lambda forum: abs((forum.threads or 0) - _MOST_ITEMS / 2))
    own = [page.url] if page.kind == Kind.INDEX else []
    return [*(forum.url for forum in forums), *own, *(above.url for above in page.trail[-1:])]


def _offsets(board: LiveBoard, forum_url: str) -> Offsets:
    exact = _dates(board, forum_url, "rss2", "item", "pubDate")
    shown = _dates(board, forum_url, "smf", "article", "time") if exact else {}
    offsets = {}
    for link in exact.keys() & shown.keys():
        moment, clock = _moment(exact[link]), find_time(shown[link])
        if moment and clock and (offset := zone_of_clock(None, clock, moment)):
            offsets[moment] = offset
    return offsets


def _dates(board: LiveBoard, forum_url: str, form: str, item: str, date: str) -> dict[str, str]:
    """Return a feed's dates by link. Feeds are often ill-formed, so no XML parser is used."""
    params = {"action": ".xml", "sa": "news", "type": form, "limit": str(_MOST_ITEMS)}
    dates: dict[str, str] = {}
    feed, _ = board.fetch_text(with_params(forum_url, params, ";"))
    for text in feed.split(f"<{item}")[1:]:
        if written := re.search(rf"<{date}[^<>]*>([^<]{{,99}})", text):
            dates |= dict.fromkeys(_LINK.findall(text), written[1])
    return dates


def _moment(written: str) -> datetime | None:
    try:
        return parsedate_to_datetime(written).astimezone(UTC)
    except (ValueError, OverflowError):
        return None
