"""How near to the topic a crawl's pages and links are, by TF-IDF centroids (Rocchio's method).

The constants were fitted on the tuning graphs that `docs/crawls.md` names.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from math import asinh, exp, hypot, inf, log, log1p
from statistics import fmean, pstdev
from sys import intern
from typing import NamedTuple

from seeds_mining.crawl.examples import Examples
from seeds_mining.crawl.words import words_in

Vector = dict[str, float]

# Logistic curves on the inverse hyperbolic sine of a page's standard score.
_WEIGHT_SLOPE, _WEIGHT_INTERCEPT = 2.0, -3.3
_PROBABILITY_SLOPE, _PROBABILITY_INTERCEPT, _PER_SEPARATION = 3.0, -2.1, -1.35
_ALWAYS_KEPT_ABOVE = 0.865
_LEAST_DEVIATION = 0.004
# These bound the memory, and the time that a refit takes.
_MOST_EXAMPLES = 200
_MOST_WORDS_OF_A_TEXT = 2000
_MOST_WORDS = 100_000


class Relevance(NamedTuple):
    """`weight` steers the crawl. Unlike `probability`, it stays low if the examples are alike.

    A page is kept even if it is unlikely to be relevant, since one that is dropped is lost.
    """

    weight: float
    probability: float
    is_kept: bool


class Centroid:
    """The weighted mean of some vectors."""

    def __init__(self, vectors: Iterable[Vector] = ()) -> None:
        self.sums: Vector = defaultdict(float)
        self.weight = 0.0
        for vector in vectors:
            self.add(vector, 1)

    def add(self, vector: Vector, weight: float) -> None:
        self.weight += weight
        for word, value in vector.items():
            self.sums[word] += weight * value

    def similarity(self, vector: Vector) -> float:
        return _dot(vector, self.sums) / self.weight

    def similarity_of_member(self, vector: Vector) -> float:
        """Return the similarity of one of the centroid's own unit vectors to the others."""
        return (_dot(vector, self.sums) - 1) / max(self.weight - 1, 1)


class TopicScorer:
    """Judges pages by the examples, and links by the examples and the pages judged so far.

    A few examples hold few of the names that links use, so links need the pages' words too.
    Pages are judged without them, so that the topic cannot drift.
    """

    def __init__(self, examples: Examples) -> None:
        self._relevant = [_counts(text) for text in examples.relevant[:_MOST_EXAMPLES]]
        self._irrelevant = [_counts(text) for text in examples.irrelevant[:_MOST_EXAMPLES]]
        texts = self._relevant + self._irrelevant
        self._texts_with = Counter(word for counts in texts for word in counts)
        self._pages = self._fitted_at = 0
        self._fit_to_examples()
        self._wanted = Centroid(map(self._vector, self._relevant))
        self._unwanted = Centroid(map(self._vector, self._irrelevant))
        self._fit_link_weights()

    def judge_page(self, text: str) -> Relevance:
        """Judge a page by how many standard deviations it scores above the irrelevant examples."""
        vector = self._vector(_counts(text))
        margin = self._positive.similarity(vector) - self._negative.similarity(vector)
        score = (margin - self._mean) / self._deviation
        # The further apart the examples are, the more a relevant page is expected to score.
        intercept = _PROBABILITY_INTERCEPT + _PER_SEPARATION * asinh(self._separation)
        return Relevance(
            weight=logistic(_WEIGHT_SLOPE * asinh(score) + _WEIGHT_INTERCEPT),
            probability=logistic(_PROBABILITY_SLOPE * asinh(score) + intercept),
            is_kept=score > min(self._lowest_relevant, _ALWAYS_KEPT_ABOVE),
        )

    def learn_page(self, text: str, weight: float) -> None:
        if len(self._texts_with) > _MOST_WORDS:
            return
        counts = _counts(text)
        vector = self._vector(counts)
        self._wanted.add(vector, weight)
        self._unwanted.add(vector, 1 - weight)
        self._texts_with.update(counts.keys())
        self._pages += 1
        if self._pages > 1.2 * self._fitted_at:
            self._fitted_at = self._pages
            self._fit_to_examples()
            self._fit_link_weights()

    def judge_phrase(self, text: str) -> float:
        """Return a cosine, which is positive if the words are more usual in relevant pages."""
        return _dot(self._vector(_counts(text)), self._link_weights)

    def _fit_to_examples(self) -> None:
        """Weigh the words, and see how each example scores when it is left out."""
        texts = len(self._relevant) + len(self._irrelevant) + self._pages + 1
        self._idf = {word: log(texts / (count + 0.5)) for word, count in self._texts_with.items()}
        self._idf_of_new_word = log(texts / 0.5)
        relevant = list(map(self._vector, self._relevant))
        irrelevant = list(map(self._vector, self._irrelevant))
        self._positive, self._negative = Centroid(relevant), Centroid(irrelevant)
        of_irrelevant = [
            self._positive.similarity(vector) - self._negative.similarity_of_member(vector)
            for vector in irrelevant
        ]
        of_relevant = [
            self._positive.similarity_of_member(vector) - self._negative.similarity(vector)
            for vector in relevant
        ]
        self._mean = fmean(of_irrelevant)
        self._deviation = max(pstdev(of_irrelevant), _LEAST_DEVIATION)
        scores = [(margin - self._mean) / self._deviation for margin in of_relevant]
        self._separation = max(fmean(scores), 0)
        # One or two examples have too little in common to say how low a relevant page may score.
        self._lowest_relevant = max(min(scores), 0) if len(scores) > 2 else inf

    def _fit_link_weights(self) -> None:
        weights = Centroid()
        weights.add(self._wanted.sums, 1 / self._wanted.weight)
        weights.add(self._unwanted.sums, -1 / self._unwanted.weight)
        self._link_weights = _unit(weights.sums)

    def _vector(self, counts: dict[str, int]) -> Vector:
        idf, new = self._idf, self._idf_of_new_word
        return _unit({word: log1p(count) * idf.get(word, new) for word, count in counts.items()})


def logistic(log_odds: float) -> float:
    return 1 / (1 + exp(-log_odds))


def _counts(text: str) -> dict[str, int]:
    commonest = Counter(words_in(text)).most_common(_MOST_WORDS_OF_A_TEXT)
    return {intern(word): count for word, count in commonest}


def _unit(vector: Vector) -> Vector:
    length = hypot(*vector.values()) or 1
    return {word: value / length for word, value in vector.items()}


def _dot(short: Vector, long: Vector) -> float:
    return sum(value * long.get(word, 0.0) for word, value in short.items())
