"""Focused crawls, each beside its baseline.

Usage: python -m benchmarks.crawls [threads] [detector] [topic] [memory] [--docs DIR]

`topic` reads Debian's python3.11-doc and postgresql-doc-15 from DIR, by default /usr/share/doc.
"""

import argparse
import random
import re
import runpy
import sqlite3
import sys
import tempfile
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from statistics import mean
from string import ascii_lowercase

import threadslice
from benchmarks.measure import cost_of
from seeds_mining.crawl import thread_pages
from seeds_mining.crawl.blocks import segment
from seeds_mining.detector.training import held_out
from slicecore.markup import parse_html, words_of
from tests.support import COMMAND, SHARED
from tests.support.server import Answer, serve
from tests.support.web import only_loopback
from threadslice.cli.terminal import table

# A topic is some chapters of a manual, as its own table of contents has them.
TOPICS = {
    "networking": (
        "python3.11/html",
        ["library/internet.html", "library/ipc.html", "library/netdata.html"],
        "http, socket, url, mail, server, protocol",
    ),
    "server administration": (
        "postgresql-doc-15/html",
        ["admin.html"],
        "config, backup, replication, auth, install, monitoring",
    ),
}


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


def topic(options):
    for name, (manual, chapters, keywords) in TOPICS.items():
        root = options.docs / manual
        pages = {p.relative_to(root).as_posix(): p.read_text("utf-8") for p in root.rglob("*.html")}
        if not pages:
            sys.exit(f"{root} is missing: apt-get install python3.11-doc postgresql-doc-15")
        relevant = _chapters(pages, chapters)
        with tempfile.TemporaryDirectory() as folder:
            examples = Path(folder, "examples.txt")
            shown = _write_examples(examples, pages, relevant, keywords)
            print(f"\n{name}: {len(relevant)} of {len(pages)} pages; {len(shown)} are examples")
            _topic_crawls(pages, relevant, shown, examples)
        trees, began = [parse_html(page) for page in list(pages.values())[::4]], time.process_time()
        blocks = sum(len(segment(tree)) for tree in trees)
        spent = 1000 * (time.process_time() - began) / len(trees)
        print(f"segmenting: {spent:.1f} ms a page (limit: 15), {blocks // len(trees)} blocks")


def _chapters(pages, heads):
    """The pages whose "up" links lead to one of these."""
    ups = {}
    for path, html in pages.items():
        if up := re.search(r'href="([^"]+)" (?:accesskey="U"|title="[^"]*">Up<)', html):
            ups[path] = (Path(path).parent / up[1]).as_posix()
    found = set(heads)
    while more := {path for path, up in ups.items() if up in found} - found:
        found |= more
    return found


def _write_examples(path, pages, relevant, keywords):
    rng = random.Random(0)
    chosen = rng.sample(sorted(relevant), 12) + rng.sample(sorted(set(pages) - relevant), 36)
    lines = [f"keywords: {keywords}"]
    for page in chosen:
        text = " ".join(map(words_of, parse_html(pages[page]).iter("p")))[:3000]
        lines.append(f"{'relevant' if page in relevant else 'irrelevant'}: {text}")
    path.write_text("\n".join(lines), encoding="utf-8")
    return set(chosen)


def _topic_crawls(pages, relevant, shown, examples):
    def run(**flags):
        with serve(lambda asked: pages.get(asked.path[1:]) or Answer("", 404)) as server:
            flags |= {"goal": "topic", "examples": examples, "same_site": True}
            _, finds = crawl(f"{server.url}index.html", **flags)
        return [each.path[1:] for each in server.asked], {url.split("/", 3)[3] for url in finds}

    rows = []
    for strategy in ("breadth", "depth", "best", "learned", "pagerank", "topic-pagerank"):
        runs = (run(strategy=strategy, budget=len(relevant), blocks=on)[0] for on in (False, True))
        rows.append([strategy, *(f"{mean(p in relevant for p in asked):.0%}" for asked in runs)])
    print(table([f"harvest rate in {len(relevant)} requests", "whole pages", "blocks"], rows))
    asked, finds = run(strategy="best", budget=2 * len(pages))
    wanted, finds = relevant - shown, finds - shown
    reached, right = len(wanted & set(asked)), len(wanted & finds)
    print(
        f"to its end, examples left out: {len(asked)} requests reach {reached / len(wanted):.0%}; "
        f"recall {right / len(wanted):.0%} (published: 98%), precision {right / len(finds):.0%}"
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
    parts = {part.__name__: part for part in (threads, detector, topic, memory)}
    parser = argparse.ArgumentParser()
    parser.add_argument("parts", nargs="*")
    parser.add_argument("--boards", default="phpbb,mybb,smf")
    parser.add_argument("--budget", type=int, default=1000)
    parser.add_argument("--links", type=int, default=1_000_000)
    parser.add_argument("--docs", type=Path, default=Path("/usr/share/doc"))
    options = parser.parse_args()
    with only_loopback():
        for name in options.parts or parts:
            parts[name](options)


if __name__ == "__main__":
    main()
