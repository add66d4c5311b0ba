"""Sitemaps: XML, index files and plain text, gzipped or not, within the protocol's limits."""

import gzip
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from itertools import islice
from typing import NamedTuple

from slicecore import memory
from slicecore.errors import Missed
from slicecore.files import READ_ERRORS
from slicecore.http.messages import decode
from slicecore.records import Gap, Reason
from slicecore.urls import absolute

MOST_URLS = 50_000
MOST_BYTES = 50 * 2**20

_ROOT = re.compile(r"<((?:\w{1,20}:)?)(urlset|sitemapindex)\b")
_LINE = re.compile(r"^[ \t]*(https?://\S{1,4096})", re.IGNORECASE | re.MULTILINE)
_FURTHEST_ZONE = timedelta(hours=14)


class Entry(NamedTuple):
    """An address in a sitemap. `changed_by` is the latest moment that its `lastmod` can mean."""

    url: str
    changed_by: datetime | None = None
    frequency: str | None = None


@dataclass
class Sitemap:
    """What one file lists. `gaps` says what was wrong with it, if its entries are still good."""

    pages: list[Entry] = field(default_factory=list)
    sitemaps: list[Entry] = field(default_factory=list)
    gaps: list[Gap] = field(default_factory=list)


def read_sitemap(body: bytes, url: str) -> Sitemap:
    """Parse a sitemap. Raise `Missed` if the body is none, or is past a limit."""
    text = decode(_unpacked(body, url))
    root = _ROOT.search(text, 0, 1 << 14)
    if root is None:
        return Sitemap(pages=_text_entries(text, url))
    prefix, name = root.groups()
    entries = _within_limit(_xml_entries(text, prefix, url), url)
    sitemap = Sitemap(sitemaps=entries) if name == "sitemapindex" else Sitemap(pages=entries)
    if entries and f"</{prefix}{name}" not in text:
        sitemap.gaps.append(Gap(Reason.BAD_INPUT, url, "the sitemap is cut off"))
    return sitemap


def _text_entries(text: str, url: str) -> list[Entry]:
    if text[:1000].lstrip().startswith("<"):
        raise Missed(Reason.NOT_UNDERSTOOD, url, "this is a page, not a sitemap")
    entries = _within_limit((Entry(line[1]) for line in _LINE.finditer(text)), url)
    if not entries:
        raise Missed(Reason.NOT_UNDERSTOOD, url, "it lists no web address")
    return entries


def _within_limit(entries: Iterator[Entry], url: str) -> list[Entry]:
    listed = list(islice(entries, MOST_URLS + 1))
    if len(listed) > MOST_URLS:
        raise _too_large(url, f"lists more than {MOST_URLS:,} addresses")
    return listed


def _unpacked(body: bytes, url: str) -> bytes:
    if body.startswith(b"\x1f\x8b"):
        memory.reserve(MOST_BYTES)
        try:
            body = gzip.GzipFile(fileobj=io.BytesIO(body)).read(MOST_BYTES + 1)
        except READ_ERRORS:
            raise Missed(Reason.BAD_INPUT, url, "its gzip is cut off or damaged") from None
    if len(body) > MOST_BYTES:
        raise _too_large(url, f"unpacks to more than {MOST_BYTES >> 20} MB")
    return body


def _too_large(url: str, how: str) -> Missed:
    return Missed(Reason.TOO_LARGE, url, f"it {how}, which no sitemap may", retry=False)


def _xml_entries(text: str, prefix: str, base: str) -> Iterator[Entry]:
    """Yield the entries without an XML parser: forums write a bare `&`, and entities expand."""
    tokens = re.compile(
        rf"<!--.*?(?:-->|\Z)|</{prefix}(?:url|sitemap)\s*>|<{prefix}(loc|lastmod|changefreq)\s*>"
        r"\s*+(?:<!\[CDATA\[([^<>]{0,4096})\]\]>|([^<]{0,4096}))",
        re.DOTALL,
    )
    fields: dict[str, str] = {}
    for token in tokens.finditer(text):
        if token[1]:
            fields[token[1]] = (token[2] or _unescaped(token[3] or "")).strip()
        elif token[0].startswith("</"):
            if url := absolute(base, fields.get("loc")):
                frequency = fields.get("changefreq", "").lower() or None
                yield Entry(url, _latest(fields.get("lastmod", "")), frequency)
            fields = {}


def _unescaped(text: str) -> str:
    """Decode only complete references, since HTML's rules read `&section=1` as a section sign."""
    import html  # It is large, and most harvests read no sitemap.

    return re.sub(r"&#?\w{1,8};", lambda reference: html.unescape(reference[0]), text)


def _latest(written: str) -> datetime | None:
    """Return the end of the period that a date names, in whichever zone it was meant."""
    padding = {4: "-12-31", 7: "-28"}.get(len(written), "")
    try:
        moment = datetime.fromisoformat(written + padding)
        if len(written) <= len("2012-02-01"):
            moment += timedelta(days=4 if padding else 1)
        latest = moment.astimezone(UTC) if moment.tzinfo else moment + _FURTHEST_ZONE
    except (ValueError, OverflowError):
        return None
    # Generators write the epoch for a date that they do not have.
    return latest.replace(tzinfo=UTC) if latest.year > 1971 else None
