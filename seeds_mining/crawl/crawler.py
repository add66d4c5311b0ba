"""The adapter. A round takes the best links from the frontier, and each becomes a task."""

import time
from collections import defaultdict
from collections.abc import Generator, Iterator
from itertools import islice

from seeds_mining.crawl.budget import Budget, NoneReserved
from seeds_mining.crawl.frontier import Frontier, Link
from seeds_mining.crawl.goal import NO_PAGE, Goal, Visit
from seeds_mining.crawl.history import History
from seeds_mining.crawl.settings import CrawlSettings
from seeds_mining.crawl.strategies import STRATEGIES
from seeds_mining.crawl.tally import FINDS, Tally
from seeds_mining.crawl.traps import Traps
from slicecore.adapter import LOCAL, Adapter, Checkpoint, Context, Output, Task
from slicecore.errors import Missed
from slicecore.http.live import PRIVATE
from slicecore.limits import TooLarge
from slicecore.records import Gap, Note, Reason
from slicecore.state import State
from slicecore.urls import host_of, site_of
from slicecore.window import Selection

BUDGET_SPENT = "budget spent"
_MOST_HOSTS = 16
_MOST_TRIES = 3
_BUSY = ("HTTP 429", "HTTP 503")
_LONGEST_CHAIN = 16  # The redirects of robots.txt, and then those of the page.
_LINKS_A_COMMIT = 2000


class Crawler(Adapter[CrawlSettings]):
    """Run it with `budget` as the web's gate, and with no retries: it makes its own."""

    def __init__(self, settings: CrawlSettings, selection: Selection, goal: Goal) -> None:
        super().__init__(settings, selection)
        self.budget = Budget()
        self._goal = goal
        self._strategy = STRATEGIES[settings.strategy]()
        self._has_learnt = False

    def first_tasks(self) -> Iterator[Task]:
        yield Task("start", LOCAL)
        yield from self._goal.first_tasks()

    def run(self, task: Task, ctx: Context) -> Iterator[Output]:
        if task.key.startswith("round"):
            yield from self._round(ctx.state)
            return
        if task.key == "start":
            Frontier(ctx.state).add(self._goal.first_links())
        elif "link" in task.args:
            yield from self._fetch(Link(*task.args["link"]), ctx)
        else:
            yield from self._goal.prepare(task, ctx)
        yield _next_round(Tally.of(ctx.state))

    def _round(self, state: State) -> Iterator[Output]:
        tally = self._settled(state)
        left = self.settings.budget - tally.charged
        if left > 0:
            yield from self._learn(state, tally)
            self._enqueue(self._goal.more_links(state), state, tally)
        links = yield from self._best_links(state, tally, left)
        if links and left > 0:
            yield from self._send_out(links, state, tally, left)
        else:
            yield from self._end(state, tally, is_cut_short=bool(links))
        tally.save(state)

    def _settled(self, state: State) -> Tally:
        tally, (used, unused) = Tally.of(state), self.budget.settle()
        tally.charged -= unused
        tally.requests += used
        tally.add_point()
        tally.save(state)
        return tally

    def _best_links(
        self, state: State, tally: Tally, left: int
    ) -> Generator[Output, None, list[Link]]:
        """Up to the first that shares a host with a better one, so that the order is kept."""
        frontier, traps = Frontier(state), Traps(state, self._goal.pattern)
        turns, chosen = self._goal.turns, dict[str, Link]()
        most = max(min(_MOST_HOSTS, left // (8 * self._goal.requests_per_link)), 1)
        for lane in dict.fromkeys([turns[tally.rounds % len(turns)], *turns]):
            for count, link in enumerate(frontier.waiting(lane), 1):
                if traps.holds(link):
                    frontier.take(link)
                    traps.skip(link)
                elif chosen.setdefault(host_of(link.url), link) is not link or len(chosen) == most:
                    break
                if count % _LINKS_A_COMMIT == 0:
                    yield Checkpoint(True)
            if chosen:
                break
        return list(chosen.values())

    def _send_out(self, links: list[Link], state: State, tally: Tally, left: int) -> Iterator[Task]:
        wanted = sum(self._goal.requests_per_link + _LONGEST_CHAIN * link.tries for link in links)
        reserved = min(wanted + 2, left)
        self.budget.reserve(reserved)
        tally.charged += reserved
        tally.rounds += 1
        for at, link in enumerate(links):
            Frontier(state).take(link)
            due = time.time() + link.tries * max(self.settings.delay, 0.2)
            args = {"url": link.url, "link": link.packed()}
            yield Task(f"page {tally.rounds}.{at}", host_of(link.url), args, not_before=due)
        yield _next_round(tally)

    def _end(self, state: State, tally: Tally, is_cut_short: bool) -> Iterator[Output]:
        """A round that leaves a gap is run again by the next run, whose budget may be more."""
        start, budget = self.settings.urls[0], self.settings.budget
        said = [*Traps(state, self._goal.pattern).notes(), *self._goal.unfinished(state)]
        if is_cut_short:
            said.append(Gap(BUDGET_SPENT, start, f"links are left: raise --budget above {budget}"))
        if tally.passed_over:
            counts = ", ".join(f"{why}: {count:,}" for why, count in tally.passed_over.items())
            said.append(Note("passed over", f"Links that could not be read ({counts})."))
        if tally.too_deep:
            detail = f"{tally.too_deep:,} links lay deeper than {self.settings.depth_limit}"
            said.append(Gap(Reason.TOO_LARGE, start, f"{detail}: see --max-depth"))
        yield from said
        tally.rounds += not any(isinstance(record, Gap) for record in said)

    def _learn(self, state: State, tally: Tally) -> Iterator[Checkpoint]:
        """At ever longer intervals, since every link that waits is then scored again."""
        is_due = tally.visits >= 1.25 * tally.learnt_at + 5
        if self._strategy.learns and (is_due or not self._has_learnt):
            self._strategy.learn(History(state).lessons())
            self._has_learnt = True
        if self._strategy.learns and is_due:
            frontier = Frontier(state)
            for lane in set(self._goal.turns):
                waiting = frontier.waiting(lane)
                while links := list(islice(waiting, _LINKS_A_COMMIT)):
                    for link, score in zip(links, self._strategy.scores(links), strict=True):
                        frontier.rescore(link, score)
                    yield Checkpoint(True)
            tally.learnt_at = tally.visits

    def _fetch(self, link: Link, ctx: Context) -> Iterator[Output]:
        gap = None
        try:
            visit = self._goal.visit(link, ctx)
        except NoneReserved:
            link.tries = link.tries or int(ctx.http.requests > 0)  # It gets more next time.
            Frontier(ctx.state).put(link)
            return
        except TooLarge as error:
            visit, gap = Visit(), Gap(Reason.TOO_LARGE, link.url, str(error), retry=False)
        except Missed as missed:
            visit, gap = Visit(), missed.gap
        if gap and gap.reason == PRIVATE:
            yield gap  # Not a visit: the next run tries it again, perhaps with --allow-private.
            return
        if gap and self._may_pass(link, gap):
            link.tries += 1
            Frontier(ctx.state).put(link)
        elif gap and self._is_missed(link, gap):
            yield gap
        elif gap:
            tally = Tally.of(ctx.state)
            tally.passed_over[gap.reason] = tally.passed_over.get(gap.reason, 0) + 1
            tally.save(ctx.state)
        yield from visit.records
        self._take_in(link, visit, ctx, is_file=gap is not None and gap.reason == NO_PAGE)

    def _may_pass(self, link: Link, gap: Gap) -> bool:
        """Most strangers' sites that do not answer are gone for good."""
        has_tries_left = link.tries + 1 < _MOST_TRIES
        return gap.reason == Reason.UNAVAILABLE and _is_wanted(link, gap) and has_tries_left

    def _is_missed(self, link: Link, gap: Gap) -> bool:
        """A dead link is no gap, unless it is wanted, or a start site is in trouble."""
        may_hide_finds = gap.reason in (Reason.UNAVAILABLE, Reason.CHALLENGE, Reason.HOST_PAUSED)
        starts = map(site_of, self.settings.urls)
        is_own = self._goal.wants_every_page or site_of(link.url) in starts
        return _is_wanted(link, gap) or (is_own and may_hide_finds)

    def _take_in(self, link: Link, visit: Visit, ctx: Context, is_file: bool) -> None:
        state, tally = ctx.state, Tally.of(ctx.state)
        tally.visits += 1
        if visit.find:
            tally.finds += 1
            state.set(f"{FINDS}{tally.finds:09}", visit.find)
        is_fruitful = bool(visit.find or visit.leads_on)
        Traps(state, self._goal.pattern).count(link, ctx.http.requests, is_fruitful, is_file)
        if self._strategy.learns:
            History(state).add(tally.visits, link, visit, self._strategy.needs_graph)
        for each in visit.links:
            each.depth = link.depth + 1
            each.parent, each.via = tally.visits, link.url
        self._enqueue(visit.links, state, tally)
        tally.save(state)

    def _enqueue(self, links: list[Link], state: State, tally: Tally) -> None:
        limit, frontier = self.settings.depth_limit, Frontier(state)
        lanes: dict[str, dict[str, Link]] = defaultdict(dict)
        for link in sorted(links, key=lambda link: -link.promise):
            if limit is None or link.depth <= limit or link.is_urgent:
                lanes[link.lane].setdefault(link.key, link)
            else:
                tally.too_deep += not frontier.known([link.key])
        for lane in lanes.values():
            kept = [link for link in links if lane.get(link.key) is link]
            for link, score in zip(kept, self._strategy.scores(kept), strict=True):
                link.score = score
            frontier.add(kept)


def _is_wanted(link: Link, gap: Gap) -> bool:
    """A site that is only busy is worth asking again, whatever its page may hold."""
    return link.is_urgent or link.is_vouched_for or gap.detail in _BUSY


def _next_round(tally: Tally) -> Task:
    return Task(f"round {tally.rounds}", LOCAL, phase=1)
