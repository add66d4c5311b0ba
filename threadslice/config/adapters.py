"""Finds the adapter for a source's type: ours, or one that another package registers."""

import re
from functools import cache
from importlib.metadata import EntryPoint, EntryPoints, entry_points
from typing import Any

from slicecore.adapter import Adapter

GROUP = "threadslice.adapters"
_OURS = {
    "forum": "harvesters.forum:ForumAdapter",
    "reddit": "harvesters.reddit:RedditAdapter",
    "stackexchange": "harvesters.stackexchange:StackExchangeAdapter",
    "disqus": "harvesters.disqus:DisqusAdapter",
    "usenet": "harvesters.usenet:UsenetAdapter",
    "yahoogroups": "harvesters.yahoogroups:YahooGroupsAdapter",
    "pipermail": "harvesters.lists.pipermail:PipermailAdapter",
    "hyperkitty": "harvesters.lists.hyperkitty:HyperKittyAdapter",
    "public-inbox": "harvesters.lists.public_inbox:PublicInboxAdapter",
    "ponymail": "harvesters.lists.ponymail:PonyMailAdapter",
    "nyt": "harvesters.nyt:NytAdapter",
    "amazon": "harvesters.amazon:AmazonAdapter",
    "4chan": "harvesters.fourchan:FourchanAdapter",
    "discourse": "harvesters.discourse:DiscourseAdapter",
    "flarum": "harvesters.flarum:FlarumAdapter",
    "nodebb": "harvesters.nodebb:NodeBBAdapter",
    "wordpress": "harvesters.wordpress:WordPressAdapter",
    "blogger": "harvesters.blogger:BloggerAdapter",
    "hackernews": "harvesters.hackernews:HackerNewsAdapter",
}
_SCHEMES = {
    "http": "forum",
    "https": "forum",
    "news": "usenet",
    "nntp": "usenet",
    "snews": "usenet",
    "nntps": "usenet",
}
# Addresses of sites that have an adapter of their own, and the short targets that they stand for.
_OWN_SITES = {
    r"(?:\w+\.)?reddit\.com/r/([\w+]+)/?": r"reddit:\1",
    r"((?:\w+\.)*(?:\w+\.stackexchange|stackoverflow|serverfault|superuser|askubuntu)\.com"
    r"|mathoverflow\.net)(?:/|/questions/?)?": r"stackexchange:\1",
    r"boards\.4chan(?:nel)?\.org/(\w+)(?:/|/catalog)?": r"4chan:\1",
    r"(?:www\.|smile\.)?amazon(?:\.com?)?\.[a-z]{2,3}(?:/.*)?": "amazon:",
    r"news\.ycombinator\.com(?:/|/news|/newest)?": "hackernews:",
}
_NO_BOARDS = {
    r"news\.ycombinator\.com": "write hackernews: for all the stories of a window",
    r"(?:\w+\.)?reddit\.com": "name a subreddit, as in reddit:science",
    r"(?:\w+\.)*(?:stackexchange|stackoverflow)\.com": "name a site, as in stackexchange:beer",
    r"boards\.4chan(?:nel)?\.org": "name a board, as in 4chan:sci",
    r"(?:\w+\.)*groups\.yahoo\.com": "it is closed: see docs/mail.md for saved groups",
    r"(?:www\.)?nytimes\.com": "write nyt:all, and see docs/sites.md",
}


def source_types() -> list[str]:
    return sorted({*_OURS, *_installed().names})


@cache
def _installed() -> EntryPoints:
    return entry_points(group=GROUP)


def adapter_class(source_type: str) -> type[Adapter[Any]]:
    """Raises ValueError for an unknown type.

    An installed adapter goes before ours, so that it keeps working when we add a type of its name.
    """
    points = list(_installed().select(name=source_type))
    if source_type in _OURS:
        points.append(EntryPoint(source_type, _OURS[source_type], GROUP))
    if not points:
        raise ValueError(f"unknown type {source_type!r}: use one of {', '.join(source_types())}")
    found: type[Adapter[Any]] = points[0].load()
    return found


def source_of_target(target: str) -> dict[str, Any]:
    """The config entry that a URL, or a short target such as `reddit:science`, stands for."""
    target = _short_form(target)
    prefixed = re.match(r"([a-z0-9]+):(?!\d+(/|$))", target, re.IGNORECASE)
    prefix = prefixed[1].lower() if prefixed else "https"
    source_type = _SCHEMES.get(prefix, prefix)
    keys = adapter_class(source_type).Settings.from_target(target)
    return {"name": target, "type": source_type} | keys


def _short_form(target: str) -> str:
    """Raises ValueError for a page of a site that is not to be walked as a board."""
    address = re.sub(r"^https?://", "", target.lower())
    for pattern, short in _OWN_SITES.items():
        if found := re.fullmatch(pattern, address):
            return found.expand(short)
    host = address.partition("/")[0]
    for pattern, advice in _NO_BOARDS.items():
        if re.fullmatch(pattern, host):
            raise ValueError(f"{host} is not read as a board: {advice}")
    return target
