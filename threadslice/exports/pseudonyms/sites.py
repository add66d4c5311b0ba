"""Recognises the web addresses that lead to a person."""

import re
from collections.abc import Iterator
from itertools import groupby, islice
from typing import Any

from storage.scratch import SortedFile
from threadslice.exports.pseudonyms.addresses import MAIL_PROVIDERS

PROFILE = re.compile(
    r"""
    @ | /~ | [/=](?:u|users?|members?|profiles?|people|author)/ | \b(?:profile|member(?:list)?)\.php
    | action=profile
    | (?<![\w-]) (?: (?:twitter|x|facebook|fb|instagram|linkedin|myspace|xing|vk|patreon|soundcloud
                       |pinterest|flickr|gravatar|plus\.google|profiles\.google)\.com
                   | (?:t|about|paypal|wa)\.me | keybase\.io | linktr\.ee | orcid\.org | twitch\.tv
                   | youtube\.com/(?:c|channel)(?=/) ) /\w
    | (?<![\w-]) (?:github\.com|gitlab\.com|bitbucket\.org) /[\w.-]+/?$
    """,
    re.VERBOSE,
)
_SHARED_HOSTS = re.compile(
    r"(google|github|microsoft|apple|amazon|youtube|wikipedia|sourceforge|example)\.(com|org|net)"
)
_SITE = re.compile(r"(?:[a-z]+://)?(?:www\d*\.)?([^\s/?#:]+)(?::\d+)?([^\s?#]*)(\?[^\s#]*)?")
_URL = re.compile(r"(?:https?://|\bwww\.)[^\s<>\"'()\[\]]*[\w/]", re.IGNORECASE)
_OWN_KEY = re.compile(r"signature|web_?site|home_?page|(author|profile)_?url", re.IGNORECASE)
_AUTHORS_OF_A_SHARED_SITE = 5


def own_urls(meta: dict[str, Any] | None) -> Iterator[str]:
    """Yield the links that a post's or an author's `meta` gives as the author's own."""
    for key, value in (meta or {}).items():
        if isinstance(value, str) and _OWN_KEY.search(key):
            yield from _URL.findall(value)


class OwnSites:
    """Sites and pages that few authors give as theirs. Call `add` for each, then `drop_shared`."""

    def __init__(self) -> None:
        self._claims = SortedFile()
        self._own = SortedFile()

    def close(self) -> None:
        self._claims.close()
        self._own.close()

    def add(self, url: str, author: str) -> None:
        if found := _SITE.match(url.lower()):
            path = re.sub(r"/(index\.\w+)?$", "", found[2])
            place = found[1] + path + (found[3] or "")
            if "." in place and not (
                MAIL_PROVIDERS.fullmatch(place) or _SHARED_HOSTS.fullmatch(place)
            ):
                self._claims.add(f"{place} {author}", place)

    def drop_shared(self) -> None:
        for place, claims in groupby(self._claims, lambda claim: claim[1]):
            if len(list(islice(claims, _AUTHORS_OF_A_SHARED_SITE))) < _AUTHORS_OF_A_SHARED_SITE:
                self._own.add(place)

    def holds(self, url: str) -> bool:
        """Return whether a URL, or one wrapped inside it, is at or under such a site."""
        return any(
            self._own.get(place) is not None
            for part in re.split(r"https?://", url)
            for place in _places(part)
        )


def _places(url: str) -> Iterator[str]:
    """Yield the domains and folders that a URL lies under, and the URL with its query."""
    if not (found := _SITE.match(url)):
        return
    labels, folders = found[1].split(".")[-8:], found[2].rstrip("/").split("/")[:8]
    yield from (".".join(labels[at:]) for at in range(len(labels) - 1))
    yield from (found[1] + "/".join(folders[:end]) for end in range(2, len(folders) + 1))
    if found[3]:
        yield found[1] + "/".join(folders) + found[3]
