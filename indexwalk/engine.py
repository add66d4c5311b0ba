"""What the walk needs of a way to read boards."""

import re
from dataclasses import dataclass, field
from typing import Protocol

from indexwalk.page import Kind, Page
from slicecore.lazy import cached_property
from slicecore.markup import Element, parse_html
from slicecore.urls import absolute, without_session

_LONGEST_BASE = 500  # Every link of the page repeats it.
# The sources of a static site, as for Jekyll or Hugo, begin with settings that no reader sees.
_FRONT_MATTER = re.compile(r"---\r?\n(?:.*\n){0,50}?---\r?\n")


@dataclass
class Document:
    """A parsed page. Reading posts from it takes their signatures out of the tree."""

    text: str
    url: str

    def __post_init__(self) -> None:
        self.url = absolute("", self.url) or ""  # A malformed address is as good as none.
        self._links: dict[str | None, str | None] = {}

    @cached_property
    def root(self) -> Element:
        settings = _FRONT_MATTER.match(self.text)
        return parse_html(self.text[settings.end() :] if settings else self.text)

    @cached_property
    def base(self) -> str:
        declared = self.root.find("head/base[@href]")
        own = self.url or "http://unknown.invalid/"
        base = None if declared is None else absolute(own, declared.get("href"))
        return base if base and len(base) <= _LONGEST_BASE else own

    def link(self, href: str | None) -> str | None:
        """An address on the board, without session id or fragment."""
        if href not in self._links:
            url = absolute(self.base, href)
            self._links[href] = url and without_session(url).partition("#")[0]
        return self._links[href]


@dataclass(frozen=True)
class ListingOptions:
    """The query parameters that ask for threads of every age, and in order of their start.

    `margin` is how many seconds a listing's dates may be off. `post_by_id` is the address, under
    the board's root, that leads to a post in any thread, if the post's own address does not.
    """

    any_age: dict[str, str] = field(default_factory=dict)
    by_start: dict[str, str] = field(default_factory=dict)
    separator: str = "&"
    hides_old_threads: bool = False
    stubs_link_to_thread: bool = True
    margin: float = 0
    follows_summer_time: bool = False
    post_by_id: str = ""


class Engine(Protocol):
    name: str
    options: ListingOptions

    def read(self, document: Document) -> Page:
        """The page, with its dates still as displayed. Its kind is `other` if nothing fits."""

    def locate(self, url: str) -> tuple[Kind, str] | None:
        """The kind and id of the listing or thread that an address belongs to."""
