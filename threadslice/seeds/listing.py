"""`seeds list`: filters and ranks the seeds, and writes a config of them."""

import heapq
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import yaml

from seeds_mining.catalogue import UNCHECKED, CatalogueEntry, Site, catalogue
from seeds_mining.corpus.pages import DISQUS
from seeds_mining.detector.site import SiteVerdict
from seeds_mining.members.walk import MEMBERLIST
from slicecore.errors import UsageError
from slicecore.typed_dates import When
from storage.database import Database
from storage.write.seeds import stored_seeds, thread_counts
from threadslice.config.job import load_job
from threadslice.output.files import new_file

_HEADER = "# Written by `threadslice seeds list`.\n"
_GONE = (SiteVerdict.DEAD, SiteVerdict.PARKED, SiteVerdict.NO_FORUM)
_MINERS = ["memberlist", "sitemap", "corpus", "directory", "import", "detect", "crawl"]
_ORDERS: dict[str, Callable[[Site], tuple[Any, ...]]] = {
    "places": lambda site: (-site.places, -site.site_rank, -site.threads, site.url),
    "siterank": lambda site: (-site.site_rank, -site.places, -site.threads, site.url),
    "threads": lambda site: (-site.threads, -site.places, site.url),
    "engine": lambda site: (site.engine is None, site.engine, site.url),
    "url": lambda site: (site.url,),
}


def list_sites(
    db: str | Path = "snapshot.db",
    *,
    engine: str | Sequence[str] = (),
    state: str | Sequence[str] = (),
    found_by: str | Sequence[str] = (),
    min_places: int = 0,
    sort: str = "places",
    limit: int | None = None,
) -> list[Site]:
    """Return the seeds that pass every filter, best first."""
    [order] = _words("sort", sort, list(_ORDERS))
    states = _words("state", state, [UNCHECKED, *SiteVerdict])
    engines, miners = _words("engine", engine), _words("found-by", found_by, _MINERS)
    sites = (
        site
        for site in (entry.site for entry in entries_of(db))
        if (not engines or site.engine in engines)
        and (not states or site.state in states)
        and (not miners or miners & set(site.found_by.split(",")))
        and site.places >= min_places
    )
    if limit is None:
        return sorted(sites, key=_ORDERS[order])
    return heapq.nsmallest(limit, sites, key=_ORDERS[order])


def write_config(
    sites: Iterable[Site],
    out: str | Path,
    *,
    start: When | None = None,
    end: When | None = None,
    via: str | None = None,
    allow_private: str | Sequence[str] = (),
) -> int:
    """Write the boards among `sites` as a config, and return how many sources it has.

    Without `start` and `end` it takes all dates. `via` overrides the route of every board.
    """
    path = Path(out).expanduser()
    boards = _harvestable(list(sites))
    top = _top_level_keys(start, end, via, allow_private)
    sources = {source["name"]: source for source in (_source(site, via) for site in boards)}
    if path.is_file() and not path.read_bytes().startswith(_HEADER.strip().encode()):
        raise UsageError(f"{out} was not written by `seeds list`. Move it, or name another file.")
    text = yaml.safe_dump(top | {"sources": list(sources.values())}, sort_keys=False, width=4096)
    with new_file(path.resolve() if path.is_file() else path) as file:
        file.write((_HEADER + text).encode())
    return len(sources)


def entries_of(db: str | Path) -> Iterator[CatalogueEntry]:
    with Database(db) as database:
        yield from catalogue(stored_seeds(database), thread_counts(database))


def _harvestable(sites: list[Site]) -> list[Site]:
    # Disqus needs a key, and a config that names an unset variable cannot be run. So Disqus
    # forums are written only if nothing else was asked for.
    others = [site for site in sites if site.engine != DISQUS]
    boards = list(filter(_is_board, others or sites))
    if not boards:
        raise UsageError("None of these seeds is known to be a board. Run `seeds detect` first.")
    return boards


def _top_level_keys(
    start: When | None, end: When | None, via: str | None, allow_private: str | Sequence[str]
) -> dict[str, Any]:
    """Return the config's keys other than `sources`. Raise UsageError as a harvest would."""
    allowed = allow_private.split() if isinstance(allow_private, str) else list(allow_private)
    flags: dict[str, Any] = {"start": start, "end": end, "via": via, "allow_private": allowed}
    load_job(["https://forum.example/"], all_dates=None if start or end else True, **flags)
    keys: dict[str, Any] = {"all_dates": True}
    if start:
        keys = {"window": {"from": str(start), "to": str(end)}}
    if allowed:
        keys["allow_private"] = allowed
    return keys


def _words(flag: str, given: str | Sequence[str], known: Sequence[str] = ()) -> set[str]:
    """Split a flag's values. If `known` is given, raise UsageError for any other value."""
    text = given if isinstance(given, str) else ",".join(given)
    words = set(re.findall(r"[^\s,;]+", text.lower()))
    has_unknown = bool(known) and not words.issubset(known)
    if has_unknown or (flag == "sort" and len(words) != 1):
        raise UsageError(f"--{flag}: {text!r} is unknown. Use one of {', '.join(known)}.")
    return words


def _is_board(site: Site) -> bool:
    """Return whether to harvest the site. A member's website must be detected as one first."""
    if site.engine or site.state == SiteVerdict.FORUM:
        return True
    return site.found_by != MEMBERLIST and site.state != SiteVerdict.NO_FORUM


def _source(site: Site, via: str | None) -> dict[str, Any]:
    url = site.url.replace("${", "%24{")  # A config would put an environment variable there.
    name = url.partition("://")[2].rstrip("/")
    if site.engine == DISQUS:
        forum = name.partition(".")[0]
        return {
            "name": f"disqus:{forum}",
            "type": DISQUS,
            "forum": forum,
            "api_key": "${DISQUS_KEY}",
        }
    source: dict[str, Any] = {"name": name, "type": "forum", "url": url}
    if not site.named:
        source["mined"] = True
    if site.files and not via:
        source["files"] = site.files
    elif via or site.state in _GONE:
        source["via"] = via or "wayback"
    return source
