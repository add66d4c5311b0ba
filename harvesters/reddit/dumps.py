"""Harvests a window from Reddit's dump files, joining comments to submissions on disk."""

import logging
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, wait
from datetime import timedelta
from functools import partial
from itertools import chain
from pathlib import Path
from tempfile import TemporaryFile

from harvesters.kit.coverage import Coverage
from harvesters.kit.join import ThreadJoin
from harvesters.kit.lines import SMALLER_WINDOW, LineReader, json_object, line_pass
from harvesters.kit.passes import DumpReader, Pass, ReadFiles
from harvesters.kit.read_ahead import ReadAhead
from harvesters.reddit.dump_counts import DumpCounts
from harvesters.reddit.dump_files import (
    COMMENTS,
    SUBMISSIONS,
    DumpFile,
    Prefilter,
    dump_of,
    kind_of,
    looks_like_dump,
    probe,
)
from harvesters.reddit.settings import RedditSettings
from harvesters.reddit.things import (
    Thing,
    checked,
    created,
    records_of,
    subreddit_of,
    thread_number,
)
from slicecore.adapter import LOCAL, Adapter, Checkpoint, Context, Estimate, Output, Task
from slicecore.errors import Missed, SourceError
from slicecore.files import compression_of, path_text, zstd_window
from slicecore.processes import PROCESSES, has_spare_core, pool
from slicecore.records import Gap, Reason, Record
from slicecore.window import Select, Selection

log = logging.getLogger("threadslice")
_ACTIVITY = "activity"
_LONGEST_PAUSE = timedelta(92)  # A small subreddit can be quiet for months.
_LARGE_FILE = 16 << 20
_LARGE_WINDOW = 256 << 20
_SMALL_WINDOW = 64 << 20
_SECONDS_BETWEEN_CHECKPOINTS = 5


class Dumps(Adapter[RedditSettings]):
    def first_tasks(self) -> Iterable[Task]:
        return [Task.of(ReadFiles(), "survey", LOCAL)]

    def run(self, task: Task, ctx: Context) -> Iterator[Output]:
        return RedditDumpReader(self.settings, self.selection, ctx).run()

    def estimate(self, ctx: Context) -> Estimate:
        return RedditDumpReader(self.settings, self.selection, ctx).estimate()


class RedditDumpReader(DumpReader[RedditSettings]):
    """Finds the active threads (if those are selected), then submissions, then comments."""

    def __init__(self, settings: RedditSettings, selection: Selection, ctx: Context) -> None:
        super().__init__(settings, selection, ctx)
        self._join = ThreadJoin(ctx.state, selection)
        self._coverage = {
            kind: Coverage(ctx.state, selection.window, kind, _LONGEST_PAUSE)
            for kind in (SUBMISSIONS, COMMENTS)
        }
        self._counts = DumpCounts(ctx.state)
        self._for_other_processes: list[DumpFile] = []
        self._begun: dict[Path, Future[ReadAhead | None]] = {}

    def run(self) -> Iterator[Output]:
        try:
            yield from super().run()
        finally:
            if self._for_other_processes:
                pool.close()

    def passes(self) -> list[Pass]:
        files, faults = self._probe_files()
        passes = [Pass("survey", partial(self._survey, files, faults))]
        in_order: dict[Path, DumpFile] = {}
        for step in (_ACTIVITY, SUBMISSIONS, COMMENTS):
            for file in filter(partial(self._needs, step), files):
                in_order.setdefault(file.path, file)
                name = f"{step} {path_text(file.path)}"
                passes.append(line_pass(name, dump_of(file.path), partial(self._read, step, file)))
        suited = list(filter(_suits_another_process, in_order.values()))
        self._for_other_processes = suited if len(suited) > 1 and has_spare_core() else []
        return [*passes, Pass("report", self._report)]

    def _probe_files(self) -> tuple[list[DumpFile], list[Gap]]:
        """Return the dumps, and a gap for each file that should be one and is not."""
        files, faults = [], []
        for path in self.settings.paths():
            try:
                if file := probe(path):
                    files.append(file)
            except Missed as missed:
                if path in self.settings.files or looks_like_dump(path):
                    faults.append(missed.gap)
        if not files:
            why = f"{faults[0].url}: {faults[0].detail}" if faults else "They are empty"
            raise SourceError(f"{self._label()}: no Reddit dump found. {why}.")
        return files, faults

    def _needs(self, step: str, file: DumpFile) -> bool:
        """Return whether a step must read a file. Small files are read whatever their name says."""
        window, mode = self.selection.window, self.selection.mode
        if _kind_read_by(step) not in file.kinds or (step == _ACTIVITY and mode == Select.STARTED):
            return False
        if not file.period or file.size <= _LARGE_FILE:
            return True
        end = self.selection.horizon if step == COMMENTS else window.end
        looks_back = {
            _ACTIVITY: False,
            SUBMISSIONS: mode != Select.STARTED,
            COMMENTS: mode == Select.ACTIVE,
        }
        return file.period.start < end and (looks_back[step] or file.period.end > window.start)

    def _survey(self, files: list[DumpFile], faults: list[Gap]) -> list[Gap]:
        for file in files:
            if file.period:
                self._coverage[file.kinds[0]].note_period(path_text(file.path), file.period)
            is_read = any(self._needs(step, file) for step in file.kinds)
            memory = zstd_window(file.path)
            if is_read and file.size > _LARGE_FILE and memory >= _LARGE_WINDOW:
                advice = "%s needs up to %d MiB of memory to unpack. If that is too much: %s"
                log.warning(advice, file.path, memory >> 20, SMALLER_WINDOW)
        return faults

    def _read(self, step: str, file: DumpFile, reader: LineReader) -> Iterator[Output]:
        """Yield a step's outputs for one file. A packed one is tested during its first reading."""
        name = path_text(file.path)
        key, parse = f"corruption:{name}", partial(_parse, file.kinds)
        with TemporaryFile() as spool:
            ahead = ReadAhead(reader, spool)
            if self.state.get(key) is None and compression_of(file.path):
                elsewhere = None if reader.position.offset else self._begin_reading_from(file)
                while elsewhere and not wait([elsewhere], _SECONDS_BETWEEN_CHECKPOINTS).done:
                    yield reader.checkpoint()
                if elsewhere and (whole := elsewhere.result()):
                    ahead = whole.continue_with(reader)
                else:
                    yield from ahead.run(parse, self._prefilter(file))
                self.state.set(key, ahead.corruption)
            if fault := self.state.get(key):
                detail = f"it is corrupt, so none of it was read ({fault}): get the file again"
                yield Gap(Reason.BAD_INPUT, name, detail, retry=False)
                return
            rest = () if ahead.holds_all else reader.batches(parse, self._prefilter(file))
            for batch in chain(ahead.batches(), rest):
                yield from self._handle(step, file, batch)
                yield reader.checkpoint()
        if step == file.kinds[0]:  # Other steps meet the same bad lines again.
            yield from reader.gaps()

    def _begin_reading_from(self, file: DumpFile) -> Future[ReadAhead | None] | None:
        """Have other processes unpack and sift this file and the next ones, if they suit."""
        files = self._for_other_processes
        if file not in files:
            return None
        for each in files[files.index(file) :][: PROCESSES + 1]:
            if each.path not in self._begun:
                arguments = dump_of(each.path), partial(_parse, each.kinds), self._prefilter(each)
                self._begun[each.path] = pool.submit(ReadAhead.of_whole, *arguments)
        return self._begun.pop(file.path)

    def _prefilter(self, file: DumpFile) -> Callable[[list[bytes]], Iterable[bytes]]:
        subreddits = self.settings.subreddits
        return Prefilter(subreddits, file) if subreddits else iter

    def _handle(self, step: str, file: DumpFile, batch: list[Thing]) -> Iterable[Record]:
        handlers = {_ACTIVITY: self._activity, SUBMISSIONS: self._threads, COMMENTS: self._replies}
        kind = _kind_read_by(step)
        things = [thing for thing in batch if kind_of(thing) == kind]
        if not file.period and step != _ACTIVITY:
            self._coverage[kind].note_times(thing["created_utc"] for thing in things)
        return handlers[step](self._of_subreddits(things))

    def _of_subreddits(self, things: list[Thing]) -> list[Thing]:
        """Return the things of the wanted subreddits, and note which of those were seen."""
        wanted = set(self.settings.subreddits)
        if not wanted or not things:
            return things
        kept, seen = [], set(self.state.get("seen", ()))
        for thing in things:
            name = subreddit_of(thing).lower()
            if name in wanted:
                seen.add(name)
                kept.append(thing)
            elif not name and kind_of(thing) == COMMENTS:  # Its thread will decide.
                kept.append(thing)
        self.state.set("seen", sorted(seen))
        return kept

    def _activity(self, comments: list[Thing]) -> Iterable[Record]:
        window = self.selection.window
        self._join.active.add(thread_number(each) for each in comments if created(each) in window)
        return ()

    def _threads(self, submissions: list[Thing]) -> Iterable[Record]:
        numbers = [thread_number(submission) for submission in submissions]
        self._join.known.add(numbers)
        active = self._join.active.among(numbers)
        wanted = [
            submission
            for submission in submissions
            if created(submission) in self.selection.window or thread_number(submission) in active
        ]
        self._join.wanted.add(map(thread_number, wanted))
        self._counts.note_submissions(wanted)
        return records_of(wanted, self.selection)

    def _replies(self, comments: list[Thing]) -> Iterable[Record]:
        replies = [(thread_number(comment), comment["created_utc"]) for comment in comments]
        threads = self._join.wanted_parents(replies)
        wanted = [comment for comment in comments if thread_number(comment) in threads]
        self._counts.note_comments(wanted)
        return records_of(wanted, self.selection)

    def _report(self) -> Iterator[Output]:
        label, horizon = self._label(), self.selection.horizon
        yield from self._coverage[SUBMISSIONS].of_files(f"{label} ({SUBMISSIONS})")
        yield from self._coverage[COMMENTS].of_files(f"{label} ({COMMENTS})", horizon=horizon)
        if end := self._coverage[COMMENTS].end():
            yield from self._counts.check(label, end, horizon)
        yield from self._join.report_orphans(
            self._label(),
            "comments of the window belong to threads that are not in the files read",
            ": add the submissions of earlier months",
        )
        seen = self.state.get("seen", self.settings.subreddits)
        if absent := sorted(set(self.settings.subreddits) - set(seen)):
            yield Checkpoint([])
            raise SourceError(
                f"The files hold nothing of r/{', r/'.join(absent)}. "
                "Check the spelling under subreddits, or take it out."
            )

    def _label(self) -> str:
        first, *others = self.settings.files
        return f"{first} and {len(others)} more" if others else str(first)


def _suits_another_process(file: DumpFile) -> bool:
    """Each process needs a zstd frame's whole window, which in Reddit's own dumps is 2 GiB."""
    is_large_and_packed = file.size > _LARGE_FILE and bool(compression_of(file.path))
    return is_large_and_packed and zstd_window(file.path) <= _SMALL_WINDOW


def _kind_read_by(step: str) -> str:
    return SUBMISSIONS if step == SUBMISSIONS else COMMENTS


def _parse(kinds: list[str], line: bytes) -> Thing:
    thing = checked(json_object(line))
    if kind_of(thing) not in kinds:
        raise ValueError(f"a file of {kinds[0]} holds {kind_of(thing)} too")
    return thing
