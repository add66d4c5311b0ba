"""Finds authors' names in running text."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice

from threadslice.exports.pseudonyms.hashes import is_somebody
from threadslice.exports.pseudonyms.roster import (
    MOST_WORDS,
    UNSPACED,
    WORD,
    Roster,
    account_of,
    words_of,
)

_HAS_UNSPACED = re.compile(f"[{UNSPACED}]")
_WITHIN_NAME = re.compile(r"[^\n,;:!?]{0,3}")


class NameFinder:
    """Finds any author, and the first name, last name or mail account of one in this thread."""

    def __init__(self, roster: Roster, participants: Iterable[tuple[str, str]]) -> None:
        """`participants` are the name and the id of each author in the thread."""
        self._roster = roster
        # Each maps a spelling in lower case to the participant that it stands for.
        self._present: dict[str, str] = {}
        self._accounts: dict[str, str] = {}
        self._parts: dict[str, str] = {}
        for name, author_id in sorted(participants, reverse=True):
            if is_somebody(name):
                self._add_participant(name, author_id)

    def _add_participant(self, name: str, author_id: str) -> None:
        ordinary = self._roster.ordinary
        self._present[" ".join(words_of(name))] = name
        account = account_of(author_id)
        if account and account not in ordinary:
            self._accounts[account] = name
        if " " not in name:
            return
        for part in WORD.findall(name):
            if len(part) > 2 and part.istitle() and part.lower() not in ordinary:
                self._parts[part.lower()] = name

    def known(self, name: str) -> str | None:
        """Return the author that a mention names, if there is one."""
        key = " ".join(words_of(name))
        return self._present.get(key) or self._roster.named(key) or self._parts.get(key)

    def find(self, text: str) -> Iterator[tuple[int, int, str]]:
        """Yield the start, end and author of each name. Of two that overlap, the longer wins."""
        end, begins_a_name = 0, self._roster.begins_a_name
        for word in WORD.finditer(text):
            lower = word[0].lower()
            if word.start() >= end and (
                begins_a_name(lower) or lower in self._parts or lower in self._accounts
            ):
                found = self._longest(text, word.start()) or self._part(word)
                if found:
                    end, name = found
                    yield word.start(), end, name

    def _part(self, word: re.Match[str]) -> tuple[int, str] | None:
        lower = word[0].lower()
        name = (word[0][0].isupper() and self._parts.get(lower)) or self._accounts.get(lower)
        return (word.end(), name) if name else None

    def _longest(self, text: str, start: int) -> tuple[int, str] | None:
        """Return the end and the author of the longest name that begins at `start`."""
        key, end, is_joined, longest = "", start, True, None
        for word in islice(WORD.finditer(text, start), MOST_WORDS):
            key = f"{key} {word[0].lower()}".lstrip()
            if not self._roster.begins_a_name(key):
                break
            if not _WITHIN_NAME.fullmatch(text, end, word.start()):
                is_joined = False
            end = word.end()
            name = self._present.get(key) or self._roster.named(key)
            if not name:
                continue
            spelled = text[start:end]
            is_one_name = is_joined or self._roster.has_punctuation_of(spelled)
            if is_one_name and self._is_meant(key, spelled, name):
                longest = (end, name)
        return longest

    def _is_meant(self, key: str, spelled: str, name: str) -> bool:
        """Return whether words mean the author. A member called `fast` must not mask every use."""
        shortest = 2 if _HAS_UNSPACED.search(spelled) else 3
        if spelled.isdecimal() or len(spelled) < shortest:
            return False
        if not self._roster.ordinary.issuperset(key.split()):
            return True
        is_distinct = " " in key and spelled not in (key, key.capitalize())
        return spelled in name and (is_distinct or key in self._present)
