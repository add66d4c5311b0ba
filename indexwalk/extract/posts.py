"""Reads a page's posts by a profile's rules."""

import re
from collections import Counter
from hashlib import sha256
from itertools import takewhile
from typing import Any

from lxml import etree

from indexwalk.dates.shapes import looks_like_date
from indexwalk.dates.stamp import Stamp
from indexwalk.engine import Document
from indexwalk.extract.profile import Profile, Section
from indexwalk.extract.records import parts_of, unclaimed_siblings
from indexwalk.extract.rules import Rule
from indexwalk.page import Page, PagePost
from indexwalk.urls.shapes import tail_of
from slicecore.body import body_of
from slicecore.markup import Element, remove, words_of
from slicecore.urls import absolute, without_session

# What follows the name of a guest or a moderator.
STATUS_MARK = re.compile(
    r" \((?:guest|unregistered|not verified|gast|nicht überprüft|niet gecontroleerd|invité"
    r"|non vérifié|invitado|no verificado|não verificado|ospite|non verificato|gość"
    r"|niezweryfikowany|bez ověření|bez overenia|гость|не проверено)\)$|(?<=\S) ?♦+$",
    re.IGNORECASE,
)
_ENDS_PARAGRAPH = ("blockquote", "pre", "ul", "ol", "div", "table", "hr", "p", "center", "dl")
_FIELD_LABEL = re.compile(r"\w+(?: \w+)?:")
_CLOCK = re.compile(r"\d:\d\d")
_LABEL_LENGTH = 6
_ANCHOR_PREFIX = re.compile(r"#\D*$")
# Another version of the text, which stands beside the one that is shown. A spoiler has no twin.
_HIDDEN_VERSION = Rule(
    './div[has-class("hidden")][../div/@class = substring-before(@class, " hidden")]'
)
_TEXTS_BELOW: Any = etree.XPath("br[1]/following-sibling::node()/descendant-or-self::text()")
_COUNTS = ("post_count", "likes", "reputation")


def read_posts(
    profile: Profile, document: Document, dated: dict[Element, Stamp | None], page: Page
) -> list[PagePost]:
    """Return the page's posts, without adverts and empty templates that only look like posts.

    Where an engine shows no ids, a post's place in its thread is used as its id.
    """
    if profile.post_ids:
        return _read_every_post(profile, document, dated, page)
    rules, thread = profile.thread, page.id or tail_of(page.url)
    posts: dict[str, PagePost] = {}
    for place, (element, created) in enumerate(dated.items(), 1):
        by_place = None if rules["post_id"] else f"{thread}-{page.pager.number}-{place}"
        post_id, bodies = by_place or rules["post_id"].value(element), rules["body"].first(element)
        if not post_id or not bodies:
            page.unread += bool((post_id or bodies) and created)
        elif post_id not in posts:
            posts[post_id] = _post(profile, document, element, post_id, bodies[0])
            posts[post_id].created = created
    return list(posts.values())


def _read_every_post(
    profile: Profile, document: Document, dated: dict[Element, Stamp | None], page: Page
) -> list[PagePost]:
    """Read posts that need not show a number, and give those an id that is the same each time."""
    rules, thread = profile.thread, page.id or tail_of(page.url)
    texts = [rules["body"].first(element) for element in dated]
    numbers = [_number_of(rules, *pair) for pair in zip(dated, texts, strict=True)]
    posts: dict[str, PagePost] = {}
    alike: Counter[str] = Counter()
    page.unread += _count_passed_over(rules, dated)
    for number, bodies, (element, created) in zip(numbers, texts, dated.items(), strict=True):
        if not bodies:
            page.unread += bool(created)
            continue
        page.unread += _holds_several_posts(rules, element, bodies) or _spans_two(rules, element)
        body = _past_label(bodies)
        rejoin_text(body, element)
        post = _post(profile, document, element, number or "", body)
        post.created = created
        post.author = post.author and STATUS_MARK.sub("", post.author)
        if number and profile.post_ids == "thread":
            post.id = f"{thread}-{number}"
        elif not number and not posts and (page.pager.number == 1 or any(numbers)):
            post.id = f"t{thread}"
        elif not number:
            made = f"{thread}-{_digest(post)}"
            alike[made] += 1
            post.id = made if alike[made] == 1 else f"{made}-{alike[made]}"
        if post.id in posts and _digest(posts[post.id]) != _digest(post):
            post.id = f"{thread}-{_digest(post)}"  # The number that they share is not their own.
        posts.setdefault(post.id, post)
    return _without_copies(list(posts.values()), set(numbers))


def _number_of(rules: Section, post: Element, bodies: list[Element]) -> str | None:
    """Return a post's own number. A link in its text may look the same, and leads to another."""
    if not bodies or bodies[0] is post:
        return rules["post_id"].value(post)
    numbers = (rule.value_without_links_in(bodies[0], post) for rule in rules["post_id"].rules)
    return next(filter(None, numbers), None)


def _past_label(bodies: list[Element]) -> Element:
    """A field that few posts have, such as "Tags:", can be marked up like the text after it."""
    if len(bodies) > 1 and _FIELD_LABEL.fullmatch(words_of(bodies[0])):
        return max(bodies, key=lambda body: len(words_of(body)))
    return bodies[0]


def _without_copies(posts: list[PagePost], numbers: set[str | None]) -> list[PagePost]:
    """Leave out a numbered post's copy, such as the accepted answer that follows a question."""
    if None not in numbers:
        return posts
    numbered = {_digest(post) for post in posts if post.id in numbers}
    return [post for post in posts if post.id in numbers or _digest(post) not in numbered]


def _count_passed_over(rules: Section, dated: dict[Element, Stamp | None]) -> int:
    """Count the elements beside the posts that have a post's marks, and yet are no posts.

    The marks are a date with an author or a number. A heading may repeat those of the opening
    post, so they have to be new ones.
    """
    others = unclaimed_siblings(list(dated))
    if not others:
        return 0
    known = {stamp.text for stamp in dated.values() if stamp}
    stamps = filter(None, map(rules["date"].stamp, others))
    dates = [stamp for stamp in stamps if stamp.text not in known and _is_like_a_date(stamp)]
    if dates and any(map(rules["author"].value, others)):
        return len(dates)
    numbers = {None, *map(rules["post_id"].value, dated)}
    numbered = (other for other in others if rules["post_id"].value(other) not in numbers)
    return sum(any(map(looks_like_date, other.itertext())) for other in numbered)  # type: ignore[arg-type]


def _is_like_a_date(stamp: Stamp) -> bool:
    """A year alone may be part of a name or a notice."""
    is_only_a_year = list(map(len, re.findall(r"\d+", stamp.text))) == [4]
    return bool(stamp.machine) or (looks_like_date(stamp.text) and not is_only_a_year)


def _holds_several_posts(rules: Section, element: Element, bodies: list[Element]) -> bool:
    """Rules that were learnt from threads without replies can take a whole thread for a post."""
    if len(bodies) < 2:
        return False
    quoted = set(bodies[0].iterdescendants())
    texts, dates, authors = (
        [each for each in found if each not in quoted]
        for found in (bodies, rules["date"].first(element), rules["author"].first(element))
    )
    return 1 < len(texts) == len(dates) and len(authors) > 1


def _spans_two(rules: Section, element: Element) -> bool:
    """Where posts take turns in two colours, one can be taken for the heading of the next."""
    parts = parts_of(element)
    stamps = filter(None, map(rules["date"].stamp, parts if len(parts) > 1 else []))
    times = {stamp.text for stamp in stamps if _CLOCK.search(stamp.text)}
    return len(times) > 1 and len({re.sub(r"\d", "0", text[:_LABEL_LENGTH]) for text in times}) == 1


def rejoin_text(body: Element, post: Element) -> None:
    """Take back the text after an element that was ended at a paragraph, a list or a quote."""
    if body is post:
        return
    if body.tag == "span":
        body.extend(_quotes_and_further_parts(body))
    if body.tag not in ("p", "font"):
        return
    siblings = list(takewhile(_is_written, body.itersiblings()))
    ends = _ENDS_PARAGRAPH if body.tag == "p" else ("p", "blockquote")
    if siblings and siblings[0].tag in ends and not (body.tail or "").strip():
        body.extend(siblings)


def _quotes_and_further_parts(body: Element) -> list[Element]:
    """A template that closes its `<span>` for a quote's box opens another like it afterwards."""
    parts: list[Element] = []
    siblings = body.itersiblings()
    for box, part in zip(siblings, siblings, strict=False):
        is_alike = part.tag == "span" and body.get("class", "") == part.get("class")
        if not is_alike or box.tag not in ("table", "div", "blockquote"):
            break
        parts += [box, part]
    return parts


def _is_written(element: Element) -> bool:
    if element.tag == "form":
        return False
    names = element.get("class") or element.get("id")
    return not names or element.tag != "div" or bool(re.search("quote|code", names, re.IGNORECASE))


def _digest(post: PagePost) -> str:
    """A date without a year, such as "Yesterday", is left out, because it changes."""
    shown = post.created and (post.created.machine or post.created.text)
    fixed = shown if shown and re.search(r"\d{4}", shown) else None
    return sha256(repr((post.author, fixed, post.body.text)).encode()).hexdigest()[:12]


def _post(
    profile: Profile, document: Document, element: Element, post_id: str, body: Element
) -> PagePost:
    rules = profile.thread
    author_url = document.link(_author_link(profile, element, body))
    edited = rules["edited"].stamp(element)
    author, meta = _author(profile, element, body), _meta(profile, document, element)
    quotes = set(rules["quote"].every(body))
    _clean(profile, document, body)
    return PagePost(
        post_id,
        body_of(body, document.base, quotes),
        author=author,
        author_id=profile.id_in("member", author_url),
        author_url=author_url,
        url=_address(profile, document, element, post_id, body),
        edited=edited,
        meta=meta,
    )


def _address(
    profile: Profile, document: Document, element: Element, post_id: str, body: Element
) -> str | None:
    """Return a post's own address: the profile's form of it, or else the post's link to itself."""
    if not post_id:
        return None
    if profile.post_url:
        return absolute(document.base, profile.post_url.format(id=post_id, page=document.url))
    for link in element.iter("a"):
        href = link.get("href") or ""
        is_own = href.endswith(post_id) and _ANCHOR_PREFIX.search(href.removesuffix(post_id))
        if is_own and body not in link.iterancestors():
            url = absolute(document.base, href)
            return url and without_session(url)
    return None


def _author(profile: Profile, post: Element, body: Element) -> str | None:
    """A learnt rule can take a button or a link in the text for a name, so others come first."""
    rules = profile.thread["author"]
    if not profile.post_ids:
        return rules.value(post)
    doubtful = None
    for rule in rules.rules:
        found = rule.elements(post)[:1]
        if rule is rules.rules[0] and any(map(_is_erased_name, found)):
            return None  # The rule's next match would be the member's rank.
        if value := rule.value(post):
            name = _first_line(value, found)
            is_button = any(element.get("href") == "#" for element in found)
            if not (is_button or rule.is_only_within(body, post)):
                return name
            doubtful = doubtful or name
    return doubtful


def _first_line(name: str, found: list[Element]) -> str:
    """A guest's box can have a rank under the name, where a member's has only a link."""
    if not found or not (below := _TEXTS_BELOW(found[0])) or words_of(found[0]) != name:
        return name
    return name.removesuffix(" ".join("".join(below).split())).strip() or name


def _is_erased_name(element: Element) -> bool:
    """A deleted member can leave a link with nothing between its bold tags."""
    link = element.getparent()
    is_bold = element.tag in ("b", "strong") and not len(element)
    return is_bold and link is not None and link.tag == "a" and not words_of(link)


def _author_link(profile: Profile, element: Element, body: Element) -> str | None:
    """A guest has no profile, and must not get that of a member who is quoted or mentioned."""
    rules = profile.thread["author_link"]
    found = rules.first(element)
    is_in_text = bool(found) and body in found[0].iterancestors()
    if is_in_text and not any(
        body in name.iterancestors() for name in profile.thread["author"].first(element)
    ):
        return None
    return rules.value(element)


def _meta(profile: Profile, document: Document, element: Element) -> dict[str, Any]:
    meta: dict[str, Any] = {}
    for name in profile.post_meta.sources:
        rules = profile.post_meta[name]
        if name == "attachments":
            found = rules.every(element)
            files = (a.get("href") or a.get("src") for a in found)
            meta[name] = list(dict.fromkeys(filter(None, map(document.link, files)))) or None
            labels = filter(None, (words_of(a) or a.get("alt") for a in found))
            meta["upload_names"] = list(dict.fromkeys(labels)) or None
        else:
            meta[name] = rules.number(element) if name in _COUNTS else rules.value(element)
    return {name: value for name, value in meta.items() if value is not None}


def _clean(profile: Profile, document: Document, body: Element) -> None:
    """Leave the author's own words, with addresses that work outside the page."""
    if ends := profile.thread["text_end"].first(body):
        _cut_from(ends[-1], body)
    for furniture in profile.thread["furniture"].every(body) + _HIDDEN_VERSION.elements(body):
        remove(furniture)
    if mark := profile.signature_mark:
        for line in [br for br in body.iter("br") if (br.tail or "").strip() == mark][-1:]:
            _cut_from(line, body)
    for anchor in body.iterfind(".//cite//a[@href]"):
        if profile.id_in("member", anchor.get("href")):  # The board links a quoted member's name.
            del anchor.attrib["href"]
    for element in body.iter("a", "img"):
        name = "href" if element.tag == "a" else "src"
        address = element.get(name) or "#"
        if not address.startswith("#") and (url := absolute(document.base, address)):
            try:
                element.set(name, without_session(url))
            except ValueError:  # A control character: the link stays as it was written.
                continue


def _cut_from(start: Element, body: Element) -> None:
    """Remove an element and all that follows it, for a signature that has no element of its own."""
    chain = [start, *start.iterancestors()]
    if body not in chain[1:]:
        return
    for element in chain[: chain.index(body)]:
        element.tail = None
        for later in list(element.itersiblings()):
            later.tail = None
            remove(later)
    remove(start)
