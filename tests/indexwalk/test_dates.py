from datetime import UTC, datetime

import pytest

from indexwalk.dates.reader import UNSETTLED, DateHabits, DateReader
from indexwalk.dates.stamp import Stamp
from indexwalk.dates.zones import zone_in_footer

NOW = datetime(2021, 3, 4, 23, 30, tzinfo=UTC)


def read(*texts, clock=None, footer=None, **habits):
    stamps = [Stamp(text) for text in texts]
    DateReader(DateHabits(**habits), NOW).read(stamps, clock, footer)
    return [stamp.at.isoformat() if stamp.at else stamp.problem for stamp in stamps]


@pytest.mark.parametrize(
    ("text", "language", "expected"),
    [
        ("by Agent 12 » Wed Feb 08, 2012 1:18 am", "en", "2012-02-08T01:18:00"),
        ("19th August 2002, 12:05 AM", "en", "2002-08-19T00:05:00"),
        ("19:42 Feb 25, 2012", "en", "2012-02-25T19:42:00"),
        ("Tue 16-Jun-20 09:10:11", "en", "2020-06-16T09:10:11"),
        ("Ven 13 Déc 2013 14:22", "fr", "2013-12-13T14:22:00"),
        ("Jeu Aoû 12, 2004 9:05 am", None, "2004-08-12T09:05:00"),
        ("Mar Fév 10, 2004 1:15 pm", "en", "2004-02-10T13:15:00"),
        ("Mar 09 Dic , 2008 4:10 pm", None, "2008-12-09T16:10:00"),
        ("Tue Dec 09 , 2008 4:10 pm", None, "2008-12-09T16:10:00"),
        ("mar. mars 06, 2012 8:00 pm", "fr", "2012-03-06T20:00:00"),
        ("Mi 7. Mär 2012, 18:03", "de", "2012-03-07T18:03:00"),
        ("07. März 2012, 18:03:59", None, "2012-03-07T18:03:59"),
        ("Mär 07, 2012, 02:05 NACHMITTAGS", "de", "2012-03-07T14:05:00"),
        ("März 07, 2012, 12:05:11 Vormittag", "de", "2012-03-07T00:05:11"),
        ("Vor weniger als 1 Minute", "de", "2021-03-04T23:30:00+00:00"),
        ("05.01.12, 14:30", "de", "2012-01-05T14:30:00"),
        ("12 мая 2012, 10:00", "ru", "2012-05-12T10:00:00"),
        ("2015年2月14日 下午 3:05", "zh", "2015-02-14T15:05:00"),
        ("2020.03.12", "hu", "2020-03-12T00:00:00"),
        ("Yesterday at 2:34 PM", "en", "2021-03-03T14:34:00"),
        ("Gestern, 08:15", "de", "2021-03-03T08:15:00"),
        ("5 replies 3 hours ago", "en", "2021-03-04T20:30:00+00:00"),
        ("3 hours ago", "en", "2021-03-04T20:30:00+00:00"),
        ("Feb. 1, 2012, 6 p.m.", "en", "2012-02-01T18:00:00"),
        ("Feb. 1, 2012, 12 a.m.", "en", "2012-02-01T00:00:00"),
        ("Feb. 1, 2012, noon", "en", "2012-02-01T12:00:00"),
        ("Feb. 1, 2012, midnight", "en", "2012-02-01T00:00:00"),
        ("December 27", "en", "2020-12-27T00:00:00"),
        ("1330000000", "en", "2012-02-23T12:26:40+00:00"),
    ],
)
def test_shapes(text, language, expected):
    assert read(text, language=language) == [expected]


@pytest.mark.parametrize(
    "text",
    ["1434/11/27", "Feb 30, 2012", "Feb 8, 2031", "soon", "13 years, 2 hours ago", "2 years ago"],
)
def test_what_cannot_be_a_date_is_not_guessed(text):
    assert not read(text)[0][0].isdigit()


@pytest.mark.parametrize("days", [13 * 365 + 300, 13 * 366 + 340])
def test_months_narrow_an_age_in_years(days):
    stamp = Stamp("13 years, 10 months ago")
    DateReader(DateHabits(), NOW).read([stamp], None, None)
    youngest, oldest = ((NOW.timestamp() - edge) / 86400 for edge in reversed(stamp.span))
    assert 13 * 366 < youngest < days < oldest


def test_order_comes_only_from_evidence():
    assert read("01-05-2012") == [UNSETTLED]
    assert read("01-05-2012", "25-10-2013")[0].startswith("2012-05-01")
    assert read("01-05-2012", "10-25-2013")[0].startswith("2012-01-05")
    assert read("01-05-2012", clock="04-03-2021, 11:30 PM")[0].startswith("2012-05-01")
    assert read("01-05-2012", order="mdy")[0].startswith("2012-01-05")


def test_today_is_the_boards_own_day():
    assert read("Today, 09:00 AM", clock="09:31 AM") == ["2021-03-05T09:00:00+10:00"]


def test_the_config_outranks_the_footer_and_follows_summer_time():
    dates = read(
        "1 Jan 2012 12:00",
        "1 Jul 2012 12:00",
        footer="GMT -5",
        zone="Europe/Berlin",
        zone_from="config",
    )
    assert dates == ["2012-01-01T12:00:00+01:00", "2012-07-01T12:00:00+02:00"]


@pytest.mark.parametrize(
    ("clock", "follows", "offset"),
    [("00:30", True, "+02:00"), ("00:30", False, "+01:00"), ("09:30", True, "+10:00")],
)
def test_summer_time_is_taken_from_the_language_where_the_clock_agrees(clock, follows, offset):
    dates = read("1. Juli 2012, 12:00", clock=clock, language="de", follows_summer_time=follows)
    assert dates == [f"2012-07-01T12:00:00{offset}"]


@pytest.mark.parametrize(
    ("footer", "offset"), [("Europa/Wien | UTC+01:00", "+02:00"), ("UTC + 1 Stunde", "+01:00")]
)
def test_a_footer_that_names_a_place_shows_that_dates_follow_summer_time(footer, offset):
    dates = read("1. Juli 2012, 12:00", footer=footer, language="de")
    assert dates == [f"2012-07-01T12:00:00{offset}"]


def test_the_stale_clock_of_a_cached_page_changes_no_zone():
    dates = read("1 Jul 2012 12:00", clock="09:14 AM", zone="+10:00", zone_from="clock")
    assert dates == ["2012-07-01T12:00:00+10:00"]


def test_a_users_format():
    assert read("on 2012|03|07 18h03 by x", format="%Y|%m|%d %Hh%M") == ["2012-03-07T18:03:00"]


@pytest.mark.parametrize(
    ("footer", "zone"),
    [
        ("All times are GMT. The time now is 09:20 AM.", "+00:00"),
        ("All times are GMT +5.5. The time now is 09:20 AM.", "+05:30"),
        ("All times are UTC - 5 hours [ DST ]", "-04:00"),
        ("Alle Zeitangaben in WEZ +2. Es ist jetzt 15:48 Uhr.", "+02:00"),
        ("UTC+10:00", "+10:00"),
        ("America/New York", "America/New_York"),
        ("The time now is 09:20 AM.", None),
    ],
)
def test_footers(footer, zone):
    assert zone_in_footer(footer) == zone


@pytest.mark.parametrize(
    ("column", "language", "first"),
    [
        (["12.03.05"], "ko", UNSETTLED),
        (["12.03.05", "12.03.09"], "de", UNSETTLED),
        (["12.03.05", "12.03.09", "12.03.10", "12.04.01"], "en", "2012-03-05T00:00:00"),
        (["12-03-05", "12-03-30"], "zh", "2012-03-05T00:00:00"),
        (["12.03.05", "14.03.05"], "ko", "2005-03-12T00:00:00"),
    ],
)
def test_the_column_tells_where_a_short_year_stands(column, language, first):
    assert read(*column, language=language)[0] == first
