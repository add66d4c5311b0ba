import pytest
from hypothesis import given
from hypothesis import strategies as st

from harvesters.fourchan.records import thread_records
from harvesters.mail.message import Message
from slicecore.body import Attachment, Body, Quote, body_of_html, body_of_mail, body_of_markdown
from slicecore.records import Post

SITE = "https://site.example/"


def test_a_body_fills_in_its_post():
    post = Post("1", "1", None, body=body_of_html('<a href="/a">Hi</a>', SITE))
    assert (post.text, post.html, post.links) == ("Hi", '<a href="/a">Hi</a>', [f"{SITE}a"])


@pytest.mark.parametrize(
    ("quotation", "expected"),
    [
        ("<blockquote>a<blockquote>b</blockquote></blockquote>", Quote("a\n> b")),
        (
            '<blockquote><cite><a href="t.php#p7">Ann</a> wrote:</cite>a</blockquote>',
            Quote("a", "Ann", url=f"{SITE}t.php#p7"),
        ),
        (
            '<blockquote data-quote="Ann" data-source="post: 7">a</blockquote>',
            Quote("a", "Ann", "7"),
        ),
        (
            '<aside class="quote" data-username="ann"><blockquote>a</blockquote></aside>',
            Quote("a", "ann"),
        ),
    ],
)
def test_html_quotations_are_kept_apart_from_own_words(quotation, expected):
    body = body_of_html(f"<p>Before</p>{quotation}<pre>&gt;&gt;&gt; 1</pre>", SITE)
    assert body.quotes == [expected]
    assert body.own_text == "Before\n\n>>> 1"


def test_images_are_attachments_and_smileys_are_text():
    body = body_of_html('<img src="a.png" alt="A plot"><img src="s.gif" alt=":-)">', SITE)
    assert body.attachments == [Attachment(f"{SITE}a.png", "A plot", is_inline=True)]
    assert body.text == ":-)"


@pytest.mark.parametrize(
    ("line", "post_id"),
    [
        ("In article <1@x>, Ann Lee <ann@x> wrote:", "<1@x>"),
        ("On Wed, Feb 1, 2012 at 9:30 AM, Ann Lee <ann@x> wrote:", None),
        ('"Ann Lee" <ann@x> writes:', None),
    ],
)
def test_mail_has_attribution_lines_and_a_signature(line, post_id):
    body = body_of_mail(f"{line}\n\n>a\n>>b\nMine\n-- \nBob")
    assert body.quotes == [Quote("a\n> b", "Ann Lee", post_id)]
    assert (body.own_text, body.signature) == ("Mine", "Bob")
    assert Body(body.text).quotes == body.quotes


def test_mail_attachments_have_a_name_and_a_type():
    raw = (
        b"Content-Type: multipart/mixed; boundary=b\n\n--b\n\nHi\n--b\n"
        b'Content-Type: image/png; name="a.png"\n\nxx\n--b--\n'
    )
    body = Message(raw).post("1", "1").body
    assert body.attachments == [Attachment(None, "a.png", "image/png")]


def test_markdown_quotations_run_on_and_skip_code_and_spoilers():
    body = body_of_markdown(">a\nb\n\nMine\n\n```\n> code\n```\n\n>!spoiler!<")
    assert body.quotes == [Quote("a\nb")]
    assert body.own_text == "Mine\n\n```\n> code\n```\n\n>!spoiler!<"


def test_markdown_images_are_links_and_attachments():
    body = body_of_markdown("![plot](/a.png) [![b](/b.png)](/c)", SITE)
    assert body.links == [f"{SITE}a.png", f"{SITE}b.png", f"{SITE}c"]
    assert [each.url for each in body.attachments] == body.links[:2]


def test_greentext_quotes_the_post_named_above_it():
    comment = "&gt;&gt;1<br>&gt;theirs<br>mine"
    *_, post = thread_records("po", [{"no": 2, "time": 1, "com": comment}])
    assert (post.body.quotes, post.body.own_text) == ([Quote("theirs", post_id="1")], "mine")


@given(st.lists(st.sampled_from(["word", "\n", "\r", ">", " ", "<blockquote>", "<br>", "</p>"])))
def test_every_word_is_either_own_or_quoted(parts):
    for build in (body_of_html, body_of_mail, body_of_markdown):
        body = build("".join(parts))
        quoted = sum(quote.text.count("word") for quote in body.quotes)
        assert body.own_text.count("word") + quoted == body.text.count("word")
