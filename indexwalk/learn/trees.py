"""Learns the rows of a listing that shows each thread as a tree of links to its replies."""

import re
from collections import Counter

from indexwalk.dates.shapes import looks_like_date
from indexwalk.learn.paths import paths, rule, steps, tag_of
from indexwalk.learn.sample import SampleLink, SamplePage
from indexwalk.urls.shapes import family_of, own_id_of
from slicecore.markup import Element, words_of

_FEWEST_REPLIES = 3


def tree_rules(page: SamplePage) -> tuple[dict[str, list[str]], list[str]] | None:
    """Return the rules for rows and the threads' addresses, or None if the page has no trees."""
    lines = _dated_lines(page)
    replies = Counter(family_of(link.url) for link, items in lines.items() if len(items) > 1)
    family, count = max(replies.items(), key=lambda pair: pair[1], default=("", 0))
    titles = {
        items[0]: link
        for link, items in lines.items()
        if len(items) == 1 and family_of(link.url) == family
    }
    wholes = [whole for row, title in titles.items() if (whole := _whole_thread(page, row, title))]
    if count < _FEWEST_REPLIES or len(wholes) <= len(titles) / 2:
        return None
    row = next(iter(titles))
    tree = next(row.iterancestors())
    to_post = _by_address(titles[row])
    date = [f"({path})[1]" for path in paths(_date_in(row)[0], row)[:1]]
    rules = {
        "row": [f".//{(steps(tree) or [tag_of(tree)])[0]}/li[not(ancestor::li)]"],
        # A tree without a link to its whole thread has no known address, and so counts as unread.
        "link": [f".//{_by_address(wholes[0])}", f".//{to_post}"],
        "reply": [f".//li//{to_post}[normalize-space()]"],
        "started": date,
        "last_post": date,
    }
    return rules, [link.url for link in wholes]


def replies_in_trees(page: SamplePage) -> list[SampleLink]:
    """Return the links on dated lines that are nested in a line with a link of the same kind."""
    lines = _dated_lines(page)
    kinds = {(items[0], family_of(link.url)) for link, items in lines.items()}
    nested = ((link, items[1]) for link, items in lines.items() if len(items) > 1)
    return [link for link, above in nested if (above, family_of(link.url)) in kinds]


def _dated_lines(page: SamplePage) -> dict[SampleLink, list[Element]]:
    """Return the links in dated list items, each with the items around it."""
    return {
        link: items
        for link in page.links
        if link.words and (items := [*link.anchor.iterancestors("li")]) and _date_in(items[0])
    }


def _date_in(item: Element) -> list[Element]:
    """Return the dates on a list item's own line."""
    leaves = rule("./*[not(self::ul or self::ol)]/descendant-or-self::*[not(*)]").elements(item)
    return [leaf for leaf in leaves if leaf.tag != "a" and looks_like_date(words_of(leaf))]


def _whole_thread(page: SamplePage, row: Element, title: SampleLink) -> SampleLink | None:
    """Return the link beside a title that has the same id in another kind of address."""
    beside = (link for link in page.links if next(link.anchor.iterancestors("li"), None) is row)
    others = (link for link in beside if family_of(link.url) != family_of(title.url))
    return next((link for link in others if own_id_of(link.url) == own_id_of(title.url)), None)


def _by_address(link: SampleLink) -> str:
    """Return a step for links whose addresses begin as this one does, up to its number."""
    start = re.split(r'[" \d]', link.anchor.get("href", ""))[0]
    return f'a[starts-with(@href, "{start}")]'
