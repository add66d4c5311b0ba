"""Chooses the rules for a post's date, by how dates behave down a column of posts."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from statistics import fmean

from indexwalk.dates.reader import DateHabits, DateReader
from indexwalk.dates.shapes import looks_like_date
from indexwalk.dates.stamp import Stamp
from indexwalk.learn.fields import SampledPost, cover
from indexwalk.learn.paths import looseness, paths_within, rule
from indexwalk.learn.sample import has_date_attribute
from slicecore.markup import Element, words_of

_FEW_THREADS = 4
_DIGIT = re.compile(r"\d")
_OF_A_MEMBER = (
    r"join|regist|member since|last (?:seen|visit|online|active|login)|anmeld|angemeldet|dabei seit"
    r"|inscri|iscritt|dołącz|rejestr|регистр|注册|登录"
)
_OTHER_DATE = re.compile(rf"(?i){_OF_A_MEMBER}|edit|modif|updat|bearbeit|geändert|редакт|编辑")
# The label can have an element of its own, and a weekday and a month can follow it.
_MEMBERS_LABEL = re.compile(
    rf"(?i)(?:{_OF_A_MEMBER})\w*(?: \w\w| date)? ?[:：] ?(?:[^\W\d]+,? ){{0,2}}$"
)


def date_sources(
    tops: list[tuple[Element, Iterator[Element]]], records: list[Element]
) -> list[str]:
    """Return rules for the dates in some records: elements, their own text, and attributes."""

    def may_be_date(element: Element) -> bool:
        words = words_of(element)
        own = " ".join(" ".join(element.xpath("text()")).split())  # type: ignore[arg-type]
        is_shown = looks_like_date(words) or looks_like_date(own[:100])
        stated = element.get("content") or element.get("title") or ""
        return is_shown or has_date_attribute(element) or looks_like_date(stated)

    seen: dict[object, str] = {}
    for path in paths_within((top, filter(may_be_date, elements)) for top, elements in tops):
        found = tuple(next(iter(rule(path).elements(record)), None) for record in records)
        seen.setdefault(found, path)
    return [
        source
        for path in seen.values()
        for source in (path, f"({path})[1]/text()", f"{path} @title", f"{path} @content")
    ]


def date_rules(
    posts: list[SampledPost], known: list[str], language: str, author: Sequence[str] = ()
) -> list[str]:
    def propose(left: list[SampledPost]) -> list[str]:
        tops = [(post.element, post.around_body()) for post in left]
        return date_sources(tops, [post.element for post in left])

    def score(source: str, left: list[SampledPost], earlier: list[str]) -> float:
        if author and _is_fixed_for_each_member(source, left, author[0]):
            return 0
        return _date_score(source, left, language, is_fallback=bool(earlier))

    found = cover(posts, known, propose, score)
    # Without any rule, a board that shows no dates has its posts stored undated.
    is_dated = any(rule(source).stamp(post.element) for post in posts for source in found)
    return found if is_dated else []


def _date_score(source: str, posts: list[SampledPost], language: str, is_fallback: bool) -> float:
    """A post's date is in order, differs from its neighbours', and is as exact as can be had.

    A post that the earlier rules find no date in may have none, so a doubtful one will not do.
    """
    stamps = {post: stamp for post in posts if (stamp := rule(source).stamp(post.element))}
    if not stamps:
        return 0
    texts = [" ".join(stamp.text.split()) for stamp in stamps.values()]
    has_subject = any(
        len(post.page.title) > 8 and post.page.title[:12] in stamp.text
        for post, stamp in stamps.items()
    )
    DateReader(DateHabits(language), posts[0].page.now).read(list(stamps.values()), None, None)
    if all(stamp.is_of_edit for stamp in stamps.values()) or _is_of_template(stamps):
        return 0
    if fmean(map(_has_members_label, texts, stamps.values(), stamps)) > 0.5:
        return 0
    labels = [
        text.partition(stamp.text)[0][-30:] if stamp.text else ""
        for text, stamp in zip(texts, stamps.values(), strict=True)
    ]
    is_other = fmean(bool(_OTHER_DATE.search(label)) for label in labels) > 0.5
    is_other |= bool(_OTHER_DATE.search(source.rpartition("/")[2]))
    if is_fallback and (is_other or all(_is_day_in_text(s, post) for post, s in stamps.items())):
        return 0
    is_other |= fmean(_is_mentioned(s, source, post) for post, s in stamps.items()) > 0.5
    spans = [
        (one.span, two.span)
        for (first, one), (second, two) in pairwise(stamps.items())
        if first.page is second.page and one.span and two.span
    ]
    rising = fmean([one.earliest <= two.latest for one, two in spans] or [1])
    falling = fmean([one.latest >= two.earliest for one, two in spans] or [1])
    variety = len({stamp.machine or stamp.text for stamp in stamps.values()}) / len(stamps)
    quality = sum(map(_exactness, stamps.values())) / len(posts)
    wordiness = min(fmean(map(len, texts)), 300) / 3000 + 0.02 * ("text()" in source)
    wordiness += 0.02 * looseness(source, next(iter(stamps)).element)
    score = quality * max(rising, falling) ** 2 * (0.3 + 0.7 * variety) * (1 - wordiness)
    return score * (0.2 if is_other else 1) * (0.9 if has_subject else 1)


def _is_of_template(stamps: dict[SampledPost, Stamp]) -> bool:
    """One date on page after page is that of the saving. "2 years ago" can truly be everyone's."""
    shown, *others = {stamp.machine or stamp.text for stamp in stamps.values()}
    titles = {post.page.title for post in stamps}
    return not others and len(titles) > _FEW_THREADS and bool(re.search(r"\d{4}", shown))


def _is_fixed_for_each_member(source: str, posts: list[SampledPost], author: str) -> bool:
    """A member's own date, in any language, is the same in every thread, and nobody else's."""
    by_name: dict[str, dict[str, str]] = defaultdict(dict)
    distinct = {post.text: post for post in posts}  # A thread can be saved in two views.
    for post in distinct.values():
        if (name := post.value(author)) and (stamp := rule(source).stamp(post.element)):
            by_name[name][post.page.title] = stamp.machine or stamp.text
    regulars = [set(dates.values()) for dates in by_name.values() if len(dates) > 1]
    fixed = {date for dates in regulars if len(dates) == 1 for date in dates}
    return len(fixed) > max(0.7 * len(regulars), 2)


def _has_members_label(text: str, read: Stamp, post: SampledPost) -> bool:
    """Return whether the date that was read in a text follows a label such as "Joined:"."""
    first_digit, place = _DIGIT.search(text, max(text.find(read.text), 0)), post.words.find(text)
    if first_digit is None or place < 0:
        return False
    return bool(_MEMBERS_LABEL.search(post.words[: place + first_digit.start()][-50:]))


def _is_day_in_text(stamp: Stamp, post: SampledPost) -> bool:
    return stamp.precision == "day" and stamp.text in post.text


def _is_mentioned(stamp: Stamp, source: str, post: SampledPost) -> bool:
    """Return whether the date comes from the member's text, most of which the rule takes in."""
    shown, text = post.value(source) or "", post.text
    return 2 * len(shown) > len(text) and stamp.text in text


def _exactness(stamp: Stamp) -> float:
    if stamp.span is None:
        is_date = looks_like_date(stamp.text) or stamp.machine
        return 0.3 if is_date else -1
    if stamp.at and stamp.at.tzinfo:
        return 1
    return 0.95 if stamp.precision in ("second", "minute") else 0.7
