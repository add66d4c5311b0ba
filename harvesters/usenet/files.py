"""Usenet and mailing lists from mbox files and folders of articles."""

from collections.abc import Iterator
from pathlib import PurePath

from harvesters.kit.coverage import Coverage
from harvesters.kit.input_files import Member
from harvesters.kit.two_pass import FileRoute, Flaw, Item
from harvesters.mail.mbox import messages_in
from harvesters.mail.message import Message, ids_in
from harvesters.mail.mime import Unreadable
from harvesters.mail.records import Recorder
from harvesters.mail.threads import Threads
from harvesters.usenet.settings import UsenetSettings
from slicecore.adapter import Context, Output
from slicecore.errors import SourceError
from slicecore.records import Post, Reason
from slicecore.window import Selection

_NO_MESSAGE = (
    "this is no message. Known layouts: mbox, rnews batches and single articles, plain or in "
    "gz, bz2, xz, zst, zip or tar. Unpack anything else first"
)


class Mailboxes(FileRoute[bytes]):
    def __init__(self, settings: UsenetSettings, selection: Selection, ctx: Context) -> None:
        super().__init__(settings, selection, ctx)
        self._settings = settings
        self._threads = Threads(self.state, self.spans)
        self._coverage = Coverage(self.state, selection.window)

    def split(self, member: Member) -> Iterator[Item[bytes] | Flaw]:
        return messages_in(member, self.most_bytes)

    def survey(self, items: list[Item[bytes]]) -> Iterator[Output | Flaw]:
        articles, groups = [], set()
        for item in items:
            message = Message(item.value, self._settings.encoding)
            if not message.is_message:
                yield item.flaw(_NO_MESSAGE)
            elif "control" in message.fields:
                self._note_cancel(message)
            elif self._group_of(message, item):
                groups.update(message.groups or [""])
                articles.append((message, 1))
                if not message.dated:
                    why = f"{message.id} is dated {message.header('date')!r:.60}"
                    yield item.flaw(why, Reason.UNREADABLE_DATE)
        self._threads.add(articles)
        self._coverage.note(message.dated and message.dated.moment for message, _ in articles)
        matched = self._settings.patterns_matching(groups)
        self.state.set("matched", sorted({*self.state.get("matched", []), *matched}))

    def settle(self) -> Iterator[Output]:
        unknown = set(self._settings.patterns) - set(self.state.get("matched", []))
        if unknown and not next(self.state.scan("flaws:bad input"), None):
            names = ", ".join(sorted(unknown))
            raise SourceError(f"The files hold no article of {names}: check `groups`.")
        yield from self._threads.settle()
        yield from self._coverage.of_files(str(self.files[0]))

    def store(self, items: list[Item[bytes]]) -> Iterator[Output | Flaw]:
        messages = [(Message(item.value, self._settings.encoding), item) for item in items]
        placed = self._threads.place(message.id for message, _ in messages)
        wanted = [key for key, each in placed.items() if each.is_wanted]
        marks = self.state.get_many(f"{mark}:{key}" for key in wanted for mark in ("had", "cancel"))
        recorder = Recorder(self.state, placed)
        for message, item in messages:
            article, group = placed.get(message.id), self._group_of(message, item)
            if not article or not group or f"had:{message.id}" in marks:
                continue
            if article.is_wanted:
                marks[f"had:{message.id}"] = True
                self.state.set(f"had:{message.id}", True)
                yield from self._stored(recorder, message, item, group, marks)
            else:
                yield from self.spans.redated(article.thread_id, article.span, article.node.moment)
        yield from recorder.notes()

    def _stored(
        self,
        recorder: Recorder,
        message: Message,
        item: Item[bytes],
        group: str,
        marks: dict[str, object],
    ) -> Iterator[Output | Flaw]:
        try:
            records = recorder.records(message, group)
        except Unreadable as error:
            yield item.flaw(f"{message.id}: {error}", error.reason)
            return
        for record in records:
            if isinstance(record, Post):
                record.deleted = marks.get(f"cancel:{record.id}", "") == record.author_id
            yield record

    def _note_cancel(self, message: Message) -> None:
        """It counts only if it comes from the article's own author."""
        verb, _, target = message.header("control").partition(" ")
        for cancelled in ids_in(target)[:1] if verb.lower() == "cancel" else ():
            self.state.set(f"cancel:{cancelled}", message.sender[1])

    def _group_of(self, message: Message, item: Item[bytes]) -> str | None:
        """None if it is in no wanted group. A crosspost goes to the one that its file is of."""
        if not message.groups:
            return self._settings.name
        wanted = [group for group in message.groups if self._settings.wants_group(group)]
        if len(wanted) > 1 and not self._settings.groups:
            wanted.sort(key=lambda group: not PurePath(item.file).name.startswith(f"{group}.mbox"))
        return wanted[0] if wanted else None
