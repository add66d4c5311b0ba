"""A profile that misreads a board, or passes over part of it, must not end `complete`."""

import re
from datetime import timedelta
from itertools import product

import pytest

import threadslice
from indexwalk.dates.stamp import Span, Stamp
from indexwalk.extract.rules import Rules
from indexwalk.learn.authors import author_rules
from indexwalk.learn.fields import sampled_posts
from indexwalk.learn.misreading import signs_of_misreading
from indexwalk.learn.paths import signature
from indexwalk.learn.sample import SamplePage
from indexwalk.learn.verdict import Verdict
from indexwalk.page import Kind, Page, PagePost
from indexwalk.reader import BoardReader
from indexwalk.urls.shapes import id_in, shape_of
from slicecore.body import Body
from tests.support import exported
from tests.support.board import START, WINDOW, SimBoard, SimThread
from tests.support.server import serve
from tests.support.unknown_board import URLS, UnknownBoard, author_of, title_of
from tests.support.unknown_markup import MARKUP

pytestmark = pytest.mark.slow
RULES = {
    "urls": {"thread": [r"/t/(\d+)"], "forum": [r"/f/(\d+)"]},
    "listing": {"row": [".//tr[td/a]"], "link": ["./td/a"], "other_link": [".//a"]},
    "thread": {
        "post": ['.//div[has-class("post")]'],
        "post_id": [r". @id ~ (\d+)"],
        "author": [".//b"],
        "date": [".//i"],
        "body": ['.//div[has-class("text")]'],
    },
}


def read(markup, path="/t/7", **thread):
    learnt = RULES | {"thread": RULES["thread"] | thread}
    reader = BoardReader(engine_name="generic", learnt=learnt)
    return reader.read(f"<html><body>{markup}</body></html>", f"http://shed.example{path}")


def post(number, kind="post", key=None):
    return f"""<div class="{kind}" id="p{key or number}"><b>user{number}</b>
<i>2012-03-0{number} 10:00</i><div class="text">Words number {number}</div></div>"""


def test_a_post_that_is_marked_up_unlike_its_neighbours_is_noticed():
    assert read(post(1) + post(2, "staff") + post(3)).unread == 1


def test_a_numbered_post_whose_fields_no_rule_finds_is_noticed():
    assert read(post(1) + '<div id="p2">Bob, 2012-03-02 10:00<p>Words</p></div>').unread == 1


def test_the_mark_of_a_guest_is_no_part_of_the_name():
    assert read(post(1).replace("</b>", " (non vérifié)</b>")).posts[0].author == "user1"


def test_the_label_of_a_field_is_not_taken_for_the_text():
    tags = '<div class="text">Tags:</div><div class="text">roofs</div>'
    assert read(post(1).replace("</i>", "</i>" + tags)).posts[0].body.text == "Words number 1"


def test_a_script_beside_a_name_is_no_part_of_it():
    assert read(post(1).replace("</b>", "<script>menu(1)</script></b>")).posts[0].author == "user1"


def test_a_list_of_files_leaves_the_text_and_is_kept():
    files = '<section class="attachments">Files <a href="/attachments/3">a.png</a> 9 KB</section>'
    first = read(post(1).replace("</div>", files + "</div>", 1)).posts[0]
    assert first.body.text == "Words number 1"
    assert first.meta["attachments"] == ["http://shed.example/attachments/3"]


def test_a_heading_that_repeats_the_first_byline_is_no_lost_post():
    assert read(post(1, "heading") + post(1) + post(2)).unread == 0


def test_a_year_in_the_name_of_the_board_is_no_lost_post():
    assert read("<div><b>Home</b><i>Sheds 2012</i></div>" + post(1) + post(2)).unread == 0


def test_the_tags_of_a_thread_are_no_part_of_its_text():
    tags = '<p class="tagged"><a href="/tag/roofs">roofs</a>, <a href="/tag/tar">tar</a></p>'
    assert (
        read(post(1).replace("</div>", tags + "</div>", 1)).posts[0].body.text == "Words number 1"
    )


@pytest.mark.parametrize(("agreed", "lacks_posts"), [(1, True), (5, False)])
def test_rules_that_find_half_the_posts_need_the_listings_on_their_side(agreed, lacks_posts):
    fuller = Verdict(dated_posts=64, agreed=1)
    assert Verdict(dated_posts=32, agreed=agreed).lacks_posts(beside=fuller) == lacks_posts


def test_a_rule_that_takes_a_whole_thread_for_one_post_is_noticed():
    assert read(post(1) + post(2), post=["./body"]).unread == 1


def test_a_post_that_is_taken_for_the_heading_of_the_next_is_noticed():
    assert read(post(1, "odd") + post(2), post_parts=["preceding-sibling::*[1]"]).unread == 1


def test_a_link_to_another_post_does_not_number_the_post_that_holds_it():
    linking = post(1).replace("Words", '<a href="/t/9#reply-5">This</a> and words')
    reply = post(2).replace("</i>", '</i><a href="#reply-6">#</a>')
    page = read(linking + reply, post_id=[r".//a @href ~ #reply-(\d+)"])
    assert [each.id for each in page.posts] == ["t7", "6"]


@pytest.mark.parametrize("link", [".//a", "(.//a)[1]/text()"])
def test_a_link_in_the_text_is_not_the_author_if_the_byline_names_one(link):
    linking = post(1).replace("Words", '<a href="/leeks">Leeks</a> and words')
    reply = post(2).replace("<b>", '<a href="/u/2">Bob</a><b>')
    page = read(linking + reply, author=[link, ".//b"])
    assert [each.author for each in page.posts] == ["user1", "Bob"]


def test_a_hidden_version_is_no_part_of_the_text_but_a_spoiler_is():
    versions = '<div class="rev hidden">Old</div><div class="rev">New</div>'
    body = post(1).replace("Words number 1", versions + '<div class="spoiler hidden">End</div>')
    assert read(body).posts[0].body.text.split() == ["New", "End"]


def test_a_text_that_a_quote_splits_is_read_whole():
    parts = '<span class="text">Before</span><table><tr><td>Quoted</table><span class="text">After'
    split = post(1).replace('<div class="text">Words number 1</div>', parts + "</span>")
    [first] = read(split, body=['.//span[has-class("text")]']).posts
    assert first.body.text.split() == ["Before", "Quoted", "After"]


def test_a_hidden_copy_for_quoting_is_no_part_of_the_text():
    copy = '<div id="quote-1" style="display: none"><blockquote>Words</blockquote></div>'
    assert read(post(1).replace("Words", copy + "Words")).posts[0].body.text == "Words number 1"


@pytest.mark.parametrize("form", ["{}", '<a href="/u"><img></a><a href="/u">{}</a>'])
def test_a_blank_name_is_not_replaced_by_a_weekday(form):
    names = ["Ann", "Bob", "", "Cy", "", "Di"]
    days = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"]
    html = "".join(
        f"""<article><div class="author">{form.format(name)}</div>
<div>{day}, March {at}th, 2012</div><p>Words</p></article>"""
        for at, (name, day) in enumerate(zip(names, days, strict=True), 5)
    )
    page = SamplePage(html, "http://shed.example/t/7")
    posts = sampled_posts({"post": ["article"], "body": ["p"]}, [page])
    rules = Rules(author_rules(posts, [], "en"))
    assert [rules.value(each.element) or "" for each in posts] == names


def test_a_guest_is_named_where_openings_and_replies_have_different_bylines():
    names = ["Ann", "Bob", "Cy", "guest one", "Di", "Ed", "Flo", "Gus"]
    html = ""
    for at, name in enumerate(names):
        tag, stop = ("div", ".") if at % 2 else ("span", "")
        shown = name if "guest" in name else f'<a href="/u/{at}">{name}</a>'
        html += f"""<article><{tag} class="submitted">2012-03-0{at + 1} 10:00 sent {shown}{stop}
</{tag}><a href="#{at}">#{at}</a><p>Words</p></article>"""
    page = SamplePage(html, "http://shed.example/t/7")
    posts = sampled_posts({"post": ["article"], "body": ["p"]}, [page])
    rules = Rules(author_rules(posts, [], "en"))
    assert [rules.value(each.element) for each in posts] == names


def test_a_page_under_an_odd_name_is_known_by_the_link_that_bears_its_title():
    heading = '<h1><a href="/t/7">Hinges</a></h1><a href="/t/8">Roofs</a>'
    assert read(heading + post(1), "/saved-0012.html", title=["h1"]).id == "7"


def test_an_answer_that_is_repeated_under_its_question_is_read_once():
    assert [each.id for each in read(post(1) + post(2, key="x") + post(2)).posts] == ["1", "2"]


@pytest.mark.parametrize("form", ["{}.{}", "{1}-{0}"])
def test_a_thread_keeps_its_number_though_some_have_no_slug(form):
    names = [form.format("hinges", 71), "72", form.format("roofs", 73)]
    urls = [f"http://shed.example/threads/{name}/" for name in names]
    assert [id_in([shape_of(urls)], url) for url in urls] == ["71", "72", "73"]


def test_two_posts_with_one_number_are_both_kept():
    page = read(post(1, key=5) + post(2, key=5) + post(2, key=5))
    assert [each.author for each in page.posts] == ["user1", "user2"]


def test_a_thread_under_an_odd_name_is_not_taken_for_a_list_of_forums():
    forums = '<a href="/f/1">Sheds</a> <a href="/f/2">Roofs</a>'
    assert read(forums + post(1), "/saved-0012.html").kind == Kind.THREAD


def test_a_row_that_is_marked_up_unlike_its_neighbours_is_read():
    rows = """<tr><td><b><a href="/f/3">Roofs</a></b> <b><a href="/t/9">Latest</a></b></td></tr>
<tr><td><b><a href="/t/1">Rules</a></b></td></tr><tr><td><a href="/t/2">Hinges</a></td></tr>"""
    assert [row.id for row in read(f"<table>{rows}</table>", "/f/2").rows] == ["1", "2"]


@pytest.mark.parametrize(("path", "following"), [("/f/2", 2), ("/f/2?page=2", 3)])
def test_a_link_to_the_next_page_is_followed_whatever_its_words(path, following):
    links = f'<a href="/f/2?page=1">Uudemmat</a> <a href="/f/2?page={following}">Vanhemmat</a>'
    page = read(f'<table><tr><td><a href="/t/2">Hinges</a></td></tr></table>{links}', path)
    assert page.pager.next_url() == f"http://shed.example/f/2?page={following}"


def threads(**wrong):
    """Return five threads of four posts. Each keyword replaces a field, given thread and place."""
    fields = {
        "id": lambda thread, place: str(thread),
        "author": lambda thread, place: f"user{(thread + place * 2) % 5}",
        "day": lambda thread, place: thread * 10 + place,
        "text": lambda thread, place: f"words {thread} {place}",
    } | wrong

    def made(*at):
        time = 10**9 + fields["day"](*at) * 86400
        created, body = Stamp("", span=Span(time, time)), Body(fields["text"](*at), "")
        return PagePost(str(at), body, fields["author"](*at), created=created)

    return [
        Page("", id=fields["id"](n, 0), title=f"Thread {n}", posts=[made(n, p) for p in range(4)])
        for n in range(5)
    ]


@pytest.mark.parametrize(
    ("wrong", "sign"),
    [
        (
            {"author": lambda t, _: ("Quote", "Top")[t % 2]},
            "all posts of a thread have the same author",
        ),
        ({"text": lambda *_: "Report this post"}, "all posts have the same text"),
        ({"id": lambda *_: "2"}, "different threads have the same id"),
        ({"day": lambda thread, _: thread}, "replies have the date of their opening posts"),
        (
            {"day": lambda t, p: t * 10 + p // 2, "author": lambda t, p: f"user{t + p // 2}"},
            "the heading of a thread was taken for a post",
        ),
        ({"day": lambda t, p: (t + p * 2) % 5}, "the dates are the members' and not the posts'"),
    ],
)
def test_a_wrong_column_shows_in_the_posts(wrong, sign):
    assert signs_of_misreading(threads()) == []
    assert signs_of_misreading(threads(**wrong)) == [sign]


def test_times_that_never_pass_noon_are_doubted():
    pages = threads() + threads()
    for number, each in enumerate(each for page in pages for each in page.posts):
        each.created.at = START.replace(hour=number % 12 + 1, minute=number)
    assert ["afternoon" in sign for sign in signs_of_misreading(pages)] == [True]


def test_a_board_of_striped_rows_that_numbers_threads_by_forum_is_read_whole(tmp_path, db):
    truth = set()
    for forum, number in product((1, 2), range(1, 6)):
        rows = f"<tr bgcolor=#D5E6E1><td>Author</td><td>Topic: {title_of(forum * 10 + number)}</td>"
        for place in range(4):
            key = (forum * 10 + number) * 10 + place
            first, second = f"I have {title_of(key)} for sale.", f"Ask for {title_of(key + 1)}."
            truth.add((f"{forum}/HTML/00000{number}", author_of(key), f"{first} {second}"))
            rows += f"""<tr bgcolor={("#F7F7F7", "#DEDFDF")[place % 2]}><td><b>{author_of(key)}</b>
</td><td><font size=1>posted 03-{13 + number}-12 0{place + 1}:1{forum} PM</font><hr><font size=2>
{first}</font><p>{second}</p><p>------------------<br>Signed</p></td></tr>"""
        file = tmp_path / "saved" / f"Forum{forum}" / "HTML" / f"00000{number}.html"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"<title>{title_of(forum * 10 + number)}</title><table>{rows}</table>")
    threadslice.harvest(str(tmp_path / "saved"), url="http://shed.example/", db=db, all_dates=True)
    got = {(p["thread_id"], p["author"], " ".join(p["text"].split())) for p in exported(db)}
    assert got == truth


def test_questions_with_comments_tags_and_stray_characters_are_read_whole(tmp_path, db):
    truth = set()

    def written(key, kind, inside=""):
        text, name = f"I have {title_of(key)} for sale, so ask for {title_of(key + 1)}.", key % 7
        truth.add((f"user{name}", text))
        return f"""<div class="{kind}"><div class="{kind}-body">{text}</div>{inside}
<p class="by"><i>2012-03-{key // 10} 1{key % 10}:00</i>
<a href="/users/{name}">user{name} ♦</a></p>"""

    for key in range(130, 250, 10):
        tags = (
            f'<p class="tags"><a href="/tags/{key}">{title_of(key).split()[-1]}</a></p><b\1></b\1>'
        )
        page = written(key, "question", tags) + written(key + 1, "comment") + "</div></div>"
        page += "".join(written(key + n, "answer") + "</div>" for n in (2, 3, 4))
        file = tmp_path / "saved" / "questions" / f"{key}.html"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"<title>Question {title_of(key + 5)}</title><main>{page}</main>")
    threadslice.harvest(str(tmp_path / "saved"), url="http://shed.example/", db=db, all_dates=True)
    assert {(post["author"], post["text"]) for post in exported(db)} == truth


def test_posts_whose_first_class_holds_their_number_are_one_column():
    items = (f'<div class="item-{n} by-{n}"><div class="text">Words</div></div>' for n in range(9))
    page = SamplePage(f"<main>{''.join(items)}</main>", "http://shed.example/t/7")
    assert len(set(map(signature, page.root.iterfind(".//div/div")))) == 1


def test_an_opening_post_does_not_take_the_trail_as_a_reply_takes_its_anchor():
    pages = []

    def written(key, kind):
        text = f"I have {title_of(key)} for sale, so ask for {title_of(key + 1)}."
        return f"""<div class="{kind}-text">{text}</div><div class="left">
<a href="/member/{key % 7}">user{key % 7}</a> at 2012-03-{key // 10} 1{key % 10}:00</div>"""

    for key in range(130, 250, 10):
        page = '<div><div class="left"><a href="/">Sheds</a></div></div>'
        page += f'<div class="box">{written(key, "topic")}</div><div class="box">'
        for n in range(1, 5):
            page += f'<a name="{n}"></a><div><div>{written(key + n, "reply")}</div></div>'
        page = f"<title>On {title_of(key + 5)}</title><main>{page}</div></main>"
        pages.append(SamplePage(page, f"http://shed.example/t/{key}"))
    rules = BoardReader().learner(pages, numbers_rows=False).learn().entries["thread"]
    assert ["Sheds" in each.frame for each in sampled_posts(rules, pages)] == [False] * 60


def discussions(count):
    days = (range(n, n + 2 + n % 3) for n in range(count))
    times = ([START + timedelta(days=day + 1) for day in each] for each in days)
    return [SimThread(n, 2, each) for n, each in enumerate(times, 1)]


def harvest(respond, db):
    with serve(respond) as server:
        return threadslice.harvest(server.url, db=db, delay=0, **WINDOW).sources[0]


def test_an_opening_post_that_no_rule_reads_is_not_lost_in_silence(db):
    board = UnknownBoard(discussions(9), MARKUP["fluxbb"], URLS["fluxbb"])

    def respond(asked):
        if "viewtopic.php?id" not in asked.path:
            return board(asked)
        words = f"Does anyone know how best to mend a {'very ' * int(asked.query['id'])}old kettle?"
        opening = r'<div id="p\d+" class="blockpost">.*?(?=<div id="p\d+")'
        return re.sub(opening, words, board(asked), count=1, flags=re.S)

    source = harvest(respond, db)
    assert source.state == "gaps"
    assert any("is in no post" in gap["detail"] for gap in source.gap_list)


def test_a_built_in_profile_is_verified_on_a_live_board(db):
    board = SimBoard(discussions(14))
    shown = r"\d\d-\d\d-2012"

    def respond(asked):
        answer = board(asked)
        if "showthread" in asked.path:
            answer.body = re.sub(shown, re.search(shown, answer.body)[0], answer.body)
        return answer

    source = harvest(respond, db)
    assert exported(db)
    assert any("date of their opening posts" in gap["detail"] for gap in source.gap_list)
