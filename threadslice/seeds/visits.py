"""Which sites `seeds detect` visits, and whose hosts it trusts."""

from collections.abc import Iterable
from urllib.parse import urlsplit
from zlib import crc32

from indexwalk.urls.boards import board_key
from seeds_mining.catalogue import UNCHECKED, CatalogueEntry
from seeds_mining.corpus.pages import DISQUS
from seeds_mining.detector.site import Detector, DetectSettings, SiteVerdict, SiteVisit
from slicecore.errors import UsageError


def named_visits(given: dict[str, str], entries: Iterable[CatalogueEntry]) -> list[SiteVisit]:
    """Return a visit to each site that the user gave. `given` has their URLs by board key."""
    rounds = {}
    for entry in entries:
        for key in given.keys() & {board_key(row.url) for row in entry.rows}:
            rounds[key] = _round(entry)
    return [SiteVisit(url, rounds.get(key, ""), named=True) for key, url in given.items()]


def due_visits(entries: Iterable[CatalogueEntry], threshold: float, again: bool) -> list[SiteVisit]:
    """Return a visit to each stored site that needs a verdict. Raise UsageError without seeds."""
    visits, has_seeds = [], False
    for entry in entries:
        site, has_seeds = entry.site, True
        if site.engine != DISQUS and (again or _needs_verdict(entry, threshold)):
            visits.append(SiteVisit(site.url, _round(entry), site.named))
    if not has_seeds:
        raise UsageError("There are no seeds yet. Name a site, or run another seeds command first.")
    return visits


def _needs_verdict(entry: CatalogueEntry, threshold: float) -> bool:
    if entry.site.state in (UNCHECKED, SiteVerdict.PRIVATE):
        return True
    verdict = entry.check.meta if entry.check else {}
    return verdict.get("by") == "classifier" and verdict.get("threshold") != threshold


def _round(entry: CatalogueEntry) -> str:
    """Return the time of the last verdict. It is part of a visit's task keys.

    A stopped visit therefore resumes, and one that follows a verdict starts afresh.
    """
    return max(str(row.meta.get("checked_at", "")) for row in entry.rows)


def detectors(settings: DetectSettings, visits: list[SiteVisit], is_given: bool) -> list[Detector]:
    """Return one detector for mined sites and one for the sites that the user named.

    Only the second may reach the named hosts if they are private, so no mined site leads there.
    """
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
