"""Cuts a slice from Reddit's dump files, joining comments to submissions on disk."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import astuple
from pathlib import Path

from harvesters.kit.estimates import estimate_of_files
from harvesters.kit.id_set import IdSet
from harvesters.kit.lines import SMALLER_WINDOW, Dump, LineReader, json_object
from harvesters.reddit import dump_files
from harvesters.reddit.dump_files import COMMENTS, SUBMISSIONS, Sieve, kind_of
from harvesters.reddit.dump_reach import Reach, Span, uncovered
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
from slicecore.files import path_from, path_text, zstd_window
from slicecore.records import Gap, Note, Reason, Record
from slicecore.state import State
from slicecore.window import Select, Window, from_epoch, iso

log = logging.getLogger("threadslice")
_SURVEY = Task("survey", LOCAL, {"pass": "survey"})
_PHASES = {"activity": 1, SUBMISSIONS: 2, COMMENTS: 3, "report": 4}
_LARGE_FILE = 16 << 20
_LARGE_WINDOW = 256 << 20


class Dumps(Adapter[RedditSettings]):
    """Its passes find the active threads (if those are selected), submissions and comments."""

    def first_tasks(self) -> Iterable[Task]:
        return [_SURVEY]

    def run(self, task: Task, ctx: Context) -> Iterator[Output]:
        if task.args["pass"] == "survey":
            return self._survey(ctx.state)
        return self._report(ctx.state) if task.args["pass"] == "report" else self._read(task, ctx)

    def estimate(self, ctx: Context) -> Estimate:
        return estimate_of_files(self.settings.paths(), self.selection, _SURVEY, self.run, ctx)

    def _survey(self, state: State) -> Iterator[Output]:
        faults, has_dump = [], False
        for path in self.settings.paths():
            if path not in self.settings.files and not dump_files.looks_like_dump(path):
                continue
            try:
                if first := dump_files.first_thing(path):
                    has_dump = True
                    yield from self._passes_over(path, first, state)
            except Missed as missed:
                faults.append(missed.gap)
        if not has_dump:
            why = f"{faults[0].url}: {faults[0].detail}" if faults else "They are empty"
            raise SourceError(f"{self._files()}: no Reddit dump found. {why}.")
        yield from faults
        yield Task("report", LOCAL, {"pass": "report"}, phase=_PHASES["report"])

    def _passes_over(self, path: Path, first: Thing, state: State) -> Iterator[Task]:
        kinds, span = dump_files.kinds_in(path, first), dump_files.named_span(path, first)
        is_large = path.stat().st_size > _LARGE_FILE
        passes = kinds.copy()
        if COMMENTS in kinds and self.selection.mode != Select.STARTED:
            passes.append("activity")
        if span:
            state.set(f"span:{kinds[0]}:{path_text(path)}", [*span, span[1] - 1])
        if span and is_large:
            passes = [name for name in passes if self._needs(name, span)]
        if passes and is_large and (window := zstd_window(path)) >= _LARGE_WINDOW:
            advice = "%s needs up to %d MiB of memory to unpack. If that is too much: %s"
            log.warning(advice, path, window >> 20, SMALLER_WINDOW)
        for name in passes:
            args = {"pass": name, "path": path_text(path), "kinds": kinds, "is_dated": bool(span)}
            yield Task(f"{name} {path_text(path)}", LOCAL, args, phase=_PHASES[name])

    def _needs(self, name: str, span: Span) -> bool:
        window, mode = self.selection.window, self.selection.mode
        end = self.selection.horizon if name == COMMENTS else window.end
        looks_back = {SUBMISSIONS: mode != Select.STARTED, COMMENTS: mode == Select.ACTIVE}
        is_early = span[1] <= window.start.timestamp() and not looks_back.get(name)
        return not is_early and span[0] < end.timestamp()

    def _read(self, task: Task, ctx: Context) -> Iterator[Output]:
        name, kinds = task.args["pass"], task.args["kinds"]
        kind = SUBMISSIONS if name == SUBMISSIONS else COMMENTS
        handle = {"activity": self._activity, SUBMISSIONS: self._threads, COMMENTS: self._replies}
        reader = LineReader(Dump.of(path_from(task.args["path"])), ctx.checkpoint)
        reach = Reach(*ctx.state.get(f"reach:{task.key}", ()))
        for batch in self._batches(reader, kinds):
            things = [thing for thing in batch if kind_of(thing) == kind]
            reach.add([thing["created_utc"] for thing in things])
            ctx.state.set(f"reach:{task.key}", astuple(reach))
            yield from handle[name](self._of_subreddits(things, ctx.state), ctx.state)
            yield reader.checkpoint()
        if reach and not task.args["is_dated"]:
            span = reach.span(reader.place.lines)
            ctx.state.set(f"span:{kind}:{task.args['path']}", [*span, reach.last])
        if name == kinds[0]:
            yield from reader.gaps()

    def _batches(self, reader: LineReader, kinds: list[str]) -> Iterator[list[Thing]]:
        def parse(line: bytes) -> Thing:
            thing = checked(json_object(line))
            if kind_of(thing) not in kinds:
                raise ValueError(f"a file of {kinds[0]} holds {kind_of(thing)} too")
            return thing

        if not self.settings.subreddits:
            return reader.batches(parse)
        return reader.batches(parse, Sieve(self.settings.subreddits, SUBMISSIONS in kinds))

    def _of_subreddits(self, things: list[Thing], state: State) -> list[Thing]:
        if not (wanted := set(self.settings.subreddits)):
            return things
        named = [(subreddit_of(thing).lower(), thing) for thing in things]
        if things:
            seen = wanted.intersection(name for name, _ in named).union(state.get("seen", ()))
            state.set("seen", sorted(seen))
        # A comment that names no subreddit is judged by its thread.
        return [t for name, t in named if name in wanted or (not name and kind_of(t) == COMMENTS)]

    def _activity(self, comments: list[Thing], state: State) -> Iterable[Record]:
        window = self.selection.window
        IdSet(state, "active").add(thread_number(c) for c in comments if created(c) in window)
        return ()

    def _threads(self, submissions: list[Thing], state: State) -> Iterable[Record]:
        numbers = [thread_number(submission) for submission in submissions]
        IdSet(state, "known").add(numbers)
        active = IdSet(state, "active").among(numbers)
        window = self.selection.window
        wanted = [s for s in submissions if created(s) in window or thread_number(s) in active]
        IdSet(state, "wanted").add(map(thread_number, wanted))
        return records_of(wanted, self.selection)

    def _replies(self, comments: list[Thing], state: State) -> Iterable[Record]:
        numbers = [thread_number(comment) for comment in comments]
        wanted = IdSet(state, "wanted").among(numbers)
        known = wanted | IdSet(state, "known").among(set(numbers) - wanted)
        paired = list(zip(numbers, comments, strict=True))
        orphans = sum(n not in known and created(c) in self.selection.window for n, c in paired)
        state.set("orphans", state.get("orphans", 0) + orphans)
        return records_of((c for number, c in paired if number in wanted), self.selection)

    def _report(self, state: State) -> Iterator[Output]:
        for kind in (SUBMISSIONS, COMMENTS):
            yield from self._coverage(kind, [span for _, span in state.scan(f"span:{kind}:")])
        if orphans := state.get("orphans"):
            yield self._orphans(orphans)
        seen = state.get("seen")
        if seen is not None and (absent := sorted(set(self.settings.subreddits) - set(seen))):
            yield Checkpoint(True)
            raise SourceError(
                f"The files hold nothing of r/{', r/'.join(absent)}. "
                "Check the spelling under subreddits, or take it out."
            )

    def _coverage(self, kind: str, spans: list[list[float]]) -> Iterator[Record]:
        window, covered = self.selection.window, [(first, end) for first, end, _ in spans]
        if holes := list(uncovered(window, covered)):
            detail = f"no {kind} for {', '.join(holes) if spans else window}: add those files"
            yield Gap(Reason.NOT_COVERED, f"{self._files()} ({kind})", detail, retry=False)
        if kind == COMMENTS and spans:
            end = from_epoch(max(last for *_, last in spans))
            text = f"The comment files end at {iso(end)}: later replies are not in the snapshot."
            after = Window(window.end, min(end, self.selection.horizon))
            if later_holes := list(uncovered(after, covered)):
                text += f" Nor are those of {', '.join(later_holes)}."
            yield Note("files end", text)

    def _orphans(self, count: int) -> Record:
        text = f"{count:,} comments of the window belong to threads that are not in the files read"
        if self.selection.mode == Select.STARTED:  # Those threads began earlier, as a rule.
            return Note("orphans", f"{text}, and are left out.")
        detail = f"{text}: add the submissions of earlier months"
        return Gap("thread missing", self._files(), detail, retry=False)

    def _files(self) -> str:
        first, *others = self.settings.files
        return f"{first} and {len(others)} more" if others else str(first)
