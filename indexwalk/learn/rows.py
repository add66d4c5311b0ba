"""Finds a board's listings by their links: a row's words are the title of its thread."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta
from itertools import islice
from statistics import fmean
from typing import Any, NamedTuple

from indexwalk.dates.reader import DateHabits, DateReader
from indexwalk.dates.shapes import looks_like_date
from indexwalk.dates.stamp import Stamp
from indexwalk.extract.records import with_parts
from indexwalk.extract.rules import Rules
from indexwalk.learn.paths import looseness, paths, paths_to_all, paths_within, rule, signature
from indexwalk.learn.post_dates import date_sources
from indexwalk.learn.records import column_of, records_around
from indexwalk.learn.sample import SampleLink, SamplePage
from indexwalk.page import Page
from indexwalk.urls.shapes import family_of
from slicecore.markup import Element, words_of
from slicecore.urls import url_key

_SHORTEST_SURE_TITLE = 12
_MOST_ROWS = 60
_TELLING_COUNT = 10  # A smaller count can fit by chance.
_HIGHEST_ROW = 5
_MOST_AGREE = 0.6
_WIDEST_ZONE = timedelta(hours=14).total_seconds()
_ROUNDING = 60
_LABELLED = re.compile(r"(?<!\w)([^\W\d]+):? \d|\d ([^\W\d]+)")
_REPLIES = re.compile(r"repl|antwort|répons|respuest|ответ|回复|comment|answer|posts", re.I)
_STARTED = re.compile(r"start|creat|first|erstellt", re.I)


@dataclass(eq=False)
class SampledRow:
    """`thread` is the sampled page that the row leads to, if there is one."""

    page: SamplePage
    element: Element
    link: SampleLink
    thread: SamplePage | None


class Listing(NamedTuple):
    rules: dict[str, list[str]]
    rows: list[SampledRow]


def titled_links(
    pages: list[SamplePage], targets: list[SamplePage]
) -> Iterator[tuple[SamplePage, SampleLink, SamplePage]]:
    """Yield each link that bears the title of a target. A saved link's address may be dead."""
    by_key = {key: target for target in targets for key in target.keys}
    for page in pages:
        for link in page.links:
            target = by_key.get(url_key(link.url))
            if target is None and len(link.words) >= _SHORTEST_SURE_TITLE:
                named = [each for each in targets if each.title.startswith(link.words)]
                is_most = len(named) == 1 and 3 * len(link.words) > len(named[0].title)
                target = named[0] if is_most and not named[0].asked else None
            if target and target is not page and target.is_titled(link.words):
                yield page, link, target


def find_listing(pages: list[SamplePage], threads: list[SamplePage]) -> Listing | None:
    """Return the rows of the column whose links lead to the threads, and to most others."""
    leads = {link.anchor: (link, to) for _, link, to in titled_links(pages, threads)}
    if not leads:
        return None
    path = link_path(pages, [link for link, _ in leads.values()])
    return listing_of(path, pages, {link.url: to for link, to in leads.values()})


def link_path(pages: list[SamplePage], known: list[SampleLink]) -> str:
    families = {family_of(link.url) for link in known}
    urls = {
        link.anchor: link.url
        for page in pages
        for link in page.links
        if family_of(link.url) in families and not link.words.isdecimal() and link.words
    }
    anchors = {link.anchor: link.url for link in known}

    def merit(path: str) -> float:
        column = column_of(path, pages)
        found = [anchor for nodes in column.values() for anchor in nodes]
        distinct = sum(len({urls.get(a) for a in nodes} - {None}) for nodes in column.values())
        hits = len({anchors[anchor] for anchor in found if anchor in anchors})
        return hits and hits * distinct**0.5 * (distinct / len(found)) ** 3

    examples = {signature(anchor): anchor for anchor in anchors}
    sources = [path for anchor in islice(examples.values(), 6) for path in _link_paths(anchor)]
    return max(dict.fromkeys(sources), key=merit)


def _link_paths(anchor: Element) -> list[str]:
    """A link is not counted by its place, because icons come and go before a title."""
    sources = (re.sub(r"a\[\d+\]$", "a[normalize-space()][1]", path) for path in paths(anchor))
    return [*sources, *paths(anchor)]


def listing_of(path: str, pages: list[SamplePage], threads: dict[str, SamplePage]) -> Listing:
    column = column_of(path, pages)
    record, parts = records_around(path, column)
    rows = []
    for page in column:
        document = page.fresh() if parts else page.document  # Wrapping parts changes the tree.
        anchors = set(rule(path).elements(document.root))
        for element in with_parts(rule(record).elements(document.root), Rules(parts)):
            anchor = next((a for a in element.iter("a") if a in anchors), None)
            if anchor is not None and (url := document.link(anchor.get("href"))):
                link = SampleLink(anchor, url, words_of(anchor))
                rows.append(SampledRow(page, element, link, threads.get(url)))
    pairs = [(row.element, row.link.anchor) for row in rows[:: len(rows) // _MOST_ROWS + 1]]
    rules = {"row": [record], "row_parts": [parts] if parts else [], "link": paths_to_all(pairs)}
    return Listing(rules, rows)


def count_rules(rows: list[SampledRow], read: dict[SamplePage, Page]) -> dict[str, list[str]]:
    """Return the rule for the number that equals the threads' replies, or else their posts."""
    sizes = {
        row: len(read[row.thread].posts)
        for row in rows
        if row.thread in read and row.thread and read[row.thread].pager.last == 1
    }
    ranks: dict[tuple[str, str], tuple[Any, ...]] = {}
    for source in _count_sources([row.element for row in sizes]):
        numbers = {row: Rules(source).number(row.element) for row in sizes}
        for entry, opening in (("replies", 1), ("posts", 0)):
            agreed = sum(number == sizes[row] - opening for row, number in numbers.items())
            shown = sum(number is not None for number in numbers.values())
            if agreed >= max(_MOST_AGREE * shown, len(sizes) / 4, 1):
                column = [Rules(source).number(row.element) for row in rows[:_MOST_ROWS]]
                # A count that is ever zero leaves out the opening post, so that must be missing.
                name = "replies" if 0 in column else entry
                is_named = bool(_REPLIES.search(source))
                ranks[name, source] = (agreed, name == entry, is_named, len(set(column)) > 1)
    best = max(ranks, key=ranks.__getitem__, default=None)
    return {best[0]: [best[1]]} if best else {}


def thread_count_rules(listings: dict[Element, Page]) -> list[str]:
    """Return the rule for the number, beside each link, that fits the pages of its listing."""
    ranges = {}
    for anchor, page in listings.items():
        usual, last = sum(not row.sticky for row in page.rows), page.pager.last
        if page.pager.number == 1 and usual and not page.forums:
            ranges[anchor] = range(max(last - 1, 1) * usual, last * len(page.rows) + 1)
    if max((counts.start for counts in ranges.values()), default=0) < _TELLING_COUNT:
        return []
    for height in range(1, _HIGHEST_ROW + 1):
        climb = f"ancestor::*[{height}]"
        for source in _count_sources([row for a in ranges for row in rule(climb).elements(a)]):
            counts = Rules(f"{climb}/{source}")
            if all(counts.number(anchor) in fitting for anchor, fitting in ranges.items()):
                return [f"{climb}/{source}"]
    return []


def labelled_replies(rows: list[SampledRow]) -> list[str]:
    """Return a rule for a count that is labelled as replies, where no thread can confirm one."""
    sources = _count_sources([row.element for row in rows[:_MOST_ROWS]])
    named = (s for s in sources if re.search(r"(?i)repl|antw|répo|отве|回复", s.rpartition("/")[2]))
    shown = islice((source for source in named if not re.search("(?i)last", source)), 1)
    return [*shown, r".//*[@title] @title ~ (?i)^replies:? (\d+)"]


def _count_sources(rows: list[Element]) -> Iterator[str]:
    def has_number(element: Element) -> bool:
        words = words_of(element)
        return len(words) < 80 and bool(re.search(r"\d", words))

    tops = ((row, filter(has_number, row.iter())) for row in rows[:8])
    seen = set()
    for path in paths_within(tops):
        values = tuple(next(rule(path).values(row), "") for row in rows)
        if values in seen:
            continue
        seen.add(values)
        if not any(map(looks_like_date, (v for v in values if not v.isdecimal()))):
            yield path
        for before, after in dict.fromkeys(_LABELLED.findall(max(values, key=len))):
            label = (before or after)[:4]  # Its ending can change with the number.
            number = r"(\d[\d,.]*[kK]?)"
            yield rf"{path} ~ {label}\w*:? {number}" if before else f"{path} ~ {number} {label}"


def row_date_rules(
    rows: list[SampledRow], read: dict[SamplePage, Page], habits: DateHabits
) -> dict[str, list[str]]:
    """Return the rules for the dates that equal those of the threads' first and last posts."""
    known = [row for row in rows if row.thread in read][:_MOST_ROWS]
    rows = list(dict.fromkeys([*known, *rows[:: len(rows) // 20 + 1]]))
    firsts, lasts = {}, {}
    for row in known:
        page = read[row.thread]  # type: ignore[index]
        dates = sorted((p.created for p in page.posts if p.created and p.created.span), key=_time)
        if dates and page.pager.number == 1:
            firsts[row] = dates[0]
        if dates and page.pager.last == page.pager.number:
            lasts[row] = dates[-1]
    columns = date_columns(rows, habits)
    as_first = {source: _agreement(column, firsts) for source, column in columns.items()}
    as_last = {source: _agreement(column, lasts) for source, column in columns.items()}
    for source in columns:  # A column that fits both, as vague dates do, goes by its name.
        if as_first[source] > as_last[source] or (as_first[source] and _STARTED.search(source)):
            as_last[source] *= as_last[source] > as_first[source] + 0.2
    return choose_dates(columns, as_first, as_last)


def date_columns(rows: list[SampledRow], habits: DateHabits) -> dict[str, dict[SampledRow, Stamp]]:
    """Return the readable dates that each rule finds, outside the titles."""
    tops = [(row.element, row.element.iter()) for row in rows[:: len(rows) // 10 + 1]]
    columns = {}
    for source in date_sources(tops, [row.element for row in rows]):
        stamps = {row: stamp for row in rows if (stamp := rule(source).stamp(row.element))}
        if any(
            row.link.words in stamp.text for row, stamp in stamps.items() if len(row.link.words) > 9
        ):
            continue
        now = next((row.page.now for row in stamps), None)
        DateReader(habits, now).read(list(stamps.values()), None, None)
        if readable := {row: stamp for row, stamp in stamps.items() if stamp.span}:
            columns[source] = readable
    return columns


def choose_dates(
    columns: dict[str, dict[SampledRow, Stamp]],
    as_first: dict[str, float],
    as_last: dict[str, float],
) -> dict[str, list[str]]:
    """Of columns that fit alike, the latest is the last post's and the earliest is the start."""

    def rank(source: str, fit: float, sign: int) -> tuple[float, ...]:
        stamps = columns[source].values()
        is_exact = fmean(stamp.precision in ("second", "minute") for stamp in stamps)
        is_zoned = fmean(bool(stamp.machine) for stamp in stamps)
        day = fmean(map(_time, stamps)) // 86400
        tightness = -looseness(source, next(iter(columns[source])).element) - ("text()" in source)
        return fit, len(stamps), is_exact, is_zoned, sign * day, tightness

    last = max((s for s in columns if as_last[s]), key=lambda s: rank(s, as_last[s], 1), default="")
    ends = columns.get(last, {})

    def precedes_last(source: str) -> bool:
        pairs = [(stamp, ends[row]) for row, stamp in columns[source].items() if row in ends]
        is_earlier = any(not agree(one, two) for one, two in pairs)
        is_never_later = fmean([_time(a) <= _time(b) or agree(a, b) for a, b in pairs] or [1]) > 0.9
        return not last or (is_earlier and is_never_later)

    starts = (source for source in columns if as_first[source] and precedes_last(source))
    start = max(starts, key=lambda s: rank(s, as_first[s], -1), default="")
    return {entry: [s] for entry, s in (("started", start), ("last_post", last)) if s}


def _agreement(column: dict[SampledRow, Stamp], posts: dict[SampledRow, Stamp]) -> float:
    """Return the share of rows whose date is the post's, or 0 if that is too low."""
    flags = [agree(column[row], stamp) for row, stamp in posts.items() if row in column]
    return sum(flags) / len(posts) if flags and fmean(flags) >= _MOST_AGREE else 0


def agree(one: Stamp, two: Stamp) -> bool:
    """Return whether two dates can be the same moment. Only one of them may name its zone."""
    if not (one.span and two.span):
        return False
    slack = _ROUNDING if bool(one.machine) == bool(two.machine) else _WIDEST_ZONE
    return (
        one.span.earliest - slack <= two.span.latest
        and two.span.earliest - slack <= one.span.latest
    )


def _time(stamp: Stamp) -> float:
    return stamp.span.earliest if stamp.span else 0
