"""Learning small saved boards: their addresses, and what is no date of a post."""

from datetime import UTC, datetime

import pytest

import threadslice
from tests.support import exported, write_config

THINGS = ["hinges", "kettles", "gutters", "ladders", "barrows", "lanterns", "shutters", "trellises"]
NAMES = ["Ann", "Boris", "Cora"]
TEXTS = [
    "My {} rusted through over the winter, and I wonder what the rest of you would do about it.",
    "Rub the {} down with wire wool first, then give them two thin coats of paint on a dry day.",
    "I gave up on mine and bought new {} at the market, which cost less than the paint would.",
]


def save(path, title, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    head = f"<head><title>Sheds - {title}</title></head>"
    path.write_text(f"<html>{head}<body><h1>{title}</h1>{body}</body></html>")


def harvest(site):
    db = site.with_name("snapshot.db")
    status = threadslice.harvest(str(site), url="http://shed.example/", db=db, all_dates=True)
    return status.sources[0], exported(db)


def test_threads_listed_in_the_same_markup_as_their_forum_are_no_forums(tmp_path):
    site, rows = tmp_path / "site", ""
    for n, thing in enumerate(THINGS, 1):
        posts = "".join(
            f'<div id="msg-{n}{at}"><span>2012-03-0{n} 1{at + 3}:15</span> by <i>{name}</i>'
            f'<div class="text">{text.format(thing)}</div></div>'
            for at, (name, text) in enumerate(zip(NAMES, TEXTS, strict=True))
        )
        save(site / "talk" / f"{n}0.html", f"Rusty old {thing}", f"<div>{posts}</div>")
        rows += (
            f'<li><b>2012-03-0{n} 13:15</b> <a href="talk/{n}0.html">Rusty old {thing}</a>'
            " <b>2 replies</b></li>"
        )
    save(site / "messages.html", "Messages", f"<ul>{rows}</ul>")
    menu = '<li><a href="messages.html">Messages</a></li><li><a href="photos.html">Photos</a></li>'
    menu += '<li><a href="http://code.example/sheds/raw/data">Raw data</a></li>'
    save(site / "index.html", "Home", f"<ul>{menu}</ul>")
    _, posts = harvest(site)
    assert {(post["thread_id"], post["id"], post["author"]) for post in posts} == {
        (f"{n}0", f"{n}{at}", name) for n in range(1, 9) for at, name in enumerate(NAMES)
    }


@pytest.mark.parametrize("shows_counts", [True, False])
def test_the_day_of_saving_dates_no_post_of_a_board_without_dates(tmp_path, shows_counts):
    site, rows, saved, written = tmp_path / "site", "", "<div>Archived on 15/05/2025</div>", set()
    for n, thing in enumerate(THINGS, 1):
        said = [(NAMES[(n + at) % 3], TEXTS[at].format(thing)) for at in range(1 + n % 3)]
        posts = "".join(
            f'<div><div class="user">{name}</div><div class="text">{text}</div></div>'
            for name, text in said
        )
        save(site / "t" / f"{n}0.html", f"Rusty old {thing}", f"<div>{saved}{posts}</div>")
        count = f" <span>{len(said)}</span>" * shows_counts
        rows += f'<li><a href="t/{n}0.html">Rusty old {thing}</a>{count}</li>'
        written.update(said)
    save(site / "index.html", "Home", f"{saved}<ul>{rows}</ul>")
    source, posts = harvest(site)
    assert source.state == "gaps"
    assert not any(post["created_at"] for post in posts)
    assert {(post["author"], post["text"]) for post in posts} >= (
        written if shows_counts else set()
    )


def save_board(site, render, count=6):
    """Save a board without numbers for its posts, and return each post's author and text."""
    rows, written = "", set()
    for n, thing in enumerate(THINGS, 1):
        said = [
            (f"{NAMES[at % 3]}{n + at}", TEXTS[at % 3].format("old " * at + thing))
            for at in range(count)
        ]
        posts = "".join(
            render(n, name, f"2012-03-0{n} 1{at}:1{at}", text)
            for at, (name, text) in enumerate(said)
        )
        save(site / "t" / f"{n}0.html", f"Rusty old {thing}", f"<div>{posts}</div>")
        rows += (
            f'<tr><td><a href="t/{n}0.html">Rusty old {thing}</a></td><td class="by">Begun by '
            f"{said[0][0]}, who wants to know about {thing}</td><td>{count - 1}</td>"
            f"<td>2012-03-0{n} 1{count - 1}:1{count - 1}</td></tr>"
        )
        written.update(said)
    save(site / "index.html", "Home", f"<table>{rows}</table>")
    return written


def plain_post(_, name, date, text):
    return f'<div><b>{name}</b><span>{date}</span><div class="text">{text}</div></div>'


def test_buttons_that_differ_between_themes_are_no_authors(tmp_path):
    def render(n, name, date, text):
        shown = f"<b>{name}</b>" if n % 2 else name
        return (
            f'<div><div class="side"><img src="/on.gif">{shown}<div>{"Has a shed. " * 20}</div>'
            f'</div><span class="tools"><a href="/q">{("Quote", "Small", "Top", "Cite")[n % 4]}</a>'
            f'</span><p>{date}</p><div class="text">{text}</div></div>'
        )

    written = save_board(tmp_path / "site", render)
    (tmp_path / "site/index.html").unlink()  # Its rows would tell the names.
    _, posts = harvest(tmp_path / "site")
    assert {(post["author"], post["text"]) for post in posts} == written


def test_a_rank_that_links_to_the_profile_is_no_name(tmp_path):
    def render(n, name, date, text):
        shown = f'<a href="http://{name}.example/">{name}</a>' if name[0] != "A" else name
        return (
            f'<div><div class="author"><b>{shown}</b> <i><a href="/profile/{name}">Member</a></i>'
            f'</div><p>{date}</p><div class="text">{text}</div></div>'
        )

    written = save_board(tmp_path / "site", render)
    (tmp_path / "site/index.html").unlink()
    _, posts = harvest(tmp_path / "site")
    assert {(post["author"], post["text"]) for post in posts} == written


@pytest.mark.parametrize(
    "furniture",
    [
        '<div id="alert_7">[ Ann tehrirlidi 2012-04-01 14:43 de ]</div>',
        '<span style="display:none">J]Tq{n}H</span>',
        '<font class="jammer">8yUV{n}</font>',
    ],
)
def test_edit_notes_in_any_language_and_unseen_noise_are_no_text(tmp_path, furniture):
    def render(n, name, date, text):
        return plain_post(n, name, date, text + furniture.format(n=n) * (name == "Ann1"))

    written = save_board(tmp_path / "site", render)
    _, posts = harvest(tmp_path / "site")
    assert {(post["author"], post["text"]) for post in posts} == written


def test_a_listing_is_not_stored_as_a_thread_where_scripts_write_the_posts(tmp_path):
    site = tmp_path / "site"
    save_board(site, lambda _, name, date, text: f"<script>top('{name}', '{date}')</script>{text}")
    listing = (site / "index.html").read_text()
    for n in range(1, 5):
        page = listing.replace("Home", f"Room {'ABCDE'[n]}").replace("Rusty", "Bent" * n)
        (site / f"room{n}.html").write_text(page.replace("wants", "so " * n + "wants"))
    source, posts = harvest(site)
    assert (source.state, posts) == ("gaps", [])


def test_a_longer_page_that_passes_for_the_first_does_not_replace_the_opening_post(tmp_path):
    site = tmp_path / "site"
    written = save_board(site, plain_post)
    later = (plain_post(1, f"Dan{n}", f"2012-04-0{n} 15:00", f"Bump {n}") for n in range(1, 9))
    save(site / "t" / "10" / "9.html", "Rusty old hinges", f"<div>{''.join(later)}</div>")
    source, posts = harvest(site)
    assert {(post["author"], post["text"]) for post in posts} >= written
    assert source.state == "gaps" or len(posts) == len(written) + 8


def test_boxes_known_by_their_style_with_a_byline_that_changes_its_verb(tmp_path):
    def render(_, name, date, text):
        verb, colour = ("posted", "blue") if "10:10" in date else ("replied", "green")
        byline = f"<h2>{name} {verb} on {date}</h2>"
        return f'<div style="padding:3px;background:{colour}">{byline}{text}</div><div>*</div>'

    written = save_board(tmp_path / "site", render, count=4)
    _, posts = harvest(tmp_path / "site")
    assert {(post["author"], post["text"]) for post in posts} == written


def test_a_title_about_time_zones_does_not_give_the_boards_zone(tmp_path):
    save_board(tmp_path / "site", plain_post)
    index = tmp_path / "site/index.html"
    asked = '<p><a href="t/99.html">All times are GMT +5, why?</a></p></body>'
    index.write_text(index.read_text().replace("</body>", asked))
    _, posts = harvest(tmp_path / "site")
    assert min(post["created_at"] for post in posts) == "2012-03-01T10:10:00Z"


@pytest.mark.parametrize("tooltip", ["title", "data-content", "data-original-title"])
def test_a_tooltip_dates_a_post_that_shows_only_its_age(tmp_path, tooltip):
    def render(n, name, date, text):
        return plain_post(n, name, f'<span {tooltip}="{date}">over 9 years ago</span>', text)

    save_board(tmp_path / "site", render)
    _, posts = harvest(tmp_path / "site")
    assert min(post["created_at"] for post in posts) == "2012-03-01T10:10:00Z"


@pytest.mark.parametrize("form", ["<p><b>Joined:</b> Thu {}</p>", "<b>Registered on:</b><p>{}</p>"])
def test_the_date_of_joining_dates_no_post(tmp_path, form):
    def render(_, name, date, text):
        byline = f'<b class="user">{name}</b>{form.format(date)}'
        return f'<div>{byline}<div class="text">{text}</div></div>'

    written = save_board(tmp_path / "site", render)
    source, posts = harvest(tmp_path / "site")
    assert {(post["author"], post["text"]) for post in posts} == written
    assert (source.state, {post["created_at"] for post in posts}) == ("gaps", {None})


def test_a_byline_that_begins_with_the_date_of_joining_still_dates_its_post(tmp_path):
    def render(n, name, date, text):
        return plain_post(n, name, f"Joined: Mar {len(name)}, 2001 Posted: {date}", text)

    save_board(tmp_path / "site", render)
    _, posts = harvest(tmp_path / "site")
    assert min(post["created_at"] for post in posts) == "2012-03-01T10:10:00Z"


def test_a_date_that_each_member_has_in_every_thread_dates_no_post(tmp_path):
    def render(n, name, _, text):
        joined = f"Liittynyt 2001-0{len(name.rstrip('0123456789'))}-09 14:30"
        return plain_post(n, name.rstrip("0123456789"), joined, text)

    written = save_board(tmp_path / "site", render)
    source, posts = harvest(tmp_path / "site")
    assert (source.state, len(posts)) == ("gaps", len(written))
    assert {post["created_at"] for post in posts} == {None}


def test_a_deleted_member_is_not_named_after_the_rank(tmp_path):
    site = tmp_path / "site"

    def render(_, name, date, text):
        side = f'<a href="/user/{name}"><b>{name.replace("Cora3", "")}</b></a><p><b>Member</b></p>'
        return f'<div><div class="side">{side}</div><p>{date}</p><div>{text}</div></div>'

    written = save_board(site, render)
    rules = {"thread": {"author": './/div[@class="side"]//b'}}  # As a sample without one can give.
    source = {"name": "s", "url": "http://shed.example/", "files": [str(site)], "rules": rules}
    status = threadslice.harvest(config=write_config(tmp_path, source), all_dates=True)
    assert {(post["author"], post["text"]) for post in exported(status.db)} == {
        (None if name == "Cora3" else name, text) for name, text in written
    }


def epoch(date):
    return int(datetime.fromisoformat(date).replace(tzinfo=UTC).timestamp())


@pytest.mark.parametrize(
    "shown",
    [
        lambda date: f'<time datetime="{date.replace(" ", "T")}Z"></time>',
        lambda date: f'<span utcms="{epoch(date)}000"></span>',
        lambda date: f'<span data-created="{epoch(date)}">9 years ago</span>',
    ],
)
def test_a_time_that_is_left_to_a_script_dates_its_post_unless_it_is_an_edits(tmp_path, shown):
    def render(_, name, date, text):
        label = "<i>edited </i>" * (date == "2012-03-02 13:13")
        return f'<div><b>{name}</b><p>{label}{shown(date)}</p><div class="text">{text}</div></div>'

    written = save_board(tmp_path / "site", render)
    source, posts = harvest(tmp_path / "site")
    assert {(post["author"], post["text"]) for post in posts} == written
    dates = {f"2012-03-0{n}T1{at}:1{at}:00Z" for n in range(1, 9) for at in range(6)}
    assert {post["created_at"] for post in posts} == dates - {"2012-03-02T13:13:00Z"} | {None}
    assert source.gaps_by_reason == {"unreadable date": 1}


def test_the_settings_above_a_static_sites_sources_are_nobodys_words(tmp_path):
    written = save_board(tmp_path / "site", plain_post)
    for page, thing in zip(sorted(tmp_path.glob("site/t/*")), THINGS, strict=True):
        settings = f"---\nlayout: topic\ndescription: An old thread of our board, on {thing}\n---\n"
        page.write_text(settings + page.read_text().partition("<body>")[2])
    source, posts = harvest(tmp_path / "site")
    assert source.state == "complete"
    assert {(post["author"], post["text"]) for post in posts} == written


def test_a_single_long_thread_has_its_menu_left_out_and_its_guests_named(tmp_path):
    pages = "".join(f"<option>{first}-{first + 99}</option>" for first in range(1, 9000, 100))
    menu = '<a href="http://host.example/">Back to the list of all our boards</a>'
    said = [(f"{NAMES[at % 3]}{at}", TEXTS[at % 3].format("old " * at)) for at in range(40)]
    posts = "".join(
        f"<dt>{at + 1}: <{tag}><b>{name}</b></{tag.split()[0]}> "
        f"2012/03/01 10:{at + 10}</dt><dd>{text}</dd>"
        for at, (name, text) in enumerate(said)
        for tag in ["font" if at % 15 == 14 else 'a href="mailto:sage"']
    )
    body = f'<div class="menu">{menu} | <select>{pages}</select></div><dl>{posts}</dl>'
    save(tmp_path / "site/thread/10.html", "Hinges", body)
    _, posts = harvest(tmp_path / "site")
    assert [post["author"] for post in posts] == [name for name, _ in said]


def test_a_page_of_writing_without_dates_is_named_if_the_layout_is_in_doubt(tmp_path):
    save_board(tmp_path / "site", lambda n, name, _, text: plain_post(n, name, "", text))
    lines = "".join(
        f"<p>{name}: {'nobody has yet said this about sheds, ' * 4}</p>" for name in NAMES
    )
    save(tmp_path / "site/old-talk.html", "Old talk", lines)
    source, posts = harvest(tmp_path / "site")
    unread = [gap["url"] for gap in source.gap_list if gap["reason"] == "page not understood"]
    assert (len(posts), unread) == (48, ["http://shed.example/old-talk.html"])


def test_the_rank_under_a_guests_name_is_no_part_of_it(tmp_path):
    def render(_, name, date, text):
        member, guest = f'<a href="/u/{name}">{name}</a>', "<b>Anonymous</b><br>Not registered"
        who = guest if name[0] == "B" else member
        return f'<div><font>{who}</font><p>{date}</p><div class="text">{text}</div></div>'

    written = save_board(tmp_path / "site", render)
    _, posts = harvest(tmp_path / "site")
    assert {(post["author"], post["text"]) for post in posts} == {
        ("Anonymous" if name[0] == "B" else name, text) for name, text in written
    }


def test_answers_are_read_although_the_comments_inside_them_hold_more_writing(tmp_path):
    def render(n, name, date, text):
        byline = f"<div><b>{name}</b> <i>{date}</i></div>"
        if date.endswith("0"):
            return f'<table><tr><td><div class="question">{text}</div>{byline}</table>'
        comments = "".join(
            f'<div class="comment"><div class="said">{name} is wrong about {THINGS[n - 1]}, '
            f"{'and I shall say why, ' * at}at length.</div>"
            f"<b>Dora{n}{at}</b> <i>{date}:0{at}</i></div>"
            for at in range(3, 7)
        )
        return f'<div class="answer"><div class="answer-body">{text}</div>{byline}{comments}</div>'

    written = save_board(tmp_path / "site", render, count=3)
    (tmp_path / "site/index.html").unlink()
    _, posts = harvest(tmp_path / "site")
    assert {(post["author"], post["text"]) for post in posts} > written
    assert len(posts) == 8 * (3 + 2 * 4)


def test_a_heading_with_the_first_posts_byline_is_no_post(tmp_path):
    def render(n, name, date, text):
        about = f"What shall I do about the {THINGS[n - 1]} that I was left in 199{n}? " * 3
        heading = f'<div class="about"><b>{name}</b><span>{date}</span><p>{about}</p></div>'
        return (
            heading * date.endswith("0") + f"<article>{plain_post(n, name, date, text)}</article>"
        )

    written = save_board(tmp_path / "site", render, count=3)
    (tmp_path / "site/index.html").unlink()
    _, posts = harvest(tmp_path / "site")
    assert {(post["author"], post["text"]) for post in posts} == written


def test_menus_that_name_the_author_do_not_make_a_thread_a_listing(tmp_path):
    def render(_, name, date, text):
        menu = f'<p><a href="/search.php?do=finduser&u={name}">Find all posts by {name}</a></p>'
        return f'<div><b>{name}</b><span>{date}</span>{menu}<div class="text">{text}</div></div>'

    written = save_board(tmp_path / "site", render)
    source, posts = harvest(tmp_path / "site")
    assert source.state == "complete"
    assert {(post["author"], post["text"]) for post in posts} == written


def test_a_theme_that_defeats_a_sites_own_reader_is_learnt(tmp_path):
    written = save_board(tmp_path / "site", plain_post)
    for page in tmp_path.glob("site/**/*.html"):
        generator = '<head><meta name="generator" content="Discourse 1.0">'
        page.write_text(page.read_text().replace("<head>", generator))
    _, posts = harvest(tmp_path / "site")
    assert {(post["author"], post["text"]) for post in posts} == written


def test_a_view_from_the_middle_of_a_thread_does_not_replace_its_opening_post(tmp_path):
    written = save_board(tmp_path / "site", plain_post)
    later = (
        plain_post(1, "Ann1", f"2012-03-09 10:2{at}", TEXTS[at % 3].format(f"hinges, size {at},"))
        for at in range(1, 9)
    )
    save(tmp_path / "site/t/10/7.html", "Rusty old hinges", f"<div>{''.join(later)}</div>")
    source, posts = harvest(tmp_path / "site")
    assert {(post["author"], post["text"]) for post in posts} >= written
    assert {gap["url"] for gap in source.gap_list} == {"http://shed.example/t/10/7.html"}
