"""One page, with all that is known of its board."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from indexwalk.generic.habits import Habits
from indexwalk.generic.marks import DateMark, find_marks
from indexwalk.generic.outline import Outline, PageLink
from indexwalk.page import Kind
from indexwalk.urls.places import Addresses
from indexwalk.urls.shapes import own_id_of, tail_of
from slicecore.urls import site_of

_ROOT = re.compile(r"/(?:(?:forums?|boards?|bbs|community)/?)?(?:(?:index|forum)\.\w+)?")


@dataclass
class Scene:
    outline: Outline
    habits: Habits
    addresses: Addresses
    language: str

    @cached_property
    def marks(self) -> list[DateMark]:
        return find_marks(self.outline, self.language)

    @cached_property
    def declared_url(self) -> str | None:
        document = self.outline.document
        canonical = document.root.find("head/link[@rel='canonical']")
        return None if canonical is None else document.link(canonical.get("href"))

    @property
    def url(self) -> str:
        return self.outline.document.url or self.declared_url or ""

    @property
    def is_at_root(self) -> bool:
        """Whether this is where boards have their entry page, and never a thread."""
        return bool(self.url and _ROOT.fullmatch(tail_of(self.url)))

    def own_id(self, kind: Kind) -> str | None:
        """The canonical link first: a request for one thread can be answered with another."""
        places = (self.addresses.locate(url) for url in (self.declared_url, self.url) if url)
        if known := next((place[1] for place in places if place and place[0] == kind), None):
            return known
        return self.addresses.forum_id(self.url) if kind == Kind.INDEX else own_id_of(self.url)

    @cached_property
    def sites(self) -> set[str]:
        """A board's links can name another host than its pages came from."""
        counts = Counter(site_of(link.url) for link in self.outline.links).most_common(1)
        usual = [site for site, count in counts if count > len(self.outline.links) / 2]
        return {site_of(self.outline.document.base), site_of(self.url), *usual}

    @cached_property
    def own_links(self) -> list[PageLink]:
        return [link for link in self.outline.links if site_of(link.url) in self.sites]

    @cached_property
    def member_links(self) -> list[PageLink]:
        """On any host: profiles can be on a sister site."""
        domains = {site.split(".")[-2:][0] for site in self.sites}
        return [
            link
            for link in self.outline.links
            if self.addresses.role(link.url) == Kind.PROFILE
            and site_of(link.url).split(".")[-2:][0] in domains
        ]
