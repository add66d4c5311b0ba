"""What `--update` costs on each live source that has not changed, in requests.

Usage: python -m benchmarks.updates [THREADS [ROUTE...]]
The servers are the tests' simulators, with the real services' page sizes.
"""

import logging
import sys
import tempfile
from pathlib import Path

import threadslice
from tests.support.blogs import Blogger, WordPress
from tests.support.newer_boards import Flarum, NodeBB
from tests.support.one_source import config_of
from tests.support.plain_threads import generate
from tests.support.routes import ROUTES, served
from tests.support.small_apis import HackerNews

_REMOTE = "api arctic-shift server volumes search months archive json feeds".split()
LIVE = {name: ROUTES[name] for name in ROUTES if name.split()[1] in _REMOTE} | {
    "hyperkitty export": ROUTES["hyperkitty export"],
    "flarum api": served(Flarum, "url"),
    "nodebb api": served(NodeBB, "url"),
    "wordpress api": served(WordPress, "url"),
    "blogger feeds": served(Blogger, "url"),
    "hackernews api": served(HackerNews),
}
del LIVE["yahoogroups json"]
_TIMES_THE_WINDOW = 109 / 29  # `generate` spreads its threads over 109 days.


def measure(name, threads, folder):
    with LIVE[name](folder, threads) as route:
        config = config_of(folder, {"type": name.split()[0]} | route.source, warc=False)
        threadslice.harvest(config=config)
        first = len(route.asked)
        [status] = threadslice.harvest(config=config, update=True).sources
        update = len(route.asked) - first
    counts = f"{status.threads} threads, {first} requests, then {update} ({update / first:.0%})"
    return f"{name}: {status.state}, {counts}"


def main():
    logging.disable(logging.WARNING)
    in_window = int(sys.argv[1]) if sys.argv[1:] else 200
    threads = generate(count=round(in_window * _TIMES_THE_WINDOW))
    for name in sys.argv[2:] or LIVE:
        with tempfile.TemporaryDirectory() as folder:
            print(measure(name, threads, Path(folder)), flush=True)


if __name__ == "__main__":
    main()
