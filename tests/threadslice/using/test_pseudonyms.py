import json
import random
import re
import stat

import pytest

import threadslice
from slicecore.records import Author, Post, Thread
from tests.support.snapshots import add_source, day
from threadslice.exports.pseudonyms.hashes import Hashes
from threadslice.exports.pseudonyms.text import Masker

pytestmark = pytest.mark.slow

SECRETS = (
    r"(?i)ann\b|lee\b|bob|zoë|gardener|stranger|田中|board\.example|mail\.example|7700\d|8800\d"
)
TEXTS = {
    "Thanks Ann Lee, and BOB_42's friend": "Thanks USER, and USER's friend",
    "Ann, see bob\\_42 and zoë": "USER, see USER and USER",
    "@stranger and /u/stranger, u/bob_42.": "@USER and /u/USER, u/USER.",
    "> Stranger wrote:\n> hello": "> USER wrote:\n> hello",
    "> Originally Posted by a stranger\n> hello": "> Originally Posted by USER\n> hello",
    "> Quote from: stranger on May 1, 2012": "> Quote from: USER on May 1, 2012",
    '[quote="stranger, post:3, topic:77001"]': '[quote="USER]',
    "On 3 May, Joe Stranger <joe@mail.example> wrote:": "On 3 USER <[mail]> wrote:",
    "On Monday at 3:10 PM, Joe Stranger wrote:": "On Monday at 3:10 PM, USER wrote:",
    "In <1@x.example> j@mail.example (Joe Stranger) writes:": "In <[mail]> [mail] (USER) writes:",
    "joe [at] mail [dot] example or joe at mail dot example": "[mail] or [mail]",
    "stranger@OLD-HOST, or relay!host!stranger.": "[mail], or [mail].",
    "ask Gardener9 or 田中さん": "ask USER or USERさん",
    "see http://www.board.example/t/77001.": "see [link].",
    "or board.example/t/77001 or /r/x/comments/77001/y": "or [link] or [link]",
    "http://social.example/bob_42 http://seeds.example/a": "[link] http://seeds.example/a",
    "On 1 May, 03:44 -0700, stranger wrote:": "On 1 May, 03:44 -0700, USER wrote:",
    "E-mail - stranger@ mail.example, or meet @ noon": "E-mail - [mail], or meet @ noon",
    "http://code.example/greenthumb/x by greenthumb": "[link] by USER",
    ">>88000 yes": ">>POST yes",
    "She said: it grows fast, at 3.5 cm a day": "She said: it grows fast, at 3.5 cm a day",
}


@pytest.fixture(scope="module")
def board(tmp_path_factory):
    meta = {
        "score": 3,
        "liked_by": ["bob_42"],
        "votes": {"Zoë": 1},
        "owner": {"display_name": "Ann Lee", "user_id": 88009, "reputation": 5},
        "subject": "To Ann Lee",
        "permalink": "/t/77001",
        "reply_to": 88000,
        "author_created_utc": 1320131197,
        "userTitle": "Head gardener",
        "organization": "Stranger Ltd",
    }
    links = ["http://board.example/t/77001", "http://seeds.example/a"]
    opening = Post("88000", "77001", day(0), "Hello", "<b>Ann Lee</b>", "Ann Lee", "88009")
    opening.opening, opening.meta, opening.links, opening.url = True, meta, links, links[0]
    records = [
        Thread("77001", day(0), "A question for Zoë", url=links[0], links=links[:1]),
        opening,
        *(
            Post(f"r{at:02}", "77001", day(1), text, author="bob_42", parent_id="88000")
            for at, text in enumerate(TEXTS)
        ),
        *(Author(name, name) for name in ("Zoë", "Gardener9", "田中", "fast")),
        Author("greenthumb", "Pat Green"),
        *(Thread(f"x{n}", day(2)) for n in range(6)),
        *(Post(f"x{n}", f"x{n}", day(2), "beans are fast", author="[deleted]") for n in range(6)),
    ]
    archived = [("77001", "88000", links[1], "doc-1"), ("77001", "", links[0], "doc-77001")]
    return add_source(tmp_path_factory.mktemp("board") / "b.db", "s", records, archived=archived)


def masked(db, folder, **choices):
    threadslice.export(db, out=folder / "p.jsonl", pseudonymise=True, **choices)
    return [json.loads(line) for line in (folder / "p.jsonl").read_bytes().splitlines()]


def test_names_and_addresses_in_text_are_masked(board, tmp_path):
    texts = [post["text"] for post in masked(board, tmp_path) if post["parent_id"]]
    plain = [re.sub(r"(user|post)_[0-9a-f]{16}", lambda m: m[1].upper(), text) for text in texts]
    assert plain == list(TEXTS.values())


def test_the_structure_survives(board, tmp_path):
    opening, reply, *rest = masked(board, tmp_path)
    assert reply["parent_id"] == opening["id"]
    assert reply["text"] == f"Thanks {opening['author']}, and {reply['author']}'s friend"
    assert f">>{opening['id']} yes" in [post["text"] for post in rest]
    assert opening["meta"]["liked_by"] == [reply["author"]]
    assert opening["meta"]["owner"] == {"display_name": opening["author"], "reputation": 5}
    assert opening["meta"].keys() == {"score", "liked_by", "votes", "owner", "subject"}
    assert [link["archived"][0]["id"] for link in opening["links"]] == ["doc-1"]
    assert rest[-1]["author"] is None


@pytest.mark.parametrize(
    "format", ["jsonl", "csv", "text", "mbox", "convokit", "trec", "reply-edges", "link-edges"]
)
def test_no_format_leaks(board, tmp_path, format):
    (key := tmp_path / "key").write_text("a fixed key, so that no hash spells an id")
    threadslice.export(
        board, format=format, out=f"{tmp_path}/out/", pseudonymise=True, key_file=key
    )
    files = [path for path in (tmp_path / "out").rglob("*") if path.is_file()]
    written = " ".join(path.name + path.read_text(encoding="utf-8") for path in files)
    assert "post_" in written
    assert re.findall(SECRETS, written) == []


def test_a_reddit_profile_is_no_forum_name(db, tmp_path):
    records = [
        Thread("1", day(0), forum_id="u_bob_42"),
        Post("1", "1", day(0), "", author="Bob_42"),
    ]
    [post] = masked(add_source(db, "r", records, type="reddit"), tmp_path)
    assert post["forum"] == post["forum_id"] == f"u_{post['author']}"


def test_the_key_decides_the_pseudonyms(board, tmp_path):
    key = tmp_path / "my.key"
    first = masked(board, tmp_path, key_file=key)
    assert stat.S_IMODE(key.stat().st_mode) == 0o600
    key.write_text(key.read_text() + "\n", encoding="utf-8-sig", newline="\r\n")
    assert masked(board, tmp_path, key_file=key) == first
    assert masked(board, tmp_path, key_file=key, end="2012-03-01") == first[:1]
    assert masked(board, tmp_path, key_file=tmp_path / "other")[0]["author"] != first[0]["author"]
    key.write_text("short")
    with pytest.raises(threadslice.UsageError, match="is no key"):
        masked(board, tmp_path, key_file=key)


def masked_texts(db, folder, texts, people=(), **choices):
    records = [Thread("1", day(0)), *people]
    records += [Post(f"{at:03}", "1", day(0), text) for at, text in enumerate(texts)]
    posts = masked(add_source(db, "s", records), folder, **choices)
    return [re.sub(r"user_[0-9a-f]{16}", "USER", post["text"]) for post in posts]


def test_every_spelling_of_an_address_is_masked(db, tmp_path):
    words = "at|AT|a|a bildua|ĉe|em|en|la|na|op|tại|w|عند|στο|ב|на|＠|(a)|[at]|<at>".split("|")
    joints = [*(f" {word} " for word in words), *"(a) ＠ 在 於 در _at_ %40 &#64;".split()]
    addresses = [f"j.doe7{joint}post.example.org" for joint in [*joints, " at\n> "]]
    addresses += ["jdoe at host.de", "jdoe () host ! org", "j dot doe at host dot org"]
    addresses += ["jd...@gmail.com", "jdoe en gmail.com"]
    addresses += ["ida kilns.example", "ida atkilns.example", "ida -bei- kilns.example"]
    texts = [f"Ask {address}, please" for address in addresses]
    people = [Author("ida@kilns.example", "I. M.")]
    assert masked_texts(db, tmp_path, texts, people) == ["Ask [mail], please"] * len(texts)


def test_phone_numbers_are_masked(db, tmp_path):
    numbers = (
        "+1 202 555 0143|+44 (0)20 7946 0958|+4930901820|(202) 555-0143|202-555-0143|202.555.0143|"
        "1.202.555.0143|1-800-555-0143|202 555 0143|020 7946 0958|07700 900123|030/90182012|"
        "01 99 00 12 34|06.39.98.12.34|0044 20 7946 0958|(11) 91234-5678|8 (912) 345-67-89|"
        "612 34 56 78|03-1234-5678|(02) 5550 1234"
    ).split("|")
    texts = [f"Try {number}." for number in numbers]
    texts += ["Tel: 555-0143", "call 2025550143 now", "Salem 97301 503-555-0143"]
    assert masked_texts(db, tmp_path, texts) == [
        *["Try [phone]."] * len(numbers),
        "Tel: [phone]",
        "call [phone] now",
        "Salem 97301 [phone]",
    ]


def test_what_only_looks_like_contact_details_stays(db, tmp_path):
    texts = (
        "2012-03-01 10:30:00 +0100|01.03.2012|call on 03/01/2012|01-03-12 1030|from 1999-2004|"
        "version 2.6.32.1234|10.0.19041.1|192.168.100.200|$1,250,000.50|1 250 000 €|"
        "612 345 678 people|3.14159265358|ISBN 0-306-40615-2|978-0-306-40615-7|at 1330596000|"
        "1 2 3 4 5 6 7 8 9 10|+34492 0 0.1141|bug 0123456789|look at python.org|f(a).b|"
        "it is a python.org page|error at setup.py|\tat java.lang.Thread.run(Thread.java:7)|"
        "hosted at code.example/ash|0123456789abcdef"
    ).split("|")
    assert masked_texts(db, tmp_path, texts) == texts


def test_authors_own_sites_and_other_spellings_are_masked(db, tmp_path):
    people = [
        Author("im77@kilns.example", "Marlow, Ida"),
        Author("3", "Jörg Bahr"),
        Author("2", "İlker Oz", "http://pages.example/p/7", {"signature": "www.slip.example"}),
        *(Author(f"u{n}x@college.example", f"Student {n}") for n in range(5)),
    ]
    texts = {
        "http://shop.kilns.example/a or kilns.example": "[link] or [link]",
        "http://idamarlowpots.example http://social.example/IdaMarlow": "[link] [link]",
        "http://pages.example/p/7/cv http://slip.example/": "[link] [link]",
        "https://twitter.com/potter https://github.com/potter": "[link] [link]",
        "Ida\n> Marlow, or im77, or İlker Oz": "USER, or USER, or USER",
        "Bahr, Jörg is J?rg Bahr": "USER is USER",
        '> To: "Roe, Sam" <s@a.example>, kim <k@a.example>': "> To: USER <[mail]>, USER <[mail]>",
        "Von: Dr Ida Marlow [mailto:im77@kilns.example]": "Von: USER [mailto:[mail]]",
    }
    kept = "http://pages.example/p/8 http://college.example/a https://github.com/glaze/ash"
    assert masked_texts(db, tmp_path, [*texts, kept], people) == [*texts.values(), kept]


@pytest.mark.parametrize("source", ["http://board.example/t/77001", "topic 77001", "ann-lee"])
def test_labels_and_the_manifest_name_nobody(db, tmp_path, source):
    post = Post("1", "77001", day(0), "Lee's leeks", author="Ann Lee")
    post.meta = {"licence": "Ask Ann Lee", "topic": 77001}
    add_source(db, source, [Thread("77001", day(0), forum_id="Ann Lee's shed"), post])
    (key := tmp_path / "key").write_text("a fixed key, so that no hash spells an id")
    choices = {"source": source, "forum": "Ann Lee's shed", "match": ["leeks", "lee"]}
    threadslice.export(db, out=f"{tmp_path}/out/", pseudonymise=True, key_file=key, **choices)
    row = json.loads((tmp_path / "out/posts.jsonl").read_text())
    manifest = json.loads((tmp_path / "out/manifest.json").read_text())
    assert re.findall(SECRETS, json.dumps([row, manifest])) == []
    assert manifest["filters"]["source"] == [manifest["sources"][0]["name"]] == [row["source"]]
    assert "leeks" in manifest["filters"]["match"]


FORMATS = "jsonl csv parquet text mbox convokit trec warc anserini reply-edges link-edges".split()


@pytest.mark.parametrize(
    ("format", "leak"),
    [
        *((format, "Zoë") for format in FORMATS[:-2]),
        ("mbox", "ann\n> LEE"),
        ("csv", "田中さん"),
        ("trec", "im77 <bei> kilns.example"),
    ],
)
def test_a_fault_in_the_masking_leaves_no_output(db, tmp_path, monkeypatch, capfd, format, leak):
    people = [Author("im77@kilns.example", "Zoë"), Author("2", "Ann Lee"), Author("3", "田中")]
    text = f"{'long ' * 14}{leak}"
    add_source(db, "s", [Thread("1", day(0)), Post("1", "1", day(0), text), *people])
    monkeypatch.setattr(Masker, "text", lambda self, text: text)
    (folder := tmp_path / "outputs").mkdir()
    outs = [f"{folder}/out/"] + ([] if format in ("text", "convokit") else [folder / "one", "-"])
    for out in outs:
        with pytest.raises(threadslice.ThreadsliceError, match="still readable"):
            threadslice.export(db, format=format, out=out, pseudonymise=True)
    assert list(folder.iterdir()) == []
    assert capfd.readouterr().out == ""


@pytest.mark.parametrize("format", ["jsonl", "convokit", "reply-edges"])
def test_an_unhashed_author_id_is_found(db, tmp_path, monkeypatch, format):
    posts = [Post(key, "1", day(0), "", author_id="7", opening=key == "1") for key in "12"]
    add_source(db, "s", [Thread("1", day(0)), *posts])
    monkeypatch.setattr(Hashes, "id", lambda self, kind, source, key: key)
    with pytest.raises(threadslice.ThreadsliceError, match="still readable"):
        threadslice.export(db, format=format, out=f"{tmp_path}/out/", pseudonymise=True)


@pytest.mark.parametrize("format", FORMATS)
def test_sound_exports_pass_whatever_members_are_called(db, tmp_path, format):
    names = (
        "text Source thread post user mail link phone unknown title deleted second exact opening "
        "class str TRUE null UTC Mar undated threadslice sha256 reply-to MAILER-DAEMON forum"
    ).split()
    names += ["Lee, Ann", "Lee Ann", "J. R. Oz", "-=Zoë=-", "田中", "a田", "ΟΔΟΣ", "no title"]
    pieces = [*names, *map(str.upper, names), "a@b.example", "202-555-0143", "http://x.example/"]
    chance = random.Random(1)

    def text():
        joints = [" ", "", "\n> ", ", ", "_", "/", "@", " at ", " wrote:\n"]
        return "".join(chance.choice(pieces) + chance.choice(joints) for _ in range(12))

    records = [Thread("1", day(0)), Thread("2", day(0), text())]
    for at, name in enumerate(names * 3):
        thread = chance.choice("12")
        records.append(Post(str(at), thread, day(0), text(), author=name, opening=at == 0))
    add_source(db, "s", records)
    done = threadslice.export(db, format=format, out=f"{tmp_path}/out/", pseudonymise=True)
    assert done.posts == len(names) * 3
