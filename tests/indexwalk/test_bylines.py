"""A byline holds more than its date, and that date can be of another calendar."""

import re
from datetime import UTC, date, datetime, timedelta

import pytest

from indexwalk.dates.calendars import solar_hijri_day
from indexwalk.dates.reader import DateHabits, DateReader
from indexwalk.dates.stamp import Stamp
from indexwalk.learn.fields import sampled_posts
from indexwalk.learn.post_dates import date_rules
from indexwalk.learn.post_ids import id_rule
from indexwalk.learn.sample import SamplePage
from indexwalk.reader import BoardReader
from indexwalk.urls.shapes import own_id_of

URL = "http://shed.example/topics/5f3a09c1d2e4b6a7c8d90e1f.html"
NOW = datetime(2021, 3, 4, 23, 30, tzinfo=UTC)


def read(text, language="en"):
    stamp = Stamp(text)
    DateReader(DateHabits(language), NOW).read([stamp], None, None)
    form = "%Y-%m-%d" if stamp.precision == "day" else "%Y-%m-%d %H:%M"
    return stamp.at and stamp.at.strftime(form)


@pytest.mark.parametrize(
    ("shown", "expected"),
    [
        ("June \n14, 2005 at 9:41 pm", "2005-06-14 21:41"),
        ("21:41 14.06.05", "2005-06-14 21:41"),
        ("June 14, 2005", "2005-06-14"),
        ("Yesterday, 09:41 PM", "2021-03-03 21:41"),
        ("1 day, 20 hours ago", "2021-03-03 03:30"),
    ],
)
@pytest.mark.parametrize(
    "byline",
    [
        "Posted by kim (192.0.2.14) on {}:",
        "(10.11.12.xx) {}",
        "{} from 10.5.12.20",
        "dsl-10-11-12-13.example.net {}",
        "#12 {}",
        "Re: Lathe 2.6.18 by kim, {}",
        "Re: Fair on 12/05/09 by kim » {}",
        "Re: 16:10 screens » {}",
        "Re: today of all days » {}",
        "{} Re: 16:10 screens",
        "{} - $12.50",
        "{} v2.10",
        "{} (UTC+05:30)",
        "{} (last modified: March 4, 2021 10:00 by kim)",
        "{} (last modified: 03-04-2021 Today, 10:00)",
        "{} (muokattu 04.03.2021 10:00)",
        "{}, edited 5 minutes ago",
        "Edited March 4, 2021 10:00, {}",
        "March 4, 2021 - 10:00 AM (Posted on {})",
        "Joined: Mar 3, 2001 Posted: {}",
    ],
)
def test_what_stands_beside_a_date_does_not_change_it(byline, shown, expected):
    assert read(byline.format(shown)) == expected


@pytest.mark.parametrize(
    ("text", "language", "expected"),
    [
        ("Reply 12 Nov 14th, 2003 11:13", "en", "2003-11-14 11:13"),
        ("Posts: 2010 Nov 14, 2003 11:13", "en", "2003-11-14 11:13"),
        ("by May 14-11-2003 11:13", "en", "2003-11-14 11:13"),
        ("Mar 14/11/03 11:13", "es", "2003-11-14 11:13"),
        ("Mar 14 Nov - 11:13", "fr", "2020-11-14 11:13"),
        ("14 Nov 11h30", "fr", "2020-11-14 11:30"),
        ("Nov 14, 11 am", "en", "2020-11-14 11:00"),
        ("Nov 14, 12 replies", "en", "2020-11-14"),
        ("14.11.2003 klo 11.13.35", "fi", "2003-11-14 11:13"),
        ("um 12:13 am 14. November 2003", "de", "2003-11-14 12:13"),
        ("11-14-2003 11:13 PMby kim", "en", "2003-11-14 23:13"),
        ("11-14-2003 11:13p", "en", "2003-11-14 23:13"),
        ("2003.11.14 PM 11:13", "ko", "2003-11-14 23:13"),
        ("2003-11-14晚上11点5分", "en", "2003-11-14 23:05"),
        ("14-11-2003, 11:13 de la noche", "es", "2003-11-14 23:13"),
        ("14-11-2003, 2:13 ночи", "ru", "2003-11-14 02:13"),
        ("14-11-2003, 11:13 siang", "id", "2003-11-14 11:13"),
        ("14-11-2003, 11:13 مساء", "en", "2003-11-14 23:13"),
        ("03-03-2021 Yesterday, 11:13 AM", "en", "2021-03-03 11:13"),
    ],
)
def test_numbers_and_words_go_with_the_right_part(text, language, expected):
    assert read(text, language) == expected


@pytest.mark.parametrize(
    ("text", "language", "expected"),
    [
        ("۱۱-۲۵-۱۳۹۲, ۰۹:۴۱ عصر", "en", "2014-02-14 21:41"),
        ("جمعه ۲۵ بهمن ماه ۱۳۹۲، ۱۲:۴۱ صبح", "en", "2014-02-14 00:41"),
        ("25 دلو 92, 09:41 بعد از ظهر", "fa", "2014-02-14 21:41"),
        ("1392/11/25", "en", "2014-02-14"),
        ("92/11/25", "fa", "2014-02-14"),
        ("1393/2/31", "fa", "2014-05-21"),
        ("۱۴ فوریه ۲۰۱۴", "fa", "2014-02-14"),
        ("กุมภาพันธ์ 14, 2557, 09:41:00 PM", "en", "2014-02-14 21:41"),
        ("๑๔ กุมภาพันธ์ พ.ศ. ๒๕๕๗", "th", "2014-02-14"),
        ("14 ก.พ. 57 21:41 น.", "th", "2014-02-14 21:41"),
        ("29/02/2555", "th", "2012-02-29"),
        ("民國103年2月14日", "zh", "2014-02-14"),
        ("平成26年2月14日", "ja", "2014-02-14"),
        ("02-14-100 09:41 PM", "en", "2000-02-14 21:41"),
        ("February 14, 101 at 21:41", "en", "2001-02-14 21:41"),
        ("14 Feb 19100", "en", "2000-02-14"),
    ],
)
def test_other_counts_of_years(text, language, expected):
    assert read(text, language) == expected


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("14-04-1435", "ar"),
        ("۱۴۳۵/۰۴/۱۴", "fa"),
        ("14 شوال 1435", "ar"),
        ("14 May 1392", "en"),
        ("1392/12/30", "fa"),
        ("۰۱/۱۰/۱۹", "en"),
        ("97年2月14日", "zh"),
        ("103年2月14日", "zh"),
        ("Feb 14, 105 views", "en"),
        ("Fair of 12 May 2004, kim, 14 June 2005", "en"),
        ("08.08.2012 by kim, 4 Oct 2012, 22:15", "en"),
    ],
)
def test_a_doubtful_date_is_not_read(text, language):
    assert read(text, language) is None


@pytest.mark.parametrize(
    ("year", "new_year"),
    [(1375, date(1996, 3, 20)), (1403, date(2024, 3, 20)), (1404, date(2025, 3, 21))],
)
def test_solar_hijri_years_meet_at_the_new_year(year, new_year):
    assert solar_hijri_day(year, 1, 1) == new_year
    last = solar_hijri_day(year - 1, 12, 30) or solar_hijri_day(year - 1, 12, 29)
    assert last == new_year - timedelta(days=1)


def thread(ids, bylines, opening=""):
    names = ["Ann", "Bert", "Cleo", "Dirk"]
    posts = "".join(
        f"""<div class="post" id="{key}"><div class="head"><a href="/users/{name}">{name}</a>
<span class="date">{byline}</span></div><div class="text">{opening * (name == "Ann")}
<p>{name} would oil the hinges first, and only then think of a new door.</p></div></div>"""
        for key, byline, name in zip(ids, bylines, names, strict=True)
    )
    return f"<html><head><title>Hinges</title></head><body><h1>Hinges</h1>{posts}</body></html>"


POSTED = [f"June 1{n}, 2005 10:0{n}" for n in range(4)]


@pytest.mark.parametrize(
    "ids",
    [
        [f"5f3a{n}9c1d2e4b6a7c8d90e1{n}" for n in range(4)],
        [f"{n}b1f09c1-d2e4-46a7-88d9-0e1f2a3b4c5d" for n in range(4)],
    ],
)
@pytest.mark.parametrize("prefix", ["", "post-"])
def test_hexadecimal_ids_are_used_whole_if_links_have_them(ids, prefix):
    def learnt(*pages):
        sample = [SamplePage(html, f"{URL}?{n}", NOW) for n, html in enumerate(pages)]
        posts = sampled_posts({"post": [".post"], "body": [".text"]}, sample)
        return [post.value(source) for source in id_rule(posts)[0] for post in posts]

    others = [key.replace("c", "a") for key in ids]
    pages = [thread([prefix + key for key in keys], POSTED) for keys in (ids, others)]
    assert learnt(*pages) == []
    pages = [re.sub(r'id="([^"]+)">', r'\g<0><a href="#\1">Link</a>', html) for html in pages]
    assert learnt(*pages) == ids + others
    assert len(BoardReader(only="generic").read(pages[0], URL, NOW).posts) == 4


def test_a_files_ending_is_no_part_of_a_threads_id():
    assert own_id_of(URL) == "5f3a09c1d2e4b6a7c8d90e1f"
    assert own_id_of("http://shed.example/topics/about-node.js") == "about-node.js"


def test_the_date_of_an_edit_is_not_that_of_the_posting():
    html = thread("abcd", [*POSTED[:3], "Edited on June 20, 2005 11:00"])
    last = BoardReader(only="generic").read(html, URL, NOW).posts[-1]
    assert (last.created.at, last.edited.at) == (None, datetime(2005, 6, 20, 11))


def test_the_tooltip_of_an_edit_does_not_date_its_post():
    note = ' (edited <abbr title="June 20, 2005 11:00">last week</abbr>)'
    html = thread("abcd", [*POSTED[:3], POSTED[3] + note])
    rules = {"thread": {"post": ".post", "body": ".text", "date": ".date"}}
    last = BoardReader(only="generic", overrides=rules).read(html, URL, NOW).posts[-1]
    assert last.created.at == datetime(2005, 6, 13, 10, 3)


@pytest.mark.parametrize("line", ["Updated 2005-06-01 10:00", "In force from 2005-06-01"])
def test_a_post_without_a_date_does_not_get_one_from_its_text(line):
    page = SamplePage(thread("abcd", ["", *POSTED[1:]], f"<p><em>{line}</em></p>"), URL, NOW)
    posts = sampled_posts({"post": [".post"], "body": [".text"]}, [page])
    assert date_rules(posts, [".date"], "en") == [".date"]


def test_a_button_is_no_author_where_another_rule_finds_one():
    html = thread("abcd", POSTED).replace(
        '<div class="text">', '<a href="#">More</a><div class="text">'
    )
    rules = {"thread": {"post": ".post", "body": ".text", "author": ["./a", ".head a"]}}
    posts = BoardReader(only="generic", overrides=rules).read(html, URL, NOW).posts
    assert [post.author for post in posts] == ["Ann", "Bert", "Cleo", "Dirk"]
