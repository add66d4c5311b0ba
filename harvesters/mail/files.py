"""Reads mail and news from mbox files and from folders of messages."""

from collections.abc import Iterator
from pathlib import Path, PurePath

from harvesters.kit.coverage import Coverage
from harvesters.kit.input_files import InputFile
from harvesters.kit.two_pass import Located, ParseError, TwoPassReader
from harvesters.mail.mbox import messages_in
from harvesters.mail.message import Message, ids_in
from harvesters.mail.mime import Unreadable
from harvesters.mail.pipermail_files import is_beside_volumes, volume_of_page
from harvesters.mail.records import MailRecords
from harvesters.mail.settings import MailSettings
from harvesters.mail.threads import ThreadTree
from slicecore.adapter import Context, Output
from slicecore.errors import SourceError
from slicecore.records import Post, Reason, Record
from slicecore.window import Selection

_NO_MESSAGE = (
    "this is no message. Known layouts: mbox, rnews batches and single articles, plain or in "
    "gz, bz2, xz, zst, zip or tar. Unpack anything else first"
)


class MailboxReader(TwoPassReader[bytes]):
    def __init__(self, settings: MailSettings, selection: Selection, ctx: Context) -> None:
        super().__init__(settings, selection, ctx)
        self._settings = settings
        self._threads = ThreadTree(self.state, selection)
        self._coverage = Coverage(self.state, selection.window)

    def split(self, member: InputFile) -> Iterator[Located[bytes] | ParseError]:
        if is_beside_volumes(Path(member.name)):
            return iter(())
        if volume := volume_of_page(Path(member.name)):
            why = f"Pipermail's pages are not read: add {volume.name}.txt.gz from the list's index"
            return iter([ParseError(str(volume), PurePath(member.name).name, why)])
        return messages_in(member, self.most_bytes)

    def survey(self, items: list[Located[bytes]]) -> Iterator[Output | ParseError]:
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
        yield from self._coverage.of_files(str(self.files[0]), horizon=self.selection.horizon)

    def store(self, items: list[Located[bytes]]) -> Iterator[Output | ParseError]:
        messages = [Message(item.value, self._settings.encoding) for item in items]
        threaded = self._threads.place_messages(messages)
        wanted = [key for key, each in threaded.items() if each.is_wanted]
        stored = self.state.get_many(f"had:{key}" for key in wanted)
        cancellers = self.state.get_many(f"cancel:{key}" for key in wanted)
        records = MailRecords(self.state, threaded)
        for message, item in zip(messages, items, strict=True):
            article = threaded.get(message.id)
            group = self._group_of(message, item)
            key = f"had:{message.id}"
            if not article or not group or key in stored:
                continue
            if not article.is_wanted:
                yield from self.spans.redated(article.thread_id, article.span, article.node.moment)
                continue
            stored[key] = True
            self.state.set(key, True)
            try:
                yield from _with_cancels(records.of(message, group), cancellers)
            except Unreadable as error:
                yield item.flaw(f"{message.id}: {error}", error.reason)
        yield from records.notes()

    def _note_cancel(self, message: Message) -> None:
        """Record who asks to cancel an article, if this control message is such a request."""
        verb, _, target = message.header("control").partition(" ")
        if verb.lower() == "cancel" and (ids := ids_in(target)):
            self.state.set(f"cancel:{ids[0]}", message.sender[1])

    def _group_of(self, message: Message, item: Located[bytes]) -> str | None:
        """Return the wanted group to file a message under. A crosspost prefers its file's group."""
        if not message.groups:
            return self._settings.forum_of_file(Path(item.file))
        wanted = [group for group in message.groups if self._settings.wants_group(group)]
        if len(wanted) > 1 and not self._settings.groups:
            wanted.sort(key=lambda group: not PurePath(item.file).name.startswith(f"{group}.mbox"))
        return wanted[0] if wanted else None


def _with_cancels(records: list[Record], cancellers: dict[str, str]) -> list[Record]:
    """Mark a post as deleted if its own author cancelled it."""
    for record in records:
        if isinstance(record, Post):
            record.deleted = cancellers.get(f"cancel:{record.id}", "") == record.author_id
    return records
