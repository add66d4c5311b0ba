"""Boards that have a page for each post, and texts that have no element of their own."""

import random
from dataclasses import dataclass, field
from datetime import datetime, timedelta

import pytest

from tests.support.one_source import harvested, said
from tests.support.server import Answer, serve

pytestmark = pytest.mark.slow

NAMES = ["Ann Reed", "Bo", "Cyril", "Dana Holt", "Edda", "Finn", "Greta Moss"]
WORDS = "kettle hinge roof copper ladder varnish gutter bracket timber shingle latch sill".split()
FORM = """<form method=post action="/post.pl">Your name: <input name=n><br>Your mail: <input name=m>
<p>Message:<br><textarea name=b>{quoted}</textarea><p><input type=submit value=Send></form>"""
LOOSE = """<h1>{title}</h1><hr><p>Written by {author} ({key}.0.0.1) on {date}:<p>{answers}{text}
<br><br><hr><p><a name=below>Answers so far:</a><br>{tree}<hr><p>Write an answer<p>"""
BOXED = """<h1>{title}</h1><div class=who><b>{author}</b> <span>{date}</span></div><p>{answers}
<div class=message>{text}</div><div class=tree>{tree}</div>"""
LINES = """<h1>{title}</h1><div>Author: <b>{author}</b><br>Date: <i>{date}</i><br>{answers}</div>
{text}<hr>Answers so far:{tree}<hr>"""


@dataclass
class Message:
    id: int
    at: datetime
    parent: "Message | None"
    subject: str
    text: str
    replies: list = field(default_factory=list)

    @property
    def root(self):
        return self.parent.root if self.parent else self

    @property
    def title(self):
        return f"Re: {self.root.subject}" if self.parent else self.subject

    @property
    def author(self):
        return NAMES[self.id * 3 % len(NAMES)]


def generate(count=45):
    """A post every two days from January 2012, so that some of February's answer older threads."""
    rng, messages = random.Random(4), []
    for key in range(11, 11 + count):
        parent = rng.choice(messages[-8:]) if key % 3 != 2 else None
        at = datetime(2012, 1, 1) + timedelta(days=2 * (key - 11), minutes=rng.randrange(1440))
        lines = (" ".join(rng.choices(WORDS, k=9)) + "." for _ in range(1 + key % 4))
        message = Message(key, at, parent, " ".join(rng.sample(WORDS, 3)).title(), "\n".join(lines))
        messages.append(message)
        if parent:
            parent.replies.append(message)
    return messages


def tree(messages, folder=""):
    items = "".join(
        f'<li><a href="{folder}{m.id}.html">{m.title}</a> - <b>{m.author}</b> '
        f"<i>{m.at:%Y-%m-%d %H:%M}</i>{tree(m.replies, folder)}"
        for m in reversed(messages)
    )
    return f"<ul>{items}</ul>"


def html(title, body):
    return f"<html><head><title>{title}</title></head><body>{body}</body></html>"


def pages_of(messages, layout=LOOSE, listed=tree):
    roots = [message for message in messages if not message.parent]
    menu = '<ul><li><a href="/">Home</a><li><a href="/links.html">Links</a></ul>'
    pages = {"index.html": html("Shed talk", f"<h1>Shed talk</h1>{menu}{listed(roots, 'msg/')}")}
    for m in messages:
        up = m.parent and f'In answer to: <a href="{m.parent.id}.html">{m.parent.title}</a><p>'
        body = layout.format(
            title=m.title,
            key=m.id,
            author=m.author,
            date=f"{m.at:%Y-%m-%d %H:%M}",
            answers=up or "",
            text=m.text.replace("\n", ["<p>", "<br>", "<hr>"][m.id % 3]),
            tree=tree(m.replies),
        )
        pages[f"msg/{m.id}.html"] = html(m.title, body + FORM.format(quoted=m.text))
    return pages


def live(folder, pages, **top):
    with serve(lambda asked: pages.get(asked.path[7:], Answer(status=404))) as server:
        source = {"url": f"{server.url}board/index.html", "delay": 0, "timezone": "UTC"}
        return *harvested(folder, source, **top), [asked.path[7:] for asked in server.asked]


def saved(folder, pages, **top):
    for name, text in pages.items():
        (folder / "mirror" / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / "mirror" / name).write_text(text)
    files = [str(folder / "mirror")]
    source = {"url": "http://shed.example/board/", "files": files, "timezone": "UTC"}
    return *harvested(folder, source, **top), []


def held(posts):
    return {
        (p["id"], p["thread_id"], p["author"], p["created_at"][:16], " ".join(p["text"].split()))
        for p in posts
    }


def true(messages):
    return {
        (str(m.id), str(m.root.id), m.author, f"{m.at:%Y-%m-%dT%H:%M}", " ".join(m.text.split()))
        for m in messages
    }


def indented(messages, folder, depth=0):
    return "".join(
        f'<div style="margin-left:{depth}em"><a href="{folder}{m.id}.html">{m.title}</a> '
        f"<i>{m.at:%Y-%m-%d %H:%M}</i></div>{indented(m.replies, folder, depth + 1)}"
        for m in reversed(messages)
    )


@pytest.mark.parametrize("route", [live, saved])
@pytest.mark.parametrize(
    ("layout", "listed", "prefix"),
    [(LOOSE, tree, "Re:"), (LINES, tree, "Re:"), (BOXED, tree, "On"), (BOXED, indented, "Re:")],
    ids=["loose", "lines", "known by the tree", "known by titles"],
)
def test_a_reply_on_its_own_page_never_becomes_a_thread(tmp_path, route, layout, listed, prefix):
    pages = pages_of(generate(), layout, listed=listed)
    pages = {name: text.replace("Re:", prefix) for name, text in pages.items()}
    status, posts, _ = route(tmp_path, pages, all_dates=True)
    assert (status.state, posts) == ("gaps", [])
    assert ("a page of its own" if route is live else "page not understood") in said(status)


def whole_threads(messages, render):
    """Return the pages of an ordinary board, which shows each thread on one page."""
    threads = {}
    for m in messages:
        text = m.text.replace("\n", ["<p>", "<br>"][m.id // 4 % 2])
        threads.setdefault(m.root.id, []).append(render(m, f"{m.at:%Y-%m-%d %H:%M}", text))
    roots, form = [m for m in messages if not m.parent], FORM.format(quoted="")
    rows = "".join(
        f'<li><a href="msg/{m.id}.html">{m.title}</a> <b>{len(threads[m.id]) - 1} replies</b></li>'
        for m in roots
    )
    pages = {f"msg/{m.id}.html": html(m.title, "".join(threads[m.id]) + form) for m in roots}
    return pages | {"index.html": html("Shed talk", f"<ul>{rows}</ul>")}


def seldom_unwrapped(m, date, text):
    return with_byline(m, date, text if m.id % 20 == 3 else f'<div class="words">{text}</div>')


def with_byline(m, date, text):
    return f"""<div id="msg-{m.id}"><span>{date}</span><br>from <i>{m.author}</i><br>{text}<br>
<a href="#top">[Up from #{m.id}]</a></div>"""


def beside_a_link(m, date, text):
    link = '<a href="/answer.pl">Answer this</a>'
    return f'<div class="post"><b>{m.author}</b> - <i>{date}</i><br>{text}<br>{link}</div>'


def in_one_cell(m, date, text):
    return f"<table><tr><td>Written by {m.author} on {date}:<p>{text}<p>Report this</table>"


@pytest.mark.parametrize("render", [seldom_unwrapped, beside_a_link, in_one_cell])
def test_a_text_without_an_element_is_read_without_the_words_around_it(tmp_path, render):
    messages = generate(90)
    status, posts, _ = saved(tmp_path, whole_threads(messages, render), all_dates=True)
    assert {post[1:] for post in held(posts)} == {post[1:] for post in true(messages)}
    assert status.state == "complete", said(status)


def test_a_notice_in_place_of_a_text_is_not_stored(tmp_path):
    def render(m, date, text):
        notice = '<p class="gone">A moderator has taken these words away, as the rules allow.</p>'
        return with_byline(m, date, notice if m.id == 23 else f'<div class="words">{text}</div>')

    _, posts, _ = saved(tmp_path, whole_threads(generate(90), render), all_dates=True)
    assert len(posts) == 89
    assert not any("moderator" in post["text"] for post in posts)


def test_posts_that_nothing_parts_are_not_stored_as_one(tmp_path):
    pages = whole_threads(generate(), lambda m, date, text: f"<p>{m.author} <i>{date}</i><p>{text}")
    status, posts, _ = live(tmp_path, pages, all_dates=True)
    assert not posts
    assert "cannot be told apart" in said(status)
