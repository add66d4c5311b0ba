"""Finds mail addresses, as people and list archives spell them."""

import re
from collections.abc import Callable, Iterable, Iterator

# What Pipermail writes for "@", from the message catalogues of Mailman 2.1. These are also common
# words of their languages. Portuguese has a bare space, and Estonian " at" with no space after it.
_LATIN_AT = "a[ ]bildua|a|ĉe|em|en|la|na|op|tại|w"
_OTHER_AT = "عند|στο|در|ב|на|在|於"
MAIL_PROVIDERS = re.compile(
    r"(gmail|googlemail|yahoo|ymail|hotmail|outlook|live|msn|aol|icloud|me|mac|gmx|web|mail|"
    r"yandex|protonmail|proton|fastmail|libero|free|orange|wp|seznam|qq|163)(\.com?)?\.[a-z]{2,3}"
)

_SPACE = r"(?:[ \xa0]{1,3}|\ ?\r?\n[> ]{0,20})"  # A mail program may wrap the line here.
_DOT = r"(?:\.|\ ?[\[({<]\ ?(?:dot|punkt|punto|point|\.)\ ?[\])}>]\ ?|[ _-]dot[ _-])"
_HOST = rf"[a-z0-9][a-z0-9-]{{0,62}}(?:{_DOT}[a-z0-9][a-z0-9-]{{0,62}}){{1,8}}"
_ADDRESS = re.compile(
    rf"""
    (?<![\w.+%=$!-]) [\w.+%=$!'-]{{1,120}}+ (?:{_DOT}[\w+-]{{1,63}}+){{0,3}}
        (?: (?: [@＠] | &\#0?64; | \ ?[@＠]\ (?=[\w.-]{{1,63}}\.[a-z]{{2,20}}\b)
              | \ ?[\[({{<]\ ?(?:at|ät|@|arroba)\ ?[\])}}>]\ ? | \(a\) | \ ?\[a\]\ ?
              | \ \(a\)\ (?=[\w.-]{{1,63}}\.[a-z]{{2,4}}\b) | \ [_*-]at[_*-]\ )
            [\w-]{{1,63}} (?:{_DOT}[\w-]{{1,63}}){{1,8}}
          | @(?:\.\.\.|…|[a-z][\w-]{{1,62}})
          | \ \(\)\ [\w-]{{1,63}} (?:\ !\ [\w-]{{1,63}}){{1,8}}
          | \ at\ [\w-]{{1,63}} (?:\ dot\ [\w-]{{1,63}}){{1,8}} )
    | (?<![\w.+-]) [\w.+-]{{1,63}}? (?:_at_|-at-|%40) {_HOST} (?<![\d])
        (?:(?<=com|org|net|edu|gov)|(?<=\.[a-z]{{2}})|(?<=example))\b
    | (?<![\w.!-]) [\w.-]{{1,63}}+ (?:![a-z][\w.-]{{0,62}}){{2,30}} (?<!\.)
    """,
    re.IGNORECASE | re.VERBOSE,
)
_MAY_HOLD = re.compile(r"[@＠]|!\w|64;|%40|dot\b|[\[({<_*-] ?(?:a|ät)|\(\) ", re.IGNORECASE)
_WORDED = re.compile(
    rf"""
    (?<![a-z0-9_.+=-]) (?P<local>[a-z0-9_][a-z0-9_.+='-]{{0,119}}+)
    (?: {_SPACE} (?P<word>at|{_LATIN_AT}) {_SPACE} | \ ?(?:{_OTHER_AT})\ ? )
    (?P<host>{_HOST}) (?![a-z0-9_/(-]|\.[a-z0-9])
    """,
    re.IGNORECASE | re.VERBOSE,
)
_SENDER = re.compile(
    rf"([^\s@]+?)(?:@| ({_LATIN_AT}|[^\W\d]{{1,3}}) | ?(?:{_OTHER_AT}|＠) ?|\(a\)| )"
    r"([a-z0-9][a-z0-9.-]*)"
)
_PLAIN_HOST = re.compile(r"(?<![a-z0-9-])[a-z0-9-]{1,63}+(?:\.[a-z0-9-]{1,63}+){1,8}", re.I | re.A)
_LOCAL = re.compile(r"[A-Za-z0-9]+")
_TOP_LEVEL = re.compile(
    r".*\W(?:com|org|net|edu|gov|mil|int|info|biz|name|dev|app|xyz|email|online|uucp|arpa|bitnet|"
    r"example|invalid|test|(?!py|js|rb|sh|cs|md|gz|so|db)[a-z]{2})"
)
# These come before "at" and a site far more often than they are somebody's account.
_PROSE = frozenset(
    "look looks looked looking peek available hosted located found find posted published up out "
    "is are was were be been it them this that one here there over back and or but not me us you "
    "point points pointed pointing work works working worked site website page pages docs "
    "documentation online free only also more details have has get got use with for".split()
)
_NAME_IN_BRACKETS = re.compile(r" \([A-Z]")
_NOT_A_WORD = re.compile(r"[a-z][._+\d]+[a-z\d]|[a-z]\d")
_LONGEST_GAP = 16


def replace_spans(text: str, spans: Iterable[tuple[int, int, str]]) -> str:
    """Return the text with each (start, end, replacement) applied. Spans come in order."""
    pieces, done = [], 0
    for start, end, replacement in spans:
        pieces += [text[done:start], replacement]
        done = end
    return "".join(pieces) + text[done:]


def split_address(sender: str) -> tuple[str, str, str] | None:
    """Split a sender's address into its account, its word for "@" if any, and its host."""
    found = _SENDER.fullmatch(sender.lower())
    if not found or ("." not in found[3].strip(".") and "@" not in sender):
        return None
    return found[1], found[2] or "", found[3].strip(".")


def address_key(account: str, host: str) -> str:
    return f"{' '.join(_LOCAL.findall(account))}@{host}".lower()


class AddressFinder:
    """Masks addresses. `is_known` is `Roster.has`, which knows those of the authors."""

    def __init__(self, is_known: Callable[[str], bool]) -> None:
        self._is_known = is_known

    def masked(self, text: str) -> str:
        if _MAY_HOLD.search(text):
            text = _ADDRESS.sub("[mail]", text)
        if not _PLAIN_HOST.search(text):
            return text
        for find in (self._worded, self._known):
            text = replace_spans(text, ((start, end, "[mail]") for start, end in find(text)))
        return text

    def _worded(self, text: str) -> Iterator[tuple[int, int]]:
        """Yield the span of each address that has a word in place of its "@"."""
        at = 0
        while found := _WORDED.search(text, at):
            if self._is_address(found):
                yield found.span()
                at = found.end()
            else:  # In "me at ann.lee at host.org", the host is the next account.
                at = found.end("local")

    def _is_address(self, found: re.Match[str]) -> bool:
        """Tell an address, "ann at host.org", from prose, "look at host.org"."""
        account, host = found["local"].lower(), found["host"].lower()
        word_for_at = (found["word"] or "at").lower()
        if found.string.endswith(("<", "mailto:"), 0, found.start()):
            return True
        if account in _PROSE or host.startswith("www.") or not _TOP_LEVEL.fullmatch(host):
            return False
        if word_for_at == "at" or self._is_known(word_for_at):
            return True
        name_follows = _NAME_IN_BRACKETS.match(found.string, found.end())
        return bool(name_follows or _NOT_A_WORD.search(account) or MAIL_PROVIDERS.fullmatch(host))

    def _known(self, text: str) -> Iterator[tuple[int, int]]:
        """Yield the span of each author's own address, whatever stands in place of its "@"."""
        done = 0
        for found in _PLAIN_HOST.finditer(text):
            host = found[0].lower().rstrip("-")
            if not self._is_known(f"@{host}"):
                host = host.removeprefix("at")
            if not self._is_known(f"@{host}"):
                continue
            start = min(self._account_starts(text, done, found.start(), host), default=None)
            if start is not None:
                done = found.end()
                yield start, done

    def _account_starts(
        self, text: str, earliest: int, host_start: int, host: str
    ) -> Iterator[int]:
        """Yield where an author's account at `host` begins, if it ends shortly before the host."""
        words = list(_LOCAL.finditer(text, max(earliest, host_start - 150), host_start))
        for at, last in enumerate(words):
            if host_start - last.end() > _LONGEST_GAP:
                continue
            for first in words[max(0, at - 7) : at + 1]:
                if self._is_known(address_key(text[first.start() : last.end()], host)):
                    yield first.start()
