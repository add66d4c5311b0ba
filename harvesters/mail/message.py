"""One news article or mail message: its headers, and its words."""

import email.policy
import hashlib
import re
import zlib
from contextlib import suppress

from harvesters.mail.additions import body_of_list_mail
from harvesters.mail.dates import HeaderDate, date_of
from harvesters.mail.mime import LONGEST_HEAD, LONGEST_HEADER, attached_bytes, content_of, decoded
from harvesters.mail.senders import Sender, sender_of
from slicecore import memory
from slicecore.body import Attachment, Body, urls_in
from slicecore.http.messages import Response
from slicecore.lazy import cached_property
from slicecore.records import Meta, Post
from slicecore.window import UNKNOWN_ZONE_HOURS

FIELD = re.compile(rb"[^\s:]{1,100}[ \t]?:")
_FIELDS = re.compile(r"^([^\s:]{1,100})[ \t]?:(.*(?:\n(?![^\s:]{1,100}[ \t]?:).*)*)", re.MULTILINE)
_A_NEWS = re.compile(rb"A([^\s:]+)\n([^\s:]+)\n(\S+)\n(\w{3} \w{3} [ \d:]+)\n(.*)\n")
_ID = re.compile(r"<[^<>\s]{1,250}>")
_BARE_ID = re.compile(r"[^<>@]+[@.][^<>]+")
_OPT_OUT = re.compile(r"\s*x-no-?archives?\s*:\s*(?:yes|true)", re.IGNORECASE)
_REPLY_MARKS = re.compile(r"^(?:(?:re|aw|sv)(?:\^?\d|\[\d+\])?: ?)+", re.IGNORECASE)
_MISDECODED = re.compile(r"(?<![a-zA-Z])([\xa1-\xff])(?!\1)[\xa1-\xff]{3,}")
_POSTING_MACHINE = re.compile(
    rb"^(?:(?:X-)?(?:Original-)?(?:NNTP-Posting-Host|Trace|Received(?:-SPF)?)|Injection-Info|"
    rb"X-Originating-IP|(?:ARC-)?Authentication-Results|Envelope):.*\n(?:[ \t].*\n)*",
    re.IGNORECASE | re.MULTILINE,
)
_LONGEST_ID = 250
_MOST_RELAYS = 30
# A list of what to keep, because many headers carry the address of the poster's machine.
_KEPT = (
    "subject from followup-to organization keywords summary distribution approved supersedes "
    "user-agent x-newsreader x-mailer list-id"
).split()


def split_head(raw: bytes) -> tuple[bytes, bytes, bytes]:
    """Return the headers, the blank line and the body.

    A line of spaces may continue a header, so it ends them only if no empty line does.
    """
    head, blank, body = raw.partition(b"\n\n")
    if not body and (spaces := re.search(rb"\n[ \t]+\n", head)):
        return raw.partition(spaces[0])
    return head, blank, body


class Message:
    """A message whose headers are parsed at once, and whose body is parsed on demand.

    The standard parser gets only the body, because it loses the headers after a malformed one.
    `encoding` is that of 8-bit text which declares none and is not UTF-8.
    """

    def __init__(self, raw: bytes, encoding: str = "cp1252") -> None:
        self._encoding = encoding
        self.raw = _modernised(raw.replace(b"\r\n", b"\n"))
        head, _, self._body = split_head(self.raw)
        if b":\xc2\xa0" in head:  # It was copied from a web page, with no-break spaces.
            head = head.replace(b"\xc2\xa0", b" ")
        # Latin-1 keeps the bytes until the charset is known. The first of two fields wins.
        fields = _FIELDS.findall(head[:LONGEST_HEAD].decode("latin-1"))[::-1]
        self._received = [value for name, value in fields if name.lower() == "received"]
        self.fields: dict[str, str] = {
            name.lower(): value.replace("\n", "").strip(" \t\r") for name, value in fields
        }

    @property
    def is_message(self) -> bool:
        return "message-id" in self.fields or {"from", "date"} <= self.fields.keys()

    @cached_property
    def id(self) -> str:
        """Its id as a post. `ThreadTree` changes this if another message has the same."""
        return self.given_id

    @cached_property
    def given_id(self) -> str:
        """Its Message-ID, or else one made from a hash of the message."""
        if given := ids_in(self.fields.get("message-id", "")):
            return given[0]
        digest = hashlib.sha256(self.raw.strip()).hexdigest()
        return f"<{digest[:32]}@invalid>"

    @cached_property
    def references(self) -> list[str]:
        """The ids of its ancestors, oldest first."""
        ancestors = ids_in(self.fields.get("references", ""))
        ancestors = ancestors or _answered_id(self.fields.get("in-reply-to", ""))
        return [each for each in ancestors if each != self.id]

    @cached_property
    def dated(self) -> HeaderDate | None:
        return date_of(self.fields, self._received[:_MOST_RELAYS])

    @cached_property
    def groups(self) -> list[str]:
        """Its newsgroups, or else its mailing list."""
        if names := re.findall(r"[^\s,]+", self.header("newsgroups").lower()):
            return list(dict.fromkeys(name[:_LONGEST_ID] for name in names))
        return re.findall(r"([^\s<>]{1,250})>?$", self.header("list-id").lower())

    @property
    def title(self) -> str | None:
        subject = self.header("subject") or self.header("title")
        return (_REPLY_MARKS.sub("", subject) if self.references else subject) or None

    @cached_property
    def sender(self) -> Sender:
        return sender_of(self.header)

    @property
    def digest(self) -> int:
        """A checksum of its first words, which is the same in the copies of different lists."""
        return zlib.crc32(b"".join(self._body[:1000].split())[:60])

    @property
    def is_misdecoded(self) -> bool:
        """Whether its words are runs of accented letters, as another script is in cp1252."""
        return self._encoding == "cp1252" and len(_MISDECODED.findall(self._content.text)) > 2

    @property
    def opts_out(self) -> bool:
        """Whether it says X-No-Archive, in a header or on the first line of its text."""
        headers = (f"{name}:{value}" for name, value in self.fields.items() if "archive" in name)
        if any(map(_OPT_OUT.match, headers)):
            return True
        if self.fields.get("archive", "").lower().startswith("no"):
            return True
        return bool(_OPT_OUT.match(self._content.text))

    def header(self, name: str) -> str:
        """Return a header's value, decoded and on one line."""
        value = self.fields.get(name, "")[:LONGEST_HEADER]
        if not value.isascii():
            declared = re.search(r'charset="?([\w-]+)', self.fields.get("content-type", ""), re.I)
            charset = declared[1].lower() if declared else None
            value = decoded(value.encode("latin-1"), charset, self._encoding)
        if "=?" in value:
            with suppress(UnicodeError):
                value = str(email.policy.default.header_factory("subject", value))
        return " ".join(value.split())

    @cached_property
    def _content(self) -> Body:
        memory.reserve(len(self._body))
        return content_of(self._content_head(), self._body, self._encoding)

    def _content_head(self) -> str:
        names = self.fields.keys() & {"content-type", "content-transfer-encoding"}
        head = "".join(f"{name}: {self.fields[name][:LONGEST_HEADER]}\n" for name in names)
        return head.encode("ascii", "replace").decode().replace("\r", " ")

    def attached_files(self) -> list[tuple[Attachment, bytes]]:
        """Return what `meta` lists, with its content if the message has it. Raises Unreadable."""
        kept_apart = body_of_list_mail(self._content.text, self.sender.name or "").attachments
        parts = (each for each in self._content.attachments if not each.is_inline)
        contents = attached_bytes(self._content_head(), self._body)
        return [*((each, b"") for each in kept_apart), *zip(parts, contents, strict=True)]

    def post(self, post_id: str, thread_id: str) -> Post:
        """Return the message as a post. Raises Unreadable."""
        body = body_of_list_mail(self._content.text, self.sender.name or "")
        body.html = self._content.html
        set_apart = set(urls_in(f"{body.signature}\n{body.footer}"))
        html_links = [link for link in self._content.links if link not in set_apart]
        body.links = list(dict.fromkeys(body.links + html_links))
        body.attachments += self._content.attachments
        post = Post(post_id, thread_id, None, body=body, meta=self._meta(body))
        post.author, post.author_id = self.sender
        if self.dated:
            post.created_at = self.dated.moment
            post.date_text = self.dated.text
            post.date_precision = self.dated.precision
            post.zone_error_hours = 0 if self.dated.has_zone else UNKNOWN_ZONE_HOURS
        return post

    def _meta(self, body: Body) -> Meta:
        meta: Meta = {
            name.replace("-", "_"): self.header(name) for name in _KEPT if name in self.fields
        }
        meta["signature"] = body.signature
        meta["footer"] = body.footer
        meta["attachments"] = [
            each.name or each.media_type for each in body.attachments if not each.is_inline
        ]
        return {key: value for key, value in meta.items() if value}


def capture_of(url: str, raw: bytes) -> Response:
    """Return a message as a capture, without the headers that name its author's machine."""
    blank = re.search(rb"\n\r?\n", raw)
    end = blank.start() + 1 if blank else len(raw)
    kept = _POSTING_MACHINE.sub(b"", raw[:end]) + raw[end:]
    return Response(url, 200, [("Content-Type", "message/rfc822")], kept)


def ids_in(header: str) -> list[str]:
    """Return the message ids in a header. In the early 1980s, they could lack their brackets."""
    if bracketed := _ID.findall(header):
        return bracketed
    return [f"<{word}>" for word in header.split() if _BARE_ID.fullmatch(word[:_LONGEST_ID])]


def _answered_id(in_reply_to: str) -> list[str]:
    """Return the parent's id, if any. Old mailers give its author's address first, or instead."""
    named = _ID.findall(in_reply_to)
    if in_reply_to.startswith("<"):
        return named[:1]
    if len(named) == 1 and in_reply_to.lower().startswith(("message from", "from ")):
        return []
    return named[-1:]


def _modernised(raw: bytes) -> bytes:
    """Give headers to an A News article, which has five lines in a fixed order instead."""
    if not (old := _A_NEWS.match(raw)):
        return raw
    name, groups, path, date, title = old.groups()
    author = b"!".join(path.split(b"!")[-2:])
    head = b"Message-ID: <anews.A%b>\nNewsgroups: %b\nFrom: %b\nDate: %b\nSubject: %b\n\n"
    return head % (name, groups, author, date, title) + raw[old.end() :]
