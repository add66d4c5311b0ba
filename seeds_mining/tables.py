"""Read the text files that users bring, and find a delimited table in them.

`csv.Sniffer` fails on a report with a title above its header. So each usual separator is tried
with each early row as the header, and the caller takes the first table that has its columns.
"""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from slicecore.errors import UsageError
from slicecore.http.messages import decode

SEPARATORS = ",;\t|"
_MOST_ROWS_ABOVE_HEADER = 30
_SAMPLE_CHARACTERS = 1 << 16


def read_text(path: Path, most_bytes: int, advice_if_larger: str) -> str:
    """Return a file's text. Raise UsageError if it is too large or binary."""
    if path.stat().st_size > most_bytes:
        raise UsageError(f"{path} is over {most_bytes >> 20} MB. {advice_if_larger}")
    text = decode(path.read_bytes())
    if text.count("\0", 0, 2000) > 1:
        raise UsageError(f"{path} is not text. Unpack it, or save the spreadsheet as CSV (UTF-8).")
    return text


@dataclass
class Table:
    """One way to read a file as a table. `sample` holds the first rows below the header."""

    path: Path
    text: str
    separator: str
    header_line: int
    header: list[str]
    sample: list[list[str]]

    def columns_named(self, *patterns: str) -> list[int]:
        """Return the columns whose name matches a pattern, those of the first pattern first."""
        names = [_plain_name(name) for name in self.header]
        return [
            column
            for pattern in patterns
            for column, name in enumerate(names)
            if re.fullmatch(pattern, name)
        ]

    def sampled_cells(self, column: int) -> list[str]:
        """Return the column's cells in the sample, without the empty ones."""
        return list(filter(None, (cell(row, column) for row in self.sample)))

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """Yield each row below the header, with the number of the line on which it ends."""
        try:
            for number, row in _numbered_rows(self.text, self.separator):
                if number > self.header_line:
                    yield number, row
        except csv.Error as error:
            raise self.unclosed_quote(str(error)) from None

    def unclosed_quote(self, symptom: str) -> UsageError:
        return UsageError(f"{self.path}: {symptom}. Look for a quote that is not closed.")


def candidate_tables(path: Path, text: str) -> Iterator[Table]:
    """Yield each reading of the text as a table of two or more columns."""
    for separator in SEPARATORS:
        rows = list(_numbered_rows(text[:_SAMPLE_CHARACTERS], separator))
        cells = [row for _, row in rows]
        for position, (number, header) in enumerate(islice(rows, _MOST_ROWS_ABOVE_HEADER)):
            if header and re.match(r"(?i)\s*(?:https?://|www\.)", header[0]):
                break  # The data has begun, so the file has no header.
            if len(header) > 1:
                yield Table(path, text, separator, number, header, cells[position + 1 :])


def cell(row: list[str], column: int | None) -> str:
    """Return a cell's text, or "" if the row has no such column."""
    if column is None or column >= len(row):
        return ""
    return row[column].strip()


def _numbered_rows(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
    return ((reader.line_num, row) for row in reader)


def _plain_name(name: str) -> str:
    """Turn `SourceURL`, `source_url` and the like into `source url`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return " ".join(re.findall(r"[^\W_]+", spaced.lower()))
