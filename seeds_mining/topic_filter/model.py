"""A ridge classifier whose threshold is set, by cross-validation, to keep 95% of a topic."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf, sqrt

import numpy as np
from scipy.stats import t as student

from seeds_mining.topic_filter.vectors import Matrix

ENOUGH_EXAMPLES = 20  # With fewer, a single miss is already more than 5%.
_EXAMPLES_FOR_A_BOUND = 8
_AIMED_RECALL = 0.97  # Scores are not quite normal: aiming at 95% gave 93% on 20 Newsgroups.
_IRRELEVANT_TARGET = -0.5  # Relevant texts have more in common, and aim at 1.


@dataclass(frozen=True)
class CrossValidation:
    """How many examples of each kind are kept, when each is left out of training in turn."""

    relevant: int
    relevant_kept: int
    irrelevant: int
    irrelevant_kept: int

    def __str__(self) -> str:
        text = (
            f"In cross-validation it keeps {self.relevant_kept} of your {self.relevant} relevant "
            f"examples (an estimated recall of {self.relevant_kept / self.relevant:.0%}), and "
            f"{self.irrelevant_kept} of your {self.irrelevant} irrelevant ones."
        )
        if min(self.relevant, self.irrelevant) < ENOUGH_EXAMPLES:
            text += (
                " These examples are too few for a reliable estimate: "
                f"give at least {ENOUGH_EXAMPLES} of each kind."
            )
        elif self.irrelevant_kept > self.irrelevant / 2:
            text += " The two kinds are hard to tell apart, so many threads off the topic stay."
        return text


class TopicClassifier:
    """Learns from the vectors of the examples, of which those that `is_relevant` marks are so."""

    def __init__(self, examples: Matrix, is_relevant: Sequence[bool]) -> None:
        relevant = np.array(is_relevant)
        balanced_target = -relevant.sum() / (~relevant).sum()
        targets = np.where(relevant, 1, max(_IRRELEVANT_TARGET, balanced_target))
        similarity = (examples @ examples.T).toarray()
        inverse = np.linalg.inv(similarity + np.eye(len(targets)))
        shares = inverse @ targets
        self._weights = examples.T @ shares
        # Ridge regression gives each example's leave-one-out score without a second fit.
        left_out = targets - shares / inverse.diagonal()
        self._relevant_scores, self._irrelevant_scores = left_out[relevant], left_out[~relevant]
        self._clearly_irrelevant = float((similarity @ shares)[~relevant].mean() / 2)
        self._threshold = self._threshold_for(self._relevant_scores)

    def keeps(self, texts: Matrix) -> list[bool]:
        return list(map(bool, texts @ self._weights >= self._threshold))

    def estimate(self) -> CrossValidation:
        relevant, irrelevant = self._relevant_scores, self._irrelevant_scores
        relevant_kept = sum(
            score >= self._threshold_for(np.delete(relevant, position))
            for position, score in enumerate(relevant)
        )
        irrelevant_kept = (irrelevant >= self._threshold).sum()
        return CrossValidation(
            len(relevant), int(relevant_kept), len(irrelevant), int(irrelevant_kept)
        )

    def _threshold_for(self, scores: Matrix) -> float:
        """Return the lower prediction bound of a relevant text's score.

        Examples that were found by one search are more alike than their topic is, and would set
        the bound too high. So it never passes 0, above which a text leans to the relevant side.
        Very few examples give no useful bound, and then only what is clearly irrelevant goes.
        """
        count, bound = len(scores), -inf
        if count > 1:
            spread = scores.std(ddof=1) * sqrt(1 + 1 / count)
            bound = scores.mean() - student.ppf(_AIMED_RECALL, count - 1) * spread
        if count < _EXAMPLES_FOR_A_BOUND:
            bound = max(bound, self._clearly_irrelevant)
        return min(bound, 0)
