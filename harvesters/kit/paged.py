"""The base of adapters whose API gives everything as paged lists.

An adapter says which lists to read and how to fetch a page of one. Paging, resuming, noticing
that a list has shifted, checks, updates and estimates are here.
"""

import hashlib
from abc import abstractmethod
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from math import ceil
from typing import ClassVar

from harvesters.kit.estimates import STORED_BYTES_PER_POST
from harvesters.kit.saved_responses import WRONG_SHAPE
from harvesters.kit.updates import ReadLog
from slicecore import codec
from slicecore.adapter import Adapter, Checkpoint, Context, Estimate, Output, S, Task, TaskArgs
from slicecore.errors import Missed
from slicecore.records import Check, Gap, Note, Post, Reason, Thread
from slicecore.urls import host_of

_READINGS = 3
_REQUESTS_FOR_A_PLAN = 30
_API = "api root"
_SITE_VERSION = "site version"


@dataclass
class OpenSite(TaskArgs):
    kind = "open site"


@dataclass
class Query(TaskArgs):
    """Read one list. The adapter gives `name` and `ids` their meaning.

    `size` is how many items another list promised for this one. `version` is what that list showed
    of this one's state: an update skips a list that it has read at the same version.
    """

    kind = "query"
    name: str
    ids: list[str] = field(default_factory=list)
    size: int | None = None
    version: str | None = None

    @property
    def subject(self) -> str:
        if len(self.ids) <= 1:
            return " ".join([self.name, *self.ids])
        return f"{self.name} {hashlib.sha256(repr(self.ids).encode()).hexdigest()[:16]}"


@dataclass
class ListPage:
    """One page of a list: its items' `ids`, and the records and tasks that they lead to.

    `following` is the next page's position, or None at the end. If that page `overlaps`, it must
    repeat an item of this one, which proves that nothing slipped between the two.
    `total` is the list's length. It is not compared with the items read if the list `is_partial`.
    `version` changes whenever the list gains an item.
    """

    url: str
    ids: list[str]
    outputs: list[Output]
    following: int | None = None
    overlaps: bool = False
    total: int | None = None
    is_partial: bool = False
    version: str | None = None

    def continue_from(self, offset: int) -> None:
        """Have the next page begin with the last item of this one, which began at `offset`."""
        self.overlaps = len(self.ids) > 1
        self.following = offset + len(self.ids) - self.overlaps


@dataclass
class _Reading:
    """How far one reading of a list has come. `total` is the least that any page has claimed."""

    number: int = 1
    position: int = 0
    found: int = 0
    total: int | None = None
    version: str | None = None
    previous_ids: list[str] = field(default_factory=list)
    previous_total: int | None = None
    previous_version: str | None = None
    must_overlap: bool = False
    has_shifted: bool = False

    def observe(self, page: ListPage) -> None:
        new_ids = set(page.ids) - set(self.previous_ids)
        if self.must_overlap:
            self.has_shifted |= len(new_ids) == len(set(page.ids))
        elif page.total is not None and self.previous_total is not None:
            has_changed = page.version != self.previous_version
            has_swapped = has_changed and page.total == self.previous_total
            self.has_shifted |= page.total < self.previous_total or has_swapped
        if self.position == 0:
            self.version = page.version
        if page.total is not None:
            self.total = page.total if self.total is None else min(self.total, page.total)
        self.found += len(new_ids)
        self.previous_ids, self.must_overlap = page.ids, page.overlaps
        self.previous_total, self.previous_version = page.total, page.version


class PagedAdapter(Adapter[S]):
    # By name, the lists that hold only threads' replies, and how many come in one request.
    reply_lists: ClassVar[dict[str, int]]

    @property
    @abstractmethod
    def address(self) -> str:
        """The address that the user gave."""

    @abstractmethod
    def open_site(self, ctx: Context) -> tuple[str, list[Query]]:
        """Return the root of the API, and the first lists to read."""

    @abstractmethod
    def fetch(self, ctx: Context, query: Query, position: int) -> ListPage:
        """Return a page of a list. The first is at position 0."""

    def site_version(self, ctx: Context) -> str | None:
        """Return a value that changes with any new post, if the site has a cheap one."""
        return None

    def recount(self, ctx: Context, query: Query) -> int | None:
        """Ask again for a list's `size`, which may have fallen since it was promised."""
        return query.size

    def notes(self) -> Iterable[Note]:
        return ()

    def api_root(self, ctx: Context) -> str:
        return str(ctx.knowledge.get(_API))

    def task(self, ctx: Context, query: Query, phase: int = 0) -> Task:
        """Lists of threads go before replies, so that they have less time to shift."""
        priority = 0 if query.name in self.reply_lists else -1
        host = host_of(self.api_root(ctx))
        return Task.of(query, query.subject, host, priority=priority, phase=phase)

    def first_tasks(self) -> Iterator[Task]:
        yield Task.of(OpenSite(), OpenSite.kind, host_of(self.address))

    def run(self, task: Task, ctx: Context) -> Iterator[Output]:
        try:
            if task.kind == OpenSite.kind:
                yield from self._start(ctx)
            else:
                yield from self._read(ctx, task.args_as(Query))
        except WRONG_SHAPE as error:
            raise self._not_understood(ctx, error) from error

    def estimate(self, ctx: Context) -> Estimate:
        try:
            return self._estimate(ctx)
        except WRONG_SHAPE as error:
            raise self._not_understood(ctx, error) from error

    def _not_understood(self, ctx: Context, error: Exception) -> Missed:
        url = ctx.http.replies[-1].url if ctx.http.replies else self.address
        return Missed(Reason.NOT_UNDERSTOOD, url, f"the reply is not the API's ({error!r:.80})")

    def _open(self, ctx: Context) -> list[Query]:
        root, queries = self.open_site(ctx)
        ctx.knowledge.set(_API, root)
        return queries

    def _start(self, ctx: Context) -> Iterator[Output]:
        queries = self._open(ctx)
        try:
            version = self.site_version(ctx)
        except Missed:
            version = None  # If the harvest needs that list, reading it gives the gap.
        yield from self.notes()
        if not _is_unchanged(ctx, _SITE_VERSION, version):
            ReadLog(ctx).remember(_SITE_VERSION, version)
            yield from (self.task(ctx, query) for query in queries)

    def _read(self, ctx: Context, query: Query) -> Iterator[Output]:
        """Read a list page by page, and from its start again if items may have been missed."""
        key = query.subject
        if _is_unchanged(ctx, key, query.version):
            return
        reading = codec.decode(ctx.checkpoint or {}, _Reading)
        while True:
            page = self._fetch_or_undo(ctx, query, reading.position)
            is_first = reading.position == 0 and reading.number == 1
            if is_first and _is_unchanged(ctx, key, page.version):
                return
            yield from page.outputs
            if page.following is not None and page.ids and page.ids == reading.previous_ids:
                raise Missed(Reason.LISTING_CAP, page.url, "the API repeats the page before")
            reading.observe(page)
            if page.following is not None:
                reading.position = page.following
            else:
                check = self._check(ctx, query, reading, page)
                if check.passed or reading.number == _READINGS:
                    break
                reading = _Reading(reading.number + 1)
            yield Checkpoint(codec.encode(reading))
        yield check
        if not check.passed:
            yield Gap(Reason.FEWER_POSTS, page.url, f"{check.detail}. Run again to retry")
        ReadLog(ctx).remember(key, (query.version or reading.version) if check.passed else None)

    def _fetch_or_undo(self, ctx: Context, query: Query, position: int) -> ListPage:
        """A page that fails halfway yields nothing, so it must not mark its threads as seen."""
        before = dict(ctx.state.changes)
        try:
            return self.fetch(ctx, query, position)
        except Exception:
            ctx.state.changes = before
            raise

    def _check(self, ctx: Context, query: Query, reading: _Reading, last: ListPage) -> Check:
        if reading.has_shifted:
            detail = "the list kept changing while it was read"
            return Check(_check_name(query), False, detail=detail, subject=query.subject)
        expected = query.size if reading.total is None else reading.total
        if expected is None or last.is_partial:
            return Check(_check_name(query), True, subject=query.subject)
        if reading.total is None and reading.found < expected:
            expected = self.recount(ctx, query) or 0
        passed = reading.found >= expected
        detail = "" if passed else f"the site counts {expected:,}, and gave {reading.found:,}"
        return Check(_check_name(query), passed, expected, reading.found, detail, query.subject)

    def _estimate(self, ctx: Context) -> Estimate:
        """Read the lists of threads as a harvest would, and count the replies that they promise."""
        waiting = deque((query, 0) for query in self._open(ctx))
        threads: set[str] = set()
        subjects: set[str] = set()
        posts = requests = 0
        is_cut_short = False
        while waiting:
            query, position = waiting.popleft()
            per_request = self.reply_lists.get(query.name)
            if per_request and query.size is not None:
                threads.update(query.ids)
                posts += query.size
                requests += ceil(query.size / per_request) or 1
                continue
            if ctx.http.requests >= _REQUESTS_FOR_A_PLAN:
                is_cut_short = True
                continue
            page = self.fetch(ctx, query, position)
            ctx.http.replies.clear()
            if per_request and page.total is not None:
                posts += page.total
                requests += max(ceil(page.total / per_request) - 1, 0)
                continue
            if page.following is not None:
                waiting.append((query, page.following))
            for output in page.outputs:
                posts += isinstance(output, Post)
                if isinstance(output, Thread):
                    threads.add(output.id)
                elif isinstance(output, Task) and not output.phase and output.key not in subjects:
                    subjects.add(output.key)
                    waiting.append((output.args_as(Query), 0))
        size, host = posts * STORED_BYTES_PER_POST, host_of(self.api_root(ctx))
        estimate = Estimate(len(threads), posts, requests + ctx.http.requests, None, size, host)
        if is_cut_short:
            estimate.notes.append(
                f"These are lower bounds: counting stopped after {ctx.http.requests} requests."
            )
        return estimate


def _check_name(query: Query) -> str:
    return f"list of {query.name}"


def _is_unchanged(ctx: Context, key: str, version: str | None) -> bool:
    return version is not None and not ReadLog(ctx).changed({key: version})
