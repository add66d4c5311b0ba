"""`--goal topic`: pages that are like the user's examples."""

import re
from collections.abc import Iterator
from functools import cache

from indexwalk.engine import Document
from seeds_mining.crawl.blocks import Block, density_blocks, runs
from seeds_mining.crawl.browser import Browser, BrowserFailed
from seeds_mining.crawl.examples import Examples
from seeds_mining.crawl.frontier import CrawlLink, Frontier, digest
from seeds_mining.crawl.goal import Goal, Visit, fetch_page, links_in, title_of
from seeds_mining.crawl.relevance import TopicScorer, logistic
from seeds_mining.crawl.settings import CrawlSettings
from seeds_mining.crawl.visual_blocks import visual_blocks
from seeds_mining.crawl.words import plain, spelled_out, words_in
from slicecore.adapter import Context
from slicecore.records import Note, Record
from slicecore.state import State
from slicecore.urls import site_of, url_key

_MOST_MISSES = 3
_FEWEST_WORDS_OF_A_BLOCK = 20
_NOT_RENDERED = "not rendered"
# What each kind of evidence adds to a link's log-odds, from regressions on the tuning graphs.
_OWN_WORDS, _NEAR_WORDS, _BLOCK, _PAGE, _KEYWORD, _BASE = 40, 10, 6, 2.2, 1.5, -3


class TopicGoal(Goal):
    """Judges a link by its own words, and by the mean of the places in which it has been seen."""

    def __init__(self, settings: CrawlSettings, examples: Examples) -> None:
        super().__init__(settings)
        self._scorer = TopicScorer(examples)
        self._keywords = examples.keywords
        self._browser = Browser() if settings.blocks == "visual" else None

    def close(self) -> None:
        if self._browser:
            self._browser.close()

    def pattern(self, url: str) -> str:
        return re.sub(r"=[^&;]*|[\da-f-]{8,}|\d+", "#", url_key(url))

    def unfinished(self, state: State) -> Iterator[Record]:
        if count := state.get(_NOT_RENDERED):
            text = f"Pages that the browser failed on, and that were cut by density: {count:,}."
            yield Note(_NOT_RENDERED, text)

    def visit(self, link: CrawlLink, ctx: Context) -> Visit:
        response = fetch_page(link, ctx)
        document, frontier = Document(response.text(), response.url), Frontier(ctx.state)
        title, blocks = title_of(document)[:300], self._blocks(document, ctx.state)
        text = " ".join([title, *(block.text for block in blocks)])
        judged = self._scorer.judge_page(text)
        frontier.close(url_key(response.url))
        is_copy = not frontier.close(f"text {digest(text)}")
        # Numbers are left out: they are all that differs between the pages of most traps.
        is_new = frontier.close(f"words {digest(' '.join(words_in(text)))}")
        visit = Visit()
        if is_new:
            self._scorer.learn_page(f"{text} {_own_words(link)}", judged.weight)
            visit = Visit(worth=judged.weight, probability=judged.probability)
        if is_new and (judged.is_kept or self._has_keyword(title)):
            relevance = round(judged.probability, 3)
            visit.find = {"url": response.url, "title": title, "relevance": relevance}
        else:
            ctx.http.replies.clear()
        if is_copy and link.depth:
            return visit
        misses = 0 if visit.find or not link.depth else link.misses + 1
        sites = self.own_sites(link, response, ctx.state)
        for each in self._judged_links(document, blocks, judged.weight, frontier):
            each.misses = min(each.misses, misses) if each.sightings > 1 else misses
            each.is_recommended |= bool(visit.find)
            is_near = each.misses < _MOST_MISSES or self._has_keyword(_own_words(each))
            if is_near and (not self.settings.same_site or site_of(each.url) in sites):
                visit.links.append(each)
        return visit

    def _blocks(self, document: Document, state: State) -> list[Block]:
        if self.settings.blocks == "none":
            return runs(document.root)
        if self._browser:
            try:
                return visual_blocks(document.text, self._browser)
            except BrowserFailed:
                state.set(_NOT_RENDERED, state.get(_NOT_RENDERED, 0) + 1)
        return density_blocks(document.root)

    def _judged_links(
        self, document: Document, blocks: list[Block], page_weight: float, frontier: Frontier
    ) -> Iterator[CrawlLink]:
        """Yield one link to each page. One that is already waiting comes back revised."""
        judge = cache(self._scorer.judge_phrase)
        surroundings = dict(zip(blocks, _with_neighbours(blocks), strict=True))
        first: dict[str, tuple[CrawlLink, Block]] = {}
        for link, block in links_in(document, blocks):
            first.setdefault(link.key, (link, block))
        waiting = frontier.waiting_among(first)
        for seen, block in first.values():
            context = _PAGE * page_weight
            if self.settings.blocks == "none":
                seen.around = ""
            else:
                context += _NEAR_WORDS * judge(seen.around) + _BLOCK * judge(surroundings[block])
            link = waiting.get(seen.key, seen)
            link.anchor = link.anchor or seen.anchor
            link.sightings += 1
            link.context = round(link.context + context, 3)
            # The mean is drawn towards 0, as one good place proves less than several.
            mean_context = link.context / (link.sightings + 0.5)
            own = _own_words(link)
            log_odds = _OWN_WORDS * judge(own) + _KEYWORD * self._has_keyword(own) + mean_context
            link.promise = round(logistic(log_odds + _BASE), 4)
            yield link

    def _has_keyword(self, text: str) -> bool:
        if not self._keywords:
            return False
        spellings = f"{plain(text)} {' '.join(words_in(text))}"
        return any(keyword in spellings for keyword in self._keywords)


def _own_words(link: CrawlLink) -> str:
    return f"{link.anchor} {spelled_out(link.url).partition('/')[2]}"


def _with_neighbours(blocks: list[Block]) -> Iterator[str]:
    """Yield each block's text. One that is too short to judge is joined to those beside it."""
    for at, block in enumerate(blocks):
        is_short = block.words < _FEWEST_WORDS_OF_A_BLOCK
        group = blocks[max(at - 1, 0) : at + 2] if is_short else [block]
        yield " ".join(each.text for each in group)
