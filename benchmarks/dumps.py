"""Time and memory for large Reddit and Stack Exchange dumps, and speed against two baselines.

Usage: python -m benchmarks.dumps [SCALE] [ROUNDS]

At scale 1 it writes 2.5 million Reddit lines (2.8 GB, packed to 350 MB) and 500 MB of Posts.xml to
a temporary folder, and a tenth of each. DuckDB is measured if it is installed.
"""

import io
import json
import random
import sqlite3
import sys
import tempfile
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path
from xml.sax.saxutils import escape

from benchmarks.measure import cost_of, middle_pair
from harvesters.reddit.things import base36
from slicecore.files import zstd
from tests.support import COMMAND, write_config
from tests.support.plain_threads import END, START, WINDOW
from tests.support.stackexchange import dump_time
from threadslice.cli.terminal import table

COMMENTS_PER_THREAD = 9
# The fields of a comment of about 2019, which make a line of a little over 1 kB.
UNSET = dict.fromkeys(
    "associated_award author_flair_background_color author_flair_css_class author_flair_text "
    "author_flair_template_id author_flair_text_color collapsed_reason distinguished "
    "removal_reason".split()
) | dict.fromkeys(
    "archived author_patreon_flair can_mod_post collapsed edited is_submitter locked no_follow "
    "quarantined stickied".split(),
    False,
)
USUAL = UNSET | {"all_awardings": [], "author_flair_richtext": [], "gildings": {}, "gilded": 0}
USUAL |= {"author_flair_type": "text", "subreddit_type": "public", "send_replies": True}
BASELINE = """
import io, json, sys
from slicecore.files import zstd
ids = []
for path in sys.argv[2:]:
    for line in io.BufferedReader(zstd.open(path, "rb"), 1 << 20):
        row = json.loads(line)
        if row["subreddit"] == "science":
            ids.append(("t1_" if "link_id" in row else "t3_") + row["id"])
json.dump(sorted(ids), open(sys.argv[1], "w"))
"""
DUCKDB = """
import sys, tempfile, duckdb
with tempfile.TemporaryDirectory() as folder:
    db = duckdb.connect(folder + "/slice.duckdb", config={"threads": 1})
    for number, path in enumerate(sys.argv[2:]):
        rows = f"SELECT {sys.argv[1]} FROM read_ndjson(?) WHERE subreddit = 'science'"
        db.execute(f"CREATE TABLE rows{number} AS {rows}", [path])
    db.close()
"""
UNPACK = """
import sys
from slicecore.files import zstd
for path in sys.argv[1:]:
    plain = zstd.open(path, "rb")
    while plain.read(1 << 18):
        pass
"""


class Prose:
    def __init__(self):
        self.chance = random.Random(1)
        letters = "eeettaaooiinnsshhrdlcumwfgypb"
        words = ["".join(self.chance.choices(letters, k=2 + n % 7)) for n in range(20_000)]
        weights = [1 / rank for rank in range(1, len(words) + 1)]
        self.text = " ".join(self.chance.choices(words, weights, k=3_000_000))

    def __call__(self, mean):
        at = self.chance.randrange(len(self.text) - 50_000)
        return self.text[at : at + 5 + int(self.chance.expovariate(1 / mean))]


def reddit_line(prose, number, thread, at):
    subreddit = "science" if thread % 100 == 0 else f"place{thread * 7919 % 3000}"
    name, link, author = (
        base36(10**9 + number),
        base36(10**8 + thread),
        prose.chance.getrandbits(22),
    )
    row = USUAL | {"author": f"user{author}", "author_fullname": f"t2_{base36(author)}"}
    row |= {"created_utc": at, "retrieved_on": at + 10**6, "score": author % 50, "id": name}
    row |= {"subreddit": subreddit, "subreddit_name_prefixed": f"r/{subreddit}"}
    row |= {"subreddit_id": f"t5_{subreddit}", "permalink": f"/r/{subreddit}/comments/{link}/a/"}
    if number:
        row |= {"body": prose(200), "link_id": f"t3_{link}", "parent_id": f"t3_{link}"}
    else:
        row |= {"id": link, "title": prose(60), "selftext": prose(300), "is_self": True}
    return json.dumps(row, sort_keys=True, separators=(",", ":")).encode() + b"\n"


def write_reddit(folder, size, prose):
    """One thread in a hundred is in r/science."""
    paths = [folder / "RS_2012-02.zst", folder / "RC_2012-02.zst"]
    written = thread = 0
    with packing(paths[0]) as submissions, packing(paths[1]) as comments:
        while written < size:
            at = START + (END - START) * written // size
            written += submissions.write(reddit_line(prose, 0, thread, at))
            for reply in range(1, COMMENTS_PER_THREAD + 1):
                earlier = prose.chance.randint(max(thread - 1000, 0), thread)
                written += comments.write(reddit_line(prose, thread * 10 + reply, earlier, at))
            thread += 1
    return {"type": "reddit", "files": paths, "subreddits": "science"}


def packing(path):
    return io.BufferedWriter(zstd.open(path, "wb"), 1 << 20)


def write_stack_exchange(folder, size, prose):
    """The window holds a twentieth of the questions."""
    span = 20 * (END - START)
    with (folder / "Posts.xml").open("w", encoding="utf-8") as file:
        written, number = file.write("<posts>\n"), 0
        while written < size:
            number += 1
            created = dump_time(START - span // 2 + span * written // size)
            kind = f'"2" ParentId="{number - (number - 1) % 3}"' if number % 3 != 1 else '"1"'
            written += file.write(
                f'  <row Id="{number}" PostTypeId={kind} CreationDate="{created}" Score="1" '
                f'Body="{escape(f"<p>{prose(500)}</p><p>{prose(400)}</p>")}" Title="{prose(40)}" '
                f'OwnerUserId="{number % 9973}" ContentLicense="CC BY-SA 3.0" />\n'
            )
        file.write("</posts>\n")
    (folder / "Comments.xml").write_text("<comments>\n</comments>\n", encoding="utf-8")
    return {"type": "stackexchange", "files": [folder]}


def harvest(folder, source):
    """What it cost, and the ids that it stored."""
    config = write_config(folder, {"name": "dump"} | source, window=WINDOW)
    with tempfile.TemporaryDirectory() as scratch:
        db = Path(scratch, "snapshot.db")
        cost = cost_of(*COMMAND, "harvest", "--config", config, "--db", db)
        with closing(sqlite3.connect(db)) as connection:
            return cost, sorted(row[0] for row in connection.execute("SELECT id FROM posts"))


def against_baselines(folder, source, ids, rounds):
    found, files = folder / "ids.json", source["files"]
    ours, theirs = middle_pair(
        [
            (harvest(folder, source)[0], cost_of(sys.executable, "-c", BASELINE, found, *files))
            for _ in range(rounds)
        ]
    )
    is_same = ids == json.loads(found.read_bytes())
    print(
        f"r/science, 1% of the Reddit lines, stored: {ours.cpu:.1f} CPU s. A loop of json.loads: "
        f"{theirs.cpu:.1f} CPU s. {theirs.cpu / ours.cpu:.1f} times as fast (target 3.5). "
        f"Same rows: {is_same}."
    )
    for columns in ("*", "id") if find_spec("duckdb") else ():
        cost = cost_of(sys.executable, "-c", DUCKDB, columns, *files)
        print(f"DuckDB on one thread, storing {columns}: {cost.cpu:.1f} CPU s, {cost.peak_mb} MB")
    print(f"Unpacking alone: {cost_of(sys.executable, '-c', UNPACK, *files).cpu:.1f} CPU s")


def main(scale=1, rounds=3):
    scale, prose, rows = float(scale), Prose(), []
    for write, full in ((write_reddit, 2_815_000_000), (write_stack_exchange, 5 * 10**8)):
        for size in (int(full * scale / 10), int(full * scale)):
            with tempfile.TemporaryDirectory() as folder:
                source = write(Path(folder), size, prose)
                cost, ids = harvest(Path(folder), source)
                rows.append(
                    [source["type"], size // 10**6, len(ids), f"{cost.cpu:.2f}", cost.peak_mb]
                )
                if write is write_reddit and size == int(full * scale):
                    against_baselines(Path(folder), source, ids, int(rounds))
    print(table(["dump", "MB", "posts stored", "CPU s", "peak MB (at most 160)"], rows))


if __name__ == "__main__":
    main(*sys.argv[1:])
