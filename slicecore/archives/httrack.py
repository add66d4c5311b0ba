"""Recovers the addresses in an HTTrack mirror whose pages lack HTTrack's comment.

HTTrack saves `show.php?t=1` as `showXXXX.html`, where XXXX begins the MD5 of the query. Its links
keep the query, as in `showXXXX.html?t=1`.
"""

import html
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from hashlib import md5
from pathlib import Path
from urllib.parse import unquote, urlsplit

from slicecore.archives.folders import HASHED_NAME, content_of, head_of_page, stated_origin
from slicecore.files import READ_ERRORS

_LINK = re.compile(rb"""href=["']?([^"'<>?#:\s]{1,1000}\.html)\?([^"'<>#\s]{1,2000})""")
_SCRIPT_ENDING = re.compile(r"\.(?:php\d?|aspx?|cgi|pl|jsp|cfm)$")
_PAGES_TO_TRY = 20


def original_names(paths: list[Path], board_url: str, most_bytes: int) -> dict[Path, Path]:
    """Return, for the files that links lead to, the names that wget would have given them.

    The script's ending is lost, so that of the board's address stands in, or else `.php`.
    """
    hashed = [path for path in paths if HASHED_NAME.search(path.name)]
    tried = filter(_lacks_origin, hashed[:: len(hashed) // _PAGES_TO_TRY + 1])
    if not any(any(_linked_files(path, most_bytes)) for path in tried):
        return {}
    script = _SCRIPT_ENDING.search(urlsplit(board_url).path)
    ending, saved = script[0] if script else ".php", set(hashed)
    return {
        file: file.parent / f"{HASHED_NAME.sub(ending, file.name)}?{query}"
        for path in filter(_lacks_origin, paths)
        for file, query in _linked_files(path, most_bytes)
        if file in saved
    }


def _lacks_origin(path: Path) -> bool:
    head = head_of_page(path)
    return head is not None and stated_origin(head, "http") is None


def _linked_files(path: Path, most_bytes: int) -> Iterator[tuple[Path, str]]:
    """Yield the files that a page links to under the hash of a query, each with that query."""
    with suppress(*READ_ERRORS):
        for link in set(_LINK.findall(content_of(path, most_bytes))):
            name, query = (part.decode(errors="replace") for part in link)
            query, hashed = html.unescape(query), HASHED_NAME.search(name)
            digest = md5(query.encode(), usedforsecurity=False).hexdigest()
            if hashed and digest.startswith(hashed[1]):
                yield Path(os.path.normpath(path.parent / unquote(name))), query
