"""`--goal topic`: pages that are like the user's examples."""

import re

from indexwalk.engine import Document
from seeds_mining.crawl.blocks import Block, segment
from seeds_mining.crawl.frontier import CrawlLink, Frontier, digest
from seeds_mining.crawl.goal import Goal, Visit, fetch_page, links_in, title_of
from seeds_mining.crawl.settings import CrawlSettings
from seeds_mining.crawl.topic_model import THRESHOLD, TopicModel
from seeds_mining.crawl.words import spelled_out, words_in
from slicecore.adapter import Context
from slicecore.urls import site_of, url_key


class TopicGoal(Goal):
    def __init__(self, settings: CrawlSettings, model: TopicModel) -> None:
        super().__init__(settings)
        self._model = model

    def pattern(self, url: str) -> str:
        return re.sub(r"=[^&;]*|[\da-f-]{8,}|\d+", "#", url_key(url))

    def visit(self, link: CrawlLink, ctx: Context) -> Visit:
        response = fetch_page(link, ctx)
        document, frontier = Document(response.text(), response.url), Frontier(ctx.state)
        blocks = segment(document.root)
        title = title_of(document)[:300]
        relevance = self._model.relevance(f"{title} {self._content(blocks)}")
        frontier.close(url_key(response.url))
        text = " ".join(block.text for block in blocks)
        is_copy = not frontier.close(f"text {digest(text)}")
        # Numbers are left out: they are all that differs between the pages of most traps.
        is_new = frontier.close(f"words {digest(' '.join(words_in(text)))}")
        visit = Visit(worth=relevance)
        if is_new and relevance > THRESHOLD:
            visit.find = {"url": response.url, "title": title, "relevance": round(relevance, 3)}
        else:
            ctx.http.replies.clear()
        is_start = link.depth == 0
        if is_copy and not is_start:
            return visit
        links = self._scored_links(document, blocks, relevance)
        if relevance <= THRESHOLD and not is_start:
            links = [each for each in links if self._model.has_keyword(spelled_out(each.url))]
        if self.settings.same_site:
            sites = self.own_sites(link, response, ctx.state)
            links = [each for each in links if site_of(each.url) in sites]
        for each in links:
            each.is_recommended = bool(visit.find)
        visit.links = links
        return visit

    def _content(self, blocks: list[Block]) -> str:
        """Return the text to judge: without menus, unless the page is nearly all links."""
        whole = " ".join(block.text for block in blocks)
        prose = " ".join(block.text for block in blocks if not block.is_menu)
        return prose if self.settings.blocks and len(prose) > len(whole) / 3 else whole

    def _scored_links(
        self, document: Document, blocks: list[Block], page: float
    ) -> list[CrawlLink]:
        links, judged, of_block = [], None, page
        for link, block in links_in(document, blocks):
            if self.settings.blocks and block is not judged:
                judged, of_block = block, self._model.relevance(block.text)
                if block.is_menu:  # "Next" and "Up" say nothing, and lead to pages like this one.
                    of_block = (of_block + page) / 2
            address = spelled_out(link.url)
            own = self._model.relevance(f"{link.anchor} {address.partition('/')[2]}")
            has_keyword = self._model.has_keyword(f"{link.anchor.casefold()} {address}")
            link.promise = round(0.5 * own + 0.4 * of_block + 0.1 * has_keyword, 3)
            link.around = link.around if self.settings.blocks else ""
            links.append(link)
        return links
