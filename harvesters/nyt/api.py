"""The Archive API, and a server that answers as the Community API did."""

from collections.abc import Generator, Iterator
from datetime import UTC, datetime, timedelta
from typing import Any
from urllib.parse import urlencode

from harvesters.kit.quota import spent
from harvesters.kit.saved_responses import WRONG_SHAPE
from harvesters.kit.spans import Spans
from harvesters.nyt.records import Article, Comment, comments_in, thread_id_of
from harvesters.nyt.settings import NytSettings
from harvesters.nyt.tallies import NO_COMMENTS, Tallies
from slicecore.adapter import Checkpoint, Context, Output, Task
from slicecore.errors import Missed, SourceError, Unavailable
from slicecore.http.messages import Request, Response
from slicecore.records import Gap, Note, Reason
from slicecore.window import Select, Selection

_PAGE = 25
_TRIES_AT_COMMENTS = 10
_DAYS_OPEN = 30
_GET_A_KEY = (
    "Set `api_key` (for a target, the variable NYT_KEY) to a key from "
    "https://developer.nytimes.com/ that has the Archive API enabled."
)


def earliest_article(selection: Selection) -> datetime:
    """Older articles can get comments in the window."""
    days = 0 if selection.mode == Select.STARTED else _DAYS_OPEN
    return selection.window.start - timedelta(days=days)


def months_of(selection: Selection) -> list[str]:
    """Months may be New York's, which begin up to five hours after UTC's."""
    first = earliest_article(selection) - timedelta(hours=5)
    last = min(selection.window.end - timedelta(seconds=1), datetime.now(UTC))
    numbers = range(max(first.year * 12 + first.month - 1, 1851 * 12), last.year * 12 + last.month)
    return [f"{number // 12}/{number % 12 + 1}" for number in numbers]


class Api:
    """Serves one task."""

    def __init__(self, settings: NytSettings, selection: Selection, ctx: Context) -> None:
        self._settings = settings
        self._selection = selection
        self._ctx = ctx
        self._state = ctx.state
        self._tallies = Tallies(ctx.state)

    def month(self, month: str) -> Iterator[Output]:
        reply = yield from self._call(f"archive/v1/{month}.json", {})
        if reply.status in (401, 403):
            raise SourceError(f"The Times refuses the key (HTTP {reply.status}). {_GET_A_KEY}")
        articles, found = [], _part_of(reply.expect_ok(), "response", "docs")
        if (hits := (found.get("meta") or {}).get("hits") or 0) > len(found["docs"]):
            detail = f"the month counts {hits:,} articles, and lists {len(found['docs']):,}"
            yield Gap(Reason.LISTING_CAP, reply.url, detail)
        for doc in found["docs"]:
            try:
                articles.append(Article(doc))
            except WRONG_SHAPE as error:
                yield Gap(Reason.NOT_UNDERSTOOD, reply.url, f"an article: {error!r:.80}", False)
        dated = {article.thread_id: article.moment for article in articles}
        Spans(self._state, self._selection).note(dated, list(dated.items()))
        self._state.set(f"month:{month}", True)
        yield from self._wanted(articles)

    def comments(self, url: str, offset: int = 0, under: str | None = None) -> Iterator[Output]:
        """`under` is the sequence number of a comment, to list its replies."""
        refused = self._state.get("refused", [])
        if (
            len(refused) >= _TRIES_AT_COMMENTS
            and url not in refused
            and not self._state.get("served")
        ):
            raise Missed(NO_COMMENTS, url, "not asked, since `base_url` refused the first articles")
        query = {"url": url, "offset": offset} | (
            {"commentSequence": under} if under else {"sort": "oldest"}
        )
        reply = yield from self._call(
            f"community/v3/user-content/{'replies' if under else 'url'}.json", query
        )
        if reply.status >= 300:
            self._state.set("refused", [*self._state.get("refused", []), url][:_TRIES_AT_COMMENTS])
            raise Missed(NO_COMMENTS, url, f"`base_url` answers HTTP {reply.status}")
        self._state.set("served", True)
        results = _part_of(reply, "results", "comments")
        try:
            comments = list(comments_in(results, url))
            kept = (c for c in comments if not c.moment or self._selection.wants_reply(c.moment))
            records = [record for comment in kept for record in comment.records()]
            promised = None if under else int(results["totalCommentsFound"])
        except WRONG_SHAPE as error:
            raise Missed(Reason.NOT_UNDERSTOOD, reply.url, f"{error!r:.80}") from None
        yield from records
        if undated := [comment.id for comment in comments if not comment.moment]:
            yield Gap(Reason.UNREADABLE_DATE, reply.url, f"comments {', '.join(undated)}", False)
        if promised is not None:
            self._tallies.promise(thread_id_of(url), promised)
        new = self._tallies.count_new(comments)
        yield from self._more_replies(url, new)
        yield from self._next_page(url, offset, under, results, bool(new))

    def _wanted(self, articles: list[Article]) -> Iterator[Output]:
        window, first = self._selection.window, earliest_article(self._selection)
        if first < window.start:
            text = f"Articles from over {_DAYS_OPEN} days before the window were not listed."
            yield Note("older articles", text)
        for article in articles:
            # Saved comments may show that an older one is wanted.
            is_wanted = first <= article.moment < window.end
            if is_wanted or (
                self._settings.files and first < window.start and article.moment < first
            ):
                yield from article.records()
            if is_wanted:
                self._tallies.want(article.thread_id, article.url)
                if self._settings.serves_comments:
                    yield self._task(article.url, 0)

    def _more_replies(self, url: str, comments: list[Comment]) -> Iterator[Task]:
        """Only the first three come with their comment."""
        for fields in (comment.fields for comment in comments):
            if int(fields.get("replyCount") or 0) > len(fields.get("replies") or []):
                yield self._task(url, 0, str(fields.get("commentSequence") or fields["commentID"]))

    def _next_page(
        self, url: str, offset: int, under: str | None, results: Any, has_new: bool
    ) -> Iterator[Task]:
        listed, total = results["comments"], results.get("totalParentCommentsFound")
        if under and listed:  # Replies come inside their comment.
            listed, total = listed[0].get("replies") or listed, listed[0].get("replyCount") or None
        following = offset + _PAGE  # The API takes only multiples of that.
        if has_new and (len(listed) >= _PAGE if total is None else following < int(total)):
            yield self._task(url, following, under)

    def _task(self, url: str, offset: int, under: str | None = None) -> Task:
        args = {"url": url, "offset": offset, "under": under}
        return Task(f"comments {thread_id_of(url)} {under} {offset}", self._settings.host, args, 1)

    def _call(self, path: str, query: dict[str, Any]) -> Generator[Checkpoint, None, Response]:
        settings, http = self._settings, self._ctx.http
        key = settings.api_key.get_secret_value().strip() if settings.api_key else ""
        if not key and not settings.is_mirror:
            raise SourceError(f"The Times needs a key. {_GET_A_KEY}")
        http.session.throttles[settings.host].at_least(settings.spacing)
        url = settings.url_of(path) + (f"?{urlencode(query)}" if query else "")
        reply = http.send(Request(url, secret_params={"api-key": key} if key else {}), raw=True)
        if reply.status == 429:
            # It is the minute's limit, unless a minute's wait did not help.
            waits = self._ctx.checkpoint or 0
            wait = reply.retry_after() or (3600 if waits > 1 else 5 * settings.spacing or 1)
            yield Checkpoint(waits + 1)
            raise spent(http, url, wait, "the Times's quota is spent")
        if reply.status >= 500 or reply.status == 408:
            raise Unavailable(url, f"HTTP {reply.status}", wait=reply.retry_after())
        return reply


def _part_of(reply: Response, outer: str, inner: str) -> dict[str, Any]:
    data = reply.json()
    part = data.get(outer) if isinstance(data, dict) else None
    if not isinstance(part, dict) or not isinstance(part.get(inner), list):
        raise Missed(
            Reason.NOT_UNDERSTOOD, reply.url, f"it has no {outer}.{inner}: check `base_url`"
        )
    return part
