"""CPU for each page read on the saved real boards, against another installation of threadslice.

Usage: python -m benchmarks.mirrors OTHER_THREADSLICE [BOARD...]

A page counts as read if the snapshot holds its capture.
"""

import json
import os
import sqlite3
import sys
import tarfile
import tempfile
from contextlib import closing
from pathlib import Path

from benchmarks.measure import cost_of
from tests.support import COMMAND, SHARED, write_config

MIRRORS = SHARED / "mirrors"


def unpack(name, folder):
    board = json.loads((MIRRORS / name / "board.json").read_bytes())
    with tarfile.open(MIRRORS / name / "pages.tar.xz") as pages:
        pages.extractall(folder, filter="data")
    source = {"name": "board", "url": board["url"], "files": [board.get("files", "mirror/")]}
    write_config(folder, source, all_dates=True)


def harvest(command, folder, db):
    """Return the CPU seconds and the pages read."""
    cost = cost_of(*command, "harvest", "--db", db, exit_status=None, cwd=folder)
    with closing(sqlite3.connect(Path(folder, db))) as connection:
        return cost.cpu, connection.execute("SELECT count(*) FROM captures").fetchone()[0]


def report(name, figures):
    our_cpu, our_pages, other_cpu, other_pages = figures
    ratio = f"{our_cpu * other_pages / (other_cpu * our_pages):.2f}" if other_pages else "none"
    print(
        f"{name}: {our_cpu:.1f} CPU s for {our_pages:,} pages, against {other_cpu:.1f} for "
        f"{other_pages:,}. Ratio for each page: {ratio}",
        flush=True,
    )


def main(other, *names):
    rows = []
    with tempfile.TemporaryDirectory() as compiled:
        # Both run from compiled code, as after `pip install`, and neither's folder is changed.
        os.environ["PYTHONPYCACHEPREFIX"] = compiled
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        names = names or sorted(path.parent.name for path in MIRRORS.glob("*/board.json"))
        for name in ["kotik", *names]:
            with tempfile.TemporaryDirectory() as folder:
                unpack(name, folder)
                rows.append(harvest(COMMAND, folder, "a.db") + harvest([other], folder, "b.db"))
            if len(rows) > 1:  # The first run only compiles.
                report(name, rows[-1])
    report("All (target 0.5)", map(sum, zip(*rows[1:], strict=True)))


if __name__ == "__main__":
    main(*sys.argv[1:])
