"""The text of a message's body, through MIME parts, transfer encodings and charsets."""

import email
import re
from collections.abc import Iterator
from email.message import Message as Part
from itertools import count
from typing import NamedTuple, cast

from bs4.dammit import UnicodeDammit
from w3lib.encoding import resolve_encoding

from slicecore.body import body_of_html
from slicecore.limits import MOST_LINES, MOST_TEXT, TooLarge, check
from slicecore.records import Reason

LONGEST_HEADER = 2000
LONGEST_HEAD = 256 << 10
_MOST_PARTS = 1000


class Unreadable(ValueError):
    """`reason` is that of its gap."""

    def __init__(self, why: str, reason: str = Reason.BAD_INPUT) -> None:
        super().__init__(why)
        self.reason = reason


class _Part(Part):
    def set_raw(self, name: str, value: str) -> None:
        """The time to read a header's parameters grows with the square of their number."""
        super().set_raw(name, value[:LONGEST_HEADER])


class Content(NamedTuple):
    """`links` are those of the HTML, and `attachments` are names."""

    text: str
    html: str | None
    links: list[str]
    attachments: list[str]


def decoded(raw: bytes, declared: str | None, usual: str) -> str:
    # Archives recoded 8-bit text to UTF-8 and kept its old label, so UTF-8 goes first.
    hint = resolve_encoding(declared or "") if declared != "us-ascii" else None
    order = [name for name in (not raw.isascii() and "utf-8", hint, usual, "latin-1") if name]
    return (UnicodeDammit(raw, order).unicode_markup or "") if raw else ""


def check_size(raw: bytes | bytearray) -> None:
    """Raises Unreadable for a message with too many lines, or too long a block of headers."""
    # The standard parser ends a line at a lone CR too.
    if raw.count(b"\n") + raw.count(b"\r") - raw.count(b"\r\n") > MOST_LINES:
        raise Unreadable(f"a message has more than {MOST_LINES:,} lines", Reason.TOO_LARGE)
    if len(raw) > LONGEST_HEAD and not re.search(rb"\n\r?\n", raw[:LONGEST_HEAD]):
        raise Unreadable(f"a message's headers pass {LONGEST_HEAD >> 10} KB", Reason.TOO_LARGE)


def content_of(head: str, body: bytes, encoding: str) -> Content:
    """`head` holds the Content headers. Raises Unreadable."""
    try:
        return _content(_parts(head, body), encoding)
    except TooLarge as error:
        raise Unreadable(str(error), Reason.TOO_LARGE) from None
    except RecursionError:
        raise Unreadable("its MIME parts are nested too deeply") from None
    except (ValueError, TypeError, LookupError) as error:  # The last two on malformed parameters.
        raise Unreadable(f"its body cannot be read: {error}") from None


def _parts(head: str, body: bytes) -> Iterator[Part]:
    if "multipart" not in head.lower():
        whole = email.message_from_string(head)
        whole.set_payload(body.decode("ascii", "surrogateescape"))
        return iter([whole])
    made = count()

    def new_part() -> Part:
        check(next(made), _MOST_PARTS, "MIME parts")
        return _Part()

    parts = email.message_from_bytes(f"{head}\n".encode() + body, new_part).walk()
    return (part for part in parts if not part.is_multipart())


def _content(parts: Iterator[Part], encoding: str) -> Content:
    texts: dict[str, list[str]] = {"text/plain": [], "text/html": []}
    attached, size = [], 0
    for part in parts:
        # A multipart that is no list of parts lacks its boundary.
        kind = (
            "text/plain" if part.get_content_maintype() == "multipart" else part.get_content_type()
        )
        if kind in texts and part.get_content_disposition() != "attachment":
            payload = cast(bytes, part.get_payload(decode=True))
            size += len(payload)
            check(size, MOST_TEXT, "bytes of text")
            texts[kind].append(decoded(payload, part.get_content_charset(), encoding))
        else:
            attached.append(part.get_filename() or kind)
    plain, html = ("\n".join(each).replace("\r\n", "\n") for each in texts.values())
    if not html:
        return Content(plain, None, [], attached)
    page = body_of_html(html)
    return Content(plain if plain.strip() else page.text, html, page.links, attached)
