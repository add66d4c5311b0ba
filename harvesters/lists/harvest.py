"""Cuts the window out of any list archive: surveys volumes, threads them, stores what is wanted.

A reply can come years late, so volumes are surveyed up to the last date of which replies are
wanted. Earlier volumes are surveyed only while a thread lacks its first message. What was surveyed
and stored is kept in `ctx.knowledge`, so an update reads only the volumes that can have grown.
"""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from functools import partial
from urllib.parse import quote, urljoin

from harvesters.kit.two_pass import batches
from harvesters.lists import tasks
from harvesters.lists.server import (
    ARCHIVING_LAG,
    ListServer,
    MailingList,
    Volume,
    not_understood,
    overlap,
)
from harvesters.lists.settings import ListSettings
from harvesters.lists.starts import QUOTED, VOLUMES_BACK_FOR_POSTS, StartSearch
from harvesters.lists.volumes import VolumeFiles, VolumeReader
from harvesters.mail.message import Message, capture_of
from harvesters.mail.mime import Unreadable
from harvesters.mail.records import MailRecords
from harvesters.mail.threads import ThreadedMessage, ThreadTree, cleared
from slicecore.adapter import Checkpoint, Context, Output, Task
from slicecore.errors import SourceError
from slicecore.records import Check, Forum, Gap, Post, Reason
from slicecore.window import ZONE_MARGIN, Select, from_epoch

_KNOWLEDGE = ("article:", "volume:", "whole:", "had:", "named:", QUOTED, "counts")


class ListHarvest:
    """Runs one task."""

    def __init__(
        self, server: ListServer, settings: ListSettings, ctx: Context, files: VolumeFiles
    ) -> None:
        self._server = server
        self._settings = settings
        self._selection = server.selection
        self._ctx = ctx
        self._state = ctx.state
        self._knowledge = ctx.knowledge
        self._files = files
        self._threads = ThreadTree(ctx.state, server.selection, ctx.knowledge)
        self._starts = StartSearch(ctx, self._threads, server.selection.window)

    def run(self, task: Task) -> Iterator[Output]:
        kinds = tasks.FindLists, tasks.FindVolumes, tasks.SurveyVolume
        match task.args_as(*kinds, tasks.ChooseMessages, tasks.StoreVolume):
            case tasks.FindLists(url):
                yield from self._find_lists(url)
            case tasks.FindVolumes(mailing_list):
                yield from self._find_volumes(mailing_list)
            case tasks.SurveyVolume(volume):
                yield from self._survey(volume)
            case tasks.ChooseMessages(number):
                yield from self._choose(number)
            case tasks.StoreVolume(volume, count, number):
                is_latest = number + 1 == self._state.get("rounds")  # A later round replaces it.
                yield from self._store(volume, count, number) if is_latest else ()

    def wanted_lists(self, url: str) -> list[MailingList]:
        offered = list(self._server.lists(url))
        if not offered:
            raise not_understood(url, "it shows no public list: give the address of one")
        names = [each.name for each in offered]
        for name in self._settings.include_forums:
            if name.lower() not in names:
                raise SourceError(f"No list is named {name!r}. Some are: {', '.join(names[:20])}.")
        return [each for each in offered if self._settings.wants_group(each.name)]

    def divide(self, mailing_list: MailingList) -> tuple[list[Volume], list[Volume]]:
        """Return the volumes that are needed, and the earlier ones. The latest come first."""
        volumes = self._server.volumes(mailing_list)
        ordered = sorted(volumes, key=lambda volume: volume.period.start, reverse=True)
        start = self._server.core.start
        end = max(self._selection.horizon + ZONE_MARGIN, self._server.core.end)
        needed = [each for each in ordered if each.period.end > start and each.period.start < end]
        return needed, [each for each in ordered if each.period.end <= start]

    def _find_lists(self, url: str) -> Iterator[Output]:
        if not self._ctx.is_update:
            yield from cleared(self._knowledge, *_KNOWLEDGE)
        for each in self.wanted_lists(url):
            yield Forum(each.name, each.name, url=each.url)
            yield tasks.FindVolumes(each).task()

    def _find_volumes(self, mailing_list: MailingList) -> Iterator[Output]:
        needed, earlier = self.divide(mailing_list)
        for volume in reversed(needed):
            if not self._is_unchanged(volume):
                yield tasks.SurveyVolume(volume).task()
        reach = VOLUMES_BACK_FOR_POSTS if self._selection.mode == Select.POSTS else len(earlier)
        near = [each for each in earlier[:reach] if not self._is_unchanged(each)]
        far = [each for each in earlier[reach:] if not self._is_unchanged(each)]
        self._starts.begin(mailing_list.name, near, far)
        yield Check("index of volumes read", True, subject=mailing_list.name)
        yield self._next_round()

    def _is_unchanged(self, volume: Volume) -> bool:
        """Return whether an earlier run read all of a volume, after its period had ended."""
        since = self._ctx.since
        if not since or volume.period.end + ARCHIVING_LAG > since:
            return False
        return self._knowledge.load(f"whole:{volume.url}", Volume) == volume

    def _next_round(self) -> Task:
        return tasks.ChooseMessages(self._state.get("rounds", 0)).task()

    def _survey(self, volume: Volume) -> Iterator[Output]:
        self._files.download(self._server, volume)
        is_in_window = overlap(volume.period, self._selection.window)
        promised = self._server.count(volume) if is_in_window else volume.promised
        for is_repair in (False, True):
            if is_repair:
                self._files.download(self._server, volume, is_repair)
            reader = self._reader(volume)
            yield from self._note_messages(volume, reader)
            if not (shortfall := _shortfall(volume, reader, promised)):
                self._knowledge.save(f"whole:{volume.url}", volume)
                break
        if shortfall:
            yield shortfall
        for flaw in reader.flaws:
            yield Gap(flaw.reason, volume.url, f"{flaw.place}: {flaw.why}", retry=False)
        subject = volume.url.removeprefix(urljoin(volume.url, "/"))
        yield Check("volumes whole", not reader.is_cut_off, subject=subject)
        if promised is not None:
            found = reader.count(promised)
            yield Check("messages in volume", found >= promised, promised, found, subject=subject)
        elif is_in_window:
            why = "the archive gives no count"
            yield Check("messages in volume", None, detail=why, subject=subject)

    def _note_messages(self, volume: Volume, reader: VolumeReader) -> Iterator[Output]:
        self._knowledge.save(f"volume:{volume.url}", volume)
        yield self._next_round()
        is_in_window = overlap(volume.period, self._selection.window)
        for messages in reader.batches():
            for message in messages:
                if is_in_window and not message.dated:
                    why = f"{message.id} is dated {message.header('date')!r:.60}"
                    yield Gap(Reason.UNREADABLE_DATE, volume.url, why, retry=False)
            if self._threads.add([(message, volume.url) for message in messages]):
                if volume.period.end > self._server.core.start:
                    self._starts.forget_missing()
                if self._selection.mode == Select.POSTS:
                    self._starts.note_quoted_dates(messages)
                yield Checkpoint(None)

    def _reader(self, volume: Volume) -> VolumeReader:
        return VolumeReader(volume, self._files.path(volume), self._settings)

    def _choose(self, number: int) -> Iterator[Output]:
        if number + 1 < self._state.get("rounds", 0):
            return  # Its gap is being retried, which a later round has done.
        if self._ctx.checkpoint is None:
            if earlier := list(self._starts.next_volumes(self._settings.thorough)):
                self._state.set("rounds", number + 1)
                yield from (tasks.SurveyVolume(volume).task() for volume in earlier)
                yield self._next_round()
                return
            yield from self._threads.unsettle()
        for _ in self._threads.settle():
            yield Checkpoint("settling")
        for url, count in sorted(self._unstored_by_volume().items()):
            if volume := self._knowledge.load(f"volume:{url}", Volume):
                yield tasks.StoreVolume(volume, count, number).task()
        self._state.set("rounds", number + 1)
        yield from MailRecords(self._knowledge, {}).notes()
        yield from self._starts.report()

    def _unstored_by_volume(self) -> Counter[str]:
        counts: Counter[str] = Counter()
        for batch in batches(self._threads.placed()):
            counts.update(each.node.where for each in self._unstored(batch))
        return counts

    def _unstored(self, messages: list[ThreadedMessage]) -> list[ThreadedMessage]:
        """Return those that are wanted and not stored, or whose thread has changed since."""
        had = self._knowledge.get_many(f"had:{each.id}" for each in messages)
        return [
            each
            for each in messages
            if (each.is_wanted or f"had:{each.id}" in had)
            and had.get(f"had:{each.id}") != _place_of(each)
        ]

    def _store(self, volume: Volume, count: int, number: int) -> Iterator[Output]:
        path = self._files.path(volume)
        if not path.exists():
            self._files.download(self._server, volume)
        url_of = partial(self._server.message_url, volume.list)
        fetched_at = from_epoch(path.stat().st_mtime)
        progress = f"stored:{volume.url}:{number}"
        for messages in self._reader(volume).batches():
            threaded = self._threads.place_messages(messages)
            here = [each for each in threaded.values() if each.node.where == volume.url]
            due = {each.id: each for each in self._unstored(here)}
            if not due:
                continue
            self._state.set(progress, self._state.get(progress, 0) + len(due))
            records = MailRecords(self._knowledge, threaded, url_of, yields_forums=False)
            for message in messages:
                if placed := due.pop(message.id, None):
                    self._knowledge.set(f"had:{message.id}", _place_of(placed))
                    yield from self._records(records, message, volume, fetched_at)
            yield from records.notes()
            yield Checkpoint(None)
        # Another run of this source, whose gap is being retried, may have stored the rest.
        is_short = self._state.get(progress, 0) < count
        if is_short and (lost := self._unstored_by_volume()[volume.url]):
            path.unlink()
            why = f"{lost:,} messages were in it before, and are not now: run again, or --refresh"
            yield Gap(Reason.FEWER_POSTS, volume.url, why)

    def _records(
        self, records: MailRecords, message: Message, volume: Volume, fetched_at: datetime
    ) -> Iterator[Output]:
        try:
            for record in records.of(message, volume.list.name):
                if isinstance(record, Post):
                    capture = capture_of(f"{volume.url}#{quote(message.id)}", message.raw)
                    capture.captured_at = fetched_at
                    self._ctx.http.replies.append(capture)
                    record.cite(capture)
                yield record
        except Unreadable as error:
            yield Gap(error.reason, volume.url, f"{message.id}: {error}", retry=False)


def _place_of(message: ThreadedMessage) -> list[object]:
    start = message.span.start
    return [message.thread_id, start and start.timestamp(), len(message.node.lists)]


def _shortfall(volume: Volume, reader: VolumeReader, promised: int | None) -> Gap | None:
    found = reader.count(promised)
    if reader.is_cut_off:
        why = f"the download is cut off after {found:,} messages: run again"
        return Gap(Reason.UNAVAILABLE, volume.url, why)
    if promised and found < promised:
        why = f"it has {found:,} messages, and the archive counts {promised:,}: run again"
        return Gap(Reason.FEWER_POSTS, volume.url, why)
    return None
