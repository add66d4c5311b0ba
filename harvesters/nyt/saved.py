"""Harvests saved responses of the Archive and Community APIs."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePath
from urllib.parse import parse_qsl, urlsplit

from harvesters.kit.coverage import Coverage
from harvesters.kit.saved_responses import Saved, SavedResponseReader
from harvesters.kit.spans import ThreadSpan
from harvesters.kit.two_pass import Located, ParseError
from harvesters.nyt.counts import CommentCounts
from harvesters.nyt.records import Article, Comment, comments_in, thread_id_of
from harvesters.nyt.settings import NytSettings
from slicecore.adapter import Context, Output
from slicecore.http.messages import Response
from slicecore.limits import TooLarge
from slicecore.records import Note, Post, Reason, Thread
from slicecore.window import Selection

_BY_DATE = "by date "


@dataclass(slots=True)
class PromisedCount:
    """How many comments the API counts for an article or for a day."""

    of: str
    comments: int


@dataclass(slots=True)
class SavedEntry:
    """`day` is set for a comment from a listing by date."""

    content: Article | Comment | PromisedCount
    capture: Response | None = None
    day: str | None = None


class SavedNytReader(SavedResponseReader[SavedEntry]):
    layouts = "the Archive API's response.docs, and the Community API's results.comments"
    wanted_urls = re.compile(
        r"/svc/(?:archive/|community/.*(?:(?:url|by-date|replies)\.json|cmd=Get(?:Comments|Replies)))"
    )

    def __init__(self, settings: NytSettings, selection: Selection, ctx: Context) -> None:
        super().__init__(settings, selection, ctx)
        self._settings = settings
        self._counts = CommentCounts(self.state)
        self._coverage = Coverage(self.state, selection.window)

    def entries(self, saved: Saved) -> Iterator[SavedEntry]:
        if saved.capture:  # The address holds the key of whoever made the WARC.
            saved.capture.url = re.sub(r"api-key=[^&]*&?", "", saved.url).rstrip("?&")
        if "response" not in saved.data:
            return _comment_entries(saved)
        return (SavedEntry(Article(doc), saved.capture) for doc in saved.data["response"]["docs"])

    def survey(self, items: list[Located[SavedEntry]]) -> Iterator[Output | ParseError]:
        articles, comments = [], []
        for item in items:
            content, day = item.value.content, item.value.day
            if isinstance(content, PromisedCount):
                self._counts.promise(content.of, content.comments)
            elif isinstance(content, Article):
                articles.append(content)
            else:
                comments.append(content)
                if day:
                    self._count_in_day(content, day, item.file)
                if not content.moment:
                    yield item.flaw(f"comment {content.id} has no date", Reason.UNREADABLE_DATE)
        posts = [(each.thread_id, each.moment) for each in articles]
        dated = [(each.thread_id, each.moment) for each in self._counts.count_new(comments)]
        self.spans.note(dict(posts), [*posts, *dated])
        self._coverage.note(moment for _, moment in [*posts, *dated])

    def settle(self) -> Iterator[Output]:
        outputs = self._coverage.of_files(str(self.files[0]))
        # With the API, articles cover the window, and those without comments are counted.
        return (each for each in outputs if isinstance(each, Note) or not self._settings.uses_api)

    def store(self, items: list[Located[SavedEntry]]) -> Iterator[Output | ParseError]:
        posts = [
            (i, i.value.content) for i in items if not isinstance(i.value.content, PromisedCount)
        ]
        spans = self.spans.of(content.thread_id for _, content in posts)
        for item, content in posts:
            span = spans[content.thread_id]
            if not self.spans.wants_post(span, content.moment, isinstance(content, Article)):
                yield from self.spans.redated(content.thread_id, span, content.moment)
                continue
            self._counts.want(content.thread_id, content.url or item.file)
            if span.opened is None:
                yield from self._without_article(content, span)
            try:
                for record in content.records():
                    if isinstance(record, Post):
                        self.cite(record, item.value.capture)
                    yield record
            except TooLarge as error:
                yield item.flaw(str(error), Reason.TOO_LARGE)

    def finish(self) -> Iterator[Output]:
        return self._counts.checks(str(self.files[0]), retry=False)

    def _count_in_day(self, comment: Comment, day: str, file: str) -> None:
        if not self.state.get(f"in day:{comment.id}"):
            self.state.set(f"in day:{comment.id}", True)
            self._counts.add(day, 1)
        if comment.moment in self.selection.window:
            self._counts.want(day, f"{file} ({day})")

    def _without_article(self, comment: Article | Comment, span: ThreadSpan) -> Iterator[Output]:
        yield Thread(
            comment.thread_id,
            span.start,
            url=comment.url,
            links=[comment.url] if comment.url else [],
        )
        yield Note(
            "no article",
            "Where an article is not known, its thread begins at its earliest saved comment.",
        )


def _comment_entries(saved: Saved) -> Iterator[SavedEntry]:
    """Yield the comments of an article or of a day, after the count that the response gives."""
    results = saved.data["results"]
    query = dict(parse_qsl(urlsplit(saved.url).query)) if saved.capture else {}
    url = query.get("url") or saved.data.get("url")
    thread_id = thread_id_of(url) if url else _named_after(saved.url)
    comments = list(comments_in(results, url, thread_id))
    day = None
    if comments:
        first = comments[0]
        thread_id = first.thread_id
        if not url and first.url and "totalParentCommentsFound" not in results:
            day = _BY_DATE + query.get("date", str(first.moment)[:10])
    if "totalCommentsFound" in results and "commentSequence" not in query:
        yield SavedEntry(PromisedCount(day or thread_id, int(results["totalCommentsFound"])))
    for comment in comments:
        yield SavedEntry(comment, saved.capture, day)


def _named_after(file: str) -> str:
    """Return a thread id from a file's name, for a response that does not name its article."""
    return re.sub(r"(?:[-_.](?:page|offset)[-_=]?\d+)?\.json.*$", "", PurePath(file).name)
