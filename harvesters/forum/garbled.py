"""Notices posts that were written in another encoding than their page names."""

import re

from indexwalk.page import Page

# An accented Latin letter within a word, or six Cyrillic or Greek ones, in UTF-8.
# It starts with one rare class of bytes, which makes the search many times as fast.
_UTF8_LETTERS = re.compile(
    rb"[\xc3-\xd1](?:(?<=[a-z][\xc3-\xc5])[\x80-\xbf][a-z]"
    rb"|(?<=[\xce-\xd1])[\x80-\xbf](?:[\xce-\xd1][\x80-\xbf]){5})"
)
# What other alphabets, and Polish, Czech or Turkish letters, become in Windows-1252.
_OTHER_LETTERS = re.compile(r"(?<![a-zA-Z])([\xa1-\xff])(?!\1)[\xa1-\xff]{3,}|[a-z][³¹ìý][a-z]")
# A stray byte between two words is no part of either.
_LOST_LETTER = re.compile(r"[\w\ufffd]\ufffd|\ufffd\w")


def has_garbled_posts(page: Page, text: str, body: bytes, encoding: str | None) -> bool:
    """`text` is the decoded `body`, and `encoding` is the user's setting."""
    if not page.posts or body.isascii() or text.encode(errors="replace") == body:
        return False  # In valid UTF-8, garbled letters are the board's own.
    words = "\n".join(post.body.text for post in page.posts)
    if _LOST_LETTER.search(words):
        return "\ufffd".encode() not in body
    if len(text) != len(body):
        return False
    if any(text[found.start() : found.end()] in words for found in _UTF8_LETTERS.finditer(body)):
        return True
    return not encoding and bool(_OTHER_LETTERS.search(words))
