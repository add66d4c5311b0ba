"""Runs every source and command at one and at ten times a size, along each dimension.

Usage: python -m benchmarks.growth [--scale N] [WORD...]

Words pick the rows that hold them all, as in `reddit threads` or `command links`. A row fails if
the work beyond a job's fixed cost takes over 20 times the CPU, or if the peak memory grows by over
50 MB.
"""

import argparse
import multiprocessing
import os
import resource
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from unittest.mock import patch

from slicecore.window import from_epoch
from tests.support import board_markup, write_config
from tests.support.arctic_shift import ArcticShift
from tests.support.board import FORUMS, SimBoard, SimThread
from tests.support.plain_threads import DAY, START, WINDOW, PlainPost, numbered, thread_at
from tests.support.routes import ROUTES, Opened
from tests.support.server import serve
from threadslice.cli import GAPS, main
from threadslice.exports.formats import FORMATS

MOST_TIMES_THE_CPU, MOST_MORE_MB = 20, 50
NOISE_SECONDS = 0.1
PRELOADED = ["tests.support.routes", "threadslice.api.harvest", "harvesters.forum"]
SENTENCE = " The plot is on heavy clay, and this is my first year."


@dataclass(frozen=True)
class Size:
    """`posts` are in each thread, `links` and `sentences` in each post, and the rest in all."""

    posts: int = 3
    threads: int = 3
    forums: int = 1
    sources: int = 1
    links: int = 0
    sentences: int = 1


ONE_TIMES = {
    "posts": 100,
    "threads": 80,
    "links": 150,
    "sentences": 400,
    "forums": 50,
    "sources": 20,
}
OF_EVERY_SOURCE = ("posts", "threads", "links", "sentences")
# In this order on one snapshot. The last ones change it.
COMMANDS = {
    "plan": "plan",
    "harvest": "harvest",
    "status": "status",
    **{f"export {name}": f"export --format {name} --out out/{name}" for name in FORMATS},
    "export --pseudonymise": "export --pseudonymise --out out/pseudonymous.jsonl",
    "export --sample": "export --sample 5 --match clay --out out/sample.jsonl",
    "report": "report --out out/report.html",
    "trend": "trend --match clay --split forum",
    "release": "release --out out/release",
    "verify": "verify out/release --db snapshot.db",
    "merge": "merge snapshot.db --db out/merged.db",
    "link": "link map.txt",
    "harvest --update": "harvest --update",
    "harvest --refresh": "harvest --refresh",
    "forget": "forget --author ben --source s0",
    "merge after forget": "merge snapshot.db --db out/merged.db",
}


def threads_of(size):
    count = max(size.threads, size.forums)
    threads = [
        thread_at(
            START + DAY + number * 20 * DAY // count, forum=f"gardens{number % size.forums or ''}"
        )
        for number in range(count)
    ]
    for thread in threads:
        for second in range(1, size.posts):
            thread.reply(thread.opening.at + second, thread.posts[second // 8])
    return numbered(threads)


def links_of(size):
    return [f"http://site{number}.example/page" for number in range(size.links)]


@contextmanager
def with_texts(size):
    words, links, markup = SENTENCE * size.sentences, links_of(size), board_markup.post
    rest = words + "".join(f" {link}" for link in links)
    html = words + "".join(f' <a href="{link}">here</a>' for link in links)
    with (
        patch.object(PlainPost, "text", property(lambda post: f"post {post.id}{rest}")),
        patch.object(board_markup, "post", lambda *at: markup(*at).replace("Words of", html)),
    ):
        yield


def _run(folder, line, results):
    os.chdir(folder)
    log = os.open("log.txt", os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
    os.dup2(log, 1)
    os.dup2(log, 2)
    began, status = time.process_time(), 0
    try:
        main(line.split())
    except SystemExit as ended:
        status = ended.code
    finally:
        peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
        results.put((time.process_time() - began, peak_mb, status))


def cost_of(folder, line):
    """A command's CPU seconds and peak MB. It is forked with the libraries loaded already."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(PRELOADED)
    results = context.SimpleQueue()
    process = context.Process(target=_run, args=(folder, line, results))
    process.start()
    process.join()
    cpu, peak_mb, status = results.get()
    assert not process.exitcode and status in (0, GAPS), Path(folder, "log.txt").read_text()
    return cpu, peak_mb


@contextmanager
def board_with_forums(folder, threads):
    forums = {name: number for number, name in enumerate({each.forum for each in threads}, 2)}
    simulated = [
        SimThread(number, forums[thread.forum], [from_epoch(post.at) for post in thread.posts])
        for number, thread in enumerate(threads, 1)
    ]
    named = {number: (name, None) for name, number in forums.items()}
    with patch.dict(FORUMS, named, clear=True), serve(SimBoard(simulated)) as server:
        yield Opened({"url": server.url})


def source_costs(name, route, size):
    with (
        tempfile.TemporaryDirectory() as folder,
        with_texts(size),
        route(Path(folder), threads_of(size)) as opened,
    ):
        write_config(folder, {"name": "it", "type": name.split()[0]} | opened.source, window=WINDOW)
        return {name: cost_of(folder, "harvest")}


def command_costs(names, size):
    """On a snapshot of Reddit's archive, which has captures, forums, reply trees and Markdown."""
    threads = threads_of(size)
    with (
        tempfile.TemporaryDirectory() as folder,
        with_texts(size),
        serve(ArcticShift(threads)) as server,
    ):
        subreddits = sorted({thread.forum for thread in threads})
        source = {"type": "reddit", "base_url": server.url, "subreddits": subreddits}
        sources = [{"name": f"s{number}"} | source for number in range(size.sources)]
        write_config(folder, *sources, window=WINDOW)
        urls = ["http://example.org/", *links_of(size)]
        lines = (f"clueweb12-0000wb-00-{number:05} {url}\n" for number, url in enumerate(urls))
        Path(folder, "map.txt").write_text("".join(lines))
        Path(folder, "out").mkdir()
        needed = {"harvest", *names, *(["release"] * ("verify" in names))}
        costs = {name: cost_of(folder, line) for name, line in COMMANDS.items() if name in needed}
        return {name: costs[name] for name in names}


def compare(costs_at, dimensions, scale):
    """Print a row for each job and dimension, and yield whether it passes."""
    fixed = costs_at(Size())
    for dimension in dimensions:
        count = int(ONE_TIMES[dimension] * scale)
        small, large = (costs_at(replace(Size(), **{dimension: n})) for n in (count, 10 * count))
        for name, (fixed_cpu, _) in fixed.items():
            (small_cpu, small_mb), (large_cpu, large_mb) = small[name], large[name]
            times = (large_cpu - fixed_cpu) / max(
                small_cpu - fixed_cpu, small_cpu / 4, NOISE_SECONDS
            )
            passes = times <= MOST_TIMES_THE_CPU and large_mb - small_mb <= MOST_MORE_MB
            print(
                f"{name:24} {dimension:9} {small_cpu:6.2f} and {large_cpu:6.2f} CPU s "
                f"({times:4.1f} times), {small_mb} and {large_mb} MB{'' if passes else ': FAILS'}",
                flush=True,
            )
            yield passes


def run(words, scale):
    def is_picked(name, dimension):
        return all(word in f"{name} {dimension}" for word in words)

    results = []
    sources = [(name, route, OF_EVERY_SOURCE) for name, route in ROUTES.items()]
    for name, route, dimensions in [*sources, ("forum board", board_with_forums, ["forums"])]:
        if picked := [each for each in dimensions if is_picked(name, each)]:
            results += compare(partial(source_costs, name, route), picked, scale)
    for dimension in ONE_TIMES:
        if names := [name for name in COMMANDS if is_picked(f"command {name}", dimension)]:
            results += compare(partial(command_costs, names), [dimension], scale)
    print(f"{sum(results)} of {len(results)} rows pass")
    return not all(results)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--scale", type=float, default=1)
    sys.exit(run(**vars(parser.parse_args())))
