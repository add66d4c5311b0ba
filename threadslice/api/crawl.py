"""`threadslice.crawl`"""

import logging
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from indexwalk.reader import engine_names
from indexwalk.urls.boards import web_address
from seeds_mining.crawl.backlinks import Backlink, Backlinks
from seeds_mining.crawl.crawler import Crawler
from seeds_mining.crawl.examples import Examples, read_examples
from seeds_mining.crawl.forums import ForumsGoal, ForwardGoal
from seeds_mining.crawl.frontier import digest
from seeds_mining.crawl.goal import Goal
from seeds_mining.crawl.settings import CRAWL, CrawlSettings
from seeds_mining.crawl.stats import FINDS, CrawlStats
from seeds_mining.crawl.threads import ThreadsGoal
from seeds_mining.crawl.topic import TopicGoal
from seeds_mining.crawl.words import plain
from seeds_mining.extras import require_scikit_learn
from slicecore.errors import UsageError
from slicecore.http.client import Session
from slicecore.state import State
from slicecore.typed_dates import When
from slicecore.urls import url_key
from slicecore.window import Selection
from storage import schema
from storage.database import Database, is_new_file
from storage.queue.state import StoredState
from storage.read.links import count_links, thread_links
from storage.write.selection import stored_selection
from threadslice.api.status import Status, status
from threadslice.config.job import checked_window
from threadslice.runner.run import run_sources
from threadslice.seeds.inputs import paths_of
from threadslice.seeds.mining import miner_settings, typed_address

log = logging.getLogger(__name__)


@dataclass
class Crawled:
    """How a crawl stands, over all its runs. `curve` has pairs of requests and finds so far.

    For a topic, `found` counts the pages kept, while `curve` and `harvest_rate` estimate how many
    pages were truly relevant.
    """

    status: Status
    requests: int
    found: int
    curve: list[tuple[int, int]]
    _db: str | Path

    @property
    def harvest_rate(self) -> float:
        """Finds for each request."""
        return self.curve[-1][1] / max(self.requests, 1)

    def finds(self) -> Iterator[dict[str, Any]]:
        """Yield the thread pages, forums or relevant pages in the order found. Each has a `url`."""
        with Database(self._db) as database:
            stored = StoredState(database, schema.state, self.status.sources[0].name)
            yield from (find for _, find in stored.scan(FINDS))


def crawl(
    *urls: str,
    goal: str,
    budget: int,
    strategy: str = "best",
    db: str | Path = "snapshot.db",
    start: When | None = None,
    end: When | None = None,
    engine: str | None = None,
    timezone: str | None = None,
    backlinks: str | Path | Sequence[str | Path] = (),
    examples: str | Path | None = None,
    keywords: str | Sequence[str] = (),
    blocks: str | bool = "none",
    same_site: bool = False,
    max_depth: int | None = None,
    delay: float | None = None,
    contact: str | None = None,
    allow_private: str | Sequence[str] = (),
    config: str | Path | None = None,
) -> Crawled:
    """Crawl from these pages for threads, forums or a topic, or go on doing so.

    `budget` is the most requests for this crawl, all its runs together. The other arguments are
    the command's flags. Raises `UsageError`, before anything is written, if one is wrong.
    """
    starts = sorted({typed_address(url) for url in urls})
    if not starts:
        raise UsageError("Give at least one URL to start from.")
    goal = goal.strip().lower()
    _check_flags_of_goal(goal, "forums", backlinks=backlinks)
    if isinstance(blocks, bool):
        blocks = "density" if blocks else "none"
    _check_flags_of_goal(
        goal, "topic", examples=examples, keyword=keywords, blocks=blocks != "none"
    )
    if same_site and goal == "forums":
        raise UsageError("--same-site goes with --goal topic. Forums are sought on other sites.")
    texts = _examples(examples, keywords) if goal == "topic" else None
    settings = miner_settings(
        CrawlSettings,
        CRAWL,
        {"config": config, "delay": delay, "contact": contact, "allow_private": allow_private},
        urls=starts,
        goal=goal,
        strategy=strategy,
        budget=budget,
        max_depth=max_depth,
        engine=engine,
        timezone=timezone,
        examples=texts and digest(repr(texts)),
        blocks=blocks,
        same_site=same_site,
    ).model_copy(update={"name": _name(goal, starts), "type": CRAWL, "retries": 0})
    if settings.engine not in ("", *engine_names()):
        raise UsageError(f"--engine: use one of {', '.join(engine_names())}.")
    if goal != "threads" and (start or end):
        # No error, since a script may pass the same window whatever the goal.
        log.warning("--from and --to select only threads: --goal %s takes any date", goal)
    if settings.blocks == "visual":
        require_scikit_learn("--blocks visual")
    selection = _selection(db, start, end) if goal == "threads" else None
    files = [backlinks] if isinstance(backlinks, str | Path) else backlinks
    with closing(_goal(settings, selection, texts, files, db)) as sought:
        crawler = Crawler(settings, selection or Selection(), sought)
        session, capture = Session(host_lock=crawler.budget), goal != "forums"
        run_sources(db, [crawler], selection, capture=capture, session=session)
    return _result(db, settings.name)


def _result(db: str | Path, source: str) -> Crawled:
    with Database(db) as database:
        stats = CrawlStats.of(State(StoredState(database, schema.state, source)))
    return Crawled(status(db, source=[source]), stats.requests, stats.finds, stats.points(), db)


def _check_flags_of_goal(goal: str, owner: str, **flags: object) -> None:
    """Raise UsageError if a flag that belongs to the goal `owner` is given with another."""
    for name, value in flags.items():
        if value and goal != owner:
            flag = f"--{name.replace('_', '-')}"
            raise UsageError(f"{flag} goes with --goal {owner}. Leave it out, or change the goal.")


def _name(goal: str, urls: list[str]) -> str:
    others = f" and {len(urls) - 1} more ({digest(' '.join(urls))[:6]})" if urls[1:] else ""
    return f"{CRAWL} {goal} {url_key(urls[0]).rstrip('/')}{others}"


def _examples(path: str | Path | None, keywords: str | Sequence[str]) -> Examples:
    if path is None:
        raise UsageError(
            "--goal topic needs --examples FILE, with lines such as `relevant: a text on the "
            "topic` and `irrelevant: a text on something else`."
        )
    examples = read_examples(Path(path).expanduser())
    typed = plain(",".join([keywords] if isinstance(keywords, str) else keywords))
    examples.keywords += filter(None, map(str.strip, typed.split(",")))
    return examples


def _selection(db: str | Path, start: When | None, end: When | None) -> Selection:
    """Return the snapshot's selection, or that of all dates, with any given window applied."""
    window, fixed = checked_window(start, end) if start or end else None, None
    if not is_new_file(db):
        with Database(db, write=True) as database:
            fixed = stored_selection(database)
    fixed = fixed or Selection()
    return replace(fixed, window=window) if window else fixed


def _goal(
    settings: CrawlSettings,
    selection: Selection | None,
    examples: Examples | None,
    files: Sequence[str | Path],
    db: str | Path,
) -> Goal:
    if selection:
        return ThreadsGoal(settings, selection)
    if examples:
        return TopicGoal(settings, examples)
    if settings.strategy == "forward":
        return ForwardGoal(settings)
    backlinks = Backlinks.of_files(path for file in files for path in paths_of(file))
    if not is_new_file(db):
        with Database(db, write=True) as database:
            backlinks.readers[f"links:{count_links(database)}"] = lambda _: _own_links(db)
    return ForumsGoal(settings, backlinks)


def _own_links(db: str | Path) -> Iterator[Backlink]:
    with Database(db) as database:
        links = (Backlink(*row) for row in thread_links(database))
        yield from (link for link in links if web_address(link.url) and web_address(link.target))
