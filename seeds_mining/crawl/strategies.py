"""Ways to score links. The higher a score, the sooner its link is fetched."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from random import Random
from urllib.parse import urlsplit

from indexwalk.urls.shapes import family_of
from seeds_mining.crawl.frontier import CrawlLink, digest
from seeds_mining.crawl.history import DISCOUNT, Lesson, reward
from seeds_mining.crawl.relevance import logistic
from seeds_mining.crawl.settings import CrawlSettings
from seeds_mining.crawl.words import spelled_out, words_in
from seeds_mining.site_rank import site_ranks
from slicecore.urls import site_of

_GRAM = 4
_PASSES = 5
_LEARNING_RATE = 0.2


class Strategy:
    """Scores links. If it `learns`, it is trained now and then, and all links are rescored."""

    learns = False
    needs_graph = False

    def learn(self, lessons: list[Lesson]) -> None:
        return

    def scores(self, links: Sequence[CrawlLink]) -> list[float]:
        """Return a score of 0 or more for each link. The links all belong to one lane."""
        raise NotImplementedError


class Fixed(Strategy):
    def __init__(self, score: Callable[[CrawlLink], float]) -> None:
        self._score = score

    def scores(self, links: Sequence[CrawlLink]) -> list[float]:
        return [self._score(link) for link in links]


class Patterns(Strategy):
    """Scores a link by the mean reward of its URL pattern. An untried pattern gets one half."""

    learns = True

    def __init__(self) -> None:
        self._means: dict[str, float] = {}

    def learn(self, lessons: list[Lesson]) -> None:
        rewards: dict[str, list[float]] = defaultdict(lambda: [DISCOUNT])
        for lesson in lessons:
            rewards[family_of(lesson.link.url)].append(reward(lesson.steps))
        self._means = {family: round(sum(r) / len(r), 2) for family, r in rewards.items()}

    def scores(self, links: Sequence[CrawlLink]) -> list[float]:
        return [self._means.get(family_of(link.url), DISCOUNT) for link in links]


class Discounted(Strategy):
    """Scores a link by its promise, less if addresses of its kind have brought less than others.

    A link to a picture's page or an edit form stands among relevant words, and is worth nothing.
    """

    learns = True

    def __init__(self) -> None:
        self._factors: dict[str, float] = {}

    def learn(self, lessons: list[Lesson]) -> None:
        worths: dict[str, list[float]] = defaultdict(list)
        for lesson in lessons:
            worths[_kind_of(lesson.link.url)].append(lesson.worth)
        usual = sum(lesson.worth for lesson in lessons) / max(len(lessons), 1) or 1
        # One usual page is added to each kind, so that a single miss does not condemn it.
        shares = {kind: (sum(own) / usual + 1) / (len(own) + 1) for kind, own in worths.items()}
        self._factors = {kind: round(min(2 * share, 1), 1) ** 2 for kind, share in shares.items()}

    def scores(self, links: Sequence[CrawlLink]) -> list[float]:
        return [link.promise * self._factors.get(_kind_of(link.url), 1) for link in links]


class Learned(Strategy):
    """A logistic regression for each lane says what a link is worth.

    It is fitted here by gradient descent, as importing scikit-learn can take 150 MB.
    """

    learns = True

    def __init__(self) -> None:
        self._weights: dict[str, dict[str, float]] = {}

    def learn(self, lessons: list[Lesson]) -> None:
        self._weights = {}
        # A start page has no anchor to learn from.
        examples = [(_features(lesson.link), lesson) for lesson in lessons if lesson.link.depth]
        for features, lesson in Random(0).sample(examples * _PASSES, len(examples) * _PASSES):
            weights = self._weights.setdefault(lesson.link.lane, defaultdict(float))
            target = (lesson.worth + reward(lesson.steps)) / 2
            step = _LEARNING_RATE * (target - _predict(weights, features))
            for name, value in features.items():
                weights[name] += step * value

    def scores(self, links: Sequence[CrawlLink]) -> list[float]:
        if not links or not (weights := self._weights.get(links[0].lane)):
            return [link.promise for link in links]
        # A model knows only the kinds of link that were tried, so the guess keeps a say.
        return [
            round(0.7 * _predict(weights, _features(link)) + 0.3 * link.promise, 3)
            for link in links
        ]


class PageRank(Strategy):
    """A link gets the rank that the pages fetched so far pass on to it.

    Weighted by topic, rank flows more readily to good pages, and along promising links.
    """

    learns = needs_graph = True

    def __init__(self, by_topic: bool) -> None:
        self._by_topic = by_topic
        self._inflow: dict[str, float] = {}
        self._median_inflow = 0.0

    def learn(self, lessons: list[Lesson]) -> None:
        pages = {digest(lesson.link.key): lesson for lesson in lessons}
        weights = {key: 1 + round(4 * page.worth * self._by_topic) for key, page in pages.items()}
        # A link is repeated as often as its target weighs. Pages not yet fetched weigh nothing.
        graph: dict[str, list[str]] = {key: [] for key in pages}
        for key, page in pages.items():
            for target in page.targets:
                graph[key] += [target] * weights.get(target, 0)
        ranks = site_ranks(graph)
        self._inflow = defaultdict(float)
        for key, page in pages.items():
            for target in page.targets:
                self._inflow[target] += ranks[key] * weights[key] / len(page.targets)
        self._median_inflow = sorted(self._inflow.values() or [0.0])[len(self._inflow) // 2]

    def scores(self, links: Sequence[CrawlLink]) -> list[float]:
        return [
            self._inflow.get(digest(link.key), self._median_inflow)
            * (link.promise**2 if self._by_topic else 1)
            for link in links
        ]


_STRATEGIES: dict[str, Callable[[], Strategy]] = {
    "breadth": lambda: Fixed(lambda link: 1 / (1 + link.depth)),
    "forward": lambda: Fixed(lambda link: 1 / (1 + link.depth)),
    "depth": lambda: Fixed(lambda link: link.depth),
    "best": lambda: Fixed(lambda link: link.promise),
    "patterns": Patterns,
    "learned": Learned,
    "pagerank": lambda: PageRank(by_topic=False),
    "topic-pagerank": lambda: PageRank(by_topic=True),
}


def strategy_for(settings: CrawlSettings) -> Strategy:
    if (settings.goal, settings.strategy) == ("topic", "best"):
        return Discounted()
    return _STRATEGIES[settings.strategy]()


def _kind_of(url: str) -> str:
    """Return an address's site, first folder, wiki namespace and names of parameters."""
    parts = urlsplit(url)
    marks = re.findall(r"^/[^/\d]*(?=/)|/[^/:]+:(?!_)", parts.path)
    return f"{site_of(url)} {marks} {re.sub('=[^&;]*', '', parts.query)}"


def _predict(weights: dict[str, float], features: dict[str, float]) -> float:
    return logistic(sum(weights.get(name, 0) * value for name, value in features.items()))


def _features(link: CrawlLink) -> dict[str, float]:
    """Return a link's words. A host's name runs words together, so its 4-grams count too."""
    address = spelled_out(link.url)[:300]
    host = re.sub(r"[^a-z]", "", address.partition("/")[0])
    groups = {
        "url": [*words_in(address), family_of(link.url)],
        "host": [host[at : at + _GRAM] for at in range(len(host) - _GRAM + 1)],
        "anchor": words_in(link.anchor) or [re.sub(r"\d+", "0", link.anchor)],
        "around": words_in(link.around),
    }
    # Each group weighs the same, however many words it has.
    found = {
        f"{name}:{word}": len(words) ** -0.5 for name, words in groups.items() for word in words
    }
    return found | {"promise": 2 * link.promise, "bias": 1}
