"""A text file per thread, for NVivo and its like."""

import re
from collections.abc import Iterator
from datetime import datetime
from hashlib import blake2b
from unicodedata import normalize

from storage.read.stored import StoredPost, StoredThread
from threadslice.exports.corpus import Corpus
from threadslice.exports.folder import Folder
from threadslice.exports.rows import one_line


def write(corpus: Corpus, folder: Folder) -> None:
    for thread in corpus.threads():
        with folder.file(_path(thread)) as file:
            file.write(f"\ufeff{_heading(thread)}".encode())
            for passage in _passages(thread):
                file.write(passage.encode())


def _path(thread: StoredThread) -> str:
    """Return a thread's file name. Digests keep apart names that a file system would confuse."""
    day = f"{thread.started_at:%Y-%m-%d}" if thread.started_at else "undated"
    words = _slug(thread.title or "") or _slug(thread.id) or "thread"
    source = f"{_slug(thread.source) or 'source'}-{_digest(thread.source, 3)}"
    return f"{source}/{day}-{words}-{_digest(thread.id, 6)}.txt"


def _slug(text: str) -> str:
    words = re.findall(r"[^\W_]+", normalize("NFC", text[:200]).lower())
    return "-".join(words)[:48].rstrip("-")


def _digest(text: str, size: int) -> str:
    return blake2b(text.encode(), digest_size=size).hexdigest()


def _heading(thread: StoredThread) -> str:
    facts = [
        ("Title", thread.title),
        ("Source", thread.source),
        ("Forum", thread.forum),
        ("Thread", thread.id),
        ("Started", thread.started_at and _time(thread.started_at)),
        ("Address", thread.url),
        *(("About", link.url) for link in thread.links),
    ]
    return "".join(f"{name}: {one_line(value)}\n" for name, value in facts if value)


def _passages(thread: StoredThread) -> Iterator[str]:
    numbers: dict[str | None, int] = {}
    for post in thread.posts:
        numbers[post.id] = post.position + 1
        heading = " | ".join(_facts(post, numbers.get(post.parent_id)))
        unseen = [link.url for link in post.links if link.url not in post.text]
        links = "".join(f"Link: {one_line(url)}\n" for url in unseen)
        yield f"\n{'-' * 72}\n{heading}\n\n{post.text}\n{links}"


def _facts(post: StoredPost, parent_number: int | None) -> Iterator[str]:
    yield f"#{post.position + 1} {one_line(post.author) or '(unknown author)'}"
    yield _time(post.created_at) if post.created_at else "undated"
    yield f"post {one_line(post.id)}"
    if parent_number:
        yield f"reply to #{parent_number}"
    if post.deleted:
        yield "deleted"


def _time(moment: datetime) -> str:
    return f"{moment:%Y-%m-%d %H:%M} UTC"
