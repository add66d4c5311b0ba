"""Small valid inputs of each kind, around one part that can be made as large as wanted."""

import json
from datetime import timedelta

from tests.support.board import START, SimBoard, SimThread
from tests.support.unknown_board import URLS, UnknownBoard
from tests.support.unknown_markup import MARKUP

_POSTED = START + timedelta(days=20)  # A day that cannot be read as a month.


def board_with(post):
    """A board with one thread of two posts. The first begins with this HTML."""
    board = SimBoard([SimThread(1, 2, [_POSTED, _POSTED])])
    opening = '<blockquote class="postcontent">'

    def respond(asked):
        answer = board(asked)
        answer.body = answer.body.replace(opening, opening + post, 1)
        return answer

    return respond


def unknown_board_with(post):
    """A board that needs a learnt profile. One of its three threads begins with this HTML."""
    times = [_POSTED + timedelta(hours=5 * n) for n in range(7)]
    threads = [SimThread(n, 2, times[n : 2 * n + 1]) for n in (1, 2, 3)]
    board = UnknownBoard(threads, MARKUP["fluxbb"], URLS["fluxbb"])
    opening = "<p>pk1000"

    def respond(asked):
        answer = board(asked)
        return answer.replace(opening, post + opening) if isinstance(answer, str) else answer

    return respond


def mail(body, headers="", number=1):
    """A message as an mbox holds it."""
    return (
        f"From ann@list.example Thu Mar  1 10:00:00 2012\nMessage-ID: <{number}@list.example>\n"
        f"From: ann@list.example\nDate: Thu, 1 Mar 2012 10:00:00 +0000\nSubject: Hello\n{headers}\n"
        f"{body}\n\n"
    )


def reddit_line(**fields):
    post = {"id": "a1", "subreddit": "a", "created_utc": 1330596000, "title": "Hi", "selftext": ""}
    return json.dumps(post | fields, ensure_ascii=False, separators=(",", ":")) + "\n"


def disqus_export(*messages, inside_first=""):
    made = "<createdAt>2012-03-01T10:00:00Z</createdAt>"
    posts = "".join(
        f'<post dsq:id="{n}"><message><![CDATA[{message}]]></message>{made}'
        f'{inside_first if n == 1 else ""}<thread dsq:id="1"/></post>\n'
        for n, message in enumerate(messages, 1)
    )
    return (
        '<disqus xmlns="http://disqus.com" xmlns:dsq="http://disqus.com/disqus-internals">\n'
        f'<thread dsq:id="1"><forum>blog</forum><title>Hi</title>{made}</thread>\n{posts}</disqus>'
    )
