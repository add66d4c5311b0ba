"""Reads a saved page of a Discourse topic: the JSON inside it, or else its view for crawlers."""

import json
import re
from contextlib import suppress
from datetime import datetime
from typing import Any

from harvesters.discourse import records
from harvesters.discourse.site import DiscourseSite
from harvesters.kit.probes import SavedThread
from indexwalk.extract.rules import Rules
from slicecore.body import body_of
from slicecore.errors import Missed
from slicecore.http.messages import Response
from slicecore.markup import Element, parse_html, words_of
from slicecore.records import Author, Forum, Post, Reason, Thread
from slicecore.urls import absolute
from slicecore.window import as_utc

_OWN_ADDRESSES = Rules("link[rel=canonical] @href"), Rules("meta[property='og:url'] @content")
# Mirroring tools add the first. The second stands in for the script of a name that HTTrack hashed.
_ADDED_ENDING = re.compile(r"\.html$|\.php(?=\?)")
_PRELOADED = Rules(["#data-preloaded @data-preloaded", "script#data-preloaded"])
_STORED_BY_SCRIPT = re.compile(r"""(?:PreloadStore|ps)\.store\(["']topic_\d+["'],\s*""")
_TITLE = Rules(["#topic-title h1", "h1"])
_CATEGORY = Rules(r"#topic-title a @href ~ /c/.*/(\d+)$")
_NEXT_PAGE = Rules("a[rel=next], link[rel=next]")
_POSTS = Rules(
    [
        ".crawler-post:has(.post):has([itemprop=position])",
        "[itemscope]:has(> .post):has([itemprop=position])",  # Older versions give it no class.
    ]
)
_NUMBER = Rules(["[itemprop=position]", "[itemprop=position] @content"])
_AUTHOR = Rules([".creator [itemprop=name]", ".creator a"])
_BODY = Rules(".post")
_TIME = Rules(["meta[itemprop=datePublished] @content", "time @datetime"])


def read_page(response: Response) -> SavedThread | None:
    text = response.text()
    page = parse_html(text)
    site = _site_of(page, response.url)
    if topic := _preloaded_topic(page, text):
        return _from_json(site.root, topic)
    if site.topic:
        return _from_crawler_view(site, page)
    if _POSTS.first(page):
        raise Missed(Reason.NOT_UNDERSTOOD, response.url, "it does not name its topic", retry=False)
    return None


def _site_of(page: Element, saved_as: str) -> DiscourseSite:
    """A mirroring tool can point the canonical link at a file whose name lacks the topic's id."""
    urls = (absolute(saved_as, rules.value(page)) for rules in _OWN_ADDRESSES)
    sites = [DiscourseSite.at(_ADDED_ENDING.sub("", url)) for url in (*urls, saved_as) if url]
    return next((site for site in sites if site.topic), sites[0])


def _preloaded_topic(page: Element, text: str) -> dict[str, Any] | None:
    with suppress(ValueError):
        if call := _STORED_BY_SCRIPT.search(text):
            return dict(json.JSONDecoder().raw_decode(text, call.end())[0])
        for key, value in json.loads(_PRELOADED.value(page) or "{}").items():
            if re.fullmatch(r"topic_\d+", key):
                return dict(json.loads(value))
    return None


def _from_json(root: str, topic: dict[str, Any]) -> SavedThread:
    posts = topic["post_stream"]["posts"]
    ids = {post["post_number"]: str(post["id"]) for post in posts}
    found: list[Forum | Post | Author] = []
    for post in posts:
        parent_id = ids.get(post.get("reply_to_post_number"))
        found += records.post_records(root, str(topic["id"]), post, parent_id)
    # The stream also lists notices such as "closed this topic", which are no posts.
    notices = len(posts) - sum(isinstance(record, Post) for record in found)
    stream = topic["post_stream"].get("stream")
    count = len(stream) - notices if stream else topic.get("posts_count")
    return SavedThread(records.thread(root, topic), found, count)


def _from_crawler_view(site: DiscourseSite, page: Element) -> SavedThread | None:
    """This view shows no post ids, so the topic's id and the post's number stand in."""
    topic_id, url = site.topic or "", f"{site.root}/t/-/{site.topic}"
    elements = _POSTS.first(page)
    if not elements:
        return None
    posts = []
    for element in elements:
        number, text = _NUMBER.number(element), _BODY.first(element)[0]
        if number != 1 and not len(text) and not words_of(text):
            continue  # A notice such as "closed this topic", which is no post in the JSON either.
        created = datetime.fromisoformat(_TIME.value(element) or "")
        post = Post(
            f"{topic_id}-{number}",
            topic_id,
            as_utc(created),
            body=body_of(text, site.root + "/"),
            author=_AUTHOR.value(element),
            opening=number == 1,
            url=f"{url}/{number}",
            meta={"post_number": number},
        )
        posts.append(post)
    started_at = next((post.created_at for post in posts if post.opening), None)
    thread = Thread(topic_id, started_at, _TITLE.value(page), _CATEGORY.value(page), url)
    return SavedThread(thread, list(posts), has_next_page=bool(_NEXT_PAGE.first(page)))
