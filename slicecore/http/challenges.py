"""Recognises the pages that bot protection services send in place of a site's own."""

import re

from slicecore.http.messages import Response

_SEARCHED_BYTES = 1 << 15
_TITLES = (
    rb"<title>\s*(Just a moment|Attention Required|Checking your browser|DDoS-Guard|"
    rb"Making sure you.{1,6}re not a bot|Sucuri WebSite Firewall|Are you a (robot|human))"
)
_TITLE_START = re.compile(_TITLES)
_WHOLE_TITLE = re.compile(
    _TITLES + rb"([.!?\s]|\xe2\x80\xa6)*(\| Cloudflare|before accessing[^<]*|- Access Denied)?\s*<"
)
_HEADERS = {"x-amzn-waf-action": ("challenge", "captcha"), "cf-mitigated": ("challenge",)}
# Separate patterns, since one that starts with fixed bytes is found many times as fast.
_MARKS = (
    re.compile(rb"""id=["'](cf-browser-verification|challenge-form|anubis_challenge)["']"""),
    re.compile(rb"window\._cf_chl_opt"),
)


def is_challenge(response: Response) -> bool:
    """Return whether the response asks the client to prove that it is a browser."""
    if any(response.header(name) in values for name, values in _HEADERS.items()):
        return True
    content_type = response.header("Content-Type") or "html"
    if "html" not in content_type:
        return False
    # A thread's title can begin with the same words.
    title = _WHOLE_TITLE if response.status == 200 else _TITLE_START
    return any(mark.search(response.body, 0, _SEARCHED_BYTES) for mark in (title, *_MARKS))
