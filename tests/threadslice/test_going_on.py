"""Around a harvest: plan, refresh, widening, merge and forget."""

import gzip
from collections import Counter
from datetime import timedelta
from itertools import permutations

import pytest
from warcio.archiveiterator import ArchiveIterator

import threadslice
from slicecore.records import Post, Thread
from storage import schema
from storage.database import Database
from tests.support import cli, exported, write_config
from tests.support.board import END, START, WINDOW, SimBoard, SimThread, generate
from tests.support.server import Answer, serve
from tests.support.snapshots import add_source, day

pytestmark = pytest.mark.slow

DAYS = [START + timedelta(days=13 + n) for n in range(30)]


def harvest(server, db, name="b", **flags):
    config = write_config(db.parent, {"name": name, "url": server.url}, retries=0)
    return threadslice.harvest(config=config, db=db, **WINDOW | flags)


def everything_stored(db):
    captures = (gzip.decompress(warc.read_bytes()) for warc in db.with_suffix(".warcs").iterdir())
    return db.read_bytes() + b"".join(captures)


def captured_urls(db):
    urls = []
    for warc in db.with_suffix(".warcs").iterdir():
        with warc.open("rb") as file:
            records = ArchiveIterator(file, check_digests="raise")
            urls += [r.rec_headers["WARC-Target-URI"] for r in records if r.rec_type == "response"]
    return sorted(urls)


@pytest.mark.parametrize("version", [3, 4])
def test_a_wider_window_fetches_only_what_is_new(db, version):
    board = SimBoard(generate(400), version=version)
    with serve(board) as server:
        harvest(server, db, start="2012-03", end="2012-03")
        assert harvest(server, db, thorough=True).complete
    assert {post["id"] for post in exported(db)} == board.wanted()
    threads_asked = Counter(asked.path for asked in server.asked if "showthread" in asked.path)
    assert max(threads_asked.values()) == 1


def test_refresh_finds_replies_edits_and_deletions(db):
    board, edits = SimBoard([SimThread(n, max(n, 2), DAYS[:3]) for n in (1, 2, 3)]), []

    def respond(asked):
        body = board(asked).body
        return body.replace("Words of post 1000", "Second thoughts") if edits else body

    with serve(respond) as server:
        harvest(server, db)
        board.threads = [SimThread(1, 2, DAYS[:4]), SimThread(2, 2, DAYS[:2])]
        board.changed()
        edits.append(True)
        assert harvest(server, db, refresh=True).complete
    posts = {post["id"]: post for post in exported(db)}
    assert {key for key, post in posts.items() if post["deleted"]} == {
        "2002",
        "3000",
        "3001",
        "3002",
    }
    assert "Words of post 2002" in posts["2002"]["text"]
    assert "Second thoughts" in posts["1000"]["text"]
    assert "1003" in posts


def test_refresh_takes_no_gap_for_a_deletion(db):
    board, broken = SimBoard([SimThread(1, 2, DAYS), SimThread(2, 2, DAYS[:3])]), []
    with serve(
        lambda a: Answer("", 500) if any(b in a.path for b in broken) else board(a)
    ) as server:
        harvest(server, db)
        broken += ["t=1&page=2", "t=2"]
        assert not harvest(server, db, refresh=True).complete
    assert not any(post["deleted"] for post in exported(db))


def test_refresh_spares_a_forum_that_is_no_longer_asked_for(db):
    with serve(SimBoard([SimThread(1, 2, DAYS[:2]), SimThread(2, 3, DAYS[:2])])) as server:
        harvest(server, db)
        config = write_config(db.parent, {"name": "b", "url": server.url, "include_forums": "2"})
        with Database(db, write=True) as database:  # The first release allowed such a change.
            narrowed = {"name": "b", "type": "forum", "url": server.url, "include_forums": ["2"]}
            database.write(lambda c: c.execute(schema.sources.update().values(settings=narrowed)))
        threadslice.harvest(config=config, db=db, refresh=True, **WINDOW)
    assert [post["deleted"] for post in exported(db)] == [False] * 4
    assert "not marked deleted" in cli("status", "--db", db).stdout


def test_a_deleted_post_keeps_a_place_of_its_own(db):
    thread = SimThread(1, 2, DAYS[:4])
    with serve(SimBoard([thread])) as server:
        harvest(server, db)
        thread.times, thread.post_id = [DAYS[0], *DAYS[2:4]], [1000, 1002, 1003].__getitem__
        for _ in range(2):
            harvest(server, db, refresh=True)
            places = [(post["position"], post["deleted"]) for post in exported(db)]
            assert places == [(0, False), (1, True), (2, False), (3, False)]


@pytest.fixture
def snapshots(tmp_path):
    """One source seen twice, once with a gap, and another source."""
    board, broken = SimBoard(generate(120)), ["f=3"]
    paths = [tmp_path / f"{name}.db" for name in ("early", "late", "other")]
    with serve(
        lambda a: Answer("", 404) if any(b in a.path for b in broken) else board(a)
    ) as server:
        harvest(server, paths[0])
        harvest(server, paths[2], name="other")
        broken.clear()
        harvest(server, paths[1])
    return paths


def test_merge_is_the_same_in_any_order_and_twice(tmp_path, snapshots):
    results = []
    for number, order in enumerate(list(permutations(snapshots))[::2]):
        out = tmp_path / f"out{number}.db"
        for snapshot in [*order, order[0]]:
            status = threadslice.merge(snapshot, db=out)
        results.append((exported(out), status.to_dict()["sources"], captured_urls(out)))
    assert results[0] == results[1] == results[2]
    posts, sources, urls = results[0]
    assert posts == exported(snapshots[1]) + exported(snapshots[2])
    assert [(source["name"], source["state"]) for source in sources] == [
        ("b", "complete"),
        ("other", "gaps"),
    ]
    assert urls == sorted(url for snapshot in snapshots for url in captured_urls(snapshot))


def test_merge_copies_to_postgresql_and_back(tmp_path, snapshots, postgres_url):
    threadslice.merge(*snapshots, db=postgres_url)
    threadslice.merge(postgres_url, db=tmp_path / "back.db")
    threadslice.merge(*snapshots, db=tmp_path / "direct.db")
    assert (
        exported(postgres_url) == exported(tmp_path / "back.db") == exported(tmp_path / "direct.db")
    )
    assert captured_urls(tmp_path / "back.db") == captured_urls(tmp_path / "direct.db")
    assert threadslice.forget(postgres_url, author="member1", source="b").captures


def test_merge_refuses_other_windows_and_other_sites(tmp_path):
    with serve(SimBoard([])) as one, serve(SimBoard([])) as two:
        harvest(one, tmp_path / "a.db")
        harvest(one, tmp_path / "b.db", end="2013")
        harvest(two, tmp_path / "c.db")
    for other, words in (("b.db", "different windows"), ("c.db", "another url")):
        run = cli("merge", "a.db", other, "--db", "out.db", cwd=tmp_path)
        assert (run.returncode, words in run.stderr) == (2, True)
        assert not (tmp_path / "out.db").exists()


@pytest.mark.parametrize(
    ("what", "trace", "left"),
    [
        ({"author": "Member2"}, b"member2", 13),
        ({"thread": "2"}, b"Thread 2", 13),
        ({"post": "1011"}, b"post 1011", 14),
    ],
)
def test_what_is_forgotten_stays_gone(tmp_path, db, what, trace, left):
    with serve(SimBoard([SimThread(1, 2, DAYS[:13]), SimThread(2, 2, DAYS[:2])])) as server:
        harvest(server, db)
        harvest(server, tmp_path / "copy.db")
        assert trace in everything_stored(db)
        assert threadslice.forget(db, **what).captures
        assert trace not in everything_stored(db)
        assert harvest(server, db, refresh=True).complete
        assert trace not in everything_stored(db)
        threadslice.merge(tmp_path / "copy.db", db=db)
        assert trace not in everything_stored(db)
        assert harvest(server, db, end="2012-12").complete
    assert trace not in everything_stored(db)
    assert len(exported(db)) == left
    assert any("f=3" in url for url in captured_urls(db))


def people(db):
    def post(key, thread, name, account, **more):
        return Post(key, thread, day(0), f"words {key}", author=name, author_id=account, **more)

    records = [
        Thread("alone", day(0), "My own troubles", links=["http://home.example/"]),
        post("1", "alone", "Pat Green", "greenthumb", opening=True),
        Thread(
            "answered", day(0), "Leeks", meta={"author": {"username": "greenthumb"}, "views": 7}
        ),
        post("2", "answered", "Patricia", "greenthumb", opening=True),
        post("3", "answered", "Sam", "7", meta={"last_editor_display_name": "Pat Green"}),
        post("4", "answered", "Sam", "8", meta={"user_score": 7}),
    ]
    return add_source(db, "s", records)


def test_a_forgotten_author_leaves_no_name_in_meta_nor_a_thread_of_their_own(db, tmp_path):
    removal = threadslice.forget(people(db), author="pat green")
    assert removal.out_of_reach == ["titles of threads that others posted in (1): s answered"]
    threadslice.merge(people(tmp_path / "copy.db"), db=db)
    traces = (b"Pat", b"greenthumb", b"troubles", b"home.example")
    assert [trace for trace in traces if trace in db.read_bytes()] == []
    assert [post["thread_meta"] for post in exported(db)] == [{"views": 7}] * 2


def test_forgetting_an_id_spares_a_namesake(db):
    for removed in (1, 0):
        assert threadslice.forget(people(db) if removed else db, author="7").posts == removed
    assert {post["id"]: post["meta"] for post in exported(db)} == {
        "1": {},
        "2": {},
        "4": {"user_score": 7},
    }


def test_forget_leaves_input_files_alone_and_names_them(tmp_path, db):
    with serve(SimBoard([SimThread(1, 2, DAYS[:3])])) as server:
        harvest(server, db)
    [warc] = db.with_suffix(".warcs").iterdir()
    before = warc.read_bytes()
    config = write_config(
        tmp_path, {"name": "saved", "url": server.url, "files": warc}, db="saved.db"
    )
    threadslice.harvest(config=config, **WINDOW)
    run = cli("forget", "--db", tmp_path / "saved.db", "--post", "1001")
    assert f"{warc} is your own input file" in run.stderr
    assert warc.read_bytes() == before
    assert cli("forget", "--db", tmp_path / "saved.db", "--post", "77").returncode == 2


@pytest.mark.parametrize("version", [3, 4])
def test_plan_is_close_and_writes_nothing(tmp_path, monkeypatch, version):
    monkeypatch.chdir(tmp_path)
    board = SimBoard(generate(4000), version=version)
    with serve(board) as server:
        plan = threadslice.plan(server.url, delay=0, **WINDOW)
    [source], threads = plan.sources, sum(START <= t.times[0] < END for t in board.threads)
    assert source.threads == pytest.approx(threads, rel=0.25)
    assert source.ranges["posts"][0] <= len(board.wanted()) <= source.ranges["posts"][1]
    assert len(server.asked) <= 60
    assert plan.slowest[0] in server.url
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("keys", "forums"),
    [({"include_forums": "projects"}, {3, 4}), ({"exclude_forums": ["2", "Restorations"]}, {3})],
)
def test_forums_can_be_included_or_excluded(tmp_path, db, keys, forums):
    threads = generate(150)
    with serve(SimBoard(threads)) as server:
        config = write_config(tmp_path, {"name": "b", "url": server.url, **keys})
        assert threadslice.harvest(config=config, **WINDOW).complete
        config = write_config(tmp_path, {"name": "c", "url": server.url, "include_forums": "Typo"})
        assert (
            "Typo" in threadslice.harvest(config=config, **WINDOW).sources[0].gap_list[0]["detail"]
        )
    assert {post["id"] for post in exported(db)} == SimBoard(
        [t for t in threads if t.forum in forums]
    ).wanted()


def test_seeds_are_no_part_of_the_slice(tmp_path, db):
    (tmp_path / "list.txt").write_text("http://a.example/\nftp://b.example/\n")
    threadslice.seeds.import_list(tmp_path / "list.txt", db=db)
    with serve(SimBoard([SimThread(1, 2, DAYS[:2])])) as server:
        harvest(server, db)
        harvest(server, db, end="2012-12")
    assert [each.gaps for each in threadslice.status(db).sources if each.type == "seeds"] == [1]
    assert not threadslice.export(db, format="jsonl", out=tmp_path / "posts.jsonl").notes
