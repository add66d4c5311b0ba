"""A row per post, for spreadsheets and R."""

from collections.abc import Iterator
from typing import IO, Any

from storage.read.stored import Link
from threadslice.exports.corpus import Corpus
from threadslice.exports.rows import json_text, post_row, write_table

_COLUMNS = (
    "source thread_id id parent_id forum thread_title thread_url url author author_id position "
    "depth opening created_at edited_at date_precision in_window deleted text links archived meta "
    "forum_id thread_started_at thread_links thread_links_archived thread_archived thread_meta "
    "zone_error_hours own_text quotes files"
).split()
_EXCEL_CELL = 32_767


def write(corpus: Corpus, file: IO[bytes]) -> None:
    write_table(file, [*_COLUMNS, "truncated"], _rows(corpus))


def _rows(corpus: Corpus) -> Iterator[list[Any]]:
    long_rows = 0
    for thread, post in corpus.posts():
        row = post_row(thread, post)
        row["links"], row["archived"] = _urls_and_ids(post.links)
        row["thread_links"], row["thread_links_archived"] = _urls_and_ids(thread.links)
        row["thread_archived"] = " ".join(capture.id for capture in thread.archived)
        row["meta"], row["thread_meta"] = json_text(post.meta), json_text(thread.meta)
        row["quotes"], row["files"] = json_text(post.quotes), json_text(post.files)
        cells = [row[name] for name in _COLUMNS]
        long_rows += any(map(_is_too_long_for_excel, cells))
        yield [*cells, False]
    if long_rows:
        corpus.notes.append(
            f"Posts with a cell over Excel's {_EXCEL_CELL:,} characters: {long_rows:,}. The file "
            "holds them whole, but Excel spills them into other rows: use R, pandas or LibreOffice."
        )


def _urls_and_ids(links: list[Link]) -> tuple[str, str]:
    if not links:
        return "", ""
    ids = (capture.id for link in links for capture in link.archived)
    return " ".join(link.url.replace(" ", "%20") for link in links), " ".join(ids)


def _is_too_long_for_excel(cell: Any) -> bool:
    """Return whether a cell is over Excel's limit, which counts an emoji as two."""
    if not isinstance(cell, str) or len(cell) < _EXCEL_CELL // 2:
        return False
    return len(cell.encode("utf-16-le")) // 2 >= _EXCEL_CELL
