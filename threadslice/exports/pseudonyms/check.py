"""Searches a finished export for its authors.

It reads the authors from the snapshot and the text from the written files, and shares no pattern
with the masking, so that a fault there shows here. It is told only which words are ordinary.
"""

import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from itertools import islice
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any, NoReturn

import sqlalchemy as sa

from slicecore.errors import ThreadsliceError
from slicecore.records import Reason
from storage.database import Database
from storage.schema import all_posts, authors
from storage.scratch import SortedFile
from threadslice.exports.folder import files_under
from threadslice.exports.pseudonyms.hashes import is_somebody
from threadslice.exports.pseudonyms.read_back import fields_of, fields_of_file

_TOKEN = re.compile(r"[\u0e00-\u0eff\u3040-\u9fff]|[^\W_\u0e00-\u0eff\u3040-\u9fff]+")
_ASCII_TOKEN = re.compile(r"[a-z0-9]+")
_DOMAIN = re.compile(r"(?<![a-z0-9-])[a-z0-9-]++(?:\.[a-z0-9-]++)+")
_STORED_ADDRESS = re.compile(r"([!-?A-~]+)(?:@| [^\W\d]{1,3} )([a-z0-9-]+(?:\.[a-z0-9-]+){1,8})")
_WRITTEN_BY_US = re.compile(
    r"(?:user|author|post|thread|source|forum|term|archive|reason)[_-][0-9a-f]{16}"
    r"|\[(?:mail|link|phone)\]|^[\d-]{10}T[\d:.]{8,15}Z$|^<class '\w+'>$"
)
# Other fields hold our own words, such as "exact", and a member may be called that too.
_PEOPLES_WORDS = frozenset(
    "text title thread_title author from_author to_author name forum forum_id source site url "
    "links thread_links meta thread_meta own_text contents".split()
)
_AUTHOR_FIELDS = frozenset("author author_id from_author to_author".split())
_AUTHOR_NODES = ("speaker", "Source", "Target")  # Such as `board:123`.
_SLOTS = 1 << 24
_LONGEST_NAME, _LONGEST_ACCOUNT, _LONGEST_GAP = 12, 8, 12


class LeakCheck:
    def __init__(self, database: Database, ordinary: set[str]) -> None:
        self._ordinary = ordinary
        self._known = SortedFile()
        # Set at the hash of each beginning of a name, and of each host, to spare most queries.
        self._may_be_known = bytearray(_SLOTS)
        self._lookup = lru_cache(10_000)(self._known.get)
        for columns in (all_posts.c["author", "author_id"], authors.c["name", "id"]):
            for name, key in database.stream(sa.select(*columns).distinct()):
                self._learn(name or "", key or "")

    def close(self) -> None:
        self._known.close()

    @contextmanager
    def holding_back(self, name: str, out: IO[bytes]) -> Iterator[IO[bytes]]:
        """Give a temporary file to write to, and copy it to `out` if it passes the check."""
        with TemporaryFile() as draft:
            yield draft
            draft.seek(0)
            self._search(fields_of_file(name, draft))
            draft.seek(0)
            shutil.copyfileobj(draft, out)

    def search_folder(self, folder: Path) -> None:
        for name in files_under(folder):
            # A file's name is cut from a title, perhaps within a word, and ends in a digest.
            self._search([("file name", re.sub(r"[^\W_]*-[0-9a-f]{12}\.txt$", "", name))])
            with (folder / name).open("rb") as file:
                self._search(fields_of_file(name, file))

    def search_manifest(self, described: dict[str, Any]) -> None:
        self._search(fields_of(described))

    def _learn(self, name: str, key: str) -> None:
        self._known.add(f"id {key}")
        for spelled in (name, key):
            if address := _STORED_ADDRESS.fullmatch(spelled.lower()):
                account = _ASCII_TOKEN.findall(address[1])
                self._known.add(f"{'.'.join(account)}@{address[2]}", spelled)
                self._may_be_known[hash(address[2]) % _SLOTS] = 1
            elif is_somebody(spelled) and (spelled == name or re.fullmatch(r"[\w.-]+", spelled)):
                self._learn_name(spelled)

    def _learn_name(self, name: str) -> None:
        tokens = list(_TOKEN.finditer(name))
        words = [token[0].lower() for token in tokens]
        if not 0 < len(words) <= _LONGEST_NAME or self._ordinary.issuperset(words):
            return
        core = name[tokens[0].start() : tokens[-1].end()]
        shortest = 2 if len(words) > 1 and not core.isascii() else 3
        if len("".join(words)) >= shortest and any(map(str.isalpha, core)):
            self._known.add(f"name {_squeezed(core)}", core)
            for length in range(1, len(words) + 1):
                self._may_be_known[hash("".join(words[:length])) % _SLOTS] = 1

    def _search(self, fields: Iterable[tuple[str, str]]) -> None:
        """Raise ThreadsliceError if a field holds an author's id, address or name."""
        previous: dict[str, str] = {}
        for field, value in fields:
            if not value or previous.get(field) == value or _is_fixed(field, value):
                continue
            previous[field] = value
            for leak in self._leaks(field, value):
                _fail(leak, field)

    def _leaks(self, field: str, value: str) -> Iterator[str]:
        author_id = _author_id(field, value)
        if author_id and self._lookup(f"id {author_id}") is not None:
            yield value
        text = _WRITTEN_BY_US.sub("\0", value)
        yield from self._addresses(text.lower())
        for spelled, name in self._names(text):
            if field in _PEOPLES_WORDS or (spelled == name and not name.isalpha()):
                yield name

    def _names(self, text: str) -> Iterator[tuple[str, str]]:
        """Yield each author's name in the text, as it is spelled there and as it is stored."""
        may_be_known = self._may_be_known
        for first in _TOKEN.finditer(text):
            if not may_be_known[hash(first[0].lower()) % _SLOTS]:
                continue
            joined = ""
            for token in islice(_TOKEN.finditer(text, first.start()), _LONGEST_NAME):
                joined += token[0].lower()
                if not may_be_known[hash(joined) % _SLOTS]:
                    break
                spelled = text[first.start() : token.end()]
                if name := self._lookup(f"name {_squeezed(spelled)}"):
                    yield spelled, name

    def _addresses(self, text: str) -> Iterator[str]:
        """Yield each author's address whose account stands shortly before its host."""
        if "." not in text:
            return
        for domain in _DOMAIN.finditer(text):
            if self._may_be_known[hash(domain[0]) % _SLOTS]:
                before = text[max(0, domain.start() - 120) : domain.start()].rpartition("\0")[2]
                candidates = (f"{account}@{domain[0]}" for account in _accounts_ending(before))
                yield from filter(None, map(self._lookup, candidates))


def _accounts_ending(text: str) -> Iterator[str]:
    """Yield each run of words that ends near the end of the text, joined by dots."""
    words: list[str] = []
    for token in _ASCII_TOKEN.finditer(text):
        words.append(token[0])
        if len(text) - token.end() <= _LONGEST_GAP:
            yield from (".".join(words[-length:]) for length in range(1, _LONGEST_ACCOUNT + 1))


def _author_id(field: str, value: str) -> str | None:
    if field in _AUTHOR_NODES:
        return value.partition(":")[2]
    return value if field in _AUTHOR_FIELDS else None


def _is_fixed(field: str, value: str) -> bool:
    """Return whether every export of this kind holds the value, whoever its authors are."""
    return (
        field in ("software", "format", "type")
        or (field == "key" and value in list(Reason))
        or (field == "licences" and value.startswith("None stated"))
    )


def _squeezed(name: str) -> str:
    """Normalise a name so that it also matches when wrapped over two quoted lines."""
    return " ".join(name.replace(">", " ").lower().split())


def _fail(found: str, field: str) -> NoReturn:
    raise ThreadsliceError(
        f"Nothing was exported: an author's name, id or address, {found!r}, was still readable in "
        f"`{field}`. This is a fault of threadslice, so please report it. Until it is mended, "
        "`threadslice forget` can remove the post that holds it from a copy of the snapshot."
    )
