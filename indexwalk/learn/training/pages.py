"""Reads the training pages in place, and labels their posts."""

import gzip
import json
import lzma
import re
import tarfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import yaml

from indexwalk.dates.shapes import find_date
from indexwalk.extract.profile import load_profile, profile_names
from indexwalk.extract.rules import Rules
from slicecore.http.messages import decode
from slicecore.markup import Element, parse_html, words_of

_LABELS = yaml.safe_load(Path(__file__).with_name("labels.yaml").read_bytes())
_PAGES_OF_A_BOARD = 6
_BOXES = ("div", "td", "li", "dd", "article", "section")
_MOST_OF_A_TEXT = 0.9


@dataclass
class LabelledPost:
    """A post's author, and its date as days or as an element, where they are known."""

    body: Element
    author: str | None = None
    days: set[date] = field(default_factory=set)
    date_element: Element | None = None


@dataclass
class TrainingPage:
    """`expected` is the data set's own label. `posts` is None where no rule finds the posts."""

    name: str
    site: str
    text: str
    url: str
    expected: dict[str, Any]
    is_thread: bool = True
    engine: str = ""
    posts: list[LabelledPost] | None = None

    def __post_init__(self) -> None:
        self.root = parse_html(self.text)
        self.language = (self.root.get("lang") or "en")[:2].lower()
        self.engine = self.site
        self.posts = []
        if self.is_thread:
            self.posts = self._by_profile() or self._by_bodies() or self._by_words()

    @property
    def has_profile(self) -> bool:
        return any(load_profile(name).engine == self.engine for name in profile_names())

    def _by_profile(self) -> list[LabelledPost] | None:
        profiles = sorted(map(load_profile, profile_names()), key=lambda p: -p.likeness(self.text))
        choices = [(p.engine, p.thread.sources) for p in profiles if p.likeness(self.text) > 1]
        if "posts" not in self.expected:
            choices += _LABELS["profiles"].items()
        for engine, sources in choices:
            rules = {name: Rules(sources[name]) for name in ("post", "body", "author", "date")}
            found = [self._post(rules, element) for element in rules["post"].first(self.root)]
            if posts := {post.body: post for post in found if post}:
                self.engine = engine
                return list(posts.values())
        return None

    def _post(self, rules: dict[str, Rules], element: Element) -> LabelledPost | None:
        bodies, stamp = rules["body"].first(element), rules["date"].stamp(element)
        if not bodies:
            return None
        shape = stamp and find_date(stamp.text, self.language)
        days = set(shape.days.values()) if shape and shape.days else set()
        dated = next(iter(rules["date"].first(element)), None)
        return LabelledPost(bodies[0], rules["author"].value(element), days, dated)

    def _by_bodies(self) -> list[LabelledPost] | None:
        for name, rule in _LABELS["bodies"].items():
            is_engine = name in _LABELS["engines"]
            if (is_engine or name == self.site) and (bodies := Rules(rule).first(self.root)):
                self.engine = name
                return list(_matched(bodies, list(self.expected.get("posts", []))))
        return None

    def _by_words(self) -> list[LabelledPost] | None:
        """Find each body as the smallest box that has its labelled words and length."""
        labels = self.expected.get("posts", [])
        if not labels or not all("chars" in label for label in labels):
            return None
        boxes = {box: letters(words_of(box)) for box in self.root.iter(*_BOXES)}
        posts: dict[Element, LabelledPost] = {}
        for label in labels:
            start, end = letters(label["text_has"]), letters(label.get("text_end"))
            fits = (box for box, text in boxes.items() if start in text and end in text)
            whole = [box for box in fits if len(boxes[box]) >= _MOST_OF_A_TEXT * label["chars"]]
            body = min(reversed(whole), key=lambda box: len(boxes[box]), default=None)
            if not start or body is None or body in posts:
                return None
            posts[body] = _labelled(body, label)
        return list(posts.values())


def squeezed(text: str | None) -> str:
    return "".join((text or "").split()).casefold()


def letters(text: str | None) -> str:
    """A label's words are given without the punctuation between them."""
    return re.sub(r"[\W_]+", "", (text or "").casefold())


def _matched(bodies: list[Element], labels: list[dict[str, Any]]) -> Iterator[LabelledPost]:
    for body in bodies:
        text = letters(words_of(body))
        label = next((one for one in labels if (letters(one.get("text_has")) or "?") in text), {})
        if label:
            labels.remove(label)
        yield _labelled(body, label)


def _labelled(body: Element, label: dict[str, Any]) -> LabelledPost:
    day = (label.get("day") or label.get("displayed") or "")[:10]
    return LabelledPost(body, label.get("author"), {date.fromisoformat(day)} if day else set())


def training_pages(folder: Path) -> Iterator[TrainingPage]:
    """Yield the pages of a folder laid out as ../shared/pages, ../shared/mirrors or WCXB is."""
    if (folder / "manifest.jsonl").exists():
        yield from _listed_pages(folder)
    for board in sorted(folder.glob("*/pages.tar.xz")):
        yield from _board_pages(board.parent)
    for file in sorted(folder.glob("ground-truth/*.json")):
        label = json.loads(file.read_bytes())
        if label["_internal"]["page_type"]["primary"] != "forum":
            continue
        content = gzip.decompress((folder / "html" / f"{file.stem}.html.gz").read_bytes())
        text = decode(content, "utf-8")
        url = label.get("url") or ""
        yield TrainingPage(file.stem, _site(url) or file.stem, text, url, label["ground_truth"])


def _site(url: str) -> str:
    """Return a host's registered name, so that the same site matches across data sets."""
    labels = (urlsplit(url).hostname or "").split(".")
    has_long_suffix = len(labels) > 2 and labels[-2] in ("co", "com", "org")
    return ".".join(labels[-3 if has_long_suffix else -2 :])


def _listed_pages(folder: Path) -> Iterator[TrainingPage]:
    for row in map(json.loads, (folder / "manifest.jsonl").read_bytes().splitlines()):
        # Profiles and reviews can hold what is as good as a post, so they are no counterexample.
        if "engine" in row and row["kind"] not in ("reviews", "profile"):
            text = decode((folder / row["file"]).read_bytes(), row["encoding"])
            site, expected = _site(f"//{row['site']}"), row.get("expect", {})
            is_thread = row["kind"] == "thread"
            yield TrainingPage(row["file"], site, text, row.get("url", ""), expected, is_thread)


def _board_pages(folder: Path) -> Iterator[TrainingPage]:
    posts: dict[str, list[dict[str, Any]]] = {}
    for post in map(
        json.loads, lzma.decompress((folder / "truth.jsonl.xz").read_bytes()).splitlines()
    ):
        posts.setdefault(f"mirror/{post['file']}", []).append(post)
    wanted = sorted(posts)[:: len(posts) // _PAGES_OF_A_BOARD + 1]
    with tarfile.open(folder / "pages.tar.xz") as archive:
        for member in archive:
            if member.name in wanted and (file := archive.extractfile(member)):
                text, expected = decode(file.read(), None), {"posts": posts[member.name]}
                yield TrainingPage(f"{folder.name}/{member.name}", folder.name, text, "", expected)
