"""`threadslice.link`"""

import logging
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import closing
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from slicecore.archives import files
from slicecore.archives.capture import Tally, to_stamp
from slicecore.archives.matching import link_key
from slicecore.errors import UsageError
from slicecore.files import matching, unread_links, walk
from slicecore.http.client import Client
from slicecore.progress import BYTES, Step
from slicecore.settings import SourceSettings
from storage.database import Database
from storage.links.archive_links import mentions, store_links, stored_matches
from storage.links.lookup_table import LinkTable
from threadslice.api.link_lookups import CommonCrawlLookups, WaybackLookups
from threadslice.config.job import DEFAULT_CONFIG, DEFAULT_DB, network_settings

log = logging.getLogger("threadslice")
_REMOTE = re.compile(r"wayback|common[-_ ]?crawl(:[\w-]+)?", re.IGNORECASE)


@dataclass
class ArchiveLinks:
    """What one archive holds. `unanswered` pages could not be asked about, for `problem`."""

    name: str
    links_found: int = 0
    thread_urls_found: int = 0
    exact: int = 0
    normalised: int = 0
    records: int = 0
    damaged: int = 0
    unparsable: int = 0
    requests: int = 0
    unanswered: int = 0
    problem: str | None = None


@dataclass
class Linked:
    """A link counts once for each post or thread that has it. `unparsable` ones are not counted."""

    links: int
    thread_urls: int
    unparsable: int
    archives: list[ArchiveLinks] = field(default_factory=list)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def link(
    *archives: str | Path,
    db: str | Path = DEFAULT_DB,
    name: str | None = None,
    config: str | Path | None = None,
    contact: str | None = None,
    delay: float | None = None,
    endpoints: Mapping[str, str] | None = None,
) -> Linked:
    """Match the snapshot's URLs with archives, store the matches, and return how many there are.

    An archive is a file, a folder, a glob, `wayback`, `commoncrawl` or `commoncrawl:CRAWL`.
    With `name`, all the files count as one archive. The other arguments are for remote indexes,
    and override `config`. Raises `UsageError`, before anything is written, if one is wrong.
    """
    if not archives:
        raise UsageError("Name an archive: a file, a folder, wayback or commoncrawl.")
    remote = list(dict.fromkeys(filter(None, map(_remote_name, archives))))
    local = _local_archives([each for each in archives if not _remote_name(each)], name)
    settings = (
        _network_settings(config, contact=contact, delay=delay, endpoints=endpoints)
        if remote
        else None
    )
    Database(db).close()  # Opened for writing, a snapshot that is absent would be made.
    Step("Listing the snapshot's URLs")
    with Database(db, write=True) as database, closing(LinkTable(mentions(database))) as table:
        linked = Linked(*table.counts(), table.unparsable)
        for archive, paths in local.items():
            linked.archives.append(_store(database, table, _read(table, archive, paths)))
        for archive in remote:
            assert settings
            found = _ask(database, table, archive, settings)
            linked.archives.append(_store(database, table, found))
    return linked


def _remote_name(archive: str | Path) -> str | None:
    found = _REMOTE.fullmatch(archive) if isinstance(archive, str) else None
    if not found:
        return None
    return "wayback" if found[0].lower() == "wayback" else "commoncrawl" + (found[1] or "").upper()


def _local_archives(given: list[str | Path], name: str | None) -> dict[str, list[Path]]:
    archives: dict[str, list[Path]] = defaultdict(list)
    for pattern in given:
        hits = matching(pattern)
        if not hits:
            raise UsageError(
                f"There is no {pattern}. Name a file, a folder, wayback or commoncrawl."
            )
        if problem := next(unread_links(hits), None):
            raise UsageError(f"{problem}.")
        for hit in hits:
            archives[name or hit.absolute().name] += _archive_files(hit)
    return archives


def _archive_files(path: Path) -> list[Path]:
    """Return the archive files at a path. A folder's checksums and notes are left out."""
    if not path.is_dir():
        files.known_format(path)
        return [path]
    inside = list(walk([path]))
    known = list(filter(files.format_of, inside))
    if not known:
        raise UsageError(
            f"{path} holds no file of a known format. These are: {files.KNOWN_FORMATS}."
        )
    if len(known) < len(inside):
        other = min(set(inside) - set(known))
        log.info(
            "Left out %d files of no known format, such as %s", len(inside) - len(known), other
        )
    return known


def _network_settings(config: str | Path | None, **flags: Any) -> SourceSettings:
    if not config and Path(DEFAULT_CONFIG).exists():
        config = DEFAULT_CONFIG
    return network_settings(SourceSettings, config, flags, "link", "link")


def _read(table: LinkTable, name: str, paths: list[Path]) -> ArchiveLinks:
    paths = list(dict.fromkeys(paths))
    tally = _ProgressTally(name, paths)
    for path in paths:
        for capture in files.captures(path, tally, table.wants, table.sift):
            dated = f"{to_stamp(capture.time)}/{capture.url}" if capture.time else capture.url
            table.add(link_key(capture.url) or "", capture._replace(id=capture.id or dated))
        if tally.broken:
            log.warning(
                "%s is cut short or damaged, so any amount of it may be missing. Copy it again.",
                path,
            )
        tally.end_file(path)
    return ArchiveLinks(
        name, records=tally.read, damaged=tally.damaged, unparsable=table.unparsable_in_archive
    )


def _ask(database: Database, table: LinkTable, name: str, settings: SourceSettings) -> ArchiveLinks:
    http = Client(settings)
    service = WaybackLookups if name == "wayback" else CommonCrawlLookups
    lookups = service(name, database, table, http)
    with closing(http.session.connections):
        lookups.run()
    problem = lookups.problem if lookups.unanswered else None
    return ArchiveLinks(
        name, requests=http.requests, unanswered=lookups.unanswered, problem=problem
    )


def _store(database: Database, table: LinkTable, found: ArchiveLinks) -> ArchiveLinks:
    def rows() -> Iterator[dict[str, Any]]:
        for row, is_thread_url in table.matches():
            found.thread_urls_found += is_thread_url
            found.links_found += not is_thread_url
            found.exact += row["match"] == "exact"
            found.normalised += row["match"] != "exact"
            yield row | {"archive": found.name}

    Step(f"Storing the matches with {found.name}")
    table.add_earlier(stored_matches(database, found.name))
    store_links(database, rows())
    table.clear()
    return found


class _ProgressTally(Tally):
    """Shows how many bytes of all of an archive's files have been read."""

    def __init__(self, name: str, paths: list[Path]) -> None:
        super().__init__()
        self._step = Step(f"Reading {name}", sum(path.stat().st_size for path in paths), BYTES)
        self._earlier_bytes = 0

    def reached(self, bytes_done: int) -> None:
        self._step.reach(self._earlier_bytes + bytes_done)

    def end_file(self, path: Path) -> None:
        self._earlier_bytes += path.stat().st_size
        self.broken = 0
        self.reached(0)
