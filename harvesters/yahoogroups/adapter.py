"""Harvests saved Yahoo Groups. Topics are threads, and mail headers give each reply's parent."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, model_validator

from harvesters.kit.coverage import Coverage
from harvesters.kit.input_files import FileSettings, InputFile
from harvesters.kit.passes import ReadFiles
from harvesters.kit.saved_responses import Saved, SavedResponseReader
from harvesters.kit.spans import ThreadSpan
from harvesters.kit.two_pass import Located, ParseError
from harvesters.mail.mime import Unreadable
from harvesters.yahoogroups.message import GroupMessage
from slicecore.adapter import LOCAL, Adapter, Context, Estimate, Output, Task
from slicecore.errors import SourceError
from slicecore.records import Author, Forum, Meta, Note, Reason, Thread
from slicecore.window import Selection

# Archivers save these beside the messages: listings, and facts about the group.
_OTHER_REPLIES = {"totalRecords", "totalTopics", "dirEntries", "groupId", "albums", "attachments"}

_ARCHIVERS_OWN = re.compile(r"/(?:archive\.log|(?:un)?retrieve?\w+Ids\.json|\d+_attachments/.*)$")
_OTHER_SECTION = re.compile(
    r"/(?:about|attachments|calendar|databases|files|links|members|photos|polls)/"
    r"(?!(?:.*/)?(?:email|topics)/)"
)
_MESSAGE_FOLDERS = ("email", "topics")


class YahooGroupsSettings(FileSettings):
    group: Annotated[str, AfterValidator(lambda name: name.strip().lower())] | None = None
    """The group to keep of a WARC file, or the name of the JSON files' group."""

    scope = ("group",)

    def wants(self, forums: list[Forum], meta: Meta) -> bool:
        return not self.group or any(forum.id == self.group for forum in forums)

    @model_validator(mode="after")
    def _has_files(self) -> Self:
        if not self.files:
            raise ValueError("files is missing: Yahoo Groups is closed, so name saved JSON or WARC")
        return self


class YahooGroupsAdapter(Adapter[YahooGroupsSettings]):
    Settings = YahooGroupsSettings

    def first_tasks(self) -> list[Task]:
        return [Task.of(ReadFiles(), "files", LOCAL)]

    def run(self, task: Task, ctx: Context) -> Iterator[Output]:
        return SavedGroupsReader(self.settings, self.selection, ctx).run()

    def estimate(self, ctx: Context) -> Estimate:
        return SavedGroupsReader(self.settings, self.selection, ctx).estimate()


class SavedGroupsReader(SavedResponseReader[GroupMessage]):
    layouts = "a message with msgId and rawEmail or messageBody, or a topic of such messages"
    wanted_urls = re.compile(r"/groups?/[^/]+/(?:messages?|topics)/\d+(?:/raw)?/?(?:\?|$)")

    def __init__(self, settings: YahooGroupsSettings, selection: Selection, ctx: Context) -> None:
        super().__init__(settings, selection, ctx)
        self._group = settings.group
        self._coverage = Coverage(self.state, selection.window)

    def items(self, path: Path) -> Iterator[Located[GroupMessage] | ParseError]:
        return iter(()) if _is_no_message(path) else super().items(path)

    def split(self, member: InputFile) -> Iterator[Located[GroupMessage] | ParseError]:
        return iter(()) if _is_no_message(Path(member.name)) else super().split(member)

    def entries(self, saved: Saved) -> Iterator[GroupMessage]:
        data = saved.data.get("ygData", saved.data)
        if "msgId" not in data and _OTHER_REPLIES & data.keys():
            return
        for fields in data.get("messages", [data]):
            mail = GroupMessage(fields, saved, self._group)
            if self._group in (None, mail.group):
                yield mail

    def survey(self, items: list[Located[GroupMessage]]) -> Iterator[Output | ParseError]:
        """Note each message's date and form. Of one saved twice, the better form is kept."""
        forms = self.state.get_many(f"form:{item.value.id}" for item in items)
        yield from self._clashes(items)
        new = []
        for item in items:
            mail, key = item.value, f"form:{item.value.id}"
            if key not in forms:
                new.append(mail)
                if not mail.moment:
                    yield item.flaw(f"message {mail.id} has no date", Reason.UNREADABLE_DATE)
            forms[key] = max(forms.get(key, mail.form), mail.form)
            self.state.set(key, forms[key])
            if mail.message_id:
                self.state.set(f"mail:{mail.thread_id}:{mail.message_id}", mail.id)
        openings = {mail.thread_id: mail.moment for mail in new if mail.opens and mail.moment}
        self.spans.note(openings, [(mail.thread_id, mail.moment) for mail in new])
        self._coverage.note(mail.moment for mail in new)

    def _clashes(self, items: list[Located[GroupMessage]]) -> Iterator[ParseError]:
        """Report different messages with one id, which shows that two groups' files are mixed."""
        dated = [item for item in items if item.value.stamp]
        keys = [f"time:{item.value.id}:{item.value.is_raw}" for item in dated]
        stamps = self.state.get_many(keys)
        for key, item in zip(keys, dated, strict=True):
            first_stamp = stamps.setdefault(key, item.value.stamp)
            self.state.set(key, first_stamp)
            if first_stamp != item.value.stamp:
                yield item.flaw(f"two messages are {item.value.id}: give each group its own folder")

    def settle(self) -> Iterator[Output]:
        is_empty = not any(next(self.state.scan(prefix), None) for prefix in ("form:", "flaws:"))
        if self._group and is_empty:
            raise SourceError(f"The files hold no message of {self._group}: check `group`.")
        return self._coverage.of_files(str(self.files[0]), horizon=self.selection.horizon)

    def store(self, items: list[Located[GroupMessage]]) -> Iterator[Output | ParseError]:
        spans = self.spans.of(item.value.thread_id for item in items)
        for item in items:
            mail, span = item.value, spans[item.value.thread_id]
            if not self.spans.wants_post(span, mail.moment, mail.opens):
                yield from self.spans.redated(mail.thread_id, span, mail.moment)
                continue
            keys = [f"mail:{mail.thread_id}:{each}" for each in mail.ancestors]
            known = self.state.get_many([f"form:{mail.id}", f"named:{mail.thread_id}", *keys])
            if known.get(f"form:{mail.id}") != mail.form:
                continue
            self.state.set(f"form:{mail.id}", "stored")
            ancestors = (known[key] for key in keys if key in known)
            parent = next((each for each in ancestors if each != mail.id), None)
            try:
                yield from self._records(item, span, parent, f"named:{mail.thread_id}" in known)
            except Unreadable as error:
                yield item.flaw(f"message {mail.id}: {error}")

    def _records(
        self, item: Located[GroupMessage], span: ThreadSpan, parent: str | None, is_named: bool
    ) -> Iterator[Output | ParseError]:
        mail = item.value
        if mail.message.opts_out:
            count = self.state.get("opted out", 0) + 1
            self.state.set("opted out", count)
            yield Note("opted out", f"{count:,} messages ask not to be archived, and are left out.")
            return
        post = self.cite(mail.post(), mail.capture)
        post.parent_id = None if mail.opens else parent or mail.thread_id
        yield post
        if mail.is_withheld:
            why = f"Yahoo left the words out of {mail.id}: add its HTML copy, if one was saved"
            yield ParseError(str(self.files[0]), f"message {mail.id}", why, Reason.NOT_SAVED)
        if post.author_id:
            yield Author(post.author_id, post.author)
        if mail.opens or not is_named:
            self.state.set(f"named:{mail.thread_id}", True)
            yield Forum(mail.group, mail.group, url=mail.group_url)
            yield Thread(mail.thread_id, span.start, mail.title, mail.group, mail.thread_url)
        if not is_named and span.posts < mail.promised:
            why = f"topic {mail.thread_id} had {mail.promised} messages, and {span.posts} are saved"
            yield ParseError(str(self.files[0]), f"message {mail.id}", why, Reason.FEWER_POSTS)


def _is_no_message(path: Path) -> bool:
    """Return whether a file is an archiver's log, or one of a group's photos, members and so on."""
    name = path.as_posix()
    if _ARCHIVERS_OWN.search(name):
        return True
    return any(_is_group(Path(name[: found.start()])) for found in _OTHER_SECTION.finditer(name))


def _is_group(folder: Path) -> bool:
    if not folder.is_dir():  # It lies inside a zip or tar, where it cannot be checked.
        return True
    return any((folder / each).is_dir() for each in _MESSAGE_FOLDERS)
