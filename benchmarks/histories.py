"""Harvests a simulated board through seeded histories of changes, faults and kills.

Usage: python -m benchmarks.histories [--whole] [COUNT [FIRST_SEED]]

With --whole, each run goes over HTTP and into a snapshot. Otherwise the adapter runs in memory.
"""

import logging
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from tests.support.histories import History
from tests.support.history_runs import WalkOnlyRuns, WholeRuns
from tests.support.server import serve


def play_whole(history):
    with serve(None) as server, tempfile.TemporaryDirectory() as folder:
        return history.play(WholeRuns(history, server, Path(folder)))


def play_walk_only(history):
    return history.play(WalkOnlyRuns(history))


def main(play, count=2000, first_seed=0):
    logging.disable(logging.WARNING)
    endings = Counter(failures=0)
    for seed in range(first_seed, first_seed + count):
        try:
            endings.update(play(History(seed)))
        except AssertionError as failure:
            endings["failures"] += 1
            print(failure, flush=True)
    print(f"{count:,} histories in {time.process_time():.0f} CPU-seconds: {dict(endings)}")
    return endings["failures"] > 0


if __name__ == "__main__":
    numbers = [int(each) for each in sys.argv[1:] if each != "--whole"]
    sys.exit(main(play_whole if "--whole" in sys.argv else play_walk_only, *numbers))
