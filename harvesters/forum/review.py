"""Decides, when a visit to a live board has ended, whether to visit again or to report."""

from collections.abc import Iterable, Iterator

from harvesters.forum import listings, signin, survey, undated
from harvesters.forum.board import Board
from harvesters.forum.survey import Baseline, Depth, ForumLog, Survey
from harvesters.forum.tasks import OpenForum, ReadListing, ReadThread, Review, Start
from harvesters.forum.threads import POSTS_CHECK, report_gone
from indexwalk.records import CUT_OFF
from indexwalk.walk.listing import ListingWalk
from slicecore.adapter import Output, Task
from slicecore.errors import Missed
from slicecore.records import Check, Gap, Note, Reason

START_NOT_CHECKED = "start not checked"
_KEPT_CHANGING = "board kept changing"
_NO_LONGER_LISTED = "forum no longer listed"
_FEWER_THREADS = "fewer threads than promised"
_MOST_VISITS = 7
_QUIET_VISITS_TO_SETTLE = 2
_MOST_UNASKED_REQUESTS = 100
_CUT_OFF_TASK = "cut off:"
_LACKED_POSTS = "threads lacked posts"
_ALL_OPENED = "The listings show no start dates, so every thread that could be wanted was opened."


def watch(board: Board, task: Task, outputs: Iterable[Output]) -> Iterator[Output]:
    """Run a task, and note whether it failed."""
    listing: OpenForum | ReadListing | None = None
    if task.kind == OpenForum.kind:
        listing = task.args_as(OpenForum)
    elif task.kind == ReadListing.kind:
        listing = task.args_as(ReadListing)
    gaps = []
    if listing and _is_retry(board, task, listing):
        _visit_again(board, task, listing.forum)
        outputs = ()
    try:
        for output in outputs:
            yield output
            if isinstance(output, Gap):
                gaps.append(output)
    except Missed as missed:
        gaps.append(missed.gap)
        yield missed.gap
    is_cut_off = any(gap.detail == CUT_OFF for gap in gaps)
    if is_cut_off or board.state.get(_CUT_OFF_TASK + task.key):
        board.state.set(_CUT_OFF_TASK + task.key, is_cut_off or None)
    if listing and gaps:
        _record_failure(board, task, listing.forum)
    if task.kind == Start.kind:
        progress = survey.load(board)
        progress.entry_failed = any(gap.detail != signin.ADVICE for gap in gaps)
        survey.save(board, progress)


def following(board: Board, task: Task) -> Iterator[Task]:
    """Queue the review that follows a task, unless that task was the review that reported."""
    progress = survey.load(board)
    has_reported = task.kind == Review.kind and task.args["number"] == progress.reported
    if not has_reported:
        yield Review(progress.reviews).task()


def _is_retry(board: Board, task: Task, args: OpenForum | ReadListing) -> bool:
    if isinstance(args, ReadListing) and not listings.has_walk(board, args.forum):
        return True
    return task.key in survey.log_of(board, args.forum).failed_tasks


def _visit_again(board: Board, task: Task, forum_id: str) -> None:
    """The rows have moved since the page failed, so that page alone would not fill the gap."""
    log = survey.log_of(board, forum_id)
    log.failed_tasks = [key for key in log.failed_tasks if key != task.key]
    log.needs_full = True
    survey.save_log(board, log)


def _record_failure(board: Board, task: Task, forum_id: str) -> None:
    log = survey.log_of(board, forum_id)
    log.failed_tasks.append(task.key)
    survey.save_log(board, log)
    survey.save_baseline(board, forum_id, None)


def run(board: Board, args: Review) -> Iterator[Output]:
    progress = survey.load(board)
    if args.number != progress.reviews:
        # Its gaps are being retried, which the review that follows it does.
        progress.reported = None
        survey.save(board, progress)
        return
    progress.reviews += 1
    logs = survey.logs(board)
    for log in logs:
        yield from _judge(board, progress, log)
    if progress.awaits_retry:
        _prepare_retry(board, progress, logs)
    cost = undated.count_waiting(board) + sum(log.unread_cost for log in logs)
    can_open = cost <= _MOST_UNASKED_REQUESTS or progress.opens_all or board.settings.thorough
    work = []
    if cost and can_open:
        work = _open_candidates(board, progress, logs)
        yield Note("id order", _ALL_OPENED)
    for log in logs:
        log.needs_full |= progress.needs_full
        survey.save_log(board, log)
    progress.needs_full = False
    # A visit that only confirms is left to `--thorough`, since the source ends with a gap anyway.
    progress.defers_confirming = bool(cost) and not can_open
    if not work and (_needs_visit(progress, logs) or _lacks_zone_margin(board, progress)):
        progress.visit += 1
        progress.visits += 1
        work = [board.task(Start(board.settings.url, visit=progress.visit))]
    yield from work or _rechecks(board, progress, logs) or _report(board, progress, logs, cost)
    survey.save(board, progress)


def _judge(board: Board, progress: Survey, log: ForumLog) -> Iterator[Check]:
    """Compare a forum's latest walk with the one before it."""
    walk = listings.take_walk(board, log.forum)
    if walk is None or log.failed_tasks:
        return
    before = survey.baseline_of(board, log.forum)
    if log.depth == Depth.GLANCE and before:
        baseline = _judge_glance(progress, log, before)
    else:
        baseline = _judge_full(board, progress, log, walk, before)
        yield _order_check(log, walk)
    if walk.active:  # One of its tasks was lost to an internal error.
        log.is_settled, log.needs_full = False, True
    survey.save_baseline(board, log.forum, baseline)


def _judge_glance(progress: Survey, log: ForumLog, before: Baseline) -> Baseline:
    """Unless new threads explain the count, threads were deleted, moved, split or merged."""
    expected = None if before.threads is None else before.threads + log.begun
    log.needs_full |= log.threads != expected
    log.is_settled = progress.visit > 0 or not log.changed
    return Baseline(before.digest, log.threads, log.served_at, before.is_cheap)


def _judge_full(
    board: Board, progress: Survey, log: ForumLog, walk: ListingWalk, before: Baseline | None
) -> Baseline:
    is_first = log.full_visit < 0
    if is_first:
        progress.pages += walk.pages_read
    reads_more = log.unread_cost > 0 and survey.opens_all(board)
    is_comparable = before is not None and (board.is_update or not is_first) and not reads_more
    is_same = is_comparable and before is not None and before.digest == walk.digest
    log.quiet = log.quiet + 1 if is_comparable and not log.unknown else 0
    log.full_visit = progress.visit
    log.counted = listings.thread_count(walk)
    log.unread_cost = listings.unread_cost(board, walk)
    is_short = log.counted is not None and log.counted[1] < log.counted[0]
    has_shifted = walk.shifted and not walk.seeks  # In order of start, last posts rise anyway.
    is_quiet = log.quiet >= _QUIET_VISITS_TO_SETTLE and not is_short
    log.is_settled = (is_same and not log.unknown) or is_quiet
    log.needs_full |= not log.is_settled and (is_comparable or is_short or has_shifted)
    is_cheap = survey.is_cheap(walk.pages_read, log.wanted) and not listings.seeks_by_id(walk)
    return Baseline(walk.digest, log.threads, log.served_at, is_cheap)


def _order_check(log: ForumLog, walk: ListingWalk) -> Check:
    """A walk that finds the order broken stops relying on it, so a finished one has passed."""
    if log.unread_cost:
        detail = "the listing shows no start dates"
        return Check("order of listing", None, detail=detail, subject=log.forum)
    rows = walk.evidence.rows
    return Check("order of listing", True, rows, rows, subject=log.forum)


def _prepare_retry(board: Board, progress: Survey, logs: list[ForumLog]) -> None:
    """Read again whatever the last report left as a gap."""
    progress.awaits_retry = False
    to_visit = {log.forum for log in logs if log.counted and log.counted[1] < log.counted[0]}
    for thread_id, problem in list(survey.problems(board)):
        problem.tries = 0
        survey.save_problem(board, thread_id, problem)
        to_visit.add(problem.forum)
    for log in logs:
        log.needs_full |= log.forum in to_visit


def _open_candidates(board: Board, progress: Survey, logs: list[ForumLog]) -> list[Task]:
    """Open the threads that only their ids ruled out. A visit finds those on unread pages."""
    for log in logs:
        log.needs_full |= log.unread_cost > 0
    progress.opens_all = True
    return list(undated.open_waiting(board))


def _rechecks(board: Board, progress: Survey, logs: list[ForumLog]) -> list[Task]:
    """Open the stored threads that a refresh has not met, to learn whether they are gone."""
    if board.is_update or progress.has_rechecked or progress.entry_failed:
        return []
    progress.has_rechecked = True
    shown = {log.forum for log in logs if log.full_visit >= 0 and not log.failed_tasks}
    troubled = {thread_id for thread_id, _ in survey.problems(board)}
    return [
        board.task(ReadThread(reading.url, thread_id, forum=reading.forum, is_recheck=True))
        for thread_id, reading in survey.not_read_again(board)
        if reading.url and reading.forum in shown and thread_id not in troubled
    ]


def _is_unsettled(progress: Survey, log: ForumLog) -> bool:
    if log.failed_tasks:
        return False
    return log.needs_full or not (log.is_settled or progress.defers_confirming)


def _needs_visit(progress: Survey, logs: list[ForumLog]) -> bool:
    if progress.entry_failed or progress.visits >= _MOST_VISITS:
        return False
    has_visited = progress.visits > 0
    reachable = [log for log in logs if log.visit == progress.visit or not has_visited]
    return any(_is_unsettled(progress, log) for log in reachable)


def _lacks_zone_margin(board: Board, progress: Survey) -> bool:
    """A walk begun in format 0005 passed over threads that a zone error could put in the window."""
    was_begun_then = not (progress.has_entry or progress.entry_failed or progress.visit)
    return was_begun_then and board.reader.dates.margin_hours > 0


def _report(board: Board, progress: Survey, logs: list[ForumLog], cost: int) -> Iterator[Output]:
    """Yield the checks, and a gap for everything that reading again did not repair."""
    outputs = [
        *_forum_results(board, progress, logs),
        *_thread_results(board, logs),
        *_start_results(board, cost),
        _whole_pages_check(board),
    ]
    progress.awaits_retry = any(isinstance(output, Gap) for output in outputs)
    progress.visits, progress.reported = 0, progress.reviews - 1
    yield from outputs


def _forum_results(board: Board, progress: Survey, logs: list[ForumLog]) -> Iterator[Check | Gap]:
    if progress.entry_failed:
        return
    troubled = {problem.forum for _, problem in survey.problems(board)}
    for log in logs:
        if log.failed_tasks:
            continue
        gap = _forum_gap(progress, log)
        if gap:
            yield gap
        if log.full_visit >= 0:
            yield _count_check(log)
        baseline = survey.baseline_of(board, log.forum)
        is_sound = log.is_settled and not gap and log.forum not in troubled
        if baseline and is_sound:
            baseline.is_settled = True
            survey.save_baseline(board, log.forum, baseline)
    yield from _forums_out_of_sight(board, logs)


def _forum_gap(progress: Survey, log: ForumLog) -> Gap | None:
    if log.visit != progress.visit:
        log.counted = None
        if not log.url or not _is_unsettled(progress, log):
            return None
        detail = (
            "the board stopped showing this forum before its listing was checked: "
            "if a login has ended, renew the cookies"
        )
        return Gap(_NO_LONGER_LISTED, log.url, detail)
    if log.counted and log.counted[1] < log.counted[0]:
        promised, found = log.counted
        detail = (
            f"the forum counts {promised} threads, and its listing shows {found}: the others may "
            "be for members, who can set cookies, or the count may be stale"
        )
        return Gap(_FEWER_THREADS, log.url, detail)
    if _is_unsettled(progress, log):
        detail = "its listing changed on every visit, so a thread may be missing: run again"
        return Gap(_KEPT_CHANGING, log.url, detail)
    return None


def _count_check(log: ForumLog) -> Check:
    name = "threads in forum"
    if log.counted:
        promised, found = log.counted
        return Check(name, found >= promised, promised, found, subject=log.forum)
    detail = "no exact count is shown" if log.threads is None else "only part of it was needed"
    return Check(name, None, detail=detail, subject=log.forum)


def _forums_out_of_sight(board: Board, logs: list[ForumLog]) -> Iterator[Gap]:
    """For a member, forums that an earlier run saw and this one did not mean a lost login."""
    unseen = survey.known_forums(board) - {log.forum for log in logs}
    if unseen and board.settings.cookies:
        detail = f"an earlier run saw {len(unseen)} more forums: renew the cookies"
        yield Gap(_NO_LONGER_LISTED, board.settings.url, detail)


def _thread_results(board: Board, logs: list[ForumLog]) -> Iterator[Output]:
    """Report the threads that are still listed and still lack posts. The others have gone."""
    full_visits = {log.forum: log.full_visit for log in logs if not log.failed_tasks}
    promised = found = 0
    has_passed = True
    for thread_id, problem in list(survey.problems(board)):
        if problem.listed_in < full_visits.get(problem.forum, -1):
            survey.drop_problem(board, thread_id)
            if survey.was_wanted(board, thread_id):
                yield from report_gone(board, thread_id, problem.gap)
            continue
        yield problem.gap
        if problem.gap.reason == Reason.FEWER_POSTS:
            has_passed = False
            promised += (problem.reading.replies or 0) + 1
            found += problem.found
    if not has_passed or board.state.get(_LACKED_POSTS):
        board.state.set(_LACKED_POSTS, not has_passed or None)
        yield Check(POSTS_CHECK, has_passed, promised, found)


def _start_results(board: Board, cost: int) -> Iterator[Gap]:
    if cost:
        detail = (
            "the listings show no start dates, so only their ids ruled some threads out: the same "
            f"command with --thorough opens them, in about {cost:,} more requests"
        )
        yield Gap(START_NOT_CHECKED, board.settings.url, detail)


def _whole_pages_check(board: Board) -> Check:
    cut_off = sum(1 for _ in board.state.scan(_CUT_OFF_TASK))
    if cut_off:
        return Check("whole pages", False, detail=f"{cut_off} came cut off or unreadable, twice")
    if not board.reader.pages_are_closed:
        return Check("whole pages", None, detail="no page of this board has a closing tag")
    return Check("whole pages", True)
