"""Which sites `seeds detect` visits, and whose hosts it trusts."""

from collections.abc import Iterator
from urllib.parse import urlsplit
from zlib import crc32

from indexwalk.urls.boards import board_key
from seeds_mining.catalogue import UNCHECKED, Entry
from seeds_mining.corpus.pages import DISQUS
from seeds_mining.detector.site import Detector, DetectSettings, Verdict, Visit


def named_visits(given: dict[str, str], entries: list[Entry]) -> Iterator[Visit]:
    known = {board_key(row.url): entry for entry in entries for row in entry.rows}
    for key, url in given.items():
        yield Visit(url, _round(known[key]) if key in known else "", named=True)


def due_visits(entries: list[Entry], threshold: float, again: bool) -> Iterator[Visit]:
    for entry in entries:
        site, verdict = entry.site, entry.check.meta if entry.check else {}
        is_stale = verdict.get("by") == "classifier" and verdict.get("threshold") != threshold
        is_due = again or is_stale or site.state in (UNCHECKED, Verdict.PRIVATE)
        if is_due and site.engine != DISQUS:
            yield Visit(site.url, _round(entry), site.named)


def _round(entry: Entry) -> str:
    """It changes with every verdict, so a stopped visit resumes and a new one starts afresh."""
    return max(row.meta.get("checked_at", "") for row in entry.rows)  # type: ignore[no-any-return]


def detectors(settings: DetectSettings, visits: list[Visit], is_given: bool) -> list[Detector]:
    """Two sources, so that the hosts which the user named stay closed to mined sites."""
    named = [visit for visit in visits if visit.named]
    hosts = sorted({urlsplit(visit.site).hostname or "" for visit in named})
    which = (
        f"{crc32(' '.join(visit.site for visit in named).encode()):08x}" if is_given else "named"
    )
    trusting = {"name": f"{settings.name} {which}", "allow_private": settings.allow_private + hosts}
    groups = [
        (settings, [visit for visit in visits if not visit.named]),
        (settings.model_copy(update=trusting), named),
    ]
    return [Detector(*group) for group in groups if group[1]]
