"""Recognises the pages that bot protection services send in place of a site's own."""

import re

from slicecore.http.messages import Response

_SEARCHED_BYTES = 1 << 15
# Separate patterns, since one that starts with fixed bytes is found many times as fast.
_MARKS = (
    re.compile(
        rb"<title>\s*(Just a moment|Attention Required|Checking your browser|DDoS-Guard|"
        rb"Making sure you.{1,6}re not a bot|Sucuri WebSite Firewall|Are you a (robot|human))"
    ),
    re.compile(rb"""id=["'](cf-browser-verification|challenge-form|anubis_challenge)["']"""),
    re.compile(rb"window\._cf_chl_opt"),
)


def is_challenge(response: Response) -> bool:
    """Return whether the response asks the client to prove that it is a browser."""
    content_type = response.header("Content-Type") or "html"
    if "html" not in content_type:
        return False
    return any(mark.search(response.body, 0, _SEARCHED_BYTES) for mark in _MARKS)
