"""Remembers what was read, so that `harvest --update` can skip what has not changed."""

import time
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from slicecore.adapter import Context

# A post can reach an API's lists after its date, so an update looks this far behind the last run.
LAG_SECONDS = 86400


class ReadLog:
    """The version at which each thread was last read, kept in the source's knowledge.

    A version is any JSON value that changes with its thread, such as a count of replies.
    """

    def __init__(self, ctx: Context, name: str = "read") -> None:
        self._ctx = ctx
        self._prefix = f"{name}:"

    @property
    def looks_back_to(self) -> int:
        """The Unix time from which to list new posts. Outside an update it is 0."""
        since = self._ctx.since
        return int(since.timestamp()) - LAG_SECONDS if since else 0

    def ids(self) -> Iterator[str]:
        """Stream the ids that were read, in order."""
        return (key.removeprefix(self._prefix) for key, _ in self._ctx.knowledge.scan(self._prefix))

    def versions(self, ids: Iterable[str]) -> dict[str, Any]:
        """Return the versions of those ids that were read."""
        logged = self._ctx.knowledge.get_many(self._prefix + key for key in ids)
        return {key.removeprefix(self._prefix): version for key, version in logged.items()}

    def changed(self, versions: Mapping[str, Any]) -> set[str]:
        """Return the ids that need reading. Outside an update, that is all of them."""
        logged = self.versions(versions) if self._ctx.is_update else {}
        return {key for key in versions if key not in logged or logged[key] != versions[key]}

    def take_changed(self, versions: Mapping[str, Any]) -> set[str]:
        """Return the ids that need reading, and log them as read."""
        changed = self.changed(versions)
        for key in changed:
            self.remember(key, versions[key])
        return changed

    def remember(self, key: str, version: Any) -> None:
        """Log a thread as read. An update runs failed tasks again, so queued counts as read."""
        self._ctx.knowledge.set(self._prefix + key, version)

    def new_posts(self, times: Mapping[str, float]) -> set[str]:
        """Return the posts that are new, given by id with their Unix times, and log them.

        Only recent posts are logged, since only those are listed again by the next update.
        """
        new = self.changed(dict.fromkeys(times, True))
        oldest_logged = time.time() - 2 * LAG_SECONDS
        for key in new:
            if times[key] >= oldest_logged:
                self.remember(key, True)
        return new
