"""Two ways to make a history's runs. Each returns an `Outcome`, or None if it was killed."""

import sqlite3
from contextlib import closing
from dataclasses import dataclass, field
from itertools import count
from types import SimpleNamespace
from typing import NamedTuple
from unittest import mock

import threadslice
from harvesters.forum import ForumAdapter
from slicecore.adapter import Context, Task
from slicecore.deletions import ListMissingPosts
from slicecore.errors import Missed
from slicecore.records import Check, Gap, Post, Reason
from slicecore.state import State
from slicecore.window import Select, Selection, Window
from storage.write.unit_of_work import UnitOfWork
from tests.support import write_config
from tests.support.board import END, START, WINDOW
from tests.support.board_pages import ORIGIN, ReadyBoard
from tests.support.server import Answer


class Outcome(NamedTuple):
    """`marked` says of each stored post whether it is marked deleted."""

    is_complete: bool
    gaps: list
    marked: dict


class Killed(BaseException):
    pass


class WholeRuns:
    """The product as users run it: over HTTP, and into a snapshot."""

    def __init__(self, history, server, folder):
        self.history, server.respond = history, self._respond
        self.config = write_config(folder, {"name": "b", "url": server.url}, retries=0, warc=False)

    def __call__(self, kind, fatal_commit):
        commits, commit = count(), UnitOfWork.commit

        def commit_or_die(*arguments):
            if next(commits) == fatal_commit:
                raise Killed
            return commit(*arguments)

        flags = {"update": kind == "update", "refresh": kind == "refresh", **WINDOW}
        with mock.patch.object(UnitOfWork, "commit", commit_or_die):
            try:
                status = threadslice.harvest(
                    config=self.config, select=self.history.select, **flags
                )
            except Killed:
                return None
        with closing(sqlite3.connect(status.db)) as db:
            marked = dict(db.execute("select id, deleted from posts"))
        gaps = [(gap["reason"], gap["url"]) for gap in status.sources[0].gap_list]
        return Outcome(status.complete, gaps, marked)

    def _respond(self, asked):
        if asked.path == "/robots.txt":
            return Answer("", 404)
        fault = self.history.before_request(asked.path)
        answer = self.history.board(asked)
        if fault == "cut":
            answer.body = answer.body[: self.history.rng.randrange(answer.body.index("</body>"))]
        elif fault == "error":
            answer.body = "<title>Database Error</title>"
        return Answer("", 503) if fault == "503" else answer


class _FaultyBoard(ReadyBoard):
    def read(self, response):
        fault = self.history.before_request(response.url)
        self.http.replies[:] = [response]
        if fault in ("error", "503"):
            raise Missed(
                Reason.ERROR_PAGE if fault == "error" else Reason.UNAVAILABLE, response.url
            )
        try:
            fetched = super().read(response)
        except KeyError:
            raise Missed(Reason.ERROR_PAGE, response.url) from None
        page = fetched.page
        if fault == "cut":
            page.unread, page.pager.last = 1, page.pager.number
            del page.forums[1:], page.rows[1:], page.posts[1:]
        return fetched._replace(served_at=self.simulated.now.timestamp())


@dataclass
class _Progress:
    """`gaps` has the gaps of every task that has run, by its key."""

    context: Context
    tasks: dict = field(default_factory=dict)
    gaps: dict = field(default_factory=dict)

    def next_task(self):
        waiting = (task for key, task in self.tasks.items() if key not in self.gaps)
        return min(waiting, key=lambda task: task.phase, default=None)


class WalkOnlyRuns:
    """The adapter alone, on parsed pages and in memory, which is many times quicker."""

    def __init__(self, history):
        self.history = history
        self.settings = ForumAdapter.Settings(name="b", type="forum", url=ORIGIN)
        self.adapter = ForumAdapter(
            self.settings, Selection(Window(START, END), Select(history.select))
        )
        self.adapter._live_board = self._board
        self.knowledge, self.runs, self.checks = State(), [], {}
        self.threads, self.marked, self.unseen = {}, {}, set()

    def _board(self, context, **_):
        selection = self.adapter.selection
        board = _FaultyBoard(self.history.board, lambda: None, self.settings, selection, context)
        board.history, board._readers = self.history, self.adapter._readers
        return board

    def __call__(self, kind, fatal_commit):
        if kind != "retry":
            self._begin(kind)
        commits = count()
        for run in self.runs:
            run.gaps = {k: gaps for k, gaps in run.gaps.items() if not any(g.retry for g in gaps)}
            while task := run.next_task():
                if next(commits) == fatal_commit:
                    return None
                self._run_task(run, task)
                assert len(run.tasks) < 2000, "the walk does not end"
        gaps = [(g.reason, g.url) for run in self.runs for each in run.gaps.values() for g in each]
        return Outcome(not gaps and False not in self.checks.values(), gaps, self.marked)

    def _begin(self, kind):
        since = self.history.board.now if kind == "update" else None
        if not since:
            self.runs, self.checks, self.unseen = [], {}, set(self.threads)
        run = _Progress(
            Context(SimpleNamespace(replies=[]), State(), knowledge=self.knowledge, since=since)
        )
        first_tasks = [*self.adapter.first_tasks(), ListMissingPosts().task()]
        run.tasks = {task.key: task for task in first_tasks}
        self.runs.append(run)

    def _run_task(self, run, task):
        run.gaps[task.key] = []
        if task.kind == ListMissingPosts.kind:
            self._look_up(run, task)
            return
        for output in self.adapter.run(task, run.context):
            match output:
                case Task():
                    run.tasks.setdefault(output.key, output)
                case Gap():
                    run.gaps[task.key].append(output)
                case Check():
                    self.checks[output.name, output.subject] = output.passed
                case Post():
                    self.threads[output.id], self.marked[output.id] = output.thread_id, False
                    self.unseen.discard(output.id)

    def _look_up(self, run, task):
        """Unlike a snapshot, this asks for every unseen post, whatever became of its thread."""
        gone = task.args["thread"]
        ids = [post for post, thread in self.threads.items() if thread == gone] or self.unseen
        posts = {post: f"{ORIGIN}showthread.php?p={post}" for post in sorted(ids)}
        try:
            standing = self.adapter.standing_posts(posts, run.context)
        except Missed as missed:
            run.gaps[task.key].append(missed.gap)
            return
        self.marked |= dict.fromkeys(posts.keys() - standing, True)
        self.unseen -= posts.keys()
