"""Focused crawls, each beside its baseline.

Usage: python -m benchmarks.crawls [threads] [detector] [memory]
"""

import argparse
import random
import runpy
import sqlite3
import tempfile
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from string import ascii_lowercase

import threadslice
from benchmarks.measure import cost_of
from seeds_mining.crawl import thread_pages
from seeds_mining.detector.training import held_out
from tests.support import COMMAND, SHARED
from tests.support.server import serve
from tests.support.web import only_loopback
from threadslice.cli.terminal import table


def crawl(*urls, **flags):
    with tempfile.TemporaryDirectory() as folder:
        crawled = threadslice.crawl(*urls, db=Path(folder, "crawl.db"), delay=0, **flags)
        return crawled, [find["url"] for find in crawled.finds()]


def threads(options):
    """New thread pages are counted by the server, which knows every spelling of a page."""
    replay, rows = runpy.run_path(str(SHARED / "boards/serve.py")), []
    for name in options.boards.split(","):
        board, row = replay["Board"](SHARED / "boards" / name), [name]
        for strategy in ("breadth", "patterns", "learned"):
            with replay["serve"](board) as server:
                flags = {"strategy": strategy, "budget": options.budget, "engine": "generic"}
                crawl(server.entry_url, goal="threads", **flags)
                seen = server.stats.snapshot()
            row.append(f"{(seen['by_kind']['thread'] - seen['repeats']) / seen['requests']:.1%}")
        rows.append(row)
    print(table(["new thread pages a request", "breadth", "patterns", "learned"], rows))


def detector(_):
    pages = thread_pages.examples(SHARED / "pages")
    truth = [page.is_forum for page in pages]
    bare = [
        replace(page, features={k: v for k, v in page.features.items() if "records" not in k})
        for page in pages
    ]
    guesses = {
        "detector, each site left out": [chance >= 0.5 for chance in held_out(pages)],
        "baseline, the same without records": [chance >= 0.5 for chance in held_out(bare)],
    }
    for name, said in guesses.items():
        right = sum(one and other for one, other in zip(said, truth, strict=True))
        print(
            f"{name}: F1 {2 * right / (sum(said) + sum(truth)):.3f}, precision "
            f"{right / sum(said):.3f}, recall {right / sum(truth):.3f} on {len(pages)} pages"
        )


def memory(options):
    """Each page has 5,000 new links, and the budget ends when a million wait."""

    def respond(asked):
        name = "".join(random.Random(asked.path).choices(ascii_lowercase, k=12))
        links = (f'<p><a href="/{name}-{n}">bread {n}</a> rye</p>' for n in range(5000))
        return f"<html><body><p>bread flour oven {name}</p>{''.join(links)}"

    with serve(respond) as server, tempfile.TemporaryDirectory() as folder:
        examples = Path(folder, "examples.txt")
        examples.write_text("relevant: bread flour oven\nirrelevant: motor", encoding="utf-8")
        for links in (10_000, options.links):
            db = Path(folder, f"{links}.db")
            flags = ["--goal=topic", "--strategy=learned", "--examples", examples, "--db", db]
            command = [*COMMAND, "crawl", server.url, *flags, f"--budget={links // 5000 + 2}"]
            cost = cost_of(*command, "--delay=0", exit_status=3)
            with closing(sqlite3.connect(db)) as stored:
                (count,) = stored.execute("SELECT count(*) FROM state WHERE key LIKE 'link:%'")
            print(f"{count[0]:,} links wait: {cost.peak_mb} MB (limit: 256), {cost.cpu:.0f} s CPU")


def main():
    parts = {part.__name__: part for part in (threads, detector, memory)}
    parser = argparse.ArgumentParser()
    parser.add_argument("parts", nargs="*")
    parser.add_argument("--boards", default="phpbb,mybb,smf")
    parser.add_argument("--budget", type=int, default=1000)
    parser.add_argument("--links", type=int, default=1_000_000)
    options = parser.parse_args()
    with only_loopback():
        for name in options.parts or parts:
            parts[name](options)


if __name__ == "__main__":
    main()
