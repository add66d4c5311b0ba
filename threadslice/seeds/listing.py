"""`seeds list`: filters and ranks the seeds, and writes a config of them."""

import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import yaml

from seeds_mining.catalogue import UNCHECKED, Entry, Site, catalogue
from seeds_mining.corpus.pages import DISQUS
from seeds_mining.detector.site import Verdict
from seeds_mining.members.walk import MEMBERLIST
from slicecore.errors import UsageError
from slicecore.typed_dates import When
from storage.database import Database
from storage.write.seeds import stored_seeds, thread_counts
from threadslice.config.job import load_job
from threadslice.output.files import new_file

_HEADER = "# Written by `threadslice seeds list`.\n"
_GONE = (Verdict.DEAD, Verdict.PARKED, Verdict.NO_FORUM)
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
    """The seeds that pass every filter, best first."""
    [order] = _words("sort", sort, list(_ORDERS))
    states = _words("state", state, [UNCHECKED, *Verdict])
    engines, miners = _words("engine", engine), _words("found-by", found_by, _MINERS)
    sites = [
        site
        for site in (entry.site for entry in entries_of(db))
        if (not engines or site.engine in engines)
        and (not states or site.state in states)
        and (not miners or miners & set(site.found_by.split(",")))
        and site.places >= min_places
    ]
    return sorted(sites, key=_ORDERS[order])[:limit]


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
    sites, path = list(sites), Path(out).expanduser()
    # They need a key, and a config that names an unset variable cannot be run.
    with_disqus = all(site.engine == DISQUS for site in sites)
    wanted = [site for site in sites if _is_board(site) and (with_disqus or site.engine != DISQUS)]
    if not wanted:
        raise UsageError("None of these seeds is known to be a board. Run `seeds detect` first.")
    allowed = allow_private.split() if isinstance(allow_private, str) else list(allow_private)
    flags: dict[str, Any] = {"start": start, "end": end, "via": via, "allow_private": allowed}
    load_job(
        ["https://forum.example/"], all_dates=not (start or end) or None, **flags
    )  # Checks them.
    top: dict[str, Any] = {"window": {"from": str(start), "to": str(end)}} if start else {}
    top = (top or {"all_dates": True}) | ({"allow_private": allowed} if allowed else {})
    sources = {source["name"]: source for source in (_source(site, via) for site in wanted)}
    if path.is_file() and not path.read_bytes().startswith(_HEADER.strip().encode()):
        raise UsageError(f"{out} was not written by `seeds list`. Move it, or name another file.")
    text = yaml.safe_dump(top | {"sources": list(sources.values())}, sort_keys=False, width=4096)
    with new_file(path.resolve() if path.is_file() else path) as file:
        file.write((_HEADER + text).encode())
    return len(sources)


def entries_of(db: str | Path) -> list[Entry]:
    with Database(db) as database:
        return catalogue(stored_seeds(database), thread_counts(database))


def _words(flag: str, given: str | Sequence[str], known: Sequence[str] = ()) -> set[str]:
    text = given if isinstance(given, str) else ",".join(given)
    words = set(re.findall(r"[^\s,;]+", text.lower()))
    if (known and words - set(known)) or (flag == "sort" and len(words) != 1):
        raise UsageError(f"--{flag}: {text!r} is unknown. Use one of {', '.join(known)}.")
    return words


def _is_board(site: Site) -> bool:
    """A member's website is no board until it is seen to be one. Other miners find boards."""
    if site.engine or site.state == Verdict.FORUM:
        return True
    return site.found_by != MEMBERLIST and site.state != Verdict.NO_FORUM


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
