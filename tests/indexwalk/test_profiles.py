"""Each engine's rules: on real pages, on whole small boards, and on their known traps."""

import json
import re
import runpy
from datetime import UTC, datetime

import pytest
from cssselect import HTMLTranslator
from lxml import etree

import threadslice
from indexwalk.extract.profile import RULE_SECTIONS, Profile, checked_overrides, profile_names
from indexwalk.extract.rules import stamp_of
from indexwalk.extract.xpaths import xpath_of
from indexwalk.page import Kind
from indexwalk.reader import BoardReader
from slicecore.markup import parse_html
from tests.indexwalk.engine_markup import BOARDS, POSTS, posted
from tests.support import exported
from tests.support.board import SimBoard, generate
from tests.support.server import serve


def read(engine, body, url="https://b.example/", now=None):
    return BoardReader(only=engine).read(f"<html><body>{body}</body></html>", url, now)


def test_every_measure_of_the_profiled_engines_holds_on_real_pages(shared):
    folder = shared / "pages"
    scorer = runpy.run_path(str(folder / "score.py"))
    rows = map(json.loads, (folder / "manifest.jsonl").read_bytes().splitlines())
    ours = [row for row in rows if row.get("engine") in scorer["PROFILED"]]
    tally = scorer["score"]((row, (folder / row["file"]).read_bytes()) for row in ours)
    scores = {measure: sum(marks) / len(marks) for measure, marks in tally.items()}
    assert scores["all: no crash"] == 1
    assert len(scores) >= 14
    assert {measure: score for measure, score in scores.items() if score < 0.97} == {}


@pytest.mark.parametrize("name", profile_names())
def test_a_profile_passes_the_checks_that_a_users_rules_get(name):
    sections = Profile(name).sections
    entries = {section: sections[section].sources for section in RULE_SECTIONS}
    assert checked_overrides(entries).keys() == entries.keys()


@pytest.mark.parametrize("markup", BOARDS)
def test_a_whole_board_gives_its_exact_slice(db, markup):
    with serve(markup()) as server:
        window = {"start": "2012-03-04", "end": "2012-03-09"}
        source = threadslice.harvest(server.url + "b/", db=db, delay=0, **window).sources[0]
    posts = exported(db)
    # Where the zone is unknown, the thread of 10 March at 09:30 may have begun in the window.
    last = 10 if posts[0]["zone_error_hours"] == 14 else 9
    assert source.state == "complete"
    assert sorted((post["created_at"], post["author"], post["text"]) for post in posts) == [
        (f"{posted(n, at):%Y-%m-%dT%H:%M:%SZ}", "ann", f"> Quoted\nWords {n}.{at}")
        for n in range(4, last + 1)
        for at in range(POSTS)
    ]


def test_a_recent_edit_does_not_date_a_mybb_post():
    page = read(
        "mybb",
        """<div id="post_7"><span class="post_date">04-19-2012, 04:51 AM <span id="edited_by_7">
        (last modified: <span title="12-24-2016">Yesterday</span>, 09:00 AM)</span></span>
        <div id="pid_7">Words</div></div>""",
    )
    assert page.posts[0].created.at == datetime(2012, 4, 19, 4, 51)
    assert page.posts[0].edited.at == datetime(2016, 12, 24, 9)


def test_the_classic_post_of_mybb_1_6_has_its_date_in_the_last_row():
    page = read(
        "mybb",
        """<table id="post_7"><tr><td><span class="largetext">ann</span></td><td><table><tr><td>
        <span class="smalltext">Meet on 05-20-2013</span><div id="pid_7">Words</div></td></tr>
        </table></td></tr>
        <tr><td><span class="smalltext">04-19-2012 04:51 AM</span></tr></table>""",
    )
    assert page.posts[0].created.at == datetime(2012, 4, 19, 4, 51)


@pytest.mark.parametrize(
    ("title", "offset", "zone"),
    [
        ("Australien/Sydney", "+10:00", "Australia/Sydney"),
        ("Europa/Kopenhagen", "+01:00", "+01:00"),
        ("Etc/GMT+10", "-10:00", "Etc/GMT+10"),
    ],
)
def test_phpbb_names_its_zone_in_any_language(title, offset, zone):
    reader = BoardReader(only="phpbb3")
    reader.read(
        f"""<div id="p1" class="post"><p class="author">von <strong>ann</strong> » 3. Mär 2012,
        10:00</p><div class="content">Worte</div></div><div id="page-footer"><li class="rightside">
        Alle Zeiten sind <abbr title="{title}">UTC{offset}</abbr></li></div>""",
        "https://b.example/viewtopic.php?t=1",
    )
    assert reader.dates.zone == zone


def test_a_link_to_the_next_thread_is_no_second_page():
    page = BoardReader(only="smf").read(
        """<html><head><link rel="next" href="/index.php?topic=30.0;prev_next=next"></head>
        <div class="post_wrapper"><div class="floatleft poster"><h4>ann</h4></div>
        <div class="keyinfo"><h5 id="subject_7">T</h5><p class="smalltext">March 3, 2012</p></div>
        <div class="post">Words</div></div></html>""",
        "https://b.example/index.php?topic=30.0",
    )
    assert (page.pager.last, page.posts[0].author) == (1, "ann")


def test_the_buttons_of_smf_are_no_links_to_forums():
    page = read(
        "smf",
        """<a name="b4" href="index.php?board=4.0">Cars</a>
        <a id="button_rss" href="index.php?action=.xml">RSS</a>
        <a id="button_wap2" href="index.php?wap2">WAP2</a>""",
    )
    assert ([forum.id for forum in page.forums], page.unread) == (["4"], 0)


def test_a_saved_pages_own_clock_says_when_yesterday_was():
    page = read(
        "invision2",
        """<table><tr><td></td><td></td><td><a id="tid-link-1" href="?showtopic=1">A</a></td>
        <td><span class="lastaction">Yesterday, 07:19 AM</span></td></tr></table>
        <table id="gfooter"><tr><td>Time is now: 1st March 2012 - 12:23 PM</td></tr></table>""",
    )
    assert page.rows[0].last_post.at == datetime(2012, 2, 29, 7, 19)


def test_comments_under_a_vbulletin_5_post_are_posts_or_else_a_gap():
    page = read(
        "vbulletin5",
        """<ul><li class="b-post js-post" data-node-id="5" data-node-publishdate="1330594200">
        <div class="js-post__content-text">Post</div><ul class="js-comments__comments">
        <li data-node-id="6"><time>03-21-2012, 10:00 AM</time><p class="post-text">Comment</p></li>
        <li data-node-id="7"><time>03-22-2012, 10:00 AM</time><p>Odd</p></li></ul></li></ul>""",
        now=datetime.now(UTC),
    )
    assert [(post.id, post.body.text) for post in page.posts] == [("5", "Post"), ("6", "Comment")]
    assert page.unread == 1


def test_a_listing_in_an_unknown_theme_is_not_taken_for_an_empty_forum():
    links = "".join(f'<a href="showthread.php?t={n}">T</a>' for n in range(20))
    forum = '<li class="forumbit_post"><h2 class="forumtitle"><a href="forumdisplay.php?f=3">S</a>'
    page = read("vbulletin4", f'{forum}</h2></li><div id="threadlist">{links}</div>')
    assert not page.forums


def test_a_member_list_gives_websites_but_not_messengers():
    row = """<tr><td><a href="privmsg.php?mode=post&u={0}">PM</a></td>
        <td><a href="profile.php?mode=viewprofile&u={0}">m{0}</a></td>
        <td><a href="{1}">w</a></tr>"""
    rows = row.format(1, "http://one.example/") + row.format(2, "http://wwp.icq.com/2")
    page = read("phpbb2", f'<form action="memberlist.php"><table class="forumline">{rows}</table>')
    assert [(m.name, m.website) for m in page.members] == [
        ("m1", "http://one.example/"),
        ("m2", None),
    ]
    assert (page.kind, page.websites) == ("memberlist", ["http://one.example/"])


@pytest.mark.parametrize(
    "path",
    [".//div//a[@href]", './/a[@href="//x"]/text()', ".//div/a[1]", ".//a[last()] | .//p", ".//*"],
)
def test_a_faster_xpath_selects_the_same(path):
    root = parse_html('<div><a href="//x">1</a><p><a>2</a></p><div><a href="y">3</a></div></div>')
    assert etree.XPath(xpath_of(path))(root) == root.xpath(path) != []


@pytest.mark.parametrize(
    "css",
    [
        ".a",
        ".a .b",
        ".a.b, i",
        ".a:not(.b)",
        ".a > .b:last-child",
        ":is(.ab, #c)",
        "p#p :is(#c)",
        "p:has(.b)",
    ],
)
def test_faster_css_selects_the_same(css):
    root = parse_html(
        '<p class="a" id="p"><b class="ab"></b><i class="b" id="c"></i><u class="b  a">'
    )
    assert etree.XPath(xpath_of(css))(root) == root.xpath(HTMLTranslator().css_to_xpath(css)) != []


@pytest.mark.parametrize("css", [".a", "p.a.b", "#a"])
def test_what_cssselect_writes_is_recognised(css):
    assert "/parent::*" in xpath_of(css)


@pytest.mark.parametrize(("before", "after"), [("", ""), ("<div>", "</div>")])
def test_phpbb2_posts_whose_heading_has_a_row_of_its_own(before, after):
    rows = "".join(
        f'<tr><td>{before}<span class="name"><a name="{n}"></a>ann{n}</span>{after}</td>'
        f'<td><span class="postdetails">Posted: 22 Sep 2007 18:4{n}</span></td></tr>'
        f'<tr><td><span class="postbody">Text {n}<br>_________________<br>Motto</span></td></tr>'
        f'<tr><td><a href="profile.php?mode=viewprofile&u={n}">Profile</a></td></tr>'
        for n in (1, 2)
    )
    page = read("phpbb2", f"<table>{rows}</table>", "https://b.example/viewtopic.php?t=1")
    found = [(post.id, post.author_id, post.body.text) for post in page.posts]
    assert found == [("1", "1", "Text 1"), ("2", "2", "Text 2")]


@pytest.mark.parametrize(
    "control",
    [
        '<a href="posting.php?mode=reply&amp;t=7">Reply</a>',
        '<form action="viewtopic.php?t=7&amp;start=0"><select name="postdays"></select></form>',
    ],
)
def test_a_phpbb2_thread_without_a_heading_is_known_by_its_controls(control):
    body = (
        '<a href="viewtopic.php?t=7&amp;postorder=asc&amp;highlight=">Seals</a>'
        '<table><tr><td><span class="name"><a name="9"></a>ann</span></td><td><span '
        'class="postdetails">22 Sep 2007 18:40</span><p class="postbody">Text</p></td></tr></table>'
    )
    page = read("phpbb2", body + control, "https://b.example/viewtopic.php?p=9")
    assert (page.id, page.title) == ("7", "Seals")


def test_loose_rules_for_posts_make_no_thread_of_a_list_of_forums():
    rules = {"post": ["div"], "body": ["p"], "date": ["i"]}
    reader = BoardReader(only="phpbb2", overrides={"post_ids": "board", "thread": rules})
    forums = "".join(f'<a class="forumlink" href="viewforum.php?f={n}">F{n}</a>' for n in (1, 2))
    box = "<div><i>22 Sep 2007 18:40</i><p>Three guests are here.</p></div>"
    pages = (f"<html><body>{body}</body></html>" for body in (forums + box, box))
    kinds = [reader.read(page, "https://b.example/talk/", None).kind for page in pages]
    assert kinds == [Kind.ENTRY, Kind.THREAD]


@pytest.mark.parametrize(
    ("engine", "row"),
    [
        (
            "invision4",
            '<li data-rowid="7"><div class="ipsData__main"><h4><a href="/topic/7-a/">A</a></h4>'
            '<div class="ipsData__meta">{}</div></div><p data-stattype="forums_comments">'
            '<i data-stat-value="3"></i></p></li>',
        ),
        (
            "xenforo2",
            '<article class="js-threadListItem-7"><h2 class="articlePreview-title">'
            '<a href="/threads/a.7/">A</a></h2><ul class="articlePreview-meta"><li>{}</li>'
            '<li class="articlePreview-replies">Replies: 3</li></ul></article>',
        ),
    ],
)
def test_rows_of_invision_5_and_of_article_forums(engine, row):
    [found] = read(engine, row.format('<time datetime="2012-03-01T10:00:00Z"></time>')).rows
    assert (found.id, found.replies, found.started.utc.day) == ("7", 3, 1)


def test_a_guest_who_quotes_a_member_and_attaches_a_file():
    page = read(
        "phpbb3",
        '<div class="post" id="p1"><p class="author"><strong>Guest</strong> 22 Sep 2007 18:40</p>'
        '<div class="content"><blockquote><cite><a href="memberlist.php?mode=viewprofile&u=2">Ann'
        '</a></cite>Hi</blockquote></div><a href="download/file.php?id=3">plot.pdf</a></div>'
        '<a rel="next" href="viewtopic.php?t=7&page=2">Onward</a>',
        "https://b.example/viewtopic.php?t=7",
    )
    [post] = page.posts
    assert (post.author, post.author_id, post.body.links) == ("Guest", None, [])
    assert post.meta["upload_names"] == ["plot.pdf"]
    assert page.pager.next_url() == "https://b.example/viewtopic.php?t=7&page=2"


def test_the_size_and_views_of_an_inline_file_are_not_the_members_words():
    page = read(
        "phpbb3",
        '<div class="post" id="p1"><p class="author"><strong>Ann</strong> 22 Sep 2007 18:40</p>'
        '<div class="content">Look<div class="inline-attachment"><dl class="file"><dt><img '
        'src="download/file.php?id=3"></dt><dd><em>My leeks</em></dd>'
        "<dd>leeks.jpg (49 KiB) Viewed 13 times</dd></dl></div></div></div>",
        "https://b.example/viewtopic.php?t=7",
    )
    [post] = page.posts
    assert post.body.text.split() == ["Look", "My", "leeks"]
    assert post.meta["attachments"] == ["https://b.example/download/file.php?id=3"]


def test_a_tooltip_with_the_time_of_an_edit_does_not_date_a_post():
    shown = '<p><span title="Last edit: May 02, 2016, 06:38 PM">May 01, 2015, 08:47 AM</span></p>'
    assert stamp_of(parse_html(shown)).text == "May 01, 2015, 08:47 AM"


@pytest.mark.parametrize("version", [3, 4])
def test_the_zone_is_read_from_a_restyled_footer_and_not_from_a_post(version, db):
    board = SimBoard(generate(10), version=version, hours_east=-4)

    def restyled(asked):
        answer = board(asked)
        html = getattr(answer, "body", answer)
        html = re.sub(r'class="smallfont" align="center"|id="footer_time"', 'class="own"', html)
        said = "All times are GMT +9, <span>I think</span>"
        return re.sub(r'id="post_message_\d+"[^>]*>', rf"\g<0>{said}", html)

    with serve(restyled) as server:
        [source] = threadslice.harvest(server.url, db=db, delay=0, all_dates=True).sources
    assert "The time zone, UTC-04:00, was read from the board's footer." in source.notes
