"""Peak memory and CPU time of `export` and `report`, beside those at a tenth of the posts.

Usage: python -m benchmarks.exports [POSTS [CASE...]]
"""

import shutil
import sys
import tempfile
from pathlib import Path

from benchmarks.measure import cost_of
from tests.support import COMMAND
from threadslice.cli.terminal import table

_FORMATS = "jsonl csv parquet text html mbox convokit trec urls reply-edges link-edges".split()
CASES = {name: ["export", "--format", name] for name in _FORMATS} | {
    "sample": ["export", "--format", "jsonl", "--sample", "1000", "--match", "blight"],
    "pseudonymise": ["export", "--format", "jsonl", "--pseudonymise"],
    "report": ["report"],
}


def run(posts, names):
    with tempfile.TemporaryDirectory() as folder:
        db, outputs = Path(folder, "big.db"), Path(folder, "outputs")
        cost_of(sys.executable, "-m", "benchmarks.big_snapshot", db, posts)
        for name in names:
            outputs.mkdir()
            cost = cost_of(*COMMAND, *CASES[name], "--db", db, "--out", outputs / name)
            figures = cost.peak_mb, round(cost.cpu)
            print(f"{name}, {posts:,} posts: {figures[0]} MB, {figures[1]} s", file=sys.stderr)
            yield figures
            shutil.rmtree(outputs)


def main():
    posts = int(sys.argv[1]) if sys.argv[1:] else 1_000_000
    names = sys.argv[2:] or list(CASES)
    small, large = list(run(posts // 10, names)), list(run(posts, names))
    rows = [[name, *few, *many] for name, few, many in zip(names, small, large, strict=True)]
    header = [f"{unit} at {n:,}" for n in (posts // 10, posts) for unit in ("MB", "CPU s")]
    print(table(["case", *header], rows))


if __name__ == "__main__":
    main()
