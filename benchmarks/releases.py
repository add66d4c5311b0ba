"""Peak memory and CPU time of `release` and `verify`.

Usage: python -m benchmarks.releases [POSTS]
"""

import sys
import tempfile
from pathlib import Path

from benchmarks.measure import cost_of
from tests.support import COMMAND
from threadslice.cli.terminal import table


def main():
    posts = int(sys.argv[1]) if sys.argv[1:] else 1_000_000
    with tempfile.TemporaryDirectory() as folder:
        db, out = Path(folder, "big.db"), Path(folder, "corpus")
        cost_of(sys.executable, "-m", "benchmarks.big_snapshot", db, posts)
        cases = {
            "release": ["release", "--db", db, "--out", out],
            "verify": ["verify", out],
            "verify --db": ["verify", out, "--db", db],
        }
        costs = {name: cost_of(*COMMAND, *arguments) for name, arguments in cases.items()}
    rows = [[name, cost.peak_mb, round(cost.cpu)] for name, cost in costs.items()]
    print(table([f"{posts:,} posts", "MB", "CPU s"], rows))


if __name__ == "__main__":
    main()
