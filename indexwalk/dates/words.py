"""Each language's month names, date patterns and relative phrases, from the CLDR through Babel."""

import pickle
import re
import unicodedata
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
_LONGEST_HALF = 20
# The group takes in a fraction, so that "1.5 hours ago" is not read as "5 hours ago".
_COUNT = r"(\d++[.,]?\d*+)"

# The CLDR keeps the words of these languages under another code.
_CLDR_CODES = {"nb": "no", "tl": "fil", "iw": "he", "in": "id"}
# These regions name the months in their own way.
_REGIONS = {"ar": ("ar_SY", "ar_DZ", "ar_MA", "ar_MR"), "fa": ("fa_AF",), "sr": ("sr_Latn",)}
# The CLDR has two cases of a month's name at most. These languages have more.
_INFLECTED = "ru uk be pl cs sk sl hr bs sr fi et hu lt lv".split()
_CASE_ENDING = 3  # The most letters that a case adds to a stem.
_SHORTEST_STEM = 3
_HEBREW_PREFIXES = "בל"
_ARABIC_VARIANTS = str.maketrans("یکى", "يكي")
_FIELDS = {
    "y": r"(?P<year>\d{4})",
    "d": r"(?P<day>\d\d?)",
    "M": r"(?P<month>\d\d?)",
    "MMM": r"(?P<word>[^\d,]{2,24}?(?:\d\d?\b)?)",  # Some languages number their months.
}

# Spellings that boards use and the CLDR lacks.
_MORE_MONTHS = {
    "de": {"jän": 1, "jänner": 1, "feber": 2, "mrz": 3},
    "es": {"setiembre": 9},
    "ar": {"ابريل": 4, "يونيه": 6, "يوليه": 7, "يونية": 6, "يولية": 7},
    "fa": {"آگوست": 8, "می": 5},
    "he": {"מרס": 3, "מארס": 3},
    "ru": {"мае": 5},
    "be": {"травень": 5, "тра": 5},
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
_MORE_HALVES = {
    "ar": {"صباح": 0},
    "hr": {"prijepodne": 0, "poslijepodne": 12},
    "id": {"siang": 10},
    "ru": {"дня": 10},
    "sr": {"pre podne": 0, "posle podne": 12, "пре подне": 0, "после подне": 12},
    "zh": {"凌晨": 0, "中午": 10},
}
# The first of the 12 hours that each of the CLDR's periods of the day can stand for.
_PERIODS = {"am": 0, "morning": 0, "pm": 12, "afternoon": 12, "evening": 12, "night": 18}
# Spelt out, so that an English board need not load the CLDR.
_ENGLISH_PERIOD = re.compile(r"(?ai)(?:in the|at) (morning|afternoon|evening|night)\b")
# Many pages name no language, or English, and then the script has to tell.
_SCRIPTS = {
    "ar fa": "\u0600-\u06ff",
    "he": "\u0590-\u05ff",
    "hi": "\u0900-\u097f",
    "ru": "\u0400-\u04ff",
    "th": "\u0e00-\u0e7f",
    "zh": "\u4e00-\u9fff",
}
# Babel has only the Gregorian calendar. These are Iran's months, and then Afghanistan's.
_SOLAR_HIJRI_MONTHS = (
    "فروردین اردیبهشت خرداد تیر مرداد شهریور مهر آبان آذر دی بهمن اسفند "
    "حمل ثور جوزا سرطان اسد سنبله میزان عقرب قوس جدی دلو حوت"
).split()
# A pattern for the words that mark the date of an edit.
EDITED = (
    r"(?:\b(?:edited|last edit|modified|updated|bearbeitet|geändert|modifié|édité|editado"
    r"|modifica[dt]o|bewerkt|gewijzigd|edytowan[yo]|изменено|(?:от)?редактирова\w+|ویرایش)\b"
    r"|编辑于|編輯於)"
)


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
    patterns: dict[str, str]  # "long": "d. MMMM y"
    halves: dict[str, int]  # "nachmittags": 12


def month_of(word: str, language: str) -> int | None:
    """Return the number of the month that a word names, or None."""
    word = word.lower().strip(". ")
    if language == "en" and word in _ENGLISH:  # This spares most boards the import of Babel.
        return _ENGLISH[word]
    return _month_in_any_language(word, language)


@lru_cache(maxsize=4096)
def _month_in_any_language(word: str, language: str) -> int | None:
    """Prefer the page's language. Other readings count only if they all agree."""
    own_months = _vocabulary(language).months
    if month := own_months.get(word) or _ENGLISH.get(word):
        return month
    if month := _month_by_spelling(word, language) or _month_by_stem(word, language):
        return month
    readings = {_vocabulary(other).months.get(word) for other in _COMMON} - {None}
    if not readings and len(word) >= _SHORTEST_MONTH_NAME:  # Boards shorten names as they like.
        readings = _months_starting(word, [language])
        if not readings and not word.isascii():  # Too many English words begin some month's name.
            readings = _months_starting(word, _COMMON)
    return readings.pop() if len(readings) == 1 else None


def _months_starting(word: str, languages: list[str]) -> set[int | None]:
    names = (each for code in languages for each in _vocabulary(code).months.items())
    return {month for name, month in names if name.startswith(word)}


def _month_by_spelling(word: str, language: str) -> int | None:
    """Allow for missing accents and for Hebrew's prefixes. A script tells its own languages."""
    if word[:1] in _HEBREW_PREFIXES:
        word = word[1:]
    spelling = _unaccented(word)
    for code in _languages_of(word, language):
        months = _vocabulary(code).months
        readings = {month for name, month in months.items() if _unaccented(name) == spelling}
        if len(readings) == 1:
            return readings.pop()
    return None


def _languages_of(text: str, language: str) -> list[str]:
    """Return the page's language, and then those of the scripts in the text."""
    if text.isascii():
        return [language]
    used = (codes for codes, letters in _SCRIPTS.items() if re.search(f"[{letters}]", text))
    return [language, *" ".join(used).split()]


def solar_hijri_month_of(word: str) -> int | None:
    """Return the number of the Solar Hijri month that a word names, or None."""
    names = [] if word.isascii() else list(map(_unaccented, _SOLAR_HIJRI_MONTHS))
    return names.index(_unaccented(word)) % 12 + 1 if names and _unaccented(word) in names else None


@lru_cache(maxsize=1024)
def _unaccented(word: str) -> str:
    letters = unicodedata.normalize("NFD", word).translate(_ARABIC_VARIANTS)
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def _month_by_stem(word: str, language: str) -> int | None:
    """Read a month's name with another case's ending, as "styczniu". The longest stem wins."""
    if language not in _INFLECTED:
        return None
    fitting = [
        (len(name), month)
        for name, month in _vocabulary(language).months.items()
        if _SHORTEST_STEM < len(name) >= len(word) - _CASE_ENDING
        and _unaccented(word).startswith(_unaccented(name[:-1]))
    ]
    return max(fitting)[1] if fitting else None


def half_of_day(before: str, after: str, language: str) -> int | None:
    """Return the first of the 12 hours that the words beside a time name: 12 for the afternoon."""
    before, after = before[-_LONGEST_HALF:].rstrip(". "), after[:_LONGEST_HALF].lstrip("分분 ")
    if english := _ENGLISH_PERIOD.match(after):
        return _PERIODS[english[1].lower()]
    for code in _languages_of(before + after, language):
        for follows, precedes, hour in [] if code == "en" else _half_patterns(code):
            may_precede = code in ("hi", "ko", "zh") or writes_year_first(code)
            if follows.match(_unaccented(after)):
                return hour
            if may_precede and precedes.search(_unaccented(before)):
                return hour
    return None


@cache
def _half_patterns(language: str) -> list[tuple[re.Pattern[str], re.Pattern[str], int]]:
    """Return patterns for the words after a time and before it. Boards space them as they like."""
    halves = _vocabulary(language).halves
    patterns = []
    for hour in sorted(set(halves.values())):
        names = (re.sub(r"[ \u200c]", "", _unaccented(n)) for n in halves if halves[n] == hour)
        words = "|".join(r"[ \u200c]?".join(map(re.escape, name)) for name in names)
        # In other scripts the next word can follow at once, unless the name is very short.
        follows = rf"(?:{words})(?:(?!\w)|(?<=[^\0-\u024f]{{3}})|(?<=[\u4e00-\u9fff]))"
        precedes = rf"(?<![a-z])(?:{words})$"
        patterns.append((re.compile(follows, re.I), re.compile(precedes, re.I), hour))
    return patterns


def writes_year_first(language: str) -> bool:
    """Return whether the language writes a date in numbers with its year first."""
    return language != "en" and _vocabulary(language).patterns.get("short", "").startswith("y")


@cache
def date_patterns(language: str) -> list[re.Pattern[str]]:
    """Return the language's own ways to write a date whose parts cannot be mistaken."""
    patterns = {} if language == "en" else _vocabulary(language).patterns
    written = (patterns.get(width, "") for width in ("long", "medium"))
    return [_date_pattern(form) for form in written if "MMM" in form or form.startswith("y")]


def _date_pattern(form: str) -> re.Pattern[str]:
    """Turn a CLDR pattern such as `y 'm'. MMMM d 'd'.` into a regular expression."""
    pieces = []
    for field, quoted, other in re.findall(r"(y+|d+|M+)|'([^']*)'|(G+|\S)", form):
        if field:
            pieces.append(_FIELDS["MMM" if field.startswith("MMM") else field[0]])
        elif other.startswith("G"):
            pieces.append(r"[^\d ]{0,6}")  # The era, which boards may leave out.
        else:
            pieces += map(re.escape, (quoted or other).split())
    while not pieces[-1].startswith("(?P"):  # Boards leave out a closing word such as "year".
        pieces.pop()
    ending = r"(?![^\s.,])" if pieces[-1] == _FIELDS["MMM"] else r"(?![\d:])"
    return re.compile(r"(?<![\d:])" + " ?".join(pieces) + ending, re.IGNORECASE)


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
    months = _month_names(locale.get("months", {})) | _MORE_MONTHS.get(language, {})
    halves = _halves_of_day(locale) | _MORE_HALVES.get(language, {})
    for region in map(_cldr_data, _REGIONS.get(language, ())):
        months = _month_names(region.get("months", {})) | months
        halves = _halves_of_day(region) | halves
    formats = locale.get("date_formats", {})
    return _Vocabulary(
        months=months,
        halves=halves,
        patterns={width: getattr(form, "pattern", "") for width, form in formats.items()},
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
                name = " ".join(name.lower().split()).rstrip(".")
                names[name] = names[re.sub("^(?:de |d’)", "", name)] = number
    return names


def _halves_of_day(locale: Mapping[str, Any]) -> dict[str, int]:
    widths = locale.get("day_periods", {}).get("format", {})
    return {
        " ".join(name.lower().split()).rstrip("."): _PERIODS[period.rstrip("12")]
        for width in ("abbreviated", "wide")
        for period, name in widths.get(width, {}).items()
        if period.rstrip("12") in _PERIODS
    }


def _elapsed_phrases(fields: Mapping[str, Any]) -> dict[str, str]:
    phrases: dict[str, str] = {}
    for unit in _UNITS:
        for width in (unit, f"{unit}-short", f"{unit}-narrow"):
            for template in fields.get(width, {}).get("past", {}).values():
                # A form such as "-{0} d" would match ranges and the ends of dates.
                if "{0}" in template and not template.startswith(("-", "−", "‐", "–")):
                    phrases.setdefault(template, unit)
    return phrases
