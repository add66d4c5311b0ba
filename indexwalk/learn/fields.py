"""Chooses the rules for a post's author, date and id, by how their values behave down a column."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from heapq import nlargest
from itertools import islice, pairwise
from statistics import fmean

from indexwalk.dates.reader import DateHabits, DateReader
from indexwalk.dates.shapes import find_date, looks_like_date
from indexwalk.dates.stamp import Stamp
from indexwalk.learn.paths import looseness, paths_within, rule, tag_of
from indexwalk.learn.sample import SamplePage, has_date_attribute
from slicecore.markup import Element, words_of

_MOST_POSTS = 80
_MOST_EXAMPLES = 12
_SHORTLIST = 8
_MOST_ALTERNATIVES = 4
_MOST_ELEMENTS = 250
_LONGEST_LINE = 200
_LONGEST_NAME = 50
_LEAST_SCORE = 0.1
_UNSHOWN = ("select", "option", "style")
_TOKEN = re.compile(r"\0|\w+|[^\w\s]")
_WEEKDAY = re.compile(r"\b(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)(?:\w*day)?\W*$")
_TEXT_BEFORE = "preceding::text()[normalize-space()][1]"
_BY = re.compile(r"(?:\b(?:by|von|par|por|door|from|author|autor)|作者|投稿者)\W*$", re.I)
_AUTHOR_NAME = re.compile(r"author|autor|user.?name|nick|poster|creator|name|\bby\b|who", re.I)
_OTHER_DETAIL = re.compile(r"title|rank|role|badge|status|group|location|subject|avatar", re.I)
_GUEST_MARK = r"(?i)^(.+?)(?: \((?:not verified|guest|gast|invité|nicht überprüft|гость)\))?$"
_OTHER_DATE = re.compile(
    r"join|regist|member since|last (?:seen|visit|online|active|login)|anmeld|angemeldet|dabei seit"
    r"|inscri|iscritt|dołącz|rejestr|регистр|注册|登录|edit|modif|updat|bearbeit|geändert|редакт|编辑",
    re.IGNORECASE,
)
_NUMBER_IN_NAME = re.compile(r"([A-Za-z_#-]{0,20}[=/.]?)(\d{1,15})(?!\d)")
_OF_A_POST = re.compile(r"post|msg|message|comment|reply|entry|answer|pid|\W[pmc][-_=]?\(", re.I)
_OF_ANOTHER = re.compile(r"user|uid|author|member|profil|avatar|attach|poll|time|date|\Wu=", re.I)


@dataclass(eq=False)
class SampledPost:
    """`row` is the text of its thread's row in a listing, if it is a page's first post."""

    page: SamplePage
    element: Element
    body: Element
    is_first: bool
    row: str | None = None

    def around_body(self) -> Iterator[Element]:
        """Yield the elements outside the text, and those at its head, where a byline can be."""
        inside = set(self.body.iterdescendants())
        inside -= {each for kid in islice(self.body, 3) for each in islice(kid.iter(), 10)}
        shown = (e for e in self.element.iter() if e.tag not in _UNSHOWN)
        return islice((e for e in shown if e not in inside), _MOST_ELEMENTS)

    @cached_property
    def frame(self) -> str:
        """The post's words, apart from its text."""
        return words_of(self.element).replace(words_of(self.body), " ")

    def value(self, source: str) -> str | None:
        return next(rule(source).values(self.element), None)


def _cover(
    posts: list[SampledPost],
    known: list[str],
    propose: Callable[[list[SampledPost]], Iterable[str]],
    score: Callable[[str, list[SampledPost], list[str]], float],
) -> list[str]:
    """Add the best rule for the posts that the known rules find nothing in, again and again."""
    found = list(known)
    for _ in range(_MOST_ALTERNATIVES):
        posts = [post for post in posts if not _has_value(post, found)]
        if not posts:
            break
        few = _few(posts)
        shortlist = nlargest(_SHORTLIST, propose(few), key=lambda source: score(source, few, found))
        scores = {source: score(source, posts[:_MOST_POSTS], found) for source in shortlist}
        best = max(scores, key=scores.__getitem__, default=None)
        if best is None or scores[best] < _LEAST_SCORE:
            break
        found.append(best)
    return found


def _few(posts: list[SampledPost]) -> list[SampledPost]:
    """Return some pairs of neighbours, from all over the sample."""
    starts = range(0, len(posts), 2 * len(posts) // _MOST_EXAMPLES + 1)
    return list(dict.fromkeys(post for start in starts for post in posts[start : start + 2]))


def _has_value(post: SampledPost, sources: list[str]) -> bool:
    return any(rule(source).stamp(post.element) for source in sources)


def _line_paths(posts: list[SampledPost], fits: Callable[[Element], bool]) -> list[str]:
    return paths_within((post.element, filter(fits, post.around_body())) for post in posts)


def _distinct(sources: Iterator[str], posts: list[SampledPost]) -> dict[str, list[str | None]]:
    """Return each rule's values. Of rules that find the same elements, the first is kept."""
    seen: dict[object, str] = {}
    for source in sources:
        found = tuple(next(iter(rule(source).elements(post.element)), None) for post in posts)
        seen.setdefault(found, source)
    return {source: [post.value(source) for post in posts] for source in seen.values()}


def author_rules(posts: list[SampledPost], known: list[str], language: str) -> list[str]:
    linked = {words_of(anchor) for post in posts for anchor in post.element.iter("a")}
    usual = _few(posts)
    found = _cover(
        posts,
        known,
        lambda left: _name_sources(left, list(dict.fromkeys([*left, *usual])), language),
        lambda source, left, found: (
            _author_score(source, _unnamed(left, found), linked)
            * _consistency(source, found, left, usual)
        ),
    )
    if found and not known:
        found += _guest_rule(usual, found, language)
        wider = [source for source in found[1:] if _supersedes(source, found[0], posts)]
        found = list(dict.fromkeys([*wider, *found]))
    return [_without_guest_mark(source, posts) for source in found]


def _unnamed(posts: list[SampledPost], found: list[str]) -> list[SampledPost]:
    """Leave out posts whose place for a name is blank: a deleted member has no name elsewhere."""

    def is_blank(post: SampledPost) -> bool:
        places = (place for source in found for place in rule(source).elements(post.element)[:1])
        return any(place.tag != "a" and not len(place) for place in places)

    return [post for post in posts if not is_blank(post)]


def _supersedes(source: str, first: str, posts: list[SampledPost]) -> bool:
    """Return whether a rule for guests reads members too, and so should be tried first.

    In a guest's post, the rule for a member's link can find an editor's or a commenter's.
    """
    found = (element for post in posts for element in rule(first).elements(post.element)[:1])
    if " ~ " in source or any(element.tag != "a" for element in found):
        return False  # A pattern can match a post's subject too, so a link is safer.
    agreed = 0
    for post in posts:
        own, other = post.value(source), post.value(first)
        if own and other and own != other and not _precedes(source, first, post.element):
            return False
        agreed += bool(own) and own == other
    return agreed > 1


def _precedes(one: str, two: str, post: Element) -> bool:
    """Return whether the first rule's element ends before the second's begins."""
    found = [element for source in (one, two) for element in rule(source).elements(post)[:1]]
    if len(found) < 2 or found[1] in found[0].iter():
        return False
    return next(element for element in post.iter() if element in found) is found[0]


def _name_sources(
    examples: list[SampledPost], posts: list[SampledPost], language: str
) -> Iterator[str]:
    """Yield rules for short lines, for their own text, and for what varies between fixed words."""
    lines = _line_paths(examples, _may_hold_a_name)
    for path, values in _distinct(iter(lines), posts).items():
        yield path
        yield f"({path})[1]/text()[normalize-space()][1]"
        for pattern in _slots([value for value in values if value], language):
            yield f"{path} ~ {pattern}"


def _may_hold_a_name(element: Element) -> bool:
    """A member's box can be long, and begin with the bare name."""
    start = (element.text or "").strip()
    is_box = len(element) > 1 and 0 < len(start) <= _LONGEST_NAME
    return is_box or 0 < len(words_of(element)) <= _LONGEST_LINE


def _slots(lines: list[str], language: str) -> Iterator[str]:
    """Yield a pattern for each run of words that varies, between words that all lines share."""
    lines = [line for line in dict.fromkeys(lines) if len(line) <= _LONGEST_LINE][:30]
    if len(lines) < 2:
        return
    tokens = [_TOKEN.findall(_without_date(line, language)) for line in lines]
    counts = Counter(token for each in tokens for token in set(each))
    fixed = {token for token, count in counts.items() if count >= 0.85 * len(lines)}
    shortest = min((each for each in tokens if fixed <= set(each)), key=len, default=[])
    marks = [token if token in fixed else None for token in shortest]
    for at, mark in enumerate(marks if fixed else ()):
        if mark is None and (at == 0 or marks[at - 1]):
            after = next((each for each in marks[at:] if each), None)
            before = _token_pattern(marks[at - 1]) if at else "^"
            if (word := marks[at - 2] if at > 1 else None) and word.isalpha():
                before = rf"{_token_pattern(word)}\s*{before}"  # A subject can have "by" too.
            yield rf"{before}\s*(\S.*?)\s*{_token_pattern(after)}"


def _without_date(line: str, language: str) -> str:
    shape = find_date(line, language) if looks_like_date(line) else None
    if shape is None:
        return line
    before, _, after = line.partition(shape.text)
    return f"{_WEEKDAY.sub('', before)} \0 {after}"


def _token_pattern(token: str | None) -> str:
    if token is None:
        return "$"
    if token == "\0":
        return r"(?<!\S)(?:\w+,? )??(?:\d+\W{1,2}\w+\W{1,2}\d|[^\W\d]+\.? \d+\w*,? \d|\d+ \w+ ago)"
    if token.isalnum():
        return rf"\b{token}\b"
    return rf"{re.escape(token)}(?!\S)" if token in "-.|" else re.escape(token)


def _is_name(value: str, page: SamplePage) -> bool:
    is_subject = len(value) > 12 and value.removeprefix("Re: ") in page.title
    is_count = bool(re.search(r"^\W*\d{0,4}\W*$|: ?\d|^Re:|:$|://|#\d|^[\[(]\d+\W", value))
    is_date = " " in value and looks_like_date(value) and len(re.findall(r"\d+", value)) > 1
    return len(value) <= _LONGEST_NAME and not (is_subject or is_count or is_date)


def _author_score(source: str, posts: list[SampledPost], linked: set[str]) -> float:
    """Names differ, are often links, and stand in their thread's row. Labels do none of that."""
    values = {post: value for post in posts if (value := post.value(source))}
    names = {post: value for post, value in values.items() if _is_name(value, post.page)}
    if not names:
        return 0
    distinct = {re.sub(_GUEST_MARK, r"\1", name) for name in names.values()}
    # The numbers of posts differ too, but only in a number that stands by itself.
    variety = min(len({re.sub(r"\b\d+\b", "", name) for name in distinct}), 6) / min(len(names), 6)
    words = Counter(word for name in distinct for word in set(name.split()))
    has_label = len(distinct) > 2 and max(words.values()) > 0.8 * len(distinct)
    in_row = [name in post.row for post, name in names.items() if post.row and len(name) > 1]
    last_step = source.partition(" ~ ")[0].removesuffix("/a").rpartition("/")[2]
    evidence = [
        0.3,
        0.8 * _follows_by(source, next(iter(names))),
        2 * fmean(in_row or [0]),
        fmean(name in linked and len(name) > 1 for name in distinct),
        0.6 * bool(_AUTHOR_NAME.search(source)),
        -0.5 * bool(_OTHER_DETAIL.search(last_step)),
        -0.5 * any(_reaches_into_text(source, post) for post in names),
        -0.01 * fmean(map(len, distinct)),
        -0.1 * looseness(source, next(iter(names)).element),
        -0.03 * (" ~ " in source)
        - 0.05 * ("text()" in source)
        - 0.02 * ("@" not in source and '"' not in source),
    ]
    coverage = (2 * len(names) - len(values)) / len(posts)
    return max(coverage, 0) * variety * max(sum(evidence), 0) * (0.3 if has_label else 1)


def _reaches_into_text(source: str, post: SampledPost) -> bool:
    """Such a rule would name a guest after a link in the text."""
    further = rule(source).elements(post.element)[1:]
    return any(post.body in element.iterancestors() for element in further)


def _follows_by(source: str, post: SampledPost) -> bool:
    path = source.partition(" ~ ")[0]
    if "text()" in path:
        return False
    elements = rule(path).elements(post.element)[:1]
    words = (rule(_TEXT_BEFORE).values(element) for element in elements)
    return any(_BY.search(text) for each in words for text in each)


def _consistency(
    source: str, found: list[str], guests: list[SampledPost], posts: list[SampledPost]
) -> float:
    """A guest's name stands where a member's does, so its rule should agree with theirs."""
    members = {post: name for post in posts if found and (name := post.value(found[0]))}
    values = {value for post in guests[:_MOST_EXAMPLES] if (value := post.value(source))}
    if sum(_is_label(value, members) for value in values) > len(values) / 2:
        return 0
    agreed = [own == name for post, name in members.items() if (own := post.value(source))]
    if not agreed:
        return 1
    links = [a for post in guests for a in post.element.iter("a") if words_of(a) in values]
    is_button = not any(agreed) and len(links) > 2 * len(values)
    return 0 if is_button else 0.5 + 2 * fmean(agreed)


def _is_label(value: str, members: dict[SampledPost, str]) -> bool:
    """Words that stand beside the names of many other people, as "Quote" does, are no name."""
    beside = {name for post, name in members.items() if value not in name and value in post.frame}
    return len(beside) > max(len(set(members.values())) / 3, 1)


def _guest_rule(posts: list[SampledPost], found: list[str], language: str) -> list[str]:
    """Return a rule that needs no link, for guests, of whom the sample may have had none."""
    names = {post: name for post in posts if (name := post.value(found[0]))}

    def needs_no_link(source: str) -> bool:
        path = source.partition(" ~ ")[0]
        elements = (e for post in names for e in rule(path).elements(post.element)[:1])
        return "text()" not in source and all(e.find(".//a") is not None for e in elements)

    for source in _name_sources(posts[:1], posts, language):
        agrees = all(post.value(source) == name for post, name in names.items())
        if agrees and source not in found and "^\\s*" not in source and needs_no_link(source):
            return [source]
    return []


def _without_guest_mark(source: str, posts: list[SampledPost]) -> str:
    names = filter(None, (post.value(source) for post in posts))
    marks = {name[len(found[1]) :] for name in names if (found := re.match(_GUEST_MARK, name))}
    if not (marks := marks - {""}):
        return source
    either = "|".join(re.escape(mark).replace("\\ ", " ") for mark in sorted(marks))
    source = source if " ~ " in source else rf"{source} ~ ^(\S.*?)$"
    return source.replace(r"(\S.*?)", rf"(\S.*?)(?:{either})?", 1)


def author_link_rules(posts: list[SampledPost], author: list[str]) -> list[str]:
    """Return the rule for the link that bears the author's name, and never another's."""
    names = {
        post: next(filter(None, map(post.value, author)), None) for post in posts[:_MOST_POSTS]
    }
    links = paths_within(
        (post.element, (a for a in post.around_body() if a.tag == "a" and words_of(a) == name))
        for post, name in islice(names.items(), 2 * _MOST_EXAMPLES)
    )

    def merit(path: str) -> int:
        shown = ((post.value(path), name) for post, name in names.items())
        return sum(1 if value == name else -len(names) for value, name in shown if value)

    best = max(links, key=merit, default=None)
    return [f"{best} @href"] if best and merit(best) > 0 else []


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


def date_rules(posts: list[SampledPost], known: list[str], language: str) -> list[str]:
    def propose(left: list[SampledPost]) -> list[str]:
        tops = [(post.element, post.around_body()) for post in left]
        return date_sources(tops, [post.element for post in left])

    return _cover(
        posts, known, propose, lambda source, left, _: _date_score(source, left, language)
    )


def _date_score(source: str, posts: list[SampledPost], language: str) -> float:
    """A post's date is in order, differs from its neighbours', and is as exact as can be had."""
    stamps = {post: stamp for post in posts if (stamp := rule(source).stamp(post.element))}
    if not stamps:
        return 0
    texts = [stamp.text for stamp in stamps.values()]
    has_subject = any(
        len(post.page.title) > 8 and post.page.title[:12] in stamp.text
        for post, stamp in stamps.items()
    )
    DateReader(DateHabits(language), posts[0].page.now).read(list(stamps.values()), None, None)
    labels = [
        text.partition(s.text)[0][-30:] for text, s in zip(texts, stamps.values(), strict=True)
    ]
    is_other = fmean(bool(_OTHER_DATE.search(label)) for label in labels) > 0.5
    is_other |= bool(_OTHER_DATE.search(source.rpartition("/")[2]))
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


def _is_mentioned(stamp: Stamp, source: str, post: SampledPost) -> bool:
    """Return whether the date comes from the member's text, most of which the rule takes in."""
    shown, text = post.value(source) or "", words_of(post.body)
    return 2 * len(shown) > len(text) and stamp.text in text


def _exactness(stamp: Stamp) -> float:
    if stamp.span is None:
        is_date = looks_like_date(stamp.text) or stamp.machine
        return 0.3 if is_date else -1
    if stamp.at and stamp.at.tzinfo:
        return 1
    return 0.95 if stamp.precision in ("second", "minute") else 0.7


def id_rule(posts: list[SampledPost]) -> tuple[list[str], str]:
    """Return the rule for a post's number, and whether that is unique on the board or thread."""
    examples = [*posts[:2], *posts[:: len(posts) // _MOST_EXAMPLES + 1]]
    sources = dict.fromkeys(source for post in examples for source in _id_sources(post))
    posts, first = posts[: 2 * _MOST_POSTS], posts[: 2 * _MOST_EXAMPLES]
    likely = (
        source for source in sources if _scope_of(first, tuple(p.value(source) for p in first))
    )
    columns = {source: tuple(post.value(source) for post in posts) for source in likely}
    echoes = Counter(columns.values())
    ranks = {
        source: (
            scope == "board",
            bool(_OF_A_POST.search(source)),
            echoes[numbers],
            "href" not in source,
        )
        for source, numbers in columns.items()
        if (scope := _scope_of(posts, numbers))
    }
    has_replies = not all(post.is_first for post in posts)
    best = max(ranks, key=ranks.__getitem__, default=None)
    if best is None or not (has_replies or ranks[best][1]):
        return [], "board"
    return [best], "board" if ranks[best][0] else "thread"


def _id_sources(post: SampledPost) -> Iterator[str]:
    inside = set(post.body.iterdescendants())
    own = (e for e in post.around_body() if e not in inside or not e.get("href"))
    places = [(f"descendant-or-self::{tag_of(element)}", element) for element in own]
    for step in ("parent::*", "preceding-sibling::*[1]/self::a"):
        places += [(step, element) for element in rule(step).elements(post.element)]
    for path, element in places:
        for name, value in element.items():
            if name in ("id", "name", "href") or re.fullmatch(r"data-[\w-]*(?:id|post)", str(name)):
                for found in _NUMBER_IN_NAME.finditer(str(value)):
                    start = "^" if found.start() == 0 else "" if found[1] else None
                    source = rf"{path} @{name!s} ~ {start}{found[1].replace('.', '[.]')}(\d+)"
                    if start is not None and not _OF_ANOTHER.search(source):
                        yield source


def _scope_of(posts: list[SampledPost], numbers: tuple[str | None, ...]) -> str | None:
    """Return where the numbers are unique, or None if they are not the posts' own."""
    found = {post: number for post, number in zip(posts, numbers, strict=True) if number}
    replies = [post in found for post in posts if not post.is_first]
    if not found or sum(replies) < 0.5 * len(replies):
        return None
    if len({(post.page, number) for post, number in found.items()}) < 0.98 * len(found):
        return None
    texts = {(number, words_of(post.body)[:40]) for post, number in found.items()}
    counts_from_one = sum(int(number) < 3 for number in found.values()) > len(
        {p.page for p in found}
    )
    if len(set(found.values())) >= 0.97 * len(texts) and not counts_from_one:
        return "board"
    steps = [int(b) - int(a) for (p, a), (q, b) in pairwise(found.items()) if p.page is q.page]
    return "thread" if steps and all(step > 0 for step in steps) else None
