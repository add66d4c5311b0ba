"""CPU time and peak memory of a trend, and of a search that is exported, on invented posts.

Usage: python -m benchmarks.trend [POSTS | SNAPSHOT]
"""

import sys
import tempfile
import time
from pathlib import Path

import threadslice
from benchmarks.big_snapshot import make
from benchmarks.measure import cost_of
from storage.database import Database
from storage.write.word_index import index_threads
from tests.support import COMMAND
from threadslice.cli.terminal import table

# The invented posts have 34 different words, so only a phrase is as rare as a real topic.
_RARE, _COMMON, _IN_MOST_POSTS = "late frost blight", "compost tomato", "blight"
_CASES = [
    ("trend", {"match": _RARE}),
    ("trend", {"match": _RARE, "by": "week", "split": "forum"}),
    ("trend", {"match": _COMMON}),
    ("trend", {"match": _IN_MOST_POSTS}),
    ("export", {"match": _RARE, "unit": "post"}),
]


def measure(db, out, command, flags):
    call = getattr(threadslice, command)
    began = time.process_time()
    result = call(db, out=out, **flags)
    in_process = time.process_time() - began
    hits = result.posts if command == "export" else sum(point.hits for point in result.points)
    words = [word for name, value in flags.items() for word in (f"--{name}", value)]
    cost = cost_of(*COMMAND, command, "--db", db, "--out", out, *words)
    return [" ".join([command, *words]), hits, f"{in_process:.2f}", f"{cost.cpu:.2f}", cost.peak_mb]


def main(size="1000000"):
    with tempfile.TemporaryDirectory() as folder:
        db = make(Path(folder, "big.db"), int(size)) if size.isdigit() else Path(size)
        with Database(db, write=True) as database:
            index_threads(database)
        rows = [measure(db, Path(folder, "out.csv"), *case) for case in _CASES]
    print(table(["case", "hits", "CPU s in Python", "CPU s as a command", "MB"], rows))


if __name__ == "__main__":
    main(*sys.argv[1:])
