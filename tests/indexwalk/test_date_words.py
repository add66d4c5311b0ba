import sys

import pytest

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
