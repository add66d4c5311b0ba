"""Turns threaded messages into records, whether they came from files or from a server."""

from collections.abc import Callable, Iterator
from urllib.parse import quote

from harvesters.mail.message import Message
from harvesters.mail.threads import ThreadedMessage
from slicecore.records import Author, Forum, Gap, Note, Post, Reason, Record, Thread
from slicecore.state import State
from slicecore.window import ZONE_MARGIN

_NOTES = {
    "opted out": "{:,} wanted articles ask not to be archived (X-No-Archive), and are left out.",
    "no zone": "{:,} articles give no time zone, and are read as UTC.",
    "no root": "Threads that lack their first article begin at the earliest one held: {:,}.",
    "reused id": "{:,} messages reuse another's Message-ID, so a checksum is added to their ids.",
    "early reply": "{:,} replies are dated before their thread began, so a clock was wrong. "
    "They have meta.date_doubtful.",
}
_MISDECODED = (
    "some text names no character set, or a wrong one, and is not Western European. "
    "Give this source an `encoding`, such as koi8-r, windows-1251 or gb18030"
)
_AFTER_ALL_DATES = 1e12


def news_url(message_id: str) -> str:
    return "news:" + quote(message_id.strip("<>"), safe="@$!&'()*+,;=:")


class MailRecords:
    """Makes the records of one batch of messages, and counts what the notes report."""

    def __init__(
        self,
        state: State,
        threaded: dict[str, ThreadedMessage],
        url_of: Callable[[str], str] = news_url,
        yields_forums: bool = True,
    ) -> None:
        self._state = state
        self._url_of = url_of
        self._yields_forums = yields_forums
        self._threaded = threaded
        keys = {f"named:{each.thread_id}" for each in threaded.values() if each.is_wanted}
        self._title_ranks = state.get_many(keys)
        self._counts = state.get("counts", {})
        self._forums: set[str] = set()

    def of(self, message: Message, group: str) -> list[Record]:
        """Return a message's records, or none if it opts out. Raises Unreadable."""
        if message.opts_out:
            self._count("opted out")
            return []
        threaded = self._threaded[message.id]
        post = self._post(message, threaded)
        records = [post, *self._thread(message, threaded, group)]
        if post.author_id:
            records.append(Author(post.author_id, post.author))
        if message.is_misdecoded:
            records.append(Gap(Reason.UNKNOWN_ENCODING, group, _MISDECODED, retry=False))
        return records

    def notes(self) -> Iterator[Note]:
        """Save the counts so far, and return a note for each."""
        self._state.set("counts", self._counts)
        return (Note(key, _NOTES[key].format(count)) for key, count in self._counts.items())

    def _post(self, message: Message, threaded: ThreadedMessage) -> Post:
        post = message.post(message.id, threaded.thread_id)
        post.url = self._url_of(message.id)
        post.opening = message.id == threaded.thread_id
        post.parent_id = None if post.opening else threaded.node.parent
        if "newsgroups" in message.fields and message.groups:
            post.meta["newsgroups"] = message.groups
        if len(threaded.node.lists) > 1:
            post.meta["lists"] = sorted(threaded.node.lists)
        if message.id != message.given_id:
            post.meta["message_id"] = message.given_id
            self._count("reused id")
        dated = message.dated
        if not dated:
            return post
        if dated.header != "date":
            post.meta["date_header"] = dated.header
        if not dated.has_zone and dated.precision != "day":
            self._count("no zone")
        if threaded.span.start and dated.moment < threaded.span.start - ZONE_MARGIN:
            post.meta["date_doubtful"] = True
            self._count("early reply")
        return post

    def _thread(self, message: Message, threaded: ThreadedMessage, group: str) -> Iterator[Record]:
        """Yield the thread if this message gives its title: the root does, or else the earliest."""
        key = f"named:{threaded.thread_id}"
        is_reply = threaded.id != threaded.thread_id
        rank = [is_reply, threaded.node.seconds or _AFTER_ALL_DATES, threaded.id]
        best_rank = self._title_ranks.get(key)
        if best_rank and best_rank < rank:
            return
        if not best_rank and threaded.span.opened is None:
            self._count("no root")
        self._title_ranks[key] = rank
        self._state.set(key, rank)
        if self._yields_forums and group not in self._forums:
            self._forums.add(group)
            group_url = f"news:{group}" if "newsgroups" in message.fields else None
            yield Forum(group, group, url=group_url)
        url = self._url_of(threaded.thread_id)
        yield Thread(threaded.thread_id, threaded.span.start, message.title, group, url)

    def _count(self, what: str) -> None:
        self._counts[what] = self._counts.get(what, 0) + 1
