"""What the crawler needs of a goal, and what the goals share."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from indexwalk.engine import Document
from indexwalk.urls.boards import web_address
from indexwalk.urls.shapes import repeats_itself
from seeds_mining.crawl.blocks import Anchor, Block, runs
from seeds_mining.crawl.frontier import PAGES, CrawlLink
from seeds_mining.crawl.settings import CrawlSettings
from seeds_mining.miner import is_html
from slicecore.adapter import Context, Output, Task, TaskArgs
from slicecore.errors import Missed
from slicecore.http.messages import Response
from slicecore.records import Record
from slicecore.state import State
from slicecore.urls import site_of, url_key

NO_PAGE = "not a web page"
_MOST_LINKS_OF_A_PAGE = 5000
_FILE = re.compile(
    r"\.(?:jpe?g|png|gif|webp|avif|svg|ico|bmp|tiff?|pdf|ps|epub|docx?|xlsx?|pptx?|od[tsp]|rtf|csv"
    r"|txt|xml|rss|atom|json|css|js|zip|rar|7z|gz|tgz|bz2|xz|zst|tar|iso|exe|msi|dmg|apk|deb|rpm"
    r"|jar|bin|mp[34g]|m4[av]|avi|mov|mkv|webm|wmv|flv|swf|ogg|wav|flac|torrent|woff2?|ttf)$",
    re.IGNORECASE,
)


@dataclass
class Visit:
    """The result of fetching one link.

    `find` describes the page if it is what the crawl looks for, and new. `leads_on` says that the
    page is no find but links to new ones. A goal that cannot be sure gives the `probability`
    that the page is wanted, and its `worth` to the strategies that learn.
    """

    links: list[CrawlLink] = field(default_factory=list)
    records: list[Record] = field(default_factory=list)
    find: dict[str, Any] | None = None
    leads_on: bool = False
    worth: float | None = None
    probability: float | None = None


@dataclass
class IndexTask(TaskArgs):
    """Index the goal's input of this name, such as a file of backlinks."""

    kind = "index"
    name: str


class Goal(ABC):
    """What a crawl looks for. `turns` lists the frontier's queues in the order of their use."""

    turns: tuple[str, ...] = (PAGES,)
    requests_per_link = 2
    wants_every_page = False

    def __init__(self, settings: CrawlSettings) -> None:
        self.settings = settings

    def first_tasks(self) -> Iterable[Task]:
        """Return the tasks that read files before the first request. `prepare` runs them."""
        return ()

    def prepare(self, args: IndexTask, ctx: Context) -> Iterator[Output]:
        return iter(())

    def first_links(self) -> list[CrawlLink]:
        return [CrawlLink(url, url_key(url), is_urgent=True) for url in self.settings.urls]

    def requests_for(self, link: CrawlLink) -> int:
        """Return how many requests to reserve for a visit."""
        return self.requests_per_link

    def more_links(self, state: State) -> list[CrawlLink]:
        """Return links that come from no page. The crawler asks before each round."""
        return []

    def unfinished(self, state: State) -> Iterator[Record]:
        """Yield the notes and gaps to be stored when the crawl ends."""
        return iter(())

    def close(self) -> None:
        """Release what the goal holds, when the run ends."""
        return

    @abstractmethod
    def visit(self, link: CrawlLink, ctx: Context) -> Visit:
        """Fetch a link. Change state only after the last request, which the budget may refuse."""

    @abstractmethod
    def pattern(self, url: str) -> str:
        """Return a text that is the same for all the addresses that one crawler trap makes."""

    def own_sites(self, link: CrawlLink, response: Response, state: State) -> list[str]:
        """Return the sites that the user named, and those that they redirect to."""
        sites: list[str] = state.get("sites") or [site_of(url) for url in self.settings.urls]
        if link.depth == 0 and site_of(response.url) not in sites:
            state.set("sites", sites := [*sites, site_of(response.url)])
        return sites


def fetch_page(link: CrawlLink, ctx: Context) -> Response:
    """Fetch a web page. Raise Missed for any other file, and keep it out of the archive."""
    response = ctx.http.get(link.url).expect_ok()
    if not is_html(response):
        ctx.http.replies.remove(response)
        media_type = (response.header("Content-Type") or "").partition(";")[0].lower()
        raise Missed(NO_PAGE, link.url, media_type, retry=False)
    return response


def title_of(document: Document) -> str:
    return " ".join((document.root.findtext("head/title") or "").split())


def links_in(
    document: Document, blocks: list[Block] | None = None
) -> Iterator[tuple[CrawlLink, Block]]:
    """Yield the links that may lead to a page, each with its block. Raise TooLarge."""
    blocks = runs(document.root) if blocks is None else blocks
    pairs = ((anchor, block) for block in blocks for anchor in block.anchors)
    own = ((anchor, block) for anchor, block in pairs if anchor.href[:1] not in ("", "#"))
    for anchor, block in islice(own, _MOST_LINKS_OF_A_PAGE):
        if url := page_address(document.link(anchor.href) or ""):
            yield CrawlLink(url, url_key(url), anchor.text[:100], _text_around(anchor)), block


def page_address(text: str) -> str | None:
    """Return the text as a web address, or None if it names a file or its path repeats itself."""
    url = web_address(text)
    if url is None or repeats_itself(url):
        return None
    has_path = url.count("/") > 2
    return None if has_path and _FILE.search(url.partition("?")[0]) else url


def _text_around(anchor: Anchor) -> str:
    at = max(anchor.around.find(anchor.text, 0, 5000), 0)
    end = at + len(anchor.text)
    return f"{anchor.around[max(at - 60, 0) : at]} {anchor.around[end : end + 60]}".strip()
