"""The forum adapter: chooses the source of a board's pages, and hands each task to its part."""

from collections.abc import Iterator
from itertools import takewhile
from typing import TYPE_CHECKING, Any

from harvesters.forum import (
    feed_zone,
    listings,
    post_lookup,
    review,
    signin,
    sitemap,
    smf_zone,
    survey,
    tasks,
    threads,
    undated,
)
from harvesters.forum.board import Board, FetchedPage, LiveBoard
from harvesters.forum.knowledge import ReaderCache
from harvesters.forum.settings import ForumSettings
from harvesters.kit.probes import RecognisedSite, recognise
from indexwalk.page import Kind
from indexwalk.records import unread_parts
from slicecore.adapter import Adapter, Context, Estimate, Output, PostAddresses, Task
from slicecore.errors import Missed
from slicecore.http.live import BAD_CERTIFICATE
from slicecore.http.messages import Response
from slicecore.records import FreshStart, Gap, Note, Reason
from slicecore.urls import host_of
from slicecore.window import Selection

if TYPE_CHECKING:
    from harvesters.forum.archived.source import SavedSource

_GONE = "gone"
_IS_BACK = "back after an outage"
_LIVE = ":live"
_SITE = "recognised site"
# A board that bans us or walls us out has answered, so it is not gone.
_SIGNS_OF_LIFE = (
    Reason.ROBOTS,
    Reason.LOGIN,
    Reason.CHALLENGE,
    Reason.REFUSED,
    Reason.TOO_LARGE,
    BAD_CERTIFICATE,
)
# These may be an outage, on either side, so the next run asks the board again.
_SIGNS_OF_OUTAGE = (Reason.UNAVAILABLE, Reason.ERROR_PAGE, Reason.NOT_UNDERSTOOD)
_OUTAGE_ADVICE = (
    "only the archive was read, and the board may be back later: run again, or use --via wayback "
    "if it is gone for good"
)
_BACK_NOTE = "The Wayback Machine was read during an outage, and the board itself afterwards."


class ForumAdapter(Adapter[ForumSettings]):
    """Walks a board's pages, unless its entry page shows a site that has an adapter of its own."""

    Settings = ForumSettings

    def __init__(self, settings: ForumSettings, selection: Selection) -> None:
        super().__init__(settings, selection)
        self._readers = ReaderCache(settings.new_reader)
        self._saved_source: SavedSource | None = None
        self._site_adapters: dict[RecognisedSite, Adapter[Any]] = {}

    def first_tasks(self) -> Iterator[Task]:
        if self.settings.files or self.settings.via == "wayback":
            yield from self._saved().first_tasks()
        else:
            yield tasks.Start(self.settings.url).task(host_of(self.settings.url))

    def run(self, task: Task, ctx: Context) -> Iterator[Output]:
        is_entry = task.kind == tasks.Start.kind and not task.args.get("prefix")
        if not is_entry and _is_left_from_archive(task, ctx):
            return
        if site := ctx.state.load(_SITE, RecognisedSite):
            yield from self._adapter_for(site).run(task, ctx)
            return
        if self._reads_saved(ctx, tries_live=is_entry):
            # The board can come back while this task waits for the archive.
            yield from takewhile(
                lambda _: not ctx.state.get(_IS_BACK), self._saved().run(task, ctx)
            )
            return
        board = self._live_board(ctx)
        if task.kind == tasks.Start.kind:
            board.reset_walk_habits()
        outputs = sitemap.watch_listings(board, task, self._run_live(board, task, ctx))
        yield from _apart_from_archive(board, review.watch(board, task, outputs))
        if not ctx.state.get(_SITE) and not ctx.state.get(_GONE):
            yield from review.following(board, task)
        yield from board.notes()

    def estimate(self, ctx: Context) -> Estimate:
        from harvesters.forum import estimate  # Only `plan` needs it.

        if self._reads_saved(ctx):
            return self._saved().estimate(ctx)
        board = self._live_board(ctx)
        try:
            response = board.request(self.settings.url)
            site = self._recognise(response)
            if site is None:
                return estimate.estimate(board, board.read(response))
        except Missed as missed:
            if not self._is_gone(missed.gap):
                raise
            result = self._saved().estimate(ctx)
            result.notes.append(_wayback_note(missed.gap))
            return result
        return self._adapter_for(site).estimate(ctx)

    def standing_posts(self, posts: PostAddresses, ctx: Context) -> set[str]:
        if site := ctx.state.load(_SITE, RecognisedSite):
            return self._adapter_for(site).standing_posts(posts, ctx)
        if self._reads_saved(ctx):  # An archive does not know what has been deleted.
            return set(posts)
        return post_lookup.standing_posts(self._live_board(ctx), posts)

    def close(self) -> None:
        if self._saved_source:
            self._saved_source.close()
        for adapter in self._site_adapters.values():
            adapter.close()

    def _reads_saved(self, ctx: Context, tries_live: bool = False) -> bool:
        if self.settings.files or self.settings.via == "wayback":
            return True
        return bool(ctx.state.get(_GONE)) and not tries_live

    def _saved(self) -> "SavedSource":
        if self._saved_source is None:
            from harvesters.forum.archived.source import SavedSource

            self._saved_source = SavedSource(
                self.settings, self.selection, self._readers, _run_walk
            )
        return self._saved_source

    def _live_board(self, ctx: Context) -> LiveBoard:
        return LiveBoard(self.settings, self.selection, ctx, self._readers)

    def _run_live(self, board: LiveBoard, task: Task, ctx: Context) -> Iterator[Output]:
        if task.kind not in tasks.KINDS:
            return sitemap.read_file(board, task, ctx)
        match task.args_as(*tasks.PHASES):
            case tasks.Start():
                return self._start(board)
            case tasks.ReadThread() as args:
                return threads.read_thread(board, args)
            case tasks.ConsiderSitemap():
                return sitemap.consider(board)
            case tasks.Review() as args:
                return review.run(board, args)
            case args:
                return _run_walk(board, args)

    def _start(self, board: LiveBoard) -> Iterator[Output]:
        try:
            response = board.request(self.settings.url)
            if site := self._recognise(response):
                yield from _return_from_archive(board)
                board.state.save(_SITE, site)
                yield from self._adapter_for(site).first_tasks()
                return
            fetched = board.whole(self.settings.url, board.read(response))
        except Missed as missed:
            if survey.load(board).has_entry or not self._is_gone(missed.gap):
                raise
            yield from self._turn_to_archive(board, missed.gap)
            return
        yield from _return_from_archive(board)
        yield from signin.check(board, fetched.response)
        yield from _begin_walk(board, fetched)

    def _turn_to_archive(self, board: LiveBoard, gap: Gap) -> Iterator[Output]:
        board.state.set(_GONE, True)
        yield Note("via", _wayback_note(gap))
        yield from self._saved().first_tasks()
        if gap.reason in _SIGNS_OF_OUTAGE:
            yield Gap(gap.reason, gap.url, _OUTAGE_ADVICE)

    def _recognise(self, entry: Response) -> RecognisedSite | None:
        """A user who names an engine wants the pages read, whatever the site looks like."""
        return None if self.settings.engine else recognise(entry)

    def _adapter_for(self, site: RecognisedSite) -> Adapter[Any]:
        if site not in self._site_adapters:
            self._site_adapters[site] = site.adapter(self.settings.name, self.selection)
        return self._site_adapters[site]

    def _is_gone(self, gap: Gap) -> bool:
        return self.settings.via == "auto" and gap.reason not in _SIGNS_OF_LIFE


def _return_from_archive(board: LiveBoard) -> Iterator[Output]:
    if board.state.get(_GONE):
        board.state.set(_GONE, None)
        board.state.set(_IS_BACK, True)
        undated.forget_all(board)
        yield FreshStart()
        yield Note("via", _BACK_NOTE)


def _is_left_from_archive(task: Task, ctx: Context) -> bool:
    may_be_archived = task.kind in tasks.KINDS and task.kind != tasks.Review.kind
    return may_be_archived and not task.key.endswith(_LIVE) and bool(ctx.state.get(_IS_BACK))


def _apart_from_archive(board: LiveBoard, outputs: Iterator[Output]) -> Iterator[Output]:
    """After an outage, rename the tasks, or those done in the archive would pass for done."""
    for output in outputs:
        if isinstance(output, Task) and board.state.get(_IS_BACK):
            output.key += _LIVE
        yield output


def _run_walk(board: Board, args: tasks.BoardTask) -> Iterator[Output]:
    """Run one of the tasks that live and saved boards share."""
    match args:
        case tasks.OpenForum():
            yield from listings.open_forum(board, args)
        case tasks.ReadListing():
            yield from listings.read_listing(board, args)
        case tasks.CheckForumNames():
            yield from listings.check_forum_names(board)
        case tasks.FollowMoved(url, thread_id):
            yield board.task(tasks.ReadThread(url, thread_id))
        case tasks.BracketIds():
            yield from undated.run_round(board)
            yield from listings.resume_walks(board)
        case _:
            raise ValueError(f"this board has no tasks of the kind {args.kind!r}")


def _begin_walk(board: LiveBoard, fetched: FetchedPage) -> Iterator[Output]:
    """The source's address may be the entry page, a forum or a single thread."""
    page = fetched.page
    progress = survey.load(board)
    is_first, progress.has_entry = not progress.has_entry, True
    survey.save(board, progress)
    has_new_zone = is_first and (
        smf_zone.learn_zone(board, page) or feed_zone.learn_zone(board, page)
    )
    if has_new_zone and page.kind != Kind.ENTRY:
        fetched = board.fetch(board.settings.url)
        page = fetched.page
    if page.kind == Kind.THREAD:
        yield from threads.start_at(board, fetched)
    elif page.kind == Kind.INDEX:
        yield from listings.start_at(board, fetched)
    else:
        yield from unread_parts(page)
        yield from listings.sub_forums(board, page, None)
        if not page.forums:
            yield Gap(
                Reason.NOTHING_FOUND,
                page.url,
                "the entry page lists no forum: check the board's address",
            )


def _wayback_note(gap: Gap) -> str:
    return f"The board seems gone ({gap.reason}), so it is read from the Wayback Machine."
