"""The `topic:` filter on a harvest's threads."""

from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path

from seeds_mining.crawl.examples import read_examples
from seeds_mining.crawl.topic_model import THRESHOLD, TopicModel, require_scikit_learn
from slicecore.settings import SourceSettings
from storage.database import Database
from storage.read.crawls import mark_topic


class TopicFilter:
    """Reads the examples at once, so that a bad file stops a harvest before it begins."""

    def __init__(self, sources: Sequence[SourceSettings]) -> None:
        model_of = cache(_model_of)
        self._models = {each.name: each.topic and model_of(each.topic) for each in sources}

    def apply(self, db: str | Path) -> None:
        with Database(db, write=True) as database:
            for source, model in self._models.items():
                mark_topic(database, source, partial(_is_relevant, model) if model else None)


def _model_of(path: Path) -> TopicModel:
    require_scikit_learn("topic:")
    return TopicModel(read_examples(path))


def _is_relevant(model: TopicModel, text: str) -> bool:
    return model.relevance(text) > THRESHOLD
