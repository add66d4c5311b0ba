"""Boosted decision trees that say how likely an element is a post's body, author or date."""

import json
import math
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

Features = dict[str, float]  # A feature that is left out is 0.
MODEL_FILE = Path(__file__).with_name("model.json")
# Most elements are ruled out by the first trees, which saves asking the rest.
_FIRST_TREES = 20
_HOPELESS_LOG_ODDS = -5.0


@dataclass
class Classifier:
    """A tree is its log odds, or `[feature, threshold, tree if at most that, tree if more]`."""

    bias: float
    trees: list[Any]

    def probability(self, features: Features) -> float:
        log_odds, value_of = self.bias, features.get
        for number, tree in enumerate(self.trees):
            if number == _FIRST_TREES and log_odds < _HOPELESS_LOG_ODDS:
                return 0.0
            while tree.__class__ is list:
                tree = tree[2] if value_of(tree[0], 0) <= tree[1] else tree[3]
            log_odds += tree
        return 1 / (1 + math.exp(-log_odds))


Model = dict[str, Classifier]  # By field: body, author and date.


@cache
def shipped_model() -> Model:
    stored = json.loads(MODEL_FILE.read_bytes())
    return {field: Classifier(**classifier) for field, classifier in stored.items()}
