"""Topic crawls of a labelled link graph, served on loopback.

Usage: python -m benchmarks.topic_crawls PAGES.jsonl LABEL... [--runs best:density,breadth:none]

A line of the file is a page: `url`, `html`, `labels`, and `links` that each have a `url` and the
`target` that it leads to. Links that leave the graph are removed. A crawl has 12 relevant and 36
irrelevant examples, starts at the relevant one with most links, and may make as many requests as
the topic has pages.
"""

import argparse
import json
import random
import tempfile
import time
from functools import cache
from pathlib import Path
from statistics import fmean
from urllib.parse import unquote

from lxml import etree

import threadslice
from indexwalk.engine import Document
from slicecore.markup import parse_html, words_of
from tests.support.server import Answer, serve
from tests.support.web import only_loopback
from threadslice.cli.terminal import table

COLUMNS = ["relevant / budget", "true rate", "shown rate", "recall", "precision", "ms a page"]


def path_of(url):
    return "/" + url.partition("://")[2]


def served(page):
    """Return the page's HTML, with its links pointed at the server."""
    document = Document(page["html"], page["url"])
    targets = {link["url"]: link["target"] for link in page["links"]}
    for element in document.root.iter("a", "area", "frame", "iframe"):
        name = "src" if "frame" in element.tag else "href"
        written = element.attrib.pop(name, "")
        if target := targets.get(written) or targets.get(document.link(written)):
            element.set(name, path_of(target))
    etree.strip_elements(document.root, "base", with_tail=False)
    return etree.tostring(document.root, method="html", encoding="unicode")


def example_text(page):
    root = parse_html(page["html"])
    etree.strip_elements(root, "script", "style", with_tail=False)
    return " ".join((" ".join(map(words_of, root.iter("p"))) or words_of(root)).split())


def measure(pages, html, label, seed, strategy, blocks):
    """Return the figures of one crawl, in the order of COLUMNS."""
    wanted = {path for path, page in pages.items() if label in page["labels"]}
    rng = random.Random(seed)
    relevant = rng.sample(sorted(wanted), 12)
    irrelevant = rng.sample(sorted(set(pages) - wanted), 36)
    start = max(relevant, key=lambda path: sum(bool(x["target"]) for x in pages[path]["links"]))
    lines = [f"relevant: {example_text(pages[path])}" for path in relevant]
    lines += [f"irrelevant: {example_text(pages[path])}" for path in irrelevant]

    def respond(asked):
        return html(known[unquote(asked.path)]) if unquote(asked.path) in known else Answer("", 404)

    known = {unquote(path): path for path in pages}
    with serve(respond) as server, tempfile.TemporaryDirectory() as folder:
        examples = Path(folder, "examples.txt")
        examples.write_text("\n".join(lines), encoding="utf-8")
        flags = {"goal": "topic", "strategy": strategy, "blocks": blocks, "examples": examples}
        flags |= {"budget": len(wanted), "delay": 0, "db": Path(folder, "crawl.db")}
        began = time.process_time()
        crawled = threadslice.crawl(server.url + start[1:], **flags)
        spent = time.process_time() - began
        finds = {known[unquote("/" + find["url"].split("/", 3)[3])] for find in crawled.finds()}
    reached = wanted & {known.get(unquote(asked.path)) for asked in server.asked}
    new, kept = reached - set(relevant), finds - set(relevant)
    return [
        100 * len(reached) / len(wanted),
        100 * len(reached) / crawled.requests,
        100 * crawled.harvest_rate,
        100 * len(new & kept) / len(new) if new else 100,
        100 * len(new & kept) / max(len(kept), 1),
        1000 * spent / crawled.requests,
    ]


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("graph", type=Path)
    parser.add_argument("labels", nargs="+")
    parser.add_argument("--runs", default="breadth:none,best:none,best:density")
    parser.add_argument("--seeds", type=int, default=1)
    options = parser.parse_args()
    rows = map(json.loads, options.graph.read_bytes().splitlines())
    pages = {path_of(page["url"]): page for page in rows}
    html = cache(lambda path: served(pages[path]))
    for run in options.runs.split(","):
        with only_loopback():
            results = {
                f"{label} {seed}": measure(pages, html, label, seed, *run.split(":"))
                for label in options.labels
                for seed in range(options.seeds)
            }
        results["mean"] = list(map(fmean, zip(*results.values(), strict=True)))
        lines = [[name, *(f"{value:.0f}" for value in own)] for name, own in results.items()]
        print(table([run, *COLUMNS], lines), flush=True)


if __name__ == "__main__":
    main()
