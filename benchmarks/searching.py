"""What `browse` needs to start, and to answer searches and trends, on invented posts. Linux only.

Usage: python -m benchmarks.searching [POSTS | SNAPSHOT]
"""

import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import requests

from benchmarks import big_snapshot
from benchmarks.measure import cost_of
from storage.database import Database
from storage.write.word_index import index_threads
from tests.support import COMMAND
from threadslice.cli.terminal import table

# These are in about 0.1%, 1%, 10% and 95% of the posts.
WORDS = ("w4500", "w450", "w42", "the")
PAGES = [
    "",
    "threads",
    "threads?forum=big:7",
    "thread?source=big&id=0",
    "posts",
    "posts?member=big:7",
    "authors",
    *(f"{view}?q={word}" for view in ("posts", "threads", "trend") for word in WORDS),
    "posts?q=w42+AND+w450*",
    "posts?q=%22the+w42%22",
]


def cpu_seconds(pid):
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def browse_costs(db):
    http = requests.Session()
    http.trust_env = False
    command = [*COMMAND, "browse", "--db", str(db), "--port", "0"]
    began, used = time.monotonic(), 0
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            root = server.stdout.readline().strip()
            for page in [None, *PAGES]:
                if page is not None:
                    http.get(root + page, timeout=600).raise_for_status()
                wall, cpu = time.monotonic() - began, cpu_seconds(server.pid) - used
                peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{server.pid}/status").read_text())
                yield "browse" if page is None else f"/{page}", wall, cpu, int(peak[1]) // 1024
                began, used = time.monotonic(), used + cpu
        finally:
            server.terminate()


def trend_costs(db):
    for word in WORDS:
        yield f"trend --match {word}", *cost_of(*COMMAND, "trend", "--db", db, "--match", word)


def main(size="1000000"):
    with tempfile.TemporaryDirectory() as folder:
        db = big_snapshot.make(Path(folder, "big.db"), int(size)) if size.isdigit() else Path(size)
        began = time.process_time()
        with Database(db, write=True) as database:
            index_threads(database)
        print(f"Indexed in {time.process_time() - began:.0f} CPU seconds")
        costs = [*browse_costs(db), *trend_costs(db)]
    rows = [[case, f"{wall:.2f}", f"{cpu:.2f}", peak] for case, wall, cpu, peak in costs]
    print(table(["case", "wall s", "CPU s", "peak MB"], rows))


if __name__ == "__main__":
    main(*sys.argv[1:])
