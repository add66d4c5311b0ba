"""Input past a limit becomes a gap that names the limit, and costs nothing else."""

import threading

import pytest

import threadslice
from indexwalk import learning
from slicecore import limits, memory
from slicecore.body import body_of, body_of_html
from slicecore.errors import UsageError
from slicecore.limits import TooLarge
from slicecore.markup import parse_html
from storage import statements
from tests.support import exported, write_config
from tests.support.large_inputs import (
    board_with,
    disqus_export,
    mail,
    reddit_line,
    unknown_board_with,
)
from tests.support.one_source import config_of, harvested, said, texts
from tests.support.server import serve
from threadslice.config import file as config_file
from threadslice.runner import scheduler

pytestmark = pytest.mark.slow


def from_file(folder, kind, name, content, **keys):
    (folder / name).write_text(content, encoding="utf-8")
    return harvested(folder, {"type": kind, "files": [folder / name], **keys}, all_dates=True)


@pytest.mark.parametrize(
    ("piece", "count", "named"),
    [
        ("<br>", limits.MOST_TAGS, "100,000 tags"),
        ("<br a b c d e f g h i j>", limits.MOST_ATTRIBUTES // 10 + 1, "300,000 attributes"),
        ("x", limits.MOST_TEXT + 1, "characters of text"),
        ("<pre>" + "\n" * 1000 + "x", 501, "500,000 lines"),
    ],
    ids=["tags", "attributes", "text", "lines"],
)
def test_html_past_a_limit_is_refused(piece, count, named):
    with pytest.raises(TooLarge, match=named):
        body_of_html(piece * count)


def test_brackets_in_scripts_and_comments_are_no_tags():
    tags = "<b>" * limits.MOST_TAGS
    assert body_of_html(f"<script>{tags}</script><!--{tags}-->Hi").text == "Hi"


def test_a_post_with_too_much_html_is_refused():
    page = parse_html(f'<img src="data:,{"x" * limits.MOST_POST_BYTES}">')
    with pytest.raises(TooLarge, match="in one post"):
        body_of(page, "")


def test_a_page_with_too_many_tags_is_a_gap(tmp_path):
    with serve(board_with("<br>" * limits.MOST_TAGS)) as site:
        status, posts = harvested(tmp_path, {"url": site.url}, all_dates=True)
    assert (status.state, posts) == ("gaps", [])
    assert "over a limit" in said(status)


@pytest.mark.parametrize(
    ("body", "headers", "named"),
    [
        ("\n" * limits.MOST_LINES + "x", "", "500,000 lines"),
        ("x" * (limits.MOST_TEXT + 1), "", "bytes of text"),
        ("Hi", "X-Long: header\n" * 20_000, "headers are over"),
        ("--b\n\nHi\n" * 1001, "Content-Type: multipart/mixed; boundary=b\n", "MIME parts"),
    ],
    ids=["lines", "text", "headers", "parts"],
)
def test_a_mail_past_a_limit_is_a_gap_and_the_next_is_kept(tmp_path, body, headers, named):
    mailbox = mail(body, headers) + mail("Kept", number=2)
    status, posts = from_file(tmp_path, "usenet", "list.mbox", mailbox)
    assert texts(posts) == ["Kept"]
    assert "over a limit" in said(status)
    assert named in said(status)


def test_a_dump_line_with_too_many_values_is_a_gap(tmp_path):
    dump = reddit_line(more=[0] * limits.MOST_JSON_ITEMS) + reddit_line(id="a2")
    status, posts = from_file(tmp_path, "reddit", "RS_2012-03", dump, subreddits=["a"])
    assert len(posts) == 1
    assert "JSON keys and values" in said(status)


@pytest.mark.parametrize(
    ("message", "inside"), [("<br>" * 100_001, ""), ("Hi", "<a/>" * 120_000)], ids=["html", "xml"]
)
def test_a_disqus_comment_with_too_many_tags_is_a_gap(tmp_path, message, inside):
    export = disqus_export(message, "Kept", inside_first=inside)
    status, posts = from_file(tmp_path, "disqus", "export.xml", export)
    assert texts(posts) == ["Kept"]
    assert "over a limit" in said(status)


@pytest.mark.parametrize(
    "text", ["a: [" + "1," * 200 + "]", "a: &a [1,1,1,1,1,1]\nb: &b [*a,*a,*a,*a]\nc: [*b,*b,*b]"]
)
def test_a_config_with_too_many_values_is_refused(tmp_path, monkeypatch, text):
    monkeypatch.setattr(config_file, "_MOST_NODES", 100)
    (tmp_path / "config.yaml").write_text(text)
    with pytest.raises(UsageError, match="100 keys and values"):
        config_file.read_config(tmp_path / "config.yaml")


def test_a_harvest_finishes_when_no_spare_thread_can_start(tmp_path, monkeypatch):
    monkeypatch.setattr(scheduler, "start_spare_thread", lambda _: None)
    with serve(board_with("Hi")) as site:
        status, posts = harvested(tmp_path, {"url": site.url}, all_dates=True)
    assert (status.state, len(posts)) == ("complete", 2)


def test_boards_take_turns_to_hold_their_samples(tmp_path, monkeypatch):
    learn, events = learning.learn, []

    def watched(*args):
        events.append("start")
        learnt = learn(*args)
        events.append("end")
        return learnt

    monkeypatch.setattr(memory, "samples", threading.Semaphore(1))
    monkeypatch.setattr(learning, "learn", watched)
    with serve(unknown_board_with("")) as one, serve(unknown_board_with("")) as two:
        sources = [{"name": "one", "url": one.url}, {"name": "two", "url": two.url}]
        status = threadslice.harvest(config=write_config(tmp_path, *sources, all_dates=True))
    assert [(source.state, source.posts) for source in status.sources] == [("complete", 9)] * 2
    assert events == ["start", "end"] * 2


def test_long_posts_are_exported_and_merged_a_few_at_a_time(tmp_path, db, monkeypatch):
    replies = (mail(f"Reply {n}", "References: <1@list.example>\n", n) for n in range(3, 7))
    (tmp_path / "list.mbox").write_text(mail("One") + mail("Two", number=2) + "".join(replies))
    source = {"type": "usenet", "files": [tmp_path / "list.mbox"]}
    threadslice.harvest(config=config_of(tmp_path, source, all_dates=True))
    whole = exported(db)
    for module in ("statements", "read.threads", "merge.rows"):
        monkeypatch.setattr(f"storage.{module}.CHARACTERS_AT_ONCE", 5)
    threadslice.merge(db, db=tmp_path / "merged.db")
    assert len(whole) == 6
    assert exported(db) == exported(tmp_path / "merged.db") == whole
    assert list(statements.chunks(["abc", "de", "f"], length_of=len)) == [["abc", "de"], ["f"]]
