"""Signs, in a single page and its address, that it belongs to a board."""

import re

from indexwalk.engine import Document
from indexwalk.page import Kind
from indexwalk.urls.places import role_by_words

ENOUGH_SIGNS = 2
_SIGNS_OF_A_BOARD = [
    re.compile(sign, re.IGNORECASE)
    for sign in (
        r"<title>[^<]*(?:f[oó]rum|\bforos?\b|форум|论坛|message ?board|\bbbs\b)",
        r">\s*(?:f[oó]rums?|foros?|форумы?|论坛)\s*<",
        r"class=.[^>]{0,40}(?:forum|thread|topic|discussions|postbit|last[-_]?post|signature|poster)",
        r">\s*(?:joined|registered|join date|last post|replies|topics|threads|themen|sujets)\b",
        r"class=.[^>]{0,40}(?:forum|topic|reply|discussion)s?[-_]?(?:count|author|title|name|list)",
        r"DiscussionForumPosting|schema\.org/(?:QAPage|Question)\b|class=.[^>]{0,40}vote-?button",
    )
]
_FORUM_URL = re.compile(r"forum|foro|board|bbs|community|discuss|talk|topic|thread", re.IGNORECASE)
DISCUSSION_URL = re.compile(
    r"/(?:comments/\w|(?:questions?|post|d)/\d|t/(?:[^/]+/)?\d|item\b|forums?/[^/]+/\d+-\w)"
)
_ARTICLE = re.compile(r'(?:Article|BlogPosting|Product)"')
_BLOG_COMMENTS = re.compile(r"wp-comments-post|id=.commentform|class=.comment-?list")


def is_of_a_board(document: Document) -> bool:
    return signs_of_a_board(document) >= ENOUGH_SIGNS


def signs_of_a_board(document: Document) -> int:
    """Comments under an article look like posts too, so a page needs other signs of a board."""
    signs = sum(bool(sign.search(document.text)) for sign in _SIGNS_OF_A_BOARD)
    signs += is_named_a_forum(document.url)
    signs += role_by_words(document.url) in (Kind.THREAD, Kind.INDEX)
    return signs - 2 * bool(_BLOG_COMMENTS.search(document.text))


def is_discussion(url: str) -> bool:
    return role_by_words(url) == Kind.THREAD or bool(DISCUSSION_URL.search(url))


def is_named_a_forum(name: str) -> bool:
    return bool(_FORUM_URL.search(name))


def is_article(document: Document) -> bool:
    return bool(_ARTICLE.search(document.text) or _BLOG_COMMENTS.search(document.text))
