"""Chooses the rules for a post's author, by how names behave down a column of posts."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from itertools import islice, pairwise, takewhile
from statistics import fmean

from indexwalk.dates.shapes import find_date, looks_like_date
from indexwalk.extract.posts import STATUS_MARK
from indexwalk.learn.fields import MOST_EXAMPLES, MOST_POSTS, SampledPost, cover, few_of
from indexwalk.learn.paths import looseness, names_of, paths_within, rule
from indexwalk.learn.sample import SamplePage
from slicecore.markup import Element, words_of

_LONGEST_LINE = 200
_LONGEST_NAME = 50
_FEW_REPLIES = 3
_TOKEN = re.compile(r"\0|\w+|[^\w\s]")
# An opening post and its replies can have different ones.
_VERB = re.compile(r"\b(?:posted|wrote|asked|replied|responded|answered|commented)\b")
_WEEKDAY = re.compile(r"\b(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)(?:\w*day)?\W*$")
_FIRST_TEXT = ")[1]/text()[normalize-space()][1]"
_TEXT_BEFORE = "preceding::text()[normalize-space()][1]"
_BY = re.compile(r"(?:\b(?:by|von|par|por|door|from|author|autor)|作者|投稿者)\W*$", re.I)
_AUTHOR_NAME = re.compile(r"author|autor|user.?name|nick|poster|creator|name|\bby\b|who", re.I)
_OTHER_DETAIL = re.compile(r"title|tag|rank|role|badge|status|group|location|subject|avatar", re.I)


def _line_paths(posts: list[SampledPost], fits: Callable[[Element], bool]) -> list[str]:
    return paths_within((post.element, filter(fits, post.around_body())) for post in posts)


def _distinct(sources: Iterator[str], posts: list[SampledPost]) -> dict[str, list[str | None]]:
    """Return each rule's values. Of rules that find the same elements, the surest is kept."""
    alike: dict[object, list[str]] = defaultdict(list)
    for source in sources:
        found = tuple(next(iter(rule(source).elements(post.element)), None) for post in posts)
        alike[found].append(source)
    surest = (min(group, key=lambda source: _ambiguity(source, posts)) for group in alike.values())
    return {source: [post.value(source) for post in posts] for source in surest}


def _ambiguity(source: str, posts: list[SampledPost]) -> float:
    """Return the share of posts in which a rule also finds other words than the first.

    Those would be taken for the name of a guest, whose post lacks the first.
    """
    path = rule(source.removeprefix("(").removesuffix(_FIRST_TEXT))
    return fmean(len(set(islice(path.values(post.element), 3))) > 1 for post in posts)


def author_rules(posts: list[SampledPost], known: list[str], language: str) -> list[str]:
    linked = {words_of(a) for post in posts for a in post.element.iterfind(".//a[@href]")}
    usual, ranks = few_of(posts), _linked_ranks(posts)
    found = cover(
        posts,
        known,
        lambda left: _name_sources(left, list(dict.fromkeys([*left, *usual])), language),
        lambda source, left, found: (
            _author_score(source, _unnamed(left, found), linked, ranks)
            * _consistency(source, found, left, usual)
            * _takes_turns(source, left, linked if found else None)
        ),
    )
    if found and not known:
        found += _guest_rule(usual, found, language)
        wider = [source for source in found[1:] if _supersedes(source, found[0], posts)]
        found = list(dict.fromkeys([*wider, *found]))
    return found


def _linked_ranks(posts: list[SampledPost]) -> set[str]:
    """Return common words, such as "Member", that link to several people's profiles on a page."""
    targets: dict[tuple[SamplePage, str], set[str]] = defaultdict(set)
    counts = Counter(words for post in posts for words in post.member_names)
    for post in posts:
        for words, href in post.member_names.items():
            targets[post.page, words].add(href.partition("#")[0])
    shared = {words for (_, words), hrefs in targets.items() if len(hrefs) > 2}
    return {words for words in shared if counts[words] > len(posts) / 4}


def _takes_turns(source: str, posts: list[SampledPost], among: set[str] | None) -> float:
    """Names change from post to post. A button's label does not, though two themes may differ.

    Guests can all have one name, so a rule for them is judged only `among` the words of links.
    """
    shown = (
        (post.page, value)
        for post in posts
        if (value := post.value(source)) and value not in post.member_names
        if among is None or value in among
    )
    changes = [one != two for one, two in pairwise(shown) if one[0] is two[0]]
    if len(changes) <= _FEW_REPLIES or _AUTHOR_NAME.search(source):
        return 1
    if posts[0].page is posts[-1].page:  # One member may have written a whole page.
        return 1
    return min(2 * fmean(changes) + 1 / len(changes), 1)


def _unnamed(posts: list[SampledPost], found: list[str]) -> list[SampledPost]:
    """Leave out posts whose place for a name is blank: a deleted member has no name elsewhere."""

    def is_blank(post: SampledPost) -> bool:
        places = (place for source in found for place in rule(source).elements(post.element)[:1])
        return any(map(_is_blank_name, places))

    return [post for post in posts if not is_blank(post)]


def _is_blank_name(place: Element) -> bool:
    """A blank link or box may only lack a picture, unless its class says that it is the name."""
    box = next(place.iterancestors()) if place.tag == "a" else place
    return not words_of(box) and (not len(box) or bool(_AUTHOR_NAME.search(names_of(box))))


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
        yield f"({path}{_FIRST_TEXT}"
        for pattern in _slots([value for value in values if value], language):
            yield f"{path} ~ {pattern}"


def _may_hold_a_name(element: Element) -> bool:
    """A member's box can be long, and begin with the bare name, or an icon and then the name."""
    icons = takewhile(lambda kid: kid.tag == "img", element)
    start = "".join(text or "" for text in (element.text, *(icon.tail for icon in icons))).strip()
    is_box = len(element) > 1 and 0 < len(start) <= _LONGEST_NAME
    return is_box or 0 < len(words_of(element)) <= _LONGEST_LINE


def _slots(lines: list[str], language: str) -> Iterator[str]:
    """Yield a pattern for each run of words that varies, between words that all lines share."""
    lines = [line for line in dict.fromkeys(lines) if len(line) <= _LONGEST_LINE][:30]
    if len(lines) < 2:
        return
    tokens = [_TOKEN.findall(_VERB.sub("posted", _without_date(line, language))) for line in lines]
    counts = Counter(token for each in tokens for token in set(each))
    fixed = {token for token, count in counts.items() if count >= 0.85 * len(lines)}
    shortest = min((each for each in tokens if fixed <= set(each)), key=len, default=[])
    marks = [token if token in fixed else None for token in shortest]
    end = r"\.?$" if sum(line.endswith(".") for line in lines) > len(lines) / 4 else "$"
    for at, mark in enumerate(marks if fixed else ()):
        if mark is None and (at == 0 or marks[at - 1]):
            after = next((each for each in marks[at:] if each), None)
            before = _token_pattern(marks[at - 1]) if at else "^"
            if (word := marks[at - 2] if at > 1 else None) and word.isalpha():
                before = rf"{_token_pattern(word)}\s*{before}"  # A subject can have "by" too.
            yield rf"{before}\s*(\S.*?)\s*{_token_pattern(after) if after else end}"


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
    if token == "posted":
        return _VERB.pattern
    if token.isalnum():
        return rf"\b{token}\b"
    return rf"{re.escape(token)}(?!\S)" if token in "-.|" else re.escape(token)


def _is_name(value: str, page: SamplePage) -> bool:
    is_subject = len(value) > 12 and value.removeprefix("Re: ") in page.title
    is_count = bool(re.search(r"^\W*\d{0,4}\W*$|: ?\d|^Re:|:$|://|#\d|^[\[(]\d+\W", value))
    is_date = " " in value and looks_like_date(value) and len(re.findall(r"\d+", value)) > 1
    return len(value) <= _LONGEST_NAME and not (is_subject or is_count or is_date)


def _author_score(
    source: str, posts: list[SampledPost], linked: set[str], ranks: set[str]
) -> float:
    """Names differ, are often links, and stand in their thread's row. Labels do none of that."""
    values = {post: value for post in posts if (value := post.value(source))}
    names = {p: v for p, v in values.items() if _is_name(v, p.page) and v not in ranks}
    if not names:
        return 0
    distinct = {STATUS_MARK.sub("", name) for name in names.values()}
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
        0.6 * fmean(name in post.member_names for post, name in names.items()),
        0.6 * bool(_AUTHOR_NAME.search(source)),
        -0.5 * bool(_OTHER_DETAIL.search(last_step)),
        -0.5 * any(_reaches_into_text(source, post) for post in names),
        -0.4 * _ambiguity(source, [*islice(names, MOST_EXAMPLES)]),
        -0.01 * fmean(map(len, distinct)),
        -0.1 * looseness(source, next(iter(names)).element),
        -0.03 * (" ~ " in source)
        - 0.05 * ("text()" in source)
        - 0.02 * ("@" not in source and '"' not in source),
    ]
    # A further rule can fill a blank, but nothing corrects a wrong name.
    coverage = len(names) / len(posts) * (len(names) / len(values)) ** 4
    return coverage * variety * max(sum(evidence), 0) * (0.3 if has_label else 1)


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
    values = {value for post in guests[:MOST_EXAMPLES] if (value := post.value(source))}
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


def author_link_rules(posts: list[SampledPost], author: list[str]) -> list[str]:
    """Return the rule for the link that bears the author's name, and never another's."""
    names = {post: next(filter(None, map(post.value, author)), None) for post in posts[:MOST_POSTS]}
    links = paths_within(
        (post.element, (a for a in post.around_body() if a.tag == "a" and words_of(a) == name))
        for post, name in islice(names.items(), 2 * MOST_EXAMPLES)
    )

    def merit(path: str) -> int:
        shown = ((post.value(path), name) for post, name in names.items())
        return sum(1 if value == name else -len(names) for value, name in shown if value)

    best = max(links, key=merit, default=None)
    return [f"{best} @href"] if best and merit(best) > 0 else []
