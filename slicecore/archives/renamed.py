"""Recovers the addresses of saved pages that do not state them, from the links that lead to them.

HTTrack saves `show.php?t=1` as `showXXXX.html`, where XXXX begins the MD5 of the query, and
SiteSucker as `show.php-7.html`. The links of both keep the query, as in `showXXXX.html?t=1`.
"""

import html
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from hashlib import md5
from pathlib import Path
from urllib.parse import unquote, urlsplit

from slicecore.archives.folders import (
    HASHED_NAME,
    NUMBERED_NAME,
    content_of,
    head_of_page,
    is_made_up,
    stated_origin,
)
from slicecore.files import READ_ERRORS

_LINK = re.compile(rb"""href=["']?([^"'<>?#:\s]{1,1000}\.html)\?([^"'<>#\s]{1,2000})""")
_SCRIPT_ENDING = re.compile(r"\.(?:php\d?|aspx?|cgi|pl|jsp|cfm)$")
_PAGES_TO_TRY = 20


def original_names(paths: list[Path], board_url: str, most_bytes: int) -> dict[Path, Path]:
    """Return, for the files that links lead to, the names that wget would have given them.

    A hashed name lacks the script's ending, so the board's own stands in, or else `.php`.
    """
    renamed = [path for path in paths if is_made_up(path.name)]
    tried = filter(_lacks_origin, renamed[:: len(renamed) // _PAGES_TO_TRY + 1])
    if not any(any(_linked_files(path, most_bytes)) for path in tried):
        return {}
    script = _SCRIPT_ENDING.search(urlsplit(board_url).path)
    ending, saved = script[0] if script else ".php", set(renamed)
    return {
        file: file.parent / f"{_script_of(file.name, ending)}?{query}"
        for path in filter(_lacks_origin, paths)
        for file, query in _linked_files(path, most_bytes)
        if file in saved
    }


def _script_of(file_name: str, ending: str) -> str:
    return HASHED_NAME.sub(ending, NUMBERED_NAME.sub(r"\1", file_name))


def _lacks_origin(path: Path) -> bool:
    head = head_of_page(path)
    return head is not None and stated_origin(head, "http") is None


def _linked_files(path: Path, most_bytes: int) -> Iterator[tuple[Path, str]]:
    """Yield the files that a page links to under a made-up name, each with that query."""
    with suppress(*READ_ERRORS):
        for link in dict.fromkeys(_LINK.findall(content_of(path, most_bytes))):
            name, query = (part.decode(errors="replace") for part in link)
            query, hashed = html.unescape(query), HASHED_NAME.search(name)
            digest = md5(query.encode(), usedforsecurity=False).hexdigest()
            if NUMBERED_NAME.search(name) or (hashed and digest.startswith(hashed[1])):
                yield Path(os.path.normpath(path.parent / unquote(name))), query
