"""Finds the sites and tables in the files of a data dump."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from os.path import commonpath
from pathlib import Path, PurePosixPath

from harvesters.kit.lines import Dump
from harvesters.stackexchange import seven_zip
from harvesters.stackexchange.sites import site_in
from slicecore.errors import Missed
from slicecore.files import READ_ERRORS, unpacked
from slicecore.records import Reason

POSTS, COMMENTS, USERS = "posts", "comments", "users"
_TABLE_NAME = re.compile(r"(?<![a-z])(posts|comments|users)(?![a-z])[^/]*\.xml", re.IGNORECASE)
_OTHER_TABLES = re.compile(r"(badges|posthistory|postlinks|tags|votes)\.(xml|7z)", re.IGNORECASE)
_DUMP_NAME = re.compile(r"\.(7z|xml|zip|tar|tgz|rar)(\.\w+)?$", re.IGNORECASE)
_ROOT = re.compile(rb"<(posts|comments|users)[\s>/]", re.IGNORECASE)
_TABLE_SUFFIX = re.compile(r"(-(posts|comments|users))?\.7z$", re.IGNORECASE)


def by_site(paths: list[Path]) -> dict[tuple[str | None, str], list[Path]]:
    """Group files into dumps, keyed by their site (None if no name gives it) and a label."""
    paths = [path for path in paths if not _OTHER_TABLES.search(path.name)]
    paths = [path for path in paths if _DUMP_NAME.search(path.name)] or paths
    groups = defaultdict(list)
    for path in paths:
        if path.suffix.lower() == ".7z":
            site = site_in(path.name)
            home = path.with_name(_TABLE_SUFFIX.sub("", path.name) or "_")
        else:
            site = site_in(path.name) or site_in(path.parent.name)
            home = path.parent
        groups[site, site or str(home)].append(path)
    homes = [home for site, home in groups if not site]
    top = Path(commonpath(Path(home).parent for home in homes)) if homes else Path()
    return {
        (site, site or Path(home).relative_to(top).as_posix()): found
        for (site, home), found in groups.items()
    }


def tables_in(path: Path) -> Iterator[tuple[str, str | None]]:
    """Yield a file's tables, each with its name in the 7z. Raise `Missed` for a wrong file."""
    try:
        if seven_zip.is_7z(path):
            yield from _packed_tables(path)
        elif table := _table_of(path):
            yield table, None
        else:
            raise _wrong(
                path, "line 1 on: neither a 7z archive nor XML of posts, comments or users"
            )
    except READ_ERRORS as fault:
        where = f"cut off or damaged, at byte {path.stat().st_size:,} or before"
        raise _wrong(path, f"{where} ({fault}): get the file again") from None


def dump_of(path: Path, member: str | None) -> Dump:
    if member is None:
        return Dump.of(path)
    opener = partial(seven_zip.unpacked_member, path, member)
    return Dump(f"{path}: {member}", path.stat().st_size, opener)


def _packed_tables(path: Path) -> Iterator[tuple[str, str]]:
    names = {name: PurePosixPath(name) for name in seven_zip.members(path)}
    found = {
        name: hit[1].lower() for name, at in names.items() if (hit := _TABLE_NAME.match(at.name))
    }
    if len({names[name].parent for name in found}) > 1:
        raise _wrong(path, "it holds several sites: unpack it, and name the folders")
    return ((table, name) for name, table in found.items())


def _table_of(path: Path) -> str | None:
    with unpacked(path) as (plain, _):
        start = plain.read(1 << 14)
    if start.startswith(b"PK\x03\x04") or start[257:262] == b"ustar":
        raise _wrong(path, "it is a zip or tar: unpack it, and name the folder")
    root = _ROOT.search(start.replace(b"\0", b""))  # UTF-16 too.
    return root[1].lower().decode() if root else None


def _wrong(path: Path, why: str) -> Missed:
    return Missed(Reason.BAD_INPUT, str(path), why, retry=False)
