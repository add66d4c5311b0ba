"""Sends what a page shows as a file, written by the code of `export` and `trend`."""

import re
import sys
from collections.abc import Callable
from tempfile import TemporaryFile
from typing import IO

from flask import Response, abort, send_file

from storage.database import Database
from storage.read.files import file_chunks
from storage.read.listings import Listings
from storage.read.query import PostQuery
from threadslice.exports.corpus import Corpus
from threadslice.exports.filters import Filters
from threadslice.exports.formats import FORMATS
from threadslice.exports.rows import write_table
from threadslice.trends.figure import as_svg, trend_figure
from threadslice.trends.series import Trend
from threadslice.web.pages.files import PICTURE_ENDINGS


def of_posts(
    database: Database, query: PostQuery, view: str, format: str, thread_id: str
) -> Response:
    """Send the `posts` that a query finds, their whole `threads`, or the one `thread` named."""
    if format not in ("csv", "jsonl") or view not in ("posts", "threads", "thread"):
        abort(404)
    filters = Filters(query, unit="post" if view == "posts" else "thread")
    if view == "thread":
        filters = Filters(query, thread_ids=(thread_id,))
    corpus = Corpus(database, filters, format)
    return _sent(f"{view}.{format}", lambda file: FORMATS[format].write(corpus, file))


def of_authors(listings: Listings) -> Response:
    _, rows = listings.authors(0, sys.maxsize)
    header = ["source", "author_id", "author", "posts"]
    return _sent("authors.csv", lambda file: write_table(file, header, rows))


def of_trend(trend: Trend, format: str) -> Response:
    if format == "svg":
        return _sent("trend.svg", lambda file: file.write(as_svg(trend_figure(trend)).encode()))
    return _sent("trend.csv", trend.write_csv)


def of_file(database: Database, name: str) -> Response:
    found = re.fullmatch(r"([0-9a-f]{64})(\.\w+)", name) or abort(404)
    chunks = file_chunks(database, found[1])
    return _sent(name, lambda file: file.writelines(chunks), found[2] in PICTURE_ENDINGS)


def _sent(name: str, write: Callable[[IO[bytes]], object], is_shown: bool = False) -> Response:
    """Write the whole file first, so that a failure is an error and never a short download."""
    file = TemporaryFile()  # noqa: SIM115 (The server closes it once it is sent.)
    write(file)
    size = file.tell()
    file.seek(0)
    response = send_file(file, as_attachment=not is_shown, download_name=name)
    response.content_length = size
    return response
