"""Usenet from a news server: read each group's overview, thread it, fetch what is wanted.

Article numbers follow arrival and not dates, so only the whole overview gives an exact cut.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import groupby
from typing import Any

from harvesters.kit.coverage import Coverage
from harvesters.kit.spans import Spans
from harvesters.kit.two_pass import Flaw, batches
from harvesters.mail.message import Message
from harvesters.mail.mime import Unreadable, check_size
from harvesters.mail.records import Recorder, news_url
from harvesters.mail.threads import Threads
from harvesters.usenet.nntp import Answer, Connection, Pool
from harvesters.usenet.overview import Group, Row, list_groups, read_rows, select_group
from harvesters.usenet.settings import UsenetSettings
from slicecore.adapter import LOCAL, Checkpoint, Context, Output, Task
from slicecore.errors import Missed, SourceError
from slicecore.http.messages import Response
from slicecore.records import Gap, Post, Reason
from slicecore.window import Selection

ROWS_PER_REQUEST = 5000
ARTICLES_PER_REQUEST = 100
_HELD_BYTES = 8 << 20
_GONE = (423, 430)
_POSTING_MACHINE = re.compile(
    rb"^(?:(?:X-)?(?:Original-)?(?:NNTP-Posting-Host|Trace|Received)|Injection-Info|"
    rb"X-Originating-IP):.*\n(?:[ \t].*\n)*",
    re.IGNORECASE | re.MULTILINE,
)


class Server:
    """Serves one task, and each task takes one turn at the host."""

    def __init__(
        self, settings: UsenetSettings, selection: Selection, ctx: Context, pool: Pool
    ) -> None:
        self._settings = settings
        self._window = selection.window
        self._ctx = ctx
        self._state = ctx.state
        self._pool = pool
        self._threads = Threads(ctx.state, Spans(ctx.state, selection))

    def run(self, task: Task) -> Iterator[Output]:
        steps: dict[str, Any] = {
            "groups": self._groups,
            "overview": self._overview,
            "threads": self._cut,
            "articles": self._articles,
        }
        yield from steps[task.key.partition(" ")[0]](**task.args)

    @contextmanager
    def turn(self, group: str = "") -> Iterator[Connection]:
        if self._settings.proxy and self._settings.proxy.get_secret_value():
            raise SourceError("NNTP cannot go through a proxy: give this source `proxy: null`.")
        http = self._ctx.http
        with (
            http.request_slot(self._settings.host),
            self._pool.connection(self._url(group)) as nntp,
        ):
            yield nntp
            http.bytes, nntp.bytes = http.bytes + nntp.bytes, 0

    def _groups(self) -> Iterator[Output]:
        with self.turn() as nntp:
            names = list_groups(nntp, self._settings)
        for name in names:
            self._state.set(f"unread:{name}", True)
            yield self._overview_task(name, 0, ROWS_PER_REQUEST)
        yield Task("threads", LOCAL, phase=1)

    def _overview(self, name: str, first: int, span: int) -> Iterator[Output]:
        try:
            with self.turn(name) as nntp:
                group = select_group(nntp, name, self._url(name))
                first = max(first, group.low)
                numbers = range(first, min(first + span, group.high + 1))
                rows, after = read_rows(nntp, group, numbers, 2 * ROWS_PER_REQUEST)
        except Missed:
            self._state.set(f"unread:{name}", None)
            raise
        yield from self._note_rows(group, rows or [])
        if after <= group.high and group.articles:
            # Numbers can be sparse, so a thin stretch is followed by a longer one.
            is_thin = rows is not None and len(rows) < ROWS_PER_REQUEST / 2
            yield self._overview_task(name, after, 2 * span if is_thin else ROWS_PER_REQUEST)
            return
        self._state.set(f"unread:{name}", None)
        if group.low > 1:  # It has lost articles, so a late start is not just a young group.
            yield from self._retention(name)

    def _note_rows(self, group: Group, rows: list[Row]) -> Iterator[Output]:
        for row in rows:
            place = f"article {row.number}"
            if not row.head.is_message:
                yield Flaw(group.url, place, "its overview is malformed").counted(self._state)
            elif not row.head.dated:
                why = f"{row.head.id} is dated {row.head.header('date')!r:.60}"
                yield Flaw(group.url, place, why, Reason.UNREADABLE_DATE).counted(self._state)
        rows = [row for row in rows if row.head.is_message]
        self._threads.add([(row.head, [group.name, row.number, row.size]) for row in rows])
        moments = [row.head.dated.moment for row in rows if row.head.dated]
        for part in ("", group.name):
            Coverage(self._state, self._window, part).note(moments)

    def _retention(self, group: str = "") -> Iterator[Gap]:
        if silences := Coverage(self._state, self._window, group).silences(end=False):
            detail = (
                f"the server holds nothing {', or '.join(silences[:5])}. "
                "Use one with longer retention, or an mbox archive"
            )
            self._state.set("retention told", True)
            yield Gap(Reason.NOT_COVERED, self._url(group), detail, retry=False)

    def _cut(self) -> Iterator[Output]:
        if unread := next(self._state.scan("unread:"), None):
            why = "no article is fetched until its overview is whole: run again, or leave it out"
            raise Missed(Reason.UNAVAILABLE, self._url(unread[0].removeprefix("unread:")), why)
        yield from self._threads.settle()
        if not self._state.get("retention told"):
            yield from self._retention()
        wanted = ([*each.node.where, each.id] for each in self._threads.wanted())
        for count, batch in enumerate(
            batches(wanted, lambda a: int(a[2]), ARTICLES_PER_REQUEST), 1
        ):
            yield Task(f"articles {batch[0][3]}", self._settings.host, {"articles": sorted(batch)})
            if count % 50 == 0:
                yield Checkpoint(None)

    def _articles(self, articles: list[list[Any]]) -> Iterator[Output]:
        answers: list[Answer] = []
        with self.turn(articles[0][0]) as nntp:
            for name, listed in groupby(articles, lambda article: article[0]):
                select_group(nntp, name, self._url(name), retry=True)
                room = _HELD_BYTES - sum(len(answer.block or b"") for answer in answers)
                answers += nntp.ask_all([f"ARTICLE {article[1]}" for article in listed], room)
        recorder = Recorder(self._state, self._threads.place(article[3] for article in articles))
        for article, answer in zip(articles, answers, strict=True):
            group, _, _, message_id = article
            if answer.is_dropped:  # The overview understated the sizes of this batch.
                yield Task(
                    f"articles {message_id} alone", self._settings.host, {"articles": [article]}
                )
                continue
            try:
                yield from self._article(recorder, group, message_id, answer)
            except Unreadable as error:
                yield Gap(error.reason, news_url(message_id), str(error), retry=False)
        yield from recorder.notes()

    def _article(
        self, recorder: Recorder, group: str, message_id: str, answer: Answer
    ) -> Iterator[Output]:
        url, is_gone = news_url(message_id), answer.code in _GONE
        if answer.block is None:
            raise Unreadable("it passes max_reply_mb", Reason.TOO_LARGE)
        check_size(answer.block)
        message = Message(answer.block, self._settings.encoding)
        if answer.code != 220:
            yield Gap(
                Reason.NOT_FOUND if is_gone else Reason.REFUSED, url, str(answer), not is_gone
            )
        elif message.id != message_id:
            yield Gap(Reason.NOT_FOUND, url, "the server has renumbered it: use --refresh", False)
        elif "control" not in message.fields:
            group = next(filter(self._settings.wants_group, message.groups), group)
            for record in recorder.records(message, group):
                if isinstance(record, Post):
                    self._ctx.http.replies.append(_capture(url, answer.block))
                yield record

    def _overview_task(self, name: str, first: int, span: int) -> Task:
        args = {"name": name, "first": first, "span": span}
        return Task(f"overview {name} {first} {span}", self._settings.host, args)

    def _url(self, group: str) -> str:
        return f"news://{self._settings.host}/{group}"


def _capture(url: str, article: bytes) -> Response:
    head, blank, body = article.partition(b"\r\n\r\n")
    kept = _POSTING_MACHINE.sub(b"", head + blank[:2]) + blank[2:] + body
    return Response(url, 200, [("Content-Type", "message/rfc822")], kept)
