"""Find a date in a short text by its exact shape. Nothing is parsed fuzzily."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import date, time

from indexwalk.dates.words import date_patterns, half_of_day, month_of, relative_phrases

# Vowel signs and accents are no letters to `re`. Some Levantine months have two words.
_LETTER = r"(?:[^\W\d_]|[\u0300-\u036f\u064b-\u0655\u0900-\u0963])"
_WORD = rf"(?P<word>(?:كانون |تشرين )?{_LETTER}{{2,}}+)[.׳]?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|er|\.|º)?"
_YEAR = r"'?(?P<year>\d{4}|\d\d(?!,? \d{4}))(?![\d:])"
_START = r"(?<![\w:])"
_NAMED = [
    re.compile(rf"{_START}{_WORD}[ /-]{_DAY},?[ /-]{_YEAR}"),
    re.compile(rf"{_START}{_DAY}[ /-]?(?:de |of )?{_WORD},?[ /-]?(?:de )?{_YEAR}"),
    re.compile(rf"{_START}(?P<year>\d{{4}})\.?[ -]{_WORD}[ -]{_DAY}(?![\d:])"),
]
_YEARLESS = [
    re.compile(rf"{_START}{_WORD} {_DAY}(?![\d:])"),
    re.compile(rf"{_START}{_DAY} (?:de )?{_WORD}"),
    re.compile(r"(?<!\d)(?P<month>\d\d?) ?[月월] ?(?P<day>\d\d?) ?[日일号]"),
]
_YEAR_FIRST = re.compile(
    r"(?<!\d)(\d{4}|\d\d(?= ?[年년]))(?:[-/.]| ?[年년]) ?(\d\d?)(?:[-/.]| ?[月월]) ?(\d\d?)(?!\d)"
    r"(?: ?[日일])?"
)
_NUMBERS = re.compile(r"(?<![\d:])(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?![\d:])")
_TIME = re.compile(
    r"(?P<before>[上下]午|午[前後]|오[전후])? ?(?<![\d:])(?P<hour>\d\d?)(?:[:h.]| ?[時时시] ?)"
    r"(?P<minute>\d\d)"
    r"(?::(?P<second>\d\d))?(?!\d|\.\d)"
    r"(?: ?(?P<after>[ap](?=\.? ?m\b)|vorm|nachm|(?:[vn]m|[πμ]\.?μ|[дп]п|ö[ös]|[صم]|[قب]\.ظ)\b)"
    r"(?:\.? ?m\b|ittags?)?\.?)?",
    re.IGNORECASE,
)
_AFTERNOON = "p nachm nm μμ μ.μ пп ös م ب.ظ 下午 午後 오후".split()
_SMALLER_UNITS = re.compile(r"(\d+ [^\W\d_]+)(?:,?(?: and| und)? \d+ [^\W\d_]+)+")
_LARGEST_UNIT = re.compile(r"\d+ [^\W\d_]+,?(?: and| und)? (?=\d)")
_WHOLE_HOUR = re.compile(r"(?:,| at| -)? (?:(\d\d?) ?([ap])\.?m\b\.?|(noon)\b|midnight\b)", re.I)
_TIME_REACH = 24
# Marks of writing direction go, and other scripts' punctuation becomes the plain kind.
_PLAIN = str.maketrans("،，：／\xa0\u202f", ",,:/  ", "\u200e\u200f\u061c\u202a\u202b\u202c")
_DATE_LIKE = re.compile(
    r"\d[:h]\d\d|(?<!\d)(?:19|20)\d\d(?!\d)|\d[-./]\d\d?[-./]\d|\d ?\w{1,3}前|[今昨前]天"
    r"|\b(?:ago|today|yesterday|heute|gestern|vor \d|il y a|hace|geleden|temu"
    r"|назад|сегодня|вчера)\b",
    re.IGNORECASE,
)
_LONGEST_DATE_LINE = 120


@dataclass(slots=True)
class Shape:
    """A displayed date. `days` has its possible readings, by order; "" is the only one.

    A relative date has `ago` instead, and one without a year has `month_day`.
    """

    text: str = ""
    days: dict[str, date] | None = None
    dotted: bool = False
    ago: tuple[int, str] | None = None
    month_day: tuple[int, int] | None = None
    clock: time | None = None
    precision: str = "day"


def find_date(text: str, language: str) -> Shape | None:
    """Return the first full date in the text, or else a relative or yearless one."""
    text = text if text.isascii() else text.translate(_PLAIN)
    found = min(_full_dates(text, language), key=lambda pair: pair[0].start(), default=None)
    if not found and (largest := _SMALLER_UNITS.sub(r"\1", text)) != text:
        shape = find_date(largest, language)  # "3 weeks, 2 days ago" is 3 weeks ago.
        if shape and shape.ago:
            shape.ago = _with_months(shape.ago, text, language)
            return shape
    found = found or next(_partial_dates(text, language), None)
    if found is None:
        return None
    match, shape = found
    return _with_time(shape, text, *match.span(), language)


def _with_time(shape: Shape, text: str, start: int, end: int, language: str) -> Shape:
    """Complete the date at `text[start:end]` with the time of day beside it, and its text."""
    clock = _TIME.search(text, end, end + 2 * _TIME_REACH) or _time_before(text, start)
    if whole_hour := _WHOLE_HOUR.match(text, end):
        hour, half, noon = whole_hour.groups("")
        is_afternoon = bool(noon) or half.lower() == "p"
        shape.clock = time(int(hour or 0) % 12 + 12 * is_afternoon)
        shape.precision = "minute"
        end = whole_hour.end()
    elif clock and (time_of_day := _time_of(clock)) is not None:
        if 0 < time_of_day.hour <= 12 and not (clock["after"] or clock["before"]):
            start_hour = half_of_day(text[: clock.start()], text[clock.end() :], language)
            if start_hour is not None:
                time_of_day = time_of_day.replace(hour=time_of_day.hour % 12 + start_hour)
        shape.clock = time_of_day
        shape.precision = "second" if clock["second"] else "minute"
        start, end = min(start, clock.start()), max(end, clock.end())
    shape.text = text[start:end].strip()
    return shape


def find_time(text: str) -> time | None:
    """Return the last time of day in the text, since a footer names its zone's offset first."""
    clocks = list(_TIME.finditer(text))
    return _time_of(clocks[-1]) if clocks else None


def _with_months(ago: tuple[int, str], text: str, language: str) -> tuple[int, str]:
    """Turn "1 year, 2 months ago" into months. Years alone are too vague to stop a walk by."""
    smaller = _LARGEST_UNIT.sub("", text, 1)
    rest = find_date(smaller, language) if ago[1] == "year" and smaller != text else None
    if rest and rest.ago and rest.ago[1] == "month":
        return ago[0] * 12 + rest.ago[0], "month"
    return ago


def _full_dates(text: str, language: str) -> Iterator[tuple[re.Match[str], Shape]]:
    if match := _YEAR_FIRST.search(text):
        yield match, Shape(days=_valid({"": match.groups()}))
    if match := _NUMBERS.search(text):
        one, mark, two, last = match.groups()
        readings = {"dmy": (last, two, one), "mdy": (last, one, two)}
        if len(last) == len(one) == 2:
            readings["ymd"] = (one, two, last)
        yield match, Shape(days=_valid(readings), dotted=mark == ".")
    for pattern in (*_NAMED, *date_patterns(language)):
        for match in pattern.finditer(text):
            if month := _month(match, language):
                yield match, Shape(days=_valid({"": (match["year"], month, match["day"])}))
                break


def _partial_dates(text: str, language: str) -> Iterator[tuple[re.Match[str], Shape]]:
    if not text:
        return
    for pattern, count, unit in relative_phrases(language):
        if (match := pattern.search(text)) and (count is not None or match[1].isdecimal()):
            yield match, Shape(ago=(int(match[1][:6]) if count is None else count, unit))
    if not re.search(r"\d{4}", text):  # A year that fits no shape must not be overlooked.
        for pattern in _YEARLESS:
            for match in pattern.finditer(text):
                if month := _month(match, language):
                    yield match, Shape(month_day=(month, int(match["day"])))


def _month(match: re.Match[str], language: str) -> int | None:
    number = match.groupdict().get("month")
    return int(number) if number else month_of(match["word"], language)


def _valid(readings: Mapping[str, tuple[str | int, ...]]) -> dict[str, date]:
    """Return the (year, month, day) readings that are real days, by their order."""
    days = {}
    for order, parts in readings.items():
        year, month, day = map(int, parts)
        year += 0 if year > 99 else 1900 if year >= 70 else 2000
        try:
            days[order] = date(year, month, day)
        except ValueError:
            continue
    return days


def _time_before(text: str, start: int) -> re.Match[str] | None:
    clocks = list(_TIME.finditer(text, max(start - _TIME_REACH, 0), start))
    return clocks[-1] if clocks else None


def _time_of(match: re.Match[str]) -> time | None:
    hour, minute, second = int(match["hour"]), int(match["minute"]), int(match["second"] or 0)
    if (half := match["after"] or match["before"]) and hour <= 12:
        hour = hour % 12 + (12 if half.lower() in _AFTERNOON else 0)
    return time(hour, minute, second) if hour < 24 and minute < 60 and second < 60 else None


def looks_like_date(words: str) -> bool:
    """Return whether a line may hold a date, in any language and without parsing it."""
    return len(words) <= _LONGEST_DATE_LINE and bool(_DATE_LIKE.search(words))
