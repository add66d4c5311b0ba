"""Rates a column by the node model: the mean of what it says of the column's elements."""

from statistics import fmean

from indexwalk.learn.body_features import body_candidates
from indexwalk.learn.model import shipped_model
from indexwalk.learn.nodes import Outline
from indexwalk.learn.records import Column
from indexwalk.learn.sample import SamplePage
from slicecore.markup import Element

_PAGES_RATED = 3
# The model has not seen this board, so it never rules out what the alignment speaks for.
_BENEFIT_OF_DOUBT = 0.2


class BodyRater:
    """Asks the model about each page once, and only about a few pages of any column."""

    def __init__(self) -> None:
        self._rated: dict[SamplePage, dict[Element, float]] = {}

    def likelihood(self, column: Column) -> float:
        rated = [page for page in column if page in self._rated]
        pages = rated if len(rated) >= _PAGES_RATED else list(column)[:_PAGES_RATED]
        return fmean(self._of(page).get(node, 0) for page in pages for node in column[page])

    def weight(self, column: Column) -> float:
        return _BENEFIT_OF_DOUBT + self.likelihood(column)

    def likeliest(self, pages: list[SamplePage]) -> list[Element]:
        """Return the likeliest body on each of the pages that have been rated."""
        rated = (self._rated[page] for page in pages if self._rated.get(page))
        return [max(each, key=each.__getitem__) for each in rated]

    def _of(self, page: SamplePage) -> dict[Element, float]:
        if page not in self._rated:
            classifier = shipped_model()["body"]
            candidates = body_candidates(Outline(page.root))
            self._rated[page] = {n.element: classifier.probability(f) for n, f in candidates}
        return self._rated[page]
