"""A naive Bayes model of a topic."""

from collections import Counter
from importlib.util import find_spec
from math import log1p, sqrt, tanh

from seeds_mining.crawl.examples import Examples
from seeds_mining.crawl.words import words_in
from slicecore.errors import UsageError

THRESHOLD = 0.5


def require_scikit_learn(what: str) -> None:
    if not find_spec("sklearn"):
        raise UsageError(f'{what} needs an extra: pip install ".[learn]"')


class TopicModel:
    """Judges texts. Word counts are damped, and both classes weigh the same whatever their size."""

    def __init__(self, examples: Examples) -> None:
        from sklearn.feature_extraction.text import CountVectorizer
        from sklearn.naive_bayes import MultinomialNB

        self.keywords = examples.keywords
        relevant = [*examples.relevant, *examples.keywords]
        columns = CountVectorizer(analyzer=words_in)
        table = columns.fit_transform(relevant + examples.irrelevant).log1p()
        sizes = table[: len(relevant)].sum(), table[len(relevant) :].sum()
        labels = [0] * len(relevant) + [1] * len(examples.irrelevant)
        # Without weights, smoothing would give every rare word to the class with less text.
        weights = [min(sizes) / sizes[label] for label in labels]
        logs = MultinomialNB().fit(table, labels, weights).feature_log_prob_
        odds = (logs[0] - logs[1]).tolist()
        self._odds: dict[str, float] = {word: odds[at] for word, at in columns.vocabulary_.items()}

    def relevance(self, text: str) -> float:
        """Return a value from 0 to 1, which is above `THRESHOLD` for a relevant text.

        Naive Bayes is sure of any long text, so the odds are damped to let texts be ranked.
        """
        counts = Counter(words_in(text)).items()
        odds = [self._odds[word] * log1p(count) for word, count in counts if word in self._odds]
        return 0.5 + 0.5 * tanh(sum(odds) / sqrt(len(odds) + 1) / 2)

    def has_keyword(self, text: str) -> bool:
        words = " ".join(words_in(text))
        return any(word in text or word in words for word in self.keywords)
