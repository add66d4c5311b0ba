"""Snapshots written straight from records, without a harvest."""

from datetime import UTC, datetime, timedelta

from slicecore.records import Forum, Gap, Note, Post, Thread
from slicecore.window import Selection, Window
from storage import schema
from storage.database import Database
from storage.links.archive_links import archive_links
from storage.write.records import RecordWriter
from storage.write.reply_tree import arrange_threads
from storage.write.selection import store_selection

WINDOW = Window(datetime(2012, 2, 1, tzinfo=UTC), datetime(2012, 6, 1, tzinfo=UTC))
MARKUP = '</title></style><script>window.ran = 1</script><img src=x onerror="window.ran = 1">'
AWKWARD = 'From here, "a";b\n\nFrom there =20\n</TEXT>\n</DOC>\nünï 😀 \ttab & <b>'


def day(number):
    """Counted from 1 March 2012."""
    return datetime(2012, 3, 1, 9, 30, tzinfo=UTC) + timedelta(days=number)


def add_source(db, name, records, *, type="forum", archived=(), requests=0):
    """`archived` holds a thread id, post id, URL and the id in the archive, for each match."""
    row = {"name": name, "type": type, "settings": {"type": type}}
    done = {"key": "", "host": "", "state": "done", "priority": 0, "phase": 0, "not_before": 0}
    with Database(db, write=True) as database:
        writer = RecordWriter(database, Selection(WINDOW))
        with database.transaction() as connection:
            store_selection(connection, Selection(WINDOW))
            spent = {"requests": requests, "bytes": 41_000 * requests}
            connection.execute(schema.sources.insert(), row | spent)
            connection.execute(schema.tasks.insert(), done | {"source": name})
            writer.write(connection, name, "", records)
            for match in archived:
                found = dict(zip(("thread_id", "post_id", "url", "id"), match, strict=True))
                fixed = {"source": name, "archive": "crawl", "match": "exact"}
                connection.execute(archive_links.insert(), found | fixed | {"captured_at": day(5)})
        arrange_threads(database, name)
    return db


def mixed(db):
    """A board and a blog's comments: 3 threads and 7 posts in the slice, and one thread outside."""
    seeds, story, own = "http://seeds.example/a", "http://blog.example/story", _url(1)
    board = [
        Forum("1", "Garden"),
        Forum("2", "Vegetables", parent_id="1"),
        Forum("3", MARKUP),
        Thread("1", day(0), "Frost and leeks", "2", own),
        _post("10", "1", 0, "Ann", "Is it too early?", opening=True, links=[seeds]),
        _post("11", "1", 1, "Zoë", AWKWARD, html='<img src="/i/leek.png">', meta={"score": 3}),
        _post("12", "1", 100, "Ann", "Vaccinated hens", deleted=True),
        Thread("2", day(10), MARKUP, "3", _url(2)),
        _post("20", "2", 10, MARKUP, f"=1+1 {MARKUP}", opening=True, links=["javascript:ran=1"]),
        Thread("3", day(-400), "Before the window", "1", _url(3)),
        _post("30", "3", -400, "Old", "unwanted", opening=True, links=["http://old.example/"]),
        Gap("login wall", _url(9), MARKUP),
        Note("zone", f"UTC was assumed {MARKUP}"),
    ]
    comments = [
        Thread("1", day(20), "A story", url="http://blog.example/comments", links=[story]),
        _post("10", "1", 20, "Cy", "First", meta={"content_license": "CC BY 4.0"}),
        _post("11", "1", 21, "Di", "Second"),
        _post("12", "1", 22, "Ed", "Under the first", parent_id="10"),
    ]
    add_source(db, "board", board, archived=[("1", "10", seeds, "doc-1"), ("1", "", own, "doc-2")])
    return add_source(db, "blog", comments, type="disqus", archived=[("1", "", story, "doc-3")])


def _url(thread):
    return f"http://board.example/t/{thread}"


def _post(key, thread, days, author, text, **more):
    return Post(key, thread, day(days), text, author=author, **more)
