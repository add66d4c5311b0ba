"""Compares the comments that each wanted article should have with those obtained."""

from collections import Counter
from collections.abc import Iterator

from harvesters.kit.checks import count_check
from harvesters.kit.two_pass import batches
from harvesters.nyt.records import Comment
from slicecore.records import Check, Gap
from slicecore.state import State

NO_COMMENTS = "comments not available"
_COUNTS = "comments on article"
_SHORT = "Pages of its comments, or of their replies, are missing: add those, or try --refresh"
_NO_API = (
    "The Times has no supported API for comments: give saved Community API replies in `files`, "
    "or a `base_url` that serves them"
)


class CommentCounts:
    def __init__(self, state: State) -> None:
        self._state = state

    def want(self, thread_id: str, url: str | None) -> None:
        """Have an article checked. With None for its address, it is not."""
        self._state.set(f"wanted:{thread_id}", url)

    def promise(self, thread_id: str, comments: int) -> None:
        """Record the API's count for an article. Of several counts, the highest holds."""
        key = f"promised:{thread_id}"
        self._state.set(key, max(comments, self._state.get(key, 0)))

    def count_new(self, comments: list[Comment]) -> list[Comment]:
        """Count and return the comments that were not seen before."""
        seen = self._state.get_many(f"comment:{each.id}" for each in comments)
        new = {each.id: each for each in comments if f"comment:{each.id}" not in seen}
        for key in new:
            self._state.set(f"comment:{key}", True)
        for thread_id, count in Counter(each.thread_id for each in new.values()).items():
            self.add(thread_id, count)
        return list(new.values())

    def add(self, thread_id: str, count: int) -> None:
        self._state.set(f"held:{thread_id}", self._state.get(f"held:{thread_id}", 0) + count)

    def short_articles(self) -> Iterator[str]:
        """Yield the addresses of the articles that lack comments."""
        for key, url in self._state.scan("wanted:"):
            thread_id = key.removeprefix("wanted:")
            if self._state.get(f"held:{thread_id}", 0) < self._state.get(
                f"promised:{thread_id}", 0
            ):
                yield url

    def checks(self, url: str, *, retry: bool) -> Iterator[Check | Gap]:
        """Check each article's count of comments. Those of which nothing is known share a gap."""
        unknown = 0
        for batch in batches(self._state.scan("wanted:")):
            wanted = {key.removeprefix("wanted:"): address for key, address in batch}
            counts = self._state.get_many(f"promised:{key}" for key in wanted)
            counts |= self._state.get_many(f"held:{key}" for key in wanted)
            for key, address in wanted.items():
                promised, held = counts.get(f"promised:{key}"), counts.get(f"held:{key}", 0)
                unknown += promised is None and not held
                if promised is None:
                    yield Check(_COUNTS, None, detail="no reply gives its count", subject=key)
                else:
                    yield from count_check(
                        _COUNTS, key, promised, held, url=address, advice=_SHORT, retry=retry
                    )
        if unknown:
            detail = f"nothing is known of the comments on {unknown:,} articles. {_NO_API}"
            yield Gap(NO_COMMENTS, url, detail, retry)
