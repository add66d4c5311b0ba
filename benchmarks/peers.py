"""Against other tools on the recorded boards: Scrapy for CPU, and forum-dl for requests.

Each is installed from PyPI into an environment of its own, under the temporary folder.
Usage: python -m benchmarks.peers [scrapy] [forum-dl]
"""

import json
import os
import subprocess
import sys
import tempfile
import venv
from contextlib import contextmanager
from pathlib import Path
from urllib.request import urlopen

from benchmarks.measure import cost_of, middle_pair
from tests.support import COMMAND, SHARED, exported

RUNS = 5
FORUM_DL_SECONDS = 600


def installed(program, *packages):
    home = Path(tempfile.gettempdir(), f"threadslice-benchmark-{program}")
    if not (home / "bin" / program).exists():
        venv.create(home, with_pip=True)
        cost_of(home / "bin/pip", "install", *packages)
    return home / "bin" / program


@contextmanager
def served(board):
    command = [sys.executable, "-B", SHARED / "boards/serve.py", SHARED / "boards" / board]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.terminate()


def requests_made(url):
    with urlopen(url + "__stats") as reply:
        count = json.load(reply)["requests"]
    urlopen(url + "__reset").close()
    return count


def against_scrapy(folder):
    scrapy, spider = installed("scrapy", "scrapy"), Path(__file__).with_name("phpbb_spider.py")
    os.environ["TLDEXTRACT_PUBLIC_SUFFIX_LIST_URLS"] = ""  # Or Scrapy would download that list.
    edges = ["-a", "first=2011-01-01T00:00Z", "-a", "end=2013-01-01T00:00Z"]
    ours, theirs, lines = [], [], folder / "posts.jsonl"
    with served("phpbb") as url:
        for run in range(RUNS):
            db = folder / f"{run}.db"
            flags = ["--from", "2011", "--to", "2012", "--delay", "0", "--db", db]
            ours.append(cost_of(*COMMAND, "harvest", url, *flags))
            our_requests = requests_made(url)
            theirs.append(
                cost_of(scrapy, "runspider", spider, "-a", f"url={url}", *edges, "-O", lines)
            )
            their_requests = requests_made(url)
    ids = {json.loads(line)["id"] for line in lines.read_bytes().splitlines()}
    assert ids == {post["id"] for post in exported(db)}
    pairs = list(zip(ours, theirs, strict=True))
    ours, theirs = middle_pair(pairs)
    print(f"Two years of phpBB, {len(ids):,} posts, the median of {RUNS} pairs of runs")
    print("ratios:", *(f"{one.cpu / other.cpu:.2f}" for one, other in pairs))
    print(f"threadslice: {ours.cpu:.1f} s of CPU, {ours.peak_mb} MB, {our_requests:,} requests")
    print(f"Scrapy: {theirs.cpu:.1f} s of CPU, {theirs.peak_mb} MB, {their_requests:,} requests")
    print(f"ratio {ours.cpu / theirs.cpu:.2f} (target: at most 0.8, in 75 MB)")


def against_forum_dl(folder):
    """forum-dl has no window, so it needs the whole board for any slice."""
    forum_dl = installed("forum-dl", "forum-dl", "pydantic<2")
    window = ["--from", "2012-02-01", "--to", "2012-05-31", "--delay", "0"]
    for board in ("phpbb", "mybb", "smf"):
        out = folder / f"{board}.jsonl"
        with served(board) as url:
            cost_of(*COMMAND, "harvest", url, *window, "--db", folder / f"{board}.db")
            ours = requests_made(url)
            command = [forum_dl, "--quiet", "--no-files", "--output", out, url]
            try:
                subprocess.run(command, capture_output=True, timeout=FORUM_DL_SECONDS, check=False)
            except subprocess.TimeoutExpired:
                print(f"{board}: forum-dl was stopped after {FORUM_DL_SECONDS} s")
            theirs = requests_made(url)
        posts = out.read_bytes().count(b'"type": "post"') if out.exists() else 0
        outcome = (
            f"{theirs:,} for {posts:,} posts, ratio {ours / theirs:.2f}"
            if posts
            else "read no post"
        )
        print(f"{board}: threadslice {ours:,} requests; forum-dl {outcome}")


def main():
    peers = {"scrapy": against_scrapy, "forum-dl": against_forum_dl}
    for name in sys.argv[1:] or peers:
        with tempfile.TemporaryDirectory() as folder:
            peers[name](Path(folder))


if __name__ == "__main__":
    main()
