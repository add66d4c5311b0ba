"""Find a board's time zone from its footer, its clock or its feeds."""

import re
from collections.abc import Iterable
from datetime import date, datetime, time, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError, available_timezones

_NAME = re.compile(r"[A-Z][a-z]+(?:/[A-Z][\w +-]+)+")
_REGIONS = "Europe America Australia Asia Africa Pacific Atlantic Indian".split()
_OFFSET = re.compile(
    r"\b(?:GMT|UTC|WEZ|TMG|CET|MEZ)(?: ?(?P<sign>[-+−]) ?(?P<hours>\d\d?)"
    r"(?::(?P<minutes>\d\d)|[.,](?P<fraction>\d\d?))?|\b)(?P<summer>[^\[\]]{0,12}\[[^\]]+\])?"
)
_STEP = 900  # Every zone is a whole number of quarter hours from UTC.
_DRIFT = 300
_WESTMOST = 37800  # A time of day alone is taken to be at most 10.5 hours behind UTC.
_UNEVEN_HOURS = (-9.5, -4.5, -3.5, -2.5, 3.5, 4.5, 5.5, 5.75, 6.5, 8.75, 9.5, 10.5, 12.75, 13.75)
# The zone that an offset mostly stands for, on boards in these languages. The first fit wins.
_HOME_ZONES = {
    "Europe/Berlin": "de nl fr it es ca pl cs sk hu sl hr sr sv da nb no en",
    "Europe/Helsinki": "fi",
    "Europe/Athens": "el",
    "Europe/Bucharest": "ro",
    "Europe/Sofia": "bg",
    "Europe/Kyiv": "uk",
    "Europe/Moscow": "ru",
    "Europe/Istanbul": "tr",
    "America/Sao_Paulo": "pt",
    "America/Mexico_City": "es",
    "America/Bogota": "es",
    "Europe/London": "en",
    "America/New_York": "*",
    "America/Chicago": "*",
    "America/Denver": "*",
    "America/Los_Angeles": "*",
    "America/Anchorage": "*",
    "Australia/Sydney": "*",
    "Australia/Adelaide": "*",
    "Pacific/Auckland": "*",
}
_SEASONS = ({12, 1, 2}, {5, 6, 7, 8, 9})  # Months in which no clocks change.

Offsets = dict[datetime, str]


def zone_named(name: str) -> tzinfo:
    """Return the zone for a name such as Europe/Berlin, or an offset such as +10:00."""
    if name[0] in "+-":
        return datetime.fromisoformat(f"2000-01-01T00:00{name}").tzinfo or timezone(timedelta())
    return ZoneInfo(name)


def zone_in_footer(text: str) -> str | None:
    """Return the zone in words such as "All times are UTC + 1". ` | ` separates alternatives."""
    return next(filter(None, map(_zone_in, text.split(" | "))), None)


def _known_name(name: str) -> str | None:
    """Return a zone's standard name. Language packs translate the region, as in Europa/Berlin."""
    own_region, _, place = name.replace(" ", "_").partition("/")
    for region in (own_region, *_REGIONS):
        try:
            return ZoneInfo(f"{region}/{place}").key
        except (ZoneInfoNotFoundError, ValueError, OSError):
            continue
    return None


def _zone_in(text: str) -> str | None:
    if text.isdecimal() and len(text) < 12:  # The Unix time of the board's last midnight.
        return _offset_name((_WESTMOST - int(text)) % 86400 - _WESTMOST)
    if _NAME.fullmatch(text):
        return _known_name(text)
    if not (found := _OFFSET.search(text)):
        return None
    hours = (
        float(f"{found['hours'] or 0}.{found['fraction'] or 0}") + int(found["minutes"] or 0) / 60
    )
    hours = hours if found["sign"] == "+" else -hours
    hours += bool(found["summer"]) + found[0].startswith(("CET", "MEZ"))
    return _offset_name(hours * 3600)


def zone_of_clock(day: date | None, clock: time, now: datetime) -> str | None:
    """Return the offset between a page's displayed time and its response's `Date` header."""
    shown = datetime.combine(day or now.date(), clock)
    ahead = (shown - now.replace(tzinfo=None)).total_seconds()
    if day is None:  # Zones from -10:30 to +13:30 can be told apart without the day.
        ahead = (ahead + _WESTMOST) % 86400 - _WESTMOST
    offset = round(ahead / _STEP) * _STEP
    # A cache serves an old clock under a new header, which mostly gives a zone that nobody has.
    exists = offset % 3600 == 0 or offset / 3600 in _UNEVEN_HOURS
    return _offset_name(offset) if exists and abs(ahead - offset) <= _DRIFT else None


def names_a_place(footer: str) -> bool:
    """Return whether the footer names a place and not an offset, even one that is not known."""
    return any("/" in text and not _OFFSET.search(text) for text in footer.split(" | "))


def zone_of_language(language: str, offset: str, now: datetime) -> str | None:
    """Return the usual zone of a language that has this offset now. UTC gives None."""
    homes = (zone for zone, codes in _HOME_ZONES.items() if {language, "*"} & {*codes.split()})
    return None if offset == "+00:00" else _first_fitting(homes, {now: offset})


def may_have_changed(offset: str, now: datetime) -> bool:
    """Return whether any of the usual zones has this offset now, whatever the language.

    Britain, Ireland and Portugal are at UTC in winter, so UTC is always in doubt.
    """
    return offset == "+00:00" or _first_fitting(_HOME_ZONES, {now: offset}) is not None


def covers_both_seasons(offsets: Offsets) -> bool:
    return all(any(moment.month in season for moment in offsets) for season in _SEASONS)


def zone_of_offsets(offsets: Offsets, language: str) -> str | None:
    """Return the zone that had these offsets at these moments."""
    moment, offset = max(offsets.items())
    if set(offsets.values()) != {offset}:
        return _first_fitting([*_HOME_ZONES, *sorted(available_timezones())], offsets)
    home = None if covers_both_seasons(offsets) else zone_of_language(language, offset, moment)
    return _first_fitting([home] if home else [], offsets) or offset


def _first_fitting(zones: Iterable[str], offsets: Offsets) -> str | None:
    fitting = (z for z in zones if all(_offset_at(z, at) == shown for at, shown in offsets.items()))
    return next(fitting, None)


def _offset_at(zone: str, moment: datetime) -> str | None:
    return _offset_name(
        (moment.astimezone(ZoneInfo(zone)).utcoffset() or timedelta()).total_seconds()
    )


def _offset_name(seconds: float) -> str | None:
    hours, minutes = divmod(round(abs(seconds) / 60), 60)
    return f"{'-' if seconds < 0 else '+'}{hours:02}:{minutes:02}" if hours <= 14 else None
