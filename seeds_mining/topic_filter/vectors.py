"""Turns texts into vectors, by their own words and by the threads that resemble them.

A dozen examples hold few of a topic's words. The source's own threads show which words go
together, so that a thread can be near an example with which it shares none.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from seeds_mining.crawl.words import words_in

Matrix = Any  # SciPy's sparse matrices have no types.

_MOST_CHARACTERS = 10_000
# These were chosen on half of 20 Newsgroups. Precision changes little around them.
_STEM_LENGTH = 6
_DIMENSIONS = 150
_NEIGHBOURS = 10
_SMOOTHING_ROUNDS = 2
_OWN_WEIGHT = 0.3
_CONTEXT_WEIGHT = 0.7
_THREADS_FOR_CONTEXT = 200  # Among a few threads, even the nearest is about something else.
_SAME_TEXT = 0.95  # A text is no neighbour of itself, or of its copy.
_LEAST_SINGULAR_VALUE = 1e-3


class TextVectors:
    """TF-IDF, joined to a latent semantic analysis that is averaged over the nearest threads."""

    def __init__(self, threads: Sequence[str]) -> None:
        self._counter = HashingVectorizer(
            analyzer=_stems, alternate_sign=False, norm=None, dtype=np.float32
        )
        counts = self._counter.transform(threads)
        self._weighting = TfidfTransformer(sublinear_tf=True).fit(counts)
        self._weighting.idf_ -= 0.99  # The library adds 1, which lets the commonest words count.
        self._threads = self._weighting.transform(counts).T.tocsr()
        similarity = (self._threads.T @ self._threads).toarray()
        axes, squares, _ = randomized_svd(similarity, _DIMENSIONS, n_iter=2, random_state=0)
        self._axes = axes / np.maximum(np.sqrt(squares), _LEAST_SINGULAR_VALUE)
        self._centre = similarity.mean(axis=0) @ self._axes
        own, neighbours = self._latent(similarity), _nearest(similarity)
        self._contexts = own
        for _ in range(_SMOOTHING_ROUNDS):
            self._contexts = self._smoothed(own, neighbours)

    def of(self, texts: Sequence[str]) -> Matrix:
        words = self._weighting.transform(self._counter.transform(texts))
        similarity = (words @ self._threads).toarray()
        context = self._smoothed(self._latent(similarity), _nearest(similarity))
        weight = _CONTEXT_WEIGHT * min(len(self._contexts) / _THREADS_FOR_CONTEXT, 1)
        return sparse.hstack([words, sparse.csr_matrix(weight * context)], format="csr")

    def _latent(self, similarity: Matrix) -> Matrix:
        return normalize(similarity @ self._axes - self._centre)

    def _smoothed(self, own: Matrix, neighbours: Matrix) -> Matrix:
        return normalize(_OWN_WEIGHT * own + neighbours @ self._contexts)


def _nearest(similarity: Matrix) -> Matrix:
    """Return for each text the weights of its nearest threads, which add up to 1."""
    others = np.where(similarity < _SAME_TEXT, similarity, 0)
    count = min(_NEIGHBOURS, others.shape[1])
    least = np.partition(others, -count, axis=1)[:, [-count]]
    others[others < least] = 0
    return normalize(sparse.csr_matrix(others), "l1")


def _stems(text: str) -> list[str]:
    """Cutting words short joins most of their inflected forms, in any language."""
    return [word[:_STEM_LENGTH] for word in words_in(text[:_MOST_CHARACTERS])]
