"""Whether one page is part of a forum: by fingerprints, and else by the classifier."""

from dataclasses import dataclass
from typing import Any, cast

from indexwalk.engine import Document
from indexwalk.page import Kind, Page
from indexwalk.reader import BoardReader
from indexwalk.urls.boards import locate
from seeds_mining.detector.classifier import THRESHOLD, shipped_model
from seeds_mining.detector.features import features
from seeds_mining.detector.fingerprints import is_parked, marked_engine
from slicecore.limits import TooLarge

GENERIC = "generic"
_MOST_CHARACTERS = 2 << 20


@dataclass
class Judgement:
    """How likely a page is to be part of a forum.

    `by` is `fingerprint` or `classifier`. `kind` is `other` if no profile could read the page.
    """

    probability: float
    by: str = "classifier"
    engine: str | None = None
    kind: Kind = Kind.OTHER
    is_parked: bool = False

    def is_forum(self, threshold: float = THRESHOLD) -> bool:
        return not self.is_parked and self.probability >= threshold


def judge(html: str, url: str, page: Page | None = None) -> Judgement:
    """Judge a page. A caller that has read it with a `BoardReader` passes the result as `page`."""
    html = html[:_MOST_CHARACTERS]
    page = page or BoardReader().read(html, url)
    if page.kind not in (Kind.OTHER, Kind.REVIEWS) and page.engine not in (None, GENERIC):
        return Judgement(1.0, "fingerprint", page.engine, page.kind)
    if engine := marked_engine(html):
        return Judgement(1.0, "fingerprint", engine)
    return classify(Document(html, url))


def classify(document: Document) -> Judgement:
    """Judge a page without engines' fingerprints. No reader may have taken posts out of it."""
    try:
        root = document.root
    except TooLarge:
        return Judgement(0.0)
    shown = cast(Any, root).xpath(".//text()[not(parent::script or parent::style)]")
    if is_parked(document.text, " ".join(" ".join(shown).split())):
        return Judgement(0.0, "fingerprint", is_parked=True)
    place = locate(document.url)
    probability = round(shipped_model().probability(features(root)), 3)
    return Judgement(probability, engine=place.engine if place else None)
