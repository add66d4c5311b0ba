"""Whatever a harvest stores, every format can write."""

import csv
import email
import json
import mailbox
import os
import re
import sqlite3
from contextlib import closing
from datetime import UTC, datetime
from random import Random

import pyarrow.parquet
import pytest
from lxml import etree

import threadslice
from slicecore.records import Post, Thread
from storage.columns import storable
from tests.support import cli, exported
from tests.support.snapshots import add_source, day
from threadslice.exports.formats import FORMATS

pytestmark = pytest.mark.slow

PIECES = [
    *map(chr, range(33)),
    *"\x7f\x85\x9f\xa0\u2028\u202e\ufeff\ufdd0\ufffe\uffff\U0010ffff\ud83d😀é語İ\"'/:[]<>&%=,@",
    *["\r\n", "\nFrom ", "]]>", "=?utf-8?q?x?=", "..", "http://", "http://[", "a" * 1200],
]
DATES = [None, day(1), datetime.min.replace(tzinfo=UTC), datetime(9999, 12, 31, tzinfo=UTC)]


def nested(depth):
    return json.loads('{"media":[' * depth + "]}" * depth)


def odd_records(seed):
    random = Random(seed)

    def text():
        return "".join(random.choices(PIECES, k=random.randint(0, 8)))

    def meta():
        values = [float("nan"), float("inf"), 10**400, -(2**63) - 1, nested(150), text()]
        return {text(): random.choice(values), "image": f"http://{text()}", "licence": text()}

    for number in range(60):
        key, links = f"{number:02}{text()}", [text(), f"http://x.example/{text()}"]
        yield Thread(key, day(0), text(), text(), text(), links, meta())
        yield Post(
            key,
            key,
            random.choice(DATES),
            text(),
            f'<img src="{text()}">',
            text(),
            text(),
            random.choice([None, key, text()]),
            opening=random.random() < 0.5,
            url=text(),
            edited_at=random.choice(DATES),
            links=links,
            meta=meta(),
        )


def lines_of_json(path, key):
    return [json.loads(line)[key] for line in path.read_bytes().splitlines()]


@pytest.mark.parametrize("seed", range(int(os.environ.get("SEEDS", "2"))))
def test_every_format_holds_every_character(any_db, tmp_path, seed):
    records = list(odd_records(seed))
    texts = [storable(each.text) for each in records if isinstance(each, Post)]
    add_source(any_db, "s", records)
    for format in FORMATS.keys() - {"wacz"}:
        assert threadslice.export(any_db, format=format, out=tmp_path / format).posts == len(texts)
    threadslice.report(any_db, out=tmp_path / "report.html")

    assert lines_of_json(tmp_path / "jsonl", "text") == texts
    assert set(texts) <= set(lines_of_json(tmp_path / "convokit/utterances.jsonl", "text"))
    assert pyarrow.parquet.read_table(tmp_path / "parquet")["text"].to_pylist() == texts
    with (tmp_path / "csv").open(encoding="utf-8-sig", newline="") as file:
        for row, text in zip(csv.DictReader(file), texts, strict=True):
            assert row["text"] in (text, f"'{text}")
    with closing(mailbox.mbox(tmp_path / "mbox", email.message_from_binary_file)) as box:
        assert [each.get_payload(decode=True).decode()[:-1] for each in box] == texts
    documents = etree.fromstring(b"<all>%s</all>" % (tmp_path / "trec").read_bytes())
    spelled = (each.findtext("TEXT")[1:-1] for each in documents)
    assert [re.sub(r"\\u(.{4})", lambda m: chr(int(m[1], 16)), each) for each in spelled] == texts
    files = b"".join(path.read_bytes() for path in tmp_path.glob("text/*/*"))
    assert all(text.encode() in files for text in texts)


@pytest.mark.parametrize(
    ("stored", "read"),
    [
        ('[NaN, -Infinity, "NaN [", 1.5e-7]', [None, None, "NaN [", 1.5e-7]),
        (f"[{2**64}, {2**64 - 1}]", [str(2**64), 2**64 - 1]),
        ("[" * 2099 + "]" * 2099, json.loads("[" * 99 + f'"{"[" * 2000}{"]" * 2000}"' + "]" * 99)),
    ],
    ids=["not finite", "huge", "deep"],
)
def test_stored_meta_that_parsers_refuse_is_exported(db, stored, read):
    add_source(db, "s", [Thread("t", day(0)), Post("p", "t", day(0))])
    with closing(sqlite3.connect(db)) as connection, connection:
        connection.execute("UPDATE all_posts SET meta = ?", [f'{{"m": {stored}}}'])
    assert exported(db)[0]["meta"] == {"m": read}


def test_an_ascii_locale_changes_nothing(db, tmp_path):
    add_source(db, "s", [Thread("t", day(0), "釉薬"), Post("p", "t", day(0), "釉薬 😀")])
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    for _ in range(2):
        run = cli("export", "--db", db, "--format", "text", "--out", tmp_path / "t", env=ascii_only)
        assert run.returncode == 0, run.stderr
    assert len(list(tmp_path.glob("t/*/*釉薬*.txt"))) == 1
    assert "釉薬 😀" in cli("export", "--db", db, env=ascii_only).stdout
