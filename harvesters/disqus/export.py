"""Harvests a forum's XML export."""

from collections.abc import Iterator

from harvesters.disqus.export_xml import ExportRecord, records_in
from harvesters.disqus.records import (
    Fields,
    created_at,
    forum_record,
    is_taken_down,
    post_records,
    thread_record,
)
from harvesters.disqus.settings import DisqusSettings
from harvesters.kit.coverage import Coverage
from harvesters.kit.input_files import InputFile
from harvesters.kit.two_pass import Located, ParseError, TwoPassReader
from slicecore.adapter import Context, Output
from slicecore.errors import SourceError
from slicecore.limits import TooLarge
from slicecore.records import Reason
from slicecore.window import Selection

_MOST_FORUMS = 1000


class ExportReader(TwoPassReader[ExportRecord]):
    def __init__(self, settings: DisqusSettings, selection: Selection, ctx: Context) -> None:
        super().__init__(settings, selection, ctx)
        self._forum = settings.forum
        self._coverage = Coverage(self.state, selection.window)

    def split(self, member: InputFile) -> Iterator[Located[ExportRecord] | ParseError]:
        return records_in(member, self.most_bytes)

    def survey(self, items: list[Located[ExportRecord]]) -> Iterator[Output | ParseError]:
        openings, posts = {}, []
        forums = set(self.state.get("forums", []))
        for item in items:
            record = item.value
            if not record.has_ids:
                yield item.flaw(f"a {record.kind} lacks its dsq:id, or its thread")
                continue
            fields = record.fields
            moment = created_at(fields)
            if not moment:
                why = f"{record.kind} {fields['id']} is dated {fields.get('createdAt')!r:.60}"
                yield item.flaw(why, Reason.UNREADABLE_DATE)
            if record.kind == "post":
                posts.append((record.thread_id, moment))
                continue
            self._note_thread(fields)
            forums.add(fields.get("forum") or "")
            if moment:
                openings[record.thread_id] = moment
        self.spans.note(openings, posts)
        self._coverage.note([*openings.values(), *(moment for _, moment in posts)])
        self.state.set("forums", sorted(forums - {""})[:_MOST_FORUMS])

    def _note_thread(self, fields: Fields) -> None:
        forum = fields.get("forum")
        is_in_our_forum = not forum or self._forum in (None, forum.lower())
        self.state.set(f"thread:{fields['id']}", is_in_our_forum)
        if is_taken_down(fields):
            self.state.set(f"taken down:{fields['id']}", True)

    def settle(self) -> Iterator[Output]:
        forums = self.state.get("forums", [])
        if self._forum and forums and self._forum not in map(str.lower, forums):
            raise SourceError(f"The export is of {forums[0]}, not {self._forum}: check `forum`.")
        yield from (forum_record(name) for name in forums if self._forum in (None, name.lower()))
        yield from self._coverage.of_files(str(self.files[0]), whole_history=True)

    def store(self, items: list[Located[ExportRecord]]) -> Iterator[Output | ParseError]:
        items = [item for item in items if item.value.has_ids]
        ids = {item.value.thread_id for item in items}
        spans = self.spans.of(ids)
        in_our_forum = self.state.get_many(f"thread:{each}" for each in ids)
        taken_down = self.state.get_many(f"taken down:{each}" for each in ids)
        for item in items:
            fields = item.value.fields
            thread_id = item.value.thread_id
            span = spans[thread_id]
            if f"thread:{thread_id}" not in in_our_forum:
                why = f"comment {fields['id']} is on thread {thread_id}, which the files lack"
                yield item.flaw(why, "thread not in the files")
            elif not in_our_forum[f"thread:{thread_id}"] or not self.spans.wants(span):
                continue
            elif item.value.kind == "thread":
                yield thread_record(fields)
            elif self.spans.wants_post(span, created_at(fields)):
                yield from _comment(item, f"taken down:{thread_id}" in taken_down)


def _comment(item: Located[ExportRecord], is_hidden: bool) -> Iterator[Output | ParseError]:
    """Yield a comment's records. It counts as deleted if its whole thread is hidden."""
    fields = item.value.fields
    if is_hidden:
        fields = fields | {"isDeleted": True}
    try:
        yield from post_records(fields)
    except TooLarge as error:
        yield item.flaw(f"comment {fields['id']}: {error}", Reason.TOO_LARGE)
