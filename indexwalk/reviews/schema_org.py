"""Reviews in JSON-LD and microdata. Microdata is first put into JSON-LD's shape."""

import html
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from hashlib import blake2b
from typing import Any

from indexwalk.dates.stamp import Stamp
from indexwalk.engine import Document
from indexwalk.page import Kind, Page, PagePost
from slicecore.body import Body, body_of, body_of_html
from slicecore.limits import admit_json
from slicecore.markup import Element, words_of

Thing = dict[str, Any]
_SIGN = re.compile(r"""["/:](?:User|Critic|Employer)?Review["'\s>]|"reviews?"\s*:|prop=.?review""")
_REVIEWS = {"Review", "UserReview", "CriticReview", "EmployerReview"}
_ARTICLES = {"Article", "NewsArticle", "BlogPosting", "ReviewNewsArticle", "TechArticle"}
_TEXTS = ("reviewBody", "description", "text")
_DATES = ("datePublished", "dateCreated", "dtreviewed")
_AUTHORS = ("author", "creator", "reviewer")
_READ = {*_TEXTS, *_DATES, *_AUTHORS, "name", "headline", "ratingValue", "bestRating"}
_TAG = re.compile(r"</?(?:p|br|div|span|a|b|i|em|strong|ul|li)\b[^<>]{0,500}>", re.IGNORECASE)
_DEEPEST_PROPERTY = 4


def read_schema_org(document: Document) -> Page | None:
    """Return a page of reviews, or None for bare ratings or an article with its own verdict."""
    if not _SIGN.search(document.text):
        return None
    marked = _microdata(document.root) if "itemprop" in document.text else ()
    sources = [list(_json_ld(document.root)), list(marked)]
    kinds = {kind for things in sources for thing in things for kind in _kinds(thing)}
    # A page that has both tells of the same reviews twice.
    posts = max((_reviews(things, document) for things in sources), key=len)
    if not posts or "DiscussionForumPosting" in kinds or (len(posts) == 1 and kinds & _ARTICLES):
        return None
    title = next(map(words_of, document.root.iter("title")), None)
    return Page(document.url, kind=Kind.REVIEWS, title=title, posts=posts)


def _reviews(things: list[Thing], document: Document) -> list[PagePost]:
    """Return the distinct reviews among the things, or none if they are all bare ratings."""
    named = {str(thing["@id"]): thing for thing in things if "@id" in thing and "name" in thing}
    listed = {id(each) for t in things for each in _all(t, "review") + _all(t, "reviews")}
    posts = {}
    for thing in things:
        kinds = _kinds(thing)
        is_review = kinds & _REVIEWS if kinds else id(thing) in listed
        if is_review and (post := _post(thing, named, document)):
            posts[post.id] = post
    has_words = any(post.body.text for post in posts.values())
    return list(posts.values()) if has_words else []


def _post(review: Thing, named: dict[str, Thing], document: Document) -> PagePost | None:
    author = _first(review, *_AUTHORS)
    if isinstance(author, dict):
        author = _first(named.get(str(author.get("@id")), {}) | author, "name")
    author, date = _words(author), _words(_first(review, *_DATES))
    body = _body(_first(review, *_TEXTS), document)
    if not author and not (date and body.text):
        return None
    rating = _first(review, "reviewRating", "rating")
    rating = rating if isinstance(rating, dict) else {"ratingValue": rating} | review
    meta = {
        "title": _words(_first(review, "name", "headline")) or None,
        "rating": _number(_first(rating, "ratingValue")),
        "best_rating": _number(_first(rating, "bestRating")),
    }
    content_hash = blake2b(f"{author} {date} {body.text}".encode(errors="replace"), digest_size=10)
    post = PagePost(content_hash.hexdigest(), body, author or None)
    post.created = Stamp(date) if date else None
    post.meta = {key: value for key, value in meta.items() if value is not None}
    return post


def _body(value: object, document: Document) -> Body:
    if isinstance(value, Element):
        return body_of(value, document.base)
    text = value if isinstance(value, str) else ""
    if not _TAG.search(text):
        text = html.escape(html.unescape(text), quote=False).replace("\n", "<br>")
    return body_of_html(text, document.base)


def _json_ld(root: Element) -> Iterator[Thing]:
    for script in root.iter("script"):
        if "ld+json" in script.get("type", "").lower():
            text = script.text or ""
            admit_json(text.encode())
            start = re.search(r"\{|\[\s*\{", text)  # Some wrap it in a comment or in CDATA.
            with suppress(ValueError, RecursionError):
                decoder = json.JSONDecoder(strict=False)  # Raw line breaks in strings are common.
                yield from _things_in(decoder.raw_decode(text, start.start() if start else 0)[0])


def _things_in(data: object) -> Iterator[Thing]:
    waiting = [data]
    while waiting:
        value = waiting.pop()
        if isinstance(value, dict):
            yield value
            waiting += reversed(value.values())
        elif isinstance(value, list):
            waiting += reversed(value)


def _microdata(root: Element) -> Iterator[Thing]:
    """Yield the page's items in JSON-LD's shape. The depth limit keeps the work linear."""
    waiting: list[tuple[Element, Thing, int]] = [(root, {}, 0)]
    while waiting:
        element, owner, depth = waiting.pop()
        names = element.get("itemprop", "").split()
        if element.get("itemscope") is not None or element.get("itemtype"):
            thing: Thing = {"@type": element.get("itemtype", "").split()}
            for name in names:
                owner.setdefault(name, []).append(thing)
            if "author" in names and element.find(".//*[@itemprop]") is None:
                thing["name"] = [element]
            yield (owner := thing)
        elif names and depth < _DEEPEST_PROPERTY:
            depth += bool(_READ.intersection(names))
            for name in names:
                value = element.get("content") or element.get("datetime") or element
                owner.setdefault(name, []).append(value)
        waiting += [(child, owner, depth) for child in element.iterchildren("*", reversed=True)]


def _kinds(thing: Thing) -> set[str]:
    return {re.split("[/:]", str(kind))[-1] for kind in _all(thing, "@type")}


def _all(thing: Thing, key: str) -> list[Any]:
    value = thing.get(key)
    return value if isinstance(value, list) else [] if value is None else [value]


def _first(thing: Thing, *keys: str) -> Any:
    return next((value for key in keys for value in _all(thing, key) if value != ""), None)


def _words(value: object) -> str:
    if isinstance(value, Element):
        return words_of(value)
    is_plain = isinstance(value, str | int | float)
    return " ".join(html.unescape(str(value)).split()) if is_plain else ""


def _number(value: object) -> float | None:
    found = re.search(r"\d{1,3}(?:[.,]\d{1,3})?", _words(value))
    return float(found[0].replace(",", ".")) if found else None
