"""Turn a year, month and day as a board writes them into a Gregorian day."""

from datetime import date, timedelta

# Lunar Hijri years look alike. Those below 1415 were over by 1994, before any board showed them.
_SOLAR_HIJRI_YEARS = range(1370, 1415)
_BUDDHIST_YEARS = range(2518, 2600)
_BUDDHIST_LEAD = 543
_EVE_OF_SOLAR_HIJRI = date(622, 3, 20)
# Perl counts years from 1900, so scripts showed 2000 as "100", or as "19100".
_PERL_YEARS = (range(100, 140), range(19100, 19140))
# The year before each era's first.
ERAS = {"民國": 1911, "民国": 1911, "平成": 1988, "令和": 2018}


class UnknownCalendar(Exception):
    """A short year fits two calendars that the board's readers use."""


def day_of(year: int, month: int, day: int, language: str, *, is_named: bool) -> date | None:
    """Return the day, or None if there is none. A month that `is_named` is a Gregorian one."""
    if year < 100:
        year = _in_full(year, "en" if is_named and language == "fa" else language)
    if year in _SOLAR_HIJRI_YEARS and not is_named:
        return solar_hijri_day(year, month, day)
    if year in _BUDDHIST_YEARS:
        year -= _BUDDHIST_LEAD
    elif any(year in years for years in _PERL_YEARS):
        year = 1900 + year % 1000
    try:
        return date(year, month, day)
    except ValueError:
        return None


def _in_full(year: int, language: str) -> int:
    if language == "fa" and year >= 70:
        return 1300 + year
    if language == "th" and year >= 38:
        return 2500 + year
    could_be_solar_hijri = language == "fa" and 1400 + year in _SOLAR_HIJRI_YEARS
    could_be_taiwanese = language == "zh" and year >= 70
    if could_be_solar_hijri or could_be_taiwanese:
        raise UnknownCalendar
    return year + (1900 if year >= 70 else 2000)


def solar_hijri_day(year: int, month: int, day: int) -> date | None:
    """Return the day, if there is one. Six months have 31 days, and the others up to 30."""
    if year < 100:
        year += 1300 if year >= 70 else 1400
    if not (1 <= month <= 12 and 1 <= day <= (31 if month <= 6 else 30) and year < 1500):
        return None
    found = _eve_of(year) + timedelta(days=30 * (month - 1) + min(month - 1, 6) + day)
    return found if found <= _eve_of(year + 1) else None


def _eve_of(year: int) -> date:
    """Return the day before a Solar Hijri year. Eight years in 33 are leap years."""
    return _EVE_OF_SOLAR_HIJRI + timedelta(days=365 * (year - 1) + (8 * year + 21) // 33)
