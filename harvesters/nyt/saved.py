"""Saved replies of the Archive and Community APIs."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePath
from urllib.parse import parse_qsl, urlsplit

from harvesters.kit.coverage import Coverage
from harvesters.kit.saved_responses import ReplyRoute, Saved
from harvesters.kit.spans import Span
from harvesters.kit.two_pass import Flaw, Item
from harvesters.nyt.records import Article, Comment, comments_in, thread_id_of
from harvesters.nyt.settings import NytSettings
from harvesters.nyt.tallies import Tallies
from slicecore.adapter import Context, Output
from slicecore.http.messages import Response
from slicecore.limits import TooLarge
from slicecore.records import Note, Post, Reason, Thread
from slicecore.window import Selection

_BY_DATE = "by date "


@dataclass(slots=True)
class Promise:
    """How many comments an article has, or a day."""

    of: str
    comments: int


@dataclass(slots=True)
class Entry:
    """`day` is set for a comment from a listing by date."""

    what: Article | Comment | Promise
    capture: Response | None = None
    day: str | None = None


class SavedReplies(ReplyRoute[Entry]):
    layouts = "the Archive API's response.docs, and the Community API's results.comments"
    wanted_urls = re.compile(
        r"/svc/(?:archive/|community/.*(?:(?:url|by-date|replies)\.json|cmd=Get(?:Comments|Replies)))"
    )

    def __init__(self, settings: NytSettings, selection: Selection, ctx: Context) -> None:
        super().__init__(settings, selection, ctx)
        self._settings = settings
        self._tallies = Tallies(self.state)
        self._coverage = Coverage(self.state, selection.window)

    def entries(self, saved: Saved) -> Iterator[Entry]:
        if saved.capture:  # Whoever made the WARC had a key.
            saved.capture.url = re.sub(r"api-key=[^&]*&?", "", saved.url).rstrip("?&")
        if "response" in saved.data:
            yield from (
                Entry(Article(doc), saved.capture) for doc in saved.data["response"]["docs"]
            )
            return
        results = saved.data["results"]
        asked = dict(parse_qsl(urlsplit(saved.url).query)) if saved.capture else {}
        url = asked.get("url") or saved.data.get("url")
        own = thread_id_of(url) if url else _named_after(saved.url)
        comments = list(comments_in(results, url, own))
        day = None
        if not url and comments and "totalParentCommentsFound" not in results and comments[0].url:
            day = _BY_DATE + asked.get("date", str(comments[0].moment)[:10])
        if "totalCommentsFound" in results and "commentSequence" not in asked:
            of = day or (comments[0].thread_id if comments else own)
            yield Entry(Promise(of, int(results["totalCommentsFound"])))
        yield from (Entry(comment, saved.capture, day) for comment in comments)

    def survey(self, items: list[Item[Entry]]) -> Iterator[Output | Flaw]:
        articles, comments = [], []
        for item in items:
            what, day = item.value.what, item.value.day
            if isinstance(what, Promise):
                self._tallies.promise(what.of, what.comments)
            elif isinstance(what, Article):
                articles.append(what)
            else:
                comments.append(what)
                if day:
                    self._count_in_day(what, day, item.file)
                if not what.moment:
                    yield item.flaw(f"comment {what.id} has no date", Reason.UNREADABLE_DATE)
        posts = [(each.thread_id, each.moment) for each in articles]
        dated = [(each.thread_id, each.moment) for each in self._tallies.count_new(comments)]
        self.spans.note(dict(posts), [*posts, *dated])
        self._coverage.note(moment for _, moment in [*posts, *dated])

    def settle(self) -> Iterator[Output]:
        outputs = self._coverage.of_files(str(self.files[0]))
        # With the API, articles cover the window, and those without comments are counted.
        return (each for each in outputs if isinstance(each, Note) or not self._settings.uses_api)

    def store(self, items: list[Item[Entry]]) -> Iterator[Output | Flaw]:
        posts = [(i, i.value.what) for i in items if not isinstance(i.value.what, Promise)]
        spans = self.spans.of(what.thread_id for _, what in posts)
        for item, what in posts:
            span = spans[what.thread_id]
            if not self.spans.wants_post(span, what.moment, isinstance(what, Article)):
                yield from self.spans.redated(what.thread_id, span, what.moment)
                continue
            self._tallies.want(what.thread_id, what.url or item.file)
            if span.opened is None:
                yield from self._without_article(what, span)
            try:
                for record in what.records():
                    yield (
                        self.cite(record, item.value.capture)
                        if isinstance(record, Post)
                        else record
                    )
            except TooLarge as error:
                yield item.flaw(str(error), Reason.TOO_LARGE)

    def finish(self) -> Iterator[Output]:
        return self._tallies.gaps(str(self.files[0]), retry=False)

    def _count_in_day(self, comment: Comment, day: str, file: str) -> None:
        if not self.state.get(f"in day:{comment.id}"):
            self.state.set(f"in day:{comment.id}", True)
            self._tallies.add(day, 1)
        if comment.moment in self.selection.window:
            self._tallies.want(day, f"{file} ({day})")

    def _without_article(self, comment: Article | Comment, span: Span) -> Iterator[Output]:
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


def _named_after(file: str) -> str:
    """A reply by itself does not say which article it is of."""
    return re.sub(r"(?:[-_.](?:page|offset)[-_=]?\d+)?\.json.*$", "", PurePath(file).name)
