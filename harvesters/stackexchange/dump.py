"""Cuts a slice from a site's data dump, joining its tables on disk.

Rows come in no promised order, so each join is a pass of its own. Wanted posts wait in the
state until the last pass has found their authors' names.
"""

from collections.abc import Iterable, Iterator
from itertools import islice

from harvesters.kit.coverage import Coverage
from harvesters.kit.estimates import estimate_of_files
from harvesters.kit.lines import LineReader
from harvesters.stackexchange import dump_rows
from harvesters.stackexchange.dump_files import COMMENTS, POSTS, USERS, by_site, dump_of, tables_in
from harvesters.stackexchange.dump_passes import PASSES, Join
from harvesters.stackexchange.items import Item, Recorder
from harvesters.stackexchange.settings import ALL, StackExchangeSettings
from slicecore.adapter import LOCAL, Adapter, Checkpoint, Context, Estimate, Output, Task
from slicecore.errors import Missed, SourceError
from slicecore.files import path_from, path_text
from slicecore.records import Gap, Note, Reason, Record
from slicecore.state import State
from slicecore.window import Select

_SURVEY = Task("survey", LOCAL, {"pass": "survey"})
_POSTS_PER_COMMIT = 1000


class DataDump(Adapter[StackExchangeSettings]):
    def first_tasks(self) -> Iterable[Task]:
        return [_SURVEY]

    def run(self, task: Task, ctx: Context) -> Iterator[Output]:
        if task.args["pass"] == "survey":
            return self._survey()
        return self._store(ctx.state) if task.args["pass"] == "store" else self._read(task, ctx)

    def estimate(self, ctx: Context) -> Estimate:
        return estimate_of_files(self.settings.paths(), self.selection, _SURVEY, self.run, ctx)

    def _survey(self) -> Iterator[Output]:
        self._expect_site()
        tables, faults = [], []
        for path in self.settings.paths():
            try:
                tables += [(table, path_text(path), member) for table, member in tables_in(path)]
            except Missed as missed:
                faults.append(missed.gap)
        present, first = {table for table, _, _ in tables}, str(self.settings.files[0])
        if POSTS not in present:
            why = f"{faults[0].url}: {faults[0].detail}" if faults else f"{first}: no Posts.xml"
            raise SourceError(f"{why}. Name a site's 7z, or the folder of its XML, under files.")
        yield from faults
        if COMMENTS not in present:
            yield Gap(Reason.NOT_COVERED, first, "no comments: add Comments.xml", retry=False)
        if USERS not in present:
            yield Note("users", "There is no Users.xml, so most authors have an id and no name.")
        yield from self._passes(tables)

    def _expect_site(self) -> None:
        sites = {site for site, _ in by_site(self.settings.paths())}
        if self.settings.site not in (None, ALL, *sites) and sites and None not in sites:
            raise SourceError(
                f"The files are of {', '.join(sorted(filter(None, sites)))}, not of "
                f"{self.settings.site!r}. Change site, or leave it out."
            )

    def _passes(self, tables: list[tuple[str, str, str | None]]) -> Iterator[Task]:
        for phase, (name, step) in enumerate(PASSES.items(), 1):
            if step.finds_activity and self.selection.mode == Select.STARTED:
                continue
            for table, path, member in tables:
                if table == step.table:
                    args = {"pass": name, "path": path, "member": member}
                    yield Task(f"{name} {path} {member or ''}", LOCAL, args, phase=phase)
        yield Task("store", LOCAL, {"pass": "store"}, phase=len(PASSES) + 1)

    def _read(self, task: Task, ctx: Context) -> Iterator[Output]:
        step = PASSES[task.args["pass"]]
        dump = dump_of(path_from(task.args["path"]), task.args["member"])
        reader = LineReader(dump, ctx.checkpoint, separator=b"<")
        join = Join(self.settings, self.selection, ctx.state)
        for batch in dump_rows.rows(reader, step.pick):
            yield from step.handle(join, batch)
            while join.bad_rows:
                number, fault = join.bad_rows.pop(0)
                reader.count_bad(f"the row with Id {number}", fault)
            yield reader.checkpoint()
        for gap in () if step.finds_activity else reader.gaps():
            if ctx.state.get(f"told:{dump.name}") != gap.detail:  # Posts are read twice.
                ctx.state.set(f"told:{dump.name}", gap.detail)
                yield gap

    def _store(self, state: State) -> Iterator[Output]:
        recorder = Recorder(self.settings.site, self.selection)
        yield from recorder.forum()
        waiting = state.scan("item:")
        while entries := list(islice(waiting, _POSTS_PER_COMMIT)):
            users = state.get_many({_user_key(item) for _, (item, _) in entries})
            for key, (item, question) in entries:
                item["owner"] |= users.get(_user_key(item), {})
                yield from recorder.records(item, question)
                state.set(key, None)
            yield Checkpoint(True)
        coverage = Coverage(state, self.selection.window)
        yield from coverage.of_files(f"{self.settings.files[0]} (posts)", whole_history=True)
        yield from self._orphans(state)

    def _orphans(self, state: State) -> Iterator[Record]:
        if count := state.get("orphans"):
            text = f"{count:,} answers and comments of the window belong to posts not in the dump"
            if self.selection.mode == Select.STARTED:
                yield Note("orphans", f"{text}, and are left out.")
            else:
                yield Gap("thread missing", str(self.settings.files[0]), text, retry=False)


def _user_key(item: Item) -> str:
    return f"user:{item['owner'].get('user_id')}"
