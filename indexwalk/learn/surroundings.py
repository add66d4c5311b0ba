"""Learns the rules for what pages show around their posts and rows: title, trail and clock."""

import re
from collections.abc import Callable, Iterator
from itertools import islice, takewhile

from indexwalk.dates.shapes import find_date, looks_like_date
from indexwalk.dates.times import find_time
from indexwalk.dates.zones import zone_of_clock
from indexwalk.learn.paths import named_steps, paths, rule
from indexwalk.learn.sample import Sample, SamplePage
from slicecore.markup import Element, words_of

_CLOCK = (
    r"(?i)(?:current time|time (?:now is|is now|now)|it is (?:currently|now)|es ist jetzt"
    r"|aktuelle zeit|il est actuellement|nous sommes le|hora actual|текущее время|сейчас:"
    r"|(?:forum|board|server) time|forumszeit)(.{0,50}?\d:\d\d(?::\d\d)?(?: ?[ap]m)?)"
)
_ZONE = (
    r"(?i)(?:all times|time ?zone|alle zeit|fuseau|heures (?:sont )?au|horarios|часовой"
    r"|^GMT[-+]\d).{0,120}"
)
_TRAIL_NAME = re.compile(r"crumb|navigat|linktree|navbit|path|location|trail", re.IGNORECASE)
_SEPARATOR = r"\s[-–—|•»:/›<>·]+\s"
_PAGES_TO_TRY = 8
_LONGEST_TRAIL = 6
_TOP_TEXTS = 25


def title_rules(titles: dict[SamplePage, str], pages: list[SamplePage]) -> list[str]:
    """Return the rule that gives pages the titles that links gave them, and two fallbacks."""
    titles = dict(islice(titles.items(), _PAGES_TO_TRY))
    sources = [
        path
        for page, title in islice(titles.items(), 3)
        for holder in islice((text.holder for text in page.texts if text.words == title), 3)
        for path in paths(holder)
    ]
    trimmed = _trimmed_title(pages)
    headings = (tag for tag in (".//h1", ".//h2") if not _is_constant(tag, pages))
    sources = [*headings, trimmed, *sources]

    def merit(source: str) -> int:
        shown = {page: next(rule(source).values(page.root), None) for page in pages[:_PAGES_TO_TRY]}
        if not titles:
            return len({v for page, v in shown.items() if v and page.title.startswith(v)})
        return sum(next(rule(source).values(page.root), None) == t for page, t in titles.items())

    return list(dict.fromkeys([max(sources, key=merit), trimmed, ".//title"]))


def _is_constant(source: str, pages: list[SamplePage]) -> bool:
    shown = {next(rule(source).values(page.root), None) for page in pages}
    return len(pages) > 2 and len(shown) == 1


def _trimmed_title(pages: list[SamplePage]) -> str:
    """Return a rule for the page's title, without the start and end that all pages share."""
    titles = list({page.title for page in pages})
    titles = titles if len(titles) > 1 else []
    start = re.match(rf".*{_SEPARATOR}", _shared_start(titles))
    end = re.search(rf"{_SEPARATOR}.*", _shared_start([title[::-1] for title in titles])[::-1])
    before, after = (re.escape(found[0]) if found else "" for found in (start, end))
    return f".//title ~ ^{before}(.+?){after}$".replace("\\ ", " ")


def _shared_start(texts: list[str]) -> str:
    columns = takewhile(lambda letters: len(set(letters)) == 1, zip(*texts, strict=False))
    return "".join(letters[0] for letters in columns)


def trail_rules(
    forums: dict[SamplePage, str | None], forum_id: Callable[[str], str | None]
) -> list[str]:
    """Return the rule for the box whose last link to a forum is to the page's own."""
    forums = dict(islice(forums.items(), _PAGES_TO_TRY))
    ids = {
        link.anchor: found
        for page in forums
        for link in page.links
        if link.words and (found := forum_id(link.url))
    }

    def merit(source: str) -> tuple[int, bool, int]:
        right = length = 0
        for page, own in forums.items():
            trail = list(
                dict.fromkeys(ids[a] for a in rule(source).elements(page.root) if a in ids)
            )
            if 0 < len(trail) <= _LONGEST_TRAIL and own in (None, trail[-1]):
                right, length = right + 1, length + len(trail)
        return right, bool(_TRAIL_NAME.search(source)), length

    boxes = (above for anchor in islice(ids, 20) for above in islice(anchor.iterancestors(), 4))
    sources = dict.fromkeys(f"(.//{step})[1]//a" for box in boxes for step in named_steps(box))
    best = max(sources, key=merit, default=None)
    is_sure = best and merit(best)[0] > len(forums) / 2 and (any(forums.values()) or merit(best)[1])
    return [best] if best and is_sure else []


def bare_table_rules(row: Element) -> list[str]:
    """Return a rule for this row's table with nothing under its headings, as in an empty forum."""
    headings = str(row.xpath("normalize-space(ancestor::table[1]/descendant::tr[1][th])"))
    if not headings or re.search('["~@]', headings):
        return []
    return [f'.//table[not(.//td)][normalize-space()="{headings}"]']


def clock_rules(sample: Sample, records: str) -> dict[str, list[str]]:
    """Return rules for the board's present time and its zone, outside what members wrote."""
    pages = sample.pages[:_PAGES_TO_TRY]
    rules = {}
    for entry, pattern in (("clock", _CLOCK), ("zone", _ZONE)):
        lines = (line for page in pages for line in islice(_lines_with(page, pattern, records), 1))
        sources = (f"{path} ~ {pattern}" for line in lines for path in paths(line))
        rules[entry] = _on_most_pages(sources, pages)
    if not rules["clock"]:
        tops = (text for text in pages[0].texts[:_TOP_TEXTS] if looks_like_date(text.words))
        sources = (path for text in tops for path in paths(text.holder))
        rules["clock"] = [
            *islice((s for s in sources if _tells_time(s, pages, sample.language)), 1)
        ]
    return {entry: sources for entry, sources in rules.items() if sources}


def _lines_with(page: SamplePage, pattern: str, records: str) -> Iterator[Element]:
    written = set(rule(records).elements(page.root))
    label = re.compile(pattern.partition("(.{")[0])
    for text in page.texts:
        is_title = text.link is not None  # A thread can be about time zones.
        if len(text.words) < 120 and not is_title and label.search(text.words):
            chain = [text.holder, *text.holder.iterancestors()]
            if written.isdisjoint(chain):
                yield from (line for line in chain[:3] if re.search(pattern, words_of(line)))


def _on_most_pages(sources: Iterator[str], pages: list[SamplePage]) -> list[str]:
    counts = {
        source: sum(bool(rule(source).elements(page.root)) for page in pages)
        for source in islice(dict.fromkeys(sources), 12)
    }
    return sorted(counts, key=lambda source: -counts[source])[:1]


def _tells_time(source: str, pages: list[SamplePage], language: str) -> bool:
    """Return whether a rule finds, on every page, the time at which it was served in one zone."""
    zones = set()
    for page in pages:
        text = next(rule(source).values(page.root), "")
        shape, clock = find_date(text, language), find_time(text)
        if not (page.now and shape and shape.days and clock):
            return False
        zones.add(zone_of_clock(min(shape.days.values()), clock, page.now))
    return len(zones) == 1 and None not in zones
