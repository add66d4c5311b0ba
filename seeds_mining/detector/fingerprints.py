"""Marks that only an engine's own pages carry, and those of domains that are for sale.

They are all in the markup, since any page may mention an engine or link to a board.
"""

import re

from indexwalk.parked import PARKED_PHRASE

_GENERATOR = r"""<meta[^>]{0,80}content=["']"""
_ENGINES = {
    "discourse": _GENERATOR + 'Discourse |id="data-discourse-setup',
    "vanilla": r"""<body[^>]{0,80}id=["']vanilla_|/applications/vanilla/""",
    "flarum": r'id="flarum-loading"',
    "nodebb": r"""<script[^>]{0,80}/nodebb\.min\.js""",
    "bbpress": r"""id=["']bbpress-forums""",
    "fluxbb": r"""<div id="pun(?:wrap|index|viewtopic|viewforum)"|<div id="brd-wrap""",
    "discuz": _GENERATOR + "Discuz!",
    "woltlab": r'id="tpl(?:_wbb_|BoardList)|class="wbbBoardList',
    "kunena": r"""<div id=["'][Kk]unena["']""",
    "yabb": r"""<link[^>]{0,200}/yabbfiles/""",
    "ubb": _GENERATOR + r"UBB\.",
    "snitz": _GENERATOR + "This Forum code is Copyright",
    "webwiz": _GENERATOR + "Web Wiz Forums",
    "phorum": r"""<div id=["']phorum["']""",
    "proboards": r"<script[^>]{0,80}storage\.proboards\.com/forum/js/",
    "nabble": r"""<body[^>]{0,80}>\s*<div id="notice"[^>]*>\s*</div>\s*<div class="nabble""",
    "vbulletin": _GENERATOR + r"vBulletin \d|<script[^>]{0,200}/vbulletin[_-](?:global|core)\.js",
    "xenforo": r'<html[^>]{0,80}id="(?:XF|XenForo)"',
    "phpbb": r'<body[^>]{0,80}id="phpbb"',
    "smf": r"var smf_scripturl",
    "mybb": r"<!-- start: headerinclude -->|var deleteevent_confirm",
    "invision": r"""id=["']ipboard_body|data-pageapp=["']forums|id=["']ipbwrapper""",
}
_MARKS = {engine: re.compile(mark) for engine, mark in _ENGINES.items()}
_PARKING_HOST = re.compile(
    r"//(?:[\w-]+\.){0,3}(?:sedoparking\.com|parkingcrew\.net|bodis\.com|hugedomains\.com"
    r"|afternic\.com|dan\.com|parklogic\.com|sedo\.com|buydomains\.com|domainmarket\.com)\b"
)
_PARKING_CODE = re.compile(
    rf"""<(?:script|i?frame)[^>]{{0,200}}src=["'](?:https?:)?{_PARKING_HOST.pattern}"""
    r"""|data-adblockkey=|window\.park ?=|/adsense/domains/caf\.js|location\.href ?= ?["']/lander"""
)
_MOST_WORDS_OF_A_PARKED_PAGE = 400


def marked_engine(html: str) -> str | None:
    return next((engine for engine, mark in _MARKS.items() if mark.search(html)), None)


def is_parking_host(url: str) -> bool:
    return bool(_PARKING_HOST.match(url.partition(":")[2]))


def is_parked(html: str, words: str) -> bool:
    """Return whether the domain is parked. A long page with such a phrase is only an article."""
    is_short = words.count(" ") < _MOST_WORDS_OF_A_PARKED_PAGE
    return bool(_PARKING_CODE.search(html) or (is_short and PARKED_PHRASE.search(words)))
