import base64

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harvesters.mail.dates import date_of, read_date
from harvesters.mail.message import Message
from harvesters.mail.mime import Unreadable
from slicecore.window import iso
from tests.support.usenet import article


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Tue, 8-Nov-83 07:48:38 CST", "1983-11-08T13:48:38Z"),
        ("Tuesday, 8-Nov-83 07:48:38 EST", "1983-11-08T12:48:38Z"),
        ("6 Oct 85 01:32:54 GMT", "1985-10-06T01:32:54Z"),
        ("Mon May 11 10:09:16 1981", "1981-05-11T10:09:16Z"),
        ("Mon May 11 10:09:16 PDT 1992", "1992-05-11T17:09:16Z"),
        ("May 11 10:09:16 1992 +0200", "1992-05-11T08:09:16Z"),
        ("Wed, 1 Feb 2012 09:30:00 -0000", "2012-02-01T09:30:00Z"),
        ("Wed, 1 Feb 2012 09:30:00 +0530 (IST)", "2012-02-01T04:00:00Z"),
        ("Wed,1 February 2012 9:30 pm JST", "2012-02-01T12:30:00Z"),
        ("3 Jul 1996 12:00:00 MET DST", "1996-07-03T10:00:00Z"),
        ("3 Jul 1996 12:00:00 GMT+1", "1996-07-03T11:00:00Z"),
        ("3 Jan 100 12:00:00 GMT", "2000-01-03T12:00:00Z"),
        ("3 Jan 19100 12:00:00 GMT", "2000-01-03T12:00:00Z"),
        ("1996/02/29", "1996-02-29T00:00:00Z"),
        ("2012-02-01T09:30:00+01:00", "2012-02-01T08:30:00Z"),
        ("31 Feb 2012 09:30:00 GMT", None),
        ("1 Jan 1970 00:00:00 GMT", None),
        ("1 Jan 2099 00:00:00 GMT", None),
        ("01/02/12", None),
    ],
)
def test_dates(text, expected):
    dated = read_date(text)
    assert (dated and iso(dated.moment)) == expected


@pytest.mark.parametrize(
    ("headers", "expected"),
    [
        ({"date": "soon", "x-google-arrivaltime": "1989-04-11 18:25:50 PST"}, "04-12T01:25:50"),
        ({"date": "1 Feb 2012 09:30 +9900", "injection-date": "1 Feb 2012 08:31 Z"}, "02-01T08:31"),
        ({"date": "1 Feb 2012 09:30", "injection-date": "1 Mar 2012 08:31 Z"}, "02-01T09:30"),
        ({"date": "Sat May 15 00:51:24 1982", "posted": "Fri May 14 09:11:23 1982"}, "05-14T09"),
        ({"received": "from a by b; Wed, 1 Feb 2012 09:30:00 +0100"}, "02-01T08:30"),
    ],
)
def test_another_header_stands_in_for_a_poor_date(headers, expected):
    assert expected in iso(date_of(headers).moment)


def test_text_has_marked_quotes_links_and_no_signature():
    body = ">>old\n>new\nSee (http://a.example/x_(y)), www.b.example.\n-- \nhttp://me.example/"
    post = Message(article("<1@x>", 0, body, NNTP_Posting_Host="192.0.2.1")).post("1", "1")
    assert post.text == "> > old\n> new\nSee (http://a.example/x_(y)), www.b.example."
    assert post.links == ["http://a.example/x_(y)", "http://www.b.example"]
    assert post.meta["signature"] == "http://me.example/"
    assert "192.0.2.1" not in str(post)


@pytest.mark.parametrize(
    ("text", "encoding", "label"),
    [
        ("blåbær", "latin-1", None),
        ("blåbær", "utf-8", None),
        ("blåbær", "utf-8", "iso-8859-1"),
        ("blåbær", "latin-1", "no-such-charset"),
        ("привет", "koi8-r", "KOI8-R"),
        ("こんにちは", "iso-2022-jp", "ISO-2022-JP"),
    ],
)
def test_charsets(text, encoding, label):
    head = f"Content-Type: text/plain; charset={label}\n" if label else ""
    assert Message(f"From: a\n{head}\n{text}".encode(encoding)).post("1", "1").text == text


def test_headers_after_a_malformed_one_are_kept():
    head = b"Subject: a\rb\nfolded at the margin\nX-\xe5: 1\nmessage-id: <1@x>#1/1\n"
    message = Message(head + b"From: =?utf-8?q?=C3=85se?= <A@x>\nReferences: 472@old.UUCP\n\nhi")
    assert (message.id, message.sender) == ("<1@x>", ("Åse", "a@x"))
    assert message.references == ["<472@old.UUCP>"]


def test_a_news_article():
    message = Message(b"Aucb.21\nfa.works\nduke!ucb!ada\nSun Jul  5 08:07:41 1981\nTools\nHello\n")
    post = message.post(message.id, "")
    assert (post.id, post.author, post.text) == ("<anews.Aucb.21>", "ucb!ada", "Hello")


def test_html_only_mail_with_an_attachment():
    page = base64.b64encode(b'<p>See <a href="http://a.example/">this</a></p>').decode()
    body = (
        f"--b\nContent-Type: text/html\nContent-Transfer-Encoding: base64\n\n{page}\n"
        '--b\nContent-Type: image/png; name="leek.png"\n\nAAAA\n--b--'
    )
    raw = article("<1@x>", 0, body, Content_Type="multipart/mixed; boundary=b")
    post = Message(raw).post("1", "1")
    assert (post.text, post.links) == ("See this", ["http://a.example/"])
    assert post.meta["attachments"] == ["leek.png"]


def test_endless_nesting_is_refused():
    body = "".join(f"--{n}\nContent-Type: multipart/a; boundary={n + 1}\n\n" for n in range(5000))
    with pytest.raises(Unreadable):
        Message(article("<1@x>", 0, body, Content_Type="multipart/a; boundary=0")).post("1", "1")


_NAMES = "From Subject Date References In-Reply-To Content-Type Content-Transfer-Encoding List-Id"
_BITS = [b"=?", b"?=", b"utf-8?b?", b"<", b">", b"\xff", b"\0", b"\r", b"\n", b'"', b"; charset="]
_BITS += [b"multipart/a; boundary=", b"text/html", b"base64", b"uuencode", b"*=", b"'", b"idna"]
_VALUES = st.lists(st.sampled_from(_BITS) | st.binary(max_size=4), max_size=8).map(b"".join)


@given(st.dictionaries(st.sampled_from(_NAMES.split()), _VALUES), _VALUES)
def test_any_bytes_make_a_post(headers, body):
    head = b"".join(b"%b: %b\n" % (name.encode(), value) for name, value in headers.items())
    message = Message(head + b"\n" + body)
    assert message.id not in message.references
    assert isinstance(message.post(message.id, "").text, str)
