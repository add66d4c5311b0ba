"""Rebuilds the model: `python -m seeds_mining.detector.training ../shared/pages`."""

import json
import sys
from dataclasses import asdict, dataclass
from pathlib import Path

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


def examples(folder: Path) -> list[Example]:
    """Return the labelled pages. Pages of reviews resemble threads, and count as no forum."""
    rows = map(json.loads, (folder / "manifest.jsonl").read_bytes().splitlines())
    return [
        Example(
            row["file"],
            row["site"],
            row["kind"],
            row["engine"] != "none" and row["kind"] != "reviews",
            features(parse_html(decode((folder / row["file"]).read_bytes(), row["encoding"]))),
        )
        for row in rows
        if "engine" in row
    ]


def train(pages: list[Example]) -> Model:
    """Fit a model. The two classes weigh the same, though most of the pages are forums'."""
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
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    model = train(examples(Path(sys.argv[1])))
    MODEL_FILE.write_text(json.dumps(asdict(model), indent=1) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
