"""Reads pages of customer reviews: Amazon's own markup, and any site's schema.org data."""

from indexwalk.engine import Document
from indexwalk.page import Kind, Page
from indexwalk.reviews.amazon import read_amazon
from indexwalk.reviews.schema_org import read_schema_org


def read_reviews(document: Document, unread: Page) -> Page:
    """Return the page as one of reviews, or `unread` if it is none."""
    if unread.kind != Kind.OTHER or unread.problem:
        return unread
    return read_amazon(document) or read_schema_org(document) or unread
