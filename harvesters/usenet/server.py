"""Usenet from a news server: read each group's overview, thread it, fetch what is wanted.

Article numbers follow arrival and not dates, so only the whole overview gives an exact cut.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from harvesters.kit.coverage import Coverage
from harvesters.kit.id_set import IdSet
from harvesters.kit.two_pass import ParseError, batches
from harvesters.kit.updates import ReadLog
from harvesters.mail.message import Message, capture_of
from harvesters.mail.mime import Unreadable, check_size
from harvesters.mail.records import MailRecords, news_url
from harvesters.mail.threads import ThreadTree
from harvesters.usenet.nntp import Connection, ConnectionPool, NntpResponse
from harvesters.usenet.overview import Group, OverviewRow, list_groups, read_rows, select_group
from harvesters.usenet.settings import UsenetSettings
from slicecore.adapter import LOCAL, Checkpoint, Context, Output, Task, TaskArgs
from slicecore.errors import Missed, SourceError
from slicecore.records import Check, Gap, Post, Reason
from slicecore.window import Selection

ROWS_PER_REQUEST = 5000
ARTICLES_PER_REQUEST = 100
_HELD_BYTES = 8 << 20
_TASKS_PER_CHECKPOINT = 50
_ARTICLE_FOLLOWS = 220
_GONE = (423, 430)


@dataclass
class ListGroups(TaskArgs):
    kind = "groups"


@dataclass
class ReadOverview(TaskArgs):
    """Read the overview of `span` article numbers of a group, from `first` on."""

    kind = "overview"
    name: str
    first: int
    span: int


@dataclass
class ChooseArticles(TaskArgs):
    """Thread all overviews, and queue the wanted articles."""

    kind = "threads"


class ArticleLocation(NamedTuple):
    group: str
    number: int
    size: int
    message_id: str


@dataclass
class FetchArticles(TaskArgs):
    kind = "articles"
    articles: list[ArticleLocation]


class NewsServer:
    """Runs one task against the server."""

    def __init__(
        self, settings: UsenetSettings, selection: Selection, ctx: Context, pool: ConnectionPool
    ) -> None:
        self._settings = settings
        self._window = selection.window
        self._ctx = ctx
        self._state = ctx.state
        self._pool = pool
        self._threads = ThreadTree(ctx.state, selection)

    def run(self, task: Task) -> Iterator[Output]:
        match task.args_as(ListGroups, ReadOverview, ChooseArticles, FetchArticles):
            case ListGroups():
                yield from self._groups()
            case ReadOverview(name, first, span):
                yield from self._overview(name, first, span)
            case ChooseArticles():
                yield from self._choose_articles()
            case FetchArticles(articles):
                yield from self._articles(articles)

    @contextmanager
    def connect(self, group: str = "") -> Iterator[Connection]:
        """Wait for the host, and lend a connection. All that is sent counts as one request."""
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
        with self.connect() as nntp:
            names = list_groups(nntp, self._settings)
            if self._ctx.is_update and not self._has_new_articles(nntp, names):
                return
        for name in names:
            self._state.set(f"unread:{name}", True)
            yield self._overview_task(name, 0, ROWS_PER_REQUEST)
        yield Task.of(ChooseArticles(), "threads", LOCAL, phase=1)

    def _has_new_articles(self, nntp: Connection, names: list[str]) -> bool:
        highest = {
            name: select_group(nntp, name, self._url(name), retry=True).high for name in names
        }
        return bool(ReadLog(self._ctx).changed(highest))

    def _overview(self, name: str, first: int, span: int) -> Iterator[Output]:
        try:
            with self.connect(name) as nntp:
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
        ReadLog(self._ctx).remember(name, group.high)
        if group.low > 1:  # It has lost articles, so a late start is not just a young group.
            yield from self._retention(name)

    def _note_rows(self, group: Group, rows: list[OverviewRow]) -> Iterator[Output]:
        for row in rows:
            place = f"article {row.number}"
            if not row.head.is_message:
                yield ParseError(group.url, place, "its overview is malformed").counted(self._state)
            elif not row.head.dated:
                why = f"{row.head.id} is dated {row.head.header('date')!r:.60}"
                yield ParseError(group.url, place, why, Reason.UNREADABLE_DATE).counted(self._state)
        rows = [row for row in rows if row.head.is_message]
        self._threads.add([(row.head, [group.name, row.number, row.size]) for row in rows])
        moments = [row.head.dated.moment for row in rows if row.head.dated]
        for part in ("", group.name):
            Coverage(self._state, self._window, part).note(moments)

    def _retention(self, group: str = "") -> Iterator[Output]:
        """Check that the server still holds the start of the window. An update has it already."""
        if self._ctx.is_update:
            return
        silences = Coverage(self._state, self._window, group).silences(end=False)
        yield Check("server covers the window", not silences, subject=group)
        if silences:
            detail = (
                f"the server holds nothing {', or '.join(silences[:5])}. "
                "Use one with longer retention, or an mbox archive"
            )
            self._state.set("retention told", True)
            yield Gap(Reason.NOT_COVERED, self._url(group), detail, retry=False)

    def _choose_articles(self) -> Iterator[Output]:
        if unread := next(self._state.scan("unread:"), None):
            why = "no article is fetched until its overview is whole: run again, or leave it out"
            raise Missed(Reason.UNAVAILABLE, self._url(unread[0].removeprefix("unread:")), why)
        yield from self._threads.settle()
        if not self._state.get("retention told"):
            yield from self._retention()
        wanted = (
            ArticleLocation._make([*each.node.where, each.id])
            for each in self._threads.placed()
            if each.is_wanted
        )
        if self._ctx.is_update:
            wanted = (each for each in wanted if not self._queued(each.group).among([each.number]))
        groups = batches(wanted, lambda article: article.size, ARTICLES_PER_REQUEST)
        for count, batch in enumerate(groups, 1):
            for group, articles in groupby(sorted(batch), lambda article: article.group):
                self._queued(group).add(article.number for article in articles)
            key = f"articles {batch[0].message_id}"
            yield Task.of(FetchArticles(sorted(batch)), key, self._settings.host)
            if count % _TASKS_PER_CHECKPOINT == 0:
                yield Checkpoint(None)

    def _queued(self, group: str) -> IdSet:
        """The numbers of the articles that any run has queued."""
        return IdSet(self._ctx.knowledge, f"queued {group}")

    def _articles(self, articles: list[ArticleLocation]) -> Iterator[Output]:
        responses = self._fetch(articles)
        threaded = self._threads.place(article.message_id for article in articles)
        records = MailRecords(self._state, threaded)
        for article, response in zip(articles, responses, strict=True):
            if response.is_dropped:  # The overview understated the sizes of this batch.
                key = f"articles {article.message_id} alone"
                yield Task.of(FetchArticles([article]), key, self._settings.host)
                continue
            try:
                yield from self._article(records, article, response)
            except Unreadable as error:
                yield Gap(error.reason, news_url(article.message_id), str(error), retry=False)
        yield from records.notes()
        asked = [each for each in responses if not each.is_dropped]
        came = sum(each.code == _ARTICLE_FOLLOWS for each in asked)
        batch = f"{articles[0].group} {articles[0].number} {len(articles)}"
        yield Check("articles in overview", came == len(asked), len(asked), came, subject=batch)

    def _fetch(self, articles: list[ArticleLocation]) -> list[NntpResponse]:
        responses: list[NntpResponse] = []
        with self.connect(articles[0].group) as nntp:
            for group, listed in groupby(articles, lambda article: article.group):
                select_group(nntp, group, self._url(group), retry=True)
                room = _HELD_BYTES - sum(len(each.block or b"") for each in responses)
                responses += nntp.ask_all([f"ARTICLE {each.number}" for each in listed], room)
        return responses

    def _article(
        self, records: MailRecords, article: ArticleLocation, response: NntpResponse
    ) -> Iterator[Output]:
        url = news_url(article.message_id)
        if response.code in _GONE:
            yield Gap(Reason.NOT_FOUND, url, str(response), retry=False)
            return
        if response.block is None:
            raise Unreadable("it is larger than max_reply_mb: raise that setting", Reason.TOO_LARGE)
        if response.code != _ARTICLE_FOLLOWS:
            yield Gap(Reason.REFUSED, url, f"the server says {response}: run again later")
            return
        check_size(response.block)
        message = Message(response.block, self._settings.encoding)
        if message.id != article.message_id:
            raise Unreadable("the server has renumbered it: use --refresh", Reason.NOT_FOUND)
        if "control" in message.fields:
            return
        group = next(filter(self._settings.wants_group, message.groups), article.group)
        for record in records.of(message, group):
            if isinstance(record, Post):
                capture = capture_of(url, response.block)
                self._ctx.http.replies.append(capture)
                record.cite(capture)
            yield record

    def _overview_task(self, name: str, first: int, span: int) -> Task:
        key = f"overview {name} {first} {span}"
        return Task.of(ReadOverview(name, first, span), key, self._settings.host)

    def _url(self, group: str) -> str:
        return f"news://{self._settings.host}/{group}"
