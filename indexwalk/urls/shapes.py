"""Infer, from a few addresses of one kind, a pattern whose group is their id."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from indexwalk.urls.engines import known_thread_id
from indexwalk.urls.hosts import host_of_board
from indexwalk.urls.params import PAGING

_STRUCTURAL = re.compile(
    r"(?:view|show)?_?(?:forums?|foros?|boards?|topics?|threads?|discussions?|categor(?:y|ies)"
    r"|thema|themen|sujet|posts?|users?|members?|profile|tags?|[tfcu])|\w+\.(?:php\d?|cgi|pl|aspx?"
    r"|jsp|cfm)",
    re.IGNORECASE,
)
_ACTIONS = frozenset("action act mod t view func do page module mode app".split())
_NEVER_IDS = frozenset([*PAGING, "p", "sort", "order", "s", "sid"])
_THREAD_ID = re.compile(r"t|th|tid|(?:show)?(?:topic|thread|discussion)_?(?:id)?|id", re.IGNORECASE)
_FORUM_ID = re.compile(
    r"f|fid|frm_id|(?:show)?(?:forum|board|cat|category)_?(?:id)?|id", re.IGNORECASE
)
_GROUPS_OF_FORUMS = frozenset("c cid cat cat_id gid".split())
_PAGE_SUFFIX = re.compile(
    r"(?<=[^/])/(?:(?:page|seite)[-/]?\d+|p\d+|index\d*\.html?)/?(?=\?|$)"
    rf"|,page=\d+|(?<=[?&;])(?:{'|'.join(PAGING)})=\d+(?:[&;]|$)",
    re.IGNORECASE,
)
_PATH_IN_QUERY = re.compile(r"\?\w=/")
_COMPACT = re.compile(r"([a-z_]+[-_.]?)((?:\d+[-_])*)", re.IGNORECASE)
_ENDING = r"(?:\.[a-z]{3,5})?"
_COMPACT_END = re.compile(rf"[\d_-]*(?:(?<=_)[a-z])?{_ENDING}")  # As in read12_e.html.
_NUMBERS = re.compile(rf"\d+(?:[-_]\d+){{1,3}}{_ENDING}")
# A padded number after a forum's, as UBB has, counts the threads of that forum alone.
_COUNTED_BY_FORUM = re.compile(r"(forum|\bf=)\d+(/(?:[a-z]+/)?|[&;]t=)0\d{4,}", re.IGNORECASE)
_SEGMENT = r"[^/?,&]"
_SAMPLES = 4
_OPTIONAL_SLUG = 2  # The score of a number that some titles leave without a slug beside it.
_SHARE_TOLD_APART = 0.9


@lru_cache(maxsize=2048)
def tail_of(url: str) -> str:
    """Return the path and query, without any part that plainly is a page number."""
    start = url.find("/", url.find("//") + 2)
    tail = _PATH_IN_QUERY.sub("/", url[start:] if start >= 0 else "/")
    return _PAGE_SUFFIX.sub("", tail).rstrip("?&;") or "/"


def id_in(shapes: Sequence[str], url: str) -> str | None:
    """Return the id that the first matching shape finds in the address."""
    tail = tail_of(url)
    return next((found[1] for shape in shapes if (found := _compiled(shape).search(tail))), None)


def family_of(url: str) -> str:
    """Return a key shared by addresses that differ only in ids and slugs."""
    segments, params = _parts(url)
    path = [_family_of_segment(segment) for segment in segments]
    query = (f"{name}={value}" if _is_action(name, value) else name for name, value in params)
    return "/".join(path) + "?" + "&".join(sorted(query))


def shape_of(
    urls: Sequence[str], is_forum: bool = False, replies: Sequence[str] = ()
) -> str | None:
    """Return the pattern that best tells these addresses apart. Its group is their id.

    Best is a pattern by which `replies` have the ids of `urls`, then one that reads the ids as a
    known engine does, and then the one with the highest score, which puts numbers before slugs.
    """
    samples = urls[:_SAMPLES]
    scores = dict(pair for url in samples for pair in _candidates(url, is_forum))
    ids = {shape: {id_in([shape], url) for url in urls} - {None} for shape in scores}
    enough = max(map(len, ids.values()), default=0) * _SHARE_TOLD_APART
    fitting = [shape for shape in scores if ids[shape] and len(ids[shape]) >= enough]
    known_ids = set() if is_forum else set(map(_known_id, samples))

    def rank(shape: str) -> tuple[bool, int, float]:
        reply_ids = {id_in([shape], url) for url in replies}
        joins_replies = len(ids[shape]) > 1 and reply_ids <= ids[shape]
        return joins_replies and bool(replies), len(known_ids & ids[shape]), scores[shape]

    return max(fitting, key=rank, default=None)


def own_id_of(url: str, is_forum: bool = False) -> str | None:
    """Return the likeliest id in an address that there is nothing to compare with."""
    shape = shape_of([url], is_forum)
    return id_in([shape], url) if shape else None


def repeats_itself(url: str) -> bool:
    """Return whether a relative link has resolved ever deeper, as in /a/b/a/b/a/b."""
    segments = _parts(url)[0]
    return len(segments) > 16 or any(segments.count(s) > 2 and not s.isdecimal() for s in segments)


def _known_id(url: str) -> str | None:
    """Return a thread's id by the shapes of its forum host, or else of a known engine."""
    hosted = host_of_board(url)
    return id_in(hosted[0].threads, url) if hosted else known_thread_id(url)


@lru_cache(maxsize=256)
def _compiled(shape: str) -> re.Pattern[str]:
    return re.compile(shape)


def _parts(url: str) -> tuple[list[str], list[tuple[str, str]]]:
    """Return the path's segments and the parameters. A query such as `?1,23` counts as path."""
    path, _, query = tail_of(url).partition("?")
    pieces = [piece.partition("=") for piece in re.split("[&;]", query) if piece]
    if pieces and not pieces[0][1]:
        path += "/" + pieces.pop(0)[0]
    return [s for s in re.split("[/,]", path) if s], [(name, value) for name, _, value in pieces]


def _is_action(name: str, value: str) -> bool:
    return name in _ACTIONS and not value.isdecimal()


def _family_of_segment(segment: str) -> str:
    if _STRUCTURAL.fullmatch(segment):
        return segment
    if _NUMBERS.fullmatch(segment):
        return re.sub(r"\d+", "#", segment)
    compact = re.fullmatch(rf"([a-z]+)[-_.]?[\d_-]+{_ENDING}", segment)
    if compact and _STRUCTURAL.fullmatch(compact[1]):
        return compact[1] + "#"
    marked = re.search(rf"[-_]([tf])\d+{_ENDING}$", segment)
    return f"*{marked[1]}" if marked else "*"


def _candidates(url: str, is_forum: bool) -> Iterator[tuple[str, float]]:
    """Yield each pattern that could hold the address's id, with a score that was set by hand."""
    segments, params = _parts(url)
    yield from _in_query(segments, params, _FORUM_ID if is_forum else _THREAD_ID)
    steps = [re.escape(s) if _STRUCTURAL.fullmatch(s) else f"{_SEGMENT}+" for s in segments[:12]]
    for at, segment in enumerate(segments[:12]):
        before = "^/" + "".join(f"{step}[/?,]+" for step in steps[:at])
        # A thread's address can begin with its forum's, so a forum's shape has to end.
        rest = rf"{_SEGMENT}*(?:[/,]{_SEGMENT}+){{0,{len(segments) - at - 1}}}/?(?:[?&,]|$)"
        for pattern, score in _in_segment(segment):
            yield before + pattern + (rest if is_forum else ""), score + at / 100
    if not is_forum and (counted := _COUNTED_BY_FORUM.search(tail_of(url))):
        label, between = map(re.escape, counted.groups())
        yield rf"{label}(\d+{between}\d{{5,}})", 10
    if segments and not _STRUCTURAL.fullmatch(segments[-1]):
        yield _by_slug(steps, is_forum), 1


def _in_query(
    segments: list[str], params: list[tuple[str, str]], usual: re.Pattern[str]
) -> Iterator[tuple[str, float]]:
    script = segments[-1] if segments and _STRUCTURAL.fullmatch(segments[-1]) else "index."
    start = r"\?" if script.startswith("index.") else rf"/{re.escape(script)}/?\?"
    for name, value in params:
        if _is_action(name, value):
            start += rf"(?=(?:.*[&;])?{re.escape(name)}={re.escape(value)}(?:[&;]|$))"
    for name, value in params:
        if value and not _is_action(name, value) and name.lower() not in _NEVER_IDS:
            is_number = value[0].isdecimal()
            group = r"(\d+)" if is_number else r"([^&;/]+)"
            score = (4 if is_number else 0.5) + (5 - (name == "id")) * bool(usual.fullmatch(name))
            param = f"{re.escape(name)}={group}"
            if usual is _FORUM_ID and name in _GROUPS_OF_FORUMS:
                param = f"({param})"  # Category 1 must not pass for forum 1.
            yield rf"{start}(?:.*[&;])?{param}", score


def _in_segment(segment: str) -> Iterator[tuple[str, float]]:
    for number in list(re.finditer(r"\d+", segment))[:8]:
        before, after = segment[: number.start()], segment[number.end() :]
        size = min(len(number[0]), 7) / 10
        is_end = re.fullmatch(_ENDING, after)
        if _NUMBERS.fullmatch(segment):  # Such as FORUM_THREAD_PAGE.html.
            left, right = (
                re.sub(r"\d+", r"\\d+", part.replace(".", r"\.")) for part in (before, after)
            )
            yield rf"{left}(\d+){right}(?!{_SEGMENT})", 6 + size - bool(is_end) + len(before) / 100
        elif not before and is_end:
            yield rf"(\d+){_ENDING}(?!{_SEGMENT})", 5 + size
        elif not before and after[0] in "-_.":
            yield r"(\d+)(?=[-_.])", 5 + size
            yield r"(\d+)(?![^-_./?,&])", _OPTIONAL_SLUG
        elif (compact := _COMPACT.fullmatch(before)) and _COMPACT_END.fullmatch(after):
            numbers = re.sub(r"\d+", r"\\d+", compact[2])
            yield rf"{re.escape(compact[1])}{numbers}(\d+)", 4.5 + size - 0.05 * bool(numbers)
        if is_end and (mark := re.search(r"[-_.][a-z]{0,2}$", before)):
            page = r"(?:-[a-z]*-?\d+)?" if len(mark[0]) > 1 else ""
            ending = rf"{page}{_ENDING}(?!{_SEGMENT})"
            yield rf"{_SEGMENT}*{re.escape(mark[0])}(\d+){ending}", 4 + size + bool(page)
            yield rf"(?:{_SEGMENT}*{re.escape(mark[0])})?(\d+){ending}", _OPTIONAL_SLUG


def _by_slug(steps: list[str], is_forum: bool) -> str:
    """Return a pattern whose id is a slug. A forum's id includes the slugs of its parents."""
    slug = f"{_SEGMENT}+"
    first = steps.index(slug) if is_forum else len(steps) - 1
    before = "^/" + "".join(f"{step}[/?,]+" for step in steps[:first])
    if not is_forum:
        return rf"{before}({slug}?)(?:\.s?html?)?(?!{_SEGMENT})"
    return rf"{before}({'/'.join([*steps[first:-1], r'(?![0-9]+-)' + slug])})/?(?:\?|$)"
