"""Times the index and searches on a snapshot of invented posts, in CPU seconds.

Usage: python -m benchmarks.search POSTS
"""

import resource
import sys
import tempfile
import time
from pathlib import Path

import sqlalchemy as sa

from benchmarks.big_snapshot import make
from storage.database import Database
from storage.read.query import checked_query
from storage.schema import posts
from storage.write.word_index import index_threads

# The invented posts have 34 different words, so a single word is in most of them.
_QUERIES = ("absent", '"late frost blight"', "compost tomato", "frost -blight", "tom*")


def _search(database, query):
    began = time.process_time()
    condition = checked_query(database, match=query).condition(database)
    [(hits,)] = database.rows(sa.select(sa.func.count()).select_from(posts).where(condition))
    print(f"{query}: {hits:,} posts in {time.process_time() - began:.3f} s")


def main(size):
    with tempfile.TemporaryDirectory() as folder:
        path = make(Path(folder, "big.db"), size)
        before = path.stat().st_size
        with Database(path, write=True) as database:
            print("Without the index, ", end="")
            _search(database, _QUERIES[2])
            began = time.process_time()
            index_threads(database)
            print(f"Indexed in {time.process_time() - began:.1f} s")
            for query in _QUERIES:
                _search(database, query)
        print(f"The file grew by {path.stat().st_size / before - 1:.0%}")
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024} MB")


if __name__ == "__main__":
    main(int(sys.argv[1]))
