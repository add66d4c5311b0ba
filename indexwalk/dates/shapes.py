"""Find a date in a short text by its exact shape. Nothing is parsed fuzzily."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import date, time
from enum import IntEnum
from itertools import islice
from typing import NamedTuple

from indexwalk.dates.calendars import ERAS, UnknownCalendar, day_of, solar_hijri_day
from indexwalk.dates.times import clock_beside, ends_in_subject, find_time
from indexwalk.dates.words import (
    EDITED,
    date_patterns,
    month_of,
    relative_phrases,
    solar_hijri_month_of,
)

# Vowel signs and accents are no letters to `re`. Some Levantine months have two words, and Thai
# ones are shortened with a dot inside.
_LETTER = r"(?:[^\W\d_]|[\u0300-\u036f\u064b-\u0655\u0900-\u0963\u0e31-\u0e4e])"
_WORD = rf"(?P<word>(?:كانون |تشرين |[ก-๎]{{1,3}}\.(?=[ก-๎]))?{_LETTER}++)(?: ماه)?[.׳]?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|er|\.|º|ام)?"
_PERL_YEAR = r"191[0-3]\d|1[0-3]\d(?=,? (?:at |- )?\d\d?:\d\d)"
# Two digits are no year if they begin a time, a count or another date, or are a day.
_SHORT_YEAR = (
    r"\d\d(?!,? \d{4}|[-/.h]\d++(?!:)|st|nd|rd|th| ?[ap]\.?m\b| (?:repl|view)\w+(?! \d|\w))"
)
_YEAR = rf"(?:'|พ\.ศ\. ?)?(?P<year>{_PERL_YEAR}|\d{{4}}|{_SHORT_YEAR})(?!:?\d)"
_START = r"(?<![\w:])"
_NAMED = [
    re.compile(rf"{_START}{_WORD}[ /-]{_DAY}(?: ?,)?[ /-]{_YEAR}"),
    re.compile(rf"{_START}{_DAY}[ /-]?(?:de |of )?{_WORD}(?: ?,)?[ /-]?(?:de )?{_YEAR}"),
    re.compile(rf"{_START}(?P<year>\d{{4}})\.?[ -]{_WORD}[ -]{_DAY}(?![\d:])"),
]
_YEARLESS = [
    re.compile(rf"{_START}{_DAY} (?:de )?{_WORD}"),  # First, since "Mar" can be a Tuesday.
    re.compile(rf"{_START}{_WORD} {_DAY}(?![\d:]|,? 1\d\d\b)"),
    re.compile(r"(?<!\d)(?P<month>\d\d?) ?[月월] ?(?P<day>\d\d?) ?[日일号]"),
]
_YEAR_FIRST = re.compile(
    rf"(?<!\d)(?:(?P<era>{'|'.join(ERAS)}) ?)?"
    r"(?P<year>(?(era)\d{1,3}|(?:191[0-3]\d|\d{4}|\d\d(?= ?[年년]))))"
    r"(?:[-/.]| ?[年년]) ?(?P<month>\d\d?)(?:[-/.]| ?[月월]) ?(?P<day>\d\d?)(?!\d)(?: ?[日일])?"
)
_NUMBERS = re.compile(rf"(?<![\d:])(\d\d?)([-/.]) ?(\d\d?)\2 ?({_PERL_YEAR}|\d{{4}}|\d\d)(?!:?\d)")
_LOOKALIKES = re.compile(
    r"(?<![\d:])\d{1,3}([-.])(?:(?:\d{1,3}|[x*]+)\1){2}(?:\d{1,3}|[x*]+)(?![\d:])"  # An IP address.
    r"|\b(?:v|ver\. ?|version )\d+(?:\.\d+)+"
    r"|[$€£] ?\d+\.\d\d|(?<!\d)\d+\.\d\d ?(?:[$€£%]|(?:eur|usd|gbp)\b)"
    r"|#\d+(?= )"
    r"|(?:GMT|UTC) ?[-+]\d\d?[:.]\d\d"
    r"|(?<=\bum 12:\d\d )am(?= \w)|\bam(?= \w+tag\b)",  # This is German for "on".
    re.IGNORECASE,
)
_DOTTED_SECONDS = re.compile(
    r"(\d{4}[-.\d]{0,6},? (?:\w{2,3}\.? )?\d\d?)\.(\d\d)\.(?=\d\d\b(?!,? \d))"
)
_VERSION = re.compile(r"\d\d?\.\d\.\d\d")
_LABEL_END = r"(?: (?:by|von|par) \S+)?(?: (?:on|at|am|le|el|il|op))? ?[:;,]? ?(?:\w{2,3},? )?$"
_EDIT_LABEL = re.compile(EDITED + _LABEL_END, re.IGNORECASE)
_MEMBER_LABEL = re.compile(
    r"\b(?:joined|join date|registered(?=:)|member since|last (?:seen|visit))" + _LABEL_END, re.I
)
_POSTING_LABEL = re.compile(r"(?:(?:^|\()(?:posted|created)|posted(?=:))" + _LABEL_END, re.I)
_OPEN_NOTE = re.compile(r"\([^\W\d]{4,}+(?<!day)[^)]*$")
_LONGEST_LABEL = 50
_ANY_YEAR = re.compile(r"\d{4}|\d ?[年년]")
_ENDS_A_DATE = re.compile(r"(?!,? ?\d)")
_PERSIAN = re.compile(r"[۰-۹پچژگکی]|عصر|صبح|[قب]\.ظ")
_THAI = re.compile("[ก-๛]")
_SMALLER_UNITS = re.compile(r"(\d+ [^\W\d_]+)(?:,?(?: and| und)? \d+ [^\W\d_]+)+")
_LARGEST_UNIT = re.compile(r"\d+ [^\W\d_]+,?(?: and| und)? (?=\d)")
_UNITS_WITHIN = {
    ("year", "month"): 12,
    ("week", "day"): 7,
    ("day", "hour"): 24,
    ("hour", "minute"): 60,
}
# Marks of writing direction go, and other scripts' punctuation becomes the plain kind.
_PLAIN = str.maketrans("،，：／\xa0\u202f", ",,:/  ", "\u200e\u200f\u061c\u202a\u202b\u202c")
_DATE_LIKE = re.compile(
    r"\d[:h]\d\d|(?<!\d)(?:19|20)\d\d(?!\d)|\d[-./]\d\d?[-./]\d|\d ?\w{1,3}前|[今昨前]天"
    r"|\d [\u0600-\u06ff\u0e00-\u0e7f.]+,? \d{4}"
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
    is_of_edit: bool = False


class _Label(IntEnum):
    """What the words before a date make of it. An aside is a subject, or a note in brackets."""

    EDIT = 0
    MEMBERSHIP = 1
    ASIDE = 2
    NONE = 3
    POSTING = 4


class _Kind(IntEnum):
    """The kinds of date, from the likeliest to be something else to the surest."""

    VERSION_LIKE = 0
    YEARLESS = 1
    NAMED_DAY = 2
    ELAPSED = 3
    FULL = 4


class _Rank(NamedTuple):
    """How likely one of a text's dates is to be that of its posting."""

    label: _Label
    stands_out: bool
    kind: _Kind


class _Found(NamedTuple):
    """A date's place in the text, without its time. `end_with_time` takes that in."""

    shape: Shape
    start: int
    end: int
    end_with_time: int
    rank: _Rank


_Matches = Iterator[tuple[re.Match[str], Shape, _Kind]]


def find_date(text: str, language: str) -> Shape | None:
    """Return the date in a byline, which may also hold a subject or a note of an edit.

    Of several dates, the best has the likeliest label, or else stands out by having a time or by
    opening the text. If none is best, none is returned.
    """
    shown = " ".join((text if text.isascii() else text.translate(_PLAIN)).split())
    if not shown:
        return None
    text = _LOOKALIKES.sub(lambda match: "\0" * len(match[0]), shown)
    text = _DOTTED_SECONDS.sub(r"\1:\2:", text)
    try:
        found = [_ranked(*each, shown, language) for each in _full_dates(text, language)]
    except UnknownCalendar:
        return Shape(shown, days={})
    if not any(_is_sure(each, text) for each in found):
        found += _partial_dates(text, shown, language, found)
    return _best(found) if found else None


def _partial_dates(text: str, shown: str, language: str, full: list[_Found]) -> list[_Found]:
    """Return the relative and yearless dates, apart from any that says a full one again."""
    dates = list(_relative_dates(text, language))
    # An age, or a year that fits no shape, must not be overlooked.
    has_year = len(_ANY_YEAR.findall(text)) > len(full)
    if not has_year and all(kind != _Kind.ELAPSED for _, _, kind in dates):
        dates += islice(_yearless_dates(text, language), 1)
    found = _ages_in_several_units(text, language)
    found = found or [_ranked(*each, shown, language) for each in dates]
    return [each for each in found if not any(_repeats(each, other) for other in full)]


def _repeats(partial: _Found, full: _Found) -> bool:
    """A tooltip's date comes right before the words that it spells out."""
    follows = full.start <= partial.start <= full.end + 1 or partial.start == full.end_with_time + 1
    return follows and full.rank.kind == _Kind.FULL


def _best(found: list[_Found]) -> Shape | None:
    """Return the first of the best dates that has a time, unless an earlier one disagrees."""
    top = max(each.rank for each in found)
    shapes = [each.shape for each in sorted(found, key=lambda e: e.start) if each.rank == top]
    first_days = set((shapes[0].days or {}).values())
    for shape in shapes:
        if first_days and shape.days and first_days.isdisjoint(shape.days.values()):
            return None
        if shape.clock and top.stands_out:
            return shape
    return shapes[0]


def _ranked(match: re.Match[str], shape: Shape, kind: _Kind, shown: str, language: str) -> _Found:
    """Complete a date with the time of day beside it and its text, and rank it."""
    text, (start, end) = match.string, match.span()
    stands_out = kind == _Kind.FULL and start == 0 and bool(_ENDS_A_DATE.match(text, end))
    if clock := clock_beside(text, start, end, language):
        shape.clock, shape.precision = clock.time, clock.precision
        stands_out |= clock.is_linked
        start, end = min(start, clock.start), max(end, clock.end)
    shape.text = shown[start:end].strip()
    label = _label(text[:start])
    shape.is_of_edit = label == _Label.EDIT
    return _Found(shape, *match.span(), end, _Rank(label, stands_out, kind))


def announces_edit(before: str) -> bool:
    """Return whether the words before a date say that it is the date of an edit."""
    return _label(before) == _Label.EDIT


def _label(before: str) -> _Label:
    if not before:
        return _Label.NONE
    near = before[-_LONGEST_LABEL:]
    if _EDIT_LABEL.search(near):
        return _Label.EDIT
    if _MEMBER_LABEL.search(near):
        return _Label.MEMBERSHIP
    if _POSTING_LABEL.search(near):
        return _Label.POSTING
    return _Label.ASIDE if _OPEN_NOTE.search(near) or ends_in_subject(before) else _Label.NONE


def _is_sure(found: _Found, text: str) -> bool:
    """Return whether a full date leaves no room for one such as "Today", which is slow to seek."""
    if found.rank.label < _Label.NONE or found.rank.kind != _Kind.FULL or "(Posted" in text:
        return False
    earlier = find_time(text[: found.start])
    return found.rank.stands_out and earlier in (None, found.shape.clock)


def _ages_in_several_units(text: str, language: str) -> list[_Found]:
    """Read "1 year, 2 months ago" as 14 months. The larger unit alone can be too vague."""
    largest = _SMALLER_UNITS.sub(r"\1", text)
    dates = _relative_dates(largest, language) if largest != text else ()
    ages = [_ranked(*each, largest, language) for each in dates if each[2] == _Kind.ELAPSED]
    if not ages:
        return []
    age = min(ages, key=lambda each: each.start).shape
    rest = find_date(_LARGEST_UNIT.sub("", text, 1), language)
    if age.ago and rest and rest.ago and (size := _UNITS_WITHIN.get((age.ago[1], rest.ago[1]))):
        age.ago = age.ago[0] * size + rest.ago[0], rest.ago[1]
    return ages


def _full_dates(text: str, language: str) -> _Matches:
    # The language tells what a short year counts from.
    home = "fa" if _PERSIAN.search(text) else "th" if _THAI.search(text) else language
    for match in _YEAR_FIRST.finditer(text):
        year = int(match["year"]) + ERAS.get(match["era"], 0)
        days = _valid({"": (year, match["month"], match["day"])}, home)
        yield match, Shape(days=days), _Kind.FULL
    for match in _NUMBERS.finditer(text):
        one, mark, two, last = match.groups()
        readings = {"dmy": (last, two, one), "mdy": (last, one, two)}
        if len(last) == len(one) == 2:
            readings["ymd"] = (one, two, last)
        kind = _Kind.VERSION_LIKE if _VERSION.fullmatch(match[0]) else _Kind.FULL
        yield match, Shape(days=_valid(readings, home), dotted=mark == "."), kind
    for pattern in (*_NAMED, *date_patterns(language)):
        for match in pattern.finditer(text):
            year, day = int(match["year"]), int(match["day"])
            if month := solar_hijri_month_of(match.groupdict().get("word", "")):
                found = solar_hijri_day(year, month, day)
            elif month := _month(match, language):
                found = day_of(year, month, day, home, is_named="word" in pattern.groupindex)
            else:
                continue
            yield match, Shape(days={"": found} if found else {}), _Kind.FULL


def _relative_dates(text: str, language: str) -> _Matches:
    for pattern, count, unit in relative_phrases(language):
        for match in pattern.finditer(text):
            if count is not None or match[1].isdecimal():
                kind = _Kind.ELAPSED if count is None or unit != "day" else _Kind.NAMED_DAY
                yield match, Shape(ago=(int(match[1][:6]) if count is None else count, unit)), kind


def _yearless_dates(text: str, language: str) -> _Matches:
    for pattern in _YEARLESS:
        for match in pattern.finditer(text):
            if month := _month(match, language):
                yield match, Shape(month_day=(month, int(match["day"]))), _Kind.YEARLESS


def _month(match: re.Match[str], language: str) -> int | None:
    if number := match.groupdict().get("month"):
        return int(number)
    return month_of(match["word"], language) if len(match["word"]) > 1 else None


def _valid(readings: Mapping[str, tuple[str | int, ...]], language: str) -> dict[str, date]:
    """Return the (year, month, day) readings that are real days, by their order."""
    days = {}
    for order, parts in readings.items():
        year, month, day = map(int, parts)
        if month <= 12 and day <= 31:
            days[order] = day_of(year, month, day, language, is_named=False)
    return {order: day for order, day in days.items() if day}


def looks_like_date(words: str) -> bool:
    """Return whether a line may hold a date, in any language and without parsing it."""
    return len(words) <= _LONGEST_DATE_LINE and bool(_DATE_LIKE.search(words))
