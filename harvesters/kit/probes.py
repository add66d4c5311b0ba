"""Recognises, from its entry page, a site that has an adapter of its own.

To add a kind of site, add a row to `PROBES`. Its adapter's settings must need only `url`.
"""

import re
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any, NamedTuple

from slicecore.adapter import Adapter
from slicecore.http.messages import Response
from slicecore.records import Author, Forum, Post, Thread
from slicecore.window import Selection


class Probe(NamedTuple):
    """`adapter` is named as `module:class`, so that only the one in use is imported.

    `page_reader` names a function that turns a saved page's `Response` into a `SavedThread`, or
    into None if the page shows no thread.
    """

    adapter: str
    fingerprint: re.Pattern[bytes]
    page_reader: str | None = None
    unless: re.Pattern[bytes] | None = None  # A page with this is not taken for such a site.

    def matches(self, page: bytes) -> bool:
        if not self.fingerprint.search(page):
            return False
        return not (self.unless and self.unless.search(page))


class SavedThread(NamedTuple):
    """What one saved page holds of a thread. `post_count` is the whole thread's, if it says so."""

    thread: Thread
    records: list[Forum | Post | Author]
    post_count: int | None = None
    has_next_page: bool = False


# A blog's software can put its own head and theme around a forum.
_FORUM_IN_A_BLOG = (
    rb"""(?i:<\w+\s[^<>]{0,200}\bid=["'](?:bbpress-forums|wpforo|af-wrapper|spMainContainer"""
    rb"""|phpbb|XF|XenForo|ipboard_body|ipbwrapper|punwrap|brd-wrap|kunena|phorum)["'-])"""
    rb"""|<meta[^<>]{0,80}content=["']vBulletin|var smf_scripturl|<!-- start: headerinclude"""
    rb"""|<(?:a|div|ul|li|td)\s[^<>]{0,300}class=["'](?:[^"'<>]{0,80} )?"""
    rb"""(?:forumtitle|topictitle|forumlink|forumbit_post|node--forum|structItem--thread)[ "']"""
)
# WordPress says in the body's classes what a page is. A page of its own, or of a plug-in's type
# of post, may hold anything, and is a blog only if it is the home page or lists the posts.
_NO_BLOG_PAGE = (
    rb"""<body\s[^<>]{0,300}class=["'](?!(?:[^"'<>]* )?(?:home|blog|single-post)[ "'])"""
    rb"""(?:[^"'<>]* )?(?:page|single|post-type-archive|bbpress|buddypress)[ "']"""
)

# By source type. The first row whose fingerprint is in the page wins.
PROBES = {
    "discourse": Probe(
        "harvesters.discourse:DiscourseAdapter",
        re.compile(rb"""content=["']Discourse[ "']|id=["']data-discourse-setup"""),
        "harvesters.discourse.saved:read_page",
    ),
    "flarum": Probe(
        "harvesters.flarum:FlarumAdapter",
        re.compile(rb"""<script[^<>]{0,200}id=["']flarum-json-payload"""),
        "harvesters.flarum.records:read_page",
    ),
    "nodebb": Probe(
        "harvesters.nodebb:NodeBBAdapter",
        re.compile(rb"""<script[^<>]{0,200}id=["']ajaxify-data"""),
        "harvesters.nodebb.records:read_page",
    ),
    "hyperkitty": Probe(
        "harvesters.lists.hyperkitty:HyperKittyAdapter",
        re.compile(rb"""<link\s[^<>]{0,80}href="[^"<>]{0,200}/hyperkitty/(?:img|libs|css)/"""),
    ),
    "pipermail": Probe(
        "harvesters.lists.pipermail:PipermailAdapter",
        re.compile(
            rb"""<[Aa] (?:href|HREF)="(?:\d{4}|Week-of-Mon-)[\w-]{0,12}"""
            rb"""(?:/subject\.html">\s*\[|\.txt(?:\.gz)?">\s*\[)"""
            rb"""|<!--beginarticle-->|\sPipermail 0\.\d+ \(Mailman edition\)\.</i>"""
            rb"""|<img [^<>]{0,200}alt="Delivered by Mailman"|<title>Index of /pipermail<"""
        ),
    ),
    "public-inbox": Probe(
        "harvesters.lists.public_inbox:PublicInboxAdapter",
        re.compile(rb"""<a\nhref="[./]*_/text/help/?">|<title>public-inbox listing<"""),
    ),
    "ponymail": Probe(
        "harvesters.lists.ponymail:PonyMailAdapter",
        re.compile(rb"""<script\s[^<>]{0,80}src="[./]*js/ponymail\.js"""),
    ),
    "blogger": Probe(
        "harvesters.blogger:BloggerAdapter",
        re.compile(
            rb"""<meta\s(?=[^<>]{0,80}name=["']generator)[^<>]{0,80}content=["'][Bb]logger["']"""
            rb"""|<link\s[^<>]{0,300}href=["']https?://www\.blogger\.com/feeds/\d+/posts/"""
        ),
    ),
    "wordpress": Probe(
        "harvesters.wordpress:WordPressAdapter",
        re.compile(
            rb"""<link\s[^<>]{0,300}rel=["']?https://api\.w\.org/"""
            rb"""|<meta\s(?=[^<>]{0,80}name=["']generator)[^<>]{0,80}content=["']WordPress"""
        ),
        unless=re.compile(_FORUM_IN_A_BLOG + b"|" + _NO_BLOG_PAGE),
    ),
}


@dataclass(frozen=True)
class RecognisedSite:
    """A site's source type, and the address of its entry page after any redirects."""

    type: str
    url: str

    def adapter(self, source_name: str, selection: Selection) -> Adapter[Any]:
        adapter_class: type[Adapter[Any]] = resolve_name(PROBES[self.type].adapter)
        settings = {"name": source_name, "type": self.type, "url": self.url}
        return adapter_class(adapter_class.Settings.model_validate(settings), selection)


def recognise(entry: Response) -> RecognisedSite | None:
    for source_type, probe in PROBES.items():
        if probe.matches(entry.body):
            return RecognisedSite(source_type, entry.url)
    return None
