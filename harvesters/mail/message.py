"""One news article or mail message: its headers, and its words."""

import email.policy
import hashlib
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

from harvesters.mail.dates import Dated, date_of
from harvesters.mail.mime import LONGEST_HEAD, LONGEST_HEADER, Content, content_of, decoded
from slicecore import memory
from slicecore.records import Meta, Post

FIELD = re.compile(rb"[^\s:]{1,100}[ \t]?:")
_FIELDS = re.compile(r"^([^\s:]{1,100})[ \t]?:(.*(?:\n(?![^\s:]{1,100}[ \t]?:).*)*)", re.MULTILINE)
_A_NEWS = re.compile(rb"A([^\s:]+)\n([^\s:]+)\n(\S+)\n(\w{3} \w{3} [ \d:]+)\n(.*)\n")
_ID = re.compile(r"<[^<>\s]{1,250}>")
_OPT_OUT = re.compile(r"\s*x-no-?archives?\s*:\s*(?:yes|true)", re.IGNORECASE)
_SIGNATURE = re.compile(r"^-- $", re.MULTILINE)
_QUOTE_MARKS = re.compile(r"^>(?: ?>)* ?", re.MULTILINE)
_URL = re.compile(r"""(?:https?://|(?<![\w./@-])www\.(?=\w))[^\s<>"`\[\]]{2,2000}""", re.IGNORECASE)
_REPLY_MARKS = re.compile(r"^(?:(?:re|aw|sv)(?:\^?\d|\[\d+\])?: ?)+", re.IGNORECASE)
_LONGEST_ID = 250
# A list of what to keep, because many headers carry the address of the poster's machine.
_KEPT = (
    "subject from followup-to organization keywords summary distribution approved supersedes "
    "user-agent x-newsreader x-mailer list-id"
).split()


class Message:
    """The standard parser loses the headers that follow a malformed one, so it gets only the body.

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
        given = ids_in(self.fields.get("message-id", ""))
        return (
            given[0] if given else f"<{hashlib.sha256(self._raw.strip()).hexdigest()[:32]}@invalid>"
        )

    @cached_property
    def references(self) -> list[str]:
        """Its ancestors, oldest first."""
        ancestors = ids_in(self.fields.get("references", ""))
        # Old mailers quote the author's address before the id, or instead of it.
        answered = self.fields.get("in-reply-to", "")
        if not ancestors and (named := _ID.findall(answered)):
            is_address = len(named) == 1 and re.match(r"message from|from ", answered, re.I)
            ancestors = [] if is_address else named[-1:] if answered[0] != "<" else named[:1]
        return [each for each in ancestors if each != self.id]

    @cached_property
    def dated(self) -> Dated | None:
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
        """The name and the address."""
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
        """X-No-Archive, as a header or as the first line of the text."""
        asked = (f"{name}:{value}" for name, value in self.fields.items() if "archive" in name)
        if any(map(_OPT_OUT.match, asked)) or self.fields.get("archive", "")[:2].lower() == "no":
            return True
        return bool(_OPT_OUT.match(self.content.text))

    def header(self, name: str) -> str:
        value = self.fields.get(name, "")[:LONGEST_HEADER]
        if not value.isascii():
            declared = re.search(r'charset="?([\w-]+)', self.fields.get("content-type", ""), re.I)
            value = decoded(
                value.encode("latin-1"), declared and declared[1].lower(), self._encoding
            )
        if "=?" in value:
            with suppress(UnicodeError):
                value = str(email.policy.default.header_factory("subject", value))
        return " ".join(value.split())

    @cached_property
    def content(self) -> Content:
        """Raises Unreadable."""
        memory.reserve(len(self._body))
        names = self.fields.keys() & {"content-type", "content-transfer-encoding"}
        head = "".join(f"{name}: {self.fields[name][:LONGEST_HEADER]}\n" for name in names)
        head = head.encode("ascii", "replace").decode().replace("\r", " ")
        return content_of(head, self._body, self._encoding)

    def post(self, post_id: str, thread_id: str) -> Post:
        """Raises Unreadable."""
        whole, html, links, attached = self.content
        *words, last = _SIGNATURE.split(whole)
        text, signature = ("-- ".join(words), last.strip("\n")) if words else (last, "")
        text = _QUOTE_MARKS.sub(lambda marks: "> " * marks[0].count(">"), text).strip("\n").rstrip()
        meta: Meta = {
            name.replace("-", "_"): self.header(name) for name in _KEPT if name in self.fields
        }
        meta |= {"signature": signature, "attachments": attached}
        post = Post(post_id, thread_id, None, text, html)
        post.author, post.author_id = self.sender
        post.links = list(dict.fromkeys([*links_in(text), *links]))
        post.meta = {key: value for key, value in meta.items() if value}
        if dated := self.dated:
            post.created_at, post.date_text = dated.moment, dated.text
            post.date_precision = dated.precision
        return post


def ids_in(header: str) -> list[str]:
    """In the early 1980s, ids could lack their brackets."""
    bare = (
        f"<{word}>" for word in header.split() if re.fullmatch(r"[^<>@]+[@.][^<>]+", word[:250])
    )
    return _ID.findall(header) or list(bare)


def links_in(text: str) -> Iterator[str]:
    for found in _URL.findall(text):
        url = found.rstrip(".,;:!?'*)")
        url += ")" * min(url.count("(") - url.count(")"), found.count(")", len(url)))
        yield f"http://{url}" if url[0] in "wW" else url


def _modernised(raw: bytes) -> bytes:
    """An A News article has five lines in a fixed order instead of headers."""
    if not (old := _A_NEWS.match(raw)):
        return raw
    name, groups, path, date, title = old.groups()
    author = b"!".join(path.split(b"!")[-2:])
    head = b"Message-ID: <anews.A%b>\nNewsgroups: %b\nFrom: %b\nDate: %b\nSubject: %b\n\n"
    return head % (name, groups, author, date, title) + raw[old.end() :]
