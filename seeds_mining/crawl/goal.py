"""What the crawler needs of a goal, and what the goals share."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from indexwalk.engine import Document
from indexwalk.urls.boards import web_address
from indexwalk.urls.shapes import repeats_itself
from seeds_mining.crawl.blocks import Anchor, Block, runs
from seeds_mining.crawl.frontier import PAGES, Link
from seeds_mining.crawl.settings import CrawlSettings
from slicecore.adapter import Context, Output, Task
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
    """What a page brought. `find` is what the crawl is for, if the page was one and is new.

    `leads_on` says that it is no find, but names new ones. `worth` weighs it in PageRank.
    """

    links: list[Link] = field(default_factory=list)
    records: list[Record] = field(default_factory=list)
    find: dict[str, Any] | None = None
    leads_on: bool = False
    worth: float | None = None


class Goal(ABC):
    """`turns` are the lanes of its frontier, in the order in which rounds draw from them."""

    turns: tuple[str, ...] = (PAGES,)
    requests_per_link = 2
    wants_every_page = False

    def __init__(self, settings: CrawlSettings) -> None:
        self.settings = settings

    def first_tasks(self) -> Iterable[Task]:
        """Work on files that comes before the first request. `prepare` does it."""
        return ()

    def prepare(self, task: Task, ctx: Context) -> Iterator[Output]:
        return iter(())

    def first_links(self) -> list[Link]:
        return [Link(url, url_key(url), is_urgent=True) for url in self.settings.urls]

    def more_links(self, state: State) -> list[Link]:
        """Links that come from no page. Asked before each round."""
        return []

    def unfinished(self, state: State) -> Iterator[Record]:
        """What to say when the crawl ends."""
        return iter(())

    @abstractmethod
    def visit(self, link: Link, ctx: Context) -> Visit:
        """Fetches first and touches state afterwards, so that it can be broken off."""

    @abstractmethod
    def pattern(self, url: str) -> str:
        """The same text for the addresses that one trap would make."""

    def own_sites(self, link: Link, reply: Response, state: State) -> list[str]:
        """The sites that the user named, and those that they redirect to."""
        sites: list[str] = state.get("sites") or [site_of(url) for url in self.settings.urls]
        if link.depth == 0 and site_of(reply.url) not in sites:
            state.set("sites", sites := [*sites, site_of(reply.url)])
        return sites


def fetch_page(link: Link, ctx: Context) -> Response:
    reply = ctx.http.get(link.url).expect_ok()
    kind = (reply.header("Content-Type") or "html").partition(";")[0].lower()
    if "html" not in kind:
        ctx.http.replies.remove(reply)
        raise Missed(NO_PAGE, link.url, kind, retry=False)
    return reply


def links_in(document: Document, blocks: list[Block] | None = None) -> Iterator[tuple[Link, Block]]:
    """The links that may lead to a page, each with its block. Raises TooLarge."""
    blocks = runs(document.root) if blocks is None else blocks
    pairs = ((anchor, block) for block in blocks for anchor in block.anchors)
    own = ((anchor, block) for anchor, block in pairs if anchor.href[:1] not in ("", "#"))
    for (anchor, block), _ in zip(own, range(_MOST_LINKS_OF_A_PAGE), strict=False):
        if url := page_address(document.link(anchor.href) or ""):
            yield Link(url, url_key(url), anchor.text[:100], _near(anchor)), block


def page_address(text: str) -> str | None:
    url = web_address(text)
    is_file = url and url.count("/") > 2 and _FILE.search(url.partition("?")[0])
    return url if url and not is_file and not repeats_itself(url) else None


def _near(anchor: Anchor) -> str:
    at = max(anchor.around.find(anchor.text, 0, 5000), 0)
    end = at + len(anchor.text)
    return f"{anchor.around[max(at - 60, 0) : at]} {anchor.around[end : end + 60]}".strip()
