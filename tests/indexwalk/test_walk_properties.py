"""The walk, on generated listings, with no database, socket or HTML in the way."""

import random
from collections import Counter
from dataclasses import replace
from datetime import timedelta
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harvesters.forum import ForumAdapter
from harvesters.forum.knowledge import Promise
from harvesters.forum.review import START_NOT_CHECKED
from indexwalk.dates.stamp import Span, Stamp
from indexwalk.page import Row
from slicecore.adapter import Context, Task
from slicecore.http.client import Client
from slicecore.records import Gap, Post
from slicecore.state import State
from slicecore.window import Select, Selection, Window
from tests.support.board import END, START, SimBoard, SimThread, generate
from tests.support.board_pages import ORIGIN, ReadyBoard

pytestmark = pytest.mark.slow


def walk(board, select="started", before_request=lambda: None, start=START, end=END):
    """The ids of the posts read, and the paths asked for."""
    source = ForumAdapter.Settings(name="b", type="forum", url=ORIGIN, delay=0)
    adapter = ForumAdapter(source, Selection(Window(start, end), Select(select)))
    context = Context(Client(source), State())
    ready_board = ReadyBoard(board, before_request, source, adapter.selection, context)
    adapter._live_board = lambda context: ready_board
    queue, keys, posts, ready = list(adapter.first_tasks()), set(), set(), []
    while queue or ready:
        if not ready:
            phase = min(task.phase for task in queue)
            ready, queue = (
                [t for t in queue if t.phase == phase],
                [t for t in queue if t.phase != phase],
            )
        for output in adapter.run(ready.pop(0), context):
            assert not isinstance(output, Gap) or output.reason == START_NOT_CHECKED
            if isinstance(output, Post):
                posts.add(output.id)
            elif isinstance(output, Task) and output.key not in keys:
                keys.add(output.key)
                (queue if output.phase else ready).append(output)
        assert len(keys) < 20_000, "the walk does not end"
    return posts, ready_board.paths


boards = st.builds(
    SimBoard,
    threads=st.builds(
        generate,
        st.integers(0, 150),
        st.integers(0, 10**6),
        forums=st.sampled_from([(2,), (2, 2, 3, 4)]),
        replies=st.sampled_from([(0, 0, 1, 2, 3, 5, 12), (1, 2, 4), (0,)]),
    ),
    version=st.sampled_from([3, 4]),
    rows_per_page=st.integers(1, 30),
    posts_per_page=st.integers(2, 12),
    sorting=st.sampled_from(["yes", "yes", "no", "id", "direction"]),
    past_the_end=st.sampled_from(["last", "first"]),
)
modes = st.sampled_from(["started", "started", "active", "posts"])


@settings(max_examples=120)
@given(boards, modes)
def test_no_wanted_post_is_lost_and_no_thread_is_fetched_twice(board, select):
    posts, paths = walk(board, select)
    assert board.wanted(select) <= posts
    assert all(count == 1 for path, count in Counter(paths).items() if "showthread" in path)


units = st.sampled_from([60, *(days * 86400 for days in (1, 7, 30, 365))])


@settings(max_examples=80)
@given(boards, modes, st.tuples(units, units))
def test_rows_that_show_rough_dates_hide_nothing(board, select, row_seconds):
    with patch.object(ReadyBoard, "row_seconds", row_seconds):
        assert board.wanted(select) <= walk(board, select)[0]


@pytest.mark.parametrize(
    ("sorting", "days"), [("no", (365, 1)), ("direction", (365, 7)), ("yes", (1, 30))]
)
def test_rough_dates_do_not_pass_for_an_order(sorting, days):
    with patch.object(ReadyBoard, "row_seconds", [86400 * each for each in days]):
        for seed in range(6):
            threads = generate(300, seed, forums=(2,), replies=(1, 2, 4))
            threads[0].times.append(threads[0].times[-1] + timedelta(days=100))
            board = SimBoard(threads[:12] + threads[100:], rows_per_page=3, sorting=sorting)
            assert board.wanted() <= walk(board)[0]


@settings(max_examples=80)
@given(boards, modes, st.integers(0, 10**6))
def test_threads_that_arrive_or_are_bumped_mid_walk_hide_nothing(board, select, seed):
    rng, wanted = random.Random(seed), board.wanted(select)
    events = iter(range(1, 25))

    def stir():
        if board.threads and rng.random() < 0.3 and (count := next(events, None)):
            now = board.now - timedelta(days=3) + timedelta(hours=2 * count)
            if rng.random() < 0.6:
                rng.choice(board.threads).times.append(now)
            else:
                board.threads.append(SimThread(board.threads[-1].id + 1, 2, [now]))
            board.changed()

    assert wanted <= walk(board, select, stir)[0]


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.sampled_from(["yes", "no", "id"]), st.integers(-500, 540))
def test_ids_that_do_not_rise_with_time_lose_nothing(seed, sorting, days):
    threads = generate(150, seed, replies=[(0, 1, 2, 5), (1, 2)][seed % 2])
    ids = [thread.id for thread in threads]
    for thread, other in zip(threads, ids[70:] + ids[:70], strict=True):  # As after an import.
        thread.id = other
    board = SimBoard(threads, version=3, rows_per_page=10, sorting=sorting)
    window = {"start": START + timedelta(days=days), "end": END + timedelta(days=days)}
    assert board.wanted(**window) <= walk(board, **window)[0]


@settings(max_examples=8)
@given(st.integers(0, 10**6), st.integers(200, 400))
def test_a_board_merged_into_one_that_sorts_by_id_is_noticed(seed, imported):
    own, other = (generate(n, seed + n, forums=(2,), replies=(0, 1)) for n in (500, imported))
    for thread in other:
        thread.id, thread.sticky = thread.id + own[-1].id, False
    for thread in own:
        thread.sticky = False
    board = SimBoard(own + other, version=3, rows_per_page=10, sorting="id")
    assert board.wanted() <= walk(board)[0]


@settings(max_examples=40)
@given(st.integers(0, 10**6), st.sampled_from([3, 4]), modes)
def test_unmarked_stickies_that_fill_the_first_page_hide_nothing(seed, version, select):
    threads = generate(200, seed, forums=(2,))
    ordinary = [thread.id for thread in threads if not thread.sticky]
    on_top = tuple(random.Random(seed).sample(ordinary, 20))
    board = SimBoard(threads, version, on_top=on_top)
    assert board.wanted(select) <= walk(board, select)[0]


def test_a_split_thread_is_taken_from_its_place_in_order_of_start():
    threads = generate(300, forums=(2,))
    split = SimThread(threads[-60].id, 2, [START + timedelta(days=50), threads[-1].times[0]])
    threads[-60] = split
    board = SimBoard(threads, version=3)
    assert board.wanted() <= walk(board)[0]


@pytest.mark.parametrize("opening_stays_on_top", [False, True])
@pytest.mark.parametrize("minutes_apart", [0, 2])
@pytest.mark.parametrize("select", ["started", "active", "posts"])
def test_a_quick_thread_with_its_newest_post_first(select, minutes_apart, opening_stays_on_top):
    late = [END + timedelta(days=2, minutes=minutes_apart * n) for n in range(15)]
    board = SimBoard([SimThread(1, 2, [START, START + timedelta(days=1), *late])])
    in_order = board.places

    def backwards(query):
        thread, places, *pager = in_order(query)
        if opening_stays_on_top:
            return thread, [-place % len(thread.times) for place in places], *pager
        return thread, [len(thread.times) - 1 - place for place in places], *pager

    board.places = backwards
    assert board.wanted(select) <= walk(board, select)[0]


def test_a_thread_whose_id_is_no_number_can_be_opened_for_its_date():
    threads = generate(300, forums=(2,), replies=(1, 2, 4))
    for thread in threads:
        thread.id += 1000
    board, numbered = SimBoard(threads, version=3), ReadyBoard._row

    def named(self, thread):
        return replace(numbered(self, thread), id=f"t{thread.id}")

    with patch.object(ReadyBoard, "_row", named):
        assert board.wanted() <= walk(board)[0]


@pytest.mark.parametrize(
    ("seconds", "days_later", "is_unchanged"), [(60, 0, True), (86400, 0, False), (86400, 3, True)]
)
def test_without_a_count_only_an_exact_or_bygone_date_shows_no_change(
    seconds, days_later, is_unchanged
):
    span = Span(START.timestamp(), START.timestamp() + seconds - 1)
    promise = Promise("2", None, span, seen_at=span.earliest + 3600 + days_later * 86400)
    assert promise.matches(Row("1", ORIGIN, last_post=Stamp("", span=span))) == is_unchanged
    assert not promise.matches(Row("1", ORIGIN, last_post=Stamp("unreadable")))


@pytest.mark.parametrize("minutes", [1, 30])
def test_a_listing_with_the_newest_threads_on_top_hides_no_late_reply(minutes):
    starts = [START + timedelta(minutes=20 * n) for n in range(-100, 10)]
    threads = [
        SimThread(n, 2, [at, at + timedelta(minutes=minutes if n % 2 else 1)])
        for n, at in enumerate(starts, 1)
    ]
    threads[0].times.append(START)
    board = SimBoard(threads)
    board._ordered = lambda forum, *order: ([], threads[::-1] if forum == 2 else [])
    assert board.wanted("active") <= walk(board, "active")[0]


def test_a_week_in_a_long_listing_is_found_in_few_requests():
    for version in (3, 4):
        board = SimBoard(generate(20_000, forums=(2,), replies=(0, 1, 2)), version=version)
        end = START + timedelta(days=7)
        posts, paths = walk(board, end=end)
        threads = sum(START <= thread.times[0] < end for thread in board.threads)
        assert board.wanted(end=end) <= posts
        assert sum("f=2" in path for path in paths) <= 2 * (threads / 20 + 12)
        assert sum("showthread" in path for path in paths) <= threads + 16
