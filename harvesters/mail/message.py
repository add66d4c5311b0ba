"""One news article or mail message: its headers, and its words."""

import email.policy
import hashlib
import re
from contextlib import suppress
from functools import cached_property

from harvesters.mail.dates import HeaderDate, date_of
from harvesters.mail.mime import LONGEST_HEAD, LONGEST_HEADER, content_of, decoded
from slicecore import memory
from slicecore.body import Body, body_of_mail
from slicecore.records import Meta, Post

FIELD = re.compile(rb"[^\s:]{1,100}[ \t]?:")
_FIELDS = re.compile(r"^([^\s:]{1,100})[ \t]?:(.*(?:\n(?![^\s:]{1,100}[ \t]?:).*)*)", re.MULTILINE)
_A_NEWS = re.compile(rb"A([^\s:]+)\n([^\s:]+)\n(\S+)\n(\w{3} \w{3} [ \d:]+)\n(.*)\n")
_ID = re.compile(r"<[^<>\s]{1,250}>")
_BARE_ID = re.compile(r"[^<>@]+[@.][^<>]+")
_OPT_OUT = re.compile(r"\s*x-no-?archives?\s*:\s*(?:yes|true)", re.IGNORECASE)
_REPLY_MARKS = re.compile(r"^(?:(?:re|aw|sv)(?:\^?\d|\[\d+\])?: ?)+", re.IGNORECASE)
_LONGEST_ID = 250
# A list of what to keep, because many headers carry the address of the poster's machine.
_KEPT = (
    "subject from followup-to organization keywords summary distribution approved supersedes "
    "user-agent x-newsreader x-mailer list-id"
).split()


class Message:
    """A message whose headers are parsed at once, and whose body is parsed on demand.

    The standard parser gets only the body, because it loses the headers after a malformed one.
    `encoding` is that of 8-bit text which declares none and is not UTF-8.
    """

    def __init__(self, raw: bytes, encoding: str = "cp1252") -> None:
        self._encoding = encoding
        self._raw = _modernised(raw.replace(b"\r\n", b"\n"))
        head, _, self._body = self._raw.partition(b"\n\n")
        # Latin-1 keeps the bytes until the charset is known. The first of two fields wins.
        fields = reversed(_FIELDS.findall(head[:LONGEST_HEAD].decode("latin-1")))
        self.fields: dict[str, str] = {
            name.lower(): value.replace("\n", "").strip(" \t\r") for name, value in fields
        }

    @property
    def is_message(self) -> bool:
        return "message-id" in self.fields or {"from", "date"} <= self.fields.keys()

    @cached_property
    def id(self) -> str:
        """Its Message-ID, or else one made from a hash of the message."""
        if given := ids_in(self.fields.get("message-id", "")):
            return given[0]
        digest = hashlib.sha256(self._raw.strip()).hexdigest()
        return f"<{digest[:32]}@invalid>"

    @cached_property
    def references(self) -> list[str]:
        """The ids of its ancestors, oldest first."""
        ancestors = ids_in(self.fields.get("references", ""))
        ancestors = ancestors or _answered_id(self.fields.get("in-reply-to", ""))
        return [each for each in ancestors if each != self.id]

    @cached_property
    def dated(self) -> HeaderDate | None:
        return date_of(self.fields)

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
    def sender(self) -> tuple[str | None, str | None]:
        """The author's name and mail address."""
        text = self.header("from")
        if angled := re.search(r"<([^<>]*)>[^<>]*$", text):
            name, address = text[: angled.start()], angled[1]
        else:
            address, _, name = text.removesuffix(")").partition("(")
        address = re.sub(r"^(\S+) at (\S+)$", r"\1@\2", address.strip())
        name = name.strip().strip('"').replace('\\"', '"')
        return name or address or None, address.lower()[:_LONGEST_ID] or None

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
        names = self.fields.keys() & {"content-type", "content-transfer-encoding"}
        head = "".join(f"{name}: {self.fields[name][:LONGEST_HEADER]}\n" for name in names)
        head = head.encode("ascii", "replace").decode().replace("\r", " ")
        return content_of(head, self._body, self._encoding)

    def post(self, post_id: str, thread_id: str) -> Post:
        """Return the message as a post. Raises Unreadable."""
        body = body_of_mail(self._content.text)
        body.html = self._content.html
        body.links = list(dict.fromkeys(body.links + self._content.links))
        body.attachments = self._content.attachments
        post = Post(post_id, thread_id, None, body=body, meta=self._meta(body))
        post.author, post.author_id = self.sender
        if self.dated:
            post.created_at = self.dated.moment
            post.date_text = self.dated.text
            post.date_precision = self.dated.precision
        return post

    def _meta(self, body: Body) -> Meta:
        meta: Meta = {
            name.replace("-", "_"): self.header(name) for name in _KEPT if name in self.fields
        }
        meta["signature"] = body.signature
        meta["attachments"] = [
            each.name or each.media_type for each in body.attachments if not each.is_inline
        ]
        return {key: value for key, value in meta.items() if value}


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
