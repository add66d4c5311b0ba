import pytest
from hypothesis import given
from hypothesis import strategies as st

from slicecore.body import body_of_html
from slicecore.limits import TooLarge
from slicecore.urls import url_key, with_params, without_session


def test_quotes_code_and_smileys():
    html = (
        "<blockquote>a<blockquote>b</blockquote>c</blockquote>mine <img class=smiley alt=':-)'>"
        "<br>next<script>hidden()</script><pre>if x:\n    y</pre><img src=cat.jpg alt='A cat'>"
    )
    assert body_of_html(html).text == "> a\n> > b\n> c\nmine :-)\nnext\nif x:\n    y"


def test_links_are_absolute_and_of_the_web():
    html = "<a href='/a'>1</a><a href='javascript:x()'>2</a><a href='//['>3</a><a href='#top'>4</a>"
    assert body_of_html(html, "https://site.example/t/1").links == ["https://site.example/a"]


def test_deep_nesting_is_read_or_refused_but_never_cut():
    assert body_of_html("<b>" * 1500 + "deep").text == "deep"
    with pytest.raises(TooLarge):
        body_of_html("<div>" * 100_000 + "deep")


@given(
    st.lists(st.sampled_from(["<pre>", "</pre>", "<blockquote>", "</div>", "<br>", "\0", "\ud800"]))
)
def test_broken_markup_keeps_the_words(parts):
    assert "word" in body_of_html("".join(parts) + "word").text


def test_spellings_of_one_address():
    session = "0123456789abcdef0123456789abcdef"
    assert (
        without_session(f"http://a.example/t.php?s={session}&t=5#p")
        == "http://a.example/t.php?t=5#p"
    )
    assert url_key(f"https://www.A.example/x/?b=2&a=1&sid={session}") == url_key(
        "http://a.example/x?a=1&b=2"
    )
    assert with_params("http://a.example/?12-slug&order=desc", {"order": "asc"}).endswith(
        "?12-slug&order=asc"
    )
