"""Own words and quotations, from the markup to exports and `forget`."""

import json

import pytest

import threadslice
from slicecore.body import body_of_html, body_of_mail, body_of_markdown
from slicecore.records import Post, Thread
from slicecore.window import Selection
from storage.database import Database
from storage.forget.forgotten import Forgotten
from storage.write.records import RecordWriter
from storage.write.word_index import index_threads
from tests.support import exported
from tests.support.snapshots import WINDOW, add_source, day

pytestmark = pytest.mark.slow
SITE = "http://board.example/"
SAID = "I was in the clinic for six weeks last spring. The food there was dreadful, as always."


def post(number, author, body, thread="1", **more):
    url = f"{SITE}t{thread}#p{number}"
    return Post(str(number), thread, day(number), body=body, author=author, url=url, **more)


def quoting(inner, heading="quince wrote:", own="Welcome back."):
    return body_of_html(f"<blockquote><cite>{heading}</cite>{inner}</blockquote>{own}", SITE)


def conversation(deleted=False):
    linked = f'{SAID} <a href="http://clinic.example/">here</a>'
    nested = f"<blockquote><cite>quince wrote:</cite>{SAID}</blockquote>Welcome back."
    cited = f'<a href="{SITE}t1#p1">Quote from: quince on May 1, 2012</a>'
    mail = "On 1 May 2012, Q <q@x.example> wrote:\n> The food there\n> was dreadful\n\nPoor you."
    return [
        Thread("1", day(0), "Away"),
        post(0, "rue", body_of_html("Where has everybody been?"), opening=True),
        post(1, "quince", body_of_html(linked), deleted=deleted),
        post(2, "tansy", quoting(linked)),
        post(3, "rue", quoting(nested, "tansy wrote:", "Seconded.")),
        post(4, "sage", body_of_markdown(">for six weeks last\n\nThat is long.")),
        post(5, "dill", body_of_mail(mail)),
        post(6, "dill", body_of_markdown("> Words from a newspaper\n\nRead it.")),
        Thread("2", day(7), "Elsewhere"),
        post(7, "rue", quoting("last spring", cited, "Me too."), "2", opening=True),
    ]


def indexed(db, records):
    add_source(db, "s", records)
    with Database(db, write=True) as database:
        index_threads(database)
    return db


def assert_only_others_words_are_left(posts):
    written = json.dumps(posts)
    assert [
        each for each in ("quince", "clinic", "dreadful", "spring", "q@x") if each in written
    ] == []
    by_id = {each["id"]: each for each in posts}
    own = ["Welcome back.", "Seconded.", "That is long.", "Poor you.", "Read it.", "Me too."]
    assert [by_id[key]["own_text"] for key in "234567"] == own
    assert by_id["3"]["text"] == "> tansy wrote:\n> Welcome back.\nSeconded."
    assert by_id["3"]["quotes"] == [{"post_id": "2", "author": "tansy", "text": "Welcome back."}]
    assert by_id["6"]["quotes"][0]["text"] == "Words from a newspaper"


def test_a_quotation_names_its_post_by_link_or_by_words(any_db):
    posts = exported(indexed(any_db, conversation()))
    found = [[(q["post_id"], q["author"]) for q in each["quotes"]] for each in posts]
    quince = [("1", "quince")]
    assert found == [[], [], quince, [("2", "tansy")], quince, quince, [(None, None)], quince]
    assert posts[-1]["links"] == []


def test_words_that_two_posts_have_name_neither(db):
    texts = ["so say we all", "so say we all", "yes", "> so say we all\n\nno", "> yes\n\nno"]
    records = [post(at, f"u{at}", body_of_markdown(text)) for at, text in enumerate(texts)]
    posts = exported(indexed(db, [Thread("1", day(0)), *records]))
    assert [each["quotes"][0]["post_id"] for each in posts[3:]] == [None, None]


@pytest.mark.parametrize("is_indexed", [True, False])
def test_exports_withhold_quotations_of_deleted_posts(db, tmp_path, is_indexed):
    records = conversation(deleted=True)
    indexed(db, records) if is_indexed else add_source(db, "s", records)
    threadslice.export(db, out=tmp_path / "p.jsonl")
    posts = list(map(json.loads, (tmp_path / "p.jsonl").read_bytes().splitlines()))
    if not is_indexed:
        posts[3]["quotes"][0]["post_id"] = "2"
    assert_only_others_words_are_left(posts)
    with threadslice.open_snapshot(db) as snapshot:
        assert "clinic" in list(snapshot.posts(keep_deleted=True))[2].text


def test_forget_removes_quotations_and_a_harvest_does_not_restore_them(any_db):
    threadslice.forget(indexed(any_db, conversation()), author="quince")
    assert_only_others_words_are_left(exported(any_db))
    with Database(any_db, write=True) as database:
        if database.path:
            assert [w for w in (b"quince", b"dreadful") if w in database.path.read_bytes()] == []
        records, _ = Forgotten(database, "s").screen(conversation(), [])
        with database.transaction() as connection:
            RecordWriter(database, Selection(WINDOW)).write(connection, "s", "", records)
        index_threads(database)
    assert_only_others_words_are_left(exported(any_db))


def test_pseudonyms_cover_own_words_and_quotations(db, tmp_path):
    out = tmp_path / "p.jsonl"
    threadslice.export(indexed(db, conversation()), out=out, pseudonymise=True)
    _, quoted, reply, *_ = map(json.loads, out.read_bytes().splitlines())
    assert reply["quotes"][0]["post_id"] == quoted["id"] != "1"
    assert reply["quotes"][0]["author"] == quoted["author"]
    assert b"quince" not in out.read_bytes()


@pytest.mark.parametrize(
    "html",
    [
        '<blockquote><div><cite><a href="/u/3">Ann</a> wrote: <a href="/t?p=7#p7">↑</a>'
        "<div>Mon May 07, 2012</div></cite>theirs</div></blockquote>",
        "<blockquote><cite><span> (01-10-2006, 12:15 AM)</span>Ann Wrote: "
        '<a href="/t?pid=7#pid7"></a></cite>theirs</blockquote>',
        '<div class="quoteheader"><a href="/?msg=7">Quote from: Ann on May 7, 2012</a></div>'
        "<blockquote>theirs</blockquote>",
        '<aside class="quote" data-username="Ann"><div class="title">Ann:</div>'
        "<blockquote>theirs</blockquote></aside>",
        '<p><a href="/uid/3">@Ann</a> said in <a href="/post/7">Away</a>:</p>'
        "<blockquote>theirs</blockquote>",
        "<blockquote>Quote:<br>Originally Posted by <b>Ann</b><br>theirs</blockquote>",
        "<p>Ann wrote:<p>&gt; theirs",
    ],
)
def test_attribution_is_neither_words_nor_links(html):
    body = body_of_html(f"{html}<p>mine", SITE)
    assert [(quote.author, quote.text) for quote in body.quotes] == [("Ann", "theirs")]
    assert (body.own_text, body.links) == ("mine", [])


@pytest.mark.parametrize(
    "text",
    [
        "mine\n\nOn Mon, May 7, 2012 at 9:30 AM, Ann <\nann@x.example> wrote:\n\n> theirs",
        "Am 07.05.2012 09:30, schrieb Ann:\n> theirs\n\nmine",
        "mine\n\n-----Original Message-----\nFrom: Ann [mailto:a@x.example]\nSent: Mon\n\ntheirs",
    ],
)
def test_mailers_ways_of_quoting(text):
    body = body_of_mail(text)
    assert [(quote.author, quote.text) for quote in body.quotes] == [("Ann", "theirs")]
    assert body.own_text == "mine"


def test_a_sentence_that_leads_to_a_quotation_is_own_words():
    sentence = "I do not believe what the seller of this kiln said:"
    assert body_of_mail(f"{sentence}\n> theirs").own_text == sentence
