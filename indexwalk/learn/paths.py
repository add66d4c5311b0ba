"""Proposes XPath rules that select an element, and others in the same place of the template."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import islice

from indexwalk.extract.rules import Rule
from slicecore.markup import Element

_NAME = re.compile(r"[A-Za-z_][\w-]*")
_NUMBERED = re.compile(r"([A-Za-z_][A-Za-z_-]*)\d")
_NUMBER_OF_CLASS = re.compile(r'(?<=[-_])\d+(?="\))')
_STATE = re.compile(
    r".*odd|.*even|alt|first|last|clearfix|clear|cf|(?:.*[-_])?(?:new|old|(?:un)?read)|active|hidden|.*\d\d.*|js-.*"
)
_FIRST_CLASSED_TAG = re.compile(r"(?<=^\.//)\w+(?=\[has-class)")
_TELLING_NAME = re.compile(r'"[\w-]*(?:body|content|text|message|msg|title|subject)', re.IGNORECASE)
_PRESENTATION = ("colspan", "width", "size", "valign", "align", "bgcolor")
_PLAIN_VALUE = re.compile(r"[\w#%-]+")
# It stops before the colour, which can take turns or mark an answer.
_STYLE_OF_A_BOX = re.compile(r"[\w #%:;.,()-]{0,200}?(?:background|border)[\w-]*:")
_MOST_CLASSES = 3
_APPLICATION_MARKS = ("data-testid", "data-role", "slot")
_MOST_STEPS_UP = 4
_DEEPEST = 8
_MOST_ALTERNATIVES = 4
_MOST_PLACES = 60


@lru_cache(maxsize=1024)
def rule(source: str) -> Rule:
    return Rule(source)


def tag_of(element: Element) -> str:
    return str(element.tag) if _NAME.fullmatch(str(element.tag)) else "*"


def named_steps(element: Element) -> list[str]:
    """Return the steps that select an element by its class, id or microdata."""
    names = (element.get(name) or "" for name in ("class", "id", "itemprop"))
    return _named_steps(tag_of(element), *names)


@lru_cache(maxsize=4096)
def _named_steps(tag: str, classes: str, own_id: str, itemprop: str) -> list[str]:
    stable = [c for c in classes.split() if _NAME.fullmatch(c) and not _STATE.fullmatch(c.lower())]
    tests = [f'has-class("{name}")' for name in stable[:_MOST_CLASSES]]
    if numbered := _NUMBERED.match(own_id):
        tests.append(f'starts-with(@id, "{numbered[1]}")')
    elif _NAME.fullmatch(own_id):
        tests.append(f'@id="{own_id}"')
        if "_" in own_id:  # An opening post can have a word where its replies have a number.
            tests.append(f'starts-with(@id, "{own_id.rpartition("_")[0]}_")')
    if _NAME.fullmatch(itemprop):
        tests.append(f'@itemprop="{itemprop}"')
    return [f"{tag}[{test}]" for test in tests]


def steps(element: Element) -> list[str]:
    """Return the named steps, or else one by the attributes that old pages are styled with."""
    if not element.keys():
        return []
    if named := named_steps(element):
        return named
    if element.tag == "div" and (style := _STYLE_OF_A_BOX.match(element.get("style", ""))):
        return [f'div[starts-with(@style, "{style[0]}")]']
    styles = ((name, element.get(name) or "") for name in _PRESENTATION)
    tests = "".join(
        f'[@{name}="{value}"]' for name, value in styles if _PLAIN_VALUE.fullmatch(value)
    )
    return [tag_of(element) + tests, *_striped_steps(element)] if tests else []


def _striped_steps(row: Element) -> list[str]:
    """Return a step for a row and its neighbour, since rows take turns in two colours."""
    neighbours = [each for each in (row.getnext(), row.getprevious()) if each is not None]
    colours = sorted({each.get("bgcolor", "") for each in (row, *neighbours[:1])})
    if row.tag != "tr" or len(colours) < 2 or not all(map(_PLAIN_VALUE.fullmatch, colours)):
        return []
    return [f'tr[@bgcolor="{colours[0]}" or @bgcolor="{colours[1]}"]']


def signature(element: Element) -> tuple[str, ...]:
    """Return a key that elements in the same place of a template usually share.

    The class of a post or row can hold its number, as `item-3` does.
    """
    chain = [element, *islice(element.iterancestors(), 2)]
    own, *above = ((steps(each) or [_cell_step(each)])[0] for each in chain)
    return own, *(_NUMBER_OF_CLASS.sub("", step) for step in above)


def paths(element: Element, top: Element | None = None) -> list[str]:
    """Return rules that select the element from `top`, or from its page, the most general first."""
    if element is top:
        return ["."]
    if tag_of(element) == "*":  # A made-up tag, such as a mail address in angle brackets.
        return []
    return list(dict.fromkeys(_paths(element, top)))


def _paths(element: Element, top: Element | None) -> Iterator[str]:
    own = steps(element)
    yield from (f".//{step}" for step in own)
    last_steps = [*own[:2], _cell_step(element), _numbered_step(element)]
    between, numbered, named = "", "", 0
    for above in islice(element.iterancestors(), _DEEPEST):
        is_top = above is top or above.tag == "body"
        starts = ["." if top is not None else "./body"] if is_top else []
        starts = starts or [f".//{step}" for step in steps(above)[:2] if named < 2]
        for start in starts:
            yield from (f"{start}/{between}{step}" for step in last_steps)
            if between and not is_top:
                yield from (f"{start}//{step}" for step in own[:1] or [tag_of(element)])
            yield f"{start}/{numbered}{last_steps[-1]}"
        if is_top:
            return
        named += bool(starts)
        between = f"{_cell_step(above)}/{between}"
        numbered = f"{_numbered_step(above)}/{numbered}"
    yield f".//{between}{last_steps[-2]}"


def selectors_of(element: Element) -> list[str]:
    """Return single steps that match an element wherever it stands, the simplest first."""
    own = _marked_steps(element)
    selectors = [*own, own[0] + _position(element)]
    # An element is also known by the way up from it to a marked ancestor.
    loose, exact, closing = own[0], own[0] + _position(element), ""
    for ancestor in islice(element.iterancestors(), _MOST_STEPS_UP):
        closing += "]"
        for step in _marked_steps(ancestor)[:2]:
            selectors += [f"{start}[parent::{step}{closing}" for start in (loose, exact)]
        loose += f"[parent::{tag_of(ancestor)}"
        exact += f"[parent::{tag_of(ancestor)}{_position(ancestor)}"
    selectors.append(exact + closing)
    return list(dict.fromkeys(selectors))


def _marked_steps(element: Element) -> list[str]:
    """Return the steps by name, by the marks of applications, or by a class that takes turns."""
    tag = tag_of(element)
    stems = re.findall(r"(?<!\S)([A-Za-z_-]{3,})\d(?!\S)", element.get("class", ""))
    tests = [f'contains(concat(" ", @class), " {stem}")' for stem in stems[:1]]
    marks = ((name, element.get(name, "")) for name in _APPLICATION_MARKS)
    tests += [f'@{name}="{value}"' for name, value in marks if _NAME.fullmatch(value)]
    return [*(f"{tag}[{test}]" for test in tests), *named_steps(element)] or [tag, *steps(element)]


def _position(element: Element) -> str:
    """Return a predicate for the first, second or third of its tag, or none for a later one."""
    earlier = len(list(islice(element.itersiblings(tag_of(element), preceding=True), 3)))
    sibling = f"preceding-sibling::{tag_of(element)}"
    if earlier == 3:
        return ""
    return (f"[{sibling}[{earlier}]]" if earlier else "") + f"[not({sibling}[{earlier + 1}])]"


def _cell_step(element: Element) -> str:
    """A cell keeps its place in every row. Other elements may not."""
    return _numbered_step(element) if element.tag in ("td", "th") else tag_of(element)


def _numbered_step(element: Element) -> str:
    before = islice(element.itersiblings(tag_of(element), preceding=True), 50)
    return f"{tag_of(element)}[{1 + sum(1 for _ in before)}]"


def looseness(source: str, record: Element) -> float:
    """Return, from 0 to 1, how much markup a rule takes in. The tightest of equals is safest."""
    found = rule(source.partition(" ~ ")[0].removesuffix("/text()")).elements(record)[:1]
    return sum(1 for element in found for _ in islice(element.iterdescendants(), 20)) / 20


def names_of(element: Element) -> str:
    return " ".join(element.get(name) or "" for name in ("class", "id", "itemprop")).lower()


def paths_to_all(pairs: list[tuple[Element, Element]]) -> list[str]:
    """Return alternative rules that lead from the first element of each pair to the second."""
    found: list[str] = []
    pairs = sorted(pairs, key=lambda pair: pair[0] is pair[1])  # "." would shut out all others.
    while pairs and len(found) < _MOST_ALTERNATIVES:
        top, element = pairs[0]
        best = max(paths(element, top) or [".//*"], key=lambda path: _merit(path, pairs))
        found.append(best)
        pairs = [pair for pair in pairs[1:] if not rule(best).elements(pair[0])]
    return found


def _merit(path: str, pairs: list[tuple[Element, Element]]) -> tuple[int, bool]:
    """A rule that finds a wrong element is worse than none, as it shuts out the alternatives.

    Of equals, one with a name such as `field-body` is safer than one that fits any field.
    """
    firsts = ((rule(path).elements(top)[:1], element) for top, element in pairs)
    hits = sum(1 if first == [element] else -len(pairs) for first, element in firsts if first)
    return hits, bool(_TELLING_NAME.search(path))


def paths_within(tops: Iterable[tuple[Element, Iterable[Element]]]) -> list[str]:
    """Return the rules for some elements of each record, taking each place only once."""
    places = {
        (signature(element), _numbered_step(element)): (element, top)
        for top, elements in tops
        for element in elements
    }
    chosen = list(places.values())[:_MOST_PLACES]
    found = list(dict.fromkeys(path for element, top in chosen for path in paths(element, top)))
    # An opening post and its replies can give one class to different tags.
    tagless = Counter(_FIRST_CLASSED_TAG.sub("*", path) for path in found)
    return found + [path for path, count in tagless.items() if count > 1]
