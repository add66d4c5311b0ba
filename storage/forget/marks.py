"""Marks: the digests by which forgotten posts, names and phrases are recognised."""

import re
from collections import deque
from collections.abc import Collection, Iterable, Iterator
from hashlib import blake2b
from itertools import islice
from typing import NamedTuple

PASSAGE_WORDS = 4  # Fewer words than this could stand in anybody's sentence.
_MOST_WORDS = 8
_LONG_WORD = 12  # Scripts without spaces have a whole sentence in one "word".
_WORD = re.compile(r"[^\W_]+")


class Mark(NamedTuple):
    """A digest of what must not be stored again. docs/schema.md lists the kinds."""

    kind: str
    digest: str


def mark(kind: str, value: str) -> Mark:
    spelled = value.casefold() if kind in ("author", "alias") else value
    return Mark(kind, blake2b(spelled.encode("utf-8", "replace"), digest_size=12).hexdigest())


def link_mark(label: str, target_id: str) -> Mark:
    """Return the mark of a name or title with its id, which tells it from its namesakes."""
    return mark("link", f"{' '.join(label.casefold().split())}\n{target_id}")


def quote_mark(post_id: str, quoted: str) -> Mark:
    """Return the mark of a quotation that was taken out of this post."""
    return mark("quote", f"{post_id}\n{' '.join(_words(quoted))}")


def name_marks(name: str) -> list[Mark]:
    """Return the marks that would stand for the person who goes by this name."""
    marks = [mark("author", name), mark("alias", name)]
    return marks if name.lstrip("-").isdecimal() else [*marks, mark("author_id", name)]


def text_marks(text: str) -> set[Mark]:
    """Return marks for the start of the first line, which listings preview, and of the longest."""
    lines = own_lines(text) or [""]
    return _start_mark(lines[0]) | _start_mark(max(lines, key=len))


def short_text_marks(text: str) -> set[Mark]:
    """Return the mark of a whole text, if that is too short to be a passage."""
    word_count = len(list(islice(_words(text), PASSAGE_WORDS)))
    return _start_mark(text) if word_count < PASSAGE_WORDS else set()


def own_lines(text: str) -> list[str]:
    """Return the lines of a post that are not quoted from others."""
    return [line for line in text.splitlines() if line.strip() and not line.startswith(">")]


def phrase_marks(texts: Iterable[str], sizes: Collection[int]) -> Iterator[Mark]:
    """Yield a mark for each run of consecutive words, of each of these sizes."""
    if not sizes:
        return
    recent: deque[str] = deque(maxlen=_MOST_WORDS)
    for text in texts:
        for word in _words(text):
            recent.append(word)
            words = list(recent)
            yield from (_phrase_mark(words[-size:]) for size in sizes if size <= len(words))


def _words(text: str) -> Iterator[str]:
    return (found[0] for found in _WORD.finditer(text.casefold()))


def _start_mark(text: str) -> set[Mark]:
    """Return the mark of a text's first words. A single word identifies nobody, and has none."""
    words = list(islice(_words(text), _MOST_WORDS))
    is_unspaced_sentence = any(len(word) >= _LONG_WORD and not word.isascii() for word in words)
    if len(words) > 1 or is_unspaced_sentence:
        return {_phrase_mark(words)}
    return set()


def _phrase_mark(words: list[str]) -> Mark:
    return mark(f"words:{len(words)}", " ".join(words))
