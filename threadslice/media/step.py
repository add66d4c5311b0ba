"""Runs a source's media tasks. A file that cannot be had gets a reason, and is no gap."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing
from datetime import UTC, datetime
from functools import partial
from typing import Any

import sqlalchemy as sa

from slicecore.adapter import Checkpoint, Context, Task
from slicecore.archives.remote import Wayback
from slicecore.errors import Later, Missed, Unavailable
from slicecore.http.live import PRIVATE
from slicecore.http.messages import Response
from slicecore.http.throttle import PATIENCE
from slicecore.media.addresses import IN_MESSAGE, name_in, style_resources
from slicecore.media.records import (
    NOT_YET,
    OVER_BUDGET,
    REMOVED,
    FetchFile,
    FileRecord,
    FindPlaceholders,
    FoundFile,
    ListFiles,
    MissingFile,
    WantedFile,
    fetch_key,
)
from slicecore.records import Reason
from slicecore.settings import SourceSettings
from slicecore.urls import absolute, host_of, site_of
from storage.database import Database
from storage.read.files import stored_bytes
from storage.schema import all_posts, files
from storage.statements import in_pages
from storage.write.files import share_content
from threadslice.media import listing
from threadslice.media.content import checked_file, with_content
from threadslice.media.saved import SavedMedia
from threadslice.runner.topic import apply_topic, read_topic

Output = FileRecord | Task | Checkpoint
_file = files.c
_PER_COMMIT = 500
_SECONDS_BETWEEN_SUMS = 5
# After this many failures in a row, a host's files get one try each, and then none in this run.
_FAILURES_RETRIED, _FAILURES_TOLERATED = 2, 8
_NAMES_OF_A_PLACEHOLDER = 5
_DEEPEST_STYLE_SHEET = 4
_MOST_REDIRECTS = 4
_OUTAGES = (Reason.UNAVAILABLE, Reason.CHALLENGE)
# The file is there, or its owner does not want it taken, so the archive is not asked for it.
_NOT_DEAD = (Reason.ROBOTS, Reason.LOGIN, Reason.TOO_LARGE, Reason.BAD_INPUT, OVER_BUDGET, PRIVATE)


class MediaStep:
    def __init__(self, settings: SourceSettings, database: Database) -> None:
        self._settings = settings
        self._database = database
        self._source = settings.name
        self._site_url: str = getattr(settings, "url", None) or "http://saved.invalid/"
        self._via: str = getattr(settings, "via", "live")
        self._failures: Counter[str] = Counter()
        self._spent, self._summed_at = 0, -float("inf")

    def run(self, task: Task, ctx: Context) -> Iterator[Output]:
        if task.kind == ListFiles.kind:
            return _committing(self._list(ctx))
        if task.kind == FindPlaceholders.kind:
            return _committing(self._find_placeholders(ctx))
        return self._fetch(task.args_as(FetchFile), task.host, ctx)

    def _list(self, ctx: Context) -> Iterator[Output]:
        database, source, settings = self._database, self._source, self._settings
        if settings.topic:  # Otherwise the topic would be applied only after the files are in.
            apply_topic(database, source, read_topic(settings.topic))
        yield from listing.files_of_posts(database, source, settings.media == "images")
        if settings.media == "images":
            yield from listing.files_of_pages(database, source)
        yield Checkpoint(True)
        database.write(partial(share_content, source=source))
        if next(self._lacking(only_new=False), None) is None:
            return
        with closing(SavedMedia(settings.files, self._site_url)) as saved:
            yield from self._from_messages(saved, ctx)
            yield Checkpoint(True)
            # A saved style sheet names further files, which the next round looks for.
            for depth in range(_DEEPEST_STYLE_SHEET if settings.files else 1):
                for row in self._lacking(only_new=depth > 0):
                    if settings.files and not row.url.startswith(IN_MESSAGE):
                        yield from self._from_saved(saved, row, ctx)
                    else:
                        yield from self._queue(row, ctx)
                yield Checkpoint(True)

    def _lacking(self, only_new: bool) -> Iterator[Any]:
        """Yield one row for each address that has no content."""
        query = sa.select(files).where(_file.source == self._source, _file.digest.is_(None))
        if only_new:
            query = query.where(_file.missing == NOT_YET, _file.post_id == "")
        for page in in_pages(self._database.rows, query, _file.url, listing.AT_ONCE):
            yield from {row.url: row for row in page}.values()

    def _row(self, url: str) -> Any:
        """Return the row of the earliest post that lacks this file, with the post's date."""
        post = all_posts.c
        is_its = (post.source == _file.source) & (post.id == _file.post_id)
        query = (
            sa.select(files, post.created_at)
            .outerjoin(all_posts, is_its)
            .where(_file.source == self._source, _file.url == url, _file.digest.is_(None))
            .order_by(post.created_at.nulls_last())
        )
        return next(iter(self._database.rows(query.limit(1))), None)

    def _from_messages(self, saved: SavedMedia, ctx: Context) -> Iterator[Output]:
        settings = self._settings
        for url, part, content in listing.parts_of_messages(self._database, settings):
            if not (row := self._row(url)):
                continue
            if part.url and settings.files:  # The list's archive keeps it apart.
                yield self._take_saved(saved, row, part.url, ctx)
            elif part.url:
                yield self._task(FetchFile(url, part.url), ctx)
            elif content:
                head = Response(url, 200, [("Content-Type", part.media_type or "")], b"")
                yield self._take(row, url, partial(with_content, head, [content]), ctx)

    def _take_saved(
        self, saved: SavedMedia, row: Any, address: str, ctx: Context
    ) -> FoundFile | MissingFile:
        def read(most_bytes: int) -> Response:
            missed = Missed(Reason.NOT_SAVED, address)
            for response in saved.candidates(address, most_bytes):
                try:
                    checked_file(self._source, row, address, response)
                except Missed as not_the_file:
                    missed = not_the_file
                else:
                    return response
            raise missed

        return self._take(row, address, read, ctx)

    def _from_saved(self, saved: SavedMedia, row: Any, ctx: Context) -> Iterator[Output]:
        result = self._take_saved(saved, row, row.url, ctx)
        yield from self._with_what_it_names(result, row, None)
        if isinstance(result, FoundFile) or result.reason in _NOT_DEAD:
            return
        is_elsewhere = site_of(row.url) != site_of(self._site_url)
        if self._settings.media == "images" and is_elsewhere:
            yield from self._queue(row, ctx)
        elif self._via != "live":
            yield self._task(FetchFile(row.url, row.url, archived=True), ctx)

    def _queue(self, row: Any, ctx: Context) -> Iterator[Output]:
        if row.url.startswith(IN_MESSAGE):  # The messages have been looked through.
            if row.missing == NOT_YET:
                yield MissingFile(row.url, Reason.NOT_SAVED)
            return
        task = self._task(FetchFile(row.url, row.url, self._via == "wayback"), ctx)
        # What failed before goes last, so that it cannot use up the host's tries again.
        task.priority += 2 * (row.missing in _OUTAGES) + bool(row.inline or not row.post_id)
        yield task

    def _task(self, args: FetchFile, ctx: Context) -> Task:
        host = Wayback(ctx.http).host if args.archived else host_of(args.address)
        return Task.of(args, fetch_key(args.url, args.archived), host)

    def _fetch(self, args: FetchFile, host: str, ctx: Context) -> Iterator[Output]:
        if not (row := self._row(args.url)):
            return
        result: FoundFile | MissingFile = MissingFile(args.url, Reason.HOST_PAUSED)
        if self._failures[host] < _FAILURES_TOLERATED:
            download = partial(self._download, args, row.created_at, host, ctx)
            result = self._take(row, args.address, download, ctx)
        if isinstance(result, MissingFile) and args.archived and row.missing != NOT_YET:
            is_absent = result.reason == Reason.NOT_SAVED
            result.reason = row.missing if is_absent else result.reason
        yield from self._with_what_it_names(result, row, ctx)
        is_dead = isinstance(result, MissingFile) and result.reason not in _NOT_DEAD
        if is_dead and self._via == "auto" and not args.archived:
            yield self._task(FetchFile(args.url, args.address, archived=True), ctx)

    def _download(
        self, args: FetchFile, posted_at: datetime | None, host: str, ctx: Context, most_bytes: int
    ) -> Response:
        http = ctx.http
        try:
            if args.archived:
                moment = posted_at or datetime.now(UTC)
                response = _from_archive(Wayback(http), args.address, moment, most_bytes)
            else:
                response = http.get(args.address, file_bytes=most_bytes)
        except (Missed, Unavailable) as fault:
            throttle = http.session.throttles[host]
            if fault.gap.reason not in _OUTAGES:
                raise
            if throttle.held() > PATIENCE:  # Only the runner can set a host aside for so long.
                raise Unavailable(fault.gap.url, fault.gap.detail) from None
            self._failures[host] += 1
            if self._failures[host] <= min(_FAILURES_RETRIED, self._settings.retries):
                raise Later(throttle.back_off(self._failures[host])) from None
            raise Missed(fault.gap.reason, args.address) from None
        finally:
            http.replies.clear()  # Only a response that proves to be the file is kept.
        self._failures.pop(host, None)
        return response

    def _take(
        self, row: Any, address: str, read: Callable[[int], Response], ctx: Context
    ) -> FoundFile | MissingFile:
        """Read a file within the limits. `read` takes the most bytes that it may have."""
        limit, left = int(self._settings.max_file_mb * 2**20), self._budget_left()
        if left <= 0:
            return MissingFile(row.url, OVER_BUDGET)
        try:
            found = checked_file(self._source, row, address, read(min(limit, left)))
        except Missed as missed:
            is_over_budget = missed.gap.reason == Reason.TOO_LARGE and left < limit
            return MissingFile(row.url, OVER_BUDGET if is_over_budget else missed.gap.reason)
        if ctx.knowledge.get(f"placeholder {found.digest}"):
            return MissingFile(row.url, REMOVED)
        if not self._database.rows(sa.select(_file.url).filter_by(digest=found.digest).limit(1)):
            self._spent += found.response.size
        return found

    def _budget_left(self) -> int:
        """Other sources and workers spend it too, so the snapshot is asked now and then."""
        if time.monotonic() - self._summed_at > _SECONDS_BETWEEN_SUMS:
            self._spent, self._summed_at = stored_bytes(self._database), time.monotonic()
        return int(self._settings.max_media_gb * 2**30) - self._spent

    def _with_what_it_names(
        self, result: FoundFile | MissingFile, row: Any, ctx: Context | None
    ) -> Iterator[Output]:
        """Yield a result and, for a page's style sheet, its files. With `ctx` they are queued."""
        yield result
        if isinstance(result, MissingFile) or row.post_id or result.media_type != "text/css":
            return
        if row.position >= _DEEPEST_STYLE_SHEET:
            return
        for url in dict.fromkeys(style_resources(result.response)):
            yield WantedFile(url, "", position=row.position + 1)
            if ctx:
                yield self._task(FetchFile(url, url, self._via == "wayback"), ctx)

    def _find_placeholders(self, ctx: Context) -> Iterator[Output]:
        """Another host's picture that comes under many file names is its notice of removal."""
        self._database.write(partial(share_content, source=self._source))
        shown = (_file.source == self._source, _file.inline, _file.post_id != "")
        repeated = sa.select(_file.digest).where(*shown, _file.digest.is_not(None))
        repeated = repeated.group_by(_file.digest).having(
            sa.func.count(_file.url.distinct()) >= _NAMES_OF_A_PLACEHOLDER
        )
        for (digest,) in self._database.rows(repeated):
            query = sa.select(_file.url).where(*shown, _file.digest == digest).distinct()
            by_site = defaultdict(list)
            for (url,) in self._database.rows(query):
                by_site[site_of(url)].append(url)
            by_site.pop(site_of(self._site_url), None)
            for urls in by_site.values():
                if len(set(map(name_in, urls))) < _NAMES_OF_A_PLACEHOLDER:
                    continue
                ctx.knowledge.set(f"placeholder {digest}", True)
                for url in urls:
                    yield MissingFile(url, REMOVED, digest)
                    if self._via == "auto":
                        yield self._task(FetchFile(url, url, archived=True), ctx)


def _from_archive(wayback: Wayback, url: str, moment: datetime, most_bytes: int) -> Response:
    """Get the capture nearest to a moment, and follow the redirects that the site had then."""
    for _ in range(_MOST_REDIRECTS):
        response = wayback.replay(url, moment, most_bytes)
        if not (target := absolute(url, response.location)):
            break
        url = target
    return response


def _committing(outputs: Iterator[Output]) -> Iterator[Output]:
    """Add a checkpoint after each file's content, and after many other outputs."""
    for count, output in enumerate(outputs, 1):
        yield output
        if isinstance(output, FoundFile) or count % _PER_COMMIT == 0:
            yield Checkpoint(True)
