"""Recognises, from its entry page, a site that has an adapter of its own.

To add a kind of site, add a row to `PROBES`. Its adapter's settings must need only `url`.
"""

import re
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any, NamedTuple

from slicecore.adapter import Adapter
from slicecore.http.messages import Response
from slicecore.records import Author, Forum, Post, Thread
from slicecore.window import Selection


class Probe(NamedTuple):
    """`adapter` is named as `module:class`, so that only the one in use is imported.

    `page_reader` names a function that turns a saved page's `Response` into a `SavedThread`, or
    into None if the page shows no thread.
    """

    adapter: str
    fingerprint: re.Pattern[bytes]
    page_reader: str | None = None


class SavedThread(NamedTuple):
    """What one saved page holds of a thread. `post_count` is the whole thread's, if it says so."""

    thread: Thread
    records: list[Forum | Post | Author]
    post_count: int | None = None


# By source type. The first row whose fingerprint is in the page wins.
PROBES = {
    "discourse": Probe(
        "harvesters.discourse:DiscourseAdapter",
        re.compile(rb"""content=["']Discourse[ "']|id=["']data-discourse-setup"""),
    ),
}


@dataclass(frozen=True)
class RecognisedSite:
    """A site's source type, and the address of its entry page after any redirects."""

    type: str
    url: str

    def adapter(self, source_name: str, selection: Selection) -> Adapter[Any]:
        adapter_class: type[Adapter[Any]] = resolve_name(PROBES[self.type].adapter)
        settings = {"name": source_name, "type": self.type, "url": self.url}
        return adapter_class(adapter_class.Settings.model_validate(settings), selection)


def recognise(entry: Response) -> RecognisedSite | None:
    for source_type, probe in PROBES.items():
        if probe.fingerprint.search(entry.body):
            return RecognisedSite(source_type, entry.url)
    return None
