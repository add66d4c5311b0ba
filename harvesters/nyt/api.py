"""Harvests the Archive API, and a server that answers as the Community API did."""

from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from typing import Any
from urllib.parse import urlencode

from harvesters.kit.quota import spent
from harvesters.kit.saved_responses import WRONG_SHAPE
from harvesters.kit.spans import Spans
from harvesters.kit.updates import ReadLog
from harvesters.nyt.counts import NO_COMMENTS, CommentCounts
from harvesters.nyt.records import Article, comments_in, thread_id_of
from harvesters.nyt.settings import NytSettings
from slicecore.adapter import Checkpoint, Context, Output, Task, TaskArgs
from slicecore.errors import Missed, SourceError, Unavailable
from slicecore.http.messages import Request, Response
from slicecore.records import Check, Gap, Note, Post, Reason, Record
from slicecore.window import Select, Selection

_PAGE_SIZE = 25  # The API takes only multiples of this as offsets.
_TRIES_AT_COMMENTS = 10
_DAYS_OPEN = 30
_FIRST_YEAR = 1851
_ARTICLE_COUNTS = "articles in month"
_GET_A_KEY = (
    "Set `api_key` (for a target, the variable NYT_KEY) to a key from "
    "https://developer.nytimes.com/ that has the Archive API enabled."
)


@dataclass
class ListArticles(TaskArgs):
    kind = "month"
    month: str


@dataclass
class ListCommentPage(TaskArgs):
    """List an article's comments or, given the sequence number `under`, one comment's replies."""

    kind = "comments"
    url: str
    offset: int = 0
    under: str | None = None
    is_repeat: bool = False


def earliest_article(selection: Selection) -> datetime:
    """Return the date of the oldest article that can have comments in the window."""
    days = 0 if selection.mode == Select.STARTED else _DAYS_OPEN
    return selection.window.start - timedelta(days=days)


def months_of(selection: Selection) -> list[str]:
    """Return the months to list, as "2012/2". In New York they begin up to five hours late."""
    first = earliest_article(selection) - timedelta(hours=5)
    last = min(selection.window.end - timedelta(seconds=1), datetime.now(UTC))
    numbers = range(
        max(first.year * 12 + first.month - 1, _FIRST_YEAR * 12), last.year * 12 + last.month
    )
    return [f"{number // 12}/{number % 12 + 1}" for number in numbers]


class NytApi:
    """Runs one task against the API."""

    def __init__(self, settings: NytSettings, selection: Selection, ctx: Context) -> None:
        self._settings = settings
        self._selection = selection
        self._ctx = ctx
        self._state = ctx.state
        self._counts = CommentCounts(ctx.state)

    def month(self, month: str) -> Iterator[Output]:
        response = yield from self._call(f"archive/v1/{month}.json", {})
        if response.status in (401, 403):
            raise SourceError(f"The Times refuses the key (HTTP {response.status}). {_GET_A_KEY}")
        listing = _part_of(response.expect_ok(), "response", "docs")
        docs = listing["docs"]
        hits = (listing.get("meta") or {}).get("hits")
        if hits is None:
            yield Check(_ARTICLE_COUNTS, None, detail="the month gives no count", subject=month)
        else:
            yield Check(_ARTICLE_COUNTS, len(docs) >= hits, hits, len(docs), subject=month)
        if hits and hits > len(docs):
            detail = f"the month counts {hits:,} articles, and lists {len(docs):,}: run again later"
            yield Gap(Reason.LISTING_CAP, response.url, detail)
        articles = []
        for doc in docs:
            try:
                articles.append(Article(doc))
            except WRONG_SHAPE as error:
                detail = f"an article: {error!r:.80}"
                yield Gap(Reason.NOT_UNDERSTOOD, response.url, detail, retry=False)
        dates = {article.thread_id: article.moment for article in articles}
        Spans(self._state, self._selection).note(dates, list(dates.items()))
        self._state.set(f"month:{month}", True)
        yield from self._wanted_articles(articles, response)

    def comments(self, page: ListCommentPage) -> Iterator[Output]:
        response = yield from self._call_for_comments(page)
        results = _part_of(response, "results", "comments")
        if self._is_unchanged(page, results):
            self._counts.want(thread_id_of(page.url), None)
            return
        try:
            comments = list(comments_in(results, page.url))
            records = [
                record
                for comment in comments
                if not comment.moment or self._selection.wants_reply(comment.moment)
                for record in comment.records()
            ]
            if not page.under:
                self._counts.promise(thread_id_of(page.url), int(results["totalCommentsFound"]))
        except WRONG_SHAPE as error:
            raise Missed(Reason.NOT_UNDERSTOOD, response.url, f"{error!r:.80}") from None
        yield from _citing(records, response)
        if undated := [comment.id for comment in comments if not comment.moment]:
            detail = f"comments {', '.join(undated)}"
            yield Gap(Reason.UNREADABLE_DATE, response.url, detail, retry=False)
        new = self._counts.count_new(comments)
        for comment in comments if page.is_repeat else new:
            if comment.has_more_replies:
                yield self.task_for(replace(page, offset=0, under=comment.sequence))
        # A server that ignores the offset gives nothing new. A second reading ends by the count.
        is_counted = page.is_repeat and not page.under and "totalParentCommentsFound" in results
        if (new or is_counted) and _has_next_page(page, results):
            yield self.task_for(replace(page, offset=page.offset + _PAGE_SIZE))

    def _is_unchanged(self, page: ListCommentPage, results: dict[str, Any]) -> bool:
        """Return whether an update finds an article's count of comments as it was."""
        if page.under or page.offset or page.is_repeat:
            return False
        count = {thread_id_of(page.url): results.get("totalCommentsFound")}
        return not ReadLog(self._ctx).take_changed(count)

    def _wanted_articles(self, articles: list[Article], response: Response) -> Iterator[Output]:
        window = self._selection.window
        earliest = earliest_article(self._selection)
        takes_older = earliest < window.start
        if takes_older:
            text = f"Articles from over {_DAYS_OPEN} days before the window were not listed."
            yield Note("older articles", text)
        listed = [each.thread_id for each in articles if earliest <= each.moment < window.end]
        new = ReadLog(self._ctx, "article").take_changed(dict.fromkeys(listed, True))
        for article in articles:
            if earliest <= article.moment < window.end:
                if article.thread_id in new:
                    yield from _citing(article.records(), response)
                self._counts.want(article.thread_id, article.url)
                if self._settings.serves_comments:
                    yield self.task_for(ListCommentPage(article.url))
            elif article.moment < earliest and takes_older and self._settings.files:
                # Saved comments may yet show that it was active in the window.
                yield from _citing(article.records(), response)

    def task_for(self, page: ListCommentPage) -> Task:
        key = f"comments {thread_id_of(page.url)} {page.under} {page.offset}"
        key += " again" * page.is_repeat
        return Task.of(page, key, self._settings.host, priority=1)

    def _call_for_comments(self, page: ListCommentPage) -> Generator[Checkpoint, None, Response]:
        """Ask for a page, unless the server has refused the first articles and served none."""
        url = page.url
        refused = self._state.get("refused", [])
        has_given_up = len(refused) >= _TRIES_AT_COMMENTS and not self._state.get("served")
        if has_given_up and url not in refused:
            raise Missed(NO_COMMENTS, url, "not asked, since `base_url` refused the first articles")
        resource = "replies" if page.under else "url"
        query: dict[str, Any] = {"url": url, "offset": page.offset}
        query |= {"commentSequence": page.under} if page.under else {"sort": "oldest"}
        response = yield from self._call(f"community/v3/user-content/{resource}.json", query)
        if response.status >= 300:
            self._state.set("refused", [*self._state.get("refused", []), url][:_TRIES_AT_COMMENTS])
            raise Missed(NO_COMMENTS, url, f"`base_url` answers HTTP {response.status}")
        self._state.set("served", True)
        return response

    def _call(self, path: str, query: dict[str, Any]) -> Generator[Checkpoint, None, Response]:
        settings, http = self._settings, self._ctx.http
        key = settings.api_key.get_secret_value().strip() if settings.api_key else ""
        if not key and not settings.is_mirror:
            raise SourceError(f"The Times needs a key. {_GET_A_KEY}")
        http.session.throttles[settings.host].at_least(settings.spacing)
        url = settings.url_of(path) + (f"?{urlencode(query)}" if query else "")
        response = http.send(Request(url, secret_params={"api-key": key} if key else {}), raw=True)
        if response.status == 429:
            # Assume the limit per minute at first, and the daily one if waiting does not help.
            waits = self._ctx.checkpoint or 0
            wait = response.retry_after() or (3600 if waits > 1 else 5 * settings.spacing or 1)
            yield Checkpoint(waits + 1)
            raise spent(http, url, wait, "the Times's quota is spent")
        if response.is_transient:
            raise Unavailable(url, f"HTTP {response.status}", wait=response.retry_after())
        return response


def _citing(records: Iterable[Record], response: Response) -> Iterator[Record]:
    for record in records:
        yield record.cite(response) if isinstance(record, Post) else record


def _has_next_page(page: ListCommentPage, results: dict[str, Any]) -> bool:
    listed = results["comments"]
    total = results.get("totalParentCommentsFound")
    if page.under and listed:  # Replies come inside their comment.
        total = listed[0].get("replyCount") or None
        listed = listed[0].get("replies") or listed
    if total is None:
        return len(listed) >= _PAGE_SIZE
    return page.offset + _PAGE_SIZE < int(total)


def _part_of(response: Response, outer: str, inner: str) -> dict[str, Any]:
    """Return the object under `outer`, having checked that it has a list under `inner`."""
    data = response.json()
    part = data.get(outer) if isinstance(data, dict) else None
    if not isinstance(part, dict) or not isinstance(part.get(inner), list):
        raise Missed(
            Reason.NOT_UNDERSTOOD, response.url, f"it has no {outer}.{inner}: check `base_url`"
        )
    return part
