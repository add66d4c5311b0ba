"""From the rows that miners stored to one entry a board or site."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, field
from typing import Any

from indexwalk.urls.boards import board_key, board_url, locate
from indexwalk.urls.hosts import GONE
from seeds_mining.site_rank import site_ranks
from slicecore.records import Seed
from slicecore.urls import host_of, site_of

UNCHECKED = "unchecked"
_DETECT = "detect"
_SHOWN_PLACES = 20
_LIST_BELOW_ROOT = ("xenforo", "invision", "bbpress")  # Their forums/ is no board of its own.


@dataclass(slots=True)
class Site:
    """One board or site, under all its spellings.

    `found_by` names the miners, with commas between. `places` counts the sites and files that
    named it, and `found_on` lists the first of them. `files` are archives that hold its pages.
    `named` says that the user gave its host, which the address guard therefore trusts.
    """

    url: str
    found_by: str
    state: str = UNCHECKED
    engine: str | None = None
    probability: float | None = None
    detail: str | None = None
    checked_at: str | None = None
    places: int = 0
    threads: int = 0
    site_rank: float = 0.0
    named: bool = False
    found_on: list[str] = field(default_factory=list)
    index_pages: list[str] = field(default_factory=list)
    files: list[str] = field(default_factory=list)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


@dataclass(slots=True)
class Entry:
    """A site with the rows that it was made from, and the check that stands."""

    site: Site
    rows: list[Seed]
    check: Seed | None


def catalogue(rows: Iterable[Seed], thread_counts: Iterable[tuple[str, int]]) -> list[Entry]:
    groups: dict[str, list[Seed]] = defaultdict(list)
    for row in rows:
        groups[board_key(row.url)].append(row)
    home_of = _homes(groups)
    merged: dict[str, list[Seed]] = defaultdict(list)
    for key, group in groups.items():
        merged[home_of(key)] += group
    entries = {key: _entry(key, group) for key, group in merged.items()}
    for board, count in thread_counts:
        if entry := entries.get(home_of(board_key(f"http://{board}"))):
            entry.site.threads += count
    _rank(list(entries.values()))
    return list(entries.values())


def _homes(groups: dict[str, list[Seed]]) -> Callable[[str], str]:
    """A site whose forum was found is that forum."""
    moves = {}
    for key, group in groups.items():
        check = _latest(row for row in group if row.found_by == _DETECT)
        parent = re.sub(r"(?<=/)forums?/$", "", key)
        if check and "entry" in check.meta:
            moves[key] = board_key(check.meta["entry"])
        elif not _engine(group) and _engine(groups.get(parent, [])) in _LIST_BELOW_ROOT:
            moves[key] = parent

    def home_of(key: str) -> str:
        passed = []
        while key not in passed:
            passed.append(key)
            key = moves.get(key, key)
        return min(passed[passed.index(key) :])

    return home_of


def _entry(key: str, rows: list[Seed]) -> Entry:
    checks = [row for row in rows if row.found_by == _DETECT]
    finds = [row for row in rows if row.found_by != _DETECT]
    check = _latest(row for row in checks if board_key(row.url) == key) or _latest(checks)
    verdict = check.meta if check else {}
    url = verdict.get("entry") or _usual_spelling(rows, key)
    place, places = locate(url), {_place(row.found_on) for row in finds}
    engine = (check and check.engine != "generic" and check.engine) or _engine(rows)
    engine = place.engine if place else engine  # Only a hosted board's root has a shape.
    site = Site(
        url,
        ",".join(sorted({row.found_by for row in finds or checks})),
        verdict.get("state") or ("dead" if engine in GONE else UNCHECKED),
        engine,
        verdict.get("probability"),
        verdict.get("detail"),
        verdict.get("checked_at"),
        len(places),
        named=any(row.meta.get("named") and _host(row.url) == _host(url) for row in rows),
        found_on=sorted({row.found_on for row in finds})[:_SHOWN_PLACES],
        index_pages=sorted({page for row in finds for page in row.meta.get("index_pages", ())}),
        files=sorted({row.found_on for row in finds if row.meta.get("saved")}),
    )
    return Entry(site, rows, check)


def _latest(checks: Iterable[Seed]) -> Seed | None:
    return max(checks, key=lambda row: row.meta.get("checked_at", ""), default=None)


def _engine(rows: list[Seed]) -> str | None:
    votes = Counter(row.engine for row in rows if row.engine)
    return min(votes, key=lambda name: (name == "generic", -votes[name], name), default=None)


def _usual_spelling(rows: list[Seed], key: str) -> str:
    """That of the saved pages, if there are any, since a harvest looks them up by it."""
    own = [row for row in rows if board_key(row.url) == key] or rows
    votes = Counter(board_url(row.url) for row in [r for r in own if r.meta.get("saved")] or own)
    return min(votes, key=lambda url: (-votes[url], not url.startswith("https"), len(url), url))


def _host(url: str) -> str:
    return re.sub(r":\d+$", "", host_of(url))


def _is_web(found_on: str) -> bool:
    return found_on.startswith(("http://", "https://"))


def _place(found_on: str) -> str:
    return site_of(found_on) if _is_web(found_on) else found_on


def _rank(entries: list[Entry]) -> None:
    links: dict[str, set[str]] = {site_of(entry.site.url): set() for entry in entries}
    for entry in entries:
        target = site_of(entry.site.url)
        for source in {site_of(row.found_on) for row in entry.rows if _is_web(row.found_on)}:
            links.setdefault(source, set()).update({target} - {source})
    ranks = site_ranks(links)
    for entry in entries:
        # Scaled so that the average host has 1.
        entry.site.site_rank = round(ranks[site_of(entry.site.url)] * len(ranks), 4)
