"""Dates as people type them in a flag or a config."""

import re
from datetime import date, datetime

from dateutil import parser
from dateutil.relativedelta import relativedelta

from slicecore.window import BEGINNING, END, as_utc

When = str | date | datetime
_YEAR_FIRST = re.compile(r"\d{4}(?!\d)|\d{8}")
_YEAR_AND_MONTH = re.compile(r"(\d{4})[-/.](\d\d?)|(\d\d?)[-/.](\d{4})")
_DEFAULTS = (datetime(2000, 1, 1, 0), datetime(2004, 3, 2, 1))
_ADVICE = "write it as YYYY-MM-DD, such as 2012-03-02"


def span_of(value: When) -> tuple[datetime, datetime]:
    """Return the start and end of the year, month or day named. A timestamp is both.

    Raise ValueError if the value is no date, or is ambiguous.
    """
    text = str(value).strip()
    if found := _YEAR_AND_MONTH.fullmatch(text):
        text = f"{found[1] or found[4]}-{int(found[2] or found[3]):02}"
    # A part that the text does not name comes out differently under the two defaults.
    one, other = (_parse(text, default) for default in _DEFAULTS)
    if one.year != other.year or not re.search(r"\d{4}", text):
        raise ValueError(f"{text!r} has no four-digit year: {_ADVICE}")
    if not _YEAR_FIRST.match(text) and one != _parse(text, _DEFAULTS[0], dayfirst=True):
        raise ValueError(f"{text!r} is ambiguous, day or month could come first: {_ADVICE}")
    if not BEGINNING.year <= one.year < END.year:
        raise ValueError(f"{text!r} is not a plausible date: {_ADVICE}")
    start = as_utc(one)
    if one.month != other.month:
        return start, start + relativedelta(years=1)
    if one.day != other.day:
        return start, start + relativedelta(months=1)
    return start, start + relativedelta(days=int(one.hour != other.hour))


def _parse(text: str, default: datetime, dayfirst: bool = False) -> datetime:
    if re.fullmatch(r"\d{4}[-/.](1[3-9]|[2-9]\d)[-/.].*", text):
        raise ValueError(f"{text!r} has no such month: {_ADVICE}")
    try:
        return parser.parse(text, default=default, dayfirst=dayfirst, tzinfos=_offset_only)
    except (parser.ParserError, OverflowError):
        raise ValueError(f"{text!r} is not a date: {_ADVICE}") from None


def _offset_only(name: str | None, offset: int | None) -> int | None:
    if name and offset is None:
        raise parser.ParserError(name)  # "CST" and its like name several zones.
    return offset
