"""Yahoo's topics are the threads, and mail headers give each reply its parent."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, model_validator

from harvesters.kit.coverage import Coverage
from harvesters.kit.input_files import FileSettings, Member
from harvesters.kit.saved_responses import ReplyRoute, Saved
from harvesters.kit.spans import Span
from harvesters.kit.two_pass import Flaw, Item
from harvesters.mail.mime import Unreadable
from harvesters.yahoogroups.mail import Mail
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
        return [Task("files", LOCAL)]

    def run(self, task: Task, ctx: Context) -> Iterator[Output]:
        return SavedGroups(self.settings, self.selection, ctx).run()

    def estimate(self, ctx: Context) -> Estimate:
        return SavedGroups(self.settings, self.selection, ctx).estimate()


class SavedGroups(ReplyRoute[Mail]):
    layouts = "a message with msgId and rawEmail or messageBody, or a topic of such messages"
    wanted_urls = re.compile(r"/groups?/[^/]+/(?:messages?|topics)/\d+(?:/raw)?/?(?:\?|$)")

    def __init__(self, settings: YahooGroupsSettings, selection: Selection, ctx: Context) -> None:
        super().__init__(settings, selection, ctx)
        self._group = settings.group
        self._coverage = Coverage(self.state, selection.window)

    def items(self, path: Path) -> Iterator[Item[Mail] | Flaw]:
        return iter(()) if _is_no_message(path) else super().items(path)

    def split(self, member: Member) -> Iterator[Item[Mail] | Flaw]:
        return iter(()) if _is_no_message(Path(member.name)) else super().split(member)

    def entries(self, saved: Saved) -> Iterator[Mail]:
        data = saved.data.get("ygData", saved.data)
        if "msgId" not in data and _OTHER_REPLIES & data.keys():
            return
        for fields in data.get("messages", [data]):
            mail = Mail(fields, saved, self._group)
            if self._group in (None, mail.group):
                yield mail

    def survey(self, items: list[Item[Mail]]) -> Iterator[Output | Flaw]:
        """A message is often saved twice, raw and as HTML. The raw one is kept."""
        forms = self.state.get_many(f"form:{item.value.id}" for item in items)
        yield from self._clashes(items)
        new = []
        for item in items:
            mail, key = item.value, f"form:{item.value.id}"
            if key not in forms:
                new.append(mail)
                if not mail.moment:
                    yield item.flaw(f"message {mail.id} has no date", Reason.UNREADABLE_DATE)
            forms[key] = forms.get(key) or mail.is_raw
            self.state.set(key, forms[key])
            if mail.message_id:
                self.state.set(f"mail:{mail.thread_id}:{mail.message_id}", mail.id)
        openings = {mail.thread_id: mail.moment for mail in new if mail.opens and mail.moment}
        self.spans.note(openings, [(mail.thread_id, mail.moment) for mail in new])
        self._coverage.note(mail.moment for mail in new)

    def _clashes(self, items: list[Item[Mail]]) -> Iterator[Flaw]:
        """Every group counts from 1, and a message does not say which it is of."""
        keyed = [(f"time:{i.value.id}:{i.value.is_raw}", i) for i in items if i.value.stamp]
        times = self.state.get_many(key for key, _ in keyed)
        for key, item in keyed:
            if times.setdefault(key, item.value.stamp) != item.value.stamp:
                why = f"two messages are {item.value.id}: give each group its own folder"
                yield item.flaw(why)
            self.state.set(key, times[key])

    def settle(self) -> Iterator[Output]:
        is_empty = not any(next(self.state.scan(prefix), None) for prefix in ("form:", "flaws:"))
        if self._group and is_empty:
            raise SourceError(f"The files hold no message of {self._group}: check `group`.")
        return self._coverage.of_files(str(self.files[0]))

    def store(self, items: list[Item[Mail]]) -> Iterator[Output | Flaw]:
        spans = self.spans.of(item.value.thread_id for item in items)
        for item in items:
            mail, span = item.value, spans[item.value.thread_id]
            if not self.spans.wants_post(span, mail.moment, mail.opens):
                yield from self.spans.redated(mail.thread_id, span, mail.moment)
                continue
            keys = [f"mail:{mail.thread_id}:{each}" for each in mail.answers]
            known = self.state.get_many([f"form:{mail.id}", f"named:{mail.thread_id}", *keys])
            if known.get(f"form:{mail.id}") != mail.is_raw:
                continue
            self.state.set(f"form:{mail.id}", "stored")
            parent = next((known[key] for key in keys if known.get(key, mail.id) != mail.id), None)
            try:
                yield from self._records(item, span, parent, f"named:{mail.thread_id}" in known)
            except Unreadable as error:
                yield item.flaw(f"message {mail.id}: {error}")

    def _records(
        self, item: Item[Mail], span: Span, parent: str | None, is_named: bool
    ) -> Iterator[Output | Flaw]:
        mail = item.value
        if mail.message.opts_out:
            self.state.set("opted out", count := self.state.get("opted out", 0) + 1)
            yield Note("opted out", f"{count:,} messages ask not to be archived, and are left out.")
            return
        post = self.cite(mail.post(), mail.capture)
        post.parent_id = None if mail.opens else parent or mail.thread_id
        yield post
        if post.author_id:
            yield Author(post.author_id, post.author)
        if mail.opens or not is_named:
            self.state.set(f"named:{mail.thread_id}", True)
            yield Forum(mail.group, mail.group, url=mail.thread_url.partition("/conversations/")[0])
            yield Thread(mail.thread_id, span.start, mail.title, mail.group, mail.thread_url)
        if not is_named and span.posts < mail.promised:
            why = f"topic {mail.thread_id} had {mail.promised} messages, and {span.posts} are saved"
            yield Flaw(str(self.files[0]), f"message {mail.id}", why, Reason.FEWER_POSTS)


def _is_no_message(path: Path) -> bool:
    """An archiver's folder also holds its log, and the group's photos, members and so on."""
    name = path.as_posix()
    groups = (Path(name[: found.start()]) for found in _OTHER_SECTION.finditer(name))
    return bool(_ARCHIVERS_OWN.search(name)) or any(
        not group.is_dir() or any((group / each).is_dir() for each in _MESSAGE_FOLDERS)
        for group in groups  # One that is no folder lies in a zip or tar.
    )
