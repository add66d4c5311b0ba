"""The crawl's adapter. Each round takes the best links from the frontier and makes them tasks."""

import time
from collections import defaultdict
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

from seeds_mining.crawl.budget import Budget, NoneReserved
from seeds_mining.crawl.frontier import CrawlLink, Frontier
from seeds_mining.crawl.goal import NO_PAGE, Goal, IndexTask, Visit
from seeds_mining.crawl.history import History
from seeds_mining.crawl.settings import CrawlSettings
from seeds_mining.crawl.stats import FINDS, CrawlStats
from seeds_mining.crawl.strategies import strategy_for
from seeds_mining.crawl.traps import Traps
from slicecore.adapter import LOCAL, Adapter, Checkpoint, Context, Output, Task, TaskArgs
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


@dataclass
class CrawlStartTask(TaskArgs):
    """Put the user's URLs into the frontier."""

    kind = "start"


@dataclass
class RoundTask(TaskArgs):
    """Choose the next links to fetch, or end the crawl."""

    kind = "round"


@dataclass
class LinkTask(TaskArgs):
    """Fetch a link, which is given in its packed form."""

    kind = "page"
    url: str
    link: list[Any]


class Crawler(Adapter[CrawlSettings]):
    """Crawls towards a goal.

    Run it with `budget` as the session's host lock, and with `retries: 0`, as it makes its own.
    """

    def __init__(self, settings: CrawlSettings, selection: Selection, goal: Goal) -> None:
        super().__init__(settings, selection)
        self.budget = Budget()
        self._goal = goal
        self._strategy = strategy_for(settings)
        self._is_trained = False

    def first_tasks(self) -> Iterator[Task]:
        yield Task.of(CrawlStartTask(), "start", LOCAL)
        yield from self._goal.first_tasks()

    def run(self, task: Task, ctx: Context) -> Iterator[Output]:
        match task.args_as(RoundTask, CrawlStartTask, LinkTask, IndexTask):
            case RoundTask():
                yield from self._round(ctx.state)
                return
            case CrawlStartTask():
                Frontier(ctx.state).add(self._goal.first_links())
            case LinkTask(link=packed):
                yield from self._fetch(CrawlLink.unpacked(packed), ctx)
            case IndexTask() as index:
                yield from self._goal.prepare(index, ctx)
        yield _next_round(CrawlStats.of(ctx.state))

    def _round(self, state: State) -> Iterator[Output]:
        stats = self._settle_budget(state)
        left = self.settings.budget - stats.charged
        if left > 0:
            yield from self._learn(state, stats)
            self._enqueue(self._goal.more_links(state), state, stats)
        links = yield from self._best_links(state, stats, left)
        if links and left > 0:
            yield from self._page_tasks(links, state, stats, left)
        else:
            yield from self._end(state, stats, is_cut_short=bool(links))
        stats.save(state)

    def _settle_budget(self, state: State) -> CrawlStats:
        """Count the last round's requests, and give back those that it did not use."""
        stats, (used, unused) = CrawlStats.of(state), self.budget.settle()
        stats.charged -= unused
        stats.requests += used
        stats.add_point()
        stats.save(state)
        return stats

    def _best_links(
        self, state: State, stats: CrawlStats, left: int
    ) -> Generator[Output, None, list[CrawlLink]]:
        """Return the best links, stopping at a second one to any host so as to keep their order."""
        frontier, traps = Frontier(state), Traps(state, self._goal.pattern)
        turns, chosen = self._goal.turns, dict[str, CrawlLink]()
        most = max(min(_MOST_HOSTS, left // (8 * self._goal.requests_per_link)), 1)
        for lane in dict.fromkeys([turns[stats.rounds % len(turns)], *turns]):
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

    def _page_tasks(
        self, links: list[CrawlLink], state: State, stats: CrawlStats, left: int
    ) -> Iterator[Task]:
        """Reserve requests for the links, and yield their tasks and that of the next round."""
        wanted = sum(self._goal.requests_for(link) + _LONGEST_CHAIN * link.tries for link in links)
        reserved = min(wanted + 2, left)
        self.budget.reserve(reserved)
        stats.charged += reserved
        stats.rounds += 1
        for at, link in enumerate(links):
            Frontier(state).take(link)
            due = time.time() + link.tries * max(self.settings.delay, 0.2)
            args = LinkTask(link.url, link.packed())
            yield Task.of(args, f"page {stats.rounds}.{at}", host_of(link.url), not_before=due)
        yield _next_round(stats)

    def _end(self, state: State, stats: CrawlStats, is_cut_short: bool) -> Iterator[Output]:
        """Yield the closing notes and gaps.

        If there is a gap, the next run repeats this round, perhaps with a larger budget.
        """
        start, budget = self.settings.urls[0], self.settings.budget
        records = [*Traps(state, self._goal.pattern).notes(), *self._goal.unfinished(state)]
        if is_cut_short:
            records.append(
                Gap(BUDGET_SPENT, start, f"links are left: raise --budget above {budget}")
            )
        if stats.passed_over:
            counts = ", ".join(f"{why}: {count:,}" for why, count in stats.passed_over.items())
            records.append(Note("passed over", f"Links that could not be read ({counts})."))
        if stats.too_deep:
            detail = f"{stats.too_deep:,} links lay deeper than {self.settings.depth_limit}"
            records.append(Gap(Reason.TOO_LARGE, start, f"{detail}: see --max-depth"))
        yield from records
        stats.rounds += not any(isinstance(record, Gap) for record in records)

    def _learn(self, state: State, stats: CrawlStats) -> Iterator[Checkpoint]:
        """Train the strategy, at growing intervals since all waiting links are then rescored."""
        if not self._strategy.learns:
            return
        is_due = stats.visits >= 1.25 * stats.learnt_at + 5
        if is_due or not self._is_trained:
            self._strategy.learn(History(state).lessons())
            self._is_trained = True
        if is_due:
            yield from self._rescore(Frontier(state))
            stats.learnt_at = stats.visits

    def _rescore(self, frontier: Frontier) -> Iterator[Checkpoint]:
        for lane in set(self._goal.turns):
            waiting = frontier.waiting(lane)
            while links := list(islice(waiting, _LINKS_A_COMMIT)):
                for link, score in zip(links, self._strategy.scores(links), strict=True):
                    frontier.rescore(link, score)
                yield Checkpoint(True)

    def _fetch(self, link: CrawlLink, ctx: Context) -> Iterator[Output]:
        try:
            visit = self._goal.visit(link, ctx)
        except NoneReserved:
            # A link that has been tried gets a larger reservation.
            link.tries = max(link.tries, int(ctx.http.requests > 0))
            Frontier(ctx.state).put(link)
        except TooLarge as error:
            gap = Gap(Reason.TOO_LARGE, link.url, str(error), retry=False)
            yield from self._record_failure(link, gap, ctx)
        except Missed as missed:
            yield from self._record_failure(link, missed.gap, ctx)
        else:
            yield from visit.records
            self._record_visit(link, visit, ctx, is_file=False)

    def _record_failure(self, link: CrawlLink, gap: Gap, ctx: Context) -> Iterator[Gap]:
        if gap.reason == PRIVATE:
            yield gap  # This is no visit: the next run tries again, perhaps with --allow-private.
            return
        if self._should_retry(link, gap):
            link.tries += 1
            Frontier(ctx.state).put(link)
        elif self._is_gap(link, gap):
            yield gap
        else:
            stats = CrawlStats.of(ctx.state)
            stats.passed_over[gap.reason] = stats.passed_over.get(gap.reason, 0) + 1
            stats.save(ctx.state)
        self._record_visit(link, Visit(), ctx, is_file=gap.reason == NO_PAGE)

    def _should_retry(self, link: CrawlLink, gap: Gap) -> bool:
        """Return whether to try again. Most unknown sites that do not answer are gone for good."""
        has_tries_left = link.tries + 1 < _MOST_TRIES
        return gap.reason == Reason.UNAVAILABLE and _is_wanted(link, gap) and has_tries_left

    def _is_gap(self, link: CrawlLink, gap: Gap) -> bool:
        """Return whether to report a failure: of a wanted link, or of a start site in trouble."""
        may_hide_finds = gap.reason in (Reason.UNAVAILABLE, Reason.CHALLENGE, Reason.HOST_PAUSED)
        starts = map(site_of, self.settings.urls)
        is_own = self._goal.wants_every_page or site_of(link.url) in starts
        return _is_wanted(link, gap) or (is_own and may_hide_finds)

    def _record_visit(self, link: CrawlLink, visit: Visit, ctx: Context, is_file: bool) -> None:
        state, stats = ctx.state, CrawlStats.of(ctx.state)
        stats.visits += 1
        if visit.find:
            stats.finds += 1
            state.set(f"{FINDS}{stats.finds:09}", visit.find)
        if visit.probability is not None:
            stats.correction += visit.probability - bool(visit.find)
        is_fruitful = bool(visit.find or visit.leads_on)
        Traps(state, self._goal.pattern).count(link, ctx.http.requests, is_fruitful, is_file)
        if self._strategy.learns:
            History(state).add(stats.visits, link, visit, self._strategy.needs_graph)
        for each in visit.links:
            if not each.serial or each.depth > link.depth:
                each.depth, each.parent, each.via = link.depth + 1, stats.visits, link.url
        self._enqueue(visit.links, state, stats)
        stats.save(state)

    def _enqueue(self, links: list[CrawlLink], state: State, stats: CrawlStats) -> None:
        """Score the links within the depth limit, and queue the most promising to each page."""
        limit, frontier = self.settings.depth_limit, Frontier(state)
        lanes: dict[str, dict[str, CrawlLink]] = defaultdict(dict)
        for link in sorted(links, key=lambda link: -link.promise):
            if limit is None or link.depth <= limit or link.is_urgent:
                lanes[link.lane].setdefault(link.key, link)
            else:
                stats.too_deep += not frontier.known([link.key])
        for lane in lanes.values():
            kept = [link for link in links if lane.get(link.key) is link]
            for link, score in zip(kept, self._strategy.scores(kept), strict=True):
                link.score = score
            frontier.add(kept)


def _is_wanted(link: CrawlLink, gap: Gap) -> bool:
    """Return whether the link is known to matter, or failed only because its site is busy."""
    return link.is_urgent or link.is_vouched_for or gap.detail in _BUSY


def _next_round(stats: CrawlStats) -> Task:
    return Task.of(RoundTask(), f"round {stats.rounds}", LOCAL, phase=1)
