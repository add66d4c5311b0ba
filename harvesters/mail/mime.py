"""Reads a message's text and attachments, through MIME parts, transfer encodings and charsets."""

import email
import re
from collections.abc import Iterator
from contextlib import suppress
from email.message import Message as Part
from itertools import count
from typing import cast

from w3lib.encoding import resolve_encoding

from slicecore.body import Attachment, Body, body_of_html
from slicecore.limits import MOST_LINES, MOST_TEXT, TooLarge, check
from slicecore.records import Reason

LONGEST_HEADER = 2000
LONGEST_HEAD = 256 << 10
_MOST_PARTS = 1000
_TEXTS = ("text/plain", "text/html", "text/enriched")
_ENRICHED = ("text/enriched", "text/richtext")
_ENRICHED_MARKUP = re.compile(r"<(<)|<param>[^<]*</param>|</?[a-z0-9-]{1,60}>", re.IGNORECASE)


class Unreadable(ValueError):
    """A message cannot be read. `reason` is the reason for its gap."""

    def __init__(self, why: str, reason: str = Reason.BAD_INPUT) -> None:
        super().__init__(why)
        self.reason = reason


class _Part(Part):
    def set_raw(self, name: str, value: str) -> None:
        """Cut long headers short, since reading their parameters takes quadratic time."""
        super().set_raw(name, value[:LONGEST_HEADER].strip())


def decoded(raw: bytes, declared: str | None, usual: str) -> str:
    """Decode text as UTF-8, as declared or in the usual encoding: the first of them that fits."""
    # Archives recoded 8-bit text to UTF-8 and kept its old label, so UTF-8 goes first.
    encodings = [] if raw.isascii() else ["utf-8-sig"]
    if declared and declared != "us-ascii":
        encodings.append(resolve_encoding(declared) or usual)
    for encoding in (*encodings, usual):
        with suppress(UnicodeError, LookupError):
            return raw.decode(encoding)
        if encoding == "utf-8-sig" and _has_mixed_lines(raw, declared or usual):
            return "\n".join(decoded(line, declared, usual) for line in raw.split(b"\n"))
    return raw.decode("latin-1")


def _has_mixed_lines(raw: bytes, charset: str) -> bool:
    """Return whether text that is not UTF-8 has lines that are, as when a list added its own."""
    if not re.match("utf-?8|us-ascii|cp1252|windows-1252|iso-?8859-15?$", charset):
        return False  # A short line in another script can be valid UTF-8 by chance.
    lines = (line for line in raw.split(b"\n") if not line.isascii())
    return any(line.decode(errors="ignore").encode() == line for line in lines)


def check_size(raw: bytes | bytearray) -> None:
    """Raise Unreadable for a message with too many lines, or too long a block of headers."""
    # The standard parser ends a line at a lone CR too.
    if raw.count(b"\n") + raw.count(b"\r") - raw.count(b"\r\n") > MOST_LINES:
        raise Unreadable(f"a message has more than {MOST_LINES:,} lines", Reason.TOO_LARGE)
    if len(raw) > LONGEST_HEAD and not re.search(rb"\n\r?\n", raw[:LONGEST_HEAD]):
        raise Unreadable(f"a message's headers are over {LONGEST_HEAD >> 10} KB", Reason.TOO_LARGE)


def content_of(head: str, body: bytes, encoding: str) -> Body:
    """Return the text as it was sent. `head` holds the Content headers. Raises Unreadable."""
    try:
        return _content(_parts(head, body), encoding)
    except TooLarge as error:
        raise Unreadable(str(error), Reason.TOO_LARGE) from None
    except RecursionError:
        raise Unreadable("its MIME parts are nested too deeply") from None
    except (ValueError, TypeError, LookupError) as error:  # The last two on malformed parameters.
        raise Unreadable(f"its body cannot be read: {error}") from None


def attached_bytes(head: str, body: bytes) -> list[bytes]:
    """Return the content of each part that `content_of` lists as an attachment."""
    parts = (part for part in _parts(head, body) if _is_attachment(part))
    return [cast(bytes, part.get_payload(decode=True)) or b"" for part in parts]


def _media_type(part: Part) -> str:
    media_type = part.get_content_type()
    if media_type.startswith("multipart/"):  # It lacks its boundary, so it was not split.
        return "text/plain"
    return "text/enriched" if media_type in _ENRICHED else media_type


def _is_attachment(part: Part) -> bool:
    return _media_type(part) not in _TEXTS or part.get_content_disposition() == "attachment"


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


def _content(parts: Iterator[Part], encoding: str) -> Body:
    texts: dict[str, list[str]] = {media_type: [] for media_type in _TEXTS}
    attachments = []
    size = 0
    for part in parts:
        media_type = _media_type(part)
        if _is_attachment(part):
            attachments.append(Attachment(name=part.get_filename(), media_type=media_type))
            continue
        payload = cast(bytes, part.get_payload(decode=True))
        size += len(payload)
        check(size, MOST_TEXT, "bytes of text")
        text = decoded(payload, part.get_content_charset(), encoding).replace("\r\n", "\n")
        if str(part.get_param("format")).lower() == "flowed":
            text = _unflowed(text, str(part.get_param("delsp")).lower() == "yes")
        texts[media_type].append(text)
    plain, html, enriched = ("\n".join(each) for each in texts.values())
    if not plain.strip() and enriched:
        plain = _without_enrichment(enriched)
    if not html:
        return Body(plain, attachments=attachments)
    page = body_of_html(html)
    text = plain if plain.strip() else page.text
    return Body(text, html, page.links, attachments + page.attachments)


def _unflowed(text: str, deletes_space: bool) -> str:
    """Join the lines that the sender's program wrapped, which end in a space (RFC 3676)."""
    pieces: list[str] = []
    open_marks = None  # The quotation marks of the line before, if that line goes on.
    for line in text.split("\n"):
        words = line.lstrip(">")
        marks = line[: len(line) - len(words)]
        words = words.removeprefix(" ")
        is_rule = words == "-- "
        if marks != open_marks or is_rule:
            pieces.append(f"\n{marks} " if marks else "\n")
        goes_on = words.endswith(" ") and not is_rule
        pieces.append(words[:-1] if goes_on and deletes_space else words)
        open_marks = marks if goes_on else None
    return "".join(pieces)[1:]


def _without_enrichment(text: str) -> str:
    """Return text/enriched as plain text. One line break stands for a space (RFC 1896)."""
    text = _ENRICHED_MARKUP.sub(lambda markup: markup[1] or "", text)
    return re.sub(r"\n(\n*)", lambda breaks: breaks[1] or " ", text)
