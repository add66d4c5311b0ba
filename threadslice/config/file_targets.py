"""Turns a file or folder that is given as a target into a source, by what it holds."""

import re
from collections import Counter
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from harvesters.kit.input_files import DAMAGE, members
from harvesters.mail.pipermail_files import is_volume
from slicecore.archives import files
from slicecore.archives.folders import head_of_page
from slicecore.files import walk

_MOST_FILES = 200
_MOST_MEMBERS = 10
_SAMPLE = 1 << 15
# By source type, what the start of one of its files holds. The first that matches wins.
_SIGNS = {
    "stackexchange": rb"\A7z\xbc\xaf|\A(\xef\xbb\xbf)?<\?xml[^>]*>\s*(<!--[^\0]*?-->\s*)?<posts>",
    "disqus": rb"<disqus[\s>]",
    "wordpress": rb"<rss\s[^<>]*wordpress\.org/export/",
    "yahoogroups": rb'"(rawEmail|ygData)"|org\.archive\.yahoogroups',
    "reddit": rb'\A\W*\{[^\0]*"subreddit"\s*:',
    "amazon": rb"""\A\W*\{[^\0]*["']asin["']\s*:""",
    "nyt": rb'\A\W*\{[^\0]*"commentBody"',
    "usenet": rb"\A\W*(From |#! rnews |[\w-]+:)(?!//)[^\0]*?\n(?i:message-id|subject):",
}


def source_of_path(path: Path, url: str | None) -> dict[str, Any]:
    """Return the config entry for a file or folder. Raise ValueError if it holds nothing known."""
    if not path.exists():
        raise ValueError(f"there is no file or folder {path}")
    try:
        source_type = _type_of(path)
    except OSError as error:
        raise ValueError(f"{path} cannot be read: {error.strerror}") from None
    if source_type is None:
        raise ValueError(
            f"{path} holds no saved pages, WARC, WACZ, mail or dump that is known. Unpack a zip or "
            "tar of pages first, or give its type in a config file"
        )
    entry = {"name": path.name, "type": source_type, "files": [str(path)]}
    if source_type != "forum":
        return entry
    # Imported here, since reading boards takes long to load.
    from harvesters.forum.archived.address import board_address

    url = url or board_address(path)
    if url is None:
        raise ValueError(f"the pages in {path} do not say which board they are of: give --url")
    return entry | {"url": url}


def _type_of(path: Path) -> str | None:
    every = list(walk([path]))
    if any(map(is_volume, every)):  # In a mirror, the pages far outnumber the volumes.
        return "pipermail"
    sample = every[:: len(every) // _MOST_FILES + 1]
    types = Counter(filter(None, map(_type_of_file, sample)))
    return types.most_common(1)[0][0] if types else None


def _type_of_file(path: Path) -> str | None:
    holds_pages = files.format_of(path) in files.HOLD_PAGES
    with suppress(*DAMAGE):
        for member in islice(members(path), _MOST_MEMBERS):
            start = member.stream.read(_SAMPLE)
            names = ["yahoogroups"] if holds_pages else _SIGNS
            if found := next((name for name in names if re.search(_SIGNS[name], start)), None):
                return found
    return "forum" if holds_pages or head_of_page(path) else None
