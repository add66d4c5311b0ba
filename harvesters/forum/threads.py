"""A thread page as a task: its posts become records, and the next wanted page is queued."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from harvesters.forum import undated
from harvesters.forum.board import Board, unread_parts
from indexwalk.page import Kind, Page, PagePost
from indexwalk.records import has_unsettled_dates, post_records
from indexwalk.walk.paging import ENDLESS
from indexwalk.walk.thread import ThreadWalk
from slicecore.adapter import Output, Task
from slicecore.errors import Missed
from slicecore.records import Forum, Gap, Reason, Thread
from slicecore.urls import with_params

_AFTER_ALL_ELSE = 3
_HAVE_TREES = ("mybb", "vbulletin")
_LINEAR = {"mode": "linear"}
_SHOWS_TREES = "shows threads as trees"


def run(board: Board, task: Task) -> Iterator[Output]:
    try:
        page = _fetch(board, task)
        if page.kind != Kind.THREAD:
            raise Missed(Reason.NOT_UNDERSTOOD, task.args["url"], "a thread was expected")
    except Missed as missed:
        yield missed.gap
        if task.args["page"] > 1:
            walk = _stored_walk(board, task)
            walk.skip(task.args["page"])
            yield from _step(board, task, walk)
        return
    if has_unsettled_dates(page) and not task.key.endswith(":again"):
        # Another page may yet show which of day and month comes first.
        yield Task(f"{task.key}:again", task.host, task.args, phase=_AFTER_ALL_ELSE)
    elif task.args["page"] == 1 and page.id and _is_listed_by_first_post(board, task, page):
        args = {"listed_as": task.args["thread"]} | task.args | {"thread": page.id}
        yield from read(board, replace(task, args=args), page)
    elif task.args["page"] == 1 and page.id and page.id != task.args["thread"]:
        # Merged into another thread, which is fetched once, under its own id.
        merged: dict[str, Any] = task.args | {
            "thread": page.id,
            "url": page.pager.first_url or page.url,
            "replies": None,
        }
        yield board.task(f"thread:{page.id}:1", **merged)
    else:
        yield from read(board, task, page)


def _is_listed_by_first_post(board: Board, task: Task, page: Page) -> bool:
    """Where an SMF board's addresses hold no ids, only a thread's own page tells its id."""
    engine = board.reader.engine
    return page.engine == "smf" and engine is not None and not engine.locate(task.args["url"])


def _fetch(board: Board, task: Task) -> Page:
    if board.state.get(_SHOWS_TREES):
        return board.fetch(with_params(task.args["url"], _LINEAR))
    return linear_view(board, board.fetch(task.args["url"]), task.args["replies"] or 0)


def linear_view(board: Board, page: Page, replies: int) -> Page:
    """A board can show guests one post and a tree of links, unless they ask for pages."""
    is_short = page.pager.last == 1 and 0 < len(page.posts) <= replies
    if is_short and page.engine in _HAVE_TREES and not board.saved:
        with suppress(Missed):
            linear = board.fetch(with_params(page.url, _LINEAR))
            if len(linear.posts) > len(page.posts) or linear.pager.last > 1:
                board.state.set(_SHOWS_TREES, True)
                return linear
    return page


def read(board: Board, task: Task, page: Page) -> Iterator[Output]:
    thread_id, number = task.args["thread"], task.args["page"]
    walk = _stored_walk(board, task) if number > 1 else ThreadWalk()
    yield from unread_parts(page)
    if number > 1 and _is_of_another_thread(page, thread_id):
        walk.skip(number)
        yield Gap(Reason.NOT_UNDERSTOOD, task.args["url"], f"it leads to thread {page.id}")
    elif walk.is_asked_page(number, page):
        placed = walk.observe(number, page, board.selection)
        opening = walk.opening_post(number, page)
        if opening:
            yield from thread_records(board, task, page, opening)
        for position, post in placed:
            yield from post_records(thread_id, post, position, post is opening, page.url)
    elif number <= page.pager.last:
        detail = ENDLESS if walk.runaway.is_endless else f"this is not the thread's page {number}"
        yield Gap(Reason.NOT_UNDERSTOOD, task.args["url"], detail)
    yield from _step(board, task, walk)


def _is_of_another_thread(page: Page, thread_id: str) -> bool:
    """Only numbers tell: an id that is a path can change from page to page."""
    return page.id is not None and page.id != thread_id and (page.id + thread_id).isdecimal()


def _stored_walk(board: Board, task: Task) -> ThreadWalk:
    return board.state.load(f"thread:{task.args['thread']}", ThreadWalk) or ThreadWalk()


def thread_records(
    board: Board, task: Task, page: Page, opening: PagePost
) -> Iterator[Forum | Thread]:
    args, began = task.args, opening.created
    forum_id = page.trail[-1].id if page.trail else args["forum"]
    if page.trail and forum_id != args["forum"]:
        yield Forum(forum_id, page.trail[-1].name, url=page.trail[-1].url)
    if began and began.span and began.at and not args.get("dated"):
        undated.note_start(board, args.get("listed_as", args["thread"]), began.span)
    # A listing may shorten a title, and a thread's page may add to it.
    is_shortened = args["title"].endswith(("...", "…"))
    title = page.title if is_shortened or not args["title"] else args["title"]
    url = args.get("thread_url", args["url"])
    yield Thread(
        args["thread"], began.utc if began else None, title, forum_id, url, meta=args["meta"]
    )


def _step(board: Board, task: Task, walk: ThreadWalk) -> Iterator[Task | Gap]:
    args = {"thread_url": task.args["url"], "round": 0} | task.args
    number = walk.next_page(board.selection)
    is_short = walk.is_whole and args["replies"] is not None and walk.posts <= args["replies"]
    if number and walk.template:
        yield _page_task(board, args, number, walk.template.url(number))
    elif number:
        yield Gap(Reason.NOT_UNDERSTOOD, args["thread_url"], "its further pages cannot be found")
    elif is_short and walk.fell_short:
        # The gap is being retried, and the missing posts may be on any page.
        yield _page_task(board, args | {"round": args["round"] + 1}, 1, args["thread_url"])
    elif is_short and walk.is_wanted(board.selection):
        walk.fell_short = True
        detail = f"the listing promised {args['replies'] + 1} posts, and it has {walk.posts}"
        yield Gap(Reason.FEWER_POSTS, args["thread_url"], detail)
    if walk.seek.last_page > 1 or args["page"] > 1:
        board.state.save(f"thread:{args['thread']}", walk)


def _page_task(board: Board, args: dict[str, Any], number: int, url: str) -> Task:
    key = f"thread:{args['thread']}:{number}:{args['round']}"
    following: dict[str, Any] = args | {"url": url, "page": number}
    return board.task(key, **following)
