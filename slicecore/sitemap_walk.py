"""Find a site's sitemaps and read each of them once, one file in each task."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from urllib.parse import urljoin, urlsplit

from slicecore.adapter import Context, Task, TaskArgs
from slicecore.errors import Missed
from slicecore.records import Gap, Reason
from slicecore.sitemaps import Entry, Sitemap, read_sitemap
from slicecore.urls import absolute, host_of

MOST_DEPTH = 3  # The protocol has two levels, and real sites sometimes one more.
MOST_FILES = 50_000
_USUAL_NAMES = ["sitemap.xml", "sitemap.php", "sitemap_index.xml.gz", "sitemap.txt"]
_SITEMAP_NAME = re.compile(r"(?:sitemap[^/]*\.\w+|\.xml|\.gz|(?<!robots)\.txt)$", re.IGNORECASE)
_ABSENT = (Reason.NOT_FOUND, Reason.NOT_UNDERSTOOD, Reason.REFUSED, Reason.ROBOTS)
_FILE_COUNT = "sitemap files"
_ABANDONED_ROOTS = "endless sitemaps"


@dataclass
class SitemapTask(TaskArgs):
    """Read the sitemap at `url`. `above` lists the index files that led to it.

    If `above` is None, `url` is any page of the site, and robots.txt is asked for its sitemaps.
    If `site` is set, `url` is only a guess at that site's sitemap, and `guesses` are tried next.
    """

    kind = "sitemap"
    url: str
    above: list[str] | None = None
    site: str | None = None
    guesses: list[str] = field(default_factory=list)


def first_task(url: str, phase: int = 0) -> Task:
    """Return the task that starts a walk from a sitemap, or from any address of the site."""
    if _SITEMAP_NAME.search(urlsplit(url).path):
        return _file_task(SitemapTask(url, []), phase)
    return Task.of(SitemapTask(url), "sitemap:robots", host_of(url), phase=phase)


def step(task: Task, ctx: Context) -> Iterator[list[Entry] | Task | Gap]:
    """Yield the pages that one file lists, and tasks for the files that it leads to."""
    args = task.args_as(SitemapTask)
    if args.above is None:
        yield from _discover(args.url, ctx)
        return
    if args.above and args.above[0] in ctx.state.get(_ABANDONED_ROOTS, []):
        return
    try:
        response = ctx.http.get(args.url).expect_ok()
        sitemap = read_sitemap(response.body, response.url)
    except Missed as missed:
        yield _after_miss(args, missed.gap)
        return
    yield from sitemap.gaps
    yield sitemap.pages
    yield from _child_tasks(sitemap, [*args.above, args.url], ctx)


def _discover(url: str, ctx: Context) -> list[Task]:
    """Return tasks for the sitemaps that robots.txt names, or else for a guess."""
    root = urljoin(url, "/")
    rules = ctx.http.session.robots.rules(url, ctx.http.api)
    declared = list(filter(None, (absolute(root, written) for written in rules.sitemaps)))
    if declared:
        return [_file_task(SitemapTask(sitemap, [])) for sitemap in declared]
    names_a_page = urlsplit(url).query or "." in url.rpartition("/")[2]
    folder = url if names_a_page else f"{url.rstrip('/')}/"
    usual = (urljoin(base, name) for name in _USUAL_NAMES for base in (folder, root))
    return [_guess_task(list(dict.fromkeys(usual)), url)]


def _after_miss(args: SitemapTask, gap: Gap) -> Task | Gap:
    if args.site is None or gap.reason not in _ABSENT:
        return gap
    if args.guesses:
        return _guess_task(args.guesses, args.site)
    detail = "robots.txt names no sitemap, and none is at a usual address: give its own address"
    return Gap(Reason.NOT_FOUND, args.site, detail)


def _child_tasks(sitemap: Sitemap, trail: list[str], ctx: Context) -> Iterator[Task | Gap]:
    """Yield tasks for the files that an index lists, unless they loop or pass a limit."""
    urls = dict.fromkeys(entry.url for entry in sitemap.sitemaps)
    children = [url for url in urls if url not in trail]
    if len(children) < len(urls):
        yield Gap(Reason.BAD_INPUT, trail[-1], "the sitemaps loop back to this one", retry=False)
    if not children:
        return
    file_count = ctx.state.get(_FILE_COUNT, 0) + len(children)
    if len(trail) >= MOST_DEPTH or file_count > MOST_FILES:
        ctx.state.set(_ABANDONED_ROOTS, [*ctx.state.get(_ABANDONED_ROOTS, []), trail[0]])
        detail = f"it leads to over {MOST_DEPTH} levels or {MOST_FILES:,} files; the rest is unread"
        yield Gap(Reason.TOO_LARGE, trail[0], detail, retry=False)
        return
    ctx.state.set(_FILE_COUNT, file_count)
    for url in children:
        yield _file_task(SitemapTask(url, trail))


def _file_task(args: SitemapTask, phase: int = 0) -> Task:
    # The deepest go first, so that a tree without end shows itself at once.
    priority = -len(args.above or [])
    return Task.of(args, f"sitemap:{args.url}", host_of(args.url), priority=priority, phase=phase)


def _guess_task(guesses: list[str], site: str) -> Task:
    return _file_task(SitemapTask(guesses[0], [], site, guesses[1:]))
