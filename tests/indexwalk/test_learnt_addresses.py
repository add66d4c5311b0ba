"""Telling the addresses of threads from those of forums."""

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
    config, db = tmp_path / "config.yaml", tmp_path / "snapshot.db"
    config.write_text(f"sources: [{{name: sheds, url: 'http://shed.example/', files: ['{site}']}}]")
    threadslice.harvest(config=config, db=db, all_dates=True)
    assert {(post["thread_id"], post["id"], post["author"]) for post in exported(db)} == {
        (f"{n}0", f"{n}{at}", name) for n in range(1, 9) for at, name in enumerate(NAMES)
    }
