"""The user's file of example texts and key words."""

import io
import logging
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path

from seeds_mining.crawl.words import plain, words_in
from seeds_mining.tables import SEPARATORS, Table, candidate_tables, cell, read_text
from slicecore.errors import UsageError

log = logging.getLogger("threadslice")

MOST_BYTES = 20 << 20
_HOW = (
    "Write lines such as `relevant: a text on the topic`, `irrelevant: a text on something else` "
    "and `keywords: one, two`."
)
_LABELS = {
    "relevant": "relevant",
    "irrelevant": "irrelevant",
    "notrelevant": "irrelevant",
    "keywords": "keywords",
    "keyword": "keywords",
}
_TEXT_COLUMN = r"(?:example )?texts?|examples?|content|body|sentence|post|message"
_LABEL = r"(?P<label>[^\W\d]+(?:[ -][^\W\d]+)?)"
_LABEL_FIRST = re.compile(rf"""[\s\d"'\[#*,;.-]*{_LABEL}["'\]*. ]*(?:[:,;\t|=]|$)(?P<text>.*)""")
_LABEL_LAST = re.compile(rf"""(?P<text>.*)[,;\t|] ?"?{_LABEL}"?$""")


@dataclass
class Examples:
    relevant: list[str] = field(default_factory=list)
    irrelevant: list[str] = field(default_factory=list)
    keywords: list[str] = field(default_factory=list)


def read_examples(path: Path) -> Examples:
    """Read a file of labelled lines, or a table with a column of labels and one of texts."""
    if not path.is_file():
        raise UsageError(f"There is no file {path}. It should hold example texts. {_HOW}")
    content = read_text(path, MOST_BYTES, "A few hundred examples will do.")
    examples, label = Examples(), None
    unlabelled = []
    for own_label, text in _labelled_texts(path, content):
        # A text without a label has that of the one above. Those above the first are a title.
        label = own_label or label
        if label == "keywords":
            examples.keywords += _keywords(text)
        elif label and words_in(text):
            getattr(examples, label).append(text.strip())
        elif words_in(text):
            unlabelled.append(text)
    missing = [name for name in ("relevant", "irrelevant") if not getattr(examples, name)]
    if missing:
        lack = " and no ".join(missing)
        raise UsageError(f"{path} has no {lack} example, and both kinds are needed. {_HOW}")
    if unlabelled:
        message = "%s: lines above the first label are left out: %d, from %.60r on"
        log.warning(message, path, len(unlabelled), unlabelled[0])
    return examples


def _labelled_texts(path: Path, content: str) -> Iterator[tuple[str | None, str]]:
    tables = list(candidate_tables(path, content))
    for table in tables:
        text_columns = table.columns_named(_TEXT_COLUMN)
        if text_columns and not any(map(_exact_label, table.header)):
            label_column = _label_column(table)
            if label_column is not None:
                return _in_table(table, label_column, text_columns[0])
    if any(map(_has_further_columns, tables)):
        raise UsageError(
            f"{path} seems to have columns besides label and text. Add a header that names the "
            f"column of examples `text`. {_HOW}"
        )
    return _in_lines(path, content)


def _label_column(table: Table) -> int | None:
    """Return the column in which most cells are labels."""
    for column in range(len(table.header)):
        cells = table.sampled_cells(column)
        labels = list(filter(_exact_label, cells))
        if len(labels) > len(cells) / 2:
            return column
    return None


def _has_further_columns(table: Table) -> bool:
    """Return whether the rows of examples all have the same number of cells, and over two."""
    rows = [
        row
        for row in (table.header, *table.sample)
        if {"relevant", "irrelevant"}.intersection(map(_exact_label, row))
    ]
    is_regular = len(rows) > 1 and len(set(map(len, rows))) == 1
    return is_regular and any(len(list(filter(str.strip, row))) > 2 for row in rows)


def _in_table(
    table: Table, label_column: int, text_column: int
) -> Iterator[tuple[str | None, str]]:
    width = len(table.header)
    for number, row in table.rows():
        if row == table.header:  # Files that were joined repeat it.
            continue
        # A separator in a text that has no quotes around it makes the row longer than the header.
        surplus = max(len(row) - width, 0)
        if text_column == width - 1 or any(map(str.strip, row[width:])):
            text_cells = slice(text_column, text_column + surplus + 1)
            row[text_cells] = [table.separator.join(row[text_cells]).rstrip(table.separator)]
        written = cell(row, label_column)
        label = _exact_label(written)
        if not label and re.search(r"\w", written):
            raise UsageError(
                f"{table.path}, line {number}: {written[:40]!r} is no label. "
                "Write relevant, irrelevant or keywords."
            )
        yield label, plain(cell(row, text_column))


def _in_lines(path: Path, content: str) -> Iterator[tuple[str | None, str]]:
    for number, line in enumerate(io.StringIO(content, newline=None), 1):
        yield _split_label(plain(line).strip(), f"{path}, line {number}")


def _split_label(line: str, where: str) -> tuple[str | None, str]:
    """Return a line's label, if it has one, and its text. Raise UsageError for a misspelt label."""
    for found in filter(None, (_LABEL_FIRST.match(line), _LABEL_LAST.match(line))):
        written = found["label"]
        if label := _exact_label(written):
            return label, found["text"]
        if close := get_close_matches(re.sub("[ _-]", "", written), _LABELS, 1, 0.85):
            raise UsageError(f"{where}: {written!r} is no label. Write {close[0]}.")
    return None, line


def _exact_label(written: str) -> str | None:
    return _LABELS.get(re.sub(r"[\W_]", "", plain(written[:40])))


def _keywords(text: str) -> list[str]:
    parts = (part.strip("\"'-*[] \xa0\n") for part in re.split(f"[{SEPARATORS}]", text))
    return [part for part in parts if re.search(r"\w", part)]
