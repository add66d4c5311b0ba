import random
from itertools import accumulate

import pytest

from indexwalk.walk.listing import ListingWalk
from indexwalk.walk.seek import PageTimes, Seek
from slicecore.codec import decode

PAGES, ROWS = 5000, 5


@pytest.mark.parametrize("seed", range(20))
def test_a_board_that_came_in_bursts_is_searched_in_few_pages(seed):
    chance = random.Random(seed)
    times = list(accumulate(chance.paretovariate(0.7) for _ in range(PAGES * ROWS)))
    first = chance.randrange(len(times) - 11)
    seek, page, read = Seek(PAGES), 1, []
    while page:
        rows = times[(page - 1) * ROWS : page * ROWS]
        seek.note(page, PageTimes(page, rows[0], rows[-1], rows[-1]))
        read.append(page)
        page = seek.next_page(times[first], times[first + 10])
    assert {row // ROWS + 1 for row in range(first, first + 10)} <= set(read)
    assert len(read) <= 30


@pytest.mark.parametrize("name", ["probes", "witnesses"])
def test_a_stored_walk_keeps_its_probes(name):
    probes = {"3": ["77", "http://board.test/t/77"]}
    assert decode({"url": "http://board.test/f/1", name: probes}, ListingWalk).probes == probes
    assert decode({"url": "http://board.test/f/1"}, ListingWalk).probes == {}
