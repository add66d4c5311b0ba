"""Checks that a member's cookies still log us in, since a guest may be shown less."""

import re
from collections.abc import Iterator

from harvesters.forum.board import Board
from slicecore.errors import Missed, Unavailable
from slicecore.http.challenges import is_challenge
from slicecore.http.cookies import has_expired
from slicecore.http.messages import Request, Response
from slicecore.records import Check, Gap, Reason

_MEMBER = re.compile(r'data-logged-in="true"|(?:href|action)=["\'][^"\']{0,300}log-?out', re.I)
_GUEST = re.compile(
    r'data-logged-in="false"|type=["\']?password|href=["\'][^"\']{0,300}[/=]login', re.I
)
ADVICE = "the cookies seem to have expired, and a guest may see less: log in and export them again"


def check(board: Board, entry: Response) -> Iterator[Check | Gap]:
    cookies = board.settings.cookies
    if cookies is None:
        return
    text = entry.text(board.settings.encoding)
    if _MEMBER.search(text):
        yield Check("logged in", True)
    elif has_expired(cookies) or (_GUEST.search(text) and not _refuses_strangers(board, entry.url)):
        yield Check("logged in", False)
        yield Gap(Reason.LOGIN, entry.url, ADVICE)
    else:
        yield Check("logged in", None, detail="the entry page shows no link to log out")


def _refuses_strangers(board: Board, url: str) -> bool:
    """Return whether the page is refused without the cookies, which shows that they still hold.

    A site behind a gate of its own may offer a login even to those whom the gate has let in.
    A bot challenge shows nothing, since its cookie may outlast the member's.
    """
    responses_before = len(board.http.replies)
    try:
        response = board.http.send(Request(url, with_cookies=False), raw=True)
    except (Missed, Unavailable):
        return False
    del board.http.replies[responses_before:]  # It must never stand in for the member's page.
    return response.status in (401, 403) and not is_challenge(response)
