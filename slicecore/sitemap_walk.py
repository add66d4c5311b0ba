"""Finds a site's sitemaps and reads each once, one file a task."""

import re
from collections.abc import Iterator
from urllib.parse import urljoin, urlsplit

from slicecore.adapter import Context, Task
from slicecore.errors import Missed
from slicecore.http.client import Client
from slicecore.records import Gap, Reason
from slicecore.sitemaps import Entry, Sitemap, read_sitemap
from slicecore.urls import absolute, host_of

MOST_DEPTH = 3  # The protocol has two levels, and real sites sometimes one more.
MOST_FILES = 50_000
_USUAL_NAMES = ["sitemap.xml", "sitemap.php", "sitemap_index.xml.gz", "sitemap.txt"]
_NAMED_LIKE_ONE = re.compile(r"(?:sitemap[^/]*\.\w+|\.xml|\.gz|(?<!robots)\.txt)$", re.IGNORECASE)
_FILES, _ENDLESS = "sitemap files", "endless sitemaps"


def first_task(url: str, phase: int = 0) -> Task:
    """`url` is a sitemap, or any address of the site."""
    if _NAMED_LIKE_ONE.search(urlsplit(url).path):
        return _file_task(url, [], phase)
    return Task("sitemap:robots", host_of(url), {"url": url}, phase=phase)


def step(task: Task, ctx: Context) -> Iterator[list[Entry] | Task | Gap]:
    """The pages that one file lists, and the tasks for the files that it leads to."""
    url, above = task.args["url"], task.args.get("above", [])
    if task.key == "sitemap:robots":
        yield from _declared(url, ctx)
    elif not above or above[0] not in ctx.state.get(_ENDLESS, []):
        try:
            reply = ctx.http.get(url).expect_ok()
            sitemap = read_sitemap(reply.body, reply.url)
        except Missed as missed:
            yield _after_miss(task, missed.gap)
            return
        yield from sitemap.gaps
        yield sitemap.pages
        yield from _further(sitemap, [*above, url], ctx)


def _declared(url: str, ctx: Context) -> Iterator[Task]:
    root = urljoin(url, "/")
    named = [found for each in _robots_sitemaps(url, ctx.http) if (found := absolute(root, each))]
    yield from (_file_task(each, []) for each in named)
    if not named:
        folder = (
            url if urlsplit(url).query or "." in url.rpartition("/")[2] else f"{url.rstrip('/')}/"
        )
        usual = (urljoin(base, name) for name in _USUAL_NAMES for base in (folder, root))
        yield _guess_task(list(dict.fromkeys(usual)), url)


def _robots_sitemaps(url: str, http: Client) -> list[str]:
    """Through the client's cache of rules, so that robots.txt is fetched once."""
    return list(http.session.robots.rules(url, http.api).sitemaps)


def _after_miss(task: Task, gap: Gap) -> Task | Gap:
    is_absent = gap.reason in (
        Reason.NOT_FOUND,
        Reason.NOT_UNDERSTOOD,
        Reason.REFUSED,
        Reason.ROBOTS,
    )
    if "guesses" not in task.args or not is_absent:
        return gap
    if task.args["guesses"]:
        return _guess_task(task.args["guesses"], task.args["site"])
    detail = "robots.txt names no sitemap, and none is at a usual address: give its own address"
    return Gap(Reason.NOT_FOUND, task.args["site"], detail)


def _further(sitemap: Sitemap, trail: list[str], ctx: Context) -> Iterator[Task | Gap]:
    urls = dict.fromkeys(entry.url for entry in sitemap.sitemaps)
    if any(url in trail for url in urls):
        yield Gap(Reason.BAD_INPUT, trail[-1], "the sitemaps loop back to this one", retry=False)
    fresh = [url for url in urls if url not in trail]
    files = ctx.state.get(_FILES, 0) + len(fresh)
    if fresh and (len(trail) >= MOST_DEPTH or files > MOST_FILES):
        ctx.state.set(_ENDLESS, [*ctx.state.get(_ENDLESS, []), trail[0]])
        detail = f"it leads to over {MOST_DEPTH} levels or {MOST_FILES:,} files; the rest is unread"
        yield Gap(Reason.TOO_LARGE, trail[0], detail, retry=False)
    elif fresh:
        ctx.state.set(_FILES, files)
        yield from (_file_task(url, trail) for url in fresh)


def _file_task(url: str, above: list[str], phase: int = 0) -> Task:
    # The deepest go first, so that a tree without end shows itself at once.
    return Task(f"sitemap:{url}", host_of(url), {"url": url, "above": above}, -len(above), phase)


def _guess_task(guesses: list[str], site: str) -> Task:
    task = _file_task(guesses[0], [])
    task.args |= {"guesses": guesses[1:], "site": site}
    return task
