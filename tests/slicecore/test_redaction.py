import random
import string
from urllib.parse import quote

import pytest

from slicecore.http.redaction import Redactor


@pytest.mark.parametrize(
    ("name", "value", "repeated"),
    [
        ("sid", "kqzwmbtrxyplnvhs", None),
        ("bbsessionhash", "8f3a91c2", None),
        ("user", "42:s3cr3tT0kenValue99", None),
        ("xf_user", "42%2CKqzWmbTrXyPLnvHsAdEf", "KqzWmbTrXyPLnvHsAdEf"),
        ("_t", "aB3/x9Qz+Lm0Pw7Rt5Yv==", "aB3%2Fx9Qz%2BLm0Pw7Rt5Yv%3D%3D"),
        ("k", "abcdef0123456789abcdef0123456789", None),
    ],
)
def test_a_credential_goes_wherever_it_stands(name, value, repeated):
    shown, redactor = repeated or value, Redactor([], [(name, value)])
    assert redactor.body(f"<p>{shown}</p>".encode()) == f"<p>{'0' * len(shown)}</p>".encode()
    assert shown not in redactor.header(f"/index.php?s={shown}")


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("username", "gardener_1975"),
        ("u", "JohnSmithOfLeeds1975"),
        ("comment_author_8f3a", "xX_D4rkL0rd99Reb0rn_Xx"),
        ("bblastvisit", "1329091200"),
        ("session_start", "1329091200"),
        ("last", "/threads/firing-a-kiln-in-2012.345/"),
        ("sidebar", "collapsed-left"),
    ],
)
def test_another_cookie_goes_only_from_scripts_and_forms(name, value):
    post = f'<a href="{value}">{value}</a>'
    page = f'<script>c = "{value}"</script>{post}<input type="hidden" value="{value}">'
    body = Redactor([], [(name, value)]).body(page.encode()).decode()
    assert post in body
    assert body.count(value) == 2


def test_random_tokens_are_told_without_a_name():
    rng = random.Random(0)
    for _ in range(200):
        token = "".join(rng.choices(string.ascii_letters + string.digits, k=32))
        assert Redactor([], [("x", token)]).body(token.encode()) == b"0" * 32


def test_a_key_goes_from_an_address_too():
    key = "U4DMV*8nvpm3EOpvf69Rxw(("
    assert b"U4DMV" not in Redactor([key], []).body(f"bad ?key={quote(key)}".encode())


@pytest.mark.parametrize(
    "body",
    [
        b'<script type="application/ld+json">{"author": "gardener_1975"}</script>',
        b'[{"text": "Use a <script> tag"}, {"author": "gardener_1975"}]',
    ],
)
def test_a_name_stays_in_json(body):
    assert Redactor([], [("username", "gardener_1975")]).body(body) == body


def test_what_only_a_member_is_shown_is_overwritten_but_not_in_posts():
    member = Redactor([], [], is_member=True)
    post = rb'"content":"try {\"ip\":\"192.0.2.1\"}"'
    data = b'{"ipAddress":"192.0.2.7",' + post + b',"rssFeedUrl":"/topic/1.rss?uid=2&token=ab-12"}'
    cleaned = data.replace(b"192.0.2.7", b"0" * 9).replace(b"ab-12", b"00000")
    assert member.body(data) == cleaned
    page = b'<p>{"ip":"192.0.2.1"}</p><script type="application/json">%b</script>'
    assert member.body(page % data) == page % cleaned
    assert Redactor([], []).body(data) == data
