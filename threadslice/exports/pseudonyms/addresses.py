"""Finding mail addresses, as people and list archives spell them."""

import re
from collections.abc import Callable, Iterator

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
_LONGEST_GAP = 16


def split_address(sender: str) -> tuple[str, str, str] | None:
    """The account, the word for "@" if it is one, and the host of a sender's address."""
    found = _SENDER.fullmatch(sender.lower())
    if not found or ("." not in found[3].strip(".") and "@" not in sender):
        return None
    return found[1], found[2] or "", found[3].strip(".")


def address_key(account: str, host: str) -> str:
    return f"{' '.join(_LOCAL.findall(account))}@{host}".lower()


class AddressFinder:
    """`is_known` says whether an author has an `address_key`, an `@host` or a word for "@"."""

    def __init__(self, is_known: Callable[[str], bool]) -> None:
        self._is_known = is_known

    def masked(self, text: str) -> str:
        if _MAY_HOLD.search(text):
            text = _ADDRESS.sub("[mail]", text)
        if not _PLAIN_HOST.search(text):
            return text
        for find in (self._worded, self._known):
            pieces, done = [], 0
            for start, end in find(text):
                pieces += [text[done:start], "[mail]"]
                done = end
            text = "".join(pieces) + text[done:]
        return text

    def _worded(self, text: str) -> Iterator[tuple[int, int]]:
        at = 0
        while found := _WORDED.search(text, at):
            if self._is_address(found):
                yield found.span()
                at = found.end()
            else:  # In "me at ann.lee at host.org", the host is the next account.
                at = found.end("local")

    def _is_address(self, found: re.Match[str]) -> bool:
        """Tell "ann at host.org" from "look at host.org"."""
        local, word, host = (str(found[key] or "").lower() for key in ("local", "word", "host"))
        if found.string.endswith(("<", "mailto:"), 0, found.start()):
            return True
        if local in _PROSE or host.startswith("www.") or not _TOP_LEVEL.fullmatch(host):
            return False
        return (
            word in ("", "at")
            or self._is_known(word)
            or bool(re.search(r"[a-z][._+\d]+[a-z\d]|[a-z]\d", local))
            or bool(MAIL_PROVIDERS.fullmatch(host))
            or bool(re.match(r" \([A-Z]", found.string[found.end() : found.end() + 3]))
        )

    def _known(self, text: str) -> Iterator[tuple[int, int]]:
        """An author's own address, whatever stands in place of its "@"."""
        done = 0
        for found in _PLAIN_HOST.finditer(text):
            host = found[0].lower().rstrip("-")
            if not self._is_known(f"@{host}"):
                host = host.removeprefix("at")
                if not self._is_known(f"@{host}"):
                    continue
            words = list(_LOCAL.finditer(text, max(done, found.start() - 150), found.start()))
            starts = (
                words[first].start()
                for last, word in enumerate(words)
                if found.start() - word.end() <= _LONGEST_GAP
                for first in range(max(0, last - 7), last + 1)
                if self._is_known(address_key(text[words[first].start() : word.end()], host))
            )
            if (start := min(starts, default=None)) is not None:
                yield start, (done := found.end())
