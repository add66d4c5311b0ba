"""A simulated vBulletin 3 or 4 board. It hides old threads and repeats stickies on every page."""

import random
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from math import ceil
from urllib.parse import urlencode, urlsplit

from tests.support import board_markup
from tests.support.server import Answer

WINDOW = {"start": "2012-02-01", "end": "2012-05-31"}
START, END = datetime(2012, 2, 1, tzinfo=UTC), datetime(2012, 6, 1, tzinfo=UTC)
FORUMS = {2: ("General", None), 3: ("Projects", None), 4: ("Restorations", 3), 5: ("Empty", None)}


@dataclass
class SimThread:
    id: int
    forum: int
    times: list
    sticky: bool = False
    pinned: int | None = None

    def post_id(self, position):
        return self.id * 1000 + position


def generate(count, seed=0, forums=(2, 2, 3, 4), replies=(0, 0, 1, 2, 3, 5, 12), years=3):
    """Threads around the window, with gaps in their ids, stickies and late bumps."""
    rng = random.Random(seed)
    first, minutes = START - timedelta(days=182 * years), 525600 * years
    threads, thread_id = [], 0
    for offset in sorted(rng.randrange(minutes) for _ in range(count)):
        thread_id += rng.choice([1, 1, 1, 7])
        times = [first + timedelta(minutes=offset)]
        for _ in range(rng.choice(replies)):
            pause = 400_000 if rng.random() < 0.04 else 3000
            times.append(times[-1] + timedelta(minutes=rng.randrange(1, pause)))
        threads.append(SimThread(thread_id, rng.choice(forums), times))
    for thread in rng.sample(threads, min(count // 20, 6)):
        thread.sticky = True
    return threads


@dataclass
class SimBoard:
    """`sorting` is yes, no, "id", or "direction" for a board that obeys only `order`.

    `on_top` has the ids of stickies that nothing marks.
    """

    threads: list
    version: int = 4
    rows_per_page: int = 20
    posts_per_page: int = 10
    sorting: str = "yes"
    past_the_end: str = "last"
    hours_east: int = 0
    date_format: str = "%m-%d-%Y, %I:%M %p"
    language: str = "en"
    footer: bool = True
    path: str = "/"
    robots: str | None = None
    most_rows: int | None = None
    shows_counts: bool = False
    spells_out_order: bool = False
    on_top: tuple = ()
    now: datetime = datetime(2026, 3, 20, 9, 30, tzinfo=UTC)
    _listings: dict = field(default_factory=dict)
    _by_id: dict = field(default_factory=dict)

    def changed(self):
        """Call after changing `threads`."""
        self._listings.clear()
        self._by_id.clear()

    def wanted(self, select="started", start=START, end=END):
        ids = set()
        for thread in self.threads:
            inside = [start <= time < end for time in thread.times]
            if any(inside[:1] if select == "started" else inside):
                kept = (
                    at for at, is_in in enumerate(inside) if select != "posts" or is_in or not at
                )
                ids |= {str(thread.post_id(at)) for at in kept}
        return ids

    def shown(self, moment):
        return (moment + timedelta(hours=self.hours_east)).strftime(self.date_format)

    def __call__(self, asked):
        script, query = urlsplit(asked.path).path.removeprefix(self.path), asked.query
        if asked.path == "/robots.txt":
            return Answer(self.robots or "", 200 if self.robots else 404)
        if script in ("", "index.php"):
            body = self._forum_list(None)
        elif script == "forumdisplay.php":
            body = self._listing(query)
        elif script == "showthread.php":
            body = self._thread(query)
        else:
            return Answer("", 404)
        date = self.now.strftime("%a, %d %b %Y %H:%M:%S GMT")
        return Answer(board_markup.page(self, body), headers={"Date": date})

    def _forum_list(self, parent):
        return board_markup.forums(self, self.children(parent))

    def count(self, forum):
        """The number of threads shown beside a forum, which takes in its sub-forums."""
        forums = {forum, *dict(self.children(forum))}
        return sum(each.forum in forums for each in self.threads) if self.shows_counts else None

    def children(self, parent):
        return [(key, name) for key, (name, above) in FORUMS.items() if above == parent]

    def rows(self, query):
        """A listing page's threads, its page links and its number."""
        forum = int(query["f"])
        key = (forum, query.get("sort"), query.get("order"), query.get("daysprune"))
        if key not in self._listings:
            self._listings[key] = self._ordered(*key)
        stickies, ordinary = self._listings[key]
        rows, *pager = self._page_of(ordinary, self.rows_per_page, "forumdisplay.php", query)
        return stickies + rows, *pager

    def places(self, query):
        """A thread, the places of a page's posts in it, its page links and its number."""
        self._by_id = self._by_id or {thread.id: thread for thread in self.threads}
        query = self._query_for_post(int(query["p"])) if "p" in query else query
        thread = self._by_id[int(query["t"])]
        places = range(len(thread.times))
        shown, links, number = self._page_of(places, self.posts_per_page, "showthread.php", query)
        if thread.pinned and number == 1:
            shown = [thread.pinned, *shown]
        return thread, shown, links, number

    def _query_for_post(self, post_id):
        for thread in self.threads:
            for place in range(len(thread.times)):
                if thread.post_id(place) == post_id:
                    return {"t": thread.id, "page": place // self.posts_per_page + 1}
        raise KeyError(post_id)

    def _listing(self, query):
        forum, (rows, links, number) = int(query["f"]), self.rows(query)
        listing, pager = board_markup.listing(self, rows), board_markup.pager(self, links, number)
        return self._trail(forum, FORUMS[forum][0]) + self._forum_list(forum) + pager + listing

    def _ordered(self, forum, sort, order, days):
        threads = [thread for thread in self.threads if thread.forum == forum]
        oldest = self.now - timedelta(days=30)
        shown = [t for t in threads if not t.sticky and (days == "-1" or t.times[-1] > oldest)]
        at = 0 if sort == "dateline" and self.sorting == "yes" else -1
        rising = order == "asc" and self.sorting != "no"
        shown.sort(key=lambda thread: (thread.times[at], thread.id), reverse=not rising)
        if sort == "dateline" and self.sorting == "id":
            shown.sort(key=lambda thread: thread.id)
        shown.sort(key=lambda thread: thread.id not in self.on_top)
        return [thread for thread in threads if thread.sticky], shown[: self.most_rows]

    def _thread(self, query):
        try:
            thread, shown, links, number = self.places(query)
        except KeyError:
            return board_markup.error(self, "Invalid Thread specified.")
        pager = board_markup.pager(self, links, number)
        posts = "".join(board_markup.post(self, thread, at) for at in shown)
        return self._trail(thread.forum, f"Thread {thread.id}", True) + pager + posts

    def _trail(self, forum, title, in_thread=False):
        above = [FORUMS[forum][1], *([forum] if in_thread else [])]
        return board_markup.trail(self, [(key, FORUMS[key][0]) for key in above if key], title)

    def _page_of(self, items, size, script, query):
        last = max(ceil(len(items) / size), 1)
        number = int(query.get("page", 1))
        if number > last:
            number = last if self.past_the_end == "last" else 1
        near = sorted({1, *range(max(number - 2, 1), min(number + 2, last) + 1), last})
        # Like the engine, its page links forget the age filter.
        kept = {name: value for name, value in query.items() if name != "daysprune"}
        if self.spells_out_order and script == "forumdisplay.php":
            kept.setdefault("order", "desc")
        links = [(page, f"{script}?{urlencode(kept | {'page': page})}") for page in near]
        return list(items[(number - 1) * size : number * size]), links if last > 1 else [], number
