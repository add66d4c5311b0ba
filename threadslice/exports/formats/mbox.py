"""A message per post, threaded. Written by hand: `email.message` takes a millisecond for each."""

import binascii
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from email.header import Header
from email.utils import format_datetime, formataddr
from hashlib import blake2b
from typing import IO

from storage.read.stored import StoredPost, StoredThread
from threadslice.exports.corpus import Corpus
from threadslice.exports.rows import author_node, one_line

_UNDATED = datetime(1970, 1, 1, tzinfo=UTC)
_PLAIN = re.compile(r"(?!.*=\?)[ -~]{0,900}")
_FROM_LINE = re.compile(rb"^From ", re.MULTILINE)
_MIME = (
    "MIME-Version: 1.0\nContent-Type: text/plain; charset=utf-8\n"
    "Content-Transfer-Encoding: quoted-printable\n\n"
)


def write(corpus: Corpus, file: IO[bytes]) -> None:
    for thread in corpus.threads():
        root = None
        for post in thread.posts:
            if root is None:
                root = _message_id(post.source, post.id if post.opening else f"\0{thread.id}")
            headers = "".join(f"{k}: {v}\n" for k, v in _headers(thread, post, root) if v)
            envelope = f"From MAILER-DAEMON {(post.created_at or _UNDATED).ctime()}\n"
            file.write(f"{envelope}{headers}{_MIME}".encode("ascii") + _body(post.text) + b"\n")


def _headers(thread: StoredThread, post: StoredPost, root: str) -> Iterator[tuple[str, str | None]]:
    yield "From", _sender(post)
    yield "Date", format_datetime(post.created_at) if post.created_at else None
    yield "Subject", _header_text(("" if post.opening else "Re: ") + (thread.title or "(no title)"))
    own = _message_id(post.source, post.id)
    yield "Message-ID", own
    if own != root:
        parent = _message_id(post.source, post.parent_id) if post.parent_id else root
        yield "In-Reply-To", parent
        yield "References", root if parent == root else f"{root}\n {parent}"
    yield "X-Threadslice-Source", _header_text(post.source)
    yield "X-Threadslice-Forum", _header_text(thread.forum)
    yield "X-Threadslice-Thread", _header_text(thread.id)
    yield "X-Threadslice-Post", _header_text(post.id)
    yield "X-Threadslice-URL", _header_text(post.url or thread.url)
    yield "X-Threadslice-About", _header_text(" ".join(link.url for link in thread.links))
    yield "X-Threadslice-Deleted", "yes" if post.deleted else None


def _sender(post: StoredPost) -> str:
    """Return the author with an invented address, so that a reply by mistake reaches nobody."""
    address = f"{_digest(author_node(post) or '')}@author.invalid"
    name = _header_text(post.author or "unknown")
    return f"{name} <{address}>" if name.startswith("=?") else formataddr((name, address))


def _header_text(text: str | None) -> str:
    line = one_line(text)
    return line if _PLAIN.fullmatch(line) else Header(line, "utf-8").encode(maxlinelen=900)


def _message_id(source: str, post_id: str) -> str:
    return f"<{_digest(source, post_id)}@threadslice.invalid>"


def _digest(*parts: str) -> str:
    return blake2b("\0".join(parts).encode(), digest_size=12).hexdigest()


def _body(text: str) -> bytes:
    """Encode a body. A leading `From ` is quoted-printable, which readers undo, unlike `>From `."""
    lines = (binascii.b2a_qp(line, istext=False) + b"\n" for line in text.encode().split(b"\n"))
    return _FROM_LINE.sub(b"=46=\nrom ", b"".join(lines))
