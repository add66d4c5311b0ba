import gzip
import random
from collections import Counter

import pytest

import threadslice
from harvesters.kit import two_pass as route
from harvesters.mail.files import MailboxReader
from slicecore.errors import Later
from tests.support import exported
from tests.support.one_source import config_of, estimated, harvested, said, texts
from tests.support.plain_threads import DAY, END, START, generate, wanted_texts
from tests.support.usenet import article, articles, mbox, write_articles

pytestmark = pytest.mark.slow

THREADS = generate()


def of(path, **keys):
    return {"type": "usenet", "files": [path]} | keys


def from_mbox(folder, messages, **keys):
    return harvested(folder, of(write_articles(folder, messages), **keys), all_dates=True)


@pytest.mark.parametrize(
    ("packing", "select"),
    [
        ("mbox", "started"),
        ("gz", "active"),
        ("zip", "posts"),
        ("folder", "active"),
        ("tgz", "posts"),
    ],
)
def test_the_slice_is_exact_in_any_order(tmp_path, packing, select):
    messages = list(articles(THREADS))
    random.Random(1).shuffle(messages)
    source = of(write_articles(tmp_path, messages + messages[:9], packing))
    status, posts = harvested(tmp_path, source, select=select)
    assert (status.state, texts(posts)) == ("complete", wanted_texts(THREADS, select))
    assert "The files end at" in said(status)
    assert estimated(tmp_path, source, select=select).posts == len(posts)


def test_the_samples(tmp_path, shared):
    status, posts = harvested(tmp_path, of(shared / "samples/usenet"), all_dates=True)
    java = [post for post in posts if post["forum"] == "comp.lang.java.programmer"]
    days = Counter(post["created_at"][:10] for post in java)
    assert [days[day] for day in sorted(days)] == [12, 13, 9, 7, 5, 4]
    assert len({post["thread_id"] for post in java}) == 7
    assert (status.state, len(posts)) == ("complete", 65)
    assert "بعد المغرب السودان" in {post["thread_title"] for post in posts}


def test_a_chain_10000_deep(tmp_path):
    chain = [article(f"<{n}@x>", START + n, "", [f"<{n - 1}@x>"] * bool(n)) for n in range(10_000)]
    _, posts = from_mbox(tmp_path, chain[::-1])
    assert [post["depth"] for post in posts] == list(range(10_000))
    assert {post["thread_id"] for post in posts} == {"<0@x>"}


def test_missing_ancestors_loops_and_stray_references(tmp_path):
    references = {"a": ["root", "lost"], "b": ["lost", "lost2"], "c": ["d"], "d": ["c"], "e": []}
    references["f"] = ["a", "e"]
    messages = [
        article(f"<{key}@x>", START + n, key, [f"<{each}@x>" for each in above])
        for n, (key, above) in enumerate(references.items())
    ]
    status, posts = from_mbox(tmp_path, messages)
    threads = {post["text"]: post["thread_id"] for post in posts}
    assert threads["a"] == threads["b"] == "<root@x>"
    assert threads["c"] == threads["d"]
    assert threads["e"] == threads["f"] == "<e@x>"
    assert "the earliest one held: 1." in said(status)


@pytest.mark.parametrize("flavour", ["plain", "archive"])
def test_from_lines_in_a_body_do_not_split(tmp_path, flavour):
    body = "Look:\n\nFrom a@b Wed Feb  1 09:30:00 2012\nSubject: quoted\n\nFrom here on"
    path = tmp_path / "saved"
    content = mbox([article("<1@x>", START, body), article("<2@x>", START)], flavour)
    path.write_bytes(b"\xef\xbb\xbf\r\n" + content.replace(b"\n", b"\r\n"))
    assert texts(harvested(tmp_path, of(path), all_dates=True)[1]) == [body, "words"]


def test_a_mailing_list(tmp_path):
    keys = {"groups": "", "From": "ada at people.example (Ada L)", "List_Id": "Talk <talk.example>"}
    reply = article("<2@x>", START + 1, In_Reply_To="<1@x> (Ada's message)", **keys)
    _, (first, second) = from_mbox(tmp_path, [article("<1@x>", START, **keys), reply])
    assert (second["parent_id"], second["forum"]) == ("<1@x>", "talk.example")
    assert (first["author"], first["author_id"]) == ("Ada L", "ada@people.example")


def test_wildcards_and_crossposts(tmp_path):
    groups = ["sci.a,comp.b,comp.c", "comp.c", "comp.test", "rec.d"]
    messages = [article(f"<{n}@x>", START + n, groups=each) for n, each in enumerate(groups)]
    _, posts = from_mbox(tmp_path, messages, groups=["Comp.*", "!*.test"])
    assert [post["forum"] for post in posts] == ["comp.b", "comp.c"]
    assert posts[0]["meta"]["newsgroups"] == ["sci.a", "comp.b", "comp.c"]
    assert "no article of alt.nothing" in said(
        from_mbox(tmp_path, messages, groups="alt.nothing")[0]
    )


def test_opting_out_and_cancelling(tmp_path):
    messages = [
        article("<1@x>", START, "secret", Subject="secret", X_No_Archive="Yes"),
        article("<2@x>", START + 1, "x-no-archive: yes\nsecret", ["<1@x>"]),
        article("<3@x>", START + 2, "kept", ["<1@x>"]),
        article("<4@x>", START + 3, "regretted", ["<1@x>"]),
        article("<5@x>", START + 4, Control="cancel <4@x>"),
        article("<6@x>", START + 5, Control="cancel <3@x>", From="forger@x"),
    ]
    status, posts = from_mbox(tmp_path, messages)
    assert [(p["text"], p["deleted"]) for p in posts] == [("kept", False), ("regretted", True)]
    assert "2 wanted articles ask not to be archived" in said(status)
    assert all(b"secret" not in path.read_bytes() for path in tmp_path.rglob("snapshot.db*"))


WHOLE = mbox(articles(THREADS))


@pytest.mark.parametrize(
    ("content", "words", "keeps_some"),
    [
        (WHOLE[:-150], "ends in the middle of a message", True),
        (gzip.compress(WHOLE)[:-300], "the file is cut off", True),
        (b"PK\x03\x04 and no more", "cut off or damaged", False),
        (b"<html>Not found</html>\n", "line 1: this is no message. Known layouts", False),
        (b"My archive\n\n" + WHOLE, "line 1: this is no message", True),
        (WHOLE + b"From 1\nMessage-ID: <u@x>\nDate: soon\n\nhi\n", "is dated 'soon'", True),
        (WHOLE.replace(b"\n", b"\r"), "end in CR alone", False),
        (b"", "hold nothing at any date", False),
    ],
    ids=["cut", "cut gz", "cut zip", "html", "title", "undated", "cr", "empty"],
)
def test_bad_files_are_named_and_the_rest_is_kept(tmp_path, content, words, keeps_some):
    (path := tmp_path / "bad.mbox").write_bytes(content)
    status, posts = harvested(tmp_path, of(path))
    assert (status.state, bool(posts)) == ("gaps", keeps_some)
    assert words in said(status)
    assert "bad.mbox" in said(status)


@pytest.mark.parametrize(
    ("days", "words"),
    [
        (range(15, 60), "before 2012-02-16"),
        (range(-30, 15), "after 2012-02-15"),
        ([*range(-31, 0), *range(29, 60)], "between 2012-01-31"),
    ],
)
def test_files_that_miss_the_window_are_a_gap(tmp_path, days, words):
    messages = [article(f"<{day}@x>", START + day * DAY) for day in days]
    assert words in said(harvested(tmp_path, of(write_articles(tmp_path, messages)))[0])


def test_a_file_added_later_redates_its_threads(tmp_path, db):
    (folder := tmp_path / "mail").mkdir()
    later = [article("<2@x>", START, "reply", ["<1@x>"]), article("<3@x>", END - 1, "other")]
    (folder / "february").write_bytes(mbox(later))
    config = config_of(tmp_path, of(folder))
    assert threadslice.harvest(config=config).sources[0].posts == 2
    (folder / "january").write_bytes(mbox([article("<1@x>", START - DAY)]))
    threadslice.harvest(config=config)
    assert texts(exported(db)) == ["other"]


def test_stopped_after_every_commit_it_resumes(tmp_path, monkeypatch):
    source = of(write_articles(tmp_path, [*articles(THREADS), b"Subject: junk\n\n"], "folder"))
    whole_status, whole = harvested(tmp_path, source)
    run, seen = MailboxReader.run, []

    def halting(self):
        for output in run(self):
            yield output
            if isinstance(output, route.Checkpoint) and output.value not in seen:
                seen.append(output.value)
                raise Later(0)

    monkeypatch.setattr(MailboxReader, "run", halting)
    monkeypatch.setattr(route, "_BATCH_BYTES", 4000)
    status, posts = harvested(tmp_path, source)
    assert len(seen) > 10
    assert (posts, said(status)) == (whole, said(whole_status))
