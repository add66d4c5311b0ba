"""The generic engine, a page at a time."""

import json
import random
import re
from dataclasses import replace

import pytest

import threadslice
from indexwalk.page import Kind
from indexwalk.reader import BoardReader
from indexwalk.urls.places import guess_place
from indexwalk.urls.shapes import id_in, shape_of
from tests.support.board import SimBoard, generate
from tests.support.server import Asked
from tests.support.unknown_board import NOW, URLS, UnknownBoard, Urls
from tests.support.unknown_markup import MARKUP

pytestmark = pytest.mark.slow

THREADS = generate(40, replies=(0, 1, 3, 7))
LONG = next(thread for thread in THREADS if len(thread.times) > 5 and thread.id > 1)
HOSTED = {
    "yuku": (
        "shed.yuku.com",
        "/forums/{f}/{name}",
        "?page={page}",
        "/topic/{t}/{slug}",
        "?page={page}",
    ),
    "zetaboards": (
        "s6.zetaboards.com",
        "/shed/forum/{f}/",
        "{page}/",
        "/shed/topic/{t}/",
        "{page}/",
    ),
    "invisionfree": (
        *("z3.invisionfree.com", "/shed/index.php?showforum={f}", "&st={offset}"),
        *("/shed/index.php?showtopic={t}", "&st={offset}"),
    ),
    "proboards": (
        "shed.proboards.com",
        "/board/{f}/{name}",
        "?page={page}",
        "/thread/{t}/{slug}",
        "?page={page}",
    ),
    "tapatalk": (
        *("www.tapatalk.com", "/groups/shed/{name}-f{f}/", "index-s{offset}.html"),
        *("/groups/shed/{slug}-t{t}.html", "?start={offset}"),
    ),
    "gaia": (
        "www.gaiaonline.com",
        "/forum/{name}/f.{f}/",
        "?start={offset}",
        "/forum/{name}/{slug}/t.{t}/",
        "?sequence={page}",
    ),
}


def read(board, reader, path, host="shed.example"):
    return reader.read(board.html(path), f"http://{host}{path}", NOW)


@pytest.mark.parametrize("engine", HOSTED)
def test_a_hosted_forum_is_named_and_its_ids_come_from_its_addresses(engine):
    host, *shapes = HOSTED[engine]
    urls = Urls(*shapes, post=shapes[2] + "#p{p}", member="/profile/{u}")
    board, reader = UnknownBoard(THREADS, MARKUP["fluxbb"], urls), BoardReader()
    listing = read(board, reader, board.url(2, page=2), host)
    assert (listing.engine, listing.id, listing.pager.number) == (engine, "2", 2)
    assert {row.id for row in listing.rows} <= {str(t.id) for t in THREADS if t.forum == 2}
    assert listing.rows
    path = board.url(LONG.forum, LONG, 2)
    thread = read(board, reader, path, host)
    assert (thread.id, thread.pager.number, len(thread.posts)) == (str(LONG.id), 2, 3)
    assert guess_place(f"http://{host}{path}") == (Kind.THREAD, str(LONG.id))


@pytest.mark.parametrize(
    ("form", "later"),
    [
        ("/read.php?7,{}", "/read.php?9,{},page=2"),
        ("/viewthread-84-{}.html", "/viewthread-3-{}-2.html"),
        ("/forum/14-cats/{}-a-b", "/forum/9-dogs/{}-c?start=6"),
        ("/index.php?action=vthread&forum=1&topic={}", "/?topic={}&forum=2&action=vthread"),
        ("/2_{}_0.html", "/14_{}_3.html"),
        ("/index.php?p=/discussion/{}/a-b", "/index.php?p=/discussion/{}/c/p2"),
        ("/index.php?t=msg&th={}", "/index.php?t=msg&th={}&start=40"),
        ("/talk/top-10-tips-t{}.html", "/talk/2-more-t{}-s20.html"),
    ],
)
def test_a_shape_learnt_in_one_forum_holds_in_another(form, later):
    shape = shape_of([f"http://shed.example{form.format(key)}" for key in (512, 77, 9031)])
    assert id_in([shape], f"http://shed.example{later.format(4242)}") == "4242"


def test_a_lone_post_is_dated_by_neither_its_authors_joining_nor_its_edit():
    html = """<title>Sheds - Forum</title><h1>Forum</h1><div id="p77"><div class="postbody">
<p class="author">by <a href="/profile/4">Ann</a> » Tue May 29, 2012 12:09 pm</p>
<div class="content">Short.</div><div>[Von Ann am 30. Mai 2012, 10:00 bearbeitet]</div></div>
<dl><dd><strong>Joined:</strong> Mon May 28, 2012 9:05 pm</dd></dl></div>"""
    [post] = (
        BoardReader(only="generic").read(html, "http://shed.example/topic/9").to_dict()["posts"]
    )
    assert (post["id"], post["author"], post["text"]) == ("77", "Ann", "Short.")
    assert post["created_at"] == "2012-05-29T12:09:00"


def test_a_long_style_sheet_does_not_crowd_out_the_posts():
    board = UnknownBoard(THREADS, MARKUP["fluxbb"], URLS["fluxbb"])
    path = board.url(LONG.forum, LONG)
    plain = board.html(path)
    styled = plain.replace("</head>", f"<style>{'p { color: red }' * 30_000}</style></head>")
    pages = [BoardReader().read(html, f"http://shed.example{path}") for html in (plain, styled)]
    assert len(pages[1].posts) == len(pages[0].posts) > 1


def test_a_theme_that_its_profile_cannot_read_keeps_its_engine():
    board = UnknownBoard(
        THREADS, MARKUP["minibb"], replace(URLS["fluxbb"], thread="/showthread.php?t={t}")
    )
    head = SimBoard([])(Asked("/", {})).body.partition("<body>")[0]
    path = board.url(LONG.forum, LONG)
    reader = BoardReader(engine_name="vbulletin4")
    page = reader.read(head + board.html(path), f"http://shed.example{path}")
    assert (page.engine, page.kind, len(page.posts)) == ("vbulletin", Kind.THREAD, 5)
    assert reader.engine_name == "vbulletin4"


@pytest.mark.parametrize("numbering", ["by place", "none"])
def test_posts_without_ids_of_their_own_get_distinct_and_stable_ones(numbering):
    board = UnknownBoard(THREADS, MARKUP["minibb"], URLS["minibb"])

    def ids(reader):
        for path in (path for path in board.pages if "vthread" in path):
            number = (lambda found: f"msg{int(found[1]) + 1}") if numbering == "by place" else "top"
            html = re.sub(r"msg\d+?(\d{3})\b", number, board.html(path))
            yield from (post.id for post in reader.read(html, "http://shed.example" + path).posts)

    first = list(ids(BoardReader()))
    assert len(set(first)) == sum(len(thread.times) for thread in THREADS)
    assert list(ids(BoardReader())) == first


def test_a_listing_with_only_next_and_previous_links_knows_its_page():
    board = UnknownBoard(generate(45, forums=(2,)), MARKUP["fluxbb"], URLS["kunena"])
    links = '<a href="?start=10">Previous</a> <a href="?start=30">Next</a>'
    html = re.sub(r"Pages: .*?(?=</div>)", links, board.html("/forum/general?start=20"))
    pager = threadslice.inspect(html, "http://shed.example/forum/general?start=20").pager
    assert (pager.number, pager.next_url()) == (3, "http://shed.example/forum/general?start=30")


def test_a_member_list_gives_members_and_their_sites():
    rows = "".join(
        f'<tr><td><a href="profile.php?id={n}">user{n}</a></td><td>2009-01-0{n}</td>'
        f"<td>{f'<a href=http://site{n}.example/>Website</a>' * (n % 2)}</td></tr>"
        for n in range(1, 6)
    )
    html = f"<title>User list - Shed forum</title><table>{rows}</table><a href=http://ad.example>Ad</a>"
    page = threadslice.inspect(html, "http://shed.example/userlist.php")
    assert (page.kind, [member.id for member in page.members]) == (Kind.MEMBERLIST, list("12345"))
    assert page.websites == [f"http://site{n}.example/" for n in (1, 3, 5)]


def test_comments_under_an_article_are_no_thread():
    comments = "".join(
        f'<li id="comment-{n}"><b class="comment-author">Reader {n}</b><time>May {n}, 2012</time>'
        f'<div class="comment-content">Well said, number {n}.</div></li>'
        for n in range(1, 6)
    )
    html = f'<title>On sheds</title><p>{"Words. " * 200}</p><ol class="commentlist">{comments}</ol>'
    page = threadslice.inspect(html, "http://blog.example/2012/05/on-sheds/")
    assert (page.kind, page.engine, page.posts) == (Kind.OTHER, None, [])


def test_an_archives_own_error_page_is_said_to_be_one():
    html = "<title>Wayback Machine</title><p>The Wayback Machine has not archived that URL.</p>"
    page = threadslice.inspect(html, "http://shed.example/viewforum.php?id=2")
    assert (page.kind, page.problem) == (Kind.OTHER, "archive's error page")


@pytest.mark.parametrize("markup", MARKUP)
def test_no_damage_to_a_page_or_its_address_raises(markup):
    rng, board = random.Random(markup), UnknownBoard(THREADS, MARKUP[markup], URLS["phorum"])
    junk = [
        "<div>" * 300,
        "</table>",
        "<a href='http://['>x</a>",
        "<?x ?>",
        "\x01",
        "²",
        "9" * 5000,
    ]
    for path in rng.sample(sorted(board.pages), 15):
        pieces = re.split("(?=<)", board.html(path))
        for _ in range(12):
            pieces[rng.randrange(len(pieces))] = rng.choice(["", "", *junk, rng.choice(pieces)])
        url = rng.choice([f"http://shed.example{path}", "", "http://[x"])
        assert json.dumps(threadslice.inspect("".join(pieces), url).to_dict())
