import json
import shutil
import sqlite3
from contextlib import closing

import pytest

from tests.support.one_source import harvested, said, texts
from tests.support.plain_threads import generate, wanted_texts
from tests.support.usenet import write_yahoo, yahoo_messages

pytestmark = pytest.mark.slow

THREADS = generate()
MESSAGES = list(yahoo_messages(THREADS))


def of(path, **keys):
    return {"type": "yahoogroups", "files": [path]} | keys


def as_html(message):
    shown = {key: value for key, value in message.items() if key != "rawEmail"}
    return shown | {"messageBody": '<div>Shown <a href="http://a.example/">here</a></div>'}


@pytest.mark.parametrize("select", ["started", "active", "posts"])
def test_json_and_warc_give_the_same_slice(tmp_path, select):
    folder = write_yahoo(tmp_path, [*MESSAGES, *map(as_html, MESSAGES)])
    (folder / "about.json").write_text('{"groupId": 1}', encoding="utf-8")
    status, posts = harvested(tmp_path, of(folder), select=select)
    assert (status.state, texts(posts)) == ("complete", wanted_texts(THREADS, select))
    parents = {p.text: p.parent and f"gardens/{p.parent.id}" for t in THREADS for p in t.posts}
    assert all(post["parent_id"] == parents[post["text"]] for post in posts)
    warc = write_yahoo(tmp_path, MESSAGES[::-1], "warc")
    assert harvested(tmp_path, of(warc), select=select)[1] == posts


@pytest.mark.parametrize("is_zipped", [False, True])
def test_an_archivers_whole_folder(tmp_path, is_zipped):
    group = tmp_path / "files/knots"
    beside = {
        "archive.log": "Fetching",
        "topics/unretrievableTopicIds.json": "[4, 5]",
        "email/7_attachments/1-knot.jpg": "JFIF",
        "files/Guides/reef.zip": "PK\x03\x04",
        "members/allmemberinfo.json": '{"members": []}',
    }
    for name, text in (
        beside | {f"email/{m['msgId']}.json": json.dumps(m) for m in MESSAGES}
    ).items():
        (group / name).parent.mkdir(parents=True, exist_ok=True)
        (group / name).write_text(text, encoding="utf-8")
    path = shutil.make_archive(group, "zip", group.parent, "knots") if is_zipped else group
    status, posts = harvested(tmp_path, of(path))
    assert (status.state, texts(posts)) == ("complete", wanted_texts(THREADS))
    assert posts[0]["forum"] == "knots"


def test_two_groups_in_one_file_are_not_taken_for_repeats(tmp_path):
    other = MESSAGES[0] | {"postDate": str(int(MESSAGES[0]["postDate"]) + 9)}
    lines = "\n".join(map(json.dumps, [*MESSAGES, other]))
    (path := tmp_path / "2012.jsonl").write_text(lines, encoding="utf-8")
    assert "give each group its own folder" in said(harvested(tmp_path, of(path))[0])


def test_posts_point_into_the_warc(tmp_path):
    warc = write_yahoo(tmp_path, MESSAGES, "warc")
    status, _ = harvested(tmp_path, of(warc))
    with closing(sqlite3.connect(next(tmp_path.rglob("snapshot.db")))) as db:
        query = "SELECT p.id, c.url, c.file FROM posts p JOIN captures c ON c.id = p.capture_id"
        rows = db.execute(query).fetchall()
    assert len(rows) == status.posts
    assert all(key.partition("/")[2] in url and file == str(warc) for key, url, file in rows)


def test_a_topic_of_html_messages(tmp_path):
    topic = {"messages": [as_html(each) for each in yahoo_messages(THREADS[:1])]}
    (path := tmp_path / "topic.json").write_text(json.dumps(topic), encoding="utf-8-sig")
    _, posts = harvested(tmp_path, of(path, group="Veg"), all_dates=True)
    assert len(posts) == len(THREADS[0].posts)
    assert (posts[0]["forum"], posts[0]["thread_title"]) == ("veg", "Leeks & onions")
    assert (posts[0]["text"], posts[0]["links"][0]["url"]) == ("Shown here", "http://a.example/")


def test_bad_lines_are_counted_and_the_rest_is_kept(tmp_path):
    lines = [*map(json.dumps, MESSAGES), '{"msgId": 1', '{"other": 1}', "__import__('os')"]
    (path := tmp_path / "all.jsonl").write_text("\n".join(lines), encoding="utf-8")
    status, posts = harvested(tmp_path, of(path))
    assert texts(posts) == wanted_texts(THREADS)
    assert f"all.jsonl 3 places, the first at line {len(MESSAGES) + 1}" in said(status)
    assert "Known layouts" in said(status)


def test_what_the_files_lack_is_told(tmp_path):
    longest = max(MESSAGES, key=lambda each: each["numMessagesInTopic"])
    warc = write_yahoo(tmp_path, [each for each in MESSAGES if each is not longest], "warc")
    assert "had 9 messages, and 8 are saved" in said(
        harvested(tmp_path, of(warc), all_dates=True)[0]
    )
    assert "no message of other" in harvested(tmp_path, of(warc, group="other"))[0].error
    later = {"from": "2021-01", "to": "2021-02"}
    assert "hold nothing after 2012" in said(harvested(tmp_path, of(warc), window=later)[0])
    warc.write_bytes(warc.read_bytes()[:-200])
    assert "cut off or damaged" in said(harvested(tmp_path, of(warc))[0])
