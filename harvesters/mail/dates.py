"""Reads the dates in message headers, in the forms used from 1980 to today."""

import re
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from typing import NamedTuple
from zoneinfo import ZoneInfo

_STAMPS = ("injection-date", "nntp-posting-date", "x-google-arrivaltime", "received", "envelope")
_FIRST_YEAR = 1971  # A clock that was never set says 1970.
LAST_RESET_YEAR = 1980  # A PC that has lost its time starts again in 1980.
_HOURS_IN_DAY = 24  # Offsets pass 14 hours: some mailers wrote +1800 for -0600, a day ahead.
_LONGEST_DELIVERY = timedelta(days=1.5)
_LONGEST_IN_OUTBOX = timedelta(days=7)
_LONGEST_MODERATION = timedelta(days=90)
_HELD_BY_PIPERMAIL = timedelta(days=1), timedelta(days=365)
_CTIME = re.compile(r"\w{3} \w{3} +\d\d? \d\d:\d\d:\d\d \d{4}")
MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()
_MONTH = rf"(?P<month>{'|'.join(MONTHS)})[a-z]*\.?"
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


class HeaderDate(NamedTuple):
    """A date, and the header that it came from. Without `has_zone`, it was read as UTC."""

    moment: datetime
    text: str
    header: str
    precision: str
    has_zone: bool


def date_of(headers: Mapping[str, str], received: Sequence[str] = ()) -> HeaderDate | None:
    """Return the author's date, or a server's stamp if that date is wrong or lacks a zone.

    `received` holds the values of all Received headers.
    """
    own = read_date(headers.get("date", ""), "date")
    if own and (stamp := _contradicting_relay(own, received)):
        return stamp
    if own and own.moment.year <= LAST_RESET_YEAR and "posted" not in headers:
        stamp = date_of({**headers, "date": ""})
        if stamp and stamp.moment - own.moment > _LONGEST_MODERATION:
            return stamp
    if own and own.has_zone:
        return own
    if own and (sent := _sent_before_moderation(own, headers.get("envelope", ""))):
        return sent
    # In converted A News and early B News articles, Date is the time of receipt.
    own = read_date(headers.get("posted", ""), "posted") or own
    for name in _STAMPS:
        stamp = read_date(headers.get(name, "").rpartition(";")[2], name)
        if not stamp:
            continue
        if not own:
            return stamp
        if stamp.has_zone and abs(stamp.moment - own.moment) < _LONGEST_DELIVERY:
            return stamp
    return own


def _sent_before_moderation(own: HeaderDate, envelope: str) -> HeaderDate | None:
    """Old Pipermail wrote the time of archiving as Date, and the author's date in the envelope.

    An envelope that is years older is a mailer's constant.
    """
    sent = read_date(envelope, "envelope") if _CTIME.fullmatch(own.text) else None
    least, most = _HELD_BY_PIPERMAIL
    return sent if sent and least < own.moment - sent.moment < most else None


def _contradicting_relay(own: HeaderDate, received: Sequence[str]) -> HeaderDate | None:
    """Return the middle one of the relays' stamps, if they show that the author's clock is wrong.

    The first relay may share that clock, and the last may have fetched the mail years later.
    """
    read = (read_date(each.rpartition(";")[2], "received") for each in received)
    stamps = sorted(stamp for stamp in read if stamp and stamp.has_zone)
    if not stamps:
        return None
    middle = stamps[(len(stamps) - 1) // 2]
    is_ahead = own.moment - stamps[-1].moment > _LONGEST_DELIVERY
    is_behind = (
        stamps[0].moment - own.moment > _LONGEST_IN_OUTBOX
        or middle.moment - own.moment > _LONGEST_MODERATION
    )
    return middle if is_ahead or is_behind else None


def read_date(text: str, header: str = "date") -> HeaderDate | None:
    """Parse one header's value. Return None for an unreadable, impossible or future date."""
    parts = _date_parts(text)
    if not parts:
        return None
    try:
        zone = _zone(parts.get("inner_zone") or parts["zone"], header)
        moment = _clock_time(parts).replace(tzinfo=zone or UTC).astimezone(UTC)
    except (ValueError, OverflowError):
        return None
    if moment.year < _FIRST_YEAR or moment > datetime.now(UTC) + timedelta(days=1):
        return None
    precision = next((unit for unit in ("second", "minute") if parts[unit]), "day")
    return HeaderDate(moment, text.strip(), header, precision, zone is not None)


def _date_parts(text: str) -> dict[str, str]:
    plain = " ".join(text[:200].lower().split())
    for shape in _SHAPES:
        if found := shape.match(plain):
            return found.groupdict()
    return {}


def _clock_time(parts: dict[str, str]) -> datetime:
    month = parts["month"]
    month_number = int(month) if month.isdigit() else MONTHS.index(month) + 1
    hour, minute, second = (int(parts[unit] or 0) for unit in ("hour", "minute", "second"))
    if parts["half"]:
        hour = hour % 12 + 12 * (parts["half"] == "p")
    if second == 60:  # A leap second.
        second = 59
    year = _full_year(int(parts["year"]))
    return datetime(year, month_number, int(parts["day"]), hour, minute, second)


def _full_year(year: int) -> int:
    if 19100 <= year < 19200:  # Some software wrote "19", and then the years since 1900.
        return year - 19000 + 1900
    if year < 50:
        return year + 2000
    return year + 1900 if year < 1000 else year


def _zone(text: str, header: str) -> tzinfo | None:
    if header == "x-google-arrivaltime" and "pst" in text:  # Google wrote PST in summer too.
        return ZoneInfo("America/Los_Angeles")
    if offset := _OFFSET.search(text.partition("(")[0]):
        hours = int(offset[2]) + int(offset[3] or 0) / 60
        if hours >= _HOURS_IN_DAY:
            return None
        return timezone(timedelta(hours=-hours if offset[1] == "-" else hours))
    name, *rest = re.findall("[a-z]+", text) or [""]
    if name not in _ZONES:
        return None
    return timezone(timedelta(hours=_ZONES[name] + ("dst" in rest)))
