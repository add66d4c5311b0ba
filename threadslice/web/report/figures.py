"""The report's figures: charts with their captions."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from datetime import date, timedelta
from itertools import accumulate, pairwise

from seeds_mining.crawl.settings import CRAWL
from seeds_mining.crawl.stats import NAME_OF_A_FIND, CrawlStats
from slicecore.amounts import counted
from slicecore.state import State
from slicecore.window import Window
from storage import schema
from storage.database import Database
from storage.queue.state import StoredState
from storage.read.figures import posts_per_day, thread_sizes
from storage.write.sources import stored_settings
from threadslice.web.charts import Chart, Figure, Timeline, columns
from threadslice.web.rendering import share, shortened

_MOST_PANELS = 8
_SIZE_CLASSES = (1, 2, 3, 5, 10, 20, 50, 100, 200, 500, 1000, 10_000)


def activity_figure(database: Database, window: Window | None) -> Figure | None:
    by_source = posts_per_day(database)
    if not by_source:
        return None
    days = sum(map(Counter, by_source.values()), Counter[date]())
    first, last = _shown_days(days, window)
    timeline, panels = Timeline(first, last, window), _panels(by_source)
    height, scale = (194, "") if len(panels) == 1 else (102, ", each on its own scale")
    caption = f"Posts per day (UTC) by source{scale}."
    if timeline.days_per_bar > 1:
        caption += f" A bar is the mean of {timeline.days_per_bar} days."
    if window:
        caption += " The window is shaded, and posts outside it are grey."
    hidden = sum(count for day, count in days.items() if not first <= day <= last)
    if hidden:
        caption += f" Off the chart: {counted(hidden, 'post')}."
        caption += f" All run from {min(days)} to {max(days)}."
    charts = [timeline.chart(shortened(name, 90), counts, height) for name, counts in panels]
    return Figure(charts, caption)


def _shown_days(days: Counter[date], window: Window | None) -> tuple[date, date]:
    """Return the first and last day to chart. A late reply must not squeeze the window."""
    first, last = min(days), max(days)
    if window is None:
        return first, last
    opens, closes = window.start.date(), (window.end - timedelta(seconds=1)).date()
    length = (closes - opens).days + 1
    near, far = timedelta(max(length // 20, 1)), timedelta(max(length // 2, 3))
    return max(min(first, opens - near), opens - far), min(max(last, closes + near), closes + far)


def _panels(by_source: dict[str, dict[date, int]]) -> list[tuple[str, dict[date, int]]]:
    """Return the sources, largest first. If there are too many, the smallest share a panel."""
    panels = sorted(by_source.items(), key=lambda item: (-sum(item[1].values()), item[0]))
    if len(panels) <= _MOST_PANELS:
        return panels
    rest = [Counter(days) for _, days in panels[_MOST_PANELS - 1 :]]
    return [*panels[: _MOST_PANELS - 1], (f"{len(rest)} other sources", sum(rest, Counter()))]


def thread_sizes_figure(database: Database, posts: int) -> Figure | None:
    threads_by_size = thread_sizes(database)
    if not threads_by_size:
        return None
    sizes, ranks = list(threads_by_size), list(accumulate(threads_by_size.values()))
    threads = ranks[-1]
    lower_median = sizes[bisect_right(ranks, (threads - 1) // 2)]
    upper_median = sizes[bisect_right(ranks, threads // 2)]
    return Figure(
        [columns("Threads", _size_classes(threads_by_size))],
        f"Threads by their number of posts. The median is {(lower_median + upper_median) / 2:,g}, "
        f"the mean {posts / threads:,.1f} and the largest {max(sizes):,}.",
    )


def _size_classes(threads_by_size: dict[int, int]) -> dict[str, int]:
    names = [
        f"{low}–{above - 1}" if above > low + 1 else str(low)
        for low, above in pairwise(_SIZE_CLASSES)
    ]
    names.append(f"{_SIZE_CLASSES[-1]}+")
    totals: Counter[int] = Counter()
    for size, threads in threads_by_size.items():
        totals[bisect_right(_SIZE_CLASSES, size) - 1] += threads
    shown = bisect_right(_SIZE_CLASSES, max(*threads_by_size, 10))
    return {name: totals[at] for at, name in enumerate(names[:shown])}


def crawl_figures(database: Database) -> Iterator[Figure]:
    for name, settings in sorted(stored_settings(database).items()):
        if settings.get("type") != CRAWL:
            continue
        stats = CrawlStats.of(State(StoredState(database, schema.state, name)))
        if not stats.requests:
            continue
        finds = counted(stats.finds, NAME_OF_A_FIND[settings["goal"]])
        rate = share(stats.true_finds, stats.requests)
        if settings["goal"] == "topic":
            rate = f"an estimated {rate} of relevant pages"
        yield Figure(
            [_harvest_rate(stats.points())],
            f"{name}, with the strategy {settings['strategy']}: {finds} in "
            f"{counted(stats.requests, 'request')}, or {rate}.",
        )


def _harvest_rate(curve: list[tuple[int, int]]) -> Chart:
    rates = [(requests, 100 * finds / requests) for requests, finds in curve if requests]
    last = curve[-1][0]
    title = "Harvest rate so far, in percent, by requests made"
    chart = Chart(title, 0, last, max(rate for _, rate in rates), 174)
    chart.add_grid()
    chart.add_line(rates, "rate")
    chart.add_axis([(at, f"{at:,}") for at in sorted({last * part // 5 for part in range(5)})])
    return chart
