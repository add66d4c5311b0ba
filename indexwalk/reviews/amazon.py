"""Amazon's review lists, product pages and single reviews, with the comments on them."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from functools import cache
from hashlib import blake2b
from itertools import islice
from typing import Any, NamedTuple, cast

from lxml import etree

from indexwalk.dates.stamp import Stamp
from indexwalk.engine import Document
from indexwalk.extract.xpaths import xpath_of
from indexwalk.page import Kind, Page, PagePost
from indexwalk.walk.paging import Pager, label_number, read_pager
from slicecore.body import Body, body_of
from slicecore.markup import Element, remove, words_of


class Layout(NamedTuple):
    """The selectors of one design. Of those separated by ` || `, the first that matches counts."""

    post: str
    body: str
    author: str
    date: str
    title: str = ""
    rating: str = ""
    votes: str = ""
    verified: str = ""
    comment_count: str = ""


_SINCE_2015 = Layout(
    post="[data-hook=review], [data-hook=cmps-review], #cm_cr-review_list div.review[id]",
    body="[data-hook=review-body] .cr-original-review-content || .review-text-content"
    " || [data-hook=review-collapsed] || [data-hook=review-body], .review-text"
    " || [data-hook=reviewRichContentContainer] || [data-hook=reviewText]",
    author=".a-profile-name || .author, [data-hook=review-author] || a[href*='/profile/']",
    date="[data-hook=review-date], .review-date",
    title=".review-title .cr-original-review-content"
    " || [data-hook=review-title], [data-hook=reviewTitle], .review-title",
    rating="[class*=a-star-]",
    votes="[data-hook=helpful-vote-statement], .review-votes",
    verified="[data-hook^=avp-badge], .review-data .a-color-state.a-text-bold",
    comment_count=".review-comment-total",
)
_UNTIL_2015 = Layout(
    post=".//a[starts-with(@name, 'R')]/following-sibling::div[1][.//nobr]"
    "[.//span[contains(@class, 's_star_')] or .//img[contains(@src, 'stars-')]]",
    body=".reviewText, .description",
    author="a[href*='/profile/']",
    date="nobr",
    title="b",
    rating="[class*=s_star_], img[src*=stars-]",
    votes="./div[1][not(*)]",
    verified=".crVerifiedStripe",
    comment_count=".//a[contains(@href, 'wasThisHelpful')][contains(., '(')]",
)
_COMMENTS = (
    Layout(
        ".review-comment",
        ".review-comment-text",
        ".a-profile-name || .author",
        ".comment-time-stamp",
    ),
    Layout(".postBody", ".postContent", ".postFrom a", ".postHeader"),
)
_SIGNS = re.compile(r"cm_cr[-_]|data-hook=.?review|productReviews|crVotingButtons")
_PRODUCT = re.compile(
    r"(?:/(?:product-reviews|dp|gp/product|product)/|(?i:[?&]asin)=)([0-9A-Z]{10})(?![0-9A-Za-z])"
)
_REVIEW_ID = re.compile(r"(?:^|[-/])(R[0-9A-Z]{6,20})(?![0-9A-Za-z])")
_PROFILE = re.compile(r"/profile/(?:amzn1\.account\.)?(\w+)")
_STARS = re.compile(r"(?:a-star-(?:[a-z]+-)?|s_star_|stars-)([1-5])")
_COUNT = re.compile(r"\d{1,3}(?:[,.\s]\d{3}){1,3}(?!\d)|\d{1,12}")
_PACIFIC = re.compile(r"(\w{3} \d\d?, \d{4}),? (\d\d?:\d\d:\d\d [AP]M) P([SD])T")
_TITLE = "#productTitle, #btAsinTitle || [data-hook=product-link], .product-title || h1 || title"
_TOTAL = (
    "[data-hook=cr-filter-info-review-rating-count]"
    " || .totalReviewCount, [data-hook=total-review-count] || .crAvgStars"
)


def read_amazon(document: Document) -> Page | None:
    """Return a page of reviews, or None if the document is not one of Amazon's.

    The page's `id` is the product's. A comment names its review in `meta["comment_on"]`.
    """
    if not _SIGNS.search(document.text):
        return None
    for layout in (_SINCE_2015, _UNTIL_2015):
        if cards := _all(document.root, layout.post):
            page = Page(document.url, None, Kind.REVIEWS, _product(document), _title(document))
            page.pager = _pager(document)
            page.posts = list({post.id: post for post in _posts(document, cards, layout)}.values())
            return page if page.posts else None
    return None


def promised_reviews(document: Document) -> int | None:
    """Return the product's number of reviews. Newer pages include ratings without words."""
    counts = _counts(_words(document.root, _TOTAL))
    return counts[-1] if counts else None


def _posts(document: Document, cards: list[Element], layout: Layout) -> Iterator[PagePost]:
    anchors = [_anchor_before(card) for card in cards]
    for card in reversed(cards):  # An unclosed tag puts each card inside the one before it.
        cast(Element, card.getparent()).remove(card)
    for card, anchor in zip(cards, anchors, strict=True):
        if _all(card, layout.date) or _all(card, layout.rating):
            # A list has the comments inside each review, and a review's own page below it.
            places = [card, document.root] if len(cards) == 1 else [card]
            comments = [each for place in places for each in _comments(document, place)]
            yield (review := _review(document, card, layout, anchor))
            for comment in comments:
                comment.meta["comment_on"] = review.id
                yield comment


def _review(document: Document, card: Element, layout: Layout, anchor: str | None) -> PagePost:
    links = _all(card, "a[href*='/review/'], a[href*='/customer-reviews/']")
    places = [card.get("id"), anchor, *(link.get("href") for link in links)]
    own_id = next((found[1] for each in places if (found := _REVIEW_ID.search(each or ""))), None)
    meta = _review_meta(card, layout)
    review = _post(document, card, layout, own_id)
    review.meta = {key: value for key, value in meta.items() if value is not None}
    return review


def _anchor_before(card: Element) -> str | None:
    before = islice(card.itersiblings(preceding=True), 3)
    return next((each.get("name") for each in before if each.tag == "a"), None)


def _comments(document: Document, within: Element) -> Iterator[PagePost]:
    for layout in _COMMENTS:
        for box in _all(within, layout.post):
            if bodies := _all(box, layout.body):
                own_id = box.get("id") or bodies[0].get("id") or ""
                yield _post(document, box, layout, own_id.removeprefix("cdPostContentBox_"))
                remove(box)


def _post(document: Document, box: Element, layout: Layout, own_id: str | None) -> PagePost:
    profile = next((link.get("href") for link in _all(box, "a[href*='/profile/']")), None)
    found = _PROFILE.search(profile or "")
    author, date = _words(box, layout.author), _words(box, layout.date)
    body = _body(document, box, layout)
    content_hash = blake2b(
        f"{author} {body.text}".encode(errors="replace"), digest_size=10
    ).hexdigest()
    created = _stamp(date) if date else None
    return PagePost(
        own_id or content_hash, body, author or None, found and found[1], created=created
    )


def _body(document: Document, box: Element, layout: Layout) -> Body:
    if bodies := _all(box, layout.body):
        furniture = ".a-expander-header, .video-block, .cr-translated-review-content"
    else:  # Until 2013 the words stood bare among the boxes of their heading and buttons.
        bodies, furniture = [box], "./div" if layout is _UNTIL_2015 else "./*"
    for each in _all(bodies[0], furniture):
        remove(each)
    return body_of(bodies[0], document.base)


def _stamp(text: str) -> Stamp:
    if found := _PACIFIC.search(text):
        written = f"{found[1]} {found[2]} {'-0800' if found[3] == 'S' else '-0700'}"
        with suppress(ValueError):
            return Stamp(
                found[0], datetime.strptime(written, "%b %d, %Y %I:%M:%S %p %z").isoformat()
            )
    return Stamp(text)


def _review_meta(card: Element, layout: Layout) -> dict[str, Any]:
    marks = (f"{each.get('class')} {each.get('src')}" for each in _all(card, layout.rating))
    stars = _STARS.search(" ".join(marks))
    for label in _all(card, ".a-icon-alt"):  # The stars' own words stand inside the title.
        remove(label)
    statement = _words(card, layout.votes)
    votes = _counts(statement) or [int(bool(statement))]  # "One person found this helpful"
    return {
        "title": _words(card, layout.title) or None,
        "rating": stars and int(stars[1]),
        "helpful_votes": min(votes),
        "total_votes": max(votes) if votes[1:] else None,
        "verified_purchase": bool(_all(card, layout.verified)),
        "comments": next(iter(_counts(_words(card, layout.comment_count))), None),
    }


def _product(document: Document) -> str | None:
    """Return the product's id. The canonical address goes first: variants share their reviews."""

    def addresses() -> Iterator[str]:
        yield from (link.get("href", "") for link in _all(document.root, "link[rel=canonical]"))
        yield document.url
        yield from (f"/dp/{box.get('value')}" for box in _all(document.root, "input#ASIN"))
        own = "a[data-hook=product-link] || a[href*='/product-reviews/'] || a[href*='/dp/']"
        yield from (link.get("href", "") for link in _all(document.root, own))

    return next((found[1] for url in addresses() if (found := _PRODUCT.search(url))), None)


def _title(document: Document) -> str | None:
    return (
        re.sub(r"^Amazon\.[\w.]+: ?(Customer Reviews: )?", "", _words(document.root, _TITLE))
        or None
    )


def _pager(document: Document) -> Pager:
    anchors = _all(document.root, ".a-pagination a, .paging a")
    links = [(words_of(a), url) for a in anchors if (url := document.link(a.get("href")))]
    # The tracking part holds the page's number too, and is not needed.
    links = [(label, re.sub(r"/ref=[^?]*", "", url)) for label, url in links]
    in_address = re.search(r"pageNumber=(\d{1,6})", document.url)
    marked = label_number(_words(document.root, ".a-pagination .a-selected, .paging .on"))
    following = _all(document.root, ".a-pagination .a-last a")
    next_url = links[-1][1] if following and links else None
    current = marked or (int(in_address[1]) if in_address else None)
    return read_pager(links, current, next_url, document.url)


def _counts(text: str) -> list[int]:
    return [int(re.sub(r"\D", "", each)) for each in _COUNT.findall(text)]


def _words(within: Element, selectors: str) -> str:
    return next(filter(None, map(words_of, _all(within, selectors))), "")


def _all(within: Element, selectors: str) -> list[Element]:
    results = (cast(list[Element], path(within)) for path in _compiled(selectors))
    return next(filter(None, results), [])


@cache
def _compiled(selectors: str) -> list[etree.XPath]:
    return [etree.XPath(xpath_of(each)) for each in selectors.split(" || ")]
