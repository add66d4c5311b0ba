"""Rebuilds the model: `python -m indexwalk.learn.training [--score] FOLDER...`.

With `--score` it writes nothing, and prints how pages are read by models that never saw them.
"""

import argparse
import json
from collections import Counter, defaultdict
from dataclasses import asdict
from pathlib import Path
from statistics import fmean

from indexwalk.learn.model import MODEL_FILE, shipped_model
from indexwalk.learn.training.fit import NodeExample, examples, train
from indexwalk.learn.training.pages import TrainingPage, training_pages
from indexwalk.learn.training.score import marks
from indexwalk.reader import BoardReader

_FOLDS = 3


def print_held_out(labelled: list[tuple[TrainingPage, list[NodeExample]]]) -> None:
    """Read each page as `inspect` does, with its engine and its site left out of the training."""
    engines = [name for name, _ in Counter(page.engine for page, _ in labelled).most_common()]
    results = defaultdict(list)
    for fold in range(_FOLDS):
        tested = [page for page, _ in labelled if page.engine in engines[fold::_FOLDS]]
        unseen = {name for page in tested for name in (page.engine, page.site)}
        rest = [pair for pair in labelled if not unseen & {pair[0].engine, pair[0].site}]
        shipped_model().update(train(rest))
        for page in tested:
            if page.has_profile and "posts" in page.expected:
                continue  # The model plays no part in reading it.
            posts = BoardReader().read(page.text, page.url).to_dict()["posts"]
            for measure, mark in marks(page, posts):
                results[measure].append(mark)
    for measure, found in sorted(results.items()):
        print(f"{measure:24} {fmean(found):.3f}  of {len(found)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--score", action="store_true")
    arguments = parser.parse_args()
    pages = (page for folder in arguments.folders for page in training_pages(folder))
    labelled = [(page, examples(page)) for page in pages]
    if arguments.score:
        print_held_out(labelled)
        return
    stored = {field: asdict(classifier) for field, classifier in train(labelled).items()}
    MODEL_FILE.write_text(json.dumps(stored, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    main()
