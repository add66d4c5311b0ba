"""Which saved captures have been read, with checksums by which their posts are known again."""

import re
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from hashlib import blake2b
from heapq import nlargest

from harvesters.forum.archived.progress import POST_READ
from indexwalk.page import PagePost
from indexwalk.passages import Passage
from slicecore.archives.holdings import SavedCapture
from slicecore.records import Post
from slicecore.state import State

_NOTED = "capture noted:"
# A line is known by its first letters, since a view may cut it short or spell out a smiley.
_LETTERS_OF_A_LINE = 24
_ANY_TIME = "any time on "  # For a post that shows only its day, where another view has the time.
_NO_WORD = re.compile(r"\W+")
_LINES_OF_A_POST = 2
# These are too few to name an author after `forget`.
_LETTERS_OF_A_NAME = 2
_LINES_TO_AUTHOR = 4


class Ledger:
    """A capture counts as read only if the posts that were found in it have been taken too."""

    def __init__(self, state: State) -> None:
        self._state = state

    def note(self, capture: SavedCapture | None, posts: Sequence[PagePost | Post] = ()) -> None:
        """Record what a capture in the user's files holds. A `Post` has already been taken."""
        if capture and capture.where:
            ids = [post.id for post in posts if isinstance(post, PagePost)]
            checksums = [checksum for post in posts for checksum in _checksums_of(post)]
            self._state.set(_NOTED + str(capture.where), [ids, checksums])

    def has(self, capture: SavedCapture) -> bool:
        return self._state.get(_NOTED + str(capture.where)) is not None

    def is_read(self, capture: SavedCapture) -> bool:
        noted = self._state.get(_NOTED + str(capture.where))
        return noted is not None and self._are_taken(noted[0])

    def held_posts(self) -> "HeldPosts":
        noted = (entry for _, entry in self._state.scan(_NOTED))
        return HeldPosts(
            each for ids, checksums in noted if self._are_taken(ids) for each in checksums
        )

    def _are_taken(self, ids: list[str]) -> bool:
        keys = {POST_READ + post_id for post_id in ids}
        return len(self._state.get_many(keys)) == len(keys)


class HeldPosts:
    """The checksums of all posts that were read, in four bytes each, where a set would take 70."""

    def __init__(self, checksums: Iterable[int]) -> None:
        self._buckets: dict[int, array[int]] = defaultdict(lambda: array("I"))
        for checksum in checksums:
            bucket, rest = divmod(checksum, 1 << 32)
            self._buckets[bucket].append(rest)

    def __contains__(self, checksum: int) -> bool:
        bucket, rest = divmod(checksum, 1 << 32)
        return rest in self._buckets.get(bucket, ())

    def has_post(self, post: PagePost) -> bool:
        """Return whether a post has this time and author or, without a time, this text."""
        return any(checksum in self for checksum in _checksums_of(post)[:1])

    def has(self, passage: Passage) -> bool:
        """Return whether a post has this time and author, or else this day and some of the text.

        The second holds in a view that has another time zone, or shows no time of day.
        """
        byline = [*passage.before, passage.line, *passage.after[:_LINES_TO_AUTHOR]]
        names = {word for line in byline for word in line.text.split()}
        if any(_signed(time, name) in self for time in passage.times for name in names):
            return True
        shifts = [timedelta(days=days) for days in (-1, 0, 1)]
        moments = {_roughly(time + shift) for time in passage.times for shift in shifts} or {""}
        moments.update(_ANY_TIME + str(time.date()) for time in passage.times)
        starts = _starts(line.text for line in passage.after if not line.is_quoted)
        return any(_checksum(moment + start) in self for start in starts for moment in moments)


def _checksums_of(post: PagePost | Post) -> list[int]:
    if isinstance(post, Post):
        text, time = post.text, post.created_at
    else:
        text, time = post.body.text, post.created.at if post.created else None
    own = (line for line in text.split("\n") if not line.startswith(">"))
    starts = list(_starts(nlargest(_LINES_OF_A_POST, own, key=len)))
    if time is None:
        return list(map(_checksum, starts))
    dated = (_checksum(_roughly(time) + start) for start in starts)
    day = str(time.date()) if time.hour or time.minute else _ANY_TIME + str(time.date())
    day_only = (_checksum(day + start) for start in starts[:1])
    return [_signed(time, post.author or ""), *dated, *day_only]


def _roughly(time: datetime) -> str:
    """Return what is the same in most time zones. Midnight stands for no time of day."""
    return f"{time.date()} {time.minute % 30}" if time.hour or time.minute else str(time.date())


def _starts(lines: Iterable[str]) -> Iterator[str]:
    return filter(None, (_NO_WORD.sub("", line[:100])[:_LETTERS_OF_A_LINE] for line in lines))


def _signed(time: datetime, name: str) -> int:
    return _checksum(time.isoformat()[:16] + name[:_LETTERS_OF_A_NAME])


def _checksum(text: str) -> int:
    return int.from_bytes(blake2b(text.encode(errors="replace"), digest_size=6).digest()) >> 2
