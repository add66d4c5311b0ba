"""The passes over a dump's tables, and what each adds to the join."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from harvesters.kit.coverage import Coverage
from harvesters.kit.id_set import IdSet
from harvesters.stackexchange import dump_rows
from harvesters.stackexchange.dump_files import COMMENTS, POSTS, USERS
from harvesters.stackexchange.dump_rows import ANSWER, QUESTION, Row
from harvesters.stackexchange.items import Item, Recorder, kind_of, number_of
from harvesters.stackexchange.settings import StackExchangeSettings
from slicecore.records import Record
from slicecore.state import State
from slicecore.window import Selection


class Head(NamedTuple):
    """What decides whether a row is wanted. `parent` is set for answers and comments."""

    row: Row
    id: int
    created: int = 0
    parent: int = 0
    is_question: bool = False


class Join:
    def __init__(self, settings: StackExchangeSettings, selection: Selection, state: State) -> None:
        self._settings = settings
        self._selection = selection
        self._state = state
        self._start = selection.window.start.timestamp()
        self._end = selection.window.end.timestamp()
        self._known, self._wanted = IdSet(state, "known"), IdSet(state, "wanted")
        self._active, self._authors = IdSet(state, "active"), IdSet(state, "authors")
        self._coverage = Coverage(state, selection.window)
        self.bad_rows: list[tuple[int, Exception]] = []

    def mark_commented(self, comments: list[Head]) -> Iterable[Record]:
        self._active.add(comment.parent for comment in comments if self._in_window(comment))
        return ()

    def mark_answered(self, answers: list[Head]) -> Iterable[Record]:
        commented = self._active.among(answer.id for answer in answers)
        self._active.add(a.parent for a in answers if a.id in commented or self._in_window(a))
        return ()

    def keep_questions(self, posts: list[Head]) -> Iterable[Record]:
        self._known.add(post.id for post in posts)
        self._coverage.note_times(post.created for post in posts)
        questions = [post for post in posts if post.is_question]
        active = self._active.among(question.id for question in questions)
        wanted = [q for q in questions if q.id in active or self._in_window(q)]
        items = self._parsed(wanted, dump_rows.post_item)
        self._keep([(i, number_of(i)) for i in items if self._settings.wants_tags(i["tags"])])
        return ()

    def keep_answers(self, answers: list[Head]) -> Iterable[Record]:
        items = list(self._parsed(self._of_wanted_posts(answers), dump_rows.post_item))
        questions = self._state.get_many({f"item:p{item['question_id']}" for item in items})
        for item in items:
            question, _ = questions.get(f"item:p{item['question_id']}", ({}, None))
            item["is_accepted"] = question.get("accepted_answer_id") == item["answer_id"]
        self._keep([(item, item["question_id"]) for item in items])
        return ()

    def keep_comments(self, comments: list[Head]) -> Iterable[Record]:
        items = list(self._parsed(self._of_wanted_posts(comments), dump_rows.comment_item))
        posts = self._state.get_many({f"item:p{item['post_id']}" for item in items})
        self._keep([(item, posts[f"item:p{item['post_id']}"][1]) for item in items])
        return ()

    def keep_users(self, users: list[Head]) -> Iterator[Record]:
        recorder = Recorder(self._settings.site, self._selection)
        authors = self._authors.among(user.id for user in users)
        for item in self._parsed([u for u in users if u.id in authors], dump_rows.user_item):
            owner = {key: item[key] for key in ("display_name", "reputation") if key in item}
            self._state.set(f"user:{item['user_id']}", owner)
            yield recorder.author(item)

    def _in_window(self, head: Head) -> bool:
        return self._start <= head.created < self._end

    def _of_wanted_posts(self, replies: list[Head]) -> list[Head]:
        wanted = self._wanted.among(reply.parent for reply in replies)
        dated = [reply for reply in replies if self._in_window(reply)]
        known = self._known.among(reply.parent for reply in dated)
        orphans = sum(reply.parent not in known for reply in dated)
        self._state.set("orphans", self._state.get("orphans", 0) + orphans)
        return [reply for reply in replies if reply.parent in wanted]

    def _parsed(self, heads: list[Head], parse: Callable[[Row], Item]) -> Iterator[Item]:
        for head in heads:
            try:
                yield parse(head.row)
            except (ValueError, KeyError, OverflowError) as fault:
                self.bad_rows.append((head.id, fault))

    def _keep(self, items: list[tuple[Item, int]]) -> None:
        """An answer outside the window is kept for now, since its comments may be inside."""
        for item, question in items:
            table = "c" if kind_of(item) == "comment" else "p"
            self._state.set(f"item:{table}{number_of(item)}", [item, question])
        self._wanted.add(number_of(item) for item, _ in items if kind_of(item) != "comment")
        self._authors.add(i["owner"]["user_id"] for i, _ in items if "user_id" in i["owner"])


def _post(row: Row) -> Head | None:
    number = row.number("Id")
    if dump_rows.is_watermark(number):
        return None
    return Head(row, number, row.created(), is_question=row.number("PostTypeId") == QUESTION)


def _answer(row: Row) -> Head | None:
    if row.number("PostTypeId") != ANSWER or dump_rows.is_watermark(number := row.number("Id")):
        return None
    return Head(row, number, row.created(), row.number("ParentId"))


def _comment(row: Row) -> Head:
    return Head(row, row.number("Id"), row.created(), row.number("PostId"))


def _user(row: Row) -> Head:
    return Head(row, row.number("Id"))


@dataclass(frozen=True)
class Pass:
    table: str
    pick: Callable[[Row], Head | None]
    handle: Callable[[Join, list[Head]], Iterable[Record]]
    finds_activity: bool = False


PASSES = {
    "commented": Pass(COMMENTS, _comment, Join.mark_commented, finds_activity=True),
    "answered": Pass(POSTS, _answer, Join.mark_answered, finds_activity=True),
    "questions": Pass(POSTS, _post, Join.keep_questions),
    "answers": Pass(POSTS, _answer, Join.keep_answers),
    "comments": Pass(COMMENTS, _comment, Join.keep_comments),
    "users": Pass(USERS, _user, Join.keep_users),
}
