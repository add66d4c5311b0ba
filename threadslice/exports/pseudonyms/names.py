"""Finding authors' names in running text."""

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
        people = sorted((each for each in participants if is_somebody(each[0])), reverse=True)
        names = [name for name, _ in people]
        self._accounts = {
            account: name
            for name, key in people
            if (account := account_of(key)) and account not in roster.ordinary
        }
        self._present = {" ".join(words_of(name)): name for name in names}
        self._parts = {
            part.lower(): name
            for name in names
            if " " in name
            for part in WORD.findall(name)
            if len(part) > 2 and part.istitle() and part.lower() not in roster.ordinary
        }

    def known(self, name: str) -> str | None:
        """The author that a mention spells."""
        key = " ".join(words_of(name))
        return self._present.get(key) or self._roster.named(key) or self._parts.get(key)

    def find(self, text: str) -> Iterator[tuple[int, int, str]]:
        """The start, end and author of each name, the longest first where two overlap."""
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
        key, end, is_joined, longest = "", start, True, None
        for word in islice(WORD.finditer(text, start), MOST_WORDS):
            key = f"{key} {word[0].lower()}".lstrip()
            if not self._roster.begins_a_name(key):
                break
            is_joined = is_joined and bool(_WITHIN_NAME.fullmatch(text, end, word.start()))
            end = word.end()
            name, spelled = self._present.get(key) or self._roster.named(key), text[start:end]
            if (
                name
                and (is_joined or self._roster.is_punctuated_so(spelled))
                and self._is_meant(key, spelled, name)
            ):
                longest = (end, name)
        return longest

    def _is_meant(self, key: str, spelled: str, name: str) -> bool:
        """A member called `fast` must not take that word out of every post."""
        if spelled.isdecimal() or len(spelled) < (2 if _HAS_UNSPACED.search(spelled) else 3):
            return False
        if not self._roster.ordinary.issuperset(key.split()):
            return True
        is_distinct = " " in key and spelled != key and spelled != key.capitalize()
        return spelled in name and (is_distinct or key in self._present)
