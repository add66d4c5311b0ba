"""The dates in message headers, from A News to today."""

import re
import time
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from typing import NamedTuple
from zoneinfo import ZoneInfo

_STAMPS = ("injection-date", "nntp-posting-date", "x-google-arrivaltime", "received", "envelope")
_FIRST_YEAR = 1971  # A clock that was never set says 1970.
_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})[a-z]*\.?"
_CLOCK = (
    r"(?P<hour>\d\d?):(?P<minute>\d\d?)(?::(?P<second>\d\d?)(?:\.\d+)?)?(?: ?(?P<half>[ap])m\b)?"
)
_INNER_ZONE = r"(?P<inner_zone>(?: \D+| [+-]\d{4})?)"
_SHAPES = [
    re.compile(rf"(?:[^\W\d]+\.?,? ?)??{shape}(?P<zone>.*)")
    for shape in (
        rf"(?P<day>\d\d?)[ -]{_MONTH}[ ,-]+(?P<year>\d{{2,5}})(?![\d:]),?(?: (?:at )?{_CLOCK})?",
        rf"{_MONTH} (?P<day>\d\d?) {_CLOCK}{_INNER_ZONE} (?P<year>\d{{2,4}})",
        rf"{_MONTH} (?P<day>\d\d?),? (?P<year>\d{{4}}),?(?: (?:at )?{_CLOCK})?",
        rf"(?P<year>\d{{4}})[/-](?P<month>\d\d?)[/-](?P<day>\d\d?)(?:[ t]{_CLOCK})?",
    )
]
_OFFSET = re.compile(r"([+-]) ?(\d\d?):?(\d\d)?(?!\d)")
# Names with two common meanings, such as IST, are left out: a server's stamp is surer.
_ZONE_NAMES = {
    -10: "hst",
    -9: "akst",
    -8: "pst akdt",
    -7: "mst pdt",
    -6: "cst mdt",
    -5: "est cdt",
    -4: "edt ast",
    -3.5: "nst",
    -3: "adt",
    -2.5: "ndt",
    0: "gmt ut utc z wet",
    1: "bst cet met mez west",
    2: "cest mest mesz eet sast",
    3: "eest msk",
    4: "msd",
    8: "hkt sgt awst",
    9: "jst kst",
    9.5: "acst",
    10: "aest",
    11: "aedt",
    12: "nzst",
    13: "nzdt",
}
_ZONES = {name: hours for hours, names in _ZONE_NAMES.items() for name in names.split()}


class Dated(NamedTuple):
    """Without `has_zone`, the time was read as UTC."""

    moment: datetime
    text: str
    header: str
    precision: str
    has_zone: bool


def date_of(headers: Mapping[str, str]) -> Dated | None:
    """The author's date. A server's stamp stands in for one that is absurd or lacks a zone."""
    own = read_date(headers.get("date", ""), "date")
    if own and own.has_zone:
        return own
    # In converted A News and early B News articles, Date is the time of receipt.
    own = read_date(headers.get("posted", ""), "posted") or own
    stamps = (read_date(headers.get(name, "").rpartition(";")[2], name) for name in _STAMPS)
    for stamp in filter(None, stamps):
        if not own or (stamp.has_zone and abs(stamp.moment - own.moment) < timedelta(days=1.5)):
            return stamp
    return own


def read_date(text: str, header: str = "date") -> Dated | None:
    plain = " ".join(text[:200].lower().split())
    found = next(filter(None, (shape.match(plain) for shape in _SHAPES)), None)
    if not found:
        return None
    parts = found.groupdict()
    try:
        zone = _zone(parts.get("inner_zone") or parts["zone"], header)
        moment = _clock_time(parts).replace(tzinfo=zone or UTC).astimezone(UTC)
    except (ValueError, OverflowError):
        return None
    if moment.year < _FIRST_YEAR or moment.timestamp() > time.time() + 86400:
        return None
    precision = "second" if parts["second"] else "minute" if parts["hour"] else "day"
    return Dated(moment, text.strip(), header, precision, zone is not None)


def _clock_time(parts: dict[str, str]) -> datetime:
    year, month = int(parts["year"]), parts["month"]
    if 19100 <= year < 19200:  # "19" put before the years since 1900.
        year -= 19000
    if year < 1000:
        year += 2000 if year < 50 else 1900
    hour, minute, second = (int(parts[unit] or 0) for unit in ("hour", "minute", "second"))
    if parts["half"]:
        hour = hour % 12 + 12 * (parts["half"] == "p")
    number = int(month) if month.isdigit() else _MONTHS.index(month) + 1
    return datetime(year, number, int(parts["day"]), hour, minute, 59 if second == 60 else second)


def _zone(text: str, header: str) -> tzinfo | None:
    if header == "x-google-arrivaltime" and "pst" in text:  # It says so in summer too.
        return ZoneInfo("America/Los_Angeles")
    if offset := _OFFSET.search(text.partition("(")[0]):
        hours = int(offset[2]) + int(offset[3] or 0) / 60
        return (
            timezone(timedelta(hours=-hours if offset[1] == "-" else hours))
            if hours <= 14
            else None
        )
    name, *rest = re.findall("[a-z]+", text) or [""]
    return timezone(timedelta(hours=_ZONES[name] + ("dst" in rest))) if name in _ZONES else None
