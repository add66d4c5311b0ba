"""Harvests a window from a site's data dump, joining its tables on disk.

Rows come in no promised order, so each join is a pass of its own. Wanted posts wait in the
state until the last pass has found their authors' names.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice
from typing import NamedTuple

from harvesters.kit.coverage import Coverage
from harvesters.kit.id_set import IdSet
from harvesters.kit.join import ThreadJoin
from harvesters.kit.lines import LineReader, line_pass
from harvesters.kit.passes import DumpReader, Pass, ReadFiles
from harvesters.stackexchange import dump_rows
from harvesters.stackexchange.dump_files import COMMENTS, POSTS, USERS, by_site, dump_of, tables_in
from harvesters.stackexchange.dump_rows import RowHead, XmlRow
from harvesters.stackexchange.items import Item, RecordBuilder, kind_of, number_of
from harvesters.stackexchange.settings import ALL, StackExchangeSettings
from slicecore.adapter import LOCAL, Adapter, Checkpoint, Context, Estimate, Output, Task
from slicecore.errors import Missed, SourceError
from slicecore.files import is_corruption, path_text
from slicecore.records import Gap, Note, Reason, Record
from slicecore.window import Select, Selection

_POSTS_PER_COMMIT = 1000


class DataDump(Adapter[StackExchangeSettings]):
    def first_tasks(self) -> Iterable[Task]:
        return [Task.of(ReadFiles(), "survey", LOCAL)]

    def run(self, task: Task, ctx: Context) -> Iterator[Output]:
        return SiteDumpReader(self.settings, self.selection, ctx).run()

    def estimate(self, ctx: Context) -> Estimate:
        return SiteDumpReader(self.settings, self.selection, ctx).estimate()


class _TableStep(NamedTuple):
    """A pass over one table. `head_of` returns None for a row that the step ignores."""

    name: str
    table: str
    head_of: Callable[[XmlRow], RowHead | None]
    handle: Callable[[list[RowHead]], Iterable[Record]]
    reports_damage: bool = True


class SiteDumpReader(DumpReader[StackExchangeSettings]):
    def __init__(self, settings: StackExchangeSettings, selection: Selection, ctx: Context) -> None:
        super().__init__(settings, selection, ctx)
        self._start = selection.window.start.timestamp()
        self._end = selection.window.end.timestamp()
        self._join = ThreadJoin(ctx.state, selection)
        self._authors = IdSet(ctx.state, "authors")
        self._coverage = Coverage(ctx.state, selection.window)
        self._builder = RecordBuilder(settings.site, selection)
        self._label = str(settings.files[0])
        self._bad_rows: list[tuple[int, Exception]] = []

    def passes(self) -> list[Pass]:
        self._expect_site()
        tables, faults = [], []
        for path in self.settings.paths():
            try:
                tables += [(table, path, member) for table, member in tables_in(path)]
            except Missed as missed:
                faults.append(missed.gap)
        present = {table for table, _, _ in tables}
        passes = [Pass("survey", partial(self._survey, present, faults))]
        for step in self._steps():
            for table, path, member in tables:
                if table == step.table:
                    name = f"{step.name} {path_text(path)} {member or ''}"
                    read = partial(self._read, step)
                    passes.append(line_pass(name, dump_of(path, member), read, separator=b"<"))
        return [*passes, Pass("store", self._store)]

    def _steps(self) -> list[_TableStep]:
        activity = [
            _TableStep("commented", COMMENTS, dump_rows.comment_head, self._mark_commented, False),
            _TableStep("answered", POSTS, dump_rows.answer_head, self._mark_answered, False),
        ]
        content = [
            _TableStep("questions", POSTS, dump_rows.post_head, self._keep_questions),
            _TableStep("answers", POSTS, dump_rows.answer_head, self._keep_answers),
            _TableStep("comments", COMMENTS, dump_rows.comment_head, self._keep_comments),
            _TableStep("users", USERS, dump_rows.user_head, self._keep_users),
        ]
        return content if self.selection.mode == Select.STARTED else activity + content

    def _expect_site(self) -> None:
        sites = {site for site, _ in by_site(self.settings.paths())}
        are_all_named = bool(sites) and None not in sites
        if are_all_named and self.settings.site not in (None, ALL, *sites):
            raise SourceError(
                f"The files are of {', '.join(sorted(filter(None, sites)))}, not of "
                f"{self.settings.site!r}. Change site, or leave it out."
            )

    def _survey(self, tables: set[str], faults: list[Gap]) -> Iterator[Record]:
        if POSTS not in tables:
            why = f"{self._label}: no Posts.xml"
            if faults:
                why = f"{faults[0].url}: {faults[0].detail}"
            raise SourceError(f"{why}. Name a site's 7z, or the folder of its XML, under files.")
        yield from faults
        if COMMENTS not in tables:
            yield Gap(Reason.NOT_COVERED, self._label, "no comments: add Comments.xml", retry=False)
        if USERS not in tables:
            yield Note("users", "There is no Users.xml, so most authors have an id and no name.")

    def _read(self, step: _TableStep, reader: LineReader) -> Iterator[Output]:
        for batch in dump_rows.rows(reader, step.head_of):
            yield from step.handle(batch)
            for number, fault in self._bad_rows:
                reader.count_bad(f"the row with Id {number}", fault)
            self._bad_rows.clear()
            yield reader.checkpoint()
        if is_corruption(reader.position.damage):  # Its rows may be false, and none is stored yet.
            gap = next(reader.gaps())
            raise SourceError(f"{gap.url} {gap.detail}.")
        if not step.reports_damage:
            return
        for gap in reader.gaps():
            if self.state.get(f"told:{gap.url}") != gap.detail:  # Posts are read twice.
                self.state.set(f"told:{gap.url}", gap.detail)
                yield gap

    def _mark_commented(self, comments: list[RowHead]) -> Iterable[Record]:
        self._join.active.add(comment.parent for comment in comments if self._in_window(comment))
        return ()

    def _mark_answered(self, answers: list[RowHead]) -> Iterable[Record]:
        self._join.active.add(answer.parent for answer in self._new_or_active(answers))
        return ()

    def _keep_questions(self, posts: list[RowHead]) -> Iterable[Record]:
        self._join.known.add(post.id for post in posts)
        self._coverage.note_times(post.created for post in posts)
        questions = self._new_or_active([post for post in posts if post.is_question])
        items = self._parsed(questions, dump_rows.post_item)
        self._keep([item for item in items if self.settings.wants_tags(item["tags"])], number_of)
        return ()

    def _keep_answers(self, answers: list[RowHead]) -> Iterable[Record]:
        items = self._parsed(self._of_wanted_posts(answers), dump_rows.post_item)
        questions = self.state.get_many({f"item:p{item['question_id']}" for item in items})
        for item in items:
            question, _ = questions.get(f"item:p{item['question_id']}", ({}, None))
            item["is_accepted"] = question.get("accepted_answer_id") == item["answer_id"]
        self._keep(items, lambda item: item["question_id"])
        return ()

    def _keep_comments(self, comments: list[RowHead]) -> Iterable[Record]:
        items = self._parsed(self._of_wanted_posts(comments), dump_rows.comment_item)
        posts = self.state.get_many({f"item:p{item['post_id']}" for item in items})
        self._keep(items, lambda item: posts[f"item:p{item['post_id']}"][1])
        return ()

    def _keep_users(self, users: list[RowHead]) -> Iterator[Record]:
        author_ids = self._authors.among(user.id for user in users)
        authors = [user for user in users if user.id in author_ids]
        for item in self._parsed(authors, dump_rows.user_item):
            owner = {key: item[key] for key in ("display_name", "reputation") if key in item}
            self.state.set(f"user:{item['user_id']}", owner)
            yield self._builder.author(item)

    def _in_window(self, head: RowHead) -> bool:
        return self._start <= head.created < self._end

    def _new_or_active(self, posts: list[RowHead]) -> list[RowHead]:
        """Return the posts that were written, or replied to, in the window."""
        active = self._join.active.among(post.id for post in posts)
        return [post for post in posts if post.id in active or self._in_window(post)]

    def _of_wanted_posts(self, replies: list[RowHead]) -> list[RowHead]:
        wanted = self._join.wanted_parents([(reply.parent, reply.created) for reply in replies])
        return [reply for reply in replies if reply.parent in wanted]

    def _parsed(self, heads: list[RowHead], parse: Callable[[XmlRow], Item]) -> list[Item]:
        items = []
        for head in heads:
            try:
                items.append(parse(head.row))
            except (ValueError, KeyError, OverflowError) as fault:
                self._bad_rows.append((head.id, fault))
        return items

    def _keep(self, items: list[Item], question_of: Callable[[Item], int]) -> None:
        """Put items in the state. Answers outside the window too: their comments may be inside."""
        for item in items:
            table = "c" if kind_of(item) == "comment" else "p"
            self.state.set(f"item:{table}{number_of(item)}", [item, question_of(item)])
        self._join.wanted.add(number_of(item) for item in items if kind_of(item) != "comment")
        owners = (item["owner"] for item in items)
        self._authors.add(owner["user_id"] for owner in owners if "user_id" in owner)

    def _store(self) -> Iterator[Output]:
        yield from self._builder.forum()
        waiting = self.state.scan("item:")
        while entries := list(islice(waiting, _POSTS_PER_COMMIT)):
            users = self.state.get_many({_user_key(item) for _, (item, _) in entries})
            for key, (item, question) in entries:
                item["owner"] |= users.get(_user_key(item), {})
                yield from self._builder.records(item, question)
                self.state.set(key, None)
            yield Checkpoint([])
        yield from self._coverage.of_files(f"{self._label} (posts)", whole_history=True)
        yield from self._join.report_orphans(
            self._label, "answers and comments of the window belong to posts not in the dump"
        )


def _user_key(item: Item) -> str:
    return f"user:{item['owner'].get('user_id')}"
