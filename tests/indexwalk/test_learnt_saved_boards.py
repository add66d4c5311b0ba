"""Learning small saved boards: their addresses, and what is no date of a post."""

import pytest

import threadslice
from tests.support import exported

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
