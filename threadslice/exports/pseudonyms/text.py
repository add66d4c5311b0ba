"""Masks names, contact details and the site's own addresses in a thread's text."""

import re
from typing import Any
from urllib.parse import unquote

from slicecore.urls import site_or_empty
from storage.read.stored import StoredThread
from threadslice.exports.pseudonyms.addresses import AddressFinder, replace_spans
from threadslice.exports.pseudonyms.hashes import Hashes
from threadslice.exports.pseudonyms.names import NameFinder
from threadslice.exports.pseudonyms.phones import without_phones
from threadslice.exports.pseudonyms.roster import Roster, words_of
from threadslice.exports.pseudonyms.sites import PROFILE

_SOURCE_SITES = {
    "reddit": ("reddit.com", "redd.it"),
    "disqus": ("disqus.com", "disq.us"),
    "4chan": ("4chan.org", "4channel.org", "4cdn.org"),
    "usenet": ("groups.google.com",),
    "yahoogroups": ("groups.yahoo.com",),
}
_REST = r"[^\s<>\"\[\]]*[^\s<>\"\[\]().,;:!?'*]"
_NAME = r"[^\s>:][^\n:]{0,59}?"
_WROTE = (
    "wrote|writes|said|schrieb|hat geschrieben|a écrit|escribió|ha scritto|schreef|писал\\(а\\)"
)
# Each group is named after what it finds. What a match holds outside its group is kept.
_LINK = re.compile(
    rf"""
    (?P<url>(?:\b(?:https?|ftp)://|(?<![@\w.])www\.
              |(?<![\w@./-])(?:[a-z0-9-]{{1,63}}+\.){{1,6}}[a-z]{{2,20}}/){_REST})
    | (?P<path>(?<![\w/])/?r/\w+/comments/{_REST} | (?<=\]\()/{_REST} | \bnews:{_REST}
              | \b(?:viewtopic|showthread|showpost|memberlist|member|profile)\.php\?{_REST})
    """,
    re.IGNORECASE | re.VERBOSE,
)
_HOST = re.compile(r"(?<![\w-])(?:[\w-]{1,63}+\.){1,6}[a-z]{2,20}\b", re.IGNORECASE)
_REFERENCE = re.compile(
    rf"""
    (?:(?<![\w@])@ | (?<![\w/])/?u(?:ser)?/) (?P<mention>\w(?:[\w.-]|\\_){{0,60}}(?<![.-]))
    | (?:>>\ ?|^>\ >\ ?) (?P<post>\d{{4,}})\b
    | \[quote=["']? (?P<tag>[^\]\n]{{1,200}}) (?=\])
    | ^[>\ ]* (?:originally\ posted\ by|quote\ from|zitat\ von):?\ (?P<credit>{_NAME})
        (?=\ on\ .*\d|\ *:|\ *$)
    """,
    re.IGNORECASE | re.VERBOSE | re.MULTILINE,
)
_MAY_REFER = re.compile(r"[@/>]|quote|posted by|zitat", re.IGNORECASE)
_ATTRIBUTION = re.compile(rf"^([> ]*)(\S.{{0,200}}?)( (?:{_WROTE}) ?:)", re.MULTILINE)
_ENDS_IN_NAME = re.compile(
    r"(?:(?<![\w'’.-])\"?[^\W\d_a-z][\w'’.-]*,?\"? ?){1,4}(?= *[<(]?\[mail\]|\)?$)"
)
_ENDS_IN_NICKNAME = re.compile(r"(?:(?<=\d, )|(?<=\d [AP]M, ))[^\s,]+$")
_QUOTED_HEADER = re.compile(
    r"^([> *]*(?:From|To|Cc|CC|Von|An|De|Da|Van|Aan|Para) ?:\*? )(.{0,300}\[mail\])", re.MULTILINE
)
_DISPLAY_NAME = re.compile(r"(?<![^ ])[^\s<>\[\];,][^<>\[\];]*(?=<\[mail\]|\[mailto:)")
_NO_NAMES = frozenset("i he she it we they you who someone somebody op am pm in on".split())
_PLACEHOLDER = re.compile(r"\[(?:mail|link|phone)\]")
_MASK = re.compile(rf"((?:user|post)_[0-9a-f]{{16}}|{_PLACEHOLDER.pattern})")


class Masker:
    """Masks the text of one thread or, without one, what describes the whole export."""

    def __init__(
        self,
        hashes: Hashes,
        roster: Roster,
        thread: StoredThread | None = None,
        settings: dict[str, Any] | None = None,
    ) -> None:
        settings = settings or {}
        self.hashes = hashes
        self.source = thread.source if thread else ""
        self._roster = roster
        self._is_reddit = settings.get("type") == "reddit"
        people, urls = _people_and_urls(thread) if thread else (set(), set())
        self._names = NameFinder(roster, people)
        self._addresses = AddressFinder(roster.has)
        self._source_sites = set(map(site_or_empty, filter(None, [*urls, settings.get("url")]))) - {
            ""
        }
        self._source_sites.update(_SOURCE_SITES.get(settings.get("type", ""), ()))

    def text(self, text: str) -> str:
        text = self._addresses.masked(_LINK.sub(self._masked, text))
        if _MAY_REFER.search(text):
            text = _REFERENCE.sub(self._masked, text)
        text = without_phones(_HOST.sub(self._host, text))
        text = "".join(
            piece if at % 2 else self._without_names(piece)
            for at, piece in enumerate(_MASK.split(text))
        )
        text = _QUOTED_HEADER.sub(self._quoted_header, text)
        return _ATTRIBUTION.sub(self._attribution, text) if ":" in text else text

    def quoted(self, text: str) -> str:
        """Mask a quotation as it is masked in its post, where it has one more quote mark."""
        marked = "> " + text.replace("\n", "\n> ")
        return self.text(marked).replace("\n> ", "\n").removeprefix("> ")

    def label(self, kind: str, label: str) -> str:
        """Mask a name that groups rows, such as a forum's. Two different ones stay different."""
        masked = self.text(label)
        return self.hashes.id(kind, "", label) if _PLACEHOLDER.search(masked) else masked

    def name(self, name: str) -> str | None:
        return self.hashes.name(self._names.known(name) or name)

    def forum(self, forum: str | None) -> str | None:
        """Mask a forum's name. On Reddit, posts on a profile are in the forum `u_NAME`."""
        if self._is_reddit and forum and forum.lower().startswith("u_"):
            return f"u_{self.name(forum[2:])}"
        return forum and self.label("forum", forum)

    def is_identifying(self, url: str) -> bool:
        """Return whether a URL leads to the source's site or an author's, or names somebody."""
        plain = unquote(url).lower().replace("\\", "")
        return (
            any(site in plain for site in self._source_sites)
            or bool(PROFILE.search(plain))
            or self._roster.sites.holds(plain)
            or any(map(self._roster.is_handle, words_of(plain)))
            or any(self._names.find(plain))
            or any(self._names.find(url))
            or self._addresses.masked(url) != url
        )

    def _host(self, found: re.Match[str]) -> str:
        """Mask an author's own site that is written with no scheme or path."""
        return "[link]" if self._roster.sites.holds(found[0].lower()) else found[0]

    def _masked(self, found: re.Match[str]) -> str:
        kind = str(found.lastgroup)
        return found.string[found.start() : found.start(kind)] + self._mask(kind, found[kind])

    def _mask(self, kind: str, value: str) -> str:
        if kind == "url":
            return "[link]" if self.is_identifying(value) else value
        if kind == "post":
            return self.hashes.id("post", self.source, value)
        if kind == "path":
            return "[link]"
        if kind == "tag":  # Such as `ann" post_id=7]`, `ann;7]` or `ann, post:3, topic:5"]`.
            return self.name(re.split(r"[\"';,]| \w+=", value)[0]) or ""
        return self.name(value.replace("\\", "")) or value

    def _without_names(self, text: str) -> str:
        found = self._names.find(text)
        return replace_spans(
            text, ((start, end, self.hashes.name(name) or "") for start, end, name in found)
        )

    def _attribution(self, found: re.Match[str]) -> str:
        """Mask the name in `Ann Lee wrote:`, even if she has no post in the snapshot."""
        marks, before, verb = found.groups()
        if " " not in before and not _MASK.search(before):
            return marks + self._masked_name(before) + verb
        if (nickname := _ENDS_IN_NICKNAME.search(before)) and not _MASK.search(nickname[0]):
            return marks + before[: nickname.start()] + self._masked_name(nickname[0]) + verb
        return marks + _ENDS_IN_NAME.sub(lambda name: self._masked_name(name[0]), before) + verb

    def _quoted_header(self, found: re.Match[str]) -> str:
        """Mask the names in a forwarded header, such as `From: Ann Lee <[mail]>`."""

        def masked(name: re.Match[str]) -> str:
            known = _MASK.search(name[0])
            return f"{known[0]} " if known else self._masked_name(name[0])

        return found[1] + _DISPLAY_NAME.sub(masked, found[2])

    def _masked_name(self, spelled: str) -> str:
        before, name = "", spelled.strip(' ",')
        if when := re.match(r"(?:(?:[AP]M|UTC|GMT|On \w+),? )+", name):
            before, name = when[0], name[when.end() :].strip('"')
        masked = None if name.lower() in _NO_NAMES else self.name(name)
        return before + masked + " " * spelled.endswith(" ") if masked else spelled


def _people_and_urls(thread: StoredThread) -> tuple[set[tuple[str, str]], set[str | None]]:
    """Return the name and id of each author of a thread, and the addresses that show it."""
    people, urls, has_opening = set(), {thread.url}, False
    for post in thread.posts:
        people.add((post.author or "", post.author_id or ""))
        urls.add(post.url and "/".join(post.url.split("/", 3)[:3]))
        has_opening |= post.opening
    if not has_opening:  # Comments are shown on the page that they are about.
        urls.update(link.url for link in thread.links)
    return people, urls
