"""The one meaning of a search: how a query is read, and which texts it matches."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from slicecore.errors import UsageError
from slicecore.lazy import cached_property

_LONGEST_QUERY = 2000
_DEEPEST_NESTING = 10
_BREAK = " ᐧ "  # A letter that is no word by itself, so that no phrase runs across it.
# Thai, Lao, Myanmar, Khmer, Japanese and Chinese put no spaces between words, and Korean joins
# particles to them. So each character counts as a word, and a word is found as a phrase.
_UNSPACED = (
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005\u3040-\u9fff\uac00-\ud7a3\U00020000-\U0003ffff]"
)
_UNSPACED_CHARACTER = re.compile(_UNSPACED)
_STOP_IN_UNSPACED = re.compile(f"[,.!?;:。、](?<={_UNSPACED}.)(?={_UNSPACED})")
# Hebrew and Arabic vowel signs, the Arabic stretching line, and what only affects the rendering.
_OPTIONAL = re.compile(
    "[\u0591-\u05bd\u05bf\u05c1\u05c2\u05c7\u0610-\u061a\u0640\u064b-\u065f\u0670\u06d6-\u06ed"
    "\u00ad\u0307\u200d-\u200f\u2060\ufe00-\ufe0f]"
)
_SAME_LETTER = dict.fromkeys("أإآٱ", "ا") | {"ʼ": " "}
# The signs of C++ and C# are spelled as letters, which tells these words from C.
_SIGNS = [
    (sign, re.compile(rf"{re.escape(sign)}(?<=[a-z]{re.escape(sign)})(?![a-z+#])"), letters)
    for sign, letters in (("++", "ᐩᐩ"), ("#", "ᕯ"))
]
_QUOTES = '"“”„‟«»「」『』＂'
_TOKEN = re.compile(rf"[{_QUOTES}][^{_QUOTES}]*[{_QUOTES}]?|[()]|-(?=[^\s)-])|[^\s(){_QUOTES}]+")
_OPERATORS = ("AND", "OR", "NOT", "-", "(", ")")


class _Folding(dict[int, str]):
    """A table for `str.translate` that leaves only words and spaces. It fills as it is used."""

    def __missing__(self, code: int) -> str:
        character = chr(code)
        category = unicodedata.category(character)
        if _OPTIONAL.match(character):
            folded = ""
        elif category == "So" or (category[0] in "LMN" and _UNSPACED_CHARACTER.match(character)):
            folded = f" {character} "
        else:
            folded = _SAME_LETTER.get(character, character if category[0] in "LMN" else " ")
        self[code] = folded
        return folded


_FOLDING = _Folding()
# Most characters of most texts are ASCII, and bytes are translated many times as fast.
_ASCII_FOLDING = bytes(c if c > 127 or chr(c).isalnum() else ord(" ") for c in range(256))
_BEYOND_ASCII = re.compile(r"[^\x00-\x7f]+")


def _folded(text: str) -> bytes:
    """Return a text's words in UTF-8, with any number of spaces between them."""
    text = unicodedata.normalize("NFKC", text).casefold()
    for sign, pattern, letters in _SIGNS:
        if sign in text:
            text = pattern.sub(letters, text)
    if not text.isascii():
        text = _STOP_IN_UNSPACED.sub(_BREAK, unicodedata.normalize("NFC", text))
        text = _BEYOND_ASCII.sub(lambda run: run[0].translate(_FOLDING), text)
    return text.encode().translate(_ASCII_FOLDING)


def searched_words(text: str, title: str | None = None) -> str:
    """Return the words of a post as a search sees them, each between single spaces."""
    folded = _folded(title + _BREAK + text if title else text)
    return f" {b' '.join(folded.split()).decode()} "


@dataclass(frozen=True)
class Phrase:
    """One word, or several in a row. A `*` in a word stands for any letters."""

    words: tuple[str, ...]

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        return re.compile(f" {' '.join(map(_word_pattern, self.words))} ")

    def matches(self, words: str) -> bool:
        return self.pattern.search(words) is not None

    def phrases(self) -> Iterator["Phrase"]:
        yield self


@dataclass(frozen=True)
class Combination:
    """Parts joined by `operator`, which is AND, OR or NOT. NOT has one part."""

    operator: str
    parts: tuple["Search", ...]

    def matches(self, words: str) -> bool:
        found = (part.matches(words) for part in self.parts)
        if self.operator == "NOT":
            return not any(found)
        return all(found) if self.operator == "AND" else any(found)

    def phrases(self) -> Iterator[Phrase]:
        for part in self.parts:
            yield from part.phrases()


# `matches` takes the result of `searched_words`.
Search = Phrase | Combination


def _word_pattern(word: str) -> str:
    """Atomic groups keep a word with many stars from taking exponential time."""
    first, *rest = map(re.escape, word.split("*"))
    if not rest:
        return first
    middle = "".join(f"(?>[^ ]*?{piece})" for piece in rest[:-1])
    return f"{first}{middle}[^ ]*{rest[-1]}"


@lru_cache(maxsize=64)
def parse_search(*queries: str) -> Search:
    """Return the search for any of these queries. Raise `UsageError` for a malformed one."""
    return _joined("OR", [_Parser(query).parse() for query in queries])


def _joined(operator: str, parts: list[Search]) -> Search:
    return parts[0] if len(parts) == 1 else Combination(operator, tuple(parts))


class _Parser:
    """Reads a query. Words in a row are a phrase, and NOT binds before AND, and AND before OR."""

    def __init__(self, query: str) -> None:
        self._query = query
        self._tokens: list[str] = _TOKEN.findall(query.replace(" - ", " "))[::-1]

    def parse(self) -> Search:
        if not self._query.strip("* \t\n"):
            raise UsageError("A search term is empty: give a word or a phrase.")
        if len(self._query) > _LONGEST_QUERY:
            raise UsageError(f"A search may have {_LONGEST_QUERY:,} characters. Shorten it.")
        search = self._any(0)
        if self._tokens:
            raise self._error("has a ) without a ( before it")
        return search

    def _error(self, fault: str) -> UsageError:
        example = '(kiln OR oven) AND "ash glaze" NOT electric*'
        return UsageError(f"The search {self._query!r} {fault}. Write it like this: {example}")

    def _take(self, *wanted: str) -> bool:
        is_next = bool(self._tokens) and self._tokens[-1] in wanted
        if is_next:
            self._tokens.pop()
        return is_next

    def _any(self, depth: int) -> Search:
        parts = [self._all(depth)]
        while self._take("OR"):
            parts.append(self._all(depth))
        return _joined("OR", parts)

    def _all(self, depth: int) -> Search:
        parts = [self._one(depth)]
        while self._take("AND") or (self._tokens and self._tokens[-1] not in ("OR", ")")):
            parts.append(self._one(depth))
        return _joined("AND", parts)

    def _one(self, depth: int) -> Search:
        if depth > _DEEPEST_NESTING:
            raise self._error("is nested too deeply")
        if self._take("-"):
            is_word = self._is_at_word()
            part = self._phrase(self._tokens.pop()) if is_word else self._one(depth + 1)
            return Combination("NOT", (part,))
        if self._take("NOT"):
            return Combination("NOT", (self._one(depth + 1),))
        if self._take("("):
            inner = self._any(depth + 1)
            if not self._take(")"):
                raise self._error("has a ( that is not closed")
            return inner
        if not self._tokens or self._tokens[-1] in _OPERATORS:
            place = f"before {self._tokens[-1]}" if self._tokens else "at its end"
            raise self._error(f"lacks a word {place}")
        return self._phrase(self._words() if self._is_at_word() else self._quoted())

    def _is_at_word(self) -> bool:
        token = self._tokens[-1] if self._tokens else "("
        return token not in _OPERATORS and token[0] not in _QUOTES

    def _words(self) -> str:
        words = []
        while self._is_at_word():
            words.append(self._tokens.pop())
        return " ".join(words)

    def _quoted(self) -> str:
        token = self._tokens.pop()
        if len(token) < 2 or token[-1] not in _QUOTES:
            raise self._error("has a quotation mark that is not closed")
        return token[1:-1]

    def _phrase(self, typed: str) -> Phrase:
        folded = b"*".join(map(_folded, re.split(r"\*+", typed))).decode()
        words = folded.split()
        if _UNSPACED_CHARACTER.search(folded):  # These match inside a word anyway.
            words = [word for word in words if word != "*"]
        if not "".join(words).strip("*"):
            raise self._error(f"has no letter or digit to look for in {typed!r}")
        return Phrase(tuple(words))
