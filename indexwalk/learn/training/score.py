"""Scores the model's reading of single pages against their data sets' own labels."""

import re
from collections import Counter
from collections.abc import Iterator
from datetime import date
from typing import Any

from indexwalk.learn.training.pages import TrainingPage, letters, squeezed

_TELLING = 10  # Letters.


def marks(page: TrainingPage, posts: list[dict[str, Any]]) -> Iterator[tuple[str, float]]:
    """Yield a measure's name and a mark from 0 to 1, for each thing that is labelled."""
    if not page.is_thread:
        yield "no posts on other pages", not posts
    elif "posts" not in page.expected:
        found = " ".join(f"{post['author'] or ''} {post['text']}" for post in posts)
        yield "word F1", word_f1(found, page.expected.get("main_content") or "")
    else:
        yield from post_marks(page.expected["posts"], list(posts))


def word_f1(found: str, reference: str) -> float:
    """Compare two texts as bags of words, as WCXB does."""
    ours, theirs = (Counter(re.findall(r"\w+", text.lower())) for text in (found, reference))
    total = ours.total() + theirs.total()
    return 2 * (ours & theirs).total() / total if total else 1.0


def post_marks(
    labels: list[dict[str, Any]], unused: list[dict[str, Any]]
) -> Iterator[tuple[str, float]]:
    """Labels with few words go last, since those can be in any post."""
    for label in sorted(labels, key=lambda label: len(letters(label.get("text_has"))) < _TELLING):
        words = letters(label.get("text_has"))
        post = next((post for post in unused if words in letters(post["text"])), {})
        yield "recall", bool(post)
        if post:
            unused.remove(post)
            yield "precision", True
        if label.get("author"):
            yield "authors", squeezed(post.get("author")) == squeezed(label["author"])
        if day := label.get("day") or label.get("displayed"):
            yield "dates", _is_same_day(post.get("created_at"), day)
    for _ in unused:
        yield "precision", False


def _is_same_day(moment: str | None, day: str) -> bool:
    """A label is the day displayed, so a time with an offset may fall on a day beside it."""
    if not moment:
        return False
    has_offset = any(sign in moment[10:] for sign in "Z+-")
    return abs(date.fromisoformat(moment[:10]) - date.fromisoformat(day[:10])).days <= has_offset
