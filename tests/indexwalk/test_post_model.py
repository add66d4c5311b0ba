"""The model on real pages. It was trained on them: docs/model.md has the held-out figures."""

import json
import re
from zlib import crc32

import pytest
from lxml import etree

from indexwalk.extract.rules import Rules
from indexwalk.learn.posts import post_rules
from indexwalk.learn.training.pages import squeezed
from indexwalk.learn.training.score import word_f1
from slicecore.http.messages import decode
from slicecore.markup import parse_html, words_of
from tests.support import SHARED

PAGES = SHARED / "pages"
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not PAGES.exists(), reason="../shared/pages is absent"),
]


def saved(name):
    rows = map(json.loads, (PAGES / "manifest.jsonl").read_bytes().splitlines())
    row = next(row for row in rows if row["file"] == f"other/{name}.html")
    return parse_html(decode((PAGES / row["file"]).read_bytes(), row["encoding"])), row["expect"]


def scramble(root):
    for element in root.iter(etree.Element):
        for name in {"class", "id"}.intersection(element.attrib):
            renamed = re.sub(r"[A-Za-z]+", nonsense, element.get(name))
            element.set(name, renamed)


def nonsense(word):
    return "".join("bcdfghjkvw"[int(digit)] for digit in str(crc32(word[0].encode())))


def assert_reads(rules, root, expected):
    posts = Rules(rules["post"]).first(root)
    assert len(posts) == expected["post_count"]
    for post, label in zip(posts, expected["posts"], strict=True):
        (body,) = Rules(rules["body"]).first(post)
        assert squeezed(label.get("text_has")) in squeezed(words_of(body))
        assert Rules(rules["author"]).value(post) == label["author"]
        assert Rules(rules["date"]).stamp(post)


@pytest.mark.parametrize("is_scrambled", [False, True])
@pytest.mark.parametrize(
    "name",
    ["ubuntuusers.de-thread-1", "amsel.de-thread-2", "med1.de-thread-2", "scope.org.uk-thread-2"],
)
def test_the_first_rules_read_every_post_whatever_its_classes_are_called(name, is_scrambled):
    root, expected = saved(name)
    if is_scrambled:
        scramble(root)
    before = etree.tostring(root)
    assert_reads(post_rules(root, "de").rules, root, expected)
    assert etree.tostring(root) == before


def test_rules_from_one_page_read_another_of_its_board():
    rules = post_rules(saved("ubuntuusers.de-thread-1")[0], "de").rules
    assert_reads(rules, *saved("ubuntuusers.de-thread-2"))


@pytest.mark.parametrize("html", ["", "<p>", "<a href=/>Home</a>", '<o:p class="a\'b">Hi.</o:p>'])
def test_a_page_without_posts_gets_no_sure_rules(html):
    proposal = post_rules(parse_html(html))
    assert proposal is None or proposal.score < 0.1


def test_word_f1_counts_words_as_a_bag():
    assert word_f1("A a b", "a c") == pytest.approx(0.4)
