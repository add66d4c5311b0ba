"""Decodes a page that mixes encodings, as old boards do after a change of database."""

import re

from w3lib.encoding import html_to_unicode

from slicecore import memory

# An accented Latin letter within a word, or six Cyrillic or Greek ones, in UTF-8.
# It starts with one rare class of bytes, which makes the search many times as fast.
_UTF8_LETTERS = re.compile(
    rb"[\xc3-\xd1](?:(?<=[a-z][\xc3-\xc5])[\x80-\xbf][a-z]"
    rb"|(?<=[\xce-\xd1])[\x80-\xbf](?:[\xce-\xd1][\x80-\xbf]){5})"
)
_ONE_BYTE_A_LETTER = ("cp125", "iso8859", "koi8")
# After a letter in UTF-8, stray bytes are the rest of a word that was cut short.
_STRAY_BYTES = re.compile(r"(?<![^\0-\x7f])[\udc80-\udcff]+")
# What other alphabets, and Polish, Czech or Turkish letters, become in Windows-1252.
_MISDECODED = re.compile(r"(?<![a-zA-Z])([\xa1-\xff])(?!\1)[\xa1-\xff]{3,}|[a-z][³¹ìý][a-z]")


def page_text(body: bytes, encoding: str | None = None, content_type: str | None = None) -> str:
    """Read what is UTF-8 as such, and the rest in the page's encoding or else as Windows-1252."""
    memory.reserve(len(body))
    header = f"text/html; charset={encoding}" if encoding else content_type
    named, text = html_to_unicode(header, body)
    if named == "utf-8" and "\ufffd" in text:
        return _mixed(body, "cp1252")
    if named.startswith(_ONE_BYTE_A_LETTER) and _UTF8_LETTERS.search(body):
        return _mixed(body, named)
    return text


def looks_misdecoded(text: str) -> bool:
    """Return whether a text seems to have been written in another encoding than it was read in."""
    return bool(_MISDECODED.search(text)) or text.count("\ufffd") > 2


def _mixed(body: bytes, older: str) -> str:
    def decoded(run: re.Match[str]) -> str:
        return run[0].encode(errors="surrogateescape").decode(older, "replace")

    text = _STRAY_BYTES.sub(decoded, body.decode("utf-8-sig", "surrogateescape"))
    return text.encode(errors="surrogateescape").decode(errors="replace")
