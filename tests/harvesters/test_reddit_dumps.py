import gzip
import json
import os
import random
from itertools import pairwise

import pytest
import sqlalchemy as sa
from hypothesis import given
from hypothesis import strategies as st

import threadslice
from harvesters.kit import lines as dump_lines
from harvesters.kit import read_ahead
from harvesters.kit.lines import Dump, LineReader, json_object
from harvesters.reddit.dump_files import DumpFile, Prefilter
from harvesters.reddit.dumps import Dumps
from slicecore import files
from slicecore.adapter import Checkpoint
from slicecore.body import body_of_markdown
from slicecore.errors import SourceError
from slicecore.window import Window
from storage.migrations import file_sources
from storage.schema import sources, tasks
from tests.support import exported, reddit
from tests.support.one_source import config_of, estimated, harvested, said, texts
from tests.support.plain_threads import END, START, generate, numbered, thread_at, wanted_texts

pytestmark = pytest.mark.slow


def source(*paths, **keys):
    return {"type": "reddit", "files": list(paths)} | keys


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(dump_lines, "_BLOCK", 1500)
    monkeypatch.setattr(dump_lines, "_BATCH_LINES", 20)


@pytest.mark.parametrize(
    ("select", "packing"),
    [("started", "zst"), ("active", "bz2"), ("posts", "xz"), ("active", "gz"), ("posts", "ndjson")],
)
def test_each_mode_and_packing(tmp_path, small_blocks, select, packing):
    threads = generate(count=80)
    for thread in threads[::3]:
        thread.forum = "Gardens_old"
    paths = reddit.write_dumps(tmp_path, threads, packing)
    status, posts = harvested(tmp_path, source(*paths, subreddits="r/Gardens"), select=select)
    assert texts(posts) == wanted_texts([t for t in threads if t.forum == "gardens"], select)
    assert status.state == "complete"


def test_recorded_dumps(tmp_path, shared):
    window = {"from": "2006-01", "to": "2006-02"}
    entry = source(shared / "samples/reddit-archives/R*.zst")
    status, posts = harvested(tmp_path, entry, window=window)
    assert (status.state, status.threads, status.posts) == ("gaps", 140 + 416, 556 + 1 + 275)
    assert "count 473 comments, and the files have 240" in said(status)
    assert "300 comments" in said(status)
    assert "end at 2006-02-28" in said(status)
    assert any(post["text"].startswith("> ") for post in posts)
    assert "http://www.webdevout.net/firefox_myths.php" in str([post["links"] for post in posts])
    estimate = estimated(tmp_path, entry, window=window)
    assert (estimate.threads, estimate.posts, estimate.requests) == (556, 832, 0)


def test_rows_of_every_era(tmp_path, shared):
    entry = source(shared / "samples/reddit-archives/dump_rows_*")
    status, posts = harvested(tmp_path, entry, all_dates=True)
    assert (status.threads, status.gaps_by_reason) == (24, {"fewer posts than promised": 1})
    assert "25 comments" in said(status)
    by_id = {post["thread_id"]: post for post in posts}
    assert by_id["abdn5a"]["deleted"]
    assert by_id["j08bcm"]["edited_at"] == "2020-12-01T00:04:22Z"


def test_bad_lines_are_counted_even_in_other_subreddits(tmp_path, small_blocks):
    threads = generate(count=80)
    submissions, comments = reddit.write_dumps(tmp_path, threads, "ndjson")
    lines = comments.read_bytes().splitlines(keepends=True)
    lines[60:60] = [
        b'{"subreddit":"other","bo\n',
        b"\n",
        b"[1]\n",
        b'{"id":"x"}\n',
        b"[" * 9999 + b"\n",
    ]
    comments.write_bytes(b"\xef\xbb\xbf" + b"".join(lines))
    status, posts = harvested(tmp_path, source(submissions, comments, subreddits="gardens"))
    assert texts(posts) == wanted_texts(threads)
    assert f"{comments} 4 bad lines left out, the first at line 61" in said(status)


def test_a_line_cut_anywhere_and_glued_to_another_subreddits_is_bad(tmp_path):
    row = reddit.rows(generate())[1][0] | {"body": "a, {b}: [c]", "gildings": {"gid_1": 1}}
    wanted, other = reddit.lines([row]), reddit.lines([row | {"subreddit": "other"}])
    glued = [wanted[:cut] + other for cut in range(1, len(wanted))]
    prefilter = Prefilter(["gardens"], DumpFile(tmp_path, 0, ["comments"], Window()))
    prefilter([])
    assert list(prefilter([other, *glued, wanted])) == [*glued, wanted]
    for line in glued:
        with pytest.raises(ValueError, match="not JSON"):
            json_object(line)


@pytest.mark.parametrize("titles", [["Cafe", "Café"], ["Café"]])
def test_a_dump_saved_in_another_encoding_is_named(tmp_path, titles):
    rows = (
        json.dumps(ROW | {"id": f"a{n}", "title": t}, ensure_ascii=False)
        for n, t in enumerate(titles)
    )
    (path := tmp_path / "RS_table.jsonl").write_text("\n".join(rows), encoding="cp1252")
    status, posts = harvested(tmp_path, source(path))
    assert "save it as UTF-8" in (status.error or said(status))
    assert len(posts) == len(titles) - 1


@pytest.mark.parametrize("packing", ["zst", "gz", "xz", "bz2"])
def test_cut_off_file_keeps_its_start_until_it_is_replaced(tmp_path, packing):
    threads = numbered([thread_at(START + 2000 * n) for n in range(1200)])
    rows, pack = reddit.rows(threads)[0], reddit.PACKERS[packing]
    whole = pack(reddit.lines(rows[:1000])) + pack(reddit.lines(rows[1000:]))
    path = tmp_path / f"RS_2012-02.{packing}"
    path.write_bytes(whole[:-200])
    config = config_of(tmp_path, source(path))
    [status] = threadslice.harvest(config=config).sources
    assert 1000 <= status.threads < 1200
    assert f"{path} cut off or damaged after line 1," in said(status)
    path.write_bytes(whole)
    [status] = threadslice.harvest(config=config).sources
    assert status.threads == 1200
    assert "cut off" not in said(status)


@pytest.mark.parametrize(("most_held", "unpackings"), [(1 << 20, 1), (5000, 2)])
def test_a_packed_file_is_unpacked_once_unless_too_much_is_wanted(
    tmp_path, small_blocks, monkeypatch, most_held, unpackings
):
    threads, opened = generate(count=80), []
    monkeypatch.setattr(read_ahead, "_MOST_BYTES_HELD", most_held)
    monkeypatch.setattr(read_ahead, "_BYTES_BETWEEN_REPORTS", 9000)
    monkeypatch.setattr(
        dump_lines, "unpacked", lambda path: opened.append(path) or files.unpacked(path)
    )
    submissions, comments = reddit.write_dumps(tmp_path, threads, "gz")
    comments.write_bytes(gzip.compress(gzip.decompress(comments.read_bytes()) + b'{"subreddit":"x'))
    status, posts = harvested(tmp_path, source(submissions, comments, subreddits="gardens"))
    assert texts(posts) == wanted_texts(threads)
    assert "1 bad line left out" in said(status)
    assert opened.count(comments) == 1 + unpackings  # Its first lines are read to tell its kind.


@pytest.mark.parametrize("most_held", [1 << 20, 5000])
def test_nothing_is_stored_from_a_file_whose_checksum_fails(
    tmp_path, small_blocks, monkeypatch, most_held
):
    monkeypatch.setattr(read_ahead, "_MOST_BYTES_HELD", most_held)
    submissions, comments = reddit.write_dumps(tmp_path, generate(count=80), "gz")
    packed = comments.read_bytes()
    comments.write_bytes(packed[:-8] + bytes(4) + packed[-4:])
    status, posts = harvested(tmp_path, source(submissions, comments))
    assert {post["id"][:2] for post in posts} == {"t3"}
    assert f"{comments} it is corrupt, so none of it was read (CRC" in said(status)


def test_wrong_file_and_unknown_subreddit_are_named(tmp_path):
    paths = reddit.write_dumps(tmp_path, generate())
    wrong = tmp_path / "table.csv"
    wrong.write_text("id,title\n1,x\n")
    assert "table.csv: line 1 is no Reddit" in harvested(tmp_path, source(wrong))[0].error
    status, posts = harvested(tmp_path, source(wrong, *paths, subreddits="gardens, gradens"))
    assert "r/gradens" in status.error
    assert "table.csv line 1" in said(status)
    assert texts(posts) == wanted_texts(generate())


def test_a_missing_month_and_missing_threads_are_gaps(tmp_path):
    thread = thread_at(START + 5)
    thread.reply(END + 5)
    submissions, comments = reddit.rows(numbered([thread]))
    (tmp_path / "RS_2012-02").write_bytes(reddit.lines(submissions))
    (tmp_path / "RC_2012-03").write_bytes(reddit.lines([comments[0] | {"link_id": "t3_zz"}]))
    window = {"from": "2012-02", "to": "2012-03"}
    status, _ = harvested(tmp_path, source(tmp_path / "R*"), window=window, select="active")
    assert "no submissions after 2012-03-01" in said(status)
    assert "no comments before 2012-03-01" in said(status)
    assert status.gaps_by_reason["thread missing"] == 1


def test_one_shuffled_file_of_both_kinds_with_crossposts(tmp_path, small_blocks):
    threads = generate()
    submissions, comments = reddit.rows(threads)
    rows = comments + [s | {"crosspost_parent_list": [{"subreddit": "x"}]} for s in submissions]
    random.Random(1).shuffle(rows)
    (tmp_path / "mine.txt").write_text(reddit.lines(rows).decode(), encoding="utf-16")
    _, posts = harvested(tmp_path, source(tmp_path / "mine.txt", subreddits="gardens"))
    assert texts(posts) == wanted_texts(threads)


def test_stopped_at_every_checkpoint_it_loses_and_doubles_nothing(
    tmp_path, small_blocks, monkeypatch
):
    threads, run, progress = generate(), Dumps.run, []

    def stopping(self, task, ctx):
        for output in run(self, task, ctx):
            yield output
            if isinstance(output, Checkpoint) and output.value != ctx.checkpoint:
                progress.append(output)
                raise SourceError("stopped")

    monkeypatch.setattr(Dumps, "run", stopping)
    paths = reddit.write_dumps(tmp_path, threads, "ndjson")
    with paths[1].open("ab") as file:
        file.write(reddit.lines([reddit.rows(threads)[1][60] | {"link_id": "t3_zz"}]) + b"?")
    config = config_of(tmp_path, source(*paths))
    while (status := threadslice.harvest(config=config).sources[0]).error:
        assert len(progress) < 50
    assert texts(exported(tmp_path / "snapshot.db")) == wanted_texts(threads)
    assert "1 bad line " in said(status)
    assert 0 < progress[0].done < progress[0].total


def test_out_of_memory_says_how_to_recompress(tmp_path, monkeypatch):
    packer = files.zstd.ZstdCompressor()
    path = tmp_path / "RS_2012-02.zst"
    path.write_bytes(packer.compress(reddit.lines(reddit.rows(generate())[0])) + packer.flush())
    assert files.zstd_window(path) == 2 << 20
    monkeypatch.setitem(files.ZSTD_OPTIONS, files.zstd.DecompressionParameter.window_log_max, 12)
    assert "zstd -dc --long=31" in harvested(tmp_path, source(path))[0].error


def test_a_replacement_of_equal_size_is_read(tmp_path):
    threads = generate()
    paths = reddit.write_dumps(tmp_path, threads, "ndjson")
    config = config_of(tmp_path, source(*paths))
    threadslice.harvest(config=config)
    before = paths[0].stat()
    paths[0].write_bytes(paths[0].read_bytes().replace(b'"score"', b'"scorf"'))
    os.utime(paths[0], (before.st_atime, before.st_mtime + 5))
    threadslice.harvest(config=config)
    posts = exported(tmp_path / "snapshot.db")
    assert paths[0].stat().st_size == before.st_size
    assert "scorf" in str(posts)


def test_a_window_after_a_quiet_files_last_row_is_a_gap(tmp_path):
    thread = thread_at(START - 20 * 86400)
    submissions, _ = reddit.rows(numbered([thread]))
    (tmp_path / "gardens_submissions").write_bytes(reddit.lines(submissions))
    status, _ = harvested(tmp_path, source(tmp_path / "gardens_submissions"))
    assert "no submissions after 2012-01-12" in said(status)


def test_an_overlong_line_is_skipped(tmp_path):
    path = tmp_path / "lines"
    path.write_bytes(b'{"a":1}\n' + b"x" * (9 << 20) + b'\n{"a":2}')
    reader = LineReader(Dump.of(path))
    assert [row for rows in reader.batches(json_object) for row in rows] == [{"a": 1}, {"a": 2}]
    assert "line 2 (longer than 8 MB)" in next(reader.gaps()).detail


@given(st.lists(st.text(max_size=9), max_size=9), st.lists(st.integers(0, 200), max_size=6))
def test_lines_are_whole_wherever_the_chunks_end(values, cuts):
    content = "".join(json.dumps(value, ensure_ascii=False) + "\n" for value in values).encode()
    chunks = filter(None, (content[a:b] for a, b in pairwise([0, *sorted(cuts), None])))
    reader = LineReader(None)
    read = [json.loads(line) for lines in reader._whole_lines(chunks) for line in lines]
    assert (read, reader.position.offset) == (values, len(content))


@pytest.mark.parametrize(
    ("markdown", "links"),
    [
        ("see https://a.example/x_(y), then", ["https://a.example/x_(y)"]),
        (r"[it](https://a.example/x_\(y\) 'title')", ["https://a.example/x_(y)"]),
        (r"[https://a.example/a\_b](https://a.example/a_b)", ["https://a.example/a_b"]),
        ("(at **http://a.example/**.)", ["http://a.example/"]),
        ("[here](/r/x) [spoiler](#s) a[0](b)", ["https://site.example/r/x"]),
    ],
)
def test_markdown_links(markdown, links):
    assert body_of_markdown(markdown, "https://site.example").links == links


ROW = {"id": "a", "title": "T", "subreddit": "s", "created_utc": START + 60}


def test_times_in_milliseconds(tmp_path):
    path = tmp_path / "RS_table.jsonl"
    path.write_text(json.dumps(ROW | {"created_utc": 1000 * ROW["created_utc"]}))
    assert harvested(tmp_path, source(path))[1][0]["created_at"] == "2012-02-01T00:01:00Z"


@pytest.mark.parametrize(
    ("text", "cause"),
    [(json.dumps([ROW])[:-9], "no JSON list"), (f"{json.dumps(ROW)}\r" * 2, "carriage return")],
)
def test_another_form_of_json_is_named(tmp_path, text, cause):
    path = tmp_path / "RS_table.jsonl"
    path.write_bytes(text.encode())
    assert cause in harvested(tmp_path, source(path))[0].error


def test_a_first_release_snapshot_resumes_at_its_unfinished_pass(tmp_path):
    threads = generate()
    paths = reddit.write_dumps(tmp_path, threads, "ndjson")
    config = config_of(tmp_path, source(*paths))
    threadslice.harvest(config=config)
    engine = sa.create_engine(f"sqlite:///{tmp_path / 'snapshot.db'}")
    with engine.begin() as connection:
        name, settings = connection.execute(sa.select(sources.c.name, sources.c.settings)).one()
        del settings["files_digest"]
        settings["sizes"] = [path.stat().st_size for path in paths]
        connection.execute(sources.update().values(settings=settings))
        connection.execute(sa.text("UPDATE all_posts SET text = 'as stored'"))
        connection.execute(sa.text("DELETE FROM all_posts WHERE NOT opening"))
        task = {"source": name, "host": "files", "priority": 0, "not_before": 0, "args": {}}
        unfinished = [
            task | {"key": "report", "phase": 4, "state": "waiting"},
            task | {"key": f"comments {paths[1]}", "phase": 3, "state": "pending"},
        ]
        connection.execute(tasks.insert(), unfinished)
        file_sources.upgrade(connection)
    engine.dispose()
    threadslice.harvest(config=config)
    posts = exported(tmp_path / "snapshot.db")
    assert len(posts) == len(wanted_texts(threads))
    assert {post["text"] for post in posts if not post["parent_id"]} == {"as stored"}
