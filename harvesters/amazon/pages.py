"""The reviews and comments on saved and archived pages."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from harvesters.amazon.rows import SITE
from harvesters.kit.two_pass import Located, ParseError
from indexwalk.dates.reader import DateHabits, DateReader
from indexwalk.engine import Document
from indexwalk.page import Page, PagePost
from indexwalk.reviews.amazon import promised_reviews, read_amazon
from slicecore.archives.capture import Tally
from slicecore.archives.files import records
from slicecore.archives.records import ArchiveRecord
from slicecore.http.messages import Response, decode
from slicecore.limits import TooLarge
from slicecore.records import Post, Reason, Thread

Found = Iterator[Located[Any] | ParseError]  # The items hold a PageReview.
_REVIEWS_URL = re.compile(r"/product-reviews/|/customer-reviews/R|/review/R")
_PRODUCT_URL = re.compile(r"/dp/|/gp/product/")
_OWN_URL = re.compile(
    r"(?:saved from url=\(\d+\)|Mirrored from |rel=.canonical. href=.)(?:https?://)?([^\s\"']+)"
)
_SHOP = re.compile(r"(?:www\.)?amazon(?:\.com?)?\.[a-z]{2,3}\b")
_NO_REVIEWS = re.compile(r"no-reviews-section|no customer reviews", re.IGNORECASE)
_WALLS = {"validateCaptcha": Reason.CHALLENGE, 'name="signIn"': Reason.LOGIN}


@dataclass(slots=True)
class PageReview:
    """A review, or a comment on one. `promised` is how many reviews the product has."""

    shown: PagePost
    product: str
    product_title: str | None
    site: str
    promised: int
    capture: Response | None

    @property
    def moment(self) -> datetime | None:
        return self.shown.created.utc if self.shown.created else None

    @property
    def parent(self) -> str | None:
        return self.shown.meta.get("comment_on")

    def thread(self) -> Thread:
        url = f"{self.site}/dp/{self.product}"
        return Thread(self.product, None, self.product_title, urlsplit(url).hostname, url)

    def post(self) -> Post:
        shown = self.shown
        post = Post(shown.id, self.product, self.moment, body=shown.body, parent_id=self.parent)
        post.author, post.author_id = shown.author, shown.author_id
        post.url = f"{self.site}/review/{self.parent or shown.id}"
        post.meta = {key: value for key, value in shown.meta.items() if key != "comment_on"}
        if shown.created:
            post.date_text, post.date_precision = shown.created.text, shown.created.precision
        return post.cite(self.capture) if self.capture else post


def saved_reviews(page: Located[bytes], most_bytes: int) -> Found:
    text = decode(page.value)
    own = _OWN_URL.search(text)
    return _reviews(page, Document(text, f"https://{own[1]}" if own else SITE), None, most_bytes)


def archived_reviews(path: Path, most_bytes: int, tally: Tally) -> Found:
    offset = 0
    for record in records(path, tally, most_bytes=most_bytes + 1):
        offset = record.place.offset
        if record.is_page and record.kind != "revisit":
            yield from _recorded(record, str(path), most_bytes)
    if tally.damaged:
        yield ParseError(
            str(path), f"{tally.damaged:,} records up to byte {offset}", "cut off or damaged"
        )


def _recorded(record: ArchiveRecord, file: str, most_bytes: int) -> Found:
    """A crawl holds much else. Only a page of reviews is missed if it cannot be read."""
    is_of_reviews = bool(_REVIEWS_URL.search(record.url))
    if not is_of_reviews and not _PRODUCT_URL.search(record.url):
        return
    response = record.response(most_bytes + 1)
    page = Located(response.body, file, record.url)
    if response.status == 200:
        document = Document(response.text(), record.url)
        response.body, response.saved_in = b"", (file, record.place.offset)
        for item in _reviews(page, document, response, most_bytes):
            if is_of_reviews or isinstance(item, Located) or item.reason != Reason.NOT_UNDERSTOOD:
                yield item
    elif is_of_reviews and "/ap/signin" in (response.header("Location") or ""):
        yield page.flaw("a sign-in page was saved in its place", Reason.LOGIN)
    elif is_of_reviews and response.status >= 400:
        yield page.flaw(f"it was saved with HTTP {response.status}", Reason.ERROR_PAGE)


def _reviews(
    raw: Located[bytes], document: Document, capture: Response | None, most_bytes: int
) -> Found:
    if len(raw.value) > most_bytes:
        yield raw.flaw("a page is larger than max_reply_mb: raise that setting", Reason.TOO_LARGE)
        return
    try:
        page = read_amazon(document)
    except TooLarge as error:
        yield raw.flaw(str(error), Reason.TOO_LARGE)
        return
    if page and page.id:
        _read_dates(page, document, capture)
        shop = _SHOP.search(document.url)
        site, promised = f"https://{shop[0]}" if shop else SITE, _promised(page, document)
        for shown in page.posts:
            review = PageReview(shown, page.id, page.title, site, promised, capture)
            yield Located(review, raw.file, raw.place, len(shown.body.html or ""))
    elif page:
        yield raw.flaw("the page does not say what product it is of", Reason.NOT_UNDERSTOOD)
    elif wall := next((why for sign, why in _WALLS.items() if sign in document.text), None):
        yield raw.flaw("another page was saved in place of the reviews", wall)
    elif not _NO_REVIEWS.search(document.text):
        yield raw.flaw("no Amazon reviews were found on the page", Reason.NOT_UNDERSTOOD)


def _read_dates(page: Page, document: Document, capture: Response | None) -> None:
    language = re.match("[a-z]{2}", document.root.get("lang", "").lower())
    now = capture.captured_at if capture and capture.captured_at.year > 1994 else None
    habits = DateHabits(language[0] if language else None)
    DateReader(habits, now).read(list(page.own_dates()), None, None)


def _promised(page: Page, document: Document) -> int:
    """Return the product's number of reviews, or the least that its pager allows."""
    here = sum("comment_on" not in post.meta for post in page.posts)
    return promised_reviews(document) or (page.pager.last - 1) * here + 1
