"""The topic filter and naive Bayes on labelled text: `python -m benchmarks.topic_filter FOLDER`.

The folder holds `20newsgroups.jsonl` and `stackexchange-*.jsonl`, with `id`, `title`, `text`,
`labels` and perhaps `answers` on each line. The filter was tuned on the newsgroups' odd-numbered
articles, which are left out here. No example is among the threads that are scored.
Further files of the same kind may follow the folder.
"""

import json
import random
import re
import sys
from collections import Counter
from pathlib import Path

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB

from seeds_mining.crawl.words import words_in
from seeds_mining.topic_filter.model import TopicClassifier
from seeds_mining.topic_filter.vectors import TextVectors
from threadslice.runner.topic import SAMPLED_THREADS

DRAWS = 5
MOST_ROWS = 3000
LEAST_THREADS_OF_A_TOPIC = 40
LEAST_SCORED = 15
QUOTED = re.compile(r"^\s*[>|:].*|.*(?:writes|wrote):.*|\n-- ?\n(?s:.*)", re.MULTILINE)


def rows_of(path):
    rows = [row for row in map(json.loads, path.read_bytes().splitlines()) if row["text"]]
    for row in rows:
        row["example"] = f"{row['title']}\n{QUOTED.sub('', row['text'])}"
        row["thread"] = "\n".join([row["example"], *row.get("answers", [])])
    return rows


def naive_bayes(counts, is_relevant):
    """Return each word's log odds. Both classes weigh the same, whatever their size."""
    sizes = {kind: counts[is_relevant == kind].sum() for kind in (True, False)}
    weights = [min(sizes.values()) / sizes[kind] for kind in is_relevant]
    known = counts.getnnz(axis=0) > 0
    logs = MultinomialNB().fit(counts[:, known], is_relevant, weights).feature_log_prob_
    odds = np.zeros(len(known))
    odds[known] = logs[1] - logs[0]
    return odds


def trials(rows, sizes):
    """Yield the figures of each topic, number of relevant examples, and draw."""
    chance = random.Random(0)
    sample = chance.sample(rows, min(len(rows), SAMPLED_THREADS))
    vectors = TextVectors([row["thread"] for row in sample])
    counter = CountVectorizer(analyzer=words_in).fit(row["thread"] for row in rows)
    texts = [[row[key] for row in rows] for key in ("example", "thread")]
    examples, threads = map(vectors.of, texts)
    example_counts, thread_counts = (counter.transform(each).log1p() for each in texts)
    for topic, total in Counter(label for row in rows for label in row["labels"]).items():
        truth = np.array([topic in row["labels"] for row in rows])
        for size in sizes * DRAWS:
            if total < max(LEAST_THREADS_OF_A_TOPIC, size + LEAST_SCORED):
                continue
            chosen = chance.sample(list(np.flatnonzero(truth)), size)
            chosen += chance.sample(list(np.flatnonzero(~truth)), 2 * size)
            model = TopicClassifier(examples[chosen], truth[chosen])
            wanted = np.delete(truth, chosen)
            kept = np.delete(model.keeps(threads), chosen)
            odds = naive_bayes(example_counts[chosen], truth[chosen])
            bayes = np.delete(thread_counts @ odds / np.sqrt(thread_counts.getnnz(1) + 1), chosen)
            as_many = bayes >= np.sort(bayes[wanted])[-max(kept[wanted].sum(), 1)]
            yield size, {
                "on topic": wanted.mean(),
                "recall": kept[wanted].mean(),
                "precision": wanted[kept].mean(),
                "others dropped": 1 - kept[~wanted].mean(),
                "estimated recall": model.estimate().relevant_kept / size,
                "draws under 90%": kept[wanted].mean() < 0.9,
                "Bayes recall": (bayes > 0)[wanted].mean(),
                "Bayes precision": wanted[bayes > 0].sum() / max((bayes > 0).sum(), 1),
                "Bayes precision at our recall": wanted[as_many].mean(),
            }  # fmt: skip


def report(name, sources, sizes):
    results = [trial for rows in sources for trial in trials(rows, sizes)]
    for size in sizes:
        own = [figures for count, figures in results if count == size]
        means = (f"{key} {np.mean([each[key] for each in own]):.1%}" for key in own[0])
        print(f"{name}, {len(own) // DRAWS} topics, {size} examples:", ", ".join(means))


def main(folder, others):
    news = rows_of(folder / "20newsgroups.jsonl")
    news = [row for row in news if int(row["id"].rpartition("/")[2]) % 2 == 0]
    sites = {path.stem: rows_of(path) for path in sorted(folder.glob("stackexchange-*.jsonl"))}
    mixed = [row | {"labels": [site]} for site, rows in sites.items() for row in rows]
    report("Stack Exchange sites", [mixed], [12, 24, 100])
    report("Stack Exchange tags", sites.values(), [12, 24, 60])
    report("20 Newsgroups", [news], [12, 24, 100])
    for path in others:
        rows = [row for row in rows_of(Path(path)) if row["labels"]]
        report(path, [random.Random(0).sample(rows, min(len(rows), MOST_ROWS))], [12, 24, 100])


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
