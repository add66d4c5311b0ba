"""Rebuilds the model: `python -m seeds_mining.detector.training FOLDER...`."""

import json
import sys
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from seeds_mining.detector.classifier import MODEL_FILE, Model
from seeds_mining.detector.features import features
from slicecore.http.messages import decode
from slicecore.markup import parse_html

_REGULARISATION = 0.2


@dataclass
class Example:
    file: str
    site: str
    kind: str
    is_forum: bool
    features: dict[str, float]


def labelled_pages(folder: Path) -> Iterator[tuple[dict[str, Any], str]]:
    """Yield each row of a folder's manifest that has `forum` or `engine`, with its page."""
    for row in map(json.loads, (folder / "manifest.jsonl").read_bytes().splitlines()):
        if "forum" in row or "engine" in row:
            yield row, decode((folder / row["file"]).read_bytes(), row["encoding"])


def example(row: dict[str, Any], html: str) -> Example:
    """Pages of reviews resemble threads, and count as no forum."""
    is_forum = row.get("forum", row.get("engine") != "none" and row["kind"] != "reviews")
    return Example(row["file"], row["site"], row["kind"], is_forum, features(parse_html(html)))


def train(pages: list[Example]) -> Model:
    """Fit a model. The two classes weigh the same, whatever their size."""
    from sklearn.feature_extraction import DictVectorizer
    from sklearn.linear_model import LogisticRegression

    columns = DictVectorizer(sparse=False)
    table = columns.fit_transform([page.features for page in pages])
    fitted = LogisticRegression(C=_REGULARISATION, class_weight="balanced", max_iter=1000)
    fitted.fit(table, [page.is_forum for page in pages])
    weights = (round(float(weight), 3) for weight in fitted.coef_[0])
    named = dict(zip(columns.feature_names_, weights, strict=True))
    return Model(round(float(fitted.intercept_[0]), 3), named)


def held_out(pages: list[Example]) -> list[float]:
    """Return each page's probability from a model that saw no page of its site."""
    sites = {page.site for page in pages}
    models = {site: train([page for page in pages if page.site != site]) for site in sites}
    return [models[page.site].probability(page.features) for page in pages]


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    model = train([example(*page) for name in sys.argv[1:] for page in labelled_pages(Path(name))])
    MODEL_FILE.write_text(json.dumps(asdict(model), indent=1) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
