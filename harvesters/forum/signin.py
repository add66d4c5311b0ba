"""Checks that a member's cookies still log us in, since a guest may be shown less."""

import re
from collections.abc import Iterator

from harvesters.forum.board import Board
from slicecore.http.cookies import has_expired
from slicecore.http.messages import Response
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
    elif _GUEST.search(text) or has_expired(cookies):
        yield Check("logged in", False)
        yield Gap(Reason.LOGIN, entry.url, ADVICE)
    else:
        yield Check("logged in", None, detail="the entry page shows no link to log in or out")
