"""Find a time of day, and tell whether it belongs to the date beside it."""

import re
from datetime import time
from typing import NamedTuple

from indexwalk.dates.words import EDITED, half_of_day

_TIME = re.compile(
    r"(?P<before>[上下]午|午[前後]|오[전후]|(?<=[\d.,)] )(?-i:[AP]M|Ö[ÖS]))? ?"
    r"(?<![\d:])(?P<hour>\d\d?)(?:[:h]|(?<!\d\.\d)(?<!\d\.\d\d)(?P<dot>\.)| ?[時时点點시] ?)"
    r"(?P<minute>\d\d|\d(?= ?[分분]))"
    r"(?::(?P<second>\d\d)(?:\.\d{1,6}(?![\d.]))?)?(?!\d|\.\d)"
    r"(?:[ :]?\(?(?P<after>[ap](?=\.? ?m\b)|(?<=\d)[ap]\b|vorm|nachm"
    r"|(?-i:[AP](?=M[A-Z]?[a-z])|[ap](?=m[A-Z]))"  # The next element's text can follow at once.
    r"|(?:[vn]m|[πμ]\.?μ|[дп]п|ö[ös]|[صم]|[قب]\.ظ)\b)(?:\.? ?m\b|ittags?)?\.?)?",
    re.IGNORECASE,
)
_AFTERNOON = "p pm nachm nm μμ μ.μ пп ös م ب.ظ 下午 午後 오후".split()
_WHOLE_HOUR = re.compile(r"(?:,| at| -)? (?:(\d\d?) ?([ap])\.?m\b\.?|(noon)\b|midnight\b)", re.I)
_REACH = 24
# What may stand between a date and its time: a weekday, or words such as "a las".
_LINK = re.compile(r"\W*+(?:(?!by\b)[^\W\d]++\W*+){0,3}", re.IGNORECASE)
_ANOTHER_DATE = re.compile(rf"{EDITED}|joined|\d{{4}}|\d[-./]\d\d?[-./]\d", re.IGNORECASE)
_ENDS_WITH_YEAR = re.compile(r"\b(?:19|20)\d\d,? (?:- |at )?$")
_OPEN_SUBJECT = re.compile(
    r"\b(?:re|aw|subject):(?:(?![»«|]| (?:by|von|par|posted|date)\b).)*+$", re.IGNORECASE
)


class Clock(NamedTuple):
    """A time of day, and where it stands. If it `is_linked`, only a few words lead to its date."""

    time: time
    precision: str
    start: int
    end: int
    is_linked: bool


def find_time(text: str) -> time | None:
    """Return the last time of day in the text, since a footer names its zone's offset first."""
    clocks = list(_TIME.finditer(text))
    return _time_of(clocks[-1]) if clocks else None


def clock_beside(text: str, start: int, end: int, language: str) -> Clock | None:
    """Return the time of the date at `text[start:end]`, which is linked to it or unmistakable."""
    if whole := _WHOLE_HOUR.match(text, end):
        hour, half, noon = whole.groups("")
        is_afternoon = bool(noon) or half.lower() == "p"
        return Clock(time(int(hour or 0) % 12 + 12 * is_afternoon), "minute", *whole.span(), True)
    after, before = _times_around(text, start, end)
    if after and _is_link(text[end : after.start()], after):
        return _clock(after, language, is_linked=True)
    if before and _is_link(text[before.end() : start], before):
        return _clock(before, language, is_linked=True)
    for match in filter(None, (after, before)):
        between = text[min(end, match.end()) : max(start, match.start())]
        if _is_unmistakable(match) and not _ANOTHER_DATE.search(between):
            return _clock(match, language, is_linked=False)
    return None


def _times_around(text: str, start: int, end: int) -> list[re.Match[str] | None]:
    """Return the nearest times after a date and before it, unless they belong elsewhere."""
    after = _TIME.search(text, end)
    if after and after.start() > end + 2 * _REACH:
        after = None
    earlier = list(_TIME.finditer(text, max(start - 2 * _REACH, 0), start))
    before = earlier[-1] if earlier and earlier[-1].end() > start - _REACH else None
    if before and before.start():
        may_end_a_subject = before["dot"] and not _is_unmistakable(before)
        if may_end_a_subject or _ENDS_WITH_YEAR.search(text, 0, before.start("hour")):
            before = None
    in_subject = ends_in_subject(text[:start])
    return [
        match if match and ends_in_subject(text[: match.start("hour")]) == in_subject else None
        for match in (after, before)
    ]


def ends_in_subject(text: str) -> bool:
    """Return whether a reply's subject has begun in the text, and no byline has followed it."""
    return ":" in text and bool(_OPEN_SUBJECT.search(text))


def _is_link(between: str, match: re.Match[str]) -> bool:
    is_too_far_for_a_dot = bool(match["dot"]) and sum(map(str.isalpha, between)) > 8
    is_link = _LINK.fullmatch(between) and not _ANOTHER_DATE.search(between)
    return bool(is_link) and not is_too_far_for_a_dot


def _is_unmistakable(match: re.Match[str]) -> bool:
    """A price, a version or a verse can look like 12.50 or 3:16."""
    is_padded = len(match["hour"]) == 2 and not match["dot"]
    return is_padded or any(match.group("before", "after", "second"))


def _clock(match: re.Match[str], language: str, *, is_linked: bool) -> Clock | None:
    if (shown := _time_of(match)) is None:
        return None
    if 0 < shown.hour <= 12 and not (match["after"] or match["before"]):
        first = half_of_day(match.string[: match.start()], match.string[match.end() :], language)
        if first is not None:
            shown = shown.replace(hour=(first + (shown.hour - first) % 12) % 24)
    return Clock(shown, "second" if match["second"] else "minute", *match.span(), is_linked)


def _time_of(match: re.Match[str]) -> time | None:
    hour, minute, second = int(match["hour"]), int(match["minute"]), int(match["second"] or 0)
    if (half := match["after"] or match["before"]) and hour <= 12:
        hour = hour % 12 + (12 if half.lower() in _AFTERNOON else 0)
    return time(hour, minute, second) if hour < 24 and minute < 60 and second < 60 else None
