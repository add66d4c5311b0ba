"""How soon `browse` is ready, what each page costs its server, and its peak memory. Linux only.

Usage: python -m benchmarks.browsing [POSTS]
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
from storage.database import Database
from storage.write.word_index import index_threads
from tests.support import COMMAND
from threadslice.cli.terminal import table

PAGES = [
    "",
    "threads",
    "threads?forum=big:7",
    "thread?source=big&id=0",
    "posts",
    "posts?member=big:7",
    "posts?q=blight",  # In three posts of four.
    "posts?q=early+blight+frost",
    "threads?q=early+blight+frost",
    "trend?q=early+blight+frost",
    "authors",
]


def cpu_seconds(pid):
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def costs(db):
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
                yield ["start" if page is None else f"/{page}", f"{wall:.2f}", f"{cpu:.2f}"]
                began, used = time.monotonic(), used + cpu
            peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{server.pid}/status").read_text())
            print(f"Peak memory: {int(peak[1]) // 1024} MB")
        finally:
            server.terminate()


def main():
    posts = int(sys.argv[1]) if sys.argv[1:] else 1_000_000
    with tempfile.TemporaryDirectory() as folder:
        db = big_snapshot.make(Path(folder, "big.db"), posts)
        with Database(db, write=True) as database:
            index_threads(database)
        print(table([f"{posts:,} posts", "wall s", "CPU s"], list(costs(db))))


if __name__ == "__main__":
    main()
