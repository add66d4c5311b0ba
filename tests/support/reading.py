"""A snapshot with what is hard to show, for the tests of `browse` and of the exported site."""

from slicecore.body import body_of_html
from slicecore.records import Forum, Gap, Post, Thread
from tests.support.snapshots import add_source, day

BOARD = "http://kilns.example/forum/"
HITS = 1017
MIXED = "The glaze is ready.\nقال لي Hello ثم ذهب"
NESTED = "> > Cone six?\n> No, cone ten.\nI agree with ten."
HOSTILE = (
    '<p onclick="window.ran=1" style="position:fixed">Mind <b>the</b> kiln</p>'
    '<script>window.ran=1</script><img src="http://127.0.0.1:9/a.png" alt="my kiln">'
    '<a href="javascript:window.ran=1">one</a><iframe src="/embedded"></iframe>'
    '<svg><image href="/b.png"/></svg><form action="/x"><input type="image" src="/c.png"></form>'
    "<pre>if (hot) {\n  wait();\n}</pre>"
)


def hard_to_show(db):
    """A board of 37 forums, whose thread 1 lacks a page, and a chain of 60 nested replies."""
    board = [Forum(str(n), f"Forum {n}") for n in range(1, 38)]
    board += [_thread(n, f"Topic {n}") for n in range(1, 38)]
    board += [_post(1, n, f"Firing {n}") for n in (*range(20), *range(30, 90))]
    board += [Gap("not found", f"{BOARD}viewtopic.php?t=1&start=20", "HTTP 404")]
    board += [_post(2, n, f"=1+{n} vaccinés") for n in range(HITS)]
    texts = ["我明天去北京", "كَتَبَ الولد", "tin and lead", "tin alone", MIXED, NESTED]
    board += [_post(3, n, text) for n, text in enumerate(texts)]
    links = "".join(
        f'<a href="{address}">link</a> '
        for address in (
            "./viewtopic.php?f=1&amp;t=1&amp;sid=0123456789abcdef0123456789abcdef",
            "https://www.kilns.example/forum/viewtopic.php?p=10085#p10085",
            "viewtopic.php?t=999",
            "http://kilns.example/other/viewtopic.php?t=1",
        )
    )
    board += [
        _post(4, n, body=body_of_html(html, BOARD)) for n, html in enumerate([HOSTILE, links])
    ]
    board += [_post(n, 0, "Hello") for n in range(5, 38)]
    add_source(db, "kilns", board)

    chain = [Thread("c", day(0), "A deep chain", url="https://www.reddit.com/comments/c/")]
    for n in range(60):
        text = f"Reply **{n}**, which runs to enough words to fill more than a line of a phone."
        who = {"author": f"deep{n}", "parent_id": f"c{n - 1}" if n else None, "opening": not n}
        chain.append(Post(f"c{n}", "c", day(n), text, **who))
    return add_source(db, "chains", chain, type="reddit")


def _thread(number, title):
    return Thread(str(number), day(0), title, str(number), f"{BOARD}viewtopic.php?t={number}")


def _post(thread, position, *text, **more):
    key, member = thread * 10_000 + position, position % 14
    who = {"author": "Ann" + " B" * member, "author_id": str(member)}
    place = {"position": position, "opening": not position}
    url = f"{BOARD}viewtopic.php?p={key}#p{key}"
    return Post(str(key), str(thread), day(position // 20), *text, url=url, **who, **place, **more)
