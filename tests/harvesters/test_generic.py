"""Whole harvests of simulated boards that no profile knows."""

import re
from datetime import timedelta

import pytest

import threadslice
from indexwalk.dates.stamp import Span, Stamp
from indexwalk.page import Page, Row
from indexwalk.walk.listing import ListingWalk
from indexwalk.walk.paging import Pager
from tests.support import exported
from tests.support.board import START, WINDOW, SimBoard, SimThread, generate
from tests.support.server import serve
from tests.support.unknown_board import URLS, UnknownBoard, author_of, title_of, words_of
from tests.support.unknown_markup import MARKUP

pytestmark = pytest.mark.slow

SAMPLE = 17
SHAPES = [(name, name) for name in MARKUP if name in URLS] + [
    ("tables", "wordless"),
    ("fluxbb", "kunena"),
]


def harvest(respond, db, path="/", **flags):
    with serve(respond) as server:
        url = server.url + path[1:]
        return threadslice.harvest(url, db=db, delay=0, **WINDOW | flags).sources[0], server.asked


def fluxbb(threads):
    return UnknownBoard(threads, MARKUP["fluxbb"], URLS["fluxbb"])


def own_words(post):
    return " ".join(line for line in post["text"].splitlines() if not line.startswith(">")).strip()


@pytest.mark.parametrize(("markup", "urls"), SHAPES)
def test_the_slice_is_exact_and_skips_most_of_the_board(db, markup, urls):
    threads = generate(110, seed=3, replies=(0, 0, 1, 2, 3, 12))
    board = UnknownBoard(threads, MARKUP[markup], URLS[urls])
    source, asked = harvest(board, db, board.urls.entry)
    wanted = SimBoard(threads).wanted()
    assert (source.state, source.posts) == ("complete", len(wanted))
    assert any("profile was learnt" in note for note in source.notes)
    assert len(asked) - SAMPLE < len(board.pages) * (0.7 if markup == "bbpress" else 0.45)
    by_id = {str(thread.id): thread for thread in threads}
    for post in exported(db):
        thread, place = by_id[post["thread_id"]], post["position"]
        key = thread.post_id(place)
        assert str(key) in wanted
        assert post["id"] == str(key) or (place == 0 and post["id"] == f"t{thread.id}")
        assert post["created_at"] == f"{thread.times[place]:%Y-%m-%dT%H:%M:%SZ}"
        assert (post["author"], post["thread_title"]) == (author_of(key), title_of(thread.id))
        assert own_words(post) == words_of(key) + " see" * (key % 2)
        assert ("> qt" in post["text"]) == (place % 3 == 2)
        assert len(post["links"]) == key % 2


def test_forced_on_a_known_engine_it_asks_for_old_threads_and_start_order(db):
    board = SimBoard(generate(150), rows_per_page=10)
    source, asked = harvest(board, db, engine="generic")
    # Nothing on this board says that forum 5 is empty.
    assert ["f=5" in gap["url"] for gap in source.gap_list] == [True]
    assert {post["id"] for post in exported(db)} == board.wanted()
    assert any("sort=dateline" in each.path for each in asked)


def test_a_forum_as_the_target_brings_its_sub_forums_and_no_other(db):
    threads = generate(100)
    harvest(fluxbb(threads), db, "/viewforum.php?id=3")
    inside = SimBoard([thread for thread in threads if thread.forum > 2])
    assert {post["id"] for post in exported(db)} == inside.wanted()


def notice(words):
    """Beside a clock, which must not pass for the date of a post."""
    rest = f'<div class="content">{words}</div><div>May 4, 2012, 10:00</div></body>'
    return lambda page: re.sub('<div id="main">.*', rest, page, flags=re.S)


FAULTS = {
    "login wall": notice("You do not have permission to view these forums."),
    "error page": notice("Error: Unable to fetch topic list."),
    "parked domain": lambda page: "<title>tin.example</title><h1>This domain may be for sale</h1>",
    "page not understood": notice("Back soon."),
}


@pytest.mark.parametrize("place", ["viewforum.php?id=2", "viewtopic.php?id=1"])
@pytest.mark.parametrize("reason", FAULTS)
def test_a_page_without_its_content_is_a_gap(db, reason, place):
    times = [START + timedelta(days=20)] * 2
    board = fluxbb([SimThread(1, 2, times), SimThread(2, 3, times)])

    def respond(asked):
        return FAULTS[reason](board(asked)) if asked.path.endswith(place) else board(asked)

    source, _ = harvest(respond, db)
    assert (source.state, source.gaps_by_reason, source.posts) == ("gaps", {reason: 1}, 2)


def test_a_post_with_an_unreadable_date_is_a_gap(db):
    board = fluxbb([SimThread(1, 2, [START + timedelta(days=day) for day in (3, 4, 5)])])

    def respond(asked):
        answer = board(asked)
        is_thread = "viewtopic.php?id" in asked.path
        return answer.replace("2012-02-05 00:00:00", "a while back") if is_thread else answer

    assert harvest(respond, db)[0].gaps_by_reason == {"unreadable date": 1}


def test_a_notice_that_is_marked_up_like_a_text_does_not_replace_it(db):
    times = [START + timedelta(days=day) for day in (3, 4, 5, 6, 7)]
    board = UnknownBoard(
        [SimThread(n, 2, times) for n in range(1, 10)], MARKUP["phorum"], URLS["phorum"]
    )
    body = '<div class="message-body">'

    def respond(asked):
        if not asked.path.endswith((",1", ",2")):
            return board(asked)
        return board(asked).replace(body, f"{body}A moderator has pinned this.</div>{body}", 1)

    harvest(respond, db, board.urls.entry)
    openings = [post for post in exported(db) if post["position"] == 0]
    assert sorted(post["text"][:6] for post in openings) == [f"pk{n}000" for n in range(1, 10)]


def test_a_calendar_ends_at_once_with_a_gap(db):
    days = "".join(
        f'<tr><td><a href="/calendar.php?day={day}">May {day}, 2012</a></td><td>0</td></tr>'
        for day in range(1, 32)
    )
    page = f"""<title>Forum calendar</title><a href="/viewforum.php?id=1">Forum</a>
<table>{days}</table><a rel="next" href="/calendar.php?month=6">Next</a>"""
    source, asked = harvest(lambda asked: page, db, "/calendar.php")
    assert (source.state, source.posts, len(asked) < 5) == ("gaps", 0, True)


def sub_forum(href):
    return f"""<title>Forum</title><table><tr><th>Forum</th><th>Topics</th><th>Posts</th></tr>
<tr><td><a class="forumtitle" href="{href}">Deeper</a></td><td>3</td><td>9</td></tr></table>"""


def test_a_path_that_repeats_ends_with_a_gap(db):
    source, asked = harvest(lambda asked: sub_forum("deeper/"), db, "/forums/forum/top/")
    assert source.state == "gaps"
    assert len(asked) < 8


def test_forums_that_lead_only_to_further_forums_end_with_a_gap(db):
    def respond(asked):
        return sub_forum(f"/viewforum.php?id={int(asked.query.get('id', 0)) + 1}")

    source, asked = harvest(respond, db, "/viewforum.php?id=1")
    assert source.state == "gaps"
    assert len(asked) < 110


@pytest.mark.parametrize("script", ["viewforum", "viewtopic"])
@pytest.mark.parametrize("cycle", [1, 2])
def test_paging_that_never_ends_does_with_a_gap(db, script, cycle):
    times = [START + timedelta(hours=hours) for hours in range(12)]
    threads = [
        SimThread(n, 2, [time + timedelta(days=n) for time in times[:1]]) for n in range(2, 25)
    ]
    board = fluxbb([SimThread(1, 2, times), *threads])

    def respond(asked):
        if script not in asked.path or not re.search(
            r"forum.php\?id=2|topic.php\?id=1\b", asked.path
        ):
            return board(asked)
        number, first = int(asked.query.get("p", 1)), asked.path.partition("&")[0]
        assert number < 60
        link = f'<a href="{first}&p={number + 1}">{number + 1}</a>'
        pager = f'<div class="pagelink"><b>{number}</b> {link}'
        page = board.html(first + "&p=2" * ((number - 1) % cycle))
        return re.sub('<div class="pagelink">.*?(?=</div>)', pager, page)

    source, asked = harvest(respond, db)
    assert source.state == "gaps"
    assert len(asked) < 70


@pytest.mark.parametrize("script", ["viewforum", "viewtopic"])
def test_paging_that_invents_new_pages_ends_with_a_gap(db, script):
    times = [START + timedelta(hours=hours) for hours in range(3)]
    later = [SimThread(n, 2, [START + timedelta(days=400 + n)]) for n in range(2, 6)]
    board = fluxbb([SimThread(1, 2, times), *later])
    first = f"/{script}.php?id={2 if script == 'viewforum' else 1}"

    def respond(asked):
        if asked.path.partition("&")[0] != first:
            return board(asked)
        number = int(asked.query.get("p", 1))
        assert number < 100
        page = board.html(first)
        if number > 1:
            ids = r'(topic.php\?id=)(?=[2-5]")' if script == "viewforum" else r'(pid=|[#"]p)(?=\d)'
            page = re.sub(ids, rf"\g<1>{number}000", page)
        link = f'<a href="{first}&p={number + 1}">{number + 1}</a>'
        return page.replace("</body>", f'<div class="pager"><b>{number}</b> {link}</div></body>')

    source, asked = harvest(respond, db)
    assert source.state == "gaps"
    assert 50 < sum(each.path.startswith(first) for each in asked) < 60


def test_a_board_that_names_no_zone_has_it_read_from_its_feed(db):
    threads = generate(60, seed=3, replies=(0, 1, 2))
    ahead = [
        SimThread(thread.id, thread.forum, [time + timedelta(hours=10) for time in thread.times])
        for thread in threads
    ]
    board = fluxbb(ahead)

    def respond(asked):
        if asked.path == "/feed":
            return "".join(f"<updated>{t.times[-1]:%FT%TZ}</updated>" for t in threads)
        link = '<head><link rel="alternate" type="application/atom+xml" href="/feed">'
        return board.html(asked.path).replace("<head>", link) if asked.path in board.pages else ""

    source, _ = harvest(respond, db)
    assert any("UTC+10:00" in note and "feed" in note for note in source.notes)
    starts = {str(thread.id): f"{thread.times[0]:%FT%TZ}" for thread in threads}
    got = {p["thread_id"]: p["created_at"] for p in exported(db) if p["position"] == 0}
    assert got
    assert got.items() <= starts.items()


@pytest.mark.parametrize("select", ["started", "active"])
def test_a_listing_with_the_newest_threads_first_is_read_until_it_has_passed(db, select):
    threads = generate(300, seed=5, replies=(0, 1, 2))
    board = UnknownBoard(threads, MARKUP["minibb"], URLS["minibb"])
    for page in board.pages.values():
        if page[0] == board._listing:
            page[2].sort(key=lambda thread: (thread.sticky, thread.times[0]), reverse=True)
    _, asked = harvest(board, db, select=select)
    assert {post["id"] for post in exported(db)} == SimBoard(threads).wanted(select)
    listings = {path for path in board.pages if "vtopic" in path}
    assert (listings <= {each.path for each in asked}) == (select == "active")


def test_dates_too_vague_to_differ_from_row_to_row_still_stop_a_walk():
    def page(number):
        rows = [Row(str(9000 - number * 10 - at), "", last_post=Stamp("")) for at in range(10)]
        for at, row in enumerate(rows):
            middle = 10**9 - (number * 10 + at) * 86400
            row.last_post.span = Span(middle - 30 * 86400, middle + 30 * 86400)
        return Page("", rows=rows, pager=Pager(number, 200))

    walk, read = ListingWalk(""), 0
    while number := walk.next_page(10**9 - 200 * 86400, 10**9, 0):
        walk.observe(number, page(number))
        read += 1
    assert 23 <= read <= 24
