"""Learns the template's lines between which a text stands that has no element of its own."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from indexwalk.dates.shapes import find_date, looks_like_date
from indexwalk.extract.loose_text import Line, Tag, lines_of, loose_text, tags_of
from indexwalk.extract.profile import compiled
from indexwalk.extract.rules import Rules
from indexwalk.learn.bodies import PostKind
from indexwalk.learn.fields import MOST_POSTS, SampledPost
from indexwalk.learn.paths import named_steps
from indexwalk.learn.records import column_of
from indexwalk.learn.sample import Sample
from slicecore.markup import Element, words_of

_NEARLY_ALL = 0.85
_SOME = 0.15
_FEWEST = 2
_LONGEST_NOTICE = 40
_LABEL = re.compile(r"[^\d:]{0,40}:?")
_NUMBER = re.compile(r"\d+")
_WORD = re.compile(r"[^\W\d]{3,}")
_CLOCK_LINE = r".*\d:\d\d"

Entries = dict[str, list[str]]


class _Post(NamedTuple):
    tags: list[Tag]
    lines: list[Line]

    def has(self, line: Line, name: str) -> bool:
        starts = (each for event, each in self.tags[line.start : line.end] if event == "start")
        return any(element.tag == name for element in starts)


def unwrapped_posts(sample: Sample, kind: PostKind) -> tuple[str, Entries] | None:
    """Return a wider rule for posts and the patterns for their texts, if a few lack a wrapper."""
    known = column_of(kind.post, list(kind.bodies))
    posts = {post for found in known.values() for post in found}
    bodies = [body for found in kind.bodies.values() for body in found if body.getparent() in posts]
    for step in named_steps(next(bodies[0].iterancestors())) if bodies else ():
        wider = column_of(f".//{step}", sample.pages)
        others = [post for found in wider.values() for post in found if post not in posts]
        if not 0 < len(others) <= _SOME * len(posts) or sum(map(len, wider.values())) < len(posts):
            continue
        patterns = _around_bodies(bodies[:MOST_POSTS])
        texts = (loose_text(post, compiled(patterns)) for post in others)
        if any(text is not None and _has_bare_writing(sample, text) for text in texts):
            return f".//{step}", patterns
    return None


def _has_bare_writing(sample: Sample, text: Element) -> bool:
    """A notice in place of a deleted text recurs, or has an element of its own."""
    runs = (" ".join((run or "").split()) for run in (text.text, *(kid.tail for kid in text)))
    return any(len(words) > _LONGEST_NOTICE and not sample.recurs(words) for words in runs)


def within_bodies(posts: list[SampledPost], rules: Entries, language: str) -> Entries:
    """Return the patterns for texts that share an element with their byline and fixed words.

    They hold only if all that they leave out, apart from name and date, is in most posts.
    """
    posts, dates, authors = posts[:MOST_POSTS], Rules(rules["date"]), Rules(rules["author"])
    names = {post: authors.value(post.element) or "" for post in posts}
    if sum(name in words_of(post.body) for post, name in names.items() if name) <= len(posts) / 2:
        return {}
    patterns = below_dates({post.element: dates.value(post.element) or "" for post in posts})
    left_out: list[set[str]] = []
    for post in posts:
        text = loose_text(post.element, compiled(patterns))
        kept, held = _words(text), _words(post.body)
        if text is None or kept - held:
            return {}
        date = find_date(dates.value(post.element) or "", language)
        byline = f"{names[post]} {date.text if date else ''}"
        left_out.append(set(held - kept) - set(_WORD.findall(byline)))
    counts = Counter(word for words in left_out for word in words)
    return patterns if counts and min(counts.values()) > len(posts) / 2 else {}


def _words(element: Element | None) -> Counter[str]:
    lines = [] if element is None else lines_of(tags_of(element))
    return Counter(word for line in lines for word in _WORD.findall(line.words))


def _around_bodies(bodies: list[Element]) -> Entries:
    """Return the patterns of the lines that stand next to the texts that do have an element."""
    heads, feet = [], []
    for body in bodies:
        tags = tags_of(next(body.iterancestors()))
        start, end = tags.index(("start", body)), tags.index(("end", body))
        lines = list(lines_of(tags))
        heads += [line.words for line in lines if line.end <= start][-1:]
        feet += [_label(line) for line in lines if line.start >= end][:1]
    usual = (label for label, count in Counter(feet).items() if count >= _FEWEST)
    return {"after": [_byline_pattern(heads)], "before": list(map(_pattern, usual))}


def below_dates(dated: dict[Element, str]) -> Entries:
    """Return the patterns of a byline, and of the first of the template's lines that follows it.

    Each post is given with its date as some other page shows it, which tells which line has it.
    """
    posts = []
    for element, date in dated.items():
        tags, numbers = tags_of(element), set(_NUMBER.findall(date))
        post = _Post(tags, list(lines_of(tags)))
        fits = {
            at: len(numbers.intersection(_NUMBER.findall(line.words)))
            for at, line in enumerate(post.lines)
            if looks_like_date(line.words) and not post.has(line, "li")
        }
        if fits:
            posts.append(_Post(tags, post.lines[max(fits, key=fits.__getitem__) :]))
    counts = Counter(label for post in posts for label in set(map(_label, post.lines)))
    shares = {label: count / len(posts) * (count >= _FEWEST) for label, count in counts.items()}
    after, before = [_byline_pattern([post.lines[0].words for post in posts])], []
    for post in posts:
        rest = list(_further_byline(post, shares))
        after += map(_pattern, rest)
        before.append(_pattern(_next_part(post, len(rest) + 1, shares)))
    return {"after": list(dict.fromkeys(after)), "before": list(dict.fromkeys(before))}


def _further_byline(post: _Post, shares: dict[str, float]) -> Iterator[str]:
    """Yield labels such as "Subject:". One that only some posts have must come with a link."""
    for line in post.lines[1:]:
        label = _label(line)
        is_usual = shares[label] >= (_SOME if post.has(line, "a") else _NEARLY_ALL)
        if not (is_usual and label.endswith(":")) or _is_heading(post, line):
            return
        yield label


def _next_part(post: _Post, first: int, shares: dict[str, float]) -> str:
    """Members end alike too, so words that only some pages have must be a heading."""
    for line in post.lines[first:]:
        label = _label(line)
        is_heading = shares[label] >= _SOME and _is_heading(post, line)
        if label and (is_heading or shares[label] >= _NEARLY_ALL):
            return label
    return ""


def _is_heading(post: _Post, line: Line) -> bool:
    """Return whether a line comes directly after a ruler, or before a list of links."""
    at = post.lines.index(line)
    above, below = post.lines[at - 1], post.lines[min(at + 1, len(post.lines) - 1)]
    heads_list = post.has(below, "li") and post.has(below, "a") and line.words == _label(line)
    return heads_list or post.has(Line("", above.end, line.end), "hr")


def _label(line: Line) -> str:
    """Return a line's words up to its first colon or number."""
    found = _LABEL.match(line.words)
    return found[0].strip() if found else ""


def _byline_pattern(lines: list[str]) -> str:
    for length in (2, 1):
        starts = Counter(" ".join(words.split()[:length]) for words in lines)
        for start, count in starts.most_common(1):
            if count >= _NEARLY_ALL * len(lines) and not _NUMBER.search(start):
                return _pattern(start)
    return _CLOCK_LINE


def _pattern(label: str) -> str:
    return re.escape(label).replace(r"\ ", " ") or "$"
