"""Parses HTML, and reads and removes its elements."""

import re
from contextlib import suppress
from typing import Any, cast

from lxml import etree

from slicecore.limits import MOST_TEXT, TooLarge, admit_html, check

Element = etree._Element
_TEXTS = etree.XPath("//text()[not(parent::script or parent::style)]", smart_strings=False)
# Without a <body> tag, the parser leaves the elements that HTML5 added in the head.
_CONTENT_IN_HEAD = etree.XPath(
    "head/*[self::main or self::article or self::section or self::header or self::nav]"
)
_END_OF_PAGE = re.compile(rb"</(?:body|html)\s*>", re.IGNORECASE)


def parse_html(text: str) -> Element:
    """Return the root of a page or fragment, however broken. Raises TooLarge."""
    admit_html(text)
    # Without huge_tree, a few hundred unclosed tags silently cut a page short.
    parser = etree.HTMLParser(
        encoding="utf-8", huge_tree=True, remove_comments=True, collect_ids=False
    )
    data = text.replace("\0", "\ufffd").encode("utf-8", "replace")
    root = etree.fromstring(data, parser)
    if root is not None and root.getnext() is not None:
        # What follows a stray </html> is put outside the root, whereas a browser reads on.
        del root
        root = etree.fromstring(_END_OF_PAGE.sub(b"", data), parser)
    if any("depth" in error.message for error in cast(Any, parser.error_log).filter_from_fatals()):
        raise TooLarge("its tags are nested more than 2,048 deep")
    if root is None:
        return etree.Element("html")
    if len(text) > MOST_TEXT:
        check(sum(map(len, cast(Any, _TEXTS(root)))), MOST_TEXT, "characters of text")
    if misplaced := cast(list[Element], _CONTENT_IN_HEAD(root)):
        body = root.find("body")
        (etree.SubElement(root, "body") if body is None else body)[:0] = misplaced
    if "data-cfemail" in text:
        _unmask(root)
    return root


def _unmask(root: Element) -> None:
    """Restore the words with an `@` that Cloudflare hides from clients which run no scripts."""
    for element in root.findall(".//*[@data-cfemail]"):
        with suppress(ValueError):
            key, *masked = bytes.fromhex(element.get("data-cfemail", ""))
            element.text = bytes(byte ^ key for byte in masked).decode()
            element.tag = "span"
            element.attrib.clear()


def words_of(element: Element) -> str:
    """Return an element's text on one line."""
    if not len(element):
        return " ".join((element.text or "").split())
    return " ".join(etree.tostring(element, method="text", encoding=str, with_tail=False).split())


def remove(element: Element) -> None:
    """Empty an element out of a page, and keep the text that follows it."""
    cast(Any, element).clear(keep_tail=True)
    element.tag = "removed"
