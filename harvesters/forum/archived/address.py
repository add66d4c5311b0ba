"""Finds out which board some saved files are of."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from posixpath import commonpath, dirname
from urllib.parse import urlsplit

from indexwalk.urls.places import guess_place
from slicecore.archives import files
from slicecore.archives.folders import canonical_address, head_of_page, saved_page, stated_origin
from slicecore.archives.holdings import saved_capture_of
from slicecore.files import walk
from slicecore.urls import site_of

_MOST_FILES = 300
_MOST_CAPTURES = 2000
_HOST_NAME = re.compile(
    r"((?:[a-z0-9-]+\.)+[a-z]{2,}(?<!\.php)(?<!\.html)(?<!\.asp)(?<!\.aspx)"
    r"|\d+\.\d+\.\d+\.\d+|localhost)([:+]\d+)?"
)
# The folders in which engines keep threads and listings, below the board's own.
_INSIDE_A_BOARD = re.compile(r"/(?:threads?|topics?|t|d|discussions?|node|\w+\.php)(?:/.*)?$")


def board_address(path: Path) -> str | None:
    """Return the folder that holds most of the saved pages, or None if they do not tell."""
    urls = []
    for url in _addresses(path):
        with suppress(ValueError):
            urls += [url] if site_of(url) else []
    urls = list(filter(guess_place, urls)) or urls
    if not urls:
        return None
    ((site, _),) = Counter(map(site_of, urls)).most_common(1)
    ours = [urlsplit(url) for url in urls if site_of(url) == site]
    folder = commonpath([dirname(each.path or "/") for each in ours])
    return f"{ours[0].scheme}://{ours[0].netloc}{_INSIDE_A_BOARD.sub('', folder).rstrip('/')}/"


def _addresses(path: Path) -> Iterator[str]:
    """Yield the addresses of a sample of the pages, spread over the files."""
    every = list(walk([path]))
    for file in every[:: len(every) // _MOST_FILES + 1]:
        if files.format_of(file) in files.HOLD_PAGES:
            pages = filter(saved_capture_of, files.captures(file))
            yield from (capture.url for capture in islice(pages, _MOST_CAPTURES))
        elif (head := head_of_page(file)) and (url := _address_of_page(file, head, path)):
            yield url


def _address_of_page(file: Path, head: bytes, top: Path) -> str | None:
    if stated := stated_origin(head, "http"):
        return stated.url
    if canonical := canonical_address(head):
        return canonical
    # wget names a folder after the host, with `+` before a port on Windows.
    for name in file.parent.relative_to(top.parent).parts[:2]:
        root = f"http://{name.replace('+', ':')}/"
        if _HOST_NAME.fullmatch(name) and (page := saved_page(file, top, root)):
            return page.url
    return None
