"""Whether a page is part of a thread, by its records. No profile plays a part.

Rebuild the model with `python -m seeds_mining.crawl.thread_pages ../shared/pages`.
"""

import json
import sys
from dataclasses import asdict
from functools import cache
from math import log1p
from pathlib import Path
from statistics import median

from indexwalk.dates.reader import DateHabits
from indexwalk.engine import Document
from indexwalk.learn.single import read_alone
from seeds_mining.crawl.blocks import runs
from seeds_mining.detector import training
from seeds_mining.detector.classifier import THRESHOLD, Model
from seeds_mining.detector.features import features as site_features
from slicecore.http.messages import decode

MODEL_FILE = Path(__file__).with_suffix(".json")


def is_thread_page(document: Document) -> bool:
    return _model().probability(features(document)) >= THRESHOLD


def features(document: Document) -> dict[str, float]:
    """Return a page's features. Posts are dated, signed and hold most text; rows are links."""
    blocks, labels = runs(document.root), site_features(document.root)
    page = read_alone(document, {}, DateHabits(), None)
    posts, whole = page.posts, sum(len(block.text) for block in blocks) + 1
    texts, count = [len(post.body.text) for post in posts], len(posts) or 1
    return labels | {
        "records:count": log1p(len(posts)),
        "records:dated": 4 * sum(bool(post.created) for post in posts) / count,
        "records:signed": 4 * sum(bool(post.author) for post in posts) / count,
        "records:authors": log1p(len({post.author for post in posts})),
        "records:length": log1p(median(texts or [0])),
        "records:spread": 4 * (sum(texts) - max(texts, default=0)) / whole,
        "records:rows": log1p(len(page.rows) + len(page.forums) + len(page.members)),
        "text:linked": 8 * sum(block.linked for block in blocks) / whole,
    }


@cache
def _model() -> Model:
    return Model(**json.loads(MODEL_FILE.read_bytes()))


def examples(folder: Path) -> list[training.Example]:
    """Return the labelled pages. Here `is_forum` says whether the page is part of a thread."""
    rows = map(json.loads, (folder / "manifest.jsonl").read_bytes().splitlines())
    return [_example(folder, row) for row in rows if "engine" in row]


def _example(folder: Path, row: dict[str, str]) -> training.Example:
    page = Document(
        decode((folder / row["file"]).read_bytes(), row["encoding"]), row.get("url", "")
    )
    kind = row["kind"]
    return training.Example(row["file"], row["site"], kind, kind == "thread", features(page))


if __name__ == "__main__":
    fitted = asdict(training.train(examples(Path(sys.argv[1]))))
    MODEL_FILE.write_text(json.dumps(fitted, indent=1) + "\n", encoding="utf-8")
