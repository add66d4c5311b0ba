"""The forum adapter: starts a board's walk, and hands each task to the part that does it."""

from collections.abc import Iterator

from harvesters.forum import estimate, feed_zone, listings, sitemap, smf_zone, threads, undated
from harvesters.forum.archived import intake, missing, reading, sizing, sweep
from harvesters.forum.archived.archive import Archive
from harvesters.forum.board import Board
from harvesters.forum.settings import ForumSettings
from indexwalk.extract.engine import path_id
from indexwalk.page import Kind, Page, Row
from indexwalk.records import unread_parts
from slicecore.adapter import LOCAL, Adapter, Context, Estimate, Output, Task
from slicecore.archives.remote import WAYBACK, Wayback
from slicecore.errors import Missed
from slicecore.http.saved import OpenFiles, SavedFiles
from slicecore.records import Gap, Note, Reason
from slicecore.urls import host_of
from slicecore.window import Selection

_GONE = "gone"
# A board that bans or walls us out is there, and has answered.
_SIGNS_OF_LIFE = (Reason.ROBOTS, Reason.LOGIN, Reason.CHALLENGE, Reason.REFUSED, Reason.TOO_LARGE)


class ForumAdapter(Adapter[ForumSettings]):
    Settings = ForumSettings

    def __init__(self, settings: ForumSettings, selection: Selection) -> None:
        super().__init__(settings, selection)
        self._files = OpenFiles()

    def first_tasks(self) -> Iterator[Task]:
        url = self.settings.url
        if self.settings.files:
            yield from intake.file_tasks(self.settings.files)
            yield Task("start", LOCAL, {"url": url}, phase=1)
        elif self.settings.via == "wayback":
            yield self._index_task()
        else:
            yield Task("start", host_of(url), {"url": url})

    def run(self, task: Task, ctx: Context) -> Iterator[Output]:
        board = self._board(ctx)
        yield from sitemap.watching(board, task, self._dispatch(board, task, ctx))
        yield from board.keep_what_was_learnt()

    def _dispatch(self, board: Board, task: Task, ctx: Context) -> Iterator[Output]:
        match task.key.partition(":")[0]:
            case "file" | "index" | "start" if board.saved:
                yield from intake.run(board, task, ctx.checkpoint)
            case "start":
                yield from self._start(board)
            case "listing":
                yield from listings.run(board, task)
            case "thread" if board.saved:
                yield from reading.read_thread(board, task, ctx.checkpoint)
            case "thread":
                yield from threads.run(board, task)
            case "moved":
                yield board.thread_task(Row(task.args["thread"], task.args["url"]), None)
            case "undated":
                yield from undated.run(board)
                yield from listings.resume_walks(board)
            case "sweep":
                yield from sweep.run(board, task)
            case "stray":
                yield from reading.read_stray(board, task)
            case "missing":
                yield from missing.run(board, task)
            case "sitemap":
                yield from sitemap.run(board, task, ctx)

    def estimate(self, ctx: Context) -> Estimate:
        board = self._board(ctx)
        if board.saved:
            return sizing.estimate(board, ctx, list(self.first_tasks()))
        try:
            return estimate.estimate(board, ctx)
        except Missed as missed:
            if not self._is_gone(missed.gap):
                raise
            ctx.state.set(_GONE, True)
            found = sizing.estimate(self._board(ctx), ctx, [self._index_task()])
            found.notes.append(_turned_to_wayback(missed.gap))
            return found

    def close(self) -> None:
        self._files.close()

    def _board(self, ctx: Context) -> Board:
        settings = self.settings
        source: SavedFiles | Wayback | None = None
        if settings.files:
            most_bytes = int(settings.max_reply_mb * 2**20)
            source = SavedFiles(self._files, ctx.state, settings.url, most_bytes)
        elif settings.via == "wayback" or (settings.via == "auto" and ctx.state.get(_GONE)):
            source = Wayback(ctx.http)
        archive = Archive(ctx, source, self.selection.window) if source else None
        return Board(settings, self.selection, ctx, archive)

    def _index_task(self) -> Task:
        host = host_of(self.settings.endpoints.get("wayback", WAYBACK))
        return intake.index_task(host, intake.folder_of(self.settings.url))

    def _is_gone(self, gap: Gap) -> bool:
        return self.settings.via == "auto" and gap.reason not in _SIGNS_OF_LIFE

    def _start(self, board: Board) -> Iterator[Output]:
        """The address given may be the entry page, a forum or a single thread."""
        try:
            page = board.fetch(board.settings.url)
        except Missed as missed:
            if not self._is_gone(missed.gap):
                raise
            board.state.set(_GONE, True)
            yield Note("via", _turned_to_wayback(missed.gap))
            yield self._index_task()
            return
        is_rezoned = smf_zone.learn_zone(board, page) or feed_zone.learn_zone(board, page)
        if is_rezoned and page.kind != Kind.ENTRY:
            page = board.fetch(board.settings.url)
        if page.kind == Kind.THREAD:
            yield from _start_at_thread(board, threads.linear_view(board, page, replies=1))
        elif page.kind == Kind.INDEX:
            yield from listings.start_at(board, page)
        else:
            yield from unread_parts(page)
            yield from listings.sub_forums(board, page, None)


def _start_at_thread(board: Board, page: Page) -> Iterator[Output]:
    row = Row(page.id or path_id(page.url), page.url)
    if page.pager.number == 1:
        yield from threads.read(board, board.thread_task(row, None), page)
    else:
        template = page.pager.template
        row.url = page.pager.first_url or (template.url(1) if template else page.url)
        yield board.thread_task(row, None)


def _turned_to_wayback(gap: Gap) -> str:
    return f"The board seems gone ({gap.reason}), so it is read from the Wayback Machine."
