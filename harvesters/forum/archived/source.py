"""The part of the forum adapter that saved boards need. A live harvest never loads it."""

from collections.abc import Callable, Iterator

from harvesters.forum import tasks
from harvesters.forum.archived import intake, missing, reading, sizing, sweep
from harvesters.forum.archived.board import SavedBoard
from harvesters.forum.archived.prefetch import Prefetcher
from harvesters.forum.board import Board
from harvesters.forum.knowledge import ReaderCache
from harvesters.forum.settings import ForumSettings
from slicecore.adapter import LOCAL, Context, Estimate, Output, Task
from slicecore.archives.remote import WAYBACK, Wayback
from slicecore.http.saved import OpenFiles, SavedFiles
from slicecore.urls import host_of
from slicecore.window import Selection

RunWalk = Callable[[Board, tasks.BoardTask], Iterator[Output]]


class SavedSource:
    """Reads a board from the source's files, or from the Wayback Machine if it has none.

    `run_walk` runs the tasks that live and saved boards share.
    """

    def __init__(
        self, settings: ForumSettings, selection: Selection, readers: ReaderCache, run_walk: RunWalk
    ) -> None:
        self._settings = settings
        self._selection = selection
        self._readers = readers
        self._run_walk = run_walk
        self._files = OpenFiles()
        self._prefetcher = Prefetcher()

    def first_tasks(self) -> Iterator[Task]:
        settings = self._settings
        if settings.files:
            yield from intake.file_tasks(settings.files)
            yield tasks.Start(settings.url).task(LOCAL, tasks.Phase.AFTER_WALK)
        else:
            host = host_of(settings.endpoints.get("wayback", WAYBACK))
            yield tasks.IndexWayback(intake.folder_of(settings.url)).task(host)

    def run(self, task: Task, ctx: Context) -> Iterator[Output]:
        board = self._board(ctx)
        if task.kind == tasks.Start.kind:
            board.reset_walk_habits()
        yield from self._prefetcher.ahead_of(self._outputs(board, task, ctx), board, task, ctx)
        yield from board.notes()

    def estimate(self, ctx: Context) -> Estimate:
        return sizing.estimate(self._board(ctx), list(self.first_tasks()))

    def close(self) -> None:
        self._files.close()
        self._prefetcher.close()

    def _board(self, ctx: Context) -> SavedBoard:
        settings = self._settings
        source: SavedFiles | Wayback
        if settings.files:
            source = SavedFiles(self._files, ctx.state, settings.url, settings.max_reply_bytes)
        else:
            source = Wayback(ctx.http)
        return SavedBoard(settings, self._selection, ctx, self._readers, source, self._prefetcher)

    def _outputs(self, board: SavedBoard, task: Task, ctx: Context) -> Iterator[Output]:
        match task.args_as(*tasks.PHASES):
            case tasks.IndexFile() | tasks.IndexWayback() | tasks.Start() as args:
                return intake.run(board, args, ctx.checkpoint)
            case tasks.ReadThread() as args:
                return reading.read_thread(board, args, ctx.checkpoint)
            case tasks.ReadListing() as args:
                return sweep.walk_listing(board, args)
            case tasks.Sweep(step):
                return sweep.run_step(board, step)
            case tasks.ReadSavedListing(listing=key):
                return sweep.read_listing(board, key)
            case tasks.ReadUnmapped() as args:
                return reading.read_unmapped(board, args)
            case tasks.ReportMissing() as args:
                return missing.report(board, args)
            case args:
                return self._run_walk(board, args)
