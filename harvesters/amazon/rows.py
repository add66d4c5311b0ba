"""The rows of the research data sets, whatever their edition."""

import ast
import html
import re
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from hashlib import blake2b
from typing import Any

import orjson

from harvesters.kit.lines import UNREADABLE, json_object, text_of
from slicecore.body import Body, urls_in
from slicecore.records import Post, Thread
from slicecore.window import from_epoch

Row = dict[str, Any]
SITE = "https://www.amazon.com"
_FIRST_REVIEW = datetime(1995, 1, 1, tzinfo=UTC).timestamp()
_LONGEST_LITERAL = 1 << 18  # Its syntax tree can take several hundred times as much memory.
_OWN_MARKUP = re.compile(r"<br ?/?>|<a [^<>]{0,500}>|</a>|<(?:div|input) [^<>]{0,2000}>|</div>")
_OWN_LINK = re.compile(r'<a [^<>]{0,300}?href="(/[^"<>]{1,500})"')
_ENTITY = re.compile(r"&#?\w{1,8};")
_PRODUCT_FACTS = ("brand", "store", "price", "main_category", "main_cat", "average_rating")


@dataclass(frozen=True)
class Edition:
    """What an edition calls each field, and the month in which its reviews stop."""

    name: str
    last_month: str
    product: str = "asin"
    time: str = "unixReviewTime"
    author_id: str = "reviewerID"
    author: str = "reviewerName"
    text: str = "reviewText"
    title: str = "summary"
    rating: str = "overall"
    votes: str = "vote"
    verified: str = "verified"


_2013 = Edition(
    "2013",
    "2013-03",
    product="product/productId",
    time="review/time",
    author_id="review/userId",
    author="review/profileName",
    text="review/text",
    title="review/summary",
    rating="review/score",
    votes="review/helpfulness",
)
_2014 = Edition("2014", "2014-07", votes="helpful")
_2018 = Edition("2018", "2018-10")
_2023 = Edition(
    "2023",
    "2023-09",
    product="parent_asin",
    time="timestamp",
    author_id="user_id",
    text="text",
    title="title",
    rating="rating",
    votes="helpful_vote",
    verified="verified_purchase",
)

_2023_AS_DOCUMENTED = replace(_2023, time="sort_timestamp", votes="helpful_votes")


def edition_of(row: Row) -> Edition | None:
    """Return a review's edition, or None for a row that is no review."""
    if "reviewerID" in row or "unixReviewTime" in row:
        return _2014 if "helpful" in row else _2018
    for edition in (_2023, _2023_AS_DOCUMENTED):
        if edition.time in row and ("parent_asin" in row or "asin" in row):
            return edition
    return _2013 if "product/productId" in row else None


def describes_product(row: Row) -> bool:
    is_review = edition_of(row) or row.keys() & {"rating", "overall", "text", "reviewText"}
    return not is_review and ("asin" in row or "parent_asin" in row)


def row_of(line: bytes) -> Row:
    """Parse JSON, or a Python literal as the 2014 files have. It is never run."""
    try:
        return json_object(line)
    except ValueError:
        return _literal(line)


def _literal(line: bytes) -> Row:
    text = text_of(line)
    if line.startswith(b"{") and len(line) <= _LONGEST_LITERAL:
        with suppress(SyntaxError, MemoryError, *UNREADABLE):
            return json_object(orjson.dumps(ast.literal_eval(text)))
    raise ValueError("neither a JSON object nor a plain Python literal")


class DataReview:
    """Only its product and date are read at first, since most rows are not wanted."""

    __slots__ = ("edition", "moment", "product", "row")

    def __init__(self, row: Row) -> None:
        if not (edition := edition_of(row)):
            raise ValueError("no review")
        self.row, self.edition = row, edition
        self.product = _product_id(row.get(edition.product) or row["asin"])
        self.moment = _moment(row, edition)

    def thread(self) -> Thread:
        title = _plain(self.row.get("product/title")) or None
        return Thread(self.product, title=title, url=f"{SITE}/dp/{self.product}")

    def post(self) -> Post:
        """No edition has review ids, so the id is a hash of the whole row."""
        edition, rest = self.edition, {k: v for k, v in self.row.items() if v is not None}
        digest = blake2b(ascii(sorted(rest.items())).encode(), digest_size=10).hexdigest()
        written = str(rest.pop(edition.text, ""))
        text = _plain(written)
        own_links = [SITE + html.unescape(path) for path in _OWN_LINK.findall(written)]
        body = Body(text, links=list(dict.fromkeys([*own_links, *urls_in(text)])))
        post = Post(digest, self.product, self.moment, body=body)
        post.author_id = _known(rest.pop(edition.author_id, None))
        post.author = _known(_plain(rest.pop(edition.author, None)))
        post.date_text = _known(rest.pop("reviewTime", None))
        post.date_precision = "second" if self.moment.timestamp() % 86400 else "day"
        post.meta = _meta(rest, edition)
        return post


def product_of(row: Row) -> Thread:
    product = _product_id(row.get("parent_asin") or row["asin"])
    facts = {key: row[key] for key in _PRODUCT_FACTS if row.get(key)}
    return Thread(product, title=_plain(row.get("title")) or None, meta=facts)


def _product_id(value: object) -> str:
    """An ISBN that went through a table has become a number, and lost its leading zeros."""
    text = f"{value:010}" if isinstance(value, int) else value
    if not isinstance(text, str) or not 0 < len(text.strip()) <= 40:
        raise ValueError("no product id")
    return text.strip()


def _moment(row: Row, edition: Edition) -> datetime:
    if row.get(edition.time) is None and "reviewTime" in row:
        seconds = datetime.strptime(row["reviewTime"], "%m %d, %Y").replace(tzinfo=UTC).timestamp()
    else:
        seconds = float(row[edition.time])
    seconds = seconds // 1000 if seconds > 1e11 else seconds
    if not _FIRST_REVIEW <= seconds <= time.time() + 86400:
        raise ValueError(f"{edition.time} is no possible date")
    return from_epoch(seconds)


def _meta(rest: Row, edition: Edition) -> Row:
    """Give votes, title and rating the same names in every edition, and keep the other fields."""
    for known in (edition.product, edition.time, "product/title"):
        rest.pop(known, None)
    votes = re.findall(r"\d[\d,]{0,12}", str(rest.pop(edition.votes, 0)).replace(", ", "/"))
    counts = (int(count.replace(",", "")) for count in votes)
    meta: Row = dict(zip(("helpful_votes", "total_votes"), counts, strict=False))
    if title := _plain(rest.pop(edition.title, None)):
        meta["title"] = title
    if rating := re.match(r"\d(\.\d)?", str(rest.pop(edition.rating, ""))):
        meta["rating"] = float(rating[0])
    if edition.verified in rest:
        meta["verified_purchase"] = str(rest.pop(edition.verified)).lower() in ("true", "1", "y")
    return {key: value for key, value in rest.items() if value != []} | meta


def _plain(value: object) -> str:
    """Remove Amazon's own markup only, since the rest is plain text in which `<3` is no tag."""
    text = "" if value is None else str(value)
    text = _OWN_MARKUP.sub(lambda tag: "\n" if tag[0].startswith("<br") else "", text)
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), text).strip()


def _known(value: object) -> str | None:
    return None if value in (None, "", "unknown") else str(value)
