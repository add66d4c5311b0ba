"""The site detector on unseen sites: `python -m benchmarks.detector SITES [FOLDER...]`.

Two in five of the sites in SITES, by a hash of their name, are the test part. The classifier is
trained on the others, on `../shared/pages` and on any further folders.
"""

import sys
from collections import Counter
from hashlib import sha256
from pathlib import Path

from seeds_mining.detector.classifier import STRICT_THRESHOLD, THRESHOLD
from seeds_mining.detector.page import judge
from seeds_mining.detector.training import example, labelled_pages, train
from tests.support import SHARED


def figures(scored, threshold):
    seen = Counter((page.is_forum, probability >= threshold) for page, probability in scored)
    found, missed, false = seen[True, True], seen[True, False], seen[False, True]
    return {
        "found": found,
        "missed": missed,
        "false": false,
        "rejected": seen[False, False],
        "precision": round(found / max(found + false, 1), 3),
        "recall": round(found / (found + missed), 3),
        "f1": round(2 * found / (2 * found + missed + false), 3),
    }


def main(sites, *others):
    known = [
        example(*page) for each in (SHARED / "pages", *others) for page in labelled_pages(each)
    ]
    seen, test = {page.site for page in known}, []
    for row, html in labelled_pages(sites):
        if row["site"] in seen or sha256(row["site"].encode()).digest()[0] % 5 >= 2:
            known.append(example(row, html))
        else:
            test.append((example(row, html), judge(html, row["url"])))
    model = train(known)
    print(f"trained on {len(known)} pages, tested on {len(test)}")
    alone = [(page, model.probability(page.features)) for page, _ in test]
    whole = [
        (page, judged.probability if judged.by == "fingerprint" else probability)
        for (page, judged), (_, probability) in zip(test, alone, strict=True)
    ]
    for name, scored in (("with fingerprints", whole), ("classifier alone", alone)):
        entries = [pair for pair in scored if pair[0].kind == "entry" or not pair[0].is_forum]
        for threshold in (THRESHOLD, STRICT_THRESHOLD):
            print(name, threshold, "all pages", figures(scored, threshold))
            print(name, threshold, "entry pages and others", figures(entries, threshold))
    for page, probability in whole:
        if page.is_forum != (probability >= THRESHOLD):
            print(f"wrong: {page.file} ({page.kind}) {probability:.2f}")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
