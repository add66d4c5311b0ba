import sys
from datetime import date, time

import pytest
from babel.dates import format_date

from indexwalk.dates import words
from indexwalk.dates.shapes import find_date


@pytest.mark.parametrize(
    ("text", "language", "ago"),
    [
        ("vor 3 Std.", "de", (3, "hour")),
        ("avant-hier", "fr", (2, "day")),
        ("aujourd'hui", "fr", (0, "day")),
        ("kemarin lusa", "id", (2, "day")),
        ("for 5 minutter siden", "nb", (5, "minute")),
        ("Вчера", "en", (1, "day")),
        ("5 mins ago", "xx", (5, "minute")),
        ("3日前", "ja", (3, "day")),
    ],
)
def test_relative_dates(text, language, ago):
    assert find_date(text, language).ago == ago


@pytest.mark.parametrize(
    ("word", "language", "month"),
    [("Mrz", "de", 3), ("января", "ru", 1), ("abril", "ca", 4), ("listopada", "hr", 10)],
)
def test_month_names(word, language, month):
    assert words.month_of(word, language) == month


def test_missing_language_data_is_an_error(monkeypatch):
    monkeypatch.setitem(sys.modules, "babel", None)
    with pytest.raises(ImportError):
        words.month_of("ionawr", "cy")


@pytest.mark.parametrize("language", "ar bn ca eu fa fi he hi hu ko lt lv pt ta th vi".split())
def test_every_month_is_read_as_its_language_writes_it(language):
    for month in range(1, 13):
        day = date(2008, month, 20)
        assert find_date(format_date(day, "long", language), language).days == {"": day}


@pytest.mark.parametrize(
    ("text", "language", "month"),
    [
        ("20 wrzesniu 2008", "pl", 9),
        ("20. červenci 2008", "cs", 7),
        ("20. červnu 2008", "cs", 6),
        ("20. listopadu 2008", "hr", 10),
        ("20. listopadu 2008", "cs", 11),
        ("20 январе 2008", "ru", 1),
        ("20. helmikuussa 2008", "fi", 2),
        ("20 לפברואר 2008", "en", 2),
        ("٢٠ تشرين الثاني، ٢٠٠٨", "ar", 11),
        ("20 جويلية 2008", "ar", 7),
        ("۲۰ ژانويه ۲۰۰۸", "fa", 1),
        ("20\u200f/2\u200f/2008", "ar", 2),
        ("2008 年 2 月 20 日", "en", 2),
        ("０８年２月２０日", "ja", 2),
    ],
)
def test_other_cases_spellings_and_digits_are_read(text, language, month):
    assert list(find_date(text, language).days.values()) == [date(2008, month, 20)]


@pytest.mark.parametrize("text", ["3月18日 21:30", "3월 18일 오후 9시 30분", "18 مارس 9:30 م"])
def test_a_date_without_a_year_keeps_its_time(text):
    shape = find_date(text, "ar")
    assert (shape.month_day, shape.clock) == ((3, 18), time(21, 30))
