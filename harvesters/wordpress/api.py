"""Finds a blog's REST API and calls it, keeping commenters' private data out of captures."""

import re
from typing import Any
from urllib.parse import urljoin, urlsplit

import orjson

from harvesters.kit.sites import SiteApi, values_at
from slicecore.errors import Missed
from slicecore.http.messages import Response
from slicecore.records import Reason

# A comment's other fields include a hash of the author's mail address.
COMMENT_FIELDS = (
    "id post parent author author_name date date_gmt content link status _links".split()
)
_LINK_HEADER = re.compile(r'<([^<>]+)>;\s*rel="https://api\.w\.org/"')
_HOSTED_API = "https://public-api.wordpress.com/"
_BUILT_IN_TYPE = re.compile(r"post|page|attachment|nav_menu_item|wp_\w+")
_CLOSED = "the site has closed this part of its REST API: ask its owner for an export file"


def api_root(entry_page: Response, endpoints: dict[str, str]) -> str:
    """Return the address of `wp/v2`. Without pretty addresses, it is a parameter's value."""
    generators = values_at(entry_page, "//meta[@name='generator']/@content")
    named = values_at(entry_page, "//link[@rel='https://api.w.org/']/@href")
    named += _LINK_HEADER.findall(str(entry_page.headers))
    if not named and "WordPress.com" in generators:
        service = endpoints.get("wordpress_com", _HOSTED_API).rstrip("/")
        return f"{service}/wp/v2/sites/{urlsplit(entry_page.url).hostname}"
    return urljoin(entry_page.url, named[0] if named else "?rest_route=/").rstrip("/") + "/wp/v2"


class WordPressApi(SiteApi):
    def parse(self, response: Response) -> Any:
        if response.status in (401, 403, 404):
            reason = Reason.REFUSED if response.status == 404 else Reason.LOGIN
            raise Missed(reason, response.url, f"HTTP {response.status}: {_CLOSED}")
        return super().parse(response)

    def custom_routes(self) -> list[str]:
        """Return the routes of the custom types of post that are public and take comments."""
        routes = [
            described["rest_base"]
            for name, described in self.call("types").data.items()
            if not _BUILT_IN_TYPE.fullmatch(name)
            and described.get("rest_namespace", "wp/v2") == "wp/v2"
        ]
        return list(filter(self._takes_comments, routes))

    def _takes_comments(self, route: str) -> bool:
        try:
            sample, _ = self.call(route, per_page=1, _fields="comment_status")
        except Missed as missed:
            if missed.gap.reason not in (Reason.LOGIN, Reason.REFUSED):
                raise
            return False
        return any("comment_status" in post for post in sample)


class CommentsApi(WordPressApi):
    """Plug-ins can add fields, and show pending comments. Both are cut from the capture too."""

    def parse(self, response: Response) -> Any:
        self.http.replies.remove(response)  # A reply that cannot be cleaned is not captured.
        comments = super().parse(response)
        if not isinstance(comments, list):
            raise Missed(Reason.NOT_UNDERSTOOD, response.url, "the reply is no list of comments")
        public = [
            {name: value for name, value in comment.items() if name in COMMENT_FIELDS}
            for comment in comments
            if comment.get("status", "approved") == "approved"
        ]
        if public != comments:
            response.body = orjson.dumps(public)
        self.http.replies.append(response)
        return public, len(comments) - len(public)
