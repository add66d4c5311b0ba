"""Ways in which boards lay out rows and posts, each in the least markup that shows it."""

from datetime import UTC, datetime, timedelta

import pytest

from indexwalk.dates.feeds import zone_by_feed
from indexwalk.dates.stamp import Stamp
from indexwalk.page import Kind
from indexwalk.reader import BoardReader

NOW = datetime(2026, 3, 20, tzinfo=UTC)
NAMES = ["Hinges", "Old kettles", "Copper roofs", "A leaking tap"]
ANN = '<a href="/profile.php?id=4">Ann</a>'


def read(body, path, title="Sheds"):
    html = f"<html><head><title>{title} - Forum</title></head><body><h1>Forum</h1>{body}</body>"
    return BoardReader(only="generic").read(html, f"http://shed.example{path}", NOW)


def posts(body, title="Sheds"):
    page = read(body, "/viewtopic.php?id=9", title).to_dict()
    return [(p["id"], p["author"], p["created_at"], p["text"]) for p in page["posts"]]


def listed(form, head=""):
    """Thread n began on March n and was last active on April n."""
    rows = "".join(
        form.format(
            link=f'<a href="/viewtopic.php?id={n}">{name}</a>',
            start=f"2012-03-0{n} 10:00",
            last=f"2012-04-0{n} 11:00",
        )
        for n, name in enumerate(NAMES, 1)
    )
    return read(f"<div>{head}{rows}</div>", "/viewforum.php?id=2").to_dict()["threads"]


BOTH_DATES = [(f"2012-03-0{n}T10:00:00", f"2012-04-0{n}T11:00:00") for n in range(1, 5)]


@pytest.mark.parametrize(
    "form",
    [
        """<table><tr><td>*</td><td>{link}</td><td><abbr title="Replies: 3">3</abbr></td></tr>
</table><table><tr><td class="last">{start}</td><td class="last">{last}</td></tr></table>""",
        """<div class="line"><div><table><tr><td>{link}<div>{start}</div></td></tr></table></div>
<div>3 replies</div><div>{last}</div></div>""",
    ],
    ids=["dates on a line below", "title in a table of its own"],
)
def test_a_row_is_read_whole(form):
    rows = listed(form)
    assert [(row["started_at"], row["last_post_at"]) for row in rows] == BOTH_DATES
    assert {row["replies"] for row in rows} == {3}


def test_a_line_of_dates_above_a_title_is_not_given_to_the_title_before():
    rows = listed("<p>{last}</p><table><tr><td>*</td><td>{link}</td><td>3</td></tr></table>")
    assert [row["last_post_at"] for row in rows] == [last for _, last in BOTH_DATES]


def test_a_subject_in_a_tooltip_does_not_date_its_row():
    rows = "".join(
        f"""<li><a href="/topic/{n}">{name} on Mar 3, 2011</a> <span>{n} replies</span>
<a href="/topic/{n}#post-7{n}" title="Re: {name} on Mar 3, 2011">{n + 1} hours ago</a></li>"""
        for n, name in enumerate(NAMES, 1)
    )
    page = read(f"<ul>{rows}</ul>", "/viewforum.php?id=2")
    assert [row.last_post.at.year for row in page.rows] == [2026] * 4


@pytest.mark.parametrize(("forum", "kind"), [("forum=2&", Kind.ENTRY), ("", Kind.INDEX)])
def test_a_front_page_is_walked_only_if_its_threads_may_be_in_no_forum(forum, kind):
    forums = "".join(
        f'<p><a class="forumtitle" href="/list.php?forum={n}">Room {name}</a></p>'
        for n, name in enumerate(NAMES, 1)
    )
    rows = "".join(
        f'<tr><td><a href="/see.php?{forum}topic={n}">{name}</a></td><td>2 replies</td>'
        f"<td>2012-04-0{n} 11:00</td></tr>"
        for n, name in enumerate(NAMES, 1)
    )
    pager = '<div class="pager"><b>1</b> <a href="/?page=2">2</a></div>'
    page = read(f"<div>{forums}</div><table>{rows}</table>{pager}", "/")
    assert (page.kind, len(page.forums)) == (kind, 4)


def tree(n, name, whole=True):
    def line(key, day):
        return f'<a href="/?id={key}">{name}</a> <b>Ann</b> <span>2012-03-{day} 10:00</span>'

    opens = f'<a href="/?mode=thread&id={n}00"><img src="all.png"></a>' * whole
    replies = f"<ul><li>{line(f'{n}01', 11)}<ul><li>{line(f'{n}03', 25)}</li></ul></li>"
    replies += f"<li>{line(f'{n}02', 12)}</li></ul>"
    return f'<ul class="thread"><li>{line(f"{n}00", 10)}{opens}{replies}</li></ul>'


def test_a_tree_of_replies_is_one_row_that_leads_to_the_whole_thread():
    trees = "".join(tree(n, name) for n, name in enumerate(NAMES, 1))
    page = read(trees + tree(5, "Odd one", whole=False), "/forum/")
    rows = page.to_dict()["threads"]
    assert [row["url"] for row in rows] == [
        f"http://shed.example/?mode=thread&id={n}00" for n in range(1, 5)
    ]
    assert {(row["started_at"][:10], row["last_post_at"][:10], row["replies"]) for row in rows} == {
        ("2012-03-10", "2012-03-25", 3)
    }
    assert page.unread


LONE = [("77", "Ann", "2012-05-29T12:09:00", "It leaks.")]


def test_a_lone_post_is_not_its_number_nor_dated_by_its_subject():
    body = f"""<div id="p77"><h3><span class="post-num">1</span> {ANN} <i>2012-05-29 12:09</i></h3>
<div><span class="username">{ANN}</span><h4>Since 2012-03-05</h4>
<div class="entry-content">It leaks.</div></div></div>"""
    assert posts(body, "Since 2012-03-05") == LONE


@pytest.mark.parametrize(
    "note", ["<br> [Edited on 30-5-2012 by Ann]", "<p>« Last edit by Ann »</p>"]
)
def test_a_post_without_names_is_not_its_authors_panel_subject_or_edit_note(note):
    body = f"""<table><tr><td>{ANN}<div><a name="pid77"></a>Member of long standing<br>Posts: 144
<br>Registered: 2005-10-22</div></td><td><i>2012-05-29 12:09</i></td></tr><tr><td>
<font class="subject">Sheds</font><div>It leaks.{note}</div></td></tr>
</table>"""
    assert posts(body) == LONE


def post(n):
    """Its head, and the opening tag and words of its text."""
    return f"""<div class="post" id="p{n}"><div class="author">{ANN}</div>
<div class="date">2012-05-{n} 12:00</div><div class="postbody">Words of post {n}."""


@pytest.mark.parametrize("closed", [0, 1])
@pytest.mark.parametrize("broken", [{11}, {13}, {14}, range(11, 16)])
def test_posts_that_unclosed_tags_nest_are_all_read(broken, closed):
    body = "".join(post(n) + "</div>" * (closed if n in broken else 2) for n in range(11, 16))
    assert posts(f"<div>{body}") == [
        (str(n), "Ann", f"2012-05-{n}T12:00:00", f"Words of post {n}.") for n in range(11, 16)
    ]


def test_posts_that_cannot_be_told_apart_are_a_gap():
    body = "".join(
        f'<div class="post"><span class="author">Ann</span><span class="date">2012-05-{n} 12:00'
        f"</span>Words of post {n}."
        for n in range(11, 16)
    )
    page = read(body, "/viewtopic.php?id=9")
    assert len(page.posts) == 5 or page.unread


@pytest.mark.parametrize(
    ("minutes", "zone"),
    [((600, 600, 600), "+10:00"), ((-210, -210, 7), "-03:30"), ((600, 7, 7), None)],
)
@pytest.mark.parametrize(
    "form", ["<updated>{:%FT%TZ}</updated>", "<pubDate>{:%a, %d %b %Y %T} GMT</pubDate>"]
)
def test_a_feed_gives_the_zone_only_if_two_dates_agree(form, minutes, zone):
    moments = [datetime(2016, 12, day, 20, day, 40) for day in (3, 9, 24)]
    shown = [
        Stamp("", at=moment.replace(second=0) + timedelta(minutes=ahead), precision="minute")
        for moment, ahead in zip(moments, minutes, strict=True)
    ]
    assert zone_by_feed(shown, "".join(map(form.format, moments))) == zone


def test_replies_with_rows_of_their_own_are_not_threads():
    rows = "".join(
        f'<tr><td><a href="/read.php?2,{n}00,{n}0{k}">{"Re: " * bool(k)}{name}</a></td>'
        f"<td>{ANN}</td><td>2012-03-1{k} 10:00</td></tr>"
        for n, name in enumerate(NAMES, 1)
        for k in range(3)
    )
    threads = read(f"<table>{rows}</table>", "/forum/list.php?2").to_dict()["threads"]
    assert [(t["id"], t["started_at"], t["last_post_at"]) for t in threads] == [
        (f"{n}00", "2012-03-10T10:00:00", None) for n in range(1, 5)
    ]


def test_a_category_is_not_taken_for_the_forum_of_its_number():
    rows = "".join(
        f'<tr><td><a href="/forum.php?id={n}" class="forumtitle">{name}</a></td><td>3 topics</td>'
        f"<td>2012-04-0{n} 11:00</td></tr>"
        for n, name in enumerate(NAMES, 1)
    )
    head = '<h2 class="forumtitle"><a href="/index.php?cat=1">Everything</a></h2>'
    page = read(f"{head}<table>{rows}</table>", "/")
    assert "http://shed.example/forum.php?id=1" in {forum.url for forum in page.forums}


def test_a_title_that_says_moved_is_a_stub_only_without_counts():
    rows = "".join(
        f'<tr><td><a href="/viewtopic.php?id={n}">Moved: {name}</a></td>'
        f"<td>{'-' if n == 2 else '3 replies'}</td><td>2012-04-0{n} 11:00</td></tr>"
        for n, name in enumerate(NAMES, 1)
    )
    page = read(f"<table>{rows}</table>", "/viewforum.php?id=2")
    assert [row.moved for row in page.rows] == [False, True, False, False]


def test_an_icon_that_repeats_the_title_does_not_mark_its_row():
    rows = "".join(
        f'<tr><td><img src="t.gif" alt="I moved {name}"></td><td><a href="/viewtopic.php?id={n}">'
        f"I moved {name}</a></td><td>3 replies</td><td>2012-04-0{n} 11:00</td></tr>"
        for n, name in enumerate(NAMES, 1)
    )
    page = read(f"<table>{rows}</table>", "/viewforum.php?id=2")
    assert [row.moved for row in page.rows] == [False] * 4


TEXTS = [
    "The roof of my shed leaks whenever the wind is from the west. What can I do about it?",
    "Take the old felt off first, and let the boards dry for a week before you lay any more.",
    "I used tin on mine. It is loud in the rain, but it has not let in a drop in ten years.",
    "Thank you both. I will try the felt, since there is a roll of it behind the compost.",
]
MEMBERS = ["Ann", "bert77", "Cora", "Ann"]
REPLY = """<div class="comment"><div class="submitted">Posted by {name} on {date}</div>
<div class="content"><p>{text}</p></div></div>"""
THREAD = [(MEMBERS[n], f"2012-05-2{n}T12:09:00", TEXTS[n]) for n in range(4)]


def written(form, numbers):
    return "".join(
        form.format(
            name=f'<a href="/user/{MEMBERS[n]}">{MEMBERS[n]}</a>',
            date=f"May 2{n}, 2012 12:09",
            text=TEXTS[n],
        )
        for n in numbers
    )


def without_ids(body):
    return [post[1:] for post in posts(body)]


def test_an_opening_post_around_its_replies_has_its_own_byline():
    opening = """<div class="node"><span class="submitted">Posted by {name} on {date}</span>
<div class="content"><p>{text}</p></div></div>"""
    reply = f'<div class="reply">{REPLY}</div>'
    body = f'<div>{written(opening, [0])}<div id="comments">{written(reply, [1, 2, 3])}</div></div>'
    assert without_ids(body) == THREAD


def test_a_guest_is_not_given_the_name_of_a_member_nearby():
    body = written(REPLY, range(4)).replace('<a href="/user/Cora">Cora</a>', "Cora")
    assert without_ids(body.replace("Posted by", "Scribbled:")) == THREAD


@pytest.mark.parametrize(
    "head",
    [
        f"<p>Started by {ANN} on May 20, 2012 12:09</p><p>It has three replies so far.</p>",
        f"<p>{ANN} March 20, 2026</p><p>Welcome back. There is news of the spring fair.</p>",
    ],
    ids=["the first post's time", "the page's clock"],
)
def test_a_dated_heading_is_no_opening_post(head):
    assert without_ids(f"<div>{head}</div><div>{written(REPLY, range(4))}</div>") == THREAD


def test_a_footer_marked_up_as_a_text_is_no_post():
    footer = """<div id="end"><div class="entry-content"><p>This board is kept by the allotment
society, which is not answerable for what its members write here.</p></div></div>"""
    assert without_ids(f"<div>{written(REPLY, range(4))}</div>{footer}") == THREAD


def test_posts_after_a_stray_end_of_the_page_are_read():
    body = written(REPLY, range(4)).replace(TEXTS[1], f"{TEXTS[1]}</body></html>")
    assert without_ids(f"<div>{body}</div>") == THREAD
