"""Month names and relative phrases of each language, from the Unicode CLDR through Babel."""

import pickle
import re
from collections.abc import Mapping
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

_MONTHS = (
    "january february march april may june july august september october november december".split()
)
_ENGLISH = {name[:size]: n for n, name in enumerate(_MONTHS, 1) for size in (3, 9)} | {"sept": 9}
# These languages are tried when a page names no language, or the wrong one.
_COMMON = "de fr es it pt nl ru uk pl cs sk sv da nb fi hu ro tr el bg hr id ca".split()
_UNITS = ("second", "minute", "hour", "day", "week", "month", "year")
_SHORTEST_MONTH_NAME = 3
# The group takes in a fraction, so that "1.5 hours ago" is not read as "5 hours ago".
_COUNT = r"(\d++[.,]?\d*+)"

# The CLDR keeps the words of these languages under another code.
_CLDR_CODES = {"nb": "no", "tl": "fil", "iw": "he", "in": "id"}

# Spellings that boards use and the CLDR lacks.
_MORE_MONTHS = {
    "de": {"jän": 1, "jänner": 1, "feber": 2, "mrz": 3},
    "es": {"setiembre": 9},
    "pl": {"paz": 10, "wrzesnia": 9, "pazdziernika": 10},
    "cs": {"únr": 2, "čer": 6, "črc": 7},
    "id": {"peb": 2, "pebruari": 2, "agt": 8, "nop": 11, "nopember": 11},
}
_MORE_DAYS_AGO = {
    "en": {"day before yesterday": 2},
    "it": {"altro ieri": 2},
    "ca": {"despús-ahir": 2, "dellà-ahir": 2},
    "id": {"kemarin lusa": 2},
    "pl": {"dziś": 0},
    "uk": {"вчора": 1},
    "sv": {"idag": 0, "igår": 1, "förrgår": 2},
}
_MORE_ELAPSED = {
    "en": {"{0} mins ago": "minute", "{0} hrs ago": "hour"},
    "nb": {"for {0} dager siden": "day"},
    "id": {"{0} minggu lalu": "week", "{0} bulan lalu": "month", "{0} tahun lalu": "year"},
}


class RelativePhrase(NamedTuple):
    """A phrase for a time `units` ago. If `units` is None, the pattern's group has the number."""

    pattern: re.Pattern[str]
    units: int | None
    unit: str


_FIXED_PHRASES = [
    ("(?:an?|one) minute ago|vor einer minute", 1, "minute"),
    ("(?:an?|one) hour ago|vor einer stunde", 1, "hour"),
    ("(?:a|one) day ago", 1, "day"),
    ("vor weniger als (?:1|einer) minute|gerade eben", 0, "minute"),
    ("just now|a moment ago|moments ago|less than (?:a|1) minute ago", 0, "minute"),
]


class _Vocabulary(NamedTuple):
    months: dict[str, int]  # "märz": 3
    days_ago: dict[str, int]  # "gestern": 1
    elapsed: dict[str, str]  # "vor {0} Stunden": "hour"


def month_of(word: str, language: str) -> int | None:
    """Return the number of the month that a word names, or None."""
    word = word.lower()
    if language == "en" and word in _ENGLISH:  # This spares most boards the import of Babel.
        return _ENGLISH[word]
    return _month_in_any_language(word, language)


@lru_cache(maxsize=4096)
def _month_in_any_language(word: str, language: str) -> int | None:
    """Prefer the page's language. Other readings count only if they all agree."""
    own_months = _vocabulary(language).months
    if month := own_months.get(word) or _ENGLISH.get(word):
        return month
    readings = {_vocabulary(other).months.get(word) for other in _COMMON} - {None}
    if not readings and len(word) >= _SHORTEST_MONTH_NAME:  # Boards shorten names as they like.
        readings = {month for name, month in own_months.items() if name.startswith(word)}
    return readings.pop() if len(readings) == 1 else None


@cache
def relative_phrases(language: str) -> list[RelativePhrase]:
    """Return the phrases in the order to try them: one that contains another goes first."""
    phrases: list[tuple[str, int | None, str]] = list(_FIXED_PHRASES)
    for code in dict.fromkeys([language, "en"]):
        for template, unit in _vocabulary(code).elapsed.items():
            phrases.append((_pattern_of(template), None, unit))
    phrases.sort(key=lambda phrase: -len(phrase[0]))
    phrases += _day_words(language)
    return [
        RelativePhrase(re.compile(rf"(?<!\w)(?:{text})(?![^\W\d])", re.IGNORECASE), units, unit)
        for text, units, unit in phrases
    ]


def _day_words(language: str) -> list[tuple[str, int, str]]:
    """Return patterns for the day before yesterday, yesterday and today, in that order."""
    days_ago: dict[str, int] = {}
    for code in (*_COMMON, "en", language):  # The page's own language has the last word.
        days_ago |= _vocabulary(code).days_ago
    patterns = []
    for days in (2, 1, 0):
        words = sorted((word for word in days_ago if days_ago[word] == days), key=len, reverse=True)
        patterns.append(("|".join(map(_pattern_of, words)), days, "day"))
    return patterns


def _pattern_of(template: str) -> str:
    """Turn a CLDR phrase into a pattern that allows for plain spaces, dots and apostrophes."""
    pattern = re.escape(" ".join(template.split()).rstrip("."))
    pattern = re.sub("[’ʼ']", "[’ʼ']", pattern).replace(r"\.", r"\.?")
    return pattern.replace(r"\{0\}\ ", rf"{_COUNT}\s?").replace(r"\{0\}", _COUNT)


@cache
def _vocabulary(language: str) -> _Vocabulary:
    locale = _cldr_data(_CLDR_CODES.get(language, language))
    fields = locale.get("date_fields", {})
    near_days = fields.get("day", {}).get("relative", {})
    days_ago = {word: -offset for offset, word in near_days.items() if -2 <= offset <= 0}
    return _Vocabulary(
        months=_month_names(locale.get("months", {})) | _MORE_MONTHS.get(language, {}),
        days_ago=days_ago | _MORE_DAYS_AGO.get(language, {}),
        elapsed=_elapsed_phrases(fields) | _MORE_ELAPSED.get(language, {}),
    )


def _cldr_data(language: str) -> Mapping[str, Any]:
    """Return Babel's data of one language, which is empty if the CLDR has no such language.

    `babel.Locale` would keep 1.4 MB for each language, and take twice as long to load it.
    """
    from babel import localedata

    if not localedata.exists(language):
        return {}
    file = Path(localedata.resolve_locale_filename(language))
    data: Mapping[str, Any] = pickle.loads(file.read_bytes())
    return data


def _month_names(months: Mapping[str, Any]) -> dict[str, int]:
    names = {}
    for context in months.values():
        for width in ("wide", "abbreviated"):
            for number, name in context.get(width, {}).items():
                # Catalan's names include their preposition, as in "de gener".
                names[re.sub("^(?:de |d’)", "", name.lower()).rstrip(".")] = number
    return names


def _elapsed_phrases(fields: Mapping[str, Any]) -> dict[str, str]:
    phrases: dict[str, str] = {}
    for unit in _UNITS:
        for width in (unit, f"{unit}-short", f"{unit}-narrow"):
            for template in fields.get(width, {}).get("past", {}).values():
                # A form such as "-{0} d" would match ranges and the ends of dates.
                if "{0}" in template and not template.startswith(("-", "−", "‐", "–")):
                    phrases.setdefault(template, unit)
    return phrases
