"""A harvest through a faulty proxy, killed again and again, against a clean one.

Usage: python -m benchmarks.faults [KILLS] [SEED]
"""

import sys
import tempfile
from pathlib import Path

import threadslice
from tests.support import exported, write_config
from tests.support.board import WINDOW, SimBoard, generate
from tests.support.fault_proxy import TIMEOUT, fault_proxy, harvest_with_kills
from tests.support.fleet import checked_warcs
from tests.support.server import serve


def main(kills=100, seed=0):
    with (
        tempfile.TemporaryDirectory() as folder,
        serve(SimBoard(generate(29 * kills, seed))) as server,
        fault_proxy(server.url, seed) as proxy,
    ):
        source, db = {"name": "board", "url": server.url}, Path(folder, "snapshot.db")
        clean = threadslice.harvest(config=write_config(folder, source, db="clean.db"), **WINDOW)
        config = write_config(folder, source, proxy=proxy.url, timeout=TIMEOUT)
        arguments = ["--config", config, "--from", WINDOW["start"], "--to", WINDOW["end"]]
        killed = harvest_with_kills(arguments, proxy, kills, seed)
        is_same = exported(db) == exported(clean.db)
        checked_warcs(db)
    print(f"{killed} kills; requests by fault: {dict(proxy.counts)}")
    print(f"the clean run: {clean.sources[0].requests} requests, {clean.sources[0].posts} posts")
    print(f"the same export: {is_same}; the WARC files hold each capture once")
    return not is_same or killed < kills


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
