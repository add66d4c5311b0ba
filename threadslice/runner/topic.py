"""Applies a source's `topic:` file of examples to the threads that were harvested."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from seeds_mining.extras import require_scikit_learn
from slicecore.search import searched_words
from storage.database import Database
from storage.write import topic as stored

if TYPE_CHECKING:
    from seeds_mining.crawl.examples import Examples

log = logging.getLogger("threadslice")

# Memory grows with the square of each.
SAMPLED_THREADS = 2000
_MOST_EXAMPLES_OF_A_KIND = 500


def read_topic(path: Path | None) -> "Examples | None":
    """Return the examples in a `topic:` file. Raise `UsageError` if they cannot be used."""
    if path is None:
        return None
    from seeds_mining.crawl.examples import read_examples

    require_scikit_learn("topic:")
    return read_examples(path)


def apply_topic(database: Database, source: str, examples: "Examples | None") -> None:
    """Take the threads that are off the topic out of the selection. None puts them all back."""
    sample = stored.sampled_texts(database, source, SAMPLED_THREADS) if examples else []
    if not examples or not sample:
        stored.clear_topic(database, source)
        return

    from seeds_mining.crawl.words import words_in
    from seeds_mining.topic_filter.model import TopicClassifier
    from seeds_mining.topic_filter.vectors import TextVectors

    vectors = TextVectors(sample)
    relevant, irrelevant = _distinct(examples.relevant), _distinct(examples.irrelevant)
    labels = [True] * len(relevant) + [False] * len(irrelevant)
    classifier = TopicClassifier(vectors.of(relevant + irrelevant), labels)
    keywords = list(filter(None, (searched_words(each).rstrip() for each in examples.keywords)))

    def has_keyword(text: str) -> bool:
        """A word that begins with a key word counts too."""
        words = searched_words(text)
        return any(keyword in words for keyword in keywords)

    def are_relevant(texts: Sequence[str]) -> list[bool]:
        """A thread without words cannot be judged, so it stays."""
        verdicts = zip(texts, classifier.keeps(vectors.of(texts)), strict=True)
        return [is_kept or not words_in(text) for text, is_kept in verdicts]

    kept, judged = stored.mark_topic(
        database, source, are_relevant, has_keyword if keywords else None
    )
    note = f"The topic filter kept {kept:,} of {judged:,} threads. {classifier.estimate()}"
    stored.set_note(database, source, note)
    log.info("%s: %s", source, note)


def _distinct(texts: list[str]) -> list[str]:
    """Leave out repeats, which would flatter the estimate, and thin out a long list evenly."""
    distinct = list(dict.fromkeys(texts))
    return distinct[:: 1 + (len(distinct) - 1) // _MOST_EXAMPLES_OF_A_KIND]
