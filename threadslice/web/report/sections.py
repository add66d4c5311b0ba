"""The page's sections, in order. Each yields its parts, and is left out if it yields none."""

from collections import Counter
from collections.abc import Callable, Iterator
from datetime import date, timedelta
from itertools import accumulate

from slicecore import __version__
from slicecore.window import Select, Window
from storage.read import figures
from storage.read.licences import licences
from storage.read.summary import SourceStatus
from threadslice.web.report import charts
from threadslice.web.report.crawls import crawls
from threadslice.web.report.facts import TOP, Facts, last_day, spoken
from threadslice.web.report.html import Html, counted, figure, share, shortened, size, table, tag

Parts = Iterator[Html]
_MOST_PANELS = 8
_RULES = {
    Select.STARTED: "the threads begun {}, whole",
    Select.ACTIVE: "the threads with any post {}, whole",
    Select.POSTS: "the posts written {}, and their threads' opening posts",
}
_SIZES = (1, 2, 3, 5, 10, 20, 50, 100, 200, 500, 1000, 10_000)


def overview(facts: Facts) -> Parts:
    yield tag("p", _rule(facts), " ", _standing(facts), class_="lead")
    links = facts.links
    tiles = {
        "threads": f"{facts.threads:,}",
        "posts": f"{facts.posts:,}",
        "authors": f"{facts.post_counts.authors:,}",
        "links": f"{links.links:,}",
        "of links archived": share(links.archived, links.links) if links.archives else "–",
        "gaps": f"{sum(source.gaps for source in facts.sources):,}",
    }
    yield tag("dl", [tag("div", tag("dt", name), tag("dd", n)) for name, n in tiles.items()])


def _rule(facts: Facts) -> str:
    if not (chosen := facts.selection):
        return "No posts have been harvested into this snapshot."
    rule = "the threads of all dates"
    if window := facts.window:
        span = f"from {spoken(window.start)} to {last_day(window.end)} (UTC)"
        rule = _RULES[chosen.mode].format(span)
    until = chosen.replies_until
    cut = f" Replies after {last_day(until)} are left out." if until else ""
    terms = " or ".join(f"“{term}”" for term in chosen.match)
    matched = f" Only threads in which a post has {terms} are kept." if terms else ""
    return f"This snapshot holds {rule}.{cut}{matched}"


def _standing(facts: Facts) -> Html | str:
    states = Counter(source.state for source in facts.sources)
    faults = [
        f"{counted(number, 'source')} {verbs[number > 1]}"
        for state, verbs in (
            ("unfinished", ("is unfinished", "are unfinished")),
            ("gaps", ("has gaps", "have gaps")),
        )
        if (number := states[state])
    ]
    if faults:
        return tag("strong", f"It is not complete: {' and '.join(faults)}.")
    return "Every source was read to its end, with no gap." if states else ""


def sources(facts: Facts) -> Parts:
    header = ["Source", "Type", "State", "Threads", "Posts", "Latest post", "Requests", "Fetched"]
    rows = [_source_row(source) for source in facts.sources]
    if len(rows) > 1:
        requests = sum(source.requests for source in facts.sources)
        fetched = size(sum(source.bytes for source in facts.sources))
        rows.append([tag("b", "All"), "", "", facts.threads, facts.posts, "", requests, fetched])
    if rows:
        yield tag("h2", "Sources")
        yield table("What each source gave, and the requests and bytes spent on it.", header, rows)


def _source_row(source: SourceStatus) -> list[object]:
    state, latest = tag("span", source.state, class_=source.state), source.replies_reach
    held = (source.threads, source.posts, latest and latest[:10])
    return [source.name, source.type, state, *held, source.requests, size(source.bytes)]


def activity(facts: Facts) -> Parts:
    if not (by_source := figures.posts_per_day(facts.database)):
        return
    days = sum(map(Counter, by_source.values()), Counter[date]())
    first, last = _shown_days(days, facts.window)
    timeline, panels = charts.Timeline(first, last, facts.window), _panels(by_source)
    height = 210 if len(panels) == 1 else 118
    drawn = [timeline.chart(shortened(name, 90), each, height) for name, each in panels]
    caption = "Posts per day (UTC) by source" + ", each on its own scale" * (len(panels) > 1) + "."
    if timeline.days_per_bar > 1:
        caption += f" A bar is the mean of {timeline.days_per_bar} days."
    if facts.window:
        caption += " The window is shaded, and posts outside it are grey."
    if hidden := sum(count for day, count in days.items() if not first <= day <= last):
        caption += (
            f" Off the chart: {counted(hidden, 'post')}. All run from {min(days)} to {max(days)}."
        )
    yield tag("h2", "Posts per day")
    yield figure(drawn, caption)


def _shown_days(days: Counter[date], window: Window | None) -> tuple[date, date]:
    """A thread revived years later must not squeeze the window into a sliver."""
    first, last = min(days), max(days)
    if window is None:
        return first, last
    opens, closes = window.start.date(), (window.end - timedelta(seconds=1)).date()
    length = (closes - opens).days + 1
    near, far = timedelta(max(length // 20, 1)), timedelta(max(length // 2, 3))
    return max(min(first, opens - near), opens - far), min(max(last, closes + near), closes + far)


def _panels(by_source: dict[str, dict[date, int]]) -> list[tuple[str, dict[date, int]]]:
    panels = sorted(by_source.items(), key=lambda item: (-sum(item[1].values()), item[0]))
    if len(panels) <= _MOST_PANELS:
        return panels
    rest = [Counter(days) for _, days in panels[_MOST_PANELS - 1 :]]
    return [*panels[: _MOST_PANELS - 1], (f"{len(rest)} other sources", sum(rest, Counter()))]


def thread_sizes(facts: Facts) -> Parts:
    if not (sizes := figures.thread_sizes(facts.database)):
        return
    threads, longest = sum(sizes.values()), max(sizes)
    ranked = list(zip(sizes, accumulate(sizes.values()), strict=True))
    middle = [
        next(n for n, rank in ranked if rank > at) for at in ((threads - 1) // 2, threads // 2)
    ]
    yield tag("h2", "Thread sizes")
    yield figure(
        charts.columns("Threads", _size_classes(sizes)),
        f"Threads by their number of posts. The median is {sum(middle) / 2:,g}, the mean "
        f"{facts.posts / threads:,.1f} and the largest {longest:,}.",
    )


def _size_classes(sizes: dict[int, int]) -> dict[str, int]:
    classes = {}
    for low, above in zip(_SIZES, (*_SIZES[1:], None), strict=True):
        if low <= max(*sizes, 10):
            name = (
                f"{low}+" if not above else f"{low}" if above == low + 1 else f"{low}–{above - 1}"
            )
            classes[name] = sum(n for size, n in sizes.items() if low <= size < (above or size + 1))
    return classes


def forums(facts: Facts) -> Parts:
    if not (top := figures.top_forums(facts.database, TOP)):
        return
    rows = [
        [name, source, threads, posts, share(posts, facts.posts), charts.meter(posts, top[0].posts)]
        for source, name, threads, posts in top
    ]
    header = ["Forum", "Source", "Threads", "Posts", "Share", ""]
    yield tag("h2", "Top forums")
    yield table("The forums with the most posts.", header, rows)


def linked_domains(facts: Facts) -> Parts:
    links = facts.links
    rows = [
        [
            domain.name,
            domain.links,
            share(domain.links, links.links),
            share(domain.archived, domain.links if links.archives else 0),
            charts.meter(domain.links, links.top_domains[0].links),
        ]
        for domain in links.top_domains
    ]
    caption = (
        f"The most linked of {counted(links.domains, 'domain')}. Links are those in posts, and "
        "the pages that threads are about."
    )
    header = ["Domain", "Links", "Share", "Archived", ""]
    yield tag("h2", "Linked domains")
    yield table(caption, header, rows) if rows else tag("p", "No post holds a link.")


def archives(facts: Facts) -> Parts:
    links = facts.links
    yield tag("h2", "Share linked to an archive")
    if not links.archives and not links.threads_archived:
        yield tag("p", "No link has been matched with an archive.")
        return
    yield tag(
        "p",
        f"Links found in an archive: {links.archived:,} of {links.links:,} "
        f"({share(links.archived, links.links)}). Threads whose own page was found: "
        f"{links.threads_archived:,} of {facts.threads:,}.",
    )
    rows = [
        [name, n["exact"], n.total() - n["exact"], n.total(), share(n.total(), links.links)]
        for name, n in sorted(links.archives.items())
    ]
    header = ["Archive", "Exact", "Normalised", "Found", "Share of links"]
    if rows:
        yield table("Links found, by archive and by how their addresses matched.", header, rows)


def gaps(facts: Facts) -> Parts:
    yield tag("h2", "Gaps")
    for source in (each for each in facts.sources if each.state == "unfinished"):
        why = source.error or f"{counted(source.tasks_left, 'task')} left"
        yield tag("p", tag("strong", f"{source.name} is unfinished: "), why)
    rows = [
        [reason, source.name, count, _examples(source, reason)]
        for source in facts.sources
        for reason, count in source.gaps_by_reason.items()
    ]
    caption = "What was wanted and not obtained, by reason."
    header = ["Reason", "Source", "Gaps", "Examples"]
    yield table(caption, header, sorted(rows)) if rows else tag("p", "No gap was recorded.")


def _examples(source: SourceStatus, reason: str) -> Html:
    listed = (gap for gap in source.gap_list if gap["reason"] == reason)
    lines = (f"{gap['url']} {gap['detail'] and '· '}{gap['detail']}" for gap in listed)
    return tag("small", [tag("div", shortened(line, 200)) for line in lines])


def assumptions(facts: Facts) -> Parts:
    rows = [[each.name, tag("span", note)] for each in facts.sources for note in each.notes]
    caption = "What the harvest had to assume, and the limits that it met."
    yield tag("h2", "Assumptions")
    yield table(caption, ["Source", "Note"], rows) if rows else tag("p", "None was recorded.")


def dates(facts: Facts) -> Parts:
    counts = facts.post_counts
    kinds = {f"Dated to the {unit}": number for unit, number in counts.precisions.items()} | {
        "Without a date": counts.undated,
        "Dated outside the window": counts.outside_window,
        "Marked as deleted": counts.deleted,
    }
    rows = [[name, number, share(number, facts.posts)] for name, number in kinds.items()]
    if facts.posts:
        yield tag("h2", "Dates and deletions")
        yield table("How exactly posts are dated, and their state.", ["", "Posts", "Share"], rows)


def terms(facts: Facts) -> Parts:
    rows = [[name, "; ".join(each)] for name, each in sorted(licences(facts.database).items())]
    if rows:
        yield tag("h2", "Licences")
        yield table("The licences that each source's posts state.", ["Source", "Licence"], rows)


def colophon(facts: Facts) -> Parts:
    yield tag("footer", f"Made by threadslice {__version__}. All times are UTC.")


SECTIONS: list[Callable[[Facts], Parts]] = [
    overview,
    sources,
    activity,
    thread_sizes,
    forums,
    linked_domains,
    archives,
    crawls,
    gaps,
    assumptions,
    dates,
    terms,
    colophon,
]
