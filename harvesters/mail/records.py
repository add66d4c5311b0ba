"""The records of an article, whichever route it came by."""

from collections.abc import Iterator
from urllib.parse import quote

from harvesters.mail.message import Message
from harvesters.mail.threads import Placed
from slicecore.records import Author, Forum, Note, Record, Thread
from slicecore.state import State

_COUNTED = {
    "opted out": "{:,} wanted articles ask not to be archived (X-No-Archive), and are left out.",
    "no zone": "{:,} articles give no time zone, and are read as UTC.",
    "no root": "Threads that lack their first article begin at the earliest one held: {:,}.",
}


def news_url(message_id: str) -> str:
    return "news:" + quote(message_id.strip("<>"), safe="@$!&'()*+,;=:")


class Recorder:
    """Serves one batch of articles."""

    def __init__(self, state: State, placed: dict[str, Placed]) -> None:
        self._state = state
        self._placed = placed
        keys = {f"named:{each.thread_id}" for each in placed.values() if each.is_wanted}
        self._named = state.get_many(keys)
        self._counts = state.get("counts", {})
        self._forums: set[str] = set()

    def records(self, message: Message, group: str) -> list[Record]:
        """Nothing for an article that opts out. Raises Unreadable."""
        if message.opts_out:
            self._count("opted out")
            return []
        placed = self._placed[message.id]
        post = message.post(message.id, placed.thread_id)
        post.url, post.parent_id = news_url(message.id), placed.node.parent
        post.opening = message.id == placed.thread_id
        if post.opening:
            post.parent_id = None
        post.meta |= self._origin(message)
        records: list[Record] = [post, *self._thread(message, placed, group)]
        return [*records, Author(post.author_id, post.author)] if post.author_id else records

    def notes(self) -> Iterator[Note]:
        self._state.set("counts", self._counts)
        return (Note(key, _COUNTED[key].format(count)) for key, count in self._counts.items())

    def _origin(self, message: Message) -> dict[str, object]:
        dated = message.dated
        if dated and not dated.has_zone and dated.precision != "day":
            self._count("no zone")
        facts = {
            "newsgroups": "newsgroups" in message.fields and message.groups,
            "date_header": dated and dated.header != "date" and dated.header,
        }
        return {key: value for key, value in facts.items() if value}

    def _thread(self, message: Message, placed: Placed, group: str) -> Iterator[Record]:
        """The root names the thread, or else the earliest article that may be kept."""
        key = f"named:{placed.thread_id}"
        rank = [placed.id != placed.thread_id, placed.node.seconds or 1e12, placed.id]
        if key in self._named and self._named[key] < rank:
            return
        if key not in self._named and placed.span.opened is None:
            self._count("no root")
        self._named[key] = rank
        self._state.set(key, rank)
        if group not in self._forums:
            self._forums.add(group)
            yield Forum(
                group, group, url=f"news:{group}" if "newsgroups" in message.fields else None
            )
        url = news_url(placed.thread_id)
        yield Thread(placed.thread_id, placed.span.start, message.title, group, url)

    def _count(self, what: str) -> None:
        self._counts[what] = self._counts.get(what, 0) + 1
