"""The commands that add seeds, or check them."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, TypedDict, TypeVar, Unpack
from urllib.parse import urlsplit

from indexwalk.urls.boards import board_key, web_address
from indexwalk.urls.hosts import HOSTS
from seeds_mining.corpus import miner as corpora
from seeds_mining.detector.classifier import STRICT_THRESHOLD, THRESHOLD
from seeds_mining.detector.site import DetectSettings
from seeds_mining.directory import DIRECTORY, DirectoryMiner, DirectorySettings
from seeds_mining.lists import IMPORT, ListMiner, SeedListSettings
from seeds_mining.members.walk import MEMBERLIST, MemberListMiner
from seeds_mining.miner import MinedSiteSettings, Miner, MinerSettings
from seeds_mining.sitemap import SITEMAP, SitemapMiner
from slicecore.errors import UsageError
from slicecore.files import path_text
from slicecore.records import Seed
from slicecore.sitemaps import MOST_BYTES
from slicecore.urls import without_session
from storage.database import Database
from threadslice.api.status import status
from threadslice.config.job import network_settings
from threadslice.runner.run import run_sources
from threadslice.seeds.inputs import corpus_inputs, paths_of
from threadslice.seeds.listing import entries_of
from threadslice.seeds.mined import Mined
from threadslice.seeds.visits import detectors, due_visits, named_visits

S = TypeVar("S", bound=MinerSettings)
_DB = "snapshot.db"
_DETECT_TIMEOUT = 20


class Network(TypedDict, total=False):
    """How to treat hosts. `config` is a file whose top-level network keys these override."""

    config: str | Path | None
    delay: float | None
    contact: str | None
    allow_private: str | Sequence[str]
    cookies: str | Path | None


def memberlist(
    url: str,
    *,
    db: str | Path = _DB,
    **network: Unpack[Network],
) -> Mined:
    """Collect members' websites. `url` is a board's entry page or its member list."""
    settings = _for_site(MEMBERLIST, url, network)
    wanted = (MEMBERLIST, settings.url)
    miners = [MemberListMiner(settings)]
    return _mine(db, miners, lambda row: (row.found_by, row.found_on) == wanted)


def sitemap(
    url: str,
    *,
    db: str | Path = _DB,
    **network: Unpack[Network],
) -> Mined:
    """Find the boards in a site's sitemaps. `url` is the site, or one sitemap."""
    settings = _for_site(SITEMAP, url, network, max_reply_mb=MOST_BYTES / 2**20)
    miners = [SitemapMiner(settings)]
    return _mine(db, miners, lambda row: row.meta.get("site") == settings.url)


def corpus(
    *files: str | Path,
    db: str | Path = _DB,
    links: bool = False,
    threshold: float = STRICT_THRESHOLD,
) -> Mined:
    """Find the boards in archives, indexes, lists of URLs, KBA chunks or snapshots' links."""
    inputs = dict(each for file in files for each in corpus_inputs(file))
    options = partial(miner_settings, corpora.CorpusSettings, links=links, threshold=threshold)
    miners = [
        corpora.CorpusMiner(options(f"{corpora.CORPUS} {label}", {}), file)
        for label, file in inputs.items()
    ]

    def is_ours(row: Seed) -> bool:
        return row.found_by == corpora.CORPUS and row.meta.get("file", row.found_on) in inputs

    return _mine(db, miners, is_ours, is_large=True)


def directory(
    host: str,
    *,
    url: str | None = None,
    via: str | None = None,
    max_pages: int | None = None,
    db: str | Path = _DB,
    **network: Unpack[Network],
) -> Mined:
    """List a forum host's boards: `via` "live" from its directory, or "wayback" if it is gone."""
    name = next((name for name in HOSTS if name in host.lower()), None)
    if name is None:
        raise UsageError(f"{host!r} is no known forum host. Use one of {', '.join(HOSTS)}.")
    endpoints = miner_settings(MinerSettings, name, network).endpoints
    url = url or (host if "://" in host else endpoints.get(name)) or HOSTS[name].directory
    if via not in (None, "live", "wayback") or (via == "live" and not url):
        raise UsageError(f"--via: use wayback, or live with the --url of {name}'s directory.")
    url = None if via == "wayback" else url
    own = {"host": name, "url": url, "max_pages": max_pages}
    settings = miner_settings(DirectorySettings, f"{DIRECTORY} {url or name}", network, **own)
    miners = [DirectoryMiner(settings)]
    return _mine(db, miners, lambda row: row.meta.get("host") == name)


def import_list(*files: str | Path, db: str | Path = _DB) -> Mined:
    """Add the sites in people's lists: text, CSV, search results or backlink reports."""
    paths = {path_text(path): path for file in files for path in paths_of(file)}
    settings = partial(miner_settings, SeedListSettings)
    miners = [
        ListMiner(settings(f"{IMPORT} {label}", {}, changed_at=path.stat().st_mtime), path)
        for label, path in paths.items()
    ]
    return _mine(db, miners, lambda r: r.found_by == IMPORT and r.found_on in paths)


def detect(
    *urls: str,
    db: str | Path = _DB,
    threshold: float = THRESHOLD,
    again: bool = False,
    **network: Unpack[Network],
) -> Mined:
    """Decide whether these sites have a forum; with none, the stored seeds not yet checked."""
    given = {board_key(url): url for url in map(typed_address, urls)}
    settings = miner_settings(DetectSettings, "detect", network, threshold=threshold)
    settings = settings.model_copy(update={"retries": 0})
    if "timeout" not in settings.model_fields_set:
        settings = settings.model_copy(update={"timeout": _DETECT_TIMEOUT})
    if given:
        Database(db, write=True).close()
        visits = named_visits(given, entries_of(db))
    else:
        visits = due_visits(entries_of(db), threshold, again)
    miners = detectors(settings, visits, is_given=bool(given))
    return _mine(db, miners, lambda row: not given or board_key(row.url) in given)


def _mine(
    db: str | Path,
    miners: Sequence[Miner[Any]],
    is_ours: Callable[[Seed], bool],
    is_large: bool = False,
) -> Mined:
    """Run the miners. `is_ours` tells their seeds from those that other commands stored."""
    # Nothing is captured, because a member list's pages would show who named each site.
    run_sources(db, miners, None, capture=False)
    outcome = status(db, source=[miner.settings.name for miner in miners])
    outcome.sources = outcome.sources if miners else []
    return Mined(db, outcome, is_ours, is_large)


def _for_site(miner: str, url: str, network: Network, **defaults: Any) -> MinedSiteSettings:
    url = without_session(typed_address(url))
    return miner_settings(MinedSiteSettings, f"{miner} {url}", network, url=url, **defaults)


def miner_settings(kind: type[S], name: str, network: Network, **own: Any) -> S:
    """Return a miner's settings from flags and `--config`. Raise UsageError for a wrong one."""
    flags: dict[str, Any] = {**network, **own}
    return network_settings(kind, flags.pop("config", None), flags, f"seeds {name}", "seeds")


def typed_address(typed: str) -> str:
    """Return the web address that the user typed, made complete. Raise UsageError."""
    if "://" not in typed and Path(typed).is_file():
        raise UsageError(f"{typed} is a file. Add its sites with `seeds import {typed}`.")
    url = web_address(typed.strip() if "://" in typed else f"https://{typed.strip()}")
    if url is None:
        raise UsageError("Give a web address such as https://forum.example/, with no login in it.")
    return url if urlsplit(url).path or "?" in url else f"{url}/"
