"""Gathers the entries of the site's lists on disk, and gives them back a page at a time."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from functools import partial
from itertools import groupby, islice
from typing import Any

import orjson

from storage.scratch import SortedFile
from threadslice.web.pages.paging import PER_PAGE, PageLinks
from threadslice.web.site.addresses import ROOT, numbered

Entry = dict[str, Any]


class Lists:
    """Sorted lists, each named by the path of its first page."""

    def __init__(self, entries: SortedFile) -> None:
        self._entries = entries
        self._added = 0
        self.sizes: Counter[str] = Counter()

    def add(self, name: str, order: str, entry: Entry) -> None:
        self._added += 1
        self.sizes[name] += 1
        self._entries.add(f"{name} {order} {self._added:012}", orjson.dumps(entry).decode())

    def pages(self) -> Iterator[tuple[str, PageLinks, list[Entry]]]:
        """Yield each page with its list's name."""
        for name, rows in groupby(self._entries, lambda row: row[0].partition(" ")[0]):
            entries = (_entry(text) for _, text in rows)
            address = partial(numbered, ROOT + name)
            number = 1
            while page := list(islice(entries, PER_PAGE)):
                yield name, PageLinks(number, self.sizes[name], address), page
                number += 1


def _entry(text: str) -> Entry:
    entry: Entry = orjson.loads(text)
    for key in ("created_at", "started_at"):
        if entry.get(key):
            entry[key] = datetime.fromisoformat(entry[key])
    return entry
